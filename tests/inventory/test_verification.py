"""`verify` in parts, over several nights, throttled, and through a kill."""

import csv
import os
import shlex
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest

import orchestrator.inventory
from orchestrator.inventory.scanner import hasher, pool
from orchestrator.inventory.verification import progress
from tests.inventory.folders import CORES, clear, differences, edit, obstacle, rot, sha256, write
from tests.jobs import kill

FILES = {"2023/a": "alpha", "2023/tmp/b": "beta", "2023-old": "gamma", "2024/c": "delta", "2024/d.log": "epsilon"}


def night(env, root, *flags, code=0):
    """At this rate a file takes longer than the time allowed, so only the first is sure to be finished."""
    return env.json("verify", root, "--for", "0.01s", "--limit-rate", 200, *flags, code=code)


def test_nights_go_on_where_the_last_one_stopped_and_keep_what_was_found(any_env):
    files = {f"d{number % 2}/f{number}": f"{number}" * 40 for number in range(4)}
    root = write(any_env.root, files)
    any_env.json("scan", root)
    sealed_at = any_env.json("revisions", root)[0]["sealed_at"]
    edit(root / "d0/f0", "x" * 40)
    rot(root / "d1/f1")
    nights = [night(any_env, root, code=code) for code in (1, 0, 1, 1)]
    assert [(one["files_read"], one["remaining"]) for one in nights] == [(1, 3)] * 4
    assert [one["changed"] for one in nights] == [["d0/f0"], [], ["d1/f1"], ["d1/f1"]]
    assert [[each["path"] for each in one["earlier"]] for one in nights] == [[], *[["d0/f0"]] * 3]
    assert [one["oldest_verified_at"] > sealed_at for one in nights] == [False, False, False, True]
    write(root, {"d1/f1": files["d1/f1"]})
    assert night(any_env, root)["suspect"] == [], "a restored file does not wait for its turn"
    assert night(any_env, root, code=1)["changed"] == ["d0/f0"]


def test_with_time_to_spare_it_finds_what_a_whole_verification_does(env):
    root = write(env.root, FILES)
    (root / "link").symlink_to("2023")
    env.json("scan", root)
    (root / "link").unlink()
    (root / "2023/a").rename(root / "a")
    write(root, {"new": "zeta"})
    timed = env.json("verify", root, "--for", "1h", code=1)
    expected = {"added": ["new"], "removed": ["link"], "moved": [{"from": "2023/a", "to": "a"}]}
    assert differences(timed) == differences(env.json("verify", root, code=1)) == expected
    assert (timed["files_read"], timed["remaining"]) == (6, 0)


@pytest.mark.parametrize(
    ("flags", "changed"),
    [
        (["--path", "2023"], ["2023/a", "2023/tmp/b"]),
        (["--path", "./2023/tmp/", "--path", "2024/c"], ["2023/tmp/b", "2024/c"]),
        (["--exclude", "tmp/", "--exclude", "*.log"], ["2023-old", "2023/a", "2024/c"]),
        (["--path", "2024", "--exclude", "*.log", "--for", "1h"], ["2024/c"]),
    ],
)
def test_a_part_is_all_that_is_read_and_reported(env, flags, changed):
    root = write(env.root, FILES)
    env.json("scan", root)
    env.json("export", root, "--output", sums := root.with_name("SHA256SUMS"))
    for name in FILES:
        rot(root / name)
    for against in ([], ["--manifest", sums])[: 1 if "--for" in flags else 2]:
        found = env.json("verify", root, *flags, *against, code=1)
        assert (differences(found), found["files_read"]) == ({"changed": changed}, len(changed))


def test_python_names_a_part_with_text_or_with_a_path(env):
    root = write(env.root, FILES)
    env.json("scan", root)
    for name in FILES:
        rot(root / name)
    result = env.app.include(orchestrator.inventory.verify).run(root, paths=["2023-old", root / "2023/tmp"])
    assert [one.path for one in env.inventories.findings(result)] == ["2023-old", "2023/tmp/b"]


