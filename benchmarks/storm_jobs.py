"""The app that the storm's workers run. Neither its folder of notes nor its tables do anything to prevent a repeat.

Each call of a step makes another token, so the results show whether an outcome was computed again or mixed up.
"""

import asyncio
import contextlib
import os
import random
import time
from pathlib import Path

from sqlalchemy import Column, Integer, MetaData, String, Table, create_engine, event
from sqlalchemy.orm import Session

from orchestrator import (
    Absent,
    App,
    AttentionItem,
    Found,
    Operation,
    current_run,
    current_step,
    first,
    gather,
    sleep,
    wait_for_signal,
)
from orchestrator.sql import Database

FOLDER = Path(os.environ["STORM_FOLDER"])
NOTES, LINKS, CREDITS, VISITS = 5, 12, 3, 3  # for each run
BATCH = 30  # the runs of one `submit_many`
RUNS_AT_ONCE, VISITS_AT_ONCE = 2, 1  # for each customer
DECLINED = "it is declined on purpose"
_EFFECT = {"settle": 0.3, "retries": 100, "wait": 0.05}

metadata = MetaData()
orders = Table("orders", metadata, Column("name", String(64), primary_key=True), Column("run", String(64)))
credits = Table("credits", metadata, Column("name", String(64)), Column("part", Integer), Column("token", String(64)))

app = App("storm")
engine = create_engine(os.environ["STORM_TABLES"])
db = Database(app, engine, keep_receipts=0)  # so that receipts are cleared while their frozen attempts sleep


def _append(name: str, line: str) -> None:
    file = os.open(f"{FOLDER}/{name}", os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    os.write(file, f"{line}\n".encode())
    os.close(file)


def trace(what: str, subject: str = "-", detail: str = "-") -> None:
    """The storm aims at a process whose trace is growing, and the audit reads all the traces."""
    _append(f"traces/{os.getpid()}", f"{what} {subject} {detail}")


def token(tag: str) -> str:
    return f"{tag}={os.urandom(4).hex()}"


def pause(longest: float = 0.02) -> None:
    time.sleep(random.uniform(0, longest))


def _sometimes_lose(what: str) -> None:
    if random.random() < 0.02:
        raise ConnectionError(f"the {what} was lost")


@app.step
def unique_text(tag: str) -> str:
    trace("began")
    pause()
    if random.random() < 0.2:
        current_step().save(tag)
    return token(tag)


@app.step
async def unique_text_async(tag: str) -> str:
    trace("began")
    await asyncio.sleep(random.uniform(0, 0.02))
    if random.random() < 0.2:
        await current_step().save_async(tag)
    return token(tag)


@app.effect(**_EFFECT)
def write_note(op: Operation, run: str, text: str) -> str:
    trace("began")
    pause()
    _sometimes_lose("request")
    _append(f"notes/{run}", f"{op.key} {text}")
    pause()
    _sometimes_lose("answer")
    return text


@app.effect(**_EFFECT)
async def write_note_async(op: Operation, run: str, text: str) -> str:
    trace("began")
    await asyncio.sleep(random.uniform(0, 0.02))
    _sometimes_lose("request")
    _append(f"notes/{run}", f"{op.key} {text}")
    await asyncio.sleep(random.uniform(0, 0.02))
    _sometimes_lose("answer")
    return text


@app.effect(**_EFFECT, queue="quick")
def write_note_quickly(op: Operation, run: str, text: str) -> str:
    _append(f"notes/{run}", f"{op.key} {text}")
    return text


def find_note(op: Operation, run: str, text: str) -> Found[str] | Absent:
    trace("began")
    notes = FOLDER / "notes" / run
    found = notes.exists() and op.key in notes.read_text()
    pause()
    return Found(text) if found else Absent()


for each in (write_note, write_note_async, write_note_quickly):
    each.reconciler(find_note)


async def _note(run: str, number: int) -> str:
    return await write_note(run, await unique_text(str(number)))


@app.workflow
async def write_child_note(run: str, number: int) -> str:
    await sleep(0.01)
    return await _note(run, number)


@app.workflow
async def write_notes() -> list[str]:
    run = current_run().id
    opening = await _note(run, 0)
    middle = await gather(_note(run, 1), _note(run, 2), write_child_note(run, 3))
    return [opening, *middle, await _note(run, 4)]


@app.workflow
async def race() -> list[str]:
    """Returns the notes in the order in which its tasks wrote them. How many there are depends on a timeout."""
    run, notes = current_run().id, []

    async def note(text: str) -> None:
        notes.append(await write_note_async(run, text))

    async def note_the_winner() -> None:
        index, text = await first(unique_text("0"), unique_text_async("1"))
        await note(f"won{index}:{text}")

    async def note_until_the_timeout() -> None:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(0.5):
                for number in range(NOTES):
                    await note(await unique_text_async(str(number)))

    async with asyncio.TaskGroup() as group:
        group.create_task(note_the_winner())
        group.create_task(note_until_the_timeout())
    await note(f"order={','.join(notes)}")  # a replay that takes another path would write another text
    return notes


@app.step(queue="quick")
def quick_job(tag: str) -> str:
    """Some batches turn slow after their first few jobs, so the worker gives back those that it has prefetched."""
    batch, _, number = tag.partition(".")
    if batch[0] in "01" and int(number) >= 5:
        time.sleep(0.04)
    trace("made", current_run().id, made := token(tag))
    return made


@app.step(queue="quick")
def link(number: int, previous: str) -> str:
    trace("given", current_run().id, previous)
    return token(str(number))


@app.workflow
async def chain() -> list[str]:
    run = current_run().id
    texts = [run]
    for number in range(LINKS):
        texts.append(await link(number, texts[-1]))
    await write_note_quickly(run, texts[-1])
    return texts


@app.step(concurrency=VISITS_AT_ONCE, per="customer")
def visit(customer: int) -> tuple[int, float, float]:
    """An attempt whose result is recorded held its claim all this time, even if it was frozen."""
    trace("began")
    began = time.monotonic()
    pause(0.04)
    return customer, began, time.monotonic()


@app.step
def arrive() -> float:
    """It has no limit. The visits go one run after another, so their times would hide a run too many."""
    return time.monotonic()


@app.workflow(concurrency=RUNS_AT_ONCE, per="customer")
async def serve(customer: int) -> tuple[float, list[tuple[int, float, float]]]:
    return await arrive(), await gather(*(visit(customer) for _ in range(VISITS)))


@app.step
def read_home() -> int:
    trace("began")
    size = 0
    for path in filter(Path.is_file, (FOLDER / "home").rglob("*")):
        with contextlib.suppress(FileNotFoundError), path.open("rb") as file:
            size += len(file.read(1 << 20))
    return size


@app.step
def decline() -> None:
    raise ValueError(DECLINED)


@app.on_attention
def hear(item: AttentionItem) -> None:
    trace("began")
    pause()
    trace("heard", item.id)


@event.listens_for(engine, "checkout")
@event.listens_for(engine, "reset")
def _widen_the_gaps_between_transactions(*_: object) -> None:
    pause(0.01)


@db.transaction(retries=100, wait=0.05)
def credit(session: Session, name: str, part: int) -> str:
    trace("began")
    made = token(current_run().id)
    session.execute(credits.insert().values(name=name, part=part, token=made))
    pause(0.01)
    if random.random() < 0.03:
        raise ValueError("it is rolled back")
    return made


@app.workflow
async def fulfil(name: str) -> list[str]:
    tokens = [await credit(name, 0), *await gather(*(credit(name, part) for part in range(1, CREDITS)))]
    await wait_for_signal("seen")
    return tokens
