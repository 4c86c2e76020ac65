"""Judging the recorded calls that the code has not made: where going on could do harm, the run must be blocked."""

from __future__ import annotations

import itertools
from collections import deque
from collections.abc import Collection, Sequence

from orchestrator.ledger.history import Conflict, NewCall, Recorded
from orchestrator.workflows.branches import Branch, Gathering
from orchestrator.workflows.matcher import ACTS, MOST_CANDIDATES, Matcher

_ANY_ACT = ""  # in place of a definition, since an effect or a child may have been given another name


class MissingCalls:
    """The recorded calls that the code should have made by now. They are indexed so that a long list costs nothing."""

    def __init__(self, matcher: Matcher, gatherings: Collection[Gathering]) -> None:
        self._matcher = matcher
        self._gatherings = gatherings  # a live view
        self._by_definition: dict[str, dict[int, Recorded]] = {}
        self._acts: dict[int, Recorded] = {}
        self._excused: dict[str, dict[int, Recorded]] = {}  # by the home of the branch that has yet to come to them
        self._excuses: dict[int, str] = {}

    def add(self, row: Recorded) -> None:
        if row.matching in (None, "loose"):
            self._by_definition.setdefault(row.definition, {})[row.position] = row
            if row.kind in ACTS:
                self._acts[row.position] = row

    def discard(self, row: Recorded) -> None:
        self._acts.pop(row.position, None)
        if (home := self._excuses.pop(row.position, None)) is not None:
            del self._excused[home][row.position]
        elif (named := self._by_definition.get(row.definition)) and named.pop(row.position, None) and not named:
            del self._by_definition[row.definition]

    def first_in(self, branch: Branch, definition: str) -> Recorded | None:
        rows = itertools.islice(self._by_definition.get(definition, {}).values(), MOST_CANDIDATES)
        return next((row for row in rows if row.branch in branch.paths()), None)

    def reconsider(self, branch: Branch) -> None:
        """The branch has started, made a new call or ended, so the calls that were excused for it may be missing."""
        for row in self._excused.pop(branch.home, {}).values() if self._excused else ():
            del self._excuses[row.position]
            self.add(row)

    def _excuse(self, row: Recorded, home: str) -> None:
        self.discard(row)
        self._excused.setdefault(home, {})[row.position] = row
        self._excuses[row.position] = home

    def _reached(self, rows: Collection[Recorded]) -> list[Recorded]:
        """A call in a branch that `limit` has not let start yet is not missing. That is usual after `resume`."""
        reached = []
        started = {gathering.home: gathering.started for gathering in self._gatherings} if rows else {}
        for row in sorted(set(rows)):
            path = row.branch
            while path:
                gather, _, index = path.rpartition(".")
                if gather in started and int(index) >= started[gather]:
                    self._excuse(row, path)
                    break
                path = gather.rpartition("/")[0]
            else:
                reached.append(row)
        return reached

    def _is_only_late(self, row: Recorded, callers: Collection[tuple[Branch, str]], strict: bool) -> bool:
        """Nor is a call whose branch is busy with something else, such as a step that an edit has put before it."""
        unmatched = self._matcher.unmatched
        owner = None if strict and row.kind in ACTS and not row.reserved else unmatched.owner(row)
        if not isinstance(owner, Branch) or (owner, _ANY_ACT if row.kind in ACTS else row.definition) in callers:
            return False
        if late := unmatched.is_awaited_by(row, owner):
            self._excuse(row, owner.home)
        return late

    def conflicts(self, made: Sequence[tuple[Branch, NewCall]]) -> list[Conflict]:
        """Where making these calls could repeat, with other arguments or another name, what was already done."""
        if not self._by_definition and not self._excuses:
            return []
        acting = [branch for branch, call in made if call.kind in ACTS]
        named = [(branch, call.definition) for branch, call in made] + [(branch, _ANY_ACT) for branch in acting]
        callers = {(each, name) for branch, name in named for each in branch.lineage()}
        for branch, _ in callers:
            self.reconsider(branch)
        rows = [row for name in {name for _, name in callers} for row in self._by_definition.get(name, {}).values()]
        rows += self._acts.values() if acting else ()
        # A branch that the history does not know may be where a missing effect has gone.
        strict = any(not branch.has_history or self._matcher.unmatched.is_displaced(branch) for branch in acting)
        by_name: dict[str, deque[Recorded]] = {}
        for row in self._reached(rows):
            if not self._is_only_late(row, callers, strict):
                by_name.setdefault(row.definition, deque()).append(row)
        found, renamed = [], deque[NewCall]()
        for _, call in made:
            if by_name.get(call.definition):
                found.append(Conflict(by_name[call.definition].popleft().position, call))
            elif call.kind in ACTS:
                renamed.append(call)
        for row in sorted(each for left in by_name.values() for each in left):
            found.append(Conflict(row.position, renamed.popleft() if renamed and row.kind in ACTS else None))
        return found

    def uncalled_side_effects(self, open_positions: Collection[int]) -> list[Conflict]:
        """Effects and children that are still open, and that the code has not called."""
        rows = self._reached(self._acts.values())
        if not self._gatherings:  # the branches that never started never will
            rows += (row for excused in self._excused.values() for row in excused.values() if row.kind in ACTS)
        return [Conflict(row.position) for row in sorted(rows) if row.position in open_positions]
