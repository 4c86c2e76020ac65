"""What every command shares: the common flags, the app that they name, and how results and errors are printed."""

from __future__ import annotations

import contextlib
import functools
import gc
import json
import logging
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any

import click

from orchestrator.cli.terminal import even_if_unread, plain
from orchestrator.errors import InvalidInput, OrchestratorError
from orchestrator.ledger import Ledger, connections

if TYPE_CHECKING:
    from orchestrator import App


class Interrupted(OrchestratorError):
    code = "interrupted"
    exit_code = 130


class SystemFailure(OrchestratorError):
    code = "system_error"
    exit_code = 1  # not 2, since something may have been changed by then


class _Remarks(logging.Handler):
    """The engine's warnings, as plain lines."""

    def emit(self, record: logging.LogRecord) -> None:
        print(plain(self.format(record), lines=record.exc_info is not None), file=sys.stderr, flush=True)


def _collect_seldom() -> None:
    """For a process with none of a user's code. A scan makes millions of tuples, and no cycles for the collector."""
    gc.set_threshold(100_000)


class Invocation:
    def __init__(self, json: bool = False) -> None:
        self.json = json
        self.app_flag: str | None = None
        self.how_to_go_on: str | None = None  # the last line after Ctrl-C
        self.remarks = _Remarks(logging.WARNING)
        logging.getLogger("orchestrator").addHandler(self.remarks)
        logging.getLogger("orchestrator").propagate = False
        for stream in (sys.stdout, sys.stderr):
            if hasattr(stream, "reconfigure"):
                stream.reconfigure(errors="backslashreplace")

    @property
    def app_name(self) -> str | None:
        return self.app_flag or os.environ.get("ORCHESTRATOR_APP") or None

    @functools.cached_property
    def app(self) -> App:
        """The user's app if one is named, since its code may choose the ledger; else an app with no jobs."""
        from orchestrator import App
        from orchestrator.cli.loading import load_app

        if self.app_name is None:
            _collect_seldom()
            return App("orchestrator")
        with self.stdout_to_stderr():
            return load_app(self.app_name)

    def require_app(self, why: str) -> App:
        if self.app_name is None:
            raise InvalidInput(f"{why} needs your code", "Name it with --app MODULE[:NAME], or set ORCHESTRATOR_APP.")
        return self.app

    @property
    def ledger(self) -> Ledger:
        from orchestrator.extension import ledger_of

        return ledger_of(self.app)

    @contextlib.contextmanager
    def stdout_to_stderr(self) -> Iterator[None]:
        """Around the user's code, whose prints must not end up in the results."""
        sys.stdout.flush()
        saved = os.dup(1)
        os.dup2(2, 1)
        try:
            yield
        finally:
            with contextlib.suppress(OSError, ValueError):
                sys.stdout.flush()
            os.dup2(saved, 1)
            os.close(saved)

    def print(self, document: Any, lines: Callable[[], Iterable[str]]) -> None:
        """The document with --json, else the lines, which must be safe for a terminal."""
        with even_if_unread():
            if self.json:
                print(json.dumps(document, indent=2))
            else:
                sys.stdout.writelines(f"{line}\n" for line in lines())

    def say(self, text: str, raw: bool = False) -> None:
        """Progress and advice go to stderr."""
        print(text if raw else plain(text, lines=True), file=sys.stderr, flush=True)

    def report(self, error: OrchestratorError) -> int:
        if self.json:
            self.print({"error": {"code": error.code, "message": error.message, "hint": error.hint}}, list)
        if not self.json or error.exit_code == Interrupted.exit_code:
            self.say(plain(error if error.exit_code == Interrupted.exit_code else f"error: {error}"))
        return error.exit_code


def _remember(context: click.Context, option: click.Parameter, value: Any) -> None:
    call: Invocation = context.obj
    if value == "" and not context.resilient_parsing:
        raise InvalidInput(f"--{option.name} is empty", "Give it a value, or leave it out.")
    if value and option.name == "app":
        call.app_flag = value
    elif value and option.name == "json":
        call.json = True
    elif value and option.name:
        connections.flags[option.name] = connections.anchored(value) or ""


def common_options() -> list[click.Parameter]:
    option = functools.partial(click.Option, expose_value=False, callback=_remember)
    return [
        option(["--app"], metavar="MODULE[:NAME]", help="Your app: a module or a .py file. [ORCHESTRATOR_APP]"),
        option(["--home"], metavar="DIR", help="The folder that holds the ledger. [ORCHESTRATOR_HOME]"),
        option(["--database"], metavar="URL", help="A PostgreSQL URL, or a SQLite file. [ORCHESTRATOR_DATABASE]"),
        option(["--json"], is_flag=True, help="Print one JSON document, also on an error."),
    ]


def _epilog(example: str | None) -> str | None:
    return example and "\b\nExample:\n  " + example.replace("\n", "\n  ")


def command(name: str, example: str, **attributes: Any) -> Callable[[Callable[..., int | None]], click.Command]:
    """A command whose function takes the `Invocation` first, and returns its exit code."""

    def decorate(fn: Callable[..., int | None]) -> click.Command:
        made: click.Command = click.command(name, epilog=_epilog(example), **attributes)(click.pass_obj(fn))
        made.params += common_options()
        return made

    return decorate


def group(
    name: str, example: str | None = None, *, default: Callable[..., int | None] | None = None, **attributes: Any
) -> click.Group:
    """A group of commands. `default(invocation)` is what it does when none of them is named."""

    @click.pass_context
    def callback(context: click.Context, /, **arguments: Any) -> int | None:
        return default(context.obj, **arguments) if default and context.invoked_subcommand is None else None

    attributes = {"invoke_without_command": default is not None, "callback": callback, **attributes}
    params = [*attributes.pop("params", ()), *common_options()]
    return click.Group(name, epilog=_epilog(example), params=params, **attributes)
