-- Written by `make schema` from storage/schema.

CREATE TABLE ledger_format (
    version_num VARCHAR(32) NOT NULL,
    CONSTRAINT ledger_format_pkc PRIMARY KEY (version_num)
);

CREATE TABLE runs (
    n INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL,
    app TEXT NOT NULL,
    name TEXT NOT NULL,
    definition TEXT NOT NULL,
    kind TEXT NOT NULL,
    "key" TEXT,
    root BIGINT,
    parent BIGINT,
    parent_position INTEGER,
    state TEXT NOT NULL,
    version BIGINT DEFAULT 0 NOT NULL,
    calls INTEGER DEFAULT 0 NOT NULL,
    epoch INTEGER DEFAULT 0 NOT NULL,
    cancel_order BIGINT,
    held TEXT,
    held_because TEXT,
    on_interrupt TEXT NOT NULL,
    owner BIGINT,
    takeup TEXT,
    host TEXT NOT NULL,
    local INTEGER NOT NULL,
    priority INTEGER NOT NULL,
    fingerprint TEXT NOT NULL,
    created_at DOUBLE NOT NULL,
    ended_at DOUBLE,
    progress TEXT,
    arguments TEXT NOT NULL,
    result TEXT,
    error TEXT,
    detail TEXT,
    outdated_shape BIGINT,
    waived_shape BIGINT,
    resumed_after BIGINT,
    warning TEXT,
    awaited INTEGER DEFAULT 0 NOT NULL,
    deadline DOUBLE,
    cancel_cause TEXT,
    cleared_calls INTEGER DEFAULT 0 NOT NULL,
    continued_at DOUBLE,
    racing INTEGER DEFAULT 0 NOT NULL,
    limit_group TEXT,
    rerun_of TEXT,
    remote INTEGER DEFAULT 0 NOT NULL,
    copied_calls INTEGER DEFAULT 0 NOT NULL,
    dismissed INTEGER DEFAULT 0 NOT NULL,
    resumes INTEGER DEFAULT 0 NOT NULL,
    trace TEXT,
    progress_of INTEGER,
    CONSTRAINT runs_kind_known CHECK (kind = 'workflow' OR kind = 'step' OR kind = 'effect'),
    CONSTRAINT runs_state_known CHECK (state = 'open' OR state = 'succeeded' OR state = 'failed' OR state = 'cancelled'),
    CONSTRAINT runs_held_known CHECK (held = 'interrupted' OR held = 'abandoned' OR held = 'ctrl_c' OR held = 'step' OR held = 'backup'),
    CONSTRAINT runs_on_interrupt_known CHECK (on_interrupt = 'resume' OR on_interrupt = 'hold' OR on_interrupt = 'abandon'),
    CONSTRAINT runs_end_has_a_time CHECK ((state = 'open') = (ended_at IS NULL)),
    CONSTRAINT runs_success_has_a_result CHECK ((state = 'succeeded') = (result IS NOT NULL)),
    CONSTRAINT runs_failure_has_an_error CHECK (state <> 'failed' OR error IS NOT NULL),
    CONSTRAINT runs_child_has_a_place CHECK ((parent IS NULL) = (root IS NULL) AND (parent IS NULL) = (parent_position IS NULL)),
    UNIQUE (id)
);

CREATE INDEX runs_by_state ON runs (state, n);

CREATE UNIQUE INDEX runs_by_key ON runs ("key", app, definition) WHERE key IS NOT NULL;

CREATE UNIQUE INDEX runs_by_parent ON runs (parent, parent_position) WHERE parent IS NOT NULL;

CREATE INDEX runs_by_root ON runs (root) WHERE root IS NOT NULL;

CREATE INDEX runs_by_owner ON runs (owner) WHERE owner IS NOT NULL;

CREATE INDEX runs_by_takeup ON runs (takeup) WHERE takeup IS NOT NULL;

CREATE INDEX runs_by_held ON runs (held) WHERE held IS NOT NULL;

CREATE INDEX runs_by_deadline ON runs (deadline) WHERE deadline IS NOT NULL;

CREATE INDEX runs_by_rerun ON runs (rerun_of) WHERE rerun_of IS NOT NULL;

CREATE INDEX runs_failed_unseen ON runs (state, ended_at, n) WHERE state = 'failed' AND parent IS NULL AND dismissed = 0;

CREATE INDEX runs_by_end ON runs (ended_at) WHERE ended_at IS NOT NULL;

