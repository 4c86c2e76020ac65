"""The one writer of `runs`. Every change to a run begins with `lock`, so that changes to one run take turns."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from orchestrator.errors import RunNotFound
from orchestrator.ledger import events, ids, large_values
from orchestrator.ledger.states import CancelCause, HoldReason, InterruptPolicy, JobKind, RunState
from orchestrator.storage.database import Transaction, storable


class RunRow(NamedTuple):
    n: int  # the number by which other tables refer to it
    id: str
    app: str
    definition: str
    kind: JobKind
    root: int
    parent: int | None
    parent_position: int | None
    state: RunState
    version: int  # raised by every change that the workflow's code must see
    calls: int  # the position of the last recorded call
    cleared_calls: int  # the calls up to this position went with `continue_as_new`; positions are never used again
    epoch: int  # raised when recorded history is changed, so that the workflow is replayed from its start
    racing: bool  # an outcome may make its workflow cancel other calls, so it must see each one promptly
    rerun_of: str | None  # the id of the first of the runs that it is a rerun of
    remote: bool  # it was submitted without its job's code, and no worker has checked it yet
    cancel_order: int | None  # the version at which it was asked to cancel
    held: HoldReason | None
    on_interrupt: InterruptPolicy
    owner: int | None  # the foreground generation that alone may claim its tasks
    host: str
    local: bool
    priority: int
    awaited: bool  # whether another run was ever submitted to start after it
    limit_group: str | None
    trace: str | None  # the span that its work hangs below; `tasks/spans.py` reads and writes this form


@dataclass(slots=True)
class Submission:
    """A run that is yet to be stored."""

    app: str
    definition: str
    kind: JobKind
    arguments: Mapping[str, str]
    fingerprint: str
    host: str
    local: bool = False
    on_interrupt: InterruptPolicy = InterruptPolicy.RESUME
    rerun_of: str | None = None
    remote: bool = False
    key: str | None = None
    priority: int = 0
    delay: float = 0
    deadline: float | None = None  # in seconds from now
    after: tuple[str, ...] = ()  # the ids, or their beginnings, of the runs that must succeed first
    owner: int | None = None
    takeup: str | None = None  # a digest of a foreground call, by which an equal call finds this run
    shape: str | None = None  # None if a worker's boot has registered it
    id: str | None = None  # if it was given one before it reached the ledger
    limit_group: str | None = None  # if it is None although the job has one, the first worker finds it
    trace: str | None = None  # the submitter's span


def columns_of(table: str) -> str:
    """Returns the columns of a `RunRow`, for a query that has this name for `runs`."""
    root = f"COALESCE({table}.root, {table}.n)"
    return ", ".join(root if name == "root" else f"{table}.{name}" for name in RunRow._fields)


_COLUMNS = columns_of("runs")
_GET = f"SELECT {_COLUMNS} FROM runs WHERE n = :n"
_SUBTREE = f"""
    WITH RECURSIVE below(m) AS (
        SELECT n FROM runs WHERE n = :n UNION ALL SELECT n FROM runs JOIN below ON parent = m
    ) SELECT {_COLUMNS} FROM below JOIN runs ON n = m ORDER BY n"""
_INSERT = f"""
    INSERT INTO runs (id, app, name, definition, kind, key, root, parent, parent_position, state, calls, held,
        on_interrupt, owner, takeup, host, local, priority, fingerprint, created_at, deadline, arguments, limit_group,
        rerun_of, remote, trace)
    VALUES (:id, :app, :name, :definition, :kind, :key, :root, :parent, :position, 'open', :calls, :held,
        :on_interrupt, :owner, :takeup, :host, :local, :priority, :fingerprint, :now, :deadline, :arguments,
        :limit_group, :rerun_of, :remote, :trace)
    RETURNING {_COLUMNS}"""
_INSERT_NAMES = re.findall(r":(\w+)", _INSERT)
_INSERT_MANY = re.sub(r":\w+", "?", _INSERT.partition("RETURNING")[0])
_WITH_IDS = f"SELECT {_COLUMNS} FROM runs WHERE id IN (SELECT value FROM TEXTS(:ids) AS l) ORDER BY n"
_OPEN_IN_TREE = "(n = :root OR root = :root) AND state = 'open'"
# The code of a held run must not run, not even its clean-up. So its deadline waits until it is resumed.
_WITH_DEADLINE = "FROM runs WHERE deadline IS NOT NULL AND held IS NULL"
_LISTED = "n IN (SELECT value FROM NUMBERS(:runs) AS r)"


def short_name(definition: str) -> str:
    return definition.partition("/")[2]


def needs_app(definition: str) -> bool:
    """Every worker serves the built-in jobs, except the copies of them that one app has, whose keys have a colon."""
    return not definition.startswith("orchestrator.") or ":" in definition.partition("/")[0]


def not_found(text: str) -> RunNotFound:
    return RunNotFound(f"there is no run {text}", "`orchestrator runs` lists the runs of this ledger.")


def find(tx: Transaction, prefix: str) -> RunRow:
    run = tx.row(RunRow, f"SELECT {_COLUMNS} FROM runs WHERE id = :id", id=ids.complete(tx, "runs", "run", prefix))
    if run is None:
        raise not_found(prefix)
    return run


def get(tx: Transaction, n: int) -> RunRow:
    run = tx.row(RunRow, _GET, n=n)
    if run is None:
        raise not_found("of that id any more: it was pruned")
    return run


def lock(tx: Transaction, n: int) -> RunRow:
    if tx.dialect == "postgresql":
        if run := tx.row(RunRow, _GET + " AND root IS NULL FOR UPDATE", n=n):
            return run
        # Lock the root first, so that a child that ends and a parent that cancels do not deadlock. The child's own
        # row is locked too, because that is the only row that `advance_if_unchanged` locks.
        tx.execute(
            "SELECT 1 FROM runs WHERE n IN (:n, (SELECT root FROM runs WHERE n = :n)) ORDER BY n FOR UPDATE", n=n
        )
    return get(tx, n)


def subtree(tx: Transaction, n: int) -> list[RunRow]:
    """Returns the run and its descendants, parents first."""
    return tx.rows(RunRow, _SUBTREE, n=n)


def held_in_tree(tx: Transaction, root: int) -> list[int]:
    return tx.column(f"SELECT n FROM runs WHERE {_OPEN_IN_TREE} AND held IS NOT NULL", root=root)


def child_at(tx: Transaction, n: int, position: int) -> RunRow | None:
    sql = f"SELECT {_COLUMNS} FROM runs WHERE parent = :n AND parent_position = :position"
    return tx.row(RunRow, sql, n=n, position=position)


def cancel_cause(tx: Transaction, n: int) -> CancelCause | None:
    cause = tx.value("SELECT cancel_cause FROM runs WHERE n = :n", n=n)
    return None if cause is None else CancelCause(cause)


def next_deadline(tx: Transaction) -> float | None:
    deadline: float | None = tx.value(f"SELECT deadline {_WITH_DEADLINE} ORDER BY deadline LIMIT 1")
    return deadline


def overdue(tx: Transaction, limit: int) -> list[int]:
    sql = f"SELECT n {_WITH_DEADLINE} AND deadline <= :now ORDER BY deadline LIMIT :limit"
    return tx.column(sql, now=tx.now, limit=limit)


def detail(tx: Transaction, n: int) -> Any:
    """Returns what `resume` needs to know of a failure or a history mismatch."""
    return json.loads(tx.value("SELECT detail FROM runs WHERE n = :n", n=n) or "null")


def _set(tx: Transaction, n: int, assignments: str, /, **params: Any) -> None:
    tx.execute_deferred(f"UPDATE runs SET {assignments} WHERE n = :n", n=n, **params)


def create(
    tx: Transaction, batch: Sequence[Submission], parent: RunRow | None, position: int | None
) -> list[tuple[RunRow, str]]:
    """Returns the new runs in order, each with its arguments as they are stored."""
    rows = [_new_row(tx, new, parent, position) for new in batch]
    if len(rows) == 1:
        made = tx.rows(RunRow, _INSERT, **rows[0])
    else:
        tx.insert_many(_INSERT_MANY, [tuple(map(row.get, _INSERT_NAMES)) for row in rows])
        made = tx.rows(RunRow, _WITH_IDS, ids=json.dumps([row["id"] for row in rows]))
    return [(run, _complete(tx, run, new, row["arguments"])) for run, new, row in zip(made, batch, rows, strict=True)]


def _new_row(tx: Transaction, new: Submission, parent: RunRow | None, position: int | None) -> dict[str, Any]:
    arguments = large_values.joined(new.arguments) if large_values.are_small(new.arguments) else ""
    return dict(  # noqa: C408
        id=new.id or ids.random_id("run"),
        app=new.app,
        name=short_name(new.definition),
        definition=new.definition,
        kind=new.kind,
        key=new.key,
        root=parent and parent.root,
        parent=parent and parent.n,
        position=position,
        calls=0 if new.kind == JobKind.WORKFLOW else 1,  # a step or an effect is its own run's only call
        held=parent and parent.held,
        rerun_of=new.rerun_of,
        remote=int(new.remote),
        on_interrupt=new.on_interrupt,
        owner=new.owner,
        takeup=new.takeup,
        host=new.host,
        local=int(new.local),
        priority=new.priority,
        fingerprint=new.fingerprint,
        now=tx.now,
        deadline=None if new.deadline is None else tx.now + new.deadline,
        arguments=arguments,
        limit_group=new.limit_group,
        trace=new.trace,
    )


def _complete(tx: Transaction, run: RunRow, new: Submission, arguments: str) -> str:
    if new.deadline is not None:
        tx.emit(events.RUN_HAS_DEADLINE, run.n)
    if not arguments:  # a large value is stored under the run's number, which is known only now
        arguments = large_values.store_arguments(tx, run.n, new.arguments)
        _set(tx, run.n, "arguments = :arguments", arguments=arguments)
    tx.emit(events.RUN_CREATED, run.n)
    return arguments


def bind_to_code(tx: Transaction, n: int, kind: JobKind, on_interrupt: InterruptPolicy, arguments: str) -> RunRow:
    """Gives a run that was submitted without its job's code what only that code knows."""
    _set(
        tx,
        n,
        """remote = 0, kind = :kind, calls = :calls, on_interrupt = :on_interrupt, arguments = :arguments,
            version = version + 1""",
        kind=kind,
        calls=0 if kind == JobKind.WORKFLOW else 1,
        on_interrupt=on_interrupt,
        arguments=arguments,
    )
    return get(tx, n)


