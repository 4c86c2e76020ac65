"""Tends one of the user's own databases for a worker. It has a thread of its own, because that database may hang."""

from __future__ import annotations

import contextlib
import logging
import threading
from collections.abc import Callable, Iterator

from orchestrator.ledger import Ledger

logger = logging.getLogger("orchestrator")

Tend = Callable[[Ledger], None]  # relays what dead submitters left in the outbox, and clears old receipts

_LOOK_EVERY = 0.5
_STOP_PATIENCE = 0.5


class Relay:
    def __init__(self, ledger: Ledger, tend: Tend) -> None:
        self.has_looked = False
        self._ledger = ledger
        self._tend = tend
        self._failure: type[Exception] | None = None

    def look(self) -> None:
        """A failure is logged when it begins, and not at every look."""
        try:
            self._tend(self._ledger)
        except Exception as error:
            if type(error) is not self._failure:
                logger.warning("runs may be waiting in the outbox, and this worker will keep trying: %s", error)
            self._failure = type(error)
        else:
            if self._failure is not None:
                logger.info("the outbox can be relayed again")
            self._failure = None
        self.has_looked = True

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        stopped = threading.Event()

        def keep_looking() -> None:
            self.look()
            while not stopped.wait(_LOOK_EVERY):
                self.look()

        thread = threading.Thread(target=keep_looking, name="orchestrator-relay", daemon=True)
        thread.start()
        try:
            yield
        finally:
            stopped.set()
            thread.join(_STOP_PATIENCE)
