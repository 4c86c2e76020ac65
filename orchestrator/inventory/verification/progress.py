"""Commits a verification's results in stretches, and finds those that still hold after an interruption.

A file that matches leaves no row. Each stretch has one fingerprint for all of its paths, which covers what was expected
and the metadata that was found. If any of that has changed, the stretch is read again.
"""

from __future__ import annotations

import hashlib
import logging
import marshal
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from operator import attrgetter

from orchestrator.extension import Transaction
from orchestrator.inventory.comparison import Pair
from orchestrator.inventory.scanner.attempt import CHECKPOINT_EVERY, ScanAttempt
from orchestrator.inventory.scanner.tree import Tree
from orchestrator.inventory.scratch import Sorted
from orchestrator.inventory.store import stretches
from orchestrator.inventory.store.differences import Finding
from orchestrator.inventory.store.stretches import Stretch
from orchestrator.inventory.verification import disk
from orchestrator.inventory.verification.baselines import Baseline, Result
from orchestrator.inventory.versions import Version
from orchestrator.wording import shown

logger = logging.getLogger("orchestrator.inventory")

# Small enough that other writers never wait long for a commit.
_LONGEST_STRETCH = 5_000
_MOST_ANNOUNCED = 1_000


def _fingerprint(pairs: Iterable[Pair]) -> bytes:
    facts = [(path, old and (old.digest or old.stamp), disk.without_digest(new)) for path, old, new, _ in pairs]
    return hashlib.sha256(marshal.dumps(facts, 2)).digest()[:16]  # this version depends on the values alone


class Progress:
    """`paths` and `files_read` count this attempt's work. `skipped_bytes` counts what it did not have to read again."""

    def __init__(self, attempt: ScanAttempt, tree: Tree, baseline: Baseline, max_size: int | None) -> None:
        self._attempt, self._tree, self._baseline, self._max_size = attempt, tree, baseline, max_size
        with attempt.ledger.read() as tx:
            self._position = stretches.last_position(tx, attempt.scan.id)
            attempt.files, attempt.bytes, _ = stretches.totals(tx, attempt.scan.id)
        self._results: list[Result] = []
        self._due = time.monotonic() + CHECKPOINT_EVERY
        self._announced = 0
        self.paths = self.files_read = self.skipped_bytes = 0

    def add(self, pair: Pair) -> None:
        self._results.append((pair, self._baseline.finding(pair)))
        self.paths += 1
        if len(self._results) >= _LONGEST_STRETCH:
            self._announce(self.commit())

    def commit_if_due(self) -> None:
        if time.monotonic() >= self._due:
            self._announce(self.commit())

    def commit(self) -> list[Finding]:
        """Ends the stretch, and returns its findings."""
        # When a drive is unplugged, its files look deleted. That must not be recorded.
        self._tree.require_present()
        attempt, results, self._results = self._attempt, self._results, []
        findings = [finding for _, finding in results if finding]
        if results:
            stretch = self._stretch_of(results)
            attempt.reads += stretch.paths
            attempt.files += stretch.files
            attempt.bytes += stretch.bytes

            def write(tx: Transaction) -> None:
                stretches.add(tx, attempt.scan.id, stretch, findings)
                self._baseline.keep(tx, results)

            attempt.checkpoint(write)
        self._due = time.monotonic() + CHECKPOINT_EVERY
        return findings

    def _stretch_of(self, results: list[Result]) -> Stretch:
        pairs = [pair for pair, _ in results]
        hashed = [(found.size, finding) for (_, _, found, _), finding in results if found and found.digest]
        size, matched = sum(size for size, _ in hashed), sum(finding is None for _, finding in hashed)
        self._position += 1
        return Stretch(self._position, pairs[0][0], len(pairs), _fingerprint(pairs), len(hashed), size, matched)

    def _announce(self, findings: list[Finding]) -> None:
        """Logs findings while the reading goes on. An added file can wait, since it may turn out to be a moved one."""
        urgent = (one for one in findings if one.change != "added" and not self._baseline.tolerates(one))
        for finding in islice(urgent, _MOST_ANNOUNCED - self._announced):
            self._announced += 1
            logger.warning("found so far: %s %s", "suspect" if finding.suspect else finding.change, shown(finding.path))

    def not_yet_verified(self, pairs: Iterator[Pair], tick: Callable[[], None]) -> Iterator[Pair | None]:
        """Leaves out the stretches that still hold, and yields None in place of each. The others are deleted."""
        attempt = self._attempt
        with attempt.ledger.read() as tx:
            earlier = Sorted(stretches.of_scan(tx, attempt.scan.id), attrgetter("first_path"))
        ahead: deque[Pair] = deque()
        for stretch in earlier:
            while pair := (ahead.popleft() if ahead else next(pairs, None)):
                if pair[0] >= stretch.first_path:
                    ahead.appendleft(pair)
                    break
                yield pair
            ahead += islice(pairs, max(stretch.paths - len(ahead), 0))
            if _fingerprint(map(self._as_it_is_now, islice(ahead, stretch.paths))) == stretch.fingerprint:
                ahead = deque(islice(ahead, stretch.paths, None))
                self.skipped_bytes += stretch.bytes
                yield None
            else:
                self._tree.require_present()
                attempt.commit(partial(stretches.delete, scan=attempt.scan.id, position=stretch.position))
                attempt.files -= stretch.files
                attempt.bytes -= stretch.bytes
            tick()
        yield from ahead
        yield from pairs

    def _as_it_is_now(self, pair: Pair) -> Pair:
        path, expected, found, source = pair
        now: Version | None = disk.metadata(self._tree, path) if found is disk.UNREAD else found
        too_large = now and self._max_size is not None and (now.size or 0) > self._max_size
        return path, expected, None if too_large else now, source