def take_history(tx: Transaction, n: int, old: int, calls: int) -> None:
    """Lets a rerun's replay see the calls that were copied from the run `old` as that run's replay saw them."""
    assignments = """calls = :calls, copied_calls = :calls, (version, cleared_calls, resumed_after, continued_at) = (
        SELECT version + 1, cleared_calls, resumed_after, COALESCE(continued_at, created_at)
        FROM runs WHERE n = :old)"""
    _set(tx, n, assignments, calls=calls, old=old)


def end(tx: Transaction, run: RunRow, state: RunState, outcome: str | None, detail: Any = None) -> None:
    """`outcome` is the result if the run succeeded, and otherwise the error."""
    result, error = (outcome, None) if state == RunState.SUCCEEDED else (None, outcome)
    _set(
        tx,
        run.n,
        """state = :state, result = :result, error = :error, detail = :detail, ended_at = :now, held = NULL,
            held_because = NULL, deadline = NULL, version = version + 1""",
        state=state,
        result=result and large_values.store(tx, run.n, result),
        error=error,
        detail=detail and json.dumps(detail),
        now=tx.now,
    )
    _note_end(tx, run, state)
    if state == RunState.FAILED and run.parent is None:
        tx.emit(events.RUN_FAILED, run.n, (run, error))


