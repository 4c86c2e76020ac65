"""Runs the command line in a child of the fork server."""

import json
import os
import sys

PRELOAD = [
    "pydantic_ai.direct",
    "pydantic_ai.models.openai",
    "pydantic_ai.models.anthropic",
    "openai.resources",
    "anthropic.resources",
    "orchestrator.agent.assistant",
    "orchestrator.agent.mcp_servers",
    "orchestrator.agent.models",
    "orchestrator.app.foreground",
    "orchestrator.cli.commands.chat",
    "orchestrator.inventory.interpreters",
    "orchestrator.storage.postgres",
    "pytest",
]


def run(arguments, env, folder, output, stdin):
    os.environ.clear()
    os.environ.update(env)
    os.chdir(folder)
    output.with_suffix(".in").write_text(stdin)
    for number, suffix in enumerate((".in", ".out", ".err")):
        os.dup2(os.open(output.with_suffix(suffix), os.O_RDWR | os.O_CREAT), number)
    sys.stdin = os.fdopen(0)
    sys.argv = ["orchestrator", *arguments]
    from orchestrator.cli import main

    sys.exit(main())


class Child:
    def __init__(self, process, output):
        self._process, self._output = process, output
        process.start()
        self.pid = process.pid

    @property
    def stdout(self):
        return self._read(".out")

    @property
    def stderr(self):
        return self._read(".err")

    @property
    def json(self):
        return json.loads(self.stdout)

    def wait(self, code=0):
        self._process.join()
        assert self._process.exitcode == code, self.stdout + self.stderr
        return self

    def end(self):
        self._process.kill()
        self._process.join()

    def _read(self, suffix):
        path = self._output.with_suffix(suffix)
        return path.read_text() if path.exists() else ""
