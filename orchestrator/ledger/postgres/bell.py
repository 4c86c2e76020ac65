"""Waking the workers of a PostgreSQL ledger, with `NOTIFY` and one connection for each process that listens.

A ring may be lost, since workers also look by themselves.
"""

from __future__ import annotations

import contextlib
import os
import threading
import time
from collections.abc import Callable, Iterator

import psycopg

from orchestrator.ledger.postgres.server import Server


class Bell:
    def __init__(self, server: Server) -> None:
        self._server = server
        self._own = os.urandom(4).hex()
        self._listeners: list[Callable[[bool], None]] = []
        self._hearing = False
        self._guard = threading.Lock()

    def statement(self, news: bool) -> str:
        """What rings in the other processes."""
        return f"NOTIFY orchestrator, '{news:d}{self._own}'"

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
                self._hear()
            except psycopg.Error:
                time.sleep(0.5)
            with self._guard:
                if not self._listeners:
                    self._hearing = False
                    return

    def _hear(self) -> None:
        with self._server.connect() as connection:
            connection.execute("LISTEN orchestrator")
            self.ring_here(True)  # for whatever happened while nobody listened
            while self._listeners:
                for notice in connection.notifies(timeout=1, stop_after=1):
                    if notice.payload[1:] != self._own:
                        self.ring_here(notice.payload[:1] == "1")
