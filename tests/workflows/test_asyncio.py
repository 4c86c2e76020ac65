"""asyncio's and anyio's own constructs inside workflows."""

import asyncio
import contextlib
import contextvars
import gc
import socket
import sys
import threading
import weakref

import anyio
import anyio.to_thread
import pytest

from orchestrator import RunFailed, StepFailed, gather, sleep, wait_for_signal
from orchestrator.ledger.history import History
from orchestrator.testing import Harness
from orchestrator.workflows import runner
from orchestrator.workflows.replay import replay
from tests.jobs import assert_sound, reach
from tests.support import until


async def awaited(call):
    return await call


def test_asyncio_gathers_calls_coroutines_and_tasks(shop):
    async def body():
        task = asyncio.create_task(awaited(shop.work("task")))
        both = await asyncio.gather(shop.work("call"), awaited(shop.work("coroutine")), shop.pay("effect"), task)
        return [*both, *await gather(asyncio.ensure_future(shop.work("future")), asyncio.sleep(0.01, "slept"))]

    assert shop.run(body) == ["call", "coroutine", "effect", "task", "future", "slept"]
    assert len(shop.log) == len(set(shop.log))


def test_locks_semaphores_events_and_queues_replay_in_the_same_order(shop):
    async def body():
        semaphore, lock, go, queue = asyncio.Semaphore(2), asyncio.Lock(), asyncio.Event(), asyncio.Queue(2)

        async def produce(number):
            await go.wait()
            async with semaphore:
                name = await shop.work(str(number))
            async with lock:
                await queue.put(await shop.pay(name))

        async with asyncio.TaskGroup() as group:
            for number in range(5):
                group.create_task(produce(number))
            await asyncio.sleep(0.01)
            go.set()
            return [await queue.get() for _ in range(5)]

    assert shop.run(body) == [entry[5:] for entry in shop.log if entry.startswith("paid")]
    assert len(shop.log) == 15


@pytest.mark.parametrize("given", [list, iter])
@pytest.mark.parametrize("kind", ["calls", "coroutines"])
def test_as_completed_starts_its_arguments_in_the_same_order_on_every_replay(shop, given, kind):
    async def body():
        semaphore = asyncio.Semaphore(1)

        async def limited(name):
            async with semaphore:
                return await shop.work(name)

        made = [shop.litter() or (shop.work if kind == "calls" else limited)(name) for name in "hgfedcba"]
        return [await each for each in asyncio.as_completed(given(made))]

    result = shop.run(body)
    assert sorted(result) == list("abcdefgh") and len(shop.log) == 8
    assert (given, kind) != (list, "coroutines") or result == list("hgfedcba")


def test_as_completed_refuses_an_iterator_whose_coroutines_nothing_tells_apart(shop):
    async def use(thing):
        await shop.work("a")

    async def body():
        return [await each for each in asyncio.as_completed(map(use, [object(), object()]))]

    with pytest.raises(RunFailed, match="Give it a list"):
        shop.run(body)


@pytest.mark.parametrize("library", ["asyncio", "anyio"])
def test_the_tasks_of_a_group_are_cancelled_in_the_same_order_on_every_replay(shop, library):
    async def body():
        order = []

        async def wait(number):
            shop.litter()
            with anyio.CancelScope():
                try:
                    await asyncio.Event().wait()
                finally:
                    order.append(number)

        with contextlib.suppress(ExceptionGroup):
            async with asyncio.TaskGroup() if library == "asyncio" else anyio.create_task_group() as group:
                for number in range(12):
                    group.create_task(wait(number)) if library == "asyncio" else group.start_soon(wait, number)
                await shop.flaky()
        return order

    assert shop.run(body) == list(range(12))


def test_a_task_has_a_context_of_its_own_and_the_branches_of_our_gather_share_one(shop):
    variable = contextvars.ContextVar("variable")

    async def change(value):
        seen = variable.get()
        variable.set(value)
        await shop.work(value)
        return seen

    async def body():
        variable.set("root")
        seen = [await asyncio.create_task(change("task")), variable.get()]
        await gather(change("branch"))
        return [*seen, variable.get()]

    assert shop.run(body) == ["root", "root", "branch"]


