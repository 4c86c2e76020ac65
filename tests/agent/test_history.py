import sqlite3
import threading
from contextlib import closing

import pytest

from orchestrator.agent import history
from orchestrator.errors import InvalidInput, NotFound
from orchestrator.extension import ledger_of
from tests.agent.provider import use
from tests.support import until


def texts(desk):
    return [message.text for message in history.messages(desk.app, "work")]


def test_an_edit_starts_a_branch_and_the_model_sees_nothing_of_the_other(any_desk):
    desk = any_desk
    desk.send("one", "1")
    two = desk.send("two apples", "2")
    desk.send("three apples", "3")
    edited = desk.send("two pears", "II", edit=two.message[:12])
    assert "apples" not in desk.provider.requests[0].text
    desk.send("three pears", "III")
    assert texts(desk) == ["one", "1", "two pears", "II", "three pears", "III"]
    assert [m.versions for m in history.messages(desk.app, "work")] == [1, 1, 2, 1, 1, 1]
    assert history.messages(desk.app, "work")[2].version_ids == (two.message, edited.message)

    history.switch(desk.app, "work", two.message)
    desk.send("four apples", "4")
    assert "pears" not in desk.provider.requests[0].text
    assert texts(desk) == ["one", "1", "two apples", "2", "three apples", "3", "four apples", "4"]
    assert len(history.tree(desk.app, "work")) == 12


def test_only_a_request_of_this_chat_can_be_edited(desk):
    desk.send("one", "1")
    elsewhere = desk.send("one", "1", chat="other")
    with pytest.raises(NotFound):
        desk.send("x", edit=elsewhere.message)
    with pytest.raises(InvalidInput, match="only a request"):
        desk.send("x", edit=history.messages(desk.app, "work")[1].id)
    assert texts(desk) == ["one", "1"]


def test_an_answer_is_history_only_if_its_run_succeeded(desk):
    desk.kill("after_call:agent.model", "hello", "Never delivered.")
    assert texts(desk) == ["hello"]
    desk.send("hello?", "Hello.")
    assert "Never delivered" not in desk.provider.requests[0].text


def test_two_requests_to_one_chat_go_one_at_a_time(any_desk):
    desk = any_desk
    release = threading.Event()
    desk.provider.script(lambda request: release.wait(60) and "First answer.", "Second answer.")
    first = desk.start(*desk.chat_arguments("first"))
    until(lambda: desk.provider.requests)
    second = desk.start(*desk.chat_arguments("second"))
    until(lambda: "Waiting" in second.stderr)
    assert len(desk.provider.requests) == 1
    release.set()
    first.wait()
    second.wait()
    assert texts(desk) == ["first", "First answer.", "second", "Second answer."]
    assert "First answer." in desk.provider.requests[1].text


def test_requests_that_race_to_start_a_chat_leave_one_whole_branch(any_desk):
    desk = any_desk
    desk.provider.otherwise = lambda request: f"seen {len(request.messages)}"
    threads = [threading.Thread(target=desk.agent().chat("work").send, args=(f"request {n}",)) for n in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert texts(desk)[1::2] == ["seen 1", "seen 3", "seen 5", "seen 7"]


@pytest.mark.timeout(900)
def test_every_request_of_a_chat_of_500_turns_fits_and_the_ledger_grows_with_its_text(desk):
    def ledger_size():
        with closing(sqlite3.connect(ledger_of(desk.app).home / "ledger.db")) as database:
            return database.execute("PRAGMA page_count").fetchone()[0]

    chat = desk.agent(context=1800, read=None, manuals=None, notes=None).chat("work")
    desk.provider.script(use("notebook_write", kind="goal", text="Keep the goal in sight"))
    desk.provider.otherwise = "answer " * 40
    sizes = []
    for turn in range(500):
        assert chat.send(f"turn {turn} " + "words " * 40).state == "succeeded"
        sizes.append(ledger_size())

    last = desk.provider.requests[-1]
    assert max(request.size for request in desk.provider.requests) < 1800 * 3
    assert "Keep the goal in sight" in last.system and "turn 498 " in last.text and "were dropped" in last.text
    assert sizes[499] - sizes[399] < 1.3 * (sizes[119] - sizes[19])


def test_check_reports_a_chat_that_points_at_no_message(desk):
    desk.send("one", "1")
    ledger_of(desk.app).write(lambda tx: tx.execute("UPDATE chats SET head = 'msg_0'"))
    assert "'work'" in desk.cli("check", code=1).stdout


def test_a_request_that_waits_goes_on_when_the_one_before_it_is_killed(any_desk):
    desk, release = any_desk, threading.Event()
    desk.provider.script(lambda request: release.wait(60) and "Too late.", "Second answer.")
    first = desk.start(*desk.chat_arguments("first"))
    until(lambda: desk.provider.requests)
    run = desk.last_run()
    second = desk.start(*desk.chat_arguments("second", "--json"))
    until(lambda: "Waiting" in second.stderr)
    first.end()
    assert second.wait().json["candidate"] == run
    release.set()
    assert texts(desk) == ["first", "second", "Second answer."]


def test_a_request_can_be_cancelled_while_the_model_thinks(desk):
    release = threading.Event()
    reply = desk.send("hi", lambda request: desk.app.runs()[0].cancel() or (release.wait(60) and "Too late."))
    release.set()
    assert (reply.state, reply.answer) == ("cancelled", None)
