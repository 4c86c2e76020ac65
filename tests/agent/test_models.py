import json
import logging
import time
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest

from orchestrator import InvalidInput
from orchestrator.agent.providers import ModelChoice
from tests.agent.provider import ChatCompletions, Provider, Raw, Responses, Say, Status, Use, use

KEY = "sk-test-0123456789abcdefghij"


def model_attempts(user, reply):
    return [len(step.attempts) for step in user.app.get_run(reply.run).info().steps if step.name == "agent.model"]


def as_json(body, code=200):
    return Raw(json.dumps(body).encode(), code)


def users_model(url, wire="openai", settings=None, **options):
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.anthropic import AnthropicProvider
    from pydantic_ai.providers.openai import OpenAIProvider

    if wire == "anthropic":
        provider = AnthropicProvider(base_url=url.removesuffix("/v1"), api_key="key", **options)
        return AnthropicModel("scripted", provider=provider, settings=settings)
    return OpenAIChatModel("scripted", provider=OpenAIProvider(base_url=url, api_key="key", **options))


def test_tools_run_and_signatures_go_back_as_they_came(any_format_user):
    user = any_format_user
    call = use("read_file", path="old.txt")
    reply = user.send("read it", Say("One moment.", [call], thinking="I should read"), "Twelve months.")
    first, second = user.provider.requests
    assert reply.answer == "Twelve months." and "twelve months" in second.results[call.id]
    assert (first.system, first.tools) == (second.system, second.tools)
    assert ("signed:" in second.text) == (user.model != "scripted")


def test_a_chat_can_move_from_one_provider_to_another(user):
    user.send("one", Use("read_file", {"path": "old.txt"}, "functions.read_file:0"), "1")
    user.send("two", Say("", [use("list_files")], thinking="hm"), "2", model="anthropic:scripted")
    assert user.send("three", "3").answer == "3"
    assert len(user.provider.requests[0].results) == 2


def test_a_429_is_waited_out_for_as_long_as_it_asks(any_format_user):
    times = []

    def at(reply):
        return lambda request: times.append(time.monotonic()) or reply

    reply = any_format_user.send("hi", at(Status(429, headers={"Retry-After": "0.7"})), at("Hello."))
    assert reply.answer == "Hello." and model_attempts(any_format_user, reply) == [2]
    assert times[1] - times[0] >= 0.7


@pytest.mark.parametrize(
    "failure", [Status(500), Raw(None), Raw(b""), Raw(b'{"choices": [{"mess'), Raw(b"{}"), Say("")]
)
def test_a_server_that_fails_or_says_nothing_is_asked_again_by_the_engine_alone(any_user, failure):
    reply = any_user.send("hi", failure, "Hello.")
    assert reply.answer == "Hello." and model_attempts(any_user, reply) == [2]


def test_a_server_that_keeps_failing_fails_the_request_with_its_message(user):
    user.provider.otherwise = Status(503, "down for repairs", {"Retry-After": "0"})
    reply = user.send("hi")
    assert reply.state == "failed" and "503: down for repairs" in reply.error
    assert len(user.provider.requests) == 5


@pytest.mark.parametrize("refusal", [Status(401), Status(404), Status(429, headers={"Retry-After": "86400"})])
def test_a_refusal_that_waiting_will_not_fix_fails_at_once(user, refusal):
    reply = user.send("hi", refusal)
    assert reply.state == "failed" and str(refusal.code) in reply.error


def test_no_effect_runs_from_a_reply_that_was_cut_off(any_format_user):
    whole, half = use("create_note", title="Whole", body="so far"), Use("create_note", '{"title": "Half", "bo')
    reply = any_format_user.send("write", Say(calls=[whole, half], cut_off=True), "Sorry.")
    assert all("cut off" in result for result in any_format_user.provider.requests[1].results.values())
    assert (reply.answer, reply.operations, any_format_user.written()) == ("Sorry.", [], [])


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
def test_a_broken_call_is_explained_to_the_model_and_runs_nothing(user, call, told):
    assert told in user.result_of(call)
    assert user.written() == []


