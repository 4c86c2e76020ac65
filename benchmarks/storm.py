"""Kills and freezes real workers at random, then checks that no run was lost and that no effect happened twice.

    python -m benchmarks.storm                  # 1,000 blows on SQLite
    python -m benchmarks.storm --postgres       # on a throwaway server, which is crashed and restarted meanwhile

A blow waits until its worker has just begun a step, an effect or a reconciliation. A freeze outlasts the lease, and
one in five ends in a kill. The seed fixes the kinds, lengths and delays of the blows; the OS decides the rest.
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
PATIENCE = 120.0  # with no progress for this long, the storm has failed
RUNS_FOR_EACH_WORKER = 6


class Target:
    def __init__(self, start: Callable[[], BaseProcess], pulses: Path) -> None:
        self.process = start()
        self.thaw_at: float | None = None
        self.awake_since = time.monotonic()
        self.doomed = False
        self.booted_into_outage = False
        self._pulse = pulses / str(self.process.pid)
        self._pulse.write_text("")
        self._seen = 0

    def has_begun_more(self) -> bool:
        seen, self._seen = self._seen, self._pulse.stat().st_size
        return self._seen > seen

    def has_worked(self) -> bool:
        return self._pulse.stat().st_size > 0

    def send(self, number: int) -> None:
        os.kill(self.process.pid, number)

    def end(self, number: int = signal.SIGKILL) -> None:
        if self.process.exitcode is None:
            self.send(number)
        self.process.join()


class Storm:
    def __init__(self, folder: Path, seed: int, workers: int, server: PostgresServer | None) -> None:
        self.folder, self.server, self.workers = folder, server, workers
        self.chance = random.Random(seed)
        self.counts: Counter[str] = Counter()
        self.faults: list[str] = []
        self.targets: list[Target] = []
        self.runs: dict[str, Run[list[str]]] = {}
        self.open: list[Run[list[str]]] = []
        database = server.url(server.new_database()) if server else str(folder / "ledger.db")
        self.settings = {"ORCHESTRATOR_HOME": str(folder / "home"), "ORCHESTRATOR_DATABASE": database}
        os.environ["STORM_FOLDER"] = str(folder)
        self.app = App("storm", home=folder / "home", database=database)
        self.errand = self.app.include(storm_jobs.errand)
        for name in ("notes", "pulses"):
            (folder / name).mkdir()

    def new_target(self) -> Target:
        options = ["--lease", str(LEASE), "--threads", "4", "--log-level", "warning"]
        log = self.folder / "workers.log"
        return Target(lambda: launch(storm_jobs.__name__, options, self.settings, log), self.folder / "pulses")

    def replace(self, target: Target) -> None:
        target.end()
        self.targets[self.targets.index(target)] = self.new_target()

    def tend_workers(self) -> None:
        for target in list(self.targets):
            if target.process.exitcode == 2 and target.booted_into_outage and not target.has_worked():
                self.counts["boots refused while the server was down"] += 1
                self.replace(target)
            elif target.process.exitcode is not None:
                self.faults.append(f"process {target.process.pid} exited by itself, with {target.process.exitcode}")
                self.replace(target)
            elif target.thaw_at is not None and target.thaw_at <= time.monotonic():
                target.thaw_at, target.awake_since = None, time.monotonic()
                self.replace(target) if target.doomed else target.send(signal.SIGCONT)

    def tend_runs(self, keep_open: int) -> None:
        """On a thread of its own: a write may have to wait for a worker that froze inside one."""
        for run in list(self.open):
            status = run.status()
            if status.ended_at is not None:
                self.open.remove(run)
            elif status.reason == "crash_loop":
                self.app.reconcile([run], wait=False)  # the loop may have been in a reconciliation
                with contextlib.suppress(Refused):  # while one of its operations stays uncertain
                    run.resume()
                    self.counts["runs resumed from crash_loop"] += 1
        while len(self.open) < keep_open:
            name = f"run{len(self.runs)}"
            self.runs[name] = self.errand.options(key=name).submit(name)
            self.open.append(self.runs[name])

    def next_at_work(self) -> Target:
        deadline = time.monotonic() + PATIENCE
        for target in self.targets:
            target.has_begun_more()
        while time.monotonic() < deadline:
            time.sleep(0.002)
            self.tend_workers()
            awake = [each for each in self.targets if each.thaw_at is None]
            if len(awake) < len(self.targets):  # one is spared, to live long enough to fence the frozen
                awake.remove(min(awake, key=lambda each: each.awake_since))
            if busy := [each for each in awake if each.has_begun_more()]:
                return random.choice(busy)
        raise TimeoutError("no worker is at work any more")

    def strike(self) -> None:
        time.sleep(self.chance.expovariate(1 / 0.02))
        target = self.next_at_work()
        time.sleep(self.chance.uniform(0, 0.04))
        if self.chance.random() < 0.75:
            self.replace(target)
            self.counts["kills"] += 1
        else:
            target.send(signal.SIGSTOP)
            target.thaw_at = time.monotonic() + LEASE + self.chance.uniform(0.3, 1.2)
            target.doomed = self.chance.random() < 0.2
            self.counts["freezes"] += 1

    def crash_server(self) -> None:
        assert self.server is not None
        self.next_at_work()
        self.server.stop()
        for target in self.targets:
            target.booted_into_outage = not target.has_worked()
        self.server.start()
        self.counts["server crashes"] += 1

    def rage(self, blows: int) -> None:
        ledger_of(self.app)
        self.targets = [self.new_target() for _ in range(self.workers)]
        crashes = set(range(min(blows // 2, 50), blows, 100)) if self.server else set()
        keep_open = RUNS_FOR_EACH_WORKER * self.workers
        try:
            with repeatedly(lambda: self.tend_runs(keep_open)) as tending:
                for blow in range(blows):
                    if tending.done():
                        break
                    if blow in crashes:
                        self.crash_server()
                    self.strike()
                    if blow % 100 == 99:
                        print(f"{blow + 1} blows, {len(self.runs)} runs", file=sys.stderr)
                while any(target.thaw_at for target in self.targets):
                    time.sleep(0.01)
                    self.tend_workers()
            deadline = time.monotonic() + PATIENCE
            while self.open and time.monotonic() < deadline:
                self.tend_workers()
                self.tend_runs(0)
                time.sleep(0.1)
        finally:
            for target in self.targets:
                target.end()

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
            self.counts.update({what: tx.value(f"SELECT COUNT(*) FROM {rows}") for what, rows in _TRACES.items()})
        command = [sys.executable, "-m", "orchestrator", "check"]
        checked = subprocess.run(command, env={**os.environ, **self.settings}, capture_output=True, text=True)
        if checked.returncode:
            self.faults.append(f"check exited {checked.returncode}: {checked.stdout}{checked.stderr}")
        log = (self.folder / "workers.log").read_text()
        self.counts["generations fenced"] = log.count("fenced it")
        if "Traceback" in log:
            self.faults.append("a worker logged a traceback")


# What the blows did, by the ledger's own account.
_TRACES = {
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
    parser.add_argument("--blows", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--workers", type=int, default=4)
    parser.add_argument("--postgres", action="store_true")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    if options.workers < 2 or options.blows < 1:
        parser.error("a storm needs two workers and one blow, or more")
    logging.getLogger("orchestrator").setLevel(logging.ERROR)
    folder, began = Path(tempfile.mkdtemp(prefix="orchestrator-storm-")), time.monotonic()
    with contextlib.ExitStack() as cleanup:
        server = PostgresServer() if options.postgres else None
        if server is not None:
            cleanup.callback(server.remove)
            server.start()
        storm = Storm(folder, options.seed, options.workers, server)
        try:
            storm.rage(options.blows)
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
