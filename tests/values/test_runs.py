"""Stores and loads users' values in a real ledger."""

import signal
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import ROOT
from tests.values import models, shop
from tests.values.models import Address, Cart, Invoice, Patch, logged, state


def test_a_replay_in_another_process_sees_what_was_passed(any_site):
    app = any_site.app("shop")
    place = app.workflow(shop.place.fn)
    (source := any_site.folder / "in.csv").touch()
    order = (Patch(name="A" * 600, address=Address(street=None)), Invoice(count=2), [logged(Cart())])
    run = place.submit(order, source)
    run.signal("change", change := Patch(name=None))
    worker, env = ("worker", "--app", Path(shop.__file__), "--until-idle"), {"PYTHONPATH": str(ROOT)}
    any_site.cli(*worker, env=env | {"ORCHESTRATOR_CRASH_AT": "before_call:describe"}, code=-signal.SIGKILL)
    assert not source.exists()
    any_site.cli(*worker, env=env)
    assert run.result(timeout=0) == repr(state([order, change]))
    assert run.info().arguments["order"][0] == order[0].model_dump()


def test_a_step_receives_and_returns_every_kind_of_model_as_it_was_passed(any_site):
    app, received = any_site.app(), []
    everything = tuple[tuple(annotation for annotation, _ in models.STORED.values())]

    @app.step
    def echo(values: everything) -> everything:
        received.append(state(values))
        return values

    @app.workflow
    async def twice(values: everything) -> everything:
        return await echo(await echo(values))

    @settings(models.seeded, max_examples=4)
    @given(st.tuples(*(values for _, values in models.STORED.values())))
    def check(values):
        received.clear()
        assert [state(twice.run(values)), *received] == [state(values)] * 3

    check()
