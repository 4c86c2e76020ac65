"""`diff`, `verify`, `export` and `forget`, with the real tools on the other side."""

import csv
import hashlib
import io
import os
import shutil
import subprocess
import sys

import pytest

from tests.inventory.folders import differences, digest, stored_hashes, write
from tests.support import require_program

FILES = {"a.txt": "alpha", "sub/b b.txt": "beta", "sub/café": "gamma", "gone": "delta", "old name": "epsilon"}
DAMAGE = {
    "added": ["new"],
    "removed": ["gone"],
    "changed": ["a.txt"],
    "moved": [{"from": "old name", "to": "sub/new name"}],
}


def damage(root):
    write(root, {"a.txt": "alphA", "new": "zeta"})
    (root / "gone").unlink()
    (root / "old name").rename(root / "sub/new name")


def test_diff_lists_each_kind_of_change_and_no_folder_or_metadata(anywhere):
    root = write(anywhere.root, FILES)
    anywhere.json("scan", root)
    assert "one revision" in anywhere.refusal("diff", root)
    os.utime(root / "gone", (1, 1))
    (root / "empty folder").mkdir()
    anywhere.json("scan", root)
    assert differences(anywhere.json("diff", root)) == {}
    damage(root)
    anywhere.json("scan", root)
    assert (
        differences(anywhere.json("diff", root, code=1))
        == differences(anywhere.json("diff", root, 1, code=1))
        == DAMAGE
    )
    assert "moved       old name -> sub/new name" in anywhere.run("diff", root, code=1).out.splitlines()
    assert "revisions 1 to 3" in anywhere.refusal("diff", root, 1, 10**30)


def test_verify_finds_damage_in_a_folder_or_its_copy_and_never_makes_it_the_baseline(anywhere):
    root = write(anywhere.root, {**FILES, "skipped.tmp": "1"})
    anywhere.json("scan", root, "--exclude", "*.tmp")
    copy = shutil.copytree(root, root.with_name("copy"))
    damage(root)
    for _ in range(2):
        assert differences(anywhere.json("verify", root, code=1)) == DAMAGE
    found = anywhere.site.json("show", anywhere.json("verify", root, code=1)["run"])["findings"]
    assert {"change": "changed", "path": "a.txt"} in found
    intact = anywhere.json("verify", root, "--root", copy)
    assert (differences(intact), intact["bytes_read"]) == ({}, sum(map(len, FILES.values())))
    assert [(one["revision"], one["root"]) for one in anywhere.json("list")] == [(1, str(root))]


@pytest.mark.parametrize(
    "command",
    [
        "find . -type f -exec sha256sum {} +",
        'find "$PWD" -type f -exec md5sum -b {} +',
        "find . -type f -exec sha512sum --tag {} +",
        "find . -type f -exec sha1sum --tag {} + -exec sha256sum --tag {} +",
        "hashdeep -r .",
        "hashdeep -c sha1 -l -r .",
    ],
)
def test_verify_reads_what_the_real_tools_write(here, command):
    require_program("hashdeep" if "hashdeep" in command else "sha256sum")
    root, manifest = write(here.root, FILES), here.root.with_name("manifest")
    manifest.write_bytes(subprocess.run(command, shell=True, cwd=root, capture_output=True, check=True).stdout)
    assert differences(here.json("verify", root, "--manifest", manifest)) == {}
    damage(root)
    assert differences(here.json("verify", root, "--manifest", manifest, code=1)) == DAMAGE
    assert here.json("list") == []


