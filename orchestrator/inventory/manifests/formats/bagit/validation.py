"""The rules that a valid bag follows, apart from the hashes of its payload, which the verification compares."""

from __future__ import annotations

import codecs
import os
import re
import sqlite3
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, suppress
from itertools import islice

from orchestrator.errors import InvalidInput
from orchestrator.inventory.manifests.entries import ManifestEntry
from orchestrator.inventory.manifests.files import digests_of
from orchestrator.inventory.manifests.formats.bagit.tag_files import Bag
from orchestrator.inventory.manifests.lines import Lines, quoted
from orchestrator.inventory.manifests.paths import is_utf8
from orchestrator.inventory.model import CHANGES
from orchestrator.wording import counted

_MOST_FOR_ONE_RULE = 10
_MOST_REASONS = 50
_VERSIONS = ("0.93", "0.94", "0.95", "0.96", "0.97", "1.0")
_DECLARATION = re.compile(rb"BagIt-Version: \S+(?:\r\n?|\n)Tag-File-Character-Encoding: \S+(?:\r\n?|\n)?")
_DRAFT_DECLARATION = re.compile(rb"BagIt-Version *: *\S+ *[\r\n]+Tag-File-Character-Encoding *: *\S+\s*", re.IGNORECASE)
_FETCH_LINE = re.compile(rb"[A-Za-z][A-Za-z0-9+.-]*:\S+[ \t]+(?:\d+|-)[ \t]+(.+)")

# A reason has no full stop yet. An error about a line is one too.
Reasons = Iterator[str | InvalidInput]


def reasons_against(bag: Bag, differences: Mapping[str, int], tick: Callable[[], None]) -> list[str]:
    """Returns why the bag is invalid, given how many payload files differ from its manifests in each way."""
    counts = ", ".join(f"{differences[change]:,} {change}" for change in CHANGES if differences.get(change))
    found = [f"The payload differs from the manifests: {counts}."] if counts else []
    # An unnamed database is a temporary file, so a million paths need little memory.
    with closing(sqlite3.connect("")) as scratch:
        for rule in _Validation(bag, scratch, tick).rules():
            reasons = list(islice(_sentences(bag, rule), _MOST_FOR_ONE_RULE + 1))
            found += _cut(reasons, _MOST_FOR_ONE_RULE, "There are more reasons of that kind.")
    return _cut(found, _MOST_REASONS, "There are more reasons.")


def _sentences(bag: Bag, rule: Reasons) -> Iterator[str]:
    def sentence(reason: str | InvalidInput) -> str:
        return (reason if isinstance(reason, str) else reason.message.removeprefix(f"{bag.folder}/")) + "."

    try:
        yield from map(sentence, rule)
    except InvalidInput as error:
        yield sentence(error)
    except OSError as error:
        path = os.path.relpath(os.fsdecode(error.filename or bag.folder), bag.folder)
        yield f"{quoted(os.fsencode(path))} cannot be read: {error.strerror}."


def _cut(reasons: list[str], most: int, ending: str) -> list[str]:
    return reasons if len(reasons) <= most else [*reasons[:most], ending]


