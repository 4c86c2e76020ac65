"""The public API. A released line of `released/surface.txt` is never removed, and a new one is added on purpose."""

import contextlib
import dataclasses
import importlib
import inspect
import re
import types
import typing

import click
import pytest

from orchestrator import App
from orchestrator.cli import root
from orchestrator.mcp.access import Access
from orchestrator.mcp.background import Background
from orchestrator.mcp.toolbox import tools_for
from orchestrator.queries.backlog import Backlog
from orchestrator.web import server
from orchestrator.web.guard import Guard
from orchestrator.workers.telemetry.metrics import Metrics, Reading
from orchestrator.workers.telemetry.monitor import Status
from orchestrator.workers.telemetry.tally import Tally
from tests.released import documents
from tests.support import ROOT, Site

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
    r"""orchestrator\.Call\.(arguments|codec|definition|details|fingerprint|job|kind|label|refusal)
    | .*\.exit_code | .*\.Rules\.from_declared
    | GET[ ]/static/.* | ORCHESTRATOR_(MCP_FLAGS|ON_DEMAND_LOCK|SUPERVISOR_.*)""",
    re.VERBOSE,
)
IN_JSON = " --json ."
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


def mcp_tools(folder):
    app = App("surface", home=folder / "home")

    @app.workflow(name="WORKFLOW")
    async def workflow() -> None: ...

    access = Access(app, allow_exec=True, read=[str(ROOT / "docs")])
    for name, tool in tools_for(access, Background(app, True, None, [])).items():
        yield f"mcp {name}"
        for parameter, schema in tool.schema["properties"].items():
            yield f"mcp {name}({parameter}{'' if parameter in tool.schema.get('required', ()) else '='})"
            choices = (choice for each in schema.get("anyOf", [schema]) for choice in each.get("enum", ()))
            yield from (f"mcp {name}({parameter}={choice})" for choice in choices)


def metrics():
    tally = Tally()
    tally.attempts["app/job", "succeeded"] = tally.ended_runs["app/job", "succeeded"] = tally.seconds["app/job"] = 1
    monitor = types.SimpleNamespace(status=lambda: Status(None, tally))
    for family in Metrics(monitor, lambda: Reading({"failed": 1}, Backlog({"default": 1}, 0, 1))).collect():
        assert family.samples, f"give {family.name} a sample here, so that its labels show"
        for sample in family.samples:
            yield f"metric {sample.name} {family.type}"
            yield from (f"metric {sample.name}{{{label}}}" for label in sample.labels)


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


def assert_pinned(now, pinned):
    assert sorted(pinned - now) == [], "these were released, and must keep working"
    assert sorted(now - pinned) == [], f"if these are meant to be public, add them to {PINNED.name}"


def test_the_public_names_arguments_flags_tools_and_metrics_are_the_pinned_ones(tmp_path):
    now = {line for line in (*surface(), *mcp_tools(tmp_path), *metrics()) if not PRIVATE.fullmatch(line)}
    assert_pinned(now, {line for line in PINNED.read_text().splitlines() if IN_JSON not in line})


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


def test_the_fields_of_each_commands_json_are_the_pinned_ones(tmp_path, postgres):
    with contextlib.closing(Site(tmp_path)) as site:
        now = documents.fields(site, postgres.url(postgres.new_database()))
    assert_pinned(now, {line for line in PINNED.read_text().splitlines() if IN_JSON in line})
    unseen = {path for path, _ in commands()} - {line[2:].partition(" --")[0] for line in now}
    assert unseen == {f"orchestrator {name}" for name in ("dashboard", "inventory", "mcp")}, "add it to documents.py"