def test_verify_reads_a_bag_that_the_bagit_package_made(anywhere):
    root = write(anywhere.root, FILES)
    subprocess.run([sys.executable, "-m", "bagit", "--quiet", root], check=True)
    assert differences(anywhere.json("verify", root, "--manifest", root / "manifest-sha512.txt")) == {}
    damage(root / "data")
    assert differences(anywhere.json("verify", root / "data", "--manifest", root, code=1)) == DAMAGE
    assert anywhere.json("verify", root, "--manifest", root, code=1)["changed"] == ["data/a.txt"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_manifest_as_windows_saves_it_is_read_like_a_clean_one(here, encoding):
    root = write(here.root, FILES)
    lines = [f"{hashlib.sha256(text.encode()).hexdigest().upper()} *./{name}" for name, text in FILES.items()]
    (root / "SUMS").write_bytes("\r\n".join(["# made by hand", "", *lines, ""]).encode(encoding))
    assert differences(here.json("verify", root, "--manifest", root / "SUMS")) == {}
    (root / "SUMS").write_bytes("\r\n".join([*lines[:2], "what is this", *lines[2:]]).encode(encoding))
    assert "line 3" in here.refusal("verify", root, "--manifest", root / "SUMS")


def test_what_a_manifest_lists_behind_a_link_is_unreadable_and_other_links_are_ignored(here):
    root = write(here.root, {"real/a": "1"})
    for name, target in {"alias": "real", "to-a": "real/a", "unlisted": "real/a"}.items():
        (root / name).symlink_to(target)
    (root / "SUMS").write_text(
        "".join(f"{hashlib.md5(b'1').hexdigest()}  {n}\n" for n in ("real/a", "alias/a", "to-a"))
    )
    found = here.json("verify", root, "--manifest", root / "SUMS", code=1)
    assert differences(found) == {"unreadable": ["alias/a", "to-a"]}


def test_names_that_differ_only_in_unicode_normalisation_are_reported_as_that(anywhere):
    root = write(anywhere.root, {"caf\xe9": "same", "\xe5r": "old", "a twin": "same"})
    anywhere.json("scan", root)
    copy = write(root.with_name("from a Mac"), {"cafe\u0301": "same", "a\u030ar": "new"})
    found = anywhere.json("verify", root, "--root", copy, code=1)
    respelled = {"from": "caf\xe9", "to": "cafe\u0301"}
    assert differences(found) == {"moved": [respelled], "changed": ["a\u030ar"], "removed": ["a twin"]}
    assert found["unicode_normalisation"] == [{"from": "\xe5r", "to": "a\u030ar"}, respelled]
    assert anywhere.run("verify", root, "--root", copy, code=1).out.count("Unicode normalisation") == 2


def test_hashdeep_and_bagit_accept_our_exports(anywhere):
    require_program("hashdeep")
    root, out = write(anywhere.root, FILES), anywhere.root.parent
    anywhere.json("scan", root)
    anywhere.run("export", root, "--format", "hashdeep", "--output", out / "known")
    anywhere.run("export", root, "--format", "bagit", "--output", out / "bag")
    shutil.move(root, out / "bag/data")

    def accepted():
        audit = ["hashdeep", "-a", "-k", out / "known", "-l", "-r", "."]
        commands = audit, [sys.executable, "-m", "bagit", "--validate", out / "bag"]
        return [subprocess.run(c, cwd=out / "bag/data", capture_output=True).returncode == 0 for c in commands]

    assert accepted() == [True, True]
    write(out / "bag/data", {"a.txt": "alphA"})
    assert accepted() == [False, False]


def test_an_export_names_what_it_leaves_out_and_a_refused_one_keeps_the_old_file(here):
    root, out = write(here.root, {"plain": "1", "line\nbreak": "2"}), here.root.with_name("out")
    here.json("scan", root, "--name", "b3", "--hash", "blake3")
    sealed = here.json("scan", root, "--name", "sha")
    assert "line\\nbreak" in here.run("export", "sha", "--format", "hashdeep", "--output", out, code=1).err
    written = out.read_bytes()
    assert "blake3" in here.refusal("export", "b3", "--format", "hashdeep", "--output", out)
    assert out.read_bytes() == written and not list(out.parent.glob(".*.partial"))
    assert "cannot write" in here.refusal("export", "sha", "--output", out / "inside a file")
    assert "--output" in here.refusal("export", "sha", "--format", "bagit")
    assert "several inventories" in here.refusal("export", root)
    assert hashlib.sha256(here.json("export", "sha")["content"].encode()).hexdigest() == sealed["digest"]


def test_hostile_names_stay_text_in_a_spreadsheet_and_in_a_terminal(anywhere):
    names = ["=cmd()", "<script>", "\x1b[2J\x1b]0;title\x07", "[bold]x", "two\nlines", "\x9b31m"]
    root = write(anywhere.root / "\x1b[31m", {"first": "1"})
    anywhere.json("scan", root)
    write(root, dict.fromkeys(names, "hello café \x1b]0;title\x07"))
    commands = [("scan", root, "--interpret", "text"), ("files", root), ("search", root, "hello"), ("list",)]
    shown = "".join(anywhere.run(*command).out for command in commands) + anywhere.run("diff", root, code=1).out
    assert all(character.isprintable() for character in shown.replace("\n", ""))
    assert shown.count("[bold]x") == shown.count("two\\nlines") == 3
    table = anywhere.bytes("export", root, "--format", "csv").decode("utf-8-sig")
    paths = {row["path"] for row in csv.DictReader(io.StringIO(table, newline=""))}
    assert paths == {"first", "'=cmd()", *names[1:]}


def test_forget_drops_old_revisions_or_everything(anywhere):
    root = anywhere.root
    for word in ("first", "second", "third"):
        anywhere.json("scan", write(root, {"changes": word, "stays": "kept"}), "--interpret", "text")
    other = write(root.with_name("other"), {"copy": "kept"})
    anywhere.json("scan", other)
    before = stored_hashes(anywhere.site, root, 2)

    def rows(*tables):
        with anywhere.ledger.read() as tx:
            return [tx.value(f"SELECT COUNT(*) FROM inventory_{table}") for table in tables]

    assert "at least one" in anywhere.refusal("forget", root, "--keep", "0")
    assert anywhere.json("forget", root, "--keep", "2")["revisions"] == [1]
    assert "no revision 1" in anywhere.refusal("files", root, "--revision", "1")
    assert stored_hashes(anywhere.site, root, 2) == before
    assert rows("entries", "texts", "scans") == [4, 3, 3]
    assert anywhere.json("scan", root)["revision"] == 4
    anywhere.json("forget", root)
    assert rows("entries", "texts", "passages", "scans", "revisions", "differences") == [1, 1, 1, 1, 1, 0]
    assert [hit["path"] for hit in anywhere.json("search", other, "kept")] == ["copy"]
    again = anywhere.json("scan", root)
    assert (again["revision"], again["digest"]) == (1, digest(root))


def test_check_finds_an_entry_that_is_not_the_one_that_was_sealed(anywhere):
    root = write(anywhere.root, FILES)
    inventory = anywhere.json("scan", root)["inventory"]
    anywhere.site.cli("check")
    forge = "UPDATE inventory_entries SET digest = :digest WHERE name = :name"
    anywhere.ledger.write(lambda tx: tx.execute(forge, digest=bytes(32), name=b"gone"))
    assert f"revision 1 of {inventory}" in anywhere.site.cli("check", code=1).stdout


def test_prune_leaves_revisions_and_a_failed_scans_run(here, monkeypatch):
    from orchestrator.inventory import steps

    root = write(here.root, FILES)
    here.json("scan", root)
    with monkeypatch.context() as patch:
        patch.setattr(steps, "seal", lambda *args, **kwargs: 1 / 0)
        failed = here.json("scan", root, code=1)
    here.site.cli("prune", "--older-than", "0s")
    assert [run.id for run in here.app.runs()] == [failed["run"]]
    resumed = here.json("scan", root)
    assert (resumed["revision"], resumed["resumed_from"]) == (2, failed["checkpoint"])
