"""A step that forks. Both processes then wait at the gate."""

import os

from orchestrator import App
from tests.marks import gate, mark

app = App("jobs")


@app.step
def forks():
    if os.fork():
        mark("forked")
    gate("end")
    os._exit(0)
