"""Finding the limit group of a task that was queued without one.

That happens if the submitter did not have the job's code or had older code, and to a step that `resume` tries again.
The claim on such a task starts nothing, because `per` is the user's code and must not run under the write lock.
"""

from __future__ import annotations

import logging
from collections.abc import Mapping

from orchestrator.ledger import Transaction, admission, claims, large_values
from orchestrator.ledger.states import TaskKind
from orchestrator.ledger.tasks import Claim
from orchestrator.tasks.assignments import Assignment, Handler, LastWrite, Routine
from orchestrator.tasks.dispatcher import Dispatcher
from orchestrator.values.signature import split_arguments
from orchestrator.workflows.definitions import Definition

logger = logging.getLogger("orchestrator")

_UNKNOWN = "an unknown value"


def before(handler: Handler, dispatcher: Dispatcher, definitions: Mapping[str, Definition]) -> Handler:
    """Returns a handler that queues such a task again in its group, and gives every other task to `handler`."""

    def handle(assignment: Assignment) -> Routine:
        claim = assignment.claim
        # A remote run gets its group when its arguments are checked.
        if not claim.needs_group or (claim.history is not None and claim.history.run.remote):
            return (yield from handler(assignment))
        read = dispatcher.patient.read
        stored = claim.arguments if claim.kind == TaskKind.STEP else read(lambda tx: _arguments(tx, claim))
        group = _group_of(definitions[claim.definition], stored, claim)

        def join(tx: Transaction) -> None:
            if found := claims.lock(tx, claim):
                admission.join_late(tx, *found, group)

        yield LastWrite.of(join)
        return None

    return handle


def _arguments(tx: Transaction, claim: Claim) -> str:
    return large_values.whole(tx, tx.value("SELECT arguments FROM runs WHERE n = :n", n=claim.run) or "{}")


def _group_of(job: Definition, stored: str, claim: Claim) -> str:
    try:
        # A submitter without the code may have stored the same value in another form, such as a UUID as text.
        arguments = job.signature.dump(*job.signature.load(stored), check_rules=False)
    except Exception:  # the job itself reports that when it starts
        arguments = split_arguments(stored)
    try:
        return job.limit_group(arguments) or admission.group_id(job.key, "")
    except Exception as error:
        message = "%s %s shares its limits with all calls whose `per` is unknown: %s"
        logger.warning(message, job.name, claim.run_id, error, extra={"run": claim.run_id})
        return admission.group_id(job.key, _UNKNOWN)