def test_text_that_no_database_can_hold_is_replaced(any_user):
    entry = use("notebook_write", kind="goal", text="a\0b")
    assert any_user.send("hi", entry, "c\0d").answer == "c\ufffdd"


@pytest.mark.parametrize(
    "too_large",
    [
        Status(400, "This model's maximum context length is 4096 tokens", kind="context_length_exceeded"),
        as_json({"error": {"code": 400, "message": "too many tokens", "type": "exceed_context_size_error"}}, 400),
    ],
    ids=["openai", "llama.cpp"],
)
def test_a_context_that_is_smaller_than_we_were_told_is_found(user, too_large):
    for number in range(6):
        user.send(f"{number} " + "words " * 1000, "Ok.")
    user.provider.otherwise = lambda request: too_large if request.size > 16_000 else "It fits."
    assert user.send("and now?").answer == "It fits."


def test_a_providers_own_key_goes_to_no_other_server(any_format_user, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"):
        monkeypatch.setenv(name, KEY)
    for name in ("OPENAI_CUSTOM_HEADERS", "ANTHROPIC_CUSTOM_HEADERS"):
        monkeypatch.setenv(name, f"X-Gateway-Key: {KEY}")
    any_format_user.send("hi", "Hello.")
    assert KEY not in str(any_format_user.provider.requests[0].headers)

    monkeypatch.setenv("ORCHESTRATOR_API_KEY", "this-server-s-key")
    any_format_user.send("hi", "Hello.")
    assert "this-server-s-key" in str(any_format_user.provider.requests[0].headers)


@pytest.mark.parametrize("name", ["openai", "anthropic", "ollama"])
def test_a_named_provider_is_reached_with_its_own_settings(user, monkeypatch, name):
    url = user.provider.url.removesuffix("/v1") if name == "anthropic" else user.provider.url
    monkeypatch.setenv(f"{name.upper()}_BASE_URL", url)
    monkeypatch.setenv(f"{name.upper()}_API_KEY", KEY)
    reply = user.send(
        "hi", Status(500, headers={"Retry-After": "0"}), "Hello.", model=f"{name}:scripted", base_url=None
    )
    assert reply.answer == "Hello." and model_attempts(user, reply) == [2]
    assert KEY in str(user.provider.requests[0].headers)


def test_no_key_appears_in_the_ledger_a_log_or_an_error(user, monkeypatch, caplog):
    monkeypatch.setenv("ORCHESTRATOR_API_KEY", KEY)
    (user.docs / ".env").write_text(f"ORCHESTRATOR_API_KEY={KEY}\n")
    caplog.set_level(logging.DEBUG, "orchestrator")
    script = (
        Say(f"I see {KEY}", [use("read_file", path=".env"), use("search_documents", query="KEY")]),
        Status(500, f"failed for {KEY}", {"Retry-After": "0"}),
        Status(401, f"Incorrect API key: {KEY}"),
    )
    assert "Incorrect API key: [redacted]" in user.send(f"is {KEY} my key?", *script).error
    user.provider.script(*script)
    shown = user.cli(*user.chat_arguments("again"), env={"ORCHESTRATOR_API_KEY": KEY}, code=1)

    assert KEY not in caplog.text + shown.stdout + shown.stderr
    stored = b"".join(path.read_bytes() for path in user.site.home.rglob("*") if path.is_file())
    assert b"Incorrect API key" in stored and KEY.encode() not in stored


def test_with_a_base_url_a_colon_is_part_of_the_name():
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
def test_a_bad_model_setting_says_how_to_set_one_and_stores_nothing(user, model, base_url, cause):
    with pytest.raises(InvalidInput, match=cause):
        user.send("hi", model=model, base_url=base_url)
    assert user.app.runs() == []


def test_a_server_that_leaves_out_the_fields_that_nobody_needs_is_understood(user):
    call = {"function": {"name": "read_file", "arguments": {"path": "old.txt"}}}
    replies = [{"role": "assistant", "tool_calls": [call]}, {"role": "assistant", "content": "Twelve."}]
    reply = user.send("hi", *(Raw(json.dumps({"choices": [{"message": message}]}).encode()) for message in replies))
    assert reply.answer == "Twelve." and "twelve months" in user.provider.requests[1].last


@pytest.mark.parametrize("wire", ["openai", "anthropic"])
@pytest.mark.parametrize("own_client", [False, True])
def test_a_users_model_serves_one_request_after_another_and_several_at_once(user, wire, own_client):
    with Provider(keep_alive=True) as provider:
        provider.otherwise = "Hello."
        options = {"http_client": httpx2.AsyncClient()} if own_client else {}
        agent = user.agent(model=users_model(provider.url, wire, **options), base_url=None)
        replies = [agent.chat().send("hi") for _ in range(3)]
        with ThreadPoolExecutor(3) as pool:
            replies += pool.map(lambda name: agent.chat(name).send("hi"), "abcdef")
    assert [(reply.answer, model_attempts(user, reply)) for reply in replies] == [("Hello.", [1])] * 9
    assert len(provider.requests) == 9


def test_the_settings_of_a_users_model_override_our_defaults(user):
    settings = {"anthropic_cache": True, "anthropic_thinking": {"type": "enabled", "budget_tokens": 10_000}}
    model = users_model(user.provider.url, "anthropic", settings)
    assert user.send("hi", "Hello.", model=model, base_url=None).answer == "Hello."
    body = user.provider.requests[0].body
    assert body["max_tokens"] > body["thinking"]["budget_tokens"] == 10_000


def test_a_chain_of_models_is_asked_again_only_if_one_of_them_may_recover(user):
    from pydantic_ai.models.fallback import FallbackModel

    chain = {"model": FallbackModel(users_model(user.provider.url), users_model(user.provider.url)), "base_url": None}
    reply = user.send("hi", Status(503, headers={"Retry-After": "0"}), Status(401), "Hello.", **chain)
    assert reply.answer == "Hello." and model_attempts(user, reply) == [2]
    user.provider.otherwise = Status(401, "wrong key")
    reply = user.send("hi", **chain)
    assert "401: wrong key" in reply.error and model_attempts(user, reply) == [1]


@pytest.mark.parametrize("ending", ["error", "abort", "cancelled", "incomplete"])
def test_nothing_is_taken_from_a_reply_that_the_server_gave_up_on(user, ending):
    say = Say("Half a", [use("create_note", title="Half", body="so far")])
    if ending in ("error", "abort"):
        model, body = "scripted", ChatCompletions().write(say)
        body["choices"][0]["finish_reason"] = ending
    else:
        model, body = "openai-responses:scripted", Responses().write(say) | {"status": ending}
    reply = user.send("write", as_json(body), "Hello.", model=model)
    assert (reply.answer, user.written(), model_attempts(user, reply)) == ("Hello.", [], [2])


@pytest.mark.parametrize(
    "choice",
    [{"message": {"refusal": "not that"}}, {"message": {"content": "Half a"}, "finish_reason": "content_filter"}],
)
def test_a_reply_that_was_declined_or_filtered_fails_at_once(user, choice):
    assert "declined to answer" in user.send("hi", as_json({"choices": [choice]})).error


def test_thinking_that_had_to_be_changed_goes_back_without_its_signature(user, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", KEY)
    thought = Say(calls=[use("list_files")], thinking=f"I see {KEY} and \0")
    assert user.send("hi", thought, "Done.", model="anthropic:scripted").answer == "Done."
    assert "signed:" not in user.provider.requests[1].text


def test_no_key_is_kept_in_a_providers_own_fields(user, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", KEY)
    body = Responses().write(Say(calls=[use("list_files")], thinking="hm"))
    body["output"][0]["content"] = [{"type": "reasoning_text", "text": f"I see {KEY}"}]
    assert user.send("hi", as_json(body), "Done.", model="openai-responses:gpt-6.1-sol").answer == "Done."
    assert KEY.encode() not in b"".join(path.read_bytes() for path in user.site.home.rglob("*") if path.is_file())
