"""The effect that runs a command, and the reconciler that finds out how one ended when nobody was watching."""

from __future__ import annotations

import functools
import os
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from orchestrator import (
    Absent,
    App,
    Found,
    Operation,
    StepStopped,
    Unknown,
    current_run,
    current_step,
    extension,
    system,
)
from orchestrator.errors import Fail, InvalidInput, LedgerUnavailable, NotApplied
from orchestrator.shell.command import Command, PassedValues
from orchestrator.shell.output import Excerpt

if TYPE_CHECKING:
    import subprocess

    from orchestrator.shell.launches import Launch, Status

T = TypeVar("T")

_CHECK_TIMEOUT = 55.0  # within the engine's patience with a reconciler
_CANCEL_WAIT = 10.0
_CTRL_C_WAIT = 0.3


class CommandFailed(Fail):
    """The command did not exit with 0."""

    def __init__(self, command: Command, status: Status) -> None:
        super().__init__(f"{os.path.basename(command.argv[0])} {status}")
        self.retries = command.retries


class CommandLost(Exception):
    """Its monitor was killed, so no exit status was recorded."""


def _passed(op: Operation) -> PassedValues:
    return PassedValues(extension.step_ledger().home, current_run().id, op.key)


def _copier(launch: Launch) -> Callable[[bool], None]:
    from orchestrator.shell.launches import STREAMS

    course = extension.operation_course(launch.key)
    excerpts = [
        Excerpt(launch.folder / stream, functools.partial(extension.keep_output, course, launch.attempt, stream))
        for stream in STREAMS
    ]

    def copy(finished: bool) -> None:
        for excerpt in excerpts:
            try:
                excerpt.copy(finished)
            except LedgerUnavailable:
                if finished:  # until then, the next copy makes up for it
                    raise

    return copy


def _conclude(op: Operation, command: Command, launch: Launch, status: Status) -> dict[str, Any]:
    if status.code != 0:
        raise CommandFailed(command, status)
    _passed(op).forget()
    return {"exit_code": 0, "output": str(launch.folder)}


def _execute(op: Operation, command: Command) -> Any:
    from orchestrator.shell import launches

    home, step = extension.step_ledger().home, current_step()
    lock = _patiently(lambda: launches.take_lock(extension.operation_lock(home, op.key), step.check))
    try:
        # An idempotent effect is tried again without a word to its reconciler, but may have ended meanwhile.
        for earlier in launches.launches(home, op.key, after=extension.operation_course(op.key).settled)[-1:]:
            _copier(earlier)(True)
            if (status := earlier.status()) is not None and status.is_outcome:
                lock.path.unlink(missing_ok=True)
                return _conclude(op, command, earlier, status)
        try:
            env = command.environment(op.key, _passed(op).load(command.passed))
        except InvalidInput as error:
            raise Fail(str(error)) from None
        launch = launches.Launch(home, op.key, step.attempt)
        try:
            monitor = launch.start(command, env, lock)
        except OSError as error:  # a full disk, or no process to be had: with no monitor, nothing ran
            raise NotApplied(f"the command could not be started: {error}") from None
    finally:
        lock.close()
    return _conclude(op, command, launch, _watch(launch, monitor))


def _patiently(read: Callable[[], T]) -> T:
    """Waits for a free descriptor, or for the ledger. The lack of either is no failure of the command's."""
    while True:
        try:
            return read()
        except (OSError, LedgerUnavailable) as error:
            if isinstance(error, OSError) and error.errno not in system.OUT_OF_DESCRIPTORS:
                raise
        current_step().check()
        time.sleep(0.1)


def _watch(launch: Launch, monitor: subprocess.Popen[bytes]) -> Status:
    from orchestrator.shell.launches import is_running

    copy, pause = _patiently(lambda: _copier(launch)), 0.005
    try:
        while monitor.poll() is None or (_patiently(launch.status) is None and is_running(launch.home, launch.key)):
            _patiently(lambda: copy(False))
            current_step().check()
            time.sleep(pause)
            pause = min(pause * 1.3, 0.1)
    except StepStopped as stop:
        reason = stop.args[0]
        # A worker that drains or is fenced leaves the command running, for another to find.
        if reason in ("cancelled", "interrupted"):
            launch.end(reason, _CANCEL_WAIT if reason == "cancelled" else _CTRL_C_WAIT)
        if (ended := launch.status()) is None or not ended.is_outcome:
            raise
        monitor.wait()
    _patiently(lambda: copy(True))
    if (status := _patiently(launch.status)) is None:
        raise CommandLost("the process that watched the command was killed, so no exit status was recorded")
    return status


def _reconcile(op: Operation, command: Command) -> Found[Any] | extension.Failed | Absent | Unknown:
    from orchestrator.shell import launches

    ledger, course = extension.step_ledger(), extension.operation_course(op.key)
    if ledger.shared and command.host != system.host_name():
        return Unknown(f"only {command.host}, where the command ran, can tell")
    latest = launches.launches(ledger.home, op.key, after=course.settled)[-1:]
    if latest and course.cancelled and launches.is_running(ledger.home, op.key):
        latest[0].end("cancelled", _CANCEL_WAIT)
    running = launches.is_running(ledger.home, op.key)  # before the status, which is written before the lock is freed
    for launch in latest:
        status = launch.status()
        _copier(launch)(status is not None or not running)
        if status is not None and status.is_outcome:
            if status.code != 0:
                return extension.Failed(CommandFailed(command, status))
            return Found(_conclude(op, command, launch, status))
    if running:
        return Unknown("the command is still running")
    if command.check is None:
        return Unknown("no exit status was recorded, and there is no --check")
    env = command.environment(op.key, _passed(op).load(command.passed))
    code, said = launches.ask(command.check, command.cwd, env, _CHECK_TIMEOUT)
    if code == 0:
        _passed(op).forget()
        return Found({"exit_code": None, "output": str(latest[0].folder) if latest else None})
    if code == 1:
        return Absent()
    why = f"--check took over {_CHECK_TIMEOUT:g} s" if code is None else f"--check exited with status {code}"
    return Unknown(f"{why}: {said}" if said else why)


jobs = App("orchestrator.shell")
# These two retries are for a monitor that could not be started or was killed. A command that fails has `--retries`.
execute = jobs.effect(_execute, name="exec", local=True, retries=2)
execute.reconciler()(_reconcile)
extension.retry_after_fail(execute, lambda error: error.retries if isinstance(error, CommandFailed) else 0)
execute_idempotent = extension.variant(execute, "idempotent", idempotent=True)
