"""The app that the storm's workers run. The destination is a folder of files that are only appended to."""

import os
import random
import time
from pathlib import Path

from orchestrator import Absent, App, Found, Operation, current_step, gather, sleep

SETTLE = 0.3
NOTES = 5  # for each run

app = App("storm")


def _path(name: str) -> Path:
    return Path(os.environ["STORM_FOLDER"], name)


def _append(name: str, line: str) -> None:
    with _path(name).open("a") as file:
        file.write(f"{line}\n")


def _pause() -> None:
    time.sleep(random.uniform(0, 0.03))


def _report_activity() -> None:
    _append(f"activity/{os.getpid()}", "")


@app.step
def unique_text(tag: str) -> str:
    """Each attempt returns a different text, so the notes show if an outcome was computed again or mixed up."""
    _report_activity()
    _pause()
    if random.random() < 0.2:
        current_step().save(tag)
    return f"{tag}={os.urandom(4).hex()}"


@app.effect(settle=SETTLE, retries=100, wait=0.05)
def write_note(op: Operation, run: str, text: str) -> str:
    _report_activity()
    _pause()
    if random.random() < 0.02:
        raise ConnectionError("the request was lost")
    _append(f"notes/{run}", f"{op.key} {text}")
    _pause()
    if random.random() < 0.02:
        raise ConnectionError("the answer was lost")
    return text


@write_note.reconciler
def find_note(op: Operation, run: str, text: str) -> Found[str] | Absent:
    _report_activity()
    notes = _path(f"notes/{run}")
    found = notes.exists() and op.key in notes.read_text()
    _pause()
    return Found(text) if found else Absent()


async def _note(run: str, number: int) -> str:
    return await write_note(run, await unique_text(f"{run}.{number}"))


@app.workflow
async def write_child_note(run: str, number: int) -> str:
    await sleep(0.01)
    return await _note(run, number)


@app.workflow
async def write_notes(run: str) -> list[str]:
    first = await _note(run, 0)
    middle = await gather(_note(run, 1), _note(run, 2), write_child_note(run, 3))
    return [first, *middle, await _note(run, 4)]
