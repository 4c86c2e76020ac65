import runpy

import pytest

from orchestrator import RunFailed
from orchestrator.tasks import driver_cache
from orchestrator.testing import Harness
from tests.agent.provider import Provider, Status, use
from tests.support import ROOT


def test_an_agent_of_openais_sdk_is_replayed_and_resumed_and_repeats_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(driver_cache, "CAPACITY", 0)  # the workflow is replayed after every outcome
    monkeypatch.chdir(tmp_path)
    with Provider() as provider:
        settings = {"OPENAI_BASE_URL": provider.url, "OPENAI_API_KEY": "none", "OPENAI_AGENTS_DISABLE_TRACING": "1"}
        for name, value in {**settings, "MODEL": "scripted"}.items():
            monkeypatch.setenv(name, value)
        example = runpy.run_path(ROOT / "examples/openai_agents.py")
        provider.script(use("send_message", to="Ada", text="Order 17"), Status(401, "bad key"), "Reminded.")
        with Harness(example["app"]) as harness:
            run = harness.start(example["assist"], "Remind Ada")
            with pytest.raises(RunFailed, match="bad key"):
                harness.finish(run)
            run.resume()
            assert harness.finish(run) == "Reminded."
    assert ([request.last for request in provider.requests], provider.faults) == (["Remind Ada", "sent", "sent"], [])
    assert [path.read_text() for path in (tmp_path / "outbox").iterdir()] == ["To: Ada\n\nOrder 17\n"]
