"""What the inventory API takes and returns.

A path inside a folder is a relative `str`, as `os.fsdecode` gives it. It can be joined to the root and opened, even if
the name is not UTF-8. A directory's path ends in `/`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum, auto
from typing import Any, Literal, get_args

from orchestrator.errors import InvalidInput

Algorithm = Literal["sha256", "blake3"]
Check = Literal["bytes", "stat"]
Kind = Literal["file", "directory", "symlink", "special"]
Interpretation = Literal["pending", "done", "unsupported", "failed"]
Change = Literal["added", "removed", "changed", "moved", "unreadable"]
Event = Literal["added", "removed", "changed", "unreadable", "suspect", "verified", "restored", "accepted"]

CHANGES: tuple[Change, ...] = get_args(Change)
KINDS: tuple[Kind, ...] = get_args(Kind)  # in the order of the stored numbers, which `EntryKind` has


class TextState(StrEnum):
    """How far a content has been interpreted. The public API gives these as plain strings."""

    PENDING = auto()
    DONE = auto()
    UNSUPPORTED = auto()
    FAILED = auto()


@dataclass(frozen=True)
class Rules:
    """What a scan leaves out. `exclude` holds gitignore's patterns; `max_size` is in bytes."""

    exclude: Sequence[str] = ()
    max_size: int | None = None
    one_file_system: bool = False

    def __post_init__(self) -> None:
        if isinstance(self.exclude, str) or not all(isinstance(pattern, str) for pattern in self.exclude):
            raise InvalidInput("`exclude` is not a list of patterns", 'Write Rules(exclude=["*.tmp"]).')
        if self.max_size is not None and not (type(self.max_size) is int and 0 <= self.max_size < 2**63):
            raise InvalidInput(f"the largest size is {self.max_size!r}", "Give a number of bytes below 2**63.")
        object.__setattr__(self, "exclude", tuple(self.exclude))

    def declared(self) -> dict[str, Any]:
        """Returns the form that revisions and checkpoints store, and that `--json` shows."""
        return {"exclude": list(self.exclude), "max_size": self.max_size, "one_file_system": self.one_file_system}

    @classmethod
    def from_declared(cls, declared: dict[str, Any]) -> "Rules":
        """Reads what `declared` returned."""
        return cls(tuple(declared["exclude"]), declared["max_size"], declared["one_file_system"])


@dataclass(frozen=True)
class Inventory:
    """A folder and a hash algorithm. `revision` is the last one sealed; the rest describes the last scan."""

    id: str
    name: str | None
    root: str
    algorithm: str
    rules: Rules
    revision: int | None
    run: str | None
    state: str
    held: bool
    checkpoint: str | None


@dataclass(frozen=True)
class FolderTotal:
    """The regular files under one top-level folder. The name "." stands for those directly in the root."""

    name: str
    files: int
    bytes: int


@dataclass(frozen=True)
class Revision:
    """A sealed scan. Its bytes were read between `read_from` and `sealed_at`.

    `changes` counts the differences from the revision before, by kind. `interpretation` counts the files by state, as
    this revision's scan left them. `folders` holds the 100 largest top-level folders, largest first.
    """

    inventory: str
    number: int
    digest: str
    rules: Rules
    files: int
    bytes: int
    unreadable: int
    read_from: datetime
    sealed_at: datetime
    changes: dict[str, int]
    interpretation: dict[str, int]
    folders: tuple[FolderTotal, ...]


@dataclass(frozen=True)
class ScanCheckpoint:
    """A point from which a scan can be resumed. `files` and `bytes` count what it had hashed by then."""

    id: str
    inventory: str
    revision: int
    sequence: int
    generation: int
    files: int
    bytes: int
    digest: str
    created_at: datetime


@dataclass(frozen=True, slots=True)
class File:
    """One entry of a revision. Only a regular file that could be read has a size, a hash and an interpretation."""

    path: str
    kind: Kind
    size: int | None
    hash: str | None
    interpretation: Interpretation | None
    error: str | None


@dataclass(frozen=True, slots=True)
class Difference:
    """One path that differs. `hash` is that of its present content, if it is a file that could be read.

    `previous` is the path that a moved file had. It is also set when the two sides spell one name in different Unicode
    normal forms, which `renormalised` then says. `expected` is the hash that the file had, or should have.
    """

    change: Change
    path: str
    previous: str | None
    hash: str | None
    renormalised: bool
    expected: str | None = field(default=None, compare=False)
    suspect: bool = field(default=False, compare=False)


@dataclass(frozen=True)
class Damage:
    """A path that was not as it should be when it was last read. `expected` is its last good hash."""

    change: Change
    path: str
    expected: str | None
    found: str | None
    suspect: bool
    noticed_at: datetime


@dataclass(frozen=True)
class FileEvent:
    """One line of a file's history. `revision` is set if the event is what that revision's scan found."""

    at: datetime
    event: Event
    revision: int | None
    size: int | None
    hash: str | None


@dataclass(frozen=True, slots=True)
class Copy:
    """A file in the last revision of the inventory with this id."""

    inventory: str
    path: str
    size: int
    hash: str


@dataclass(frozen=True)
class Duplicate:
    """A content that several files have."""

    hash: str
    size: int
    files: tuple[Copy, ...]


@dataclass(frozen=True)
class Hit:
    """A file that contains every word of a search, with some text around the first word."""

    path: str
    hash: str
    excerpt: str


@dataclass(frozen=True)
class SearchResult:
    """The hits, best first, and how many files could not be searched because they are not interpreted yet."""

    hits: tuple[Hit, ...]
    pending: int


@dataclass(frozen=True)
class ScanReport:
    """What a scan sealed. `bytes_read` and `interpreted_now` count the work since it was last resumed.

    `suspect` counts the suspects that stand, which `Inventories.damage` lists.
    """

    inventory: str
    root: str
    revision: int
    digest: str
    files: int
    bytes: int
    unreadable: int
    interpreted: int
    bytes_read: int
    interpreted_now: int
    checkpoint: str | None
    resumed_from: str | None
    generation: int | None
    notes: tuple[str, ...]
    suspect: int = 0


@dataclass(frozen=True)
class Verification:
    """What a verification read, and its differences by kind. `Inventories.findings` lists them.

    `files_read` and `bytes_read` count the work since it was last resumed. `remaining` counts the files for which there
    was no time. `invalid` holds the reasons why a bag is not valid.
    """

    id: str
    root: str
    files: int
    bytes: int
    bytes_read: int
    resumed_from: str | None
    changes: dict[str, int]
    matched: int = 0
    suspect: int = 0
    files_read: int = 0
    remaining: int = 0
    oldest_verified_at: datetime | None = None
    invalid: tuple[str, ...] = ()

    @property
    def intact(self) -> bool:
        """Whether everything that it tried could be read, and nothing is wrong."""
        return not any(self.changes.values()) and not self.invalid
