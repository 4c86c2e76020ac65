import re

import pytest

from orchestrator.ledger import states
from tests.support import ROOT

PAGE = (ROOT / "docs" / "states.md").read_text()


@pytest.mark.parametrize("table", states.TRANSITIONS)
def test_the_diagram_of_a_table_shows_exactly_its_declared_transitions(table):
    diagram = PAGE.partition(f"%% {table}\n")[2].partition("```")[0]
    groups = {name: members.split() for name, members in re.findall(r"state (\w+) \{(.*?)\}", diagram, re.DOTALL)}
    groups["[*]"] = [None]
    drawn = {
        (old, new)
        for start, end in re.findall(r"(\S+) --> (\w+)", diagram)
        for old in groups.get(start, [start])
        for new in groups.get(end, [end])
    }
    declared = {(old, new) for old, following in states.TRANSITIONS[table].items() for new in following}
    assert drawn == declared


def test_the_page_explains_every_state_that_is_reported_for_an_open_run():
    table = PAGE.partition("| Reported state |")[2].partition("\n\n")[0]
    assert set(re.findall(r"^\| `(\w+)`", table, re.MULTILINE)) == set(states.ReportedState) - set(states.ENDED)
