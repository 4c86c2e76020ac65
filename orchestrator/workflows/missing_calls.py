"""Finds the recorded calls that the code has not made and that make it unsafe to continue the run."""

from __future__ import annotations

import itertools
from collections import deque
from collections.abc import Collection, Mapping, Sequence

from orchestrator.ledger.history import Conflict, NewCall, Recorded
from orchestrator.workflows.branches import Branch, Group
from orchestrator.workflows.calls import SIDE_EFFECTS
from orchestrator.workflows.matcher import MAX_CANDIDATES, Matcher
from orchestrator.workflows.unmatched_calls import LOOSE

Gathers = Mapping[str, Group]  # those that are being awaited

_ANY_SIDE_EFFECT = ""  # used in place of a definition, because an effect or a child may have been renamed


class MissingCalls:
    """The recorded calls that the code should have made by now. They are indexed, because there may be many."""

    def __init__(self, matcher: Matcher) -> None:
        self._matcher = matcher
        self._by_definition: dict[str, dict[int, Recorded]] = {}
        self._side_effects: dict[int, Recorded] = {}
        self._deferred: dict[str, dict[int, Recorded]] = {}  # by the recorded path of a branch that may still make them
        self._deferred_for: dict[int, str] = {}

    def add(self, row: Recorded) -> None:
        if row.matching in (None, LOOSE):
            self._by_definition.setdefault(row.definition, {})[row.position] = row
            if row.kind in SIDE_EFFECTS:
                self._side_effects[row.position] = row

    def discard(self, row: Recorded) -> None:
        self._side_effects.pop(row.position, None)
        if (path := self._deferred_for.pop(row.position, None)) is not None:
            del self._deferred[path][row.position]
        elif (named := self._by_definition.get(row.definition)) and named.pop(row.position, None) and not named:
            del self._by_definition[row.definition]

    def first_in(self, branch: Branch, definition: str) -> Recorded | None:
        rows = itertools.islice(self._by_definition.get(definition, {}).values(), MAX_CANDIDATES)
        return next((row for row in rows if row.branch in branch.paths()), None)

    def reconsider(self, branch: Branch) -> None:
        """Call this when a branch starts, makes a new call or ends. Its deferred calls may now be missing."""
        for row in self._deferred.pop(branch.recorded_path, {}).values() if self._deferred else ():
            del self._deferred_for[row.position]
            self.add(row)

    def _defer(self, row: Recorded, path: str) -> None:
        self.discard(row)
        self._deferred.setdefault(path, {})[row.position] = row
        self._deferred_for[row.position] = path

    def _reached(self, rows: Collection[Recorded], gathers: Gathers) -> list[Recorded]:
        """Defers the calls of branches that a `limit` holds back, as is usual after `resume`. Returns the others."""
        reached = []
        started = {gather.recorded_path: gather.started for gather in gathers.values()} if rows else {}
        for row in sorted(set(rows)):
            path = row.branch
            while path:
                gather, _, index = path.rpartition(".")
                if gather in started and int(index) >= started[gather]:
                    self._defer(row, path)
                    break
                path = gather.rpartition("/")[0]
            else:
                reached.append(row)
        return reached

    def _is_only_late(self, row: Recorded, callers: Collection[tuple[Branch, str]], strict: Collection[Branch]) -> bool:
        """Defers a call if its branch is busy with something else, such as a step that an edit has put before it."""
        unmatched = self._matcher.unmatched
        owner = unmatched.owner(row)
        # Like a `limit`, a lock or a semaphore may hold a branch back from the calls that it made before a `resume`.
        is_held_back = isinstance(owner, Branch) and owner.is_blocked and owner not in strict
        if strict and row.kind in SIDE_EFFECTS and not row.reserved and not is_held_back:
            return False
        name = _ANY_SIDE_EFFECT if row.kind in SIDE_EFFECTS else row.definition
        if not isinstance(owner, Branch) or (owner, name) in callers:
            return False
        if late := unmatched.is_awaited_by(row, owner):
            self._defer(row, owner.recorded_path)
        return late

    def conflicts(self, made: Sequence[tuple[Branch, NewCall]], gathers: Gathers) -> list[Conflict]:
        """Finds where these new calls could repeat a recorded one, perhaps with other arguments or another name."""
        found = [Conflict(b.equal_call.position, c, equal=True) for b, c in made if b.equal_call and b.is_ambiguous]
        if found or not (self._by_definition or self._deferred_for):
            return found
        # A step that equals another branch's step is not a recorded one with changed arguments, so it is harmless.
        made = [(branch, call) for branch, call in made if branch.equal_call is None or call.kind in SIDE_EFFECTS]
        acting = [branch for branch, call in made if call.kind in SIDE_EFFECTS]
        named = [(branch, call.definition) for branch, call in made] + [(branch, _ANY_SIDE_EFFECT) for branch in acting]
        callers = {(each, name) for branch, name in named for each in branch.self_and_awaiting()}
        for branch, _ in callers:
            self.reconsider(branch)
        rows = [row for name in {name for _, name in callers} for row in self._by_definition.get(name, {}).values()]
        rows += self._side_effects.values() if acting else ()
        # A missing effect may have moved to a branch that is not in the history.
        unknown = (each for each in acting if not each.has_history or self._matcher.unmatched.is_displaced(each))
        strict = {each for branch in unknown for each in branch.self_and_ancestors()}
        by_name: dict[str, deque[Recorded]] = {}
        for row in self._reached(rows, gathers):
            if not self._is_only_late(row, callers, strict):
                by_name.setdefault(row.definition, deque()).append(row)
        renamed = deque[NewCall]()
        for _, call in made:
            if by_name.get(call.definition):
                found.append(Conflict(by_name[call.definition].popleft().position, call))
            elif call.kind in SIDE_EFFECTS:
                renamed.append(call)
        for row in sorted(each for left in by_name.values() for each in left):
            found.append(Conflict(row.position, renamed.popleft() if renamed and row.kind in SIDE_EFFECTS else None))
        return found

    def uncalled_side_effects(self, open_positions: Collection[int], gathers: Gathers) -> list[Conflict]:
        """Effects and children that are still open, and that the code has not called."""
        rows = self._reached(self._side_effects.values(), gathers)
        if not gathers:  # branches that have not started by now never will
            rows += (row for each in self._deferred.values() for row in each.values() if row.kind in SIDE_EFFECTS)
        return [Conflict(row.position) for row in sorted(rows) if row.position in open_positions]
