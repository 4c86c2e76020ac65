"""The list of manifest formats. To add a format, write a module in this folder and name it below.

A format that `verify` reads has a subclass of `Manifest`, which `read_manifest` chooses. A format that `export` writes
has a function in `STREAM_WRITERS`. A writer streams its records in order. It leaves out the paths that its format
cannot hold, and returns them.
"""

from __future__ import annotations

import stat
from pathlib import Path

from orchestrator.errors import InvalidInput
from orchestrator.inventory.manifests.formats import bagit, hashdeep, sums, tables
from orchestrator.inventory.manifests.lines import Lines
from orchestrator.inventory.manifests.manifest import Manifest

STREAM_WRITERS = {
    "sums": sums.write_sums,
    "hashdeep": hashdeep.write_hashdeep,
    "csv": tables.write_csv,
    "jsonl": tables.write_jsonl,
}
EXPORT_FORMATS = (*STREAM_WRITERS, "bagit")  # a bag is a folder of several files, so it is not a stream


def read_manifest(path: Path, root: bytes | None = None, hash: str | None = None) -> Manifest:
    """Opens a manifest of any format and checks every line. `InvalidInput` gives the number of a bad line."""
    try:
        mode = path.stat().st_mode
        if not stat.S_ISREG(mode) and not stat.S_ISDIR(mode):
            raise InvalidInput(f"{path} is not a regular file", "A manifest is read more than once: save it first.")
        if payload_manifest := bagit.find_payload_manifest(path):
            return bagit.BagManifest(payload_manifest)
        lines = Lines(path)
        return hashdeep.HashdeepManifest(lines) if hashdeep.is_hashdeep(lines) else sums.SumsManifest(lines)
    except OSError as error:
        raise InvalidInput(f"cannot read the manifest {path}: {error.strerror}", "Check the path.") from None
