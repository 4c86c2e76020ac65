"""Brings an open scan's rows into line with the folder: first what it has not seen, and then what it had."""

from __future__ import annotations

import os
import stat
import time
from collections.abc import Iterator

from orchestrator.inventory.scanner.attempt import ScanClaim
from orchestrator.inventory.scanner.hasher import inode_in, is_gone, reason
from orchestrator.inventory.scanner.pool import TASK_FILES, HasherPool, Order
from orchestrator.inventory.scanner.recorder import Recorder
from orchestrator.inventory.scanner.size_estimate import Survey
from orchestrator.inventory.scanner.tree import DIRECTORY_SUFFIX, OTHER_SUFFIX, Tree
from orchestrator.inventory.store import entries, scans
from orchestrator.inventory.store.entries import DIRECTORY, PAGE, ROOT, SPECIAL, SYMLINK, Stored, mark
from orchestrator.inventory.walker import Paths

_PULSE_EVERY = 0.02
# A file that was saved by renaming has a new inode too. This many, with none left as it was, are no coincidence.
_INODES_FOR_A_REMOUNT = 20
_NOT_FILES = DIRECTORY_SUFFIX + OTHER_SUFFIX

# A visit to one folder yields the visits to those inside it: folders may be nested deeper than Python's stack.
Visit = Iterator["Visit"]


def _run(visit: Visit) -> None:
    stack = [visit]
    while stack:
        inner = next(stack[-1], None)
        if inner is None:
            stack.pop()
        else:
            stack.append(inner)


