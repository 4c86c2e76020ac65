"""Two versions of an app on one ledger. Older code leaves a value that it cannot read completely to newer code."""

import enum
import itertools

import pytest
from pydantic import BaseModel, create_model

from orchestrator import Absent, Found, Operation, RunBlocked, RunFailed, wait_for_signal
from orchestrator.app.replay_check import obstacles
from tests.jobs import assert_sound, reach
from tests.support import until

OLD, NEW = create_model("Bill", cents=(int, ...)), create_model("Bill", cents=(int, ...), discount=(int, 0))


def total(bill):
    return bill.cents - getattr(bill, "discount", 0)


class Version:
    def __init__(self, site, bill_type, charged):
        self.app = app = site.app()

        @app.step(queue="quotes")
        def quote() -> bill_type:
            return bill_type(cents=1000, discount=300)

        @app.step
        def price(bill: bill_type) -> int:
            return total(bill)

        @app.effect(settle=0, retries=1, wait=0, queue="money")
        def charge(op: Operation, bill: bill_type, lose_answer: bool = False) -> int:
            charged.append(total(bill))
            if lose_answer:
                raise ConnectionError
            return total(bill)

        @app.workflow
        async def pay(bill: bill_type) -> int:
            return total(bill)

        @app.workflow
        async def quoted() -> int:
            return total(await quote())

        @app.workflow
        async def approved() -> int:
            return total(await wait_for_signal("bill", type=bill_type))

        @app.workflow
        async def own_bill() -> int:
            paid = await charge(bill_type(cents=1000, discount=300))
            await wait_for_signal("go")
            return paid

        @app.workflow
        async def later(bill: bill_type) -> int:
            paid = await charge(bill)
            await wait_for_signal("go")
            return paid

        self.later = later
        self.quote, self.price, self.charge = quote, price, charge
        self.pay, self.quoted, self.approved, self.own_bill = pay, quoted, approved, own_bill


@pytest.fixture
def shop(any_site):
    """The old version has been deployed before the new one exists."""
    charged = []
    old, new = Version(any_site, OLD, charged), Version(any_site, NEW, charged)
    with old.app.worker():
        pass
    yield old, new, charged
    assert_sound(any_site)


def left_to_newer_code(run):
    status = until(lambda: (status := run.status()).state not in ("queued", "running") and status)
    assert (status.state, status.waiting_for) == ("waiting", "newer code")
    assert status.next == [f"orchestrator resume {run.id} --drop-unknown"]
    return status


@pytest.mark.parametrize("job", ["pay", "price", "charge"])
def test_an_old_worker_leaves_an_argument_with_a_new_field_to_a_new_worker(shop, job):
    old, new, charged = shop
    with old.app.worker():
        run = getattr(new, job).submit(NEW(cents=1000, discount=300))
        assert "discount" in left_to_newer_code(run).detail
        assert old.price.submit(OLD(cents=5)).result(60) == 5
        with new.app.worker():
            assert run.result(60) == 700
    assert charged == ([700] if job == "charge" else [])
    assert "failed" not in [attempt.outcome for step in run.info().steps for attempt in step.attempts]


@pytest.mark.parametrize("other_jobs", [0, 50])
def test_an_old_worker_leaves_a_new_parameter_or_a_new_member_of_an_enum(any_site, other_jobs):
    old, new = any_site.app(), any_site.app()
    for app, number in itertools.product((old, new), range(other_jobs)):  # with many, a claim searches differently
        app.step(lambda: None, name=f"other{number}")
    Speed, MoreSpeed = enum.Enum("Speed", ["slow"]), enum.Enum("Speed", ["slow", "fast"])

    @old.workflow(name="ship")
    async def ship_before(speed: Speed) -> str:
        return speed.name

    @new.workflow
    async def ship(speed: MoreSpeed, gift: bool = False) -> str:
        return speed.name + " gift" * gift

    with old.worker():
        runs = [ship.submit(MoreSpeed.slow, gift=True), ship.submit(MoreSpeed.fast)]
        for run in runs:
            left_to_newer_code(run)
        assert ship.submit(MoreSpeed.slow).result(60) == "slow"
    with new.worker():
        assert [run.result(60) for run in runs] == ["slow gift", "fast"]


def test_an_old_workflow_is_not_given_part_of_a_new_step_s_result(shop):
    old, new, _ = shop
    with old.app.worker(queues=["money"]):
        run = old.quoted.submit()
        until(lambda: run.info().steps)
        worker = new.app._binding.worker(2, ["quotes"], 30, refuses=["test/quoted"])
        worker.start()
        left_to_newer_code(run)
        worker.stop()
    with new.app.worker():
        assert run.result(60) == 700


def test_an_old_workflow_is_not_given_part_of_a_signal(shop):
    old, new, _ = shop
    with old.app.worker():
        reach(run := old.approved.submit(), "waiting")
        new.app.get_run(run.id).signal("bill", NEW(cents=1000, discount=300))
        until(lambda: run.status().waiting_for != "signal bill")
        left_to_newer_code(run)
    with new.app.worker():
        assert run.result(60) == 700


def test_an_old_worker_leaves_a_run_whose_calls_newer_code_has_made(shop):
    old, new, charged = shop
    with new.app.worker():
        reach(run := new.own_bill.submit(), "waiting")
    run.signal("go")
    with old.app.worker():
        left_to_newer_code(run)
    with new.app.worker():
        assert run.result(60) == 700
    assert charged == [700]


