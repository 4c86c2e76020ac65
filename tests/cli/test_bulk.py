"""`resume` and `cancel` with --state."""

from orchestrator import Operation, wait_for_signal
from tests.jobs import assert_sound, operation, reach


def test_every_failed_run_that_matches_is_resumed_and_a_dry_run_changes_nothing(any_site):
    app, outage = any_site.app(), [True]
    fetch = app.step(lambda: 1 / (not outage), name="fetch")

    @app.workflow
    async def inner() -> None:
        await fetch()

    @app.workflow
    async def outer() -> None:
        await inner()

    any_site.ledger.skew = -7200
    with app.worker():
        reach(old := outer.submit(), "failed")
    any_site.ledger.skew = 0
    with app.worker():
        runs = [outer.submit(), fetch.submit(), outer.submit()]
        for run in runs:
            reach(run, "failed")
    outage.clear()
    recent = ("resume", "--state", "failed", "--since", "1h")
    assert any_site.json(*recent, "--dry-run") == {"done": [run.id for run in runs], "refused": []}
    assert any_site.json(*recent, "--name", "outer") == {"done": [runs[0].id, runs[2].id], "refused": []}
    with app.worker():
        assert (runs[0].result(60), runs[2].result(60), runs[1].state, old.state) == (None, None, "failed", "failed")
    assert_sound(any_site)


def test_a_bulk_command_never_touches_an_uncertain_effect(site):
    app, tries, text = site.app(), [], ["first"]
    note = app.step(lambda text: None, name="note")

    @app.effect(idempotent=True)  # `resume RUN` would try this one again
    def post(op: Operation) -> None:
        tries.append(op.key)
        raise OSError

    @app.workflow
    async def child() -> None:
        await post()

    @app.workflow
    async def flow(posts: bool) -> None:
        await (child() if posts else note(text[0]))
        await wait_for_signal("go")

    with app.worker():
        reach(uncertain := flow.submit(True), "blocked")
        reach(edited := flow.submit(False), "waiting")
    text[0] = "second"
    edited.signal("go")
    with app.worker():
        reach(edited, "blocked")
    before = uncertain.info()
    for words in (("resume", "--force"), ("cancel", "--force")):
        printed = site.json(*words, "--state", "blocked", code=3)
        assert (printed["done"], [each["run"] for each in printed["refused"]]) == ([edited.id], [uncertain.id])
        assert operation(uncertain).id in printed["refused"][0]["message"]
        with app.worker():
            reach(edited, "blocked" if "resume" in words else "cancelled")
    assert (uncertain.state, operation(uncertain).attempt, len(tries)) == (before.state, 1, 1)


def test_a_run_and_a_selection_exclude_each_other(site):
    for words in (("cancel",), ("resume", "run_1", "--state", "failed"), ("cancel", "run_1", "--dry-run")):
        assert site.json(*words, code=2)["error"]["code"] == "usage"
