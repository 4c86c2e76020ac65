import pytest

from orchestrator.agent import Memory
from orchestrator.errors import InvalidInput, NotFound, OrchestratorError, Refused
from tests.agent.provider import use


def test_memory_is_shared_by_chats_and_saved_once(any_user):
    user = any_user
    for _ in range(2):
        user.result_of(use("memory_save", text="Prefers short answers"))
    user.send("hi", "Hi.", chat="another")
    assert user.provider.requests[0].system.count("Prefers short answers") == 1


@pytest.mark.parametrize("for_good", [True, False])
def test_memory_that_is_off_is_neither_read_nor_written(user, for_good):
    memory = Memory(user.site.home)
    kept = memory.add("Prefers short answers")
    memory.switch(not for_good)
    assert "not available" in user.result_of(use("memory_save", text="Likes tea"), memory=for_good)
    first = user.provider.requests[0]
    assert "short answers" not in first.text and "memory_save" not in first.tools
    assert memory.entries() == [kept]


def test_what_is_forgotten_leaves_the_file(tmp_path):
    memory = Memory(tmp_path)
    memory.forget(memory.add("A private matter").id[:8])
    assert memory.entries() == [] and b"private matter" not in (tmp_path / "memory.db").read_bytes()


def test_bad_requests_to_memory_are_refused(tmp_path):
    memory = Memory(tmp_path)
    memory.add("kept")
    with pytest.raises(InvalidInput):
        memory.add(" ")
    with pytest.raises(NotFound):
        memory.forget("")
    memory.switch(False)
    with pytest.raises(Refused):
        memory.add("more")
    (tmp_path / "memory.db").write_text("not a database" * 100)
    with pytest.raises(OrchestratorError, match="cannot be used"):
        memory.entries()
