"""Pairing the calls that the code makes with those that the ledger has, and judging what is left over."""

from __future__ import annotations

from collections import deque
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from orchestrator.ledger.history import Conflict, NewCall, Recorded
from orchestrator.workflows.branches import Branch, Gathering, digest
from orchestrator.workflows.calls import Call

ACTS = ("effect", "child")  # calls that may change the outside world


class Matcher:
    def __init__(self) -> None:
        self._occurrences: dict[str, int] = {}
        self._unmatched: dict[str, Recorded] = {}
        self._loose: dict[tuple[str, str], list[Recorded]] = {}
        self._suspicious: dict[str, Recorded] = {}
        self._excused: dict[str, list[Recorded]] = {}

    def identify(self, call: Call[Any], branch: Branch) -> str:
        """A call's name, its label or arguments, and its occurrence among equal calls.

        An unlabelled call that only reads is also known by the effect that it follows, so that a reading from
        before an effect is never handed to a call after it.
        """
        if call.label is not None:
            base = digest(f"{call.definition}\nlabel\n{call.label}")
        else:
            after = "" if call.kind in ACTS or call.kind == "signal" else branch.after
            base = digest(f"{call.definition}\n{call.fingerprint}\n{after}")
        occurrence = self._occurrences[base] = self._occurrences.get(base, 0) + 1
        return f"{base}#{occurrence}"

    def add(self, recorded: Recorded) -> None:
        self._unmatched[recorded.identity] = recorded
        if recorded.matching == "loose":
            self._loose.setdefault((recorded.definition, recorded.branch), []).append(recorded)
        if recorded.matching != "optional":
            self._suspicious[recorded.identity] = recorded

    def take(self, identity: str, call: Call[Any], branch: Branch) -> Recorded | None:
        if not self._unmatched:
            return None
        recorded = self._unmatched.pop(identity, None)
        loose = self._loose.get((call.definition, branch.path))
        while recorded is None and loose:
            recorded = self._unmatched.pop(loose.pop(0).identity, None)
        if recorded is not None:
            self._suspicious.pop(recorded.identity, None)
        return recorded

    def branch_started(self, path: str) -> None:
        for recorded in self._excused.pop(path, ()):
            if recorded.identity in self._unmatched:
                self._suspicious[recorded.identity] = recorded

    def _excuse_unreached(self, gatherings: Mapping[str, Gathering]) -> None:
        """A call in a branch that `limit` has not let start yet is not missing. That is usual after `resume`."""
        for recorded in list(self._suspicious.values()):
            path = recorded.branch
            while path:
                of_gather, _, index = path.rpartition(".")
                if of_gather in gatherings and int(index) >= gatherings[of_gather].started:
                    self._excused.setdefault(path, []).append(self._suspicious.pop(recorded.identity))
                    break
                path = of_gather.rpartition("/")[0]

    def conflicts(self, calls: Sequence[NewCall], gatherings: Mapping[str, Gathering]) -> list[Conflict]:
        """Where making these calls could repeat, with other arguments or another name, what was already done."""
        if not self._suspicious or not calls:
            return []
        if gatherings:
            self._excuse_unreached(gatherings)
        names = {call.definition for call in calls}
        acting = any(call.kind in ACTS for call in calls)
        by_name: dict[str, deque[Recorded]] = {}
        for recorded in sorted(self._suspicious.values()):
            if recorded.definition in names or (acting and recorded.kind in ACTS):
                by_name.setdefault(recorded.definition, deque()).append(recorded)
        found, renamed = [], []
        for call in calls:
            if by_name.get(call.definition):
                found.append(Conflict(by_name[call.definition].popleft().position, call))
            elif call.kind in ACTS:
                renamed.append(call)
        for recorded in sorted(each for left in by_name.values() for each in left):
            found.append(Conflict(recorded.position, renamed.pop(0) if renamed and recorded.kind in ACTS else None))
        return found

    def uncalled_acts(self, open_positions: Collection[int], gatherings: Mapping[str, Gathering]) -> list[Conflict]:
        self._excuse_unreached(gatherings)
        left = self._suspicious if gatherings else self._unmatched
        return [
            Conflict(recorded.position)
            for recorded in left.values()
            if recorded.kind in ACTS and recorded.matching != "optional" and recorded.position in open_positions
        ]
