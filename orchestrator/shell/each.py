"""The workflow behind `exec --each`, and the effect that runs the command for one line."""

from __future__ import annotations

import functools
from pathlib import Path
from typing import Any, NamedTuple

from orchestrator import Job, Operation, StepFailed, current_run, current_step, extension, gather, system
from orchestrator.errors import Fail
from orchestrator.shell import effect, launches
from orchestrator.shell.command import Command, PassedValues
from orchestrator.shell.effect import Answer, execute, jobs
from orchestrator.shell.monitor import write_durably
from orchestrator.shell.template import filled
from orchestrator.wording import counted, shown

_NAMED_FAILURES = 10
_PROGRESS_REPORTS = 1000  # at most, in one run


class LinesFailed(Fail):
    """The command failed for some lines."""

    def __init__(self, failed: list[tuple[str, StepFailed]], total: int) -> None:
        named = [f"{shown(line)[:200]} ({error.message})" for line, error in failed[:_NAMED_FAILURES]]
        if len(failed) > len(named):
            named.append(f"and {len(failed) - len(named):,} more")
        super().__init__(f"{len(failed):,} of {counted(total, 'line')} failed: {', '.join(named)}")


def witness(home: Path, run_id: str) -> Path:
    """Returns the file which shows that this home has all the run's launches, so that a missing one never began."""
    return home / "commands" / f"{run_id}.launches"


def write_witness(home: Path, run_id: str) -> None:
    witness(home, run_id).parent.mkdir(mode=0o700, exist_ok=True)
    write_durably(str(witness(home, run_id)), run_id)
    system.sync(home)


def _passed() -> PassedValues:
    return PassedValues(extension.step_ledger().home, current_run().id)


class _Settings(NamedTuple):
    template: Command
    timeout: float | None
    total: int


@functools.lru_cache(maxsize=64)
def _settings(run_id: str) -> _Settings:
    """Reads what all the lines of a run share. As arguments of each line, it would be stored and checked each time."""
    arguments = extension.run_arguments(extension.step_ledger(), run_id, execute_each)
    assert arguments is not None
    return _Settings(arguments["command"], arguments["timeout"], len(arguments["lines"]))


def _execute_line(op: Operation, line: str, number: int) -> Any:
    template, timeout, total = effect.retry_while_busy(lambda: _settings(current_run().id))
    if number % (total // _PROGRESS_REPORTS + 1) == 0:
        current_step().progress(number, total, "lines started")
    return effect.run_command(op, filled(template, line), timeout, _passed())


def _reconcile_line(op: Operation, line: str, number: int) -> Answer:
    home, run_id, ruled_out = extension.step_ledger().home, current_run().id, extension.operation_summary().ruled_out
    if witness(home, run_id).exists() and not launches.has_trace(home, op.key, ruled_out):
        return extension.NeverStarted()
    return effect.find_outcome(op, filled(_settings(run_id).template, line), _passed())


_LINE = {"fn": _execute_line, "reconciler": _reconcile_line, "independent": True}
execute_line: Job[..., Any] = extension.variant(execute, "line", **_LINE)
execute_idempotent_line: Job[..., Any] = extension.variant(execute, "idempotent_line", idempotent=True, **_LINE)


@jobs.step(name="exec_forget_variables", local=True)
def _forget_variables() -> None:
    _passed().forget()


@jobs.workflow(name="exec_each", local=True)
async def execute_each(
    command: Command, lines: list[str], at_once: int, idempotent: bool, timeout: float | None
) -> dict[str, int]:
    run_line = execute_idempotent_line if idempotent else execute_line

    async def failure_of(number: int, line: str) -> StepFailed | None:
        try:
            await run_line(line, number).named(f"line {number}")
        except StepFailed as error:
            return error.with_traceback(None)
        return None

    errors = await gather(*(failure_of(*each) for each in enumerate(lines, 1)), limit=at_once)
    if failed := [(line, error) for line, error in zip(lines, errors, strict=True) if error]:
        raise LinesFailed(failed, len(lines))
    if command.passed:
        await _forget_variables()
    return {"lines": len(lines)}
