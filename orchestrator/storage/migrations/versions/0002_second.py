"""Format 2.

Clients of format 1 may still be connected, and their statements must either work or fail. They fill some tables
without naming the columns, so those tables gain no column here. They must not boot a worker, so a constraint refuses
that statement. `storage/schema/` says what each column means.
"""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"


def upgrade() -> None:
    generations()
    clocks()
    chat_recovery()
    schedules()
    shapes()
    predecessors()
    run_events()
    fixity()
    op.add_column("runs", sa.Column("warning", sa.Text))
    prerequisites()
    cancellation()
    op.drop_index("signals_by_key", "signals")
    partial_index("signals_by_key", "signals", ["run", "key"], "key IS NOT NULL AND state <> 'set_aside'", unique=True)
    partial_index("waits_by_due", "waits", ["run", "due"], "due IS NOT NULL")
    partial_index("tasks_blocked_by_root", "tasks", ["root"], "blocked IS NOT NULL")
    admission()
    reruns()
    requests()
    attention()
    telemetry()
    goals()
    op.add_column("runs", sa.Column("progress_of", sa.Integer))
    op.add_column("evidence", sa.Column("user_name", sa.Text))


def partial_index(name: str, table: str, columns: list[Any], where: str, unique: bool = False) -> None:
    op.create_index(name, table, columns, unique=unique, sqlite_where=sa.text(where), postgresql_where=sa.text(where))


def generations() -> None:
    op.execute(
        """ALTER TABLE generations ADD COLUMN format INTEGER DEFAULT 1 NOT NULL
        CONSTRAINT upgrade_this_program_for_ledger_format_2 CHECK (format >= 2 OR ended_at IS NOT NULL)"""
    )


def clocks() -> None:
    """Adds a reading of a steady clock, and that clock's name, beside each time that safety depends on."""
    op.add_column("generations", sa.Column("clock", sa.Text))
    op.add_column("generations", sa.Column("heartbeat_steady", sa.Double))
    op.add_column("operations", sa.Column("powerless_clock", sa.Text))
    op.add_column("operations", sa.Column("powerless_steady", sa.Double))
    op.add_column("tasks", sa.Column("pause", sa.Double))


def chat_recovery() -> None:
    """Adds an answer's warning, a quick way to find who recovered a request, and results that the person wrote."""
    op.add_column("chat_turns", sa.Column("warning", sa.Text))
    partial_index("chat_turns_by_candidate", "chat_turns", ["candidate"], "candidate IS NOT NULL")
    bases = (
        "basis = 'hypothesis'"
        " OR (basis = 'person' AND quote IS NOT NULL AND (kind <> 'result' OR quote IN (text, '')))"
        " OR (basis IN ('message', 'tool') AND ref IS NOT NULL AND kind <> 'decision')"
    )
    if op.get_bind().dialect.name == "postgresql":
        op.drop_constraint("chat_notebook_bases", "chat_notebook", type_="check")
        op.create_check_constraint("chat_notebook_bases", "chat_notebook", bases)
        return
    # Batch mode would leave the table's text different from that of a new ledger.
    columns = "id, chat, turn, position, slot, kind, text, basis, quote, ref, replaces"
    op.execute(f"CREATE TABLE old_notebook AS SELECT {columns} FROM chat_notebook")
    op.drop_table("chat_notebook")
    op.create_table(
        "chat_notebook",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("chat", sa.Text, sa.ForeignKey("chats.name"), nullable=False),
        sa.Column("turn", sa.Text, sa.ForeignKey("chat_turns.id"), nullable=False),
        *(sa.Column(name, sa.Integer, nullable=False) for name in ("position", "slot")),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("kind", "text", "basis")),
        *(sa.Column(name, sa.Text) for name in ("quote", "ref")),
        sa.Column("replaces", sa.Text, sa.ForeignKey("chat_notebook.id")),
        sa.UniqueConstraint("turn", "position", "slot", name="chat_notebook_one_entry_a_call"),
        sa.CheckConstraint(
            "kind IN ('goal', 'constraint', 'decision', 'result', 'question', 'next_step', 'reference')",
            name="chat_notebook_kinds",
        ),
        sa.CheckConstraint(bases, name="chat_notebook_bases"),
    )
    op.create_index("ix_chat_notebook_chat", "chat_notebook", ["chat"])
    op.execute(f"INSERT INTO chat_notebook ({columns}) SELECT {columns} FROM old_notebook")
    op.drop_table("old_notebook")


