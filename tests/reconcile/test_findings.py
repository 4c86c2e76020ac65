"""Effects that raise, time out or return a wrong type. test_crashes.py covers effects whose process is killed."""

import threading

import pytest

from orchestrator import Absent, Fail, Found, NotApplied, Operation, Refused, RunBlocked, RunFailed, Unknown, built_in
from orchestrator.maintenance import invariants
from orchestrator.reconcile import findings
from tests.jobs import assert_sound, operation, reach
from tests.support import until


def scripted(app, does, finds=None, **options):
    """An effect whose attempts, and a reconciler whose answers, follow a script. The last answer repeats."""
    keys = []

    def play(step):
        if isinstance(step, BaseException):
            raise step
        return step() if callable(step) else step

    @app.effect(**{"wait": 0, "settle": 0, **options})
    def send(op: Operation, to: str = "ada") -> str:
        keys.append(op.key)
        return play(does.pop(0))

    if finds is not None:

        @send.reconciler
        def find(op, to):
            assert (op.key, to) == (keys[0], "ada")
            return play(finds.pop(0) if len(finds) > 1 else finds[0])

    return send, keys


@pytest.mark.parametrize(
    ("does", "finds", "options", "attempts", "state", "ends"),
    [
        (["sent"], None, {}, 1, "confirmed", "succeeded"),
        ([NotApplied("busy"), "sent"], None, {"retries": 1}, 2, "confirmed", "succeeded"),
        ([NotApplied("busy")], None, {}, 1, "not_applied", "failed"),
        ([Fail("declined")], [Found("x")], {"retries": 3}, 1, "failed", "failed"),
        ([OSError()], [Found("sent")], {"retries": 3}, 1, "confirmed", "succeeded"),
        ([OSError(), "sent"], [Absent()], {"retries": 1}, 2, "confirmed", "succeeded"),
        ([OSError()], [Absent()], {}, 1, "not_applied", "failed"),
        ([OSError()], None, {"retries": 3}, 1, "uncertain", "blocked"),
        ([OSError()], [Unknown("down")], {"retries": 3}, 1, "uncertain", "blocked"),
        ([OSError()], [KeyError()], {"retries": 3}, 1, "uncertain", "blocked"),
        ([OSError()], [None], {"retries": 3}, 1, "uncertain", "blocked"),
        ([OSError(), "sent"], None, {"retries": 1, "idempotent": True}, 2, "confirmed", "succeeded"),
        ([OSError(), NotApplied("busy")], None, {"retries": 1, "idempotent": True}, 2, "uncertain", "blocked"),
        ([7], None, {"retries": 3}, 1, "confirmed", "blocked"),
        ([OSError()], [Found(7)], {"retries": 3}, 1, "confirmed", "blocked"),
    ],
)
def test_an_operation_s_state_follows_from_its_effect_s_outcome_and_its_reconciler_s_finding(
    any_site, does, finds, options, attempts, state, ends
):
    send, keys = scripted(any_site.app(), list(does), finds, **options)
    with send.foreground() as run:
        reach(run, ends)
    assert (len(keys), len(set(keys)), operation(run).state) == (attempts, 1, state)
    assert keys[0].isalnum()
    assert_sound(any_site)


def test_a_request_that_lands_late_is_not_repeated_within_the_settle_time(any_site):
    finds = [Absent()]
    send, keys = scripted(any_site.app(), [TimeoutError()], finds, retries=3, settle=1000)
    with send.foreground() as run:
        until(lambda: run.info().operations and operation(run).evidence[1:])
        assert (run.state, run.status().waiting_for, operation(run).state) == ("waiting", "reconciliation", "prepared")
        finds[0] = Found("landed")
        any_site.ledger.skew = 1000
        assert run.result(60) == "landed"
    assert len(keys) == 1


def test_an_uncertain_operation_is_confirmed_by_itself_when_the_destination_is_back(any_site):
    app = any_site.app()
    finds = [ConnectionError("down")]
    send, _ = scripted(app, [OSError()], finds)
    with app.worker():
        run = send.submit()
        reach(run, "blocked")
        assert "ConnectionError: down" in run.status().detail
        with pytest.raises(Refused, match="resolve"):
            run.resume()
        finds[0] = Found("there")
        reach(run, "succeeded")
    assert [each.verdict for each in operation(run).evidence][-2:] == ["unknown", "found"]


def test_an_effect_that_timed_out_may_act_until_its_thread_ends(any_site):
    app, release = any_site.app(), threading.Event()
    send, keys = scripted(app, [lambda: release.wait(60) and "late"], [Absent()], timeout=0.3, retries=3)
    with app.worker():
        run = send.submit()
        reach(run, "blocked")
        with pytest.raises(Refused, match="may yet act"):
            app.resolve(operation(run).id, applied=False)
        release.set()
        reach(run, "succeeded")
    assert (run.result(), len(keys)) == ("late", 1)
    assert_sound(any_site)