def succeed_if_unchanged(tx: Transaction, run: RunRow, result: str) -> None:
    """Counts the outcome of a run's only step, and ends the run. Raises `VersionConflict` if the run has changed."""
    tx.execute_guarded(
        """UPDATE runs SET state = 'succeeded', result = :result, ended_at = :now, deadline = NULL,
            version = version + 2
        WHERE n = :n AND version = :version""",
        n=run.n,
        version=run.version,
        result=large_values.store(tx, run.n, result),
        now=tx.now,
    )
    _note_end(tx, run, RunState.SUCCEEDED)


def _note_end(tx: Transaction, run: RunRow, state: RunState) -> None:
    if run.limit_group is not None:
        tx.marks.add((run.limit_group, run.n))
    tx.emit(events.RUN_ENDED, run.n, (run, state))


def reopen(tx: Transaction, n: int) -> RunRow:
    _set(
        tx,
        n,
        """state = 'open', error = NULL, detail = NULL, ended_at = NULL, owner = NULL, cancel_order = NULL,
            dismissed = 0, resumed_after = version, epoch = epoch + 1, version = version + 1""",
    )
    tx.emit(events.RUN_REOPENED, n)
    return get(tx, n)


def dismiss_failure(tx: Transaction, n: int) -> None:
    _set(tx, n, "dismissed = 1")


