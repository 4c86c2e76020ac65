"""The measured `async def` steps. They have an app of their own, so that the other rows measure only plain steps."""

import asyncio
import os
import resource
import time

from benchmarks.subjects import protocol
from orchestrator import App, gather

app = App("benchmark")
barriers: list[asyncio.Barrier] = []
thread_counts: list[int] = []


@app.step
async def add_one(number: int) -> int:
    return number + 1


@app.workflow
async def chain(steps: int) -> int:
    number = 0
    for _ in range(steps):
        number = await add_one(number)
    return number


@app.step
async def pause(number: int, seconds: float) -> int:
    await asyncio.sleep(seconds)
    return number


@app.workflow
async def pauses(steps: int, seconds: float) -> int:
    return len(set(await gather(*(pause(number, seconds) for number in range(steps)))))


@app.step
async def meet(number: int) -> int:
    if await barriers[0].wait() == 0:
        thread_counts.append(len(os.listdir("/proc/self/task")))
    return number


@app.workflow
async def meeting(steps: int) -> int:
    return len(set(await gather(*map(meet, range(steps)))))


def side_by_side(runs: int, steps: int) -> dict[str, float]:
    def work(runs: int, steps: int) -> list[int]:
        return [run.result() for run in [chain.submit(steps) for _ in range(runs)]]

    with app.worker(protocol.THREADS):
        return protocol.timed(work, runs, steps)


def waiting(steps: int, milliseconds: int) -> dict[str, float]:
    with app.worker(protocol.THREADS, async_steps=steps):
        return protocol.timed(lambda _, steps: [pauses.submit(steps, milliseconds / 1000).result()], 1, steps)


def crowd(runs: int, steps: int) -> dict[str, float]:
    """No step ends until all of them have begun."""
    barriers.append(asyncio.Barrier(runs * steps))
    submitted = [meeting.submit(steps) for _ in range(runs)]
    began, cpu = time.perf_counter(), time.process_time()
    with app.worker(protocol.THREADS, async_steps=runs * steps):
        assert [run.result() for run in submitted] == [steps] * runs
    return {
        "seconds": time.perf_counter() - began,
        "cpu": time.process_time() - cpu,
        "threads": thread_counts[0],
        "megabytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6,
    }


if __name__ == "__main__":
    protocol.main(side_by_side, waiting, crowd)
