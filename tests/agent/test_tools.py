import os
import re
from dataclasses import dataclass
from datetime import date

import pytest

from orchestrator import Fail, InvalidInput, Operation
from orchestrator.agent import Tool
from tests.agent.conftest import OLD
from tests.agent.provider import Say, use
from tests.inventory.interpreters import samples


@dataclass
class Booking:
    room: str
    day: date


def results(user, *calls, **settings):
    assert user.send("go", Say(calls=list(calls)), "Done.", **settings).answer == "Done."
    return [user.provider.requests[-1].results[call.id] for call in calls]


def test_each_grant_brings_its_own_tools(user):
    def offered(**granted):
        user.send("hi", "Hi.", **{"read": None, "manuals": None, "notes": None, "memory": False, **granted})
        return set(user.provider.requests[0].tools) - {"notebook_write", "ask_user"}

    assert offered(read=user.docs) == {"list_files", "read_file", "search_documents", "cite"}
    assert offered(manuals=user.docs) == {"read_manual", "search_documents", "cite"}
    assert offered(notes=user.notes, memory=True) == {"create_note", "memory_save"}
    assert offered() == set()


def test_a_path_or_a_link_out_of_the_granted_folder_is_refused(any_user):
    user = any_user
    outside = user.docs.with_name("docs-private")
    outside.mkdir()
    (outside / "secret.txt").write_text("classified")
    (user.docs / "link.txt").symlink_to(outside / "secret.txt")
    (user.docs / "door").symlink_to(outside)
    paths = [
        "../docs-private/secret.txt",
        str(outside / "secret.txt"),
        "link.txt",
        "door/secret.txt",
        "door",
        "..",
        "../none",
    ]
    calls = [
        use(tool, path=path, quote="class")
        for path in paths
        for tool in ("read_file", "read_manual", "cite", "list_files")
    ]
    assert all("Refused" in result for result in results(user, *calls))
    assert "classified" not in user.provider.requests[-1].text


def test_the_ledgers_home_stays_closed_inside_a_granted_folder(user):
    user.app.runs()
    (user.site.home / "private.txt").write_text("another chat")
    call = use("read_file", path=str(user.site.home / "private.txt"))
    assert "Refused" in user.result_of(call, read=user.site.home.parent)


def test_a_file_can_be_named_in_the_ways_that_people_name_it(user):
    (user.docs / "inner").symlink_to(user.docs / "old.txt")
    (user.docs / os.fsdecode(b"caf\xe9.txt")).write_text(OLD)
    assert "caf\\xe9.txt" in user.result_of(use("list_files", path="."))
    paths = ["old.txt", "./old.txt", "docs/old.txt", str(user.docs / "old.txt"), "inner", "caf\\xe9.txt"]
    assert all(OLD in result for result in results(user, *(use("read_file", path=p, offset=None) for p in paths)))


def test_pdf_docx_and_text_as_windows_saves_it_are_read_and_cited(user):
    (user.docs / "a.pdf").write_bytes(samples.pdf(b"First page", b"Notice is six months"))
    (user.docs / "b.docx").write_bytes(samples.docx("<w:p><w:r><w:t>Notice is six months</w:t></w:r></w:p>"))
    (user.docs / "c.txt").write_text("Notice is\nsix months", encoding="utf-16", newline="\r\n")
    calls = [
        use(tool, path=name, quote="is six")
        for tool in ("read_manual", "cite")
        for name in ("a.pdf", "b.docx", "c.txt")
    ]
    found = results(user, *calls)
    assert all("six months" in text for text in found[:3]) and all("Cited from" in text for text in found[3:])


def test_what_is_not_a_document_is_an_error_and_no_hang(user):
    os.mkfifo(user.docs / "pipe")
    (user.docs / "picture.png").write_bytes(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)))
    (user.docs / "loop").symlink_to("loop")
    calls = [use("read_file", path=path) for path in ("pipe", "picture.png", "loop", "none", "x" * 5000)]
    assert all("Error: " in result for result in results(user, *calls, use("cite", path="old.txt", quote="ten years")))


def test_a_file_of_5_mb_is_read_a_page_at_a_time(any_user):
    user = any_user
    (user.docs / "big.txt").write_text("".join(f"line {number:07}\n" for number in range(400_000)))

    def next_page(request):
        return use("read_file", path="big.txt", offset=int(re.search(r"offset=(\d+)", request.last)[1]))

    user.send("read", use("read_file", path="big.txt"), *[next_page] * 7, "Enough.", context=4000)
    assert max(request.size for request in user.provider.requests) < 4000 * 3
    pages = [request.last.split("\n", 1)[1].partition("\n[Characters")[0] for request in user.provider.requests[1:]]
    assert len(pages) == 8 and (user.docs / "big.txt").read_text().startswith("".join(pages))


def test_a_tool_that_returns_5_mb_is_paged_and_every_request_fits(any_user):
    user = any_user

    @user.app.step
    def dump() -> str:
        return "x" * 5_000_000 + "the end"

    call = use("dump")
    user.send("go", call, use("read_result", ref=call.id, offset=4_999_990), "Done.", tools=[dump], context=4000)
    assert user.provider.requests[-1].last.count("x" * 10 + "the end") == 1
    assert max(request.size for request in user.provider.requests) < 4000 * 3


