"""Suspects, last good hashes and `accept`."""

import os
import random
import shutil

import pytest

import orchestrator.inventory
from orchestrator import Hold
from orchestrator.inventory import fixity
from tests.inventory.folders import LONG_AGO, differences, edit, locked, rot, sha256, write

FILES = {"masters/a.tif": "master", "masters/b.tif": "second", "notes.txt": "notes"}
ROTTED = [{"path": "masters/a.tif", "expected": sha256("master"), "found": sha256("naster")}]


def rotted(env):
    root = write(env.root, FILES)
    env.json("scan", root)
    rot(root / "masters/a.tif")
    return root


def test_rot_is_told_from_an_edit_and_never_becomes_the_baseline(any_env):
    root = rotted(any_env)
    edit(root / "notes.txt", "NOTES")
    scanned = any_env.json("scan", root)
    assert (scanned["suspect"], scanned["changes"]["changed"]) == (ROTTED, 2)
    diff = any_env.json("diff", root, code=1)
    assert (diff["changed"], diff["suspect"]) == (["masters/a.tif", "notes.txt"], ROTTED)
    for later in (("scan", root), ("scan", root, "--verify", "stat"), ("forget", root, "--keep", 1)):
        any_env.json(*later)
        found = any_env.json("verify", root, code=1)
        assert (differences(found), found["suspect"]) == ({"changed": ["masters/a.tif"]}, ROTTED)
    assert "suspect    masters/a.tif" in any_env.run("scan", root).out


@pytest.mark.parametrize("noticed_by", ["scan", "verify"])
@pytest.mark.parametrize("mended_by", ["restoring", "accepting"])
def test_a_suspect_goes_when_it_is_restored_or_accepted_and_does_not_come_back(env, noticed_by, mended_by):
    root = rotted(env)
    env.json(noticed_by, root, code=int(noticed_by == "verify"))
    if mended_by == "restoring":
        write(root, FILES)
    else:
        assert [one["path"] for one in env.json("accept", root, "masters/a.tif")["accepted"]] == ["masters/a.tif"]
    for command in ("verify", "scan", "verify"):
        assert env.json(command, root)["suspect"] == []
    assert env.json("damage", root) == []
    rot(root / "masters/a.tif")
    good = "master" if mended_by == "restoring" else "naster"
    assert env.json("scan", root)["suspect"][0]["expected"] == sha256(good)


def test_an_export_names_each_file_that_it_lists_with_a_suspects_hash(any_env, caplog):
    def named(*flags):
        return any_env.json("export", root, *flags)["suspect"]

    root = rotted(any_env)
    edit(root / "notes.txt", "NOTES")
    any_env.json("verify", root, code=1)
    assert named() == []  # the revision still has the good hash
    any_env.json("scan", root)
    assert (named(), named("--revision", 1)) == (ROTTED, [])
    exported = any_env.run("export", root)
    assert "Suspect: masters/a.tif" in exported.err
    assert "Suspect" not in exported.out
    any_env.inventories.export(root, root.with_name("sums"))
    assert "masters/a.tif with a suspect's hash" in caplog.text

    write(root, {"masters/a.tif": "master"})
    any_env.json("verify", root)
    assert named() == ROTTED  # the file is restored, but the revision is not
    any_env.json("scan", root)
    assert named() == []

    rot(root / "masters/a.tif")
    any_env.json("scan", root)
    any_env.json("accept", root, "--all")
    assert named() == []


def test_a_suspect_stays_one_when_it_is_touched_moved_or_deleted(env):
    root = rotted(env)
    env.json("scan", root)
    os.utime(root / "masters/a.tif")
    assert env.json("scan", root)["suspect"] == ROTTED
    (root / "masters").rename(root / "moved")
    assert env.json("scan", root)["suspect"] == [{**ROTTED[0], "path": "moved/a.tif"}]
    (root / "moved/a.tif").unlink()
    assert env.json("scan", root)["suspect"] == [{**ROTTED[0], "path": "moved/a.tif", "found": None}]
    assert differences(env.json("verify", root, "--ignore-missing", code=1)) == {"removed": ["moved/a.tif"]}
    env.json("accept", root, "moved")
    env.json("verify", root)


