"""Generations: one for each boot of a worker, with what is known of whether it can still act."""

from __future__ import annotations

import json
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from orchestrator import system
from orchestrator.errors import NotFound, Refused
from orchestrator.ledger import attempts, clock, operations, outcomes, ownership, runs, tasks
from orchestrator.storage.database import FORMAT, Ledger, Transaction, require_known_format, stored_format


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
    clock: str | None = None  # the steady clock that the next field was read from; format 1 had none
    heartbeat_steady: float | None = None


SELECT = f"SELECT {', '.join(GenerationRow._fields)} FROM generations"


def stamp(
    tx: Transaction, ledger: Ledger, pid: int, lock: Path, lease: float, serves: Collection[str], foreground: bool
) -> int:
    require_known_format(stored_format(tx), ledger.location)
    generation: int = tx.value(
        """INSERT INTO generations (host, pid, state, foreground, lease, started_at, heartbeat_at, lock, serves, format,
            clock, heartbeat_steady)
        VALUES (:host, :pid, 'alive', :foreground, :lease, :now, :now, :lock, :serves, :format, :clock, :steady)
        RETURNING id""",
        host=system.host_name(),
        pid=pid,
        foreground=int(foreground),
        lease=lease,
        now=tx.now,
        lock=json.dumps(str(lock)),
        serves=json.dumps([] if foreground else sorted(serves)),
        format=FORMAT,
        clock=clock.name(),
        steady=tx.steady,
    )
    return generation


def beat(tx: Transaction, ledger: Ledger, generation: int) -> bool:
    """False once the generation has been fenced. Raises if a newer release has migrated the ledger."""
    require_known_format(stored_format(tx), ledger.location)
    sql = "UPDATE generations SET heartbeat_at = :now, heartbeat_steady = :steady WHERE id = :id AND state = 'alive'"
    return bool(tx.execute(sql, id=generation, now=tx.now, steady=tx.steady))


def lock_path(ledger: Ledger, row: GenerationRow) -> Path | None:
    """Where its lock is, if that is on this host."""
    stored = Path(json.loads(row.lock))
    if ledger.shared:
        return stored if row.host == system.host_name() else None
    # A home that was moved has taken its locks along.
    moved = ledger.home / "locks" / stored.name
    return moved if moved.exists() else stored


def silence(row: GenerationRow, tx: Transaction) -> float | None:
    """The seconds since its last heartbeat, if this process shares its steady clock."""
    return tx.steady - row.heartbeat_steady if row.heartbeat_steady is not None and row.clock == clock.name() else None


def seen_as(ledger: Ledger, row: GenerationRow, tx: Transaction) -> str:
    """Its state as anyone can tell now, whether or not a sweep has recorded that."""
    if row.ended_at is not None:
        return row.state
    path = lock_path(ledger, row)
    if path is not None and system.is_locked(path) is False:
        return "dead"
    seconds = silence(row, tx)
    return "silent" if (tx.now - row.heartbeat_at if seconds is None else seconds) > row.lease else row.state


def unended(tx: Transaction) -> list[GenerationRow]:
    return [GenerationRow._make(row) for row in tx.all(SELECT + " WHERE ended_at IS NULL")]


def living(tx: Transaction, ledger: Ledger) -> set[int]:
    return {row.id for row in unended(tx) if seen_as(ledger, row, tx) == "alive"}


def holding_work(tx: Transaction) -> set[int]:
    """The generations that have claimed a task, or own a run."""
    sql = "SELECT generation FROM tasks WHERE state = 'claimed' UNION SELECT owner FROM runs WHERE owner IS NOT NULL"
    return {generation for (generation,) in tx.all(sql)}


def can_serve(tx: Transaction, ledger: Ledger, definition: str, local: bool) -> bool:
    """Whether a live worker would take a new run of this definition from this host."""
    for row in unended(tx):
        elsewhere = local and ledger.shared and row.host != system.host_name()
        if row.foreground or elsewhere or seen_as(ledger, row, tx) != "alive":
            continue
        if definition in json.loads(tx.value("SELECT serves FROM generations WHERE id = :id", id=row.id)):
            return True
    return False


def _locked(tx: Transaction, generation: int) -> GenerationRow | None:
    row = tx.one(SELECT + " WHERE id = :id FOR UPDATE", id=generation)
    return None if row is None else GenerationRow._make(row)


def fence(tx: Transaction, seen: GenerationRow) -> bool:
    """Takes over from a generation whose lease has run out, unless it has been heard from since it was `seen`."""
    if _locked(tx, seen.id) != seen:
        return False
    recover(tx, seen.id, "silent")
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
        tx.execute(
            "UPDATE generations SET state = :s, ended_at = :at WHERE id = :id", id=generation, s=state, at=ended_at
        )
    if row.state == "alive":
        return
    powerless = row.ended_at is not None
    detail = f"generation {generation} is {row.state}"
    claimed = tx.all(
        "SELECT run, position FROM tasks WHERE state = 'claimed' AND generation = :g ORDER BY root", g=generation
    )
    for n, position in claimed:
        run = runs.lock(tx, n)
        task = tasks.at(tx, n, position)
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
    require_retirable(tx, ledger, generation, _locked(tx, generation) if 0 < generation < 2**63 else None)
    recover(tx, generation, "dead")


def require_retirable(tx: Transaction, ledger: Ledger, generation: int, row: GenerationRow | None) -> None:
    if row is None:
        raise NotFound(f"there is no generation {generation}", "`orchestrator workers` lists them.")
    if seen_as(ledger, row, tx) == "alive":
        raise Refused(
            f"generation {generation} is alive, as process {row.pid} on {row.host}",
            "Only a silent one can be retired. End that process instead.",
            code="generation_alive",
        )
