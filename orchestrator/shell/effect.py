"""The effect that runs a command, and the reconciler that finds out how a command ended while no worker watched it."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from typing import Any, TypeVar

from orchestrator import Absent, App, Found, Operation, Unknown, current_run, current_step, extension, system
from orchestrator.errors import Fail, InvalidInput, LedgerUnavailable, NotApplied, StepStopped
from orchestrator.extension import StopReason
from orchestrator.shell import launches
from orchestrator.shell.command import Command, PassedValues
from orchestrator.shell.launches import Launch, Status
from orchestrator.shell.monitor_pool import Monitor, pool
from orchestrator.shell.output import OutputCopier

T = TypeVar("T")
Answer = Found[Any] | extension.Failed | Absent | Unknown

_POLL = 0.1  # the seconds between two looks at a running command
_CHECK_TIMEOUT = 55.0  # shorter than the engine's time limit for a reconciler
# How long to wait for a command to end after stopping it. For any other reason, such as a worker that drains or is
# fenced, the command is left running, and another worker finds it.
_STOP_WAIT = {StopReason.CANCELLED: 10.0, StopReason.TIMED_OUT: 10.0, StopReason.INTERRUPTED: 0.3}


class CommandFailed(Fail):
    """The command did not exit with 0."""

    def __init__(self, command: Command, status: Status) -> None:
        super().__init__(f"{os.path.basename(command.argv[0])} {status}")
        self.retries = command.retries


class CommandLost(Exception):
    """The command's monitor was killed, so no exit status was recorded."""


def _result(command: Command, launch: Launch, status: Status) -> dict[str, Any]:
    if status.code != 0:
        raise CommandFailed(command, status)
    return {"exit_code": 0, "output": launch.folder}


def run_command(op: Operation, command: Command, timeout: float | None, passed: PassedValues) -> dict[str, Any]:
    """Makes one attempt of an effect that is a command."""
    home, attempt = extension.step_ledger().home, current_step().attempt
    lock = retry_while_busy(lambda: launches.take_lock(home, op.key))
    try:
        # An idempotent effect is retried without asking its reconciler, but the earlier launch may have ended since.
        if attempt > 1 and (earlier := launches.latest(home, op.key, extension.operation_summary().ruled_out)):
            OutputCopier(earlier).copy(finished=True)
            if (status := earlier.status()) is not None and status.is_outcome:
                lock.path.unlink(missing_ok=True)
                return _result(command, earlier, status)
        try:
            env = command.environment(op.key, passed.load(command.passed))
        except InvalidInput as error:
            raise Fail(str(error)) from None
        launch = Launch(home, op.key, attempt)
        try:
            monitor = launch.start(command, env, timeout, lock)
        except OSError as error:
            raise NotApplied(f"the command could not be started: {error}") from None
    finally:
        lock.close()
    with pool.returning(monitor):
        return _result(command, launch, _watch(launch, monitor))


def retry_while_busy(work: Callable[[], T]) -> T:
    """Waits for a lock, a free descriptor or the ledger. The lack of one is not a failure of the command."""
    while True:
        try:
            return work()
        except (BlockingIOError, LedgerUnavailable):
            pass
        except OSError as error:
            if error.errno not in system.OUT_OF_DESCRIPTORS:
                raise
        current_step().check()
        time.sleep(0.05)


def _watch(launch: Launch, monitor: Monitor) -> Status:
    """Copies the command's output until it ends, and returns its status."""
    output = OutputCopier(launch)

    def has_ended() -> bool:
        if not monitor.wait(_POLL):
            return False
        if monitor.is_alive or launch.status() is not None or not launch.is_running():
            return True
        _enforce_timeout(launch)
        time.sleep(_POLL)
        return False

    try:
        while not retry_while_busy(has_ended):
            retry_while_busy(lambda: output.copy(finished=False))
            current_step().check()
    except StepStopped as stop:
        if (reason := stop.args[0]) in _STOP_WAIT:
            launch.stop(reason, _STOP_WAIT[reason])
        if (ended := launch.status()) is None or not ended.is_outcome:
            raise
        monitor.wait(_POLL)
    if monitor.refusal:  # for example a full disk
        raise NotApplied(f"the command could not be started: {launch.folder}: {os.strerror(monitor.refusal)}")
    retry_while_busy(lambda: output.copy(finished=True))
    if (status := retry_while_busy(launch.status)) is None:
        raise CommandLost("the process that watched the command was killed, so no exit status was recorded")
    return status


def _enforce_timeout(launch: Launch) -> None:
    if launch.is_overdue():
        launch.stop(StopReason.TIMED_OUT, _STOP_WAIT[StopReason.TIMED_OUT])


def find_outcome(op: Operation, command: Command, passed: PassedValues) -> Answer:
    """Answers for an effect that is a command, from its exit status or else from its check."""
    ledger, summary = extension.step_ledger(), extension.operation_summary()
    if ledger.shared and command.host != system.host_name():
        return Unknown(f"only {command.host}, where the command ran, can tell")
    # Check the lock before the files, because the monitor writes them before it frees the lock.
    running = launches.is_running(ledger.home, op.key)
    if launch := launches.latest(ledger.home, op.key, after=summary.ruled_out):
        if running and summary.cancelled:
            launch.stop(StopReason.CANCELLED, _STOP_WAIT[StopReason.CANCELLED])
        _enforce_timeout(launch)
        running, status = launch.is_running(), launch.status()
        OutputCopier(launch).copy(finished=status is not None or not running)
        if status is not None and status.is_outcome:
            if status.code != 0:
                return extension.Failed(CommandFailed(command, status))
            return Found(_result(command, launch, status))
    if running:
        return Unknown("the command is still running")
    if command.check is None:
        return Unknown("no exit status was recorded, and there is no --check")
    env = command.environment(op.key, passed.load(command.passed))
    code, printed = launches.run_check(command.check, command.cwd, env, _CHECK_TIMEOUT)
    if code == 0:
        return Found({"exit_code": None, "output": launch.folder if launch else None})
    if code == 1:
        return Absent()
    why = f"--check took over {_CHECK_TIMEOUT:g} s" if code is None else f"--check exited with status {code}"
    return Unknown(f"{why}: {printed}" if printed else why)


def _passed(op: Operation) -> PassedValues:
    return PassedValues(extension.step_ledger().home, current_run().id, op.key)


def _execute(op: Operation, command: Command, timeout: float | None = None) -> Any:
    result = run_command(op, command, timeout, _passed(op))
    _passed(op).forget()
    return result


def _reconcile(op: Operation, command: Command, timeout: float | None = None) -> Answer:
    answer = find_outcome(op, command, _passed(op))
    if isinstance(answer, Found):
        _passed(op).forget()
    return answer


jobs = App("orchestrator.shell")
# These two retries are for a monitor that could not be started or was killed. A command that fails has `--retries`.
execute = jobs.effect(_execute, name="exec", local=True, retries=2)
execute.reconciler()(_reconcile)
extension.retry_after_fail(execute, lambda error: error.retries if isinstance(error, CommandFailed) else 0)
execute_idempotent = extension.variant(execute, "idempotent", idempotent=True)
