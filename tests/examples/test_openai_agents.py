import signal
import subprocess
import sys

from tests.agent.provider import Provider, use
from tests.support import ROOT


def test_an_agent_of_openais_sdk_is_replayed_after_a_kill_and_sends_once(site):
    command = [sys.executable, ROOT / "examples/openai_agents.py", "Remind Ada"]
    with Provider() as provider:
        provider.script(use("send_message", to="Ada", text="Order 17"), "Reminded.")
        env = {**site.env, "OPENAI_BASE_URL": provider.url, "OPENAI_API_KEY": "none", "MODEL": "scripted"}
        env["OPENAI_AGENTS_DISABLE_TRACING"] = "1"  # the example turns it off too
        options = {"cwd": site.folder, "capture_output": True, "text": True}
        killed = subprocess.run(command, env={**env, "ORCHESTRATOR_CRASH_AT": "after_call:send"}, **options)
        assert (killed.returncode, len(provider.requests)) == (-signal.SIGKILL, 1), killed.stderr
        done = subprocess.run(command, env=env, **options)
    assert done.stdout == "Reminded.\n", done.stderr
    assert ([request.last for request in provider.requests], provider.faults) == (["Remind Ada", "sent"], [])
    assert [path.read_text() for path in (site.folder / "outbox").iterdir()] == ["To: Ada\n\nOrder 17\n"]
