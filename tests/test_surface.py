"""The public API. A released line of `released/surface.txt` is never removed, and a new one is added on purpose."""

import dataclasses
import importlib
import inspect
import re
import typing

import click
import pytest

from orchestrator import App
from orchestrator.cli import root
from orchestrator.web import server
from orchestrator.web.guard import Guard
from tests.apps import effect_with_progress
from tests.jobs import Jobs
from tests.support import ROOT

PINNED = ROOT / "tests/released/surface.txt"
PACKAGES = (
    "orchestrator",
    "orchestrator.agent",
    "orchestrator.agent.approvals",
    "orchestrator.agent.history",
    "orchestrator.huey",
    "orchestrator.inventory",
    "orchestrator.pydantic_ai",
    "orchestrator.sql",
    "orchestrator.testing",
)
MADE_BY_USERS = """App Agent Database Durability Found Harness Inventories Memory NotApplied
    Operation Retry Rules Tool Unknown"""
# These are private, although they have no underscore, because other parts of the engine use them.
PRIVATE = re.compile(
    r"""orchestrator\.Call\.(arguments|codec|definition|fingerprint|job|kind|label|options|refusal)
    | orchestrator\.Call\.(submit.*|run.*|result.*|foreground|status|done|cancel)  # these only explain a mistake
    | .*\.exit_code | .*\.Rules\.from_declared
    | GET[ ]/static/.* | ORCHESTRATOR_(MCP_FLAGS|ON_DEMAND_LOCK|SUPERVISOR_.*)""",
    re.VERBOSE,
)
PROTOCOLS = ("__await__", "__enter__", "__aenter__", "__iter__", "__aiter__", "__call__")


def call(name, fn):
    marks = {inspect.Parameter.VAR_POSITIONAL: "*", inspect.Parameter.VAR_KEYWORD: "**"}
    parameters = [each for each in inspect.signature(fn).parameters.values() if each.name != "self"]
    yield name
    for place, each in enumerate(parameters, 1):
        where = f" #{place}" if each.kind <= each.POSITIONAL_OR_KEYWORD else ""
        yield f"{name}({marks.get(each.kind, '')}{each.name}{'' if each.default is each.empty else '='}){where}"


def of_class(name, cls):
    yield name
    if cls.__name__ in MADE_BY_USERS.split():
        yield from list(call(name, cls.__init__))[1:]
    if cls.__name__ == "Durability":  # its members are pydantic-ai's interface, and only that library calls them
        return
    yield from (f"{name}.{field}" for each in cls.__mro__ for field in inspect.get_annotations(each) if field[0] != "_")
    for member, value in inspect.getmembers_static(cls):
        if member[0] != "_" and inspect.isfunction(value):
            yield from call(f"{name}.{member}", value)
    for ours in (each for each in cls.__mro__ if each.__module__.startswith("orchestrator")):
        assigned = re.findall(r"\bself\.(\w+)", inspect.getsource(ours))
        yield from (f"{name}.{each}" for each in (*vars(ours), *assigned) if each[0] != "_" or each in PROTOCOLS)


def commands(command=root, path="orchestrator"):
    yield path, command
    for name in command.list_commands(None) if isinstance(command, click.Group) else ():
        yield from commands(command.get_command(None, name), f"{path} {name}")


def surface():
    from orchestrator.app import application

    for package in map(importlib.import_module, PACKAGES):
        for name in package.__all__:
            value, full = getattr(package, name), f"{package.__name__}.{name}"
            if inspect.isclass(value):
                yield from of_class(full, value)
            else:
                yield from call(full, value) if callable(value) else [full]
    for kind, (_, options) in application._KINDS.items():
        yield from (f"orchestrator.App.{kind}({option}=)" for option in options.__optional_keys__)
    for path, command in commands():
        yield f"$ {path}"
        common = {"--app", "--home", "--database", "--json"}
        flags = {flag for param in command.params if isinstance(param, click.Option) for flag in param.opts}
        assert common <= flags, path
        yield from (f"$ {path} {flag}" for flag in flags - common)
        for place, argument in enumerate((each for each in command.params if isinstance(each, click.Argument)), 1):
            yield f"$ {path} #{place}{'...' if argument.nargs < 0 else ''}{'' if argument.required else ' optional'}"
        for option in (each for each in command.params if isinstance(each, click.Option)):
            yield from (f"$ {path} {option.opts[-1]}={choice}" for choice in getattr(option.type, "choices", ()))
    for route in server._site(App("surface"), Guard("token", 1)).url_map.iter_rules():
        yield from (f"{method} {route.rule}" for method in route.methods - {"HEAD", "OPTIONS"})
    for module in (ROOT / "orchestrator").rglob("*.py"):
        yield from re.findall(r"_?ORCHESTRATOR_[A-Z_]+", module.read_text())


