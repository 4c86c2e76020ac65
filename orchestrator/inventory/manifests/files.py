"""Reads the few files that a manifest itself needs, such as a bag's tag files, and never one outside the folder."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Callable, Iterable
from typing import Any

from orchestrator.errors import MissingExtra

_BLOCK_BYTES = 2**20


def size_inside(folder: bytes, path: bytes) -> int | None:
    """The size of a regular file. None if `path` is anything else, or if a link leads out of `folder`."""
    real = os.path.realpath(os.path.join(folder, path))
    inside = real.startswith(os.path.join(os.path.realpath(folder), b""))
    return os.path.getsize(real) if inside and os.path.isfile(real) else None


def digests_of(path: bytes, algorithms: Iterable[str], tick: Callable[[], None] = lambda: None) -> dict[str, bytes]:
    """Reads the file once for all the algorithms. CRC-32 is not among those that it knows."""
    hashes = {algorithm: _new_hash(algorithm) for algorithm in algorithms}
    with open(path, "rb") as file:
        while block := file.read(_BLOCK_BYTES):
            tick()
            for state in hashes.values():
                state.update(block)
    return {algorithm: state.digest() for algorithm, state in hashes.items()}


def _new_hash(algorithm: str) -> Any:
    if algorithm != "blake3":
        return hashlib.new(algorithm, usedforsecurity=False)
    try:
        from blake3 import blake3
    except ImportError:
        raise MissingExtra("BLAKE3", "blake3") from None
    return blake3()
