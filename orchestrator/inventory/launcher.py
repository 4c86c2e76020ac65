"""Starts a scan for the command line. It resumes the scan's run if it can, and otherwise stores a new run.

The scan is opened in the transaction that stores its run, so a refused request stores nothing.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass
from functools import partial
from itertools import cycle
from typing import Any

from orchestrator import App, Run, checkpoints, extension
from orchestrator.errors import NotFound, Refused
from orchestrator.extension import ReportedState, Transaction
from orchestrator.inventory import jobs, scan_requests, targets
from orchestrator.inventory.runs import can_be_resumed, cancel_unless_child, is_running
from orchestrator.inventory.scan_requests import Request
from orchestrator.inventory.scanner.attempt import require_compatible, this_process
from orchestrator.inventory.store import entries, scans
from orchestrator.inventory.store.scans import InventoryRow, Purpose, ScanRow, ScanState
from orchestrator.inventory.targets import Folder


@dataclass(frozen=True)
class Launched:
    run: Run[Any]
    inventory: str
    scan: str
    following: bool = False  # whether another process is already working on the scan
    checkpoint: str | None = None  # the one from which the scan is resumed
    reread: tuple[int, int] = (0, 0)  # the number of hashed files that will be read again, and their size


@dataclass(frozen=True)
class OwnWork:
    """A scan's progress. `bytes_read` and `interpreted_now` count only the work of this process."""

    checkpoint: checkpoints.Checkpoint | None = None
    generation: int | None = None
    resumed_from: str | None = None
    bytes_read: int = 0
    interpreted_now: int = 0
    sealed: int | None = None  # the number of its revision, once that is sealed


class _WrongStart(Exception):
    """The caller tried to resume a scan that needs a new run, or the reverse. The transaction is rolled back."""


