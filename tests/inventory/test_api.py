"""The Python API of inventories."""

import os
import subprocess
import sys
from itertools import islice
from pathlib import Path

import pytest

import orchestrator.inventory
from orchestrator import InvalidInput, RunFailed, gather
from orchestrator.inventory import FolderTotal, Rules
from tests.inventory.folders import clear, digest, interrupt, obstacle, stalled, write
from tests.jobs import kill
from tests.support import until

EXAMPLE = Path(__file__).parents[2] / "examples" / "changed_files.py"


def test_a_submitted_scan_means_the_submitters_folder(any_env, monkeypatch):
    root = write(any_env.root, {"a": "1", "b.tmp": "2"})
    scan = any_env.app.include(orchestrator.inventory.scan)
    monkeypatch.chdir(root.parent)
    run = scan.submit(root.name, rules=Rules(exclude=["*.tmp"]))
    monkeypatch.chdir("/")
    with any_env.app.worker():
        report = run.result(timeout=60)
    assert (report.root, report.revision, report.files) == (str(root), 1, 1)
    assert any_env.inventories.revision(root).rules == Rules(exclude=("*.tmp",))


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS refuses a name that is not UTF-8")
def test_a_root_and_paths_that_are_not_utf8_can_be_opened_again(any_env):
    root = write(any_env.root / os.fsdecode(b"r\xe9"), {b"d\xff/caf\xe9": "1"})
    report = any_env.app.include(orchestrator.inventory.scan).run(root)
    [added] = any_env.inventories.differences(report.inventory)
    assert Path(report.root, added.path).read_text() == "1"
    assert any_env.app.include(orchestrator.inventory.verify).run(root).intact
    assert any_env.json("list")[0]["root"].endswith("r\\xe9")


def test_bad_arguments_are_refused_and_a_missing_folder_fails_the_run(env):
    scan = env.app.include(orchestrator.inventory.scan)
    for arguments in ({"folder": 5}, {"folder": ""}, {"folder": ".", "verify": "never"}):
        with pytest.raises(InvalidInput):
            scan.submit(**arguments)
    with pytest.raises(InvalidInput, match="list of patterns"):
        Rules(exclude="*.tmp")
    assert env.app.runs() == []
    with pytest.raises(RunFailed, match="there is no folder"):
        scan.run(env.root)
    assert env.inventories.all() == []


def test_a_workflow_goes_on_with_a_scan_that_the_command_line_left(any_env):
    root = write(any_env.root, {"a": "1"})
    scan = any_env.app.include(orchestrator.inventory.scan)
    stop = interrupt(any_env.site, root, 1)

    @any_env.app.workflow
    async def mine(folder: Path) -> tuple[int, str | None]:
        report = await scan(folder)
        return report.revision, report.resumed_from

    assert mine.run(root) == (1, stop.id)
    with any_env.app.worker():
        until(lambda: all(run.state == "succeeded" for run in any_env.app.runs()))
    assert len(any_env.inventories.revisions(root)) == 1


@pytest.mark.parametrize("leader", ["finishes", "is killed"])
def test_runs_that_want_a_scan_under_way_follow_it_and_take_over_if_need_be(any_env, leader):
    root = write(any_env.root, {"a": "1"})
    scan = any_env.app.include(orchestrator.inventory.scan)

    @any_env.app.workflow
    async def twice(folder: Path) -> list[str]:
        return [report.digest for report in await gather(scan(folder), scan(folder))]

    def following():
        progress = [run.status().progress for run in any_env.app.runs()]
        return sum(bool(one and one.message and "following" in one.message) for one in progress)

    with obstacle(root) as blocking:
        process = stalled(any_env.site, root, 1)
        with twice.foreground(root) as run:
            until(lambda: following() >= 2)
            if leader == "is killed":
                kill(process)
            clear(blocking)
            assert run.result(timeout=60) == [digest(root)] * 2
    assert len(any_env.inventories.revisions(root)) == 1


def test_pages_follow_each_other_and_totals_are_stored(any_env):
    root = write(any_env.root, {"a.txt": "1", "a/b": "22", "a/c/d": "333", "a0": "", "big/e": "4" * 10})
    scan, inventories = any_env.app.include(orchestrator.inventory.scan), any_env.inventories
    scan.run(root)
    write(root, {"a/b": "xx", "a/c/new": "y", "z": "zz"})
    scan.run(root)
    for read in (inventories.files, inventories.differences, lambda root, **k: inventories.differences(root, 0, **k)):
        whole = list(read(root))
        assert len(whole) >= 3
        for index, item in enumerate(whole):
            assert list(read(root, after=item.path)) == whole[index + 1 :]
    assert [change.path for change in islice(inventories.differences(root, offset=1), 1)] == ["a/c/new"]
    [last] = inventories.revisions(root, last=1)
    assert last.folders == (FolderTotal("big", 1, 10), FolderTotal("a", 3, 6), FolderTotal(".", 3, 3))
    assert last.changes == {"added": 2, "removed": 0, "changed": 1, "moved": 0, "unreadable": 0}
    assert (last.number, last.interpretation["pending"]) == (2, 7)
    assert inventories.revision(root, 1).sealed_at <= last.read_from <= last.sealed_at


def test_the_example_runs_its_step_over_the_changed_files_only(env):
    root = write(env.root, {"same": "1\n", "edited": "1\n", "moves": "1\n2\n3\n4\n"})

    def run():
        done = subprocess.run([sys.executable, EXAMPLE, root], env=env.site.env, capture_output=True, check=True)
        return done.stdout.decode().split()

    assert run() == ["1", "'edited'", "4", "'moves'", "1", "'same'"]
    write(root, {"edited": "1\n2\n", "sub/new": "1\n2\n3\n"})
    (root / "moves").rename(root / "moved")
    assert run() == ["2", "'edited'", "3", "'sub/new'"]


def test_importing_the_jobs_leaves_the_scanner_and_the_parsers_unloaded():
    code = "import sys; from orchestrator.inventory import scan; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    ours = {name for name in loaded if name.startswith("orchestrator.inventory.")}
    assert ours == {"orchestrator.inventory.jobs", "orchestrator.inventory.model", "orchestrator.inventory.options"}
