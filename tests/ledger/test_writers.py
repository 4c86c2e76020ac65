"""One module writes each of the central tables, so that one file says all that may happen to its rows."""

import re
from pathlib import Path

import pytest

import orchestrator
from orchestrator.ledger import states

PACKAGE = Path(orchestrator.__file__).parent
# These run only while a ledger is migrated, when its rows do not have today's columns yet.
MIGRATIONS = ("storage/migrations/", "ledger/older_generations.py")


@pytest.mark.parametrize("table", states.TRANSITIONS)
def test_only_its_own_module_adds_or_changes_rows_of_a_table(table):
    write = re.compile(
        rf"(INSERT INTO|UPDATE)\s+{table}\b|\b(insert|update)\((schema\.)?{table}\)|\b{table}\.(insert|update)\("
    )
    writers = {str(file.relative_to(PACKAGE)) for file in PACKAGE.rglob("*.py") if write.search(file.read_text())}
    assert {name for name in writers if not name.startswith(MIGRATIONS)} == {f"ledger/{table}.py"}
