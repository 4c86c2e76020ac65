"""Writes the tag files of a bag, and says what would keep that bag from validating."""

from __future__ import annotations

import os
import re
import sqlite3
from collections.abc import Iterable
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO, NamedTuple

from orchestrator import system
from orchestrator.errors import InvalidInput, Refused
from orchestrator.inventory.manifests.entries import FileRecord
from orchestrator.inventory.manifests.files import digests_of
from orchestrator.inventory.manifests.formats.bagit.tag_files import DRAFT_ESCAPE
from orchestrator.inventory.manifests.paths import is_utf8
from orchestrator.inventory.names import normalised

WHOLE_BAG = b"."
"""The path under which an obstacle is reported that is not one file's."""

_AGENT = b"Bag-Software-Agent: durable-orchestrator\n"
# bagit.py strips each line, also splits lines at these characters, and decodes only two escapes of each kind.
_MISREAD = re.compile(r"[^\S\r\n]\Z|[\v\f\x1c-\x1e\x85\u2028\u2029]|(?:\n[^\n]*){3}|(?:\r[^\r]*){3}").search
_RENAME = "Rename the file, and scan again."


class _Payload(NamedTuple):
    version: str
    size: int
    files: int
    obstacles: dict[bytes, str]


def write_bagit(records: Iterable[FileRecord], folder: Path, algorithm: str) -> dict[bytes, str]:
    """Writes the tag files of a bag. To complete the bag, put the inventoried folder beside them as `data`.

    Returns the paths for which bagit.py would reject the bag, each with the reason. An earlier export in `folder` is
    replaced. Any other bag there raises `Refused`.
    """
    manifest, tag_manifest = f"manifest-{algorithm}.txt", f"tagmanifest-{algorithm}.txt"
    _require_no_other_bag(folder, {manifest, tag_manifest})
    folder.mkdir(parents=True, exist_ok=True)
    drafts = {name: folder / f".{name}.partial" for name in ("bag-info.txt", manifest, tag_manifest, "bagit.txt")}
    try:
        with drafts[manifest].open("wb") as out:
            payload = _write_payload_manifest(records, out)
        info = f"Bagging-Date: {datetime.now(UTC).date()}\nPayload-Oxum: {payload.size}.{payload.files}\n"
        drafts["bag-info.txt"].write_bytes(_AGENT + info.encode())
        drafts["bagit.txt"].write_text(f"BagIt-Version: {payload.version}\nTag-File-Character-Encoding: UTF-8\n")
        with drafts[tag_manifest].open("w") as tags:
            for name in ("bag-info.txt", "bagit.txt", manifest):
                tags.write(f"{digests_of(os.fsencode(drafts[name]), [algorithm])[algorithm].hex()}  {name}\n")
        for draft in drafts.values():
            system.sync(draft)
        for name, draft in drafts.items():
            draft.replace(folder / name)
        system.sync_name(folder / manifest)
        system.sync_name(folder)
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)
    if algorithm == "blake3":
        payload.obstacles[WHOLE_BAG] = "bagit.py has no BLAKE3. Export an inventory that was made with --hash sha256."
    return payload.obstacles


def _write_payload_manifest(records: Iterable[FileRecord], out: BinaryIO) -> _Payload:
    size, count, obstacles = 0, 0, {}
    has_percent = needs_escaped_percent = False
    # The version depends on all the names, so they wait in a temporary database until the last has been seen.
    with closing(sqlite3.connect("")) as scratch:
        scratch.execute("CREATE TABLE files (path, composed, digest)")
        for path, kind, length, digest, _, _ in records:
            if kind in ("symlink", "special"):
                obstacles[path] = "A bag cannot list a link or a special file. Keep it out of the bag's data folder."
            elif digest and not is_utf8(path):
                obstacles[path] = f"A bag cannot list a name that is not UTF-8. {_RENAME}"
            elif digest:
                row = (path, normalised(path), digest)
                scratch.execute("INSERT INTO files (path, composed, digest) VALUES (?, ?, ?)", row)
                size, count = size + (length or 0), count + 1
                has_percent |= b"%" in path
                needs_escaped_percent |= bool(DRAFT_ESCAPE.search(path))
        # Version 1.0 writes "%" as "%25", which bagit.py does not decode. Version 0.97 writes it as it is.
        is_draft = has_percent and not needs_escaped_percent
        for path, digest in scratch.execute("SELECT path, digest FROM files ORDER BY rowid"):
            escaped = path if is_draft else path.replace(b"%", b"%25")
            if escaped != path:
                obstacles[path] = "bagit.py cannot read '%' in a bag where a name has '%0A' or '%0D'. Rename that file."
            elif _MISREAD(path.decode()):
                obstacles[path] = f"bagit.py misreads the spaces or line breaks in this name. {_RENAME}"
            out.write(b"%s  data/%s\n" % (digest.hex().encode(), escaped.replace(b"\n", b"%0A").replace(b"\r", b"%0D")))
        for (path,) in scratch.execute(
            "SELECT max(path) FROM files GROUP BY composed HAVING min(digest) < max(digest)"
        ):
            obstacles[path] = f"bagit.py may confuse this name with one in another Unicode normal form. {_RENAME}"
    return _Payload("0.97" if is_draft else "1.0", size, count, obstacles)


def _require_no_other_bag(folder: Path, ours: set[str]) -> None:
    if folder.exists() and not folder.is_dir():
        raise InvalidInput(f"{folder} is a file, and a bag is a folder", "Give --output a folder.")
    patterns = ("bagit.txt", "bag-info.txt", "manifest-*.txt", "tagmanifest-*.txt")
    present = {path.name for pattern in patterns for path in folder.glob(pattern)}
    info = folder / "bag-info.txt"
    as_written = re.escape(_AGENT) + rb"Bagging-Date: \S+\nPayload-Oxum: \S+\n"
    replaceable = info.is_file() and re.fullmatch(as_written, info.read_bytes())
    if present and not (replaceable and present <= {"bagit.txt", "bag-info.txt", *ours}):
        raise Refused(f"{folder} holds the tag files of another bag", "Give --output a new folder.")
