"""Chats: the tree of turns, what the model and its tools did in each, and the notebook."""

import sqlalchemy as sa
from alembic import op

from orchestrator.storage.migrations.format_1.parts import partial_index


def create() -> None:
    op.create_table(
        "chats",
        sa.Column("name", sa.Text, primary_key=True),
        # The end of the current branch, and the turn that was stored last, on whichever branch.
        sa.Column("head", sa.Text, nullable=False),
        sa.Column("newest", sa.Text, nullable=False),
        sa.Column("turns", sa.Integer, nullable=False),
        sa.Column("updated_at", sa.Double, nullable=False),
    )
    op.create_table(
        "chat_turns",
        # A turn is known by the id of the person's message.
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("chat", sa.Text, sa.ForeignKey("chats.name"), nullable=False),
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("parent", sa.Text, sa.ForeignKey("chat_turns.id")),
        # A line is a stretch of turns with no fork, named for its first: a branch is read line by line.
        sa.Column("line", sa.Text, nullable=False),
        sa.Column("depth", sa.Integer, nullable=False),
        sa.Column("run", sa.Text, nullable=False, unique=True),
        sa.Column("candidate", sa.Text),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("asked", sa.Boolean, nullable=False),
        # A copy of the run's success, which has to outlive the run.
        sa.Column("succeeded", sa.Boolean, nullable=False),
        sa.Column("answer_id", sa.Text, unique=True),
        sa.Column("text", sa.Text, nullable=False),
        sa.Column("answer", sa.Text),
        sa.UniqueConstraint("chat", "number", name="chat_turns_in_order"),
        sa.UniqueConstraint("line", "depth", name="chat_lines_do_not_fork"),
        sa.CheckConstraint("(parent IS NULL) = (depth = 0)", name="chat_turns_have_parents"),
        sa.CheckConstraint("(answer IS NULL) = (answer_id IS NULL)", name="chat_answers_have_ids"),
        sa.CheckConstraint("answer IS NOT NULL OR NOT (succeeded OR asked)", name="chat_successes_have_answers"),
    )
    partial_index("chat_turns_unfinished", "chat_turns", ["chat"], "NOT succeeded")
    op.create_table(
        "chat_replies",
        sa.Column("turn", sa.Text, sa.ForeignKey("chat_turns.id"), primary_key=True),
        sa.Column("position", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("input_tokens", sa.BigInteger, nullable=False),
        sa.Column("output_tokens", sa.BigInteger, nullable=False),
        # Null for the last reply of a turn, which is its answer.
        sa.Column("message", sa.Text),
    )
    op.create_table(
        "chat_calls",
        sa.Column("turn", sa.Text, primary_key=True),
        sa.Column("position", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("slot", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("call_id", sa.Text, nullable=False),
        sa.Column("tool", sa.Text, nullable=False),
        # What the tool is, whatever it was called in this request.
        sa.Column("identity", sa.Text, nullable=False),
        sa.Column("nature", sa.Text, nullable=False),
        sa.Column("recoverable", sa.Boolean, nullable=False),
        sa.Column("target", sa.Text),
        # The earlier operation that this call was told had already done its work.
        sa.Column("repeats", sa.Text),
        sa.Column("ok", sa.Boolean),
        sa.Column("finished_at", sa.Double),
        sa.Column("passages", sa.Text),
        # All of a result of which `passages` holds the first page.
        sa.Column("whole", sa.Text),
        sa.ForeignKeyConstraint(["turn", "position"], ["chat_replies.turn", "chat_replies.position"]),
        sa.CheckConstraint("nature IN ('source', 'effect', 'own')", name="chat_calls_have_natures"),
        sa.CheckConstraint("target IS NULL OR nature = 'effect'", name="chat_targets_are_of_effects"),
        sa.CheckConstraint("(ok IS NULL) = (passages IS NULL)", name="chat_results_are_whole"),
    )
    op.create_index("chat_calls_by_id", "chat_calls", ["call_id"])
    partial_index("chat_calls_repeating", "chat_calls", ["repeats"], "repeats IS NOT NULL")
    op.create_table(
        "chat_notebook",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("chat", sa.Text, sa.ForeignKey("chats.name"), nullable=False, index=True),
        sa.Column("turn", sa.Text, sa.ForeignKey("chat_turns.id"), nullable=False),
        sa.Column("position", sa.Integer, nullable=False),
        sa.Column("slot", sa.Integer, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("text", sa.Text, nullable=False),
        sa.Column("basis", sa.Text, nullable=False),
        sa.Column("quote", sa.Text),
        sa.Column("ref", sa.Text),
        sa.Column("replaces", sa.Text, sa.ForeignKey("chat_notebook.id")),
        sa.UniqueConstraint("turn", "position", "slot", name="chat_notebook_one_entry_a_call"),
        sa.CheckConstraint(
            "kind IN ('goal', 'constraint', 'decision', 'result', 'question', 'next_step', 'reference')",
            name="chat_notebook_kinds",
        ),
        sa.CheckConstraint(
            "basis = 'hypothesis'"
            " OR (basis = 'person' AND quote IS NOT NULL AND kind <> 'result')"
            " OR (basis IN ('message', 'tool') AND ref IS NOT NULL AND kind <> 'decision')",
            name="chat_notebook_bases",
        ),
    )
