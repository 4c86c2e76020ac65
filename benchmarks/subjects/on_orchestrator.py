"""The measured work on this engine. `orchestrator worker --app` takes this module too."""

import asyncio
import os
import random
import time
from pathlib import Path

from benchmarks.subjects import protocol
from orchestrator import Absent, App, Found, Operation, current_step, gather, sleep

STARTS = Path("starts.txt")

app = App("benchmark")


@app.step
def add_one(number: int) -> int:
    return number + 1


@app.workflow
async def chain(steps: int) -> int:
    number = 0
    for _ in range(steps):
        number = await add_one(number)
    return number


@app.workflow
async def chain_in_timeout(steps: int) -> int:
    async with asyncio.timeout(3600):
        return await chain.fn(steps)


@app.workflow
async def chain_of_timeouts(steps: int) -> int:
    number = 0
    for _ in range(steps):
        async with asyncio.timeout(3600):
            number = await add_one(number)
    return number


@app.workflow
async def fan(steps: int) -> int:
    return len(set(await gather(*(add_one(number) for number in range(steps)))))


@app.workflow
async def sleeper() -> None:
    await sleep(30 * 86400)


@app.step
def note_delay(sent: float) -> None:
    protocol.append(protocol.DELAYS, time.time() - sent)


@app.workflow
async def ping(sent: float) -> None:
    await note_delay(sent)


@app.step
def announce(count: int) -> None:
    for _ in range(count):
        time.sleep(random.uniform(0.03, 0.07))  # so that each comes at a random point between the follower's looks
        current_step().publish("sent", time.time())


@app.step
def wait_to_be_killed() -> None:
    protocol.append(STARTS, f"{os.getpid()} {time.time()}")
    if current_step().attempt == 1:
        time.sleep(60)


@app.effect
def write_note(op: Operation) -> None:
    protocol.write_note_and_die_once(op.key)


@write_note.reconciler
def find_note(op: Operation) -> Found[None] | Absent:
    return Found(None) if protocol.NOTES.exists() and op.key in protocol.NOTES.read_text() else Absent()


@app.workflow
async def noting() -> str:
    await write_note()
    return "done"


def _submit_all(runs: int, steps: int) -> list[int]:
    return [run.result() for run in [chain.submit(steps) for _ in range(runs)]]


def through_workers(runs: int, steps: int) -> dict[str, float]:
    return protocol.timed(_submit_all, runs, steps)


def side_by_side(runs: int, steps: int) -> dict[str, float]:
    with app.worker(protocol.THREADS):
        return through_workers(runs, steps)


def jobs(count: int, together: int, in_workflow: int) -> dict[str, float]:
    """Each job is one step, by itself or in a workflow. Some worker must be running."""
    job, call = (chain, {"steps": 1}) if in_workflow else (add_one, {"number": 0})

    def work(count: int, _: int) -> list[int]:
        runs = job.submit_many([call] * count) if together else [job.submit(**call) for _ in range(count)]
        return [run.result() for run in runs]

    return protocol.timed(work, count, 1)


def jobs_in_process(count: int, together: int, in_workflow: int) -> dict[str, float]:
    with app.worker(protocol.THREADS):
        return jobs(count, together, in_workflow)


def submitted_together(runs: int, steps: int) -> dict[str, float]:
    def work(runs: int, steps: int) -> list[int]:
        return [run.result() for run in chain.submit_many([{"steps": steps}] * runs)]

    with app.worker(protocol.THREADS):
        return protocol.timed(work, runs, steps)


def gathered(steps: int) -> dict[str, float]:
    with app.worker(protocol.THREADS):
        return protocol.timed(lambda _, steps: [fan.submit(steps).result()], 1, steps)


def with_timeouts(steps: int, for_each_step: int) -> dict[str, float]:
    workflow = chain_of_timeouts if for_each_step else chain_in_timeout
    with app.worker(protocol.THREADS):
        return protocol.timed(lambda _, steps: [workflow.submit(steps).result()], 1, steps)


def pings(count: int) -> list[float]:
    return protocol.delays(ping.submit, count)


def note() -> str:
    return noting.run()


if __name__ == "__main__":
    protocol.main(
        through_workers, side_by_side, submitted_together, jobs, jobs_in_process, gathered, with_timeouts, pings, note
    )
