"""Timeouts, cancelled tasks and `first`: what each kind of call does when it is no longer wanted."""

import asyncio
import contextlib
import threading

import anyio
import pytest

from orchestrator import (
    Cancelled,
    InvalidInput,
    Refused,
    RunBlocked,
    RunCancelled,
    RunFailed,
    StepFailed,
    first,
    gather,
    sleep,
    wait_for_signal,
)
from orchestrator.testing import Harness
from tests.jobs import assert_sound, reach
from tests.support import until
from tests.workflows.shop import Shop


async def awaited(call):
    return await call


@contextlib.asynccontextmanager
async def cancelled_once(shop, entry):
    """A timeout that expires as soon as the shop has logged the entry."""
    async with asyncio.timeout(None) as timeout:

        async def expire():
            await shop.reached(entry)
            timeout.reschedule(0)

        task = asyncio.create_task(expire())
        yield
    await task


async def in_timeout(call):
    async with asyncio.timeout(0.05):
        return await call


async def in_anyio_scope(call):
    with anyio.fail_after(0.05):
        return await call


TIMEOUTS = {"timeout": in_timeout, "wait_for": lambda call: asyncio.wait_for(call, 0.05), "anyio": in_anyio_scope}


@pytest.mark.parametrize("limit", TIMEOUTS)
def test_a_timeout_ends_a_step_a_sleep_a_wait_and_our_own_gather(shop, limit):
    async def body():
        ended = []
        for make in (
            lambda: shop.work("slow"),
            lambda: sleep(3600),
            lambda: asyncio.sleep(3600),
            lambda: wait_for_signal("never"),
            lambda: gather(shop.work("slow 1"), awaited(shop.work("slow 2")), shop.pay("never"), limit=2),
        ):
            try:
                await TIMEOUTS[limit](make())
            except TimeoutError:
                ended.append("timed out")
        return ended

    with shop.running(body) as run:
        assert run.result(30) == ["timed out"] * 5
        until(lambda: sum("start" in entry for entry in shop.log) == sum("stopped" in entry for entry in shop.log))
    assert "paying never" not in shop.log


def test_a_timeout_in_one_branch_of_our_gather_leaves_the_others(shop):
    async def body():
        return [str(each) for each in await gather(shop.work("a"), in_timeout(sleep(60)), return_exceptions=True)]

    assert shop.run(body) == ["a", ""]


@pytest.mark.parametrize("through", ["directly", "a task", "our gather"])
def test_an_effect_in_flight_gives_its_result_and_the_cancellation_lands_on_the_next_await(shop, through):
    async def body():
        got = []
        try:
            async with cancelled_once(shop, "paying slow"):
                call = shop.pay("slow")
                if through == "our gather":
                    got += await gather(call)
                else:
                    got.append(await (call if through == "directly" else asyncio.create_task(awaited(call))))
                await shop.pay("never")
        except TimeoutError:
            got.append("timed out")
        return got

    with shop.running(body) as run:
        shop.finish_when_cancelled("slow")
        assert run.result(30) == ["slow", "timed out"]
    assert shop.log == ["paying slow", "paid slow"]


def test_the_failure_of_a_cancelled_effect_is_delivered(shop):
    async def body():
        try:
            async with cancelled_once(shop, "paying slow declined"):
                await shop.pay("slow declined")
        except StepFailed as error:
            return error.message

    with shop.running(body) as run:
        shop.finish_when_cancelled("slow declined")
        assert run.result(30) == "declined"


def test_a_cancelled_effect_that_has_no_result_to_store_waits_for_one(shop):
    @shop.app.effect
    def odd(op) -> int:
        shop.log.append("began")
        shop.gates["odd"].wait(60)
        return "not a number"

    async def body():
        async with cancelled_once(shop, "began"):
            return await odd()

    with shop.running(body) as run:
        shop.finish_when_cancelled("odd")
        with pytest.raises(RunBlocked) as raised:
            run.result(30)
    assert raised.value.reason == "missing_result"


def test_an_effect_that_is_cancelled_before_it_starts_never_starts_and_an_equal_one_later_does(shop):
    async def body():
        for turns in (0, 1):  # before its task has started, and before its call is recorded
            task = asyncio.ensure_future(shop.pay("a"))
            for _ in range(turns):
                await asyncio.sleep(0)
            task.cancel()
            await asyncio.wait([task])
        return [task.cancelled(), await shop.pay("a")]

    assert shop.run(body) == [True, "a"]
    assert shop.log == ["paying a", "paid a"]