CREATE TABLE prerequisites (
    run BIGINT NOT NULL,
    needs TEXT NOT NULL,
    any_end INTEGER DEFAULT 0 NOT NULL,
    PRIMARY KEY (run, needs),
    FOREIGN KEY(run) REFERENCES runs (n)
)
 WITHOUT ROWID;

CREATE INDEX prerequisites_by_need ON prerequisites (needs);

CREATE TABLE steps (
    run BIGINT NOT NULL,
    position INTEGER NOT NULL,
    kind TEXT NOT NULL,
    definition TEXT NOT NULL,
    label TEXT,
    identity TEXT NOT NULL,
    branch TEXT NOT NULL,
    matching TEXT,
    state TEXT NOT NULL,
    ended_order BIGINT,
    created_at DOUBLE NOT NULL,
    ended_at DOUBLE,
    arguments TEXT NOT NULL,
    outcome TEXT,
    follows INTEGER,
    reserved INTEGER,
    taken_signal BIGINT,
    kept_from TEXT,
    PRIMARY KEY (run, position),
    CONSTRAINT steps_kind_known CHECK (kind = 'step' OR kind = 'effect' OR kind = 'child' OR kind = 'sleep' OR kind = 'signal' OR kind = 'value'),
    CONSTRAINT steps_state_known CHECK (state = 'open' OR state = 'succeeded' OR state = 'failed' OR state = 'cancelled' OR state = 'dropped'),
    CONSTRAINT steps_matching_known CHECK (matching = 'optional' OR matching = 'loose'),
    CONSTRAINT steps_outcome_has_an_order CHECK ((state = 'open' OR state = 'dropped') = (ended_order IS NULL)),
    CONSTRAINT steps_end_has_an_outcome CHECK ((state = 'succeeded' OR state = 'failed') = (outcome IS NOT NULL)),
    FOREIGN KEY(run) REFERENCES runs (n)
)
 WITHOUT ROWID;

CREATE UNIQUE INDEX steps_by_order ON steps (run, ended_order) WHERE ended_order IS NOT NULL;

CREATE TABLE kept_calls (
    run BIGINT NOT NULL,
    number INTEGER NOT NULL,
    definition TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    label TEXT,
    branch TEXT NOT NULL,
    arguments TEXT NOT NULL,
    state TEXT,
    outcome TEXT,
    kept_from TEXT,
    PRIMARY KEY (run, number),
    FOREIGN KEY(run) REFERENCES runs (n)
);

CREATE TABLE attempts (
    run BIGINT NOT NULL,
    position INTEGER NOT NULL,
    number INTEGER NOT NULL,
    generation BIGINT NOT NULL,
    started_at DOUBLE NOT NULL,
    ended_at DOUBLE NOT NULL,
    outcome TEXT NOT NULL,
    error TEXT,
    PRIMARY KEY (run, position, number),
    FOREIGN KEY(run, position) REFERENCES steps (run, position),
    CONSTRAINT attempts_outcome_known CHECK (outcome = 'succeeded' OR outcome = 'failed' OR outcome = 'timed_out' OR outcome = 'interrupted' OR outcome = 'stopped' OR outcome = 'cancelled')
)
 WITHOUT ROWID;

CREATE TABLE waits (
    run BIGINT NOT NULL,
    position INTEGER NOT NULL,
    signal TEXT,
    due DOUBLE,
    PRIMARY KEY (run, position),
    FOREIGN KEY(run, position) REFERENCES steps (run, position),
    CONSTRAINT waits_for_something CHECK (signal IS NOT NULL OR due IS NOT NULL)
)
 WITHOUT ROWID;

CREATE INDEX waits_by_due ON waits (run, due) WHERE due IS NOT NULL;

CREATE TABLE signals (
    run BIGINT NOT NULL,
    number BIGINT NOT NULL,
    name TEXT NOT NULL,
    "key" TEXT,
    state TEXT NOT NULL,
    sent_at DOUBLE NOT NULL,
    value TEXT NOT NULL,
    detail TEXT,
    PRIMARY KEY (run, number),
    CONSTRAINT signals_state_known CHECK (state = 'pending' OR state = 'delivered' OR state = 'set_aside'),
    FOREIGN KEY(run) REFERENCES runs (n)
);

CREATE INDEX signals_pending ON signals (run, name, number) WHERE state = 'pending';

CREATE UNIQUE INDEX signals_by_key ON signals (run, "key") WHERE key IS NOT NULL AND state <> 'set_aside';

