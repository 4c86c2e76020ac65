import json
import random

import pytest

from orchestrator.agent.context import Budget, DoesNotFit, Exchange, Round, fit
from orchestrator.agent.messages import ModelMessage, Part, ToolResult, UserMessage, dump_reply, load_reply
from orchestrator.agent.text import page, size
from orchestrator.errors import Refused


def answer(text):
    return Round(ModelMessage((Part("text", text),)))


def calls(*results, arguments="", id="call"):
    parts = tuple(Part("call", call_id=f"{id}{n}", tool="t", arguments={"a": arguments}) for n in range(len(results)))
    return Round(ModelMessage(parts), tuple(ToolResult(f"{id}{n}", "t", text) for n, text in enumerate(results)))


def fitted(tokens, earlier, current):
    return fit(Budget(tokens), "instructions", [], reversed(earlier), len(earlier), current).messages


def weight(message):
    if isinstance(message, ModelMessage):
        return sum(
            len(p.text.encode()) + len(json.dumps(p.arguments, ensure_ascii=False).encode()) for p in message.parts
        )
    return len(message.text.encode())


@pytest.mark.parametrize("seed", range(60))
def test_any_chat_fits_and_no_call_is_separated_from_its_result(seed):
    rng = random.Random(seed)

    def text():
        return rng.choice('a"é語\n') * rng.choice([1, 30, 400, 5000])

    def rounds():
        sizes = [rng.randint(1, 4) for _ in range(rng.randint(0, 12))]
        return [calls(*(text() for _ in range(count)), arguments=text()) for count in sizes]

    tokens = rng.choice([1000, 4000, 30000])
    earlier = [Exchange(UserMessage(text()), (*rounds(), answer(text()))) for _ in range(rng.randint(0, 8))]
    messages = fitted(tokens, earlier, Exchange(UserMessage("the request"), tuple(rounds())))

    assert sum(map(weight, messages)) <= Budget(tokens).prompt
    assert isinstance(messages[0], UserMessage) and any("the request" in m.text for m in messages)
    waiting, seen = [], []
    for message in messages:
        if isinstance(message, ToolResult):
            assert waiting.pop(0) == message.call_id
        else:
            assert waiting == []
            waiting = [part.call_id for part in message.calls] if isinstance(message, ModelMessage) else []
            seen += waiting
    assert waiting == [] and len(seen) == len(set(seen))


def test_the_oldest_turns_go_first_and_the_model_is_told_and_reminded_to_take_notes():
    earlier = [Exchange(UserMessage(f"question {n} " + "x" * 500), (answer(f"answer {n}"),)) for n in range(50)]
    messages = fitted(2000, earlier, Exchange(UserMessage("now"), ()))
    kept = len(messages) // 2
    assert messages[0].text.startswith(f"[{50 - kept} earlier turns") and f"question {50 - kept} " in messages[0].text
    assert messages[-2].text == "answer 49"
    assert "notebook" in messages[-1].text


def test_turns_that_cannot_fit_are_never_read():
    endless = (Exchange(UserMessage("q" * 300), (answer("a"),)) for _ in iter(int, 1))
    assert len(fit(Budget(2000), "", [], endless, 10**9, Exchange(UserMessage("now"), ())).messages) < 40


def test_in_a_turn_that_is_too_large_the_oldest_results_become_stubs():
    rounds = tuple(calls(letter * 2000, id=letter) for letter in "ABCD")
    results = [m.text for m in fitted(2500, [], Exchange(UserMessage("now"), rounds)) if isinstance(m, ToolResult)]
    assert ["left out" in text for text in results] == [True, True, False, False]


def test_a_request_that_cannot_fit_is_an_error():
    with pytest.raises(DoesNotFit):
        fitted(1000, [], Exchange(UserMessage("x" * 5000), ()))


def test_pages_add_up_to_the_text():
    text = 'é"語\n😀a' * 500
    offset, pieces = 0, []
    while offset < len(text):
        piece = page(text, offset, 700, "t").partition("\n[Characters")[0]
        assert size(piece) <= 700
        pieces.append(piece)
        offset += len(piece)
    assert "".join(pieces) == text


def test_a_stored_reply_comes_back_equal_and_a_newer_format_is_refused():
    parts = (Part("thinking", "hm", opaque={"signature": "s"}), Part("call", call_id="c", tool="t", arguments={"a": 0}))
    reply = ModelMessage(parts, "provider", "model")
    assert load_reply(dump_reply(reply)) == reply
    with pytest.raises(Refused, match="format 2"):
        load_reply('{"format": 2}')
