"""Workers and their queue, and what decides when a task may start: limits, pauses, schedules and shapes of code."""

import sqlalchemy as sa
from sqlalchemy import BigInteger, Column, Double, Integer, Text

from orchestrator.storage.schema.parts import KEY, SERIAL, check, index, one_of, required, run_reference, table

generations = table(
    "generations",
    Column("id", SERIAL, primary_key=True),
    required("host", Text),
    required("pid", Integer),
    required("state", Text),
    required("foreground", Integer),
    required("lease", Double),
    required("started_at", Double),
    required("heartbeat_at", Double),
    Column("ended_at", Double),
    required("lock", Text),
    required("serves", Text),
    # A worker of format 1 does not fill this column, so it cannot boot. Its error shows the constraint's name.
    required(
        "format",
        Integer,
        check("upgrade_this_program_for_ledger_format_2", "format >= 2 OR ended_at IS NOT NULL"),
        default=1,
    ),
    Column("clock", Text),  # the name of the steady clock that the next column was read from
    Column("heartbeat_steady", Double),
    Column("earlier_shapes", Text),  # a JSON list, if it has any: it takes the tasks that these could not read
    *one_of("generations", "state", "alive", "silent", "stopped", "dead"),
    check("generations_end_has_a_time", "(state = 'alive' OR state = 'silent') = (ended_at IS NULL)"),
    sqlite_autoincrement=True,
)
index(generations, "generations_unended", "id", where="ended_at IS NULL")

# Huey's queue. It holds only unfinished work.
tasks = table(
    "tasks",
    Column("id", SERIAL, primary_key=True),
    run_reference(),
    required("position", Integer),  # 0 for an advance
    required("kind", Text),
    required("definition", Text),
    required("lane", KEY),  # who may claim it
    required("priority", Integer),
    required("root", BigInteger),
    required("state", Text),
    Column("cause", Text),  # why it is not running
    Column("due", Double),
    Column("blocked", Text),
    Column("detail", Text),
    Column("generation", BigInteger),
    Column("ticket", BigInteger),  # together with the generation, it identifies the claim
    Column("started_at", Double),  # set while an attempt is under way
    required("attempt", Integer, default=0),
    required("failures", Integer, default=0),
    required("interruptions", Integer, default=0),
    required("cancelled", Integer, default=0),
    Column("vetted_by", BigInteger),  # the generation whose code is known to make this call
    Column("pause", Double),  # the length of the delay before a retry, or before a reconciler is asked again
    Column("limit_group", KEY),  # an advance has one only until its run gets a slot
    Column("ready_at", Double),  # when it last became ready, if it is ready now; format 1 left this out
    *one_of("tasks", "kind", "step", "advance", "reconcile"),
    *one_of("tasks", "state", "claimed", "ready", "suspect", "delayed", "held", "parked"),
    *one_of(
        "tasks",
        "blocked",
        *("uncertain_operation", "missing_result", "history_mismatch", "crash_loop", "incompatible_checkpoint"),
    ),
    check("tasks_claim_has_a_fence", "(state = 'claimed') = (generation IS NOT NULL AND ticket IS NOT NULL)"),
    check("tasks_attempt_has_a_claim", "started_at IS NULL OR state = 'claimed'"),
    check("tasks_delay_has_a_time", "state <> 'delayed' OR due IS NOT NULL"),
    check("tasks_advance_has_no_step", "(kind = 'advance') = (position = 0)"),
)
index(tasks, "tasks_by_step", "run", "position", unique=True)
index(tasks, "tasks_ready", "lane", sa.text("priority DESC"), "root", "id", where="state = 'ready'")
index(tasks, "tasks_delayed", "due", where="state = 'delayed'")
index(tasks, "tasks_claimed", "generation", where="state = 'claimed'")
index(tasks, "tasks_suspect", "lane", where="state = 'suspect'")
index(tasks, "tasks_blocked", "blocked", where="blocked IS NOT NULL")
index(tasks, "tasks_interrupted", "run", where="cause = 'interrupted'")
index(tasks, "tasks_unmatched", "run", "cause", where="cause = 'unmatched'")
index(tasks, "tasks_blocked_by_root", "root", where="blocked IS NOT NULL")
index(
    tasks,
    "tasks_by_limit_group",
    *("limit_group", "state", "cause", "lane", sa.text("priority DESC"), "root", "id"),
    where="limit_group IS NOT NULL",
)
index(tasks, "tasks_parked_children", "cause", "root", "limit_group", where="state = 'parked' AND root <> run")

# The tasks that share the limits of a workflow, or of one value of `per`. `ledger/admission.py` explains them.
limit_groups = table(
    "limit_groups",
    Column("id", KEY, primary_key=True),
    Column("concurrency", Integer),
    Column("rate_count", Integer),
    Column("rate_period", Double),
    Column("due", Double),
    sqlite_with_rowid=False,
)
index(limit_groups, "limit_groups_by_due", "due", where="due IS NOT NULL")

# The runs of workflows that count toward their group's concurrency.
slots = table(
    "slots", run_reference(), required("limit_group", KEY), sa.PrimaryKeyConstraint("run"), sqlite_with_rowid=False
)
index(slots, "slots_by_limit_group", "limit_group")

# `ledger/pauses.py` explains its rows.
pauses = table(
    "pauses",
    Column("queue", Text, primary_key=True),
    Column("definition", Text, primary_key=True),
    sqlite_with_rowid=False,
)

# The latest starts of each step that has a rate, and under its id those of each limit group that has one.
starts = table(
    "starts",
    Column("definition", Text, primary_key=True),
    Column("number", BigInteger, primary_key=True),
    required("at", Double),
    sqlite_with_rowid=False,
)

# `fired_for` is the time from which a schedule counts. `schedule_firings` has its recent due times.
schedules = table(
    "schedules",
    Column("id", Text, primary_key=True),
    required("fired_for", Double),
    Column("last_run", Text),  # the id of the run that it started last
)
schedule_firings = table(
    "schedule_firings",
    Column("schedule", Text, primary_key=True),
    Column("due", Double, primary_key=True),
    sqlite_with_rowid=False,
)

# Each version of a definition's parameters and result, numbered in the order in which the ledger first saw them.
shapes = table(
    "shapes",
    Column("id", SERIAL, primary_key=True),
    required("definition", Text),
    required("digest", Text),
    sa.UniqueConstraint("definition", "digest"),
)