@pytest.mark.parametrize("event", ["signal", "cancel"])
def test_an_old_worker_leaves_a_run_that_newer_code_has_started_and_becomes_idle(shop, event):
    old, new, _ = shop
    with new.app.worker():
        reach(run := new.later.submit(NEW(cents=1000, discount=300)), "waiting")
    run.signal("go") if event == "signal" else run.cancel()
    worker = old.app._binding.worker(2, [], 30)
    worker.start()
    until(worker.is_idle, 20)
    worker.stop()
    assert "discount" in run.status().detail
    assert [each.reason for each in obstacles(old.app._binding)] == ["needs_newer_code"]


@pytest.mark.parametrize("types", [(OLD, NEW), (NEW, OLD)], ids=["added", "removed"])
def test_a_call_is_the_same_call_after_a_field_is_added_or_removed(any_site, types):
    charged = []
    earlier, later = (Version(any_site, each, charged) for each in types)
    with earlier.app.worker():
        reach(run := earlier.later.submit(types[0](cents=1000, discount=300)), "waiting")
    run.signal("go")
    with later.app.worker():
        assert [run.result(60)] == charged


def test_a_patch_to_the_old_code_after_a_rollback_drops_no_field_of_a_run_that_waits(shop, any_site):
    old, new, charged = shop
    with old.app.worker():
        left_to_newer_code(run := new.charge.submit(NEW(cents=1000, discount=300)))
    patched = Version(any_site, create_model("Bill", cents=(int, ...), note=(str, "")), charged)
    with patched.app.worker():
        until(lambda: len(run.info().steps[0].attempts) == 2)
        left_to_newer_code(run)
    assert charged == []


def test_an_old_worker_leaves_a_signal_whose_union_or_enum_has_changed_and_validates_any_other(site):
    def deploy(signal_type, **more):
        app = site.app()

        async def listen(gift: bool = False) -> str:
            return repr(await wait_for_signal("s", type=signal_type))

        listen.__annotations__.update(more)
        return app, app.workflow(listen)

    for before, after, value in [
        (OLD | None, NEW | None, NEW(cents=1, discount=2)),
        (enum.Enum("Verdict", {"yes": "yes"}), enum.Enum("Verdict", {"yes": "yes", "maybe": "maybe"}), "maybe"),
    ]:
        old, listen = deploy(before)
        with old.worker():
            unrelated, _ = deploy(before, gift=int)
            with unrelated.worker():
                pass
            (run := listen.submit()).signal("s", 5)
            until(lambda run=run: run.info().signals[0].state == "set_aside")
            deploy(after)[0].get_run(run.id).signal("s", value)
            until(lambda run=run: run.status().waiting_for == "newer code")
            run.cancel(force=True)


def test_an_old_reconciler_is_not_asked_with_a_field_left_out(shop):
    old, new, charged = shop
    with new.app.worker():
        reach(run := new.charge.submit(NEW(cents=1000, discount=300), lose_answer=True), "blocked")
    for version in (old, new):
        version.charge.reconciler(lambda op, bill, lose_answer: Found(700) if total(bill) in charged else Absent())
    assert [operation.state for operation in old.app.reconcile()] == ["uncertain"]
    assert [operation.state for operation in new.app.reconcile()] == ["confirmed"]
    assert (run.result(0), charged) == (700, [700])


def test_after_a_rollback_a_person_can_let_old_code_drop_what_it_does_not_know(shop, any_site):
    old, new, _ = shop
    with old.app.worker():
        runs = [job.submit(NEW(cents=1000, discount=300)) for job in (new.pay, new.price)]
        for run in runs:
            left_to_newer_code(run)
        runs[0].resume(drop_unknown=True)
        any_site.cli("resume", runs[1].id, "--drop-unknown")
        assert [run.result(60) for run in runs] == [1000, 1000]


def test_old_code_in_the_foreground_says_that_it_cannot_go_on(shop):
    old, new, _ = shop
    run = old.app.get_run(new.pay.submit(NEW(cents=1000, discount=300)).id)
    with run.foreground(), pytest.raises(RunBlocked, match=r"discount.*--drop-unknown"):
        run.result(60)


def test_newer_code_that_dropped_a_field_finishes_its_old_runs_unaided(any_site):
    earlier, later = Version(any_site, NEW, []), Version(any_site, OLD, [])
    run = earlier.pay.submit(NEW(cents=1000, discount=300))
    with later.app.worker():
        assert run.result(60) == 1000


def test_a_parameter_that_newer_code_removed_fails_its_run_until_it_is_resumed_with_drop_unknown(site):
    earlier, later = site.app(), site.app()
    run = earlier.step(lambda order, gift: None, name="ship").submit(7, gift=True)
    later.step(lambda order: order, name="ship")
    assert [each.reason for each in obstacles(later._binding)] == ["would_fail"]
    with later.worker():
        with pytest.raises(RunFailed, match=r"no parameter 'gift'.*--drop-unknown"):
            run.result(60)
        run.resume(drop_unknown=True)
        assert run.result(60) == 7


def test_a_signal_may_have_more_fields_than_its_type_when_there_is_no_newer_code(site):
    app = site.app()

    class Event(BaseModel):
        kind: str

    @app.workflow
    async def listen() -> str:
        return (await wait_for_signal("hook", type=Event)).kind

    with app.worker():
        (run := listen.submit()).signal("hook", {"kind": "paid", "api_version": 3})
        assert run.result(60) == "paid"
