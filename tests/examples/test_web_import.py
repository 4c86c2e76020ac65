import contextlib
import importlib
import json
import socket
import sqlite3
import subprocess
import sys

import httpx
from sqlalchemy import create_engine

from orchestrator.testing import Harness
from tests.support import ROOT

FILE = '\ufeffname,email\r\n"Lee, Ann",ann@example.org\r\nNobody\r\n'
FILE += "".join(f"Bo,bo{number}@example.org\r\n" for number in range(1100))


def events(client, url, after=0):
    with client.stream("GET", f"{url}/events", headers={"Last-Event-ID": str(after)}) as response:
        fields = (line.partition(": ")[2] for line in response.iter_lines() if line)
        for number, name, data in zip(fields, fields, fields, strict=True):
            yield int(number), name, json.loads(data)


def test_an_import_streams_its_progress_and_stores_each_batch_once_through_a_kill(site):
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        httpx.Client(base_url=f"http://127.0.0.1:{listener.getsockname()[1]}", timeout=90, trust_env=False) as client,
    ):

        def serve(**env):
            fd = listener.fileno()
            command = [sys.executable, "-m", "uvicorn", "--app-dir", ROOT / "examples", f"--fd={fd}", "web_import:api"]
            return site.adopt(subprocess.Popen(command, cwd=site.folder, env=site.env | env, pass_fds=[fd]))

        def upload(customer, content=FILE):
            return client.post(f"/customers/{customer}/imports", content=content, headers={"Idempotency-Key": "a"})

        server = serve(ORCHESTRATOR_CRASH_AT="after_call:store_batch@2")
        client.headers["Connection"] = "close"
        first, again, other = (upload(customer).json()["id"] for customer in ("acme", "acme", "bolt"))
        assert first == again != other
        assert len(site.app("contacts").runs()) == 2
        url = f"/customers/acme/imports/{first}"
        seen, _, preview = next(event for event in events(client, url) if event[1] == "preview")
        assert preview == {"rows": 1102, "without_email": 1}
        with contextlib.suppress(httpx.TransportError):  # the server may die before it has answered
            client.post(f"{url}/approval", json={"approved": True})
        assert server.wait(90) == -9

        serve()
        rest = list(events(client, url, seen))
        assert [number for number, _, _ in rest] == list(range(seen + 1, seen + 1 + len(rest)))
        assert [data["done"] for _, name, data in rest if name == "progress"] == [500, 1000, 1102]
        assert [data for _, _, data in rest[-2:]] == ["imported 1101", "succeeded"]
        assert client.get(url).json()["result"] == "imported 1101"
        assert client.post(f"{url}/approval", json={"approved": False}).status_code == 409
        assert client.get(url[:-1]).status_code == client.get(url.replace("acme", "bolt")).status_code == 404
        assert upload("acme", b"\xff").status_code == upload("acme", "name\nAnn").status_code == 422
        assert "EventSource" in client.get("/").text

    with contextlib.closing(sqlite3.connect(site.folder / "contacts.db")) as database:
        assert database.execute("SELECT customer, COUNT(*) FROM contacts GROUP BY 1").fetchall() == [("acme", 1101)]
        assert database.execute("SELECT DISTINCT run FROM uploaded_rows").fetchall() == [(other,)]


def test_an_import_that_is_rejected_or_never_approved_stores_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("CONTACTS_DATABASE", f"sqlite+aiosqlite:///{tmp_path / 'contacts.db'}")
    web_import = importlib.import_module("examples.web_import")
    web_import.db.metadata.create_all(create_engine(f"sqlite:///{tmp_path / 'contacts.db'}"))
    with Harness(web_import.app) as harness:
        harness.replace(web_import.preview_rows, returns=web_import.Preview(rows=3, without_email=0))
        stored = harness.replace(web_import.store_batch, returns=0)
        discarded = harness.replace(web_import.discard_rows)
        assert harness.run(web_import.import_contacts, "acme") == "expired"
        run = harness.start(web_import.import_contacts, "acme")
        harness.signal(run, "approval", {"approved": False})
        assert (run.result(timeout=0), stored, len(discarded)) == ("rejected", [], 2)
