"""A workflow whose result and log have the bytes that PostgreSQL's `COPY` must escape."""

import logging

from orchestrator import App, Operation
from tests.marks import gate, look_for, mark

app = App("jobs")


@app.step
def draft(n: int) -> bytes:
    mark(f"drafted {n}")
    logging.getLogger("jobs").warning("tab\t, backslash \\N and line\n")
    return bytes(range(256)) * 10


@app.effect(settle=0)
def publish(op: Operation, n: int) -> str:
    mark(f"published {n}")
    gate("publish")
    return "done"


@publish.reconciler
def find(op: Operation, n: int):
    return look_for(f"published {n}", "found")


@app.workflow
async def note(n: int) -> str:
    assert await draft(n) == bytes(range(256)) * 10
    return await publish(n)
