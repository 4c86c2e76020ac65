"""Starts each worker of a crash test as a fork of this process, which has already paid for loading pydantic-ai.

It reads one JSON line for each worker, and prints that worker's exit status.
"""

import gc
import json
import os
import runpy
import signal
import sys

from pydantic_ai import Agent

from orchestrator import App
from orchestrator.pydantic_ai import Durability, tool
from orchestrator.testing import Harness
from tests.durable_agents.models import Scripted, call, workflow_of


def warm_up():
    """Much is imported and built only during an agent's first run."""
    app = App("warm-up")
    tools = [tool(app.step(lambda: 1, name="one"))]
    ask = workflow_of(app, Agent(Scripted(call("one"), "ok"), name="a", tools=tools, capabilities=[Durability(app)]))
    with Harness(app) as harness:
        harness.run(ask)
    gc.freeze()


def become_worker(command, folder, env, printed, timeout):
    signal.alarm(int(timeout))
    os.chdir(folder)
    os.environ.update(env)
    for descriptor in (1, 2):
        os.dup2(os.open(printed, os.O_WRONLY | os.O_APPEND), descriptor)
    module, *sys.argv[1:] = command[command.index("-m") + 1 :]
    runpy.run_module(module, run_name="__main__")
    os._exit(0)


if __name__ == "__main__":
    warm_up()
    for line in sys.stdin:
        if (worker := os.fork()) == 0:
            become_worker(*json.loads(line))
        print(os.waitstatus_to_exitcode(os.waitpid(worker, 0)[1]), flush=True)
