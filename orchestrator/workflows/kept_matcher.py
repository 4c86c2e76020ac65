"""Pairs a rerun's new calls with the effects, children and started runs whose outcomes it has kept.

Only the job and the arguments decide, so it does not matter in which branch or order the code makes a call.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from orchestrator.ledger.history import Conflict, History, KeptCall, NewCall, job_of
from orchestrator.workflows.branches import Branch
from orchestrator.workflows.calls import Call


class KeptMatcher:
    def __init__(self, history: History) -> None:
        self.calls: int | None = None  # the number of the run's recorded calls as of which the two indexes are true
        self._history = history
        self._equal: dict[tuple[str, str], list[KeptCall]] = {}  # by definition and fingerprint
        self._by_job: dict[str, dict[int, KeptCall]] = {}

    def pair(self, new: Iterable[tuple[Branch, Call[Any], str]], calls: int) -> list[str]:
        """Gives each call that equals a kept one the option `kept`. The caller must record those calls.

        Returns the branches whose calls may be a kept one with other arguments.
        """
        if calls != self.calls:
            self._load()
        others = []
        for branch, call, _ in new:
            if branch.is_stopping:
                continue
            if equal := self._equal.get((call.definition, call.fingerprint)):
                kept = min(equal, key=lambda each: (each.may_run, each.label != call.label, each.branch != branch.path))
                equal.remove(kept)
                self._by_job.get(job_of(kept.definition), {}).pop(kept.number, None)
                call.details = {**call.details, "kept": kept}
            else:
                others.append((branch, call))
        return [branch.path for branch, call in others if self._by_job.get(job_of(call.definition))]

    def _load(self) -> None:
        self._equal, self._by_job = {}, {}
        for kept in self._history.kept_calls():
            self._equal.setdefault((kept.definition, kept.fingerprint), []).append(kept)
            if not kept.may_run:
                self._by_job.setdefault(job_of(kept.definition), {})[kept.number] = kept

    def conflicts(self, doubtful: Sequence[NewCall]) -> list[Conflict]:
        """Pairs each call with a kept one while there are any, first where the label or the branch is the same."""
        jobs = {job_of(call.definition) for call in doubtful}
        left = {kept.number: kept for job in jobs for kept in self._by_job[job].values()}
        found: dict[int, Conflict] = {}
        for by_place in (True, False):
            index: dict[tuple[str, str | None], list[KeptCall]] = {}
            for kept in sorted(left.values(), reverse=True):
                place = (kept.label or kept.branch) if by_place else None
                index.setdefault((job_of(kept.definition), place), []).append(kept)
            for call in doubtful:
                like = index.get((job_of(call.definition), (call.label or call.branch) if by_place else None))
                if like and call.position not in found:
                    found[call.position] = Conflict(left.pop(like.pop().number).number, call, kept=True)
        # The rest are listed too, so that one `--treat-as new` answers for all.
        return [*found.values(), *(Conflict(0, call, kept=True) for call in doubtful if call.position not in found)]
