"""Reaching the server that a URL names, and telling of its errors without the password."""

from __future__ import annotations

import os
import re
import time
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo
from psycopg.pq import PGconn, Ping

from orchestrator.errors import InvalidInput, LedgerError, LedgerUnavailable
from orchestrator.ledger.database import Row

Connection = psycopg.Connection[Row]

PATIENCE = 30.0  # seconds for which a call waits for the server; workers then call again
_FIRST_PATIENCE = 3.0  # for a server that has never answered, which is likelier a wrong address than a restart

# Without the TCP settings, a client that is cut off would wait a quarter of an hour for its answer.
_DEFAULTS = {
    "fallback_application_name": "orchestrator",
    "connect_timeout": 5,
    "keepalives_idle": 5,
    "keepalives_interval": 2,
    "keepalives_count": 3,
    "tcp_user_timeout": 10_000,
}
_READ_ONLY, _IDLE_TOO_LONG, _LOCK_TIMEOUT = "25006", "25P03", "55P03"


def is_passing(error: psycopg.Error) -> bool:
    """Whether the connection or the server's state is at fault, and not the statement."""
    state = error.sqlstate
    if state is None:
        return isinstance(error, psycopg.OperationalError | psycopg.InterfaceError)
    # The classes are: connection, resources, operator intervention. A primary turns read-only in a failover.
    return state[:2] in ("08", "53", "57") or state in (_READ_ONLY, _IDLE_TOO_LONG, _LOCK_TIMEOUT)


def _parsed(url: str) -> dict[str, Any] | None:
    try:
        given = conninfo_to_dict(url)
    except (psycopg.Error, UnicodeError):  # their messages quote the URL
        return None
    # A password with a bare @ or / spills into the fields that messages show.
    spilled = "@" in f"{given.get('host')}{given.get('dbname')}"
    return None if spilled or not re.fullmatch(r"[\d,]*", str(given.get("port", ""))) else given


class Server:
    def __init__(self, url: str) -> None:
        given = _parsed(url)
        if given is None:
            raise InvalidInput(
                "the PostgreSQL URL cannot be read",
                "Write postgresql://USER:PASSWORD@HOST:PORT/NAME, with any @, / or % in the password percent-encoded.",
            )
        self._settings: dict[str, Any] = {**_DEFAULTS, **given, "client_encoding": "utf8"}
        port = f":{given['port']}" if "port" in given else ""
        self.location = f"postgresql://{given.get('host', '')}{port}/{given.get('dbname', '')}"

    def connect(self) -> Connection:
        try:
            return psycopg.connect(**self._settings, autocommit=True, prepare_threshold=2)
        except UnicodeError:
            raise psycopg.OperationalError("that is not a host's name") from None

    def connect_first(self) -> Connection:
        """Waits for a server that is starting up, but not for one that turns this user away."""
        began, turned_away = time.monotonic(), False
        while True:
            try:
                return self.connect()
            except psycopg.OperationalError as error:
                answer = Ping.NO_RESPONSE
                if not isinstance(error, psycopg.errors.ConnectionTimeout):
                    answer = Ping(PGconn.ping(make_conninfo(**self._settings).encode()))
                patience = PATIENCE if answer == Ping.REJECT else _FIRST_PATIENCE
                if (answer == Ping.OK and turned_away) or time.monotonic() - began > patience:
                    raise
                turned_away = answer == Ping.OK  # once more, since it may have come up just now
            time.sleep(0.1)

    def explained(self, error: BaseException | None) -> LedgerError:
        why = str(error).strip().partition("\n")[0]
        if password := self._settings.get("password") or os.environ.get("PGPASSWORD"):
            why = why.replace(password, "***")
        message = f"cannot use the ledger {self.location}: {why}"
        if isinstance(error, psycopg.errors.InsufficientPrivilege | psycopg.errors.InvalidSchemaName):
            return LedgerError(message, "Connect as the user who owns the database, or its schema.")
        return LedgerUnavailable(
            message, "Check that the server is up, that the database exists, and ORCHESTRATOR_DATABASE."
        )
