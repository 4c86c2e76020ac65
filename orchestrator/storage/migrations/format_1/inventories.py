"""Folder inventories: scans, revisions, their entries and differences, and interpreted text."""

import sqlalchemy as sa
from alembic import op

from orchestrator.storage.migrations.format_1.parts import SERIAL, partial_index


def create() -> None:
    _inventories()
    _scans()
    _revisions()
    _entries()
    _texts()


def _inventories() -> None:
    op.create_table(
        "inventories",
        sa.Column("key", SERIAL, primary_key=True),
        sa.Column("id", sa.Text, nullable=False, unique=True),
        sa.Column("name", sa.Text, unique=True),
        sa.Column("root", sa.LargeBinary, nullable=False),
        # Empty where the path means the same folder to everyone who uses this ledger.
        sa.Column("host", sa.Text, nullable=False),
        sa.Column("algorithm", sa.Text, nullable=False),
        # A verification reads into an inventory of its own, which nobody sees and which never gets a revision.
        sa.Column("purpose", sa.Text, nullable=False),
        # How many attempts have read the folder. Entries are marked with this count.
        sa.Column("readings", sa.BigInteger, nullable=False, server_default="0"),
        sa.Column("root_identity", sa.Text),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.CheckConstraint("purpose IN ('kept', 'verification', 'forgotten')", name="inventories_purpose"),
    )
    partial_index(
        "inventories_one_for_a_folder",
        "inventories",
        ["host", "root"],
        "name IS NULL AND purpose = 'kept'",
        unique=True,
    )


def _scans() -> None:
    op.create_table(
        "inventory_scans",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("inventory", sa.BigInteger, sa.ForeignKey("inventories.key"), nullable=False),
        sa.Column("revision", sa.BigInteger, nullable=False),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("run", sa.Text, nullable=False),
        sa.Column("rules", sa.Text, nullable=False),
        sa.Column("verify", sa.Text, nullable=False),
        sa.Column("interpret", sa.Integer, nullable=False),
        sa.Column("allow_empty", sa.Integer, nullable=False),
        sa.Column("first_reading", sa.BigInteger, nullable=False),
        sa.Column("inodes_changed", sa.Integer, nullable=False, server_default="0"),
        # The claim of the one attempt that may write for this scan; several runs can want it.
        sa.Column("holder", sa.Text),
        # Who worked on it last, and what they did.
        sa.Column("process", sa.Text),
        sa.Column("generation", sa.BigInteger),
        sa.Column("resumed_from", sa.Text),
        sa.Column("bytes_read", sa.BigInteger, nullable=False, server_default="0"),
        sa.Column("interpreted_now", sa.BigInteger, nullable=False, server_default="0"),
        sa.Column("notes", sa.Text, nullable=False, server_default="[]"),
        sa.Column("started_at", sa.Double, nullable=False),
        sa.UniqueConstraint("inventory", "revision", "first_reading", name="inventory_scans_in_order"),
        sa.CheckConstraint("state IN ('open', 'interpreting', 'finished', 'given_up')", name="inventory_scans_state"),
        sa.CheckConstraint("verify IN ('bytes', 'stat')", name="inventory_scans_verify"),
    )
    partial_index("inventory_scans_one_open", "inventory_scans", ["inventory"], "state = 'open'", unique=True)
    op.create_index("inventory_scans_by_run", "inventory_scans", ["run"])


def _revisions() -> None:
    op.create_table(
        "inventory_revisions",
        sa.Column("inventory", sa.BigInteger, sa.ForeignKey("inventories.key"), primary_key=True),
        sa.Column("number", sa.BigInteger, primary_key=True),
        sa.Column("scan", sa.Text, sa.ForeignKey("inventory_scans.id"), nullable=False, unique=True),
        sa.Column("rules", sa.Text, nullable=False),
        sa.Column("digest", sa.Text, nullable=False),
        sa.Column("files", sa.BigInteger, nullable=False),
        sa.Column("bytes", sa.BigInteger, nullable=False),
        sa.Column("unreadable", sa.BigInteger, nullable=False),
        sa.Column("read_from", sa.Double, nullable=False),
        sa.Column("sealed_at", sa.Double, nullable=False),
        sa.Column("changes", sa.Text, nullable=False),
        sa.Column("interpretation", sa.Text, nullable=False),
        sa.Column("folders", sa.Text, nullable=False),
        sa.CheckConstraint("number >= 1 AND files >= 0 AND bytes >= 0", name="inventory_revisions_counts"),
    )
    # What a scan found against the revision before, or a verification against its baseline, numbered in path order.
    op.create_table(
        "inventory_differences",
        sa.Column("scan", sa.Text, primary_key=True),
        sa.Column("position", sa.BigInteger, primary_key=True),
        sa.Column("change", sa.Text, nullable=False),
        sa.Column("path", sa.LargeBinary, nullable=False),
        sa.Column("previous", sa.LargeBinary),
        sa.Column("digest", sa.LargeBinary),
        sqlite_with_rowid=False,
    )


