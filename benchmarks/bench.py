"""Runs the measured programs in scratch folders, and turns their measurements into lines of the table."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from benchmarks.steal_time import undisturbed_rounds
from benchmarks.subjects.protocol import READY, THREADS
from orchestrator import App

T = TypeVar("T")
ROOT = Path(__file__).resolve().parent.parent
OURS = "orchestrator"
FIRST_RELEASE = "aa3621c8d2b841ebf0be755be4bafd558b37f258"
# These are removed from the programs' environment. They could name another ledger, or turn on a peer's telemetry.
_UNWANTED_VARIABLES = ("ORCHESTRATOR_", "DBOS", "LANGSMITH_", "LANGCHAIN_", "LANGGRAPH_", "OTEL_", "BENCHMARK_")


class Line(NamedTuple):
    work: str
    ours: str
    dbos: str = "-"
    langgraph: str = "-"
    comparison: str = ""

    def __str__(self) -> str:
        return f"| {' | '.join(self)} |"


class Unavailable(Exception):
    """A row needs a program that is not installed."""


@dataclass
class Workspace:
    """A folder in which one engine keeps its database, unless that is on PostgreSQL."""

    engine: str
    python: str
    folder: Path
    postgres: str = ""
    source: Path = ROOT  # the folder that has the package `orchestrator`

    @property
    def environment(self) -> dict[str, str]:
        return {
            **{name: value for name, value in os.environ.items() if not name.startswith(_UNWANTED_VARIABLES)},
            "PYTHONPATH": f"{self.source}{os.pathsep}{ROOT}",
            "LANGSMITH_TRACING": "false",
            "ORCHESTRATOR_HOME": str(self.folder / "home"),
            "ORCHESTRATOR_DATABASE": self.postgres,
            "BENCHMARK_POSTGRES": self.postgres,
        }

    def app(self, name: str = "benchmark") -> App:
        return App(name, home=self.folder / "home", database=self.postgres or self.folder / "home/ledger.db")

    def run(self, *words: object, prefix: Sequence[str] = (), code: int = 0) -> str:
        command = [*prefix, self.python, *map(str, words)]
        done = subprocess.run(command, cwd=self.folder, env=self.environment, capture_output=True, text=True)
        if done.returncode != code:
            raise RuntimeError(f"{' '.join(command)} exited {done.returncode}, not {code}:\n{done.stderr}")
        return done.stdout

    def call(self, action: str, *numbers: int, prefix: Sequence[str] = (), code: int = 0) -> Any:
        output = self.run("-m", f"benchmarks.subjects.on_{self.engine}", action, *numbers, prefix=prefix, code=code)
        return json.loads(output.splitlines()[-1]) if code == 0 else None

    @contextmanager
    def worker(self, threads: int = THREADS) -> Iterator[subprocess.Popen[bytes]]:
        module = f"benchmarks.subjects.on_{self.engine}"
        words = [OURS, "worker", "--app", module, "--threads"] if self.engine == OURS else [module, "serve"]
        with tempfile.NamedTemporaryFile("a", dir=self.folder) as log:
            command = [self.python, "-m", *words, str(threads)]
            process = subprocess.Popen(command, cwd=self.folder, env=self.environment, stdout=log, stderr=log)
            try:
                read_log = Path(log.name).read_text
                until(lambda: READY in read_log() or process.poll() is not None)
                if process.poll() is not None:
                    raise RuntimeError(f"a worker of {self.engine} did not boot:\n{read_log()}")
                yield process
            finally:
                process.kill()
                process.wait()


@dataclass
class Bench:
    scratch: Path
    peers: str
    repeats: int
    scale: float
    shared: dict[str, Any] = field(default_factory=dict)  # data that one row makes and another reuses

    def scaled(self, count: int) -> int:
        return max(round(count * self.scale), 2)

    def workspace(self, engine: str = OURS, postgres: str = "") -> Workspace:
        python = self.peers if engine.startswith(("dbos", "langgraph")) else sys.executable
        if not os.path.exists(python):
            raise Unavailable(f"the peers are not at {python}; `make bench` installs them")
        return Workspace(engine, python, Path(tempfile.mkdtemp(dir=self.scratch)), postgres)

    def medians(self, measures: Mapping[T, Callable[[], float]]) -> dict[T, float]:
        """The measurements take turns, so that a slow period on the machine affects all of them."""
        rounds = undisturbed_rounds(measures, self.repeats)
        return {name: statistics.median(each[name] for each in rounds) for name in measures}

    def rate(self, engine: str, action: str, *numbers: int) -> Callable[[], float]:
        """Returns a function that measures steps per second, each time in a new database."""
        return lambda: self.workspace(engine).call(action, *numbers)["rate"]

    def rate_with_worker(self, engine: str, threads: int, action: str, *numbers: int) -> Callable[[], float]:
        """Does what `rate` does, while a worker runs in a process of its own."""

        def measure() -> float:
            with (workspace := self.workspace(engine)).worker(threads):
                return workspace.call(action, *numbers)["rate"]

        return measure


def first_release(scratch: Path, commit: str = FIRST_RELEASE) -> Path:
    """Unpacks the package of the first release, or of another commit, and returns the folder to put on the path."""
    archive = subprocess.run(["git", "archive", commit, "orchestrator"], cwd=ROOT, capture_output=True, check=True)
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=scratch, check=True)
    for source in (scratch, ROOT):
        subprocess.run([sys.executable, "-m", "compileall", "-q", source / "orchestrator"], check=True)
    return scratch


def until(condition: Callable[[], T], pause: float = 0.01, timeout: float = 900) -> T:
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"still false after {timeout} s: {condition}")
        time.sleep(pause)
    return value


def per_second(rate: float) -> str:
    return f"{rate:,.0f} steps/s"