def test_an_effect_that_is_still_queued_is_cancelled(any_site):
    app, paid = any_site.app(), []
    pay = app.effect(lambda op: paid.append(1), name="pay", queue="money")

    @app.workflow
    async def flow() -> None:
        with contextlib.suppress(TimeoutError):
            await in_timeout(pay())
        await wait_for_signal("end")

    run = flow.submit()
    with app.worker(queues=["default"]):
        until(lambda: run.status().waiting_for == "signal end")
    with app.worker():
        run.signal("end")
        run.result(30)
    assert (paid, run.info().steps[0].state) == ([], "cancelled")
    assert_sound(any_site)


def test_anyio_lets_shielded_clean_up_run_after_an_effect_in_flight(shop):
    async def pay(got):
        try:
            got.append(await shop.pay("slow"))
        finally:
            with anyio.CancelScope(shield=True):
                got.append(await shop.work("clean-up"))
        await shop.pay("never")

    async def body():
        got = []
        async with anyio.create_task_group() as group:
            group.start_soon(pay, got)
            await shop.reached("paying slow")
            group.cancel_scope.cancel()
        return got

    with shop.running(body) as run:
        shop.finish_when_cancelled("slow")
        assert run.result(30) == ["slow", "clean-up"]
    assert "paying never" not in shop.log


def test_anyio_s_scope_around_asyncio_s_task_group_waits_for_an_effect(shop):
    async def body():
        with anyio.CancelScope() as scope:
            async with asyncio.TaskGroup() as group:
                task = group.create_task(awaited(shop.pay("slow")))
                await shop.reached("paying slow")
                scope.cancel()
        return task.result()

    with shop.running(body) as run:
        shop.finish_when_cancelled("slow")
        assert run.result(30) == "slow"


def test_a_cancelled_child_cleans_up_before_its_parent_goes_on(shop):
    @shop.app.workflow
    async def child() -> None:
        try:
            await shop.work("slow")
        finally:
            await shop.work("clean-up")

    async def body():
        with contextlib.suppress(TimeoutError):
            async with cancelled_once(shop, "start slow"):
                await child()
        return await shop.work("after")

    assert shop.run(body) == "after"
    assert [entry for entry in shop.log if "start" in entry] == ["start slow", "start clean-up", "start after"]
    (status,) = [each.status() for each in shop.app.runs(name="child")]
    assert (status.state, status.detail) == ("cancelled", "its parent no longer waits for it")


def test_tasks_that_are_left_are_cancelled_and_awaited_before_the_run_ends(shop):
    async def background():
        try:
            await asyncio.sleep(3600)
        finally:
            await asyncio.wait_for(shop.work("clean-up"), 60)

    @shop.app.workflow
    async def flow() -> str:
        tasks = [asyncio.create_task(background()), asyncio.ensure_future(shop.pay("slow"))]
        await shop.reached("paying slow")
        tasks.append(asyncio.ensure_future(shop.pay("never")))
        return "left"

    with flow.foreground() as run:
        shop.finish_when_cancelled("slow")
        assert run.result(30) == "left"
    assert {"paid slow", "start clean-up"} <= set(shop.log) and "paying never" not in shop.log


@pytest.mark.parametrize("how", ["gather", "TaskGroup", "the body of a TaskGroup", "anyio", "tasks left alone"])
def test_a_cancelled_run_cleans_up_in_every_task(shop, how):
    async def clean_up_after(name, call):
        try:
            await call
            await shop.work("never")
        except Cancelled:
            with anyio.CancelScope(shield=True):
                await shop.work(f"clean {name}")
            raise

    async def both():
        parts = [lambda: clean_up_after("a", shop.pay("slow")), lambda: clean_up_after("b", asyncio.sleep(3600))]
        if how == "gather":
            await asyncio.gather(*(part() for part in parts))
        elif how == "anyio":
            async with anyio.create_task_group() as group:
                for part in parts:
                    group.start_soon(part)
        elif how == "tasks left alone":
            await asyncio.wait([asyncio.create_task(part()) for part in parts])
        else:
            async with asyncio.timeout(3600), asyncio.TaskGroup() as group:
                for part in parts:
                    group.create_task(part())
                if how != "TaskGroup":
                    await sleep(3600)

    async def body():
        await clean_up_after("root", both())

    with shop.running(body) as run:
        until(lambda: "paying slow" in shop.log)
        run.cancel()
        shop.finish_when_cancelled("slow")
        with pytest.raises(RunCancelled):
            run.result(30)
    assert shop.log[:2] == ["paying slow", "paid slow"]
    assert sorted(shop.log[2:]) == ["start clean a", "start clean b", "start clean root"]
    assert run.status().error is None


def test_first_gives_the_index_and_the_value_and_cancels_the_rest(shop):
    async def body():
        winner = awaited(shop.reached("start slow"))
        return list(await first(sleep(3600), shop.work("slow"), winner, wait_for_signal("never")))

    with shop.running(body) as run:
        assert run.result(30) == [2, None]
        until(lambda: "stopped slow" in shop.log)