CREATE TABLE run_events (
    run BIGINT NOT NULL,
    number BIGINT NOT NULL,
    at DOUBLE NOT NULL,
    state TEXT NOT NULL,
    name TEXT,
    value TEXT,
    PRIMARY KEY (run, number),
    CONSTRAINT run_events_name_has_a_value CHECK ((name IS NULL) = (value IS NULL)),
    FOREIGN KEY(run) REFERENCES runs (n)
)
 WITHOUT ROWID;

CREATE INDEX run_events_by_name ON run_events (run, name, number) WHERE name IS NOT NULL;

CREATE TABLE generations (
    id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
    host TEXT NOT NULL,
    pid INTEGER NOT NULL,
    state TEXT NOT NULL,
    foreground INTEGER NOT NULL,
    lease DOUBLE NOT NULL,
    started_at DOUBLE NOT NULL,
    heartbeat_at DOUBLE NOT NULL,
    ended_at DOUBLE,
    lock TEXT NOT NULL,
    serves TEXT NOT NULL,
    format INTEGER DEFAULT 1 NOT NULL CONSTRAINT upgrade_this_program_for_ledger_format_2 CHECK (format >= 2 OR ended_at IS NOT NULL),
    clock TEXT,
    heartbeat_steady DOUBLE,
    earlier_shapes TEXT,
    CONSTRAINT generations_state_known CHECK (state = 'alive' OR state = 'silent' OR state = 'stopped' OR state = 'dead'),
    CONSTRAINT generations_end_has_a_time CHECK ((state = 'alive' OR state = 'silent') = (ended_at IS NULL))
);

CREATE INDEX generations_unended ON generations (id) WHERE ended_at IS NULL;

CREATE TABLE tasks (
    id INTEGER NOT NULL,
    run BIGINT NOT NULL,
    position INTEGER NOT NULL,
    kind TEXT NOT NULL,
    definition TEXT NOT NULL,
    lane TEXT NOT NULL,
    priority INTEGER NOT NULL,
    root BIGINT NOT NULL,
    state TEXT NOT NULL,
    cause TEXT,
    due DOUBLE,
    blocked TEXT,
    detail TEXT,
    generation BIGINT,
    ticket BIGINT,
    started_at DOUBLE,
    attempt INTEGER DEFAULT 0 NOT NULL,
    failures INTEGER DEFAULT 0 NOT NULL,
    interruptions INTEGER DEFAULT 0 NOT NULL,
    cancelled INTEGER DEFAULT 0 NOT NULL,
    vetted_by BIGINT,
    pause DOUBLE,
    limit_group TEXT,
    ready_at DOUBLE,
    PRIMARY KEY (id),
    CONSTRAINT tasks_kind_known CHECK (kind = 'step' OR kind = 'advance' OR kind = 'reconcile'),
    CONSTRAINT tasks_state_known CHECK (state = 'claimed' OR state = 'ready' OR state = 'suspect' OR state = 'delayed' OR state = 'held' OR state = 'parked'),
    CONSTRAINT tasks_blocked_known CHECK (blocked = 'uncertain_operation' OR blocked = 'missing_result' OR blocked = 'history_mismatch' OR blocked = 'crash_loop' OR blocked = 'incompatible_checkpoint'),
    CONSTRAINT tasks_claim_has_a_fence CHECK ((state = 'claimed') = (generation IS NOT NULL AND ticket IS NOT NULL)),
    CONSTRAINT tasks_attempt_has_a_claim CHECK (started_at IS NULL OR state = 'claimed'),
    CONSTRAINT tasks_delay_has_a_time CHECK (state <> 'delayed' OR due IS NOT NULL),
    CONSTRAINT tasks_advance_has_no_step CHECK ((kind = 'advance') = (position = 0)),
    FOREIGN KEY(run) REFERENCES runs (n)
);

CREATE UNIQUE INDEX tasks_by_step ON tasks (run, position);

CREATE INDEX tasks_ready ON tasks (lane, priority DESC, root, id) WHERE state = 'ready';

CREATE INDEX tasks_delayed ON tasks (due) WHERE state = 'delayed';

CREATE INDEX tasks_claimed ON tasks (generation) WHERE state = 'claimed';

CREATE INDEX tasks_suspect ON tasks (lane) WHERE state = 'suspect';

CREATE INDEX tasks_blocked ON tasks (blocked) WHERE blocked IS NOT NULL;

CREATE INDEX tasks_interrupted ON tasks (run) WHERE cause = 'interrupted';

