"""The list of manifest formats. To add a format, write a module in this folder and name it below.

A format that `verify` reads has a subclass of `Manifest`, which `read_manifest` chooses. A format that `export` writes
has a function in `STREAM_WRITERS`. A writer streams its records in order. It leaves out the paths that its format
cannot hold, and returns them.
"""

from __future__ import annotations

import stat
from pathlib import Path

from orchestrator.errors import InvalidInput
from orchestrator.inventory.manifests.entries import DIGEST_BYTES, algorithm_named
from orchestrator.inventory.manifests.formats import hashdeep, sfv, sums, table_readers, tables
from orchestrator.inventory.manifests.formats.bagit.reader import read_bag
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
    """Opens a manifest of any format and checks every line. `InvalidInput` gives the number of a bad line.

    `root` is the folder to be verified. `hash` names the hash of a manifest that does not name its own.
    """
    algorithm = None if hash is None else algorithm_named(hash)
    if hash is not None and not algorithm:
        raise InvalidInput(f"there is no hash named {hash!r}", f"Choose from: {', '.join(DIGEST_BYTES)}.")
    try:
        mode = path.stat().st_mode
        if not stat.S_ISREG(mode) and not stat.S_ISDIR(mode):
            raise InvalidInput(f"{path} is not a regular file", "A manifest is read more than once: save it first.")
        manifest = read_bag(path, root) or _read_file(Lines(path), root, algorithm)
    except OSError as error:
        raise InvalidInput(f"cannot read the manifest {path}: {error.strerror}", "Check the path.") from None
    if algorithm and manifest.algorithms and algorithm not in manifest.algorithms:
        named = " and ".join(manifest.algorithms)
        raise InvalidInput(f"{path} says that its hash is {named}, not {algorithm}", "Leave out --hash.")
    return manifest


def _read_file(lines: Lines, root: bytes | None, algorithm: str | None) -> Manifest:
    if hashdeep.is_hashdeep(lines):
        return hashdeep.HashdeepManifest(lines)
    if table_readers.is_json_lines(lines):
        return table_readers.JsonLinesManifest(lines, root, algorithm)
    if header := table_readers.find_header(lines):
        return table_readers.CsvManifest(lines, header, root, algorithm)
    if sfv.is_sfv(lines):
        return sfv.SfvManifest(lines)
    return sums.SumsManifest(lines, root, algorithm)