def test_the_public_names_arguments_and_flags_are_the_pinned_ones():
    now, pinned = {line for line in surface() if not PRIVATE.fullmatch(line)}, set(PINNED.read_text().splitlines())
    assert sorted(pinned - now) == [], "these were released, and must keep working"
    assert sorted(now - pinned) == [], f"if these are meant to be public, add them to {PINNED.name}"


def test_each_async_twin_takes_what_its_call_does():
    lines = set(surface())
    twins = {line.partition("_async")[0] for line in lines if line.endswith("_async")}
    assert twins and twins <= lines
    for name in twins:
        plain = {line.removeprefix(name) for line in lines if line.startswith(f"{name}(")}
        twin = {line.removeprefix(f"{name}_async") for line in lines if line.startswith(f"{name}_async(")}
        assert twin == plain, name


def test_a_public_record_holds_only_public_types():
    public = {getattr(package, name) for package in map(importlib.import_module, PACKAGES) for name in package.__all__}

    def ours(hint):
        yield from [hint] if inspect.isclass(hint) and hint.__module__.startswith("orchestrator") else ()
        for inner in typing.get_args(hint):
            yield from ours(inner)

    hints = [hint for each in filter(dataclasses.is_dataclass, public) for hint in typing.get_type_hints(each).values()]
    held = {each for hint in hints for each in ours(hint)}
    assert held
    assert held - public == set()


@pytest.mark.parametrize(("path", "command"), list(commands()), ids=lambda each: each if isinstance(each, str) else "")
def test_every_commands_help_has_an_example(path, command):
    assert path in (command.epilog or "").partition("Example:")[2]


def test_the_shell_completes_commands_and_flags(site):
    def offered(line):
        words = {"COMP_WORDS": line, "COMP_CWORD": str(len(line.split()) - 1)}
        return site.cli(env={"_ORCHESTRATOR_COMPLETE": "bash_complete", **words}).stdout.split()

    assert offered("orchestrator res") == ["plain,resume", "plain,resolve"]
    assert offered("orchestrator inventory scan --allow") == ["plain,--allow-empty"]
    assert "complete " in site.cli(env={"_ORCHESTRATOR_COMPLETE": "bash_source"}).stdout


RUN = "id app name state reason held waiting_for progress result error created_at ended_at key parent detail next"


def test_the_json_documents_keep_their_fields(site):
    def has(document, fields):
        assert set(fields.split()) - set(document) == set()

    Jobs(site, effect_with_progress)
    has(run := site.json("run", "pay"), RUN)
    has(run["progress"], "done total message")
    has(shown := site.json("show", run["id"]), f"{RUN} arguments steps operations signals")
    has(step := shown["steps"][0], "name label state attempts position kind arguments result error child")
    has(step["attempts"][0], "number generation outcome started_at ended_at error")
    has(operation := site.json("operations")[0], "id run name label key state evidence idempotent arguments result")
    has(operation["evidence"][0], "at source verdict detail attempt contradicts")
    has(site.json("workers")[0], "generation host pid state foreground started_at heartbeat_at")
    has(site.json("check"), "ok problems would_block")

    (site.folder / "files").mkdir()
    (site.folder / "files/a.txt").write_text("word")
    scan = "inventory run state revision checkpoint resumed_from generation digest files bytes bytes_read errors"
    has(site.json("inventory", "scan", "files", "--interpret", "text"), f"{scan} interpreted interpreted_now")
    has(site.json("inventory", "list")[0], "inventory name root rules revision state checkpoint")
    has(
        site.json("inventory", "checkpoints", "files")[0],
        "id inventory revision sequence generation files bytes digest",
    )
    has(site.json("inventory", "files", "files")[0], "path kind size hash interpretation")
    has(site.json("inventory", "verify", "files"), "added removed changed moved unreadable")
    has(site.json("inventory", "search", "files", "word")[0], "path hash excerpt")
