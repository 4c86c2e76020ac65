"""Pairing the calls that the code makes with those that the ledger has.

Calls are equal if they have the same key. Among equal calls, a recorded one belongs to the branch that made the same
calls before it, and failing that to the branch at the same position. The order in which branches arrive decides
nothing, since `resume` changes it.

An edit may also have moved a call to another branch, which then borrows it. If its owner turns out to make the call
after all, or may yet do so, the borrower is barred and the replay starts again.
"""

from __future__ import annotations

import enum
import itertools
from typing import Any

from orchestrator.ledger.history import Recorded
from orchestrator.workflows.branches import Branch, digest
from orchestrator.workflows.calls import Call
from orchestrator.workflows.unmatched import Unmatched, Unstarted

ACTS = ("effect", "child")  # calls that may change the outside world

Bar = tuple[str, str]  # the path of a branch, and the key of the calls that it may not borrow

# Looking at no more keeps a wide gather linear. An equal call beyond these stays unmatched, and so is a mismatch.
_MOST_CANDIDATES = 64


class Ownership(enum.Enum):
    """What an equal call that was recorded elsewhere is to the branch that has no record of its own."""

    FREE = enum.auto()  # nothing suggests that its own branch will make it
    AWAITED = enum.auto()  # its own branch has not come to it yet, and the rest of the replay may tell
    DOUBTFUL = enum.auto()  # it may be this call or another, and nothing will tell
    ANOTHERS = enum.auto()


def key_of(call: Call[Any], branch: Branch) -> str:
    """A digest of a call's name, and of its label or arguments.

    An unlabelled call that only reads is also known by the effect that it follows, so that a reading from before an
    effect is never handed to a call after it.
    """
    if call.label is not None:
        return digest(f"{call.definition}\nlabel\n{call.label}")
    after = "" if call.kind in ACTS or call.kind == "signal" else branch.after
    return digest(f"{call.definition}\n{call.fingerprint}\n{after}")