def test_first_raises_the_failure_of_the_first_to_end_after_a_losing_effect_is_recorded(shop):
    async def body():
        await first(shop.pay("slow"), shop.flaky("paying slow"))

    with shop.running(body) as run:
        shop.finish_when_cancelled("slow")
        with pytest.raises(RunFailed, match="broken"):
            run.result(30)
    assert [each.state for each in run.info().operations] == ["confirmed"]


def test_first_needs_something_to_wait_for(shop):
    async def body():
        with pytest.raises(InvalidInput, match="no calls"):
            first()
        with pytest.raises(InvalidInput, match=r"first\(\*calls\)"):
            first([])

    shop.run(body)


@pytest.mark.parametrize("race", ["first", "wait"])
def test_a_signal_that_a_loser_took_is_put_back_in_its_place(any_site, always_replaying, race):
    shop = Shop(any_site)

    async def body():
        if race == "first":
            _, won = await first(wait_for_signal("b"), wait_for_signal("a"))
        else:
            tasks = [asyncio.ensure_future(wait_for_signal(name)) for name in "ba"]
            (done,), (pending,) = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            won, _ = done.result(), pending.cancel()
        return [won, await wait_for_signal("b"), await wait_for_signal("b")]

    run = shop.workflow(body).submit()
    for name, value in [("a", 1), ("b", 2), ("b", 3)]:
        run.signal(name, value)
    with shop.app.worker():
        assert run.result(30) == [1, 2, 3]
    assert_sound(any_site)


@pytest.mark.parametrize("has_acted", [False, True])
def test_a_losing_coroutine_keeps_its_signal_only_if_it_has_had_an_effect_since(shop, has_acted):
    async def handle():
        await wait_for_signal("order")
        await (shop.pay if has_acted else shop.work)("order")
        await shop.work("slow")

    async def body():
        await first(handle(), shop.reached("start slow"))
        return await wait_for_signal("order")

    with shop.running(body) as run:
        run.signal("order", 1)
        run.signal("order", 2)
        assert run.result(30) == (2 if has_acted else 1)


def test_a_signal_that_comes_after_the_timeout_with_no_worker_up_is_kept(shop):
    async def body():
        with contextlib.suppress(TimeoutError):
            return await asyncio.wait_for(wait_for_signal("answer"), 3600)
        return f"late {await wait_for_signal('answer')}"

    with shop.running(body) as run:
        reach(run, "waiting")
    shop.site.ledger.skew += 3601
    run.signal("answer", "yes")
    with shop.app.worker():
        assert run.result(30) == "late yes"


def resumed(shop, run, **options):
    shop.broken = False
    shop.gates["slow"].set()
    run.resume(**options)
    return run.result(30)


@pytest.mark.parametrize("how", ["gather", "TaskGroup", "anyio"])
def test_resume_starts_again_what_the_failure_cancelled_and_repeats_no_effect(shop, how):
    async def body():
        got = {}

        async def keep(name, make):
            got[name] = await make()

        makers = {
            "flaky": lambda: shop.flaky("start slow"),
            "step": lambda: shop.work("slow"),
            "effect": lambda: shop.pay("a"),
            "signal": lambda: wait_for_signal("go"),
        }
        await shop.pay("before")
        if how == "gather":
            await asyncio.gather(*(keep(*each) for each in makers.items()))
        else:
            async with asyncio.TaskGroup() if how == "TaskGroup" else anyio.create_task_group() as group:
                for each in makers.items():
                    group.create_task(keep(*each)) if how == "TaskGroup" else group.start_soon(keep, *each)
        return [got[name] for name in makers]

    with shop.running(body) as run:
        with pytest.raises(RunFailed, match="broken"):
            run.result(30)
        shop.broken = False
        run.resume()
        run.signal("go", "went")
        shop.gates["slow"].set()
        assert run.result(30) == ["mended", "slow", "a", "went"]
    assert (shop.count("paid before"), shop.count("paid a")) == (1, 1)


@pytest.mark.parametrize("limit", ["timeout", "wait_for", "anyio"])
def test_resume_after_a_timeout_waits_for_the_whole_timeout_again_and_keeps_handled_ones(shop, limit):
    async def within_an_hour(call):
        if limit == "wait_for":
            return await asyncio.wait_for(call, 3600)
        if limit == "anyio":
            with anyio.fail_after(3600):
                return await call
        async with asyncio.timeout(3600):
            return await call

    async def body():
        with contextlib.suppress(TimeoutError):
            return await within_an_hour(wait_for_signal("go"))
        return ["handled", await within_an_hour(wait_for_signal("go"))]

    flow = shop.workflow(body)
    with Harness(shop.app) as harness:
        run = harness.start(flow)
        harness.skip(86400)
        assert run.status().error.type == "TimeoutError"
        run.resume()
        harness.skip(3000)
        harness.signal(run, "go", "in time")
        assert harness.finish(run) == ["handled", "in time"]


