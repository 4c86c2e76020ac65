"""This process's own generation: a file lock that proves that it is alive, and a row that others can read."""

from __future__ import annotations

import contextlib
import errno
import os
from collections.abc import Callable, Collection

from orchestrator.errors import LedgerError, LedgerUnavailable
from orchestrator.ledger import Ledger, Transaction, generations
from orchestrator.ledger.ownership import ExitReason
from orchestrator.ledger.states import GenerationState
from orchestrator.system import OUT_OF_DESCRIPTORS, FileLock, restore_lock, sync


class Generation:
    def __init__(
        self,
        ledger: Ledger,
        lease: float,
        serves: Collection[str],
        foreground: bool,
        also: Callable[[Transaction, int], None] | None = None,
        earlier_shapes: Collection[int] = (),
    ) -> None:
        """Registers a new generation. `also` runs in the same commit; if it raises, nothing is stored."""
        self._ledger = ledger
        self._lock = FileLock(ledger.home / "locks" / f"generation-{os.urandom(8).hex()}")

        def register(tx: Transaction) -> int:
            generation = generations.register(tx, ledger, os.getpid(), self._lock.path, lease, serves, foreground)
            generations.note_earlier_shapes(tx, generation, earlier_shapes)
            if also is not None:
                also(tx, generation)
            return generation

        try:
            self._take_lock()
            # What `also` does may wait for a lock, which an urgent write must not.
            self.id = ledger.write_urgently(register) if also is None else ledger.write(register)
        except Exception:
            self._remove_lock()
            raise
        except BaseException:  # Ctrl-C may have come after the commit, and then the free lock is the proof of death
            self._lock.close()
            raise

    def _take_lock(self) -> None:
        try:
            self._lock.path.parent.mkdir(exist_ok=True)
            self._lock.acquire()
            # After a power cut the free lock is the proof of death, so its name must be on disk.
            sync(self._lock.path.parent)
        except OSError as error:
            raise self._explained(error) from None

    def keep_lock(self) -> None:
        """Makes the lock's file again if it was deleted or replaced. Without it, this worker's death has no proof."""
        if self._lock.is_displaced():
            try:
                displaced, self._lock = self._lock, restore_lock(self._lock.path)
                displaced.close()
                sync(self._lock.path.parent)
            except OSError as error:
                raise self._explained(error) from None

    def _explained(self, error: OSError) -> LedgerError:
        if self._ledger.is_gone():
            message = f"{self._ledger.home} was deleted, moved or replaced while this process was using the ledger"
            return LedgerError(message, "Start the process again.", code="ledger_gone")
        message = f"cannot make a lock in {self._lock.path.parent}: {error.strerror}"
        if error.errno in OUT_OF_DESCRIPTORS:
            return LedgerUnavailable(message, "Close some files, or raise `ulimit -n`.")
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            return LedgerUnavailable(message, "Free some space.")
        return LedgerError(message, "Check the folder and its permissions, or choose another --home.")

    def _remove_lock(self) -> None:
        with contextlib.suppress(OSError):
            self._lock.path.unlink()
        self._lock.close()

    def sign_off(self, reason: ExitReason = ExitReason.DONE, also: Callable[[Transaction], None] | None = None) -> None:
        """Declares that nothing of this generation can act any more."""

        def record(tx: Transaction) -> None:
            generations.recover(tx, self.id, GenerationState.STOPPED, reason)
            if also is not None:
                also(tx)

        try:
            self._ledger.write_urgently(record)
        except BaseException:
            self._lock.close()
            raise
        self._remove_lock()

    def fall_silent(self, reason: ExitReason) -> None:
        """Gives up all work, but keeps the lock, because an effect is still running."""
        self._ledger.write_urgently(lambda tx: generations.recover(tx, self.id, GenerationState.SILENT, reason))
