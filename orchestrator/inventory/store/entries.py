"""The entries of an inventory. There may be millions, so rows are plain tuples and every query takes a page."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from orchestrator.inventory.model import Kind

if TYPE_CHECKING:
    from orchestrator.extension import Transaction

FILE, DIRECTORY, SYMLINK, SPECIAL = range(4)
KINDS: tuple[Kind, ...] = ("file", "directory", "symlink", "special")
ROOT = 0
PAGE = 2_000

# What a scan compares with the disk: name, since, kind, size, digest, stamp, mark, child, error.
Stored = tuple[bytes, int, int, Any, Any, Any, Any, Any, str | None]
# What a reader sees: name, kind, size, digest, stamp, child, error, and the state of its text, if it has one.
Entry = tuple[bytes, int, Any, Any, Any, int | None, str | None, str | None]

_STORED = "name, since, kind, size, digest, stamp, mark, child, error"
_ENTRY = "name, kind, size, digest, stamp, child, error"
_TEXT_STATE = "(SELECT state FROM inventory_texts t WHERE t.digest = e.digest AND t.version = :version)"
_FROM = "FROM inventory_entries e WHERE inventory = :key"
_IN_REVISION = "since <= :number AND (until IS NULL OR until > :number)"
_MARKED = "until IS NULL AND mark >= :start AND mark < :stop AND (mark - :start) % :step = 0"

# Marks start here so that they all take four bytes, and marking a row again never makes it grow.
_FIRST_MARK = 1 << 24
_FILE_VALUES = 5
_FILES_A_STATEMENT = 100


def mark(reading: int, *, verified: bool) -> int:
    """Says which attempt last read a file, and whether that confirmed or replaced a hash that its scan had already."""
    return _FIRST_MARK + 2 * reading + verified


@dataclass
class Batch:
    """Changes that an open scan makes to the rows of one inventory, and commits together."""

    key: int
    revision: int
    # Each begins with the row's folder and name. Rows that exist are also known by `since`.
    ended: list[tuple[int, bytes, int]] = field(default_factory=list)
    others: list[tuple[Any, ...]] = field(default_factory=list)
    marked: list[tuple[bytes, int, int, bytes, int]] = field(default_factory=list)
    # New files are most of all rows, so they come flat: folder, name, size, stamp and digest of one after another.
    files: list[Any] = field(default_factory=list)

    @property
    def file_count(self) -> int:
        return len(self.files) // _FILE_VALUES

    def __len__(self) -> int:
        return len(self.ended) + self.file_count + len(self.others) + len(self.marked)

    def write(self, tx: Transaction, new_mark: int) -> None:
        """`files` get `new_mark`. Constants go in the text, because binding values is most of what a row costs."""
        key, revision = int(self.key), int(self.revision)
        one_row = f"WHERE inventory = {key} AND folder = ? AND name = ? AND since = ?"
        insert = "INSERT INTO inventory_entries (inventory, since, folder, name, size, stamp, digest, kind, mark"
        one_file = f"({key}, {revision}, ?, ?, ?, ?, ?, {FILE}, {int(new_mark)})"
        values = self.files[:]
        for column in (1, 3, 4):
            # sqlite3 looks for an adapter for each `bytes` that it binds, and not for a `bytearray`.
            values[column::_FILE_VALUES] = map(bytearray, values[column::_FILE_VALUES])
        width = _FILE_VALUES * _FILES_A_STATEMENT
        in_bulk = len(values) - len(values) % width
        statements: list[tuple[str, Sequence[tuple[Any, ...]]]] = [
            (f"DELETE FROM inventory_entries {one_row}", [row for row in self.ended if row[2] == revision]),
            (
                f"UPDATE inventory_entries SET until = {revision} {one_row}",
                [row for row in self.ended if row[2] != revision],
            ),
            (f"{insert}) VALUES {', '.join([one_file] * _FILES_A_STATEMENT)}", _grouped(values[:in_bulk], width)),
            (f"{insert}) VALUES {one_file}", _grouped(values[in_bulk:], _FILE_VALUES)),
            (f"{insert}, child, error) VALUES ({key}, {revision}, ?, ?, ?, ?, ?, ?, ?, ?, ?)", self.others),
            (f"UPDATE inventory_entries SET stamp = ?, mark = ? {one_row}", self.marked),
        ]
        for sql, rows in statements:
            if rows:
                tx.execute_many(sql, rows)


def _grouped(values: list[Any], width: int) -> list[tuple[Any, ...]]:
    return [tuple(values[start : start + width]) for start in range(0, len(values), width)]


def stored(tx: Transaction, key: int, folder: int, after: bytes) -> list[Stored]:
    """A page of a folder as the open scan has it so far."""
    return tx.all(
        f"SELECT {_STORED} {_FROM} AND folder = :folder AND name > :after AND until IS NULL ORDER BY name LIMIT {PAGE}",
        key=key,
        folder=folder,
        after=after,
    )


def stored_files(tx: Transaction, key: int, after: tuple[int, bytes], marks: range) -> list[tuple[Any, ...]]:
    """A page of hashed files, in any folder, whose mark is in `marks`. Each row is `Stored`, and then its folder."""
    return tx.all(
        f"SELECT {_STORED}, folder {_FROM} AND (folder, name) > (:folder, :name) AND {_MARKED}"
        f" ORDER BY folder, name LIMIT {PAGE}",
        key=key,
        folder=after[0],
        name=after[1],
        start=marks.start,
        stop=marks.stop,
        step=marks.step,
    )


def has_entries(tx: Transaction, key: int, number: int) -> bool:
    """Whether that revision, or the open scan after it, has anything in the root."""
    row = tx.one(
        f"SELECT 1 {_FROM} AND folder = {ROOT} AND (until IS NULL OR until > :number) LIMIT 1", key=key, number=number
    )
    return row is not None


def count_marked(tx: Transaction, key: int, marks: range) -> tuple[int, int]:
    """Files and bytes."""
    files, size = tx.all(
        f"SELECT COUNT(*), CAST(COALESCE(SUM(size), 0) AS BIGINT) {_FROM} AND {_MARKED}",
        key=key,
        start=marks.start,
        stop=marks.stop,
        step=marks.step,
    )[0]
    return files, size


def last_folder(tx: Transaction, key: int) -> int:
    return int(tx.value(f"SELECT MAX(child) {_FROM} AND child IS NOT NULL", key=key) or ROOT)


def place_of(tx: Transaction, key: int, folder: int) -> tuple[int, bytes]:
    """The folder that holds this one, and its name there."""
    # Asked in the terms of the partial index, and with no others, so that neither planner prefers the primary key.
    index = "INDEXED BY inventory_entries_folders" if tx.dialect == "sqlite" else ""
    parent, name = tx.all(
        f"SELECT folder, name FROM inventory_entries {index} WHERE inventory = :key AND child = :child LIMIT 1",
        key=key,
        child=folder,
    )[0]
    return parent, name


def page(tx: Transaction, key: int, number: int, folder: int, after: bytes, version: int | None) -> list[Entry]:
    """A page of a folder in a revision. With no interpreter `version`, texts are not looked up."""
    return tx.all(
        f"SELECT {_ENTRY}, {'NULL' if version is None else _TEXT_STATE} {_FROM}"
        f" AND folder = :folder AND name > :after AND {_IN_REVISION} ORDER BY name LIMIT {PAGE}",
        key=key,
        number=number,
        folder=folder,
        after=after,
        version=version,
    )


def child_of(tx: Transaction, key: int, number: int, folder: int, name: bytes) -> int | None:
    row = tx.one(
        f"SELECT child {_FROM} AND folder = :folder AND name = :name AND {_IN_REVISION}",
        key=key,
        number=number,
        folder=folder,
        name=name,
    )
    return row[0] if row else None


def not_shared(tx: Transaction, key: int, number: int, other: int) -> Iterator[tuple[Any, ...]]:
    """The rows of one revision that the other lacks, and its unreadable ones. Each is its folder, and then `Entry`."""
    return tx.stream(
        f"SELECT folder, {_ENTRY}, NULL {_FROM} AND (since > :other OR until <= :other OR error IS NOT NULL)"
        f" AND {_IN_REVISION}",
        key=key,
        number=number,
        other=other,
    )


def unreadable(tx: Transaction, key: int, number: int) -> Iterator[tuple[int, bytes, str]]:
    """Folder, name and error."""
    index = "INDEXED BY inventory_entries_errors" if tx.dialect == "sqlite" else ""
    return tx.stream(
        f"SELECT folder, name, error FROM inventory_entries {index}"
        f" WHERE inventory = :key AND error IS NOT NULL AND {_IN_REVISION}",
        key=key,
        number=number,
    )


def holding(tx: Transaction, key: int, number: int, digests: Sequence[bytes]) -> Iterator[tuple[int, bytes, bytes]]:
    """Folder, name and digest of at least the files with these digests: of all files, if there are many digests."""
    few = {f"d{index}": digest for index, digest in enumerate(digests)} if len(digests) <= 200 else {}
    wanted = f"IN ({', '.join(f':{name}' for name in few)})" if few else "IS NOT NULL"
    return tx.stream(
        f"SELECT folder, name, digest {_FROM} AND digest {wanted} AND {_IN_REVISION}", key=key, number=number, **few
    )


def count_texts(tx: Transaction, key: int, number: int, version: int) -> dict[str, int]:
    """The hashed files of a revision, by the state of their text."""
    rows = tx.all(
        "SELECT COALESCE(t.state, 'pending'), COUNT(*) FROM inventory_entries e"
        " LEFT JOIN inventory_texts t ON t.digest = e.digest AND t.version = :version"
        f" WHERE inventory = :key AND e.digest IS NOT NULL AND {_IN_REVISION} GROUP BY t.state",
        key=key,
        number=number,
        version=version,
    )
    return {"pending": 0, "done": 0, "unsupported": 0, "failed": 0} | dict(rows)


def drop_page(tx: Transaction, key: int, after: tuple[int, bytes], *, ended_by: int | None) -> tuple[int, bytes] | None:
    """Drops, from one page of keys, the rows that had ended by that revision, or all. Returns where to go on."""
    beyond = "inventory = :key AND (folder, name) > (:folder, :name)"
    place = {"key": key, "folder": after[0], "name": after[1]}
    last = tx.one(
        f"SELECT folder, name FROM inventory_entries WHERE {beyond} ORDER BY folder, name LIMIT 1 OFFSET {5 * PAGE}",
        **place,
    )
    tx.execute(
        f"DELETE FROM inventory_entries WHERE {beyond}"
        + (" AND (folder, name) <= (:last_folder, :last_name)" if last else "")
        + ("" if ended_by is None else " AND until <= :ended_by"),
        **place,
        last_folder=last and last[0],
        last_name=last and last[1],
        ended_by=ended_by,
    )
    return (last[0], last[1]) if last else None


def count_twice_current(tx: Transaction, key: int) -> int:
    """How many names have more than one row that has not ended."""
    return int(
        tx.value(
            f"SELECT COUNT(*) FROM (SELECT 1 {_FROM} AND until IS NULL GROUP BY folder, name HAVING COUNT(*) > 1) d",
            key=key,
        )
    )
