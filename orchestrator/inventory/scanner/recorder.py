"""Turns what a scan finds into rows, and commits them in batches, each with a checkpoint."""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

from orchestrator.inventory.scanner.hasher import LEFT_OUT, UNCHANGED, Outcome, same_mtime
from orchestrator.inventory.store.entries import FILE, Batch, Stored, mark

if TYPE_CHECKING:
    from orchestrator.inventory.scanner.attempt import ScanClaim
    from orchestrator.inventory.scanner.pool import Order
    from orchestrator.inventory.scanner.tree import Tree

CHECKPOINT_EVERY = 0.5
# Few enough that other writers never wait long.
_BATCH_ROWS = 5_000


class Recorder:
    """`done_files` and `done_bytes` count what this attempt has dealt with, whether or not it had to read it."""

    def __init__(self, claim: ScanClaim, tree: Tree) -> None:
        self._claim, self._tree = claim, tree
        self._batch = Batch(claim.inventory.key, claim.scan.revision)
        self.first_mark = mark(claim.scan.first_reading, verified=False)
        self._verified_mark = mark(claim.inventory.readings, verified=True)
        # A verification's reading is itself the check of a hash from before.
        self._new_mark = mark(claim.inventory.readings, verified=claim.inventory.purpose == "verification")
        self._files, self._bytes = claim.hashed
        self._due = self._root_due = 0.0
        self._advanced = False
        self.done_files = self.done_bytes = self.trusted = 0

    def receive(self, orders: Sequence[Order], outcomes: Sequence[Outcome], bytes_read: int) -> None:
        self._claim.bytes_read += bytes_read
        self.done_bytes += bytes_read
        self.done_files += len(outcomes)
        self._advanced |= bool(outcomes)
        new_files, new_bytes, before = self._batch.files, 0, self._batch.file_count
        for (_, name, _, _, folder, old), outcome in zip(orders, outcomes, strict=True):
            if old is None and type(outcome) is tuple:
                new_files += folder, name
                new_files += outcome
                new_bytes += outcome[0]
            elif outcome is UNCHANGED:
                self.trusted += 1
                self.done_bytes += old[3]
            else:
                self._revise(folder, name, old, outcome)
        added = self._batch.file_count - before
        self._claim.reads += added
        self._files += added
        self._bytes += new_bytes

    def _revise(self, folder: int, name: bytes, old: Stored | None, outcome: Outcome) -> None:
        if not isinstance(outcome, tuple):
            if outcome is not LEFT_OUT:
                self.keep(folder, old, name, FILE, error=str(outcome))
            elif old:
                self.end(folder, old)
            return
        assert old
        _, since, _, old_size, old_digest, old_stamp, old_mark, _, _ = old
        size, stamp, digest = outcome
        if digest is None:
            self.trusted += 1
            self.done_bytes += size
            self._batch.marked.append((stamp, old_mark, folder, name, since))
            return
        had = old_mark is not None and old_mark >= self.first_mark
        new_mark = self._verified_mark if had or digest == old_digest else self._new_mark
        # A revision shows each file's mtime, so a row that an earlier one uses cannot take another.
        if digest == old_digest and same_mtime(stamp, old_stamp):
            self._batch.marked.append((stamp, new_mark, folder, name, since))
        else:
            self._batch.ended.append((folder, name, since))
            self._batch.others.append((folder, name, size, stamp, digest, FILE, new_mark, None, None))
        self._claim.reads += 1
        self._files += not had
        self._bytes += size - (old_size if had else 0)

    def keep(
        self,
        folder: int,
        old: Stored | None,
        name: bytes,
        kind: int,
        *,
        target: bytes | None = None,
        child: int | None = None,
        error: str | None = None,
    ) -> None:
        """Records anything but a hashed file."""
        if old:
            if (old[2], old[5], old[8]) == (kind, target, error):
                return
            self.end(folder, old)
        self._batch.others.append((folder, name, None, target, None, kind, None, child, error))

    def end(self, folder: int, old: Stored) -> None:
        name, since, _, size, _, _, old_mark, _, _ = old
        self._batch.ended.append((folder, name, since))
        if old_mark is not None and old_mark >= self.first_mark:
            self._files -= 1
            self._bytes -= size

    def commit_if_due(self) -> None:
        now = time.monotonic()
        if len(self._batch) >= _BATCH_ROWS or (self._advanced and now >= self._due):
            self.commit()
        elif now >= self._root_due:
            self._tree.require_present()
            self._root_due = now + CHECKPOINT_EVERY

    def commit(self) -> None:
        batch = self._batch
        if not batch and not self._advanced:
            return
        # Files seem to vanish when their drive does, and that must not be written down.
        self._tree.require_present()
        self._claim.hashed = self._files, self._bytes
        self._claim.checkpoint(lambda tx: batch.write(tx, self._new_mark))
        self._batch = Batch(batch.key, batch.revision)
        self._due, self._advanced = time.monotonic() + CHECKPOINT_EVERY, False
