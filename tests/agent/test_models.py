import json
import logging
import time

import pytest

from orchestrator import InvalidInput
from orchestrator.agent.providers import ModelChoice
from tests.agent.provider import Raw, Say, Status, Use, use

KEY = "sk-test-0123456789abcdefghij"


def model_attempts(desk, reply):
    return [len(step.attempts) for step in desk.app.get_run(reply.run).info().steps if step.name == "agent.model"]


def test_tools_run_and_signatures_go_back_as_they_came(wired_desk):
    desk = wired_desk
    call = use("read_file", path="old.txt")
    reply = desk.send("read it", Say("One moment.", [call], thinking="I should read"), "Twelve months.")
    first, second = desk.provider.requests
    assert reply.answer == "Twelve months." and "twelve months" in second.results[call.id]
    assert (first.system, first.tools) == (second.system, second.tools)
    assert ("signed:" in second.text) == (desk.model != "scripted")


def test_a_chat_can_move_from_one_provider_to_another(desk):
    desk.send("one", Use("read_file", {"path": "old.txt"}, "functions.read_file:0"), "1")
    desk.send("two", Say("", [use("list_files")], thinking="hm"), "2", model="anthropic:scripted")
    assert desk.send("three", "3").answer == "3"
    assert len(desk.provider.requests[0].results) == 2


def test_a_429_is_waited_out_for_as_long_as_it_asks(wired_desk):
    times = []

    def at(reply):
        return lambda request: times.append(time.monotonic()) or reply

    reply = wired_desk.send("hi", at(Status(429, headers={"Retry-After": "0.7"})), at("Hello."))
    assert reply.answer == "Hello." and model_attempts(wired_desk, reply) == [2]
    assert times[1] - times[0] >= 0.7


@pytest.mark.parametrize(
    "failure", [Status(500), Raw(None), Raw(b""), Raw(b'{"choices": [{"mess'), Raw(b"{}"), Say("")]
)
def test_a_server_that_fails_or_says_nothing_is_asked_again_by_the_engine_alone(any_desk, failure):
    reply = any_desk.send("hi", failure, "Hello.")
    assert reply.answer == "Hello." and model_attempts(any_desk, reply) == [2]


def test_a_server_that_keeps_failing_fails_the_request_with_its_words(desk):
    desk.provider.otherwise = Status(503, "down for repairs", {"Retry-After": "0"})
    reply = desk.send("hi")
    assert reply.state == "failed" and "503: down for repairs" in reply.error
    assert len(desk.provider.requests) == 5


@pytest.mark.parametrize("refusal", [Status(401), Status(404), Status(429, headers={"Retry-After": "86400"})])
def test_a_refusal_that_waiting_will_not_mend_fails_at_once(desk, refusal):
    reply = desk.send("hi", refusal)
    assert reply.state == "failed" and str(refusal.code) in reply.error


def test_no_effect_runs_from_a_reply_that_was_cut_off(wired_desk):
    whole, half = use("create_note", title="Whole", body="so far"), Use("create_note", '{"title": "Half", "bo')
    reply = wired_desk.send("write", Say(calls=[whole, half], cut_off=True), "Sorry.")
    assert all("cut off" in result for result in wired_desk.provider.requests[1].results.values())
    assert (reply.answer, reply.operations, wired_desk.written()) == ("Sorry.", [], [])


@pytest.mark.parametrize(
    ("call", "told"),
    [
        (Use("create_note", "title=x"), "not a valid JSON object"),
        (Use("create_note", "[1]"), "not a valid JSON object"),
        (use("create_note", title="x"), "body: Field required"),
        (use("create_note", title=" ", body="x"), "title"),
        (use("rm -rf.everything"), "not available"),
    ],
)
def test_a_broken_call_is_explained_to_the_model_and_runs_nothing(desk, call, told):
    assert told in desk.result_of(call)
    assert desk.written() == []


def test_text_that_no_database_can_hold_is_mended(any_desk):
    entry = use("notebook_write", kind="goal", text="a\0b")
    assert any_desk.send("hi", entry, "c\0d").answer == "c\ufffdd"


