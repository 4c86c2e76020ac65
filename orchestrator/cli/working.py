"""`worker` and `workers`."""

from __future__ import annotations

import contextlib
import json
import logging
import os
import queue
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import click

from orchestrator.cli import worker_logs
from orchestrator.cli.invocation import Interrupted, Invocation, command, group
from orchestrator.cli.parameters import DURATION
from orchestrator.cli.terminal import clock, table
from orchestrator.controls import binding_of, new_worker
from orchestrator.errors import LedgerError
from orchestrator.ledger import Ledger, connections, generations, older_generations
from orchestrator.queries import run_details
from orchestrator.queries.records import WorkerInfo, document
from orchestrator.queries.run_status import StatusReader
from orchestrator.workers.sweep import sweep

if TYPE_CHECKING:
    from orchestrator.workers.worker import Worker

logger = logging.getLogger("orchestrator")

_INHERITED_FLAGS = "ORCHESTRATOR_SUPERVISOR_FLAGS"
_GO_ON = "Start a worker again to go on."


def _on_stop_signals(handle: Callable[[int], None]) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, _: handle(number))


@command("worker", example="orchestrator worker --app notes --threads 16")
@click.option("--threads", type=int, default=8, show_default=True, help="Steps at once, in each process.")
@click.option("--processes", type=click.IntRange(1, 256), default=1, help="Workers to run, and restart if they die.")
@click.option("--queue", "queues", multiple=True, metavar="Q", help="Take only steps of this queue. Repeatable.")
@click.option("--until-idle", is_flag=True, help="Exit once nothing is ready, running or waiting on a timer.")
@click.option("--lease", type=DURATION, default=30, show_default=True, help="Silence after which peers take over.")
@click.option("--grace", type=DURATION, default=30, show_default=True, help="How long a stop waits for steps.")
@click.option("--allow-exec", is_flag=True, help="On PostgreSQL, also run the commands of `exec`.")
@click.option("--log-format", type=click.Choice(["text", "json"]), help="[default: text, or json with --json]")
@click.option("--log-level", type=click.Choice(["debug", "info", "warning", "error"]), default="info")
def worker(call: Invocation, processes: int, **options: Any) -> int:
    """Recover what was interrupted, then work: your app's jobs, and always the built-in ones.

    SIGTERM or Ctrl-C drains it; a second one stops it at once.
    """
    connections.flags.update(json.loads(os.environ.pop(_INHERITED_FLAGS, "{}")))
    options["log_format"] = options["log_format"] or ("json" if call.json else "text")
    engine = new_worker(call.app, options["threads"], options["queues"], options["lease"], options["allow_exec"])
    worker_logs.write_to_stderr(call, options["log_format"] == "json", options["log_level"].upper())
    if processes > 1:
        return _supervise(call, processes, options)
    with call.stdout_to_stderr() if call.json else contextlib.nullcontext():
        stopped_by = _work(engine, call.app.name, options["until_idle"], options["grace"])
    if engine.failure is not None:
        raise engine.failure
    if stopped_by == signal.SIGINT:
        raise Interrupted("stopped", _GO_ON)
    call.print(document(_find(call, engine.generation)) if call.json else None, list)
    return 0


def _work(engine: Worker, app: str, until_idle: bool, grace: float) -> int | None:
    from orchestrator.workers.supervisor import when_orphaned

    signals: queue.SimpleQueue[int] = queue.SimpleQueue()  # the one queue that a signal handler may use
    when_orphaned(lambda: signals.put(signal.SIGTERM))

    def leave(number: int) -> None:
        raise KeyboardInterrupt if number == signal.SIGINT else SystemExit(0)

    # Until it has a generation, it holds no work, and it may be waiting for a ledger that does not answer.
    _on_stop_signals(lambda number: signals.put(number) if engine.has_booted else leave(number))
    engine.start()
    logger.info("generation %d of %s is working on %s", engine.generation, app, engine.ledger.location)
    stopped_by = None
    try:
        while stopped_by is None and engine.failure is None and not (until_idle and engine.is_idle()):
            try:
                stopped_by = signals.get(timeout=0.05 if until_idle else 1)
            except queue.Empty:
                continue
        engine.drain()
        if stopped_by is not None and not engine.wait_for_rest(min(grace, 0.2)):
            logger.info("waiting up to %g s for running steps; signal again to stop at once", grace)
    finally:
        engine.stop(grace, hurry=lambda: not signals.empty())
    logger.info("generation %d has stopped", engine.generation)
    return stopped_by


