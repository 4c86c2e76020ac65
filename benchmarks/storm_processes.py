"""One storm: starts the workers and the submitter, kills and freezes them, and then lets the work end."""

import contextlib
import os
import random
import signal
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from sqlalchemy import select, text
from sqlalchemy.exc import OperationalError

from benchmarks import storm_audit
from benchmarks import storm_jobs as jobs
from benchmarks.storm_launcher import launch
from benchmarks.storm_submitter import keep_submitting, open_runs
from orchestrator.cli import main
from orchestrator.errors import LedgerUnavailable, Refused
from orchestrator.extension import ledger_of
from tests.postgres_server import PostgresServer

LEASE = 0.3
TIMEOUT = 120.0  # with no progress for this long, the storm has failed
FREEZES = 0.1  # their share of the disruptions
SPARED = {"worker": 0.15, "quick worker": 0.1, "submitter": 2.0}  # the mean seconds of work before a process is hit
_OUTAGES = (LedgerUnavailable, OperationalError)


def play(role: str) -> None:
    """The quick worker takes no slow step, so it runs its tasks on one thread and commits them in batches."""
    if role == "submitter":
        keep_submitting()
    options = ["--queue", "quick", "--threads", "5"] if role == "quick worker" else ["--threads", "4"]
    main(["worker", "--app", jobs.__name__, "--lease", str(LEASE), "--log-level", "warning", *options])


class Process:
    def __init__(self, role: str) -> None:
        self.role = role
        self.process = launch(play, role, jobs.FOLDER / "processes.log")
        self.wake_at: float | None = None
        self.spared_until: float | None = None  # unset until it has begun to work
        self.hit_at: float | None = None
        self.awake_since = time.monotonic()
        self.started_during_outage = False  # a worker refuses to boot while the server is down
        self._trace = jobs.FOLDER / "traces" / str(self.process.pid)
        self._trace.touch()
        self._seen = self._trace.stat().st_size

    def has_begun_something(self) -> bool:
        seen, self._seen = self._seen, self._trace.stat().st_size
        return self._seen > seen

    def send(self, number: int) -> None:
        with contextlib.suppress(ProcessLookupError):  # `remove` reports a process that has ended by itself
            os.kill(self.process.pid, number)

    def end(self) -> None:
        self.process.kill()
        self.process.join()
        self.process.close()


