"""The tables of extracted text, which is stored once for each content, and their full-text index.

Each result carries the version of the interpreters that made it. Readers take the newest one up to their own version,
so an upgrade loses nothing, even for a drive that is never scanned again.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from orchestrator.extension import Transaction
from orchestrator.inventory.model import TextState


class Text(NamedTuple):
    digest: bytes
    state: TextState
    detail: str | None  # why the state is not DONE


class Passage(NamedTuple):
    digest: bytes
    number: int  # its position in the text
    body: str
    words: str


# For each database: the condition that a passage has every token, how a token is quoted, and how tokens are joined.
_HAS_ALL_TOKENS = {
    "sqlite": ("p.key IN (SELECT rowid FROM inventory_words WHERE inventory_words MATCH :query)", '"{}"', " AND "),
    "postgresql": ("array_to_tsvector(string_to_array(p.words, ' ')) @@ CAST(:query AS tsquery)", "'{}'", " & "),
}
# A later version that fails on a content does not hide the words that an earlier one found.
_IS_NEWEST_TEXT = (
    "p.version = (SELECT MAX(t.version) FROM inventory_texts t"
    " WHERE t.digest = p.digest AND t.version <= :version AND t.state = 'done')"
)
_TABLES = ("inventory_texts", "inventory_passages")


def add(tx: Transaction, version: int, passages: Sequence[Passage], texts: Sequence[Text]) -> None:
    """Searches ignore a passage until its text is stored, so a long text's passages may be added in earlier calls.

    A text that is done replaces what earlier versions made of the same content.
    """
    # Without this lock, two scans that store the same contents in different orders could deadlock.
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
    if replaced := [(text.digest,) for text in texts if text.state == TextState.DONE]:
        for table in _TABLES:
            tx.execute_many(f"DELETE FROM {table} WHERE digest = ? AND version < {int(version)}", replaced)


def any_stored(tx: Transaction, version: int) -> bool:
    return tx.exists("SELECT 1 FROM inventory_texts WHERE version <= :version LIMIT 1", version=version)


def exists(tx: Transaction, digest: bytes, version: int) -> bool:
    return tx.exists("SELECT 1 FROM inventory_texts WHERE digest = :d AND version = :v", d=digest, v=version)


def passages_with(
    tx: Transaction, version: int, tokens: Sequence[str], *, bodies: bool
) -> Iterator[tuple[bytes, int, int, str | None]]:
    """Yields the digest, number, count of the first token, and body of each passage that has all the tokens.

    Tokens are letters and digits only, so the database cannot read them as query syntax.
    """
    condition, quoted, joiner = _HAS_ALL_TOKENS[tx.dialect]
    return tx.stream(
        "SELECT p.digest, p.number, (length(p.words) - length(replace(p.words, :first, ''))) / :length,"
        f" {'p.body' if bodies else 'NULL'} FROM inventory_passages p"
        f" WHERE {condition if tokens else '1 = 1'} AND {_IS_NEWEST_TEXT}",
        version=version,
        query=joiner.join(map(quoted.format, tokens)),
        first=f" {tokens[0]} " if tokens else "",
        length=len(tokens[0]) + 2 if tokens else 1,
    )


def body(tx: Transaction, digest: bytes, version: int, number: int) -> str:
    sql = f"SELECT body FROM inventory_passages p WHERE digest = :digest AND number = :number AND {_IS_NEWEST_TEXT}"
    return tx.value(sql, digest=digest, version=version, number=number) or ""


def unused(tx: Transaction, version: int) -> list[tuple[bytes]]:
    """Returns the digest of each text that no entry uses."""
    kept = "SELECT digest, version FROM inventory_texts UNION SELECT digest, version FROM inventory_passages"
    if not tx.exists(f"SELECT 1 FROM ({kept.replace('UNION', 'UNION ALL')}) k LIMIT 1"):
        return []
    return tx.all(
        f"SELECT digest FROM ({kept}) k WHERE version <= :version"
        " EXCEPT SELECT digest FROM inventory_entries WHERE digest IS NOT NULL",
        version=version,
    )


def delete(tx: Transaction, texts: Sequence[tuple[bytes]]) -> None:
    tx.lock("inventory texts")
    for table in _TABLES:
        tx.execute_many(f"DELETE FROM {table} WHERE digest = ?", texts)