def schedules() -> None:
    """Format 1 kept only a schedule's latest due time. Format 2 has a row for each recent one."""
    op.create_table(
        "schedule_firings",
        sa.Column("schedule", sa.Text, primary_key=True),
        sa.Column("due", sa.Double, primary_key=True),
        sqlite_with_rowid=False,
    )
    op.execute("INSERT INTO schedule_firings (schedule, due) SELECT id, fired_for FROM schedules")


def shapes() -> None:
    op.create_table(
        "shapes",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("definition", sa.Text, nullable=False),
        sa.Column("digest", sa.Text, nullable=False),
        sa.UniqueConstraint("definition", "digest"),
    )
    op.add_column("runs", sa.Column("outdated_shape", sa.BigInteger))
    op.add_column("runs", sa.Column("waived_shape", sa.BigInteger))
    op.add_column("generations", sa.Column("earlier_shapes", sa.Text))


def prerequisites() -> None:
    op.add_column("runs", sa.Column("awaited", sa.Integer, nullable=False, server_default=sa.text("0")))
    op.create_table(
        "prerequisites",
        sa.Column("run", sa.BigInteger, sa.ForeignKey("runs.n"), primary_key=True),
        sa.Column("needs", sa.Text().with_variant(sa.Text(collation="C"), "postgresql"), primary_key=True),
        sa.Column("any_end", sa.Integer, nullable=False, server_default=sa.text("0")),
        sqlite_with_rowid=False,
    )
    op.create_index("prerequisites_by_need", "prerequisites", ["needs"])


def telemetry() -> None:
    op.add_column("runs", sa.Column("trace", sa.Text))
    op.add_column("tasks", sa.Column("ready_at", sa.Double))