def test_rot_that_leaves_no_trace_in_the_metadata_is_not_lost_in_a_quick_scan(env):
    root = write(env.root, FILES)
    env.json("scan", root)
    # No program can change a file and keep its ctime, as a failing disk does. So the stored hash is changed instead.
    forge = "UPDATE inventory_entries SET digest = :digest WHERE name = :name"
    env.ledger.write(lambda tx: tx.execute(forge, digest=bytes(32), name=b"a.tif"))
    suspect = [{"path": "masters/a.tif", "expected": "00" * 32, "found": sha256("master")}]
    assert env.json("scan", root, "--verify", "stat")["suspect"] == []
    assert env.json("verify", root, code=1)["suspect"] == suspect
    assert env.json("scan", root, "--verify", "stat")["suspect"] == suspect


def test_an_edit_just_after_a_read_is_no_evidence_of_rot_until_a_later_read_confirms_the_hash(env):
    root = write(env.root, FILES)
    for name in FILES:
        os.utime(root / name)
    env.json("scan", root)
    rot(root / "notes.txt")
    found = env.json("verify", root, code=1)
    assert (found["changed"], found["suspect"]) == (["notes.txt"], [])
    assert env.json("scan", root)["suspect"] == []


def test_a_file_that_comes_back_rotted_from_a_backup_is_a_suspect(env):
    root = rotted(env)
    backup = shutil.move(root / "masters", root.with_name("backup"))
    assert env.json("scan", root)["changes"]["removed"] == 2
    shutil.move(backup, root / "masters")
    assert env.json("scan", root)["suspect"] == ROTTED


def test_a_copy_is_compared_with_the_last_good_hashes_and_clears_no_suspect(env):
    copy = write(env.root.with_name("copy"), FILES)
    root = rotted(env)
    env.json("scan", root)
    env.json("verify", root, "--root", copy)
    assert [one["path"] for one in env.json("damage", root, code=1)] == ["masters/a.tif"]
    rot(copy / "notes.txt")
    assert env.json("verify", root, "--root", copy, code=1)["changed"] == ["notes.txt"]
    assert len(env.json("damage", root, code=1)) == 1


@pytest.mark.parametrize("unreadable", ["masters", "masters/a.tif"])
def test_an_unreadable_file_keeps_its_last_good_hash(env, unreadable):
    root = write(env.root, FILES)
    env.json("scan", root)
    with locked(env.site, root / unreadable) as run:
        run("scan", root, code=1)
        run("scan", root, code=1)
        assert "masters/a.tif" in run("verify", root, code=1)["unreadable"]
    env.json("forget", root, "--keep", 1)
    assert env.json("accept", root, "--all")["accepted"] == []
    assert differences(env.json("verify", root)) == {}
    edit(root / "masters/a.tif", "truncated")
    assert differences(env.json("verify", root, code=1)) == {"changed": ["masters/a.tif"]}
    env.json("scan", root)
    assert env.json("diff", root, code=1)["changed"] == ["masters/a.tif"]


def test_a_file_that_rots_while_it_is_unreadable_is_a_suspect(any_env):
    root = rotted(any_env)
    with locked(any_env.site, root / "masters") as run:
        run("scan", root, code=1)
    assert any_env.json("scan", root)["suspect"] == ROTTED


def test_accept_takes_ordinary_changes_too_and_refuses_a_path_with_none(any_env, monkeypatch):
    root = write(any_env.root, FILES)
    any_env.json("scan", root)
    edit(root / "notes.txt", "more notes")
    (root / "masters/b.tif").unlink()
    write(root, {"masters/c.tif": "third"})
    assert "verified first" in any_env.refusal("accept", root, "notes.txt")
    any_env.json("verify", root, code=1)
    assert "masters/a.tif" in any_env.refusal("accept", root, "notes.txt", "masters/a.tif")
    assert "--all" in any_env.refusal("accept", root)
    assert "outside" in any_env.refusal("accept", root, "../elsewhere")
    monkeypatch.chdir(root.parent)
    any_env.json("accept", root, "folder/notes.txt")
    assert differences(any_env.json("verify", root, code=1)) == {
        "added": ["masters/c.tif"],
        "removed": ["masters/b.tif"],
    }
    any_env.json("accept", root, "--all")
    any_env.json("verify", root)
    rot(root / "masters/c.tif")
    assert any_env.json("verify", root, code=1)["suspect"][0]["expected"] == sha256("third")


