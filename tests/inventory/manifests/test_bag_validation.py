import hashlib
import os
import shutil

import pytest

from orchestrator.errors import InvalidInput
from orchestrator.inventory.manifests.formats import read_manifest
from tests.inventory.manifests.samples import listed, reasons


def line(content, path, algorithm="md5"):
    return f"{hashlib.new(algorithm, content.encode()).hexdigest()}  {path}\n"


def declaration(version="1.0", encoding="UTF-8"):
    return f"BagIt-Version: {version}\nTag-File-Character-Encoding: {encoding}\n"


A, B = line("alpha", "data/a"), line("beta", "data/sub/b")
TAGS = line(A + B, "manifest-md5.txt")
DRAFT = {"bagit.txt": declaration("0.97")}
VALID = {
    "bagit.txt": declaration(),
    "bag-info.txt": "Title: Letters,\n  and notes\nPayload-Oxum: 9.2\n",
    "manifest-md5.txt": A + B,
    "data/a": "alpha",
    "data/sub/b": "beta",
}


@pytest.fixture
def bag_with(tmp_path):
    """Makes the valid bag with these files replaced. None leaves a file out."""

    def make(changes):
        for name, content in (VALID | changes).items():
            if content is not None:
                path = tmp_path / "bag" / name
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / "bag"

    return make


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"bag-info.txt": None, "bagit.txt": declaration().replace("\n", "\r\n").strip()},
        {"tagmanifest-md5.txt": TAGS + line("note", "more/note"), "more/note": "note", "unlisted": "x"},
        {"fetch.txt": "https://example.org/a 5 data/a\nhttps://example.org/b - data/sub/b\n"},
        DRAFT | {"manifest-md5.txt": A, "manifest-sha1.txt": line("beta", "./data/sub/b", "sha1")},
        DRAFT | {"manifest-md5.txt": A + A + B, "bag-info.txt": "Title : Letters\n"},
        {"bagit.txt": declaration("0.97", "ISO-8859-1"), "bag-info.txt": b"Title: caf\xe9\n"},
        {
            "bagit.txt": declaration("1.0", "UTF-16"),
            "manifest-md5.txt": (A + B).encode("utf-16"),
            "bag-info.txt": "Payload-Oxum: 9.2".encode("utf-16"),
        },
    ],
)
def test_a_valid_bag_has_no_reason_against_it(bag_with, changes):
    bag = bag_with(changes)
    assert reasons(bag, matched=2) == []
    assert set(listed(bag, bag)) == {b"data/a", b"data/sub/b"}


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"bagit.txt": None}, "bagit.txt is missing"),
        ({"bagit.txt": "\ufeff" + declaration()}, "byte-order mark"),
        ({"bagit.txt": declaration().replace(":", " :")}, "not exactly the two lines"),
        ({"bagit.txt": declaration("0.97") + "More: yes\n"}, "not exactly the two lines"),
        ({"bagit.txt": declaration(".97")}, "names the version '.97'"),
        ({"bagit.txt": declaration("1.0", "runes")}, "unknown encoding 'runes'"),
        ({"manifest-md5.txt": None}, "no payload manifest"),
        ({"manifest-md5.txt": A + "what\n" + B}, "manifest-md5.txt, line 2: 'what' is not a checksum line."),
        ({"manifest-md5.txt": A + B + A}, "line 3: 'data/a' is listed again, which version 1.0 forbids"),
        (DRAFT | {"manifest-md5.txt": A + B + line("x", "data/a")}, "listed again, with another hash"),
        ({"manifest-sha1.txt": line("alpha", "data/a", "sha1")}, "manifest-sha1.txt does not list 'data/sub/b'"),
        ({"manifest-md5.txt": (A + B).encode("utf-16")}, "manifest-md5.txt is not in UTF-8"),
        ({"bag-info.txt": b"Title: caf\xe9\n"}, "is not in UTF-8"),
        ({"bag-info.txt": "Payload-Oxum: 9.3"}, "Payload-Oxum 9.3, but the payload has 9 bytes in 2 files"),
        ({"bag-info.txt": "Payload-Oxum: many"}, "is not BYTES.FILES"),
        ({"bag-info.txt": "Payload-Oxum: 9.2\nPayload-Oxum: 9.2\n"}, "a second time"),
        ({"bag-info.txt": "No colon\n"}, "not of the form"),
        ({"bag-info.txt": "Title : Letters\n"}, "not of the form"),
        ({"bagit.txt": declaration("0.95"), "package-info.txt": "Payload-Oxum: 8.2"}, "package-info.txt gives"),
        ({"tagmanifest-md5.txt": TAGS + line("x", "bag-info.txt")}, "'bag-info.txt' does not match its hash"),
        ({"tagmanifest-md5.txt": TAGS + line("x", "lost")}, "lists 'lost', which is not a file"),
        ({"tagmanifest-md5.txt": TAGS + A}, "'data/a' is not a tag file"),
        ({"tagmanifest-md5.txt": TAGS + line("x", "tagmanifest-md5.txt")}, "must list no tag manifest"),
        ({"tagmanifest-md5.txt": line(declaration(), "bagit.txt")}, "does not list manifest-md5.txt"),
        ({"fetch.txt": "data/a\n"}, "is not a URL, a length and a path"),
        ({"fetch.txt": "https://example.org - data/c\n"}, "is in no payload manifest"),
        ({"fetch.txt": "https://example.org - data/a\n", "data/a": None, "bag-info.txt": None}, "has not been fetched"),
        ({"data/a": None, "data/sub/b": None}, "no folder named data"),
    ],
)
def test_an_invalid_bag_gets_the_one_reason(bag_with, changes, reason):
    [found] = reasons(bag_with(changes))
    assert reason in found


