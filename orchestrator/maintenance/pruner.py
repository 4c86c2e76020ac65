"""Dropping whole trees of ended runs, in transactions short enough to run beside workers.

A tree may be too large for one. So one transaction condemns it, after which nothing can resume it, and later ones
take it apart from its last call backwards. Whatever a crash leaves is a sound ledger, and the next prune's to finish.
"""

from __future__ import annotations

import contextlib
import functools
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from orchestrator import system
from orchestrator.ledger import generations, operations
from orchestrator.ledger.outcomes import OPEN_OPERATION
from orchestrator.maintenance.hooks import Hooks
from orchestrator.storage.database import Ledger, Transaction

_RUNS_AT_ONCE = 200
_CALLS_AT_ONCE = 2000
_VALUES_AT_ONCE = 20
_RECEIPT_LIFE = 30 * 86400.0  # a client that is cut off in a commit may still come for its receipt

_ROOTS = "(SELECT value FROM NUMBERS(:roots) AS l)"
_MEMBERS = f"(SELECT n FROM runs WHERE n IN {_ROOTS} UNION ALL SELECT n FROM runs WHERE root IN {_ROOTS})"
_RUNS = "(SELECT value FROM NUMBERS(:runs) AS l)"
_UNUSED = "NOT EXISTS (SELECT 1 FROM large_value_uses u WHERE u.hash = large_values.hash)"
# A migration records a death but frees nothing, and the sweep that does needs the generation's row.
_OLD_GENERATIONS = """generations g WHERE ended_at < :cutoff AND NOT EXISTS (SELECT 1 FROM runs WHERE owner = g.id)
    AND NOT EXISTS (SELECT 1 FROM tasks WHERE state = 'claimed' AND generation = g.id)"""


@dataclass
class Pruned:
    runs: int = 0
    calls: int = 0
    operations: int = 0
    generations: int = 0
    kept: int = 0  # trees that are old enough, but still needed


def prune(ledger: Ledger, older_than: float, dry_run: bool = False, *, hooks: Sequence[Hooks]) -> Pruned:
    """Drops what ended more than `older_than` seconds ago, and counts it. A dry run only counts."""
    pruned = Pruned()
    with ledger.read() as tx:
        cutoff = tx.now - older_than
        pruned.generations = tx.value(f"SELECT COUNT(*) FROM {_OLD_GENERATIONS}", cutoff=cutoff)
    for old in _old_roots(ledger, cutoff):
        if dry_run:
            with ledger.read() as tx:
                roots = _unneeded(tx, ledger, old, cutoff, hooks)
        else:
            roots = ledger.write(functools.partial(_condemn, ledger=ledger, roots=old, cutoff=cutoff, hooks=hooks))
        listed = json.dumps(roots)
        with ledger.read() as tx:
            # Children first, so that no run is ever without its parent.
            members = tx.all(f"SELECT n, calls, id FROM runs WHERE n IN {_MEMBERS} ORDER BY n DESC", roots=listed)
            keys = [key for (key,) in tx.all(f"SELECT key FROM operations WHERE run IN {_MEMBERS}", roots=listed)]
        pruned.kept += len(old) - len(roots)
        pruned.runs += len(members)
        pruned.calls += sum(calls for _, calls, _ in members)
        pruned.operations += len(keys)
        if not dry_run:
            # Before the rows, which are all that leads to these files.
            _remove_files(ledger.home, [id for *_, id in members], keys, hooks)
            _take_apart(ledger, members)
    if not dry_run:
        _drop_unused_values(ledger)
        while ledger.write(functools.partial(_drop_generations, cutoff=cutoff)):
            pass
    return pruned


def _old_roots(ledger: Ledger, cutoff: float) -> Iterator[list[int]]:
    at, n = 0.0, 0
    while True:
        with ledger.read() as tx:
            page = tx.all(
                """SELECT ended_at, n FROM runs WHERE ended_at >= :at AND ended_at < :cutoff AND root IS NULL
                AND (ended_at > :at OR n > :n) ORDER BY ended_at, n LIMIT :limit""",
                at=at,
                n=n,
                cutoff=cutoff,
                limit=_RUNS_AT_ONCE,
            )
        if not page:
            return
        yield [root for _, root in page]
        at, n = page[-1]


def _unneeded(tx: Transaction, ledger: Ledger, roots: list[int], cutoff: float, hooks: Sequence[Hooks]) -> list[int]:
    """Those of the roots in whose tree nothing is recent, open, watched by a live caller or named by a hook."""
    named = {run for each in hooks for run in each.keep(tx)}
    living = generations.living(tx, ledger)
    members = tx.stream(
        f"""SELECT COALESCE(root, n), id, owner, ended_at IS NULL OR ended_at >= :cutoff
            OR EXISTS (SELECT 1 FROM tasks WHERE run = runs.n)
            OR EXISTS (SELECT 1 FROM operations WHERE run = runs.n AND {OPEN_OPERATION})
        FROM runs WHERE n IN {_MEMBERS}""",
        roots=json.dumps(roots),
        cutoff=cutoff,
    )
    needed = {root for root, id, owner, unsettled in members if unsettled or id in named or owner in living}
    return [root for root in roots if root not in needed]


