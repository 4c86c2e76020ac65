"""The lines that a worker logs about the events of its own commits."""

from __future__ import annotations

import logging
from collections.abc import Iterable

from orchestrator.ledger import events
from orchestrator.ledger.runs import short_name
from orchestrator.ledger.states import BlockReason, JobKind, TaskKind
from orchestrator.ledger.tasks import Claim
from orchestrator.storage.events import Event

logger = logging.getLogger("orchestrator")


def log(claim: Claim, committed: Iterable[Event]) -> None:
    if not logger.isEnabledFor(logging.INFO):
        return
    for type, subject, detail in committed:
        if subject != claim.run:
            continue
        if type is events.RUN_ENDED and detail[0].kind == JobKind.WORKFLOW:
            line = f"{short_name(detail[0].definition)} {claim.run_id} {detail[1]}"
        elif type is events.RUN_BLOCKED and detail == BlockReason.HISTORY_MISMATCH:
            line = f"{short_name(claim.definition)} {claim.run_id} does not match its history"
        elif type is events.TASK_NEEDS_NEWER_CODE:
            of = "" if claim.kind == TaskKind.ADVANCE else " of"
            line = f"{short_name(claim.definition)}{of} {claim.run_id} is left to newer code: {detail}"
        else:
            continue
        logger.info("%s", line, extra={"run": claim.run_id})
