import shlex
import shutil

import pytest

from orchestrator import InvalidInput, NotFound, Refused, RunFailed
from orchestrator.agent import Memory
from tests.agent.provider import Status, use
from tests.support import ROOT


def texts(memory):
    return [entry.text for entry in memory.entries()]


def test_one_customers_memory_never_reaches_another(user):
    Memory(user.site.home).add("Shared habit")
    agent = user.agent()
    user.provider.script(use("memory_save", text="Lives at 5 Elm Street"))
    user.provider.otherwise = "Noted."

    def prompt(chat):
        chat.send("Hello")
        return user.provider.requests[-1].text

    with user.app.worker():
        agent.chat("ticket-1", memory="acme").submit("I live at 5 Elm Street").result(60)
    assert "Elm Street" in prompt(user.agent(memory="acme").chat("ticket-2"))
    other = prompt(agent.chat("ticket-3", memory="bolt"))
    assert "Elm Street" not in other and "Shared habit" not in other
    shared = prompt(agent.chat("mine"))
    assert "Elm Street" not in shared and "Shared habit" in shared
    user.cli(*user.chat_arguments("Hello", "--memory", "acme"))
    assert "Elm Street" in user.provider.requests[-1].system


@pytest.mark.parametrize("submitted", [False, True])
def test_a_customers_request_is_not_recovered_into_the_shared_memory(user, submitted):
    chat, text = user.agent().chat("work", memory="acme"), "I live at 5 Elm Street. " * 50
    user.provider.script(Status(400), "Done.")
    if submitted:
        with user.app.worker(), pytest.raises(RunFailed):
            chat.submit(text).result(60)
    else:
        assert "--chat work --memory acme ..." in user.cli(*user.chat_arguments(text, "--memory=acme"), code=1).stderr
    assert user.app.attention()[0].next[0] == "orchestrator chat --chat work --memory acme --recover"
    with pytest.raises(Refused, match="--memory acme"):
        user.agent().chat("work").send("Go on", recover=True)
    assert chat.send("Go on", recover=True).recovered


def test_the_command_that_is_offered_for_recovery_works_as_printed_and_keeps_the_memory(user):
    name = "-Ann's $(shop)"
    run = user.kill("before_call:agent.model", "I live at 5 Elm Street", more=["--memory", name])
    (item,) = user.app.attention()
    assert shlex.split(item.next[0]) == ["orchestrator", "chat", "--chat", "work", "--memory", name, "--recover"]
    assert item.next[0] in user.cli("attention", code=3).stdout and item.next[0] in user.cli("show", run).stdout
    user.provider.script(use("memory_save", text="Lives at 5 Elm Street"), "Done.")
    model = {"ORCHESTRATOR_MODEL": user.model, "ORCHESTRATOR_BASE_URL": user.provider.url}
    user.cli(*shlex.split(item.next[0])[1:], env=model, stdin="Go on\n")
    assert user.app.attention() == [] and texts(Memory(user.site.home, name)) == ["Lives at 5 Elm Street"]


@pytest.mark.parametrize("memories", [(True, "acme"), ("acme", "bolt"), (False, False), ("a\nb", "a\nb")])
def test_recovery_is_offered_without_a_memory_unless_one_name_can_be_given_for_all_of_it(user, memories):
    earlier, _ = (user.send("Hello", Status(400), memory=memory) for memory in memories)
    offered = {item.run: item.next[0] for item in user.app.attention()}
    assert offered[earlier.run] == "orchestrator chat --chat work --no-memory --recover"


@pytest.mark.parametrize("name", ["", " ", 17, 0, "a" * 201, "a\0"])
def test_a_name_that_is_not_text_does_not_fall_back_to_the_shared_memory(user, name):
    with pytest.raises(InvalidInput, match="the memory's name"):
        user.agent().chat("ticket", memory=name)


def test_the_commands_and_a_backup_keep_memories_apart_beside_a_released_one(site):
    site.home.mkdir()
    shutil.copy(ROOT / "tests/released/format_1/memory.db", site.home)
    shared, odd = Memory(site.home), "../o'Brien; --"
    (released,) = shared.entries()
    kept = site.json("memory", "add", "--memory", odd, released.text)
    site.cli("memory", "--memory", "bolt", "add", "Bolt's")
    assert site.json("memory", "--memory", odd) == [kept] and shared.entries() == [released]
    for memory, id in ((shared, kept["id"]), (Memory(site.home, "bolt"), kept["id"])):
        with pytest.raises(NotFound):
            memory.forget(id)
    site.cli("memory", "off", "--memory", "bolt")
    assert [Memory(site.home, name).enabled for name in (None, odd, "bolt")] == [True, True, False]
    shared.switch(False)
    assert not Memory(site.home, odd).enabled
    (restored := site.folder / "restored").mkdir()
    shutil.copy(site.json("backup", "monday.db")["memory"], restored / "memory.db")
    site.cli("memory", "forget", kept["id"], "--memory", odd)
    assert texts(Memory(site.home, odd)) == [] and texts(Memory(restored, odd)) == texts(shared)
    assert texts(Memory(restored, "bolt")) == ["Bolt's"]
