"""Tells UTF-16 and UTF-32 from byte-oriented text, with or without a byte-order mark."""

from __future__ import annotations

import codecs

__all__ = ["marked_encoding", "wide_encoding"]

# The mark of UTF-32-LE begins with that of UTF-16-LE, so it is tried first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    (codecs.BOM_UTF8, "utf-8"),
)


def marked_encoding(head: bytes) -> str | None:
    """The encoding that a byte-order mark declares. Decoding with it leaves the mark in the text, as U+FEFF."""
    return next((encoding for mark, encoding in _MARKS if head.startswith(mark)), None)


def wide_encoding(head: bytes) -> str | None:
    """UTF-16 or UTF-32, by the mark or else by where the zero bytes fall; None for anything else."""
    if marked := marked_encoding(head):
        return None if marked == "utf-8" else marked
    head = head[:4096]
    if b"\0" not in head:
        return None
    if len(head) % 4 == 0:
        if not any(head[3::4]) and max(head[2::4]) <= 0x10:
            return "utf-32-le"
        if not any(head[0::4]) and max(head[1::4]) <= 0x10:
            return "utf-32-be"
    if len(head) % 2:
        return None
    even, odd = head[0::2].count(0), head[1::2].count(0)
    # A few zeros are stray ones or line ends (`sha256sum -z`); in UTF-16 every ASCII character brings one.
    if max(even, odd) * 8 < len(head) // 2 or min(even, odd) * 3 > max(even, odd):
        return None
    return "utf-16-le" if odd > even else "utf-16-be"
