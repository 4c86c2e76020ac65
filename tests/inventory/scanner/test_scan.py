"""First scans, later revisions, and what a scan refuses."""

import hashlib
import json
import os
import socket
import subprocess
import sys
import threading
import tracemalloc

import pytest

from orchestrator import App
from orchestrator.inventory import Inventories, Rules, scan
from orchestrator.inventory.scanner import pool, tree
from tests.inventory.folders import LONG_AGO, differences, digest, hashes, locked, stored_hashes, write
from tests.support import require_program

FILES = {"a.txt": "alpha", "a/b.txt": "beta", "a/c/d.txt": "delta", "a-b": "", "z": "z" * 300_000}
SIZE = sum(map(len, FILES.values()))


def test_a_scan_seals_a_revision_whose_digest_is_that_of_its_sums(any_env):
    root = write(any_env.root, FILES)
    scanned = any_env.json("scan", root)
    assert scanned["state"] == "succeeded"
    assert (scanned["revision"], scanned["files"], scanned["bytes"], scanned["bytes_read"]) == (1, 5, SIZE, SIZE)
    assert (scanned["resumed_from"], scanned["errors"], scanned["interpreted"]) == (None, [], 0)
    assert scanned["digest"] == digest(root) == hashlib.sha256(any_env.bytes("export", root)).hexdigest()
    [listed] = any_env.json("list")
    assert (listed["inventory"], listed["root"], listed["revision"]) == (scanned["inventory"], str(root), 1)
    last = any_env.json("checkpoints", root)[-1]
    assert (last["id"], last["files"], last["bytes"]) == (scanned["checkpoint"], 5, SIZE)
    assert last["generation"] == scanned["generation"]
    assert [(file["path"], file["kind"], file["size"]) for file in any_env.json("files", root)] == [
        ("a-b", "file", 0),
        ("a.txt", "file", 5),
        ("a", "directory", None),
        ("a/b.txt", "file", 4),
        ("a/c", "directory", None),
        ("a/c/d.txt", "file", 5),
        ("z", "file", 300_000),
    ]


def test_every_spelling_of_a_folder_is_one_inventory(any_env, monkeypatch):
    root = write(any_env.root, {"a": "1"})
    (root.parent / "link").symlink_to(root)
    monkeypatch.chdir(root.parent)
    scans = [any_env.json("scan", name) for name in (root.name, f"{root.name}/", f"./{root.name}", "link")]
    scans.append(any_env.json("scan", scans[0]["inventory"][:9]))
    assert [one["revision"] for one in scans] == [1, 2, 3, 4, 5]
    assert len(any_env.json("list")) == 1


def test_a_name_makes_another_inventory_which_may_have_another_hash(any_env):
    from blake3 import blake3

    root = write(any_env.root, FILES)
    plain = any_env.json("scan", root)
    assert "--name" in any_env.refusal("scan", root, "--hash", "blake3")
    fast = any_env.json("scan", root, "--name", "fast", "--hash", "blake3")
    assert fast["inventory"] != plain["inventory"] == any_env.json("scan", root)["inventory"]
    assert any_env.json("scan", "fast")["revision"] == 2
    assert stored_hashes(any_env.site, "fast")[b"z"] == blake3(FILES["z"].encode()).hexdigest()
    other = write(root.parent / "other", {"x": "1"})
    assert str(root) in any_env.refusal("scan", other, "--name", "fast")


def test_the_agents_index_of_a_folder_does_not_become_the_persons_inventory(env):
    root = write(env.root, FILES)
    index = env.json("scan", root, "--name", "agent-0123456789ab")["inventory"]
    named = env.json("scan", root, "--name", "mine")["inventory"]
    assert index != named == env.json("scan", root)["inventory"]


def test_awkward_names_are_inventoried_and_exported_as_sha256sum_writes_them(any_env):
    require_program("sha256sum")
    names = [b"new\nline", b"back\\slash", b" space", b"-dash", b"-", b"cr\r", b"d\n/in", b"caf\xe9", b"\xc3\xa9"]
    root = write(any_env.root, {name: name for name in names if sys.platform != "darwin" or name != b"caf\xe9"})
    any_env.json("scan", root)
    exported = any_env.bytes("export", root)
    paths = [b"./-" if path == b"-" else path for path in hashes(root)]
    assert exported == subprocess.run(["sha256sum", "--", *paths], cwd=root, capture_output=True, check=True).stdout
    subprocess.run(["sha256sum", "-c", "--quiet", "--strict"], cwd=root, input=exported, check=True)
    if sys.platform != "darwin":
        [odd] = [file for file in any_env.json("files", root) if "path_base64" in file]
        assert (odd["path"], odd["path_base64"]) == ("caf\\xe9", "Y2Fm6Q==")