CREATE INDEX tasks_unmatched ON tasks (run, cause) WHERE cause = 'unmatched';

CREATE INDEX tasks_blocked_by_root ON tasks (root) WHERE blocked IS NOT NULL;

CREATE INDEX tasks_by_limit_group ON tasks (limit_group, state, cause, lane, priority DESC, root, id) WHERE limit_group IS NOT NULL;

CREATE INDEX tasks_parked_children ON tasks (cause, root, limit_group) WHERE state = 'parked' AND root <> run;

CREATE TABLE limit_groups (
    id TEXT NOT NULL,
    concurrency INTEGER,
    rate_count INTEGER,
    rate_period DOUBLE,
    due DOUBLE,
    PRIMARY KEY (id)
)
 WITHOUT ROWID;

CREATE INDEX limit_groups_by_due ON limit_groups (due) WHERE due IS NOT NULL;

CREATE TABLE slots (
    run BIGINT NOT NULL,
    limit_group TEXT NOT NULL,
    PRIMARY KEY (run),
    FOREIGN KEY(run) REFERENCES runs (n)
)
 WITHOUT ROWID;

CREATE INDEX slots_by_limit_group ON slots (limit_group);

CREATE TABLE pauses (
    queue TEXT NOT NULL,
    definition TEXT NOT NULL,
    PRIMARY KEY (queue, definition)
)
 WITHOUT ROWID;

CREATE TABLE starts (
    definition TEXT NOT NULL,
    number BIGINT NOT NULL,
    at DOUBLE NOT NULL,
    PRIMARY KEY (definition, number)
)
 WITHOUT ROWID;

CREATE TABLE schedules (
    id TEXT NOT NULL,
    fired_for DOUBLE NOT NULL,
    last_run TEXT,
    PRIMARY KEY (id)
);

CREATE TABLE schedule_firings (
    schedule TEXT NOT NULL,
    due DOUBLE NOT NULL,
    PRIMARY KEY (schedule, due)
)
 WITHOUT ROWID;

CREATE TABLE shapes (
    id INTEGER NOT NULL,
    definition TEXT NOT NULL,
    digest TEXT NOT NULL,
    PRIMARY KEY (id),
    UNIQUE (definition, digest)
);

CREATE TABLE operations (
    id TEXT NOT NULL,
    run BIGINT NOT NULL,
    position INTEGER NOT NULL,
    "key" TEXT NOT NULL,
    state TEXT NOT NULL,
    attempt INTEGER NOT NULL,
    generation BIGINT NOT NULL,
    ending TEXT,
    powerless_at DOUBLE,
    error TEXT,
    retry_in DOUBLE,
    idempotent INTEGER NOT NULL,
    needs_result INTEGER NOT NULL,
    settle DOUBLE NOT NULL,
    doubtful INTEGER DEFAULT 0 NOT NULL,
    asks INTEGER DEFAULT 0 NOT NULL,
    created_at DOUBLE NOT NULL,
    powerless_clock TEXT,
    powerless_steady DOUBLE,
    PRIMARY KEY (id),
    FOREIGN KEY(run, position) REFERENCES steps (run, position),
    UNIQUE (run, position),
    CONSTRAINT operations_state_known CHECK (state = 'prepared' OR state = 'confirmed' OR state = 'not_applied' OR state = 'failed' OR state = 'uncertain'),
    CONSTRAINT operations_ending_known CHECK (ending = 'interrupted' OR ending = 'raised'),
    CONSTRAINT operations_doubt_follows_an_attempt CHECK (state <> 'uncertain' OR ending IS NOT NULL)
);

CREATE INDEX operations_open ON operations (generation) WHERE state = 'prepared' OR state = 'uncertain';

CREATE TABLE evidence (
    id INTEGER NOT NULL,
    operation TEXT NOT NULL,
    attempt INTEGER NOT NULL,
    at DOUBLE NOT NULL,
    asked_at DOUBLE,
    source TEXT NOT NULL,
    verdict TEXT NOT NULL,
    detail TEXT,
    settled TEXT,
    contradicts INTEGER DEFAULT 0 NOT NULL,
    user_name TEXT,
    PRIMARY KEY (id),
    CONSTRAINT evidence_source_known CHECK (source = 'effect' OR source = 'reconciler' OR source = 'person' OR source = 'engine'),
    FOREIGN KEY(operation) REFERENCES operations (id)
);

CREATE INDEX ix_evidence_operation ON evidence (operation);

