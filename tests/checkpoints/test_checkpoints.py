import pytest

from orchestrator import built_in, checkpoints
from orchestrator.errors import IncompatibleCheckpoint
from orchestrator.maintenance import invariants

DECLARED = {"owner": "scan", "format": 1, "rules": {"exclude": ("*.tmp",), "max_size": None}}


def write(site, state):
    return site.ledger.write(lambda tx: checkpoints.write(tx, **DECLARED, generation=7, state=state))


def test_checkpoints_are_numbered_and_found(any_site):
    first, second = write(any_site, {"files": 1}), write(any_site, {"files": 2})
    with any_site.ledger.read() as tx:
        assert checkpoints.history(tx, "scan") == [first, second]
        assert (checkpoints.latest(tx, "scan").sequence, checkpoints.find(tx, first.id[:14])) == (2, first)
    checkpoints.require_compatible(second, **DECLARED)


@pytest.mark.parametrize(
    ("change", "field"),
    [
        ({"owner": "other"}, "owner"),
        ({"format": 2}, "format"),
        ({"rules": {"exclude": ["*.tmp"], "max_size": 5}}, "max_"),
    ],
)
def test_a_refusal_names_the_field_that_differs(site, change, field):
    with pytest.raises(IncompatibleCheckpoint, match=f"declares {field}"):
        checkpoints.require_compatible(write(site, {}), **{**DECLARED, **change})


@pytest.mark.parametrize("state", ['{"files": 9}', "{"])
def test_a_damaged_checkpoint_is_refused_and_reported(site, state):
    write(site, {"files": 1})
    site.ledger.write(lambda tx: tx.execute("UPDATE checkpoints SET state = :state", state=state))
    with site.ledger.read() as tx, pytest.raises(IncompatibleCheckpoint, match="damaged"):
        checkpoints.require_compatible(checkpoints.latest(tx, "scan"), **DECLARED)
    assert "digest" in invariants.problems(site.ledger, built_in.hooks())[0]
