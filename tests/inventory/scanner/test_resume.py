"""Scans that are killed, stopped, followed or lose their drive. The processes and the kills are real."""

import json
import os
import signal

import pytest

from tests.inventory.folders import (
    checkpoints,
    children,
    clear,
    differences,
    digest,
    interrupt,
    is_alive,
    obstacle,
    outcome,
    spawn,
    stalled,
    write,
)
from tests.jobs import kill
from tests.support import until

FILES = {f"d{number % 3}/f{number}": f"{number:010}" for number in range(12)}


def test_a_scan_that_is_killed_twenty_times_ends_with_the_digest_of_one_that_never_was(env):
    root = write(env.root, {f"{number:02}{part}": f"{number}{part}" for number in range(21) for part in "ab"})
    stops = [interrupt(env.site, root, 2 * (number + 1), at=f"{number:02}z") for number in range(20)]
    assert [stop.files for stop in stops] == list(range(2, 42, 2))
    assert len({stop.generation for stop in stops}) == 20
    resumed = env.json("scan", root)
    assert (resumed["revision"], resumed["resumed_from"], resumed["digest"]) == (1, stops[-1].id, digest(root))
    assert len(env.app.runs()) == 1


def test_a_resumed_scan_shows_the_folder_as_it_is_now_in_a_new_generation(any_env):
    root = write(any_env.root, FILES)
    stop = interrupt(any_env.site, root, 12)
    [listed] = any_env.json("list")
    assert (listed["state"], listed["revision"], listed["checkpoint"]) == ("interrupted", None, stop.id)
    write(root, {"added": "new", "d0/f0": "same size!"})
    (root / "d0/f3").unlink()
    (root / "d1").rename(root / "renamed")
    said = any_env.run("scan", root, "--json")
    resumed = json.loads(said.out)
    assert (resumed["run"], resumed["resumed_from"], resumed["revision"]) == (listed["run"], stop.id, 1)
    assert resumed["generation"] > stop.generation
    assert (resumed["digest"], resumed["bytes_read"]) == (digest(root), resumed["bytes"])
    assert "12 files (120 B)" in said.err and "--verify stat" in said.err
    assert checkpoints(any_env.site, root)[-1].files == resumed["files"] == 12


def test_resume_takes_a_checkpoint_and_with_stat_reads_only_what_it_must(any_env):
    root = write(any_env.root, {**FILES, "left.out": "1"})
    stop = interrupt(any_env.site, root, 12, "--exclude", "*.out")
    write(root, {"d0/f0": "same size!"})
    resumed = any_env.json("resume", stop.id[:12], "--verify", "stat")
    (root / "left.out").unlink()
    assert (resumed["resumed_from"], resumed["bytes_read"], resumed["digest"]) == (stop.id, 10, digest(root))
    assert "sealed" in any_env.refusal("resume", stop.id)


def test_a_files_bytes_are_verified_once_in_a_scan(any_env, hold_at):
    root = write(any_env.root, FILES)
    read = []
    for attempt in range(3):
        write(root, {f"new{attempt}": "1"})
        with hold_at(files_done=13 + attempt):
            read.append(any_env.json("scan", root, code=3)["bytes_read"])
    assert read == [121, 122, 2]
    finished = any_env.json("scan", root)
    assert (finished["bytes_read"], finished["digest"]) == (1, digest(root))


def test_a_workers_boot_resumes_a_killed_scan(any_env):
    root = write(any_env.root, FILES)
    stop = interrupt(any_env.site, root, 12)
    write(root, {"added": "new"})
    any_env.site.cli("worker", "--until-idle")
    [run] = any_env.app.runs()
    assert run.state == "succeeded"
    assert any_env.inventories.revision(root).digest == digest(root)
    assert checkpoints(any_env.site, root)[-1].generation > stop.generation


def test_a_detached_scan_is_left_to_a_worker(env):
    root = write(env.root, FILES)
    queued = env.json("scan", root, "--detach")
    assert (queued["state"], queued["revision"], queued["digest"]) == ("queued", None, None)
    assert env.json("scan", root, "--detach")["run"] == queued["run"]
    env.site.cli("worker", "--until-idle")
    assert env.inventories.revision(root).digest == digest(root)


def test_other_rules_are_refused_by_name_until_the_unfinished_scan_is_given_up(any_env):
    root = write(any_env.root, FILES)
    stop = interrupt(any_env.site, root, 12, "--exclude", "*.tmp")
    refusal = any_env.refusal("scan", root, "--exclude", "*.tmp", "--max-size", "5000")
    assert "--max-size" in refusal and "--exclude" not in refusal and "--fresh" in refusal
    fresh = any_env.json("scan", root, "--exclude", "d0", "--fresh", "--verify", "stat")
    assert (fresh["revision"], fresh["resumed_from"], fresh["files"], fresh["bytes_read"]) == (1, None, 8, 80)
    assert sorted(run.state for run in any_env.app.runs()) == ["cancelled", "succeeded"]
    assert "given up" in any_env.refusal("resume", stop.id)


def test_a_damaged_checkpoint_is_refused_and_fresh_gets_past_it(any_env, hold_at):
    root = write(any_env.root, FILES)
    with hold_at(files_done=12):
        stopped = any_env.json("scan", root, code=3)
    any_env.ledger.write(lambda tx: tx.execute("""UPDATE checkpoints SET state = '{"files": 99, "bytes": 1}'"""))
    assert "damaged" in any_env.refusal("scan", root)
    assert "damaged" in any_env.refusal("resume", stopped["checkpoint"])
    assert any_env.json("scan", root, "--fresh")["digest"] == digest(root)


