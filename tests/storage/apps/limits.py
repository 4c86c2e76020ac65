"""A step with a concurrency limit, a step with a rate, and a step with neither."""

import os

from orchestrator import App, gather
from tests.marks import gate, mark

app = App("jobs")
app.step(lambda: 1, name="one")


@app.step(concurrency=2)
def narrow(n: int) -> int:
    mark("in")
    gate("narrow")
    mark("out")
    return os.getpid()


@app.step(rate=(4, 0.3))
def paced(n: int) -> None: ...


@app.workflow
async def both() -> None:
    await gather(*map(narrow, range(30)), *map(paced, range(16)))
