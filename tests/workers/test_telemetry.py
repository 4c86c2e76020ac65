"""A worker's /healthz and /metrics, over real HTTP."""

import asyncio
import contextlib
import http.client
import os
import re
import resource
import shutil
import signal
import socket
import subprocess
import sys
import threading

import pytest
from prometheus_client.parser import text_string_to_metric_families

from orchestrator import InvalidInput, LedgerError, Operation, Refused, current_step, sleep
from orchestrator.ledger import generations, tasks
from orchestrator.ledger.states import GenerationState
from orchestrator.queries import backlog
from orchestrator.tasks import outages
from orchestrator.workers import worker as worker_module
from orchestrator.workers.telemetry import metrics, monitor
from tests.jobs import Jobs, freeze_outside_a_write, kill, reach
from tests.postgres_server import free_port
from tests.storage.relay import Relay
from tests.support import ROOT, Site, missing, require_program, until
from tests.workers.apps import process_id


class Endpoint:
    def __init__(self):
        self.port = free_port()

    def get(self, path, method="GET"):
        """Returns the status and the text. The status is None while nothing listens."""
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            try:
                connection.request(method, path)
                response = connection.getresponse()
                return response.status, response.read().decode()
            except ConnectionError:
                return None, ""

    def becomes(self, status, saying=""):
        until(lambda: (got := self.get("/healthz"))[0] == status and saying in got[1], what=f"{status} {saying}")

    def metrics(self):
        """The keys are a sample's name without the prefix, and then its labels' values in the labels' order."""
        families = text_string_to_metric_families(self.get("/metrics")[1])
        return {
            " ".join([name.removeprefix("orchestrator_"), *(labels[key] for key in sorted(labels))]): value
            for family in families
            for name, labels, value, *_ in family.samples
        }


@pytest.fixture
def endpoint():
    return Endpoint()


@pytest.fixture
def impatient(monkeypatch):
    for module in (monitor, metrics):
        monkeypatch.setattr(module, "PATIENCE", 0.3)
    monkeypatch.setattr(outages, "_OUTAGE_MEMORY", 0.3)


def test_the_metrics_count_what_was_recorded_and_promtool_accepts_them(any_site, endpoint):
    app = any_site.app()
    odd = app.step(lambda: None, name='a "quoted" \\ näme')
    render = app.step(lambda: None, name="render", queue="gpu")

    @app.step(retries=1, wait=0)
    async def flaky() -> None:
        assert current_step().attempt > 1

    @app.effect
    def charge(op: Operation) -> None:
        raise TimeoutError

    @app.workflow
    async def flow() -> None:
        for _ in range(3):
            await odd()
        await flaky()
        raise ValueError

    with app.worker(queues="default", http=endpoint.port):
        assert endpoint.get("/healthz") == (200, "ok\n")
        assert endpoint.metrics()["steps_total flaky failed"] == 0
        render.submit_many([{}, {}])
        reach(flow.submit(), "failed"), reach(charge.submit(), "blocked")
        expected = {
            f"steps_total {odd.name} succeeded": 3,
            "steps_total flaky failed": 1,
            "steps_total flaky succeeded": 1,
            "steps_total charge failed": 1,
            "step_seconds_count flaky": 2,
            "step_seconds_bucket +Inf flaky": 2,
            "runs_total flow failed": 1,
            "runs_total flow succeeded": 0,
            "attention_items failed": 1,
            "attention_items uncertain": 1,
            "attention_items approval": 0,
            "attention_items damage": 0,
            "ready_tasks gpu": 2,
            "ready_tasks default": 0,
            "running_steps": 0,
            "live_workers": 1,
            "healthy": 1,
            "ledger_readable": 1,
        }
        until(lambda: expected.items() <= endpoint.metrics().items())
        assert endpoint.metrics()["oldest_ready_seconds"] > 0
        text = endpoint.get("/metrics")[1]
        assert [endpoint.get("/")[0], endpoint.get("/healthz?full", "HEAD")] == [404, (200, "")]
    assert endpoint.get("/healthz")[0] is None
    promtool = [require_program("promtool"), "check", "metrics"]
    checked = subprocess.run(promtool, input=text, capture_output=True, text=True)
    assert (checked.returncode, checked.stdout, checked.stderr) == (0, "", "")


def test_a_task_waits_from_when_it_became_ready_and_not_while_it_is_paused(any_site):
    app, ledger = any_site.app(), any_site.ledger
    one = app.step(lambda: None, name="one", queue="gpu")

    @app.workflow
    async def nap() -> None:
        await sleep(5000)

    def waiting(at):
        ledger.skew = at
        ledger.write(tasks.promote_due)
        policies = {key: each.claim_policy for key, each in app._binding.definitions().items()}
        ready, wait, _ = ledger.query(backlog.read, ledger, policies)
        return {queue: count for queue, count in ready.items() if count}, round(wait, -2)

    with app.worker():
        reach(napping := nap.submit(), "waiting")
    one.options(delay=1000).submit()
    assert [waiting(0), waiting(2000), waiting(2300)] == [({}, 0), ({"gpu": 1}, 0), ({"gpu": 1}, 300)]
    app.pause(queue="gpu")
    assert waiting(3000) == ({}, 0)
    napping.cancel()
    any_site.app("other").remote("job").submit()
    assert waiting(3400) == ({"default": 1, "unknown": 1}, 400)