class Launch:
    """A request to scan, with its inventory and folder looked up. `only` is the id of a scan that must be resumed."""

    def __init__(self, app: App, target: str, root: str | None, request: Request, only: str | None = None) -> None:
        self._app, self._ledger = app, extension.ledger_of(app)
        self._request, self._moves, self._only = request, root is not None, only
        self._scan = app.include(jobs.scan)
        self._given_up: str | None = None
        self._launched: Callable[[Run[Any]], Launched]  # set by `_prepare`
        with self._ledger.read() as tx:
            # With a name, it does not matter which other inventories the folder has.
            found = None if request.name is not None and os.path.isdir(target) else targets.find(tx, target)
            self._inventory = found if request.name is None else targets.named(tx, request.name)
            if root is not None and self._inventory is None:
                self._inventory = targets.require(tx, request.name or target)
        path = found.root if found and root is None else targets.real_path(target if root is None else root)
        self._folder = Folder.inspect(self._ledger, path)

    @classmethod
    def from_checkpoint(cls, app: App, checkpoint: str, root: str | None, request: Request) -> Launch:
        with extension.ledger_of(app).read() as tx:
            found = checkpoints.find(tx, checkpoint)
            scan = scans.scan(tx, found.owner)
            if not scan or (inventory := scans.inventory(tx, scan.inventory)).purpose != Purpose.KEPT:
                hint = "See `orchestrator inventory checkpoints TARGET`."
                raise NotFound(f"no scan has the checkpoint {checkpoint}", hint)
            _require_unfinished(inventory, scan)
            require_compatible(found, inventory, scan)
        return cls(app, inventory.id, root, request, only=scan.id)

    @contextmanager
    def started(self, *, detach: bool) -> Iterator[Launched]:
        """Executes the run in this process until the block ends. With `detach`, leaves it to a worker."""
        with ExitStack() as stack:
            # Another process may change the scan between two tries, so each way may be needed more than once.
            for start in cycle((self._resume_run, self._start_run)):
                with suppress(_WrongStart):
                    run = start(stack, detach)
                    break
            if self._given_up:
                cancel_unless_child(self._app, self._given_up)
            yield self._launched(run)

    def _resume_run(self, stack: ExitStack, detach: bool) -> Run[Any]:
        run = self._app.get_run(self._ledger.write(lambda tx: self._prepare(tx, None)))
        status = run.status()
        if status.state == ReportedState.BLOCKED or (detach and status.held):
            run.resume()
        return run if detach else stack.enter_context(run.foreground())

    def _start_run(self, stack: ExitStack, detach: bool) -> Run[Any]:
        request = self._request
        scan = extension.alongside(self._scan.options(fresh=True, any_host=request.any_host), self._prepare)
        folder = os.fsdecode(self._folder.path)
        arguments: dict[str, Any] = {
            "name": self._inventory.name if self._inventory else request.name,
            "rules": request.rules,
            "verify": request.verify if request.verify != "bytes" else None,
            "interpret": "text" if request.interpret else None,
            "allow_empty": request.allow_empty or None,
            **asdict(request.throttle),
        }
        given = {name: value for name, value in arguments.items() if value is not None}
        return scan.submit(folder, **given) if detach else stack.enter_context(scan.foreground(folder, **given))

    def _prepare(self, tx: Transaction, new_run: str | None) -> str:
        """Opens or joins the scan, and returns the id of the run that will work on it."""
        folder, request = self._folder, self._request
        scans.lock_all(tx)
        inventory: InventoryRow | None
        if self._inventory:
            inventory = targets.require(tx, self._inventory.id)
        else:
            inventory = scan_requests.inventory_for(tx, folder.path, request.name)
        scan = None
        if inventory:
            scans.lock(tx, inventory.key)
            if self._moves or request.any_host:
                root = folder.path if self._moves else inventory.root
                inventory = scan_requests.move(tx, self._ledger, inventory, root, any_host=request.any_host)
            if self._only:
                _require_unfinished(inventory, scans.scan(tx, self._only))
            if (scan := scans.unfinished_scan(tx, inventory.key)) and not request.fresh:
                return self._join(tx, inventory, scan, new_run)
        if new_run is None:
            raise _WrongStart
        scan_id = scan_requests.begin(tx, self._ledger, inventory, folder, request, new_run)
        opened = scans.scan(tx, scan_id)
        assert opened
        self._given_up = scan.run if scan else None
        self._launched = partial(Launched, inventory=scans.inventory(tx, opened.inventory).id, scan=scan_id)
        return new_run

    def _join(self, tx: Transaction, inventory: InventoryRow, scan: ScanRow, new_run: str | None) -> str:
        if can_be_resumed(tx, self._ledger, scan.run) == (new_run is not None):
            raise _WrongStart
        scan_requests.join(tx, self._ledger, inventory, scan, self._folder, self._request)
        following, last, reread = is_running(tx, self._ledger, scan.run), checkpoints.latest(tx, scan.id), (0, 0)
        if new_run and not following:
            scans.update_scan(tx, scan.id, run=new_run)
        if last and not following and scan.state == ScanState.OPEN and self._request.verify == "bytes":
            marks = entries.marks(scan.first_reading, inventory.readings + 1, verified=False)
            reread = entries.count_marked(tx, inventory.key, marks)
        self._launched = lambda run: Launched(run, inventory.id, scan.id, following, last.id if last else None, reread)
        return new_run or scan.run


def _require_unfinished(inventory: InventoryRow, scan: ScanRow | None) -> None:
    if scan is None or not scan.unfinished:
        how = f"is sealed, as revision {scan.revision}" if scan and scan.state == ScanState.FINISHED else "was given up"
        raise Refused(
            f"that checkpoint's scan {how}", f"Start the next with: orchestrator inventory scan {inventory.id}"
        )


def own_work(app: App, scan_id: str) -> OwnWork:
    with extension.ledger_of(app).read() as tx:
        scan = scans.scan(tx, scan_id)
        if scan is None:
            return OwnWork()
        if scan.process != this_process():
            scan = scan._replace(bytes_read=0, interpreted_now=0)
        sealed = scan.revision if scans.scan_of_revision(tx, scan.inventory, scan.revision) == scan.id else None
        last = checkpoints.latest(tx, scan.id)
    return OwnWork(last, scan.generation, scan.resumed_from, scan.bytes_read, scan.interpreted_now, sealed)