def test_differences_in_the_payload_are_a_reason_only_when_the_bag_is_validated_whole(bag_with):
    bag = bag_with({})
    assert reasons(bag, added=1, changed=2, removed=0) == [
        "The payload differs from the manifests: 1 added, 2 changed."
    ]
    for given, root in [(bag, bag / "data"), (bag / "manifest-md5.txt", bag)]:
        assert read_manifest(given, os.fsencode(root)).problems(root, {"changed": 1}, lambda: None) == []


@pytest.mark.parametrize("path", ["../outside", "data/../../outside", "{tmp}/outside", "~/outside"])
@pytest.mark.parametrize("name", ["manifest-md5.txt", "tagmanifest-md5.txt", "fetch.txt"])
def test_a_path_that_leaves_the_bag_makes_it_invalid_and_is_not_compared(bag_with, tmp_path, name, path):
    (tmp_path / "outside").write_text("x")
    path = path.format(tmp=tmp_path)
    before = {"manifest-md5.txt": A + B, "tagmanifest-md5.txt": TAGS}
    bag = bag_with({name: before[name] + line("x", path) if name in before else f"https://example.org - {path}"})
    [found] = reasons(bag)
    assert found.startswith(f"{name}, line ") and path in found
    assert set(listed(bag, bag)) == {b"data/a", b"data/sub/b"}


@pytest.mark.parametrize("name", ["bagit.txt", "bag-info.txt", "manifest-md5.txt", "more", "data", "data/a"])
def test_a_link_that_leaves_the_bag_is_not_followed(bag_with, tmp_path, name):
    bag = bag_with(DRAFT | {"more/note": "note", "tagmanifest-md5.txt": line("note", "more/note")})
    (bag / name).symlink_to(shutil.move(bag / name, tmp_path / "outside"))
    assert name in reasons(bag)[0]


def test_a_name_is_found_in_another_unicode_normal_form(bag_with):
    bag = bag_with({"data/a": None, "data/caf\xe9": "alpha", "manifest-md5.txt": line("alpha", "data/cafe\u0301") + B})
    assert all((bag / os.fsdecode(path)).exists() for path in listed(bag, bag))


def test_the_reasons_are_few_however_many_lines_are_wrong(bag_with):
    found = reasons(bag_with({"manifest-md5.txt": "what\n" * 5000, "bag-info.txt": "Payload-Oxum: 1.1"}))
    assert len(found) == 12 and "more reasons" in found[10] and "Payload-Oxum" in found[11]


def test_a_bag_with_a_hash_that_we_lack_gets_no_verdict_but_its_payload_can_be_compared(bag_with):
    bag = bag_with({"manifest-whirlpool.txt": ""})
    with pytest.raises(InvalidInput, match=r"manifest-whirlpool\.txt has an unknown hash"):
        reasons(bag)
    assert set(listed(bag, bag / "data")) == {b"a", b"sub/b"}
