"""A person's verdict applies only to the attempt that it names."""

import shlex

import pytest

from orchestrator import Operation, Refused
from tests.jobs import operation, reach
from tests.support import until


def test_a_verdict_on_an_earlier_attempt_is_refused(any_site):
    app, charges = any_site.app(), []

    @app.effect(retries=5, wait=0)
    def charge(op: Operation) -> None:
        charges.append(op.key)
        raise ConnectionError("no answer")

    with app.worker():
        reach(run := charge.submit(), "blocked")
        advice = run.status().next[1]
        assert advice in any_site.cli("operations").stdout
        not_applied = shlex.split(advice)[1:]
        any_site.cli(*not_applied)
        until(lambda: len(charges) == 2 and run.state == "blocked")

        assert any_site.json(*not_applied, code=2)["error"]["code"] == "stale_attempt"
        with pytest.raises(Refused, match="latest attempt is 2"):
            app.resolve(operation(run).id, applied=True, attempt=1)
        app.resolve(operation(run).id, applied=True, attempt=operation(run).attempt)
        assert (run.result(60), len(charges)) == (None, 2)
