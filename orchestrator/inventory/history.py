"""Tells what has happened to one file, from its rows, its events and the readings of its folder."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import replace
from operator import attrgetter

from orchestrator.errors import NotFound
from orchestrator.extension import Transaction, moment
from orchestrator.inventory.lineage import Lineage
from orchestrator.inventory.model import Event, FileEvent
from orchestrator.inventory.store import entries, fixity, readings, scans
from orchestrator.inventory.store.scans import InventoryRow
from orchestrator.inventory.versions import UNREADABLE, Version, change_between
from orchestrator.wording import shown


def history(tx: Transaction, inventory: InventoryRow, path: bytes) -> list[FileEvent]:
    lineage = Lineage(tx, inventory.key, [path])
    found = [
        FileEvent(moment(row.happened_at), row.event, None, row.size, row.digest.hex() if row.digest else None)
        for row in fixity.events(tx, inventory.key, path)
    ]
    events = [*_of_scans(tx, inventory, lineage, path), *found, *_of_verifications(tx, inventory, lineage, path, found)]
    if not events:
        hint = (
            "Give the path of a file, relative to the inventory's folder. `orchestrator inventory find NAME` gives it."
        )
        raise NotFound(f"no revision of {shown(inventory.root)} has the file {os.fsdecode(path)!r}", hint)
    return list(_without_false_assurance(sorted(events, key=attrgetter("at"))))


def _event(at: float, event: Event, revision: int | None, version: Version | None) -> FileEvent:
    size, digest = (version.size, version.digest) if version else (None, None)
    return FileEvent(moment(at), event, revision, size, digest and digest.hex())


def _of_scans(tx: Transaction, inventory: InventoryRow, lineage: Lineage, path: bytes) -> Iterator[FileEvent]:
    if not lineage.rows(path):
        return
    read_all = {scan.revision: scan.verify == "bytes" for scan in scans.scans(tx, inventory.key)}
    before: Version | None = None
    for revision in scans.revisions(tx, inventory):
        at, now = revision.sealed_at.timestamp(), lineage.version(path, revision.number)
        change = change_between(before, now)
        if change and change != "moved" and (before or lineage.row(path, revision.number)):
            yield _event(at, change, revision.number, now)
        elif now and now.digest and read_all.get(revision.number):
            yield _event(at, "verified", revision.number, now)
        if now != UNREADABLE:
            before = now


def _of_verifications(
    tx: Transaction, inventory: InventoryRow, lineage: Lineage, path: bytes, found: list[FileEvent]
) -> Iterator[FileEvent]:
    """Yields each verification that read every file, and the last one that read this file among only some."""
    whole = readings.whole(tx, inventory.key)
    for _, revision, finished_at in whole:
        if (version := lineage.version(path, revision)) and version.digest:
            yield _event(finished_at, "verified", None, version)
    for row in lineage.rows(path):
        if row.digest and row.mark < 0 and all(number != entries.reading_in(row.mark) for number, _, _ in whole):
            at = readings.started_at(tx, inventory.key, entries.reading_in(row.mark))
            if all(event.at < moment(at) for event in found):
                yield _event(at, "verified", None, lineage.version(path, row.since))


def _without_false_assurance(events: list[FileEvent]) -> Iterator[FileEvent]:
    """Drops the readings of a file that was damaged at the time. The others are of its last good content."""
    suspect = damaged = False
    good = events[0]
    for event in events:
        if event.event in ("restored", "accepted"):
            suspect = damaged = False
        elif event.event != "verified":
            suspect |= event.event == "suspect"
            damaged = suspect or event.revision is None or event.hash is None
        elif event.revision and not suspect:
            damaged = False
        if event.event != "verified":
            good = event
            yield event
        elif not damaged:
            yield event if event.revision or not good.hash else replace(event, size=good.size, hash=good.hash)