def test_the_suspects_in_revisions_that_were_never_examined_are_found_even_if_that_is_interrupted(any_env, monkeypatch):
    """This is the state in which format 1 left its revisions."""
    monkeypatch.setattr(fixity, "PAGE", 2)
    monkeypatch.setattr("orchestrator.inventory.store.fixity.PAGE", 2)
    files = {f"f{number}": f"text {number}" for number in range(7)}
    root = write(any_env.root, files)
    with monkeypatch.context() as patch:
        patch.setattr(fixity, "examine", lambda *arguments: None)
        any_env.json("scan", root)
        for name in files:
            rot(root / name)
        any_env.json("scan", root)
        write(root, {name: files[name] for name in ("f0", "f1", "f2", "f3")})
        assert any_env.json("scan", root)["suspect"] == []

    def stop():
        raise Hold("the test stopped it")

    stops = 0
    while True:
        try:
            ticks = iter([lambda: None] * (stops // 2) + [stop])
            fixity.examine(any_env.ledger, 1, lambda ticks=ticks: next(ticks)())
            break
        except Hold:
            stops += 1
    assert stops > 3
    any_env.json("forget", root, "--keep", 1)
    found = any_env.json("verify", root, code=1)["suspect"]
    assert [(one["path"], one["expected"]) for one in found] == [(f"f{n}", sha256(f"text {n}")) for n in (4, 5, 6)]


def test_a_path_too_long_for_an_index_can_be_a_suspect(any_env):
    chance = random.Random(1)
    name = "/".join(chance.randbytes(100).hex() for _ in range(17))
    root = write(any_env.root, {name + "1": "one", name + "2": "two"})
    any_env.json("scan", root)
    rot(root / (name + "1"))
    rot(root / (name + "2"))
    assert len(any_env.json("scan", root)["suspect"]) == 2
    any_env.json("accept", root, name + "1")
    assert any_env.json("verify", root, code=1)["changed"] == [name + "2"]


class Archive:
    """What a careful person would keep on paper: each file's last good state, and which files are suspect."""

    def __init__(self):
        self.good, self.seen, self.suspects = {}, {}, set()

    def read(self, disk, *, seal):
        """Each state is a text and a modification time. Returns the paths that differ."""
        for path in {*self.good, *disk, *self.seen}:
            good, now = self.good.get(path), disk.get(path)
            self.seen[path] = now
            if (good and good[0]) == (now and now[0]):
                if path in self.suspects or seal:
                    self.good[path] = now
                self.suspects.discard(path)
            elif good and now and (len(good[0]), good[1]) == (len(now[0]), now[1]):
                self.suspects.add(path)
            elif seal and path not in self.suspects:
                self.good[path] = now
        return self.differing()

    def differing(self):
        return {path for path, now in self.seen.items() if (now or [0])[0] != (self.good.get(path) or [0])[0]}

    def accept(self, path):
        self.good[path] = self.seen[path]
        self.suspects.discard(path)


@pytest.mark.parametrize("seed", range(4))
def test_random_years_of_an_archive_lose_no_suspect_and_invent_none(env, seed):
    chance, root, archive = random.Random(seed), write(env.root, {"keep": "0"}), Archive()
    scan, verify = map(env.app.include, (orchestrator.inventory.scan, orchestrator.inventory.verify))
    disk = {"keep": ("0", LONG_AGO)}

    def save(path, state):
        disk.pop(path, None)
        (root / path).unlink(missing_ok=True)
        if state:
            disk[path] = state
            os.utime(write(root, {path: state[0]}) / path, (state[1], state[1]))

    scan.run(root)
    archive.read(disk, seal=True)
    for day in range(100, 160):
        path = chance.choice(["a", "b", "sub/c", "sub/d"])
        action = chance.choice(
            ["edit", "edit", "rot", "rot", "restore", "delete", "scan", "verify", "accept", "forget"]
        )
        if action == "edit":
            save(path, (f"{path}{day}", LONG_AGO + day))
        elif action == "rot" and path in disk:
            save(path, (f"{path}{day}", disk[path][1]))
        elif action == "restore":
            save(path, archive.good.get(path))
        elif action == "delete":
            save(path, None)
        elif action == "scan":
            scan.run(root, verify=chance.choice(["bytes", "stat"]))
            archive.read(disk, seal=True)
        elif action == "verify":
            result = verify.run(root, duration=chance.choice([None, 3600]))
            assert {one.path for one in env.inventories.findings(result)} == archive.read(disk, seal=False)
        elif action == "accept" and archive.differing():
            path = chance.choice(sorted(archive.differing()))
            env.inventories.accept(root, path)
            archive.accept(path)
        elif action == "forget":
            env.inventories.forget(root, keep=1)
        standing = list(env.inventories.damage(root))
        assert {one.path for one in standing} == archive.differing(), (day, action)
        assert {one.path: one.expected for one in standing if one.suspect} == {
            path: sha256(archive.good[path][0]) for path in archive.suspects
        }, (day, action)
