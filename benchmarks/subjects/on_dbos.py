"""The measured work on DBOS: a file that is already in WAL mode, or PostgreSQL; a queue that is polled every 10 ms."""

import asyncio
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import sqlalchemy
from dbos import DBOS, DBOSClient, SetWorkflowID

from benchmarks.subjects import protocol

POLLING = 0.01
URL = os.environ.get("BENCHMARK_POSTGRES") or f"sqlite:///{protocol.wal_file('dbos.db')}"

if URL.startswith("sqlite"):
    sqlalchemy.event.listen(sqlalchemy.Engine, "connect", lambda new, _: new.execute("PRAGMA synchronous=FULL"))


@DBOS.step()
def add_one(number: int) -> int:
    return number + 1


@DBOS.workflow()
def chain(steps: int) -> int:
    number = 0
    for _ in range(steps):
        number = add_one(number)
    return number


@DBOS.step()
async def pause(number: int, seconds: float) -> int:
    await asyncio.sleep(seconds)
    return number


@DBOS.workflow()
async def pauses(steps: int, seconds: float) -> int:
    return len(set(await asyncio.gather(*(pause(number, seconds) for number in range(steps)))))


@DBOS.step()
def note_delay(sent: float) -> None:
    protocol.append(protocol.DELAYS, time.time() - sent)


@DBOS.workflow()
def ping(sent: float) -> None:
    note_delay(sent)


@DBOS.step()
def write_note() -> None:
    protocol.write_note_and_die_once("note")


@DBOS.workflow()
def noting() -> str:
    write_note()
    return "done"


def _launch(executor: str = "local") -> None:
    """With no Conductor key and OTLP off, DBOS sends no telemetry. This release has no admin server."""
    names = {"name": "benchmark", "application_version": "1", "executor_id": executor}
    DBOS(config={**names, "system_database_url": URL, "enable_otlp": False, "log_level": "WARNING"})
    DBOS.launch()


def in_turn(runs: int, steps: int) -> dict[str, float]:
    _launch()
    return protocol.timed(lambda runs, steps: [chain(steps) for _ in range(runs)], runs, steps)


def side_by_side(runs: int, steps: int) -> dict[str, float]:
    _launch()
    with ThreadPoolExecutor(protocol.THREADS) as pool:
        return protocol.timed(lambda runs, steps: list(pool.map(chain, [steps] * runs)), runs, steps)


def waiting(steps: int, milliseconds: int) -> dict[str, float]:
    _launch()
    with asyncio.Runner() as runner:
        return protocol.timed(lambda _, steps: [runner.run(pauses(steps, milliseconds / 1000))], 1, steps)


def serve(threads: int) -> None:
    _launch(str(os.getpid()))
    DBOS.register_queue("work", worker_concurrency=threads, polling_interval_sec=POLLING)
    print(f"DBOS {protocol.READY} its queue", flush=True)
    signal.pause()


def _options(workflow: str) -> dict[str, str]:
    return {"queue_name": "work", "workflow_name": workflow, "app_version": "1"}


def through_workers(runs: int, steps: int) -> dict[str, float]:
    client = DBOSClient(system_database_url=URL, application_name="benchmark")

    def enqueue_all(runs: int, steps: int) -> list[int]:
        handles = [client.enqueue(_options("chain"), steps) for _ in range(runs)]
        return [handle.get_result(polling_interval_sec=0.05) for handle in handles]

    return protocol.timed(enqueue_all, runs, steps)


def pings(count: int) -> list[float]:
    client = DBOSClient(system_database_url=URL, application_name="benchmark")
    return protocol.delays(lambda sent: client.enqueue(_options("ping"), sent), count)


def note() -> str:
    _launch()
    if protocol.NOTES.exists():
        return DBOS.retrieve_workflow("note").get_result(polling_interval_sec=POLLING)
    with SetWorkflowID("note"):
        return noting()


if __name__ == "__main__":
    protocol.main(in_turn, side_by_side, waiting, serve, through_workers, pings, note)
    os._exit(0)  # its own shutdown takes seconds