def test_the_loop_s_clock_is_the_same_on_every_replay_and_follows_skipped_time(shop):
    async def body():
        clock = asyncio.get_running_loop().time
        times = [clock()]
        for call in (lambda: shop.work("a"), lambda: shop.work("b"), lambda: asyncio.sleep(86400)):
            await call()
            times.append(clock())
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(wait_for_signal("never"), 3600)
        return [*times, clock()]

    flow = shop.workflow(body)
    with Harness(shop.app) as harness:
        start, a, b, slept, timed_out = harness.run(flow)
    assert start < a < b < start + 30 and 86400 <= slept - b < 86430 and 3600 <= timed_out - slept < 3630


def test_a_sleep_and_a_timeout_go_on_while_no_worker_is_up(any_site):
    app = any_site.app()

    @app.workflow
    async def flow() -> str:
        await asyncio.sleep(3600)
        try:
            async with asyncio.timeout(3600):
                await asyncio.Event().wait()
        except TimeoutError:
            return "timed out"

    run = flow.submit()
    for cause in ("sleep", "timeout"):
        with app.worker():
            reach_wait(run, cause)
        any_site.ledger.skew += 3601
    with app.worker():
        assert run.result(30) == "timed out"
    assert_sound(any_site)


def reach_wait(run, cause):

    until(lambda: f"timer ({cause})" in (run.status().waiting_for or ""))


@pytest.mark.parametrize("shape", ["one timeout", "a timeout for each step"])
def test_a_chain_of_steps_under_timeouts_takes_one_commit_for_each_step(site, monkeypatch, shape):
    app, commits, write = site.app(), [], site.ledger.write
    step = app.step(lambda number: number, name="step")

    @app.workflow
    async def flow() -> None:
        async with asyncio.timeout(600):
            for number in range(100):
                await (step(number) if shape == "one timeout" else asyncio.wait_for(step(number), 300))

    run = flow.submit()
    monkeypatch.setattr(site.ledger, "write", lambda work: commits.append(work) or write(work))
    with app.worker():
        run.result(30)
    assert 100 <= len(commits) < 125
    assert_sound(site)


async def uses_a_thread():
    await asyncio.to_thread(print)


async def uses_a_thread_of_anyio():
    await anyio.to_thread.run_sync(threading.main_thread)


async def uses_a_socket():
    await asyncio.get_running_loop().sock_recv(socket.socket, 1)


async def opens_a_connection():
    await asyncio.gather(asyncio.open_connection("127.0.0.1", 1))


async def starts_a_subprocess():
    await asyncio.create_subprocess_exec("true")


@pytest.mark.parametrize("is_caught", [False, True], ids=["raised", "caught by a library"])
@pytest.mark.parametrize(
    ("mistake", "what"),
    [
        (uses_a_thread, "a thread"),
        (uses_a_thread_of_anyio, "a thread"),
        (uses_a_socket, "a socket"),
        (opens_a_connection, "a socket"),
        (starts_a_subprocess, "a subprocess"),
    ],
)
def test_input_and_output_fail_the_run_with_their_line(site, mistake, what, is_caught):
    app, paid = site.app(), []
    pay = app.effect(lambda op: paid.append(1), name="pay")

    @app.workflow
    async def flow() -> None:
        with contextlib.suppress(Exception if is_caught else KeyError):
            await mistake()
        await pay()

    line = mistake.__code__.co_firstlineno + 1
    with pytest.raises(RunFailed, match=rf"cannot use {what} \(.*test_asyncio.py, line {line}\).*into a step"):
        flow.run()
    assert not paid


async def waits_for_nothing():
    await asyncio.Event().wait()


async def spins():
    while await asyncio.sleep(0, True): ...  # fmt: skip


@pytest.mark.parametrize("mistake", [waits_for_nothing, spins])
def test_a_workflow_that_can_never_go_on_fails_with_its_line(shop, mistake, monkeypatch):
    monkeypatch.setattr(runner, "MAX_YIELDS", 100)

    async def body():
        await asyncio.gather(shop.work("a"), mistake())

    line = mistake.__code__.co_firstlineno + 1
    with pytest.raises(RunFailed, match=rf"can never go on.*test_asyncio.py, line {line}\)"):
        shop.run(body)