@pytest.mark.parametrize("address", ["", "http", "0", "65536", "-1", "80:host", "a b:80", "::1:80", True, 1.5])
def test_a_bad_address_is_refused_before_the_worker_boots(site, address):
    with pytest.raises(InvalidInput), site.app().worker(http=address):
        pass
    assert site.ledger.query(generations.unended) == []
    assert site.ledger.observers == {}


def test_a_taken_port_is_refused_before_the_worker_boots(site):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(Refused, match="in use"), site.app().worker(http=f"127.0.0.1:{port}"):
            pass
        for flags in ([], ["--processes", 2]):
            assert site.json("worker", "--http", port, *flags, code=2)["error"]["code"] == "port_unavailable"
    assert site.json("workers") == []


def test_without_the_extra_the_error_names_it(site, monkeypatch, endpoint):
    for name in ("metrics", "server"):
        monkeypatch.delattr(f"orchestrator.workers.telemetry.{name}", raising=False)
        monkeypatch.delitem(sys.modules, f"orchestrator.workers.telemetry.{name}", raising=False)
    monkeypatch.setitem(sys.modules, "prometheus_client.metrics_core", None)
    with pytest.raises(ImportError, match="`telemetry` extra"), site.app().worker(http=endpoint.port):
        pass


def test_a_worker_on_the_callers_loop_answers_while_that_loop_is_blocked_and_its_threads_are_busy(site, endpoint):
    app, release = site.app(), threading.Event()
    busy = app.step(lambda: release.wait(), name="busy")

    async def main():
        async with app.worker(threads=1, http=endpoint.port):
            busy.submit()
            until(lambda: endpoint.metrics()["running_steps"] == 1)
            assert endpoint.get("/healthz")[0] == 200
            release.set()

    asyncio.run(main())
    assert endpoint.get("/healthz")[0] is None


def test_a_frozen_writer_makes_a_worker_unhealthy_and_costs_one_thread(any_site, endpoint, impatient):
    inside, thaw = threading.Event(), threading.Event()

    def freeze(tx):
        tx.execute("LOCK TABLE tasks IN SHARE MODE" if any_site.database else "SELECT 1")
        inside.set()
        thaw.wait(60)

    with any_site.app().worker(http=endpoint.port):
        threading.Thread(target=any_site.ledger.write, args=[freeze]).start()
        inside.wait(60)
        earlier = set(threading.enumerate())
        try:
            assert {endpoint.get("/healthz") for _ in range(5)} == {(503, "the ledger has taken no write for 0.3 s\n")}
            assert [each.name for each in set(threading.enumerate()) - earlier].count("orchestrator-probe") == 1
            until(lambda: {"healthy": 0, "ledger_readable": 1}.items() <= endpoint.metrics().items())
        finally:
            thaw.set()
        endpoint.becomes(200)


def test_a_lost_database_makes_a_worker_unhealthy_and_its_figures_absent(postgres_site, tmp_path, endpoint, impatient):
    port = free_port()
    relay = Relay(postgres_site.database, socket.create_server(("127.0.0.1", port)))
    with contextlib.closing(Site(tmp_path / "far", relay.url)) as far, far.app().worker(http=endpoint.port):
        endpoint.becomes(200)
        relay.close()
        assert endpoint.get("/healthz")[0] == 503
        found = endpoint.metrics()
        assert (found["healthy"], found["ledger_readable"]) == (0, 0)
        assert not any(name.startswith(("attention_items", "ready_tasks")) for name in found)
        relay = Relay(postgres_site.database, socket.create_server(("127.0.0.1", port)))
        endpoint.becomes(200)
    relay.close()


def test_a_fenced_worker_is_unhealthy_until_it_has_a_new_generation(any_site, endpoint):
    app = any_site.app()
    embedded = app.worker(http=endpoint.port)
    with embedded:
        (worker,) = embedded._started
        with worker._heartbeat._beating:  # a worker that was frozen has not noticed yet
            any_site.ledger.write(lambda tx: generations.recover(tx, worker.generation, GenerationState.SILENT))
            endpoint.becomes(503, "was fenced")
        worker._heartbeat.hurry()
        endpoint.becomes(200)


def test_a_worker_whose_periodic_work_hangs_is_unhealthy(site, endpoint, monkeypatch):
    embedded = site.app().worker(http=endpoint.port)
    with embedded, embedded._started[0]._polling:
        monkeypatch.setattr(worker_module, "_STALLED_AFTER", 0.1)
        endpoint.becomes(503, "has not looked at its timers")


