"""Testing your own workflows: quickly with a `Harness`, and under real kills with `crash_at_every_point`."""

from orchestrator.testing.crashing import Trial, crash_at_every_point
from orchestrator.testing.harness import Harness
from orchestrator.testing.time_skipping import Stalled

__all__ = ["Harness", "Stalled", "Trial", "crash_at_every_point"]
