"""The invariants that `check` verifies beyond the schema's constraints, numbered as in docs/guarantees.md."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Sequence

from orchestrator.maintenance.hooks import Hooks
from orchestrator.storage.database import Ledger, Transaction

_SAME = "{0}.run = {1}.run AND {0}.position = {1}.position"
_TASK = f"EXISTS (SELECT 1 FROM tasks t WHERE {_SAME.format('t', 's')})"
_STEPS = "SELECT r.id, s.position FROM steps s JOIN runs r ON r.n = s.run"
_OPERATIONS = f"SELECT o.id, o.attempt FROM operations o JOIN steps s ON {_SAME.format('s', 'o')}"

# Each query finds rows that must not exist. Its columns fill the message.
_VIOLATIONS = {
    # 1. An accepted run is never lost.
    "{} is open, but nothing is queued for it and it waits for nothing": """
        SELECT id FROM runs r WHERE state = 'open' AND NOT EXISTS (SELECT 1 FROM tasks WHERE run = r.n)
        AND NOT EXISTS (SELECT 1 FROM waits WHERE run = r.n)
        AND NOT EXISTS (SELECT 1 FROM runs c WHERE c.parent = r.n AND c.ended_at IS NULL)""",
    "{}: step {} is open, but has no task": f"""
        {_STEPS} WHERE s.state = 'open' AND s.kind IN ('step', 'effect') AND NOT {_TASK}""",
    "{}: call {} waits for a child run that is not open": f"""
        {_STEPS} WHERE s.state = 'open' AND s.kind = 'child' AND NOT EXISTS (
            SELECT 1 FROM runs c WHERE c.parent = s.run AND c.parent_position = s.position AND c.ended_at IS NULL)""",
    "{} waits for {}, whose end will not reach it; cancel it, and start it anew": """
        SELECT r.id, p.needs FROM prerequisites p JOIN runs r ON r.n = p.run WHERE r.state = 'open'
        AND NOT EXISTS (SELECT 1 FROM runs a WHERE a.id = p.needs AND a.state = 'open' AND a.awaited = 1)""",
    "{} must wait for another run but does not, or waits for none": """
        SELECT r.id FROM tasks t JOIN runs r ON r.n = t.run
        WHERE (COALESCE(t.cause, '') = 'prerequisite') <> EXISTS (SELECT 1 FROM prerequisites WHERE run = r.n)""",
    "{} has ended, but still has a slot of {}": """
        SELECT r.id, s.limit_group FROM slots s JOIN runs r ON r.n = s.run WHERE r.state <> 'open'""",
    "{} is under way without a slot of {}": """
        SELECT id, limit_group FROM runs r WHERE state = 'open' AND kind = 'workflow' AND limit_group IS NOT NULL
        AND NOT EXISTS (SELECT 1 FROM slots WHERE run = r.n)
        AND NOT EXISTS (SELECT 1 FROM tasks WHERE run = r.n AND position = 0 AND limit_group = r.limit_group)
        AND NOT EXISTS (SELECT 1 FROM runs a WHERE (a.n = r.root OR a.root = r.root) AND a.n < r.n
            AND a.state = 'open' AND a.limit_group = r.limit_group)""",
    "{} has room, but nothing will admit the work that waits for it": """
        SELECT DISTINCT w.limit_group FROM (
            SELECT DISTINCT limit_group, lane FROM tasks WHERE limit_group IS NOT NULL AND cause = 'limit'
        ) AS w LEFT JOIN limit_groups g ON g.id = w.limit_group
        WHERE g.due IS NULL AND NOT EXISTS (
            SELECT 1 FROM tasks t WHERE t.limit_group = w.limit_group AND t.lane = w.lane
            AND (t.state IN ('ready', 'suspect') OR t.cause = 'paused'))
        AND (g.concurrency IS NULL OR g.concurrency > (SELECT COUNT(*) FROM slots WHERE limit_group = g.id)
            + (SELECT COUNT(*) FROM tasks WHERE limit_group = g.id AND state = 'claimed' AND kind = 'step'))""",
    "{} waits for a pause or an ancestor's slot, whose end will not reach it": """
        SELECT r.id FROM tasks t JOIN runs r ON r.n = t.run
        WHERE t.cause = 'paused' AND NOT EXISTS (SELECT 1 FROM pauses WHERE queue = '' AND definition = t.definition)
        OR t.cause = 'ancestor' AND NOT EXISTS (
            SELECT 1 FROM runs a JOIN tasks u ON u.run = a.n AND u.position = 0 WHERE a.id = t.detail)""",
    "{} counts {} calls, which is not the number that it has": """
        SELECT id, calls FROM runs r WHERE calls - cleared_calls <> (SELECT COUNT(*) FROM steps WHERE run = r.n)""",
    "{} has ended, but work is still queued for it": """
        SELECT DISTINCT r.id FROM tasks t JOIN runs r ON r.n = t.run WHERE r.state <> 'open' AND t.cancelled = 0""",
    # 2. A recorded outcome is never computed again, and never given to another call.
    "{}: step {} has an outcome, and is queued again": f"{_STEPS} WHERE s.state <> 'open' AND {_TASK}",
    "{}: step {} was attempted again after it succeeded": f"""
        {_STEPS} JOIN attempts a ON {_SAME.format("a", "s")} WHERE a.outcome = 'succeeded'
        AND EXISTS (SELECT 1 FROM attempts b WHERE {_SAME.format("b", "a")} AND b.number > a.number)""",
    "{}: step {} succeeded with no attempt that did": f"""
        {_STEPS} WHERE s.kind = 'step' AND s.state = 'succeeded' AND s.kept_from IS NULL
        AND NOT EXISTS (SELECT 1 FROM attempts a WHERE {_SAME.format("a", "s")} AND a.outcome = 'succeeded')
        AND NOT EXISTS (SELECT 1 FROM operations o WHERE {_SAME.format("o", "s")})""",
    "{}: the outcome of call {} is later than the run's version": f"{_STEPS} WHERE s.ended_order > r.version",
    "{} has two calls with one identity": """
        SELECT r.id FROM steps s JOIN runs r ON r.n = s.run WHERE s.state <> 'dropped'
        GROUP BY r.id, s.identity HAVING COUNT(*) > 1""",
    # 3. An effect is prepared before it starts, and tried again only on evidence.
    "{}: the effect at {} was attempted with no operation": f"""
        {_STEPS} WHERE s.kind = 'effect' AND EXISTS (SELECT 1 FROM attempts a WHERE {_SAME.format("a", "s")})
        AND NOT EXISTS (SELECT 1 FROM operations o WHERE {_SAME.format("o", "s")})""",
    "{} was tried again after attempt {} with no evidence that it did not happen": f"""
        SELECT o.id, a.number FROM operations o JOIN attempts a ON {_SAME.format("a", "o")}
        WHERE o.idempotent = 0 AND a.number < o.attempt
        AND a.number >= (SELECT MIN(attempt) FROM evidence WHERE operation = o.id)
        AND NOT EXISTS (SELECT 1 FROM evidence e WHERE e.operation = o.id AND e.attempt = a.number
            AND e.settled IN ('not_applied', 'failed'))""",
    "{} is open, but nothing will reconcile it": f"""
        {_OPERATIONS} WHERE o.state IN ('prepared', 'uncertain') AND NOT {_TASK}""",
    "{} is not confirmed, though its step succeeded": f"""
        {_OPERATIONS} WHERE s.kind = 'effect' AND s.state = 'succeeded' AND o.state <> 'confirmed'""",
    "{} was decided with no evidence": f"""
        {_OPERATIONS} WHERE o.state IN ('confirmed', 'not_applied', 'failed')
        AND NOT EXISTS (SELECT 1 FROM evidence e WHERE e.operation = o.id AND e.settled = o.state)""",
    "{}: evidence contradicts the verdict on attempt {}, so it may have happened twice; check the destination": """
        SELECT operation, attempt FROM evidence WHERE contradicts = 1""",
    # 4. Only the attempt that holds a step writes for it.
    "{}: two attempts held step {} at once": f"""
        {_STEPS} JOIN attempts a ON {_SAME.format("a", "s")} JOIN tasks t ON {_SAME.format("t", "s")}
        WHERE t.started_at IS NOT NULL AND a.number >= t.attempt""",
}


def _violations(tx: Transaction) -> Iterator[str]:
    for message, query in _VIOLATIONS.items():
        for row in tx.all(query + " LIMIT 100"):
            yield message.format(*row)
    for digest in tx.column("SELECT hash FROM large_values"):
        body = tx.value("SELECT body FROM large_values WHERE hash = :hash", hash=digest)
        if hashlib.sha256(body.encode()).hexdigest() != digest:
            yield f"the stored value {digest[:16]} does not match its hash"


def problems(ledger: Ledger, hooks: Sequence[Hooks]) -> list[str]:
    """Returns a message for each thing that is wrong with the ledger."""
    if damage := ledger.damage():
        return [f"the database is damaged: {line}" for line in damage]
    with ledger.read() as tx:
        return [problem for check in (_violations, *(each.check for each in hooks)) for problem in check(tx)]