class Storm:
    def __init__(self, seed: int, server: PostgresServer | None) -> None:
        self.seed, self.server, self.rng = seed, server, random.Random(seed)
        self.counts = Counter(dict.fromkeys(["kills", "freezes", "kills and freezes of the submitter"], 0))
        self.counts.update({"server crashes": 0, "runs resumed from `crash_loop`": 0})
        self.faults: list[str] = []
        self.processes: list[Process] = []
        self.signalled: set[str] = set()
        self._tend_at = 0.0
        for name in ("notes", "traces"):
            (jobs.FOLDER / name).mkdir()
        if jobs.engine.name == "sqlite":
            storm_audit.rows(text("PRAGMA journal_mode = WAL"))
        jobs.metadata.create_all(jobs.engine)
        jobs.db.create_tables()
        ledger_of(jobs.app)

    def remove(self, process: Process) -> None:
        if (code := process.process.exitcode) is not None and not (code == 2 and process.started_during_outage):
            self.faults.append(f"the {process.role} {process.process.pid} exited by itself, with {code}")
        self.processes.remove(process)
        process.end()

    def replace(self, process: Process) -> None:
        self.remove(process)
        self.processes.append(Process(process.role))

    def tend_processes(self) -> None:
        for each in list(self.processes):
            if each.process.exitcode is not None:
                self.replace(each)
            elif each.wake_at is not None and each.wake_at <= time.monotonic():
                each.wake_at, each.awake_since = None, time.monotonic()
                self.replace(each) if self.rng.random() < 0.2 else each.send(signal.SIGCONT)

    def tend_runs(self) -> None:
        """Signals each order once, and resumes the runs that bad luck has blocked."""
        for name, id in storm_audit.rows(select(jobs.orders)):
            # Some are signalled before they are relayed. For the others that would hide the relays of the processes.
            if id not in self.signalled and (name.endswith(("0", "5", "a")) or self.is_relayed(id)):
                with contextlib.suppress(Refused):  # the answer to an earlier signal was lost, and the run has ended
                    jobs.app.get_run(id).signal("seen", key="once")
                self.signalled.add(id)
        for run in jobs.app.runs(state="blocked", limit=None):
            if run.status().reason == "crash_loop":
                jobs.app.reconcile([run], wait=False)  # the crashes may have happened during reconciliation
                with contextlib.suppress(Refused):  # refused while one of its operations is uncertain
                    run.resume()
                    self.counts["runs resumed from `crash_loop`"] += 1

    def keep_tending_runs(self, over: threading.Event) -> None:
        """This has its own thread, because it may have to wait for a process that was frozen in a write."""
        while not over.wait(0.25):
            with contextlib.suppress(*_OUTAGES):
                self.tend_runs()

    def is_relayed(self, id: str) -> bool:
        with ledger_of(jobs.app).read() as tx:
            return tx.exists("SELECT 1 FROM runs WHERE id = :id", id=id)

    def next_victim(self) -> Process:
        """Returns a process that has had its time to work, and that began something within the last moments."""
        deadline = time.monotonic() + TIMEOUT
        while (now := time.monotonic()) < deadline:
            if now >= self._tend_at:
                self._tend_at = now + 0.02
                self.tend_processes()
            awake = [each for each in self.processes if each.wake_at is None]
            workers = [each for each in awake if each.role != "submitter"]
            fencer = None  # one worker must live long enough to fence the frozen ones
            if any(each.wake_at and each.role != "submitter" for each in self.processes):
                fencer = min(workers, key=lambda each: each.awake_since)
            for each in awake:
                if each.has_begun_something() and each.hit_at is None:
                    each.spared_until = each.spared_until or now + self.rng.expovariate(1 / SPARED[each.role])
                    if each.spared_until <= now:
                        each.hit_at = now + self.rng.choice([0, self.rng.uniform(0, 0.03)])
                if each is fencer:
                    each.hit_at = None
                elif each.hit_at is not None and each.hit_at <= now:
                    each.hit_at = each.spared_until = None
                    return each
            time.sleep(0.002)
        raise TimeoutError("no process begins anything any more")

    def disrupt_a_worker(self) -> None:
        """Whenever the submitter's turn comes first, it is hit too."""
        deadline = time.monotonic() + TIMEOUT
        while time.monotonic() < deadline:
            victim, is_freeze = self.next_victim(), self.rng.random() < FREEZES
            if is_freeze:
                victim.send(signal.SIGSTOP)
                victim.wake_at = time.monotonic() + LEASE + self.rng.uniform(0.1, 0.8)
            else:
                self.replace(victim)
            if victim.role != "submitter":
                self.counts["freezes" if is_freeze else "kills"] += 1
                return
            self.counts["kills and freezes of the submitter"] += 1
        raise TimeoutError("no worker begins anything any more")

    def crash_server(self, server: PostgresServer) -> None:
        server.stop()
        for each in self.processes:
            each.started_during_outage = each.spared_until is None
        server.start()
        self.counts["server crashes"] += 1

    def is_over(self) -> bool:
        return not (storm_audit.uncleared_rows() or open_runs() or storm_audit.unheard_items())

    def run(self, disruptions: int, workers: int) -> None:
        over, began = threading.Event(), time.monotonic()
        tender = ThreadPoolExecutor(1).submit(self.keep_tending_runs, over)
        try:
            self.processes += map(Process, ["worker"] * (workers - 1) + ["quick worker", "submitter"])
            for done in range(disruptions):
                if tender.done():
                    break
                if self.server and done % 100 == min(disruptions // 2, 50):
                    self.crash_server(self.server)
                self.disrupt_a_worker()
                if done % 250 == 249:
                    seconds = time.monotonic() - began
                    print(f"seed {self.seed}: {done + 1:,} of {disruptions:,} in {seconds:.0f} s", file=sys.stderr)
            self.remove(next(each for each in self.processes if each.role == "submitter"))
            deadline = time.monotonic() + TIMEOUT
            while not tender.done() and time.monotonic() < deadline:
                self.tend_processes()
                with contextlib.suppress(*_OUTAGES):
                    if not any(each.wake_at for each in self.processes) and self.is_over():
                        break
                time.sleep(0.1)
        except TimeoutError as error:
            self.faults.append(str(error))
        finally:
            over.set()
            for each in self.processes:
                each.end()
        tender.result()
