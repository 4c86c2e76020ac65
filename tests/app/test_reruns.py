"""`rerun`: earlier calls keep their outcomes, later steps run again, and no confirmed effect is repeated."""

import asyncio
import os
import random
import threading
from collections import Counter
from types import SimpleNamespace

import pytest

from orchestrator import (
    Fail,
    InvalidInput,
    Operation,
    Refused,
    RunBlocked,
    RunFailed,
    StepFailed,
    continue_as_new,
    first,
    gather,
    new_id,
    publish,
    sleep,
    wait_for_signal,
)
from tests.jobs import assert_sound, operation, reach
from tests.support import prune, until

SEEDS = range(*map(int, os.environ.get("RERUN_SEEDS", "0:6").split(":")))


@pytest.fixture
def shop(site):
    yield from _shop(site)


@pytest.fixture
def any_shop(any_site):
    yield from _shop(any_site)


def _shop(site):
    """`read` looks in `facts`, and `send` adds to `sent`. Either fails for what is in `broken`."""
    app = site.app()
    shop = SimpleNamespace(app=app, site=site, facts={}, broken=set(), reads=[], sent=[], gates={})

    @app.step
    def read(name: str) -> str:
        shop.reads.append(name)
        if name in shop.gates:
            assert shop.gates[name].wait(60)
        if name in shop.broken:
            raise ValueError(name)
        return shop.facts.get(name, name)

    @app.effect
    def send(op: Operation, text: str) -> str:
        if text in shop.broken:
            raise Fail(text)
        shop.sent.append(text)
        return op.key

    @app.workflow
    async def deliver(text: str) -> str:
        key = await send(text)
        await read(f"after {text}")
        return key

    shop.read, shop.send, shop.deliver = read, send, deliver
    yield shop
    assert_sound(site)


def failed(run):
    with pytest.raises(RunFailed):
        run.result(60)
    return run


def mismatched(run):
    with pytest.raises(RunBlocked) as raised:
        run.result(60)
    assert raised.value.reason == "history_mismatch"
    return run


def test_earlier_calls_keep_their_outcomes_and_later_effects_children_and_starts_are_not_repeated(any_shop):
    shop, long = any_shop, "x" * 2000

    @shop.app.workflow
    async def flow(text: str) -> list[str]:
        early = [await new_id(), await shop.read("early"), await shop.send(text)]
        await publish("phase", long)
        late = await shop.read("late").named("second look")
        return [*early, await shop.send(text), await shop.deliver("child"), await shop.deliver("own").start(), late]

    shop.facts["early"] = long
    with shop.app.worker():
        before = (old := flow.submit(long)).result(60)
        shop.app.get_run(before[-2]).result(60)
        shop.facts, shop.reads = {"early": "changed", "late": "changed"}, []
        runs = [old.rerun("second look"), old.rerun(5), asyncio.run(old.rerun_async("5"))]
        assert [run.result(60) for run in runs] == [[*before[:-1], "changed"]] * 3
        assert shop.reads == ["late"] * 3
        assert (old.result(), runs[0].published("phase")) == (before, long)
        assert [step.kept_from for step in runs[0].info().steps] == [old.id, old.id, None, old.id, old.id, old.id]
        assert runs[0].rerun("read").result(60) == [before[0], "changed", *before[2:-1], "changed"]
        assert shop.sent == [long, long, "child", "own"]
        repeated = old.rerun("second look", repeat_effects=True).result(60)
        shop.app.get_run(repeated[-2]).result(60)
    assert (repeated[:3], shop.sent[4:]) == (before[:3], [long, "child", "own"])
    assert_sound(shop.site)
    assert prune(shop.site.ledger, 0).kept == 0


@pytest.mark.parametrize("how", ["effect", "labelled", "child", "start"])
def test_other_arguments_block_the_rerun_until_a_person_answers(shop, how):
    calls = {
        "effect": shop.send,
        "labelled": lambda text: shop.send(text).named("the mail"),
        "child": shop.deliver,
        "start": lambda text: shop.deliver(text).start(),
    }

    @shop.app.workflow
    async def flow() -> str:
        return await calls[how](await shop.read("price"))

    with shop.app.worker():
        outcome = (old := flow.submit()).result(60)
        until(lambda: shop.sent)
        shop.facts["price"] = "dearer"
        same, new = mismatched(old.rerun("read")), mismatched(old.rerun("read"))
        assert all(text in same.status().detail for text in ('"dearer"', '"price"', old.id))
        same.resume(treat_as="same")
        assert (same.result(60), shop.sent) == (outcome, ["price"])
        new.resume(treat_as="new")
        assert new.result(60) != outcome
        until(lambda: shop.sent == ["price", "dearer"])


