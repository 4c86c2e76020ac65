"""The engine's tables. Times are seconds since 1970 by the ledger's clock; values are tagged JSON."""

from typing import Any

import sqlalchemy as sa
from alembic import op

from orchestrator.storage.migrations.format_1.parts import SERIAL, partial_index

# Compared byte by byte on both databases, so that an index can find a prefix.
KEY = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def required(name: str, kind: Any, default: int | None = None) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False, server_default=None if default is None else sa.text(str(default)))


def check(name: str, condition: str) -> sa.CheckConstraint:
    return sa.CheckConstraint(condition, name=name)


def one_of(table: str, column: str, *choices: str) -> sa.CheckConstraint:
    """In the form that is cheapest to check.

    PostgreSQL reads a constraint anew for each statement, so it should be short. SQLite builds a temporary table for
    an `IN` list each time that it checks a row.
    """
    if op.get_bind().dialect.name == "postgresql":
        return check(f"{table}_{column}_known", f"{column} = ANY ('{{{','.join(choices)}}}')")
    return check(f"{table}_{column}_known", " OR ".join(f"{column} = '{choice}'" for choice in choices))


def of_run() -> sa.Column[Any]:
    return sa.Column("run", sa.BigInteger, sa.ForeignKey("runs.n"), nullable=False)


def of_step() -> list[Any]:
    return [
        required("run", sa.BigInteger),
        required("position", sa.Integer),
        sa.ForeignKeyConstraint(["run", "position"], ["steps.run", "steps.position"]),
    ]


def create() -> None:
    runs()
    steps()
    queue()
    operations()
    the_rest()


def runs() -> None:
    op.create_table(
        "runs",
        sa.Column("n", SERIAL, primary_key=True),
        sa.Column("id", KEY, nullable=False, unique=True),
        required("app", sa.Text),
        required("name", sa.Text),
        required("definition", sa.Text),  # "app/name" of the code, which may be an included app's
        required("kind", sa.Text),
        sa.Column("key", sa.Text),
        sa.Column("root", sa.BigInteger),
        sa.Column("parent", sa.BigInteger),
        sa.Column("parent_position", sa.Integer),
        # What an open run is doing follows from its tasks, so it is never stored and never stale.
        required("state", sa.Text),
        required("version", sa.BigInteger, 0),  # grows with every event
        required("calls", sa.Integer, 0),
        required("epoch", sa.Integer, 0),  # grows when `resume` rewrites history
        sa.Column("cancel_order", sa.BigInteger),
        sa.Column("held", sa.Text),
        sa.Column("held_because", sa.Text),
        required("on_interrupt", sa.Text),
        sa.Column("owner", sa.BigInteger),  # the generation that works it in the foreground
        sa.Column("takeup", sa.Text),  # set until a foreground caller has seen the end
        required("host", sa.Text),
        required("local", sa.Integer),
        required("priority", sa.Integer),
        required("fingerprint", sa.Text),
        required("created_at", sa.Double),
        sa.Column("ended_at", sa.Double),
        sa.Column("progress", sa.Text),
        required("arguments", sa.Text),
        sa.Column("result", sa.Text),
        sa.Column("error", sa.Text),
        sa.Column("detail", sa.Text),  # what `resume` needs to know of a failure or a mismatch
        one_of("runs", "kind", "workflow", "step", "effect"),
        one_of("runs", "state", "open", "succeeded", "failed", "cancelled"),
        one_of("runs", "held", "interrupted", "abandoned", "ctrl_c", "step", "backup"),
        one_of("runs", "on_interrupt", "resume", "hold", "abandon"),
        check("runs_end_has_a_time", "(state = 'open') = (ended_at IS NULL)"),
        check("runs_success_has_a_result", "(state = 'succeeded') = (result IS NOT NULL)"),
        check("runs_failure_has_an_error", "state <> 'failed' OR error IS NOT NULL"),
        check(
            "runs_child_has_a_place",
            "(parent IS NULL) = (root IS NULL) AND (parent IS NULL) = (parent_position IS NULL)",
        ),
        sqlite_autoincrement=True,
    )
    op.create_index("runs_by_state", "runs", ["state", "n"])
    partial_index("runs_by_key", "runs", ["key", "app", "definition"], "key IS NOT NULL", unique=True)
    partial_index("runs_by_parent", "runs", ["parent", "parent_position"], "parent IS NOT NULL", unique=True)
    for column in ("root", "owner", "takeup", "held"):
        partial_index(f"runs_by_{column}", "runs", [column], f"{column} IS NOT NULL")
    partial_index("runs_by_end", "runs", ["ended_at"], "ended_at IS NOT NULL")


