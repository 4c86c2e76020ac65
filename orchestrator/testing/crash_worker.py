"""The worker process that `crash_at_every_point` starts. It imports the user's app and executes one run."""

from __future__ import annotations

import contextlib
import importlib
import importlib.util
import json
import math
import sys
import time
from pathlib import Path
from types import ModuleType
from typing import Any

from huey.signals import SIGNAL_EXECUTING

from orchestrator.app.internals import binding_of
from orchestrator.app.run import is_at_rest
from orchestrator.huey import huey
from orchestrator.ledger.states import TaskKind
from orchestrator.testing.time_skipping import TimeSkippingWorker


def _import(name: str, file: str) -> ModuleType:
    spec = None
    with contextlib.suppress(ImportError, ValueError):
        spec = importlib.util.find_spec(name)
    if spec is not None and spec.origin == file:
        return importlib.import_module(name)
    # A script, or a test module that its runner loaded by path.
    spec = importlib.util.spec_from_file_location("_subject" if name == "__main__" else name, file)
    assert spec is not None and spec.loader is not None
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def work(settings: dict[str, Any]) -> None:
    sys.path[:] = settings["path"]
    home = Path(settings["home"])
    app = getattr(_import(settings["module"], settings["file"]), settings["attribute"])
    binding = binding_of(app)
    binding.home, binding.database = str(home), str(home / "ledger.db")
    binding.sandbox = f"|{home.parent.name}"
    ledger, skipped = binding.ledger(), home / "skipped"
    ledger.skew = float(skipped.read_text()) if skipped.exists() else 0.0

    class SkewSavingWorker(TimeSkippingWorker):
        def jump(self, seconds: float) -> None:
            if not settings["skip_time"]:
                time.sleep(min(seconds, 0.1))
                return
            # Save the skew first, so that the clock does not go back in the next process.
            draft = skipped.with_suffix(".new")
            draft.write_text(repr(ledger.skew + seconds))
            draft.replace(skipped)
            super().jump(seconds)

    # The ledger cannot tell which attempts there were, because `continue_as_new` deletes them.
    attempts = (home / "attempts").open("a", buffering=1)

    @huey.signal(SIGNAL_EXECUTING)  # type: ignore[untyped-decorator]
    def note_attempt(_: str, task: Any) -> None:
        if task.__module__.endswith(f"/{TaskKind.STEP}"):
            attempts.write(f"{task.name}\n")

    # With one thread, the Nth call is the same one each time, and no other call is running at the kill.
    worker = SkewSavingWorker(binding, threads=1, timeout=math.inf)
    run = app.get_run(settings["run"])

    def is_done() -> bool:
        """An effect of a run that this one has started may still be waiting for its settle time."""
        unsettled = ledger.query(lambda tx: tx.exists("SELECT 1 FROM operations WHERE state = 'prepared'"))
        return is_at_rest(run.status()) and not unsettled

    worker.worker.start()
    try:
        worker.work(math.inf, is_done)
    finally:
        worker.worker.stop()


if __name__ == "__main__":
    work(json.loads(sys.argv[1]))
