"""What a verification compares the folder with: a revision and its last good hashes, or a manifest."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from operator import attrgetter, itemgetter
from pathlib import Path
from typing import Any

from orchestrator.errors import Fail
from orchestrator.extension import Ledger, Transaction
from orchestrator.inventory import fixity, targets
from orchestrator.inventory.comparison import Item, Pair, aligned, joined
from orchestrator.inventory.manifests.entries import DIGEST_BYTES
from orchestrator.inventory.manifests.formats import read_manifest
from orchestrator.inventory.scanner.hasher import distrusted, same_mtime
from orchestrator.inventory.scanner.tree import Tree
from orchestrator.inventory.scratch import Sorted
from orchestrator.inventory.store import entries, scans
from orchestrator.inventory.store.differences import Finding
from orchestrator.inventory.store.entries import StoredEntry
from orchestrator.inventory.store.fixity import Record, of_inventory
from orchestrator.inventory.verification import disk
from orchestrator.inventory.verification.plan import Plan
from orchestrator.inventory.versions import UNREADABLE, Version, change_between, digest_of, version_of
from orchestrator.inventory.walker import Walker

Tick = Callable[[], None]
Result = tuple[Pair, Finding | None]  # a pair whose file has been read, and how its two sides differ
_Known = tuple[bytes, StoredEntry | None, Record | None]


class Baseline(ABC):
    def __init__(self, plan: Plan) -> None:
        self._plan, self.part = plan, plan.part()

    @abstractmethod
    def pairs(self, tree: Tree, tick: Tick) -> Iterator[Pair]:
        """Yields, in path order, what is expected beside what is on disk."""

    @abstractmethod
    def finding(self, pair: Pair) -> Finding | None: ...

    def keep(self, tx: Transaction, results: Sequence[Result]) -> None:  # noqa: B027
        """Stores what should outlast the verification."""

    def tolerates(self, finding: Finding) -> bool:
        added, missing = self._plan.scope.ignore_added, self._plan.scope.ignore_missing
        tolerated = {"added": added, "removed": missing, "moved": added and missing}
        return not finding.suspect and tolerated.get(finding.change, False)


class RevisionBaseline(Baseline):
    """Each pair carries the path's row and its record, of which either may be None."""

    def __init__(self, plan: Plan, ledger: Ledger) -> None:
        super().__init__(plan)
        self._ledger = ledger
        self.inventory, self.revision = ledger.query(targets.require_sealed, plan.inventory or "", plan.revision)

    def _known(self, tick: Tick) -> Iterator[_Known]:
        key, number = self.inventory.key, self.revision.number
        fixity.examine(self._ledger, key, tick)
        with self._ledger.read() as tx:
            # The records are about the last revision. An earlier one is compared as it was sealed.
            apply = self._plan.own or number == scans.last_revision(tx, key)
            records = Sorted(of_inventory(tx, key) if apply else (), attrgetter("path"))

        def rows() -> Iterator[tuple[bytes, StoredEntry]]:
            for folder, chunk in Walker(key, number, entries.stored_page).chunks(self._ledger):
                tick()
                yield from [(folder + row.name, row) for row in chunk if row.child is None or row.error]

        for path, located, record in joined(rows(), records):
            if self.part.covers(path):
                yield path, located[1] if located else None, record

    def pairs(self, tree: Tree, tick: Tick) -> Iterator[Pair]:
        items = ((path, _good(row, record), (row, record)) for path, row, record in self._known(tick))
        own_mark = self._plan.reading and entries.verification_mark(self._plan.reading)
        for path, good, found, known in aligned(items, disk.listing(tree, self.part.covers, tick)):
            # What was read before an interruption is marked, and need not be read again if it is unchanged.
            if found is disk.UNREAD and own_mark and known and known[0] and known[0].mark == own_mark:
                read = version_of(known[0])
                found = read if disk.is_unchanged(tree, path, read) else found
            yield path, good, found, known

    def least_recent_first(self, tree: Tree, tick: Tick) -> tuple[int, Iterator[Pair]]:
        """Returns the number of hashed files that this verification has not read yet, and those files."""
        assert self._plan.reading

        def due() -> Iterator[tuple[int, bytes, Any, Record | None]]:
            for path, row, record in self._known(tick):
                if not _has_hash(row, record):
                    continue
                reading = record.reading if record else entries.reading_in(row.mark) if row else 0
                if record and _may_be_restored(tree, record):
                    reading = -1
                if reading < (self._plan.reading or 0):
                    yield reading, path, row and tuple(row), record

        def pair(_: int, path: bytes, columns: Any, record: Record | None) -> Pair:
            row = columns and StoredEntry._make(columns)
            return path, _good(row, record), disk.UNREAD, (row, record)

        in_order = Sorted(due(), itemgetter(0))
        return in_order.count, (pair(*each) for each in in_order)

    def other_pairs(self, tree: Tree, tick: Tick) -> Iterator[Pair]:
        """Yields what `least_recent_first` leaves out: new files, links, and what has no hash."""
        return (pair for pair in self.pairs(tree, tick) if not (pair[3] and _has_hash(*pair[3])))

    def finding(self, pair: Pair) -> Finding | None:
        path, good, found, known = pair
        # A suspect here says nothing about a copy elsewhere.
        was_suspect = self._plan.own and bool(known and known[1] and known[1].suspect)
        return fixity.finding(path, good, found, was_suspect)

    def keep(self, tx: Transaction, results: Sequence[Result]) -> None:
        if self._plan.reading is None:
            return
        read, seen = [], []
        for (path, _, found, known), finding in results:
            row, record = known or (None, None)
            if row and row.digest:
                same = found and found.digest == row.digest and same_mtime(found.stamp, row.stamp)
                read.append((row, found.stamp if found and same else distrusted(row.stamp)))
            if record or (finding and not self.tolerates(finding)):
                seen.append((path, found))
        scans.lock(tx, self.inventory.key)
        inventory = targets.require(tx, self.inventory.id)
        entries.mark_verified(tx, inventory.key, self._plan.reading, read)
        fixity.observe(tx, inventory, seen)


