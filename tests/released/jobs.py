"""The code of the runs in the released ledgers. Like a user's, it must keep working unchanged."""

import dataclasses
import datetime
import os
from pathlib import Path

from orchestrator import Absent, App, Found, Operation, current_step, gather, new_id, sleep, wait_for_signal

app = App("released")


@dataclasses.dataclass
class Page:
    when: datetime.date
    raw: bytes
    tags: set[str]


def mark(text: str) -> None:
    with open("marks", "a") as file:
        file.write(text + "\n")


@app.step
def read(page: Page, weights: dict[int, float]) -> Page:
    mark("read")
    return page


@app.effect(settle=0)
def note(op: Operation, title: str) -> str:
    mark("note")
    return "written"


@note.reconciler
def find(op: Operation, title: str) -> Found[str] | Absent:
    return Found("found")


@app.effect
def mail(op: Operation) -> str:
    mark("mail")
    raise ConnectionError


@app.step
def count() -> int:
    if (saved := current_step().restore(int)) is None:
        current_step().save(41)
        raise OSError("try later")
    return saved + 1


@app.workflow
async def child() -> str:
    return await wait_for_signal("go", type=str)


@app.workflow
async def story() -> list[str]:
    page = Page(datetime.date(2026, 1, 2), b"\xff" * 1000 + os.fsencode(Path("é")), {"b", "a"})
    pages = await gather(read(page, {2: float("inf"), 1: 0.5}), read(page, {}).named("second"))
    await sleep(0)
    title = await new_id()
    return [str(pages == (page, page)), await note(title), await child()]
