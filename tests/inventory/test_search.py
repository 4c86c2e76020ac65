"""Interpretation as a stage of a scan, and searching its text."""

import hashlib
import os
import signal

from orchestrator.inventory import words
from orchestrator.inventory.interpreters import Interpreter
from orchestrator.inventory.scanner import interpretation
from orchestrator.inventory.store import texts
from tests.inventory.folders import write
from tests.inventory.interpreters import samples
from tests.jobs import kill
from tests.support import until


def states(any_env, root):
    return {file["path"]: file["interpretation"] for file in any_env.json("files", root)}


def test_each_format_is_interpreted_once_for_its_content(any_env):
    files = {
        "plain.txt": "the walrus sleeps".encode("utf-16"),
        "page.html": "<html><script>hidden</script><p>a walrus swims</p></html>",
        "paper.pdf": samples.pdf(b"one walrus dives"),
        "letter.docx": samples.docx(samples.paragraph("dear walrus")),
        "photo.png": b"\x89PNG\r\n\x1a\n" + bytes(range(256)),
        "torn.pdf": b"%PDF-1.7\nnothing more",
    }
    root = write(any_env.root, {**files, "twin.txt": files["plain.txt"]})
    any_env.json("scan", root)
    said = any_env.run("search", root, "walrus", "--json")
    assert said.out.strip() == "[]" and "7 files not interpreted" in said.err
    scanned = any_env.json("scan", root, "--interpret", "text")
    assert (scanned["interpreted"], scanned["interpreted_now"]) == (5, 4)
    readable = ["letter.docx", "page.html", "paper.pdf", "plain.txt", "twin.txt"]
    assert states(any_env, root) == {
        **dict.fromkeys(readable, "done"),
        "photo.png": "unsupported",
        "torn.pdf": "failed",
    }
    assert [hit["path"] for hit in any_env.json("search", root, "walrus")] == readable
    [hit] = any_env.json("search", root, "swims", "WALRUS")
    assert (hit["path"], hit["excerpt"], len(hit["hash"])) == ("page.html", "a walrus swims", 64)
    (root / "paper.pdf").rename(root / "moved.pdf")
    write(root, {"page.html": "a seal now"})
    again = any_env.json("scan", root, "--interpret", "text")
    assert (again["interpreted"], again["interpreted_now"]) == (5, 1)
    assert any_env.json("search", root, "swims") == []
    assert len(any_env.json("search", root, "swims", "--revision", "2")) == 1


def test_words_are_literal_and_all_must_match(any_env):
    files = {
        "code": "C++ is not C, and jo@example.org isn\u2019t NEAR here. 100% snake_case",
        "plain": "c or d, example org, jo",
        "french": "Un Caf\xe9 dans la Stra\xdfe",
        "japanese": "東京都に住んでいます",
        "hindi": "हिन्दी भाषा",
        "long": "opening " + "filler " * 200_000 + "x" * 20_000 + " closing example example example",
    }
    root = write(any_env.root, files)
    any_env.json("scan", root, "--interpret", "text")
    expected = {
        "c++": ["code"],
        "C": ["code", "plain"],
        "jo@example.org": ["code"],
        "c OR d": ["plain"],
        "NEAR isn't": ["code"],
        "exam*": [],
        "exam": [],
        '"example': [],
        "-plain": [],
        "%": ["code"],
        "snake_case": ["code"],
        "'); DROP TABLE x; -- \\ :query \0 \udce9": [],
        "cafe strasse": ["french"],
        "CAFE\u0301": ["french"],
        "東京": ["japanese"],
        "京東": [],
        "भाषा": ["hindi"],
        "opening closing": ["long"],
        "x" * 100: ["long"],
        "example": ["long", "code", "plain"],
        "example absent": [],
    }
    assert {query: [hit.path for hit in any_env.inventories.search(root, query).hits] for query in expected} == expected
    [hit] = any_env.inventories.search(root, "closing", limit=1).hits
    assert "closing" in hit.excerpt and len(hit.excerpt) < 300
    assert "no words" in any_env.refusal("search", root, " ")


def test_passages_lose_no_word():
    text = " ".join(f"word{number}" for number in range(10_000))
    pieces = list(words.passages(text))
    assert len(pieces) > 5 and [word for piece in pieces for word in piece.split()] == text.split()


def test_a_scan_that_is_killed_while_interpreting_goes_on_with_only_the_pending_files(any_env):
    root = write(any_env.root, {"a": "first", "b.pdf": samples.slow_pdf(), "c": "third"})
    process = any_env.site.spawn("inventory", "scan", str(root), "--interpret", "text")
    until(lambda: any(one.revision for one in any_env.inventories.all()))
    until(lambda: any_env.inventories.revision(root).interpretation["done"])
    kill(process)
    assert process.returncode == -signal.SIGKILL
    assert states(any_env, root) == {"a": "done", "b.pdf": "pending", "c": "pending"}
    write(root, {"b.pdf": "no longer what was hashed"})
    resumed = any_env.json("scan", root)
    assert (resumed["revision"], resumed["bytes_read"], resumed["interpreted"], resumed["interpreted_now"]) == (
        1,
        0,
        2,
        1,
    )
    assert resumed["resumed_from"] and any("changed" in note for note in resumed["notes"])
    assert states(any_env, root) == {"a": "done", "b.pdf": "pending", "c": "done"}


