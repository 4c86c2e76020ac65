"""Pairs the calls that the code makes with the calls in the run's history.

Two calls are equal if they have the same key. Among equal calls, a recorded one belongs to the branch that made the
same calls before it, or else to the branch at the same position. That branch is its owner. The order in which branches
reach their calls is never used, because `resume` changes it.

A call can also move to another branch, after an edit or because the branches share a variable. The matcher then gives
it to that branch provisionally. If the owner makes the call after all, or may still make it, the move is checked and
the replay starts again with the result of that check.
"""

from __future__ import annotations

import enum
import itertools
from collections.abc import Mapping
from typing import Any

from orchestrator.ledger.history import Recorded
from orchestrator.ledger.states import CallKind, Matching
from orchestrator.workflows.branches import Branch, digest
from orchestrator.workflows.calls import SIDE_EFFECTS, Call
from orchestrator.workflows.unmatched_calls import AFTERMATH, DROPPED, LOOSE, UnmatchedCalls, Unstarted

Move = tuple[str, str]  # the path of the branch that receives a call, and the call's key

# This limit keeps a wide gather linear. An equal call beyond it stays unmatched, which is reported as a mismatch.
MAX_CANDIDATES = 64

_ORDER_FREE = (*SIDE_EFFECTS, CallKind.SIGNAL)  # their keys do not depend on the effect before them


class Ownership(enum.Enum):
    """Whether a branch may take an equal call that was recorded in another branch."""

    FREE = enum.auto()  # nothing suggests that its owner will make it
    AWAITED = enum.auto()  # its owner has not reached it yet, and the rest of the replay may show whether it does
    AMBIGUOUS = enum.auto()  # it may or may not be the same call, and nothing will show which
    OTHER_BRANCH = enum.auto()


class MoveCheck(enum.Enum):
    """What an earlier replay found out about a move."""

    CONFIRMED = enum.auto()  # the owner no longer makes the call
    REFUTED = enum.auto()  # the owner still makes it
    UNKNOWN = enum.auto()  # the owner is waiting for something else first


def key_of(call: Call[Any], branch: Branch, fingerprint: str | None = None) -> str:
    """A digest of a call's name, and of its label or arguments.

    For an unlabelled call that only reads, the key also covers the effect before it. So a value that was read before
    an effect is never given to a call after that effect.
    """
    if call.label is not None:
        return digest(f"{call.definition}\nlabel\n{call.label}")
    after = "" if call.kind in _ORDER_FREE else branch.last_effect
    return digest(f"{call.definition}\n{fingerprint or call.fingerprint}\n{after}")


