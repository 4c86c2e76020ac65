"""Finds the job that `run` or `submit` names, and reads its arguments."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from orchestrator import Job
from orchestrator.app.internals import definition_of, jobs_of
from orchestrator.cli.invocation import CommandFunction, Invocation
from orchestrator.cli.parameters import DURATION, after_option, key_option
from orchestrator.errors import InvalidInput
from orchestrator.values import MAX_BYTES, parse_json
from orchestrator.values.tagged import too_large


def job_arguments(function: CommandFunction) -> CommandFunction:
    for decorate in (
        click.option("--delay", type=DURATION, metavar="S", help="Wait at least this long before starting."),
        click.option("--deadline", type=DURATION, metavar="D", help="Cancel the run this long after it is stored."),
        after_option,
        click.option("--priority", type=int, metavar="N", help="A run with a higher priority goes first."),
        key_option,
        click.option("--input", "input_file", metavar="FILE", help="Arguments as a JSON object; - for stdin."),
        click.argument("pairs", nargs=-1, metavar="[PARAM=VALUE]..."),
        click.argument("name"),
    ):
        function = decorate(function)
    return function


def parse(
    call: Invocation, name: str, pairs: Sequence[str], input_file: str | None, **options: Any
) -> tuple[Job[..., Any], tuple[Any, ...], dict[str, Any]]:
    """Returns the job with its options applied, and its positional and keyword arguments."""
    job = _find_job(call, name)
    data = {} if input_file is None else _read_input(input_file)
    args, kwargs = definition_of(job).signature.parse(_split_pairs(pairs), data)
    return job.options(**options), args, kwargs


def _find_job(call: Invocation, name: str) -> Job[..., Any]:
    if call.app_name is None:
        hint = "Name it with --app MODULE[:NAME], or set ORCHESTRATOR_APP."
        raise InvalidInput(f"finding {name} needs your code", hint)
    if name not in (jobs := jobs_of(call.app)):
        import difflib

        near = difflib.get_close_matches(name, jobs, 1)
        hint = f"Did you mean {near[0]}?" if near else f"It has: {', '.join(sorted(jobs)) or 'no jobs'}."
        raise InvalidInput(f"the app {call.app.name} has no job {name!r}", hint, code="unknown_name")
    return jobs[name]


def _read_input(path: str) -> dict[str, Any]:
    try:
        with sys.stdin.buffer if path == "-" else Path(path).open("rb") as file:
            content = file.read(4 * MAX_BYTES + 1)
    except OSError as error:
        hint = "Give --input a JSON file, or - for stdin."
        raise InvalidInput(f"cannot read {path}: {error.strerror}", hint) from None
    if len(content) > 4 * MAX_BYTES:
        raise too_large()
    data = parse_json(content, path)
    if not isinstance(data, dict):
        raise InvalidInput(f"{path} does not hold a JSON object", 'Write the arguments by name: {"name": value}.')
    return data


def _split_pairs(pairs: Sequence[str]) -> dict[str, str]:
    named: dict[str, str] = {}
    for pair in pairs:
        name, equals, text = pair.partition("=")
        if not equals or not name:
            raise InvalidInput(f"{pair!r} is not PARAM=VALUE", "Name each argument, as in count=3.")
        if name in named:
            raise InvalidInput(f"{name} is given twice", f"Give it once; a list is JSON, as in {name}='[1, 2]'.")
        named[name] = text
    return named
