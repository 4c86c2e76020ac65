"""How a package that has tables or files of its own takes part in `check`, `prune` and `show`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from orchestrator.storage.database import Transaction


class Hooks(NamedTuple):
    """One package's hooks. `orchestrator/built_in.py` lists them all."""

    # Yields the problems that `check` reports.
    check: Callable[[Transaction], Iterable[str]] = lambda tx: ()
    # Yields the ids of the runs that `prune` must keep.
    keep: Callable[[Transaction], Iterable[str]] = lambda tx: ()
    # Returns the fields that `show` adds for a run's id.
    describe: Callable[[Transaction, str], Mapping[str, Any]] = lambda tx, run: {}
    # Deletes the files of the runs and operations that are being pruned.
    remove: Callable[[Path, list[str], list[str]], None] = lambda home, run_ids, operation_keys: None
