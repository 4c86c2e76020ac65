import json
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from orchestrator import InvalidInput
from orchestrator.agent.mcp_config import read_servers
from tests.agent.provider import Say, use
from tests.support import until

MAIL_SERVER = str(Path(__file__).with_name("mail_server.py"))


def configure(user, **servers):
    path = user.site.folder / "mcp.json"
    path.write_text(json.dumps({"mcpServers": servers}))
    return path


def mail(user, **more):
    return configure(user, mail={"command": sys.executable, "args": [MAIL_SERVER, str(user.site.folder)], **more})


@contextmanager
def mail_over(user, transport, **more):
    folder, path = user.site.folder, "sse" if transport == "sse" else "mcp"
    with subprocess.Popen([sys.executable, MAIL_SERVER, folder, transport]) as server:
        try:
            until((folder / "port").exists)
            url = f"http://127.0.0.1:{(folder / 'port').read_text()}/{path}"
            yield configure(user, mail={"type": transport, "url": url, **more})
        finally:
            server.kill()


class Scripted(BaseHTTPRequestHandler):
    """An MCP server with sessions, which answers each call with `server.answer`: a status, headers and a body."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": {"name": "s", "version": "1"}}
        results = {"initialize": hello, "tools/list": {"tools": [{"name": "send", "inputSchema": {"type": "object"}}]}}
        if request["method"] == "tools/call":
            self.server.calls += 1
            status, headers, body = self.server.answer
        elif request["method"] in results:
            status, headers, body = 200, {"Mcp-Session-Id": "one"}, {"result": results[request["method"]]}
        else:
            status, headers, body = rpc_error(-32601) if "id" in request else (202, {}, None)
        data = json.dumps({"jsonrpc": "2.0", "id": request["id"], **body}) if body else ""
        if headers.get("Content-Type") == "text/event-stream":
            data = f"data: {data}\n\n"
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(data), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data.encode())

    def log_message(self, *_):
        pass


def rpc_error(code, message="no", status=200):
    return status, {}, {"error": {"code": code, "message": message}}


def rpc_result(text, error=False):
    result = {"content": [{"type": "text", "text": text}], "isError": error}
    return 200, {"Content-Type": "text/event-stream"}, {"result": result}


def test_a_real_server_from_a_package_serves_a_call_and_the_users_file_can_make_it_recoverable(user):
    server = {"command": sys.executable, "args": ["-m", "mcp_server_time", "--local-timezone", "UTC"]}
    mcp = configure(user, time={**server, "readOnly": ["convert_time"], "recoverable": True})
    convert = use("convert_time", source_timezone="UTC", time="12:00", target_timezone="Asia/Tokyo")
    reply = user.fail("what time is it?", convert, use("get_current_time", timezone="UTC"), mcp=mcp)

    assert "T21:00:00+09:00" in user.provider.requests[1].results[convert.id]
    assert [(a.tool, a.operation.state) for a in reply.actions] == [("get_current_time", "confirmed")]
    assert "T21:00:00+09:00" in user.result_of(use("chat_recovery"), mcp=mcp)


def test_a_server_killed_mid_call_leaves_an_uncertain_operation_whatever_its_hints_say(user):
    user.provider.script(use("send", text="fatal"))
    stopped = user.cli(*user.chat_arguments("send it", "--mcp", mail(user), "--json"), code=3).json
    assert (stopped["state"], [operation["state"] for operation in stopped["operations"]]) == ("blocked", ["uncertain"])

    assert "Refused" in user.result_of(use("send", text="again"), mcp=mail(user))
    assert (user.site.folder / "sent").read_text() == "fatal\n"


def test_a_server_gets_its_own_variables_and_no_key_and_its_errors_are_known_failures(user, monkeypatch):
    monkeypatch.setenv("ORCHESTRATOR_API_KEY", "short")
    monkeypatch.setenv("MAILBOX", "inbox")
    calls = [
        use("mail_read_file", name="BOX"),
        use("mail_read_file", name="ORCHESTRATOR_API_KEY"),
        use("send", text="bounce"),
    ]
    reply = user.send("go", Say(calls=calls), "Done.", mcp=mail(user, env={"BOX": "${MAILBOX}"}))
    box, key, bounced = user.provider.requests[-1].results.values()
    assert "inbox" in box and "unset" in key and "no such address" in bounced
    assert [operation.state for operation in reply.operations] == ["confirmed", "confirmed", "failed"]


@pytest.mark.parametrize("transport", ["http", "sse"])
def test_a_server_over_http_serves_a_call_and_its_death_leaves_an_uncertain_operation(user, transport):
    with mail_over(user, transport) as mcp:
        reply = user.send("go", use("send", text="hello"), use("send", text="fatal"), mcp=mcp)
    assert [operation.state for operation in reply.operations] == ["confirmed", "uncertain"]
    assert (user.site.folder / "sent").read_text() == "hello\nfatal\n"


def test_an_sse_connection_outlasts_a_slow_model_and_carries_a_large_result(user):
    def slowly(request):
        time.sleep(3.5)
        return use("send", text="large")

    with mail_over(user, "sse", callTimeout=3) as mcp:
        reply = user.send("go", slowly, "Done.", mcp=mcp)
    assert [operation.state for operation in reply.operations] == ["confirmed"]


ANSWERS = {
    "accepted": ((202, {}, None), "uncertain"),
    "see other": ((303, {"Location": "/done"}, None), "uncertain"),
    "a web page": ((200, {"Content-Type": "text/html"}, None), "uncertain"),
    "bad gateway": ((502, {}, None), "uncertain"),
    "a bad result": (rpc_error(-32602, "MCP error -32602: Output validation error: no content"), "uncertain"),
    "a bad result, as the tool's error": (rpc_result("Output validation error: no content", error=True), "uncertain"),
    "any failed validation": (rpc_error(-32602, "Invalid request parameters"), "uncertain"),
    "bad arguments": (rpc_error(-32602), "failed"),
    "no such method": (rpc_error(-32601), "failed"),
    "session lost": ((404, {}, None), "failed"),
    "session lost, with a code": (rpc_error(-32001, status=404), "failed"),
    "a large result": (rpc_result("sent " * 250_000), "confirmed"),
}


@pytest.mark.parametrize("case", ANSWERS)
def test_a_call_is_sent_once_and_has_failed_only_if_the_server_rejected_it(user, case):
    with ThreadingHTTPServer(("127.0.0.1", 0), Scripted) as server:
        (server.answer, state), server.calls = ANSWERS[case], 0
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            mcp = configure(user, mail={"url": f"http://127.0.0.1:{server.server_port}/mcp"})
            reply = user.send("go", use("send"), "Done.", mcp=mcp)
        finally:
            server.shutdown()
    assert ([operation.state for operation in reply.operations], server.calls) == ([state], 1)


@pytest.mark.parametrize(
    ("then", "state"), [("finish", "confirmed"), ("ask", "uncertain"), ("reject", "uncertain"), ("forget", "uncertain")]
)
def test_a_tool_that_stops_halfway_is_continued_and_never_started_again(user, then, state):
    reply = user.send("go", use("send_in_rounds", then=then), "Done.", mcp=mail(user))
    assert [operation.state for operation in reply.operations] == [state]
    assert (user.site.folder / "sent").read_text() == f"{then}\n"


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
def test_a_server_that_cannot_be_used_is_named_and_nothing_is_stored(user, server, cause):
    with pytest.raises(InvalidInput, match=cause):
        user.send("hi", mcp=configure(user, broken=server))
    assert user.app.runs() == []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_file_is_read_as_editors_save_it(tmp_path, encoding):
    servers = {"a": {"command": "é", "env": {"PORT": 80}, "autoApprove": []}, "b": {"disabled": True}}
    (tmp_path / "mcp.json").write_text(
        json.dumps({"mcpServers": servers}, indent=2, ensure_ascii=False), encoding, newline="\r\n"
    )
    assert [(s.command, s.env) for s in read_servers(tmp_path / "mcp.json").values()] == [("é", {"PORT": "80"})]


@pytest.mark.parametrize(
    ("rest", "args"),
    [
        ('["\\ud83d\\ude00"]}}}', ["\N{GRINNING FACE}"]),
        ('[ /* "a" */, // "b"\n ], "env": {,}}}}', []),
        ('["[,]"]}}} /* never closed', ["[,]"]),
    ],
)
def test_the_file_may_have_escaped_emoji_and_the_leftovers_of_commenting_out(tmp_path, rest, args):
    (tmp_path / "mcp.json").write_text('{"servers": {"a": {"command": "c", "args": ' + rest)
    assert read_servers(tmp_path / "mcp.json")["a"].args == args


def test_the_file_may_have_comments_and_trailing_commas(tmp_path):
    (tmp_path / "mcp.json").write_text(
        r"""// my "servers
        {"servers": { /* one, for now */
            "a": {"command": "c", "args": ["//x", "/*y*/", "\\", "\",]",], // last
            },
        }}"""
    )
    assert read_servers(tmp_path / "mcp.json")["a"].args == ["//x", "/*y*/", "\\", '",]']
