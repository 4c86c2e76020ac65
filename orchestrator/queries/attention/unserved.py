"""The items about open work that no live worker serves. All the runs that wait for the same code are one item."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import NamedTuple

from orchestrator.ledger import generations, lanes, pauses
from orchestrator.ledger.runs import needs_app, short_name
from orchestrator.queries.attention.items import Found, Kind, item_id, new_item
from orchestrator.queries.attention.snapshot import HOST, Snapshot
from orchestrator.queries.next_actions import Resume
from orchestrator.queries.records import AttentionItem
from orchestrator.wording import counted

_NAMED = 3
_RECENT_GENERATIONS = 200
_DEPLOY = 60.0  # for this many seconds, newer code may be starting


class _Waiting(NamedTuple):
    """The runs that wait for one definition, on the same terms."""

    definition: str
    owner: int | None
    host: str | None
    outdated_lane: str | None  # their lane, if older code has left them to newer
    runs: int
    oldest: int

    @property
    def needs_newer_code(self) -> bool:
        return self.outdated_lane is not None

    def is_served(self, snapshot: Snapshot) -> bool:
        if self.outdated_lane is not None:
            return generations.has_newer_code(snapshot.tx, snapshot.living, self.outdated_lane)
        return snapshot.is_served(self.definition, self.owner, self.host)


# Another item already explains the trees that these conditions leave out.
_EXPLAINED = "(SELECT value FROM NUMBERS(:explained) AS e)"
_UNEXPLAINED = f"r.held IS NULL AND COALESCE(r.root, r.n) NOT IN {_EXPLAINED}"
_NEEDS_A_WORKER = """t.lane NOT IN (SELECT value FROM TEXTS(:served) AS s) AND t.kind <> 'reconcile'
    AND t.blocked IS NULL AND t.state <> 'held' AND (t.state <> 'parked' OR t.cause = 'limit')"""
_IS_PAUSED = "t.definition IN (SELECT value FROM TEXTS(:paused) AS p)"
# The lane says all about most tasks. Reading the run of each would be slow when a backlog has built up.
_LANE_TELLS = f"t.state <> 'claimed' AND SUBSTR(t.lane, 1, 1) <> 'g' AND NOT {_IS_PAUSED}"
_OF_LANES = f"""SELECT t.lane, COUNT(DISTINCT t.root), MIN(t.root) FROM tasks t
    WHERE {_NEEDS_A_WORKER} AND {_LANE_TELLS} AND t.root NOT IN {_EXPLAINED} GROUP BY 1"""
_OF_OTHER_TASKS = f"""
    SELECT t.definition, r.owner, {HOST}, CASE WHEN t.lane LIKE '%\t%' THEN t.lane END,
        COUNT(DISTINCT t.root), MIN(t.root)
    FROM tasks t CROSS JOIN runs r
    WHERE r.n = t.run AND NOT ({_LANE_TELLS}) AND {_NEEDS_A_WORKER} AND {_UNEXPLAINED}
        AND COALESCE(t.generation, 0) NOT IN (SELECT value FROM NUMBERS(:living) AS l)
        AND t.id NOT IN (SELECT value FROM NUMBERS(:doubtful) AS d)
        AND NOT ({_IS_PAUSED} AND (t.kind = 'step' OR t.limit_group IS NOT NULL OR r.calls = r.copied_calls))
    GROUP BY 1, 2, 3, 4"""
# A run that waits only for a signal has no task.
_OF_WAITS = f"""
    SELECT r.definition, r.owner, {HOST}, NULL, COUNT(DISTINCT COALESCE(r.root, r.n)), MIN(COALESCE(r.root, r.n))
    FROM waits w CROSS JOIN runs r
    WHERE r.n = w.run AND w.due IS NULL AND NOT EXISTS (SELECT 1 FROM tasks t WHERE t.run = w.run)
        AND (r.local = 1 OR '|' || r.definition NOT IN (SELECT value FROM TEXTS(:served) AS s)) AND {_UNEXPLAINED}
    GROUP BY 1, 2, 3"""
_LEFT_TO_NEWER_CODE = """SELECT MAX(detail), MIN(ready_at) FROM tasks
    WHERE run IN (SELECT n FROM runs WHERE root = :n UNION SELECT :n) AND cause = 'newer_code'"""
_RECENT = f"""SELECT id, serves, host, COALESCE(ended_at, heartbeat_at) FROM (
    SELECT * FROM generations ORDER BY id DESC LIMIT {_RECENT_GENERATIONS}) AS g
    WHERE foreground = 0 ORDER BY id DESC"""


def _waiting(snapshot: Snapshot) -> Iterator[_Waiting]:
    """Yields the open work that may lack a worker. A person has meant whatever is paused, so that is left out."""
    tx = snapshot.tx
    served = [lanes.pin(host=host) + key for key, hosts in snapshot.served.items() for host in (None, *hosts)]
    superseded = "SELECT n FROM runs WHERE id IN (SELECT value FROM TEXTS(:ids) AS s) AND ended_at IS NULL"
    lists = {
        "served": served,
        "explained": [*snapshot.to_be_held, *tx.column(superseded, ids=json.dumps(sorted(snapshot.superseded)))],
        "living": list(snapshot.living),
        "doubtful": [each.task for each in snapshot.doubtful if each.is_claimed],
        "paused": list(pauses.reasons(tx)),
    }
    params = {name: json.dumps(values) for name, values in lists.items()}
    for lane, count, oldest in tx.all(_OF_LANES, **params):
        plain, shape = lanes.split_shape(lane)
        host, definition = lanes.split_host(plain)
        yield _Waiting(definition, None, host, None if shape is None else lane, count, oldest)
    yield from tx.rows(_Waiting, _OF_OTHER_TASKS, **params)
    yield from tx.rows(_Waiting, _OF_WAITS, **params)


def no_worker(snapshot: Snapshot) -> Found:
    by_job: dict[tuple[str, str | None, bool], _Waiting] = {}
    for each in _waiting(snapshot):
        if not each.is_served(snapshot):
            each = each._replace(host=each.host if snapshot.ledger.shared else None)
            same = by_job.get(key := (each.definition, each.host, each.needs_newer_code), each._replace(runs=0))
            by_job[key] = each._replace(runs=each.runs + same.runs, oldest=min(each.oldest, same.oldest))
    # The steps that one run waits for side by side are one item.
    by_run: dict[tuple[int, bool], list[_Waiting]] = {}
    for each in sorted(by_job.values(), key=lambda each: each.definition):
        by_run.setdefault((each.oldest, each.needs_newer_code), []).append(each)
    recent = snapshot.tx.all(_RECENT) if by_run else []
    items = [_item(snapshot, group, recent) for group in by_run.values()]
    too_early = [
        item.id
        for item, (_, needs_newer_code) in zip(items, by_run, strict=True)
        if needs_newer_code and abs(snapshot.tx.now - item.since.timestamp()) < _DEPLOY
    ]
    return Found.by_age(items, lambda item: item)._replace(too_early=too_early)


def _item(snapshot: Snapshot, group: list[_Waiting], recent: list[tuple[int, str, str, float]]) -> AttentionItem:
    first = group[0]
    run, name, since = snapshot.tx.all("SELECT id, name, created_at FROM runs WHERE n = :n", n=first.oldest)[0]
    names = list(dict.fromkeys(short_name(each.definition) for each in group))
    jobs = ", ".join(names[:_NAMED]) + (" and others" if len(names) > _NAMED else "")
    count = max(each.runs for each in group)
    waits = f"{name} waits" if count == 1 else f"{counted(count, 'run')} wait"
    commands = ["orchestrator worker" + " --app MODULE" * any(needs_app(each.definition) for each in group)]
    if snapshot.ledger.shared and first.definition.startswith("orchestrator.shell"):
        commands[0] += " --allow-exec"
    if first.needs_newer_code:
        id = item_id(Kind.NO_WORKER, run, "newer code")
        ((why, left_at),) = snapshot.tx.all(_LEFT_TO_NEWER_CODE, n=first.oldest)
        summary = f"{waits} for a worker with newer code of {jobs}" + (f": {why}" if why else "")
        commands += Resume(run, drop_unknown=True).commands()
        return new_item(id, Kind.NO_WORKER, summary, left_at or since, commands, run=run)
    # The last worker that served it tells this outage from an earlier one.
    quoted = json.dumps(first.definition)
    servers = ((id, at) for id, serves, host, at in recent if quoted in serves and first.host in (None, host))
    last_server, last_heard = next(servers, (None, since))
    summary = f"{waits}, because no live worker{f' on {first.host}' if first.host else ''} serves {jobs}"
    id = item_id(Kind.NO_WORKER, run, last_server)
    return new_item(id, Kind.NO_WORKER, summary, max(since, last_heard), commands, run=run)