def test_a_request_that_cannot_fit_is_refused_and_nothing_is_stored(user):
    with pytest.raises(InvalidInput, match="context of 4,000"):
        user.send("word " * 5000, context=4000)
    assert user.app.runs() == []


def test_search_goes_through_an_inventory_and_sees_the_folder_as_it_is_now(any_user):
    user = any_user
    found = user.result_of(use("search_documents", query="warranty thirty"))
    assert "new.txt" in found and "old.txt" not in found

    (user.docs / "new.txt").unlink()
    (user.docs / "third.txt").write_text("Thirty days of warranty.")
    user.fail("look", use("search_documents", query="warranty thirty"))
    recovered = user.result_of(use("chat_recovery"))
    assert "third.txt" in recovered and "now: unchanged" in recovered and "new.txt" not in recovered


def test_a_folder_that_cannot_be_scanned_is_named_and_the_others_are_searched(user):
    found = user.result_of(use("search_documents", query="thirty"), read=user.site.home)
    assert "new.txt" in found and f"{user.site.home.resolve()} was not searched" in found


@pytest.mark.parametrize("step", ["inventory.acquire", "agent.search_documents"])
def test_a_search_that_was_killed_does_not_block_the_next(user, step):
    user.kill(f"after_call:{step}", "look", use("search_documents", query="thirty"))
    assert "new.txt" in user.result_of(use("search_documents", query="thirty"))


def test_a_users_steps_and_effects_are_tools_without_changes(any_user):
    user, booked = any_user, []

    @user.app.step
    async def free_rooms(day: date, schema: int = 1) -> list[Booking]:
        """Rooms that are free on a day."""
        return [Booking("blue", day)]

    @user.app.effect
    def book(op: Operation, booking: Booking) -> None:
        if booking.room != "blue":
            raise Fail("There is no such room")
        booked.append(booking)

    free, done, failed, wrong = results(
        user,
        use("free_rooms", day="2031-05-01"),
        use("book", booking={"room": "blue", "day": "2031-05-01"}),
        use("book", booking={"room": "red", "day": "2031-05-01"}),
        use("book", booking={"room": "blue", "day": "soon"}),
        tools=[free_rooms, book],
    )
    first = user.provider.requests[0]
    assert "Rooms that are free on a day." in first.text and list(first.tools["book"]["properties"]) == ["booking"]
    assert '[{"day": "2031-05-01", "room": "blue"}]' in free and "Error" not in done
    assert "no such room" in failed and "booking.day" in wrong
    assert booked == [Booking("blue", date(2031, 5, 1))]


def test_a_users_step_is_recovered_only_if_it_says_so_and_is_still_a_tool(user):
    @user.app.step
    def price() -> str:
        return "seven euro"

    @user.app.step
    def balance() -> str:
        return "nine euro"

    tools = [Tool(price, recoverable=True), balance]
    first = user.fail("look", Say(calls=[use("price"), use("balance")]), tools=tools)
    user.fail("again", use("chat_recovery"), use("list_files"), tools=[balance])
    assert "euro" not in user.provider.requests[-1].text and first.run in user.provider.requests[-1].system
    recovered = user.result_of(use("chat_recovery"), tools=tools)
    assert "seven euro" in recovered and "nine euro" not in recovered


@pytest.mark.parametrize(
    ("target", "sent"),
    [(None, ["Hi", "Hello"]), ("to", ["Hi"]), (lambda to: to.lower(), ["Hi"])],
    ids=["all", "name", "function"],
)
def test_an_effects_target_decides_what_is_already_done(user, target, sent):
    outbox = []

    @user.app.effect
    def mail(op: Operation, to: str, text: str) -> None:
        outbox.append(text)

    tools = [Tool(mail, target=target)]
    user.fail("write", use("mail", to="ada", text="Hi"), tools=tools)
    results(user, use("mail", text="Hi", to="ada"), use("mail", to="ada", text="Hello"), tools=tools)
    assert outbox == sent


def test_a_request_whose_own_effect_becomes_uncertain_stops_there_held(any_user):
    user, tries = any_user, []

    @user.app.effect
    def pay(op: Operation, amount: int) -> None:
        tries.append(amount)
        raise ConnectionError("no answer")

    reply = user.send("pay", use("pay", amount=1), tools=[pay])
    assert (reply.state, reply.held, reply.answer, len(reply.uncertain)) == ("blocked", True, None, 1)

    again = user.send("pay more", use("pay", amount=2), "I cannot.", tools=[pay])
    assert (again.answer, again.candidate) == ("I cannot.", reply.run)
    assert [operation.id for operation in again.uncertain] == [reply.uncertain[0].id]
    assert tries == [1]


def test_what_cannot_be_a_tool_or_a_grant_is_refused_when_the_agent_is_made(user):
    @user.app.step
    def read_file(path: str) -> str: ...

    @user.app.effect
    def mail(op: Operation, to: str) -> None: ...

    for settings in (
        {"tools": [len]},
        {"tools": [read_file]},
        {"read": "none"},
        {"read": ""},
        {"notes": "no/such/place"},
    ):
        with pytest.raises(InvalidInput):
            user.agent(**settings)
    for settings in ({"recoverable": True}, {"target": "subject"}):
        with pytest.raises(InvalidInput):
            Tool(mail, **settings)
