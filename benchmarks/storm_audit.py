"""Compares the ledger after a storm with what the jobs and the submitter left outside it."""

import itertools
import re
import subprocess
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

from sqlalchemy import Executable, select

from benchmarks import storm_jobs as jobs
from orchestrator import RunStatus
from orchestrator.extension import ledger_of

# These counts from the ledger show what the disruptions caused.
_INTERRUPTED = "attempts a JOIN steps s ON s.run = a.run AND s.position = a.position WHERE a.outcome = 'interrupted'"
_QUICK = f"{_INTERRUPTED} AND s.definition IN ('storm/quick_job', 'storm/link', 'storm/write_note_quickly')"
_LEDGER_COUNTS = {
    "attempts interrupted": _INTERRUPTED,
    "… of quick steps": _QUICK,
    "workers that lost an attempt": f"(SELECT 1 FROM {_INTERRUPTED} GROUP BY a.generation) AS g",
    "… four or more quick ones at once": f"(SELECT 1 FROM {_QUICK} GROUP BY a.generation HAVING COUNT(*) >= 4) AS g",
    # Such a run's event of its start is older than its first attempt.
    "quick jobs that were prefetched and given back": """run_events e JOIN runs r ON r.n = e.run
        WHERE r.name = 'quick_job' AND e.state = 'running'
        AND e.at < (SELECT MIN(started_at) FROM attempts WHERE run = r.n)""",
    "operations found by a reconciler": "evidence WHERE source = 'reconciler' AND settled = 'confirmed'",
    "operations found absent, and tried again": "evidence WHERE source = 'reconciler' AND settled = 'not_applied'",
    "absences that did not count, as the executor might act": "evidence WHERE detail LIKE '%may yet act'",
    "effects that returned after they were fenced": "evidence WHERE detail = 'after it was fenced'",
}
# A run that fails or is blocked is logged with its job's last error, and the storm's jobs raise these on purpose.
_OWN_ERROR = re.compile(rf"{jobs.DECLINED}|is blocked .*ConnectionError: the \w+ was lost\s*$", re.DOTALL)
MUST_BE_NONE = (
    "runs lost",
    "runs without an order",
    "batches stored in part",
    "wrong results",
    "effects twice",
    "credits twice",
    "limits exceeded",
    "items never heard of",
    "rows never cleared",
    "tracebacks logged",
    "failures of `check`",
)


def rows(query: Executable) -> list[Any]:
    with jobs.engine.connect() as connection:
        return list(connection.execute(query))


def uncleared_rows() -> int:
    return sum(len(rows(select(table))) for table in jobs.db.metadata.tables.values())


