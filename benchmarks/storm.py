"""Kills and freezes real workers at random, then checks that no run was lost and that no effect happened twice.

    python -m benchmarks.storm                  # 1,000 kills and freezes, on SQLite
    python -m benchmarks.storm --postgres       # on a throwaway server, which is crashed and restarted meanwhile

Each disruption, a kill or a freeze, hits a worker that has just started a step, an effect or a reconciliation. A freeze
lasts longer than the lease, and one in five ends in a kill. The seed fixes the kinds, lengths and delays of the
disruptions. The operating system decides the rest.
"""

import argparse
import contextlib
import json
import logging
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from multiprocessing.process import BaseProcess
from pathlib import Path

from benchmarks import storm_jobs
from benchmarks.launcher import launch
from orchestrator import App, Run
from orchestrator.errors import LedgerUnavailable, Refused
from orchestrator.extension import ledger_of
from tests.postgres_server import PostgresServer

LEASE = 0.4
TIMEOUT = 120.0  # with no progress for this long, the storm has failed
RUNS_FOR_EACH_WORKER = 6


class Worker:
    def __init__(self, start: Callable[[], BaseProcess], activity: Path) -> None:
        self.process = start()
        self.wake_at: float | None = None
        self.awake_since = time.monotonic()
        self.kill_after_freeze = False
        self.started_during_outage = False
        self._activity = activity / str(self.process.pid)
        self._activity.write_text("")
        self._seen = 0

    def has_started_a_task(self) -> bool:
        seen, self._seen = self._seen, self._activity.stat().st_size
        return self._seen > seen

    def has_worked(self) -> bool:
        return self._activity.stat().st_size > 0

    def send(self, number: int) -> None:
        os.kill(self.process.pid, number)

    def end(self, number: int = signal.SIGKILL) -> None:
        if self.process.exitcode is None:
            self.send(number)
        self.process.join()