def test_a_parser_that_hangs_fails_its_own_file_alone(env, monkeypatch):
    class Impatient(Interpreter):
        def extract(self, data, check):
            self._time_limit = 0.3 if data.startswith(b"%PDF") else 60
            return super().extract(data, check)

    monkeypatch.setattr(interpretation, "Interpreter", Impatient)
    root = write(env.root, {"a": "first", "b.pdf": samples.slow_pdf(), "c": "third", "huge": ""})
    os.truncate(root / "huge", interpretation.MAX_BYTES + 1)
    env.json("scan", root, "--interpret", "text")
    assert states(env, root) == {"a": "done", "b.pdf": "failed", "c": "done", "huge": "unsupported"}


def test_a_missing_extra_leaves_files_pending_and_says_what_to_install(env, monkeypatch, tmp_path):
    root = write(env.root, {"paper.pdf": samples.pdf(b"walrus"), "plain": "text"})
    with monkeypatch.context() as patch:
        patch.syspath_prepend(write(tmp_path / "without", {"pypdf.py": "raise ImportError"}))
        assert "pip install" in env.run("scan", root, "--interpret", "text").err
    assert states(env, root) == {"paper.pdf": "pending", "plain": "done"}
    assert env.json("scan", root, "--interpret", "text")["interpreted_now"] == 1


CLUB = rb"{\rtf1\ansi{\fonttbl{\f0 Arial;}}\f0 Der Sch\'fctzenverein tagt}"


def scan_as_the_first_release(env, files):
    """Takes each file's content and the text that the first release stored, or None if it was unsupported."""
    root = write(env.root, {name: content for name, (content, _) in files.items()})
    env.json("scan", root)
    stored = {hashlib.sha256(content).digest(): text for content, text in files.values()}
    passages = [texts.Passage(digest, 0, text, words.indexed(text)) for digest, text in stored.items() if text]
    results = [texts.Text(digest, "done" if text else "unsupported", None) for digest, text in stored.items()]
    env.ledger.write(lambda tx: texts.add(tx, 1, passages, results))
    return root


def found(env, *queries):
    return [[hit["path"] for hit in env.json("search", env.root, query)] for query in queries]


def stored_passages(env):
    return env.ledger.query(lambda tx: tx.value("SELECT COUNT(*) FROM inventory_passages"))


def test_text_from_an_earlier_release_is_found_without_the_drive_and_outlives_forget(any_env):
    root = scan_as_the_first_release(any_env, {"kept": (b"walrus", "walrus"), "gone": (b"seal", "seal")})
    (root / "gone").unlink()
    assert any_env.json("scan", root)["interpreted"] == 1
    root.rename(root.with_name("detached"))
    any_env.json("forget", root, "--keep", "1")
    result = any_env.inventories.search(root, "walrus")
    assert ([(hit.path, hit.excerpt) for hit in result.hits], result.pending) == ([("kept", "walrus")], 0)
    assert states(any_env, root) == {"kept": "done"}
    assert stored_passages(any_env) == 1


def test_the_next_scan_replaces_what_an_earlier_release_made(any_env):
    sheet = samples.xlsx(f"<row>{samples.cell('walrus')}</row>")
    root = scan_as_the_first_release(any_env, {"club.rtf": (CLUB, CLUB.decode()), "gifts.xlsx": (sheet, None)})
    assert found(any_env, "fonttbl", "Schützenverein", "walrus") == [["club.rtf"], [], []]
    scanned = any_env.json("scan", root, "--interpret", "text")
    assert scanned["interpretation"] == {"done": 2, "pending": 0, "unsupported": 0, "failed": 0}
    assert found(any_env, "fonttbl", "Schützenverein", "walrus") == [[], ["club.rtf"], ["gifts.xlsx"]]
    assert stored_passages(any_env) == 2
    assert any_env.json("scan", root, "--interpret", "text")["interpreted_now"] == 0


def test_earlier_words_are_still_found_if_the_file_now_fails(any_env):
    locked = b"MIME-Version: 1.0\nSubject: walrus\nContent-Type: application/pkcs7-mime\n\nAAAA\n"
    root = scan_as_the_first_release(any_env, {"locked.eml": (locked, locked.decode())})
    assert any_env.json("scan", root, "--interpret", "text")["interpretation"]["failed"] == 1
    any_env.json("forget", root, "--keep", "1")
    assert states(any_env, root) == {"locked.eml": "failed"}
    assert found(any_env, "walrus") == [["locked.eml"]]