def _condemn(tx: Transaction, ledger: Ledger, roots: list[int], cutoff: float, hooks: Sequence[Hooks]) -> list[int]:
    # A tree that someone else has locked is in use, perhaps by `resume`.
    locked = tx.all(f"SELECT n FROM runs WHERE n IN {_ROOTS} FOR UPDATE SKIP LOCKED", roots=json.dumps(roots))
    roots = _unneeded(tx, ledger, [n for (n,) in locked], cutoff, hooks)
    # `resume` refuses a failed run that is abandoned. With part of its history gone, it would repeat effects.
    tx.execute(
        f"UPDATE runs SET on_interrupt = 'abandon', key = NULL, takeup = NULL WHERE n IN {_ROOTS}",
        roots=json.dumps(roots),
    )
    return roots


def _remove_files(home: Path, run_ids: list[str], keys: list[str], hooks: Sequence[Hooks]) -> None:
    idle = [key for key in keys if not system.is_locked(operations.lock_path(home, key))]
    for each in hooks:
        each.remove(home, run_ids, idle)
    for key in idle:
        with contextlib.suppress(OSError):
            operations.lock_path(home, key).unlink()


def _take_apart(ledger: Ledger, members: list[tuple[int, int, str]]) -> None:
    batch: list[int] = []
    size = 0
    for n, calls, _ in members:
        if batch and (size + calls > _CALLS_AT_ONCE or len(batch) == _RUNS_AT_ONCE):
            ledger.write(functools.partial(_drop_runs, numbers=batch))
            batch, size = [], 0
        while calls > _CALLS_AT_ONCE:
            calls -= _CALLS_AT_ONCE
            ledger.write(functools.partial(_drop_calls, numbers=[n], after=calls))
        batch.append(n)
        size += calls
    if batch:
        ledger.write(functools.partial(_drop_runs, numbers=batch))


def _drop_calls(tx: Transaction, numbers: list[int], after: int) -> None:
    runs = json.dumps(numbers)
    # An effect's late return, and another prune, take the same locks.
    tx.all(
        f"SELECT n FROM runs WHERE n IN (SELECT COALESCE(root, n) FROM runs WHERE n IN {_RUNS}) ORDER BY n FOR UPDATE",
        runs=runs,
    )
    calls = f"run IN {_RUNS} AND position > :after"
    tx.execute(
        f"DELETE FROM evidence WHERE operation IN (SELECT id FROM operations WHERE {calls})", runs=runs, after=after
    )
    for table in ("operations", "attempts", "logs", "waits", "steps"):
        tx.execute(f"DELETE FROM {table} WHERE {calls}", runs=runs, after=after)
    if after:
        tx.execute(f"UPDATE runs SET calls = :after WHERE n IN {_RUNS} AND calls > :after", runs=runs, after=after)


def _drop_runs(tx: Transaction, numbers: list[int]) -> None:
    _drop_calls(tx, numbers, 0)
    runs = json.dumps(numbers)
    for table in ("signals", "large_value_uses"):
        tx.execute(f"DELETE FROM {table} WHERE run IN {_RUNS}", runs=runs)
    dropped = tx.all(f"DELETE FROM runs WHERE n IN {_RUNS} RETURNING id", runs=runs)
    # A step's checkpoints belong to "<run id>/<position>", and "0" is the character after "/".
    tx.execute_many(
        "DELETE FROM checkpoints WHERE owner > ? AND owner < ?", [(f"{id}/", f"{id}0") for (id,) in dropped]
    )


def _drop_unused_values(ledger: Ledger) -> None:
    after = ""
    while True:
        with ledger.read() as tx:
            page = tx.all(
                f"SELECT hash FROM large_values WHERE hash > :after AND {_UNUSED} ORDER BY hash LIMIT :limit",
                after=after,
                limit=_VALUES_AT_ONCE,
            )
        if not page:
            return
        ledger.write(functools.partial(_drop_values, hashes=[digest for (digest,) in page]))
        (after,) = page[-1]


def _drop_values(tx: Transaction, hashes: list[str]) -> None:
    listed = "hash IN (SELECT value FROM TEXTS(:hashes) AS l)"
    # Two statements: only one that begins after the lock is sure to see a use that was recorded just before it.
    locked = tx.all(f"SELECT hash FROM large_values WHERE {listed} FOR UPDATE SKIP LOCKED", hashes=json.dumps(hashes))
    tx.execute(
        f"DELETE FROM large_values WHERE {listed} AND {_UNUSED}", hashes=json.dumps([each for (each,) in locked])
    )


def _drop_generations(tx: Transaction, cutoff: float) -> int:
    """Drops some of what past processes left, and says how much."""
    dropped = tx.execute(
        f"DELETE FROM generations WHERE id IN (SELECT id FROM {_OLD_GENERATIONS} LIMIT 2000)",
        cutoff=cutoff,
    )
    if tx.dialect == "postgresql":
        dropped += tx.execute(
            "DELETE FROM receipts WHERE session IN (SELECT session FROM receipts WHERE at < :before LIMIT 2000)",
            before=tx.now - _RECEIPT_LIFE,
        )
    return dropped
