"""Connects to the server that a URL names, and translates its errors without showing the password."""

from __future__ import annotations

import errno
import os
import re
from typing import Any

import psycopg
import tenacity
from psycopg.conninfo import conninfo_to_dict, make_conninfo
from psycopg.pq import PGconn, Ping

from orchestrator.errors import InvalidInput, LedgerError, LedgerUnavailable
from orchestrator.storage.postgres.search_path import Schema
from orchestrator.storage.rows import Row

RETRY_TIMEOUT = 30.0  # how long a call waits for the server; a worker then calls again
_FIRST_TIMEOUT = 3.0  # for a server that has never answered, because the address is probably wrong

# Without the TCP settings, a client that is cut off would wait a quarter of an hour for its answer.
_DEFAULTS = {
    "connect_timeout": 5,
    "keepalives_idle": 5,
    "keepalives_interval": 2,
    "keepalives_count": 3,
    "tcp_user_timeout": 10_000,
}
# This returns a row only on a direct connection, because a pooler announces a made-up process id. The application's
# name is not sent with the login, because PgBouncer would pass it on to clients that have no name of their own.
_NAME_IF_DIRECT = """
    SELECT CASE current_setting('application_name') WHEN '' THEN set_config('application_name', 'orchestrator', false)
    END WHERE pg_backend_pid() = %s"""
_READ_ONLY, _IDLE_TOO_LONG, _LOCK_TIMEOUT = "25006", "25P03", "55P03"
# Hints for the errors that have no code of their own. The key is a part of the error's message.
_HINTS = {
    os.strerror(errno.EMFILE): "Close some files or sockets, or raise the limit with `ulimit -n`.",
    "unsupported startup parameter": (
        "The pooler does not pass options on. Take them out of the URL and PGOPTIONS, and set them for the user:"
        " ALTER ROLE NAME SET search_path = SCHEMA."
    ),
}


class Connection(psycopg.Connection[Row]):
    # We cannot ask a pooler for its mode. So behind one, no setting or prepared statement may outlast its transaction.
    is_pooled = False

    def backend_pid(self) -> int:
        """Returns the id of the server process that serves this connection now."""
        return int(self.execute("SELECT pg_backend_pid()", prepare=False).fetchall()[0][0])


def is_transient(error: psycopg.Error) -> bool:
    """Returns whether the connection or the server's state is at fault, and not the statement."""
    state = error.sqlstate
    if state is None:
        return isinstance(error, psycopg.OperationalError | psycopg.InterfaceError)
    # The classes are: connection, resources, operator intervention. A primary turns read-only in a failover.
    return state[:2] in ("08", "53", "57") or state in (_READ_ONLY, _IDLE_TOO_LONG, _LOCK_TIMEOUT)


def _parse_url(url: str) -> dict[str, Any] | None:
    try:
        given = conninfo_to_dict(url)
    except (psycopg.Error, UnicodeError):  # their messages quote the URL
        return None
    # Part of a password with an unescaped @ or / ends up in the fields that messages show.
    leaks = "@" in f"{given.get('host')}{given.get('dbname')}"
    return None if leaks or not re.fullmatch(r"[\d,]*", str(given.get("port", ""))) else given


def _overrides(given: dict[str, Any]) -> dict[str, str]:
    """Returns those settings of `_DEFAULTS` that the URL, a service file or a PG* variable overrides."""
    # libpq has no call that only resolves settings. It rejects this sslmode after resolving, and before connecting.
    attempt = PGconn.connect_start(make_conninfo(**{**given, "sslmode": "none"}).encode())
    try:
        found = {option.keyword.decode(): option.val for option in attempt.info}
    finally:
        attempt.finish()
    return {name: value.decode(errors="replace") for name in _DEFAULTS if (value := found.get(name))}


def _require_descriptor() -> None:
    """Raises if no file descriptor is free. libpq gives no reason when it cannot make a socket."""
    try:
        os.close(os.open(os.devnull, os.O_RDONLY))
    except OSError as error:
        raise psycopg.OperationalError(os.strerror(error.errno or 0)) from None


class Server:
    schema: Schema  # known once the ledger has been opened

    def __init__(self, url: str) -> None:
        given = _parse_url(url)
        if given is None:
            raise InvalidInput(
                "the PostgreSQL URL cannot be read",
                "Write postgresql://USER:PASSWORD@HOST:PORT/NAME, with any @, / or % in the password percent-encoded.",
            )
        self._settings: dict[str, Any] = {**_DEFAULTS, **given, **_overrides(given), "client_encoding": "utf8"}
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
        """Waits for a server that is starting up, but not for one that refuses this user."""
        pings: list[int] = []

        def give_up(state: tenacity.RetryCallState) -> bool:
            pings.append(PGconn.ping(make_conninfo(**self._settings).encode()))
            timeout = RETRY_TIMEOUT if pings[-1] == Ping.REJECT else _FIRST_TIMEOUT
            # One good ping does not prove a refusal: the server may have come up just after the attempt.
            return pings[-2:] == [Ping.OK, Ping.OK] or (state.seconds_since_start or 0) > timeout

        failed = tenacity.retry_if_exception_type(psycopg.OperationalError)
        retry = failed & tenacity.retry_if_not_exception_type(psycopg.errors.ConnectionTimeout)
        return tenacity.Retrying(retry=retry, stop=give_up, wait=tenacity.wait_fixed(0.1), reraise=True)(self.connect)

    def translate(self, error: BaseException | None) -> LedgerError:
        why = str(error).strip().partition("\n")[0]
        if password := self._settings.get("password") or os.environ.get("PGPASSWORD"):
            why = why.replace(password, "***")
        message = f"cannot use the ledger {self.location}: {why}"
        if isinstance(error, psycopg.errors.InsufficientPrivilege | psycopg.errors.InvalidSchemaName):
            return LedgerError(message, "Connect as the user who owns the database, or its schema.")
        usual = "Check that the server is up, that the database exists, and ORCHESTRATOR_DATABASE."
        return LedgerUnavailable(message, next((hint for cause, hint in _HINTS.items() if cause in why), usual))
