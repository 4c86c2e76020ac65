"""A process's connections. A thread has one only for the length of a transaction."""

from __future__ import annotations

import contextlib
import queue
import secrets
import time

import psycopg
from psycopg.pq import TransactionStatus

from orchestrator.ledger.postgres.flights import Flights
from orchestrator.ledger.postgres.server import Connection, Server

SIZE = 10
_TURN = 2.0
_CLOCK_IS_GOOD_FOR = 0.25
_CLOCK_ERROR = 0.01
_SET_UP = (
    b"SET jit = off;"
    # The queue swings between empty and huge, so a plan made while it was empty must still use its indexes.
    b"SET enable_seqscan = off;"
    # Frees the row locks of a worker that froze, or was cut off, inside a write.
    b"SET idle_in_transaction_session_timeout = 10000;"
    # A server may be set to answer before its commit is on disk. A stricter setting is left alone.
    b"SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'"
)


class Session:
    """A connection, with the id under which it leaves its receipts."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.cursor = psycopg.RawCursor(connection)
        self.flights = Flights(connection)
        self._clock: tuple[float, float, float] | None = None  # the server's, our monotonic and our wall clock
        self._is_set_up = False
        self.id = secrets.randbits(63)
        self.commits = 0
        self.had_turn = False

    def now(self) -> float:
        """The server's time. Just after a reading it is worked out, unless this machine has slept meanwhile."""
        steady, wall = time.monotonic(), time.time()
        if self._clock is not None:
            server, since = self._clock[0], steady - self._clock[1]
            if since < _CLOCK_IS_GOOD_FOR and abs(wall - self._clock[2] - since) < _CLOCK_ERROR:
                return server + since
        self.flights.waiting += [] if self._is_set_up else [_SET_UP]
        self.flights.waiting.append(b"SELECT date_part('epoch', clock_timestamp())")
        server = self.flights.send().fetchall()[0][0]
        self._is_set_up = True
        self._clock = (server, steady, wall) if time.monotonic() - steady < _CLOCK_ERROR else None
        return float(server)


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
        session.flights.waiting.clear()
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
