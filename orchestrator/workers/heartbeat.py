"""A worker's heartbeat. It has a thread of its own, so that no other wait can silence it."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable

from orchestrator.errors import LedgerError, LedgerUnavailable
from orchestrator.ledger import Ledger, generations
from orchestrator.workers.generation import Generation

logger = logging.getLogger("orchestrator")

_LONGEST_PAUSE = 5.0
_PAUSE_AFTER_ERROR = 0.5


class Heartbeat:
    def __init__(
        self,
        ledger: Ledger,
        lease: float,
        first: Generation,
        next_generation: Callable[[], Generation],
        on_error: Callable[[LedgerError], None],
    ) -> None:
        self.generation = first
        self.fenced: list[Generation] = []  # earlier generations, whose effects may still be running
        self._ledger = ledger
        self._pause = min(lease / 4, _LONGEST_PAUSE)
        self._next_generation = next_generation
        self._on_error = on_error
        self._due = threading.Event()
        self._beating = threading.Lock()
        self._stopped = False

    def start(self) -> None:
        threading.Thread(target=self._keep_beating, name="orchestrator-heartbeat", daemon=True).start()

    def hurry(self) -> None:
        self._due.set()

    def stop(self) -> None:
        """Once this returns, `generation` does not change."""
        self._stopped = True
        self._due.set()
        with self._beating:
            pass

    def _keep_beating(self) -> None:
        pause = self._pause
        while True:
            self._due.wait(pause)
            self._due.clear()
            pause = min(self._pause, _PAUSE_AFTER_ERROR)
            try:
                with self._beating:
                    if self._stopped:
                        return
                    self._beat()
                pause = self._pause
            except LedgerUnavailable:
                continue  # the worker's other threads report it
            except LedgerError as error:
                self._on_error(error)
            except Exception:
                logger.exception("the worker's heartbeat failed, and goes on")

    def _beat(self) -> None:
        own = self.generation
        if not self._ledger.write_urgently(lambda tx: generations.beat(tx, self._ledger, own.id)):
            self.generation = self._next_generation()
            self.fenced.append(own)
            logger.warning("generation %d was fenced while it was silent; going on as %d", own.id, self.generation.id)
