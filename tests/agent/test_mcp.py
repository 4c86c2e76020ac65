import json
import subprocess
import sys
from pathlib import Path

import pytest

from orchestrator import InvalidInput
from orchestrator.agent.mcp_config import read_servers
from tests.agent.provider import Say, use
from tests.support import until

MAIL_SERVER = str(Path(__file__).with_name("mail_server.py"))


def configure(desk, **servers):
    path = desk.site.folder / "mcp.json"
    path.write_text(json.dumps({"mcpServers": servers}))
    return path


def mail(desk, **more):
    return configure(desk, mail={"command": sys.executable, "args": [MAIL_SERVER, str(desk.site.folder)], **more})


def test_a_real_server_from_a_package_serves_a_call_and_the_users_file_can_make_it_recoverable(desk):
    server = {"command": sys.executable, "args": ["-m", "mcp_server_time", "--local-timezone", "UTC"]}
    mcp = configure(desk, time={**server, "readOnly": ["convert_time"], "recoverable": True})
    convert = use("convert_time", source_timezone="UTC", time="12:00", target_timezone="Asia/Tokyo")
    reply = desk.fail("what time is it?", convert, use("get_current_time", timezone="UTC"), mcp=mcp)

    assert "T21:00:00+09:00" in desk.provider.requests[1].results[convert.id]
    assert [(a.tool, a.operation.state) for a in reply.actions] == [("get_current_time", "confirmed")]
    assert "T21:00:00+09:00" in desk.result_of(use("chat_recovery"), mcp=mcp)


def test_a_server_killed_mid_call_leaves_an_uncertain_operation_whatever_its_hints_say(desk):
    desk.provider.script(use("send", text="fatal"))
    stopped = desk.cli(*desk.chat_arguments("send it", "--mcp", mail(desk), "--json"), code=3).json
    assert (stopped["state"], [operation["state"] for operation in stopped["operations"]]) == ("blocked", ["uncertain"])

    assert "Refused" in desk.result_of(use("send", text="again"), mcp=mail(desk))
    assert (desk.site.folder / "sent").read_text() == "fatal\n"


def test_a_server_gets_its_own_variables_and_no_key_and_its_errors_are_known_failures(desk, monkeypatch):
    monkeypatch.setenv("ORCHESTRATOR_API_KEY", "short")
    monkeypatch.setenv("MAILBOX", "inbox")
    calls = [
        use("mail_read_file", name="BOX"),
        use("mail_read_file", name="ORCHESTRATOR_API_KEY"),
        use("send", text="bounce"),
    ]
    reply = desk.send("go", Say(calls=calls), "Done.", mcp=mail(desk, env={"BOX": "${MAILBOX}"}))
    box, key, bounced = desk.provider.requests[-1].results.values()
    assert "inbox" in box and "unset" in key and "no such address" in bounced
    assert [operation.state for operation in reply.operations] == ["confirmed", "confirmed", "failed"]


@pytest.mark.parametrize(("transport", "path"), [("http", "mcp"), ("sse", "sse")])
def test_a_server_over_http_serves_a_call_and_its_death_leaves_an_uncertain_operation(desk, transport, path):
    folder = desk.site.folder
    with subprocess.Popen([sys.executable, MAIL_SERVER, folder, transport]) as server:
        try:
            until((folder / "port").exists)
            mcp = configure(
                desk, mail={"type": transport, "url": f"http://127.0.0.1:{(folder / 'port').read_text()}/{path}"}
            )
            reply = desk.send("go", use("send", text="hello"), use("send", text="fatal"), mcp=mcp)
        finally:
            server.kill()
    assert [operation.state for operation in reply.operations] == ["confirmed", "uncertain"]
    assert (folder / "sent").read_text() == "hello\nfatal\n"


@pytest.mark.parametrize(
    ("server", "cause"),
    [
        ({"command": "no-such-program-here"}, "did not start"),
        ({"command": sys.executable, "args": ["-c", "exit('needs a token')"]}, "needs a token"),
        ({"args": []}, "either `command` or `url`"),
        ({"command": "x", "args": "y"}, "args"),
        ({"command": "x", "env": {"A": "${NOT_SET_ANYWHERE}"}}, "NOT_SET_ANYWHERE"),
    ],
)
def test_a_server_that_cannot_be_used_is_named_and_nothing_is_stored(desk, server, cause):
    with pytest.raises(InvalidInput, match=cause):
        desk.send("hi", mcp=configure(desk, broken=server))
    assert desk.app.runs() == []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_file_is_read_as_editors_save_it(tmp_path, encoding):
    servers = {"a": {"command": "é", "env": {"PORT": 80}, "autoApprove": []}, "b": {"disabled": True}}
    (tmp_path / "mcp.json").write_text(
        json.dumps({"mcpServers": servers}, indent=2, ensure_ascii=False), encoding, newline="\r\n"
    )
    assert [(s.command, s.env) for s in read_servers(tmp_path / "mcp.json").values()] == [("é", {"PORT": "80"})]


def test_the_file_may_have_comments_and_trailing_commas(tmp_path):
    (tmp_path / "mcp.json").write_text(
        r"""// my "servers
        {"servers": { /* one, for now */
            "a": {"command": "c", "args": ["//x", "/*y*/", "\\", "\",]",], // last
            },
        }}"""
    )
    assert read_servers(tmp_path / "mcp.json")["a"].args == ["//x", "/*y*/", "\\", '",]']