class Storm:
    def __init__(self, folder: Path, seed: int, workers: int, server: PostgresServer | None) -> None:
        self.folder, self.server, self.worker_count = folder, server, workers
        self.rng = random.Random(seed)
        self.counts: Counter[str] = Counter()
        self.faults: list[str] = []
        self.workers: list[Worker] = []
        self.runs: dict[str, Run[list[str]]] = {}
        self.unfinished: list[Run[list[str]]] = []
        database = server.url(server.new_database()) if server else str(folder / "ledger.db")
        self.settings = {"ORCHESTRATOR_HOME": str(folder / "home"), "ORCHESTRATOR_DATABASE": database}
        os.environ["STORM_FOLDER"] = str(folder)
        self.app = App("storm", home=folder / "home", database=database)
        self.write_notes = self.app.include(storm_jobs.write_notes)
        for name in ("notes", "activity"):
            (folder / name).mkdir()

    def start_worker(self) -> Worker:
        options = ["--lease", str(LEASE), "--threads", "4", "--log-level", "warning"]
        log = self.folder / "workers.log"
        return Worker(lambda: launch(storm_jobs.__name__, options, self.settings, log), self.folder / "activity")

    def replace(self, worker: Worker) -> None:
        worker.end()
        self.workers[self.workers.index(worker)] = self.start_worker()

    def check_workers(self) -> None:
        for worker in list(self.workers):
            if worker.process.exitcode == 2 and worker.started_during_outage and not worker.has_worked():
                self.counts["boots refused while the server was down"] += 1
                self.replace(worker)
            elif worker.process.exitcode is not None:
                self.faults.append(f"process {worker.process.pid} exited by itself, with {worker.process.exitcode}")
                self.replace(worker)
            elif worker.wake_at is not None and worker.wake_at <= time.monotonic():
                worker.wake_at, worker.awake_since = None, time.monotonic()
                self.replace(worker) if worker.kill_after_freeze else worker.send(signal.SIGCONT)

    def check_runs(self, keep_unfinished: int) -> None:
        """This runs on its own thread, because its writes may have to wait for a worker that was frozen in a write."""
        for run in list(self.unfinished):
            status = run.status()
            if status.ended_at is not None:
                self.unfinished.remove(run)
            elif status.reason == "crash_loop":
                self.app.reconcile([run], wait=False)  # the crashes may have happened during reconciliation
                with contextlib.suppress(Refused):  # refused while one of its operations is uncertain
                    run.resume()
                    self.counts["runs resumed from crash_loop"] += 1
        while len(self.unfinished) < keep_unfinished:
            name = f"run{len(self.runs)}"
            self.runs[name] = self.write_notes.options(key=name).submit(name)
            self.unfinished.append(self.runs[name])

    def next_busy_worker(self) -> Worker:
        deadline = time.monotonic() + TIMEOUT
        for worker in self.workers:
            worker.has_started_a_task()
        while time.monotonic() < deadline:
            time.sleep(0.002)
            self.check_workers()
            awake = [each for each in self.workers if each.wake_at is None]
            if len(awake) < len(self.workers):  # one worker must live long enough to fence the frozen ones
                awake.remove(min(awake, key=lambda each: each.awake_since))
            if busy := [each for each in awake if each.has_started_a_task()]:
                return random.choice(busy)
        raise TimeoutError("no worker starts tasks any more")

    def disrupt(self) -> None:
        time.sleep(self.rng.expovariate(1 / 0.02))
        worker = self.next_busy_worker()
        time.sleep(self.rng.uniform(0, 0.04))
        if self.rng.random() < 0.75:
            self.replace(worker)
            self.counts["kills"] += 1
        else:
            worker.send(signal.SIGSTOP)
            worker.wake_at = time.monotonic() + LEASE + self.rng.uniform(0.3, 1.2)
            worker.kill_after_freeze = self.rng.random() < 0.2
            self.counts["freezes"] += 1

    def crash_server(self) -> None:
        assert self.server is not None
        self.next_busy_worker()
        self.server.stop()
        for worker in self.workers:
            worker.started_during_outage = not worker.has_worked()
        self.server.start()
        self.counts["server crashes"] += 1

    def run(self, disruptions: int) -> None:
        ledger_of(self.app)
        self.workers = [self.start_worker() for _ in range(self.worker_count)]
        crashes = set(range(min(disruptions // 2, 50), disruptions, 100)) if self.server else set()
        keep_unfinished = RUNS_FOR_EACH_WORKER * self.worker_count
        try:
            with repeatedly(lambda: self.check_runs(keep_unfinished)) as checker:
                for disruption in range(disruptions):
                    if checker.done():
                        break
                    if disruption in crashes:
                        self.crash_server()
                    self.disrupt()
                    if disruption % 100 == 99:
                        print(f"{disruption + 1} disruptions, {len(self.runs)} runs", file=sys.stderr)
                while any(worker.wake_at for worker in self.workers):
                    time.sleep(0.01)
                    self.check_workers()
            deadline = time.monotonic() + TIMEOUT
            while self.unfinished and time.monotonic() < deadline:
                self.check_workers()
                self.check_runs(0)
                time.sleep(0.1)
        finally:
            for worker in self.workers:
                worker.end()

    def audit(self) -> None:
        for name, run in self.runs.items():
            status = run.status()
            notes = self.folder / "notes" / name
            texts = sorted(line.split()[1] for line in notes.read_text().splitlines()) if notes.exists() else []
            tags = [text.partition("=")[0] for text in texts]
            self.counts["effects twice"] += len(tags) - len(set(tags))
            self.counts["effects"] += len(set(tags))
            if status.state != "succeeded":
                self.counts["runs lost"] += 1
                self.faults.append(f"{name} did not succeed: {status}")
            elif texts != status.result or tags != [f"{name}.{number}" for number in range(storm_jobs.NOTES)]:
                self.faults.append(f"{name} ({run.id}) returned {status.result}, but the destination has {texts}")
        self.counts.update({"runs": len(self.runs), "runs lost": 0, "runs resumed from crash_loop": 0})
        with ledger_of(self.app).read() as tx:
            self.counts.update(
                {what: tx.value(f"SELECT COUNT(*) FROM {rows}") for what, rows in _LEDGER_COUNTS.items()}
            )
        command = [sys.executable, "-m", "orchestrator", "check"]
        checked = subprocess.run(command, env={**os.environ, **self.settings}, capture_output=True, text=True)
        if checked.returncode:
            self.faults.append(f"check exited {checked.returncode}: {checked.stdout}{checked.stderr}")
        log = (self.folder / "workers.log").read_text()
        self.counts["generations fenced"] = log.count("fenced it")
        if "Traceback" in log:
            self.faults.append("a worker logged a traceback")


# These counts from the ledger show what the disruptions caused.
_LEDGER_COUNTS = {
    "interrupted attempts": "attempts WHERE outcome = 'interrupted'",
    "operations found by a reconciler": "evidence WHERE source = 'reconciler' AND settled = 'confirmed'",
    "operations found absent, and tried again": "evidence WHERE source = 'reconciler' AND settled = 'not_applied'",
    "absences that did not count, as the executor might act": "evidence WHERE detail LIKE '%may yet act'",
    "effects that returned after they were fenced": "evidence WHERE detail = 'after it was fenced'",
}


@contextlib.contextmanager
def repeatedly(call: Callable[[], None]) -> Iterator[Future[None]]:
    over = threading.Event()

    def loop() -> None:
        while not over.wait(0.1):
            with contextlib.suppress(LedgerUnavailable):
                call()

    future: Future[None] = ThreadPoolExecutor(1).submit(loop)
    try:
        yield future
    finally:
        over.set()
    future.result()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--disruptions", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--workers", type=int, default=4)
    parser.add_argument("--postgres", action="store_true")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    if options.workers < 2 or options.disruptions < 1:
        parser.error("a storm needs two workers and one disruption, or more")
    logging.getLogger("orchestrator").setLevel(logging.ERROR)
    folder, began = Path(tempfile.mkdtemp(prefix="orchestrator-storm-")), time.monotonic()
    with contextlib.ExitStack() as cleanup:
        server = PostgresServer() if options.postgres else None
        if server is not None:
            cleanup.callback(server.remove)
            server.start()
        storm = Storm(folder, options.seed, options.workers, server)
        try:
            storm.run(options.disruptions)
        except TimeoutError as error:
            storm.faults.append(str(error))
        storm.audit()
    figures = {"seed": options.seed, "seconds": round(time.monotonic() - began), **dict(sorted(storm.counts.items()))}
    if options.json:
        print(json.dumps({**figures, "faults": storm.faults}))
    else:
        print("| Storm | |\n|---|---|", *(f"| {name} | {value:,} |" for name, value in figures.items()), sep="\n")
        print("", *storm.faults or ["No run was lost, no effect happened twice, and `check` is clean."], sep="\n")
    if storm.faults:
        print(f"The storm of seed {options.seed} failed. Its files are kept in {folder}", file=sys.stderr)
    else:
        shutil.rmtree(folder)
    return int(bool(storm.faults))


if __name__ == "__main__":
    sys.exit(main())