def test_links_and_special_files_are_recorded_by_kind_and_never_opened(any_env, monkeypatch):
    root = write(any_env.root, {"file": "1"})
    os.mkfifo(root / "fifo")
    monkeypatch.chdir(root)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind("socket")
    for name, target in {"loop": "loop", "dangling": "nowhere", "up": "..", "to-file": "file"}.items():
        (root / name).symlink_to(target)
    assert any_env.json("scan", root)["files"] == 1
    kinds = {file["path"]: file["kind"] for file in any_env.json("files", root)}
    links = dict.fromkeys(["loop", "dangling", "up", "to-file"], "symlink")
    assert kinds == {"file": "file", "fifo": "special", "socket": "special", **links}
    (root / "dangling").unlink()
    (root / "dangling").symlink_to("elsewhere")
    any_env.json("scan", root)
    assert differences(any_env.json("diff", root, code=1)) == {"changed": ["dangling"]}


def test_what_cannot_be_read_is_reported_and_never_removed(any_env):
    root = write(any_env.root, {"locked/a": "1", "locked/deep/b": "2", "secret": "3", "open": "4"})
    any_env.json("scan", root)
    with locked(any_env.site, root / "locked", root / "secret") as run:
        scanned = run("scan", root, code=1)
    assert (scanned["revision"], scanned["files"]) == (2, 1)
    assert scanned["errors"] == [{"path": name, "error": "Permission denied"} for name in ("locked", "secret")]
    unreadable = {"unreadable": ["locked", "locked/a", "locked/deep/b", "secret"]}
    assert differences(any_env.json("diff", root, code=1)) == unreadable
    exported = any_env.run("export", root, code=1)
    assert "locked" in exported.err and "secret" in exported.err and exported.out.count("\n") == 1
    assert any_env.json("scan", root)["digest"] == digest(root)
    assert differences(any_env.json("diff", root, 1, 3)) == {}


def test_a_file_that_vanishes_between_listing_and_reading_is_left_out(any_env, monkeypatch):
    root = write(any_env.root, {"stays": "1", "goes": "2", "folder/goes": "3"})
    submit = pool.HasherPool.submit

    def after_removing(self, task):
        assert len(task) == 3
        for path in (root / "goes", root / "folder/goes"):
            path.unlink()
        (root / "folder").rmdir()
        submit(self, task)

    monkeypatch.setattr(pool.HasherPool, "submit", after_removing)
    scanned = any_env.json("scan", root)
    assert (scanned["files"], scanned["errors"], scanned["digest"]) == (1, [], digest(root))


def test_a_file_that_keeps_changing_is_reported_and_has_no_hash(env):
    root = write(env.root, {"calm": "1"})
    stop = threading.Event()
    with (root / "busy").open("wb", buffering=0) as busy:
        busy.truncate(2**28)

        def scribble():
            while not stop.wait(0.001):
                busy.write(b"x")

        writer = threading.Thread(target=scribble)
        writer.start()
        try:
            scanned = env.json("scan", root, code=1)
        finally:
            stop.set()
            writer.join()
    assert scanned["errors"] == [{"path": "busy", "error": "It kept changing while it was read"}]
    assert list(stored_hashes(env.site, root)) == [b"calm"]


def test_a_root_that_is_empty_or_missing_is_refused_and_no_revision_says_so(any_env):
    root = write(any_env.root, {"a": "1"})
    any_env.json("scan", root)
    (root / "a").unlink()
    assert "--allow-empty" in any_env.refusal("scan", root)
    root.rmdir()
    assert "no folder" in any_env.refusal("scan", root)
    assert any_env.json("list")[0]["revision"] == len(any_env.app.runs()) == 1
    root.mkdir()
    assert any_env.json("scan", root, "--allow-empty")["files"] == 0
    assert any_env.json("scan", root)["revision"] == 3