def traces() -> defaultdict[str, defaultdict[str, list[str]]]:
    """Returns the details that were traced, by what happened and to which subject."""
    found: defaultdict[str, defaultdict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for path in (jobs.FOLDER / "traces").iterdir():
        for what, subject, detail in re.findall(r"(?m)^(\w+) (\S+) (\S+)$", path.read_text()):
            found[what][subject].append(detail)
    return found


def unheard_items() -> set[str]:
    return {item.id for item in jobs.app.attention()} - traces()["heard"].keys()


def _tags(texts: Iterable[str]) -> list[str]:
    return [text.partition("=")[0] for text in texts]


def _most_at_once(spans: list[tuple[float, float]]) -> int:
    changes = sorted([(began, 1) for began, _ in spans] + [(ended, -1) for _, ended in spans])
    return max(itertools.accumulate(change for _, change in changes))


class Audit:
    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.faults: list[str] = []
        self._traces = traces()
        self._runs = {run.id: run.status() for run in jobs.app.runs(limit=None)}
        self._orders = {run: name for name, run in rows(select(jobs.orders))}
        self._credits = defaultdict(list)
        for name, _, token in sorted(rows(select(jobs.credits))):
            self._credits[name].append(token)
        with ledger_of(jobs.app).read() as tx:
            self._caused = {what: tx.value(f"SELECT COUNT(*) FROM {rows}") for what, rows in _LEDGER_COUNTS.items()}
            sql = "SELECT r.id FROM attempts a JOIN runs r ON r.n = a.run WHERE a.outcome = 'interrupted'"
            self._interruptions = Counter(id for (id,) in tx.all(sql))

    def _report(self, what: str, cases: Iterable[object]) -> None:
        assert what in MUST_BE_NONE
        self.counts[what] += len(listed := list(cases))
        self.faults += [f"{what}: {case}" for case in listed]

    def _results(self, job: str) -> list[Any]:
        return [each.result for each in self._runs.values() if each.name == job and each.state == "succeeded"]

    def run(self) -> None:
        log = (jobs.FOLDER / "processes.log").read_text()
        items = jobs.app.attention()
        self.counts.update({**self._caused, "generations fenced": log.count("fenced it"), "runs": len(self._runs)})
        self.counts.update(
            {
                "… one-step jobs of `submit_many`": len(self._results("quick_job")),
                "… chains of quick steps": len(self._results("chain")),
                "… with tasks, a timeout and `first`": len(self._results("race")),
                "… under limits for each key": len(self._results("serve")),
                "… that read the home folder": len(self._results("read_home")),
                "… of `db.submit`": len(self._orders),
                "transactions that the submitter rolled back": len(self._traces["rollback"]["-"]),
                "items for a person": len(items),
                "credits": sum(map(len, self._credits.values())),
                "effects": 0,
                **dict.fromkeys(MUST_BE_NONE, 0),
            }
        )
        self._report("runs lost", (self._traces["accepted"].keys() | self._orders.keys()) - self._runs.keys())
        for id, status in self._runs.items():
            self._check_run(id, status, {item.run for item in items} if status.name == "decline" else set())
        batches = Counter(result.partition(".")[0] for result in self._results("quick_job"))
        self._report("batches stored in part", (each for each in batches.items() if each[1] != jobs.BATCH))
        self._report("credits twice", (each for each in self._credits.items() if len(each[1]) > jobs.CREDITS))
        self._check_limits()
        self._report("items never heard of", unheard_items())
        self._report("rows never cleared", ["an outbox row or a receipt"] * uncleared_rows())
        entries = re.split(r"\n(?=\S)", log)
        self._report("tracebacks logged", (e for e in entries if "Traceback" in e and not _OWN_ERROR.search(e)))
        checked = subprocess.run([sys.executable, "-m", "orchestrator", "check"], capture_output=True, text=True)
        self._report("failures of `check`", [checked.stdout + checked.stderr] if checked.returncode else [])

    def _check_run(self, id: str, status: RunStatus, listed: set[str | None]) -> None:
        path = jobs.FOLDER / "notes" / id
        notes = [line.split()[1] for line in path.read_text().splitlines()] if path.exists() else []
        self.counts["effects"] += len(set(_tags(notes)))
        self._report("effects twice", (f"{id} {tag}" for tag in (Counter(_tags(notes)) - Counter(set(_tags(notes))))))
        if status.name == "fulfil" and id not in self._orders:
            self._report("runs without an order", [id])
        elif status.name == "decline":
            self._report("wrong results", [] if status.state == "failed" and id in listed else [status])
        elif status.state != "succeeded":
            self._report("runs lost", [status])
        elif not self._is_right(id, status.name, status.result, notes):
            self._report("wrong results", [f"{status.name} {id} returned {status.result}, with the notes {notes}"])

    def _is_right(self, id: str, job: str, result: Any, notes: list[str]) -> bool:
        match job:
            case "write_notes":
                return sorted(notes) == result and _tags(result) == list(map(str, range(jobs.NOTES)))
            case "race":
                timed = [tag for tag in _tags(result) if tag not in ("won0:0", "won1:1")]
                is_whole = len(timed) == len(result) - 1 and timed == [*map(str, range(len(timed) - 1)), "order"]
                return is_whole and sorted(notes) == sorted(result) and result[-1] == f"order={','.join(result[:-1])}"
            case "quick_job":
                made, asked = self._traces["made"][id], self._traces["accepted"].get(id, _tags([result]))
                return result in made and _tags([result]) == asked and len(made) <= 1 + self._interruptions[id]
            case "chain":
                # No step may have been given an outcome that was then lost, or have run again with no interruption.
                given = self._traces["given"][id]
                is_whole = _tags(result) == [id, *map(str, range(jobs.LINKS))] and notes == result[-1:]
                return (
                    is_whole and set(given) == set(result[:-1]) and len(given) <= jobs.LINKS + self._interruptions[id]
                )
            case "fulfil":
                return result == self._credits[self._orders[id]] and _tags(result) == [id] * jobs.CREDITS
            case "serve":
                _, visits = result
                return len(set(map(tuple, visits))) == jobs.VISITS and len({each[0] for each in visits}) == 1
            case "read_home":
                return bool(result > 0) or ledger_of(jobs.app).shared  # there the home has only empty locks
        return job in ("hear", "write_child_note")

    def _check_limits(self) -> None:
        """Only recorded attempts count. One that was fenced in a freeze cannot be kept from running on."""
        spans = defaultdict(list)
        for arrived, visits in self._results("serve"):
            customers, beginnings, ends = zip(*visits, strict=True)
            spans["runs", customers[0], jobs.RUNS_AT_ONCE].append((arrived, max(ends)))
            spans["visits", customers[0], jobs.VISITS_AT_ONCE].extend(zip(beginnings, ends, strict=True))
        for (what, customer, limit), each in spans.items():
            if (most := _most_at_once(each)) > limit:
                self._report("limits exceeded", [f"customer {customer} had {most} {what} at once"])
