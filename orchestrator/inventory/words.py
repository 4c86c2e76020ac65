"""Splits text into tokens and passages, in the same way for the index and for a query. Case and accents are ignored."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator

_PASSAGE = 8_000
_LONGEST_TOKEN = 64
_EXCERPT = 200
# Scripts that are written without spaces: each character is a token, and a word is then found as a substring.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
_TOKEN = re.compile(f"[^\\W_{_UNSPACED}]+|[^\\W_]")
_ASCII_TOKEN = re.compile("[a-z0-9]+")
_ACCENTS = re.compile("[\u0300-\u036f]")
_LAST_SPACE = re.compile(r"\s(?=\S*\Z)")


def folded(text: str) -> str:
    if text.isascii():
        return text.lower()
    plain = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold()).replace("\u2019", "'")
    return unicodedata.normalize("NFC", plain)


def tokens(folded_text: str) -> list[str]:
    pattern = _ASCII_TOKEN if folded_text.isascii() else _TOKEN
    return [token[:_LONGEST_TOKEN] for token in pattern.findall(folded_text)]


def is_one_token(folded_word: str) -> bool:
    """Returns whether the index alone can find this word."""
    return len(folded_word) < _LONGEST_TOKEN and tokens(folded_word) == [folded_word]


def indexed(body: str) -> str:
    """Returns the tokens with a space on both sides of each, so that SQL can count a token's occurrences."""
    return " ".join(["_", *tokens(folded(body)), "_"])


def passages(text: str) -> Iterator[str]:
    """Yields pieces that are small enough to index. Each ends at a space, or overlaps the next if there is none."""
    start = 0
    while len(text) - start > _PASSAGE:
        stop = start + _PASSAGE
        space = _LAST_SPACE.search(text, stop - _PASSAGE // 8, stop)
        yield text[start : space.end() if space else stop]
        start = space.end() if space else stop - 4 * _LONGEST_TOKEN
    yield text[start:]


def excerpt(body: str, word: str) -> str:
    """Returns one line of the passage, around the folded word."""
    pieces = body.split()
    whole = is_one_token(word)
    index = next((i for i, p in enumerate(pieces) if word in (f := folded(p)) and (not whole or word in tokens(f))), 0)
    line = " ".join(pieces)
    found = len(" ".join(pieces[:index])) + (max(folded(pieces[index]).find(word), 0) if pieces else 0)
    start = max(found - _EXCERPT // 3, 0)
    stop = start + _EXCERPT + len(word)
    return ("…" if start else "") + line[start:stop].strip() + ("…" if stop < len(line) else "")
