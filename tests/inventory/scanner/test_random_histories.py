"""Random trees, edits and interruptions. A test's id is its seed."""

import contextlib
import os
import random
import shutil
from collections import defaultdict

import pytest

import orchestrator.inventory
from orchestrator import RunBlocked
from orchestrator.inventory import invariants, walker
from orchestrator.inventory.scanner import acquisition, recorder
from orchestrator.inventory.store import entries
from tests.inventory.folders import hashes, stored_hashes, write

# These sort on both sides of "/", and each is a file at one time and a folder at another.
NAMES = ["a", "a.b", "a0", "a b", "b", "\n", "\\", "é", "-"]


def remove(path):
    shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink(missing_ok=True)


def free_path(chance, root):
    path = root
    for name in chance.choices(NAMES, k=chance.randrange(3)):
        path /= name
        if path.is_symlink() or not path.is_dir():
            remove(path)
            path.mkdir()
    return path / chance.choice(NAMES)


def edit(chance, root):
    action, path = (
        chance.choice(["write"] * 6 + ["remove", "rename", "rename", "link", "touch"]),
        free_path(chance, root),
    )
    other = chance.choice(sorted(root.rglob("*")))
    if action == "touch" and not other.is_symlink():
        os.utime(other, (0, chance.randrange(10**9)))
    elif action == "remove" and other.name != "always":
        remove(other)
    elif action == "rename" and other.name != "always":
        if not path.is_relative_to(other) and not other.is_relative_to(path):
            remove(path)
            other.rename(path)
    elif action == "link":
        remove(path)
        path.symlink_to(f"nowhere {chance.randrange(2)}")
    else:
        # Every write leaves the same size and mtime, and often the content of another file.
        if path.is_dir() or path.is_symlink():
            remove(path)
        write(root, {path.relative_to(root): f"{chance.randrange(12):02}"})


def contents(root):
    links = {os.fsencode(p.relative_to(root)): ("link", os.readlink(p)) for p in root.rglob("*") if p.is_symlink()}
    return hashes(root) | links


def expected_differences(old, new):
    found = {path: ("changed", None) for path in old.keys() & new.keys() if old[path] != new[path]}
    found |= dict.fromkeys(old.keys() - new.keys(), ("removed", None))
    gone = defaultdict(list)
    for path in sorted(old.keys() - new.keys()):
        gone[old[path]].append(path)
    for path in sorted(new.keys() - old.keys()):
        previous = gone[new[path]].pop(0) if isinstance(new[path], str) and gone[new[path]] else None
        found[path] = ("moved" if previous else "added", previous and os.fsdecode(previous))
        found.pop(previous, None)
    return [(os.fsdecode(path), *found[path]) for path in sorted(found)]


@pytest.mark.parametrize("seed", range(int(os.environ.get("INVENTORY_SEEDS", 3))))
def test_whatever_is_edited_and_interrupted_the_revision_is_that_of_a_fresh_scan(any_env, monkeypatch, hold_at, seed):
    for module in (entries, acquisition):
        monkeypatch.setattr(module, "PAGE", 3)
    monkeypatch.setattr(walker, "PAGE", 3)
    monkeypatch.setattr(acquisition, "TASK_FILES", 2)
    monkeypatch.setattr(recorder, "_BATCH_ROWS", 2)
    chance, root = random.Random(seed), write(any_env.root, {"always": "here"})
    scan, inventories = any_env.app.include(orchestrator.inventory.scan), any_env.inventories
    history = [{}]
    for number in (1, 2, 3):
        for stop in (*chance.choices(range(1, 12), k=3), None):
            for _ in range(chance.randrange(25)):
                edit(chance, root)
            options = {"verify": chance.choice(["bytes", "stat"]), "fresh": chance.random() < 0.15}
            with hold_at(commit=stop), contextlib.suppress(RunBlocked):
                report = scan.options(fresh=True).run(root, **options)
                break
        history.append(contents(root))
        fresh = scan.run(root, name=f"fresh {number}")
        assert (report.revision, report.digest, report.files) == (number, fresh.digest, fresh.files)
        assert list(inventories.files(root)) == list(inventories.files(fresh.inventory))
        if options["verify"] == "bytes":
            last = inventories.checkpoints(root, last=1)[0]
            assert (last.files, last.bytes) == (fresh.files, fresh.bytes)
    for old, new in [(0, 1), (1, 2), (2, 3), (1, 3), (3, 1), (0, 3)]:
        found = [(d.path, d.change, d.previous) for d in inventories.differences(root, old, new)]
        assert found == expected_differences(history[old], history[new])
    assert inventories.forget(root, keep=2) == [1]
    for number in (2, 3):
        assert stored_hashes(any_env.site, root, number) == {p: h for p, h in history[number].items() if type(h) is str}
    with any_env.ledger.read() as tx:
        assert list(invariants.problems(tx)) == []
