"""pydantic-ai's own suite for durable engines."""

import anyio.to_thread
import pytest
from pydantic_ai import UserError
from pydantic_ai.durable_exec.conformance import DurableEngineSuite, EngineRun

from orchestrator import RunFailed
from orchestrator.ledger import runs, tasks
from orchestrator.pydantic_ai import Durability


class Engine:
    name = "orchestrator"

    def __init__(self, site):
        self.site, self.app = site, site.app()

    def durability(self):
        return Durability(self.app)

    async def run(self, agent, prompt):
        @self.app.workflow
        async def ask(prompt: str) -> str:
            return (await agent.run(prompt)).output

        return await anyio.to_thread.run_sync(self._work, ask.submit(prompt))

    async def recover(self, run, *, after=None):
        self.site.ledger.write(lambda tx: self._rewind(tx, run.id, after))
        return await anyio.to_thread.run_sync(self._work, self.app.get_run(run.id))

    def _work(self, run):
        """Each call has a new worker, which replays the run from its start."""
        with run.foreground():
            try:
                output = run.result(timeout=60)
            except RunFailed as error:
                print(error.traceback)
                output = UserError(error.message) if error.type == "UserError" else error
        steps = [step for step in run.info().steps if step.kind == "step"]
        succeeded, failed = ([each.name for each in steps if each.state == state] for state in ("succeeded", "failed"))
        return EngineRun(run.id, output, succeeded, failed=failed)

    @staticmethod
    def _rewind(tx, id, after):
        """Leaves the ledger as if the worker had died before the run's end, or after that many steps."""
        n = runs.find(tx, id).n
        if after is not None:
            last = tx.column("SELECT position FROM steps WHERE kind = 'step' ORDER BY position")[after - 1]
            for table in ("attempts", "steps"):
                tx.execute(f"DELETE FROM {table} WHERE position > :last", last=last)
            tx.execute("UPDATE runs SET calls = :last", last=last)
        tx.execute(
            """UPDATE runs SET state = 'open', result = NULL, error = NULL, ended_at = NULL, owner = NULL,
            epoch = epoch + 1, version = version + 1"""
        )
        tasks.queue_advance(tx, runs.get(tx, n))


class TestConformance(DurableEngineSuite):
    @pytest.fixture
    def anyio_backend(self):
        return "asyncio"

    @pytest.fixture
    def engine(self, site):
        return Engine(site)