CREATE TABLE announcements (
    audience TEXT NOT NULL,
    item TEXT NOT NULL,
    sender BIGINT,
    PRIMARY KEY (audience, item)
)
 WITHOUT ROWID;

CREATE TABLE large_values (
    hash TEXT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (hash)
);

CREATE TABLE large_value_uses (
    run BIGINT NOT NULL,
    hash TEXT NOT NULL,
    PRIMARY KEY (run, hash),
    FOREIGN KEY(run) REFERENCES runs (n),
    FOREIGN KEY(hash) REFERENCES large_values (hash)
)
 WITHOUT ROWID;

CREATE INDEX ix_large_value_uses_hash ON large_value_uses (hash);

CREATE TABLE logs (
    id INTEGER NOT NULL,
    run BIGINT NOT NULL,
    position INTEGER NOT NULL,
    attempt INTEGER NOT NULL,
    at DOUBLE NOT NULL,
    level TEXT NOT NULL,
    message TEXT NOT NULL,
    PRIMARY KEY (id),
    FOREIGN KEY(run, position) REFERENCES steps (run, position)
);

CREATE INDEX logs_by_step ON logs (run, position);

CREATE TABLE checkpoints (
    id TEXT NOT NULL,
    owner TEXT NOT NULL,
    sequence BIGINT NOT NULL,
    generation BIGINT NOT NULL,
    format INTEGER NOT NULL,
    digest TEXT NOT NULL,
    created_at DOUBLE NOT NULL,
    rules TEXT NOT NULL,
    state TEXT NOT NULL,
    PRIMARY KEY (id),
    UNIQUE (owner, sequence)
);

CREATE TABLE inventories (
    "key" INTEGER NOT NULL,
    id TEXT NOT NULL,
    name TEXT,
    root BLOB NOT NULL,
    host TEXT NOT NULL,
    algorithm TEXT NOT NULL,
    purpose TEXT NOT NULL,
    readings BIGINT DEFAULT '0' NOT NULL,
    root_identity TEXT,
    created_at DOUBLE NOT NULL,
    mounts TEXT,
    examined BIGINT DEFAULT '0' NOT NULL,
    examined_differences BIGINT DEFAULT '0' NOT NULL,
    dismissals INTEGER DEFAULT 0 NOT NULL,
    PRIMARY KEY ("key"),
    CONSTRAINT inventories_purpose CHECK (purpose IN ('kept', 'verification', 'forgotten')),
    UNIQUE (id),
    UNIQUE (name)
);

CREATE UNIQUE INDEX inventories_one_for_a_folder ON inventories (host, root) WHERE name IS NULL AND purpose = 'kept';

CREATE TABLE inventory_scans (
    id TEXT NOT NULL,
    inventory BIGINT NOT NULL,
    revision BIGINT NOT NULL,
    state TEXT NOT NULL,
    run TEXT NOT NULL,
    rules TEXT NOT NULL,
    verify TEXT NOT NULL,
    interpret INTEGER NOT NULL,
    allow_empty INTEGER NOT NULL,
    first_reading BIGINT NOT NULL,
    inodes_changed INTEGER DEFAULT '0' NOT NULL,
    holder TEXT,
    process TEXT,
    generation BIGINT,
    resumed_from TEXT,
    bytes_read BIGINT DEFAULT '0' NOT NULL,
    interpreted_now BIGINT DEFAULT '0' NOT NULL,
    notes TEXT DEFAULT '[]' NOT NULL,
    started_at DOUBLE NOT NULL,
    limit_rate BIGINT,
    readers INTEGER,
    baseline TEXT,
    damaged BIGINT,
    PRIMARY KEY (id),
    CONSTRAINT inventory_scans_in_order UNIQUE (inventory, revision, first_reading),
    CONSTRAINT inventory_scans_state CHECK (state IN ('open', 'interpreting', 'finished', 'given_up')),
    CONSTRAINT inventory_scans_verify CHECK (verify IN ('bytes', 'stat')),
    FOREIGN KEY(inventory) REFERENCES inventories ("key")
);

CREATE UNIQUE INDEX inventory_scans_one_open ON inventory_scans (inventory) WHERE state = 'open';

CREATE INDEX inventory_scans_by_run ON inventory_scans (run);

CREATE INDEX inventory_scans_damaged ON inventory_scans (inventory) WHERE damaged IS NOT NULL;

