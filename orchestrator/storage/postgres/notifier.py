"""Notifies the workers of a PostgreSQL ledger with `NOTIFY`. Each listening process has one connection for it.

A notification may be lost without harm, because workers also poll. Behind a pooler in transaction mode they only poll.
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
        """`other_backend` returns the id of the server process that serves another connection."""
        self._server = server
        self._other_backend = other_backend
        self._sender = os.urandom(4).hex()  # marks our own notifications
        self._listeners: list[Callable[[bool], None]] = []
        self._receiving = False
        self._guard = threading.Lock()

    def statement(self, urgent: bool) -> str:
        """Returns the SQL that notifies the other processes."""
        return f"NOTIFY orchestrator{self._server.schema.suffix}, '{urgent:d}{self._sender}'"

    def wake_listeners(self, urgent: bool) -> None:
        for wake in self._listeners:
            wake(urgent)

    @contextlib.contextmanager
    def listen(self, wake: Callable[[bool], None]) -> Iterator[None]:
        with self._guard:
            self._listeners = [*self._listeners, wake]
            if not self._receiving:
                self._receiving = True
                threading.Thread(target=self._keep_receiving, name="orchestrator-notify", daemon=True).start()
        try:
            yield
        finally:
            with self._guard:
                self._listeners = [other for other in self._listeners if other is not wake]

    def _keep_receiving(self) -> None:
        while True:
            try:
                with self._server.connect() as connection:
                    if connection.is_pooled and not self._keeps_its_backend(connection):
                        return  # `_receiving` stays set, so that later listeners do not try again
                    self._receive(connection)
            except (psycopg.Error, LedgerError, OSError):
                time.sleep(0.5)
            with self._guard:
                if not self._listeners:
                    self._receiving = False
                    return

    def _keeps_its_backend(self, connection: Connection) -> bool:
        """Returns whether the pooler is in session mode. If not, `LISTEN` would stay on a backend that others use.

        In transaction mode, either the other connection soon gets this one's backend, or this one gets another. This
        one asks twice in a row, because a pooler may alternate between two backends.
        """
        backend = connection.backend_pid
        own = backend()
        return all(self._other_backend() != own and backend() == own == backend() for _ in range(_PROBES))

    def _receive(self, connection: Connection) -> None:
        connection.execute(f"LISTEN orchestrator{self._server.schema.suffix}")
        self.wake_listeners(True)  # in case a notification was sent before this connection listened
        while self._listeners:
            for notice in connection.notifies(timeout=1, stop_after=1):
                if notice.payload[1:] != self._sender:
                    self.wake_listeners(notice.payload[:1] == "1")