class _Validation:
    def __init__(self, bag: Bag, scratch: sqlite3.Connection, tick: Callable[[], None]) -> None:
        self._bag, self._scratch, self._tick = bag, scratch, tick
        self._root = os.fsencode(bag.folder)
        self._manifests, self._tag_manifests = bag.manifests(), bag.manifests("tagmanifest")
        self._read_through: list[str] = []
        self._oxum: tuple[int, int] | None = None
        self._info = "package-info.txt" if bag.version in _VERSIONS[:3] else "bag-info.txt"
        scratch.execute("CREATE TABLE listed (path, manifest, digest, PRIMARY KEY (path, manifest)) WITHOUT ROWID")

    def rules(self) -> Iterator[Reasons]:
        """Each rule must be run before the next is taken, because later ones use what earlier ones have read."""
        optional = [name for name in (self._info, "fetch.txt") if os.path.lexists(self._bag.folder / name)]
        yield self._declaration()
        yield from map(self._encoding, self._manifests + self._tag_manifests + optional)
        yield from map(self._payload_manifest, self._manifests)
        yield self._completeness()
        yield from map(self._tag_manifest, self._tag_manifests)
        if "fetch.txt" in optional:
            yield self._fetch_list()
        if self._info in optional:
            yield self._metadata()
        yield self._payload()

    def _declaration(self) -> Reasons:
        bag = self._bag
        if not bag.has("bagit.txt"):
            yield "bagit.txt is missing, or is not a regular file inside the bag"
            return
        with (bag.folder / "bagit.txt").open("rb") as file:
            text = file.read(1024)
        if text.startswith(codecs.BOM_UTF8):
            yield "bagit.txt begins with a byte-order mark"
        elif not (_DRAFT_DECLARATION if bag.is_draft else _DECLARATION).fullmatch(text):
            yield "bagit.txt is not exactly the two lines 'BagIt-Version: M.N' and 'Tag-File-Character-Encoding: NAME'"
        if bag.version not in _VERSIONS:
            yield f"bagit.txt names the version {bag.version[:20]!r}, and the versions are 0.93 to 0.97 and 1.0"
        if not bag.encoding:
            yield f"bagit.txt names the unknown encoding {bag.declared_encoding[:50]!r}"

    def _encoding(self, name: str) -> Reasons:
        bag = self._bag
        # The rule for the file's contents reports one that cannot be read at all.
        if not bag.encoding or not bag.has(name):
            return
        with suppress(InvalidInput):
            lines = bag.lines(name)
            if lines.is_wide != bag.encoding.startswith(("utf-16", "utf-32")) and lines.first():
                yield f"{name} is not in {bag.declared_encoding}, which bagit.txt declares"
            for number, line in self._ticking(lines):
                if not is_utf8(line):
                    yield f"{name}, line {number}: {quoted(line)} is not in {bag.declared_encoding}"

    def _payload_manifest(self, name: str) -> Reasons:
        for entry in self._entries(name):
            if not isinstance(entry, ManifestEntry):
                yield entry
        self._read_through.append(name)

    def _completeness(self) -> Reasons:
        if not self._manifests:
            yield "The bag has no payload manifest, such as manifest-sha512.txt"
        # In the drafts, it is enough that one of the manifests lists a file.
        if self._bag.is_draft or len(self._read_through) < 2:
            return
        sql = """SELECT DISTINCT path FROM listed AS other
                 WHERE NOT EXISTS (SELECT 1 FROM listed WHERE path = other.path AND manifest = ?)"""
        for name in self._read_through:
            self._tick()
            for (path,) in self._scratch.execute(sql, (name,)):
                yield f"{name} does not list {quoted(path)}, and in version 1.0 each manifest must list every file"

    def _tag_manifest(self, name: str) -> Reasons:
        bag = self._bag
        for entry in self._entries(name):
            if not isinstance(entry, ManifestEntry):
                yield entry
            elif not bag.is_draft and os.fsdecode(entry.path) in self._tag_manifests:
                yield f"{name} lists {quoted(entry.path)}, and in version 1.0 it must list no tag manifest"
            elif not bag.has(entry.path):
                yield f"{name} lists {quoted(entry.path)}, which is not a file inside the bag"
            elif not self._matches(entry):
                yield f"{quoted(entry.path)} does not match its hash in {name}"
        for manifest in () if bag.is_draft else self._manifests:
            if self._listed_digest(os.fsencode(manifest), name) is None:
                yield f"{name} does not list {manifest}, and in version 1.0 it must list every payload manifest"

    def _fetch_list(self) -> Reasons:
        lines = self._bag.lines("fetch.txt")
        for number, line in self._ticking(lines):
            if not (fields := _FETCH_LINE.fullmatch(line.lstrip())):
                yield f"fetch.txt, line {number}: {quoted(line)} is not a URL, a length and a path"
                continue
            path = self._bag.payload_path(lines, number, fields[1])
            if not any(self._listed_digest(path, name) for name in self._manifests):
                yield f"fetch.txt, line {number}: {quoted(path)} is in no payload manifest"
            elif not self._bag.has(path):
                yield f"fetch.txt, line {number}: {quoted(path)} has not been fetched, so the bag is incomplete"

    def _metadata(self) -> Reasons:
        name, is_draft, has_label = self._info, self._bag.is_draft, False
        for number, line in self._ticking(self._bag.lines(name)):
            if has_label and line.startswith((b" ", b"\t")):
                continue  # It goes on with the value above it.
            has_label = True
            label, colon, value = line.partition(b":")
            if not colon or not label.strip() or (label != label.strip() and not is_draft):
                yield f"{name}, line {number}: {quoted(line)} is not of the form 'Label: value'"
            elif label.strip().lower() == b"payload-oxum":
                if not (oxum := re.fullmatch(rb"(\d{1,30})\.(\d{1,30})", value.strip())):
                    yield f"{name}, line {number}: the Payload-Oxum {quoted(value.strip())} is not BYTES.FILES"
                elif self._oxum is None:
                    self._oxum = int(oxum[1]), int(oxum[2])
                elif not is_draft:
                    yield f"{name}, line {number}: Payload-Oxum is given a second time"

    def _payload(self) -> Reasons:
        payload = self._bag.folder / "data"
        if payload.is_symlink() or not payload.is_dir():
            yield "The bag has no folder named data"
            return
        size, count, folders = 0, 0, [b"data"]
        while folders:
            folder = folders.pop()
            with os.scandir(os.path.join(self._root, folder)) as entries:
                for entry in entries:
                    self._tick()
                    path = os.path.join(folder, entry.name)
                    if entry.is_dir(follow_symlinks=False):
                        folders.append(path)
                    elif entry.is_file(follow_symlinks=False):
                        size, count = size + entry.stat(follow_symlinks=False).st_size, count + 1
                    else:
                        yield f"{quoted(path)} is a link or a special file, and a payload holds only regular files"
        if self._oxum and self._oxum != (size, count):
            yield (
                f"{self._info} gives the Payload-Oxum {self._oxum[0]}.{self._oxum[1]}, "
                f"but the payload has {counted(size, 'byte')} in {counted(count, 'file')}"
            )

    def _entries(self, name: str) -> Iterator[ManifestEntry | InvalidInput | str]:
        """Records what a manifest lists. In place of a line that is wrong or repeated, it yields the reason."""
        insert = "INSERT OR IGNORE INTO listed (path, manifest, digest) VALUES (?, ?, ?)"
        for entry in self._bag.entries(self._bag.lines(name)):
            self._tick()
            if (
                isinstance(entry, InvalidInput)
                or self._scratch.execute(insert, (entry.path, name, entry.digest)).rowcount
            ):
                yield entry
            elif self._listed_digest(entry.path, name) != entry.digest:
                yield f"{name}, line {entry.line}: {quoted(entry.path)} is listed again, with another hash"
            elif not self._bag.is_draft:
                yield f"{name}, line {entry.line}: {quoted(entry.path)} is listed again, which version 1.0 forbids"

    def _matches(self, entry: ManifestEntry) -> bool:
        digests = digests_of(os.path.join(self._root, entry.path), [entry.algorithm], self._tick)
        return digests[entry.algorithm] == entry.digest

    def _listed_digest(self, path: bytes, manifest: str) -> bytes | None:
        sql = "SELECT digest FROM listed WHERE path = ? AND manifest = ?"
        return next((digest for (digest,) in self._scratch.execute(sql, (path, manifest))), None)

    def _ticking(self, lines: Lines) -> Iterator[tuple[int, bytes]]:
        """The lines that are not blank."""
        for number, line in lines:
            self._tick()
            if line.strip():
                yield number, line
