"""A step that kills its worker until the gate "cure" is open, and a harmless step that runs beside it."""

import os
import signal
import time
from pathlib import Path

from orchestrator import App
from tests.marks import mark

app = App("jobs")


@app.step
def poison() -> None:
    mark("poison")
    time.sleep(0.1)
    if not Path("gate-cure").exists():
        os.kill(os.getpid(), signal.SIGKILL)


@app.step
def neighbour() -> None:
    time.sleep(0.3)  # Longer than `poison` takes, so it is killed whenever the two run together.
