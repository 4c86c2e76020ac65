"""What every row uses: scratch folders, the measured programs as processes, medians, and a line of the table."""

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

from benchmarks.calm import calm_rounds
from benchmarks.subjects.protocol import READY
from orchestrator import App

T = TypeVar("T")
ROOT = Path(__file__).resolve().parent.parent
OURS = "orchestrator"
# Left out of the programs' environment: they could name another ledger, or turn on a peer's telemetry.
_FOREIGN = ("ORCHESTRATOR_", "DBOS", "LANGSMITH_", "LANGCHAIN_", "LANGGRAPH_", "OTEL_", "BENCHMARK_")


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
class Place:
    """A folder in which one engine keeps its database, unless that is on PostgreSQL."""

    engine: str
    python: str
    folder: Path
    postgres: str = ""

    @property
    def environment(self) -> dict[str, str]:
        return {
            **{name: value for name, value in os.environ.items() if not name.startswith(_FOREIGN)},
            "PYTHONPATH": str(ROOT),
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

    def act(self, action: str, *numbers: int, prefix: Sequence[str] = (), code: int = 0) -> Any:
        output = self.run("-m", f"benchmarks.subjects.on_{self.engine}", action, *numbers, prefix=prefix, code=code)
        return json.loads(output.splitlines()[-1]) if code == 0 else None

    @contextmanager
    def worker(self) -> Iterator[subprocess.Popen[bytes]]:
        module = f"benchmarks.subjects.on_{self.engine}"
        words = [OURS, "worker", "--app", module] if self.engine == OURS else [module, "serve"]
        with tempfile.NamedTemporaryFile("a", dir=self.folder) as log:
            command = [self.python, "-m", *words]
            process = subprocess.Popen(command, cwd=self.folder, env=self.environment, stdout=log, stderr=log)
            try:
                said = Path(log.name).read_text
                until(lambda: READY in said() or process.poll() is not None)
                if process.poll() is not None:
                    raise RuntimeError(f"a worker of {self.engine} did not boot:\n{said()}")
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
    kept: dict[str, Any] = field(default_factory=dict)  # what one row made and another reuses

    def scaled(self, count: int) -> int:
        return max(round(count * self.scale), 2)

    def place(self, engine: str = OURS, postgres: str = "") -> Place:
        python = self.peers if engine in ("dbos", "langgraph") else sys.executable
        if not os.path.exists(python):
            raise Unavailable(f"the peers are not at {python}; `make bench` installs them")
        return Place(engine, python, Path(tempfile.mkdtemp(dir=self.scratch)), postgres)

    def medians(self, measures: Mapping[T, Callable[[], float]]) -> dict[T, float]:
        """The measures take turns, so that a slow minute of the machine's is shared between them."""
        rounds = calm_rounds(measures, self.repeats)
        return {name: statistics.median(each[name] for each in rounds) for name in measures}

    def rate(self, engine: str, action: str, *numbers: int) -> Callable[[], float]:
        """A measure of steps a second, each time in a new database."""
        return lambda: self.place(engine).act(action, *numbers)["rate"]


def until(condition: Callable[[], T], pause: float = 0.01, patience: float = 900) -> T:
    deadline = time.monotonic() + patience
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"still false after {patience} s: {condition}")
        time.sleep(pause)
    return value


def per_second(rate: float) -> str:
    return f"{rate:,.0f} steps/s"