def steps() -> None:
    op.create_table(
        "steps",
        of_run(),
        required("position", sa.Integer),
        required("kind", sa.Text),
        required("definition", sa.Text),
        sa.Column("label", sa.Text),
        required("identity", sa.Text),
        required("branch", sa.Text),
        sa.Column("matching", sa.Text),  # a person's word on how replay may treat it
        required("state", sa.Text),
        sa.Column("ended_order", sa.BigInteger),
        required("created_at", sa.Double),
        sa.Column("ended_at", sa.Double),
        required("arguments", sa.Text),
        sa.Column("outcome", sa.Text),
        sa.PrimaryKeyConstraint("run", "position"),
        one_of("steps", "kind", "step", "effect", "child", "sleep", "signal", "value"),
        one_of("steps", "state", "open", "succeeded", "failed", "cancelled", "dropped"),
        one_of("steps", "matching", "optional", "loose"),
        check("steps_outcome_has_an_order", "(state = 'open' OR state = 'dropped') = (ended_order IS NULL)"),
        check("steps_end_has_an_outcome", "(state = 'succeeded' OR state = 'failed') = (outcome IS NOT NULL)"),
        sqlite_with_rowid=False,
    )
    partial_index("steps_by_order", "steps", ["run", "ended_order"], "ended_order IS NOT NULL", unique=True)
    op.create_table(
        "attempts",  # written once, when the attempt ends; until then it is its task's claim
        *of_step(),
        required("number", sa.Integer),
        required("generation", sa.BigInteger),
        required("started_at", sa.Double),
        required("ended_at", sa.Double),
        required("outcome", sa.Text),
        sa.Column("error", sa.Text),
        sa.PrimaryKeyConstraint("run", "position", "number"),
        one_of("attempts", "outcome", "succeeded", "failed", "timed_out", "interrupted", "stopped", "cancelled"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "waits",
        *of_step(),
        sa.Column("signal", sa.Text),  # NULL for a sleep
        sa.Column("due", sa.Double),
        sa.PrimaryKeyConstraint("run", "position"),
        check("waits_for_something", "signal IS NOT NULL OR due IS NOT NULL"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "signals",
        of_run(),
        required("number", sa.BigInteger),
        required("name", sa.Text),
        sa.Column("key", sa.Text),
        required("state", sa.Text),
        required("sent_at", sa.Double),
        required("value", sa.Text),
        sa.Column("detail", sa.Text),
        sa.PrimaryKeyConstraint("run", "number"),
        one_of("signals", "state", "pending", "delivered", "set_aside"),
    )
    partial_index("signals_by_key", "signals", ["run", "key"], "key IS NOT NULL", unique=True)
    partial_index("signals_pending", "signals", ["run", "name", "number"], "state = 'pending'")


def queue() -> None:
    op.create_table(
        "generations",
        sa.Column("id", SERIAL, primary_key=True),
        required("host", sa.Text),
        required("pid", sa.Integer),
        required("state", sa.Text),
        required("foreground", sa.Integer),
        required("lease", sa.Double),
        required("started_at", sa.Double),
        required("heartbeat_at", sa.Double),
        sa.Column("ended_at", sa.Double),
        required("lock", sa.Text),
        required("serves", sa.Text),
        one_of("generations", "state", "alive", "silent", "stopped", "dead"),
        check("generations_end_has_a_time", "(state = 'alive' OR state = 'silent') = (ended_at IS NULL)"),
        sqlite_autoincrement=True,
    )
    partial_index("generations_unended", "generations", ["id"], "ended_at IS NULL")
    op.create_table(
        "tasks",  # Huey's queue: only unfinished work
        sa.Column("id", SERIAL, primary_key=True),
        of_run(),
        required("position", sa.Integer),  # 0 for an advance
        required("kind", sa.Text),
        required("definition", sa.Text),
        required("lane", KEY),  # who may claim it
        required("priority", sa.Integer),
        required("root", sa.BigInteger),
        required("state", sa.Text),
        sa.Column("cause", sa.Text),  # why it is not running
        sa.Column("due", sa.Double),
        sa.Column("blocked", sa.Text),
        sa.Column("detail", sa.Text),
        sa.Column("generation", sa.BigInteger),
        sa.Column("ticket", sa.BigInteger),  # with the generation, the fence
        sa.Column("started_at", sa.Double),  # set while an attempt is under way
        required("attempt", sa.Integer, 0),
        required("failures", sa.Integer, 0),
        required("interruptions", sa.Integer, 0),
        required("cancelled", sa.Integer, 0),
        sa.Column("vetted_by", sa.BigInteger),  # the generation whose code is known to make this call
        one_of("tasks", "kind", "step", "advance", "reconcile"),
        one_of("tasks", "state", "claimed", "ready", "suspect", "delayed", "held", "parked"),
        one_of(
            "tasks",
            "blocked",
            *("uncertain_operation", "missing_result", "history_mismatch", "crash_loop", "incompatible_checkpoint"),
        ),
        check("tasks_claim_has_a_fence", "(state = 'claimed') = (generation IS NOT NULL AND ticket IS NOT NULL)"),
        check("tasks_attempt_has_a_claim", "started_at IS NULL OR state = 'claimed'"),
        check("tasks_delay_has_a_time", "state <> 'delayed' OR due IS NOT NULL"),
        check("tasks_advance_has_no_step", "(kind = 'advance') = (position = 0)"),
    )
    op.create_index("tasks_by_step", "tasks", ["run", "position"], unique=True)
    partial_index("tasks_ready", "tasks", ["lane", sa.text("priority DESC"), "root", "id"], "state = 'ready'")
    partial_index("tasks_delayed", "tasks", ["due"], "state = 'delayed'")
    partial_index("tasks_claimed", "tasks", ["generation"], "state = 'claimed'")
    partial_index("tasks_suspect", "tasks", ["lane"], "state = 'suspect'")
    partial_index("tasks_blocked", "tasks", ["blocked"], "blocked IS NOT NULL")
    partial_index("tasks_interrupted", "tasks", ["run"], "cause = 'interrupted'")
    partial_index("tasks_unmatched", "tasks", ["run", "cause"], "cause = 'unmatched'")
    op.create_table(
        "starts",  # the latest starts of each step that has a rate
        required("definition", sa.Text),
        required("number", sa.BigInteger),
        required("at", sa.Double),
        sa.PrimaryKeyConstraint("definition", "number"),
        sqlite_with_rowid=False,
    )
    op.create_table("schedules", sa.Column("id", sa.Text, primary_key=True), required("fired_for", sa.Double))


def operations() -> None:
    op.create_table(
        "operations",
        sa.Column("id", KEY, primary_key=True),
        *of_step(),
        required("key", sa.Text),
        required("state", sa.Text),
        required("attempt", sa.Integer),  # the latest; the columns down to `retry_in` are about it
        required("generation", sa.BigInteger),
        sa.Column("ending", sa.Text),  # how it ended without an outcome
        sa.Column("powerless_at", sa.Double),  # NULL while its executor may yet act
        sa.Column("error", sa.Text),
        sa.Column("retry_in", sa.Double),  # NULL if its retries are spent
        required("idempotent", sa.Integer),
        required("needs_result", sa.Integer),  # 0 if None is a valid result, so that a person need give none
        required("settle", sa.Double),
        required("doubtful", sa.Integer, 0),  # an earlier attempt may have happened
        required("asks", sa.Integer, 0),
        required("created_at", sa.Double),
        sa.UniqueConstraint("run", "position"),
        one_of("operations", "state", "prepared", "confirmed", "not_applied", "failed", "uncertain"),
        one_of("operations", "ending", "interrupted", "raised"),
        check("operations_doubt_follows_an_attempt", "state <> 'uncertain' OR ending IS NOT NULL"),
    )
    partial_index("operations_open", "operations", ["generation"], "state = 'prepared' OR state = 'uncertain'")
    op.create_table(
        "evidence",
        sa.Column("id", SERIAL, primary_key=True),
        sa.Column("operation", KEY, sa.ForeignKey("operations.id"), nullable=False, index=True),
        required("attempt", sa.Integer),
        required("at", sa.Double),
        sa.Column("asked_at", sa.Double),
        required("source", sa.Text),
        required("verdict", sa.Text),
        sa.Column("detail", sa.Text),
        sa.Column("settled", sa.Text),  # the state that it settled the operation in, if it did
        required("contradicts", sa.Integer, 0),
        one_of("evidence", "source", "effect", "reconciler", "person", "engine"),
    )


def the_rest() -> None:
    if op.get_bind().dialect.name == "postgresql":
        op.create_table(
            "receipts",  # each connection's latest commit, for a client that never got the answer
            sa.Column("session", sa.BigInteger, primary_key=True, autoincrement=False),
            required("number", sa.BigInteger),
            required("at", sa.Double),
        )
    op.create_table("large_values", sa.Column("hash", sa.Text, primary_key=True), required("body", sa.Text))
    op.create_table(
        "large_value_uses",
        of_run(),
        sa.Column("hash", sa.Text, sa.ForeignKey("large_values.hash"), nullable=False, index=True),
        sa.PrimaryKeyConstraint("run", "hash"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "logs",
        sa.Column("id", SERIAL, primary_key=True),
        *of_step(),
        required("attempt", sa.Integer),
        required("at", sa.Double),
        required("level", sa.Text),
        required("message", sa.Text),
    )
    op.create_index("logs_by_step", "logs", ["run", "position"])
    op.create_table(
        "checkpoints",
        sa.Column("id", KEY, primary_key=True),
        required("owner", KEY),
        required("sequence", sa.BigInteger),
        required("generation", sa.BigInteger),
        required("format", sa.Integer),
        required("digest", sa.Text),
        required("created_at", sa.Double),
        required("rules", sa.Text),
        required("state", sa.Text),
        sa.UniqueConstraint("owner", "sequence"),
    )