CREATE TABLE inventory_revisions (
    inventory BIGINT NOT NULL,
    number BIGINT NOT NULL,
    scan TEXT NOT NULL,
    rules TEXT NOT NULL,
    digest TEXT NOT NULL,
    files BIGINT NOT NULL,
    bytes BIGINT NOT NULL,
    unreadable BIGINT NOT NULL,
    read_from DOUBLE NOT NULL,
    sealed_at DOUBLE NOT NULL,
    changes TEXT NOT NULL,
    interpretation TEXT NOT NULL,
    folders TEXT NOT NULL,
    PRIMARY KEY (inventory, number),
    CONSTRAINT inventory_revisions_counts CHECK (number >= 1 AND files >= 0 AND bytes >= 0),
    FOREIGN KEY(inventory) REFERENCES inventories ("key"),
    UNIQUE (scan),
    FOREIGN KEY(scan) REFERENCES inventory_scans (id)
);

CREATE TABLE inventory_differences (
    scan TEXT NOT NULL,
    position BIGINT NOT NULL,
    change TEXT NOT NULL,
    path BLOB NOT NULL,
    previous BLOB,
    digest BLOB,
    expected BLOB,
    suspect INTEGER DEFAULT 0 NOT NULL,
    PRIMARY KEY (scan, position)
)
 WITHOUT ROWID;

CREATE TABLE inventory_readings (
    inventory BIGINT NOT NULL,
    number BIGINT NOT NULL,
    started_at DOUBLE NOT NULL,
    revision BIGINT,
    finished_at DOUBLE,
    PRIMARY KEY (inventory, number)
)
 WITHOUT ROWID;

CREATE TABLE inventory_fixity (
    inventory BIGINT NOT NULL,
    "key" BLOB NOT NULL,
    path BLOB NOT NULL,
    change TEXT,
    suspect INTEGER NOT NULL,
    reading BIGINT NOT NULL,
    noticed_at DOUBLE NOT NULL,
    good_kind INTEGER,
    good_size BIGINT,
    good_digest BLOB,
    good_stamp BLOB,
    found_kind INTEGER,
    found_size BIGINT,
    found_digest BLOB,
    found_stamp BLOB,
    dismissed INTEGER DEFAULT 0 NOT NULL,
    PRIMARY KEY (inventory, "key")
)
 WITHOUT ROWID;

CREATE INDEX inventory_fixity_damage ON inventory_fixity (inventory, dismissed, suspect, change, noticed_at) WHERE dismissed = 0 AND (suspect = 1 OR change <> 'added');

CREATE TABLE inventory_events (
    id INTEGER NOT NULL,
    inventory BIGINT NOT NULL,
    "key" BLOB NOT NULL,
    event TEXT NOT NULL,
    size BIGINT,
    digest BLOB,
    happened_at DOUBLE NOT NULL,
    PRIMARY KEY (id)
);

CREATE INDEX inventory_events_by_path ON inventory_events (inventory, "key");

CREATE TABLE inventory_stretches (
    scan TEXT NOT NULL,
    position BIGINT NOT NULL,
    first_path BLOB NOT NULL,
    paths INTEGER NOT NULL,
    fingerprint BLOB NOT NULL,
    files INTEGER NOT NULL,
    bytes BIGINT NOT NULL,
    matched INTEGER NOT NULL,
    findings TEXT,
    PRIMARY KEY (scan, position)
);

CREATE TABLE inventory_entries (
    inventory BIGINT NOT NULL,
    folder BIGINT NOT NULL,
    name BLOB NOT NULL,
    since BIGINT NOT NULL,
    until BIGINT,
    kind SMALLINT NOT NULL,
    size BIGINT,
    digest BLOB,
    stamp BLOB,
    mark BIGINT,
    child BIGINT,
    error TEXT,
    PRIMARY KEY (inventory, folder, name, since),
    CONSTRAINT inventory_entries_span CHECK (until IS NULL OR until > since),
    CONSTRAINT inventory_entries_child CHECK ((kind = 1) = (child IS NOT NULL)),
    CONSTRAINT inventory_entries_digest CHECK ((digest IS NOT NULL) = (kind = 0 AND error IS NULL))
)
 WITHOUT ROWID;

CREATE INDEX inventory_entries_folders ON inventory_entries (inventory, child) WHERE child IS NOT NULL;

CREATE INDEX inventory_entries_errors ON inventory_entries (inventory, error) WHERE error IS NOT NULL;

CREATE TABLE inventory_texts (
    digest BLOB NOT NULL,
    version INTEGER NOT NULL,
    state TEXT NOT NULL,
    detail TEXT,
    PRIMARY KEY (digest, version),
    CONSTRAINT inventory_texts_state CHECK (state = 'done' OR state = 'unsupported' OR state = 'failed')
)
 WITHOUT ROWID;

