"""Kills and freezes the submitters and workers of a shop that has its own tables, and then audits those tables.

    python -m benchmarks.shop_storm                         # 200 kills and freezes, with everything on SQLite
    python -m benchmarks.shop_storm --tables postgresql     # add --ledger postgresql to put the ledger there too

Every committed order must have exactly one run, no other order may have any, and every credit must be applied once.
Each order is sent one signal as soon as it is seen in its table, whether or not its run has been relayed.
"""

import argparse
import contextlib
import importlib
import json
import logging
import multiprocessing
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any

from sqlalchemy import Executable, select, text
from sqlalchemy.exc import OperationalError

from benchmarks.launcher import launch
from benchmarks.storm import LEASE, TIMEOUT, Worker, repeatedly
from orchestrator import Refused, Run
from orchestrator.extension import ledger_of
from tests.postgres_server import PostgresServer

JOBS = "benchmarks.shop_storm_jobs"
WORKERS, SUBMITTERS = 3, 2
MOST_UNFINISHED = 20
_LEDGER_COUNTS = {
    "interrupted attempts": "attempts WHERE outcome = 'interrupted'",
    "transactions that returned after they were fenced": "evidence WHERE detail = 'after it was fenced'",
}


class ShopStorm:
    def __init__(self, folder: Path, seed: int, tables: str, ledger: str) -> None:
        self.folder, self.rng = folder, random.Random(seed)
        self.settings = {"ORCHESTRATOR_HOME": str(folder / "home"), "ORCHESTRATOR_DATABASE": ledger}
        os.environ.update(self.settings, STORM_FOLDER=str(folder), STORM_SHOP=tables)
        (folder / "activity").mkdir()
        (folder / "rollbacks").touch()
        self.shop = importlib.import_module(JOBS)
        if tables.startswith("sqlite"):
            self.rows(text("PRAGMA journal_mode = WAL"))
        self.shop.metadata.create_all(self.shop.engine)
        self.shop.db.create_tables()
        self.counts: Counter[str] = Counter()
        self.faults: list[str] = []
        self.processes: dict[Worker, str] = {}
        self.signalled: set[str] = set()
        self.unfinished: list[Run[Any]] = []

    def rows(self, query: Executable) -> list[Any]:
        with self.shop.engine.connect() as connection:
            return list(connection.execute(query))

    def start(self, role: str) -> None:
        log = self.folder / "processes.log"

        def start() -> BaseProcess:
            if role == "worker":
                return launch(
                    JOBS, ["--lease", str(LEASE), "--threads", "4", "--log-level=warning"], self.settings, log
                )
            context = multiprocessing.get_context("forkserver")
            process = context.Process(target=self.shop.place_orders, args=(self.settings, log), daemon=True)
            process.start()
            return process

        self.processes[Worker(start, self.folder / "activity")] = role

    def replace(self, process: Worker) -> None:
        process.end()
        self.start(self.processes.pop(process))

    def check_processes(self) -> None:
        for each, role in list(self.processes.items()):
            if each.process.exitcode is not None:
                self.faults.append(f"a {role} exited by itself, with {each.process.exitcode}")
                self.replace(each)
            elif each.wake_at is not None and each.wake_at <= time.monotonic():
                each.wake_at = None
                self.replace(each) if each.kill_after_freeze else each.send(signal.SIGCONT)

    def check_orders(self) -> None:
        """This runs on its own thread, because it may have to wait for a process that was frozen in a write."""
        with contextlib.suppress(OperationalError):
            for name, id in self.rows(select(self.shop.orders)):
                # The others are left to the submitters and the workers, whose relays a signal would hide.
                if id not in self.signalled and (name.endswith(("0", "5")) or self.is_relayed(id)):
                    run = self.shop.app.get_run(id)
                    run.signal("seen")
                    self.signalled.add(id)
                    self.unfinished.append(run)
        for run in list(self.unfinished):
            status = run.status()
            if status.ended_at is not None:
                self.unfinished.remove(run)
            elif status.reason == "crash_loop":
                self.shop.app.reconcile([run], wait=False)
                with contextlib.suppress(Refused, OperationalError):
                    run.resume()
                    self.counts["runs resumed from crash_loop"] += 1
        enough = self.folder / "enough"
        enough.touch() if len(self.unfinished) > MOST_UNFINISHED else enough.unlink(missing_ok=True)

    def is_relayed(self, id: str) -> bool:
        with ledger_of(self.shop.app).read() as tx:
            return tx.exists("SELECT 1 FROM runs WHERE id = :id", id=id)

    def next_busy(self, role: str) -> Worker:
        deadline = time.monotonic() + TIMEOUT
        for each in self.processes:
            each.has_started_a_task()
        while time.monotonic() < deadline:
            time.sleep(0.002)
            self.check_processes()
            awake = [each for each, its_role in self.processes.items() if its_role == role and each.wake_at is None]
            if busy := [each for each in awake if each.has_started_a_task()]:
                return random.choice(busy)
        raise TimeoutError(f"no {role} does any work any more")

    def disrupt(self) -> None:
        role = self.rng.choice(["worker", "submitter"])
        process = self.next_busy(role)
        time.sleep(self.rng.uniform(0, 0.06 if role == "worker" else 0.15))
        if self.rng.random() < 0.85:
            self.replace(process)
            self.counts[f"{role} kills"] += 1
        else:
            process.send(signal.SIGSTOP)
            process.wake_at = time.monotonic() + LEASE + self.rng.uniform(0.3, 1.0)
            process.kill_after_freeze = self.rng.random() < 0.2
            self.counts[f"{role} freezes"] += 1

    def run(self, disruptions: int) -> None:
        ledger_of(self.shop.app)
        try:
            for role in ["worker"] * WORKERS + ["submitter"] * SUBMITTERS:
                self.start(role)
            with repeatedly(self.check_orders) as checker:
                for _ in range(disruptions):
                    if not checker.done():
                        self.disrupt()
                while any(each.wake_at for each in self.processes):
                    time.sleep(0.01)
                    self.check_processes()
            for each in [each for each, role in self.processes.items() if role == "submitter"]:
                each.end()
                del self.processes[each]
            deadline = time.monotonic() + TIMEOUT
            while not self.is_over() and time.monotonic() < deadline:
                self.check_processes()
                self.check_orders()
                time.sleep(0.05)
        finally:
            for each in self.processes:
                each.end()

    def left_over(self) -> int:
        return sum(len(self.rows(select(table))) for table in self.shop.db.metadata.tables.values())

    def is_over(self) -> bool:
        has_all = len(self.signalled) == len(self.rows(select(self.shop.orders)))
        return has_all and not self.unfinished and not self.left_over()

    def audit(self) -> None:
        orders = dict(self.rows(select(self.shop.orders)))
        runs = {run.id: run.status() for run in self.shop.app.runs()}
        tokens = defaultdict(list)
        for name, _, token in sorted(self.rows(select(self.shop.credits))):
            tokens[name].append(token)
        for name, id in orders.items():
            if id not in runs or runs[id].state != "succeeded" or runs[id].result != tokens[name]:
                self.faults.append(f"the order {name} has the credits {tokens[name]}, and the run {runs.get(id)}")
        wrong = {
            "orders without a run": len(set(orders.values()) - runs.keys()),
            "runs without an order": len(runs.keys() - set(orders.values())),
            "credits twice": sum(max(len(each) - self.shop.CREDITS, 0) for each in tokens.values()),
            "rows that were never cleared": self.left_over(),
        }
        self.faults += [f"{count} {what}" for what, count in wrong.items() if count]
        self.counts.update(wrong, orders=len(orders), credits=sum(map(len, tokens.values())))
        self.counts["transactions that submitters rolled back"] = (self.folder / "rollbacks").stat().st_size
        with ledger_of(self.shop.app).read() as tx:
            self.counts.update(
                {what: tx.value(f"SELECT COUNT(*) FROM {rows}") for what, rows in _LEDGER_COUNTS.items()}
            )
        checked = subprocess.run([sys.executable, "-m", "orchestrator", "check"], capture_output=True, text=True)
        if checked.returncode:
            self.faults.append(f"check exited {checked.returncode}: {checked.stdout}{checked.stderr}")
        if "Traceback" in (self.folder / "processes.log").read_text():
            self.faults.append("a process logged a traceback")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--disruptions", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--tables", choices=["sqlite", "postgresql"], default="sqlite")
    parser.add_argument("--ledger", choices=["sqlite", "postgresql"], default="sqlite")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    if options.disruptions < 1:
        parser.error("a storm needs one disruption, or more")
    logging.getLogger("orchestrator").setLevel(logging.ERROR)
    folder, began = Path(tempfile.mkdtemp(prefix="orchestrator-storm-")), time.monotonic()
    tables, ledger = f"sqlite:///{folder / 'shop.db'}", str(folder / "ledger.db")
    with contextlib.ExitStack() as cleanup:
        if "postgresql" in (options.tables, options.ledger):
            server = PostgresServer()
            cleanup.callback(server.remove)
            server.start()
            if options.tables == "postgresql":
                tables = server.url().replace("postgresql:", "postgresql+psycopg:")
            if options.ledger == "postgresql":
                ledger = server.url(server.new_database())
        storm = ShopStorm(folder, options.seed, tables, ledger)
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
        print("", *storm.faults or ["Each committed order has one run, and each credit was applied once."], sep="\n")
    if storm.faults:
        print(f"The storm of seed {options.seed} failed. Its files are kept in {folder}", file=sys.stderr)
    else:
        shutil.rmtree(folder)
    return int(bool(storm.faults))


if __name__ == "__main__":
    sys.exit(main())
