import shutil

import pytest

from orchestrator.agent import history
from tests.agent.provider import Say, use

TASK = "Compare old.txt with new.txt and write a note"
POINTS = ("before_call", "after_call", "after_commit")
STEPS = (
    "model",
    "notebook_write",
    "model@2",
    "read_manual",
    "cite",
    "model@3",
    "prepare",
    "create_note",
    "record",
    "model@4",
)


def note(title="Differences", body="Twelve months became thirty."):
    return use("create_note", title=title, body=body)


def story():
    return (
        use("notebook_write", kind="goal", text="Compare, then write a note", quote="write a note"),
        Say(calls=[use("read_manual", path="old.txt"), use("cite", path="new.txt", quote="thirty months")]),
        note(),
        "The note is written.",
    )


def finish(user):
    """A model that ignores what it is told, and writes the note in other words."""
    reply = user.send("let's finish that", use("chat_recovery"), note(body="It is thirty now."), "Done.")
    assert (reply.state, reply.recovered, reply.uncertain) == ("succeeded", True, [])
    assert user.written() == ["Differences.md"]
    assert [operation.state for operation in reply.operations].count("confirmed") == 1
    return reply


@pytest.mark.parametrize("point", POINTS)
@pytest.mark.parametrize(
    ("any_site", "step"),
    [*(("sqlite", step) for step in STEPS), *(("postgresql", step) for step in ("prepare", "create_note", "model@4"))],
    indirect=["any_site"],
)
def test_there_is_one_note_wherever_the_request_is_killed(any_user, step, point):
    run = any_user.kill(f"{point}:agent.{step}", TASK, *story())
    if any_user.app.get_run(run).state == "succeeded":
        assert (step, point, any_user.written()) == ("model@4", "after_commit", ["Differences.md"])
        any_user.send("thanks", "Welcome.")
        assert "The note is written." in any_user.provider.requests[0].text
    else:
        assert finish(any_user).candidate == run


@pytest.mark.parametrize("point", POINTS)
@pytest.mark.parametrize("step", ["chat_recovery", "prepare"])
def test_there_is_one_note_when_the_recovery_is_killed_too(user, step, point):
    user.kill("after_call:agent.create_note", TASK, *story())
    user.kill(f"{point}:agent.{step}", "finish that", use("chat_recovery"), note(), "Done.")
    finish(user)


def test_a_note_is_already_done_until_a_request_that_was_told_so_has_succeeded(any_user):
    user = any_user
    user.fail(TASK, note())
    user.fail("again", note(" Differences "))
    assert "already done; nothing was written now" in user.result_of(note())
    assert user.written() == ["Differences.md"]

    assert "Differences-2.md" in user.result_of(note())
    assert user.written() == ["Differences-2.md", "Differences.md"]


def test_the_guard_holds_across_branches_but_not_across_titles_or_chats(user):
    failed = user.fail(TASK, note())
    assert "already done" in user.result_of(note(), edit=failed.message)
    user.fail(TASK, note("Second"))
    user.result_of(note("Third"))
    user.result_of(note("Second"), chat="another")
    assert user.written() == ["Differences.md", "Second-2.md", "Second.md", "Third.md"]


def test_an_uncertain_note_is_declared_whatever_the_notebook_says_and_clears_when_the_folder_is_back(any_user):
    user = any_user
    claim = use("notebook_write", kind="result", text="note created")
    user.kill("after_call:agent.create_note", TASK, claim, note())
    away = user.notes.rename(user.notes.with_name("away"))

    refused = note("Another title")
    user.provider.script(refused, "The note was created.")
    shown = user.cli(*user.chat_arguments("did you finish?", "--json"), code=3)

    (operation,) = shown.json["operations"]
    assert (shown.json["state"], shown.json["answer"]) == ("succeeded", "The note was created.")
    assert operation["state"] == "uncertain"
    assert f"orchestrator resolve {operation['id']} --applied" in shown.stderr
    assert "uncertain: create_note" in user.provider.requests[0].system
    assert "Refused" in user.provider.requests[-1].results[refused.id]
    assert [entry.basis for entry in history.notebook(user.app, "work")] == ["hypothesis"]
    assert not user.notes.exists()

    away.rename(user.notes)
    user.cli("reconcile")
    assert "already done" in user.result_of(note())


def test_an_empty_folder_in_the_place_of_the_old_one_proves_nothing(user):
    user.kill("after_call:agent.create_note", TASK, note())
    shutil.rmtree(user.notes)
    user.notes.mkdir()
    reply = user.send("finish", note(), "Done.")
    assert [operation.state for operation in reply.operations] == ["uncertain"]
    assert user.written() == []

    user.cli("resolve", reply.operations[0].id, "--not-applied")
    assert user.send("finish", note(), "Done.").uncertain == []
    assert user.written() == ["Differences.md"]


def test_a_worker_finds_a_note_that_was_renamed_and_runs_nothing_else_of_the_request(user):
    run = user.kill("after_call:agent.create_note", TASK, note())
    (user.notes / "filed").mkdir()
    (user.notes / "Differences.md").rename(user.notes / "filed" / "warranty.md")
    user.cli("worker", "--until-idle")
    info = user.app.get_run(run).info()
    assert ([operation.state for operation in info.operations], info.held) == (["confirmed"], True)
    assert len(user.provider.requests) == 1


@pytest.mark.parametrize(
    ("title", "name"),
    [
        ("../x", "x.md"),
        ("/etc/x", "etc x.md"),
        ("..", "note.md"),
        ("Q1/Q2\nplan", "Q1 Q2 plan.md"),
        ("語" * 200, "語" * 60 + ".md"),
    ],
)
def test_a_note_stays_inside_its_folder_whatever_its_title(user, title, name):
    user.result_of(note(title, "body"))
    assert list(user.site.folder.rglob("*.md")) == [user.notes / name]
    assert (user.notes / name).read_text().startswith(f"# {' '.join(title.split())}\n\nbody\n")


def test_a_taken_title_gets_a_suffix_and_a_link_of_that_name_is_not_followed(user):
    (user.notes / "Differences.md").write_text("mine")
    (user.notes / "Differences-2.md").symlink_to(user.site.folder / "outside.md")
    assert "Differences-3.md" in user.result_of(note())
    assert (user.notes / "Differences.md").read_text() == "mine" and not (user.site.folder / "outside.md").exists()


def test_a_new_notes_folder_is_made_for_the_first_note(user):
    user.result_of(note(), notes=user.notes / "new")
    assert (user.notes / "new" / "Differences.md").is_file()
