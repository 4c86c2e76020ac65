"""The options of scans and verifications that their steps take together."""

from dataclasses import dataclass

from orchestrator.errors import InvalidInput

_MOST_READERS = 64


@dataclass(frozen=True)
class Throttle:
    """How hard a folder is read: `limit_rate` is in bytes a second, and `readers` counts the files read at once."""

    limit_rate: int | None = None
    readers: int | None = None

    def __post_init__(self) -> None:
        if self.limit_rate is not None and not 0 < self.limit_rate < 2**63:
            raise InvalidInput(f"the rate is limited to {self.limit_rate}", "Give bytes a second, such as 50M.")
        if self.readers is not None and not 0 < self.readers <= _MOST_READERS:
            raise InvalidInput(f"there cannot be {self.readers} readers", f"Give from 1 to {_MOST_READERS}.")


@dataclass(frozen=True)
class Scope:
    """Which files a verification reads, for how many seconds, and what it tolerates."""

    duration: float | None = None
    paths: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    ignore_added: bool = False
    ignore_missing: bool = False
    hash: str | None = None  # of a manifest that does not name its own