def test_an_effect_that_timed_out_and_then_raised_is_tried_again(any_site):
    app, release = any_site.app(), threading.Event()
    send, _ = scripted(app, [lambda: release.wait(60) / 0, "second"], [Absent()], timeout=0.5, retries=1)
    with app.worker():
        run = send.submit()
        reach(run, "blocked")
        release.set()
        reach(run, "succeeded")
    assert run.result() == "second"


def test_a_reconciler_that_hangs_counts_as_unknown(site):
    release = threading.Event()
    send, _ = scripted(site.app(), [OSError()], [lambda: release.wait(60)], timeout=0.3)
    with send.foreground() as run:
        reach(run, "blocked")
        release.set()
    assert "no answer" in operation(run).evidence[1].detail


def test_a_late_absent_about_an_earlier_attempt_does_not_affect_the_next_one(any_site):
    app, release = any_site.app(), threading.Event()
    finds = [Unknown("down")]
    send, keys = scripted(app, [OSError(), lambda: release.wait(60) and "sent"], finds, retries=5)
    with app.worker():
        run = send.submit()
        reach(run, "blocked")
        with any_site.ledger.read() as tx:
            slow = findings.question(tx, run._n, 1)
        finds[0] = Absent()
        app.reconcile([run])
        until(lambda: len(keys) == 2)
        any_site.ledger.write(lambda tx: findings.apply(tx, slow, findings.Finding("absent")))
        assert operation(run).state == "prepared"
        release.set()
        assert run.result(60) == "sent"
    assert len(keys) == 2
    assert_sound(any_site)


def test_a_result_from_a_person_must_match_the_return_type_and_the_effect_is_not_repeated(any_site):
    app, without_the_code = any_site.app(), any_site.app()
    send, keys = scripted(app, [object()])

    @app.workflow
    async def flow() -> str:
        return await send()

    with app.worker():
        run = flow.submit()
        reach(run, "blocked")
        assert run.status().reason == "missing_result"
        op = operation(run).id
        for refused in (run.resume, lambda: app.resolve(op, applied=False), lambda: app.resolve(op, applied=True)):
            with pytest.raises(Refused):
                refused()
        without_the_code.resolve(op, applied=True, result=[1])
        until(lambda: "not valid" in (run.status().detail or ""))
        assert run.status().reason == "missing_result"
        app.resolve(op, applied=True, result="mended", why="I looked")
        assert run.result(60) == "mended"
    assert (len(keys), operation(run).evidence[-1].detail) == (1, "I looked")
    assert_sound(any_site)


def test_an_effect_that_returns_none_needs_no_result_from_a_person(site):
    app = site.app()

    @app.effect
    def ring(op: Operation) -> None:
        raise OSError

    with pytest.raises(RunBlocked):
        ring.run()
    (run,) = app.runs()
    app.resolve(operation(run).id, applied=True)
    assert ring.run() is None
    assert app.runs() == [run]


def test_evidence_against_a_verdict_is_kept_and_reported(any_site):
    app = any_site.app()
    send, _ = scripted(app, [OSError()])
    with send.foreground() as run:
        reach(run, "blocked")
        with any_site.ledger.read() as tx:
            asked = findings.question(tx, run._n, 1)
        app.resolve(operation(run).id, applied=False)
        with pytest.raises(RunFailed):
            run.result(60)
    any_site.ledger.write(lambda tx: findings.apply(tx, asked, findings.Finding("found", result='"x"')))
    assert operation(run).state == "not_applied"
    assert ["contradicts" in problem for problem in invariants.problems(any_site.ledger, built_in.hooks())] == [True]


def test_resume_tries_an_uncertain_operation_again_only_if_it_is_idempotent(any_site):
    send, keys = scripted(any_site.app(), [OSError(), "sent"], idempotent=True)
    with send.foreground() as run:
        reach(run, "blocked")
        run.resume()
        assert run.result(60) == "sent"
    assert keys[0] == keys[1]


def test_a_blocked_child_blocks_its_parent(any_site):
    app = any_site.app()
    send, _ = scripted(app, [OSError()])

    @app.workflow
    async def child() -> str:
        return await send()

    @app.workflow
    async def parent() -> str:
        return await child()

    with parent.foreground() as run:
        reach(run, "blocked")
        assert (run.status().reason, len(app.runs(state="blocked"))) == ("uncertain_operation", 2)
        app.resolve(operation(run).id, applied=True, result="seen")
        assert run.result(60) == "seen"