def reruns() -> None:
    """Adds what `rerun` and remote jobs need."""
    op.add_column("runs", sa.Column("rerun_of", sa.Text().with_variant(sa.Text(collation="C"), "postgresql")))
    for name in ("remote", "copied_calls"):
        op.add_column("runs", sa.Column(name, sa.Integer, nullable=False, server_default=sa.text("0")))
    partial_index("runs_by_rerun", "runs", ["rerun_of"], "rerun_of IS NOT NULL")
    op.add_column("steps", sa.Column("kept_from", sa.Text))
    op.create_table(
        "kept_calls",
        sa.Column("run", sa.BigInteger, sa.ForeignKey("runs.n"), primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("definition", sa.Text, nullable=False),
        sa.Column("fingerprint", sa.Text, nullable=False),
        sa.Column("label", sa.Text),
        sa.Column("branch", sa.Text, nullable=False),
        sa.Column("arguments", sa.Text, nullable=False),
        sa.Column("state", sa.Text),
        sa.Column("outcome", sa.Text),
        sa.Column("kept_from", sa.Text),
    )


def requests() -> None:
    """Adds the order of a chat's requests, and approvals."""
    op.create_table(
        "chat_queue",
        sa.Column("chat", sa.Text, primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("run", sa.Text, nullable=False, unique=True),
    )
    op.create_table(
        "chat_approvals",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("turn", sa.Text, sa.ForeignKey("chat_turns.id"), nullable=False),
        sa.Column("position", sa.Integer, nullable=False),
        sa.Column("slot", sa.Integer, nullable=False),
        sa.Column("arguments", sa.Text, nullable=False),
        sa.Column("asked_at", sa.Double, nullable=False),
        sa.UniqueConstraint("turn", "position", "slot", name="chat_approvals_one_for_a_call"),
    )


def attention() -> None:
    """Adds dismissals and announcements, and the indexes that find failures and damage."""
    counters = {"runs": ("dismissed", "resumes"), "inventories": ("dismissals",), "inventory_fixity": ("dismissed",)}
    for table, names in counters.items():
        for name in names:
            op.add_column(table, sa.Column(name, sa.Integer, nullable=False, server_default=sa.text("0")))
    op.add_column("inventory_scans", sa.Column("baseline", sa.Text))
    op.add_column("inventory_scans", sa.Column("damaged", sa.BigInteger))
    unseen = "state = 'failed' AND parent IS NULL AND dismissed = 0"
    partial_index("runs_failed_unseen", "runs", ["state", "ended_at", "n"], unseen)
    partial_index("inventory_scans_damaged", "inventory_scans", ["inventory"], "damaged IS NOT NULL")
    partial_index(
        "inventory_fixity_damage",
        "inventory_fixity",
        ["inventory", "dismissed", "suspect", "change", "noticed_at"],
        "dismissed = 0 AND (suspect = 1 OR change <> 'added')",
    )
    key = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
    op.create_table(
        "announcements",
        sa.Column("audience", key, primary_key=True),
        sa.Column("item", key, primary_key=True),
        sa.Column("sender", sa.BigInteger),
        sqlite_with_rowid=False,
    )
    # The damage that a folder's latest verification found still stands, unless a scan has read the folder since.
    op.execute(
        """UPDATE inventory_scans SET damaged = NULLIF((
            SELECT COUNT(*) FROM inventory_differences d
            WHERE d.scan = inventory_scans.id AND d.change IN ('changed', 'removed', 'unreadable')), 0)
        WHERE id IN (
            SELECT s.id FROM inventory_scans s JOIN inventories i ON i.key = s.inventory JOIN runs r ON r.id = s.run
            WHERE i.purpose = 'verification' AND r.state = 'succeeded' AND s.started_at = (
                SELECT MAX(l.started_at) FROM inventory_scans l JOIN inventories o ON o.key = l.inventory
                WHERE o.root = i.root AND l.state = 'finished'))"""
    )


def admission() -> None:
    """Adds limit groups, pauses, and what a schedule needs to skip an overlap."""
    key = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
    op.add_column("runs", sa.Column("limit_group", key))
    op.add_column("tasks", sa.Column("limit_group", key))
    op.add_column("schedules", sa.Column("last_run", sa.Text))
    in_line = ["limit_group", "state", "cause", "lane", sa.text("priority DESC"), "root", "id"]
    partial_index("tasks_by_limit_group", "tasks", in_line, "limit_group IS NOT NULL")
    partial_index(
        "tasks_parked_children", "tasks", ["cause", "root", "limit_group"], "state = 'parked' AND root <> run"
    )
    op.create_table(
        "limit_groups",
        sa.Column("id", key, primary_key=True),
        sa.Column("concurrency", sa.Integer),
        sa.Column("rate_count", sa.Integer),
        sa.Column("rate_period", sa.Double),
        sa.Column("due", sa.Double),
        sqlite_with_rowid=False,
    )
    partial_index("limit_groups_by_due", "limit_groups", ["due"], "due IS NOT NULL")
    op.create_table(
        "slots",
        sa.Column("run", sa.BigInteger, sa.ForeignKey("runs.n"), primary_key=True, autoincrement=False),
        sa.Column("limit_group", key, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_index("slots_by_limit_group", "slots", ["limit_group"])
    op.create_table(
        "pauses",
        sa.Column("queue", sa.Text, primary_key=True),
        sa.Column("definition", sa.Text, primary_key=True),
        sqlite_with_rowid=False,
    )


def goals() -> None:
    def of_a_goal() -> sa.Column[str]:
        return sa.Column("goal", sa.Text, sa.ForeignKey("goals.id"), primary_key=True)

    op.create_table(
        "goals",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("chat", sa.Text, nullable=False, unique=True),
        sa.Column("text", sa.Text, nullable=False),
        sa.Column("set_at", sa.Double, nullable=False),
        sa.Column("dropped", sa.Boolean, nullable=False),
        sa.Column("met_in", sa.Text),
    )
    op.create_table(
        "goal_criteria",
        of_a_goal(),
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("id", sa.Text, nullable=False, unique=True),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("kind", "value", "setting")),
        sa.Column("met", sa.Integer),
        sa.Column("reason", sa.Text),
        sa.Column("checked_at", sa.Double),
        sa.CheckConstraint("kind IN ('effect', 'file', 'command', 'person', 'step')", name="goal_criteria_kinds"),
        sa.CheckConstraint("met IS NULL OR checked_at IS NOT NULL", name="goal_criteria_are_met_by_a_check"),
    )
    op.create_table(
        "goal_activities",
        of_a_goal(),
        sa.Column("number", sa.Integer, primary_key=True),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("id", "text", "state")),
        sa.Column("ref", sa.Text),
        sa.Column("turn", sa.Text),
        sa.CheckConstraint("state IN ('open', 'done', 'claimed')", name="goal_activities_states"),
        sa.CheckConstraint("(state = 'done') = (ref IS NOT NULL)", name="goal_activities_are_done_by_a_ref"),
    )
    op.create_table(
        "goal_reminders",
        sa.Column("turn", sa.Text, sa.ForeignKey("chat_turns.id"), primary_key=True),
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("answer", sa.Text, nullable=False),
        sa.Column("text", sa.Text, nullable=False),
    )
    op.create_table(
        "goal_effects",
        of_a_goal(),
        sa.Column("operation", sa.Text, primary_key=True),
        sa.Column("earlier", sa.Boolean, nullable=False),
        sa.Column("turn", sa.Text, nullable=False),
        sa.Column("position", sa.Integer, nullable=False),
        sa.Column("slot", sa.Integer, nullable=False),
    )


def run_events() -> None:
    op.create_table(
        "run_events",
        sa.Column("run", sa.BigInteger, sa.ForeignKey("runs.n"), primary_key=True),
        sa.Column("number", sa.BigInteger, primary_key=True),
        sa.Column("at", sa.Double, nullable=False),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("name", sa.Text),
        sa.Column("value", sa.Text),
        sa.CheckConstraint("(name IS NULL) = (value IS NULL)", name="run_events_name_has_a_value"),
        sqlite_with_rowid=False,
    )
    partial_index("run_events_by_name", "run_events", ["run", "name", "number"], "name IS NOT NULL")


def fixity() -> None:
    """No revision counts as examined, so the suspects that old revisions hide are found when they are first needed."""
    op.add_column("inventories", sa.Column("mounts", sa.Text))
    op.add_column("inventories", sa.Column("examined", sa.BigInteger, nullable=False, server_default="0"))
    op.add_column("inventories", sa.Column("examined_differences", sa.BigInteger, nullable=False, server_default="0"))
    op.add_column("inventory_scans", sa.Column("limit_rate", sa.BigInteger))
    op.add_column("inventory_scans", sa.Column("readers", sa.Integer))
    op.add_column("inventory_differences", sa.Column("expected", sa.LargeBinary))
    op.add_column(
        "inventory_differences", sa.Column("suspect", sa.Integer, nullable=False, server_default=sa.text("0"))
    )
    op.create_table(
        "inventory_readings",
        sa.Column("inventory", sa.BigInteger, primary_key=True),
        sa.Column("number", sa.BigInteger, primary_key=True),
        sa.Column("started_at", sa.Double, nullable=False),
        sa.Column("revision", sa.BigInteger),
        sa.Column("finished_at", sa.Double),
        sqlite_with_rowid=False,
    )
    op.execute(
        """INSERT INTO inventory_readings (inventory, number, started_at)
        SELECT inventory, first_reading, MIN(started_at) FROM inventory_scans GROUP BY inventory, first_reading"""
    )
    version = {"kind": sa.Integer, "size": sa.BigInteger, "digest": sa.LargeBinary, "stamp": sa.LargeBinary}
    op.create_table(
        "inventory_fixity",
        sa.Column("inventory", sa.BigInteger, primary_key=True),
        sa.Column("key", sa.LargeBinary, primary_key=True),
        sa.Column("path", sa.LargeBinary, nullable=False),
        sa.Column("change", sa.Text),
        sa.Column("suspect", sa.Integer, nullable=False),
        sa.Column("reading", sa.BigInteger, nullable=False),
        sa.Column("noticed_at", sa.Double, nullable=False),
        *(sa.Column(f"{side}_{name}", type) for side in ("good", "found") for name, type in version.items()),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "inventory_events",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("inventory", sa.BigInteger, nullable=False),
        sa.Column("key", sa.LargeBinary, nullable=False),
        sa.Column("event", sa.Text, nullable=False),
        sa.Column("size", sa.BigInteger),
        sa.Column("digest", sa.LargeBinary),
        sa.Column("happened_at", sa.Double, nullable=False),
    )
    op.create_index("inventory_events_by_path", "inventory_events", ["inventory", "key"])
    op.create_table(
        "inventory_stretches",
        sa.Column("scan", sa.Text, primary_key=True),
        sa.Column("position", sa.BigInteger, primary_key=True),
        sa.Column("first_path", sa.LargeBinary, nullable=False),
        sa.Column("paths", sa.Integer, nullable=False),
        sa.Column("fingerprint", sa.LargeBinary, nullable=False),
        sa.Column("files", sa.Integer, nullable=False),
        sa.Column("bytes", sa.BigInteger, nullable=False),
        sa.Column("matched", sa.Integer, nullable=False),
        sa.Column("findings", sa.Text),
    )


def predecessors() -> None:
    """Each call of a run that can still go on gains the position of the call before it in its branch."""
    op.add_column("steps", sa.Column("follows", sa.Integer))
    op.add_column("steps", sa.Column("reserved", sa.Integer))
    op.add_column("runs", sa.Column("resumed_after", sa.BigInteger))
    op.execute("UPDATE runs SET resumed_after = 0 WHERE epoch > 0")
    connection = op.get_bind()
    calls = sa.text("SELECT position, branch FROM steps WHERE run = :run ORDER BY position")
    update = sa.text("UPDATE steps SET follows = :follows WHERE run = :run AND position = :position")
    unfinished = "SELECT n FROM runs WHERE kind = 'workflow' AND calls > 0 AND (state = 'open' OR state = 'failed')"
    for run in connection.scalars(sa.text(unfinished)).all():
        latest: dict[str, int] = {}
        rows = [
            {"run": run, "position": position, "follows": _follow(latest, branch, position)}
            for position, branch in connection.execute(calls, {"run": run})
        ]
        if rows:
            connection.execute(update, rows)


def _follow(latest: dict[str, int], branch: str, position: int) -> int:
    """Records a call in `latest`, and returns the position of the call before it.

    A branch's path is like "/0.2/1.0": the third argument of the first gather, and within that the first argument of
    the second. `latest` holds the latest call in or below each branch, and for each gather the call before it.
    """
    lineage = [branch]
    while lineage[-1]:
        gather = lineage[-1].rpartition(".")[0]
        lineage += [gather, gather.rpartition("/")[0]]
    follows = 0
    for path in reversed(lineage):
        follows = latest.setdefault(path, follows)
    latest.update(dict.fromkeys(lineage[::2], position))
    return follows


def cancellation() -> None:
    """Adds what deadlines, `continue_as_new` and the cancellation of one call need."""
    op.add_column("runs", sa.Column("deadline", sa.Double))
    op.add_column("runs", sa.Column("cancel_cause", sa.Text))
    op.add_column("runs", sa.Column("cleared_calls", sa.Integer, nullable=False, server_default=sa.text("0")))
    op.add_column("runs", sa.Column("continued_at", sa.Double))
    op.add_column("runs", sa.Column("racing", sa.Integer, nullable=False, server_default=sa.text("0")))
    op.add_column("steps", sa.Column("taken_signal", sa.BigInteger))
    partial_index("runs_by_deadline", "runs", ["deadline"], "deadline IS NOT NULL")
