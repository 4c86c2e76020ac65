"""Access to the private parts of an `App` or a `Job`, for the packages above this one. It is not public."""

from typing import Any

from orchestrator.app.application import App
from orchestrator.app.binding import Binding
from orchestrator.app.jobs import Job
from orchestrator.ledger.runs import Submission
from orchestrator.workflows.definitions import Definition


def binding_of(owner: App | Job[..., Any]) -> Binding:
    return owner._binding


def definition_of(job: Job[..., Any]) -> Definition:
    return job._definition


def jobs_of(app: App) -> dict[str, Job[..., Any]]:
    return app._jobs


def submission_of(job: Job[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Submission:
    return job._submission(args, kwargs, for_worker=True)
