"""The `orchestrator` command. Each command's module is imported only when that command is used."""

from __future__ import annotations

import importlib
import os
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

import click

from orchestrator.cli.invocation import Interrupted, Invocation, SystemFailure, common_options
from orchestrator.cli.terminal import drop_output
from orchestrator.errors import InvalidInput, OrchestratorError

__all__ = ["main"]

# Each command's module in this package, and its line in `--help`, which is kept here so that help imports nothing.
_SECTIONS = {
    "Start work": {
        "run": ("starting", "Run a job here, to its end."),
        "submit": ("starting", "Store a run for a worker."),
        "exec": ("executing", "Run a command as a durable job."),
        "inventory": ("inventory", "Hash a folder; compare, verify, export and search it."),
        "worker": ("working", "Recover what was interrupted, then work."),
    },
    "Look": {
        "runs": ("looking", "List runs."),
        "show": ("looking", "Tell a run's story, and what to type next."),
        "logs": ("looking", "Print what a run's steps logged."),
        "wait": ("looking", "Wait for a run, and exit by how it stands."),
        "operations": ("settling", "List operations: the calls of effects."),
        "workers": ("working", "List generations of workers, or retire one."),
        "dashboard": ("dashboard", "Serve a page that shows what needs a person."),
    },
    "Step in": {
        "cancel": ("steering", "Ask a run to stop."),
        "signal": ("steering", "Send a signal to a run."),
        "resume": ("steering", "Queue a held, blocked or failed run again."),
        "reconcile": ("settling", "Ask the reconcilers now."),
        "resolve": ("settling", "Say whether an operation happened."),
    },
    "Agent": {
        "chat": ("agent", "Ask an agent that can pick up interrupted work."),
        "chats": ("agent", "List chats, show one, or switch its branch."),
        "notebook": ("agent", "Show what is open in a chat."),
        "memory": ("agent", "Show or change what the agent remembers of you."),
    },
    "Upkeep": {
        "check": ("checking", "Verify the ledger; with --app, also unfinished runs against that code."),
        "backup": ("upkeep", "Copy the ledger while it is in use."),
        "prune": ("upkeep", "Drop old ended runs."),
        "copy": ("upkeep", "Move a SQLite ledger into an empty PostgreSQL database."),
    },
}
_COMPLETE = "_ORCHESTRATOR_COMPLETE"
_MODULES = {name: module for section in _SECTIONS.values() for name, (module, _) in section.items()}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        module = importlib.import_module(f"{__name__}.{_MODULES[cmd_name]}")
        command: click.Command = getattr(module, f"{cmd_name}_", None) or getattr(module, cmd_name)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, section in _SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(10), summary) for name, (_, summary) in section.items()])


@click.group(
    "orchestrator",
    cls=_Commands,
    params=common_options(),
    epilog="\b\nExample:\n  orchestrator inventory scan ~/Pictures",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(package_name="durable-orchestrator", message="%(version)s")
def root() -> None:
    """Durable jobs that check the destination before they repeat an action."""


def _leave(number: int, _: object) -> NoReturn:
    raise SystemExit(128 + number)


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    words = list(sys.argv[1:] if arguments is None else arguments)
    # Known before parsing, so that an error in the parsing is JSON too.
    call = Invocation(json="--json" in (words[: words.index("--")] if "--" in words else words))
    signal.signal(signal.SIGTERM, _leave)  # so that a foreground run is given back in good order
    try:
        code = _run(call, words)
        sys.stdout.flush()
    except BrokenPipeError:
        drop_output()
        code = 0
    except OSError as error:
        code = _report_system_error(call, error)
    sys.exit(code)


def _report_system_error(call: Invocation, error: OSError) -> int:
    """What no command foresaw. It may be stdout itself that cannot be written."""
    failure = SystemFailure(str(error), "Check free space, permissions and limits, then try again.")
    try:
        sys.stdout.flush()
        return call.report(failure)
    except OSError:
        drop_output()
        call.json = False
        return call.report(failure)


def _run(call: Invocation, words: list[str]) -> int:
    try:
        if instruction := os.environ.get(_COMPLETE):
            from click.shell_completion import shell_complete

            return shell_complete(root, {"obj": call}, "orchestrator", _COMPLETE, instruction)
        with root.make_context("orchestrator", words or ["--help"], obj=call) as context:
            return int(root.invoke(context) or 0)
    except click.exceptions.Exit as leaving:
        return leaving.exit_code
    except click.exceptions.NoArgsIsHelpError as error:
        path = error.ctx.command_path
        if not call.json:
            call.say(error.format_message(), raw=True)
        return call.report(InvalidInput(f"{path} needs a command", f"See `{path} --help`.", code="usage"))
    except click.ClickException as error:
        where = getattr(error, "ctx", None)
        hint = f"See `{where.command_path if where else 'orchestrator'} --help`."
        return call.report(InvalidInput(" ".join(error.format_message().split()), hint, code="usage"))
    except OrchestratorError as error:
        return call.report(error)
    except (KeyboardInterrupt, click.Abort):
        return call.report(Interrupted("stopped", call.how_to_go_on))
