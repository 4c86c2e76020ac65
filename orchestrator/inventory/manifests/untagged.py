"""Finds out which hash a manifest uses when its lines do not say. A digest's length leaves several to choose from."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from importlib.util import find_spec
from itertools import islice

from orchestrator.errors import InvalidInput
from orchestrator.inventory.manifests.entries import DIGEST_BYTES, HASHES_HINT, ManifestEntry, algorithm_named
from orchestrator.inventory.manifests.files import digests_of, size_inside
from orchestrator.inventory.manifests.lines import Lines
from orchestrator.inventory.manifests.manifest import Folder, Manifest

_USUAL = ("crc32", "md5", "sha1", "sha224", "sha256", "sha384", "sha512")
_NICKNAMES = {"b2": "blake2b", "blake2": "blake2b", "b3": "blake3"}
_IN_A_NAME = re.compile(
    r"sha[23]?[-_]?(?:512[-_]?)?(?:224|256|384|512)|sha-?1|md5|crc32|blake(?:2[bs]?|3)|\bb[23](?=sum|$)"
)
_SAMPLE_ENTRIES = 1000
_SAMPLE_BYTES = 64 * 2**20


def algorithm_in_name(name: str) -> str | None:
    """The hash that a file such as SHA256SUMS, photos.b3 or sums.sha3-256 is named for."""
    found = _IN_A_NAME.findall(name.lower())
    return (_NICKNAMES.get(found[-1]) or algorithm_named(found[-1])) if found else None


class UntaggedManifest(Manifest):
    """A format whose lines may not name their hash.

    The hash is then `algorithm`, if that is given. Otherwise it is the one that a small file under `root` matches, or
    else the one that the manifest is named for, or else the usual one of that length.
    """

    def __init__(self, lines: Lines, root: bytes | None = None, algorithm: str | None = None) -> None:
        self._lines, self._given = lines, algorithm
        self._named = algorithm_in_name(lines.path.name)
        choices = [algorithm] if algorithm else filter(None, [*_USUAL, self._named])
        self._by_digits = {2 * DIGEST_BYTES[choice]: choice for choice in choices}
        self._untagged: set[str] = set()
        super().__init__(lines.path)
        if not self.algorithms:
            raise InvalidInput(f"{self.path} lists no files", "Check that it is the right file.")
        self._in_doubt = set() if algorithm else self._untagged - {self._named}
        if root is not None and not algorithm:
            self._try_small_files(root)

    def problems(self, root: Folder, differences: Mapping[str, int], tick: Callable[[], None]) -> list[str]:
        changed = differences.get("changed", 0)
        if not self._in_doubt or not changed or differences.get("matched") or differences.get("moved"):
            return []
        guess, folder = min(self._in_doubt), os.fsencode(root)
        cause = f"no file matches {self.path} by {guess}, which was a guess, so the hash may be another"
        # The smallest file may have been too large to try before the verification.
        for _, entry in self._smallest(folder, guess)[:1]:
            if (found := _matching_algorithm(folder, entry, tick)) and found != guess:
                raise InvalidInput(cause, f"Give --hash {found}, by which one of them matches.")
        # One file that matches by no hash is most likely damaged. For all of several files, that is unlikely.
        if changed > 1:
            raise InvalidInput(cause, f"Give --hash with its name. If it is {guess}, the files have changed.")
        return []

    def _algorithm_of(self, number: int, digits: bytes) -> str:
        if algorithm := self._by_digits.get(len(digits)):
            self._untagged.add(algorithm)
            return algorithm
        if self._given:
            problem = f"has {len(digits)} digits, and a {self._given} hash has {2 * DIGEST_BYTES[self._given]}"
            raise self._lines.error(number, problem, "Give another --hash, or none.", digits)
        raise self._lines.error(number, f"has {len(digits)} digits, which no known hash has", HASHES_HINT, digits)

    def _try_small_files(self, root: bytes) -> None:
        for guess in sorted(self._untagged):
            if found := next(filter(None, self._matches_within_budget(root, guess)), None):
                self._in_doubt.discard(guess)
                if found != guess:
                    self._by_digits[2 * DIGEST_BYTES[found]] = found
                    self._survey()

    def _matches_within_budget(self, root: bytes, guess: str) -> Iterator[str | None]:
        spent = 0
        for size, entry in self._smallest(root, guess):
            if (spent := spent + size) > _SAMPLE_BYTES:
                return
            yield _matching_algorithm(root, entry, lambda: None)

    def _smallest(self, root: bytes, guess: str) -> list[tuple[int, ManifestEntry]]:
        """Some files to try, smallest first. There are none if no other hash has the length of `guess`."""
        if len(_of_length(DIGEST_BYTES[guess])) == 1:
            return []
        entries = (entry for entry in islice(self.entries_under(root), _SAMPLE_ENTRIES) if entry.algorithm == guess)
        return sorted((size, entry) for entry in entries if (size := size_inside(root, entry.path)) is not None)


def _of_length(length: int) -> list[str]:
    same = (algorithm for algorithm in DIGEST_BYTES if DIGEST_BYTES[algorithm] == length)
    return [algorithm for algorithm in same if algorithm != "blake3" or find_spec("blake3")]


def _matching_algorithm(root: bytes, entry: ManifestEntry, tick: Callable[[], None]) -> str | None:
    # The verification itself reports a file that cannot be read.
    with suppress(OSError):
        digests = digests_of(os.path.join(root, entry.path), _of_length(len(entry.digest)), tick)
        return next((algorithm for algorithm, digest in digests.items() if digest == entry.digest), None)
    return None