def _entries() -> None:
    # One row serves every revision from `since` up to, but not including, `until`. The root is folder 0, and a
    # directory's row gives the number of its own folder in `child`. Directories' names end in "/", so that key order
    # is the order of whole paths. No foreign key: it would cost a look-up for each of millions of rows.
    op.create_table(
        "inventory_entries",
        sa.Column("inventory", sa.BigInteger, primary_key=True),
        sa.Column("folder", sa.BigInteger, primary_key=True),
        sa.Column("name", sa.LargeBinary, primary_key=True),
        sa.Column("since", sa.BigInteger, primary_key=True),
        sa.Column("until", sa.BigInteger),
        # 0 file, 1 directory, 2 symlink, 3 special
        sa.Column("kind", sa.SmallInteger, nullable=False),
        sa.Column("size", sa.BigInteger),
        sa.Column("digest", sa.LargeBinary),
        # A file's packed metadata, or a link's target.
        sa.Column("stamp", sa.LargeBinary),
        sa.Column("mark", sa.BigInteger),
        sa.Column("child", sa.BigInteger),
        sa.Column("error", sa.Text),
        sa.CheckConstraint("until IS NULL OR until > since", name="inventory_entries_span"),
        sa.CheckConstraint("(kind = 1) = (child IS NOT NULL)", name="inventory_entries_child"),
        sa.CheckConstraint("(digest IS NOT NULL) = (kind = 0 AND error IS NULL)", name="inventory_entries_digest"),
        sqlite_with_rowid=False,
    )
    partial_index("inventory_entries_folders", "inventory_entries", ["inventory", "child"], "child IS NOT NULL")
    partial_index("inventory_entries_errors", "inventory_entries", ["inventory", "error"], "error IS NOT NULL")


def _texts() -> None:
    op.create_table(
        "inventory_texts",
        sa.Column("digest", sa.LargeBinary, primary_key=True),
        sa.Column("version", sa.Integer, primary_key=True),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("detail", sa.Text),
        sa.CheckConstraint("state = 'done' OR state = 'unsupported' OR state = 'failed'", name="inventory_texts_state"),
        sqlite_with_rowid=False,
    )
    # `words` is the body, folded and split by our own rules, so that both databases find the same files.
    op.create_table(
        "inventory_passages",
        sa.Column("key", SERIAL, primary_key=True),
        sa.Column("digest", sa.LargeBinary, nullable=False),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("body", sa.Text, nullable=False),
        sa.Column("words", sa.Text, nullable=False),
        sa.UniqueConstraint("digest", "version", "number", name="inventory_passages_in_order"),
    )
    if op.get_bind().dialect.name == "postgresql":
        op.execute(
            "CREATE INDEX inventory_words ON inventory_passages"
            " USING gin (array_to_tsvector(string_to_array(words, ' ')))"
        )
        return
    op.execute(
        "CREATE VIRTUAL TABLE inventory_words USING fts5(words, content='inventory_passages', content_rowid='key',"
        " tokenize='ascii', detail='none', columnsize=0)"
    )
    op.execute(
        "CREATE TRIGGER inventory_words_insert AFTER INSERT ON inventory_passages BEGIN"
        " INSERT INTO inventory_words (rowid, words) VALUES (new.key, new.words); END"
    )
    op.execute(
        "CREATE TRIGGER inventory_words_delete AFTER DELETE ON inventory_passages BEGIN"
        " INSERT INTO inventory_words (inventory_words, rowid, words) VALUES ('delete', old.key, old.words); END"
    )
