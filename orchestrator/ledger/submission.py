"""Storing a new run."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from orchestrator.errors import InvalidInput
from orchestrator.ledger import large_values, runs, shapes, tasks
from orchestrator.ledger.ids import random_id
from orchestrator.ledger.runs import RunRow
from orchestrator.storage.database import Transaction


@dataclass(frozen=True, slots=True)
class Submission:
    app: str
    definition: str
    kind: str
    arguments: Mapping[str, str]
    fingerprint: str
    host: str
    local: bool = False
    on_interrupt: str = "resume"
    key: str | None = None
    priority: int = 0
    delay: float = 0
    owner: int | None = None
    takeup: str | None = None
    shape: str | None = None  # unless a worker's boot has registered it


def with_key(tx: Transaction, new: Submission) -> RunRow | None:
    """The run that already has this submission's key."""
    if new.key is None:
        return None
    tx.lock(f"key {new.definition} {new.key}")
    row = tx.one(
        "SELECT n, id, fingerprint FROM runs WHERE key = :key AND app = :app AND definition = :definition",
        key=new.key,
        app=new.app,
        definition=new.definition,
    )
    if row is None:
        return None
    if row[2] != new.fingerprint:
        raise InvalidInput(
            f"the key {new.key!r} already belongs to {row[1]}, which has other arguments",
            "Use another key, or the same arguments.",
            code="key_conflict",
        )
    return runs.get(tx, row[0])


def create(tx: Transaction, new: Submission, parent: RunRow | None = None, position: int | None = None) -> RunRow:
    if new.shape is not None:
        shapes.note(tx, new.definition, new.shape)
    small = large_values.are_small(new.arguments)
    arguments = large_values.joined(new.arguments) if small else "{}"
    row = tx.one(
        f"""INSERT INTO runs (id, app, name, definition, kind, key, root, parent, parent_position, state, calls, held,
            on_interrupt, owner, takeup, host, local, priority, fingerprint, created_at, arguments)
        VALUES (:id, :app, :name, :definition, :kind, :key, :root, :parent, :position, 'open', :calls, :held,
            :on_interrupt, :owner, :takeup, :host, :local, :priority, :fingerprint, :now, :arguments)
        RETURNING {runs.COLUMNS}""",
        id=random_id("run"),
        app=new.app,
        name=runs.short_name(new.definition),
        definition=new.definition,
        kind=new.kind,
        key=new.key,
        root=parent and parent.root,
        parent=parent and parent.n,
        position=position,
        calls=int(new.kind != "workflow"),
        held=parent and parent.held,
        on_interrupt=new.on_interrupt,
        owner=new.owner,
        takeup=new.takeup,
        host=new.host,
        local=int(new.local),
        priority=new.priority,
        fingerprint=new.fingerprint,
        now=tx.now,
        arguments=arguments,
    )
    assert row is not None
    run = RunRow._make(row)
    if not small:
        arguments = large_values.store_arguments(tx, run.n, new.arguments)
        tx.execute("UPDATE runs SET arguments = :arguments WHERE n = :n", arguments=arguments, n=run.n)
    due = tx.now + new.delay if new.delay else None
    if new.kind == "workflow":
        tasks.mark_advance(tx, run, due, "delay" if due else None)
    else:
        tx.execute(
            """INSERT INTO steps (run, position, kind, definition, identity, branch, state, created_at, arguments)
            VALUES (:run, 1, :kind, :definition, '', '', 'open', :now, :arguments)""",
            run=run.n,
            kind=new.kind,
            definition=new.definition,
            now=tx.now,
            arguments=arguments,
        )
        tasks.add_steps(tx, run, [(1, new.definition)], due=due)
    return run
