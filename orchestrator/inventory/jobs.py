"""Defines the inventory jobs. Every worker imports this module, so it imports the steps' code only when they run."""

import os
from collections.abc import Iterable
from typing import Annotated, Any, Literal

from orchestrator import App, extension
from orchestrator.errors import InvalidInput
from orchestrator.extension import Transaction
from orchestrator.inventory.model import Algorithm, Check, Rules, ScanReport, Verification

jobs = App("orchestrator.inventory")


class _Absolute:
    """Makes a path absolute in the process that submits it, because a worker has a different working folder."""

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        from pydantic_core import core_schema

        return core_schema.no_info_plain_validator_function(self._absolute)

    @staticmethod
    def _absolute(path: Any) -> str:
        if not isinstance(path, str | bytes | os.PathLike) or not os.fspath(path) or "\0" in os.fsdecode(path):
            raise InvalidInput(f"{path!r} is not a path", "Give a str or a pathlib.Path.")
        # `abspath` would be wrong here: it shortens `link/..` without following the link.
        return os.fsdecode(path) if os.path.isabs(path) else os.path.join(os.getcwd(), os.fsdecode(path))


AbsolutePath = Annotated[str | os.PathLike[str], _Absolute()]


def _is_transient(error: BaseException) -> bool:
    from orchestrator.inventory.scanner.pool import HasherLost

    return isinstance(error, HasherLost)


@jobs.workflow(name="inventory.scan", local=True)
async def scan(
    folder: AbsolutePath,
    *,
    name: str | None = None,
    rules: Rules | None = None,
    hash: Algorithm | None = None,
    verify: Check = "bytes",
    interpret: Literal["text"] | None = None,
    fresh: bool = False,
    allow_empty: bool = False,
) -> ScanReport:
    """Seals the next revision of the folder's inventory, or of the one called `name`, which is created if needed.

    It resumes an interrupted scan, unless `fresh`, and waits for one that is under way. With no `rules` or `hash`, it
    keeps the last ones. Files that cannot be read are counted in the report, and do not fail the run.
    """
    scan_id = await _open(folder, name, rules, hash, verify, interpret is not None, fresh, allow_empty)
    return await _acquire(scan_id) or await _interpret(scan_id)


@jobs.step(name="inventory.open")
def _open(
    folder: AbsolutePath,
    name: str | None,
    rules: Rules | None,
    hash: Algorithm | None,
    verify: Check,
    interpret: bool,
    fresh: bool,
    allow_empty: bool,
) -> str:
    from orchestrator.inventory import scan_requests, steps

    return steps.open_scan(folder, scan_requests.Request(name, rules, hash, verify, interpret, fresh, allow_empty))


@jobs.step(name="inventory.acquire", retries=2, retry_on=_is_transient)
def _acquire(scan_id: str) -> ScanReport | None:
    from orchestrator.inventory import steps

    return steps.acquire(scan_id)


@jobs.step(name="inventory.interpret")
def _interpret(scan_id: str) -> ScanReport:
    from orchestrator.inventory import steps

    return steps.interpret(scan_id)


@jobs.workflow(name="inventory.verify", local=True)
async def verify(
    folder: AbsolutePath | None = None,
    *,
    inventory: str | None = None,
    revision: int | None = None,
    manifest: AbsolutePath | None = None,
) -> Verification:
    """Reads every byte of a folder, and compares it with a revision or with another tool's manifest. Seals nothing.

    `inventory` is an id or a name, and defaults to the folder's inventory. `folder` defaults to the inventory's root.
    """
    return await _compare(folder, inventory, revision, manifest)


@jobs.step(name="inventory.compare", retries=2, retry_on=_is_transient)
def _compare(
    folder: AbsolutePath | None, inventory: str | None, revision: int | None, manifest: AbsolutePath | None
) -> Verification:
    from orchestrator.inventory import steps

    return steps.verify(folder, inventory, revision, manifest)


def _problems(tx: Transaction) -> Iterable[str]:
    from orchestrator.inventory import invariants

    return invariants.problems(tx)


def _runs_in_use(tx: Transaction) -> Iterable[str]:
    from orchestrator.inventory.store import scans

    return scans.unfinished_runs(tx)


def _findings(tx: Transaction, run: str) -> dict[str, Any]:
    from orchestrator.inventory import changes

    return changes.of_verification(tx, run)


HOOKS = extension.Hooks(check=_problems, keep=_runs_in_use, describe=_findings)
