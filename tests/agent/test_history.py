import sqlite3
import threading
from contextlib import closing

import pytest

from orchestrator.agent import history
from orchestrator.errors import InvalidInput, NotFound
from orchestrator.extension import ledger_of
from tests.agent.provider import use
from tests.support import until


def texts(user):
    return [message.text for message in history.messages(user.app, "work")]


def test_an_edit_starts_a_branch_and_the_model_sees_nothing_of_the_other(any_user):
    user = any_user
    user.send("one", "1")
    two = user.send("two apples", "2")
    user.send("three apples", "3")
    edited = user.send("two pears", "II", edit=two.message[:12])
    assert "apples" not in user.provider.requests[0].text
    user.send("three pears", "III")
    assert texts(user) == ["one", "1", "two pears", "II", "three pears", "III"]
    assert [m.versions for m in history.messages(user.app, "work")] == [1, 1, 2, 1, 1, 1]
    assert history.messages(user.app, "work")[2].version_ids == (two.message, edited.message)

    history.switch(user.app, "work", two.message)
    user.send("four apples", "4")
    assert "pears" not in user.provider.requests[0].text
    assert texts(user) == ["one", "1", "two apples", "2", "three apples", "3", "four apples", "4"]
    assert len(history.tree(user.app, "work")) == 12


def test_only_a_request_of_this_chat_can_be_edited(user):
    user.send("one", "1")
    elsewhere = user.send("one", "1", chat="other")
    with pytest.raises(NotFound):
        user.send("x", edit=elsewhere.message)
    with pytest.raises(InvalidInput, match="only a request"):
        user.send("x", edit=history.messages(user.app, "work")[1].id)
    assert texts(user) == ["one", "1"]


def test_an_answer_is_history_only_if_its_run_succeeded(user):
    user.kill("after_call:agent.model", "hello", "Never delivered.")
    assert texts(user) == ["hello"]
    user.send("hello?", "Hello.")
    assert "Never delivered" not in user.provider.requests[0].text


def test_two_requests_to_one_chat_go_one_at_a_time(any_user):
    user = any_user
    release = threading.Event()
    user.provider.script(lambda request: release.wait(60) and "First answer.", "Second answer.")
    first = user.start(*user.chat_arguments("first"))
    until(lambda: user.provider.requests)
    second = user.start(*user.chat_arguments("second"))
    until(lambda: "Waiting" in second.stderr)
    assert len(user.provider.requests) == 1
    release.set()
    first.wait()
    second.wait()
    assert texts(user) == ["first", "First answer.", "second", "Second answer."]
    assert "First answer." in user.provider.requests[1].text


def test_requests_that_race_to_start_a_chat_leave_one_whole_branch(any_user):
    user = any_user
    user.provider.otherwise = lambda request: f"seen {len(request.messages)}"
    threads = [threading.Thread(target=user.agent().chat("work").send, args=(f"request {n}",)) for n in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert texts(user)[1::2] == ["seen 1", "seen 3", "seen 5", "seen 7"]


@pytest.mark.timeout(900)
def test_every_request_of_a_chat_of_500_turns_fits_and_the_ledger_grows_with_its_text(user):
    def ledger_size():
        with closing(sqlite3.connect(ledger_of(user.app).home / "ledger.db")) as database:
            return database.execute("PRAGMA page_count").fetchone()[0]

    chat = user.agent(context=1800, read=None, manuals=None, notes=None).chat("work")
    user.provider.script(use("notebook_write", kind="goal", text="Keep the goal in sight"))
    user.provider.otherwise = "answer " * 40
    sizes = []
    for turn in range(500):
        assert chat.send(f"turn {turn} " + "words " * 40).state == "succeeded"
        sizes.append(ledger_size())

    last = user.provider.requests[-1]
    assert max(request.size for request in user.provider.requests) < 1800 * 3
    assert "Keep the goal in sight" in last.system and "turn 498 " in last.text and "were dropped" in last.text
    assert sizes[499] - sizes[399] < 1.3 * (sizes[119] - sizes[19])


def test_check_reports_a_chat_that_points_at_no_message(user):
    user.send("one", "1")
    ledger_of(user.app).write(lambda tx: tx.execute("UPDATE chats SET head = 'msg_0'"))
    assert "'work'" in user.cli("check", code=1).stdout


def test_a_request_that_waits_goes_on_when_the_one_before_it_is_killed(any_user):
    user, release = any_user, threading.Event()
    user.provider.script(lambda request: release.wait(60) and "Too late.", "Second answer.")
    first = user.start(*user.chat_arguments("first"))
    until(lambda: user.provider.requests)
    run = user.last_run()
    second = user.start(*user.chat_arguments("second", "--json"))
    until(lambda: "Waiting" in second.stderr)
    first.end()
    assert second.wait().json["candidate"] == run
    release.set()
    assert texts(user) == ["first", "second", "Second answer."]


def test_a_request_can_be_cancelled_while_the_model_thinks(user):
    release = threading.Event()
    reply = user.send("hi", lambda request: user.app.runs()[0].cancel() or (release.wait(60) and "Too late."))
    release.set()
    assert (reply.state, reply.answer) == ("cancelled", None)
