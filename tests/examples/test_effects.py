import hashlib
import json
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import sqlalchemy as sa

from examples.effects import atomic_file, http_post, sql_insert
from orchestrator import Fail, Operation, RunFailed, Unknown
from orchestrator.testing import Harness, crash_at_every_point

pytestmark = pytest.mark.usefixtures("quick_crash_workers")


def sha256(content):
    return hashlib.sha256(content).hexdigest()


@pytest.mark.parametrize("before", [None, b"old"])
def test_a_file_is_written_atomically_whenever_the_worker_dies(before):
    def check(trial):
        assert trial.result() == sha256(b"new\xff")
        assert os.listdir(trial.folder) == ["report"]
        assert (trial.folder / "report").read_bytes() == b"new\xff"

    points = crash_at_every_point(
        atomic_file.write_file,
        [Path("report"), b"new\xff", before and sha256(before)],
        prepare=lambda folder: before and (folder / "report").write_bytes(before),
        check=check,
    )
    assert len(points) == 3


def test_someone_elses_file_is_not_overwritten_and_makes_the_finding_unknown(tmp_path):
    theirs, op = tmp_path / "report", Operation("k")
    theirs.write_text("theirs")
    with pytest.raises(Fail):
        atomic_file.write_file.fn(op, theirs, b"ours")
    assert isinstance(atomic_file.find_file(op, theirs, b"ours", None), Unknown)
    assert isinstance(atomic_file.find_file(op, tmp_path / "unmounted" / "report", b"ours", None), Unknown)
    assert theirs.read_text() == "theirs"


class Tickets(BaseHTTPRequestHandler):
    """Makes a ticket for every POST that it accepts, whatever its key."""

    def do_POST(self):
        ticket = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status, creates = self.server.script.pop(0) if self.server.script else (201, True)
        if creates:
            self.server.tickets.append({**ticket, "key": self.headers["Idempotency-Key"]})
        self.answer(status, self.server.tickets[-1] if status == 201 else "no")

    def do_GET(self):
        self.answer(200, [each for each in self.server.tickets if self.path.endswith(f"={each['key']}")])

    def answer(self, status, document):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(document).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Tickets) as made:
        made.tickets, made.script, made.url = [], [], f"http://127.0.0.1:{made.server_port}/tickets"
        threading.Thread(target=made.serve_forever, args=[0.01], daemon=True).start()
        yield made
        made.shutdown()


def test_a_post_creates_one_record_whenever_the_worker_dies(server):
    def check(trial):
        assert server.tickets == [trial.result()]

    points = crash_at_every_point(
        http_post.post, [server.url, {"title": "Leak"}], prepare=lambda _: server.tickets.clear(), check=check
    )
    assert len(points) == 3


@pytest.mark.parametrize("first_answer", [(500, True), (500, False), (429, False)])
def test_a_post_creates_one_record_whatever_the_server_first_answers(server, first_answer):
    server.script.append(first_answer)
    with Harness(http_post.app) as harness:
        ticket = harness.run(http_post.post, server.url, {"title": "Leak"})
    assert server.tickets == [ticket]


def test_a_refused_post_is_not_repeated(server):
    server.script.append((422, False))
    with Harness(http_post.app) as harness, pytest.raises(RunFailed, match="422"):
        harness.run(http_post.post, server.url, {})
    assert server.tickets == []


@pytest.mark.parametrize("dialect", ["sqlite", "postgresql"])
def test_a_row_is_inserted_once_whenever_the_worker_dies(dialect, request, tmp_path, monkeypatch):
    url = f"sqlite:///{tmp_path}/orders.db"
    if dialect == "postgresql":
        postgres = request.getfixturevalue("postgres")
        url = postgres.url(postgres.new_database()).replace("postgresql:", "postgresql+psycopg:")
    monkeypatch.setenv("ORDERS_DATABASE", url)
    orders, database = sql_insert.orders, sql_insert.database()

    def prepare(_):
        orders.drop(database, checkfirst=True)
        orders.create(database)

    def check(trial):
        with database.connect() as connection:
            assert connection.execute(sa.select(orders.c.id, orders.c.customer)).all() == [(trial.result(), "O'Hara")]

    assert len(crash_at_every_point(sql_insert.insert_order, ["O'Hara", 900], prepare=prepare, check=check)) == 3
    assert sql_insert.insert_order.fn(Operation("k"), "Ann", 1) == sql_insert.insert_order.fn(Operation("k"), "Ann", 1)
    with pytest.raises(Fail):
        sql_insert.insert_order.fn(Operation("other"), "Ann", -1)
