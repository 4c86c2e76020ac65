"""`diff`, `verify` and `check`. The manifests come from the real tools."""

import hashlib
import os
import shutil
import subprocess
import sys

import pytest

from tests.inventory.folders import differences, write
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


def test_diff_lists_each_kind_of_change_and_no_folder_or_metadata(any_env):
    root = write(any_env.root, FILES)
    any_env.json("scan", root)
    assert "one revision" in any_env.refusal("diff", root)
    os.utime(root / "gone", (1, 1))
    (root / "empty folder").mkdir()
    any_env.json("scan", root)
    assert differences(any_env.json("diff", root)) == {}
    damage(root)
    any_env.json("scan", root)
    assert (
        differences(any_env.json("diff", root, code=1)) == differences(any_env.json("diff", root, 1, code=1)) == DAMAGE
    )
    assert "moved       old name -> sub/new name" in any_env.run("diff", root, code=1).out.splitlines()
    assert "revisions 1 to 3" in any_env.refusal("diff", root, 1, 10**30)


def test_verify_finds_damage_in_a_folder_or_its_copy_and_never_makes_it_the_baseline(any_env):
    root = write(any_env.root, {**FILES, "skipped.tmp": "1"})
    any_env.json("scan", root, "--exclude", "*.tmp")
    copy = shutil.copytree(root, root.with_name("copy"))
    damage(root)
    for _ in range(2):
        assert differences(any_env.json("verify", root, code=1)) == DAMAGE
    found = any_env.site.json("show", any_env.json("verify", root, code=1)["run"])["findings"]
    assert {"change": "changed", "path": "a.txt"} in found
    intact = any_env.json("verify", root, "--root", copy)
    assert (differences(intact), intact["bytes_read"]) == ({}, sum(map(len, FILES.values())))
    assert [(one["revision"], one["root"]) for one in any_env.json("list")] == [(1, str(root))]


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
def test_verify_reads_what_the_real_tools_write(env, command):
    require_program("hashdeep" if "hashdeep" in command else "sha256sum")
    root, manifest = write(env.root, FILES), env.root.with_name("manifest")
    manifest.write_bytes(subprocess.run(command, shell=True, cwd=root, capture_output=True, check=True).stdout)
    assert differences(env.json("verify", root, "--manifest", manifest)) == {}
    damage(root)
    assert differences(env.json("verify", root, "--manifest", manifest, code=1)) == DAMAGE
    assert env.json("list") == []


def test_verify_reads_a_bag_that_the_bagit_package_made(any_env):
    root = write(any_env.root, FILES)
    subprocess.run([sys.executable, "-m", "bagit", "--quiet", root], check=True)
    assert differences(any_env.json("verify", root, "--manifest", root / "manifest-sha512.txt")) == {}
    damage(root / "data")
    assert differences(any_env.json("verify", root / "data", "--manifest", root, code=1)) == DAMAGE
    assert any_env.json("verify", root, "--manifest", root, code=1)["changed"] == ["data/a.txt"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_manifest_as_windows_saves_it_is_read_like_a_clean_one(env, encoding):
    root = write(env.root, FILES)
    lines = [f"{hashlib.sha256(text.encode()).hexdigest().upper()} *./{name}" for name, text in FILES.items()]
    (root / "SUMS").write_bytes("\r\n".join(["# made by hand", "", *lines, ""]).encode(encoding))
    assert differences(env.json("verify", root, "--manifest", root / "SUMS")) == {}
    (root / "SUMS").write_bytes("\r\n".join([*lines[:2], "what is this", *lines[2:]]).encode(encoding))
    assert "line 3" in env.refusal("verify", root, "--manifest", root / "SUMS")


def test_what_a_manifest_lists_behind_a_link_is_unreadable_and_other_links_are_ignored(env):
    root = write(env.root, {"real/a": "1"})
    for name, target in {"alias": "real", "to-a": "real/a", "unlisted": "real/a"}.items():
        (root / name).symlink_to(target)
    (root / "SUMS").write_text(
        "".join(f"{hashlib.md5(b'1').hexdigest()}  {n}\n" for n in ("real/a", "alias/a", "to-a"))
    )
    found = env.json("verify", root, "--manifest", root / "SUMS", code=1)
    assert differences(found) == {"unreadable": ["alias/a", "to-a"]}


def test_names_that_differ_only_in_unicode_normalisation_are_reported_as_that(any_env):
    root = write(any_env.root, {"caf\xe9": "same", "\xe5r": "old", "a twin": "same"})
    any_env.json("scan", root)
    copy = write(root.with_name("from a Mac"), {"cafe\u0301": "same", "a\u030ar": "new"})
    found = any_env.json("verify", root, "--root", copy, code=1)
    respelled = {"from": "caf\xe9", "to": "cafe\u0301"}
    assert differences(found) == {"moved": [respelled], "changed": ["a\u030ar"], "removed": ["a twin"]}
    assert found["unicode_normalisation"] == [{"from": "\xe5r", "to": "a\u030ar"}, respelled]
    assert any_env.run("verify", root, "--root", copy, code=1).out.count("Unicode normalisation") == 2


def test_check_finds_an_entry_that_is_not_the_one_that_was_sealed(any_env):
    root = write(any_env.root, FILES)
    inventory = any_env.json("scan", root)["inventory"]
    any_env.site.cli("check")
    forge = "UPDATE inventory_entries SET digest = :digest WHERE name = :name"
    any_env.ledger.write(lambda tx: tx.execute(forge, digest=bytes(32), name=b"gone"))
    assert f"revision 1 of {inventory}" in any_env.site.cli("check", code=1).stdout
