"""Questions that only the dashboard asks. It asks every few seconds, so none of them walks the steps of a ledger.

`column + 0` keeps a planner off that column's index, where following it would mean walking a whole table.
"""

from __future__ import annotations

import json
import re
from itertools import islice
from typing import Any, NamedTuple

import sqlalchemy as sa

from orchestrator.ledger import generations, large_values, runs
from orchestrator.ledger.generations import GenerationRow
from orchestrator.ledger.operations import IS_OPEN
from orchestrator.ledger.reports import LogLine
from orchestrator.queries.records import ENDED, RunStatus
from orchestrator.queries.run_status import COLUMNS, NO_BOUND, StatusReader, StatusRow
from orchestrator.storage import expressions, schema
from orchestrator.storage.database import Ledger, Transaction
from orchestrator.values import readable

_PREVIEW = 2_000
_MOST_PREVIEWS = 50
_NO_BOUND = 2**62


class Previews(StatusReader):
    """A standing that gives the beginnings of the first few long values, and a note in place of the others."""

    def __init__(self, tx: Transaction, ledger: Ledger) -> None:
        super().__init__(tx, ledger, whole=False)
        self._previews: dict[str, str] = {}

    def value(self, text: str | None) -> Any:
        if text is None:
            return None
        return readable(large_values.abridged(large_values.REFERENCE.sub(self._preview, text)))

    def _preview(self, reference: re.Match[str]) -> str:
        digest = reference[1]
        if digest not in self._previews and len(self._previews) < _MOST_PREVIEWS:
            sql = f"SELECT SUBSTR(body, 1, {_PREVIEW + 1}) FROM large_values WHERE hash = :hash"
            body = self.tx.value(sql, hash=digest)
            self._previews[digest] = body if len(body) <= _PREVIEW else json.dumps(body.lstrip('"') + "… (shortened)")
        return self._previews.get(digest, reference[0])


class Bucket(NamedTuple):
    start: float
    ended: int
    failed: int


class Wait(NamedTuple):
    position: int
    state: str
    signal: str  # empty for a sleep
    created_at: float
    ended_at: float | None


def run_counts(tx: Transaction) -> dict[str, int]:
    """By stored state: "open", or one of the ended."""
    return dict.fromkeys(("open", *ENDED), 0) | dict(tx.all("SELECT state, COUNT(*) FROM runs GROUP BY state"))


def last_end(tx: Transaction) -> float | None:
    at: float | None = tx.value("SELECT MAX(ended_at) FROM runs WHERE ended_at IS NOT NULL")
    return at


