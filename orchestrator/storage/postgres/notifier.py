"""Waking the workers of a PostgreSQL ledger, with `NOTIFY` and one connection for each process that listens.

A ring may be lost, since workers also poll. Behind a pooler in transaction mode they only poll.
"""

from __future__ import annotations

import contextlib
import os
import threading
import time
from collections.abc import Callable, Iterator

import psycopg

from orchestrator.errors import LedgerError
from orchestrator.storage.postgres.server import Connection, Server

_PROBES = 20


class Notifier:
    def __init__(self, server: Server, other_backend: Callable[[], int]) -> None:
        """`other_backend` gives the id of the server's process that answers another connection."""
        self._server = server
        self._other_backend = other_backend
        self._own = os.urandom(4).hex()
        self._listeners: list[Callable[[bool], None]] = []
        self._hearing = False
        self._guard = threading.Lock()

    def statement(self, news: bool) -> str:
        """What rings in the other processes."""
        return f"NOTIFY orchestrator{self._server.schema.suffix}, '{news:d}{self._own}'"

    def ring_here(self, news: bool) -> None:
        for wake in self._listeners:
            wake(news)

    @contextlib.contextmanager
    def listen(self, wake: Callable[[bool], None]) -> Iterator[None]:
        with self._guard:
            self._listeners = [*self._listeners, wake]
            if not self._hearing:
                self._hearing = True
                threading.Thread(target=self._keep_hearing, name="orchestrator-bell", daemon=True).start()
        try:
            yield
        finally:
            with self._guard:
                self._listeners = [other for other in self._listeners if other is not wake]

    def _keep_hearing(self) -> None:
        while True:
            try:
                with self._server.connect() as connection:
                    if connection.is_pooled and not self._keeps_its_backend(connection):
                        return  # `_hearing` stays set, so that later listeners do not ask again
                    self._hear(connection)
            except (psycopg.Error, LedgerError, OSError):
                time.sleep(0.5)
            with self._guard:
                if not self._listeners:
                    self._hearing = False
                    return

    def _keeps_its_backend(self, connection: Connection) -> bool:
        """Whether the pooler is in session mode. If not, `LISTEN` would stay on a connection that others use.

        In transaction mode a backend is soon handed to the other connection, or this one gets another. This one asks
        twice in a row because a pooler may hand out two backends in turn.
        """
        own = connection.backend()
        return all(
            self._other_backend() != own and connection.backend() == own == connection.backend() for _ in range(_PROBES)
        )

    def _hear(self, connection: Connection) -> None:
        connection.execute(f"LISTEN orchestrator{self._server.schema.suffix}")
        self.ring_here(True)  # for whatever happened while nobody listened
        while self._listeners:
            for notice in connection.notifies(timeout=1, stop_after=1):
                if notice.payload[1:] != self._own:
                    self.ring_here(notice.payload[:1] == "1")
