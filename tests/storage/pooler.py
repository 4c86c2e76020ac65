"""A throwaway PgBouncer in front of a test's PostgreSQL server."""

import contextlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import psycopg

from tests.postgres_server import free_port
from tests.support import missing, until


@contextlib.contextmanager
def pooler(postgres, url, mode, **settings):
    """Yields `url` with the pooler's address in it."""
    program = shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")
    if program is None:
        missing("this test needs PgBouncer: `apt-get install pgbouncer` or `brew install pgbouncer`")
    port = free_port()
    pooled = url.replace(f":{postgres.port}/", f":{port}/")
    with tempfile.TemporaryDirectory(prefix="orchestrator-pooler-") as folder:
        users, config = Path(folder, "users"), Path(folder, "pgbouncer.ini")
        settings |= {"listen_addr": "127.0.0.1", "listen_port": port, "unix_socket_dir": "", "pool_mode": mode}
        settings |= {"auth_type": "plain", "auth_file": users, "log_connections": 0, "log_disconnections": 0}
        if os.geteuid() == 0:  # it refuses to run as root
            settings["user"] = "nobody"
            shutil.chown(folder, "nobody")
        users.write_text(f'"tester" "{postgres.PASSWORD}"\n')
        lines = ["[databases]", f"* = host=127.0.0.1 port={postgres.port}", "[pgbouncer]"]
        config.write_text("\n".join([*lines, *(f"{name} = {value}" for name, value in settings.items()), ""]))

        def answers():
            with contextlib.suppress(psycopg.OperationalError), psycopg.connect(pooled):
                return True

        with subprocess.Popen([program, config]) as process:
            try:
                until(answers)
                yield pooled
            finally:
                process.kill()