def test_branches_may_change_places_and_a_new_one_waits_until_the_kept_effects_are_accounted_for(any_shop):
    shop = any_shop

    async def handle(name):
        return await shop.send(await shop.read(name))

    @shop.app.workflow
    async def flow() -> list[str]:
        return await gather(*map(handle, (await shop.read("names")).split()), keep_going=True)

    shop.facts["names"], shop.broken = "a b c", {"b"}
    with shop.app.worker():
        old = failed(flow.submit())
        shop.facts["names"], shop.broken, shop.gates = "d c b a", set(), {"a": threading.Event()}
        run = old.rerun(1)
        until(lambda: [step.state for step in run.info().steps if step.name == "read"].count("succeeded") == 4)
        assert sorted(shop.sent) == ["a", "c"]
        shop.gates["a"].set()
        assert len(set(run.result(60))) == 4
    assert sorted(shop.sent) == ["a", "b", "c", "d"]


def test_a_child_that_failed_runs_again_only_if_it_had_no_effect(shop):
    @shop.app.workflow
    async def flow(text: str) -> None:
        await shop.read("first")
        await gather(shop.deliver(text), shop.read("last"), keep_going=True)

    shop.broken = {"harmless", "after acted"}
    with shop.app.worker():
        harmless, acted = failed(flow.submit("harmless")), failed(flow.submit("acted"))
        shop.broken = set()
        from_later = failed(harmless.rerun(3))
        from_later.resume()
        from_later.result(60)
        harmless.rerun("deliver").result(60)
        for step in (1, 3):
            with pytest.raises(Refused, match=f"resume {acted.id}"):
                failed(acted.rerun(step)).resume()
        acted.resume()
        acted.result(60)
    assert shop.sent == ["acted", "harmless"]


@pytest.mark.parametrize("force", [False, True])
def test_a_cancelled_child_that_had_an_effect_is_not_run_again(shop, force):
    @shop.app.workflow
    async def flow() -> None:
        await shop.deliver("once")

    shop.gates["after once"] = gate = threading.Event()
    with shop.app.worker():
        old = flow.submit()
        until(lambda: shop.reads)
        old.cancel(force=force)
        gate.set()
        reach(old, "cancelled")
        assert "was cancelled" in failed(old.rerun(1)).status().error.message
    assert shop.sent == ["once"]


def test_neither_a_second_rerun_nor_a_resume_repeats_what_a_rerun_has_done(any_shop):
    shop = any_shop

    @shop.app.workflow
    async def flow() -> None:
        await shop.send(await shop.read("once"))

    shop.broken = {"once"}
    with shop.app.worker():
        old = failed(flow.submit())
    shop.broken = set()
    new = old.rerun("read")
    with pytest.raises(Refused, match=f"{new.id} does the same work"):
        old.rerun("read")
    with shop.app.worker():
        new.result(60)
        old.rerun("read").result(60)
        with pytest.raises(Refused, match=f"{new.id} has taken over"):
            old.resume()
    assert shop.sent == ["once"]


def test_an_effect_that_one_rerun_skips_is_still_kept_by_the_next_after_the_first_run_is_pruned(shop):
    @shop.app.workflow
    async def flow(number: int) -> None:
        await shop.read("count")
        if number:
            await continue_as_new(number - 1)
        if await shop.read("wanted") == "wanted":
            await shop.send("once")
        await wait_for_signal("go")

    with shop.app.worker():
        (old := flow.submit(1)).signal("go")
        old.result(60)
        shop.facts["wanted"] = "no"
        reach(skipping := old.rerun("read"), "waiting")
        assert prune(shop.site.ledger, 0).runs == 1
        skipping.cancel(force=True)
        shop.facts = {}
        (last := skipping.rerun("read")).signal("go")
        last.result(60)
    assert shop.sent == ["once"]


def test_a_timeout_or_a_race_that_cut_the_step_short_begins_again(shop):
    @shop.app.workflow
    async def flow() -> str:
        await first(wait_for_signal("never"), sleep(0))
        async with asyncio.timeout(3600):
            await shop.send("once")
            return await shop.read("slow")

    shop.gates["slow"] = gate = threading.Event()
    with shop.app.worker():
        old = flow.submit()
        until(lambda: shop.reads)
        shop.site.ledger.skew = 3601
        failed(old)
        gate.set()
        assert old.rerun("read").result(60) == "slow"
    assert shop.sent == ["once"]


