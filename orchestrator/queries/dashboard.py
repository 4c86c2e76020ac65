"""The queries that only the dashboard makes. It repeats them every few seconds, so none may read every step.

This module imports SQLAlchemy, which is slow to load, so the command line must not import it. Writing `column + 0`
stops the planner from using that column's index, where following the index would read a whole table.
"""

import json
import re
from collections.abc import Callable, Iterable
from itertools import islice
from typing import Any, NamedTuple

import sqlalchemy as sa

from orchestrator.ledger import generations, large_values, operations, runs
from orchestrator.ledger.generations import GenerationRow
from orchestrator.ledger.history import TIMER
from orchestrator.ledger.reports import LogLine
from orchestrator.ledger.states import BlockReason, CallKind, OperationState, ReportedState, RunState, StepState
from orchestrator.queries import run_details
from orchestrator.queries.records import OperationInfo, RunStatus
from orchestrator.queries.run_status import COLUMNS, NO_BOUND, StatusReader, StatusRow
from orchestrator.storage import schema
from orchestrator.storage.database import Ledger, Transaction
from orchestrator.storage.expressions import inline
from orchestrator.values import readable

_PREVIEW_LENGTH = 2_000
_MOST_PREVIEWS = 50
_run, _step, _operation, _log = schema.runs.c, schema.steps.c, schema.operations.c, schema.logs.c


class PreviewReader(StatusReader):
    """Gives the beginning of each of the first few long values, and a note in place of the others."""

    def __init__(self, tx: Transaction, ledger: Ledger) -> None:
        super().__init__(tx, ledger, whole=False)
        self._previews: dict[str, str] = {}

    def value(self, text: str | None) -> Any:
        return text and readable(large_values.abridged(large_values.REFERENCE.sub(self._preview, text)))

    def _preview(self, reference: re.Match[str]) -> str:
        digest = reference[1]
        if digest not in self._previews and len(self._previews) < _MOST_PREVIEWS:
            sql = f"SELECT SUBSTR(body, 1, {_PREVIEW_LENGTH + 1}) FROM large_values WHERE hash = :hash"
            body = self.tx.value(sql, hash=digest)
            is_whole = len(body) <= _PREVIEW_LENGTH
            self._previews[digest] = body if is_whole else json.dumps(body.lstrip('"') + "… (shortened)")
        return self._previews.get(digest, reference[0])


class OperationKey(NamedTuple):
    id: str
    run: int
    position: int


class Needs(NamedTuple):
    """What needs a person: the newest few of each kind, and the totals of the first three kinds."""

    uncertain: list[OperationInfo]
    blocked: list[RunStatus]
    held: list[RunStatus]
    failed: list[RunStatus]
    totals: dict[str, int]


class Bucket(NamedTuple):
    start: float
    ended: int
    failed: int


class Wait(NamedTuple):
    position: int
    state: StepState
    definition: str
    created_at: float
    ended_at: float | None

    @property
    def name(self) -> str:
        return "timeout" if self.definition == TIMER else "wait_for_signal" if self.signal else "sleep"

    @property
    def signal(self) -> str:
        """The signal's name. It is empty for a sleep."""
        return self.definition.partition(" ")[2]


def run_list(
    statuses: StatusReader, state: str | None, text: str, before: int | None, limit: int
) -> list[tuple[int, RunStatus]]:
    """Returns each run's number and status, newest first. `text` is part of an id, a name or a key."""
    condition, params = statuses.candidates(state)
    query = sa.select(sa.text(COLUMNS)).where(sa.text(condition)).params(params).order_by(_run.n.desc()).limit(limit)
    if text:
        searched = _run.id + " " + _run.name + " " + sa.func.coalesce(_run.key, "")
        query = query.where(searched.icontains(text, autoescape=True))
    found = statuses.in_state(
        state, limit, lambda n: statuses.tx.rows(StatusRow, query.where(_run.n < n)), before or NO_BOUND
    )
    return list(islice(found, limit))


