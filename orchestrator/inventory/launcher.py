"""Starts a scan on a person's word: in the run that it has already if that can go on, and else in a new one.

A refusal comes before anything is stored, because the scan is opened in the transaction that stores its run.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import Any

from orchestrator import App, Run, checkpoints, extension
from orchestrator.errors import NotFound, Refused
from orchestrator.extension import Transaction, run_status
from orchestrator.inventory import jobs, scan_requests, targets
from orchestrator.inventory.model import Check
from orchestrator.inventory.runs import can_be_taken_up, give_up, is_running
from orchestrator.inventory.scan_requests import Request
from orchestrator.inventory.scanner.attempt import require_compatible, this_process
from orchestrator.inventory.store import entries, scans
from orchestrator.inventory.store.entries import mark
from orchestrator.inventory.store.scans import InventoryRow, ScanRow
from orchestrator.inventory.targets import Folder


@dataclass(frozen=True)
class Launched:
    """`checkpoint` is set if the scan goes on from one, and `reread` is then the files and bytes to be read again."""

    run: Run[Any]
    inventory: str
    scan: str
    following: bool
    checkpoint: str | None
    reread: tuple[int, int]


@dataclass(frozen=True)
class OwnWork:
    """How a scan stands, and what of that this process did."""

    checkpoint: checkpoints.Checkpoint | None
    generation: int | None
    resumed_from: str | None
    bytes_read: int
    interpreted_now: int
    sealed: int | None


class _OtherWay(Exception):
    """The scan needs a new run, or has one that can go on, contrary to what the caller assumed. Nothing was stored."""


class Launch:
    """A request whose target and folder have been found."""

    def __init__(self, app: App, target: str, root: str | None, request: Request, only: str | None = None) -> None:
        self._app, self._ledger = app, extension.ledger_of(app)
        self._request, self._moves, self._only = request, root is not None, only
        self._scan = app.include(jobs.scan)
        self._given_up: str | None = None
        self._facts: tuple[Any, ...] = ()
        with self._ledger.read() as tx:
            # With a name, it does not matter which other inventories the folder has.
            meant = None if request.name is not None and os.path.isdir(target) else targets.find(tx, target)
            self._inventory = meant if request.name is None else targets.named(tx, request.name)
            if root is not None and self._inventory is None:
                self._inventory = targets.require(tx, request.name or target)
        path = meant.root if meant and root is None else targets.real_path(target if root is None else root)
        self._folder = Folder.inspect(self._ledger, path)

    @classmethod
    def from_checkpoint(cls, app: App, checkpoint: str, root: str | None, verify: Check) -> Launch:
        with extension.ledger_of(app).read() as tx:
            found = checkpoints.find(tx, checkpoint)
            scan = scans.scan(tx, found.owner)
            if not scan or (inventory := scans.inventory(tx, scan.inventory)).purpose != "kept":
                hint = "See `orchestrator inventory checkpoints TARGET`."
                raise NotFound(f"no scan has the checkpoint {checkpoint}", hint)
            _require_unfinished(inventory, scan)
            require_compatible(found, inventory, scan)
        return cls(app, inventory.id, root, Request(verify=verify), only=scan.id)

    @contextmanager
    def started(self, *, detach: bool) -> Iterator[Launched]:
        """Works the run in this process while the block lasts, unless `detach` leaves it to a worker."""
        with ExitStack() as stack:
            run = None
            while run is None:
                run = self._take_up(stack, detach) or self._start(stack, detach)
            if self._given_up:
                give_up(self._app, self._given_up)
            yield Launched(run, *self._facts)

    def _take_up(self, stack: ExitStack, detach: bool) -> Run[Any] | None:
        try:
            run = self._app.get_run(self._ledger.write(lambda tx: self._prepare(tx, None)))
        except _OtherWay:
            return None
        status = run.status()
        if status.state == "blocked" or (detach and status.held):
            run.resume()
        return run if detach else stack.enter_context(run.foreground())

    def _start(self, stack: ExitStack, detach: bool) -> Run[Any] | None:
        def prepare(tx: Transaction, run: str) -> None:
            self._prepare(tx, run)

        request = self._request
        scan = self._scan.options(fresh=True, any_host=request.any_host)
        scan = extension.alongside(scan, prepare)
        folder = os.fsdecode(self._folder.path)
        arguments: dict[str, Any] = {
            "name": self._inventory.name if self._inventory else request.name,
            "rules": request.rules,
            "verify": request.verify if request.verify != "bytes" else None,
            "interpret": "text" if request.interpret else None,
            "allow_empty": request.allow_empty or None,
        }
        given = {name: value for name, value in arguments.items() if value is not None}
        try:
            return scan.submit(folder, **given) if detach else stack.enter_context(scan.foreground(folder, **given))
        except _OtherWay:
            return None

    def _prepare(self, tx: Transaction, new_run: str | None) -> str:
        """Opens or joins the scan, and returns the id of the run that is to see it through."""
        folder, request = self._folder, self._request
        scans.lock(tx)
        inventory = scan_requests.inventory_for(tx, folder.path, request.name) if self._inventory is None else None
        if self._inventory:
            inventory = targets.require(tx, self._inventory.id)
        if inventory:
            scans.lock(tx, inventory.key)
        if inventory and (self._moves or request.any_host):
            root = folder.path if self._moves else inventory.root
            inventory = scan_requests.move(tx, self._ledger, inventory, root, any_host=request.any_host)
        if inventory and self._only:
            _require_unfinished(inventory, scans.scan(tx, self._only))
        scan = scan_requests.unfinished_scan(tx, inventory)
        if inventory and scan and not request.fresh:
            return self._join(tx, inventory, scan, new_run)
        if new_run is None:
            raise _OtherWay
        scan_id = scan_requests.begin(tx, self._ledger, inventory, folder, request, new_run)
        opened = scans.scan(tx, scan_id)
        assert opened
        self._given_up = scan.run if scan else None
        self._facts = scans.inventory(tx, opened.inventory).id, scan_id, False, None, (0, 0)
        return new_run

    def _join(self, tx: Transaction, inventory: InventoryRow, scan: ScanRow, new_run: str | None) -> str:
        run = run_status(tx, self._ledger, scan.run)
        if can_be_taken_up(run) == (new_run is not None):
            raise _OtherWay
        scan_requests.join(tx, self._ledger, inventory, scan, self._folder, self._request)
        following, last, reread = is_running(tx, self._ledger, scan.run), checkpoints.latest(tx, scan.id), (0, 0)
        if new_run and not following:
            scans.change_scan(tx, scan.id, run=new_run)
        if last and not following and scan.state == "open" and self._request.verify == "bytes":
            marks = range(mark(scan.first_reading, verified=False), mark(inventory.readings + 1, verified=False), 2)
            reread = entries.count_marked(tx, inventory.key, marks)
        self._facts = inventory.id, scan.id, following, last.id if last else None, reread
        return new_run or scan.run


def _require_unfinished(inventory: InventoryRow, scan: ScanRow | None) -> None:
    if scan is None or not scan.unfinished:
        how = f"is sealed, as revision {scan.revision}" if scan and scan.state == "finished" else "was given up"
        raise Refused(
            f"that checkpoint's scan {how}", f"Start the next with: orchestrator inventory scan {inventory.id}"
        )


def own_work(app: App, scan_id: str) -> OwnWork:
    with extension.ledger_of(app).read() as tx:
        scan = scans.scan(tx, scan_id)
        if scan is None:
            return OwnWork(None, None, None, 0, 0, None)
        if scan.process != this_process():
            scan = replace(scan, bytes_read=0, interpreted_now=0)
        sealed = scan.revision if scans.sealing_scan(tx, scan.inventory, scan.revision) == scan.id else None
        last = checkpoints.latest(tx, scan.id)
    return OwnWork(last, scan.generation, scan.resumed_from, scan.bytes_read, scan.interpreted_now, sealed)