def test_a_worker_whose_files_are_deleted_is_unhealthy(site, endpoint):
    embedded = site.app().worker(http=endpoint.port)
    with pytest.raises(LedgerError, match="deleted"), embedded:
        with embedded._started[0]._polling:  # a sweep would make its lock again, and `rmtree` would fail on that
            shutil.rmtree(site.home)
        status, text = endpoint.get("/healthz")
        assert status == 503
        assert "deleted" in text
        assert endpoint.metrics()["ledger_readable"] == 0
        until(lambda: embedded._started[0].failure)
        assert endpoint.get("/healthz")[0] == 503


def test_a_full_disk_makes_a_worker_unhealthy_even_if_small_writes_still_fit(site, endpoint):
    if not hasattr(resource, "prlimit"):
        missing("this test needs Linux's prlimit")
    jobs = Jobs(site, process_id)
    worker = jobs.worker("--http", endpoint.port, stderr=subprocess.PIPE)
    endpoint.becomes(200)
    resource.prlimit(worker.pid, resource.RLIMIT_FSIZE, (1, resource.RLIM_INFINITY))
    assert endpoint.get("/healthz")[0] == 503
    resource.prlimit(worker.pid, resource.RLIMIT_FSIZE, (2**21, resource.RLIM_INFINITY))
    endpoint.becomes(200)
    run = site.app("jobs").remote("large").submit(size=2**23)
    endpoint.becomes(503, "the disk is full")
    resource.prlimit(worker.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    endpoint.becomes(200)
    reach(run, "succeeded")


def test_a_draining_worker_is_unhealthy_and_the_next_one_counts_its_interrupted_step(site, endpoint):
    jobs = Jobs(site, process_id)
    site.app("jobs").remote("who").submit()
    worker = jobs.worker("--http", endpoint.port)
    jobs.reach("in")
    worker.terminate()
    endpoint.becomes(503, "stopping")
    assert endpoint.metrics()["running_steps"] == 1
    kill(worker)
    jobs.worker("--http", endpoint.port)
    endpoint.becomes(200)
    assert endpoint.metrics()["steps_total who interrupted"] == 1


def test_a_process_that_a_step_forks_does_not_keep_the_port(site, endpoint):
    reading, writing = os.pipe()
    with site.app().worker(http=endpoint.port):
        if (child := os.fork()) == 0:
            os.write(writing, b".")
            signal.pause()
        os.read(reading, 1)
    try:
        socket.create_server(("127.0.0.1", endpoint.port)).close()
    finally:
        os.kill(child, signal.SIGKILL), os.waitpid(child, 0), os.close(reading), os.close(writing)


def test_a_supervisor_answers_for_all_its_processes_and_keeps_the_counts_of_a_dead_one(site, endpoint):
    jobs, who = Jobs(site, process_id), site.app("jobs").remote("who")
    supervisor = jobs.worker("--http", endpoint.port, "--processes", 2, "--threads", 1, "--grace", 0)
    endpoint.becomes(200)
    pids = [each.pid for each in site.ledger.query(generations.unended)]
    runs = who.submit_many([{}, {}])
    until(lambda: endpoint.metrics()["running_steps"] == 2)
    for pid in pids:
        jobs.open(pid)
    assert sorted(run.result(60) for run in runs) == sorted(pids)
    until(lambda: endpoint.metrics()["steps_total who succeeded"] == 2)

    class Child:
        pid = pids[0]

        def send_signal(self, number):
            os.kill(self.pid, number)

    freeze_outside_a_write(site, Child())
    try:
        assert endpoint.get("/healthz") == (503, f"process {pids[0]}: it does not answer\n")
    finally:
        os.kill(pids[0], signal.SIGKILL)
    endpoint.becomes(200)
    expected = {"steps_total who succeeded": 2, "step_seconds_count who": 2, "live_workers": 2, "healthy": 1}
    assert expected.items() <= endpoint.metrics().items()
    supervisor.terminate()
    assert supervisor.wait(60) == 0


def test_the_manual_lists_every_metric_and_promtool_accepts_its_rules(site, endpoint):
    page = "".join((ROOT / "docs" / name).read_text() for name in ("how-to/production.md", "reference/telemetry.md"))
    with site.app().worker(http=endpoint.port):
        served = set(re.findall(r"^# TYPE (\w+)", endpoint.get("/metrics")[1], re.MULTILINE))
    assert set(re.findall(r"^\| `(orchestrator_\w+)", page, re.MULTILINE)) == served
    assert set(re.findall(r"orchestrator_\w+", page)) == served
    for name, text in re.findall(r"```yaml\n# (\S+)\n(.*?)```", page, re.DOTALL):
        site.write(name, text)
    for words in (["rules", "notes.rules.yml"], ["config", "prometheus.yml"]):
        subprocess.run([require_program("promtool"), "check", *words], cwd=site.folder, check=True)
