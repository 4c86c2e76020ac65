"""Tools to test your own workflows: `Harness` for unit tests, and `crash_at_every_point` for crash tests."""

from orchestrator.testing.crash_tests import Trial, crash_at_every_point
from orchestrator.testing.harness import Harness
from orchestrator.testing.time_skipping import Stalled

__all__ = ["Harness", "Stalled", "Trial", "crash_at_every_point"]