class Acquisition:
    """One attempt's reading of the folder. A fresh scan and a resumed one take the same path."""

    def __init__(self, claim: ScanClaim, tree: Tree, expected_bytes: int | None) -> None:
        self._claim, self._tree = claim, tree
        self._key = claim.inventory.key
        self._by_stat = claim.scan.verify == "stat"
        self._expected_bytes = expected_bytes
        self._recorder = Recorder(claim, tree)
        self._survey = Survey(tree, claim.scan.rules.max_size)
        self._task: list[Order] = []
        self._next_pulse = 0.0
        with claim.ledger.read() as tx:
            self._last_folder = entries.last_folder(tx, self._key)
        self._pool = HasherPool(
            tree.fd,
            claim.inventory.algorithm,
            max_size=claim.scan.rules.max_size,
            ignore_inodes=self._by_stat and self._inodes_changed(),
            receive=self._recorder.receive,
            pulse=self._pulse,
        )

    def run(self) -> None:
        first, now = self._claim.scan.first_reading, self._claim.inventory.readings
        resumed = self._claim.hashed[0] > 0
        with self._pool:
            _run(self._visit(ROOT, b"", self._tree.root_names(self._pulse), self._stored(ROOT)))
            # Those that still need their bytes read go first, so that each attempt gets nearer the end.
            for verified in (False, True) if resumed else ():
                marks = range(mark(first, verified=verified), mark(now, verified=False), 2)
                self._check_again(marks, by_stat=verified or self._by_stat)
            self._hand_over()
            self._pool.drain()
        if self._by_stat and self._recorder.trusted:
            self._claim.note(
                f"Trusted the unchanged metadata of {self._recorder.trusted:,} files, without reading them."
            )
        self._recorder.commit()

    def _visit(self, folder: int, path: bytes, names: Iterator[bytes], stored: Iterator[Stored]) -> Visit:
        """Goes through the sorted names on disk and in the ledger side by side."""
        first_mark, revision, by_stat = self._recorder.first_mark, self._claim.scan.revision, self._by_stat
        waiting = next(stored, None)
        for listed in names:
            is_file = listed[-1] not in _NOT_FILES
            name = listed if is_file else listed.removesuffix(OTHER_SUFFIX)
            old = None
            while waiting is not None and waiting[0] <= name:
                if waiting[0] == name:
                    old = waiting
                else:
                    yield self._remove(folder, waiting)
                waiting = next(stored, None)
            if not is_file:
                if name.endswith(DIRECTORY_SUFFIX):
                    yield self._enter(folder, path, name, old)
                else:
                    self._record_other(folder, path, name, old)
                continue
            if old is None or old[6] is None:
                self._task.append((path, name, None, None, folder, old))
            elif old[6] >= first_mark:
                continue
            # A row of this revision with an earlier mark is from a scan that was given up, and is never trusted.
            elif by_stat and old[1] != revision:
                self._task.append((path, name, old[3], old[5], folder, old))
            else:
                self._task.append((path, name, None, None, folder, old))
            if len(self._task) >= TASK_FILES:
                self._hand_over()
        while waiting is not None:
            yield self._remove(folder, waiting)
            waiting = next(stored, None)

    def _enter(self, folder: int, path: bytes, name: bytes, old: Stored | None) -> Visit:
        self._pulse()
        error = None
        try:
            names = self._tree.names(path + name, self._pulse)
        except OSError as failure:
            names, error = (None, None) if is_gone(failure) else (iter(()), reason(failure))
        if names is None:
            if old:
                yield self._remove(folder, old)
            return
        if not old:
            self._last_folder += 1
        child = old[7] if old else self._last_folder
        self._recorder.keep(folder, old, name, DIRECTORY, child=child, error=error)
        yield self._visit(child, path + name, names, self._stored(child) if old else iter(()))

    def _remove(self, folder: int, old: Stored) -> Visit:
        # What is inside ends first, so that no interruption leaves rows in a folder that nothing leads to.
        if old[7] is not None:
            yield self._visit(old[7], b"", iter(()), self._stored(old[7]))
        self._recorder.end(folder, old)
        self._pulse()

    def _record_other(self, folder: int, path: bytes, name: bytes, old: Stored | None) -> None:
        try:
            fd = self._tree.folders.open(path)
            if stat.S_ISLNK(os.lstat(name, dir_fd=fd).st_mode):
                self._recorder.keep(folder, old, name, SYMLINK, target=os.readlink(name, dir_fd=fd))
            else:
                self._recorder.keep(folder, old, name, SPECIAL)
        except OSError as error:
            if not is_gone(error):
                self._recorder.keep(folder, old, name, SPECIAL, error=reason(error))
            elif old:
                self._recorder.end(folder, old)
        self._pulse()

    def _stored(self, folder: int) -> Iterator[Stored]:
        after = b""
        while True:
            with self._claim.ledger.read() as tx:
                rows = entries.stored(tx, self._key, folder, after)
            yield from rows
            if len(rows) < PAGE:
                return
            after = rows[-1][0]
            self._pulse()

    def _marked(self, marks: range) -> Iterator[tuple[int, bytes, Stored]]:
        paths, after = Paths(self._key), (ROOT, b"")
        while True:
            with self._claim.ledger.read() as tx:
                rows = entries.stored_files(tx, self._key, after, marks)
                located = [(row[-1], paths.of(tx, row[-1]), row[:-1]) for row in rows]
            yield from located
            if len(rows) < PAGE:
                return
            after = rows[-1][-1], rows[-1][0]

    def _check_again(self, marks: range, *, by_stat: bool) -> None:
        # Rows that the listing has just ended must not be found.
        self._recorder.commit()
        for folder, path, old in self._marked(marks):
            self._task.append((path, old[0], old[3], old[5] if by_stat else None, folder, old))
            if len(self._task) >= TASK_FILES:
                self._hand_over()

    def _hand_over(self) -> None:
        if self._task:
            task, self._task = self._task, []
            self._pool.submit(task)

    def _pulse(self) -> None:
        self._recorder.commit_if_due()
        if (now := time.monotonic()) < self._next_pulse:
            return
        self._next_pulse = now + _PULSE_EVERY
        self._pool.collect()
        self._survey.advance()
        done = self._recorder.done_bytes
        total = self._expected_bytes if self._survey.total is None else self._survey.total
        self._claim.step.progress(done, total and max(done, total), f"{self._recorder.done_files:,} files")

    def _inodes_changed(self) -> bool:
        """Whether a move or a remount has given every file another inode. Usually the first file says no."""
        claim = self._claim
        if not claim.scan.inodes_changed:
            changed = 0
            for _, path, old in self._marked(range(mark(0, verified=False), 2**31)):
                claim.step.check()
                try:
                    inode = os.lstat(old[0], dir_fd=self._tree.folders.open(path)).st_ino
                except OSError:
                    continue
                if inode == inode_in(old[5]):
                    return False
                changed += 1
            if changed < (1 if claim.inventory.root_identity != self._tree.identity else _INODES_FOR_A_REMOUNT):
                return False
            claim.commit(lambda tx: scans.change_scan(tx, claim.scan.id, inodes_changed=1))
        claim.note("Every inode has changed, as after a move or a remount, so only size and mtime were compared.")
        return True
