import contextlib
import socket
import sqlite3
import subprocess
import sys

import httpx

from examples import web_import
from orchestrator.testing import Harness
from tests.support import ROOT, until

FILE = '\ufeffname,email\r\n"Lee, Ann",ann@example.org\r\nNobody\r\nBo,bo@example.org\r\n'.encode()


def test_an_import_shows_progress_and_its_wait_for_approval_survives_a_kill(site):
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        httpx.Client(base_url=f"http://127.0.0.1:{listener.getsockname()[1]}", timeout=90, trust_env=False) as client,
    ):

        def serve():
            fd = listener.fileno()
            command = [sys.executable, "-m", "uvicorn", "--app-dir", ROOT / "examples", f"--fd={fd}", "web_import:api"]
            return site.adopt(subprocess.Popen(command, cwd=site.folder, env=site.env, pass_fds=[fd]))

        def shown(state):
            return until(lambda: (status := client.get(url).json())["state"] == state and status)

        server = serve()
        client.headers["Connection"] = "close"
        first, again = (client.post("/imports", content=FILE, headers={"Idempotency-Key": "a"}) for _ in range(2))
        assert first.json() == again.json()
        url = f"/imports/{first.json()['id']}"
        assert shown("waiting")["progress"] == {"done": 3, "total": 3, "message": "1 without an email address"}
        assert not (site.folder / "contacts.db").exists()

        server.kill()
        server.wait()
        serve()
        assert client.post(f"{url}/approval", json={"approved": True}).status_code == 204
        assert shown("succeeded")["result"] == "imported 2"
        assert client.post(f"{url}/approval", json={"approved": False}).status_code == 409
        assert client.get(url[:-1]).status_code == 404
        assert client.post("/imports", content=b"\xff").status_code == 422

    with contextlib.closing(sqlite3.connect(site.folder / "contacts.db")) as database:
        assert database.execute("SELECT name FROM contacts").fetchall() == [("Lee, Ann",), ("Bo",)]


def test_an_import_that_is_rejected_or_never_approved_stores_nothing():
    with Harness(web_import.app) as harness:
        stored = harness.replace(web_import.store, returns=0)
        assert harness.run(web_import.import_contacts, "name,email\n") == "expired"
        run = harness.start(web_import.import_contacts, "name,email\n")
        harness.signal(run, "approval", {"approved": False})
        assert (run.result(timeout=0), stored) == ("rejected", [])
