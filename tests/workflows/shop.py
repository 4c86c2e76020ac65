"""An app with a few steps and effects that a test can hold up, for workflows that use asyncio."""

import asyncio
import collections
import contextlib
import random
import threading

from orchestrator import Fail, Operation
from tests.support import until


class Shop:
    """`work` and `pay` of a name that begins with "slow" last until the test opens that name's gate."""

    def __init__(self, site):
        self.site, self.app, self.log, self.broken = site, site.app(), [], True
        self.gates = collections.defaultdict(threading.Event)
        app, self._litter = self.app, []

        @app.step
        async def work(name: str) -> str:
            self.log.append(f"start {name}")
            try:
                while name.startswith("slow") and not self.gates[name].is_set():
                    await asyncio.sleep(0.005)
            except asyncio.CancelledError:
                self.log.append(f"stopped {name}")
                raise
            return name

        @app.step
        def flaky(after: str | None = None) -> str:
            if self.broken:
                until(lambda: after is None or after in self.log)
                raise ValueError("broken")
            return "mended"

        @app.effect
        def pay(op: Operation, name: str) -> str:
            self.log.append(f"paying {name}")
            if name.startswith("slow"):
                self.gates[name].wait(60)
            if name.endswith("declined"):
                raise Fail("declined")
            self.log.append(f"paid {name}")
            return name

        @app.step
        def reached(entry: str) -> None:
            until(lambda: entry in self.log)

        self.work, self.flaky, self.pay, self.reached = work, flaky, pay, reached
        self._echo = app.step(lambda text: None, name="echo")

    def litter(self):
        """Gives the objects that are made next other addresses than they had in the last replay."""
        self._litter.append([bytearray(random.randrange(40, 400)) for _ in range(random.randrange(40))])
        del self._litter[:-7]

    def workflow(self, body):
        """A replay that takes another path gives `echo` other arguments, which blocks the run."""

        async def flow():
            self.litter()
            result = await body()
            await self._echo(repr(result))
            await self._echo("end")
            return result

        return self.app.workflow(flow, name=body.__name__)

    @contextlib.contextmanager
    def running(self, body):
        run = self.workflow(body).submit()
        with self.app.worker():
            try:
                yield run
            finally:
                for gate in self.gates.values():
                    gate.set()

    def run(self, body):
        with self.running(body) as run:
            return run.result(30)

    def finish_when_cancelled(self, name):
        """Lets the effect end once the ledger knows that it is no longer wanted."""
        until(lambda: self.site.ledger.query(lambda tx: tx.exists("SELECT 1 FROM tasks WHERE cancelled = 1")))
        self.gates[name].set()

    def count(self, entry):
        return self.log.count(entry)
