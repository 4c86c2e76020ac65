from orchestrator.agent import history
from tests.agent.provider import Say, Use, use


def write(kind, text="an entry", **support):
    return use("notebook_write", kind=kind, text=text, **support)


def bases(user):
    return [entry.basis for entry in history.notebook(user.app, "work")]


def test_a_decision_with_a_quote_that_the_person_never_wrote_is_a_hypothesis(any_user):
    user = any_user
    first = user.send("We will use PostgreSQL, 100%.", "I suggest Oracle.")
    quotes = ["use PostgreSQL, 100%", "use MySQL", "I suggest Oracle", "use postgresql", "", " ", "%"]
    user.send(
        "note it",
        Say(calls=[*(write("decision", quote=q) for q in quotes), write("decision", ref=first.message)]),
        "Ok.",
    )
    assert bases(user) == ["person", *["hypothesis"] * 7]

    user.send("and now?", "Ok.")
    assert user.provider.requests[0].system.count("decision (hypothesis)") == 7


def test_a_result_needs_a_message_or_a_source_or_effect_that_succeeded(any_user):
    user = any_user
    first = user.send("The total is 7.", "Ok.")
    read, missing, goal = use("read_file", path="old.txt"), use("read_file", path="none"), write("goal")
    note = use("create_note", title="t", body="b")

    def results(request):
        entry = history.notebook(user.app, "work")[0].id
        refs = [first.message, read.id, note.id, missing.id, goal.id, entry, "made-up"]
        return Say(calls=[*(write("result", ref=ref) for ref in refs), write("result", quote="The total is 7")])

    user.send("go", Say(calls=[read, missing, note, goal]), results, "Ok.")
    assert bases(user)[1:] == ["message", "tool", "tool", *["hypothesis"] * 5]
    request = user.provider.requests[1]
    assert first.message in request.messages[0][1] and request.results[read.id].startswith(f"[{read.id}]")
    assert "notebook" in request.results[note.id], "an effect is followed by an invitation"


def test_a_reused_call_id_means_the_newest_call(user):
    user.send("one", Use("read_file", {"path": "old.txt"}, "call_0"), "Ok.")
    user.send("two", Use("read_file", {"path": "none"}, "call_0"), write("result", ref="call_0"), "Ok.")
    assert bases(user) == ["hypothesis"]


def test_entries_outlast_their_attempt_and_follow_the_branch(any_user):
    user = any_user
    user.send("hello", write("goal", "the trunk"), "Ok.")
    (trunk,) = history.notebook(user.app, "work")
    read = use("read_file", path="old.txt")
    failed = user.fail("paint it red", read, write("next_step", "the first branch", replaces=trunk.id))
    user.send("and?", "Ok.")
    assert "the first branch" in user.provider.requests[0].system
    assert [entry.text for entry in history.notebook(user.app, "work")] == ["the first branch"]

    elsewhere = [
        write("decision", quote="paint it red"),
        write("result", ref=read.id),
        write("result", ref=failed.message),
    ]
    user.send("paint it blue", Say(calls=elsewhere), "Ok.", edit=failed.message)
    assert "the first branch" not in user.provider.requests[0].text
    assert history.notebook(user.app, "work")[0] == trunk
    assert [entry.text for entry in history.notebook(user.app, "work", at=failed.message)] == ["the first branch"]
    assert bases(user)[1:] == ["hypothesis"] * 3


def test_a_long_notebook_is_shortened_in_a_small_context_and_keeps_its_first_and_newest_entries(user):
    user.fail("plan", Say(calls=[write("goal", f"entry {number} " + "words " * 5) for number in range(40)]))
    assert user.send("go on", "Ok.", context=2200).answer == "Ok."
    request = user.provider.requests[0]
    assert "goal (hypothesis)" in request.system and "more, left out" in request.system and request.size < 2200 * 3
    user.send("go on", "Ok.", context=4000)
    assert all(f"entry {number} " in user.provider.requests[0].system for number in (0, 39))
