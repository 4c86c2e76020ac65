"""A step that saves new state and then kills its worker, six times."""

import os
import signal

from orchestrator import App, current_step

app = App("jobs")


@app.step
def climb() -> int:
    height = current_step().restore(int) or 0
    if height < 6:
        current_step().save(height + 1)
        os.kill(os.getpid(), signal.SIGKILL)
    return height
