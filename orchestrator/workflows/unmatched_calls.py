"""An index of the recorded calls that a replay has not made yet, which also finds the branch that owns each.

Each recorded call names its branch and the call that it follows, so the calls of one branch form a chain.
"""

from __future__ import annotations

import enum
from collections.abc import Iterator, Mapping

from orchestrator.ledger.history import Recorded
from orchestrator.ledger.states import Matching
from orchestrator.workflows.branches import TASKS, Branch

# A replay uses these for every row, and Python 3.11 is slow to look up an enum's member.
AFTERMATH, DROPPED, LOOSE = Matching.AFTERMATH, Matching.DROPPED, Matching.LOOSE


class Unstarted(enum.Enum):
    """The owner of a call whose branch has not started yet, because of a gather's `limit`."""

    BRANCH = enum.auto()


Owner = Branch | Unstarted | None


class UnmatchedCalls:
    def __init__(self, root: Branch, tasks: Mapping[str, Branch]) -> None:
        self._root = root
        self._tasks = tasks  # the running ones by path, which may outlive the branches that made them
        self._rows: dict[int, Recorded] = {}  # by position, including the matched ones
        self._unmatched: set[int] = set()
        self._by_key: dict[str, dict[int, Recorded]] = {}
        self._by_predecessor: dict[tuple[int, str], list[Recorded]] = {}
        self._by_key_and_branch: dict[str, dict[str, list[Recorded]]] = {}  # filled on first use
        self._first_calls: dict[str, list[Recorded]] = {}
        self._owners: dict[int, Branch] = {}  # of the matched calls, except owners that have not started
        self._moved: set[int] = set()  # matched calls that went to a branch other than their owner
        self._skipped: set[int] = set()  # calls that their branch has passed without making them

    def __bool__(self) -> bool:
        return bool(self._by_key)

    def __contains__(self, row: Recorded) -> bool:
        return row.position in self._unmatched

    def add(self, row: Recorded) -> None:
        self._rows[row.position] = row
        self._unmatched.add(row.position)
        self._by_predecessor.setdefault((row.follows, row.branch), []).append(row)
        if row.matching != DROPPED:
            self._by_key.setdefault(row.key, {})[row.position] = row
            self._by_key_and_branch.pop(row.key, None)
            if self.is_first(row):
                self._first_calls.setdefault(row.branch, []).append(row)

    def remove(self, row: Recorded, owner: Owner, moved: bool = False) -> None:
        self._unmatched.remove(row.position)
        if isinstance(owner, Branch):
            self._owners[row.position] = owner
        if moved:
            self._moved.add(row.position)
        equal = self._by_key[row.key]
        del equal[row.position]
        if not equal:
            del self._by_key[row.key]

    def has(self, key: str) -> bool:
        return key in self._by_key

    def equal_to(self, key: str) -> Iterator[Recorded]:
        return iter(self._by_key.get(key, {}).values())

    def next_in(self, branch: Branch, key: str) -> Recorded | None:
        """The call that was recorded at exactly this place. If `resume` dropped a wait, its replacement comes first."""
        found = [
            row
            for path in branch.paths()
            for row in self._by_predecessor.get((branch.last, path), ())
            if row.key == key and row.position in self._unmatched
        ]
        return min(found, key=lambda row: row.matching == DROPPED, default=None)

    def successor(self, branch: Branch, definition: str) -> Recorded | None:
        """The call of this name that was recorded at exactly this place, whatever its arguments are."""
        rows = (row for path in branch.paths() for row in self._by_predecessor.get((branch.last, path), ()))
        return next((row for row in rows if row.definition == definition and row in self), None)

    def later_in(self, branch: Branch, key: str) -> Recorded | None:
        """The first equal call that this branch has recorded. It is used when the calls before it have changed."""
        if key not in self._by_key_and_branch:
            index = self._by_key_and_branch[key] = {}
            for row in self.equal_to(key):
                index.setdefault(row.branch, []).append(row)
        last = self._rows.get(branch.last)
        for path in (*branch.paths(), *([last.branch] if last else [])):
            for row in self._by_key_and_branch[key].get(path, ()):
                if row.position in self._unmatched and self.owner(row) is branch:
                    return self._earliest_equal(row)
        return None

    def _earliest_equal(self, row: Recorded) -> Recorded:
        """A branch may have taken one equal call from another branch, and then have recorded a second."""
        earlier = row
        while earlier.follows in self._unmatched and earlier.follows not in self._skipped:
            earlier = self._rows[earlier.follows]
            if earlier.key == row.key and earlier.matching != DROPPED:
                row = earlier
        return row

    def skip_those_before(self, row: Recorded) -> None:
        path = row.branch
        while (earlier := self._before(row, path)) and (earlier in self or earlier.position in self._moved):
            if earlier.position in self._skipped:
                return
            self._skipped.add(earlier.position)
            row = earlier

    def is_first(self, row: Recorded) -> bool:
        return self._before(row, row.branch) is None

    def _before(self, row: Recorded, path: str) -> Recorded | None:
        """The call that `row` follows, if that was made in or below the branch at `path`."""
        earlier = self._rows.get(row.follows)
        return earlier if earlier and f"{earlier.branch}/".startswith(f"{path}/") else None

    def is_displaced(self, branch: Branch) -> bool:
        """Whether the history at its position may be another branch's, since it has not made the first call there."""
        return any(
            row.position not in self._skipped if row in self else self._owners.get(row.position) not in (branch, None)
            for row in self._first_calls.get(branch.recorded_path, ())
            if not branch.has_history or row in self
        )

    def is_awaited_by(self, row: Recorded, owner: Owner) -> bool:
        """Whether its owner may still make this call."""
        return not (owner.ended or row.position in self._skipped) if isinstance(owner, Branch) else owner is not None

    def owner(self, row: Recorded) -> Owner:
        """The branch that made the calls before this one, or else the branch at the same position."""
        first = row
        while (earlier := self._before(first, row.branch)) and earlier.position not in self._owners:
            first = earlier
        owner = self._owners.get(first.follows)
        if earlier is not None and owner is not None:
            for _ in range(earlier.branch.count("/") - row.branch.count("/")):  # it follows a gather of its own
                owner = owner.parent or owner
            return owner
        return owner if owner is not None and owner.path == row.branch else self._at(row.branch)

    def _at(self, path: str) -> Owner:
        """The live branch at this recorded position, or the one that has yet to start the branch there."""
        if not path:
            return self._root
        if (task := self._tasks.get(path)) is not None and task.recorded_path == path:
            return task
        group_path, _, index = path.rpartition(".")
        above, _, number = group_path.rpartition("/")
        parent = self._at(above)
        if not isinstance(parent, Branch):
            return parent
        group = parent.tasks if number == TASKS else parent.awaited
        if number == TASKS and (group is None or int(index) >= group.started):
            return parent
        if group is None or group.recorded_path != group_path:
            return parent if number != TASKS and parent.gather_count <= int(number) else None
        if int(index) >= group.started:
            return Unstarted.BRANCH if int(index) < (group.size or 0) else None
        branch = group.running.get(int(index))
        return branch if branch is not None and branch.recorded_path == path else None
