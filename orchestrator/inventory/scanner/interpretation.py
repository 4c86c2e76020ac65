"""The stage after sealing: it extracts the text of each content that has not been interpreted yet."""

from __future__ import annotations

import time
from collections import Counter

from orchestrator.extension import Transaction
from orchestrator.inventory import words
from orchestrator.inventory.interpreters import MAX_BYTES, VERSION, Extraction, Interpreter
from orchestrator.inventory.interpreters.extraction import TOO_LARGE
from orchestrator.inventory.model import TextState
from orchestrator.inventory.scanner.attempt import CHECKPOINT_EVERY, ScanAttempt
from orchestrator.inventory.scanner.hasher import constructor
from orchestrator.inventory.scanner.tree import Tree
from orchestrator.inventory.store import entries, scans, texts
from orchestrator.inventory.store.scans import ScanState
from orchestrator.inventory.walker import walk

# Indexing this many characters holds the write lock about as long as writing a batch of entries does.
_BATCH_CHARACTERS = 500_000


class Interpretation:
    """One attempt at this stage. It skips the contents whose text is stored, so it needs no other state to resume."""

    def __init__(self, attempt: ScanAttempt, tree: Tree) -> None:
        self._attempt, self._tree = attempt, tree
        self._key, self._number = attempt.inventory.key, attempt.scan.revision
        self._hash = constructor(attempt.inventory.algorithm)
        self._passages: list[texts.Passage] = []
        self._texts: dict[bytes, texts.Text] = {}
        self._characters = 0
        self._due = 0.0
        self._counts: Counter[str] = Counter()
        self._changed = 0

    def run(self) -> None:
        attempt = self._attempt
        self._count()
        done, total = 0, self._counts[TextState.PENDING]
        with Interpreter() as interpreter:
            for path, rows in walk(attempt.ledger, self._key, self._number, version=VERSION):
                attempt.step.check()
                for row in entries.typed(entries.Entry, rows):
                    if row.digest is not None and row.text_state is None:
                        self._interpret(interpreter, path, row.name, row.size, row.digest)
                        done += 1
                        attempt.step.progress(done, max(done, total), "files interpreted")
                        self._tick()
        self._commit()
        if self._changed:
            self._tree.require_present(populated=True)
            attempt.note(f"{self._changed:,} files changed or vanished after hashing, and wait for the next scan.")
        self._count()
        attempt.checkpoint(self._finish)

    def _count(self) -> None:
        with self._attempt.ledger.read() as tx:
            self._counts = Counter(entries.count_texts(tx, self._key, self._number, VERSION))

    def _interpret(self, interpreter: Interpreter, path: bytes, name: bytes, size: int, digest: bytes) -> None:
        if digest in self._texts or self._attempt.ledger.query(texts.exists, digest, VERSION):
            return
        if size > MAX_BYTES:
            self._record(digest, TOO_LARGE)
            return
        try:
            data = self._tree.folders.read(path, name, size + 1)
        except OSError:
            data = None
        if data is None or self._hash(data).digest() != digest:
            self._changed += 1
        else:
            self._record(digest, interpreter.extract(data, self._tick))

    def _record(self, digest: bytes, extraction: Extraction) -> None:
        state, text, detail = TextState(extraction.state), extraction.text, extraction.detail
        if state == TextState.PENDING:
            self._attempt.note(f"Some files are still pending. {detail}")
            return
        for number, body in enumerate(words.passages(text) if text else ()):
            self._passages.append(texts.Passage(digest, number, body, words.indexed(body)))
            self._characters += len(body)
            if self._characters >= _BATCH_CHARACTERS:
                self._commit()
                self._attempt.step.check()
        self._texts[digest] = texts.Text(digest, state, detail)
        self._attempt.reads += 1
        self._attempt.interpreted_now += state == TextState.DONE
        self._counts.update({state: 1, TextState.PENDING: -1})

    def _tick(self) -> None:
        self._attempt.step.check()
        if time.monotonic() >= self._due:
            self._commit()

    def _commit(self) -> None:
        if self._texts:
            self._attempt.checkpoint(self._write)
            self._due = time.monotonic() + CHECKPOINT_EVERY
        elif self._passages:
            self._attempt.commit(self._write)
        self._passages, self._texts, self._characters = [], {}, 0

    def _write(self, tx: Transaction) -> None:
        texts.add(tx, VERSION, self._passages, list(self._texts.values()))
        scans.set_interpretation_counts(tx, self._key, self._number, self._counts)

    def _finish(self, tx: Transaction) -> None:
        self._write(tx)
        scans.update_scan(tx, self._attempt.scan.id, state=ScanState.FINISHED)