CREATE TABLE inventory_passages (
    "key" INTEGER NOT NULL,
    digest BLOB NOT NULL,
    version INTEGER NOT NULL,
    number INTEGER NOT NULL,
    body TEXT NOT NULL,
    words TEXT NOT NULL,
    PRIMARY KEY ("key"),
    CONSTRAINT inventory_passages_in_order UNIQUE (digest, version, number)
);

CREATE TABLE chats (
    name TEXT NOT NULL,
    head TEXT NOT NULL,
    newest TEXT NOT NULL,
    turns INTEGER NOT NULL,
    updated_at DOUBLE NOT NULL,
    PRIMARY KEY (name)
);

CREATE TABLE chat_turns (
    id TEXT NOT NULL,
    chat TEXT NOT NULL,
    number INTEGER NOT NULL,
    parent TEXT,
    line TEXT NOT NULL,
    depth INTEGER NOT NULL,
    run TEXT NOT NULL,
    candidate TEXT,
    created_at DOUBLE NOT NULL,
    asked BOOLEAN NOT NULL,
    succeeded BOOLEAN NOT NULL,
    answer_id TEXT,
    text TEXT NOT NULL,
    answer TEXT,
    warning TEXT,
    PRIMARY KEY (id),
    CONSTRAINT chat_turns_in_order UNIQUE (chat, number),
    CONSTRAINT chat_lines_do_not_fork UNIQUE (line, depth),
    CONSTRAINT chat_turns_have_parents CHECK ((parent IS NULL) = (depth = 0)),
    CONSTRAINT chat_answers_have_ids CHECK ((answer IS NULL) = (answer_id IS NULL)),
    CONSTRAINT chat_successes_have_answers CHECK (answer IS NOT NULL OR NOT (succeeded OR asked)),
    FOREIGN KEY(chat) REFERENCES chats (name),
    FOREIGN KEY(parent) REFERENCES chat_turns (id),
    UNIQUE (run),
    UNIQUE (answer_id)
);

CREATE INDEX chat_turns_unfinished ON chat_turns (chat) WHERE NOT succeeded;

CREATE INDEX chat_turns_by_candidate ON chat_turns (candidate) WHERE candidate IS NOT NULL;

CREATE TABLE chat_replies (
    turn TEXT NOT NULL,
    position INTEGER NOT NULL,
    input_tokens BIGINT NOT NULL,
    output_tokens BIGINT NOT NULL,
    message TEXT,
    PRIMARY KEY (turn, position),
    FOREIGN KEY(turn) REFERENCES chat_turns (id)
);

CREATE TABLE chat_calls (
    turn TEXT NOT NULL,
    position INTEGER NOT NULL,
    slot INTEGER NOT NULL,
    call_id TEXT NOT NULL,
    tool TEXT NOT NULL,
    identity TEXT NOT NULL,
    nature TEXT NOT NULL,
    recoverable BOOLEAN NOT NULL,
    target TEXT,
    repeats TEXT,
    ok BOOLEAN,
    finished_at DOUBLE,
    passages TEXT,
    whole TEXT,
    PRIMARY KEY (turn, position, slot),
    FOREIGN KEY(turn, position) REFERENCES chat_replies (turn, position),
    CONSTRAINT chat_calls_have_natures CHECK (nature IN ('source', 'effect', 'own')),
    CONSTRAINT chat_targets_are_of_effects CHECK (target IS NULL OR nature = 'effect'),
    CONSTRAINT chat_results_are_whole CHECK ((ok IS NULL) = (passages IS NULL))
);

CREATE INDEX chat_calls_by_id ON chat_calls (call_id);

CREATE INDEX chat_calls_repeating ON chat_calls (repeats) WHERE repeats IS NOT NULL;

CREATE TABLE chat_queue (
    chat TEXT NOT NULL,
    number INTEGER NOT NULL,
    run TEXT NOT NULL,
    PRIMARY KEY (chat, number),
    UNIQUE (run)
);

CREATE TABLE chat_approvals (
    id TEXT NOT NULL,
    turn TEXT NOT NULL,
    position INTEGER NOT NULL,
    slot INTEGER NOT NULL,
    arguments TEXT NOT NULL,
    asked_at DOUBLE NOT NULL,
    PRIMARY KEY (id),
    CONSTRAINT chat_approvals_one_for_a_call UNIQUE (turn, position, slot),
    FOREIGN KEY(turn) REFERENCES chat_turns (id)
);

