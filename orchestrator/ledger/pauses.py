"""Paused jobs and queues. A claim leaves out the lanes of paused steps, and parks the new runs of a paused workflow.

A row of `pauses` has a definition or a queue, and an empty text for the other. Only the code knows which steps are on a
queue, so those who have the code add a row with both for each of them. These rows only explain why a run waits.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping

from orchestrator.errors import InvalidInput, NotFound
from orchestrator.ledger import events, runs, tasks
from orchestrator.ledger.policies import ClaimPolicy
from orchestrator.storage.database import Transaction

_INSERT = "INSERT INTO pauses (queue, definition) VALUES (?, ?) ON CONFLICT DO NOTHING"
_LOCK = "SELECT 1 FROM pauses WHERE queue = :queue AND definition = :definition FOR UPDATE SKIP LOCKED"


def listed(tx: Transaction) -> list[tuple[str, str]]:
    """Returns each row as its queue and its definition."""
    return sorted((queue, definition) for queue, definition in tx.all("SELECT queue, definition FROM pauses"))


def among(tx: Transaction, policies: Mapping[str, ClaimPolicy]) -> set[str]:
    """Returns those of these definitions that are paused, by name or with their queue."""
    rows = set(listed(tx))
    return {key for key, each in policies.items() if ("", key) in rows or (each.queue, "") in rows} if rows else set()


def reasons(tx: Transaction) -> dict[str, str]:
    """Returns what keeps each paused definition from starting, in words."""
    rows = reversed(listed(tx))
    return {key: f"queue {queue}" if queue else runs.short_name(key) for queue, key in rows if key}


def find_definition(tx: Transaction, name: str, own: Collection[str]) -> str:
    """Finds a job by its name or by APP/NAME, among the caller's `own` and then among all that the ledger has seen."""
    seen = tx.column("SELECT definition FROM shapes UNION SELECT definition FROM pauses WHERE definition <> ''")
    known = sorted({key for key in seen if "\t" not in key})
    for keys in (own, known):
        found = [key for key in keys if name in (key, runs.short_name(key))]
        if len(found) > 1:
            raise InvalidInput(f"several apps have a job called {name}", f"Give one of: {', '.join(found)}.")
        if found:
            return found[0]
    names = sorted({runs.short_name(key) for key in (*own, *known) if not key.startswith("orchestrator.")})
    hint = f"The jobs are: {', '.join(names[:30])}." if names else "No worker has served one here yet, so give --app."
    raise NotFound(f"there is no job called {name!r}", hint)


def pause_job(tx: Transaction, definition: str) -> None:
    tx.execute_many(_INSERT, [("", definition)])


def pause_queue(tx: Transaction, queue: str, members: Collection[str]) -> None:
    tx.execute_many(_INSERT, [(queue, definition) for definition in ("", *sorted(members))])
    tx.emit(events.TASKS_MOVED, 0)


def unpause_job(tx: Transaction, definition: str) -> None:
    if tx.execute("DELETE FROM pauses WHERE queue = '' AND definition = :definition", definition=definition):
        tasks.unpark_paused(tx, definition)


def unpause_queue(tx: Transaction, queue: str) -> None:
    # The first statement waits for a worker that is adding rows, so that the second one sees them.
    tx.execute("DELETE FROM pauses WHERE queue = :queue AND definition = ''", queue=queue)
    tx.execute("DELETE FROM pauses WHERE queue = :queue", queue=queue)
    tx.emit(events.TASKS_MOVED, 0)


def park_new_runs(tx: Transaction, definition: str, lane: str) -> None:
    """Takes a paused workflow's new runs out of the way of its started ones. The lock keeps `unpause` waiting."""
    if tx.exists(_LOCK, queue="", definition=definition):
        tasks.park_paused(tx, lane)


def unlisted_members(tx: Transaction, policies: Mapping[str, ClaimPolicy]) -> list[tuple[str, str]]:
    """Returns the rows that are missing for those of these definitions that are on a paused queue."""
    rows = set(listed(tx))
    members = ((each.queue, key) for key, each in policies.items() if each.queue and (each.queue, "") in rows)
    return sorted(set(members) - rows) if rows else []


def list_members(tx: Transaction, members: list[tuple[str, str]]) -> None:
    tx.execute_many(_INSERT, [row for row in members if tx.exists(_LOCK, queue=row[0], definition="")])
