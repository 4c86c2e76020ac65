import asyncio
import contextlib
import contextvars
import threading

import pytest

from orchestrator import InvalidInput, Operation, Retry, RunFailed, current_step
from orchestrator.testing import Harness
from tests.jobs import operation


def test_hooks_surround_every_attempt_in_order_in_its_own_thread_or_task(site):
    app, library, seen, place = site.app(), site.app("library"), [], contextvars.ContextVar("place")

    @app.around_step
    def outer(step):
        assert step is current_step()
        place.set(threading.current_thread() if step.name == "plain" else asyncio.current_task())
        try:
            yield
        finally:
            seen.append(f"left {step.name} {step.attempt}")

    @library.around_step
    def inner(step):
        seen.append(f"library in {place.get().__class__.__name__}")
        yield

    @app.around_step
    async def awaiting(step):
        await asyncio.sleep(0)
        yield
        seen.append("awaited")

    @library.step(retries=1, wait=0)
    def plain() -> bool:
        if current_step().attempt == 1:
            raise ValueError
        return place.get() is threading.current_thread()

    @app.step
    async def later() -> bool:
        return place.get() is asyncio.current_task()

    @app.workflow
    async def both() -> bool:
        return await plain() and await later()

    app.include(plain)
    expected = ["library in Thread", "left plain 1", "library in Thread", "left plain 2", "awaited", "left later 1"]
    assert both.run() and seen == expected
    with app.worker():
        assert both.submit().result(30) and seen == expected * 2


@pytest.mark.parametrize("is_async", [False, True])
def test_a_hook_can_replace_an_error_but_cannot_swallow_one(site, is_async):
    app = site.app()

    @app.around_step
    def lenient(step):
        with contextlib.suppress(ValueError):
            try:
                yield
            except KeyError:
                raise Retry(0) from None

    def fail() -> None:
        raise KeyError if current_step().attempt == 1 else ValueError("the second")

    async def fail_later() -> None:
        fail()

    job = app.step(fail_later if is_async else fail, retries=1, retry_on=OSError)
    with Harness(app) as harness, pytest.raises(RunFailed, match="ValueError: the second"):
        harness.run(job)


@pytest.mark.parametrize(("when", "state"), [("before", "not_applied"), ("after", "uncertain")])
def test_an_effect_is_in_doubt_only_if_its_hook_fails_after_it_began(site, when, state):
    app = site.app()

    @app.around_step
    def broken(step):
        if when == "after":
            yield
        raise OSError

    @app.effect
    def send(op: Operation) -> None: ...

    with Harness(app) as harness:
        assert operation(harness.start(send)).state == state


def test_a_hook_that_is_no_generator_of_one_parameter_is_refused(site):
    def bare():
        yield

    for hook, advice in [(print, "Write `yield` once"), (bare, "one parameter")]:
        with pytest.raises(InvalidInput, match=advice):
            site.app().around_step(hook)