def _good(row: StoredEntry | None, record: Record | None) -> Version | None:
    return record.good if record else version_of(row) if row else None


def _has_hash(row: StoredEntry | None, record: Record | None) -> bool:
    return bool((row and row.digest) or (record and digest_of(record.good)))


def _may_be_restored(tree: Tree, record: Record) -> bool:
    """Returns whether a damaged file has been written since it was read. It should not have to wait for its turn."""
    return bool(record.change) and record.found != UNREADABLE and not disk.is_unchanged(tree, record.path, record.found)


class ManifestBaseline(Baseline):
    """A file is hashed with all of the manifest's algorithms, and the digests are joined.

    Each pair carries the digests that are listed for its path, each with the place where it should be in that whole.
    """

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        self.manifest = read_manifest(Path(plan.manifest or ""), plan.root, plan.scope.hash)
        self._prefix = self.manifest.scope(plan.root)
        self._starts: dict[str, int] = {}
        for algorithm in plan.algorithm.split("+"):
            self._starts[algorithm] = sum(DIGEST_BYTES[earlier] for earlier in self._starts)
        self._first_length = DIGEST_BYTES[next(iter(self._starts))]
        # `sha256sum * > SUMS` lists the manifest itself, with a hash that cannot be right.
        self._itself = os.path.relpath(os.path.realpath(os.fsencode(self.manifest.path)), plan.root)

    def _covers(self, path: bytes) -> bool:
        return path.startswith(self._prefix) and path != self._itself and self.part.covers(path)

    def _listed(self, tick: Tick) -> Iterator[tuple[bytes, int, bytes]]:
        for count, entry in enumerate(self.manifest.entries_under(self._plan.root)):
            if not count & 1023:
                tick()
            if entry.algorithm not in self._starts:
                raise Fail(f"{self.manifest.path} has changed since the verification began")
            if entry.path != self._itself and self.part.covers(entry.path):
                yield entry.path, self._starts[entry.algorithm], entry.digest

    def _items(self, tick: Tick) -> Iterator[Item]:
        for path, lines in groupby(Sorted(self._listed(tick), itemgetter(0)), itemgetter(0)):
            listed = sorted(line[1:] for line in lines)
            yield path, disk.UNREAD._replace(digest=b"".join(digest for _, digest in listed)), listed

    def pairs(self, tree: Tree, tick: Tick) -> Iterator[Pair]:
        return aligned(self._items(tick), disk.listing(tree, self._covers, tick), lists_links=False)

    def finding(self, pair: Pair) -> Finding | None:
        path, expected, found, listed = pair
        whole = digest_of(found)
        if listed and whole:
            wrong = ((whole[start : start + len(digest)], digest) for start, digest in listed)
            return next(
                (Finding("changed", path, None, *digests) for digests in wrong if digests[0] != digests[1]), None
            )
        change = change_between(expected, found)
        return change and Finding(change, path, None, whole and whole[: self._first_length], listed and listed[0][1])
