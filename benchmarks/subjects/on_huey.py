"""One-step jobs on stock Huey, with its SQLite storage in WAL mode and every commit synced."""

import logging
import os
import signal
import threading

from huey import SqliteHuey
from huey.consumer import Worker

from benchmarks.subjects import protocol

POLLING = 0.01

huey = SqliteHuey(filename="huey.db", fsync=True, timeout=60)


@huey.task(name="add_one")
def add_one(number: int) -> int:
    return number + 1


def _start(threads: int) -> None:
    """These are the consumer's own workers. Its scheduler has nothing to do here."""
    logging.getLogger("huey").setLevel(logging.WARNING)

    def work() -> None:
        worker = Worker(huey, threading.Event(), default_delay=POLLING, max_delay=POLLING, backoff=1)
        while True:
            worker.loop()

    for _ in range(threads):
        threading.Thread(target=work, daemon=True).start()


def serve(threads: int) -> None:
    _start(threads)
    print(f"Huey {protocol.READY} its queue", flush=True)
    signal.pause()


def jobs(count: int) -> dict[str, float]:
    """The results are preserved, as the other engines' are. That also saves Huey a commit for each."""

    def work(count: int, _: int) -> list[int]:
        results = [add_one(0) for _ in range(count)]
        return [result.get(blocking=True, max_delay=POLLING, preserve=True) for result in results]

    return protocol.timed(work, count, 1)


def jobs_in_process(count: int, threads: int) -> dict[str, float]:
    _start(threads)
    return jobs(count)


if __name__ == "__main__":
    protocol.main(serve, jobs, jobs_in_process)
    os._exit(0)
