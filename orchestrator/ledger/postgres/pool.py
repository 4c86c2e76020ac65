"""A process's connections. A thread has one only for the length of a transaction."""

from __future__ import annotations

import contextlib
import queue
import secrets

import psycopg
from psycopg.pq import TransactionStatus

from orchestrator.ledger.postgres.server import Connection, Server

SIZE = 10
_TURN = 2.0


class Session:
    """A connection, with the id under which it leaves its receipts."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.cursor = psycopg.RawCursor(connection)
        self.id = secrets.randbits(63)
        self.commits = 0
        self.had_turn = False


class Pool:
    def __init__(self, server: Server) -> None:
        self._server = server
        self.idle: list[Session] = []
        self._turns: queue.SimpleQueue[bool] = queue.SimpleQueue()
        for _ in range(SIZE):
            self._turns.put(True)

    def take(self) -> Session:
        try:
            had_turn = self._turns.get(timeout=_TURN)
        except queue.Empty:
            # The size is not a hard limit: a heartbeat must get through while every other thread waits for a lock.
            had_turn = False
        try:
            try:
                session = self.idle.pop()
            except IndexError:
                session = Session(self._server.connect())
        except BaseException:
            self._end_turn(had_turn)
            raise
        session.had_turn = had_turn
        return session

    def give_back(self, session: Session) -> None:
        had_turn, link = session.had_turn, session.connection.pgconn
        try:
            if link.transaction_status in (TransactionStatus.INTRANS, TransactionStatus.INERROR):
                with contextlib.suppress(psycopg.Error):
                    link.exec_(b"ROLLBACK")  # not `rollback()`, which would also forget the prepared statements
            if link.transaction_status == TransactionStatus.IDLE and len(self.idle) < SIZE:
                self.idle.append(session)
            else:
                session.connection.close()
        finally:
            self._end_turn(had_turn)

    def _end_turn(self, had_turn: bool) -> None:
        if had_turn:
            self._turns.put(True)

    def close(self) -> None:
        with contextlib.suppress(IndexError):
            while True:
                self.idle.pop().connection.close()