def request_cancel(tx: Transaction, n: int) -> None:
    _set(tx, n, "cancel_order = version + 1, deadline = NULL, version = version + 1")
    tx.emit(events.RUN_CANCELLING, n)


def set_cancel_cause(tx: Transaction, n: int, cause: CancelCause) -> None:
    _set(tx, n, "cancel_cause = :cause", cause=cause)


def start_over(tx: Transaction, n: int, arguments: str) -> None:
    """Gives the run new arguments and no history. Its key still stands for the arguments that it was submitted with."""
    _set(
        tx,
        n,
        """arguments = :arguments, cleared_calls = calls, continued_at = :now, resumed_after = NULL, progress = NULL,
            detail = NULL, warning = NULL, epoch = epoch + 1, version = version + 1""",
        arguments=arguments,
        now=tx.now,
    )
    tx.emit(events.RUN_CONTINUED, n)


def detach_children(tx: Transaction, n: int) -> None:
    """Makes each of the run's children, which have all ended, the root of a tree that is pruned by itself.

    The run has handled any failure among them, so none needs a person.
    """
    for child in tx.column("SELECT n FROM runs WHERE parent = :n", n=n):
        below = json.dumps([each.n for each in subtree(tx, child)[1:]])
        tx.execute(f"UPDATE runs SET root = :child WHERE {_LISTED}", child=child, runs=below)
        _set(tx, child, "root = NULL, parent = NULL, parent_position = NULL, on_interrupt = 'abandon', dismissed = 1")


def hold_tree(tx: Transaction, root: int, reason: HoldReason, because: str) -> list[int]:
    """Returns the runs that this held. An earlier hold keeps its reason, unless the run is abandoned now."""
    held = tx.column(
        f"""UPDATE runs SET held = :reason, held_because = :because, version = version + 1
        WHERE {_OPEN_IN_TREE} AND (held IS NULL OR :reason = 'abandoned') RETURNING n""",
        root=root,
        reason=reason,
        because=storable(because),
    )
    for n in held:
        tx.emit(events.RUN_HELD, n)
    return held


def release(tx: Transaction, n: int) -> None:
    _set(tx, n, "held = NULL, held_because = NULL, resumes = resumes + 1, version = version + 1")
    tx.emit(events.RUN_RELEASED, n)


def count_resume(tx: Transaction, n: int) -> None:
    _set(tx, n, "resumes = resumes + 1")


def clear_holds(tx: Transaction, reasons: Iterable[HoldReason]) -> None:
    """Clears these holds in every run, for a caller that holds the runs again with another reason."""
    tx.execute_many("UPDATE runs SET held = NULL WHERE held = ?", [(reason,) for reason in reasons])


def set_owner(tx: Transaction, n: int, owner: int | None) -> None:
    _set(tx, n, "owner = :owner, version = version + 1", owner=owner)


def mark_awaited(tx: Transaction, n: int) -> None:
    """The new version keeps the fast path from ending the run with a row that it read before this."""
    _set(tx, n, "awaited = 1, version = version + 1")


def set_limit_group(tx: Transaction, n: int, group: str) -> None:
    """The new version keeps the fast path from ending the run with a row that it read before this."""
    _set(tx, n, "limit_group = :id, version = version + 1", id=group)