def test_polling_a_task_with_sleep_zero_ends_when_the_task_does(shop, monkeypatch):
    monkeypatch.setattr(runner, "MAX_YIELDS", 100)

    async def body():
        task = asyncio.ensure_future(shop.work("a"))
        while not task.done():
            await asyncio.sleep(0)
        return task.result()

    assert shop.run(body) == "a"


def test_synchronous_code_may_still_run_an_event_loop_of_its_own(shop):
    async def body():
        first = await shop.work("a")
        made = asyncio.sleep(0, "b")
        try:
            return [first, await shop.work(asyncio.run(made))]
        finally:
            made.close()

    assert shop.run(body) == ["a", "b"]
    assert shop.log == ["start a", "start b"]


def test_a_failure_in_a_task_group_is_reported_as_that_failure(shop):
    async def body():
        async with asyncio.TaskGroup() as group:
            group.create_task(awaited(shop.flaky()))

    with pytest.raises(RunFailed, match="broken") as raised:
        shop.run(body)
    assert raised.value.type == "ValueError"


def test_a_failure_reaches_whoever_awaits_its_task(shop):
    async def body():
        (error,) = await asyncio.gather(shop.flaky(), return_exceptions=True)
        return [isinstance(error, StepFailed), error.type]

    assert shop.run(body) == [True, "ValueError"]


def test_unloading_runs_all_clean_up_records_nothing_and_frees_the_workflow(site, caplog, monkeypatch):
    app, cleaned, unraisable = site.app(), [], []
    step = app.step(lambda: None, name="step")

    async def wait(number):
        try:
            async with asyncio.timeout(100):
                await wait_for_signal(f"signal {number}")
        finally:
            cleaned.append(number)
            await (step() if number % 2 else asyncio.sleep(1))
            cleaned.append("went on")

    async def group():
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(wait(1))
            tasks.create_task(wait(2))

    async def generate():
        try:
            yield
        finally:
            cleaned.append(5)
            await sleep(1)

    @app.workflow
    async def flow() -> None:
        cycle = [generate()]
        cycle.append(cycle)
        await anext(cycle[0])
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(group)
            tasks.start_soon(wait, 3)
            await asyncio.wait_for(wait(4), 100)

    flow.submit()
    caplog.clear()
    monkeypatch.setattr(sys, "unraisablehook", unraisable.append)
    history = History(site.ledger.query, 1, {})
    driver = replay(flow._definition, history, history.since(), bool, lambda _: None)
    driver.decide()
    assert driver.close() is None
    assert sorted(cleaned) == [1, 2, 3, 4, 5]
    loop = weakref.ref(driver._loop)
    del driver
    gc.collect()
    assert (loop(), len(cleaned), unraisable, caplog.text) == (None, 5, [], "")


def test_a_worker_that_is_stopped_from_a_task_leaves_the_host_s_loop_as_it_was(site):
    app = site.app()

    @app.workflow
    async def flow() -> None:
        await asyncio.gather(wait_for_signal("never"))

    async def host():
        before = (asyncio.get_running_loop(), asyncio.current_task(), sys.get_asyncgen_hooks())
        run = flow.submit()
        with app.worker():
            reach(run, "waiting")
        history = History(site.ledger.query, 1, {})
        replay(flow._definition, history, history.since(), bool, lambda _: None).close()
        assert (asyncio.get_running_loop(), asyncio.current_task(), sys.get_asyncgen_hooks()) == before

    asyncio.run(host())


def test_a_task_is_an_instance_of_asyncios_class(site):
    @site.app().workflow
    async def check() -> list[bool]:
        task = asyncio.create_task(asyncio.sleep(0))
        await task
        future = asyncio.get_running_loop().create_future()
        return [isinstance(each, asyncio.Task) for each in (task, asyncio.current_task(), future)]

    assert check.run() == [True, True, False]
