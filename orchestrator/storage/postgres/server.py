"""Reaching the server that a URL names, and telling of its errors without the password."""

from __future__ import annotations

import errno
import os
import re
import time
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo
from psycopg.pq import PGconn, Ping

from orchestrator.errors import InvalidInput, LedgerError, LedgerUnavailable
from orchestrator.storage.postgres.schemas import Schema
from orchestrator.storage.rows import Row

PATIENCE = 30.0  # seconds for which a call waits for the server; workers then call again
_FIRST_PATIENCE = 3.0  # for a server that has never answered, which is likelier a wrong address than a restart

# Without the TCP settings, a client that is cut off would wait a quarter of an hour for its answer.
_DEFAULTS = {
    "connect_timeout": 5,
    "keepalives_idle": 5,
    "keepalives_interval": 2,
    "keepalives_count": 3,
    "tcp_user_timeout": 10_000,
}
# Gives a row only on a direct connection, since a pooler makes up the process id that it announces. The name is not
# sent with the login, because PgBouncer would leave it on the server's connection for clients that have none.
_NAME_IF_DIRECT = """
    SELECT CASE current_setting('application_name') WHEN '' THEN set_config('application_name', 'orchestrator', false)
    END WHERE pg_backend_pid() = %s"""
_READ_ONLY, _IDLE_TOO_LONG, _LOCK_TIMEOUT = "25006", "25P03", "55P03"
# Causes that have no error code of their own, by a part of their message.
_HINTS = {
    os.strerror(errno.EMFILE): "Close some files or sockets, or raise the limit with `ulimit -n`.",
    "unsupported startup parameter": (
        "The pooler does not pass options on. Take them out of the URL and PGOPTIONS, and set them for the user:"
        " ALTER ROLE NAME SET search_path = SCHEMA."
    ),
}


class Connection(psycopg.Connection[Row]):
    # A pooler does not tell its mode. So behind one, no setting or prepared statement may outlast its transaction.
    is_pooled = False

    def backend(self) -> int:
        """The id of the server's process that answers."""
        return int(self.execute("SELECT pg_backend_pid()", prepare=False).fetchall()[0][0])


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


def _configured(given: dict[str, Any]) -> dict[str, str]:
    """What the URL, a service file or a PG* variable says about the settings that have defaults here."""
    # libpq has no call that only resolves settings. It rejects this sslmode after resolving, and before connecting.
    attempt = PGconn.connect_start(make_conninfo(**{**given, "sslmode": "none"}).encode())
    try:
        found = {option.keyword.decode(): option.val for option in attempt.info}
    finally:
        attempt.finish()
    return {name: value.decode(errors="replace") for name in _DEFAULTS if (value := found.get(name))}


def _require_descriptor() -> None:
    """libpq gives no reason when it cannot make a socket."""
    try:
        os.close(os.open(os.devnull, os.O_RDONLY))
    except OSError as error:
        raise psycopg.OperationalError(os.strerror(error.errno or 0)) from None


class Server:
    schema: Schema  # known once the ledger has been opened

    def __init__(self, url: str) -> None:
        given = _parsed(url)
        if given is None:
            raise InvalidInput(
                "the PostgreSQL URL cannot be read",
                "Write postgresql://USER:PASSWORD@HOST:PORT/NAME, with any @, / or % in the password percent-encoded.",
            )
        self._settings: dict[str, Any] = {**_DEFAULTS, **given, **_configured(given), "client_encoding": "utf8"}
        port = f":{given['port']}" if "port" in given else ""
        self.location = f"postgresql://{given.get('host', '')}{port}/{given.get('dbname', '')}"

    def connect(self) -> Connection:
        try:
            connection = Connection.connect(**self._settings, autocommit=True, prepare_threshold=2)
        except UnicodeError:
            raise psycopg.OperationalError("that is not a host's name") from None
        except OSError as error:  # some versions of psycopg need a second descriptor, to wait with
            raise psycopg.OperationalError(str(error)) from None
        except psycopg.OperationalError:
            _require_descriptor()
            raise
        try:
            if not connection.execute(_NAME_IF_DIRECT, [connection.info.backend_pid], prepare=False).fetchall():
                connection.is_pooled, connection.prepare_threshold = True, None
        except BaseException:
            connection.close()
            raise
        return connection

    def connect_first(self) -> Connection:
        """Waits for a server that is starting up, but not for one that turns this user away."""
        began, turned_away = time.monotonic(), False
        while True:
            try:
                return self.connect()
            except psycopg.errors.ConnectionTimeout:
                raise
            except psycopg.OperationalError:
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
        usual = "Check that the server is up, that the database exists, and ORCHESTRATOR_DATABASE."
        return LedgerUnavailable(message, next((hint for cause, hint in _HINTS.items() if cause in why), usual))