def operation_list(
    tx: Transaction, state: str | None, limit: int, before: tuple[int, int] | None = None
) -> list[OperationKey]:
    """Returns operations, newest first. `before` is a run's number and a position."""
    query, run = sa.select(_operation.id, _operation.run, _operation.position), _operation.run + 0
    if state in (OperationState.PREPARED, OperationState.UNCERTAIN):
        query = query.where(sa.text(operations.IS_OPEN))  # few are open, so find those and then sort them
    else:
        run = _operation.run
    if state:
        query = query.where(_operation.state == inline(state))
    if before:
        query = query.where(sa.tuple_(run, _operation.position) < before)
    return tx.rows(OperationKey, query.order_by(run.desc(), _operation.position.desc()).limit(limit))


def log_tail(tx: Transaction, n: int, before: int | None, limit: int) -> list[LogLine]:
    """Returns the last lines that a run and its descendants logged before the line `before`, oldest first."""
    tree = sa.select(_run.n).where(_run.n == n).cte("tree", recursive=True)
    tree = tree.union_all(sa.select(_run.n).where(_run.parent == tree.c.n))
    ids = sa.select(_log.id).where(_log.run.in_(sa.select(tree)), _log.id + 0 < (before or NO_BOUND))
    tail = ids.order_by((_log.id + 0).desc()).limit(limit).subquery()
    query = sa.select(_log.id, _run.id, _step.definition, _log.attempt, _log.at, _log.level, _log.message, _step.label)
    query = query.select_from(schema.logs.join(schema.steps).join(schema.runs).join(tail, tail.c.id == _log.id))
    lines = tx.rows(LogLine, query.order_by(_log.id))
    return [line._replace(step=runs.short_name(line.step)) for line in lines]


def needs(statuses: StatusReader, limit: int, superseded: Callable[[Transaction], Iterable[str]]) -> Needs:
    """Lists each problem once: an uncertain operation stands for its run, and a blocked child for its ancestors.

    `superseded` gives the ids of held runs that nobody needs to resume.
    """
    tx, blocks = statuses.tx, statuses.blocks
    uncertain = [each.id for each in operation_list(tx, OperationState.UNCERTAIN, limit)]
    blocked = {block.run for block in blocks.values() if block.reason != BlockReason.UNCERTAIN_OPERATION}
    # A hold covers a whole tree, so its root stands for it.
    rows = tx.all("SELECT id, n, state, parent FROM runs WHERE held IS NOT NULL")
    roots = {id: n for id, n, state, parent in rows if state == RunState.OPEN and parent is None}
    # A run that its `on_interrupt` holds is held from the time of the crash, even if no worker has recorded that yet.
    interrupted = islice(statuses.search(ReportedState.INTERRUPTED, page=50), 50)
    roots |= {run.id: n for n, run in interrupted if run.held and not run.parent}
    held = {roots[id] for id in roots.keys() - (superseded(tx) if roots else ())} - blocks.keys()
    failed = sa.select(_run.n).where(_run.state == inline(RunState.FAILED), _run.parent.is_(None))
    count = tx.value(f"SELECT COUNT(*) FROM operations WHERE {operations.IS_OPEN} AND state = 'uncertain'")
    return Needs(
        uncertain=run_details.operations_by_id(statuses, uncertain)[::-1],
        blocked=[statuses.of(n) for n in sorted(blocked, reverse=True)[:limit]],
        held=[statuses.of(n) for n in sorted(held, reverse=True)[:limit]],
        failed=[statuses.of(n) for n in tx.column(failed.order_by(_run.n.desc()).limit(limit))],
        totals={"uncertain": count, "blocked": len(blocked), "held": len(held)},
    )


def under_way(statuses: StatusReader, limit: int) -> list[RunStatus]:
    """Returns open runs that need no person: first those that are claimed or were interrupted, then the newest."""
    busy = "SELECT run + 0 FROM tasks WHERE state = 'claimed' UNION SELECT run FROM tasks WHERE cause = 'interrupted'"
    numbers = statuses.tx.column(f"{busy} ORDER BY 1 LIMIT :limit", limit=limit)
    newest = sa.select(_run.n).where(_run.state == inline(RunState.OPEN)).order_by(_run.n.desc()).limit(limit)
    found = map(statuses.of, dict.fromkeys(numbers + statuses.tx.column(newest)))
    return [run for run in found if run.state != ReportedState.BLOCKED and not run.held]


def run_counts(tx: Transaction) -> dict[RunState, int]:
    return dict.fromkeys(RunState, 0) | dict(tx.all("SELECT state, COUNT(*) FROM runs GROUP BY state"))


