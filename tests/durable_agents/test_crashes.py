import json
import subprocess
import sys
from types import SimpleNamespace

import pytest

from orchestrator.testing import crash_at_every_point, crash_tests
from tests.durable_agents.apps import charging, forking_launcher


@pytest.fixture
def forked_workers(site, monkeypatch):
    """The workers are still processes that die of SIGKILL. Started afresh, 25 of them would import for a minute."""
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "env": site.env}
    launcher = site.adopt(subprocess.Popen([sys.executable, "-u", forking_launcher.__file__], **options))

    def call(command, *, cwd, env, stdout, timeout, **_):
        print(json.dumps([command, str(cwd), env, stdout.name, timeout]), file=launcher.stdin, flush=True)
        return int(launcher.stdout.readline())

    monkeypatch.setattr(crash_tests, "subprocess", SimpleNamespace(**{**vars(subprocess), "call": call}))


def test_an_agent_killed_at_every_point_charges_once_and_asks_nothing_that_was_recorded(forked_workers):
    def check(trial):
        assert trial.result() == "receipt-1"
        marks = [" ".join(line.split()[:2]) for line in (trial.folder / "marks").read_text().splitlines()]
        # Only a reply that came, and was lost before it could be recorded, is asked for again.
        first, second = (1 + (trial.point == f"after_call:till__model.request@{n}") for n in (1, 2))
        assert marks == ["asked 1"] * first + ["charged 900"] + ["asked 2"] * second

    points = crash_at_every_point(charging.sell, ["One ticket, please."], check=check)
    assert len(points) == 12
    assert "after_call:charge@1" in points
