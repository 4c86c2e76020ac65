"""Generations: one for each boot of a worker, with what is known of whether it can still act."""

from __future__ import annotations

import json
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from orchestrator import system
from orchestrator.errors import NotFound, Refused
from orchestrator.ledger import attempts, operations, outcomes, ownership, queue, runs
from orchestrator.ledger.database import Ledger, Transaction


class GenerationRow(NamedTuple):
    id: int
    host: str
    pid: int
    state: str
    foreground: int
    lease: float
    started_at: float
    heartbeat_at: float
    ended_at: float | None
    lock: str


SELECT = f"SELECT {', '.join(GenerationRow._fields)} FROM generations"


def stamp(tx: Transaction, pid: int, lock: Path, lease: float, serves: Collection[str], foreground: bool) -> int:
    generation: int = tx.value(
        """INSERT INTO generations (host, pid, state, foreground, lease, started_at, heartbeat_at, lock, serves)
        VALUES (:host, :pid, 'alive', :foreground, :lease, :now, :now, :lock, :serves) RETURNING id""",
        host=system.host_name(),
        pid=pid,
        foreground=int(foreground),
        lease=lease,
        now=tx.now,
        lock=json.dumps(str(lock)),
        serves=json.dumps([] if foreground else sorted(serves)),
    )
    return generation


def beat(tx: Transaction, generation: int) -> bool:
    """False once the generation has been fenced."""
    return bool(
        tx.run(
            "UPDATE generations SET heartbeat_at = :now WHERE id = :id AND state = 'alive'", id=generation, now=tx.now
        )
    )


def lock_path(ledger: Ledger, row: GenerationRow) -> Path | None:
    """Where its lock is, if that is on this host."""
    stored = Path(json.loads(row.lock))
    if ledger.shared:
        return stored if row.host == system.host_name() else None
    # A home that was moved has taken its locks along.
    moved = ledger.home / "locks" / stored.name
    return moved if moved.exists() else stored


def seen_as(ledger: Ledger, row: GenerationRow, now: float) -> str:
    """Its state as anyone can tell now, whether or not a sweep has recorded that."""
    if row.ended_at is not None:
        return row.state
    path = lock_path(ledger, row)
    if path is not None and system.is_locked(path) is False:
        return "dead"
    return "silent" if now - row.heartbeat_at > row.lease else row.state


def unended(tx: Transaction) -> list[GenerationRow]:
    return [GenerationRow._make(row) for row in tx.all(SELECT + " WHERE ended_at IS NULL")]


def living(tx: Transaction, ledger: Ledger) -> set[int]:
    return {row.id for row in unended(tx) if seen_as(ledger, row, tx.now) == "alive"}


def holding_claims(tx: Transaction) -> set[int]:
    return {generation for (generation,) in tx.all("SELECT DISTINCT generation FROM tasks WHERE state = 'claimed'")}


def can_serve(tx: Transaction, ledger: Ledger, definition: str, local: bool) -> bool:
    """Whether a live worker would take a new run of this definition from this host."""
    for row in unended(tx):
        elsewhere = local and ledger.shared and row.host != system.host_name()
        if row.foreground or elsewhere or seen_as(ledger, row, tx.now) != "alive":
            continue
        if definition in json.loads(tx.value("SELECT serves FROM generations WHERE id = :id", id=row.id)):
            return True
    return False


def _locked(tx: Transaction, generation: int) -> GenerationRow | None:
    row = tx.one(SELECT + " WHERE id = :id FOR UPDATE", id=generation)
    return None if row is None else GenerationRow._make(row)


def fence(tx: Transaction, generation: int) -> bool:
    """Takes over from a generation whose lease has run out, unless it has been heard from since."""
    row = _locked(tx, generation)
    if row is None or row.state != "alive" or tx.now - row.heartbeat_at <= row.lease:
        return False
    recover(tx, generation, "silent")
    return True


def recover(tx: Transaction, generation: int, state: str | None, how: str = "crashed") -> None:
    """Records that a generation is gone, and frees all that it held. Safe to repeat, and to race.

    With no `state`, it only frees: on PostgreSQL a claim can commit just after its generation was fenced.
    """
    row = _locked(tx, generation)
    if row is None:
        return
    if state is not None and row.ended_at is None:
        ended_at = None if state == "silent" else tx.now
        row = row._replace(state=state, ended_at=ended_at)
        tx.run("UPDATE generations SET state = :s, ended_at = :at WHERE id = :id", id=generation, s=state, at=ended_at)
    if row.state == "alive":
        return
    powerless = row.ended_at is not None
    detail = f"generation {generation} is {row.state}"
    claimed = tx.all(
        "SELECT run, position FROM tasks WHERE state = 'claimed' AND generation = :g ORDER BY root", g=generation
    )
    for n, position in claimed:
        run = runs.lock(tx, n)
        task = queue.at(tx, n, position)
        if task is not None and task.generation == generation:
            attempts.interrupt(tx, run, task, crashed=how == "crashed", powerless=powerless, detail=detail)
            tx.news = True
    ownership.release(tx, generation, how)
    if powerless:
        may_act = f"{operations.SELECT} WHERE generation = :g AND {outcomes.OPEN_OPERATION} AND powerless_at IS NULL"
        for stale in tx.all(may_act, g=generation):
            runs.lock(tx, stale[1])
            operation = operations.find(tx, stale[0])
            if operation.generation == generation and operation.powerless_at is None:
                operations.lose_power(tx, operation)


def retire(tx: Transaction, ledger: Ledger, generation: int) -> None:
    """A person's word that a silent generation can no longer act."""
    row = _locked(tx, generation) if 0 < generation < 2**63 else None
    if row is None:
        raise NotFound(f"there is no generation {generation}", "`orchestrator workers` lists them.")
    if seen_as(ledger, row, tx.now) == "alive":
        raise Refused(
            f"generation {generation} is alive, as process {row.pid} on {row.host}",
            "Only a silent one can be retired. End that process instead.",
            code="generation_alive",
        )
    recover(tx, generation, "dead")