def test_a_path_over_4096_bytes_and_deeper_than_the_stack_is_inventoried(any_env):
    any_env.root.mkdir()
    depth = sys.getrecursionlimit() + 10
    fd = os.open(any_env.root, os.O_RDONLY)
    try:
        for _ in range(depth):
            os.mkdir("deep", dir_fd=fd)
            fd, outer = os.open("deep", os.O_RDONLY, dir_fd=fd), fd
            os.close(outer)
        with open(os.open("end", os.O_WRONLY | os.O_CREAT, dir_fd=fd), "w") as end:
            end.write("the bottom")
        assert any_env.json("scan", any_env.root, "--interpret", "text")["interpreted"] == 1
        path = "deep/" * depth + "end"
        assert len(path) > 4096
        assert stored_hashes(any_env.site, any_env.root) == {path.encode(): hashlib.sha256(b"the bottom").hexdigest()}
    finally:
        os.close(fd)
        subprocess.run(["rm", "-rf", any_env.root / "deep"], check=True)
    any_env.json("scan", any_env.root, "--allow-empty")
    assert differences(any_env.json("diff", any_env.root, code=1)) == {"removed": [path]}


def test_one_large_folder_is_listed_in_order_without_holding_its_names(site, tmp_path, monkeypatch):
    """The benchmark's row `scale` measures whole processes on a million files."""
    root = write(tmp_path / "large", {"first": ""})
    names = sorted([b"first", *(hashlib.sha512(b"%d" % n).hexdigest().encode() for n in range(20_000))])
    for name in names:
        if name != b"first":
            os.link(root / "first", root / name.decode())
    monkeypatch.setattr(tree, "SORTED_IN_MEMORY", 2_000)
    monkeypatch.setattr(tree, "_BLOCK", 100)
    with tree.Tree(os.fsencode(root), Rules(), site.ledger, "") as opened:
        tracemalloc.start()
        try:
            assert all(one == other for one, other in zip(opened.root_names(lambda: None), names, strict=True))
            peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
    assert peak < sum(map(len, names)) / 2


def test_a_folder_of_many_pages_shares_its_rows_with_the_next_revision(any_env, monkeypatch):
    monkeypatch.setattr(tree, "SORTED_IN_MEMORY", 2_000)
    root = write(any_env.root, {"first": "1"})
    for number in range(6_000):
        os.link(root / "first", root / f"a fairly long name, as people give them {number}")
    assert any_env.json("scan", root)["digest"] == digest(root)

    def size():
        with any_env.ledger.read() as tx:
            shared = tx.dialect == "postgresql"
            return tx.value("SELECT COUNT(*) FROM inventory_entries" if shared else "PRAGMA page_count")

    before = size()
    again = any_env.json("scan", root)
    assert (again["digest"], again["bytes_read"]) == (digest(root), 6_001)
    assert size() < 1.05 * before


@pytest.mark.parametrize("verify", ["bytes", "stat"])
def test_an_edit_with_size_and_mtime_put_back_is_noticed(any_env, verify):
    root = write(any_env.root, {"edited": "before", "same": "same"})
    any_env.json("scan", root)
    write(root, {"edited": "after!"})
    scanned = any_env.json("scan", root, "--verify", verify)
    assert (scanned["digest"], scanned["bytes_read"]) == (digest(root), {"bytes": 10, "stat": 6}[verify])
    assert any("metadata" in note for note in scanned["notes"]) == (verify == "stat")


def test_metadata_is_not_trusted_for_a_file_that_was_modified_as_it_was_read(env, monkeypatch):
    root = write(env.root, {"old": "1", "recent": "22"})
    submit = pool.HasherPool.submit
    with monkeypatch.context() as patch:
        patch.setattr(pool.HasherPool, "submit", lambda self, task: (os.utime(root / "recent"), submit(self, task)))
        env.json("scan", root)
    assert env.json("scan", root, "--verify", "stat")["bytes_read"] == 2


def test_where_every_inode_has_changed_stat_compares_size_and_mtime_and_says_so(any_env):
    root = write(any_env.root, FILES)
    first = any_env.json("scan", root)
    copy = write(root.parent / "copy", {**FILES, "a.txt": "longer"})
    moved = any_env.json("scan", root, "--root", copy, "--verify", "stat")
    assert (moved["inventory"], moved["bytes_read"], moved["digest"]) == (first["inventory"], 6, digest(copy))
    assert any("inode" in note for note in moved["notes"])
    write(copy, {"new": "BETA"})
    (copy / "new").rename(copy / "a/b.txt")
    assert any_env.json("scan", copy, "--verify", "stat")["digest"] == digest(copy)


