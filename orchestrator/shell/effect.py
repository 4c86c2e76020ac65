"""The effect that runs a command, and the reconciler that finds out how a command ended while no worker watched it."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from orchestrator import Absent, App, Found, Operation, Unknown, current_run, current_step, extension, system
from orchestrator.errors import Fail, InvalidInput, LedgerUnavailable, NotApplied, StepStopped
from orchestrator.extension import StopReason
from orchestrator.shell import launches
from orchestrator.shell.command import Command, PassedValues
from orchestrator.shell.launches import Launch, Status
from orchestrator.shell.output import OutputCopier

if TYPE_CHECKING:
    import subprocess

T = TypeVar("T")

_CHECK_TIMEOUT = 55.0  # shorter than the engine's time limit for a reconciler
# How long to wait for a command to end after stopping it. For any other reason, such as a worker that drains or is
# fenced, the command is left running, and another worker finds it.
_STOP_WAIT = {StopReason.CANCELLED: 10.0, StopReason.INTERRUPTED: 0.3}


class CommandFailed(Fail):
    """The command did not exit with 0."""

    def __init__(self, command: Command, status: Status) -> None:
        super().__init__(f"{os.path.basename(command.argv[0])} {status}")
        self.retries = command.retries


class CommandLost(Exception):
    """The command's monitor was killed, so no exit status was recorded."""


def _passed(op: Operation) -> PassedValues:
    return PassedValues(extension.step_ledger().home, current_run().id, op.key)


def _result(op: Operation, command: Command, launch: Launch, status: Status) -> dict[str, Any]:
    if status.code != 0:
        raise CommandFailed(command, status)
    _passed(op).forget()
    return {"exit_code": 0, "output": str(launch.folder)}


def _execute(op: Operation, command: Command) -> Any:
    home = extension.step_ledger().home
    lock = _retry_while_busy(lambda: launches.take_lock(home, op.key))
    try:
        # An idempotent effect is retried without asking its reconciler, but the earlier launch may have ended since.
        if earlier := launches.latest(home, op.key, after=extension.operation_summary(op.key).ruled_out):
            OutputCopier(earlier).copy(finished=True)
            if (status := earlier.status()) is not None and status.is_outcome:
                lock.path.unlink(missing_ok=True)
                return _result(op, command, earlier, status)
        try:
            env = command.environment(op.key, _passed(op).load(command.passed))
        except InvalidInput as error:
            raise Fail(str(error)) from None
        launch = Launch(home, op.key, current_step().attempt)
        try:
            monitor = launch.start(command, env, lock)
        except OSError as error:  # for example a full disk; without a monitor, the command did not run
            raise NotApplied(f"the command could not be started: {error}") from None
    finally:
        lock.close()
    return _result(op, command, launch, _watch(launch, monitor))


def _retry_while_busy(work: Callable[[], T]) -> T:
    """Waits for a lock, a free descriptor or the ledger. The lack of one is not a failure of the command."""
    from tenacity import Retrying, retry_if_exception, wait_fixed

    def is_busy(error: BaseException) -> bool:
        no_descriptor = isinstance(error, OSError) and error.errno in system.OUT_OF_DESCRIPTORS
        return no_descriptor or isinstance(error, BlockingIOError | LedgerUnavailable)

    check = current_step().check
    return Retrying(retry=retry_if_exception(is_busy), wait=wait_fixed(0.05), before_sleep=lambda _: check())(work)


def _watch(launch: Launch, monitor: subprocess.Popen[bytes]) -> Status:
    """Copies the command's output until it ends, and returns its status."""
    from tenacity import Retrying, retry_if_result, wait_exponential

    output = _retry_while_busy(lambda: OutputCopier(launch))

    def is_running() -> bool:
        if monitor.poll() is not None and (launch.status() is not None or not launch.is_running()):
            return False
        output.copy(finished=False)
        current_step().check()
        return True

    try:
        poll = Retrying(retry=retry_if_result(bool), wait=wait_exponential(0.005, max=0.1, exp_base=1.3))
        poll(_retry_while_busy, is_running)
    except StepStopped as stop:
        if (reason := stop.args[0]) in _STOP_WAIT:
            launch.stop(reason, _STOP_WAIT[reason])
        if (ended := launch.status()) is None or not ended.is_outcome:
            raise
        monitor.wait()
    _retry_while_busy(lambda: output.copy(finished=True))
    if (status := _retry_while_busy(launch.status)) is None:
        raise CommandLost("the process that watched the command was killed, so no exit status was recorded")
    return status


def _reconcile(op: Operation, command: Command) -> Found[Any] | extension.Failed | Absent | Unknown:
    ledger, summary = extension.step_ledger(), extension.operation_summary(op.key)
    if ledger.shared and command.host != system.host_name():
        return Unknown(f"only {command.host}, where the command ran, can tell")
    launch = launches.latest(ledger.home, op.key, after=summary.ruled_out)
    if launch and summary.cancelled and launch.is_running():
        launch.stop(StopReason.CANCELLED, _STOP_WAIT[StopReason.CANCELLED])
    # Check the lock before the status, because the monitor writes the status before it frees the lock.
    running = launches.is_running(ledger.home, op.key)
    if launch:
        status = launch.status()
        OutputCopier(launch).copy(finished=status is not None or not running)
        if status is not None and status.is_outcome:
            if status.code != 0:
                return extension.Failed(CommandFailed(command, status))
            return Found(_result(op, command, launch, status))
    if running:
        return Unknown("the command is still running")
    if command.check is None:
        return Unknown("no exit status was recorded, and there is no --check")
    env = command.environment(op.key, _passed(op).load(command.passed))
    code, printed = launches.run_check(command.check, command.cwd, env, _CHECK_TIMEOUT)
    if code == 0:
        _passed(op).forget()
        return Found({"exit_code": None, "output": str(launch.folder) if launch else None})
    if code == 1:
        return Absent()
    why = f"--check took over {_CHECK_TIMEOUT:g} s" if code is None else f"--check exited with status {code}"
    return Unknown(f"{why}: {printed}" if printed else why)


jobs = App("orchestrator.shell")
# These two retries are for a monitor that could not be started or was killed. A command that fails has `--retries`.
execute = jobs.effect(_execute, name="exec", local=True, retries=2)
execute.reconciler()(_reconcile)
extension.retry_after_fail(execute, lambda error: error.retries if isinstance(error, CommandFailed) else 0)
execute_idempotent = extension.variant(execute, "idempotent", idempotent=True)
