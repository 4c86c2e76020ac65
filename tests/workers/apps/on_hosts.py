"""A step and an effect that say which host runs them, and wait at that host's gates."""

import os

from orchestrator import App, Operation
from tests.marks import gate, look_for, mark, setting

app = App("jobs")

HOST = os.environ.get("ORCHESTRATOR_HOST")


@app.step
def think() -> str:
    mark(f"thinking on {HOST}")
    gate(f"think-{HOST}")
    return HOST


@app.effect(settle=0, presume_dead_after=setting("presume_dead_after"))
def publish(op: Operation) -> str:
    mark(f"about to publish on {HOST}")
    gate(f"publish-{HOST}")
    mark("published")
    return HOST


@publish.reconciler
def find(op: Operation):
    return look_for("published", "found")