def _supervise(call: Invocation, processes: int, options: dict[str, Any]) -> int:
    from orchestrator.workers.supervisor import Supervisor

    words = [sys.executable, "-m", "orchestrator", "worker", *(f"--queue={name}" for name in options.pop("queues"))]
    for name, value in {**options, "app": call.app_name}.items():
        if value is not None and value is not False:
            words.append(f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}"))
    # Through the environment: a URL on a command line would show its password to every user of the machine.
    os.environ[_INHERITED_FLAGS] = json.dumps(connections.flags)
    supervisor, received = Supervisor(words, processes), []

    def stop(number: int) -> None:
        received.append(number)
        supervisor.stop()

    _on_stop_signals(stop)
    with call.stdout_to_stderr() if call.json else contextlib.nullcontext():
        code = supervisor.run()
    if signal.SIGINT in received:
        raise Interrupted("stopped", _GO_ON)
    call.print({"processes": processes}, list)
    return code


@contextlib.contextmanager
def _ledger_in_any_format(call: Invocation) -> Iterator[tuple[Ledger, bool]]:
    """The ledger, and whether older workers keep it in an older format. These commands are the way out of that."""
    try:
        ledger, older = call.ledger, False
    except LedgerError as error:
        if error.code != "older_workers":
            raise
        binding = binding_of(call.app)
        ledger, older = connections.connect(*connections.locate(binding.home, binding.database), migrate=False), True
    with contextlib.closing(ledger) if older else contextlib.nullcontext():
        yield ledger, older


def _listing(call: Invocation, limit: int | None = None) -> list[WorkerInfo]:
    with _ledger_in_any_format(call) as (ledger, older), ledger.read() as tx:
        if not older:
            return run_details.workers(StatusReader(tx, ledger), limit)
        rows = older_generations.listing(tx)
        latest = set(rows[-limit:] if limit else rows)
        return [run_details.worker_info(tx, ledger, row) for row in rows if row in latest or row.ended_at is None]


def _find(call: Invocation, generation: int) -> WorkerInfo | None:
    return next((each for each in _listing(call) if each.generation == generation), None)


def _lines(listed: Sequence[WorkerInfo]) -> list[str]:
    rows = [(w.generation, w.state, w.host, w.pid, clock(w.started_at), clock(w.heartbeat_at)) for w in listed]
    return table(("GENERATION", "STATE", "HOST", "PID", "STARTED", "LAST HEARD"), rows) if rows else []


def _list_workers(call: Invocation) -> int:
    listed = _listing(call, None if call.json else 20)
    call.print(document(listed), lambda: _lines(listed))
    if not listed and not call.json:
        call.say("No worker has used this ledger. Start one: orchestrator worker --app MODULE")
    return 0


workers = group(
    "workers",
    example="orchestrator workers --json",
    default=_list_workers,
    help="List generations: one for each boot of a worker or a foreground command.",
)


@command("retire", example="orchestrator workers retire 12")
@click.argument("generation", type=int)
def retire(call: Invocation, generation: int) -> int:
    """Declare that a silent generation can no longer act, so that its absent operations may be tried again.

    Be sure of it: if its process is only frozen or cut off, an effect can happen twice.
    """
    with _ledger_in_any_format(call) as (ledger, older):
        if not older:
            sweep(ledger)
        ledger.write(lambda tx: (older_generations if older else generations).retire(tx, ledger, generation))
    retired = _find(call, generation)
    call.print(document(retired), lambda: _lines([retired] if retired else []))
    return 0


workers.add_command(retire)