CREATE TABLE chat_notebook (
    id TEXT NOT NULL,
    chat TEXT NOT NULL,
    turn TEXT NOT NULL,
    position INTEGER NOT NULL,
    slot INTEGER NOT NULL,
    kind TEXT NOT NULL,
    text TEXT NOT NULL,
    basis TEXT NOT NULL,
    quote TEXT,
    ref TEXT,
    replaces TEXT,
    PRIMARY KEY (id),
    CONSTRAINT chat_notebook_one_entry_a_call UNIQUE (turn, position, slot),
    CONSTRAINT chat_notebook_kinds CHECK (kind IN ('goal', 'constraint', 'decision', 'result', 'question', 'next_step', 'reference')),
    CONSTRAINT chat_notebook_bases CHECK (basis = 'hypothesis' OR (basis = 'person' AND quote IS NOT NULL AND (kind <> 'result' OR quote IN (text, ''))) OR (basis IN ('message', 'tool') AND ref IS NOT NULL AND kind <> 'decision')),
    FOREIGN KEY(chat) REFERENCES chats (name),
    FOREIGN KEY(turn) REFERENCES chat_turns (id),
    FOREIGN KEY(replaces) REFERENCES chat_notebook (id)
);

CREATE INDEX ix_chat_notebook_chat ON chat_notebook (chat);

CREATE TABLE goals (
    id TEXT NOT NULL,
    chat TEXT NOT NULL,
    text TEXT NOT NULL,
    set_at DOUBLE NOT NULL,
    dropped BOOLEAN NOT NULL,
    met_in TEXT,
    PRIMARY KEY (id),
    UNIQUE (chat)
);

CREATE TABLE goal_criteria (
    goal TEXT NOT NULL,
    number INTEGER NOT NULL,
    id TEXT NOT NULL,
    kind TEXT NOT NULL,
    value TEXT NOT NULL,
    setting TEXT NOT NULL,
    met INTEGER,
    reason TEXT,
    checked_at DOUBLE,
    PRIMARY KEY (goal, number),
    CONSTRAINT goal_criteria_kinds CHECK (kind IN ('effect', 'file', 'command', 'person', 'step')),
    CONSTRAINT goal_criteria_are_met_by_a_check CHECK (met IS NULL OR checked_at IS NOT NULL),
    FOREIGN KEY(goal) REFERENCES goals (id),
    UNIQUE (id)
);

CREATE TABLE goal_activities (
    goal TEXT NOT NULL,
    number INTEGER NOT NULL,
    id TEXT NOT NULL,
    text TEXT NOT NULL,
    state TEXT NOT NULL,
    ref TEXT,
    turn TEXT,
    PRIMARY KEY (goal, number),
    CONSTRAINT goal_activities_states CHECK (state IN ('open', 'done', 'claimed')),
    CONSTRAINT goal_activities_are_done_by_a_ref CHECK ((state = 'done') = (ref IS NOT NULL)),
    FOREIGN KEY(goal) REFERENCES goals (id)
);

CREATE TABLE goal_reminders (
    turn TEXT NOT NULL,
    position INTEGER NOT NULL,
    answer TEXT NOT NULL,
    text TEXT NOT NULL,
    PRIMARY KEY (turn, position),
    FOREIGN KEY(turn) REFERENCES chat_turns (id)
);

CREATE TABLE goal_effects (
    goal TEXT NOT NULL,
    operation TEXT NOT NULL,
    earlier BOOLEAN NOT NULL,
    turn TEXT NOT NULL,
    position INTEGER NOT NULL,
    slot INTEGER NOT NULL,
    PRIMARY KEY (goal, operation),
    FOREIGN KEY(goal) REFERENCES goals (id)
);

CREATE VIRTUAL TABLE inventory_words USING fts5(words, content='inventory_passages', content_rowid='key', tokenize='ascii', detail='none', columnsize=0);

CREATE TRIGGER inventory_words_insert AFTER INSERT ON inventory_passages BEGIN INSERT INTO inventory_words (rowid, words) VALUES (new.key, new.words); END;

CREATE TRIGGER inventory_words_delete AFTER DELETE ON inventory_passages BEGIN INSERT INTO inventory_words (inventory_words, rowid, words) VALUES ('delete', old.key, old.words); END;

INSERT INTO ledger_format (version_num) VALUES ('2');
