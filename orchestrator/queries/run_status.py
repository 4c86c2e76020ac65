"""How runs stand. An open run's state is worked out from its tasks and from who is alive, so it is never stale."""

from __future__ import annotations

import json
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

from orchestrator.errors import InvalidInput
from orchestrator.ledger import generations, large_values, operations, runs
from orchestrator.queries.records import ENDED, RUN_STATES, ErrorInfo, Progress, RunStatus, moment
from orchestrator.storage.database import Ledger, Transaction
from orchestrator.storage.rows import Row
from orchestrator.values import readable

NEWER_CODE = "newer code"

_SELECT = """
    SELECT n, id, app, name, state, held, held_because, owner, cancel_order, progress, result, error, created_at,
        ended_at, key, (SELECT id FROM runs p WHERE p.n = runs.parent), on_interrupt, COALESCE(root, n), warning
    FROM runs"""
_BLOCKED = """
    SELECT t.run, r.parent, t.blocked, t.detail, r.id, o.id, o.attempt, o.state = 'uncertain'
    FROM tasks t JOIN runs r ON r.n = t.run LEFT JOIN operations o ON o.run = t.run AND o.position = t.position
    WHERE t.blocked IS NOT NULL AND r.ended_at IS NULL"""
_STARTABLE = """EXISTS (SELECT 1 FROM tasks t WHERE t.run = runs.n AND t.kind <> 'reconcile' AND t.state <> 'parked'
    AND COALESCE(t.due, 0) <= :now AND COALESCE(t.cause, '') <> 'newer_code')"""
# Each is cheap, and wider than its state; `StatusReader._status` has the last word.
_CANDIDATES = {
    "blocked": "n IN (SELECT value FROM NUMBERS(:blocked) AS b)",
    "running": "n IN (SELECT run FROM tasks WHERE state = 'claimed')",
    "interrupted": """n IN (SELECT run FROM tasks WHERE state = 'claimed' UNION SELECT run FROM tasks
        WHERE cause = 'interrupted' UNION SELECT n FROM runs WHERE owner IS NOT NULL
        UNION SELECT n FROM runs WHERE held IS NOT NULL)""",
    "cancelling": "state = 'open' AND cancel_order IS NOT NULL",
    "queued": f"state = 'open' AND {_STARTABLE}",
    "waiting": f"state = 'open' AND NOT {_STARTABLE}",
    "held": "held IS NOT NULL",
    **{state: f"state = '{state}'" for state in ENDED},
}


class Block(NamedTuple):
    reason: str
    detail: str | None
    run_id: str  # of the run that has the blocked task, which may be a descendant
    operation: str | None
    attempt: int | None
    uncertain: bool | None  # whether that operation is


def error_info(text: str | None) -> ErrorInfo | None:
    return None if text is None else ErrorInfo(**json.loads(text))


