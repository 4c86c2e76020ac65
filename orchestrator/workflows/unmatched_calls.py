"""The recorded calls that a replay has not made yet, and the live branch that each is waiting for.

Each recorded call names its branch and the call that it follows, so the calls of one branch form a chain.
"""

from __future__ import annotations

import enum
from collections.abc import Iterator

from orchestrator.ledger.history import Recorded
from orchestrator.workflows.branches import Branch


class Unstarted(enum.Enum):
    """The owner of a call whose branch a `gather`'s limit has not let start yet."""

    BRANCH = enum.auto()


Owner = Branch | Unstarted | None


class Unmatched:
    def __init__(self, root: Branch) -> None:
        self._root = root
        self._rows: dict[int, Recorded] = {}  # by position, the matched ones too
        self._left: set[int] = set()
        self._by_key: dict[str, dict[int, Recorded]] = {}
        self._by_predecessor: dict[tuple[int, str], list[Recorded]] = {}
        self._by_key_and_branch: dict[str, dict[str, list[Recorded]]] = {}  # made when first needed
        self._firsts: dict[str, list[Recorded]] = {}
        self._owners: dict[int, Branch] = {}  # of the matched calls, unless that branch has yet to start
        self._lent: set[int] = set()  # matched calls that went to another branch than their owner
        self._passed: set[int] = set()  # calls that their branch has gone past

    def __bool__(self) -> bool:
        return bool(self._by_key)

    def __contains__(self, row: Recorded) -> bool:
        return row.position in self._left

    def add(self, row: Recorded) -> None:
        self._rows[row.position] = row
        self._left.add(row.position)
        self._by_predecessor.setdefault((row.follows, row.branch), []).append(row)
        if row.matching != "dropped":
            self._by_key.setdefault(row.key, {})[row.position] = row
            self._by_key_and_branch.pop(row.key, None)
            if self.is_first(row):
                self._firsts.setdefault(row.branch, []).append(row)

    def remove(self, row: Recorded, owner: Owner, lent: bool = False) -> None:
        self._left.remove(row.position)
        if isinstance(owner, Branch):
            self._owners[row.position] = owner
        if lent:
            self._lent.add(row.position)
        equal = self._by_key[row.key]
        del equal[row.position]
        if not equal:
            del self._by_key[row.key]

    def has(self, key: str) -> bool:
        return key in self._by_key

    def equal_to(self, key: str) -> Iterator[Recorded]:
        return iter(self._by_key.get(key, {}).values())

    def next_in(self, branch: Branch, key: str) -> Recorded | None:
        """The call that was recorded in this very place. A wait that `resume` dropped comes after its replacement."""
        found = [
            row
            for path in branch.paths()
            for row in self._by_predecessor.get((branch.last, path), ())
            if row.key == key and row.position in self._left
        ]
        return min(found, key=lambda row: row.matching == "dropped", default=None)

    def successor(self, branch: Branch, definition: str) -> Recorded | None:
        """The call of this name that was recorded in this very place, whatever its arguments."""
        rows = (row for path in branch.paths() for row in self._by_predecessor.get((branch.last, path), ()))
        return next((row for row in rows if row.definition == definition and row in self), None)

    def later_in(self, branch: Branch, key: str) -> Recorded | None:
        """The first equal call that this branch has recorded, if the calls before it have changed."""
        if key not in self._by_key_and_branch:
            index = self._by_key_and_branch[key] = {}
            for row in self.equal_to(key):
                index.setdefault(row.branch, []).append(row)
        last = self._rows.get(branch.last)
        for path in (*branch.paths(), *([last.branch] if last else [])):
            for row in self._by_key_and_branch[key].get(path, ()):
                if row.position in self._left and self.owner(row) is branch:
                    return self._earliest_equal(row)
        return None

    def _earliest_equal(self, row: Recorded) -> Recorded:
        """A branch may have taken one equal call from another branch, and then have recorded a second."""
        earlier = row
        while earlier.follows in self._left and earlier.follows not in self._passed:
            earlier = self._rows[earlier.follows]
            if earlier.key == row.key and earlier.matching != "dropped":
                row = earlier
        return row

    def pass_over_those_before(self, row: Recorded) -> None:
        path = row.branch
        while (earlier := self._before(row, path)) and (earlier in self or earlier.position in self._lent):
            if earlier.position in self._passed:
                return
            self._passed.add(earlier.position)
            row = earlier

    def is_first(self, row: Recorded) -> bool:
        return self._before(row, row.branch) is None

    def _before(self, row: Recorded, path: str) -> Recorded | None:
        """The call that `row` follows, if that was made in or below the branch at `path`."""
        earlier = self._rows.get(row.follows)
        return earlier if earlier and f"{earlier.branch}/".startswith(f"{path}/") else None

    def is_displaced(self, branch: Branch) -> bool:
        """Whether the history at its position begins with a call that it has not made, and so may be another's."""
        return any(
            row.position not in self._passed if row in self else self._owners.get(row.position) not in (branch, None)
            for row in self._firsts.get(branch.home, ())
            if not branch.has_history or row in self
        )

    def is_awaited_by(self, row: Recorded, owner: Owner) -> bool:
        """Whether its owner may yet make this call."""
        return owner is Unstarted.BRANCH or (owner is not None and not owner.ended and row.position not in self._passed)

    def owner(self, row: Recorded) -> Owner:
        """The branch that made the calls before this one; failing that, the branch at the same position."""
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
        """The live branch at this recorded position, or the one that has yet to reach the `gather` there."""
        if not path:
            return self._root
        gather, _, index = path.rpartition(".")
        above, _, number = gather.rpartition("/")
        parent = self._at(above)
        if not isinstance(parent, Branch):
            return parent
        gathering = parent.awaited
        if gathering is None or gathering.home != gather:
            return parent if parent.gathers <= int(number) else None
        if int(index) >= gathering.started:
            return Unstarted.BRANCH if int(index) < len(gathering.request.arguments) else None
        branch = gathering.running.get(int(index))
        return branch if branch is not None and branch.home == path else None
