"""What a test's app imports in order to talk to the test, through files in its working folder.

The app leaves marks that the test reads, waits at gates that the test opens, and reads the settings that the test gave
it. `tests.jobs.Jobs` is the test's side.
"""

import json
import time
from pathlib import Path

from orchestrator import Absent, Found, current_step


def mark(text):
    with open("marks", "a") as file:
        file.write(f"{text}\n")


def marks():
    return Path("marks").read_text().splitlines() if Path("marks").exists() else []


def gate(name, check=False):
    """Waits until the test opens the gate. With `check`, a step that is told to stop does not wait any longer."""
    while not Path(f"gate-{name}").exists():
        if check:
            current_step().check()
        time.sleep(0.01)


def look_for(text, value=None):
    """A reconciler's finding for an effect whose action is to leave the mark `text`."""
    return Found(value) if text in marks() else Absent()


def setting(name, default=None):
    """The keyword argument `name` of `Jobs(...)` or `Jobs.deploy(...)`. The test's own process gets the default."""
    path = Path("jobs-settings.json")
    return json.loads(path.read_text()).get(name, default) if path.exists() else default
