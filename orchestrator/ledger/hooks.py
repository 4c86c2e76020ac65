"""How the packages above the ledger take part in `check`, `prune` and `show`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from orchestrator.ledger.database import Transaction

Listing = Callable[[Transaction], Iterable[str]]
Description = Callable[[Transaction, str], Mapping[str, Any]]

checks: list[Listing] = []
keepers: list[Listing] = []
describers: list[Description] = []


def register_hooks(
    *, check: Listing | None = None, keep: Listing | None = None, describe: Description | None = None
) -> None:
    """`check` yields problems; `keep` yields ids of runs that `prune` must leave; `describe` adds fields to `show`."""
    if check is not None:
        checks.append(check)
    if keep is not None:
        keepers.append(keep)
    if describe is not None:
        describers.append(describe)
