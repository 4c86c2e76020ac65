"""Starts a verification for the command line, or takes up the one that the same command left unfinished."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import asdict
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

from orchestrator import App, Run, checkpoints, extension
from orchestrator.extension import ReportedState, moment
from orchestrator.inventory.jobs import verify
from orchestrator.inventory.model import Verification
from orchestrator.inventory.options import Throttle
from orchestrator.inventory.store import scans
from orchestrator.inventory.verification.plan import Plan, begin

# What was read before a longer pause than this says too little about today.
_LONGEST_PAUSE = timedelta(days=7)


def launch(
    app: App, plan: Plan, throttle: Throttle, *, fresh: bool, on_cancel: Callable[[str], None]
) -> AbstractContextManager[Run[Verification]]:
    """The throttle is stored with the scan, and is no argument of the run. So a change of it does not start anew."""
    ledger, folder = extension.ledger_of(app), os.fsdecode(plan.root)
    for run in (*app.runs(ReportedState.INTERRUPTED, verify.name), *app.runs(ReportedState.BLOCKED, verify.name)):
        info = run.info()
        if info.parent or (info.arguments.get("folder"), info.arguments.get("inventory")) != (folder, plan.inventory):
            continue
        scan = ledger.query(scans.scan_of_run, run.id)
        last = scan and ledger.query(checkpoints.latest, scan.id)
        if fresh or datetime.now(UTC) - (moment(last.created_at) if last else info.created_at) >= _LONGEST_PAUSE:
            run.cancel(force=True)
            on_cancel(run.id)
        elif scan:
            ledger.write(partial(scans.set_throttle, scan_id=scan.id, throttle=throttle))
    job = extension.alongside(app.include(verify).options(fresh=fresh), lambda tx, run: begin(tx, plan, throttle, run))
    scope: dict[str, Any] = asdict(plan.scope) | {"paths": list(plan.scope.paths), "exclude": list(plan.scope.exclude)}
    given = {name: value for name, value in scope.items() if value not in (None, []) and value is not False}
    return job.foreground(folder, inventory=plan.inventory, revision=plan.revision, manifest=plan.manifest, **given)
