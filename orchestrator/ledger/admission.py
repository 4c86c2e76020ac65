"""Limits for each value of `per`, and on whole runs of a workflow. The tasks that share such limits are a limit group.

Of a group's tasks, only the first in each lane is ready, and only while the group has room. The others are parked, so a
claim never reads them. The writers of `tasks` and `runs` mark each group that they change, and `admit_marked` puts
those groups right before the transaction commits. The limits themselves are enforced by the claim.

On PostgreSQL a transaction locks runs, then tasks, and then groups in the order of their ids. Once it has a group, it
takes any other lock only if that is free.
"""

from __future__ import annotations

import json
import math
from collections.abc import Mapping
from typing import NamedTuple

from orchestrator.ledger import events, limits, runs, tasks
from orchestrator.ledger.policies import ClaimPolicy, Limits
from orchestrator.ledger.runs import RunRow
from orchestrator.ledger.states import JobKind, TaskKind
from orchestrator.storage.database import Transaction

_LOOK_AGAIN = 0.05  # the seconds until another try, if the next task was locked
_GROUPS_AT_ONCE = 200


class Group(NamedTuple):
    """Its limits are those of the worker that last claimed from it. They are None before the first claim."""

    id: str
    concurrency: int | None
    rate_count: int | None
    rate_period: float | None
    due: float | None  # when it must be looked at again, although nothing has changed


class _Queued(NamedTuple):
    minus_priority: int
    root: int
    id: int
    lane: str
    is_parked: bool


_COLUMNS = ", ".join(Group._fields)
_LOCK = f"""INSERT INTO limit_groups (id) VALUES (:id)
    ON CONFLICT (id) DO UPDATE SET due = limit_groups.due RETURNING {_COLUMNS}"""
_PARKED = "FROM tasks WHERE limit_group = :id AND state = 'parked' AND cause = 'limit'"
_FIRST = f"{_PARKED} AND lane = name ORDER BY priority DESC, root, id LIMIT 1"
# The first parked task of each lane, and those that may be claimed. It has no join, so no plan can read all tasks.
# The range is 'ready' and 'suspect'. As a range, it cannot be answered from the index of all the ledger's ready tasks.
_FRONT = f"""
    WITH RECURSIVE lanes(name) AS (
        SELECT (SELECT lane {_PARKED} ORDER BY lane LIMIT 1)
        UNION ALL SELECT (SELECT lane {_PARKED} AND lane > name ORDER BY lane LIMIT 1) FROM lanes WHERE name IS NOT NULL
    ) SELECT (SELECT -priority {_FIRST}), (SELECT root {_FIRST}), (SELECT id {_FIRST}), name, 1
    FROM lanes WHERE name IS NOT NULL
    UNION ALL SELECT -priority, root, id, lane, 0 FROM tasks
    WHERE limit_group = :id AND state BETWEEN 'ready' AND 'suspect' AND kind <> 'reconcile'"""
# A step has its slot while it is claimed. A workflow has a row in `slots` from its first claim until its end.
HOLDERS = """SELECT run FROM slots WHERE limit_group = :id
    UNION ALL SELECT run FROM tasks WHERE limit_group = :id AND state = 'claimed' AND kind = 'step'"""
_ANCESTORS = """WITH RECURSIVE above(m) AS (
    SELECT parent FROM runs WHERE n = :n UNION ALL SELECT parent FROM runs JOIN above ON n = m)"""


def group_id(definition: str, value: str) -> str:
    """The value is empty for a workflow without `per`. No name has a tab, or any other character before the space."""
    return f"{definition}\t{value}"


def split_id(id: str) -> tuple[str, str]:
    definition, _, value = id.partition("\t")
    return definition, value


def join(tx: Transaction, run: RunRow) -> None:
    """Puts the first task of a new or resumed run into the run's group, unless an ancestor has a slot there."""
    assert run.limit_group is not None
    shares = f"{_ANCESTORS} SELECT 1 FROM above JOIN runs ON n = m WHERE limit_group = :id LIMIT 1"
    if run.parent is None or not tx.exists(shares, n=run.n, id=run.limit_group):
        tasks.set_limit_groups(tx, run.n, {0 if run.kind == JobKind.WORKFLOW else 1: run.limit_group})