def test_tolerances_drop_only_what_they_name(env):
    root = write(env.root, {**FILES, "caf\xe9": "same"})
    env.json("scan", root)
    (root / "2023/a").unlink()
    write(root, {"new": "zeta"})
    assert differences(env.json("verify", root, "--ignore-missing", code=1)) == {"added": ["new"]}
    assert differences(env.json("verify", root, "--ignore-added", code=1)) == {"removed": ["2023/a"]}
    assert env.json("verify", root, "--ignore-added", "--ignore-missing")["files_read"] == 5
    (root / "caf\xe9").unlink()
    write(root, {"cafe\u0301": "other"})
    assert env.json("verify", root, "--ignore-added", "--ignore-missing", code=1)["changed"] == ["cafe\u0301"]
    wrong = write(root.with_name("wrong"), {"other": "1"})
    assert (
        "nothing was verified"
        in env.run("verify", root, "--root", wrong, "--ignore-added", "--ignore-missing", code=1).err
    )


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--path", "2025"], "neither in the folder"),
        (["--path", "../2023"], "outside"),
        (["--exclude", "[a"], "pattern"),
        (["--for", "1h", "--root", "."], "--for needs"),
        (["--hash", "md5"], "manifest"),
        (["--limit-rate", "fast"], "not a size"),
        (["--limit-rate", "0"], "bytes a second"),
        (["--readers", "0"], "from 1 to"),
        (["--report", "no/such/folder.csv"], "cannot write"),
        (["--report", "-"], "stdout"),
    ],
)
def test_a_bad_option_is_refused_before_anything_is_read(env, flags, cause):
    env.json("scan", write(env.root, FILES))
    assert cause in env.refusal("verify", env.root, *flags)
    assert env.app.runs(name="inventory.verify") == []


def test_the_report_has_both_hashes_and_keeps_names_as_text(env):
    root = write(env.root, {"=1+1": "sum", 'a "b",\nc': "quoted", b"\xff": "raw", "old": "moves"})
    env.json("scan", root)
    rot(root / "=1+1")
    edit(root / 'a "b",\nc', "edited")
    (root / os.fsdecode(b"\xff")).unlink()
    (root / "old").rename(root / "new")
    env.run("verify", root, "--report", report := root.with_name("report.csv"), code=1)
    with report.open(encoding="utf-8-sig", newline="") as file:
        assert list(csv.reader(file)) == [
            ["path", "change", "suspect", "expected", "found", "previous", "path_base64"],
            ["'=1+1", "changed", "yes", sha256("sum"), sha256("tum"), "", "PTErMQ=="],
            ['a "b",\nc', "changed", "no", sha256("quoted"), sha256("edited"), "", ""],
            ["new", "moved", "no", sha256("moves"), sha256("moves"), "old", ""],
            ["\\xff", "removed", "no", sha256("raw"), "", "", "/w=="],
        ]


def test_an_empty_file_has_moved_only_if_it_has_kept_its_name(env):
    root = write(env.root, {"lost": "", "old/.keep": ""})
    env.json("scan", root)
    (root / "lost").rename(root / "unrelated")
    (root / "old").rename(root / "new")
    expected = {"added": ["unrelated"], "removed": ["lost"], "moved": [{"from": "old/.keep", "to": "new/.keep"}]}
    assert differences(env.json("verify", root, code=1)) == expected
    env.json("scan", root)
    assert differences(env.json("diff", root, code=1)) == expected


@pytest.mark.parametrize("flags", [[], ["--for", "1h"], ["--root", "copy"]])
def test_findings_are_shown_as_it_goes_and_survive_a_kill(any_env, flags):
    site, root = any_env.site, write(any_env.root, FILES | {f"zz.{core}": "" for core in range(CORES)})
    any_env.json("scan", root)
    folder = shutil.copytree(root, site.folder / "copy") if "copy" in flags else root
    rot(folder / "2023/a")
    with obstacle(folder) as huge:
        process = site.spawn("inventory", "verify", root, *flags, stderr=subprocess.PIPE)
        assert process.stderr.readline() == "found so far: suspect 2023/a\n"
        [run] = any_env.app.runs(name="inventory.verify")
        assert site.json("show", run.id)["findings"] == [{"change": "changed", "path": "2023/a"}]
        kill(process)
        clear(huge)
        found = site.json("inventory", "verify", root, *flags, "--readers", 1, code=1)
    assert (found["run"], found["changed"], found["bytes_read"]) == (run.id, ["2023/a"], 0)


