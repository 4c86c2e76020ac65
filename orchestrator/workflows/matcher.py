"""Pairing the calls that the code makes with those that the ledger has.

Calls are equal if they have the same key. Among equal calls, a recorded one belongs to the branch that made the same
calls before it, and failing that to the branch at the same position. The order in which branches arrive decides
nothing, since `resume` changes it.

A call may also have moved to another branch, by an edit or because the branches share a variable. That branch then
borrows it. If its owner makes the call after all, or may yet do so, the replay starts again with a ruling on the loan.
"""

from __future__ import annotations

import enum
import itertools
from collections.abc import Mapping
from typing import Any

from orchestrator.ledger.history import Recorded
from orchestrator.workflows.branches import Branch, digest
from orchestrator.workflows.calls import Call
from orchestrator.workflows.unmatched_calls import Unmatched, Unstarted

ACTS = ("effect", "child")  # calls that may change the outside world

Loan = tuple[str, str]  # the path of the borrower, and the key of the call

# Looking at no more keeps a wide gather linear. An equal call beyond these stays unmatched, and so is a mismatch.
MOST_CANDIDATES = 64


class Ownership(enum.Enum):
    """What an equal call that was recorded elsewhere is to the branch that has no record of its own."""

    FREE = enum.auto()  # nothing suggests that its own branch will make it
    AWAITED = enum.auto()  # its own branch has not come to it yet, and the rest of the replay may tell
    DOUBTFUL = enum.auto()  # it may be this call or another, and nothing will tell
    ANOTHERS = enum.auto()


class Ruling(enum.Enum):
    """What an earlier replay found out about a loan."""

    RIGHT = enum.auto()  # the owner no longer makes the call
    WRONG = enum.auto()  # it does
    UNKNOWN = enum.auto()  # it waits for something first


def key_of(call: Call[Any], branch: Branch, fingerprint: str | None = None) -> str:
    """A digest of a call's name, and of its label or arguments.

    An unlabelled call that only reads is also known by the effect that it follows, so that a reading from before an
    effect is never handed to a call after it.
    """
    if call.label is not None:
        return digest(f"{call.definition}\nlabel\n{call.label}")
    after = "" if call.kind in ACTS or call.kind == "signal" else branch.after
    return digest(f"{call.definition}\n{fingerprint or call.fingerprint}\n{after}")


class Matcher:
    def __init__(self, root: Branch, rulings: Mapping[Loan, Ruling]) -> None:
        self.unmatched = Unmatched(root)
        self.looks_ahead = True  # the history is still being replayed, so it can show whether a loan was right
        self.resumed = False  # the replay has passed the point at which a person resumed the failed run
        self._root = root
        self._rulings = rulings
        self._numbers: dict[str, int] = {}
        self._makers: dict[str, str | None] = {}  # for each effect or child, the one branch that has called it, or None
        self._loose: dict[tuple[str, str], list[Recorded]] = {}
        self._any_arguments: set[str] = set()  # definitions that have recorded calls which match whatever those are
        self._loans: dict[str, dict[str, str]] = {}  # by key, then by recorded branch: the path of the borrower
        self._unproven: list[tuple[Recorded, Loan]] = []
        self._wrong: set[Loan] = set()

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
        if branch.began_in_aftermath and self._has_shifted(key, call, branch):
            return None
        if self.unmatched.has(key) or key in self._loans:
            row = self.unmatched.next_in(branch, key)
            if row is not None and row.matching == "dropped":
                return None
            row = self._take_own(row, key, branch) or self._borrow(key, call, branch)
        if row is None and self._loose:
            row = self._take_loose(call, branch)
        if row is not None and not branch.has_called:
            branch.began_in_aftermath = row.matching == "aftermath" and branch.parent is not None
        if row is not None and not self.unmatched and not self._unproven:
            self.unmatched = Unmatched(self._root)  # lets go of the history
        return row

    def _has_shifted(self, key: str, call: Call[Any], branch: Branch) -> bool:
        """A gather that came after a failure may have other arguments once that is mended, such as one more customer.

        A branch then takes the first calls of the branch that had its position. This notices where the two part.
        """
        has_acted = call.kind in ACTS or (branch.parent is not None and branch.after != branch.parent.after)
        row = self.unmatched.successor(branch, call.definition)
        if row is None or row.key == key or row.matching != "aftermath" or row.reserved or not has_acted:
            return False
        branch.rival, branch.in_doubt = row, True
        return True

    def _take_own(self, row: Recorded | None, key: str, branch: Branch) -> Recorded | None:
        """`row` if it was recorded in this very place, and otherwise a later one of this branch's."""
        if row is None:
            loans = self._loans.get(key, {})
            borrowers = {loans[path] for path in branch.paths() if path in loans} - {branch.path}
            self._wrong.update((borrower, key) for borrower in borrowers)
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
            itertools.islice(self.unmatched.equal_to(key), MOST_CANDIDATES),
            key=lambda row: (row.follows != branch.last, row.branch.rpartition(".")[2] != index),
        )
        # If several branches have made an effect or a child, then one more is no sign that it has moved.
        unique_act = call.kind in ACTS and self._makers.get(key) is not None
        rows: dict[Ownership, list[Recorded]] = {ownership: [] for ownership in Ownership}
        for row in candidates:
            rows[self._ownership(row, branch, unique_act)].append(row)
        free, awaited, ruling = rows[Ownership.FREE], rows[Ownership.AWAITED], self._rulings.get((branch.path, key))
        if ruling in (None, Ruling.RIGHT) and (free or (awaited and ruling)):
            return self._lend((free or awaited)[0], branch)
        if ruling is None and awaited and (self.looks_ahead or unique_act):
            self._unproven.append((awaited[0], (branch.path, key)))
            return self._lend(awaited[0], branch)
        doubted = [] if ruling is Ruling.WRONG else awaited + rows[Ownership.DOUBTFUL]
        branch.rival = next(iter(doubted or candidates), None)
        branch.in_doubt = bool(doubted) and unique_act and not any(row.reserved for row in candidates)
        return None

    def _ownership(self, row: Recorded, branch: Branch, unique_act: bool) -> Ownership:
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
        # With no edit at all, a resumed branch goes on to calls that other branches made long ago.
        goes_on = self.resumed and branch.is_in_recorded_gather(below=above)
        if self.resumed and row.matching == "aftermath" and not (above and goes_on):
            return Ownership.DOUBTFUL  # branches that share a list of work may now deal it out differently
        if goes_on and (row.matching in ("optional", "aftermath") or (awaited and above is None and not unique_act)):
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

    def has_unconfirmed_moves(self) -> bool:
        """Once the history has been replayed: whether an owner has made a lent call after all, or still may."""
        if not self._loans:
            return False
        self._unproven = [(row, loan) for row, loan in self._unproven if self._is_awaited(row)]
        return bool(self._unproven) or any(self._rulings.get(loan) is not Ruling.WRONG for loan in self._wrong)

    def _is_awaited(self, row: Recorded) -> bool:
        return self.unmatched.is_awaited_by(row, self.unmatched.owner(row))

    def rule(self, conclusive: bool) -> dict[Loan, Ruling]:
        """On the open loans, once their owners have gone as far as they can."""
        rulings = {loan: Ruling.RIGHT if conclusive else Ruling.UNKNOWN for _, loan in self._unproven}
        rulings |= {loan: Ruling.UNKNOWN for row, loan in self._unproven if self._is_awaited(row)}
        return rulings | dict.fromkeys(self._wrong, Ruling.WRONG)
