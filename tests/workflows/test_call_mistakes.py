"""What a workflow is told when it treats a call as a job, a run, a future or its result."""

import pytest

from orchestrator import Job, RunFailed, sleep

METHODS = [name for name, member in vars(Job).items() if callable(member) and name[0] != "_"]


def test_a_call_says_that_it_must_be_awaited(site):
    app = site.app()

    @app.step
    def double(number: int) -> int:
        return 2 * number

    @app.workflow
    async def tries() -> None:
        for call in (double(1), double(1).start(), sleep(0)):
            for name in (*METHODS, "result", "cancel", "real"):
                with pytest.raises(AttributeError, match=f"a call in a workflow has no `{name}`. Await the call"):
                    getattr(call, name)
        await double(1).options(priority=1)

    assert {"options", "submit", "run"} < set(METHODS)
    with pytest.raises(RunFailed, match="AttributeError: a call in a workflow has no `options`"):
        tries.run()