class StatusReader:
    """The states of runs in one snapshot."""

    def __init__(self, tx: Transaction, ledger: Ledger, whole: bool = True) -> None:
        """Unless `whole`, a note stands in for each long value."""
        self.tx = tx
        self.ledger = ledger
        self._whole = whole
        self._blocks_by_tree: dict[int, dict[int, Block]] = {}

    def value(self, text: str | None) -> Any:
        if text is None:
            return None
        return readable(large_values.whole(self.tx, text) if self._whole else large_values.abridged(text))

    @cached_property
    def living(self) -> set[int]:
        return generations.living(self.tx, self.ledger)

    @cached_property
    def _claims(self) -> dict[int, list[tuple[int, str]]]:
        claims: dict[int, list[tuple[int, str]]] = {}
        for run, generation, kind in self.tx.all("SELECT run, generation, kind FROM tasks WHERE state = 'claimed'"):
            claims.setdefault(run, []).append((generation, kind))
        return claims

    @cached_property
    def blocks(self) -> dict[int, Block]:
        """Every blocked run."""
        return self._blocks_of(self.tx.all(_BLOCKED))

    def _block(self, n: int, root: int) -> Block | None:
        """It looks at this run's tree alone, since an outage may have blocked thousands of others."""
        if root not in self._blocks_by_tree:
            self._blocks_by_tree[root] = self._blocks_of(self.tx.all(f"{_BLOCKED} AND t.root = :root", root=root))
        return self._blocks_by_tree[root].get(n)

    def _blocks_of(self, rows: list[Row]) -> dict[int, Block]:
        """A blocked child blocks its ancestors."""
        rows.sort(key=lambda row: bool(row[-1]))  # so that an uncertain operation is what shows
        blocks = {row[0]: Block._make(row[2:]) for row in rows}
        for n, parent, *_ in rows:
            while parent is not None and parent not in blocks:
                blocks[parent] = blocks[n]
                parent = self.tx.value("SELECT parent FROM runs WHERE n = :n", n=parent)
        return blocks

    def of(self, n: int) -> RunStatus:
        row = self.tx.one(_SELECT + " WHERE n = :n", n=n)
        if row is None:
            raise runs.not_found("of that id any more: it was pruned")
        return self._status(row)

    def _status(self, row: Row) -> RunStatus:
        n, id, app, name, state, held, because, owner, cancel_order, progress, result, error = row[:12]
        created_at, ended_at, key, parent, on_interrupt, root, warning = row[12:]
        block = waiting_for = None
        unreadable = None  # why a worker has left it to newer code
        if state == "open":
            block = self._block(n, root)
            state, waiting_for = ("blocked", None) if block else self._open_state(n, held, owner, cancel_order)
            if waiting_for == NEWER_CODE or state == "cancelling":
                unreadable = self.tx.value("SELECT MAX(detail) FROM tasks WHERE run = :n AND cause = 'newer_code'", n=n)
            if state == "interrupted" and not held and on_interrupt != "resume" and self._is_orphaned(n, owner):
                # What the next sweep will record.
                held, because = "abandoned" if on_interrupt == "abandon" else "interrupted", "it was interrupted"
        commands = _next_commands(id, state, held, block, on_interrupt == "abandon" or parent is not None)
        return RunStatus(
            id=id,
            app=app,
            name=name,
            state=state,
            reason=block.reason if block else None,
            held=held is not None,
            waiting_for=waiting_for,
            progress=None if progress is None else Progress(**json.loads(progress)),
            result=self.value(result),
            error=error_info(error),
            created_at=moment(created_at),
            ended_at=None if ended_at is None else moment(ended_at),
            key=key,
            parent=parent,
            detail=block.detail if block else because or unreadable or (warning if ended_at is None else None),
            next=commands or ([f"orchestrator resume {id} --drop-unknown"] if unreadable else []),
        )

    def _is_orphaned(self, n: int, owner: int | None) -> bool:
        holders = [generation for generation, _ in self._claims.get(n, ())]
        return any(each not in self.living for each in (holders if owner is None else [owner, *holders]))

    def _open_state(self, n: int, held: str | None, owner: int | None, cancel: int | None) -> tuple[str, str | None]:
        if cancel is not None:
            return "cancelling", None
        if self._is_orphaned(n, owner) or held in ("interrupted", "abandoned", "ctrl_c", "step"):
            return "interrupted", None
        if any(kind != "reconcile" for _, kind in self._claims.get(n, ())):
            return "running", None
        if self.tx.one("SELECT 1 FROM tasks WHERE run = :n AND cause = 'interrupted' LIMIT 1", n=n):
            return "interrupted", None
        tasks = self.tx.all("SELECT kind, state, cause, due FROM tasks WHERE run = :n LIMIT 1000", n=n)
        if any(
            kind != "reconcile" and state != "parked" and cause != "newer_code" and (due or 0) <= self.tx.now
            for kind, state, cause, due in tasks
        ):
            return "queued", None
        if any(cause == "newer_code" for _, _, cause, _ in tasks):
            return "waiting", NEWER_CODE
        if any(kind == "reconcile" for kind, *_ in tasks):
            return "waiting", "reconciliation"
        signals = self.tx.all("SELECT DISTINCT signal FROM waits WHERE run = :n AND signal IS NOT NULL LIMIT 5", n=n)
        if signals:
            return "waiting", "signal " + ", ".join(name for (name,) in signals)
        child = self.tx.value("SELECT id FROM runs WHERE parent = :n AND ended_at IS NULL LIMIT 1", n=n)
        if child is not None:
            return "waiting", f"child {child}"
        due, cause = min(((due, cause) for _, _, cause, due in tasks if due is not None), default=(None, None))
        if due is None:
            return "queued", None
        return "waiting", f"timer ({cause}) until {moment(due).isoformat(timespec='seconds')}"

    def search(
        self,
        state: str | None = None,
        *,
        app: str | None = None,
        name: str | None = None,
        key: str | None = None,
        text: str | None = None,
        before: int | None = None,
        page: int = 200,
    ) -> Iterator[tuple[int, RunStatus]]:
        """Runs with their numbers, newest first. `state` may be "held"; `text` is part of an id, a name or a key."""
        if state is not None and state not in _CANDIDATES:
            raise InvalidInput(f"there is no state {state!r}", f"The states are: {', '.join(RUN_STATES)}.")
        given = {"app": app, "name": name, "key": key}
        conditions = ["n < :before", *(f"{column} = :{column}" for column in given if given[column] is not None)]
        if state is not None:
            conditions.append(_CANDIDATES[state])
        if text:
            conditions.append("LOWER(id || ' ' || name || ' ' || COALESCE(key, '')) LIKE LOWER(:text) ESCAPE '!'")
            text = "%" + text.replace("!", "!!").replace("%", "!%").replace("_", "!_") + "%"
        blocked = json.dumps(list(self.blocks)) if state == "blocked" else None
        sql = f"{_SELECT} WHERE {' AND '.join(conditions)} ORDER BY n DESC LIMIT :page"
        before = before or 2**62
        while True:
            rows = self.tx.all(sql, **given, text=text, blocked=blocked, now=self.tx.now, before=before, page=page)
            for row in rows:
                status = self._status(row)
                if state in (None, "held", status.state):
                    yield row[0], status
            if len(rows) < page:
                return
            before = rows[-1][0]


def _next_commands(id: str, state: str, held: str | None, block: Block | None, cannot_resume: bool) -> list[str]:
    resume = f"orchestrator resume {id if block is None else block.run_id}"
    if block is not None:
        if block.uncertain or block.reason in ("uncertain_operation", "missing_result"):
            # A crash loop may be in the operation's reconciler.
            lacks_only_result = not block.uncertain and block.reason == "missing_result"
            return operations.resolve_commands(block.operation or "", block.attempt or 0, lacks_only_result)
        return {
            "history_mismatch": [f"{resume} --treat-as same", f"{resume} --treat-as new"],
            "incompatible_checkpoint": [f"{resume} --drop-checkpoint"],
            "crash_loop": [resume],
        }[block.reason]
    if held == "abandoned":
        return [f"orchestrator cancel {id}"]
    return [resume] if held or (state == "failed" and not cannot_resume) else []
