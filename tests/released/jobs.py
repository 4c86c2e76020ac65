"""The code of the runs in the released ledgers. Like a user's, it must keep working unchanged."""

import dataclasses
import datetime
import os
import time
from pathlib import Path

import pydantic

from orchestrator import Absent, App, Found, Operation, current_step, gather, new_id, sleep, wait_for_signal

app = App("released")
HALF_A_DAY = 43_200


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


def marks() -> list[str]:
    return Path("marks").read_text().splitlines() if Path("marks").exists() else []


@app.step
def check_address(day: str, who: str, trouble: str | None) -> None:
    if trouble == "fails" and not Path(f"mended {day}").exists():
        raise OSError("the address service is down")
    while trouble == "slow" and not any(each.startswith(f"ship {day} cy ") for each in marks()):
        time.sleep(0.01)
    mark(f"check {day} {who}")


@app.effect(concurrency=1)
def reserve(op: Operation, day: str) -> int:
    number = sum(each.startswith(f"reserve {day} ") for each in marks()) + 1
    mark(f"reserve {day} {number}")
    return number


@app.step
def ship(day: str, who: str, number: int) -> None:
    mark(f"ship {day} {who} {number}")


@app.workflow
async def orders(day: str, troubles: dict[str, str]) -> dict[str, int]:
    """Every branch makes an equal call of `reserve`, and each call has another result."""

    async def order(who: str) -> tuple[str, int]:
        await check_address(day, who, troubles.get(who))
        number = await reserve(day)
        await ship(day, who, number)
        return who, number

    async def town(*people: str) -> tuple[tuple[str, int], ...]:
        return await gather(*map(order, people), limit=2, keep_going=True)

    north, south = await gather(town("ann", "bob", "cy"), town("di", "ed"), limit=1, keep_going=True)
    await wait_for_signal("close")
    return dict(north + south)


class Patch(pydantic.BaseModel):
    name: str | None = None
    address: str | None = None


@app.effect
def update(op: Operation, patch: Patch) -> Patch:
    mark(f"update {patch.name}")
    return patch


@app.workflow
async def edit(patch: Patch) -> list[str | None]:
    given, made = await update(patch), await update(Patch(name="made"))
    returned = await update(made.model_copy(update={"name": "returned"}))
    await wait_for_signal("close")
    return [given.name, made.name, returned.name]


@app.workflow
async def poll() -> list[int]:
    return [await wait_for_signal("first", type=int), await wait_for_signal("second", type=int)]


@app.step
def tick(text: str) -> None:
    mark(text)


@app.workflow
async def nap() -> None:
    await tick("before the sleep")
    await sleep(HALF_A_DAY)
    await tick("after the sleep")


@app.step(rate=(2, HALF_A_DAY))
def fetch(page: int) -> int:
    mark(f"fetch {page}")
    return page


@app.workflow
async def crawl() -> list[int]:
    return [await fetch(page) for page in range(3)]


@app.effect(settle=HALF_A_DAY, retries=1, wait=0)
def pay(op: Operation) -> str:
    if current_step().attempt == 1:
        raise ConnectionError
    mark("pay")
    return "paid"


@pay.reconciler
def find_payment(op: Operation) -> Absent:
    return Absent()


@app.step
def report() -> None:
    pass


app.schedule(report, "0 0 * * *")


@app.workflow
async def attend() -> None:
    await tick("attend")
    await wait_for_signal("close")
