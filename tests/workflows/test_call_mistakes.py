"""What a workflow is told when it treats a call as a job, a run or a future."""

import pytest

from orchestrator import InvalidInput, Job, RunFailed, continue_as_new, now, publish, sleep, wait_for_signal

METHODS = [name for name, member in vars(Job).items() if callable(member) and name[0] != "_"]


def test_each_kind_of_call_refuses_the_methods_of_jobs_runs_and_futures_and_says_what_to_do(site):
    app = site.app()

    @app.step
    def double(number: int) -> int:
        return 2 * number

    @app.step(concurrency=1, per="number")
    def limited(number: int) -> None: ...

    @app.workflow
    async def child() -> None: ...

    @app.workflow
    async def tries() -> None:
        of_jobs = [double(1), limited(1), child(), child().start()]
        for call in (*of_jobs, sleep(0), now(), publish("a", 1), wait_for_signal("a"), continue_as_new()):
            for method in (*METHODS, "result", "result_async", "status", "done", "cancel"):
                with pytest.raises(InvalidInput, match=rf"call in a workflow.* no \.{method}\(.*Await"):
                    getattr(call, method)(key="one")
        await double(1).options(priority=1)

    assert {"options", "submit", "run"} < set(METHODS)
    with pytest.raises(RunFailed, match=r"InvalidInput: a call in a workflow takes no \.options"):
        tries.run()