def test_what_changes_during_an_interruption_is_read_again_and_the_rest_is_not(env, hold_at, monkeypatch):
    monkeypatch.setattr(progress, "_LONGEST_STRETCH", 2)
    root = write(env.root, {f"f{number}": f"{number}" for number in range(10)})
    env.json("scan", root)
    copy = shutil.copytree(root, root.with_name("copy"))
    rot(copy / "f2")
    with hold_at(files_done=8):
        env.run("verify", root, "--root", copy, code=3)
    write(copy, {"f2": "2", "f4x": "new"})
    rot(copy / "f7")
    found = env.json("verify", root, "--root", copy, code=1)
    assert differences(found) == {"added": ["f4x"], "changed": ["f7"]}
    assert (found["files"], found["files_read"]) == (11, 9)


def test_a_verification_leaves_no_row_for_a_file_that_matches(any_env):
    root = write(any_env.root, FILES)
    any_env.json("scan", root)

    def rows():
        with any_env.ledger.read() as tx:
            return [tx.value(f"SELECT COUNT(*) FROM inventory_{name}") for name in ("entries", "fixity", "stretches")]

    before = rows()
    assert any_env.app.include(orchestrator.inventory.verify).run(root, readers=1).intact
    assert rows() == before


def test_a_limited_hasher_sleeps_for_as_long_as_its_bytes_take(tmp_path, monkeypatch):
    clock = SimpleNamespace(now=0.0, time_ns=hasher.time.time_ns)
    clock.monotonic, clock.sleep = lambda: clock.now, lambda seconds: setattr(clock, "now", clock.now + seconds)
    monkeypatch.setattr(hasher, "time", clock)
    monkeypatch.setattr(hasher._Hasher, "_answer", lambda self, kind: None)
    files = {"large": "x" * 5000, **{f"small{number}": "x" * 50 for number in range(20)}}
    root = os.open(write(tmp_path, files), os.O_RDONLY)
    hasher._Hasher(root, "sha256", 2**40, False, 1000)._work([(b"", name.encode(), 0, None) for name in files])
    os.close(root)
    assert clock.now == pytest.approx(6)


@pytest.mark.parametrize("command", ["scan", "verify"])
def test_the_rate_is_shared_among_the_readers(env, monkeypatch, command):
    root = write(env.root, {f"f{number}": "" for number in range(4 * pool.TASK_FILES)})
    env.json("scan", root)
    started, process = [], pool._Process
    monkeypatch.setattr(pool, "_Process", lambda words, root: started.append(words[-1]) or process(words, root))
    env.json(command, root, "--limit-rate", "3K", "--readers", 3)
    assert started == ["1024.0"] * 3
    env.json(command, root, "--limit-rate", "3K")
    assert started[3:] == ["3072.0"]


def test_a_drive_that_is_absent_from_inside_the_root_is_not_taken_for_deleted_files(env):
    if not shutil.which("unshare") or subprocess.run(["unshare", "-rm", "true"]).returncode:
        pytest.skip("this system does not let a process have mounts of its own")
    root = write(env.root, {"a": "alpha", "drive/.keep": ""})
    (root / "drive/.keep").unlink()
    scan = shlex.join([sys.executable, "-m", "orchestrator", "inventory", "scan", "."])
    script = f"mount -t tmpfs none drive && echo beta > drive/b && {scan}"
    subprocess.run(["unshare", "-rm", "sh", "-c", script], cwd=root, env=env.site.env, check=True)
    for command in ("scan", "verify"):
        assert "another drive at drive/" in env.refusal(command, root)
    env.json("verify", root, "--exclude", "/drive")
    assert env.json("scan", root, "--allow-empty")["changes"]["removed"] == 1
    env.json("scan", root)


def test_a_folder_that_has_lost_all_its_files_gets_a_warning(env):
    root = write(env.root, FILES)
    env.json("scan", root)
    shutil.rmtree(root / "2023")
    (root / "2023").mkdir()
    (root / "2024/c").unlink()
    [warning] = env.json("scan", root)["notes"]
    assert "2023 is empty, and it held 2 files" in warning
