"""Generations. Each boot of a worker is one, and its row says what is known of whether it can still act."""

from __future__ import annotations

import json
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from orchestrator import system
from orchestrator.errors import NotFound, Refused
from orchestrator.ledger import attempts, clock, lanes, operations, ownership, runs, tasks
from orchestrator.ledger.ownership import ExitReason
from orchestrator.ledger.states import GenerationState
from orchestrator.storage.database import FORMAT, Ledger, Transaction, require_known_format, stored_format


class GenerationRow(NamedTuple):
    id: int
    host: str
    pid: int
    state: GenerationState
    foreground: bool
    lease: float
    started_at: float
    heartbeat_at: float
    ended_at: float | None
    lock: str
    clock: str | None = None  # the steady clock that the next field was read from; format 1 had none
    heartbeat_steady: float | None = None


SELECT = f"SELECT {', '.join(GenerationRow._fields)} FROM generations"


def register(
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


def note_earlier_shapes(tx: Transaction, generation: int, earlier: Collection[int]) -> None:
    if earlier:
        sql = "UPDATE generations SET earlier_shapes = :earlier WHERE id = :id"
        tx.execute(sql, id=generation, earlier=json.dumps(sorted(earlier)))


def beat(tx: Transaction, ledger: Ledger, generation: int) -> bool:
    """Returns False once the generation has been fenced. Raises if a newer release has migrated the ledger."""
    require_known_format(stored_format(tx), ledger.location)
    sql = "UPDATE generations SET heartbeat_at = :now, heartbeat_steady = :steady WHERE id = :id AND state = 'alive'"
    return bool(tx.execute(sql, id=generation, now=tx.now, steady=tx.steady))


def lock_path(ledger: Ledger, row: GenerationRow) -> Path | None:
    """Returns the path of its lock file, if that is on this host."""
    stored = Path(json.loads(row.lock))
    if ledger.shared:
        return stored if row.host == system.host_name() else None
    # A home that was moved has taken its locks along.
    moved = ledger.home / "locks" / stored.name
    return moved if moved.exists() else stored


def silence(row: GenerationRow, tx: Transaction) -> float | None:
    """Returns the seconds since its last heartbeat, if this process shares its steady clock."""
    return tx.steady - row.heartbeat_steady if row.heartbeat_steady is not None and row.clock == clock.name() else None


def seen_as(ledger: Ledger, row: GenerationRow, tx: Transaction) -> GenerationState:
    """Returns its present state, whether or not a sweep has recorded that yet."""
    if row.ended_at is not None:
        return row.state
    path = lock_path(ledger, row)
    if path is not None and system.is_locked(path) is False:
        return GenerationState.DEAD
    seconds = silence(row, tx)
    has_expired = (tx.now - row.heartbeat_at if seconds is None else seconds) > row.lease
    return GenerationState.SILENT if has_expired else row.state


def unended(tx: Transaction) -> list[GenerationRow]:
    return tx.rows(GenerationRow, SELECT + " WHERE ended_at IS NULL")


def living(tx: Transaction, ledger: Ledger) -> set[int]:
    return {row.id for row in unended(tx) if seen_as(ledger, row, tx) == GenerationState.ALIVE}


def holding_work(tx: Transaction) -> set[int]:
    """Returns the generations that have claimed a task or own a run."""
    sql = "SELECT generation FROM tasks WHERE state = 'claimed' UNION SELECT owner FROM runs WHERE owner IS NOT NULL"
    return set(tx.column(sql))


def can_serve(tx: Transaction, ledger: Ledger, definition: str, local: bool) -> bool:
    """Returns whether a live worker would take a new run of this definition from this host."""
    for row in unended(tx):
        elsewhere = local and ledger.shared and row.host != system.host_name()
        if row.foreground or elsewhere or seen_as(ledger, row, tx) != GenerationState.ALIVE:
            continue
        if serves(tx, row.id, definition):
            return True
    return False


def serves(tx: Transaction, generation: int, definition: str) -> bool | None:
    """Returns None for a generation in the foreground, which takes only its own run."""
    listed = tx.value("SELECT serves FROM generations WHERE id = :id AND foreground = 0", id=generation)
    return None if listed is None else definition in json.loads(listed)


def has_newer_code(tx: Transaction, among: Collection[int], lane: str) -> bool:
    """Returns whether one of these generations would take a task that older code has left in this lane."""
    plain, outdated = lanes.split_shape(lane)
    definition = plain.partition("|")[2].removeprefix(lanes.RECONCILE)
    sql = """SELECT id, host, foreground, serves, earlier_shapes FROM generations
        WHERE id IN (SELECT value FROM NUMBERS(:among) AS l) AND earlier_shapes IS NOT NULL"""
    for id, host, foreground, served, earlier in tx.all(sql, among=json.dumps(list(among))):
        pins = (lanes.pin(id),) if foreground else (lanes.pin(), lanes.pin(host=host))
        takes_definition = plain.startswith(pins) and (foreground or definition in json.loads(served))
        if takes_definition and outdated in json.loads(earlier):
            return True
    return False


def _locked(tx: Transaction, generation: int) -> GenerationRow | None:
    return tx.row(GenerationRow, SELECT + " WHERE id = :id FOR UPDATE", id=generation)


def fence(tx: Transaction, seen: GenerationRow) -> bool:
    """Takes over from a generation whose lease has run out, unless it has been heard from since it was `seen`."""
    if _locked(tx, seen.id) != seen:
        return False
    recover(tx, seen.id, GenerationState.SILENT)
    return True


def recover(
    tx: Transaction, generation: int, state: GenerationState | None, reason: ExitReason = ExitReason.CRASHED
) -> None:
    """Records that a generation is gone, and frees all that it held. Several workers may do this at the same time.

    With no `state` it only frees, because on PostgreSQL a claim can commit just after its generation was fenced.
    """
    row = _locked(tx, generation)
    if row is None:
        return
    if state is not None and row.ended_at is None:
        row = row._replace(state=state, ended_at=None if state == GenerationState.SILENT else tx.now)
        sql = "UPDATE generations SET state = :state, ended_at = :at WHERE id = :id"
        tx.execute(sql, id=generation, state=state, at=row.ended_at)
    if row.state == GenerationState.ALIVE:
        return
    crashed, may_act = reason == ExitReason.CRASHED, row.ended_at is None
    detail = f"generation {generation} is {row.state}"
    claimed = "SELECT run, position FROM tasks WHERE state = 'claimed' AND generation = :generation ORDER BY root"
    for n, position in tx.all(claimed, generation=generation):
        run = runs.lock(tx, n)
        task = tasks.at(tx, n, position)
        if task is not None and task.generation == generation:
            attempts.interrupt(tx, run, task, crashed=crashed, may_act=may_act, detail=detail)
    ownership.release(tx, generation, reason)
    for unlocked in () if may_act else operations.still_executable_by(tx, generation):
        runs.lock(tx, unlocked.run)
        operation = operations.find(tx, unlocked.id)
        if operation.generation == generation and operation.powerless_at is None:
            operations.note_executor_ended(tx, operation)


def retire(tx: Transaction, ledger: Ledger, generation: int) -> None:
    """Records a person's statement that a silent generation can no longer act."""
    require_retirable(tx, ledger, generation, _locked(tx, generation) if 0 < generation < 2**63 else None)
    recover(tx, generation, GenerationState.DEAD)


def require_retirable(tx: Transaction, ledger: Ledger, generation: int, row: GenerationRow | None) -> None:
    if row is None:
        raise NotFound(f"there is no generation {generation}", "`orchestrator workers` lists them.")
    if seen_as(ledger, row, tx) == GenerationState.ALIVE:
        raise Refused(
            f"generation {generation} is alive, as process {row.pid} on {row.host}",
            "Only a silent one can be retired. End that process instead.",
            code="generation_alive",
        )
