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


def finish(desk):
    """A model that takes no notice of what it is told, and writes the note in other words."""
    reply = desk.send("let's finish that", use("chat_recovery"), note(body="It is thirty now."), "Done.")
    assert (reply.state, reply.recovered, reply.uncertain) == ("succeeded", True, [])
    assert desk.written() == ["Differences.md"]
    assert [operation.state for operation in reply.operations].count("confirmed") == 1
    return reply


@pytest.mark.parametrize("point", POINTS)
@pytest.mark.parametrize(
    ("any_site", "step"),
    [*(("sqlite", step) for step in STEPS), *(("postgresql", step) for step in ("prepare", "create_note", "model@4"))],
    indirect=["any_site"],
)
def test_the_story_ends_with_one_note_wherever_it_is_killed(any_desk, step, point):
    run = any_desk.kill(f"{point}:agent.{step}", TASK, *story())
    if any_desk.app.get_run(run).state == "succeeded":
        assert (step, point, any_desk.written()) == ("model@4", "after_commit", ["Differences.md"])
        any_desk.send("thanks", "Welcome.")
        assert "The note is written." in any_desk.provider.requests[0].text
    else:
        assert finish(any_desk).candidate == run


@pytest.mark.parametrize("point", POINTS)
@pytest.mark.parametrize("step", ["chat_recovery", "prepare"])
def test_the_story_ends_with_one_note_when_the_recovery_is_killed_too(desk, step, point):
    desk.kill("after_call:agent.create_note", TASK, *story())
    desk.kill(f"{point}:agent.{step}", "finish that", use("chat_recovery"), note(), "Done.")
    finish(desk)


def test_a_note_is_already_done_until_a_request_that_was_told_so_has_succeeded(any_desk):
    desk = any_desk
    desk.fail(TASK, note())
    desk.fail("again", note(" Differences "))
    assert "already done; nothing was written now" in desk.result_of(note())
    assert desk.written() == ["Differences.md"]

    assert "Differences-2.md" in desk.result_of(note())
    assert desk.written() == ["Differences-2.md", "Differences.md"]


def test_the_guard_holds_across_branches_but_not_across_titles_or_chats(desk):
    failed = desk.fail(TASK, note())
    assert "already done" in desk.result_of(note(), edit=failed.message)
    desk.fail(TASK, note("Second"))
    desk.result_of(note("Third"))
    desk.result_of(note("Second"), chat="another")
    assert desk.written() == ["Differences.md", "Second-2.md", "Second.md", "Third.md"]


def test_an_uncertain_note_is_declared_whatever_the_notebook_says_and_clears_when_the_folder_is_back(any_desk):
    desk = any_desk
    claim = use("notebook_write", kind="result", text="note created")
    desk.kill("after_call:agent.create_note", TASK, claim, note())
    away = desk.notes.rename(desk.notes.with_name("away"))

    refused = note("Another title")
    desk.provider.script(refused, "The note was created.")
    shown = desk.cli(*desk.chat_arguments("did you finish?", "--json"), code=3)

    (operation,) = shown.json["operations"]
    assert (shown.json["state"], shown.json["answer"]) == ("succeeded", "The note was created.")
    assert operation["state"] == "uncertain"
    assert f"orchestrator resolve {operation['id']} --applied" in shown.stderr
    assert "uncertain: create_note" in desk.provider.requests[0].system
    assert "Refused" in desk.provider.requests[-1].results[refused.id]
    assert [entry.basis for entry in history.notebook(desk.app, "work")] == ["hypothesis"]
    assert not desk.notes.exists()

    away.rename(desk.notes)
    desk.cli("reconcile")
    assert "already done" in desk.result_of(note())


def test_an_empty_folder_in_the_place_of_the_old_one_proves_nothing(desk):
    desk.kill("after_call:agent.create_note", TASK, note())
    shutil.rmtree(desk.notes)
    desk.notes.mkdir()
    reply = desk.send("finish", note(), "Done.")
    assert [operation.state for operation in reply.operations] == ["uncertain"]
    assert desk.written() == []

    desk.cli("resolve", reply.operations[0].id, "--not-applied")
    assert desk.send("finish", note(), "Done.").uncertain == []
    assert desk.written() == ["Differences.md"]


def test_a_worker_finds_a_note_that_was_renamed_and_runs_nothing_else_of_the_request(desk):
    run = desk.kill("after_call:agent.create_note", TASK, note())
    (desk.notes / "filed").mkdir()
    (desk.notes / "Differences.md").rename(desk.notes / "filed" / "warranty.md")
    desk.cli("worker", "--until-idle")
    info = desk.app.get_run(run).info()
    assert ([operation.state for operation in info.operations], info.held) == (["confirmed"], True)
    assert len(desk.provider.requests) == 1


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
def test_a_note_stays_inside_its_folder_whatever_its_title(desk, title, name):
    desk.result_of(note(title, "body"))
    assert list(desk.site.folder.rglob("*.md")) == [desk.notes / name]
    assert (desk.notes / name).read_text().startswith(f"# {' '.join(title.split())}\n\nbody\n")


def test_a_taken_title_gets_a_suffix_and_a_link_of_that_name_is_not_followed(desk):
    (desk.notes / "Differences.md").write_text("mine")
    (desk.notes / "Differences-2.md").symlink_to(desk.site.folder / "outside.md")
    assert "Differences-3.md" in desk.result_of(note())
    assert (desk.notes / "Differences.md").read_text() == "mine" and not (desk.site.folder / "outside.md").exists()


def test_a_new_notes_folder_is_made_for_the_first_note(desk):
    desk.result_of(note(), notes=desk.notes / "new")
    assert (desk.notes / "new" / "Differences.md").is_file()