def test_the_same_scan_started_twice_is_followed_and_makes_one_revision(any_env):
    root = write(any_env.root, FILES)
    with obstacle(root) as blocking:
        first = stalled(any_env.site, root, 12)
        second = spawn(any_env.site, root)
        assert "Following" in second.stderr.readline()
        assert "under way" in any_env.refusal("forget", root)
        clear(blocking)
        leader, follower = (outcome(process)[0] for process in (first, second))
        assert leader["digest"] == follower["digest"] == digest(root)
    assert (follower["run"], follower["revision"], follower["bytes_read"]) == (leader["run"], 1, 0)
    assert any_env.json("list")[0]["revision"] == 1


def test_a_drive_that_is_pulled_holds_the_scan_until_it_is_back_at_another_path(any_env):
    root = write(any_env.root, FILES)
    elsewhere = root.with_name("elsewhere")
    with obstacle(root) as blocking:
        process = stalled(any_env.site, root, 12)
        root.rename(elsewhere)
        held, said = outcome(process)
        for path in blocking:
            (elsewhere / path.name).unlink()
    assert (process.returncode, held["held"], held["revision"]) == (3, True, None)
    assert "--root" in said
    resumed = any_env.json("scan", root, "--root", elsewhere)
    assert (resumed["inventory"], resumed["run"], resumed["revision"]) == (held["inventory"], held["run"], 1)
    assert (resumed["resumed_from"], resumed["digest"]) == (held["checkpoint"], digest(elsewhere))
    assert any_env.json("list")[0]["root"] == str(elsewhere)


def test_a_worker_holds_a_resumed_scan_whose_root_has_become_empty(env):
    root = write(env.root, FILES)
    interrupt(env.site, root, 12)
    root.rename(root.with_name("unmounted"))
    root.mkdir()
    env.site.cli("worker", "--until-idle")
    [listed] = env.json("list")
    assert (listed["held"], listed["revision"]) == (True, None)


def test_ctrl_c_holds_the_scan_and_says_how_to_go_on(env):
    root = write(env.root, FILES)
    with obstacle(root):
        process = stalled(env.site, root, 12)
        process.send_signal(signal.SIGINT)
        stopped, said = outcome(process)
    assert (process.returncode, stopped["held"], stopped["files"]) == (130, True, 12)
    assert said.splitlines()[-1].endswith(f"inventory scan {stopped['inventory']}")
    resumed = env.json("scan", stopped["inventory"])
    assert (resumed["run"], resumed["digest"]) == (stopped["run"], digest(root))


def test_hashers_die_with_their_parent_and_a_lost_one_is_replaced(env):
    root = write(env.root, FILES)
    with obstacle(root):
        process = stalled(env.site, root, 12)
        first = until(lambda: children(process))
        os.kill(first[0], signal.SIGKILL)
        second = until(lambda: set(children(process)) - set(first))
        kill(process)
        until(lambda: not any(map(is_alive, second)))
    assert env.json("scan", root)["digest"] == digest(root)


@pytest.mark.parametrize("point", ["after_call:inventory.open", "after_call:inventory.acquire"])
def test_a_crash_between_the_steps_of_a_scan_loses_nothing(env, point):
    root = write(env.root, FILES)
    env.site.cli("inventory", "scan", str(root), env={"ORCHESTRATOR_CRASH_AT": point}, code=-signal.SIGKILL)
    env.site.cli("worker", "--until-idle")
    assert [run.state for run in env.app.runs()] == ["succeeded"]
    assert [revision.digest for revision in env.inventories.revisions(root)] == [digest(root)]


def test_a_verification_resumes_and_leaves_the_open_scan_alone(any_env, hold_at):
    root = write(any_env.root, FILES)
    any_env.json("scan", root)
    with hold_at(files_done=12):
        any_env.json("scan", root, code=3)
    before = any_env.json("list")
    with hold_at(files_done=12):
        any_env.run("verify", root, code=3)
    write(root, {"d0/f0": "same size!"})
    resumed = any_env.json("verify", root, code=1)
    assert (differences(resumed), resumed["files"], resumed["bytes_read"]) == ({"changed": ["d0/f0"]}, 12, 10)
    assert resumed["resumed_from"] and len(any_env.app.runs(name="inventory.verify")) == 1
    assert any_env.json("list") == before


def test_a_verification_that_was_cut_short_long_ago_is_not_trusted(env, hold_at):
    root = write(env.root, FILES)
    whole = env.json("scan", root)["bytes"]
    with hold_at(files_done=12):
        env.run("verify", root, code=3)
    for table in ("runs", "checkpoints"):
        env.ledger.write(lambda tx, table=table: tx.execute(f"UPDATE {table} SET created_at = created_at - 8 * 86400"))
    assert env.json("verify", root)["bytes_read"] == whole
    assert [run.state for run in env.app.runs(name="inventory.verify")] == ["succeeded", "cancelled"]


def test_verifying_an_empty_mount_point_is_refused_and_not_reported_as_damage(env):
    root = write(env.root, FILES)
    env.json("scan", root)
    env.json("export", root, "--output", root.with_name("sums"))
    root.rename(root.with_name("unmounted"))
    root.mkdir()
    for against in ((), ("--manifest", root.with_name("sums"))):
        assert "unmounted" in env.json("verify", root, *against, code=2)["error"]["message"]
