"""Finds the files of a revision whose text has every one of some words."""

from __future__ import annotations

import math
import os
from typing import TYPE_CHECKING

from orchestrator.errors import InvalidInput
from orchestrator.inventory import words
from orchestrator.inventory.interpreters import VERSION
from orchestrator.inventory.model import Hit, Revision, SearchResult
from orchestrator.inventory.store import entries, texts
from orchestrator.inventory.walker import Paths

if TYPE_CHECKING:
    from orchestrator.extension import Transaction

_MOST_WORDS = 100


def search(
    tx: Transaction, key: int, revision: Revision, query: str, limit: int | None, *, recount: bool
) -> SearchResult:
    wanted = list(dict.fromkeys(words.folded(query).split()))
    if not wanted:
        raise InvalidInput("there are no words to search for", "Give at least one.")
    if len(wanted) > _MOST_WORDS:
        raise InvalidInput(f"a search is limited to {_MOST_WORDS} words", "Give fewer.")
    matches = _matches(tx, wanted[0])
    for word in wanted[1:]:
        more = _matches(tx, word) if matches else {}
        matches = {d: (score + more[d][0], passage) for d, (score, passage) in matches.items() if d in more}
    paths = Paths(key)
    files = entries.holding(tx, key, revision.number, list(matches)) if matches else ()
    found = sorted((-matches[d][0], paths.of(tx, folder) + name, d) for folder, name, d in files if d in matches)
    hits = tuple(
        Hit(os.fsdecode(path), d.hex(), words.excerpt(texts.body(tx, d, VERSION, matches[d][1]), wanted[0]))
        for _, path, d in found[:limit]
    )
    return SearchResult(hits, _pending(tx, key, revision, recount))


def _pending(tx: Transaction, key: int, revision: Revision, recount: bool) -> int:
    """Another scan may have interpreted some of these contents since the revision counted them."""
    if not texts.any_stored(tx, VERSION):
        return revision.files
    if recount and revision.interpretation["pending"]:
        return entries.count_texts(tx, key, revision.number, VERSION)["pending"]
    return revision.interpretation["pending"]


def _matches(tx: Transaction, word: str) -> dict[bytes, tuple[float, int]]:
    """For each content that has the word: a score that grows with how often, and the first passage that has it."""
    # The index knows only letters and digits. The rest of a word like "C++" is checked in the passages that it finds.
    literal = not words.is_one_token(word)
    tokens = list(dict.fromkeys(words.tokens(word)))[:_MOST_WORDS]
    counts: dict[bytes, tuple[int, int]] = {}
    for digest, number, count, body in texts.passages_with(tx, VERSION, tokens, bodies=literal):
        if body is None or (count := words.folded(body).count(word)):
            total, first = counts.get(digest, (0, number))
            counts[digest] = total + count, min(first, number)
    return {digest: (math.log1p(total), first) for digest, (total, first) in counts.items()}
