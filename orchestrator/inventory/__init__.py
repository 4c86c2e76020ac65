"""Folder inventories: resumable scans that seal revisions, and ways to read, compare and search those.

    scan = app.include(orchestrator.inventory.scan)
    report = scan.run(folder, interpret="text")      # a ScanReport; or .submit, or `await scan(folder)`
    inventories = Inventories(app)                   # in a step: Inventories()
    inventories.search(report.inventory, "quarterly budget", limit=10).hits

`scan` and `verify` are workflows. `Inventories` reads what they stored.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from orchestrator.inventory.catalog import Inventories
    from orchestrator.inventory.jobs import scan, verify
    from orchestrator.inventory.model import (
        Copy,
        Damage,
        Difference,
        Duplicate,
        File,
        FileEvent,
        FolderTotal,
        Hit,
        Inventory,
        Revision,
        Rules,
        ScanCheckpoint,
        ScanReport,
        SearchResult,
        Verification,
    )

__all__ = [
    "Copy",
    "Damage",
    "Difference",
    "Duplicate",
    "File",
    "FileEvent",
    "FolderTotal",
    "Hit",
    "Inventories",
    "Inventory",
    "Revision",
    "Rules",
    "ScanCheckpoint",
    "ScanReport",
    "SearchResult",
    "Verification",
    "scan",
    "verify",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        # Import on first use. A parser's subprocess imports this package too, and does not need the engine.
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        module = {"scan": "jobs", "verify": "jobs", "Inventories": "catalog"}.get(name, "model")
        return getattr(import_module(f"{__name__}.{module}"), name)
