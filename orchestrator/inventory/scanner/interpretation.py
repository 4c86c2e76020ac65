"""The stage after sealing: gets the text out of each content that has not been interpreted yet."""

from __future__ import annotations

import time
from collections import Counter
from typing import TYPE_CHECKING

from orchestrator.inventory import words
from orchestrator.inventory.interpreters import MAX_BYTES, VERSION, Extraction, Interpreter
from orchestrator.inventory.interpreters.extraction import TOO_LARGE
from orchestrator.inventory.scanner.hasher import constructor
from orchestrator.inventory.scanner.recorder import CHECKPOINT_EVERY
from orchestrator.inventory.store import entries, scans, texts
from orchestrator.inventory.walker import stretches

if TYPE_CHECKING:
    from orchestrator.extension import Transaction
    from orchestrator.inventory.scanner.attempt import ScanClaim
    from orchestrator.inventory.scanner.tree import Tree

# Indexing this much holds the write lock about as long as a batch of entries does.
_BATCH_CHARACTERS = 500_000


class Interpretation:
    """One attempt at it. What is stored is the only record of how far it got, so a resume needs no other."""

    def __init__(self, claim: ScanClaim, tree: Tree) -> None:
        self._claim, self._tree = claim, tree
        self._key, self._number = claim.inventory.key, claim.scan.revision
        self._hash = constructor(claim.inventory.algorithm)
        self._passages: list[texts.Passage] = []
        self._texts: dict[bytes, texts.Text] = {}
        self._characters = 0
        self._due = 0.0
        self._counts: Counter[str] = Counter()
        self._changed = 0

    def run(self) -> None:
        """Also lets go of the scan."""
        claim = self._claim
        self._count()
        done, total = 0, self._counts["pending"]
        with Interpreter(self._pulse) as interpreter:
            for path, rows in stretches(claim.ledger, self._key, self._number, version=VERSION):
                claim.step.check()
                for name, _, size, digest, _, _, _, state in rows:
                    if digest is not None and state is None:
                        self._interpret(interpreter, path, name, size, digest)
                        done += 1
                        claim.step.progress(done, max(done, total), "files interpreted")
                        self._pulse()
        self._commit()
        if self._changed:
            self._tree.require_present(populated=True)
            claim.note(f"{self._changed:,} files changed or went after they were hashed, and wait for the next scan.")
        self._count()
        claim.checkpoint(self._finish)

    def _count(self) -> None:
        with self._claim.ledger.read() as tx:
            self._counts = Counter(entries.count_texts(tx, self._key, self._number, VERSION))

    def _interpret(self, interpreter: Interpreter, path: bytes, name: bytes, size: int, digest: bytes) -> None:
        with self._claim.ledger.read() as tx:
            if digest in self._texts or texts.state_of(tx, digest, VERSION):
                return
        if size > MAX_BYTES:
            self._keep(digest, TOO_LARGE)
            return
        try:
            data = self._tree.folders.read(path, name, size + 1)
        except OSError:
            data = None
        if data is None or self._hash(data).digest() != digest:
            self._changed += 1
        else:
            self._keep(digest, interpreter.extract(data))

    def _keep(self, digest: bytes, extraction: Extraction) -> None:
        state, text, detail = extraction
        if state == "pending":
            self._claim.note(f"Some files are still pending. {detail}")
            return
        for number, body in enumerate(words.passages(text) if text else ()):
            self._passages.append((digest, number, body, words.indexed(body)))
            self._characters += len(body)
            if self._characters >= _BATCH_CHARACTERS:
                self._commit()
                self._claim.step.check()
        self._texts[digest] = digest, state, detail
        self._claim.reads += 1
        self._claim.interpreted_now += state == "done"
        self._counts.update({state: 1, "pending": -1})

    def _pulse(self) -> None:
        self._claim.step.check()
        if time.monotonic() >= self._due:
            self._commit()

    def _commit(self) -> None:
        if self._texts:
            self._claim.checkpoint(self._write)
            self._due = time.monotonic() + CHECKPOINT_EVERY
        elif self._passages:
            self._claim.commit(self._write)
        self._passages, self._texts, self._characters = [], {}, 0

    def _write(self, tx: Transaction) -> None:
        texts.add(tx, VERSION, self._passages, list(self._texts.values()))
        scans.count_interpretation(tx, self._key, self._number, dict(self._counts))

    def _finish(self, tx: Transaction) -> None:
        self._write(tx)
        scans.change_scan(tx, self._claim.scan.id, state="finished", holder=None)
