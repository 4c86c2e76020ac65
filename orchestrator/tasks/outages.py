"""A worker's way to the ledger. It waits out a full disk or a lost server, because no outcome may be dropped."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable
from typing import TypeVarTuple

from orchestrator.errors import LedgerUnavailable
from orchestrator.ledger import Ledger, Transaction
from orchestrator.storage.database import T

logger = logging.getLogger("orchestrator")

Ts = TypeVarTuple("Ts")

_OUTAGE_PAUSE = 0.2
_OUTAGE_MEMORY = 1.5


class PatientLedger:
    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self.halted = False  # the worker has stopped, so nothing waits for the ledger any more
        self._logged_at = 0.0
        self._outage: tuple[float, str] | None = None  # when the ledger was last unavailable, and why

    def outage(self) -> str | None:
        """Returns why the ledger was unavailable just now, if it was. Whatever fails for that reason is tried again."""
        at, why = self._outage or (0.0, None)
        return why if time.monotonic() - at < _OUTAGE_MEMORY else None

    def log_outage(self, error: LedgerUnavailable) -> None:
        self._outage = time.monotonic(), error.message
        if time.monotonic() - self._logged_at > 30 or not self._logged_at:
            self._logged_at = time.monotonic()
            logger.error("%s", error)

    def retrying(self, call: Callable[[*Ts], T], *args: *Ts) -> T:
        while True:
            try:
                return call(*args)
            except LedgerUnavailable as error:
                if self.halted:
                    raise
                self.log_outage(error)
            time.sleep(_OUTAGE_PAUSE)

    def write(self, work: Callable[[Transaction], T]) -> T:
        return self.retrying(self.ledger.write, work)

    def read(self, look: Callable[[Transaction], T]) -> T:
        return self.retrying(lambda: self.ledger.query(look))
