"""Runs that a foreground process works. While it owns one, no other generation claims that run's tasks."""

from __future__ import annotations

import json

from orchestrator.ledger import holds, runs, tasks
from orchestrator.ledger.runs import RunRow
from orchestrator.storage.database import Transaction


def left_behind(tx: Transaction, takeup: str, fresh: bool) -> RunRow | None:
    """The latest run of the same call whose caller is gone and never saw its end."""
    tx.lock(f"takeup {takeup}")
    if fresh:
        tx.execute("UPDATE runs SET takeup = NULL WHERE takeup = :takeup AND owner IS NULL", takeup=takeup)
        return None
    n = tx.value("SELECT MAX(n) FROM runs WHERE takeup = :takeup AND owner IS NULL", takeup=takeup)
    return None if n is None else runs.lock(tx, n)


def age(tx: Transaction, n: int) -> float:
    return float(tx.now - tx.value("SELECT created_at FROM runs WHERE n = :n", n=n))


def adopt(tx: Transaction, n: int, generation: int) -> bool:
    """Takes a run over, unless another process owns it or is at work on it."""
    run = runs.lock(tx, n)
    if run.owner is not None or (run.on_interrupt == "abandon" and run.state == "open"):
        return run.owner == generation
    family = [each for each in runs.subtree(tx, n) if each.state == "open" or each.n == n]
    if tx.one(
        "SELECT 1 FROM tasks WHERE state = 'claimed' AND run IN (SELECT value FROM NUMBERS(:runs) AS r) LIMIT 1",
        runs=json.dumps([each.n for each in family]),
    ):
        return False
    for each in family:
        _set_owner(tx, each, generation)
        # This generation's one try at a mismatch, made before its caller can take the old verdict for the new.
        mark = tasks.at(tx, each.n, 0)
        if mark is not None and mark.blocked == "history_mismatch":
            tasks.put_back(tx, each._replace(owner=generation), mark)
    return True


def _set_owner(tx: Transaction, run: RunRow, owner: int | None) -> None:
    tx.execute("UPDATE runs SET owner = :owner, version = version + 1 WHERE n = :n", n=run.n, owner=owner)
    if run.state == "open" or tasks.of_run(tx, run.n):
        tasks.repin(tx, run._replace(owner=owner))


def saw_end(tx: Transaction, n: int) -> None:
    tx.execute("UPDATE runs SET takeup = NULL WHERE n = :n AND state <> 'open' AND takeup IS NOT NULL", n=n)


def release(tx: Transaction, generation: int, how: str) -> None:
    """Lets go of a generation's runs. `how` its caller went: "crashed", "ctrl_c", "left" (early) or "done"."""
    for (n,) in tx.all("SELECT n FROM runs WHERE owner = :owner ORDER BY n", owner=generation):
        run = runs.lock(tx, n)
        _set_owner(tx, run, None)
        if run.state != "open":
            continue
        if how != "done":
            tx.execute(
                "UPDATE tasks SET cause = 'interrupted' WHERE run = :run AND cause IS NULL AND state <> 'claimed'",
                run=n,
            )
        if how in ("crashed", "left") or run.on_interrupt == "abandon":
            holds.apply_policy(tx, run._replace(owner=None))
        elif how == "ctrl_c":
            holds.hold(tx, run, "ctrl_c", "it was stopped with Ctrl-C")