class Matcher:
    def __init__(self, root: Branch, barred: frozenset[Bar]) -> None:
        self.unmatched = Unmatched(root)
        self.barred = barred
        self.looks_ahead = True  # the history is still being replayed, so it can show whether a loan was right
        self.resumed = False  # the replay has passed the point at which a person resumed the failed run
        self._root = root
        self._numbers: dict[str, int] = {}
        self._makers: dict[str, str | None] = {}  # for each effect or child, the one branch that has called it, or None
        self._loose: dict[tuple[str, str], list[Recorded]] = {}
        self._any_arguments: set[str] = set()  # definitions that have recorded calls which match whatever those are
        self._loans: dict[str, dict[str, str]] = {}  # by key, then by recorded branch: the path of the borrower
        self._unproven: list[tuple[Recorded, Bar]] = []
        self._wrong: set[Bar] = set()

    def new_identity(self, key: str) -> str:
        """The key, and a number that no equal call of the run has."""
        number = self._numbers[key] = self._numbers.get(key, 0) + 1
        return f"{key}#{number}"

    def count(self, row: Recorded) -> None:
        """Takes note of a call that another driver has recorded, whether or not this one has made it yet."""
        if row.kind in ACTS and self._makers.setdefault(row.key, row.branch) != row.branch:
            self._makers[row.key] = None
        if row.matching != "dropped":
            self._numbers[row.key] = max(self._numbers.get(row.key, 0), int(row.identity[len(row.key) + 1 :]))

    def add(self, row: Recorded) -> None:
        self.unmatched.add(row)
        if row.labelled or row.matching == "loose":
            self._any_arguments.add(row.definition)
        if row.matching == "loose":
            self._loose.setdefault((row.definition, row.branch), []).append(row)

    def may_have(self, call: Call[Any], branch: Branch) -> bool:
        """For a call that has yet to get its label, if it is to have one."""
        return self.unmatched.has(key_of(call, branch)) or (
            bool(self.unmatched) and call.definition in self._any_arguments
        )

    def take(self, key: str, call: Call[Any], branch: Branch) -> Recorded | None:
        """The recorded call that this one is. For a new call, `branch.rival` is then the nearest equal one, if any."""
        branch.rival, branch.in_doubt = None, False
        row = None
        if self.unmatched.has(key) or key in self._loans:
            row = self.unmatched.next_in(branch, key)
            if row is not None and row.matching == "dropped":
                return None
            row = self._take_own(row, key, branch) or self._borrow(key, call, branch)
        if row is None and self._loose:
            row = self._take_loose(call, branch)
        if row is not None and not self.unmatched and not self._unproven:
            self.unmatched = Unmatched(self._root)  # lets go of the history
        return row

    def _take_own(self, row: Recorded | None, key: str, branch: Branch) -> Recorded | None:
        """`row` if it was recorded in this very place, and otherwise a later one of this branch's."""
        if row is None:
            loans = self._loans.get(key, {})
            self._wrong.update(
                (loans[path], key) for path in branch.paths() if loans.get(path, branch.path) != branch.path
            )
            if (row := self.unmatched.later_in(branch, key)) is None:
                return None
            self.unmatched.pass_over_those_before(row)
        self.unmatched.remove(row, branch)
        branch.found_its_history()
        return row

    def _take_loose(self, call: Call[Any], branch: Branch) -> Recorded | None:
        """One that a person has said is the same call, whatever its arguments."""
        for row in self._loose.get((call.definition, branch.path), ()):
            if row in self.unmatched:
                self.unmatched.remove(row, branch)
                return row
        return None

    def _borrow(self, key: str, call: Call[Any], branch: Branch) -> Recorded | None:
        """An equal call that was recorded in another branch, if an edit seems to have moved it here."""
        index = branch.path.rpartition(".")[2]
        candidates = sorted(
            itertools.islice(self.unmatched.equal_to(key), _MOST_CANDIDATES),
            key=lambda row: (row.follows != branch.last, row.branch.rpartition(".")[2] != index),
        )
        rows: dict[Ownership, list[Recorded]] = {ownership: [] for ownership in Ownership}
        for row in candidates:
            rows[self._ownership(row, branch)].append(row)
        if (branch.path, key) not in self.barred:
            if rows[Ownership.FREE]:
                return self._lend(rows[Ownership.FREE][0], branch)
            if rows[Ownership.AWAITED] and self.looks_ahead:
                self._unproven.append((rows[Ownership.AWAITED][0], (branch.path, key)))
                return self._lend(rows[Ownership.AWAITED][0], branch)
        doubted = rows[Ownership.AWAITED] + rows[Ownership.DOUBTFUL]
        branch.rival = next(iter(doubted or candidates), None)
        if doubted and call.kind in ACTS:
            # If several branches have made this call, then one more is no sign that an edit has moved it.
            branch.in_doubt = self._makers.get(key) is not None and not any(row.reserved for row in candidates)
        return None

    def _ownership(self, row: Recorded, branch: Branch) -> Ownership:
        owner = self.unmatched.owner(row)
        if owner is branch or (row.matching == "loose" and row.branch == branch.path):
            return Ownership.FREE
        if row.reserved:
            return Ownership.ANOTHERS
        above = owner if isinstance(owner, Branch) and owner in branch.lineage() else None
        displaced = self.unmatched.is_displaced(branch)
        owner_began_otherwise = isinstance(owner, Branch) and owner.has_called and not branch.has_called
        if above is None and self.unmatched.is_first(row) and (displaced or owner_began_otherwise):
            return Ownership.FREE  # the arguments of the gather have changed places
        awaited = self.unmatched.is_awaited_by(row, owner)
        if self.resumed and branch.is_in_recorded_gather(below=above):
            # With no edit at all, a resumed branch goes on to calls that other branches made long ago.
            if above is None and row.matching == "aftermath":
                return Ownership.DOUBTFUL  # branches that share a list of work may now deal it out differently
            if row.matching in ("optional", "aftermath") or (awaited and above is None):
                return Ownership.DOUBTFUL if displaced else Ownership.ANOTHERS
        return Ownership.AWAITED if awaited and above is None else Ownership.FREE

    def _lend(self, row: Recorded, branch: Branch) -> Recorded:
        """A branch that takes the first call of one at its own depth takes over that branch's whole history."""
        owner = self.unmatched.owner(row)
        if self.unmatched.is_first(row) and row.branch.count("/") == branch.path.count("/"):
            branch.take_over(row.branch)
            owner = branch
        elif isinstance(owner, Branch) and owner is not branch and owner.path.count("/") < row.branch.count("/"):
            owner = Unstarted.BRANCH
        self.unmatched.remove(row, owner or branch, lent=owner not in (branch, None))
        self._loans.setdefault(row.key, {})[row.branch] = branch.path
        return row

    def wrong_loans(self) -> frozenset[Bar]:
        """Once the history has been replayed: the loans whose owner has made the call after all, or still may."""
        for row, bar in self._unproven:
            if self.unmatched.is_awaited_by(row, self.unmatched.owner(row)):
                self._wrong.add(bar)
        self._unproven.clear()
        return frozenset(self._wrong) - self.barred