def test_a_run_of_one_step_runs_again_and_one_of_an_effect_only_if_told_to(shop):
    with shop.app.worker():
        step, effect = shop.read.submit("a"), shop.send.submit("b")
        key, _ = effect.result(60), step.result(60)
        assert (step.rerun("read").result(60), effect.rerun("send").rerun(1).result(60)) == ("a", key)
        assert (shop.reads, shop.sent) == (["a", "a"], ["b"])
        assert effect.rerun(1, repeat_effects=True).result(60) != key


def test_the_command_refuses_an_open_run_an_open_operation_below_it_and_an_unknown_step(shop):
    @shop.app.effect
    def lost(op: Operation) -> None:
        raise OSError

    @shop.app.workflow
    async def inner() -> None:
        await lost()

    @shop.app.workflow
    async def flow() -> None:
        await inner()

    with shop.app.worker():
        reach(old := flow.submit(), "blocked")
    with pytest.raises(Refused, match="has not ended"):
        old.rerun(1)
    old.cancel(force=True)
    refusal = shop.site.json("rerun", old.id, "--from", "inner", "--repeat-effects", code=2)
    assert refusal["error"]["code"] == "uncertain_operation"
    shop.app.resolve(operation(old).id, applied=False)
    for step in ("other", 0, 2, None):
        with pytest.raises(InvalidInput, match=r"It has: inner\.|Give its name"):
            old.rerun(step)
    assert len(shop.app.runs()) == 2
    assert shop.site.json("rerun", old.id, "--from", "1")["state"] == "queued"


def _plan(rng, depth=0):
    """A tree of calls. Its few names make many calls equal."""
    if depth == 3 or (depth and rng.random() < 0.45):
        return rng.choice(["read", "send", "send", "read and send", "child", "start", "caught"]), rng.choice("abcd")
    return rng.choice(["turns", "gather", "tasks", "shuffled"]), [
        _plan(rng, depth + 1) for _ in range(rng.randint(2, 3))
    ]


@pytest.mark.parametrize("seed", SEEDS)
def test_random_programs_with_changing_results_never_repeat_an_effect(shop, seed):
    rng = random.Random(seed)
    plan, made = _plan(rng), Counter()

    async def work(kind, what):
        match kind:
            case "turns":
                return [await work(*each) for each in what]
            case "gather":
                return await gather(*(work(*each) for each in what), keep_going=True)
            case "tasks":
                tasks = [asyncio.create_task(work(*each)) for each in what]
                return [await task for task in tasks]
            case "shuffled":
                order = what if await shop.read("order") == "order" else what[::-1]
                return await gather(*(work(*each) for each in order), limit=2)
            case "read":
                return await shop.read(what)
            case "read and send":
                return await shop.send("got " + await shop.read(what))
            case "caught":
                try:
                    return await shop.send(what.upper())
                except StepFailed:
                    return None
            case "child":
                return await shop.deliver(f"child {what}")
            case "start":
                return await shop.deliver(f"start {what}").start()
        return await shop.send(f"plain {what}")

    def count(kind, what):
        texts = {"send": "plain {}", "read and send": "got {}", "child": "child {}", "start": "start {}"}
        if isinstance(what, list):
            [count(*each) for each in what]
        elif kind != "read":
            made[texts[kind].format(what) if kind in texts else what.upper()] += 1

    @shop.app.workflow
    async def flow() -> None:
        await shop.read("begin")
        await work(*plan)

    def come_to_rest(run):
        until(lambda: run.state in ("succeeded", "failed", "blocked"))
        if run.state == "blocked":
            assert run.status().reason == "history_mismatch"
            until(lambda: all(each.state != "prepared" for each in run.info().operations))
            run.cancel(force=True)
        until(lambda: not shop.app.runs(state="queued") and not shop.app.runs(state="running"))
        until(lambda: all(each.state != "prepared" for each in run.info().operations))

    count(*plan)
    troubles = [*"abcdAB", "plain a", "got b", "child c", "after child d"]
    with shop.app.worker():
        runs = []
        for _ in range(5):
            shop.broken = set(rng.sample(troubles, rng.choice([0, 1, 2])))
            shop.facts = {name: f"{name} changed" for name in ("order", "c") if rng.random() < 0.3}
            if runs:
                old = rng.choice(runs)
                runs.append(old.rerun(rng.choice(old.info().steps).position))
            else:
                runs.append(flow.submit())
            come_to_rest(runs[-1])
            sent = Counter(text.removesuffix(" changed") for text in shop.sent)
            assert not Counter(shop.sent) - made - Counter({"got c changed": made["got c"]}), (seed, plan)
            if runs[-1].state == "succeeded":
                assert not [text for text in made - sent if not text.isupper()], (seed, plan)
