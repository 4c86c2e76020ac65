"""An idempotent effect that leaves its operation's key as a mark."""

from orchestrator import App
from tests.marks import mark

app = App("jobs")


@app.effect(idempotent=True)
def put(op):
    mark(op.key)
