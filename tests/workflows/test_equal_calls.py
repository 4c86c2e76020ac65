"""Branches that make equal calls keep their own outcomes after `resume`, and after edits that move calls."""

import threading

import pytest

from orchestrator import RunBlocked, StepFailed, gather, new_id, sleep
from tests.jobs import assert_sound, reach
from tests.support import until
from tests.workflows.deployments import pause


@pytest.mark.parametrize("failing", [{"ann"}, {"ann", "bob"}], ids=["one failed", "both before it failed"])
def test_resume_never_gives_a_branch_the_outcome_of_an_equal_effect_in_another_branch(any_site, failing):
    app, reserved, shipped, down, cy_has_it = any_site.app(), [], [], set(failing), threading.Event()

    @app.step
    def check_address(who: str) -> None:
        if who in down:
            raise ValueError("the address service is down")
        if who == "bob":
            cy_has_it.wait(60)

    @app.effect
    def reserve(op, sku: str) -> bool:
        reserved.append(op.key)
        return len(reserved) == 1  # there is one in stock

    @app.step
    def ship(who: str) -> None:
        shipped.append(who)
        cy_has_it.set()

    async def order(who):
        await check_address(who)
        if got := await reserve("lamp"):
            await ship(who)
        return got

    @app.workflow
    async def orders() -> list[bool]:
        return list(await gather(*map(order, ("ann", "bob", "cy")), limit=2, keep_going=True))

    with app.worker():
        reach(run := orders.submit(), "failed")
        down.clear()
        run.resume()
        assert run.result(60) == [False, False, True]
    assert (shipped, len(set(reserved))) == (["cy"], 3)
    assert_sound(any_site)


def test_an_effect_that_only_the_fastest_branch_calls_is_not_repeated_after_resume(any_site):
    app, made, down = any_site.app(), [], {"ann", "bob"}
    check = app.step(lambda who: 1 / (who not in down), name="check")
    make_folder = app.effect(lambda op: made.append(op.key), name="make_folder")

    @app.workflow
    async def upload() -> None:
        asked = []

        async def one(who):
            await check(who)
            if not asked:
                asked.append(who)
                await make_folder()

        await gather(*map(one, ("ann", "bob", "cy")), limit=2, keep_going=True)

    with app.worker():
        reach(run := upload.submit(), "failed")
        down.clear()
        run.resume()
        run.result(60)
    assert len(made) == 1


def test_a_gather_that_gains_an_argument_after_resume_ships_nothing_twice(any_site):
    app, shipped, down = any_site.app(), [], {"ann"}
    check = app.step(lambda who: 1 / (who not in down) and who, name="check")
    ship = app.effect(lambda op, who, parcel: shipped.append(who), name="ship")

    async def serve(who):
        await ship(who, await new_id())

    @app.workflow
    async def orders() -> None:
        checked = await gather(*map(check, ("ann", "bob", "cy")), return_exceptions=True)
        await gather(*(serve(who) for who in checked if isinstance(who, str)))
        if failures := [each for each in checked if isinstance(each, Exception)]:
            raise failures[0]

    with app.worker():
        reach(run := orders.submit(), "failed")
        down.clear()
        run.resume(force=True)
        with pytest.raises(RunBlocked, match=r'calls ship\(who="ann".*ledger has ship\(who="bob"'):
            run.result(60)
    assert sorted(shipped) == ["bob", "cy"]


def test_calls_keep_their_results_when_an_edit_puts_them_side_by_side(code):
    async def order(c, who):
        return [await c.read(who).named(who), await c.pay("lamp")]

    async def in_turn(c):
        return [await order(c, "ann"), await order(c, "bob"), await pause()]

    async def side_by_side(c):
        results = await gather(order(c, "bob"), order(c, "ann"))
        return [*reversed(results), await pause()]

    code.start(in_turn)
    assert code.finish(side_by_side) == [["ann:1", "lamp:2"], ["bob:3", "lamp:4"], None]


def test_an_equal_call_that_an_edit_adds_before_a_gather_takes_no_branch_s_result(code):
    async def branches(c):
        return list(await gather(c.read(), c.read(), limit=1))

    async def old(c):
        await branches(c), await pause()

    async def new(c):
        return [await c.read(), await branches(c)]

    code.start(old)
    assert code.finish(new) == [":3", [":1", ":2"]]


def test_an_effect_that_an_edit_moves_to_an_earlier_branch_is_not_repeated(code):
    async def steps(*calls):
        return [await call() for call in calls]

    async def old(c):
        await gather(steps(c.read), steps(c.log, c.pay), limit=1), await pause()

    async def new(c):
        return list(await gather(steps(c.read, c.pay), steps(c.log), limit=1))

    code.start(old)
    assert code.finish(new) == [[":1", ":3"], [":2"]]


def test_a_call_that_is_added_to_one_branch_does_not_block_another(code):
    async def branch(c, who, delay=0):
        if delay:
            await sleep(delay)
        return await c.read(who), await c.pay(who)

    async def late(c):
        await pause()
        return await branch(c, "bob")

    async def old(c):
        await gather(branch(c, "ann"), late(c))

    async def added(c):
        await gather(branch(c, "ann", 1000), late(c))

    code.start(old)
    code.deploy(added)
    with code.app.worker():
        until(lambda: len(code.ran) == 4 or code.run.state == "blocked")
        code.site.ledger.skew = 1001
        code.run.result(60)
    assert code.ran == ["read ann", "pay ann", "read bob", "pay bob"]


@pytest.mark.parametrize(("treat_as", "payments"), [("same", 1), ("new", 2)])
def test_an_effect_that_may_have_moved_from_a_waiting_branch_blocks_until_a_person_answers(code, treat_as, payments):
    async def first(c, pays):
        await c.read("first")
        if pays:
            await c.pay("x")

    async def second(c, added, pays):
        if added:
            await c.log("added")
        await c.read("second")
        if pays:
            await c.pay("x")

    async def old(c):
        await gather(first(c, False), second(c, False, True)), await pause()

    async def new(c):
        await gather(first(c, True), second(c, True, treat_as == "new"))

    code.start(old)
    with pytest.raises(RunBlocked, match="the equal call of another branch") as stop:
        code.finish(new)
    assert stop.value.reason == "history_mismatch"
    code.run.resume(treat_as=treat_as)
    code.finish()
    assert code.ran.count("pay x") == payments


def test_branches_that_share_a_list_of_work_send_nothing_twice_after_resume(any_site):
    app, sent, down = any_site.app(), [], {0, 1}

    @app.step
    def fetch(item: int) -> None:
        if item in down:
            raise OSError("it is down")
        if item == 0:  # after the resume, the other branch reaches the list first
            until(lambda: run.status().state == "blocked" or len(sent) > 3)

    send = app.effect(lambda op, item: sent.append(item), name="send")

    async def work(items, failures):
        try:
            await fetch(items.pop(0))
        except StepFailed as error:
            failures.append(error)
        await send(items.pop(0))

    @app.workflow
    async def pool() -> None:
        items, failures = [0, 1, 2, 3], []
        await gather(work(items, failures), work(items, failures))
        if failures:
            raise ExceptionGroup("some failed", failures)

    run = pool.submit()
    with app.worker(threads=1):
        reach(run, "failed")
    down.clear()
    run.resume(force=True)
    with app.worker(threads=2), pytest.raises(RunBlocked):
        run.result(60)
    assert sent == [2, 3]