def rejoin(tx: Transaction, run: RunRow) -> None:
    """A failed run has been opened again. It needs a new slot, and so may an ancestor, which must get that first."""
    if run.limit_group is not None:
        join(tx, run)
    waiting = f"""{_ANCESTORS} SELECT r.id FROM above JOIN runs r ON r.n = m JOIN tasks t ON t.run = m
        WHERE t.position = 0 AND t.limit_group IS NOT NULL ORDER BY m DESC LIMIT 1"""
    if run.parent is not None and (ancestor := tx.value(waiting, n=run.n)):
        tasks.park_for_ancestor(tx, run, ancestor)


def join_late(tx: Transaction, run: RunRow, task: tasks.Task, group: str) -> None:
    """Queues a claimed task again in its group, which was not known when it was first queued."""
    tasks.requeue(tx, run, task)
    if task.kind == TaskKind.STEP:
        tasks.set_limit_groups(tx, run.n, {task.position: group})
    elif run.limit_group is None:
        runs.set_limit_group(tx, run.n, group)
        join(tx, run._replace(limit_group=group))


def reserve(tx: Transaction, id: str, policy: ClaimPolicy) -> Group | None:
    """Returns the group if it has room for a claim. No other transaction then claims from it until this one ends."""
    if tx.is_shared:  # the other writes of this transaction may yet wait for the lock of a run
        return None
    if id >= tx.last_lock or tx.dialect == "sqlite":
        group: Group | None = _lock(tx, id)
    else:
        group = tx.row(Group, f"SELECT {_COLUMNS} FROM limit_groups WHERE id = :id FOR UPDATE SKIP LOCKED", id=id)
    if group is None:
        return None
    wanted = policy.group_limits or Limits()
    if group[1:4] != wanted:
        group = Group(id, *wanted, group.due)
        sql = """UPDATE limit_groups SET concurrency = :concurrency, rate_count = :rate_count,
            rate_period = :rate_period WHERE id = :id"""
        tx.execute_deferred(sql, id=id, **wanted._asdict())
    if _wait_for_room(tx, group):
        _admit(tx, group)
        return None
    return group


def take_slot(tx: Transaction, group: Group, claim: tasks.Claim) -> None:
    """Counts a claim for which `reserve` found room, and admits the next task if there is room for that too."""
    if claim.kind == TaskKind.ADVANCE:
        sql = "INSERT INTO slots (run, limit_group) VALUES (:run, :id) ON CONFLICT DO NOTHING"
        tx.execute_deferred(sql, run=claim.run, id=group.id)
        tasks.leave_limit_group(tx, claim.task)
    else:
        claim.limit_group = group.id
    if group.rate_count is not None:
        limits.count_start(tx, group.id, group.rate_count)
    _admit(tx, group)


def admit_marked(tx: Transaction) -> None:
    """Each mark is a group's id, with the number of a run that has ended, or with 0."""
    marks = sorted(tx.marks)
    tx.marks.clear()
    ended: dict[str, list[int]] = {}
    for id, run in marks:
        ended.setdefault(id, []).extend([run] if run else [])
    for id, numbers in ended.items():
        group = _lock(tx, id)
        # This waits until now because a claim may have taken the slot while the run was being cancelled.
        for run in numbers:
            tx.execute_deferred("DELETE FROM slots WHERE run = :run", run=run)
        if not _admit(tx, group):
            _delete_if_unused(tx, group)


def _lock(tx: Transaction, id: str) -> Group:
    tx.last_lock = max(tx.last_lock, id)
    (group,) = tx.rows(Group, _LOCK, id=id)
    return group


def _wait_for_room(tx: Transaction, group: Group) -> float:
    """Returns the seconds until the group has room, which are infinite if something must end first."""
    count = f"SELECT COUNT(*) FROM ({HOLDERS}) AS h"
    if group.concurrency is not None and tx.value(count, id=group.id) >= group.concurrency:
        return math.inf
    if group.rate_count is None or group.rate_period is None:
        return 0.0
    return limits.wait_for_rate(tx, group.id, group.rate_count, group.rate_period, may_write=True)


