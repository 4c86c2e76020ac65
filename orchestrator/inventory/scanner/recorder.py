"""Turns what a scan finds into rows, and commits them in batches, each with a checkpoint."""

from __future__ import annotations

import time
from collections.abc import Sequence

from orchestrator.inventory.scanner.attempt import CHECKPOINT_EVERY, ScanAttempt
from orchestrator.inventory.scanner.hasher import LEFT_OUT, UNCHANGED, Outcome, same_mtime
from orchestrator.inventory.scanner.pool import FileRequest
from orchestrator.inventory.scanner.tree import Tree
from orchestrator.inventory.store.entries import Batch, CurrentEntry, EntryKind, mark

# Small enough that other writers never wait long for a commit.
_BATCH_ROWS = 5_000


class Recorder:
    """`done_files` and `done_bytes` count what this attempt has handled, including files that it did not read."""

    def __init__(self, attempt: ScanAttempt, tree: Tree) -> None:
        self._attempt, self._tree = attempt, tree
        self._batch = Batch(attempt.inventory.key, attempt.scan.revision)
        self.first_mark = mark(attempt.scan.first_reading)
        self._verified_mark = mark(attempt.inventory.readings, verified=True)
        self._new_mark = mark(attempt.inventory.readings)
        self._commit_due = self._root_check_due = 0.0
        self._advanced = False
        self.done_files = self.done_bytes = self.trusted = 0

    def receive(self, requests: Sequence[FileRequest], outcomes: Sequence[Outcome], bytes_read: int) -> None:
        self._attempt.bytes_read += bytes_read
        self.done_bytes += bytes_read
        self.done_files += len(outcomes)
        self._advanced |= bool(outcomes)
        new_files, new_bytes, before = self._batch.new_files, 0, self._batch.new_file_count
        for (_, name, trusted_size, _, folder, old), outcome in zip(requests, outcomes, strict=True):
            if type(outcome) is tuple:
                if old is None:
                    new_files += folder, name
                    new_files += outcome
                    new_bytes += outcome[0]
                else:
                    self._update_file(folder, old, outcome)
            elif outcome is UNCHANGED:
                self.trusted += 1
                self.done_bytes += trusted_size or 0
            elif outcome is not LEFT_OUT:
                self.record(folder, name, old, EntryKind.FILE, error=str(outcome))
            elif old:
                self.remove(folder, old)
        added = self._batch.new_file_count - before
        self._attempt.reads += added
        self._attempt.files += added
        self._attempt.bytes += new_bytes

    def _update_file(self, folder: int, old: CurrentEntry, outcome: tuple[int, bytes, bytes | None]) -> None:
        size, stamp, digest = outcome
        if digest is None:
            self.trusted += 1
            self.done_bytes += size
            self._batch.mark_file(folder, old, stamp, old.mark)
            return
        counted = old.mark is not None and old.mark >= self.first_mark
        same_content = digest == old.digest
        new_mark = self._verified_mark if counted or same_content else self._new_mark
        # A revision shows each file's mtime, so a new mtime needs a new row.
        if same_content and same_mtime(stamp, old.stamp):
            self._batch.mark_file(folder, old, stamp, new_mark)
        else:
            self._batch.replace_file(folder, old, size, stamp, digest, new_mark)
        self._attempt.reads += 1
        self._attempt.files += not counted
        self._attempt.bytes += size - (old.size if counted else 0)

    def record(
        self,
        folder: int,
        name: bytes,
        old: CurrentEntry | None,
        kind: EntryKind,
        *,
        target: bytes | None = None,
        child: int | None = None,
        error: str | None = None,
    ) -> None:
        """Records an entry that has no hash, unless `old` already says the same."""
        if old:
            if (old.kind, old.stamp, old.error) == (kind, target, error):
                return
            self.remove(folder, old)
        self._batch.add(folder, name, kind, target, child, error)

    def remove(self, folder: int, old: CurrentEntry) -> None:
        self._batch.end(folder, old)
        if old.mark is not None and old.mark >= self.first_mark:
            self._attempt.files -= 1
            self._attempt.bytes -= old.size

    def commit_if_due(self) -> None:
        now = time.monotonic()
        if len(self._batch) >= _BATCH_ROWS or (self._advanced and now >= self._commit_due):
            self.commit()
        elif now >= self._root_check_due:
            self._tree.require_present()
            self._root_check_due = now + CHECKPOINT_EVERY

    def commit(self) -> None:
        attempt, batch = self._attempt, self._batch
        if not batch and not self._advanced:
            return
        # When a drive is unplugged, its files look deleted. That must not be recorded.
        self._tree.require_present()
        attempt.checkpoint(lambda tx: batch.write(tx, self._new_mark))
        self._batch = Batch(attempt.inventory.key, attempt.scan.revision)
        self._commit_due, self._advanced = time.monotonic() + CHECKPOINT_EVERY, False