def test_a_time_beyond_64_bits_of_nanoseconds_is_kept(any_env):
    root = write(any_env.root, {"future": "1", "past": "2"})
    os.utime(root / "future", (LONG_AGO, 2**33 + 2**30))
    os.utime(root / "past", (LONG_AGO, -86_400))
    any_env.json("scan", root)
    exported = [json.loads(line) for line in any_env.bytes("export", root, "--format", "jsonl").splitlines()]
    assert [file["mtime_ns"] for file in exported] == [(root / name).stat().st_mtime_ns for name in ("future", "past")]
    assert any_env.json("scan", root, "--verify", "stat")["bytes_read"] == 0


def test_rules_are_declared_and_kept_until_others_are_given(any_env):
    root = write(any_env.root, {"a.tmp": "1", "keep.tmp": "2", "build/x": "3", "large": "4" * 1025, "fits": "5" * 1024})
    patterns = root.parent / "patterns"
    patterns.write_bytes("# scratch\r\n\r\n*.tmp\r\nbuild/\r\n".encode("utf-16"))
    any_env.json("scan", root, "--exclude", "!keep.tmp", "--exclude-from", patterns, "--max-size", "1K")
    any_env.json("scan", root)
    assert list(stored_hashes(any_env.site, root)) == [b"fits", b"keep.tmp"]
    declared = {"exclude": ["*.tmp", "build/", "!keep.tmp"], "max_size": 1024, "one_file_system": False}
    assert any_env.json("list")[0]["rules"] == declared
    assert any_env.json("scan", root, "--no-rules", "--verify", "stat")["files"] == 5
    assert any_env.json("scan", root, "--max-size", "1", "--verify", "stat")["files"] == 3


@pytest.mark.skipif(not os.path.ismount("/dev/shm"), reason="needs a file system mounted inside another")
def test_one_file_system_records_a_mount_point_and_does_not_enter_it(env):
    import tempfile

    with tempfile.NamedTemporaryFile(dir="/dev/shm") as inside:
        only = ["--exclude", "/*", "--exclude", "!/shm", "--exclude", "/shm/*"]
        only += ["--exclude", f"!/shm/{os.path.basename(inside.name)}"]
        assert env.json("scan", "/dev", *only)["files"] == 1
        env.json("scan", "/dev", *only, "--one-file-system")
    assert [file["path"] for file in env.json("files", "/dev")] == ["shm"]


def test_the_ledgers_own_home_is_left_out(env):
    env.json("list")
    home = env.site.home
    write(home.parent, {"beside": "1"})
    env.json("scan", home.parent)
    paths = [file["path"] for file in env.json("files", home.parent)]
    assert "beside" in paths and not any(path.split("/")[0] == home.name for path in paths)
    assert "home" in env.refusal("scan", home)


def test_a_ledger_file_outside_the_home_is_left_out_too(site):
    root = write(site.folder, {"a": "1", "jobs.db-notes": "2"})
    app = App("test", home=site.home, database=root / "jobs.db")
    app.include(scan).run(root, interpret="text")
    assert [file.path for file in Inventories(app).files(root)] == ["a", "jobs.db-notes"]


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (["scan", "missing"], "no folder"),
        (["scan", "a"], "Not a directory"),
        (["scan", ""], "not a path"),
        (["scan", ".", "--max-size", "big"], "not a size"),
        (["scan", ".", "--max-size", "9" * 19], "largest size"),
        (["scan", ".", "--exclude", "a[b"], "a[b"),
        (["scan", ".", "--exclude-from", "missing"], "missing"),
        (["scan", ".", "--exclude", "a", "--no-rules"], "--no-rules"),
        (["scan", ".", "--name", "a/b"], "name"),
        (["scan", "unknown", "--root", "."], "no inventory"),
        (["resume", "ckp_1234"], "ckp_1234"),
        (["files", "."], "no inventory"),
        (["verify", "."], "no inventory"),
        (["verify", ".", "--manifest", "a"], "line 1"),
    ],
)
def test_bad_input_is_refused_clearly_and_stores_nothing(env, monkeypatch, arguments, says):
    monkeypatch.chdir(write(env.root, {"a": "not a manifest"}))
    assert says in env.refusal(*arguments)
    assert env.json("list") == env.app.runs() == []