def forbid_takeup(tx: Transaction, n: int) -> None:
    """From now on, an equal foreground call starts a new run in place of taking this one up."""
    tx.execute_deferred("UPDATE runs SET takeup = NULL WHERE n = :n AND takeup IS NOT NULL", n=n)


def next_order(tx: Transaction, n: int, count: int = 1) -> int:
    """Raises the version, and returns it as the place of a new outcome or signal, or of the last of `count`."""
    return int(tx.value("UPDATE runs SET version = version + :count WHERE n = :n RETURNING version", n=n, count=count))


def mark_racing(tx: Transaction, run: RunRow) -> RunRow:
    _set(tx, run.n, "racing = 1")
    return run._replace(racing=True)


def set_trace(tx: Transaction, run: RunRow, trace: str) -> RunRow:
    _set(tx, run.n, "trace = :trace", trace=trace)
    return run._replace(trace=trace)


def join_trace(tx: Transaction, n: int, trace: str) -> str | None:
    """Gives the run this trace unless it has one, and returns the one that it has."""
    sql = "UPDATE runs SET trace = COALESCE(trace, :trace) WHERE n = :n RETURNING trace"
    stored: str | None = tx.value(sql, n=n, trace=trace)
    return stored


def set_calls(tx: Transaction, n: int, calls: int) -> None:
    _set(tx, n, "calls = :calls", calls=calls)


def advance_if_unchanged(tx: Transaction, n: int, version: int, calls: int, new_calls: int) -> None:
    """Counts one outcome and some new calls. Raises `VersionConflict` unless the run has this `version` and `calls`."""
    tx.execute_guarded(
        """UPDATE runs SET version = version + 1, calls = calls + :new_calls
        WHERE n = :n AND version = :version AND calls = :calls""",
        n=n,
        version=version,
        calls=calls,
        new_calls=new_calls,
    )


def begin_if_unchanged(tx: Transaction, n: int, version: int, calls: int) -> None:
    """Counts the run's first calls. Raises `VersionConflict` unless it has this `version`, and has made no call."""
    sql = "UPDATE runs SET calls = :calls WHERE n = :n AND version = :version AND calls = 0"
    tx.execute_guarded(sql, n=n, version=version, calls=calls)


def start_epoch(tx: Transaction, n: int) -> None:
    """Makes workers drop their cached coroutines, because recorded history has changed."""
    _set(tx, n, "epoch = epoch + 1, version = version + 1")


def set_detail(tx: Transaction, n: int, detail: Any) -> None:
    _set(tx, n, "detail = :detail", detail=detail and json.dumps(detail))


def set_progress(tx: Transaction, n: int, position: int, progress: Mapping[str, Any]) -> None:
    _set(tx, n, "progress = :progress, progress_of = :position", progress=json.dumps(progress), position=position)


def set_warning(tx: Transaction, n: int, warning: str) -> None:
    """Notes what a worker saw wrong with the workflow's code. The run's status shows it until the run ends."""
    _set(tx, n, "warning = :warning", warning=storable(warning))


def require_newer_shape(tx: Transaction, n: int, than: int) -> None:
    _set(tx, n, "outdated_shape = :shape", shape=than)


def waive_shapes(tx: Transaction, n: int) -> None:
    """Lets older code take this run's values, until a shape appears that is newer than all present ones."""
    _set(
        tx, n, "waived_shape = (SELECT COALESCE(MAX(id), 0) FROM shapes), outdated_shape = NULL, version = version + 1"
    )


def condemn(tx: Transaction, numbers: list[int]) -> None:
    """Makes `resume` refuse runs that are about to be pruned. With half a history, one would repeat effects."""
    sql = f"UPDATE runs SET on_interrupt = 'abandon', key = NULL, takeup = NULL WHERE {_LISTED}"
    tx.execute(sql, runs=json.dumps(numbers))


def truncate_calls(tx: Transaction, numbers: list[int], calls: int) -> None:
    """Keeps the count of calls true while a prune deletes a long history in parts."""
    sql = f"UPDATE runs SET calls = :calls WHERE {_LISTED} AND calls > :calls"
    tx.execute(sql, runs=json.dumps(numbers), calls=calls)
