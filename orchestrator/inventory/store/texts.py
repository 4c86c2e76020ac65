"""Interpreted text, kept once for each content, and its full-text index."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from orchestrator.extension import Transaction

# The digest, the passage's number in its text, its body and its words.
Passage = tuple[bytes, int, str, str]
# The digest, the state, and why it is not "done".
Text = tuple[bytes, str, str | None]

# All that differs between the two databases: the condition that a passage holds every token, and how tokens are joined.
_HOLDS_ALL = {
    "sqlite": ("p.key IN (SELECT rowid FROM inventory_words WHERE inventory_words MATCH :query)", '"{}"', " AND "),
    "postgresql": ("array_to_tsvector(string_to_array(p.words, ' ')) @@ CAST(:query AS tsquery)", "'{}'", " & "),
}


def add(tx: Transaction, version: int, passages: Sequence[Passage], texts: Sequence[Text]) -> None:
    """A text counts once its own row is there, so a long one's passages may come in several transactions before it."""
    # Two scans that meet the same contents in another order would otherwise deadlock.
    tx.lock("inventory texts")
    if passages:
        tx.execute_many(
            "INSERT INTO inventory_passages (version, digest, number, body, words)"
            f" VALUES ({int(version)}, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
            passages,
        )
    if texts:
        tx.execute_many(
            "INSERT INTO inventory_texts (version, digest, state, detail)"
            f" VALUES ({int(version)}, ?, ?, ?) ON CONFLICT DO NOTHING",
            texts,
        )


def any_stored(tx: Transaction, version: int) -> bool:
    return tx.one("SELECT 1 FROM inventory_texts WHERE version = :version LIMIT 1", version=version) is not None


def state_of(tx: Transaction, digest: bytes, version: int) -> str | None:
    row = tx.one("SELECT state FROM inventory_texts WHERE digest = :d AND version = :v", d=digest, v=version)
    return row[0] if row else None


def passages_with(
    tx: Transaction, version: int, tokens: Sequence[str], *, bodies: bool
) -> Iterator[tuple[bytes, int, int, str | None]]:
    """Digest, number, how often it has the first token, and body, for each passage that has all the tokens.

    Tokens are letters and digits only, so nothing in them can be taken for a query's syntax.
    """
    condition, quoted, joiner = _HOLDS_ALL[tx.dialect]
    return tx.stream(
        "SELECT p.digest, p.number, (length(p.words) - length(replace(p.words, :first, ''))) / :length,"
        f" {'p.body' if bodies else 'NULL'} FROM inventory_passages p"
        f" WHERE {condition if tokens else '1 = 1'} AND EXISTS"
        " (SELECT 1 FROM inventory_texts t WHERE t.digest = p.digest AND t.version = p.version AND t.version = :v)",
        v=version,
        query=joiner.join(map(quoted.format, tokens)),
        first=f" {tokens[0]} " if tokens else "",
        length=len(tokens[0]) + 2 if tokens else 1,
    )


def body(tx: Transaction, digest: bytes, version: int, number: int) -> str:
    row = tx.one(
        "SELECT body FROM inventory_passages WHERE digest = :digest AND version = :version AND number = :number",
        digest=digest,
        version=version,
        number=number,
    )
    return row[0] if row else ""


def unused(tx: Transaction, version: int) -> list[tuple[bytes, int]]:
    """Digest and version of the texts that no entry has, or that an earlier interpreter made."""
    kept = "SELECT digest, version FROM inventory_texts UNION SELECT digest, version FROM inventory_passages"
    if tx.one(f"SELECT 1 FROM ({kept.replace('UNION', 'UNION ALL')}) k LIMIT 1") is None:
        return []
    return tx.all(
        f"SELECT digest, version FROM ({kept}) k WHERE version <= :version"
        " EXCEPT SELECT digest, CAST(:version AS INTEGER) FROM inventory_entries WHERE digest IS NOT NULL",
        version=version,
    )


def drop(tx: Transaction, texts: Sequence[tuple[bytes, int]]) -> None:
    tx.lock("inventory texts")
    for table in ("inventory_texts", "inventory_passages"):
        tx.execute_many(f"DELETE FROM {table} WHERE digest = ? AND version = ?", texts)
