"""What the storm's workers run. The destination is a folder of files that are only appended to."""

import os
import random
import time
from pathlib import Path

from orchestrator import Absent, App, Found, Operation, current_step, gather, sleep

SETTLE = 0.3
NOTES = 5  # for each run

app = App("storm")


def _place(name: str) -> Path:
    return Path(os.environ["STORM_FOLDER"], name)


def _append(name: str, line: str) -> None:
    with _place(name).open("a") as file:
        file.write(f"{line}\n")


def _take_a_moment() -> None:
    time.sleep(random.uniform(0, 0.03))


def _say_at_work() -> None:
    _append(f"pulses/{os.getpid()}", "")


@app.step
def draw(tag: str) -> str:
    """No two attempts return the same, so an outcome that was computed again, or mixed up, shows in the notes."""
    _say_at_work()
    _take_a_moment()
    if random.random() < 0.2:
        current_step().save(tag)
    return f"{tag}={os.urandom(4).hex()}"


@app.effect(settle=SETTLE, retries=100, wait=0.05)
def write_note(op: Operation, run: str, text: str) -> str:
    _say_at_work()
    _take_a_moment()
    if random.random() < 0.02:
        raise ConnectionError("the request was lost")
    _append(f"notes/{run}", f"{op.key} {text}")
    _take_a_moment()
    if random.random() < 0.02:
        raise ConnectionError("the answer was lost")
    return text


@write_note.reconciler
def find_note(op: Operation, run: str, text: str) -> Found[str] | Absent:
    _say_at_work()
    notes = _place(f"notes/{run}")
    found = notes.exists() and op.key in notes.read_text()
    _take_a_moment()
    return Found(text) if found else Absent()


async def _note(run: str, number: int) -> str:
    return await write_note(run, await draw(f"{run}.{number}"))


@app.workflow
async def side_errand(run: str, number: int) -> str:
    await sleep(0.01)
    return await _note(run, number)


@app.workflow
async def errand(run: str) -> list[str]:
    first = await _note(run, 0)
    middle = await gather(_note(run, 1), _note(run, 2), side_errand(run, 3))
    return [first, *middle, await _note(run, 4)]
