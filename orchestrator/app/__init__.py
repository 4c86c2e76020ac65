"""What users hold: an `App`, the jobs that its decorators return, and a `Run`."""

from orchestrator.app.application import App
from orchestrator.app.jobs import Effect, Job, Step, Workflow
from orchestrator.app.run import Run

__all__ = ["App", "Effect", "Job", "Run", "Step", "Workflow"]
