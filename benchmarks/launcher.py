"""Starts `orchestrator worker` processes quickly, by forking a server that has already done the imports."""

import importlib
import multiprocessing
import os
from multiprocessing.process import BaseProcess
from pathlib import Path

import pydantic

pydantic.TypeAdapter(list[str])  # the first adapter is slow to build, because pydantic searches for plugins

_PRELOADED = [
    "orchestrator.agent.effects",
    "orchestrator.app.application",
    "orchestrator.cli.app_loader",
    "orchestrator.cli.commands.worker",
    "orchestrator.inventory.interpreters.isolation",
    "orchestrator.inventory.jobs",
    "orchestrator.storage.postgres",
    "orchestrator.storage.sqlite",
    "orchestrator.shell",
    "orchestrator.workers.supervisor",
    "orchestrator.workers.worker",
]
for name in _PRELOADED:
    importlib.import_module(name)  # the fork server itself would silently skip a module that has been renamed


def _run_command(arguments: list[str], environment: dict[str, str], log: Path) -> None:
    from orchestrator.cli import main

    output = os.open(log, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    os.dup2(output, 1)
    os.dup2(output, 2)
    os.environ.update(environment)
    main(arguments)


def launch(app: str, options: list[str], environment: dict[str, str], log: Path) -> BaseProcess:
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__, app])
    process = context.Process(
        target=_run_command, args=(["worker", "--app", app, *options], environment, log), daemon=True
    )
    process.start()
    return process