def throughput(tx: Transaction, width: int, count: int) -> list[Bucket]:
    """The runs that ended in each of the last `count` spans of `width` seconds. The last span is still filling."""
    first = (int(tx.now) // width - count + 1) * width
    starts = [first + index * width for index in range(count)]
    ended: dict[int, int] = dict(
        tx.all(
            f"""SELECT b.value, (SELECT COUNT(*) FROM runs WHERE ended_at >= b.value AND ended_at < b.value + {width:d})
            FROM NUMBERS(:starts) AS b""",
            starts=json.dumps(starts),
        )
    )
    whole = "CAST(ended_at AS BIGINT)" if tx.dialect == "sqlite" else "CAST(FLOOR(ended_at) AS BIGINT)"
    failed: dict[int, int] = dict(
        tx.all(
            f"""SELECT {whole} / {width:d} * {width:d}, COUNT(*) FROM runs
            WHERE state = 'failed' AND ended_at + 0 >= :first GROUP BY 1""",
            first=first,
        )
    )
    return [Bucket(start, ended[start], failed.get(start, 0)) for start in starts]


def run_list(
    statuses: StatusReader, state: str | None, text: str, before: int | None, limit: int
) -> list[tuple[int, RunStatus]]:
    """Returns each run's number and status, newest first. `text` is part of an id, a name or a key."""
    condition, params = statuses.candidates(state)
    run = schema.runs.c
    query = sa.select(sa.text(COLUMNS)).where(sa.text(condition)).params(params).order_by(run.n.desc()).limit(limit)
    if text:
        searched = run.id + " " + run.name + " " + sa.func.coalesce(run.key, "")
        query = query.where(searched.icontains(text, autoescape=True))
    found = statuses.in_state(
        state, limit, lambda n: expressions.rows(statuses.tx, StatusRow, query.where(run.n < n)), before or NO_BOUND
    )
    return list(islice(found, limit))


def held_roots(tx: Transaction) -> list[int]:
    """A hold covers a whole tree, and its root stands for it."""
    rows = tx.all("SELECT n, state, parent FROM runs WHERE held IS NOT NULL")
    return [n for n, state, parent in rows if state == "open" and parent is None]


def failed_roots(tx: Transaction, limit: int) -> list[int]:
    """Newest first. A child's failure is its parent's business."""
    sql = "SELECT n FROM runs WHERE state = 'failed' AND parent IS NULL ORDER BY n DESC LIMIT :limit"
    return [n for (n,) in tx.all(sql, limit=limit)]


def open_runs(tx: Transaction, limit: int) -> list[int]:
    """Those that are claimed or were interrupted, oldest first; then the newest of the others."""
    busy = tx.all(
        """SELECT run + 0 FROM tasks WHERE state = 'claimed' UNION SELECT run FROM tasks WHERE cause = 'interrupted'
        ORDER BY 1 LIMIT :limit""",
        limit=limit,
    )
    newest = tx.all("SELECT n FROM runs WHERE state = 'open' ORDER BY n DESC LIMIT :limit", limit=limit)
    return list(dict.fromkeys(n for (n,) in busy + newest))


def count_uncertain(tx: Transaction) -> int:
    count: int = tx.value(f"SELECT COUNT(*) FROM operations WHERE {IS_OPEN} AND state = 'uncertain'")
    return count


def operation_places(
    tx: Transaction, state: str | None, before: tuple[int, int] | None, limit: int
) -> list[tuple[str, int, int]]:
    """Id, run and position, newest first, from the one before that run and position."""
    run, position = before or (_NO_BOUND, 0)
    where, order = "state = :state" if state else "1 = 1", "run"
    if state in ("prepared", "uncertain"):
        # Few are open, so sorting those beats walking all in order.
        where, order = f"{where} AND {IS_OPEN}", "run + 0"
    return tx.all(
        f"""SELECT id, run, position FROM operations WHERE {where} AND ({order}, position) < (:run, :position)
        ORDER BY {order} DESC, position DESC LIMIT :limit""",
        run=run,
        position=position,
        state=state,
        limit=limit,
    )


def unanswered(tx: Transaction, n: int, living: set[int], limit: int) -> list[str]:
    """The operations of a run and its descendants that lack an outcome or a result, and that no live worker is in."""
    rows = tx.all(
        f"""WITH RECURSIVE above(id, run, position, at) AS (
            SELECT id, run, position, run FROM (
                SELECT id, run, position FROM operations WHERE {IS_OPEN}
                UNION SELECT o.id, o.run, o.position FROM tasks t
                JOIN operations o ON o.run = t.run AND o.position = t.position WHERE t.blocked = 'missing_result'
            ) wanting
            UNION ALL SELECT a.id, a.run, a.position, r.parent FROM above a JOIN runs r ON r.n = a.at
            WHERE r.parent IS NOT NULL
        ) SELECT a.id, t.kind, t.generation, t.blocked FROM above a
        LEFT JOIN tasks t ON t.run = a.run AND t.position = a.position WHERE a.at = :n ORDER BY a.run, a.position""",
        n=n,
    )
    return [
        id
        for id, kind, generation, blocked in rows
        if kind != "step" or blocked or (generation is not None and generation not in living)
    ][:limit]


def frontier(tx: Transaction, n: int) -> int:
    """The position of the call where the run is, or failed. 1 for a run that has neither."""
    at = tx.value("SELECT MIN(position) FROM tasks WHERE run = :n AND position > 0", n=n)
    if at is not None:
        return int(at)
    state, calls, detail = tx.all("SELECT state, calls, detail FROM runs WHERE n = :n", n=n)[0]
    if state == "failed" and detail:
        return int(min(json.loads(detail).get("retry") or [calls or 1]))
    return max(calls, 1) if state == "open" else 1


def waits(tx: Transaction, n: int, first: int, last: int) -> list[Wait]:
    """The run's sleeps and waits for signals, in that range of positions."""
    rows = tx.all(
        """SELECT position, state, definition, created_at, ended_at FROM steps
        WHERE run = :n AND position >= :first AND position <= :last AND (kind = 'sleep' OR kind = 'signal')""",
        n=n,
        first=first,
        last=last,
    )
    return [Wait(position, state, name.partition(" ")[2], *times) for position, state, name, *times in rows]


def awaited_signals(tx: Transaction, n: int) -> list[str]:
    sql = "SELECT DISTINCT signal FROM waits WHERE run = :n AND signal IS NOT NULL ORDER BY 1 LIMIT 20"
    return [name for (name,) in tx.all(sql, n=n)]


def generations_numbered(tx: Transaction, numbers: set[int]) -> list[GenerationRow]:
    sql = f"{generations.SELECT} WHERE id IN (SELECT value FROM NUMBERS(:ids) AS g) ORDER BY id"
    return [GenerationRow._make(row) for row in tx.all(sql, ids=json.dumps(list(numbers)))]


def log_tail(tx: Transaction, n: int, before: int | None, limit: int) -> list[LogLine]:
    """The last lines of a run and its descendants before the line `before`, oldest first."""
    rows = tx.all(
        """WITH RECURSIVE below(m) AS (
            SELECT n FROM runs WHERE n = :n UNION ALL SELECT n FROM runs JOIN below ON parent = m
        ) SELECT l.id, r.id, s.definition, l.attempt, l.at, l.level, l.message FROM (
            SELECT id FROM logs WHERE run IN (SELECT m FROM below) AND id + 0 < :before
            ORDER BY id + 0 DESC LIMIT :limit
        ) tail JOIN logs l ON l.id = tail.id JOIN runs r ON r.n = l.run
        JOIN steps s ON s.run = l.run AND s.position = l.position ORDER BY l.id""",
        n=n,
        before=before or _NO_BOUND,
        limit=limit,
    )
    return [LogLine(id, run, runs.short_name(definition), *rest) for id, run, definition, *rest in rows]