def test_a_context_that_is_smaller_than_we_were_told_is_found(desk):
    for number in range(6):
        desk.send(f"{number} " + "words " * 1000, "Ok.")
    too_large = Status(400, "This model's maximum context length is 4096 tokens", kind="context_length_exceeded")
    desk.provider.otherwise = lambda request: too_large if request.size > 16_000 else "It fits."
    assert desk.send("and now?").answer == "It fits."


def test_a_providers_own_key_goes_to_no_other_server(wired_desk, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"):
        monkeypatch.setenv(name, KEY)
    for name in ("OPENAI_CUSTOM_HEADERS", "ANTHROPIC_CUSTOM_HEADERS"):
        monkeypatch.setenv(name, f"X-Gateway-Key: {KEY}")
    wired_desk.send("hi", "Hello.")
    assert KEY not in str(wired_desk.provider.requests[0].headers)

    monkeypatch.setenv("ORCHESTRATOR_API_KEY", "this-server-s-key")
    wired_desk.send("hi", "Hello.")
    assert "this-server-s-key" in str(wired_desk.provider.requests[0].headers)


@pytest.mark.parametrize("name", ["openai", "anthropic", "ollama"])
def test_a_named_provider_is_reached_with_its_own_settings(desk, monkeypatch, name):
    url = desk.provider.url.removesuffix("/v1") if name == "anthropic" else desk.provider.url
    monkeypatch.setenv(f"{name.upper()}_BASE_URL", url)
    monkeypatch.setenv(f"{name.upper()}_API_KEY", KEY)
    reply = desk.send(
        "hi", Status(500, headers={"Retry-After": "0"}), "Hello.", model=f"{name}:scripted", base_url=None
    )
    assert reply.answer == "Hello." and model_attempts(desk, reply) == [2]
    assert KEY in str(desk.provider.requests[0].headers)


def test_no_key_appears_in_the_ledger_a_log_or_an_error(desk, monkeypatch, caplog):
    monkeypatch.setenv("ORCHESTRATOR_API_KEY", KEY)
    (desk.docs / ".env").write_text(f"ORCHESTRATOR_API_KEY={KEY}\n")
    caplog.set_level(logging.DEBUG, "orchestrator")
    script = (
        Say(f"I see {KEY}", [use("read_file", path=".env"), use("search_documents", query="KEY")]),
        Status(500, f"failed for {KEY}", {"Retry-After": "0"}),
        Status(401, f"Incorrect API key: {KEY}"),
    )
    assert "Incorrect API key: [redacted]" in desk.send(f"is {KEY} my key?", *script).error
    desk.provider.script(*script)
    shown = desk.cli(*desk.chat_arguments("again"), env={"ORCHESTRATOR_API_KEY": KEY}, code=1)

    assert KEY not in caplog.text + shown.stdout + shown.stderr
    stored = b"".join(path.read_bytes() for path in desk.site.home.rglob("*") if path.is_file())
    assert b"Incorrect API key" in stored and KEY.encode() not in stored


def test_beside_a_base_url_a_colon_is_part_of_the_name():
    assert ModelChoice.parse("mistral:7b", "http://localhost:1/v1").name == "mistral:7b"
    assert ModelChoice.parse("ollama:llama3.1:8b", None).name == "llama3.1:8b"


@pytest.mark.parametrize(
    ("model", "base_url", "cause"),
    [
        (None, None, "no model is set"),
        ("test", None, "needs a provider"),
        ("x", "localhost:8080", "not an http"),
        ("nobody:x", None, "Unknown model"),
        ("anthropic:x", None, "ANTHROPIC_API_KEY"),
    ],
)
def test_a_bad_model_setting_says_how_to_set_one_and_stores_nothing(desk, model, base_url, cause):
    with pytest.raises(InvalidInput, match=cause):
        desk.send("hi", model=model, base_url=base_url)
    assert desk.app.runs() == []


def test_a_server_that_leaves_out_the_fields_that_nobody_needs_is_understood(desk):
    call = {"function": {"name": "read_file", "arguments": {"path": "old.txt"}}}
    replies = [{"role": "assistant", "tool_calls": [call]}, {"role": "assistant", "content": "Twelve."}]
    reply = desk.send("hi", *(Raw(json.dumps({"choices": [{"message": message}]}).encode()) for message in replies))
    assert reply.answer == "Twelve." and "twelve months" in desk.provider.requests[1].last