def seconds_since_a_run_ended(tx: Transaction) -> float:
    return tx.now - (tx.value("SELECT MAX(ended_at) FROM runs WHERE ended_at IS NOT NULL") or tx.now)


def throughput(tx: Transaction, width: int, count: int) -> list[Bucket]:
    """Counts the runs that ended in each of the last `count` periods of `width` seconds, the current one included."""
    first = (int(tx.now) // width - count + 1) * width
    starts = [first + index * width for index in range(count)]
    sql = f"""SELECT b.value, (SELECT COUNT(*) FROM runs WHERE ended_at >= b.value AND ended_at < b.value + {width:d})
        FROM NUMBERS(:starts) AS b"""
    ended: dict[int, int] = dict(tx.all(sql, starts=json.dumps(starts)))
    seconds = "CAST(ended_at AS BIGINT)" if tx.dialect == "sqlite" else "CAST(FLOOR(ended_at) AS BIGINT)"
    sql = f"""SELECT {seconds} / {width:d} * {width:d}, COUNT(*) FROM runs
        WHERE state = 'failed' AND ended_at + 0 >= :first GROUP BY 1"""
    failed: dict[int, int] = dict(tx.all(sql, first=first))
    return [Bucket(start, ended[start], failed.get(start, 0)) for start in starts]


def unanswered(statuses: StatusReader, n: int, limit: int) -> list[OperationInfo]:
    """Returns the operations of a run and its descendants that lack an outcome or a result, and are not running."""
    rows = statuses.tx.all(
        f"""WITH RECURSIVE above(id, run, position, at) AS (
            SELECT id, run, position, run FROM (
                SELECT id, run, position FROM operations WHERE {operations.IS_OPEN}
                UNION SELECT o.id, o.run, o.position FROM tasks t
                JOIN operations o ON o.run = t.run AND o.position = t.position WHERE t.blocked = 'missing_result'
            ) incomplete
            UNION ALL SELECT a.id, a.run, a.position, r.parent FROM above a JOIN runs r ON r.n = a.at
            WHERE r.parent IS NOT NULL
        ) SELECT a.id, t.kind = 'step' AND t.blocked IS NULL, t.generation FROM above a
        LEFT JOIN tasks t ON t.run = a.run AND t.position = a.position WHERE a.at = :n ORDER BY a.run, a.position""",
        n=n,
    )
    ids = [id for id, runnable, generation in rows if not runnable or generation not in {None, *statuses.living}]
    return run_details.operations_by_id(statuses, ids[:limit])


def current_position(tx: Transaction, run: runs.RunRow) -> int:
    """Returns the position of the call that the run has reached, or at which it failed. Otherwise it returns 1."""
    if position := tx.value("SELECT MIN(position) FROM tasks WHERE run = :n AND position > 0", n=run.n):
        return int(position)
    if run.state == RunState.FAILED and (detail := runs.detail(tx, run.n)) is not None:
        return int(min(detail.get("retry") or [run.calls or 1]))
    return max(run.calls, 1) if run.state == RunState.OPEN else 1


def waits(tx: Transaction, n: int, first: int, last: int) -> list[Wait]:
    """Returns the run's sleeps and waits from position `first` to `last`, without timeouts that were not needed."""
    query = sa.select(*_step[Wait._fields]).where(_step.run == n, _step.position.between(first, last))
    query = query.where(sa.or_(_step.definition != TIMER, _step.state != StepState.DROPPED.value))
    return tx.rows(Wait, query.where(_step.kind.in_([CallKind.SLEEP.value, CallKind.SIGNAL.value])))


def awaited_signals(tx: Transaction, n: int) -> list[str]:
    sql = "SELECT DISTINCT signal FROM waits WHERE run = :n AND signal IS NOT NULL ORDER BY 1 LIMIT 20"
    return tx.column(sql, n=n)


def generations_by_id(tx: Transaction, ids: set[int]) -> list[GenerationRow]:
    sql = f"{generations.SELECT} WHERE id IN (SELECT value FROM NUMBERS(:ids) AS g) ORDER BY id"
    return tx.rows(GenerationRow, sql, ids=json.dumps(list(ids)))