class Matcher:
    def __init__(self, root: Branch, tasks: Mapping[str, Branch], checked: Mapping[Move, MoveCheck]) -> None:
        self.unmatched = UnmatchedCalls(root, tasks)
        self.has_history = False  # while this is false every call is new, and the driver skips matching
        self.looks_ahead = True  # the rest of the history may still confirm or refute a move
        self.resumed = False  # the replay has passed the point at which a person resumed the failed run
        # After a `resume`, a cancellation may keep a branch from calls that it made before. Those have not moved.
        self.may_have_skipped = False
        self._root = root
        self._tasks = tasks
        self._checked = checked
        self._numbers: dict[str, int] = {}  # by key: the highest number in an identity
        self._times_called: dict[str, int] = {}  # by key, for effects and children
        self._sole_callers: dict[str, str | None] = {}  # likewise: the branch that called it, or None if several did
        self._loose: dict[tuple[str, str], list[Recorded]] = {}
        self._any_arguments: set[str] = set()  # definitions with a recorded call that matches any arguments
        self._moves: dict[str, dict[str, str]] = {}  # by key, then by recorded branch: the path of the receiver
        self._unconfirmed: list[tuple[Recorded, Move]] = []
        self._refuted: set[Move] = set()

    def new_identity(self, key: str) -> str:
        """The key, and a number that no equal call of the run has."""
        number = self._numbers[key] = self._numbers.get(key, 0) + 1
        return f"{key}#{number}"

    def provisional_identity(self, key: str) -> str:
        """An identity for an effect or a child that the code has called, to use until the call is recorded."""
        number = self._times_called[key] = self._times_called.get(key, 0) + 1
        return f"{key}#{number}"

    def count(self, row: Recorded) -> None:
        """Counts a call that another driver has recorded, whether or not this one has made it yet."""
        if row.kind in SIDE_EFFECTS and self._sole_callers.setdefault(row.key, row.branch) != row.branch:
            self._sole_callers[row.key] = None
        if row.matching != DROPPED:
            self._numbers[row.key] = max(self._numbers.get(row.key, 0), int(row.identity[len(row.key) + 1 :]))

    def add(self, row: Recorded) -> None:
        self.has_history = True
        self.unmatched.add(row)
        if row.labelled or row.matching == LOOSE:
            self._any_arguments.add(row.definition)
        if row.matching == LOOSE:
            self._loose.setdefault((row.definition, row.branch), []).append(row)

    def may_have(self, call: Call[Any], branch: Branch) -> bool:
        """Whether the history may hold this call. The call may still be given a label."""
        return self.unmatched.has(key_of(call, branch)) or (
            bool(self.unmatched) and call.definition in self._any_arguments
        )

    def take(self, key: str, call: Call[Any], branch: Branch) -> Recorded | None:
        """Returns the matching recorded call. If there is none, sets `branch.equal_call` to the nearest equal one."""
        branch.equal_call, branch.is_ambiguous = None, False
        row = None
        if branch.began_in_aftermath and self._has_shifted(key, call, branch):
            return None
        if self.unmatched.has(key) or key in self._moves:
            row = self.unmatched.next_in(branch, key)
            if row is not None and row.matching == DROPPED:
                return None
            row = self._take_own(row, key, branch) or self._take_from_other_branch(key, call, branch)
        if row is None and self._loose:
            row = self._take_loose(call, branch)
        if row is not None and not branch.has_called:
            branch.began_in_aftermath = row.matching == AFTERMATH and branch.parent is not None
        if row is not None and not self.unmatched and not self._unconfirmed:
            self.unmatched = UnmatchedCalls(self._root, self._tasks)  # frees the history's memory
        return row

    def _has_shifted(self, key: str, call: Call[Any], branch: Branch) -> bool:
        """Whether the branch has been following the history of another branch, and now differs from it.

        A gather after a failure may get other arguments once the failure is fixed, such as one more customer. A branch
        then matches the first calls of the branch that used to have its position.
        """
        has_acted = call.kind in SIDE_EFFECTS or branch.last_effect != (branch.parent or branch).last_effect
        row = self.unmatched.successor(branch, call.definition)
        if row is None or row.key == key or row.matching != AFTERMATH or row.reserved or not has_acted:
            return False
        branch.equal_call, branch.is_ambiguous = row, True
        return True

    def _take_own(self, row: Recorded | None, key: str, branch: Branch) -> Recorded | None:
        """Takes `row`, which was recorded at exactly this place. Without one, takes a later call of this branch."""
        if row is None:
            moves = self._moves.get(key, {})
            receivers = {moves[path] for path in branch.paths() if path in moves} - {branch.path}
            self._refuted.update((receiver, key) for receiver in receivers)
            if (row := self.unmatched.later_in(branch, key)) is None:
                return None
            self.unmatched.skip_those_before(row)
        self.unmatched.remove(row, branch)
        branch.mark_matched()
        return row

    def _take_loose(self, call: Call[Any], branch: Branch) -> Recorded | None:
        """Takes a call that a person has declared to be the same, whatever its arguments are."""
        for row in self._loose.get((call.definition, branch.path), ()):
            if row in self.unmatched:
                self.unmatched.remove(row, branch)
                return row
        return None

    def _take_from_other_branch(self, key: str, call: Call[Any], branch: Branch) -> Recorded | None:
        """Takes an equal call from another branch, if an edit seems to have moved it here."""
        index = branch.path.rpartition(".")[2]
        candidates = sorted(
            itertools.islice(self.unmatched.equal_to(key), MAX_CANDIDATES),
            key=lambda row: (row.follows != branch.last, row.branch.rpartition(".")[2] != index),
        )
        # If several branches have called an effect or a child, one more caller does not suggest that it has moved.
        unique_effect = call.kind in SIDE_EFFECTS and self._sole_callers.get(key) is not None
        rows: dict[Ownership, list[Recorded]] = {ownership: [] for ownership in Ownership}
        for row in candidates:
            ownership = self._ownership(row, branch, unique_effect)
            is_doubtful = self.may_have_skipped and ownership is Ownership.FREE and row.branch != branch.path
            rows[Ownership.AMBIGUOUS if is_doubtful else ownership].append(row)
        free, awaited, check = rows[Ownership.FREE], rows[Ownership.AWAITED], self._checked.get((branch.path, key))
        if check in (None, MoveCheck.CONFIRMED) and (free or (awaited and check)):
            return self._move((free or awaited)[0], branch)
        if check is None and awaited and (self.looks_ahead or unique_effect):
            self._unconfirmed.append((awaited[0], (branch.path, key)))
            return self._move(awaited[0], branch)
        ambiguous = [] if check is MoveCheck.REFUTED else awaited + rows[Ownership.AMBIGUOUS]
        branch.equal_call = next(iter(ambiguous or candidates), None)
        branch.is_ambiguous = bool(ambiguous) and unique_effect and not any(row.reserved for row in candidates)
        return None

    def _ownership(self, row: Recorded, branch: Branch, unique_effect: bool) -> Ownership:
        owner = self.unmatched.owner(row)
        if owner is branch or (row.matching == LOOSE and row.branch == branch.path):
            return Ownership.FREE
        if row.reserved:
            return Ownership.OTHER_BRANCH
        above = owner if isinstance(owner, Branch) and owner in branch.self_and_ancestors() else None
        displaced = self.unmatched.is_displaced(branch)
        owner_began_otherwise = isinstance(owner, Branch) and owner.has_called and not branch.has_called
        if above is None and self.unmatched.is_first(row) and (displaced or owner_began_otherwise):
            return Ownership.FREE  # the arguments of the gather have changed places
        awaited = self.unmatched.is_awaited_by(row, owner)
        # Even without an edit, a resumed branch continues to calls that other branches made long ago.
        continues = self.resumed and branch.is_in_recorded_group(below=above)
        if self.resumed and row.matching == AFTERMATH and not (above and continues):
            return Ownership.AMBIGUOUS  # branches that share a list of work may now divide it differently
        optional = row.matching in (Matching.OPTIONAL, AFTERMATH)
        if continues and (optional or (awaited and above is None and not unique_effect)):
            return Ownership.AMBIGUOUS if displaced else Ownership.OTHER_BRANCH
        return Ownership.AWAITED if awaited and above is None else Ownership.FREE

    def _move(self, row: Recorded, branch: Branch) -> Recorded:
        """Gives `row` to `branch`. The first call of a branch at the same depth brings that branch's whole history."""
        owner = self.unmatched.owner(row)
        if self.unmatched.is_first(row) and row.branch.count("/") == branch.path.count("/"):
            branch.take_over(row.branch)
            owner = branch
        elif isinstance(owner, Branch) and owner is not branch and owner.path.count("/") < row.branch.count("/"):
            owner = Unstarted.BRANCH
        self.unmatched.remove(row, owner or branch, moved=owner not in (branch, None))
        self._moves.setdefault(row.key, {})[row.branch] = branch.path
        return row

    def has_unconfirmed_moves(self) -> bool:
        """After the replay: whether the owner of a moved call has made it after all, or may still make it."""
        if not self._moves:
            return False
        self._unconfirmed = [(row, move) for row, move in self._unconfirmed if self._is_awaited(row)]
        return bool(self._unconfirmed) or any(self._checked.get(each) != MoveCheck.REFUTED for each in self._refuted)

    def _is_awaited(self, row: Recorded) -> bool:
        return self.unmatched.is_awaited_by(row, self.unmatched.owner(row))

    def check_moves(self, conclusive: bool) -> dict[Move, MoveCheck]:
        """Judges the unconfirmed moves. Call it once their owners have run as far as they can."""
        checked = {move: MoveCheck.CONFIRMED if conclusive else MoveCheck.UNKNOWN for _, move in self._unconfirmed}
        checked |= {move: MoveCheck.UNKNOWN for row, move in self._unconfirmed if self._is_awaited(row)}
        return checked | dict.fromkeys(self._refuted, MoveCheck.REFUTED)
