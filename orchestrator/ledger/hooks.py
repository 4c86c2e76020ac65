"""How the packages above the ledger take part in `check`, `prune` and `show`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from orchestrator.storage.database import Transaction

Listing = Callable[[Transaction], Iterable[str]]
Description = Callable[[Transaction, str], Mapping[str, Any]]
Removal = Callable[[Path, list[str], list[str]], None]

checks: list[Listing] = []
keepers: list[Listing] = []
describers: list[Description] = []
removers: list[Removal] = []


def register_hooks(
    *,
    check: Listing | None = None,
    keep: Listing | None = None,
    describe: Description | None = None,
    remove: Removal | None = None,
) -> None:
    """`check` yields problems; `keep` yields ids of runs that `prune` must leave; `describe` adds fields to `show`.

    `remove(home, run ids, operation keys)` deletes the files of what is being pruned.
    """
    if check is not None:
        checks.append(check)
    if keep is not None:
        keepers.append(keep)
    if describe is not None:
        describers.append(describe)
    if remove is not None:
        removers.append(remove)
