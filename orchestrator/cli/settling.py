"""`operations`, `reconcile` and `resolve`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import click

from orchestrator.cli import telling
from orchestrator.cli.invocation import Invocation, command
from orchestrator.cli.terminal import clock, table
from orchestrator.controls import binding_of, with_built_in_jobs
from orchestrator.errors import InvalidInput
from orchestrator.ledger import operations as ledger_operations
from orchestrator.queries import run_details
from orchestrator.queries.records import OPERATION_STATES, OperationInfo, document
from orchestrator.queries.run_status import StatusReader
from orchestrator.values import parse_json

_SCREENFUL = 50


def _with_advice(listed: Sequence[OperationInfo]) -> Iterator[str]:
    for operation in listed:
        yield from telling.operation_lines(operation)
        yield from (f"    {command}" for command in telling.resolve_commands(operation))


@command("operations", example="orchestrator operations --state uncertain")
@click.option("--state", type=click.Choice(OPERATION_STATES), metavar="S", help=", ".join(OPERATION_STATES) + ".")
@click.option("--limit", type=click.IntRange(0, 2**31), metavar="N", help=f"[default: {_SCREENFUL}; with --json, all]")
def operations(call: Invocation, state: str | None, limit: int | None) -> int:
    """List operations, newest first. Each is one call of an effect."""
    with call.ledger.read() as tx:
        statuses = StatusReader(tx, call.ledger, whole=call.json)
        listed = run_details.operations(statuses, state, limit if limit is not None or call.json else _SCREENFUL)
        uncertain = run_details.operations(statuses, "uncertain", _SCREENFUL) if state in (None, "uncertain") else []

    def lines() -> Iterator[str]:
        rows = [(each.id, each.run, each.name, clock(each.created_at), each.state) for each in listed]
        yield from table(("OPERATION", "RUN", "NAME", "PREPARED", "STATE"), rows) if rows else []
        yield from ["", "Check the destination of each of these, then say what you found:"] if uncertain else []
        yield from _with_advice(uncertain)

    call.print(document(listed), lines)
    if not listed and not call.json:
        call.say(f"No such operations in {call.ledger.location}.")
    return 0


@command("reconcile", example="orchestrator reconcile --app notes")
@click.argument("operation", metavar="[OP]", required=False)
def reconcile(call: Invocation, operation: str | None) -> int:
    """Ask the reconcilers now, about one operation or every open one. Exits 3 while any stays uncertain."""
    binding = binding_of(with_built_in_jobs(call.app))
    with call.ledger.read() as tx:
        wanted = [ledger_operations.find(tx, operation)] if operation else ledger_operations.all_open(tx)
    with call.stdout_to_stderr():
        answered = binding.ask_reconcilers(wanted, wait=True)
    call.print(document(answered), lambda: _with_advice(answered))
    with call.ledger.read() as tx:
        unsettled = [each for each in answered if ledger_operations.awaits_answer(tx, each.id)]
    if unknown := {each.name for each in unsettled} - {each.name for each in binding.definitions().values()}:
        call.say(f"The reconciler of {', '.join(sorted(unknown))} is in your code: name it with --app.")
    elif not answered and not call.json:
        call.say("No operation is open.")
    return 3 if unsettled else 0


@command("resolve", example="""orchestrator resolve op_81c2 --applied --result '"note-7"' --attempt 1""")
@click.argument("operation", metavar="OP")
@click.option("--applied", is_flag=True, help="It happened.")
@click.option("--not-applied", is_flag=True, help="It did not happen, and may be tried again.")
@click.option("--result", metavar="JSON", help="With --applied: what the effect would have returned.")
@click.option("--why", metavar="TEXT", help="How you know. It is kept as evidence.")
@click.option("--attempt", type=int, metavar="N", help="The attempt that you checked. Refused if there is a later one.")
def resolve(
    call: Invocation,
    operation: str,
    applied: bool,
    not_applied: bool,
    result: str | None,
    why: str,
    attempt: int | None,
) -> int:
    """Say whether an operation happened, once you have checked its destination."""
    if applied == not_applied or (not_applied and result is not None):
        raise InvalidInput(
            "resolve needs one verdict", "Give either --applied, with or without --result, or --not-applied."
        )
    given = {} if result is None else {"result": parse_json(result, "the result")}
    settled = with_built_in_jobs(call.app).resolve(operation, applied=applied, why=why, attempt=attempt, **given)
    status = call.app.get_run(settled.run).status()
    call.print(document(settled), lambda: telling.operation_lines(settled))
    if status.next:
        call.say(f"{status.id} is {telling.state_of(status)}. Next: {status.next[0]}")
    return 0