def test_resume_asks_for_force_if_a_cancelled_task_had_an_effect_in_its_clean_up(shop):
    async def order():
        try:
            await shop.work("slow")
        except Cancelled:
            await shop.pay("refund")
            raise

    async def body():
        async with asyncio.TaskGroup() as group:
            group.create_task(order())
            group.create_task(awaited(shop.flaky("start slow")))
        return await shop.pay("last")

    with shop.running(body) as run:
        reach(run, "failed")
        with pytest.raises(Refused, match="pay ran after the failure"):
            run.resume()
        assert resumed(shop, run, force=True) == "last"
    assert shop.count("paid refund") == 1


@pytest.mark.parametrize("has_acted", [False, True])
def test_resume_starts_a_cancelled_child_again_only_if_that_repeats_no_effect(shop, has_acted):
    @shop.app.workflow
    async def child() -> str:
        if has_acted:
            await shop.pay("child")
        return await shop.work("slow")

    async def body():
        return await asyncio.gather(child(), shop.flaky("start slow"))

    with shop.running(body) as run:
        reach(run, "failed")
        if has_acted:
            with pytest.raises(RunBlocked, match="cancelled, and the code no longer cancels it"):
                resumed(shop, run)
            assert shop.count("paid child") == 1
        assert resumed(shop, run, treat_as="new" if has_acted else None) == ["slow", "mended"]


def test_resume_lets_tasks_behind_a_semaphore_keep_their_effects(shop):
    async def body():
        semaphore = asyncio.Semaphore(1)

        async def order(name):
            async with semaphore:
                await (shop.flaky() if name == "a" else shop.work(name))
                return await asyncio.wait_for(shop.pay(name), 60)

        results = await asyncio.gather(*map(order, "abc"), return_exceptions=True)
        if errors := [each for each in results if isinstance(each, Exception)]:
            raise errors[0]
        return results

    with shop.running(body) as run:
        reach(run, "failed")
        assert resumed(shop, run) == ["a", "b", "c"]
    assert [entry for entry in shop.log if "paid" in entry] == ["paid b", "paid c", "paid a"]


@pytest.mark.parametrize("has_async_steps", [False, True])
def test_a_timeout_ends_the_steps_that_hold_every_thread_and_those_queued_behind_them(any_site, has_async_steps):
    app = Shop(any_site).app if has_async_steps else any_site.app()
    started, release = [], threading.Event()
    hang = app.step(lambda number: started.append(number) or release.wait(60), name="hang")

    @app.workflow
    async def flow() -> str:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(3600):
                await gather(*map(hang, range(50)))
        return "timed out"

    run = flow.submit()
    with app.worker(threads=2):
        until(lambda: len(started) == 2)
        any_site.ledger.skew += 3601
        assert run.result(30) == "timed out"
        release.set()
    assert len(started) == 2
    assert_sound(any_site)


def test_a_failure_in_a_task_group_cancels_the_effects_that_are_still_queued(shop):
    async def body():
        await asyncio.gather(shop.flaky(), *(shop.pay(str(number)) for number in range(20)))

    run = shop.workflow(body).submit()
    with shop.app.worker(threads=1), pytest.raises(RunFailed, match="broken"):
        run.result(30)
    assert shop.log == []


def test_resume_does_not_replay_a_timeout_that_fired_after_the_failure(shop):
    async def body():
        async with asyncio.timeout(3600):
            return list(await gather(shop.flaky(), wait_for_signal("go")))

    flow = shop.workflow(body)
    with Harness(shop.app) as harness:
        run = harness.start(flow)
        harness.skip(3601)
        assert run.status().error.message == "broken"
        shop.broken = False
        run.resume()
        harness.signal(run, "go", "went")
        assert harness.finish(run) == ["mended", "went"]


@pytest.mark.parametrize("order", [("anyio", "timeout"), ("timeout", "anyio")], ids=" around ".join)
def test_two_timeouts_that_fire_together_raise_one_timeout_error(shop, order):
    async def body():
        with contextlib.suppress(TimeoutError):
            await TIMEOUTS[order[0]](TIMEOUTS[order[1]](wait_for_signal("never")))
        return await shop.work("after")

    assert shop.run(body) == "after"


def test_an_effect_that_a_timeout_skips_after_resume_is_not_given_to_a_later_equal_call(shop):
    async def first_part():
        await shop.flaky()
        await wait_for_signal("never")

    async def body():
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(3600):
                await gather(first_part(), shop.pay("a"), limit=1, keep_going=True)
        return await shop.pay("a")

    flow = shop.workflow(body)
    with Harness(shop.app) as harness:
        run = harness.start(flow)
        shop.broken = False
        run.resume()
        with pytest.raises(RunBlocked, match="pay"):
            harness.finish(run)
    assert shop.count("paid a") == 1