def _admit(tx: Transaction, group: Group) -> bool:
    """Leaves the first task of each lane ready if there is room, and no other. Returns whether any task is in line."""
    front = sorted(tx.rows(_Queued, _FRONT, id=group.id))
    wait = _wait_for_room(tx, group) if front else math.inf
    first = set() if wait else {task.id for task in {task.lane: task for task in reversed(front)}.values()}
    if surplus := [task.id for task in front if not task.is_parked and task.id not in first]:
        tasks.park_over_limit(tx, surplus)
    admitted = [task.id for task in front if task.is_parked and task.id in first]
    if admitted and tasks.admit(tx, admitted) < len(admitted):
        wait = _LOOK_AGAIN
    due = tx.now + wait if 0 < wait < math.inf else None
    if due != group.due:
        tx.execute_deferred("UPDATE limit_groups SET due = :due WHERE id = :id", id=group.id, due=due)
        if due is not None and (group.due is None or group.due <= tx.now or due < group.due - 0.001):
            tx.emit(events.TASKS_MOVED, 0)
    return bool(front)


def _delete_if_unused(tx: Transaction, group: Group) -> None:
    """A group whose starts still count toward its rate stays, until `prune` or its next task finds them expired."""
    deleted = tx.execute(
        """DELETE FROM limit_groups WHERE id = :id AND NOT EXISTS (SELECT 1 FROM tasks WHERE limit_group = :id)
        AND NOT EXISTS (SELECT 1 FROM slots WHERE limit_group = :id)
        AND NOT EXISTS (SELECT 1 FROM starts WHERE definition = :id AND at > :since)""",
        id=group.id,
        since=tx.now - (group.rate_period or 0.0),
    )
    if deleted:
        tx.execute_deferred("DELETE FROM starts WHERE definition = :id", id=group.id)


def next_due(tx: Transaction) -> float | None:
    due: float | None = tx.value("SELECT due FROM limit_groups WHERE due IS NOT NULL ORDER BY due LIMIT 1")
    return due


def next_due_of(tx: Transaction, policies: Mapping[str, ClaimPolicy]) -> float | None:
    """Returns when a rate next admits a task of these definitions."""
    for id, due in tx.stream("SELECT id, due FROM limit_groups WHERE due IS NOT NULL ORDER BY due"):
        if split_id(id)[0] in policies:
            return float(due)
    return None


def admit_due(tx: Transaction) -> None:
    """Looks again at a batch of the groups whose time has come."""
    due = f"SELECT id FROM limit_groups WHERE due <= :now ORDER BY due LIMIT {_GROUPS_AT_ONCE} FOR UPDATE SKIP LOCKED"
    tx.marks.update((id, 0) for id in tx.column(due, now=tx.now))


def outdated(tx: Transaction, policies: Mapping[str, ClaimPolicy]) -> dict[str, Limits]:
    """Returns the groups that have other limits than this code, or that are due too late as the clock went back."""
    found = {}
    sql = f"""SELECT {", ".join(f"g.{name}" for name in Group._fields)} FROM TEXTS(:names) AS l JOIN limit_groups g
        ON g.id > l.value AND g.id < l.value || ' ' WHERE concurrency IS NOT NULL OR rate_count IS NOT NULL"""
    for group in tx.rows(Group, sql, names=json.dumps(list(policies))):
        wanted = policies[split_id(group.id)[0]].group_limits or Limits()
        if group[1:4] != wanted or (group.due or 0) > tx.now + (group.rate_period or 0) + 1:
            found[group.id] = wanted
    return found


def update_limits(tx: Transaction, wanted: Mapping[str, Limits]) -> None:
    """The groups are then due, so that workers admit their tasks a batch at a time."""
    tx.execute_many(
        "UPDATE limit_groups SET concurrency = ?, rate_count = ?, rate_period = ?, due = ? WHERE id = ?",
        [(*wanted[id], tx.now, id) for id in sorted(wanted)],
    )
    tx.emit(events.TASKS_MOVED, 0)


def delete_expired(tx: Transaction, after: str) -> str | None:
    """Deletes the unused groups among a batch of those with a rate. Returns the batch's last id."""
    sql = f"SELECT id FROM limit_groups WHERE id > :after AND rate_count > 0 ORDER BY id LIMIT {_GROUPS_AT_ONCE}"
    ids: list[str] = tx.column(sql, after=after)
    tx.marks.update((id, 0) for id in ids)
    return ids[-1] if ids else None
