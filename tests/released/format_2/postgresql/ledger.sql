SELECT pg_catalog.set_config('search_path', '', false);
CREATE TABLE public.announcements (
    audience text NOT NULL COLLATE pg_catalog."C",
    item text NOT NULL COLLATE pg_catalog."C",
    sender bigint
);
CREATE TABLE public.attempts (
    run bigint NOT NULL,
    "position" integer NOT NULL,
    number integer NOT NULL,
    generation bigint NOT NULL,
    started_at double precision NOT NULL,
    ended_at double precision NOT NULL,
    outcome text NOT NULL,
    error text,
    CONSTRAINT attempts_outcome_known CHECK ((outcome = ANY ('{succeeded,failed,timed_out,interrupted,stopped,cancelled}'::text[])))
);
CREATE TABLE public.chat_approvals (
    id text NOT NULL,
    turn text NOT NULL,
    "position" integer NOT NULL,
    slot integer NOT NULL,
    arguments text NOT NULL,
    asked_at double precision NOT NULL
);
CREATE TABLE public.chat_calls (
    turn text NOT NULL,
    "position" integer NOT NULL,
    slot integer NOT NULL,
    call_id text NOT NULL,
    tool text NOT NULL,
    identity text NOT NULL,
    nature text NOT NULL,
    recoverable boolean NOT NULL,
    target text,
    repeats text,
    ok boolean,
    finished_at double precision,
    passages text,
    whole text,
    CONSTRAINT chat_calls_have_natures CHECK ((nature = ANY (ARRAY['source'::text, 'effect'::text, 'own'::text]))),
    CONSTRAINT chat_results_are_whole CHECK (((ok IS NULL) = (passages IS NULL))),
    CONSTRAINT chat_targets_are_of_effects CHECK (((target IS NULL) OR (nature = 'effect'::text)))
);
CREATE TABLE public.chat_notebook (
    id text NOT NULL,
    chat text NOT NULL,
    turn text NOT NULL,
    "position" integer NOT NULL,
    slot integer NOT NULL,
    kind text NOT NULL,
    text text NOT NULL,
    basis text NOT NULL,
    quote text,
    ref text,
    replaces text,
    CONSTRAINT chat_notebook_bases CHECK (((basis = 'hypothesis'::text) OR ((basis = 'person'::text) AND (quote IS NOT NULL) AND ((kind <> 'result'::text) OR ((quote = text) OR (quote = ''::text)))) OR ((basis = ANY (ARRAY['message'::text, 'tool'::text])) AND (ref IS NOT NULL) AND (kind <> 'decision'::text)))),
    CONSTRAINT chat_notebook_kinds CHECK ((kind = ANY (ARRAY['goal'::text, 'constraint'::text, 'decision'::text, 'result'::text, 'question'::text, 'next_step'::text, 'reference'::text])))
);
CREATE TABLE public.chat_queue (
    chat text NOT NULL,
    number integer NOT NULL,
    run text NOT NULL
);
CREATE TABLE public.chat_replies (
    turn text NOT NULL,
    "position" integer NOT NULL,
    input_tokens bigint NOT NULL,
    output_tokens bigint NOT NULL,
    message text
);
CREATE TABLE public.chat_turns (
    id text NOT NULL,
    chat text NOT NULL,
    number integer NOT NULL,
    parent text,
    line text NOT NULL,
    depth integer NOT NULL,
    run text NOT NULL,
    candidate text,
    created_at double precision NOT NULL,
    asked boolean NOT NULL,
    succeeded boolean NOT NULL,
    answer_id text,
    text text NOT NULL,
    answer text,
    warning text,
    CONSTRAINT chat_answers_have_ids CHECK (((answer IS NULL) = (answer_id IS NULL))),
    CONSTRAINT chat_successes_have_answers CHECK (((answer IS NOT NULL) OR (NOT (succeeded OR asked)))),
    CONSTRAINT chat_turns_have_parents CHECK (((parent IS NULL) = (depth = 0)))
);
CREATE TABLE public.chats (
    name text NOT NULL,
    head text NOT NULL,
    newest text NOT NULL,
    turns integer NOT NULL,
    updated_at double precision NOT NULL
);
CREATE TABLE public.checkpoints (
    id text NOT NULL COLLATE pg_catalog."C",
    owner text NOT NULL COLLATE pg_catalog."C",
    sequence bigint NOT NULL,
    generation bigint NOT NULL,
    format integer NOT NULL,
    digest text NOT NULL,
    created_at double precision NOT NULL,
    rules text NOT NULL,
    state text NOT NULL
);
CREATE TABLE public.evidence (
    id bigint NOT NULL,
    operation text NOT NULL COLLATE pg_catalog."C",
    attempt integer NOT NULL,
    at double precision NOT NULL,
    asked_at double precision,
    source text NOT NULL,
    verdict text NOT NULL,
    detail text,
    settled text,
    contradicts integer DEFAULT 0 NOT NULL,
    user_name text,
    CONSTRAINT evidence_source_known CHECK ((source = ANY ('{effect,reconciler,person,engine}'::text[])))
);
CREATE SEQUENCE public.evidence_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.evidence_id_seq OWNED BY public.evidence.id;
CREATE TABLE public.generations (
    id bigint NOT NULL,
    host text NOT NULL,
    pid integer NOT NULL,
    state text NOT NULL,
    foreground integer NOT NULL,
    lease double precision NOT NULL,
    started_at double precision NOT NULL,
    heartbeat_at double precision NOT NULL,
    ended_at double precision,
    lock text NOT NULL,
    serves text NOT NULL,
    format integer DEFAULT 1 NOT NULL,
    clock text,
    heartbeat_steady double precision,
    earlier_shapes text,
    CONSTRAINT generations_end_has_a_time CHECK ((((state = 'alive'::text) OR (state = 'silent'::text)) = (ended_at IS NULL))),
    CONSTRAINT generations_state_known CHECK ((state = ANY ('{alive,silent,stopped,dead}'::text[]))),
    CONSTRAINT upgrade_this_program_for_ledger_format_2 CHECK (((format >= 2) OR (ended_at IS NOT NULL)))
);
CREATE SEQUENCE public.generations_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.generations_id_seq OWNED BY public.generations.id;
CREATE TABLE public.goal_activities (
    goal text NOT NULL,
    number integer NOT NULL,
    id text NOT NULL,
    text text NOT NULL,
    state text NOT NULL,
    ref text,
    turn text,
    CONSTRAINT goal_activities_are_done_by_a_ref CHECK (((state = 'done'::text) = (ref IS NOT NULL))),
    CONSTRAINT goal_activities_states CHECK ((state = ANY (ARRAY['open'::text, 'done'::text, 'claimed'::text])))
);
CREATE TABLE public.goal_criteria (
    goal text NOT NULL,
    number integer NOT NULL,
    id text NOT NULL,
    kind text NOT NULL,
    value text NOT NULL,
    setting text NOT NULL,
    met integer,
    reason text,
    checked_at double precision,
    CONSTRAINT goal_criteria_are_met_by_a_check CHECK (((met IS NULL) OR (checked_at IS NOT NULL))),
    CONSTRAINT goal_criteria_kinds CHECK ((kind = ANY (ARRAY['effect'::text, 'file'::text, 'command'::text, 'person'::text, 'step'::text])))
);
CREATE TABLE public.goal_effects (
    goal text NOT NULL,
    operation text NOT NULL,
    earlier boolean NOT NULL,
    turn text NOT NULL,
    "position" integer NOT NULL,
    slot integer NOT NULL
);
CREATE TABLE public.goal_reminders (
    turn text NOT NULL,
    "position" integer NOT NULL,
    answer text NOT NULL,
    text text NOT NULL
);
CREATE TABLE public.goals (
    id text NOT NULL,
    chat text NOT NULL,
    text text NOT NULL,
    set_at double precision NOT NULL,
    dropped boolean NOT NULL,
    met_in text
);
CREATE TABLE public.inventories (
    key bigint NOT NULL,
    id text NOT NULL,
    name text,
    root bytea NOT NULL,
    host text NOT NULL,
    algorithm text NOT NULL,
    purpose text NOT NULL,
    readings bigint DEFAULT '0'::bigint NOT NULL,
    root_identity text,
    created_at double precision NOT NULL,
    mounts text,
    examined bigint DEFAULT '0'::bigint NOT NULL,
    examined_differences bigint DEFAULT '0'::bigint NOT NULL,
    dismissals integer DEFAULT 0 NOT NULL,
    CONSTRAINT inventories_purpose CHECK ((purpose = ANY (ARRAY['kept'::text, 'verification'::text, 'forgotten'::text])))
);
CREATE SEQUENCE public.inventories_key_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.inventories_key_seq OWNED BY public.inventories.key;
CREATE TABLE public.inventory_differences (
    scan text NOT NULL,
    "position" bigint NOT NULL,
    change text NOT NULL,
    path bytea NOT NULL,
    previous bytea,
    digest bytea,
    expected bytea,
    suspect integer DEFAULT 0 NOT NULL
);
CREATE TABLE public.inventory_entries (
    inventory bigint NOT NULL,
    folder bigint NOT NULL,
    name bytea NOT NULL,
    since bigint NOT NULL,
    until bigint,
    kind smallint NOT NULL,
    size bigint,
    digest bytea,
    stamp bytea,
    mark bigint,
    child bigint,
    error text,
    CONSTRAINT inventory_entries_child CHECK (((kind = 1) = (child IS NOT NULL))),
    CONSTRAINT inventory_entries_digest CHECK (((digest IS NOT NULL) = ((kind = 0) AND (error IS NULL)))),
    CONSTRAINT inventory_entries_span CHECK (((until IS NULL) OR (until > since)))
);
CREATE TABLE public.inventory_events (
    id bigint NOT NULL,
    inventory bigint NOT NULL,
    key bytea NOT NULL,
    event text NOT NULL,
    size bigint,
    digest bytea,
    happened_at double precision NOT NULL
);
CREATE SEQUENCE public.inventory_events_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.inventory_events_id_seq OWNED BY public.inventory_events.id;
CREATE TABLE public.inventory_fixity (
    inventory bigint NOT NULL,
    key bytea NOT NULL,
    path bytea NOT NULL,
    change text,
    suspect integer NOT NULL,
    reading bigint NOT NULL,
    noticed_at double precision NOT NULL,
    good_kind integer,
    good_size bigint,
    good_digest bytea,
    good_stamp bytea,
    found_kind integer,
    found_size bigint,
    found_digest bytea,
    found_stamp bytea,
    dismissed integer DEFAULT 0 NOT NULL
);
CREATE TABLE public.inventory_passages (
    key bigint NOT NULL,
    digest bytea NOT NULL,
    version integer NOT NULL,
    number integer NOT NULL,
    body text NOT NULL,
    words text NOT NULL
);
CREATE SEQUENCE public.inventory_passages_key_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.inventory_passages_key_seq OWNED BY public.inventory_passages.key;
CREATE TABLE public.inventory_readings (
    inventory bigint NOT NULL,
    number bigint NOT NULL,
    started_at double precision NOT NULL,
    revision bigint,
    finished_at double precision
);
CREATE TABLE public.inventory_revisions (
    inventory bigint NOT NULL,
    number bigint NOT NULL,
    scan text NOT NULL,
    rules text NOT NULL,
    digest text NOT NULL,
    files bigint NOT NULL,
    bytes bigint NOT NULL,
    unreadable bigint NOT NULL,
    read_from double precision NOT NULL,
    sealed_at double precision NOT NULL,
    changes text NOT NULL,
    interpretation text NOT NULL,
    folders text NOT NULL,
    CONSTRAINT inventory_revisions_counts CHECK (((number >= 1) AND (files >= 0) AND (bytes >= 0)))
);
CREATE TABLE public.inventory_scans (
    id text NOT NULL,
    inventory bigint NOT NULL,
    revision bigint NOT NULL,
    state text NOT NULL,
    run text NOT NULL,
    rules text NOT NULL,
    verify text NOT NULL,
    interpret integer NOT NULL,
    allow_empty integer NOT NULL,
    first_reading bigint NOT NULL,
    inodes_changed integer DEFAULT 0 NOT NULL,
    holder text,
    process text,
    generation bigint,
    resumed_from text,
    bytes_read bigint DEFAULT '0'::bigint NOT NULL,
    interpreted_now bigint DEFAULT '0'::bigint NOT NULL,
    notes text DEFAULT '[]'::text NOT NULL,
    started_at double precision NOT NULL,
    limit_rate bigint,
    readers integer,
    baseline text,
    damaged bigint,
    CONSTRAINT inventory_scans_state CHECK ((state = ANY (ARRAY['open'::text, 'interpreting'::text, 'finished'::text, 'given_up'::text]))),
    CONSTRAINT inventory_scans_verify CHECK ((verify = ANY (ARRAY['bytes'::text, 'stat'::text])))
);
CREATE TABLE public.inventory_stretches (
    scan text NOT NULL,
    "position" bigint NOT NULL,
    first_path bytea NOT NULL,
    paths integer NOT NULL,
    fingerprint bytea NOT NULL,
    files integer NOT NULL,
    bytes bigint NOT NULL,
    matched integer NOT NULL,
    findings text
);
CREATE TABLE public.inventory_texts (
    digest bytea NOT NULL,
    version integer NOT NULL,
    state text NOT NULL,
    detail text,
    CONSTRAINT inventory_texts_state CHECK (((state = 'done'::text) OR (state = 'unsupported'::text) OR (state = 'failed'::text)))
);
CREATE TABLE public.kept_calls (
    run bigint NOT NULL,
    number integer NOT NULL,
    definition text NOT NULL,
    fingerprint text NOT NULL,
    label text,
    branch text NOT NULL,
    arguments text NOT NULL,
    state text,
    outcome text,
    kept_from text
);
CREATE TABLE public.large_value_uses (
    run bigint NOT NULL,
    hash text NOT NULL
);
CREATE TABLE public.large_values (
    hash text NOT NULL,
    body text NOT NULL
);
CREATE TABLE public.ledger_format (
    version_num character varying(32) NOT NULL
);
CREATE TABLE public.limit_groups (
    id text NOT NULL COLLATE pg_catalog."C",
    concurrency integer,
    rate_count integer,
    rate_period double precision,
    due double precision
);
CREATE TABLE public.logs (
    id bigint NOT NULL,
    run bigint NOT NULL,
    "position" integer NOT NULL,
    attempt integer NOT NULL,
    at double precision NOT NULL,
    level text NOT NULL,
    message text NOT NULL
);
CREATE SEQUENCE public.logs_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.logs_id_seq OWNED BY public.logs.id;
CREATE TABLE public.operations (
    id text NOT NULL COLLATE pg_catalog."C",
    run bigint NOT NULL,
    "position" integer NOT NULL,
    key text NOT NULL,
    state text NOT NULL,
    attempt integer NOT NULL,
    generation bigint NOT NULL,
    ending text,
    powerless_at double precision,
    error text,
    retry_in double precision,
    idempotent integer NOT NULL,
    needs_result integer NOT NULL,
    settle double precision NOT NULL,
    doubtful integer DEFAULT 0 NOT NULL,
    asks integer DEFAULT 0 NOT NULL,
    created_at double precision NOT NULL,
    powerless_clock text,
    powerless_steady double precision,
    CONSTRAINT operations_doubt_follows_an_attempt CHECK (((state <> 'uncertain'::text) OR (ending IS NOT NULL))),
    CONSTRAINT operations_ending_known CHECK ((ending = ANY ('{interrupted,raised}'::text[]))),
    CONSTRAINT operations_state_known CHECK ((state = ANY ('{prepared,confirmed,not_applied,failed,uncertain}'::text[])))
);
CREATE TABLE public.pauses (
    queue text NOT NULL,
    definition text NOT NULL
);
CREATE TABLE public.prerequisites (
    run bigint NOT NULL,
    needs text NOT NULL COLLATE pg_catalog."C",
    any_end integer DEFAULT 0 NOT NULL
);
CREATE TABLE public.receipts (
    session bigint NOT NULL,
    number bigint NOT NULL,
    at double precision NOT NULL
);
CREATE TABLE public.run_events (
    run bigint NOT NULL,
    number bigint NOT NULL,
    at double precision NOT NULL,
    state text NOT NULL,
    name text,
    value text,
    CONSTRAINT run_events_name_has_a_value CHECK (((name IS NULL) = (value IS NULL)))
);
CREATE TABLE public.runs (
    n bigint NOT NULL,
    id text NOT NULL COLLATE pg_catalog."C",
    app text NOT NULL,
    name text NOT NULL,
    definition text NOT NULL,
    kind text NOT NULL,
    key text,
    root bigint,
    parent bigint,
    parent_position integer,
    state text NOT NULL,
    version bigint DEFAULT 0 NOT NULL,
    calls integer DEFAULT 0 NOT NULL,
    epoch integer DEFAULT 0 NOT NULL,
    cancel_order bigint,
    held text,
    held_because text,
    on_interrupt text NOT NULL,
    owner bigint,
    takeup text,
    host text NOT NULL,
    local integer NOT NULL,
    priority integer NOT NULL,
    fingerprint text NOT NULL,
    created_at double precision NOT NULL,
    ended_at double precision,
    progress text,
    arguments text NOT NULL,
    result text,
    error text,
    detail text,
    outdated_shape bigint,
    waived_shape bigint,
    resumed_after bigint,
    warning text,
    awaited integer DEFAULT 0 NOT NULL,
    deadline double precision,
    cancel_cause text,
    cleared_calls integer DEFAULT 0 NOT NULL,
    continued_at double precision,
    racing integer DEFAULT 0 NOT NULL,
    limit_group text COLLATE pg_catalog."C",
    rerun_of text COLLATE pg_catalog."C",
    remote integer DEFAULT 0 NOT NULL,
    copied_calls integer DEFAULT 0 NOT NULL,
    dismissed integer DEFAULT 0 NOT NULL,
    resumes integer DEFAULT 0 NOT NULL,
    trace text,
    progress_of integer,
    CONSTRAINT runs_child_has_a_place CHECK ((((parent IS NULL) = (root IS NULL)) AND ((parent IS NULL) = (parent_position IS NULL)))),
    CONSTRAINT runs_end_has_a_time CHECK (((state = 'open'::text) = (ended_at IS NULL))),
    CONSTRAINT runs_failure_has_an_error CHECK (((state <> 'failed'::text) OR (error IS NOT NULL))),
    CONSTRAINT runs_held_known CHECK ((held = ANY ('{interrupted,abandoned,ctrl_c,step,backup}'::text[]))),
    CONSTRAINT runs_kind_known CHECK ((kind = ANY ('{workflow,step,effect}'::text[]))),
    CONSTRAINT runs_on_interrupt_known CHECK ((on_interrupt = ANY ('{resume,hold,abandon}'::text[]))),
    CONSTRAINT runs_state_known CHECK ((state = ANY ('{open,succeeded,failed,cancelled}'::text[]))),
    CONSTRAINT runs_success_has_a_result CHECK (((state = 'succeeded'::text) = (result IS NOT NULL)))
);
CREATE SEQUENCE public.runs_n_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.runs_n_seq OWNED BY public.runs.n;
CREATE TABLE public.schedule_firings (
    schedule text NOT NULL,
    due double precision NOT NULL
);
CREATE TABLE public.schedules (
    id text NOT NULL,
    fired_for double precision NOT NULL,
    last_run text
);
CREATE TABLE public.shapes (
    id bigint NOT NULL,
    definition text NOT NULL,
    digest text NOT NULL
);
CREATE SEQUENCE public.shapes_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.shapes_id_seq OWNED BY public.shapes.id;
CREATE TABLE public.signals (
    run bigint NOT NULL,
    number bigint NOT NULL,
    name text NOT NULL,
    key text,
    state text NOT NULL,
    sent_at double precision NOT NULL,
    value text NOT NULL,
    detail text,
    CONSTRAINT signals_state_known CHECK ((state = ANY ('{pending,delivered,set_aside}'::text[])))
);
CREATE TABLE public.slots (
    run bigint NOT NULL,
    limit_group text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE public.starts (
    definition text NOT NULL,
    number bigint NOT NULL,
    at double precision NOT NULL
);
CREATE TABLE public.steps (
    run bigint NOT NULL,
    "position" integer NOT NULL,
    kind text NOT NULL,
    definition text NOT NULL,
    label text,
    identity text NOT NULL,
    branch text NOT NULL,
    matching text,
    state text NOT NULL,
    ended_order bigint,
    created_at double precision NOT NULL,
    ended_at double precision,
    arguments text NOT NULL,
    outcome text,
    follows integer,
    reserved integer,
    taken_signal bigint,
    kept_from text,
    CONSTRAINT steps_end_has_an_outcome CHECK ((((state = 'succeeded'::text) OR (state = 'failed'::text)) = (outcome IS NOT NULL))),
    CONSTRAINT steps_kind_known CHECK ((kind = ANY ('{step,effect,child,sleep,signal,value}'::text[]))),
    CONSTRAINT steps_matching_known CHECK ((matching = ANY ('{optional,loose}'::text[]))),
    CONSTRAINT steps_outcome_has_an_order CHECK ((((state = 'open'::text) OR (state = 'dropped'::text)) = (ended_order IS NULL))),
    CONSTRAINT steps_state_known CHECK ((state = ANY ('{open,succeeded,failed,cancelled,dropped}'::text[])))
);
CREATE TABLE public.tasks (
    id bigint NOT NULL,
    run bigint NOT NULL,
    "position" integer NOT NULL,
    kind text NOT NULL,
    definition text NOT NULL,
    lane text NOT NULL COLLATE pg_catalog."C",
    priority integer NOT NULL,
    root bigint NOT NULL,
    state text NOT NULL,
    cause text,
    due double precision,
    blocked text,
    detail text,
    generation bigint,
    ticket bigint,
    started_at double precision,
    attempt integer DEFAULT 0 NOT NULL,
    failures integer DEFAULT 0 NOT NULL,
    interruptions integer DEFAULT 0 NOT NULL,
    cancelled integer DEFAULT 0 NOT NULL,
    vetted_by bigint,
    pause double precision,
    limit_group text COLLATE pg_catalog."C",
    ready_at double precision,
    CONSTRAINT tasks_advance_has_no_step CHECK (((kind = 'advance'::text) = ("position" = 0))),
    CONSTRAINT tasks_attempt_has_a_claim CHECK (((started_at IS NULL) OR (state = 'claimed'::text))),
    CONSTRAINT tasks_blocked_known CHECK ((blocked = ANY ('{uncertain_operation,missing_result,history_mismatch,crash_loop,incompatible_checkpoint}'::text[]))),
    CONSTRAINT tasks_claim_has_a_fence CHECK (((state = 'claimed'::text) = ((generation IS NOT NULL) AND (ticket IS NOT NULL)))),
    CONSTRAINT tasks_delay_has_a_time CHECK (((state <> 'delayed'::text) OR (due IS NOT NULL))),
    CONSTRAINT tasks_kind_known CHECK ((kind = ANY ('{step,advance,reconcile}'::text[]))),
    CONSTRAINT tasks_state_known CHECK ((state = ANY ('{claimed,ready,suspect,delayed,held,parked}'::text[])))
);
CREATE SEQUENCE public.tasks_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.tasks_id_seq OWNED BY public.tasks.id;
CREATE TABLE public.waits (
    run bigint NOT NULL,
    "position" integer NOT NULL,
    signal text,
    due double precision,
    CONSTRAINT waits_for_something CHECK (((signal IS NOT NULL) OR (due IS NOT NULL)))
);
ALTER TABLE ONLY public.evidence ALTER COLUMN id SET DEFAULT nextval('public.evidence_id_seq'::regclass);
ALTER TABLE ONLY public.generations ALTER COLUMN id SET DEFAULT nextval('public.generations_id_seq'::regclass);
ALTER TABLE ONLY public.inventories ALTER COLUMN key SET DEFAULT nextval('public.inventories_key_seq'::regclass);
ALTER TABLE ONLY public.inventory_events ALTER COLUMN id SET DEFAULT nextval('public.inventory_events_id_seq'::regclass);
ALTER TABLE ONLY public.inventory_passages ALTER COLUMN key SET DEFAULT nextval('public.inventory_passages_key_seq'::regclass);
ALTER TABLE ONLY public.logs ALTER COLUMN id SET DEFAULT nextval('public.logs_id_seq'::regclass);
ALTER TABLE ONLY public.runs ALTER COLUMN n SET DEFAULT nextval('public.runs_n_seq'::regclass);
ALTER TABLE ONLY public.shapes ALTER COLUMN id SET DEFAULT nextval('public.shapes_id_seq'::regclass);
ALTER TABLE ONLY public.tasks ALTER COLUMN id SET DEFAULT nextval('public.tasks_id_seq'::regclass);
INSERT INTO public.announcements VALUES
	('second/page', 'att_7e0385f451f7e4fe1660', NULL),
	('second/page', 'att_d275fe63b6464957cc13', NULL),
	('second/page', 'att_f177285dd3783b14b7d2', NULL),
	('second/page', 'att_fd4352051896121e1df8', NULL),
	('second/page', 'att_fc183bf45bf9d5614ffb', NULL),
	('second/page', 'att_4cc0180feb8d54c033c3', NULL);
INSERT INTO public.attempts VALUES
	(1, 1, 1, 2, 1798696545.5608091, 1798696545.5790522, 'failed', '{"type": "OSError", "message": "the address service is down", "traceback": "Traceback (most recent call last):\n  File \"/tmp/example/work/jobs.py\", line 81, in check_address\n    raise OSError(\"the address service is down\")\nOSError: the address service is down\n"}'),
	(2, 1, 1, 2, 1798696545.5965447, 1798696545.6167183, 'failed', '{"type": "OSError", "message": "the address service is down", "traceback": "Traceback (most recent call last):\n  File \"/tmp/example/work/jobs.py\", line 81, in check_address\n    raise OSError(\"the address service is down\")\nOSError: the address service is down\n"}'),
	(1, 3, 1, 2, 1798696545.611704, 1798696545.6230917, 'succeeded', NULL),
	(3, 1, 1, 2, 1798696545.631752, 1798696545.6484787, 'succeeded', NULL),
	(1, 4, 1, 2, 1798696545.646347, 1798696545.6661572, 'succeeded', NULL),
	(2, 3, 1, 2, 1798696545.6621683, 1798696545.6715112, 'succeeded', NULL),
	(4, 1, 1, 2, 1798696545.670441, 1798696545.7000136, 'succeeded', NULL),
	(1, 5, 1, 2, 1798696545.6884336, 1798696545.7000136, 'succeeded', NULL),
	(1, 2, 1, 2, 1798696545.5790522, 1798696545.7025223, 'succeeded', NULL),
	(2, 4, 1, 2, 1798696545.6961207, 1798696545.7232006, 'succeeded', NULL),
	(4, 2, 1, 2, 1798696545.7183213, 1798696545.7402208, 'succeeded', NULL),
	(2, 5, 1, 2, 1798696545.743882, 1798696545.7579608, 'succeeded', NULL),
	(2, 2, 1, 2, 1798696545.6167183, 1798696545.7634735, 'succeeded', NULL),
	(1, 6, 1, 2, 1798696545.7583573, 1798696545.7734678, 'succeeded', NULL),
	(1, 7, 1, 2, 1798696545.798285, 1798696545.8126965, 'succeeded', NULL),
	(2, 6, 1, 2, 1798696545.7941675, 1798696545.8125186, 'succeeded', NULL),
	(1, 8, 1, 2, 1798696545.8126965, 1798696545.826357, 'succeeded', NULL),
	(1, 9, 1, 2, 1798696545.826357, 1798696545.8384366, 'succeeded', NULL),
	(4, 3, 1, 2, 1798696545.8384366, 1798696545.8527486, 'succeeded', NULL),
	(2, 7, 1, 2, 1798696545.8428948, 1798696545.8605483, 'succeeded', NULL),
	(4, 5, 1, 2, 1798696545.8686068, 1798696545.8780267, 'succeeded', NULL),
	(1, 10, 1, 2, 1798696545.8605483, 1798696545.875585, 'succeeded', NULL),
	(2, 8, 1, 2, 1798696545.8780267, 1798696545.8895526, 'succeeded', NULL),
	(1, 11, 1, 2, 1798696545.8895526, 1798696545.8963146, 'succeeded', NULL),
	(1, 12, 1, 2, 1798696545.8882346, 1798696545.8987856, 'succeeded', NULL),
	(2, 9, 1, 2, 1798696545.892465, 1798696545.8987856, 'succeeded', NULL),
	(2, 10, 1, 2, 1798696545.9020705, 1798696545.9081683, 'succeeded', NULL),
	(1, 13, 1, 2, 1798696545.9104514, 1798696545.9367962, 'succeeded', NULL),
	(2, 11, 1, 2, 1798696545.9242206, 1798696545.9475827, 'succeeded', NULL),
	(4, 6, 1, 2, 1798696545.9411864, 1798696545.9739907, 'succeeded', NULL),
	(2, 12, 1, 2, 1798696545.9579978, 1798696545.9739907, 'succeeded', NULL),
	(2, 13, 1, 2, 1798696545.9739907, 1798696545.981858, 'succeeded', NULL),
	(4, 4, 1, 2, 1798696545.947687, 1798696545.9829555, 'succeeded', NULL),
	(4, 7, 1, 2, 1798696545.9918747, 1798696546.0127654, 'succeeded', NULL),
	(4, 8, 1, 2, 1798696546.0144293, 1798696546.0288002, 'succeeded', NULL),
	(4, 9, 1, 2, 1798696546.0369582, 1798696546.03957, 'succeeded', NULL),
	(4, 10, 1, 2, 1798696546.03957, 1798696546.050326, 'failed', '{"type": "OSError", "message": "the address service is down", "traceback": "Traceback (most recent call last):\n  File \"/tmp/example/work/jobs.py\", line 81, in check_address\n    raise OSError(\"the address service is down\")\nOSError: the address service is down\n"}'),
	(4, 11, 1, 2, 1798696546.03957, 1798696546.0552895, 'succeeded', NULL),
	(4, 12, 1, 2, 1798696546.0684328, 1798696546.0751884, 'succeeded', NULL),
	(4, 13, 1, 2, 1798696546.0829208, 1798696546.088171, 'succeeded', NULL),
	(4, 10, 2, 2, 1798696546.170378, 1798696546.1792302, 'succeeded', NULL),
	(4, 14, 1, 2, 1798696546.1792302, 1798696546.1848264, 'succeeded', NULL),
	(4, 15, 1, 2, 1798696546.1923707, 1798696546.1978073, 'succeeded', NULL),
	(5, 1, 1, 2, 1798696546.2328703, 1798696546.2403207, 'succeeded', NULL),
	(5, 2, 1, 2, 1798696546.2476118, 1798696546.2501676, 'succeeded', NULL),
	(5, 3, 1, 2, 1798696546.2574499, 1798696546.2605178, 'succeeded', NULL),
	(6, 1, 1, 2, 1798696546.3010876, 1798696546.3047998, 'succeeded', NULL),
	(8, 1, 1, 2, 1798696546.3916757, 1798696546.398481, 'succeeded', NULL),
	(8, 2, 1, 2, 1798696546.398481, 1798696546.4055064, 'succeeded', NULL),
	(9, 1, 1, 2, 1798696546.4198973, 1798696546.4304159, 'failed', '{"type": "ConnectionError", "message": "", "traceback": "Traceback (most recent call last):\n  File \"/tmp/example/work/jobs.py\", line 167, in pay\n    raise ConnectionError\nConnectionError\n"}'),
	(10, 1, 1, 3, 1798696546.6336703, 1798696546.6491861, 'failed', '{"type": "ConnectionError", "message": "", "traceback": "Traceback (most recent call last):\n  File \"/tmp/example/work/jobs.py\", line 49, in mail\n    raise ConnectionError\nConnectionError\n"}'),
	(11, 1, 1, 4, 1798696546.8546216, 1798696546.883394, 'failed', '{"type": "OSError", "message": "try later", "traceback": "Traceback (most recent call last):\n  File \"/tmp/example/work/jobs.py\", line 56, in count\n    raise OSError(\"try later\")\nOSError: try later\n"}'),
	(12, 1, 1, 5, 1798696547.1207087, 1798696547.1447566, 'succeeded', NULL),
	(17, 1, 1, 5, 1798696547.223556, 1798696547.233248, 'succeeded', NULL),
	(18, 1, 1, 5, 1798696547.2325315, 1798696547.23786, 'succeeded', NULL),
	(19, 1, 1, 5, 1798696547.233248, 1798696547.2501686, 'succeeded', NULL),
	(20, 1, 1, 5, 1798696547.233248, 1798696547.2501686, 'succeeded', NULL),
	(12, 7, 1, 5, 1798696547.2401931, 1798696547.2691808, 'succeeded', NULL),
	(23, 1, 1, 5, 1798696547.32774, 1798696547.3362837, 'succeeded', NULL),
	(23, 2, 1, 5, 1798696547.3362837, 1798696547.3397365, 'succeeded', NULL),
	(23, 4, 1, 5, 1798696547.3460677, 1798696547.347773, 'succeeded', NULL),
	(24, 2, 1, 5, 1798696547.3719168, 1798696547.3806121, 'succeeded', NULL),
	(25, 1, 1, 5, 1798696547.4292917, 1798696547.440803, 'succeeded', NULL),
	(27, 1, 1, 5, 1798696547.458007, 1798696547.4610617, 'succeeded', NULL),
	(30, 1, 1, 5, 1798696547.483704, 1798696547.48699, 'failed', '{"type": "ValueError", "message": "the boiler is broken", "traceback": "Traceback (most recent call last):\n  File \"/tmp/example/work/jobs_2.py\", line 127, in break_down\n    raise ValueError(f\"the {what} is broken\")\nValueError: the boiler is broken\n"}'),
	(31, 1, 1, 5, 1798696547.4861455, 1798696547.4915016, 'failed', '{"type": "ValueError", "message": "the lift is broken", "traceback": "Traceback (most recent call last):\n  File \"/tmp/example/work/jobs_2.py\", line 127, in break_down\n    raise ValueError(f\"the {what} is broken\")\nValueError: the lift is broken\n"}'),
	(32, 1, 1, 5, 1798696549.362547, 1798696549.3668666, 'succeeded', NULL),
	(33, 1, 1, 5, 1798696549.362547, 1798696549.3668666, 'succeeded', NULL),
	(34, 1, 1, 5, 1798696549.492968, 1798696549.5069165, 'succeeded', NULL),
	(34, 2, 1, 5, 1798696549.5069165, 1798696549.5381672, 'succeeded', NULL),
	(34, 3, 1, 5, 1798696549.5381672, 1798696549.5656695, 'succeeded', NULL),
	(34, 4, 1, 5, 1798696549.5656695, 1798696549.588399, 'succeeded', NULL),
	(35, 1, 1, 5, 1798696549.6925368, 1798696549.7248812, 'succeeded', NULL),
	(35, 2, 1, 5, 1798696549.7309856, 1798696549.7437098, 'succeeded', NULL),
	(35, 3, 1, 5, 1798696549.7437098, 1798696549.782226, 'succeeded', NULL),
	(35, 4, 1, 5, 1798696549.782226, 1798696549.7994776, 'succeeded', NULL),
	(39, 1, 1, 6, 1798696552.147118, 1798696554.381002, 'interrupted', NULL),
	(40, 1, 1, 7, 1798696554.435621, 1798696554.4926155, 'succeeded', NULL),
	(40, 2, 1, 7, 1798696554.5000637, 1798696554.5819004, 'interrupted', NULL),
	(41, 1, 1, 8, 1798696554.630356, 1798696554.639888, 'succeeded', NULL),
	(41, 2, 1, 8, 1798696554.639888, 1798696554.714574, 'succeeded', NULL),
	(42, 1, 1, 9, 1798696554.9104297, 1798696554.925359, 'succeeded', NULL),
	(42, 2, 1, 9, 1798696554.925359, 1798696555.016881, 'succeeded', NULL),
	(43, 1, 1, 10, 1798696555.2627103, 1798696555.9471667, 'interrupted', NULL),
	(44, 1, 1, 11, 1798696555.989672, 1798696556.0072591, 'succeeded', NULL),
	(44, 2, 1, 11, 1798696556.0072591, 1798696556.0639887, 'succeeded', NULL),
	(44, 3, 1, 11, 1798696556.0639887, 1798696556.39233, 'succeeded', NULL),
	(45, 1, 1, 12, 1798696556.5684183, 1798696556.5751972, 'succeeded', NULL),
	(45, 2, 1, 12, 1798696556.5751972, 1798696556.651158, 'interrupted', NULL),
	(46, 1, 1, 13, 1798696556.698772, 1798696556.7072892, 'succeeded', NULL),
	(46, 2, 1, 13, 1798696556.7072892, 1798696557.0438294, 'interrupted', NULL),
	(47, 1, 1, 14, 1798696557.1010695, 1798696557.147936, 'succeeded', NULL),
	(48, 1, 1, 15, 1798696557.4519873, 1798696557.5004063, 'succeeded', NULL),
	(48, 2, 1, 15, 1798696557.5004063, 1798696557.8094833, 'succeeded', NULL),
	(48, 3, 1, 15, 1798696557.8094833, 1798696557.8931158, 'interrupted', NULL),
	(49, 1, 1, 16, 1798696557.9412918, 1798696557.9493387, 'succeeded', NULL),
	(50, 1, 1, 17, 1798696558.046324, 1798696558.0820477, 'succeeded', NULL),
	(50, 2, 1, 17, 1798696558.080727, 1798696558.0889032, 'succeeded', NULL);
INSERT INTO public.chat_approvals VALUES
	('call_109c8776068f74c2ee6f', 'msg_30ed46c7233ca939e493', 1, 0, '{"order": 17}', 1798696549.7904987);
INSERT INTO public.chat_calls VALUES
	('msg_30ed46c7233ca939e493', 1, 0, 'call_12', 'refund', 'step:refund', 'effect', false, NULL, NULL, NULL, NULL, NULL, NULL),
	('msg_3a0c18b8810331bf7fdd', 1, 0, 'call_14', 'read_manual', 'read_manual', 'source', true, NULL, NULL, true, 1798696557.8069613, '[["/tmp/example/work/files/a.txt\nfirst words", "/tmp/example/work/files/a.txt", "78e561c812e15c42ff0c74afaca378f8916e763fb018555c36e4b46f8a4db9ad"]]', NULL);
INSERT INTO public.chat_queue VALUES
	('ticket', 1, 'run_3ca124bbea97a03b6786'),
	('ticket', 2, 'run_15c7391430a08fd86b54'),
	('work', 1, 'run_80ba0d5bed852744ee55');
INSERT INTO public.chat_replies VALUES
	('msg_30ed46c7233ca939e493', 1, 100, 7, '{"format":1,"provider":"compatible","model":"scripted","parts":[{"kind":"call","call_id":"call_12","tool":"refund","arguments":{"order":17}}]}'),
	('msg_958cdb43146ddf85c21d', 1, 100, 7, NULL),
	('msg_3a0c18b8810331bf7fdd', 1, 100, 7, '{"format":1,"provider":"compatible","model":"scripted","parts":[{"kind":"call","call_id":"call_14","tool":"read_manual","arguments":{"path":"a.txt"}}]}');
INSERT INTO public.chat_turns VALUES
	('msg_30ed46c7233ca939e493', 'ticket', 1, NULL, 'msg_30ed46c7233ca939e493', 0, 'run_3ca124bbea97a03b6786', NULL, 1798696549.7180474, false, false, NULL, 'Order 17 came broken', NULL, NULL),
	('msg_958cdb43146ddf85c21d', 'work', 1, NULL, 'msg_958cdb43146ddf85c21d', 0, 'run_3352e8b50389e6ce26fe', NULL, 1798696557.0534256, false, true, 'msg_05055c33aaeb66165e19', 'Hi', 'Hello.', NULL),
	('msg_3a0c18b8810331bf7fdd', 'work', 2, 'msg_958cdb43146ddf85c21d', 'msg_958cdb43146ddf85c21d', 1, 'run_80ba0d5bed852744ee55', NULL, 1798696557.4093637, false, false, NULL, 'Summarise a.txt', NULL, NULL);
INSERT INTO public.chats VALUES
	('ticket', 'msg_30ed46c7233ca939e493', 'msg_30ed46c7233ca939e493', 1, 1798696549.7180474),
	('work', 'msg_3a0c18b8810331bf7fdd', 'msg_3a0c18b8810331bf7fdd', 2, 1798696557.4093637);
INSERT INTO public.checkpoints VALUES
	('ckp_6bbc8bd65226087a5854', 'run_9e0f1a2041df5bf423ca/1', 1, 4, 1, 'ca5a32f84a60d20b76714e3e8bc5d4b17b843f1d1efb6fc4337448c31a489114', 1798696546.866093, '{"checkpoint_version": 1}', '{"saved": "41"}'),
	('ckp_c0b9d0d8de2095788325', 'scn_6a37e0c829b7e55d1e81', 1, 8, 1, '1f942edec9ff8d135b2473cf2caf819d1338d8ebad58773e0dcbdb9fa27ae259', 1798696554.6793683, '{"inventory": "inv_114ff1b8d342f4256376", "hash": "sha256", "exclude": [], "max_size": null, "one_file_system": false}', '{"files": 3, "bytes": 2097172, "reads": 3}'),
	('ckp_e1ba241f9f29539c8d92', 'scn_6a37e0c829b7e55d1e81', 2, 8, 1, '316c417b89e944869ed517a52f5f221abef2b3c94b41c549b03eeae716e35b29', 1798696554.695111, '{"inventory": "inv_114ff1b8d342f4256376", "hash": "sha256", "exclude": [], "max_size": null, "one_file_system": false}', '{"files": 3, "bytes": 2097172, "reads": 3}'),
	('ckp_1eb651308e984099afbf', 'scn_d93e474881af53be61f1', 1, 9, 1, '82383ae75d06abdcd6ca0c0fd989df74febf1ec448fcfdcbd3a0028c54a46ffc', 1798696554.9739442, '{"inventory": "inv_114ff1b8d342f4256376", "hash": "sha256", "exclude": [], "max_size": null, "one_file_system": false}', '{"files": 3, "bytes": 2097172, "reads": 3}'),
	('ckp_6fc38fe9628768df3f78', 'scn_d93e474881af53be61f1', 2, 9, 1, '0fe3191e8355f2d8d6730cd1b9bc915fda1d6a9dacab8998a1cd9a9c77190fd8', 1798696554.9962456, '{"inventory": "inv_114ff1b8d342f4256376", "hash": "sha256", "exclude": [], "max_size": null, "one_file_system": false}', '{"files": 3, "bytes": 2097172, "reads": 3}'),
	('ckp_e1b94c23c084adc035cb', 'run_bf3aa7992f38e950864f/1', 1, 10, 1, '24efe5ca03731ddb7d91d91b59c1d59958835a22b82f8573e939c2905060192e', 1798696555.307731, '{"checkpoint_version": 1}', '{"saved": "{\"root\":{\"$\":\"bytes\",\"v\":\"L3RtcC9leGFtcGxlL3dvcmsvYXJjaGl2ZQ==\"},\"algorithm\":\"sha256\",\"rules\":{\"exclude\":[],\"max_size\":null,\"one_file_system\":false},\"inventory\":\"inv_114ff1b8d342f4256376\",\"revision\":2,\"manifest\":null,\"scope\":{\"duration\":null,\"paths\":[],\"exclude\":[],\"ignore_added\":false,\"ignore_missing\":false,\"hash\":null},\"own\":true,\"reading\":5}"}'),
	('ckp_538d58b2a3cd6e4df878', 'scn_40d51e4d743f1a442f60', 1, 10, 1, 'f019d6deee390b23952bb8fe47592a7006fbfd7ae9cc95eebce0f09f1de960bb', 1798696555.84741, '{"inventory": "inv_fbd5587a63df96ab7a44", "hash": "sha256", "exclude": [], "max_size": null, "one_file_system": false}', '{"files": 2, "bytes": 20, "reads": 2}'),
	('ckp_4f989e9988ae0274e3a6', 'scn_be4d7cd65bc1a775ddcd', 1, 11, 1, '75cc3a2116c6878690ce30cce4c8241f79c394034f168bfe691b221895602f39', 1798696556.0351894, '{"inventory": "inv_4926c0346a27b50f6fca", "hash": "sha256", "exclude": ["*.tmp"], "max_size": null, "one_file_system": false}', '{"files": 2, "bytes": 25, "reads": 2}'),
	('ckp_e725ccbf0320efba4b59', 'scn_be4d7cd65bc1a775ddcd', 2, 11, 1, '66047a4731d3b85ea8983bb7caea0e8d491e29be70daec2e06f4f9376210c336', 1798696556.0507586, '{"inventory": "inv_4926c0346a27b50f6fca", "hash": "sha256", "exclude": ["*.tmp"], "max_size": null, "one_file_system": false}', '{"files": 2, "bytes": 25, "reads": 2}'),
	('ckp_ff42559967708c6a61ef', 'scn_be4d7cd65bc1a775ddcd', 3, 11, 1, '611a743032a970fb49cc9fef003bf8c55c93f663a41e85a8a5102aa6f9129a28', 1798696556.372211, '{"inventory": "inv_4926c0346a27b50f6fca", "hash": "sha256", "exclude": ["*.tmp"], "max_size": null, "one_file_system": false}', '{"files": 2, "bytes": 25, "reads": 3}'),
	('ckp_10cb4a9f99175302e943', 'scn_be4d7cd65bc1a775ddcd', 4, 11, 1, 'a8c83158d4e08916426e9e5f6d45ec8c0258928aa3db5b87731d7f8a26e05bf0', 1798696556.383927, '{"inventory": "inv_4926c0346a27b50f6fca", "hash": "sha256", "exclude": ["*.tmp"], "max_size": null, "one_file_system": false}', '{"files": 2, "bytes": 25, "reads": 4}'),
	('ckp_ae8c49c6567f12b31324', 'scn_be4d7cd65bc1a775ddcd', 5, 11, 1, 'a905af04b93210188274d3e90a9e2e92ec532894cab692cc4ce18f20330b5c71', 1798696556.3870764, '{"inventory": "inv_4926c0346a27b50f6fca", "hash": "sha256", "exclude": ["*.tmp"], "max_size": null, "one_file_system": false}', '{"files": 2, "bytes": 25, "reads": 4}'),
	('ckp_c546b7ab39c364b94b0a', 'scn_150a94ee71cd68d4571b', 1, 13, 1, 'db1415e455cae96f67f8513883adf62a2c72e2595b9eec4637f2a78c99497196', 1798696556.7644947, '{"inventory": "inv_64353447b74f0342652b", "hash": "sha256", "exclude": [], "max_size": null, "one_file_system": false}', '{"files": 3, "bytes": 30, "reads": 3}');
INSERT INTO public.evidence VALUES
	(1, 'op_f2ae12a07d7cfba24cad', 1, 1798696545.6661572, NULL, 'effect', 'returned', NULL, 'confirmed', 0, NULL),
	(2, 'op_8909b4203ed4e31a303d', 1, 1798696545.7232006, NULL, 'effect', 'returned', NULL, 'confirmed', 0, NULL),
	(3, 'op_6099bf6b322f75f42747', 1, 1798696545.7734678, NULL, 'effect', 'returned', NULL, 'confirmed', 0, NULL),
	(4, 'op_bb5f5d369977aa60f2ff', 1, 1798696545.8125186, NULL, 'effect', 'returned', NULL, 'confirmed', 0, NULL),
	(5, 'op_fc0cb3ae4ccb61756d0c', 1, 1798696545.8527486, NULL, 'effect', 'returned', NULL, 'confirmed', 0, NULL),
	(6, 'op_dd871d70dce833af08e4', 1, 1798696545.875585, NULL, 'effect', 'returned', NULL, 'confirmed', 0, NULL),
	(7, 'op_d0eb67412b722399e7d5', 1, 1798696545.8963146, NULL, 'effect', 'returned', NULL, 'confirmed', 0, NULL),
	(8, 'op_3ba46829f9a69be02213', 1, 1798696545.9081683, NULL, 'effect', 'returned', NULL, 'confirmed', 0, NULL),
	(9, 'op_233b9f9b30237239590f', 1, 1798696545.9475827, NULL, 'effect', 'returned', NULL, 'confirmed', 0, NULL),
	(10, 'op_07efd38891fb6b10a896', 1, 1798696545.9829555, NULL, 'effect', 'returned', NULL, 'confirmed', 0, NULL),
	(11, 'op_b38c89f8d349857307ae', 1, 1798696546.0127654, NULL, 'effect', 'returned', NULL, 'confirmed', 0, NULL),
	(12, 'op_04267594ee767431aca1', 1, 1798696546.0751884, NULL, 'effect', 'returned', NULL, 'confirmed', 0, NULL),
	(13, 'op_1c26a3e755dd3f5b756c', 1, 1798696546.1848264, NULL, 'effect', 'returned', NULL, 'confirmed', 0, NULL),
	(14, 'op_46e17626119b7444d926', 1, 1798696546.2403207, NULL, 'effect', 'returned', NULL, 'confirmed', 0, NULL),
	(15, 'op_240f361c3a71937edd41', 1, 1798696546.2501676, NULL, 'effect', 'returned', NULL, 'confirmed', 0, NULL),
	(16, 'op_dcecc51d3823615df06e', 1, 1798696546.2605178, NULL, 'effect', 'returned', NULL, 'confirmed', 0, NULL),
	(17, 'op_52849dd6437da01a8bfe', 1, 1798696546.4304159, NULL, 'effect', 'raised', 'ConnectionError: ', NULL, 0, NULL),
	(18, 'op_52849dd6437da01a8bfe', 1, 1798696546.4470751, 1798696546.442932, 'reconciler', 'absent', 'it is absent, but a request may still be on its way', NULL, 0, NULL),
	(19, 'op_dc4f0be94e7b96aeb1fb', 1, 1798696546.6491861, NULL, 'effect', 'raised', 'ConnectionError: ', NULL, 0, NULL),
	(20, 'op_dc4f0be94e7b96aeb1fb', 1, 1798696546.6666956, NULL, 'engine', 'unknown', 'the effect has no reconciler', NULL, 0, NULL),
	(21, 'op_903275cc882523cd57de', 1, 1798696547.347773, NULL, 'effect', 'returned', NULL, 'confirmed', 0, NULL),
	(22, 'op_4f4476e1988f0ef8899b', 1, 1798696554.381002, NULL, 'engine', 'interrupted', 'generation 6 is dead', NULL, 0, NULL),
	(23, 'op_e7cd04653f8d553a2b3f', 1, 1798696554.4926155, NULL, 'effect', 'returned', NULL, 'confirmed', 0, NULL),
	(24, 'op_5d0c3dbe3e36ed3c3044', 1, 1798696554.5819004, NULL, 'engine', 'interrupted', 'generation 7 is dead', NULL, 0, NULL);
INSERT INTO public.generations VALUES
	(1, 'example', 5837, 'stopped', 0, 30, 1798610145.4231536, 1798610145.4231536, 1798610145.4809585, '"/tmp/example/home/locks/generation-18d1c0bfc1ac0aeb"', '["released/attend", "released/check_address", "released/child", "released/count", "released/crawl", "released/edit", "released/fetch", "released/mail", "released/nap", "released/note", "released/orders", "released/pay", "released/poll", "released/read", "released/report", "released/reserve", "released/ship", "released/story", "released/tick", "released/update"]', 2, 'example', -73751.996627051, NULL),
	(2, 'example', 5837, 'stopped', 0, 30, 1798696545.4966278, 1798696545.4966278, 1798696546.458137, '"/tmp/example/home/locks/generation-8c749dbefefe1499"', '["released/attend", "released/check_address", "released/child", "released/count", "released/crawl", "released/edit", "released/fetch", "released/mail", "released/nap", "released/note", "released/orders", "released/pay", "released/poll", "released/read", "released/report", "released/reserve", "released/ship", "released/story", "released/tick", "released/update"]', 2, 'example', 12648.07692962, NULL),
	(3, 'example', 9344, 'stopped', 1, 30, 1798696546.5806675, 1798696546.5806675, 1798696546.6856508, '"/tmp/example/home/locks/generation-01a80e13916c66e6"', '[]', 2, 'example', 12649.160928226, NULL),
	(4, 'example', 9396, 'stopped', 1, 30, 1798696546.8174467, 1798696546.8174467, 1798696546.8937154, '"/tmp/example/home/locks/generation-ba675c1c1a674b31"', '[]', 2, 'example', 12649.397697721, NULL),
	(6, 'example', 9795, 'dead', 1, 30, 1798696552.0972955, 1798696552.0972955, 1798696554.381002, '"/tmp/example/home/locks/generation-d76a9c596299e152"', '[]', 2, 'example', 12654.677446439, NULL),
	(5, 'example', 5837, 'stopped', 0, 30, 1798696547.0529287, 1798696547.0529287, 1798696549.866565, '"/tmp/example/home/locks/generation-bc13e69e5bb7c892"', '["orchestrator.agent.queued/agent.request", "orchestrator.agent/agent.ask_user", "orchestrator.agent/agent.begin", "orchestrator.agent/agent.chat_recovery", "orchestrator.agent/agent.cite", "orchestrator.agent/agent.create_note", "orchestrator.agent/agent.finish", "orchestrator.agent/agent.fold_tokens", "orchestrator.agent/agent.goal.activity_add", "orchestrator.agent/agent.goal.activity_close", "orchestrator.agent/agent.goal.check", "orchestrator.agent/agent.goal.record", "orchestrator.agent/agent.goal.review", "orchestrator.agent/agent.list_files", "orchestrator.agent/agent.mcp_effect", "orchestrator.agent/agent.mcp_read", "orchestrator.agent/agent.memory_save", "orchestrator.agent/agent.model", "orchestrator.agent/agent.notebook_write", "orchestrator.agent/agent.prepare", "orchestrator.agent/agent.read_file", "orchestrator.agent/agent.read_manual", "orchestrator.agent/agent.read_result", "orchestrator.agent/agent.record", "orchestrator.agent/agent.request", "orchestrator.agent/agent.search_documents", "orchestrator.agent/agent.verdict", "orchestrator.agent:second.default/agent.ask_user", "orchestrator.agent:second.default/agent.begin", "orchestrator.agent:second.default/agent.chat_recovery", "orchestrator.agent:second.default/agent.cite", "orchestrator.agent:second.default/agent.create_note", "orchestrator.agent:second.default/agent.finish", "orchestrator.agent:second.default/agent.fold_tokens", "orchestrator.agent:second.default/agent.goal.activity_add", "orchestrator.agent:second.default/agent.goal.activity_close", "orchestrator.agent:second.default/agent.goal.check", "orchestrator.agent:second.default/agent.goal.record", "orchestrator.agent:second.default/agent.goal.review", "orchestrator.agent:second.default/agent.list_files", "orchestrator.agent:second.default/agent.mcp_effect", "orchestrator.agent:second.default/agent.mcp_read", "orchestrator.agent:second.default/agent.memory_save", "orchestrator.agent:second.default/agent.model", "orchestrator.agent:second.default/agent.notebook_write", "orchestrator.agent:second.default/agent.prepare", "orchestrator.agent:second.default/agent.read_file", "orchestrator.agent:second.default/agent.read_manual", "orchestrator.agent:second.default/agent.read_result", "orchestrator.agent:second.default/agent.record", "orchestrator.agent:second.default/agent.request", "orchestrator.agent:second.default/agent.search_documents", "orchestrator.agent:second.default/agent.verdict", "second/bill", "second/break_down", "second/choose", "second/chores", "second/clerk__function_toolset__<agent>.call_tool", "second/clerk__function_toolset__<agent>.validate_args", "second/clerk__model.cancel_suspended_response", "second/clerk__model.compact_messages", "second/clerk__model.count_tokens", "second/clerk__model.request", "second/clerk__model.request_stream", "second/clerk__start", "second/converse", "second/credit", "second/dust", "second/hurry", "second/invoice", "second/launch", "second/listen", "second/look_up", "second/page", "second/refund", "second/say", "second/serve", "second/tally", "second/visit"]', 2, 'example', 12649.633342188, NULL),
	(7, 'example', 9880, 'dead', 1, 30, 1798696554.3910573, 1798696554.3910573, 1798696554.5819004, '"/tmp/example/home/locks/generation-e2f57186764b3f2f"', '[]', 2, 'example', 12656.971364387, NULL),
	(8, 'example', 9894, 'stopped', 1, 30, 1798696554.5921023, 1798696554.5921023, 1798696554.7213762, '"/tmp/example/home/locks/generation-8735cc73ec8ac9ae"', '[]', 2, 'example', 12657.172438806, NULL),
	(9, 'example', 9914, 'stopped', 1, 30, 1798696554.8610172, 1798696554.8610172, 1798696555.0242448, '"/tmp/example/home/locks/generation-fd4f44cc11a38b31"', '[]', 2, 'example', 12657.441357815, NULL),
	(10, 'example', 9933, 'dead', 1, 30, 1798696555.211869, 1798696555.211869, 1798696555.9471667, '"/tmp/example/home/locks/generation-f09a3f854f2300f9"', '[]', 2, 'example', 12657.791562324, NULL),
	(11, 'example', 9965, 'stopped', 1, 30, 1798696555.9558952, 1798696555.9558952, 1798696556.3975582, '"/tmp/example/home/locks/generation-2f1fcf6afbf1a7be"', '[]', 2, 'example', 12658.536238939, NULL),
	(12, 'example', 9987, 'dead', 1, 30, 1798696556.522263, 1798696556.522263, 1798696556.651158, '"/tmp/example/home/locks/generation-b1c1f07348a18c18"', '[]', 2, 'example', 12659.102591449, NULL),
	(13, 'example', 10004, 'dead', 1, 30, 1798696556.6595461, 1798696556.6595461, 1798696557.0438294, '"/tmp/example/home/locks/generation-92dc70a4a324469a"', '[]', 2, 'example', 12659.239902636, NULL),
	(14, 'example', 10027, 'stopped', 1, 30, 1798696557.0534256, 1798696557.0534256, 1798696557.1581323, '"/tmp/example/home/locks/generation-e17e279b4e98cab5"', '[]', 2, 'example', 12659.633581245, NULL),
	(15, 'example', 10056, 'dead', 1, 30, 1798696557.4093637, 1798696557.4093637, 1798696557.8931158, '"/tmp/example/home/locks/generation-ff45948518287768"', '[]', 2, 'example', 12659.989508055, NULL),
	(16, 'example', 10090, 'alive', 1, 30, 1798696557.90868, 1798696557.90868, NULL, '"/tmp/example/home/locks/generation-7d2b8294b353385d"', '[]', 2, 'example', 12660.489040846, NULL),
	(17, 'example', 10108, 'alive', 1, 30, 1798696558.0137095, 1798696558.0137095, NULL, '"/tmp/example/home/locks/generation-d819b229e988b7de"', '[]', 2, 'example', 12660.594075452, NULL);
INSERT INTO public.goal_activities VALUES
	('goal_193fe5ddbbacc7babd38', 0, 'act_14ac3163', 'Refund it', 'open', NULL, NULL);
INSERT INTO public.goal_criteria VALUES
	('goal_193fe5ddbbacc7babd38', 1, 'crit_d4af4cad120748390912', 'person', 'Ann is content', '{}', NULL, NULL, NULL),
	('goal_193fe5ddbbacc7babd38', 0, 'crit_9d7d45c0e056b3f1254a', 'effect', 'refund', '{}', 0, 'no operation of it has been confirmed since the goal was set', 1798696549.7400384);
INSERT INTO public.goals VALUES
	('goal_193fe5ddbbacc7babd38', 'ticket', 'Put order 17 right', 1798696549.6705635, false, NULL);
INSERT INTO public.inventories VALUES
	(1, 'inv_114ff1b8d342f4256376', 'archive', '\x2f746d702f6578616d706c652f776f726b2f61726368697665', 'example', 'sha256', 'kept', 5, '65024:2314526', 1798696554.5921023, '[]', 2, 0, 0),
	(2, 'inv_fbd5587a63df96ab7a44', NULL, '\x2f746d702f6578616d706c652f776f726b2f61726368697665', '', 'sha256', 'verification', 2, NULL, 1798696555.211869, NULL, 0, 0, 0),
	(3, 'inv_4926c0346a27b50f6fca', 'kept', '\x2f746d702f6578616d706c652f776f726b2f66696c6573', 'example', 'sha256', 'kept', 3, '65024:2313554', 1798696555.9558952, '[]', 1, 0, 0),
	(4, 'inv_64353447b74f0342652b', 'photos', '\x2f746d702f6578616d706c652f776f726b2f70686f746f73', 'example', 'sha256', 'kept', 2, NULL, 1798696556.6595461, NULL, 0, 0, 0);
INSERT INTO public.inventory_differences VALUES
	('scn_d93e474881af53be61f1', 0, 'changed', '\x61', NULL, '\x4e5e8fe59226eb970d7b31057ab963142ff5c27e623f8f38abcf56162cf244eb', '\x88d9d2669ce6bbb5cf1ebfcab15c3169d0e746d5387bc4fcefec3e767f615c85', 0);
INSERT INTO public.inventory_entries VALUES
	(1, 0, '\x61', 1, 2, 0, 10, '\x88d9d2669ce6bbb5cf1ebfcab15c3169d0e746d5387bc4fcefec3e767f615c85', '\x002a51230000000000a7706786fc40f61800002a36fe9c9717', 16777220, NULL, NULL),
	(1, 0, '\x7a', 1, NULL, 0, 2097152, '\x5647f05ec18958947d32874eeb788fa396a05d0bab7c1b71f112ceb7e9b31eee', '\x002c51230000000000e463a886fc40f61800002a36fe9c9717', 16777225, NULL, NULL),
	(1, 0, '\x61', 2, NULL, 0, 10, '\x4e5e8fe59226eb970d7b31057ab963142ff5c27e623f8f38abcf56162cf244eb', '\x002a5123000000000098f32497fc40f61800002a36fe9c9717', -16777226, NULL, NULL),
	(1, 0, '\x62', 1, NULL, 0, 10, '\x264e304dd3f2fb1d9e53d4af1ac393f894bce055dc5942875b5614b9c92282ba', '\x022b51230000000000f5c36886fc40f61800002a36fe9c9717', -16777226, NULL, NULL),
	(3, 0, '\x612e747874', 1, NULL, 0, 11, '\x78e561c812e15c42ff0c74afaca378f8916e763fb018555c36e4b46f8a4db9ad', '\x00534d2300000000006c49b841fa40f61800002a36fe9c9717', 16777220, NULL, NULL),
	(3, 1, '\x622e6d64', 1, NULL, 0, 14, '\x5397624faaaed50c8ae9b1ebae2db0f43969b88ffa94c35fcb5626a7ba423023', '\x00554d230000000000c3a3ba41fa40f61800002a36fe9c9717', 16777220, NULL, NULL),
	(3, 0, '\x7375622f', 1, NULL, 1, NULL, NULL, NULL, NULL, 1, NULL),
	(4, 0, '\x6130', 1, NULL, 0, 10, '\xc7adfd92a76e607d60e478f43218eaec19f6f076d9464ea7a3daac9f9071c592', '\x00574d230000000000e8afbc41fa40f61800002a36fe9c9717', 16777220, NULL, NULL),
	(4, 0, '\x6131', 1, NULL, 0, 10, '\x463347030cda4f5992e2afb65468c0fe6e08ed2ef520df32f1058e392a642851', '\x00584d230000000000b9cebe41fa40f61800002a36fe9c9717', 16777220, NULL, NULL),
	(4, 0, '\x6132', 1, NULL, 0, 10, '\x9737d5d6c3b7ee8f128807a8968cf4ea39d24411d61c0f87f643e7d98823320f', '\x00594d230000000000ac5dc041fa40f61800002a36fe9c9717', 16777220, NULL, NULL);
INSERT INTO public.inventory_events VALUES
	(1, 1, '\x61', 'suspect', 10, '\x4e5e8fe59226eb970d7b31057ab963142ff5c27e623f8f38abcf56162cf244eb', 1798696554.996246),
	(2, 1, '\x62', 'suspect', 10, '\xa4d3169b9da39d02ed6631dafda1b1a3215fd0808bbfb10dc56a4fe8be32bd40', 1798696555.84741);
INSERT INTO public.inventory_fixity VALUES
	(1, '\x61', '\x61', 'changed', 1, 5, 1798696554.996246, 0, 10, '\x88d9d2669ce6bbb5cf1ebfcab15c3169d0e746d5387bc4fcefec3e767f615c85', '\x002a51230000000000a7706786fc40f61800002a36fe9c9717', 0, 10, '\x4e5e8fe59226eb970d7b31057ab963142ff5c27e623f8f38abcf56162cf244eb', '\x002a5123000000000098f32497fc40f61800002a36fe9c9717', 0),
	(1, '\x62', '\x62', 'changed', 1, 5, 1798696555.84741, 0, 10, '\x264e304dd3f2fb1d9e53d4af1ac393f894bce055dc5942875b5614b9c92282ba', '\x022b51230000000000f5c36886fc40f61800002a36fe9c9717', 0, 10, '\xa4d3169b9da39d02ed6631dafda1b1a3215fd0808bbfb10dc56a4fe8be32bd40', '\x002b512300000000005ecf26a9fc40f61800002a36fe9c9717', 0);
INSERT INTO public.inventory_passages VALUES
	(1, '\x78e561c812e15c42ff0c74afaca378f8916e763fb018555c36e4b46f8a4db9ad', 2, 0, 'first words', '_ first words _'),
	(2, '\x5397624faaaed50c8ae9b1ebae2db0f43969b88ffa94c35fcb5626a7ba423023', 2, 0, '# second words', '_ second words _');
INSERT INTO public.inventory_readings VALUES
	(1, 1, 1798696554.5921023, NULL, NULL),
	(1, 2, 1798696554.64482, NULL, NULL),
	(1, 3, 1798696554.8610172, NULL, NULL),
	(1, 4, 1798696554.9296446, NULL, NULL),
	(2, 1, 1798696555.211869, NULL, NULL),
	(1, 5, 1798696555.3008482, NULL, NULL),
	(2, 2, 1798696555.3167279, NULL, NULL),
	(3, 1, 1798696555.9558952, NULL, NULL),
	(3, 2, 1798696556.010271, NULL, NULL),
	(3, 3, 1798696556.522263, NULL, NULL),
	(4, 1, 1798696556.6595461, NULL, NULL),
	(4, 2, 1798696556.7127213, NULL, NULL);
INSERT INTO public.inventory_revisions VALUES
	(1, 1, 'scn_6a37e0c829b7e55d1e81', '{"exclude": [], "max_size": null, "one_file_system": false}', 'b15e3751d1bd196248b63a2fcd05552e5dc20ea47fbf394d200d40018e9136d2', 3, 2097172, 0, 1798696554.592102, 1798696554.695111, '{"added": 3, "removed": 0, "changed": 0, "moved": 0, "unreadable": 0}', '{"pending": 3, "done": 0, "unsupported": 0, "failed": 0}', '[[".", 3, 2097172]]'),
	(1, 2, 'scn_d93e474881af53be61f1', '{"exclude": [], "max_size": null, "one_file_system": false}', '870d1d0dc29067c1dbf3b9b52d4a34af1440899bc717794036657b1c1bef5a61', 3, 2097172, 0, 1798696554.861017, 1798696554.996246, '{"added": 0, "removed": 0, "changed": 1, "moved": 0, "unreadable": 0}', '{"pending": 3, "done": 0, "unsupported": 0, "failed": 0}', '[[".", 3, 2097172]]'),
	(3, 1, 'scn_be4d7cd65bc1a775ddcd', '{"exclude": ["*.tmp"], "max_size": null, "one_file_system": false}', '2961ee9a8f55a333f42a5025e727a994b052c18c64f6185062f43adb67e67a4e', 2, 25, 0, 1798696555.955895, 1798696556.050759, '{"added": 2, "removed": 0, "changed": 0, "moved": 0, "unreadable": 0}', '{"pending": 0, "done": 2, "unsupported": 0, "failed": 0}', '[["sub", 1, 14], [".", 1, 11]]');
INSERT INTO public.inventory_scans VALUES
	('scn_6a37e0c829b7e55d1e81', 1, 1, 'finished', 'run_4c6896755aa9c14a8c15', '{"exclude": [], "max_size": null, "one_file_system": false}', 'bytes', 0, 0, 2, 0, NULL, 'prc_a9dfbb029e2104b43cc0.9894', 8, NULL, 2097172, 0, '[]', 1798696554.5921023, NULL, NULL, NULL, NULL),
	('scn_be4d7cd65bc1a775ddcd', 3, 1, 'finished', 'run_3e37b3ade448366ecda0', '{"exclude": ["*.tmp"], "max_size": null, "one_file_system": false}', 'bytes', 1, 0, 2, 0, NULL, 'prc_a9dfbb029e2104b43cc0.9965', 11, NULL, 25, 2, '[]', 1798696555.9558952, NULL, NULL, NULL, NULL),
	('scn_287ac7076bab9a9c0d77', 3, 2, 'open', 'run_d9303ccc3ed71abb8642', '{"exclude": ["*.tmp"], "max_size": null, "one_file_system": false}', 'bytes', 0, 0, 3, 0, NULL, NULL, NULL, NULL, 0, 0, '[]', 1798696556.522263, NULL, NULL, NULL, NULL),
	('scn_d93e474881af53be61f1', 1, 2, 'finished', 'run_42f2ae1a7654a8bd3f3c', '{"exclude": [], "max_size": null, "one_file_system": false}', 'bytes', 0, 0, 4, 0, NULL, 'prc_a9dfbb029e2104b43cc0.9914', 9, NULL, 2097172, 0, '[]', 1798696554.8610172, NULL, NULL, NULL, NULL),
	('scn_40d51e4d743f1a442f60', 2, 1, 'open', 'run_bf3aa7992f38e950864f', '{"exclude": [], "max_size": null, "one_file_system": false}', 'bytes', 0, 1, 2, 0, NULL, 'prc_a9dfbb029e2104b43cc0.9933', 10, NULL, 51225, 0, '[]', 1798696555.211869, 102400, 1, NULL, NULL),
	('scn_150a94ee71cd68d4571b', 4, 1, 'open', 'run_c0606392686087d36639', '{"exclude": [], "max_size": null, "one_file_system": false}', 'bytes', 0, 0, 2, 0, NULL, 'prc_a5ee6edb1fa83cf9cbec.10004', 13, NULL, 30, 0, '[]', 1798696556.6595461, NULL, NULL, NULL, NULL);
INSERT INTO public.inventory_stretches VALUES
	('scn_40d51e4d743f1a442f60', 1, '\x61', 2, '\x5f0d57d869e9aadfc6ef024b854df005', 2, 20, 0, '[["changed", "61", "4e5e8fe59226eb970d7b31057ab963142ff5c27e623f8f38abcf56162cf244eb", "88d9d2669ce6bbb5cf1ebfcab15c3169d0e746d5387bc4fcefec3e767f615c85", true], ["changed", "62", "a4d3169b9da39d02ed6631dafda1b1a3215fd0808bbfb10dc56a4fe8be32bd40", "264e304dd3f2fb1d9e53d4af1ac393f894bce055dc5942875b5614b9c92282ba", true]]');
INSERT INTO public.inventory_texts VALUES
	('\x78e561c812e15c42ff0c74afaca378f8916e763fb018555c36e4b46f8a4db9ad', 2, 'done', NULL),
	('\x5397624faaaed50c8ae9b1ebae2db0f43969b88ffa94c35fcb5626a7ba423023', 2, 'done', NULL);
INSERT INTO public.kept_calls VALUES
	(24, 1, 'second/bill', 'ea99ad6cb2e4ddd515fb6d6b25a87f77', NULL, '', '{"cents":900}', 'succeeded', '"1f389c6dbab87d67c4ad7078761b893f"', 'run_2ca7ba745ef591a056e2');
INSERT INTO public.large_value_uses VALUES
	(18, 'fc822c45f9a764d0f0f8bcfdaa84a3b3e6b2884e92a1f0b1bcae4e1d46dd8536'),
	(34, 'd2cc59f72e6a9aca9f1709201e32b72f57513907876000f42f37e0fb1c98bc30'),
	(34, 'd362eb6642de1ce717fc9cb3db1bd43f87586487a9c1e93e979cd5db523095be'),
	(34, '46a9635cb1c7c059ca88b29eaae951327aee2f3e92b9c2b4130de9cd917f918a'),
	(34, '203ccdb6e152751731cd5a33538926b3ecd196ac3832c7eac265acf27802fe1d'),
	(34, '0ffe95255abec3707fad5977670cd9a32b86fdb990da043376d54ff64106ee38'),
	(34, 'e18becfd5eccc6a2b032007734cd6fd143fb4385064b38511a17040daaecc177'),
	(34, 'd3b4bff64da74cdefcd1670cdc3f33be8d0864ced9ae2e21d8fff312bcc40694'),
	(34, '45d7eb1e1386230811a32eccd5f51574ddf4fbe9b1130a9554a9717d3476c5f0'),
	(50, 'd99d7c27be6e7a449555c2285ec1e9f878ba11fd9cbdd9c02bdbfabf70593519');
INSERT INTO public.large_values VALUES
	('fc822c45f9a764d0f0f8bcfdaa84a3b3e6b2884e92a1f0b1bcae4e1d46dd8536', '{"id":"att_d275fe63b6464957cc13","kind":"uncertain","summary":"nobody knows whether pay happened: its worker is gone, and no live worker can ask its reconciler","since":{"$":"datetime","v":"2026-12-31T05:55:46.430416+00:00"},"run":"run_5e9fb208c345dff015f8","operation":"op_52849dd6437da01a8bfe","inventory":null,"next":["orchestrator reconcile op_52849dd6437da01a8bfe --app MODULE","orchestrator resolve op_52849dd6437da01a8bfe --applied [--result JSON] --attempt 1","orchestrator resolve op_52849dd6437da01a8bfe --not-applied --attempt 1"]}'),
	('d2cc59f72e6a9aca9f1709201e32b72f57513907876000f42f37e0fb1c98bc30', '{"run_id":"0f0cb2f0-6d46-4362-98d4-d68f42c16b43","conversation_id":"e5126e9e-99a4-59ef-a276-baa1d39096e4","metadata":null,"retries":{},"tool_call_id":null,"tool_name":null,"tool_call_approved":false,"tool_call_metadata":null,"retry":0,"max_retries":1,"run_step":1,"partial_output":false,"trace_include_content":false,"instrumentation_version":5,"usage":{"input_tokens":0,"cache_write_tokens":0,"cache_write_1h_tokens":0,"cache_read_tokens":0,"output_tokens":0,"output_reasoning_tokens":0,"input_audio_tokens":0,"cache_audio_read_tokens":0,"output_audio_tokens":0,"audio_seconds":0.0,"details":{},"cost":null,"requests":0,"tool_calls":0},"usage_limits":{"cost_limit":null,"request_limit":49,"tool_calls_limit":null,"input_tokens_limit":null,"output_tokens_limit":null,"total_tokens_limit":null,"per_request_input_tokens_limit":null,"count_tokens_before_request":false},"deadline":null,"loaded_capability_ids":[],"discovered_tool_names":[],"_anchored_evidence":{"discovered_tool_names":[],"loaded_capability_ids":[]},"available_tool_names":["look_up"],"_tool_names_by_kind":{},"active_capability_ids":["<pending_message_drain_capability:24376f>","<durability:e02e19>","tool_search"],"_deferred_capability_ids":[],"capability_active":true}'),
	('d362eb6642de1ce717fc9cb3db1bd43f87586487a9c1e93e979cd5db523095be', '{"function_tools":[{"name":"look_up","parameters_json_schema":{"additionalProperties":false,"properties":{"order":{"type":"integer"}},"required":["order"],"type":"object"},"description":null,"outer_typed_dict_key":null,"strict":null,"sequential":false,"kind":"function","metadata":null,"annotations":null,"timeout":null,"durable":false,"ui_visibility":null,"defer_loading":false,"unless_native":null,"with_native":null,"tool_kind":null,"unless_tool_kind":null,"return_schema":{"type":"string"},"include_return_schema":null,"toolset_id":"<agent>","capability_id":null}],"native_tools":[],"tool_visibility":null,"revealed_tool_names":[],"introduced_tool_names":[],"deferred_capability_ids":[],"deferred_capabilities":[],"output_mode":"text","output_object":null,"output_tools":[],"prompted_output_template":null,"allow_text_output":true,"allow_image_output":false,"instruction_parts":null,"instruction_visibility":null,"thinking":null,"cache":null}'),
	('46a9635cb1c7c059ca88b29eaae951327aee2f3e92b9c2b4130de9cd917f918a', '{"result":{"parts":[{"content":"Good morning to you.","id":null,"provider_name":null,"provider_details":null,"citations":null,"part_kind":"text"}],"usage":{"input_tokens":100,"cache_write_tokens":0,"cache_write_1h_tokens":0,"cache_read_tokens":0,"output_tokens":7,"output_reasoning_tokens":0,"input_audio_tokens":0,"cache_audio_read_tokens":0,"output_audio_tokens":0,"audio_seconds":0.0,"details":{},"cost":null},"model_name":"scripted","model_id":null,"timestamp":"2026-12-31T05:55:49.529867Z","request_timestamp":"2026-12-31T05:55:49.517297Z","duration":"PT0.013559S","kind":"response","provider_name":"openai","provider_url":"http://127.0.0.1:45275/v1/","pricing_provider":null,"canonical_system":"openai","provider_details":{"finish_reason":"stop","timestamp":"1970-01-01T00:00:01Z"},"provider_response_id":"chatcmpl-10","finish_reason":"stop","run_id":null,"conversation_id":null,"metadata":null,"workspace_ref":null,"history_digest":null,"failed_attempts":null,"state":"complete"}}'),
	('203ccdb6e152751731cd5a33538926b3ecd196ac3832c7eac265acf27802fe1d', '{"run_id":"78dd066a-f90c-4cd9-975f-279747345ef2","conversation_id":"e5126e9e-99a4-59ef-a276-baa1d39096e4","metadata":null,"retries":{},"tool_call_id":null,"tool_name":null,"tool_call_approved":false,"tool_call_metadata":null,"retry":0,"max_retries":1,"run_step":1,"partial_output":false,"trace_include_content":false,"instrumentation_version":5,"usage":{"input_tokens":0,"cache_write_tokens":0,"cache_write_1h_tokens":0,"cache_read_tokens":0,"output_tokens":0,"output_reasoning_tokens":0,"input_audio_tokens":0,"cache_audio_read_tokens":0,"output_audio_tokens":0,"audio_seconds":0.0,"details":{},"cost":null,"requests":0,"tool_calls":0},"usage_limits":{"cost_limit":null,"request_limit":49,"tool_calls_limit":null,"input_tokens_limit":null,"output_tokens_limit":null,"total_tokens_limit":null,"per_request_input_tokens_limit":null,"count_tokens_before_request":false},"deadline":null,"loaded_capability_ids":[],"discovered_tool_names":[],"_anchored_evidence":{"discovered_tool_names":[],"loaded_capability_ids":[]},"available_tool_names":["look_up"],"_tool_names_by_kind":{},"active_capability_ids":["<pending_message_drain_capability:6c19e1>","<durability:f1b32b>","tool_search"],"_deferred_capability_ids":[],"capability_active":true}'),
	('0ffe95255abec3707fad5977670cd9a32b86fdb990da043376d54ff64106ee38', '"{\"parts\":[{\"content\":\"Good morning\",\"timestamp\":\"2026-12-31T05:55:49.494923Z\",\"part_kind\":\"user-prompt\"}],\"timestamp\":\"2026-12-31T05:55:49.494923Z\",\"instructions\":null,\"kind\":\"request\",\"run_id\":\"0f0cb2f0-6d46-4362-98d4-d68f42c16b43\",\"conversation_id\":\"e5126e9e-99a4-59ef-a276-baa1d39096e4\",\"metadata\":null,\"state\":\"complete\"}"'),
	('e18becfd5eccc6a2b032007734cd6fd143fb4385064b38511a17040daaecc177', '{"$":"large","v":"0ffe95255abec3707fad5977670cd9a32b86fdb990da043376d54ff64106ee38"},"{\"parts\":[{\"content\":\"Good morning to you.\",\"id\":null,\"provider_name\":null,\"provider_details\":null,\"citations\":null,\"part_kind\":\"text\"}],\"usage\":{\"input_tokens\":100,\"cache_write_tokens\":0,\"cache_write_1h_tokens\":0,\"cache_read_tokens\":0,\"output_tokens\":7,\"output_reasoning_tokens\":0,\"input_audio_tokens\":0,\"cache_audio_read_tokens\":0,\"output_audio_tokens\":0,\"audio_seconds\":0.0,\"details\":{},\"cost\":null},\"model_name\":\"scripted\",\"model_id\":\"openai:scripted\",\"timestamp\":\"2026-12-31T05:55:49.529867Z\",\"request_timestamp\":\"2026-12-31T05:55:49.517297Z\",\"duration\":\"PT0.013559S\",\"kind\":\"response\",\"provider_name\":\"openai\",\"provider_url\":\"http://127.0.0.1:45275/v1/\",\"pricing_provider\":null,\"canonical_system\":\"openai\",\"provider_details\":{\"finish_reason\":\"stop\",\"timestamp\":\"1970-01-01T00:00:01Z\"},\"provider_response_id\":\"chatcmpl-10\",\"finish_reason\":\"stop\",\"run_id\":\"0f0cb2f0-6d46-4362-98d4-d68f42c16b43\",\"conversation_id\":\"e5126e9e-99a4-59ef-a276-baa1d39096e4\",\"metadata\":null,\"workspace_ref\":null,\"history_digest\":null,\"failed_attempts\":null,\"state\":\"complete\"}"'),
	('d3b4bff64da74cdefcd1670cdc3f33be8d0864ced9ae2e21d8fff312bcc40694', '{"$":"large","v":"e18becfd5eccc6a2b032007734cd6fd143fb4385064b38511a17040daaecc177"},"{\"parts\":[{\"content\":\"What is order 17?\",\"timestamp\":\"2026-12-31T05:55:49.548336Z\",\"part_kind\":\"user-prompt\"}],\"timestamp\":\"2026-12-31T05:55:49.548336Z\",\"instructions\":null,\"kind\":\"request\",\"run_id\":\"78dd066a-f90c-4cd9-975f-279747345ef2\",\"conversation_id\":\"e5126e9e-99a4-59ef-a276-baa1d39096e4\",\"metadata\":null,\"state\":\"complete\"}"'),
	('45d7eb1e1386230811a32eccd5f51574ddf4fbe9b1130a9554a9717d3476c5f0', '{"result":{"parts":[{"tool_name":"look_up","args":"{\"order\": 17}","tool_call_id":"call_9","tool_kind":null,"ui_visibility":null,"id":null,"provider_name":null,"provider_details":null,"part_kind":"tool-call"}],"usage":{"input_tokens":100,"cache_write_tokens":0,"cache_write_1h_tokens":0,"cache_read_tokens":0,"output_tokens":7,"output_reasoning_tokens":0,"input_audio_tokens":0,"cache_audio_read_tokens":0,"output_audio_tokens":0,"audio_seconds":0.0,"details":{},"cost":null},"model_name":"scripted","model_id":null,"timestamp":"2026-12-31T05:55:49.578823Z","request_timestamp":"2026-12-31T05:55:49.574298Z","duration":"PT0.004997S","kind":"response","provider_name":"openai","provider_url":"http://127.0.0.1:45275/v1/","pricing_provider":null,"canonical_system":"openai","provider_details":{"finish_reason":"tool_calls","timestamp":"1970-01-01T00:00:01Z"},"provider_response_id":"chatcmpl-11","finish_reason":"tool_call","run_id":null,"conversation_id":null,"metadata":null,"workspace_ref":null,"history_digest":null,"failed_attempts":null,"state":"complete"}}'),
	('d99d7c27be6e7a449555c2285ec1e9f878ba11fd9cbdd9c02bdbfabf70593519', '{"when":{"$":"date","v":"2026-01-02"},"raw":{"$":"bytes","v":"/////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////8Op"},"tags":{"$":"set","v":["a","b"]}}');
INSERT INTO public.ledger_format VALUES
	('2');
INSERT INTO public.limit_groups VALUES
	('second/visit	"a"', NULL, 1, 43200, 1798739747.4292917),
	('second/serve	"ann"', 1, NULL, NULL, NULL);
INSERT INTO public.operations VALUES
	('op_f2ae12a07d7cfba24cad', 1, 4, 'fbebff96af25c9b10cd62c7d84a96218', 'confirmed', 1, 2, NULL, NULL, NULL, NULL, 0, 1, 5, 0, 0, 1798696545.646347, NULL, NULL),
	('op_8909b4203ed4e31a303d', 2, 4, '849cde618763698af9b6617c3cefb6db', 'confirmed', 1, 2, NULL, NULL, NULL, NULL, 0, 1, 5, 0, 0, 1798696545.6961207, NULL, NULL),
	('op_6099bf6b322f75f42747', 1, 6, 'dbe7d1cecbc4f628cd5153a56ef3cddc', 'confirmed', 1, 2, NULL, NULL, NULL, NULL, 0, 1, 5, 0, 0, 1798696545.7583573, NULL, NULL),
	('op_bb5f5d369977aa60f2ff', 2, 6, '9bd1222179ae9ccee8318be42ebbc9fd', 'confirmed', 1, 2, NULL, NULL, NULL, NULL, 0, 1, 5, 0, 0, 1798696545.7941675, NULL, NULL),
	('op_fc0cb3ae4ccb61756d0c', 4, 3, 'f7d8d4c3431574eb7773dd415a9210c6', 'confirmed', 1, 2, NULL, NULL, NULL, NULL, 0, 1, 5, 0, 0, 1798696545.8384366, NULL, NULL),
	('op_dd871d70dce833af08e4', 1, 10, '2f276953274d84f228741dcd1a139d0b', 'confirmed', 1, 2, NULL, NULL, NULL, NULL, 0, 1, 5, 0, 0, 1798696545.8605483, NULL, NULL),
	('op_d0eb67412b722399e7d5', 1, 11, '5d2b724b7074c4bb4b0b1e3e94f7b3db', 'confirmed', 1, 2, NULL, NULL, NULL, NULL, 0, 1, 5, 0, 0, 1798696545.8895526, NULL, NULL),
	('op_3ba46829f9a69be02213', 2, 10, 'f0c81750528e6195c51b58a0bfd0de8e', 'confirmed', 1, 2, NULL, NULL, NULL, NULL, 0, 1, 5, 0, 0, 1798696545.9020705, NULL, NULL),
	('op_233b9f9b30237239590f', 2, 11, '28672ff79fa12522be5582b8fbee3253', 'confirmed', 1, 2, NULL, NULL, NULL, NULL, 0, 1, 5, 0, 0, 1798696545.9242206, NULL, NULL),
	('op_07efd38891fb6b10a896', 4, 4, '783abb08d73b02d28b6e97ce9ef3fcd6', 'confirmed', 1, 2, NULL, NULL, NULL, NULL, 0, 1, 5, 0, 0, 1798696545.947687, NULL, NULL),
	('op_b38c89f8d349857307ae', 4, 7, '6eef0d4085cc9ce98d7bd6ce68bfdecb', 'confirmed', 1, 2, NULL, NULL, NULL, NULL, 0, 1, 5, 0, 0, 1798696545.9918747, NULL, NULL),
	('op_04267594ee767431aca1', 4, 12, '5a20cd950a9b995d826b1ef2a41d2a29', 'confirmed', 1, 2, NULL, NULL, NULL, NULL, 0, 1, 5, 0, 0, 1798696546.0684328, NULL, NULL),
	('op_1c26a3e755dd3f5b756c', 4, 14, '4a7aa635f9c8fc708996a19c73752e37', 'confirmed', 1, 2, NULL, NULL, NULL, NULL, 0, 1, 5, 0, 0, 1798696546.1792302, NULL, NULL),
	('op_46e17626119b7444d926', 5, 1, '3f23faecccf499962b258f9a2adca9c1', 'confirmed', 1, 2, NULL, NULL, NULL, NULL, 0, 1, 5, 0, 0, 1798696546.2328703, NULL, NULL),
	('op_240f361c3a71937edd41', 5, 2, '2ce834e5f8964a27228e5fac7e2c514b', 'confirmed', 1, 2, NULL, NULL, NULL, NULL, 0, 1, 5, 0, 0, 1798696546.2476118, NULL, NULL),
	('op_dcecc51d3823615df06e', 5, 3, 'd8459bfa16ed26e7f5a2a3ea1aba84f6', 'confirmed', 1, 2, NULL, NULL, NULL, NULL, 0, 1, 5, 0, 0, 1798696546.2574499, NULL, NULL),
	('op_903275cc882523cd57de', 23, 4, '1f389c6dbab87d67c4ad7078761b893f', 'confirmed', 1, 5, NULL, NULL, NULL, NULL, 0, 1, 5, 0, 0, 1798696547.3460677, NULL, NULL),
	('op_e7cd04653f8d553a2b3f', 40, 1, 'a906303dd2c0e3046fde385e41e4b21d', 'confirmed', 1, 7, NULL, NULL, NULL, NULL, 0, 0, 5, 0, 0, 1798696554.435621, NULL, NULL),
	('op_84fd7ac5f84fe6592027', 50, 5, '0316e5aa9e8204dd956e8efefe3b56e9', 'prepared', 1, 17, NULL, NULL, NULL, NULL, 0, 1, 0, 0, 0, 1798696558.125987, NULL, NULL),
	('op_52849dd6437da01a8bfe', 9, 1, '14cf9b1c555585fc5badf01f854050be', 'prepared', 1, 2, 'raised', 1798696546.4304159, '{"type": "ConnectionError", "message": "", "traceback": "Traceback (most recent call last):\n  File \"/tmp/example/work/jobs.py\", line 167, in pay\n    raise ConnectionError\nConnectionError\n"}', 0, 0, 1, 43200, 1, 0, 1798696546.4198973, 'example', 12649.010896707),
	('op_dc4f0be94e7b96aeb1fb', 10, 1, '513d5af30309722fab76b6f41193ea11', 'uncertain', 1, 3, 'raised', 1798696546.6491861, '{"type": "ConnectionError", "message": "", "traceback": "Traceback (most recent call last):\n  File \"/tmp/example/work/jobs.py\", line 49, in mail\n    raise ConnectionError\nConnectionError\n"}', NULL, 0, 1, 5, 1, 0, 1798696546.6336703, 'example', 12649.229441608),
	('op_4f4476e1988f0ef8899b', 39, 1, '3bf9c8afe9f2f7f4608ce36635af6c99', 'prepared', 1, 6, 'interrupted', 1798696554.381002, NULL, NULL, 1, 1, 0, 1, 0, 1798696552.147118, 'example', 12656.961304048),
	('op_5d0c3dbe3e36ed3c3044', 40, 2, '2167c2102ccc288ac38833a9aa5a68e3', 'prepared', 1, 7, 'interrupted', 1798696554.5819004, NULL, NULL, 0, 0, 5, 1, 0, 1798696554.5000637, 'example', 12657.162234157);
INSERT INTO public.pauses VALUES
	('', 'second/dust'),
	('night', ''),
	('night', 'second/look_up');
INSERT INTO public.prerequisites VALUES
	(21, 'run_07ebd523fc7ef1ea4389', 0),
	(36, 'run_3ca124bbea97a03b6786', 1);
INSERT INTO public.receipts VALUES
	(8838843138836511491, 8, 1798696555.0242448),
	(7426056028457487310, 3, 1798696555.2627103),
	(4137021817553314407, 6, 1798696555.84741),
	(4948022694033175209, 6, 1798696556.0684855),
	(6583673196560415718, 53, 1798696547.23786),
	(2958157564367068921, 11, 1798696556.3975582),
	(354120760646947374, 10, 1798696547.2401931),
	(8304205838779456426, 5, 1798696556.5751972),
	(4551032300025357131, 3, 1798696556.6856368),
	(7269009894968682640, 3, 1798696556.7127213),
	(2171696173722399077, 1, 1798696556.7644947),
	(6729850461593409758, 5, 1798696557.1581323),
	(1009111443541847028, 3, 1798696557.1672266),
	(9150631871647413254, 16, 1798696547.4292917),
	(5684717987477597468, 7, 1798696557.8094833),
	(525823861408857916, 5, 1798696557.9493387),
	(2186234582562749838, 4, 1798696558.080727),
	(6902305287480055701, 2, 1798696558.0889032),
	(3163435301698250794, 5, 1798696558.125987),
	(8802184542310343507, 42, 1798696549.6925368),
	(1566728494985925316, 55, 1798696549.6902702),
	(3208076307790175819, 7, 1798696549.866565),
	(304998319442023725, 85, 1798696549.8799193),
	(3040840693304060085, 2, 1798696552.147118),
	(6214946957977863179, 6, 1798696554.5000637),
	(5290033515229417729, 3, 1798696554.615817),
	(9065513599573245085, 3, 1798696554.64482),
	(7910739590880987770, 6, 1798696554.7213762),
	(7775449265488364995, 5, 1798696546.6666956),
	(6222734981644062676, 1, 1798696546.6856508),
	(634489166954927151, 5, 1798696546.8937154),
	(107637017037014192, 6, 1798696554.9296446);
INSERT INTO public.run_events VALUES
	(4, 2, 1798696545.670441, 'running', NULL, NULL),
	(4, 3, 1798696546.088171, 'failed', NULL, NULL),
	(4, 4, 1798696546.1319509, 'running', NULL, NULL),
	(4, 5, 1798696546.1978073, 'waiting', NULL, NULL),
	(5, 2, 1798696546.2328703, 'running', NULL, NULL),
	(5, 3, 1798696546.273733, 'waiting', NULL, NULL),
	(6, 2, 1798696546.3010876, 'running', NULL, NULL),
	(6, 3, 1798696546.3047998, 'waiting', NULL, NULL),
	(7, 2, 1798696546.34132, 'running', NULL, NULL),
	(7, 3, 1798696546.3759854, 'waiting', NULL, NULL),
	(2, 2, 1798696545.5965447, 'running', NULL, NULL),
	(2, 3, 1798696545.995293, 'failed', NULL, NULL),
	(2, 4, 1798696546.4659665, 'running', NULL, NULL),
	(10, 2, 1798696546.6336703, 'running', NULL, NULL),
	(10, 3, 1798696546.6666956, 'blocked', NULL, NULL),
	(16, 2, 1798696547.2024994, 'running', NULL, NULL),
	(16, 3, 1798696547.2024994, 'running', 'phase', '"listening"'),
	(15, 2, 1798696547.1692467, 'running', NULL, NULL),
	(15, 3, 1798696547.2052765, 'waiting', NULL, NULL),
	(16, 4, 1798696547.223556, 'waiting', NULL, NULL),
	(14, 2, 1798696547.1501927, 'running', NULL, NULL),
	(12, 2, 1798696547.1207087, 'running', NULL, NULL),
	(12, 3, 1798696547.2691808, 'waiting', NULL, NULL),
	(13, 2, 1798696547.1433666, 'running', NULL, NULL),
	(13, 3, 1798696547.264017, 'waiting', NULL, NULL),
	(14, 3, 1798696547.2770367, 'waiting', NULL, NULL),
	(22, 2, 1798696547.2908785, 'running', NULL, NULL),
	(22, 3, 1798696547.2908785, 'waiting', NULL, NULL),
	(24, 2, 1798696547.3719168, 'running', NULL, NULL),
	(24, 3, 1798696547.3806121, 'waiting', NULL, NULL),
	(27, 2, 1798696547.458007, 'running', NULL, NULL),
	(27, 3, 1798696547.4610617, 'waiting', NULL, NULL),
	(35, 2, 1798696549.6925368, 'running', NULL, NULL),
	(35, 3, 1798696549.7994776, 'waiting', NULL, NULL),
	(48, 2, 1798696557.4519873, 'running', NULL, NULL),
	(48, 3, 1798696557.8931158, 'interrupted', NULL, NULL),
	(49, 2, 1798696557.9412918, 'running', NULL, NULL),
	(49, 3, 1798696557.9493387, 'waiting', NULL, NULL);
INSERT INTO public.runs VALUES
	(2, 'run_c5fb3cf7dfcedc4771d6', 'released', 'orders', 'released/orders', 'workflow', 'reopened', NULL, NULL, NULL, 'open', 15, 13, 1, NULL, NULL, NULL, 'resume', NULL, NULL, 'example', 0, 0, '9493460404522a4fc7a7a5938a26521c', 1798696545.543458, NULL, NULL, '{"day":"reopened","troubles":{"ann":"fails","bob":"slow"}}', NULL, NULL, NULL, NULL, NULL, 14, NULL, 0, NULL, NULL, 0, NULL, 0, NULL, NULL, 0, 0, 0, 0, NULL, NULL),
	(10, 'run_82e4566cd04f8af5d06c', 'released', 'mail', 'released/mail', 'effect', NULL, NULL, NULL, NULL, 'open', 1, 1, 0, NULL, NULL, NULL, 'resume', NULL, '67513c81c5af162c96ad872ceefc36e3ab383f113083fc4f946e2f639ff375b8', 'example', 0, 0, 'cea3878a334b240469d159ff840b6434', 1798696546.5806675, NULL, NULL, '{}', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, 0, NULL, 0, NULL, NULL, 0, 0, 0, 0, NULL, NULL),
	(5, 'run_7340ae4749472252760c', 'released', 'edit', 'released/edit', 'workflow', 'edit', NULL, NULL, NULL, 'open', 3, 4, 0, NULL, NULL, NULL, 'resume', NULL, NULL, 'example', 0, 0, 'a8ae7b2cc45996093b5e95874e9e8c30', 1798696546.2186556, NULL, NULL, '{"patch":{"$":"noted","v":{"name":"given","address":null},"notes":{"unset":["address"]}}}', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, 0, NULL, 0, NULL, NULL, 0, 0, 0, 0, NULL, NULL),
	(3, 'run_61134c33d08eff5073ac', 'released', 'report', 'released/report', 'step', NULL, NULL, NULL, NULL, 'succeeded', 2, 1, 0, NULL, NULL, NULL, 'resume', NULL, NULL, 'example', 0, 0, 'cea3878a334b240469d159ff840b6434', 1798696545.5415013, 1798696545.6484787, NULL, '{}', 'null', NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, 0, NULL, 0, NULL, NULL, 0, 0, 0, 0, NULL, NULL),
	(6, 'run_58cc1ed3d3f24bfdcd51', 'released', 'nap', 'released/nap', 'workflow', NULL, NULL, NULL, NULL, 'open', 1, 2, 0, NULL, NULL, NULL, 'resume', NULL, NULL, 'example', 0, 0, 'cea3878a334b240469d159ff840b6434', 1798696546.2932174, NULL, NULL, '{}', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, 0, NULL, 0, NULL, NULL, 0, 0, 0, 0, NULL, NULL),
	(1, 'run_e7829dce93e1ddf4f706', 'released', 'orders', 'released/orders', 'workflow', 'failed', NULL, NULL, NULL, 'failed', 14, 13, 0, NULL, NULL, NULL, 'resume', NULL, NULL, 'example', 0, 0, '1d4d83b8300b9c8eda739c2646966fb0', 1798696545.525594, 1798696545.957175, NULL, '{"day":"failed","troubles":{"ann":"fails","bob":"slow"}}', NULL, '{"type": "OSError", "message": "the address service is down", "traceback": "Traceback (most recent call last):\n  File \"/tmp/example/work/jobs.py\", line 81, in check_address\n    raise OSError(\"the address service is down\")\nOSError: the address service is down\n"}', '{"retry": [1], "aftermath": []}', NULL, NULL, NULL, NULL, 0, NULL, NULL, 0, NULL, 0, NULL, NULL, 0, 0, 0, 0, NULL, NULL),
	(11, 'run_9e0f1a2041df5bf423ca', 'released', 'count', 'released/count', 'step', NULL, NULL, NULL, NULL, 'failed', 3, 1, 0, NULL, NULL, NULL, 'resume', NULL, NULL, 'example', 0, 0, 'cea3878a334b240469d159ff840b6434', 1798696546.8174467, 1798696546.883394, NULL, '{}', NULL, '{"type": "OSError", "message": "try later", "traceback": "Traceback (most recent call last):\n  File \"/tmp/example/work/jobs.py\", line 56, in count\n    raise OSError(\"try later\")\nOSError: try later\n"}', NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, 0, NULL, 0, NULL, NULL, 0, 0, 0, 0, NULL, NULL),
	(7, 'run_0bfd9f7f60b00ee50855', 'released', 'poll', 'released/poll', 'workflow', NULL, NULL, NULL, NULL, 'open', 2, 1, 0, NULL, NULL, NULL, 'resume', NULL, NULL, 'example', 0, 0, 'cea3878a334b240469d159ff840b6434', 1798696546.323855, NULL, NULL, '{}', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, 0, NULL, 0, NULL, NULL, 0, 0, 0, 0, NULL, NULL),
	(4, 'run_19626b8ab6980f92112b', 'released', 'orders', 'released/orders', 'workflow', 'resumed', NULL, NULL, NULL, 'open', 18, 16, 1, NULL, NULL, NULL, 'resume', NULL, NULL, 'example', 0, 0, '6e59c3f8db9f384917fea259bf189e66', 1798696545.5491676, NULL, NULL, '{"day":"resumed","troubles":{"di":"fails"}}', NULL, NULL, NULL, NULL, NULL, 14, NULL, 0, NULL, NULL, 0, NULL, 0, NULL, NULL, 0, 0, 0, 0, NULL, NULL),
	(8, 'run_740c53172a648ab2ada6', 'released', 'crawl', 'released/crawl', 'workflow', NULL, NULL, NULL, NULL, 'open', 2, 3, 0, NULL, NULL, NULL, 'resume', NULL, NULL, 'example', 0, 0, 'cea3878a334b240469d159ff840b6434', 1798696546.3803735, NULL, NULL, '{}', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, 0, NULL, 0, NULL, NULL, 0, 0, 0, 0, NULL, NULL),
	(9, 'run_5e9fb208c345dff015f8', 'released', 'pay', 'released/pay', 'effect', NULL, NULL, NULL, NULL, 'open', 0, 1, 0, NULL, NULL, NULL, 'resume', NULL, NULL, 'example', 0, 0, 'cea3878a334b240469d159ff840b6434', 1798696546.4142175, NULL, NULL, '{}', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, 0, NULL, 0, NULL, NULL, 0, 0, 0, 0, NULL, NULL),
	(15, 'run_2f72efabbf237a9e4290', 'second', 'launch', 'second/launch', 'workflow', NULL, NULL, NULL, NULL, 'open', 1, 2, 0, NULL, NULL, NULL, 'resume', NULL, NULL, 'example', 0, 0, 'cea3878a334b240469d159ff840b6434', 1798696547.1444416, NULL, NULL, '{}', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, 0, NULL, 0, NULL, NULL, 0, 0, 0, 0, NULL, NULL),
	(17, 'run_09becd5caeb000582516', 'second', 'page', 'second/page', 'step', 'att_7e0385f451f7e4fe1660', NULL, NULL, NULL, 'succeeded', 2, 1, 0, NULL, NULL, NULL, 'resume', NULL, NULL, 'example', 0, 0, '8aab166e1acebf725cece0dbe7490ed5', 1798696547.184312, 1798696547.233248, NULL, '{"item":{"id":"att_7e0385f451f7e4fe1660","kind":"failed","summary":"orders failed: OSError: the address service is down","since":{"$":"datetime","v":"2026-12-31T05:55:45.957175+00:00"},"run":"run_e7829dce93e1ddf4f706","operation":null,"inventory":null,"next":["orchestrator resume run_e7829dce93e1ddf4f706","orchestrator attention dismiss att_7e0385f451f7e4fe1660"]}}', 'null', NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, 0, NULL, 0, NULL, NULL, 0, 0, 0, 0, NULL, NULL),
	(13, 'run_01a33ba04ff8586a2c97', 'second', 'choose', 'second/choose', 'workflow', NULL, NULL, NULL, NULL, 'open', 3, 4, 0, NULL, NULL, NULL, 'resume', NULL, NULL, 'example', 0, 0, 'cea3878a334b240469d159ff840b6434', 1798696547.1003861, NULL, NULL, '{}', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, 0, NULL, 1, NULL, NULL, 0, 0, 0, 0, NULL, NULL),
	(23, 'run_2ca7ba745ef591a056e2', 'second', 'invoice', 'second/invoice', 'workflow', NULL, NULL, NULL, NULL, 'succeeded', 6, 4, 0, NULL, NULL, NULL, 'resume', NULL, NULL, 'example', 0, 0, 'cea3878a334b240469d159ff840b6434', 1798696547.3196802, 1798696547.351783, NULL, '{}', '"1f389c6dbab87d67c4ad7078761b893f"', NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, 0, NULL, 0, NULL, NULL, 0, 0, 0, 0, NULL, NULL),
	(18, 'run_014e9d7a349c3414fa8f', 'second', 'page', 'second/page', 'step', 'att_d275fe63b6464957cc13', NULL, NULL, NULL, 'succeeded', 2, 1, 0, NULL, NULL, NULL, 'resume', NULL, NULL, 'example', 0, 0, '11fef2173b70b5320f54af96c61b25ae', 1798696547.184312, 1798696547.23786, NULL, '{"item":{"$":"large","v":"fc822c45f9a764d0f0f8bcfdaa84a3b3e6b2884e92a1f0b1bcae4e1d46dd8536"}}', 'null', NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, 0, NULL, 0, NULL, NULL, 0, 0, 0, 0, NULL, NULL),
	(20, 'run_8be72acc2fceb5fd36cc', 'second', 'page', 'second/page', 'step', 'att_f177285dd3783b14b7d2', NULL, NULL, NULL, 'succeeded', 2, 1, 0, NULL, NULL, NULL, 'resume', NULL, NULL, 'example', 0, 0, '45f5cbfe8642d5a0d2f1bc3f4da7799c', 1798696547.184312, 1798696547.2501686, NULL, '{"item":{"id":"att_f177285dd3783b14b7d2","kind":"failed","summary":"count failed: OSError: try later","since":{"$":"datetime","v":"2026-12-31T05:55:46.883394+00:00"},"run":"run_9e0f1a2041df5bf423ca","operation":null,"inventory":null,"next":["orchestrator resume run_9e0f1a2041df5bf423ca","orchestrator attention dismiss att_f177285dd3783b14b7d2"]}}', 'null', NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, 0, NULL, 0, NULL, NULL, 0, 0, 0, 0, NULL, NULL),
	(21, 'run_7fa5eb49005a57b7aa04', 'second', 'say', 'second/say', 'step', 'after', NULL, NULL, NULL, 'open', 0, 1, 0, NULL, NULL, NULL, 'resume', NULL, NULL, 'example', 0, 0, '978963ff35779bbcd9141223fd6fe2dd', 1798696547.259409, NULL, NULL, '{"text":"after the word"}', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, 0, NULL, 0, NULL, NULL, 0, 0, 0, 0, NULL, NULL),
	(16, 'run_07ebd523fc7ef1ea4389', 'second', 'listen', 'second/listen', 'workflow', NULL, NULL, NULL, NULL, 'open', 2, 2, 0, NULL, NULL, NULL, 'resume', NULL, NULL, 'example', 0, 0, 'cea3878a334b240469d159ff840b6434', 1798696547.1692467, NULL, NULL, '{}', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1, NULL, NULL, 0, NULL, 0, NULL, NULL, 0, 0, 0, 0, NULL, NULL),
	(12, 'run_1127e9e2918cad97eb67', 'second', 'chores', 'second/chores', 'workflow', NULL, NULL, NULL, NULL, 'open', 4, 7, 0, NULL, NULL, NULL, 'resume', NULL, NULL, 'example', 0, 0, 'cea3878a334b240469d159ff840b6434', 1798696547.0915027, NULL, NULL, '{}', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, 0, NULL, 1, NULL, NULL, 0, 0, 0, 0, NULL, NULL),
	(22, 'run_2e5bd2ea68364d5b9b42', 'second', 'hurry', 'second/hurry', 'workflow', NULL, NULL, NULL, NULL, 'open', 0, 1, 0, NULL, NULL, NULL, 'resume', NULL, NULL, 'example', 0, 0, 'cea3878a334b240469d159ff840b6434', 1798696547.2807393, NULL, NULL, '{}', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, 1798739747.2807393, NULL, 0, NULL, 0, NULL, NULL, 0, 0, 0, 0, NULL, NULL),
	(24, 'run_ad7040e1657772f39a2a', 'second', 'invoice', 'second/invoice', 'workflow', NULL, NULL, NULL, NULL, 'open', 8, 3, 0, NULL, NULL, NULL, 'resume', NULL, NULL, 'example', 0, 0, 'cea3878a334b240469d159ff840b6434', 1798696547.3542058, NULL, NULL, '{}', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, 0, 1798696547.3196802, 0, NULL, 'run_2ca7ba745ef591a056e2', 0, 1, 0, 0, NULL, NULL),
	(32, 'run_068990e5be237d3947e1', 'second', 'page', 'second/page', 'step', 'att_b57c5967df85342cc0f2', NULL, NULL, NULL, 'succeeded', 2, 1, 0, NULL, NULL, NULL, 'resume', NULL, NULL, 'example', 0, 0, '24c8935fa6c66be927b59e6f3d57706a', 1798696549.3585882, 1798696549.3668666, NULL, '{"item":{"id":"att_b57c5967df85342cc0f2","kind":"failed","summary":"break_down failed: ValueError: the boiler is broken","since":{"$":"datetime","v":"2026-12-31T05:55:47.486990+00:00"},"run":"run_8d2b917b6f790b2eae7f","operation":null,"inventory":null,"next":["orchestrator resume run_8d2b917b6f790b2eae7f","orchestrator attention dismiss att_b57c5967df85342cc0f2"]}}', 'null', NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, 0, NULL, 0, NULL, NULL, 0, 0, 0, 0, NULL, NULL),
	(33, 'run_6584206e05ee0b9ed1c5', 'second', 'page', 'second/page', 'step', 'att_fc183bf45bf9d5614ffb', NULL, NULL, NULL, 'succeeded', 2, 1, 0, NULL, NULL, NULL, 'resume', NULL, NULL, 'example', 0, 0, '5d30a6f40d93ea5be4939c18424c2b6b', 1798696549.3585882, 1798696549.3668666, NULL, '{"item":{"id":"att_fc183bf45bf9d5614ffb","kind":"failed","summary":"break_down failed: ValueError: the lift is broken","since":{"$":"datetime","v":"2026-12-31T05:55:47.491502+00:00"},"run":"run_bddac3a7f4e557fe86f5","operation":null,"inventory":null,"next":["orchestrator resume run_bddac3a7f4e557fe86f5","orchestrator attention dismiss att_fc183bf45bf9d5614ffb"]}}', 'null', NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, 0, NULL, 0, NULL, NULL, 0, 0, 0, 0, NULL, NULL),
	(34, 'run_974215c97cebb6784a0a', 'second', 'converse', 'second/converse', 'workflow', NULL, NULL, NULL, NULL, 'open', 4, 5, 0, NULL, NULL, NULL, 'resume', NULL, NULL, 'example', 0, 0, 'cea3878a334b240469d159ff840b6434', 1798696549.4762192, NULL, NULL, '{}', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, 0, NULL, 1, NULL, NULL, 0, 0, 0, 0, NULL, NULL),
	(37, 'run_253f423486a297800e53', 'second', 'page', 'second/page', 'step', 'att_4cc0180feb8d54c033c3', NULL, NULL, NULL, 'open', 0, 1, 0, NULL, NULL, NULL, 'resume', NULL, NULL, 'example', 0, 0, 'f570ff358a52693a2e723cfef210f965', 1798696549.8639433, NULL, NULL, '{"item":{"id":"att_4cc0180feb8d54c033c3","kind":"approval","summary":"refund waits for approval in the chat ticket","since":{"$":"datetime","v":"2026-12-31T05:55:49.790499+00:00"},"run":"run_3ca124bbea97a03b6786","operation":null,"inventory":null,"next":["orchestrator approve run_3ca124bbea97a03b6786 --call call_109c8776068f74c2ee6f","orchestrator deny run_3ca124bbea97a03b6786 --call call_109c8776068f74c2ee6f","orchestrator show run_3ca124bbea97a03b6786"]}}', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, 0, NULL, 0, NULL, NULL, 0, 0, 0, 0, NULL, NULL),
	(38, 'run_735972c8a690c75c9671', 'second', 'say', 'second/say', 'workflow', 'remote', NULL, NULL, NULL, 'open', 0, 0, 0, NULL, NULL, NULL, 'resume', NULL, NULL, 'example', 0, 0, 'adf853e08ae834bcb3cbda786e71eb2b', 1798696549.8799193, NULL, NULL, '{"text":"from afar"}', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, 0, NULL, 0, NULL, NULL, 1, 0, 0, 0, NULL, NULL),
	(19, 'run_cc4c4e79404c7a950c8b', 'second', 'page', 'second/page', 'step', 'att_fd4352051896121e1df8', NULL, NULL, NULL, 'succeeded', 2, 1, 0, NULL, NULL, NULL, 'resume', NULL, NULL, 'example', 0, 0, 'be47313e3a85873109f4484140a6e0b6', 1798696547.184312, 1798696547.2501686, NULL, '{"item":{"id":"att_fd4352051896121e1df8","kind":"uncertain","summary":"nobody knows whether mail happened: it has no reconciler","since":{"$":"datetime","v":"2026-12-31T05:55:46.649186+00:00"},"run":"run_82e4566cd04f8af5d06c","operation":"op_dc4f0be94e7b96aeb1fb","inventory":null,"next":["orchestrator resolve op_dc4f0be94e7b96aeb1fb --applied [--result JSON] --attempt 1","orchestrator resolve op_dc4f0be94e7b96aeb1fb --not-applied --attempt 1"]}}', 'null', NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, 0, NULL, 0, NULL, NULL, 0, 0, 0, 0, NULL, NULL),
	(27, 'run_fc94e08bb37819ec5b57', 'second', 'serve', 'second/serve', 'workflow', 'ann 1', NULL, NULL, NULL, 'open', 1, 2, 0, NULL, NULL, NULL, 'resume', NULL, NULL, 'example', 0, 0, '7c5e4d3343e5e1a75911aa002e35a029', 1798696547.4477026, NULL, NULL, '{"customer":"ann","number":1}', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, 0, NULL, 0, 'second/serve	"ann"', NULL, 0, 0, 0, 0, NULL, NULL),
	(36, 'run_15c7391430a08fd86b54', 'second', 'agent.request', 'orchestrator.agent:second.default/agent.request', 'workflow', 'two', NULL, NULL, NULL, 'open', 0, 0, 0, NULL, NULL, NULL, 'resume', NULL, NULL, 'example', 0, 0, 'c718cc553c346fcc410f5744f070dac1', 1798696549.6902702, NULL, NULL, '{"request":{"turn":"msg_66c6137a4aff5f57707d","chat":"ticket","text":"Thank you","agent":"default","memory":"customer","max_steps":50,"recover":false,"stream":false,"edit":null,"until_done":false}}', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, 0, NULL, 0, NULL, NULL, 0, 0, 0, 0, NULL, NULL),
	(35, 'run_3ca124bbea97a03b6786', 'second', 'agent.request', 'orchestrator.agent:second.default/agent.request', 'workflow', 'one', NULL, NULL, NULL, 'open', 5, 5, 0, NULL, NULL, NULL, 'resume', NULL, NULL, 'example', 0, 0, 'be990521a65f9e1f5afa5985fe3d1700', 1798696549.6825674, NULL, NULL, '{"request":{"turn":"msg_30ed46c7233ca939e493","chat":"ticket","text":"Order 17 came broken","agent":"default","memory":"customer","max_steps":50,"recover":false,"stream":false,"edit":null,"until_done":false}}', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1, NULL, NULL, 0, NULL, 0, NULL, NULL, 0, 0, 0, 0, NULL, NULL),
	(14, 'run_f736bfaf4369c4d3162b', 'second', 'tally', 'second/tally', 'workflow', NULL, NULL, NULL, NULL, 'open', 3, 2, 1, NULL, NULL, NULL, 'resume', NULL, NULL, 'example', 0, 0, '347facc22eba8f4773e6d921a8f9465a', 1798696547.1136215, NULL, NULL, '{"total":5}', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, 1, 1798696547.2303262, 0, NULL, NULL, 0, 0, 0, 0, NULL, NULL),
	(26, 'run_bf34ab8b50d19b929c6e', 'second', 'visit', 'second/visit', 'step', NULL, NULL, NULL, NULL, 'open', 0, 1, 0, NULL, NULL, NULL, 'resume', NULL, NULL, 'example', 0, 0, '036d10bb2fabab160eca62d7e2a24020', 1798696547.4148834, NULL, NULL, '{"site":"a","page":2}', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, 0, NULL, 0, 'second/visit	"a"', NULL, 0, 0, 0, 0, NULL, NULL),
	(42, 'run_42f2ae1a7654a8bd3f3c', 'released', 'inventory.scan', 'orchestrator.inventory/inventory.scan', 'workflow', NULL, NULL, NULL, NULL, 'succeeded', 4, 2, 0, NULL, NULL, NULL, 'resume', NULL, NULL, 'example', 1, 0, 'c833c90e7ecbfe3f209a23c4ed032a53', 1798696554.8610172, 1798696555.016881, '{"done": 2097172, "total": 2097172, "message": "3 files"}', '{"folder":"/tmp/example/work/archive","name":"archive"}', '{"inventory":"inv_114ff1b8d342f4256376","root":"/tmp/example/work/archive","revision":2,"digest":"870d1d0dc29067c1dbf3b9b52d4a34af1440899bc717794036657b1c1bef5a61","files":3,"bytes":2097172,"unreadable":0,"interpreted":0,"bytes_read":2097172,"interpreted_now":0,"checkpoint":"ckp_6fc38fe9628768df3f78","resumed_from":null,"generation":9,"notes":[],"suspect":1}', NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, 0, NULL, 0, NULL, NULL, 0, 0, 0, 0, NULL, 2),
	(25, 'run_153b2c3ed654dccb2901', 'second', 'visit', 'second/visit', 'step', NULL, NULL, NULL, NULL, 'succeeded', 2, 1, 0, NULL, NULL, NULL, 'resume', NULL, NULL, 'example', 0, 0, 'dd3d4415d1331b060e9a04abfd0f451f', 1798696547.4148834, 1798696547.440803, NULL, '{"site":"a","page":1}', 'null', NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, 0, NULL, 0, 'second/visit	"a"', NULL, 0, 0, 0, 0, NULL, NULL),
	(28, 'run_5a54ed6949012bcc1b85', 'second', 'serve', 'second/serve', 'workflow', 'ann 2', NULL, NULL, NULL, 'open', 0, 0, 0, NULL, NULL, NULL, 'resume', NULL, NULL, 'example', 0, 0, '3fddebb4288355ed2896bfffa6073856', 1798696547.4716837, NULL, NULL, '{"customer":"ann","number":2}', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, 0, NULL, 0, 'second/serve	"ann"', NULL, 0, 0, 0, 0, NULL, NULL),
	(29, 'run_cf9fde570bd43f0cb722', 'second', 'dust', 'second/dust', 'step', NULL, NULL, NULL, NULL, 'open', 0, 1, 0, NULL, NULL, NULL, 'resume', NULL, NULL, 'example', 0, 0, 'cea3878a334b240469d159ff840b6434', 1798696547.4786055, NULL, NULL, '{}', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, 0, NULL, 0, NULL, NULL, 0, 0, 0, 0, NULL, NULL),
	(40, 'run_21a2bd3240701a89edf7', 'orchestrator', 'exec_each', 'orchestrator.shell/exec_each', 'workflow', NULL, NULL, NULL, NULL, 'open', 2, 2, 0, NULL, NULL, NULL, 'resume', NULL, '29c513d0f58c71c2c7677c650339237002923c4d06ff35cb24d2e22fd7b655c5', 'example', 1, 0, '119aa52f72e102b8891346f338815555', 1798696554.3910573, NULL, '{"done": 1, "total": 3, "message": "lines started"}', '{"command":{"argv":["sh","-c","echo \"line $1\" >> \"$MARKS\"","sh","{}"],"cwd":"/","host":"example","env":{"PATH":"/usr/bin:/bin"},"passed":[],"check":null,"retries":0},"idempotent":false,"timeout":null,"lines":["a","b","c"],"at_once":1}', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, 0, NULL, 0, NULL, NULL, 0, 0, 0, 0, NULL, 1),
	(31, 'run_bddac3a7f4e557fe86f5', 'second', 'break_down', 'second/break_down', 'step', NULL, NULL, NULL, NULL, 'failed', 2, 1, 0, NULL, NULL, NULL, 'resume', NULL, NULL, 'example', 0, 0, '54df9e5c5aa74c730366d7a4d474644d', 1798696547.484748, 1798696547.4915016, NULL, '{"what":"lift"}', NULL, '{"type": "ValueError", "message": "the lift is broken", "traceback": "Traceback (most recent call last):\n  File \"/tmp/example/work/jobs_2.py\", line 127, in break_down\n    raise ValueError(f\"the {what} is broken\")\nValueError: the lift is broken\n"}', NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, 0, NULL, 0, NULL, NULL, 0, 0, 0, 0, NULL, NULL),
	(30, 'run_8d2b917b6f790b2eae7f', 'second', 'break_down', 'second/break_down', 'step', NULL, NULL, NULL, NULL, 'failed', 2, 1, 0, NULL, NULL, NULL, 'resume', NULL, NULL, 'example', 0, 0, 'ead18f210f85402f6f94076a8be4e7b9', 1798696547.481624, 1798696547.48699, NULL, '{"what":"boiler"}', NULL, '{"type": "ValueError", "message": "the boiler is broken", "traceback": "Traceback (most recent call last):\n  File \"/tmp/example/work/jobs_2.py\", line 127, in break_down\n    raise ValueError(f\"the {what} is broken\")\nValueError: the boiler is broken\n"}', NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, 0, NULL, 0, NULL, NULL, 0, 0, 1, 0, NULL, NULL),
	(39, 'run_bb6e1e80c052cf4f3cb0', 'second', 'credit', 'second/credit', 'effect', NULL, NULL, NULL, NULL, 'open', 1, 1, 0, NULL, NULL, NULL, 'resume', NULL, 'e7f758fd925d9848fe21aa667babc7a09149436d5072df8713dfb5efebb122d8', 'example', 0, 0, 'd833bdd31534bebbded5da50d59d8dcf', 1798696552.0972955, NULL, NULL, '{"cents":5}', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, 0, NULL, 0, NULL, NULL, 0, 0, 0, 0, NULL, NULL),
	(41, 'run_4c6896755aa9c14a8c15', 'released', 'inventory.scan', 'orchestrator.inventory/inventory.scan', 'workflow', NULL, NULL, NULL, NULL, 'succeeded', 4, 2, 0, NULL, NULL, NULL, 'resume', NULL, NULL, 'example', 1, 0, 'c833c90e7ecbfe3f209a23c4ed032a53', 1798696554.5921023, 1798696554.714574, '{"done": 2097172, "total": null, "message": "3 files"}', '{"folder":"/tmp/example/work/archive","name":"archive"}', '{"inventory":"inv_114ff1b8d342f4256376","root":"/tmp/example/work/archive","revision":1,"digest":"b15e3751d1bd196248b63a2fcd05552e5dc20ea47fbf394d200d40018e9136d2","files":3,"bytes":2097172,"unreadable":0,"interpreted":0,"bytes_read":2097172,"interpreted_now":0,"checkpoint":"ckp_e1ba241f9f29539c8d92","resumed_from":null,"generation":8,"notes":[],"suspect":0}', NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, 0, NULL, 0, NULL, NULL, 0, 0, 0, 0, NULL, 2),
	(44, 'run_3e37b3ade448366ecda0', 'released', 'inventory.scan', 'orchestrator.inventory/inventory.scan', 'workflow', NULL, NULL, NULL, NULL, 'succeeded', 5, 3, 0, NULL, NULL, NULL, 'resume', NULL, NULL, 'example', 1, 0, 'cc39497de729084c99f865206495d019', 1798696555.9558952, 1798696556.39233, '{"done": 2, "total": 2, "message": "files interpreted"}', '{"folder":"/tmp/example/work/files","name":"kept","rules":{"exclude":["*.tmp"],"max_size":null,"one_file_system":false},"interpret":"text"}', '{"inventory":"inv_4926c0346a27b50f6fca","root":"/tmp/example/work/files","revision":1,"digest":"2961ee9a8f55a333f42a5025e727a994b052c18c64f6185062f43adb67e67a4e","files":2,"bytes":25,"unreadable":0,"interpreted":2,"bytes_read":25,"interpreted_now":2,"checkpoint":"ckp_ae8c49c6567f12b31324","resumed_from":null,"generation":11,"notes":[],"suspect":0}', NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, 0, NULL, 0, NULL, NULL, 0, 0, 0, 0, NULL, 3),
	(43, 'run_bf3aa7992f38e950864f', 'released', 'inventory.verify', 'orchestrator.inventory/inventory.verify', 'workflow', NULL, NULL, NULL, NULL, 'open', 1, 1, 0, NULL, NULL, NULL, 'resume', NULL, 'd58430776630ad22b1150508450e37fd812bbc9ffe9eafc3ba422ae6eb7beb03', 'example', 1, 0, 'f5a2a584bfa1f9d2ed1567508ce37795', 1798696555.211869, NULL, '{"done": 30743, "total": 2097172, "message": "0 files"}', '{"folder":"/tmp/example/work/archive","inventory":"inv_114ff1b8d342f4256376","revision":2,"manifest":null}', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, 0, NULL, 0, NULL, NULL, 0, 0, 0, 0, NULL, 1),
	(45, 'run_d9303ccc3ed71abb8642', 'released', 'inventory.scan', 'orchestrator.inventory/inventory.scan', 'workflow', NULL, NULL, NULL, NULL, 'open', 2, 2, 0, NULL, NULL, NULL, 'resume', NULL, '9b1b0ee07f0d65e215d88dabbf468d9b34369117bac2fa207a3ce388bc1a2c5a', 'example', 1, 0, 'da1c7079a33f1d4cf7feacac24dfcb23', 1798696556.522263, NULL, NULL, '{"folder":"/tmp/example/work/files","name":"kept"}', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, 0, NULL, 0, NULL, NULL, 0, 0, 0, 0, NULL, NULL),
	(46, 'run_c0606392686087d36639', 'released', 'inventory.scan', 'orchestrator.inventory/inventory.scan', 'workflow', NULL, NULL, NULL, NULL, 'open', 2, 2, 0, NULL, NULL, NULL, 'resume', NULL, '36569f20af5208e2d86f5305c68bf32e188abcef04afbee1c3c1898a9e37e046', 'example', 1, 0, '93168dad953a642c57cd2e74a297cc8e', 1798696556.6595461, NULL, NULL, '{"folder":"/tmp/example/work/photos","name":"photos"}', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, 0, NULL, 0, NULL, NULL, 0, 0, 0, 0, NULL, NULL),
	(47, 'run_3352e8b50389e6ce26fe', 'released', 'agent.request', 'orchestrator.agent/agent.request', 'workflow', NULL, NULL, NULL, NULL, 'succeeded', 3, 1, 0, NULL, NULL, NULL, 'abandon', NULL, NULL, 'example', 1, 0, 'bef32d4e920f95e04e10a9ef7186678e', 1798696557.0534256, 1798696557.147936, NULL, '{"turn":"msg_958cdb43146ddf85c21d","max_steps":50,"recover":false,"memory":true}', '"Hello."', NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, 0, NULL, 0, NULL, NULL, 0, 0, 0, 0, NULL, NULL),
	(48, 'run_80ba0d5bed852744ee55', 'released', 'agent.request', 'orchestrator.agent/agent.request', 'workflow', NULL, NULL, NULL, NULL, 'open', 5, 3, 0, NULL, 'abandoned', 'the process that ran it stopped early, and no other may go on with it', 'abandon', NULL, NULL, 'example', 1, 0, '397e716344d0f9070088275325b99e02', 1798696557.4093637, NULL, NULL, '{"turn":"msg_3a0c18b8810331bf7fdd","max_steps":50,"recover":false,"memory":true}', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, 0, NULL, 0, NULL, NULL, 0, 0, 0, 0, NULL, NULL),
	(49, 'run_a8898405e9b0325775fb', 'released', 'attend', 'released/attend', 'workflow', NULL, NULL, NULL, NULL, 'open', 1, 2, 0, NULL, NULL, NULL, 'resume', 16, '9f5f6b25b434827b1d85014ccc4070072fa308db4da0feb062a6ea402bf549b8', 'example', 0, 0, 'cea3878a334b240469d159ff840b6434', 1798696557.90868, NULL, NULL, '{}', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, 0, NULL, 0, NULL, NULL, 0, 0, 0, 0, NULL, NULL),
	(50, 'run_895dc3039b5312763b9d', 'released', 'story', 'released/story', 'workflow', NULL, NULL, NULL, NULL, 'open', 4, 5, 0, NULL, NULL, NULL, 'resume', 17, '2ec89743e3bfbdb2908872662f217c3c9a42e7f060e7bd2763cb0abc2665dcc0', 'example', 0, 0, 'cea3878a334b240469d159ff840b6434', 1798696558.0137095, NULL, NULL, '{}', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, 0, NULL, 0, NULL, NULL, 0, 0, 0, 0, NULL, NULL);
INSERT INTO public.schedule_firings VALUES
	('released released/report cea3878a334b240469d159ff840b6434 UTC 0 0 * * *', 1798675200);
INSERT INTO public.schedules VALUES
	('released released/report cea3878a334b240469d159ff840b6434 UTC 0 0 * * *', 1798610145.462362, 'run_61134c33d08eff5073ac');
INSERT INTO public.shapes VALUES
	(1, 'released/attend', 'd0abcee1a771a0bf'),
	(2, 'released/attend	signals', ''),
	(3, 'released/check_address', '4df9df6b4ead8939'),
	(4, 'released/child', 'dd03e326745ec2b7'),
	(5, 'released/child	signals', ''),
	(6, 'released/count', '130ed95b89c8d52b'),
	(7, 'released/crawl', 'b18ea3f4a1336719'),
	(8, 'released/edit', '55c3d0199a1e362a'),
	(9, 'released/edit	signals', 'e861a81e77403a7b'),
	(10, 'released/fetch', '20b0829a67c6d744'),
	(11, 'released/mail', 'dd03e326745ec2b7'),
	(12, 'released/nap', 'd0abcee1a771a0bf'),
	(13, 'released/note', '265fcbd8921484e2'),
	(14, 'released/orders', 'd99914e063cc82b0'),
	(15, 'released/orders	signals', ''),
	(16, 'released/pay', 'dd03e326745ec2b7'),
	(17, 'released/poll', 'b18ea3f4a1336719'),
	(18, 'released/poll	signals', ''),
	(19, 'released/read', 'a7d12b23442d0919'),
	(20, 'released/report', 'd0abcee1a771a0bf'),
	(21, 'released/reserve', '0ab4068796685f09'),
	(22, 'released/ship', 'a7afe870a1fc393a'),
	(23, 'released/story', '14ff84cfcb966e10'),
	(24, 'released/tick', 'eec89e573dcc1788'),
	(25, 'released/update', '98aecfd64f067f8d'),
	(26, 'orchestrator.agent.queued/agent.request', '3061da932170e549'),
	(27, 'orchestrator.agent/agent.ask_user', 'dd781a1cb77c2c4e'),
	(28, 'orchestrator.agent/agent.begin', 'ed1fc3253c622293'),
	(29, 'orchestrator.agent/agent.chat_recovery', 'dd781a1cb77c2c4e'),
	(30, 'orchestrator.agent/agent.cite', 'dd781a1cb77c2c4e'),
	(31, 'orchestrator.agent/agent.create_note', 'e87f9a81672bab3f'),
	(32, 'orchestrator.agent/agent.finish', '8b686a32f659c2aa'),
	(33, 'orchestrator.agent/agent.fold_tokens', 'd0abcee1a771a0bf'),
	(34, 'orchestrator.agent/agent.goal.activity_add', 'dd781a1cb77c2c4e'),
	(35, 'orchestrator.agent/agent.goal.activity_close', 'dd781a1cb77c2c4e'),
	(36, 'orchestrator.agent/agent.goal.check', 'b5e614e1f9c310cb'),
	(37, 'orchestrator.agent/agent.goal.record', 'b02489a19507bd65'),
	(38, 'orchestrator.agent/agent.goal.review', 'b0258e42689b5b96'),
	(39, 'orchestrator.agent/agent.list_files', 'dd781a1cb77c2c4e'),
	(40, 'orchestrator.agent/agent.mcp_effect', 'e68ba3a558f449a1'),
	(41, 'orchestrator.agent/agent.mcp_read', 'e68ba3a558f449a1'),
	(42, 'orchestrator.agent/agent.memory_save', 'dd781a1cb77c2c4e'),
	(43, 'orchestrator.agent/agent.model', '3881d8839e6dd4be'),
	(44, 'orchestrator.agent/agent.notebook_write', 'dd781a1cb77c2c4e'),
	(45, 'orchestrator.agent/agent.prepare', 'a5267359a14d7193'),
	(46, 'orchestrator.agent/agent.read_file', 'dd781a1cb77c2c4e'),
	(47, 'orchestrator.agent/agent.read_manual', 'dd781a1cb77c2c4e'),
	(48, 'orchestrator.agent/agent.read_result', 'dd781a1cb77c2c4e'),
	(49, 'orchestrator.agent/agent.record', 'c26f170ae62add89'),
	(50, 'orchestrator.agent/agent.request', 'ef0340d4cce941be'),
	(51, 'orchestrator.agent/agent.search_documents', 'dd781a1cb77c2c4e'),
	(52, 'orchestrator.agent/agent.verdict', 'c9f9281fe1776ec7'),
	(53, 'orchestrator.agent:second.default/agent.ask_user', 'dd781a1cb77c2c4e'),
	(54, 'orchestrator.agent:second.default/agent.begin', 'ed1fc3253c622293'),
	(55, 'orchestrator.agent:second.default/agent.chat_recovery', 'dd781a1cb77c2c4e'),
	(56, 'orchestrator.agent:second.default/agent.cite', 'dd781a1cb77c2c4e'),
	(57, 'orchestrator.agent:second.default/agent.create_note', 'e87f9a81672bab3f'),
	(58, 'orchestrator.agent:second.default/agent.finish', '8b686a32f659c2aa'),
	(59, 'orchestrator.agent:second.default/agent.fold_tokens', 'd0abcee1a771a0bf'),
	(60, 'orchestrator.agent:second.default/agent.goal.activity_add', 'dd781a1cb77c2c4e'),
	(61, 'orchestrator.agent:second.default/agent.goal.activity_close', 'dd781a1cb77c2c4e'),
	(62, 'orchestrator.agent:second.default/agent.goal.check', 'b5e614e1f9c310cb'),
	(63, 'orchestrator.agent:second.default/agent.goal.record', 'b02489a19507bd65'),
	(64, 'orchestrator.agent:second.default/agent.goal.review', 'b0258e42689b5b96'),
	(65, 'orchestrator.agent:second.default/agent.list_files', 'dd781a1cb77c2c4e'),
	(66, 'orchestrator.agent:second.default/agent.mcp_effect', 'e68ba3a558f449a1'),
	(67, 'orchestrator.agent:second.default/agent.mcp_read', 'e68ba3a558f449a1'),
	(68, 'orchestrator.agent:second.default/agent.memory_save', 'dd781a1cb77c2c4e'),
	(69, 'orchestrator.agent:second.default/agent.model', '3881d8839e6dd4be'),
	(70, 'orchestrator.agent:second.default/agent.notebook_write', 'dd781a1cb77c2c4e'),
	(71, 'orchestrator.agent:second.default/agent.prepare', 'a5267359a14d7193'),
	(72, 'orchestrator.agent:second.default/agent.read_file', 'dd781a1cb77c2c4e'),
	(73, 'orchestrator.agent:second.default/agent.read_manual', 'dd781a1cb77c2c4e'),
	(74, 'orchestrator.agent:second.default/agent.read_result', 'dd781a1cb77c2c4e'),
	(75, 'orchestrator.agent:second.default/agent.record', 'c26f170ae62add89'),
	(76, 'orchestrator.agent:second.default/agent.request', '3061da932170e549'),
	(77, 'orchestrator.agent:second.default/agent.search_documents', 'dd781a1cb77c2c4e'),
	(78, 'orchestrator.agent:second.default/agent.verdict', 'c9f9281fe1776ec7'),
	(79, 'second/bill', '6e5a00d20fa0752d'),
	(80, 'second/break_down', '4c8af4c822504fb7'),
	(81, 'second/choose', '9596fbf8bb5d3b72'),
	(82, 'second/choose	signals', ''),
	(83, 'second/chores', '14ff84cfcb966e10'),
	(84, 'second/chores	signals', ''),
	(85, 'second/clerk__function_toolset__<agent>.call_tool', '0d8816787219815b'),
	(86, 'second/clerk__function_toolset__<agent>.validate_args', '0d8816787219815b'),
	(87, 'second/clerk__model.cancel_suspended_response', '0d8816787219815b'),
	(88, 'second/clerk__model.compact_messages', '0d8816787219815b'),
	(89, 'second/clerk__model.count_tokens', '0d8816787219815b'),
	(90, 'second/clerk__model.request', '0d8816787219815b'),
	(91, 'second/clerk__model.request_stream', '0d8816787219815b'),
	(92, 'second/clerk__start', 'c055b5630ca9c460'),
	(93, 'second/converse', 'dd03e326745ec2b7'),
	(94, 'second/credit', '995f83d20eb744b3'),
	(95, 'second/dust', 'd0abcee1a771a0bf'),
	(96, 'second/hurry', 'd0abcee1a771a0bf'),
	(97, 'second/hurry	signals', ''),
	(98, 'second/invoice', 'dd03e326745ec2b7'),
	(99, 'second/invoice	signals', ''),
	(100, 'second/launch', 'dd03e326745ec2b7'),
	(101, 'second/launch	signals', ''),
	(102, 'second/listen', 'dd03e326745ec2b7'),
	(103, 'second/listen	signals', ''),
	(104, 'second/look_up', '77c8b89306e27340'),
	(105, 'second/page', '4fe104972c930037'),
	(106, 'second/refund', '77c8b89306e27340'),
	(107, 'second/say', '08492156762c7723'),
	(108, 'second/serve', 'de01727280269168'),
	(109, 'second/serve	signals', ''),
	(110, 'second/tally', 'db01492a471f1a96'),
	(111, 'second/tally	signals', ''),
	(112, 'second/visit', 'b0ea284165eb92aa'),
	(113, 'orchestrator.shell.idempotent/exec', '4b39053babaa50ee'),
	(114, 'orchestrator.shell.idempotent_line/exec', '6405224960cf81cb'),
	(115, 'orchestrator.shell.line/exec', '6405224960cf81cb'),
	(116, 'orchestrator.shell/exec', '4b39053babaa50ee'),
	(117, 'orchestrator.shell/exec_each', '8c6a3420db8bf762'),
	(118, 'orchestrator.shell/exec_forget_variables', 'd0abcee1a771a0bf'),
	(119, 'orchestrator.inventory/inventory.acquire', '3577b9fc0b8d5d93'),
	(120, 'orchestrator.inventory/inventory.compare', 'bdcb19a2ebc96d69'),
	(121, 'orchestrator.inventory/inventory.interpret', 'cb806f62711ae482'),
	(122, 'orchestrator.inventory/inventory.open', 'f231a9c2b8b24340'),
	(123, 'orchestrator.inventory/inventory.scan', '75b90b7d8df222bd'),
	(124, 'orchestrator.inventory/inventory.verify', '6cac3255b952e633'),
	(125, 'orchestrator.agent:released.default/agent.ask_user', 'dd781a1cb77c2c4e'),
	(126, 'orchestrator.agent:released.default/agent.begin', 'ed1fc3253c622293'),
	(127, 'orchestrator.agent:released.default/agent.chat_recovery', 'dd781a1cb77c2c4e'),
	(128, 'orchestrator.agent:released.default/agent.cite', 'dd781a1cb77c2c4e'),
	(129, 'orchestrator.agent:released.default/agent.create_note', 'e87f9a81672bab3f'),
	(130, 'orchestrator.agent:released.default/agent.finish', '8b686a32f659c2aa'),
	(131, 'orchestrator.agent:released.default/agent.fold_tokens', 'd0abcee1a771a0bf'),
	(132, 'orchestrator.agent:released.default/agent.goal.activity_add', 'dd781a1cb77c2c4e'),
	(133, 'orchestrator.agent:released.default/agent.goal.activity_close', 'dd781a1cb77c2c4e'),
	(134, 'orchestrator.agent:released.default/agent.goal.check', 'b5e614e1f9c310cb'),
	(135, 'orchestrator.agent:released.default/agent.goal.record', 'b02489a19507bd65'),
	(136, 'orchestrator.agent:released.default/agent.goal.review', 'b0258e42689b5b96'),
	(137, 'orchestrator.agent:released.default/agent.list_files', 'dd781a1cb77c2c4e'),
	(138, 'orchestrator.agent:released.default/agent.mcp_effect', 'e68ba3a558f449a1'),
	(139, 'orchestrator.agent:released.default/agent.mcp_read', 'e68ba3a558f449a1'),
	(140, 'orchestrator.agent:released.default/agent.memory_save', 'dd781a1cb77c2c4e'),
	(141, 'orchestrator.agent:released.default/agent.model', '3881d8839e6dd4be'),
	(142, 'orchestrator.agent:released.default/agent.notebook_write', 'dd781a1cb77c2c4e'),
	(143, 'orchestrator.agent:released.default/agent.prepare', 'a5267359a14d7193'),
	(144, 'orchestrator.agent:released.default/agent.read_file', 'dd781a1cb77c2c4e'),
	(145, 'orchestrator.agent:released.default/agent.read_manual', 'dd781a1cb77c2c4e'),
	(146, 'orchestrator.agent:released.default/agent.read_result', 'dd781a1cb77c2c4e'),
	(147, 'orchestrator.agent:released.default/agent.record', 'c26f170ae62add89'),
	(148, 'orchestrator.agent:released.default/agent.request', '3061da932170e549'),
	(149, 'orchestrator.agent:released.default/agent.search_documents', 'dd781a1cb77c2c4e'),
	(150, 'orchestrator.agent:released.default/agent.verdict', 'c9f9281fe1776ec7');
INSERT INTO public.signals VALUES
	(7, 1, 'second', NULL, 'pending', 1798696546.3309522, '2', NULL),
	(7, 2, 'first', 'first', 'set_aside', 1798696546.3456984, '"one"', 'the signal ''first'' is not valid: Input should be a valid integer, unable to parse string as an integer (got str)'),
	(13, 1, 'right', NULL, 'delivered', 1798696547.1276827, '"first"', NULL),
	(14, 1, 'add', 'five', 'delivered', 1798696547.1382263, 'null', NULL),
	(23, 1, 'send', NULL, 'delivered', 1798696547.3257627, 'null', NULL);
INSERT INTO public.slots VALUES
	(27, 'second/serve	"ann"');
INSERT INTO public.starts VALUES
	('released/fetch', 1, 1798696546.3916757),
	('released/fetch', 2, 1798696546.398481),
	('second/visit	"a"', 1, 1798696547.4292917);
INSERT INTO public.steps VALUES
	(1, 1, 'step', 'released/check_address', NULL, 'e86ce346574d249ac691f1da#1', '/0.0/0.0', NULL, 'failed', 1, 1798696545.5608091, 1798696545.5790522, '{"day":"failed","who":"ann","trouble":"fails"}', '{"type": "OSError", "message": "the address service is down", "traceback": "Traceback (most recent call last):\n  File \"/tmp/example/work/jobs.py\", line 81, in check_address\n    raise OSError(\"the address service is down\")\nOSError: the address service is down\n"}', 0, NULL, NULL, NULL),
	(1, 3, 'step', 'released/check_address', NULL, '869cf26bcbe4bcda776b03eb#1', '/0.0/0.2', NULL, 'succeeded', 2, 1798696545.611704, 1798696545.6230917, '{"day":"failed","who":"cy","trouble":null}', 'null', 0, NULL, NULL, NULL),
	(3, 1, 'step', 'released/report', NULL, '', '', NULL, 'succeeded', 1, 1798696545.5415013, 1798696545.6484787, '{}', 'null', NULL, NULL, NULL, NULL),
	(1, 4, 'effect', 'released/reserve', NULL, '5bc668c1e64168a2c76aa0ed#1', '/0.0/0.2', NULL, 'succeeded', 3, 1798696545.646347, 1798696545.6661572, '{"day":"failed"}', '1', 3, NULL, NULL, NULL),
	(2, 3, 'step', 'released/check_address', NULL, 'c68f45af32b419f194ea3c32#1', '/0.0/0.2', NULL, 'succeeded', 2, 1798696545.6621683, 1798696545.6715112, '{"day":"reopened","who":"cy","trouble":null}', 'null', 0, NULL, NULL, NULL),
	(4, 1, 'step', 'released/check_address', NULL, 'd8eb580a097888521a50a897#1', '/0.0/0.0', NULL, 'succeeded', 1, 1798696545.670441, 1798696545.7000136, '{"day":"resumed","who":"ann","trouble":null}', 'null', 0, NULL, NULL, NULL),
	(1, 5, 'step', 'released/ship', NULL, 'e9d23519044588a9551018de#1', '/0.0/0.2', NULL, 'succeeded', 4, 1798696545.6884336, 1798696545.7000136, '{"day":"failed","who":"cy","number":1}', 'null', 4, NULL, NULL, NULL),
	(1, 2, 'step', 'released/check_address', NULL, '6315ef5e498550472a1eb8f2#1', '/0.0/0.1', NULL, 'succeeded', 5, 1798696545.5608091, 1798696545.7025223, '{"day":"failed","who":"bob","trouble":"slow"}', 'null', 0, NULL, NULL, NULL),
	(2, 4, 'effect', 'released/reserve', NULL, '046a2ac562941c73efc742dc#1', '/0.0/0.2', NULL, 'succeeded', 3, 1798696545.6961207, 1798696545.7232006, '{"day":"reopened"}', '1', 3, NULL, NULL, NULL),
	(4, 2, 'step', 'released/check_address', NULL, '500f19500b0097bfb07e6ddd#1', '/0.0/0.1', NULL, 'succeeded', 2, 1798696545.670441, 1798696545.7402208, '{"day":"resumed","who":"bob","trouble":null}', 'null', 0, NULL, NULL, NULL),
	(2, 5, 'step', 'released/ship', NULL, 'f95083283bc154bde1c9776d#1', '/0.0/0.2', NULL, 'succeeded', 4, 1798696545.743882, 1798696545.7579608, '{"day":"reopened","who":"cy","number":1}', 'null', 4, NULL, NULL, NULL),
	(2, 2, 'step', 'released/check_address', NULL, '978907900bc6cab21294b219#1', '/0.0/0.1', NULL, 'succeeded', 5, 1798696545.5965447, 1798696545.7634735, '{"day":"reopened","who":"bob","trouble":"slow"}', 'null', 0, NULL, NULL, NULL),
	(1, 6, 'effect', 'released/reserve', NULL, '5bc668c1e64168a2c76aa0ed#2', '/0.0/0.1', NULL, 'succeeded', 6, 1798696545.7583573, 1798696545.7734678, '{"day":"failed"}', '2', 2, NULL, NULL, NULL),
	(1, 7, 'step', 'released/ship', NULL, '6342e7d19a0518dc752d4267#1', '/0.0/0.1', NULL, 'succeeded', 7, 1798696545.798285, 1798696545.8059552, '{"day":"failed","who":"bob","number":2}', 'null', 6, NULL, NULL, NULL),
	(2, 6, 'effect', 'released/reserve', NULL, '046a2ac562941c73efc742dc#2', '/0.0/0.1', NULL, 'succeeded', 6, 1798696545.780599, 1798696545.8125186, '{"day":"reopened"}', '2', 2, NULL, NULL, NULL),
	(1, 8, 'step', 'released/check_address', NULL, '01a26402c23740e6e16767e3#1', '/0.1/0.0', NULL, 'succeeded', 8, 1798696545.8126965, 1798696545.826357, '{"day":"failed","who":"di","trouble":null}', 'null', 0, NULL, NULL, NULL),
	(1, 9, 'step', 'released/check_address', NULL, '87fa2fde7e5b3f32821f2235#1', '/0.1/0.1', NULL, 'succeeded', 9, 1798696545.8126965, 1798696545.8384366, '{"day":"failed","who":"ed","trouble":null}', 'null', 0, NULL, NULL, NULL),
	(4, 3, 'effect', 'released/reserve', NULL, '7b7f67058c65f209a5495c20#1', '/0.0/0.0', NULL, 'succeeded', 3, 1798696545.7479687, 1798696545.8527486, '{"day":"resumed"}', '1', 1, NULL, NULL, NULL),
	(2, 7, 'step', 'released/ship', NULL, 'e655ac6fca51fef315423112#1', '/0.0/0.1', NULL, 'succeeded', 7, 1798696545.8428948, 1798696545.8600423, '{"day":"reopened","who":"bob","number":2}', 'null', 6, NULL, NULL, NULL),
	(4, 5, 'step', 'released/ship', NULL, '5fdc330ac2c5ff54b6c74d45#1', '/0.0/0.0', NULL, 'succeeded', 4, 1798696545.8686068, 1798696545.8780267, '{"day":"resumed","who":"ann","number":1}', 'null', 3, NULL, NULL, NULL),
	(1, 10, 'effect', 'released/reserve', NULL, '5bc668c1e64168a2c76aa0ed#3', '/0.1/0.0', NULL, 'succeeded', 10, 1798696545.8481286, 1798696545.875585, '{"day":"failed"}', '3', 8, NULL, NULL, NULL),
	(2, 8, 'step', 'released/check_address', NULL, 'fe9cf6f08c92e22460eaacbc#1', '/0.1/0.0', NULL, 'succeeded', 8, 1798696545.8605483, 1798696545.8895526, '{"day":"reopened","who":"di","trouble":null}', 'null', 0, NULL, NULL, NULL),
	(1, 11, 'effect', 'released/reserve', NULL, '5bc668c1e64168a2c76aa0ed#4', '/0.1/0.1', NULL, 'succeeded', 11, 1798696545.8694785, 1798696545.8963146, '{"day":"failed"}', '4', 9, NULL, NULL, NULL),
	(1, 12, 'step', 'released/ship', NULL, '3be6f5e000f2ad2456a54e0b#1', '/0.1/0.0', NULL, 'succeeded', 12, 1798696545.8882346, 1798696545.8987856, '{"day":"failed","who":"di","number":3}', 'null', 10, NULL, NULL, NULL),
	(2, 9, 'step', 'released/check_address', NULL, 'd3810fa3d93191a3c74509af#1', '/0.1/0.1', NULL, 'succeeded', 9, 1798696545.8605483, 1798696545.8987856, '{"day":"reopened","who":"ed","trouble":null}', 'null', 0, NULL, NULL, NULL),
	(2, 10, 'effect', 'released/reserve', NULL, '046a2ac562941c73efc742dc#3', '/0.1/0.0', NULL, 'succeeded', 10, 1798696545.9020705, 1798696545.9081683, '{"day":"reopened"}', '3', 8, NULL, NULL, NULL),
	(1, 13, 'step', 'released/ship', NULL, 'd7c899cf1a2fcbd70125dbf3#1', '/0.1/0.1', NULL, 'succeeded', 13, 1798696545.9104514, 1798696545.9367962, '{"day":"failed","who":"ed","number":4}', 'null', 11, NULL, NULL, NULL),
	(2, 11, 'effect', 'released/reserve', NULL, '046a2ac562941c73efc742dc#4', '/0.1/0.1', NULL, 'succeeded', 11, 1798696545.9242206, 1798696545.9475827, '{"day":"reopened"}', '4', 9, NULL, NULL, NULL),
	(4, 6, 'step', 'released/check_address', NULL, '8ecdd790d54cb74ccb43a1f6#1', '/0.0/0.2', NULL, 'succeeded', 5, 1798696545.9411864, 1798696545.9739907, '{"day":"resumed","who":"cy","trouble":null}', 'null', 0, NULL, NULL, NULL),
	(2, 12, 'step', 'released/ship', NULL, 'a364bb682d64bab494f5e5b8#1', '/0.1/0.0', NULL, 'succeeded', 12, 1798696545.9579978, 1798696545.9739907, '{"day":"reopened","who":"di","number":3}', 'null', 10, NULL, NULL, NULL),
	(2, 13, 'step', 'released/ship', NULL, '77d4c94fe08f22c5122c45a7#1', '/0.1/0.1', NULL, 'succeeded', 13, 1798696545.9579978, 1798696545.981858, '{"day":"reopened","who":"ed","number":4}', 'null', 11, NULL, NULL, NULL),
	(4, 4, 'effect', 'released/reserve', NULL, '7b7f67058c65f209a5495c20#2', '/0.0/0.1', NULL, 'succeeded', 6, 1798696545.7820673, 1798696545.9829555, '{"day":"resumed"}', '2', 2, NULL, NULL, NULL),
	(4, 7, 'effect', 'released/reserve', NULL, '7b7f67058c65f209a5495c20#3', '/0.0/0.2', NULL, 'succeeded', 7, 1798696545.9918747, 1798696546.0127654, '{"day":"resumed"}', '3', 6, NULL, NULL, NULL),
	(4, 8, 'step', 'released/ship', NULL, 'ebf583e33e4aa06fd93e23d3#1', '/0.0/0.1', NULL, 'succeeded', 8, 1798696546.0144293, 1798696546.0288002, '{"day":"resumed","who":"bob","number":2}', 'null', 4, NULL, NULL, NULL),
	(4, 9, 'step', 'released/ship', NULL, 'c51bf65f1ed926c0c28bf9a8#1', '/0.0/0.2', NULL, 'succeeded', 9, 1798696546.0369582, 1798696546.0392778, '{"day":"resumed","who":"cy","number":3}', 'null', 7, NULL, NULL, NULL),
	(4, 11, 'step', 'released/check_address', NULL, 'c1b281d623b7ac5fc5a122ca#1', '/0.1/0.1', NULL, 'succeeded', 11, 1798696546.03957, 1798696546.0552895, '{"day":"resumed","who":"ed","trouble":null}', 'null', 0, NULL, NULL, NULL),
	(4, 14, 'effect', 'released/reserve', NULL, '7b7f67058c65f209a5495c20#5', '/0.1/0.0', NULL, 'succeeded', 17, 1798696546.1792302, 1798696546.1848264, '{"day":"resumed"}', '5', 10, NULL, NULL, NULL),
	(4, 12, 'effect', 'released/reserve', NULL, '7b7f67058c65f209a5495c20#4', '/0.1/0.1', NULL, 'succeeded', 12, 1798696546.0684328, 1798696546.0751884, '{"day":"resumed"}', '4', 11, NULL, NULL, NULL),
	(4, 13, 'step', 'released/ship', NULL, '06c375e0ef78ebe8811ac3fc#1', '/0.1/0.1', NULL, 'succeeded', 13, 1798696546.0829208, 1798696546.0879617, '{"day":"resumed","who":"ed","number":4}', 'null', 12, NULL, NULL, NULL),
	(4, 10, 'step', 'released/check_address', NULL, '1c819347428a87b7a54d1d3a#1', '/0.1/0.0', 'optional', 'succeeded', 16, 1798696546.03957, 1798696546.1790376, '{"day":"resumed","who":"di","trouble":"fails"}', 'null', 0, NULL, NULL, NULL),
	(5, 1, 'effect', 'released/update', NULL, '421307015380fcc988b055c0#1', '', NULL, 'succeeded', 1, 1798696546.2328703, 1798696546.2403207, '{"patch":{"$":"noted","v":{"name":"given","address":null},"notes":{"unset":["address"]}}}', '{"$":"noted","v":{"name":"given","address":null},"notes":{"unset":["address"]}}', 0, NULL, NULL, NULL),
	(5, 2, 'effect', 'released/update', NULL, '4cb1cbb257988abe6d1b3926#1', '', NULL, 'succeeded', 2, 1798696546.2476118, 1798696546.2501676, '{"patch":{"$":"noted","v":{"name":"made","address":null},"notes":{"unset":["address"]}}}', '{"$":"noted","v":{"name":"made","address":null},"notes":{"unset":["address"]}}', 1, NULL, NULL, NULL),
	(5, 3, 'effect', 'released/update', NULL, 'f8f3064f76cbbdd86f1d487e#1', '', NULL, 'succeeded', 3, 1798696546.2574499, 1798696546.2605178, '{"patch":{"$":"noted","v":{"name":"returned","address":null},"notes":{"unset":["address"]}}}', '{"$":"noted","v":{"name":"returned","address":null},"notes":{"unset":["address"]}}', 2, NULL, NULL, NULL),
	(5, 4, 'signal', '/signal close', NULL, '0af02f637ae0fe778d4086c1#1', '', NULL, 'open', NULL, 1798696546.273733, NULL, '{}', NULL, 3, NULL, NULL, NULL),
	(7, 1, 'signal', '/signal first', NULL, '4c4481418df48c1274acb587#1', '', NULL, 'open', NULL, 1798696546.34132, NULL, '{}', NULL, 0, NULL, NULL, NULL),
	(2, 1, 'step', 'released/check_address', NULL, '31a8b49f5b93d6ebb32865ce#1', '/0.0/0.0', 'optional', 'open', NULL, 1798696545.5965447, NULL, '{"day":"reopened","who":"ann","trouble":"fails"}', NULL, 0, NULL, NULL, NULL),
	(17, 1, 'step', 'second/page', NULL, '', '', NULL, 'succeeded', 1, 1798696547.184312, 1798696547.233248, '{"item":{"id":"att_7e0385f451f7e4fe1660","kind":"failed","summary":"orders failed: OSError: the address service is down","since":{"$":"datetime","v":"2026-12-31T05:55:45.957175+00:00"},"run":"run_e7829dce93e1ddf4f706","operation":null,"inventory":null,"next":["orchestrator resume run_e7829dce93e1ddf4f706","orchestrator attention dismiss att_7e0385f451f7e4fe1660"]}}', 'null', NULL, NULL, NULL, NULL),
	(18, 1, 'step', 'second/page', NULL, '', '', NULL, 'succeeded', 1, 1798696547.184312, 1798696547.23786, '{"item":{"$":"large","v":"fc822c45f9a764d0f0f8bcfdaa84a3b3e6b2884e92a1f0b1bcae4e1d46dd8536"}}', 'null', NULL, NULL, NULL, NULL),
	(19, 1, 'step', 'second/page', NULL, '', '', NULL, 'succeeded', 1, 1798696547.184312, 1798696547.2501686, '{"item":{"id":"att_fd4352051896121e1df8","kind":"uncertain","summary":"nobody knows whether mail happened: it has no reconciler","since":{"$":"datetime","v":"2026-12-31T05:55:46.649186+00:00"},"run":"run_82e4566cd04f8af5d06c","operation":"op_dc4f0be94e7b96aeb1fb","inventory":null,"next":["orchestrator resolve op_dc4f0be94e7b96aeb1fb --applied [--result JSON] --attempt 1","orchestrator resolve op_dc4f0be94e7b96aeb1fb --not-applied --attempt 1"]}}', 'null', NULL, NULL, NULL, NULL),
	(20, 1, 'step', 'second/page', NULL, '', '', NULL, 'succeeded', 1, 1798696547.184312, 1798696547.2501686, '{"item":{"id":"att_f177285dd3783b14b7d2","kind":"failed","summary":"count failed: OSError: try later","since":{"$":"datetime","v":"2026-12-31T05:55:46.883394+00:00"},"run":"run_9e0f1a2041df5bf423ca","operation":null,"inventory":null,"next":["orchestrator resume run_9e0f1a2041df5bf423ca","orchestrator attention dismiss att_f177285dd3783b14b7d2"]}}', 'null', NULL, NULL, NULL, NULL),
	(4, 15, 'step', 'released/ship', NULL, '1321048b75833a8f2939cc24#1', '/0.1/0.0', NULL, 'succeeded', 18, 1798696546.1923707, 1798696546.1959047, '{"day":"resumed","who":"di","number":5}', 'null', 14, NULL, NULL, NULL),
	(4, 16, 'signal', '/signal close', NULL, '0af02f637ae0fe778d4086c1#1', '', NULL, 'open', NULL, 1798696546.1978073, NULL, '{}', NULL, 15, NULL, NULL, NULL),
	(8, 1, 'step', 'released/fetch', NULL, 'd783e34c2f86b8dbdb9ba227#1', '', NULL, 'succeeded', 1, 1798696546.3916757, 1798696546.3981044, '{"page":0}', '0', 0, NULL, NULL, NULL),
	(8, 2, 'step', 'released/fetch', NULL, '389fb1c2a2ddef06b09c07e3#1', '', NULL, 'succeeded', 2, 1798696546.398481, 1798696546.405333, '{"page":1}', '1', 1, NULL, NULL, NULL),
	(8, 3, 'step', 'released/fetch', NULL, 'ae6f9fdedcb2f59f2b1ae9ee#1', '', NULL, 'open', NULL, 1798696546.4055064, NULL, '{"page":2}', NULL, 2, NULL, NULL, NULL),
	(9, 1, 'effect', 'released/pay', NULL, '', '', NULL, 'open', NULL, 1798696546.4142175, NULL, '{}', NULL, NULL, NULL, NULL, NULL),
	(16, 1, 'value', '/publish phase', NULL, '58881dc57a4988bee81dcf5f#1', '', NULL, 'succeeded', 1, 1798696547.2024994, 1798696547.2024994, '{"value":"listening"}', 'null', 0, NULL, NULL, NULL),
	(16, 2, 'signal', '/signal word', NULL, '2de19831d8641cd713159618#1', '', NULL, 'open', NULL, 1798696547.223556, NULL, '{}', NULL, 1, NULL, NULL, NULL),
	(21, 1, 'step', 'second/say', NULL, '', '', NULL, 'open', NULL, 1798696547.259409, NULL, '{"text":"after the word"}', NULL, NULL, NULL, NULL, NULL),
	(23, 1, 'step', 'second/say', NULL, '92eeb8c8162bb85705dffbcb#1', '', NULL, 'succeeded', 2, 1798696547.32774, 1798696547.3361232, '{"text":"draft"}', '"draft"', 0, NULL, NULL, NULL),
	(23, 2, 'step', 'second/say', 'render', '082e40a107f7fc570f76dcd6#1', '', NULL, 'succeeded', 3, 1798696547.3362837, 1798696547.3386018, '{"text":"render"}', '"render"', 1, NULL, NULL, NULL),
	(23, 3, 'signal', '/signal send', NULL, 'd539c435ffaf426817a07412#1', '', NULL, 'succeeded', 4, 1798696547.3397365, 1798696547.3397365, '{}', 'null', 2, NULL, 1, NULL),
	(23, 4, 'effect', 'second/bill', NULL, 'ce962a73612c4422aab2ac1f#1', '', NULL, 'succeeded', 5, 1798696547.3460677, 1798696547.347773, '{"cents":900}', '"1f389c6dbab87d67c4ad7078761b893f"', 3, NULL, NULL, NULL),
	(24, 1, 'step', 'second/say', NULL, '92eeb8c8162bb85705dffbcb#1', '', NULL, 'succeeded', 2, 1798696547.32774, 1798696547.3361232, '{"text":"draft"}', '"draft"', 0, NULL, NULL, 'run_2ca7ba745ef591a056e2'),
	(32, 1, 'step', 'second/page', NULL, '', '', NULL, 'succeeded', 1, 1798696549.3585882, 1798696549.3668666, '{"item":{"id":"att_b57c5967df85342cc0f2","kind":"failed","summary":"break_down failed: ValueError: the boiler is broken","since":{"$":"datetime","v":"2026-12-31T05:55:47.486990+00:00"},"run":"run_8d2b917b6f790b2eae7f","operation":null,"inventory":null,"next":["orchestrator resume run_8d2b917b6f790b2eae7f","orchestrator attention dismiss att_b57c5967df85342cc0f2"]}}', 'null', NULL, NULL, NULL, NULL),
	(33, 1, 'step', 'second/page', NULL, '', '', NULL, 'succeeded', 1, 1798696549.3585882, 1798696549.3668666, '{"item":{"id":"att_fc183bf45bf9d5614ffb","kind":"failed","summary":"break_down failed: ValueError: the lift is broken","since":{"$":"datetime","v":"2026-12-31T05:55:47.491502+00:00"},"run":"run_bddac3a7f4e557fe86f5","operation":null,"inventory":null,"next":["orchestrator resume run_bddac3a7f4e557fe86f5","orchestrator attention dismiss att_fc183bf45bf9d5614ffb"]}}', 'null', NULL, NULL, NULL, NULL),
	(34, 3, 'step', 'second/clerk__start', NULL, 'c1151a37238e9a1d5ec20ec0#1', '', NULL, 'succeeded', 3, 1798696549.5381672, 1798696549.5483358, '{"prompt":"What is order 17?","deps":null}', '"78dd066a-f90c-4cd9-975f-279747345ef2"', 1, NULL, NULL, NULL),
	(35, 2, 'step', 'orchestrator.agent:second.default/agent.goal.check', 'goal first', 'f02314889312d531e8952b1b#1', '', NULL, 'succeeded', 3, 1798696549.7309856, 1798696549.7424102, '{"turn":"msg_30ed46c7233ca939e493"}', '{"findings":[{"criterion":"crit_9d7d45c0e056b3f1254a","met":false,"reason":"no operation of it has been confirmed since the goal was set"}],"steps":[]}', 1, NULL, NULL, NULL),
	(35, 3, 'step', 'orchestrator.agent:second.default/agent.model', NULL, '1d6485948245debf2e5c172f#1', '', NULL, 'succeeded', 4, 1798696549.7437098, 1798696549.7816844, '{"turn":"msg_30ed46c7233ca939e493","position":1}', '{"calls":[[0,"refund"]],"answer":null,"has_goal":false}', 2, NULL, NULL, NULL),
	(35, 4, 'step', 'orchestrator.agent:second.default/agent.prepare', NULL, 'e9f13293c738079388a88186#1', '', NULL, 'succeeded', 5, 1798696549.782226, 1798696549.7980473, '{"turn":"msg_30ed46c7233ca939e493","position":1,"slot":0}', '{"identity":"step:refund","kind":"effect","arguments":{},"approval":"call_109c8776068f74c2ee6f"}', 3, NULL, NULL, NULL),
	(35, 5, 'signal', '/signal /approval call_109c8776068f74c2ee6f', NULL, '713ef275ee70738c6cef3a5e#1', '', NULL, 'open', NULL, 1798696549.7994776, NULL, '{}', NULL, 4, NULL, NULL, NULL),
	(37, 1, 'step', 'second/page', NULL, '', '', NULL, 'open', NULL, 1798696549.8639433, NULL, '{"item":{"id":"att_4cc0180feb8d54c033c3","kind":"approval","summary":"refund waits for approval in the chat ticket","since":{"$":"datetime","v":"2026-12-31T05:55:49.790499+00:00"},"run":"run_3ca124bbea97a03b6786","operation":null,"inventory":null,"next":["orchestrator approve run_3ca124bbea97a03b6786 --call call_109c8776068f74c2ee6f","orchestrator deny run_3ca124bbea97a03b6786 --call call_109c8776068f74c2ee6f","orchestrator show run_3ca124bbea97a03b6786"]}}', NULL, NULL, NULL, NULL, NULL),
	(6, 1, 'step', 'released/tick', NULL, 'b2a8c5326067b24c2e3f96bc#1', '', NULL, 'succeeded', 1, 1798696546.3010876, 1798696546.3045967, '{"text":"before the sleep"}', 'null', 0, NULL, NULL, NULL),
	(6, 2, 'sleep', '/sleep', NULL, '5f06cebec399cd9d59a3a29c#1', '', NULL, 'open', NULL, 1798696546.3047998, NULL, '{"seconds":43200.0}', NULL, 1, NULL, NULL, NULL),
	(10, 1, 'effect', 'released/mail', NULL, '', '', NULL, 'open', NULL, 1798696546.5806675, NULL, '{}', NULL, NULL, NULL, NULL, NULL),
	(11, 1, 'step', 'released/count', NULL, '', '', NULL, 'failed', 1, 1798696546.8174467, 1798696546.883394, '{}', '{"type": "OSError", "message": "try later", "traceback": "Traceback (most recent call last):\n  File \"/tmp/example/work/jobs.py\", line 56, in count\n    raise OSError(\"try later\")\nOSError: try later\n"}', NULL, NULL, NULL, NULL),
	(12, 3, 'signal', '/signal door', NULL, 'c6e7bee2e8bac4ab644d6253#2', '/t.2', NULL, 'open', NULL, 1798696547.1207087, NULL, '{}', NULL, 0, NULL, NULL, NULL),
	(12, 5, 'sleep', '/timer', NULL, 'b79eb184fc72c1ded1ecd5e0#1', '/t.2', NULL, 'open', NULL, 1798696547.1207087, NULL, '{"seconds":43200.0}', NULL, 0, NULL, NULL, NULL),
	(12, 1, 'step', 'second/say', NULL, 'cd89bd6a737517c397ed3ac8#1', '/t.0', NULL, 'succeeded', 1, 1798696547.1207087, 1798696547.1447566, '{"text":"before the timer"}', '"before the timer"', 0, NULL, NULL, NULL),
	(15, 1, 'child', '/start second/listen', NULL, '9b5c3ea7111cd474523da9cb#1', '', NULL, 'succeeded', 1, 1798696547.1692467, 1798696547.1692467, '{}', '"run_07ebd523fc7ef1ea4389"', 0, NULL, NULL, NULL),
	(12, 4, 'sleep', '/timer', NULL, 'a0f2b8c2871b6ac703b3c08a#1', '/t.1', NULL, 'succeeded', 2, 1798696547.1207087, 1798696547.1779058, '{"seconds":0.01}', 'null', 0, NULL, NULL, NULL),
	(15, 2, 'signal', '/signal close', NULL, '0af02f637ae0fe778d4086c1#1', '', NULL, 'open', NULL, 1798696547.2052765, NULL, '{}', NULL, 1, NULL, NULL, NULL),
	(13, 2, 'signal', '/signal right', NULL, 'bea35dbb46f1ff0a94958f7e#1', '/0.1', NULL, 'succeeded', 2, 1798696547.1433666, 1798696547.2125647, '{}', '"first"', 0, NULL, 1, NULL),
	(12, 2, 'signal', '/signal door', NULL, 'c6e7bee2e8bac4ab644d6253#1', '/t.1', NULL, 'cancelled', 3, 1798696547.1207087, 1798696547.2208703, '{}', NULL, 0, NULL, NULL, NULL),
	(13, 1, 'signal', '/signal left', NULL, '71d730dde42d72635a813816#1', '/0.0', NULL, 'cancelled', 3, 1798696547.1433666, 1798696547.2399044, '{}', NULL, 0, NULL, NULL, NULL),
	(13, 3, 'sleep', '/sleep', NULL, '5f06cebec399cd9d59a3a29c#1', '/1.0', NULL, 'open', NULL, 1798696547.264017, NULL, '{"seconds":43200.0}', NULL, 2, NULL, NULL, NULL),
	(13, 4, 'signal', '/signal left', NULL, '71d730dde42d72635a813816#2', '/1.1', NULL, 'open', NULL, 1798696547.264017, NULL, '{}', NULL, 2, NULL, NULL, NULL),
	(22, 1, 'signal', '/signal never', NULL, '94e2c3107ec2817ae7b88919#1', '', NULL, 'open', NULL, 1798696547.2908785, NULL, '{}', NULL, 0, NULL, NULL, NULL),
	(34, 1, 'step', 'second/clerk__start', NULL, 'c75ac4df7680be1e2356a9e8#1', '', NULL, 'succeeded', 1, 1798696549.492968, 1798696549.494923, '{"prompt":"Good morning","deps":null}', '"0f0cb2f0-6d46-4362-98d4-d68f42c16b43"', 0, NULL, NULL, NULL),
	(34, 5, 'step', 'second/look_up', '78dd066a-f90c-4cd9-975f-279747345ef2 turn 1 look_up 0a42a5db4ea0c08d', '97c8bcf2bf00ceb14e067211#1', '/t.17/t.0', NULL, 'open', NULL, 1798696549.6414547, NULL, '{"order":17}', NULL, 3, NULL, NULL, NULL),
	(14, 2, 'signal', '/signal add', NULL, 'c4ee5b6306b3f8458354b94a#1', '', NULL, 'open', NULL, 1798696547.2770367, NULL, '{}', NULL, 0, NULL, NULL, NULL),
	(24, 2, 'step', 'second/say', 'render', '082e40a107f7fc570f76dcd6#1', '', NULL, 'succeeded', 8, 1798696547.3719168, 1798696547.3793185, '{"text":"render"}', '"render"', 1, NULL, NULL, NULL),
	(24, 3, 'signal', '/signal send', NULL, 'd539c435ffaf426817a07412#1', '', NULL, 'open', NULL, 1798696547.3806121, NULL, '{}', NULL, 2, NULL, NULL, NULL),
	(26, 1, 'step', 'second/visit', NULL, '', '', NULL, 'open', NULL, 1798696547.4148834, NULL, '{"site":"a","page":2}', NULL, NULL, NULL, NULL, NULL),
	(25, 1, 'step', 'second/visit', NULL, '', '', NULL, 'succeeded', 1, 1798696547.4148834, 1798696547.440803, '{"site":"a","page":1}', 'null', NULL, NULL, NULL, NULL),
	(27, 1, 'step', 'second/say', NULL, '25a498ad2cdc2e48b804f2a6#1', '', NULL, 'succeeded', 1, 1798696547.458007, 1798696547.4603095, '{"text":"serve ann 1"}', '"serve ann 1"', 0, NULL, NULL, NULL),
	(27, 2, 'signal', '/signal close', NULL, '0af02f637ae0fe778d4086c1#1', '', NULL, 'open', NULL, 1798696547.4610617, NULL, '{}', NULL, 1, NULL, NULL, NULL),
	(29, 1, 'step', 'second/dust', NULL, '', '', NULL, 'open', NULL, 1798696547.4786055, NULL, '{}', NULL, NULL, NULL, NULL, NULL),
	(30, 1, 'step', 'second/break_down', NULL, '', '', NULL, 'failed', 1, 1798696547.481624, 1798696547.48699, '{"what":"boiler"}', '{"type": "ValueError", "message": "the boiler is broken", "traceback": "Traceback (most recent call last):\n  File \"/tmp/example/work/jobs_2.py\", line 127, in break_down\n    raise ValueError(f\"the {what} is broken\")\nValueError: the boiler is broken\n"}', NULL, NULL, NULL, NULL),
	(31, 1, 'step', 'second/break_down', NULL, '', '', NULL, 'failed', 1, 1798696547.484748, 1798696547.4915016, '{"what":"lift"}', '{"type": "ValueError", "message": "the lift is broken", "traceback": "Traceback (most recent call last):\n  File \"/tmp/example/work/jobs_2.py\", line 127, in break_down\n    raise ValueError(f\"the {what} is broken\")\nValueError: the lift is broken\n"}', NULL, NULL, NULL, NULL),
	(34, 2, 'step', 'second/clerk__model.request', '0f0cb2f0-6d46-4362-98d4-d68f42c16b43 turn 1 default try 1', '12dedcf12a182aab2c388a0a#1', '/t.7', NULL, 'succeeded', 2, 1798696549.5069165, 1798696549.532241, '{"fields":{"model_id":null,"model_settings":null,"attempt":1},"context":{"$":"large","v":"d2cc59f72e6a9aca9f1709201e32b72f57513907876000f42f37e0fb1c98bc30"},"deps":null,"offered":{"$":"large","v":"d362eb6642de1ce717fc9cb3db1bd43f87586487a9c1e93e979cd5db523095be"},"messages":["{\"parts\":[{\"content\":\"Good morning\",\"timestamp\":\"2026-12-31T05:55:49.494923Z\",\"part_kind\":\"user-prompt\"}],\"timestamp\":\"2026-12-31T05:55:49.494923Z\",\"instructions\":null,\"kind\":\"request\",\"run_id\":\"0f0cb2f0-6d46-4362-98d4-d68f42c16b43\",\"conversation_id\":\"e5126e9e-99a4-59ef-a276-baa1d39096e4\",\"metadata\":null,\"state\":\"complete\"}"]}', '{"$":"large","v":"46a9635cb1c7c059ca88b29eaae951327aee2f3e92b9c2b4130de9cd917f918a"}', 1, NULL, NULL, NULL),
	(34, 4, 'step', 'second/clerk__model.request', '78dd066a-f90c-4cd9-975f-279747345ef2 turn 1 default try 1', '7ab132585e0a22cdabcfd52a#1', '/t.16', NULL, 'succeeded', 4, 1798696549.5656695, 1798696549.588399, '{"fields":{"model_id":null,"model_settings":null,"attempt":1},"context":{"$":"large","v":"203ccdb6e152751731cd5a33538926b3ecd196ac3832c7eac265acf27802fe1d"},"deps":null,"offered":{"$":"large","v":"d362eb6642de1ce717fc9cb3db1bd43f87586487a9c1e93e979cd5db523095be"},"messages":[{"$":"large","v":"d3b4bff64da74cdefcd1670cdc3f33be8d0864ced9ae2e21d8fff312bcc40694"}]}', '{"$":"large","v":"45d7eb1e1386230811a32eccd5f51574ddf4fbe9b1130a9554a9717d3476c5f0"}', 3, NULL, NULL, NULL),
	(35, 1, 'step', 'orchestrator.agent:second.default/agent.begin', NULL, '9548280d18630fa5f3aa425c#1', '', NULL, 'succeeded', 2, 1798696549.6925368, 1798696549.7248812, '{"turn":"msg_30ed46c7233ca939e493"}', 'true', 0, NULL, NULL, NULL),
	(12, 6, 'sleep', '/sleep', NULL, '5f06cebec399cd9d59a3a29c#1', '/t.0', NULL, 'open', NULL, 1798696547.1779058, NULL, '{"seconds":43200.0}', NULL, 1, NULL, NULL, NULL),
	(12, 7, 'step', 'second/say', NULL, '95b6e703551a69efe86935fd#1', '/t.1', NULL, 'succeeded', 4, 1798696547.2401931, 1798696547.266457, '{"text":"nobody in 0.01 s"}', '"nobody in 0.01 s"', 2, NULL, NULL, NULL),
	(39, 1, 'effect', 'second/credit', NULL, '', '', NULL, 'open', NULL, 1798696552.0972955, NULL, '{"cents":5}', NULL, NULL, NULL, NULL, NULL),
	(40, 1, 'effect', 'orchestrator.shell.line/exec', 'line 1', '8b51f2fa199f0085159b0ea8#1', '/0.0', NULL, 'succeeded', 1, 1798696554.435621, 1798696554.4926155, '{"line":"a","number":1}', '{"exit_code":0,"output":"/tmp/example/home/commands/a906303dd2c0e3046fde385e41e4b21d/1"}', 0, NULL, NULL, NULL),
	(40, 2, 'effect', 'orchestrator.shell.line/exec', 'line 2', '5bb4144ee594f819adf15226#1', '/0.1', NULL, 'open', NULL, 1798696554.5000637, NULL, '{"line":"b","number":2}', NULL, 0, NULL, NULL, NULL),
	(41, 1, 'step', 'orchestrator.inventory/inventory.open', NULL, '1053a6c191e542d2ce4c7aa9#1', '', NULL, 'succeeded', 1, 1798696554.630356, 1798696554.6392567, '{"folder":"/tmp/example/work/archive","name":"archive","rules":null,"hash":null,"verify":"bytes","interpret":false,"fresh":false,"allow_empty":false}', '"scn_6a37e0c829b7e55d1e81"', 0, NULL, NULL, NULL),
	(41, 2, 'step', 'orchestrator.inventory/inventory.acquire', NULL, '5ad120fdee063d39363facb1#1', '', NULL, 'succeeded', 2, 1798696554.639888, 1798696554.7139487, '{"scan_id":"scn_6a37e0c829b7e55d1e81"}', '{"inventory":"inv_114ff1b8d342f4256376","root":"/tmp/example/work/archive","revision":1,"digest":"b15e3751d1bd196248b63a2fcd05552e5dc20ea47fbf394d200d40018e9136d2","files":3,"bytes":2097172,"unreadable":0,"interpreted":0,"bytes_read":2097172,"interpreted_now":0,"checkpoint":"ckp_e1ba241f9f29539c8d92","resumed_from":null,"generation":8,"notes":[],"suspect":0}', 1, NULL, NULL, NULL),
	(42, 1, 'step', 'orchestrator.inventory/inventory.open', NULL, '1053a6c191e542d2ce4c7aa9#1', '', NULL, 'succeeded', 1, 1798696554.9104297, 1798696554.9279487, '{"folder":"/tmp/example/work/archive","name":"archive","rules":null,"hash":null,"verify":"bytes","interpret":false,"fresh":false,"allow_empty":false}', '"scn_d93e474881af53be61f1"', 0, NULL, NULL, NULL),
	(42, 2, 'step', 'orchestrator.inventory/inventory.acquire', NULL, '3fddd6d7cc0d7962485d5381#1', '', NULL, 'succeeded', 2, 1798696554.925359, 1798696555.0164607, '{"scan_id":"scn_d93e474881af53be61f1"}', '{"inventory":"inv_114ff1b8d342f4256376","root":"/tmp/example/work/archive","revision":2,"digest":"870d1d0dc29067c1dbf3b9b52d4a34af1440899bc717794036657b1c1bef5a61","files":3,"bytes":2097172,"unreadable":0,"interpreted":0,"bytes_read":2097172,"interpreted_now":0,"checkpoint":"ckp_6fc38fe9628768df3f78","resumed_from":null,"generation":9,"notes":[],"suspect":1}', 1, NULL, NULL, NULL),
	(43, 1, 'step', 'orchestrator.inventory/inventory.compare', NULL, 'dc4108a55e6ef0098dc29692#1', '', NULL, 'open', NULL, 1798696555.2627103, NULL, '{"folder":"/tmp/example/work/archive","inventory":"inv_114ff1b8d342f4256376","revision":2,"manifest":null}', NULL, 0, NULL, NULL, NULL),
	(44, 1, 'step', 'orchestrator.inventory/inventory.open', NULL, 'bb5a38faa7332a40a7c9bbe1#1', '', NULL, 'succeeded', 1, 1798696555.989672, 1798696556.0069017, '{"folder":"/tmp/example/work/files","name":"kept","rules":{"exclude":["*.tmp"],"max_size":null,"one_file_system":false},"hash":null,"verify":"bytes","interpret":true,"fresh":false,"allow_empty":false}', '"scn_be4d7cd65bc1a775ddcd"', 0, NULL, NULL, NULL),
	(44, 2, 'step', 'orchestrator.inventory/inventory.acquire', NULL, 'e433e8eb0a02b7fc7a8ad247#1', '', NULL, 'succeeded', 2, 1798696556.0072591, 1798696556.063597, '{"scan_id":"scn_be4d7cd65bc1a775ddcd"}', 'null', 1, NULL, NULL, NULL),
	(44, 3, 'step', 'orchestrator.inventory/inventory.interpret', NULL, 'f9945da80649bfed99e78ef9#1', '', NULL, 'succeeded', 3, 1798696556.0639887, 1798696556.3919926, '{"scan_id":"scn_be4d7cd65bc1a775ddcd"}', '{"inventory":"inv_4926c0346a27b50f6fca","root":"/tmp/example/work/files","revision":1,"digest":"2961ee9a8f55a333f42a5025e727a994b052c18c64f6185062f43adb67e67a4e","files":2,"bytes":25,"unreadable":0,"interpreted":2,"bytes_read":25,"interpreted_now":2,"checkpoint":"ckp_ae8c49c6567f12b31324","resumed_from":null,"generation":11,"notes":[],"suspect":0}', 2, NULL, NULL, NULL),
	(45, 1, 'step', 'orchestrator.inventory/inventory.open', NULL, '6f926d131cfb021a999c6fe5#1', '', NULL, 'succeeded', 1, 1798696556.5684183, 1798696556.5748577, '{"folder":"/tmp/example/work/files","name":"kept","rules":null,"hash":null,"verify":"bytes","interpret":false,"fresh":false,"allow_empty":false}', '"scn_287ac7076bab9a9c0d77"', 0, NULL, NULL, NULL),
	(45, 2, 'step', 'orchestrator.inventory/inventory.acquire', NULL, 'f8021dfc7aaf372721017604#1', '', NULL, 'open', NULL, 1798696556.5751972, NULL, '{"scan_id":"scn_287ac7076bab9a9c0d77"}', NULL, 1, NULL, NULL, NULL),
	(46, 1, 'step', 'orchestrator.inventory/inventory.open', NULL, 'b685649f7f5b3e540ee2d33f#1', '', NULL, 'succeeded', 1, 1798696556.698772, 1798696556.706836, '{"folder":"/tmp/example/work/photos","name":"photos","rules":null,"hash":null,"verify":"bytes","interpret":false,"fresh":false,"allow_empty":false}', '"scn_150a94ee71cd68d4571b"', 0, NULL, NULL, NULL),
	(46, 2, 'step', 'orchestrator.inventory/inventory.acquire', NULL, 'ddc074092cccf524310e1698#1', '', NULL, 'open', NULL, 1798696556.7072892, NULL, '{"scan_id":"scn_150a94ee71cd68d4571b"}', NULL, 1, NULL, NULL, NULL),
	(47, 1, 'step', 'orchestrator.agent/agent.model', NULL, 'a0530031819f509158e5027e#1', '', NULL, 'succeeded', 1, 1798696557.1010695, 1798696557.1476321, '{"turn":"msg_958cdb43146ddf85c21d","position":1}', '{"calls":[],"answer":"Hello.","has_goal":false}', 0, NULL, NULL, NULL),
	(48, 1, 'step', 'orchestrator.agent/agent.model', NULL, 'f7b7202bc9c2e645ccb83f27#1', '', NULL, 'succeeded', 1, 1798696557.4519873, 1798696557.4994152, '{"turn":"msg_3a0c18b8810331bf7fdd","position":1}', '{"calls":[[0,"read_manual"]],"answer":null,"has_goal":false}', 0, NULL, NULL, NULL),
	(48, 2, 'step', 'orchestrator.agent/agent.read_manual', '1.0', '6638f397ce45bbd51dd8c28b#1', '', NULL, 'succeeded', 2, 1798696557.5004063, 1798696557.8092473, '{"turn":"msg_3a0c18b8810331bf7fdd","position":1,"slot":0}', 'true', 1, NULL, NULL, NULL),
	(48, 3, 'step', 'orchestrator.agent/agent.model', NULL, 'c0d372fc0b6c8f67856271b5#1', '', NULL, 'open', NULL, 1798696557.8094833, NULL, '{"turn":"msg_3a0c18b8810331bf7fdd","position":2}', NULL, 2, NULL, NULL, NULL),
	(49, 1, 'step', 'released/tick', NULL, 'c69e11559990881ca0d5f1ed#1', '', NULL, 'succeeded', 1, 1798696557.9412918, 1798696557.9480708, '{"text":"attend"}', 'null', 0, NULL, NULL, NULL),
	(49, 2, 'signal', '/signal close', NULL, '0af02f637ae0fe778d4086c1#1', '', NULL, 'open', NULL, 1798696557.9493387, NULL, '{}', NULL, 1, NULL, NULL, NULL),
	(50, 1, 'step', 'released/read', NULL, 'faa48a6b6c517f9031024a5b#1', '/0.0', NULL, 'succeeded', 1, 1798696558.046324, 1798696558.0820477, '{"page":{"$":"large","v":"d99d7c27be6e7a449555c2285ec1e9f878ba11fd9cbdd9c02bdbfabf70593519"},"weights":{"$":"map","v":{"2":{"$":"float","v":"inf"},"1":0.5}}}', '{"$":"large","v":"d99d7c27be6e7a449555c2285ec1e9f878ba11fd9cbdd9c02bdbfabf70593519"}', 0, NULL, NULL, NULL),
	(50, 2, 'step', 'released/read', 'second', '5286e5fdf3773d4a0d3e6cf9#1', '/0.1', NULL, 'succeeded', 2, 1798696558.046324, 1798696558.0889032, '{"page":{"$":"large","v":"d99d7c27be6e7a449555c2285ec1e9f878ba11fd9cbdd9c02bdbfabf70593519"},"weights":{}}', '{"$":"large","v":"d99d7c27be6e7a449555c2285ec1e9f878ba11fd9cbdd9c02bdbfabf70593519"}', 0, NULL, NULL, NULL),
	(50, 3, 'sleep', '/sleep', NULL, 'c4deb588df9fa3e4f5134f41#1', '', NULL, 'succeeded', 3, 1798696558.1084025, 1798696558.1084025, '{"seconds":0.0}', 'null', 2, NULL, NULL, NULL),
	(50, 4, 'value', '/new_id', NULL, '0d97c999fda78c01f6827e5a#1', '', NULL, 'succeeded', 4, 1798696558.1212347, 1798696558.1212347, '{}', '"253a2ca3-243b-4c90-ab2f-b8d8ae5ba976"', 3, NULL, NULL, NULL),
	(50, 5, 'effect', 'released/note', NULL, '9390350b942ed1d249a891d7#1', '', NULL, 'open', NULL, 1798696558.125987, NULL, '{"title":"253a2ca3-243b-4c90-ab2f-b8d8ae5ba976"}', NULL, 4, NULL, NULL, NULL);
INSERT INTO public.tasks VALUES
	(98, 2, 1, 'step', 'released/check_address', '|released/check_address', 0, 2, 'parked', 'unmatched', NULL, NULL, NULL, NULL, NULL, NULL, 1, 0, 0, 0, NULL, NULL, NULL, 1798696546.4659665),
	(99, 2, 0, 'advance', 'released/orders', '|released/orders', 0, 2, 'ready', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, 0, NULL, NULL, NULL, 1798696546.4659665),
	(86, 6, 0, 'advance', 'released/nap', '|released/nap', 0, 6, 'delayed', 'sleep', 1798739746.3047998, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, 0, NULL, NULL, NULL, 1798696546.3047998),
	(96, 8, 3, 'step', 'released/fetch', '|released/fetch', 0, 8, 'ready', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, 0, 2, NULL, NULL, 1798696546.4055064),
	(97, 9, 1, 'reconcile', 'released/pay', '|?released/pay', 0, 9, 'delayed', 'settle', 1798739746.4304411, NULL, 'nobody knows whether pay happened: it is absent, but a request may still be on its way', NULL, NULL, NULL, 1, 0, 0, 0, NULL, 43199.98336601257, NULL, 1798696546.4470751),
	(100, 10, 1, 'reconcile', 'released/mail', '|?released/mail', 0, 10, 'parked', NULL, NULL, 'uncertain_operation', 'nobody knows whether mail happened: it has no reconciler', NULL, NULL, NULL, 1, 0, 0, 0, NULL, NULL, NULL, 1798696546.6666956),
	(126, 12, 0, 'advance', 'second/chores', '|second/chores', 1, 12, 'delayed', 'sleep', 1798739747.1207087, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, 0, NULL, NULL, NULL, 1798696547.2401931),
	(129, 21, 1, 'step', 'second/say', '|second/say', 0, 21, 'parked', 'prerequisite', NULL, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, 0, NULL, NULL, NULL, 1798696547.259409),
	(130, 13, 0, 'advance', 'second/choose', '|second/choose', 1, 13, 'delayed', 'sleep', 1798739747.264017, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, 0, NULL, NULL, NULL, 1798696547.264017),
	(140, 26, 1, 'step', 'second/visit', '|second/visit', 0, 26, 'parked', 'limit', NULL, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, 0, NULL, NULL, 'second/visit	"a"', 1798696547.4148834),
	(142, 28, 0, 'advance', 'second/serve', '|second/serve', 0, 28, 'parked', 'limit', NULL, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, 0, NULL, NULL, 'second/serve	"ann"', 1798696547.4716837),
	(143, 29, 1, 'step', 'second/dust', '|second/dust', 0, 29, 'ready', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, 0, NULL, NULL, NULL, 1798696547.4786055),
	(150, 34, 5, 'step', 'second/look_up', '|second/look_up', 0, 34, 'ready', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, 0, 5, NULL, NULL, 1798696549.6414547),
	(152, 36, 0, 'advance', 'orchestrator.agent:second.default/agent.request', '|orchestrator.agent:second.default/agent.request', 0, 36, 'parked', 'prerequisite', NULL, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, 0, NULL, NULL, NULL, 1798696549.6902702),
	(154, 37, 1, 'step', 'second/page', '|second/page', 0, 37, 'ready', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, 0, NULL, NULL, NULL, 1798696549.8639433),
	(155, 38, 0, 'advance', 'second/say', '|second/say', 0, 38, 'ready', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, 0, NULL, NULL, NULL, 1798696549.8799193),
	(156, 39, 1, 'reconcile', 'second/credit', '|?second/credit', 0, 39, 'ready', 'interrupted', NULL, NULL, NULL, NULL, NULL, NULL, 1, 0, 1, 0, NULL, NULL, NULL, 1798696554.381002),
	(158, 40, 2, 'reconcile', 'orchestrator.shell.line/exec', 'hexample|?orchestrator.shell.line/exec', 0, 40, 'ready', 'interrupted', NULL, NULL, NULL, NULL, NULL, NULL, 1, 0, 1, 0, 7, NULL, NULL, 1798696554.5819004),
	(161, 43, 1, 'step', 'orchestrator.inventory/inventory.compare', 'hexample|orchestrator.inventory/inventory.compare', 0, 43, 'ready', 'interrupted', NULL, NULL, NULL, NULL, NULL, NULL, 1, 0, 1, 0, 10, NULL, NULL, 1798696555.9471667),
	(163, 45, 2, 'step', 'orchestrator.inventory/inventory.acquire', 'hexample|orchestrator.inventory/inventory.acquire', 0, 45, 'ready', 'interrupted', NULL, NULL, NULL, NULL, NULL, NULL, 1, 0, 1, 0, 12, NULL, NULL, 1798696556.651158),
	(167, 48, 3, 'step', 'orchestrator.agent/agent.model', 'hexample|orchestrator.agent/agent.model', 0, 48, 'held', 'interrupted', NULL, NULL, NULL, NULL, NULL, NULL, 1, 0, 1, 0, 15, NULL, NULL, 1798696557.8931158),
	(164, 46, 2, 'step', 'orchestrator.inventory/inventory.acquire', 'hexample|orchestrator.inventory/inventory.acquire', 0, 46, 'ready', 'interrupted', NULL, NULL, NULL, NULL, NULL, NULL, 1, 0, 1, 0, 13, NULL, NULL, 1798696557.0438294),
	(176, 50, 5, 'step', 'released/note', 'g17|released/note', 0, 50, 'claimed', NULL, NULL, NULL, NULL, 17, 8, 1798696558.125987, 1, 0, 0, 0, 17, NULL, NULL, 1798696558.1212347);
INSERT INTO public.waits VALUES
	(4, 16, 'close', NULL),
	(5, 4, 'close', NULL),
	(6, 2, NULL, 1798739746.3047998),
	(7, 1, 'first', NULL),
	(12, 3, 'door', NULL),
	(12, 5, NULL, 1798739747.1207087),
	(12, 6, NULL, 1798739747.1779058),
	(15, 2, 'close', NULL),
	(16, 2, 'word', NULL),
	(13, 3, NULL, 1798739747.264017),
	(13, 4, 'left', NULL),
	(14, 2, 'add', NULL),
	(22, 1, 'never', NULL),
	(24, 3, 'send', NULL),
	(27, 2, 'close', NULL),
	(35, 5, '/approval call_109c8776068f74c2ee6f', NULL),
	(49, 2, 'close', NULL);
SELECT pg_catalog.setval('public.evidence_id_seq', 24, true);
SELECT pg_catalog.setval('public.generations_id_seq', 17, true);
SELECT pg_catalog.setval('public.inventories_key_seq', 4, true);
SELECT pg_catalog.setval('public.inventory_events_id_seq', 2, true);
SELECT pg_catalog.setval('public.inventory_passages_key_seq', 2, true);
SELECT pg_catalog.setval('public.logs_id_seq', 1, false);
SELECT pg_catalog.setval('public.runs_n_seq', 50, true);
SELECT pg_catalog.setval('public.shapes_id_seq', 150, true);
SELECT pg_catalog.setval('public.tasks_id_seq', 176, true);
ALTER TABLE ONLY public.announcements
    ADD CONSTRAINT announcements_pkey PRIMARY KEY (audience, item);
ALTER TABLE ONLY public.attempts
    ADD CONSTRAINT attempts_pkey PRIMARY KEY (run, "position", number);
ALTER TABLE ONLY public.chat_approvals
    ADD CONSTRAINT chat_approvals_one_for_a_call UNIQUE (turn, "position", slot);
ALTER TABLE ONLY public.chat_approvals
    ADD CONSTRAINT chat_approvals_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.chat_calls
    ADD CONSTRAINT chat_calls_pkey PRIMARY KEY (turn, "position", slot);
ALTER TABLE ONLY public.chat_turns
    ADD CONSTRAINT chat_lines_do_not_fork UNIQUE (line, depth);
ALTER TABLE ONLY public.chat_notebook
    ADD CONSTRAINT chat_notebook_one_entry_a_call UNIQUE (turn, "position", slot);
ALTER TABLE ONLY public.chat_notebook
    ADD CONSTRAINT chat_notebook_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.chat_queue
    ADD CONSTRAINT chat_queue_pkey PRIMARY KEY (chat, number);
ALTER TABLE ONLY public.chat_queue
    ADD CONSTRAINT chat_queue_run_key UNIQUE (run);
ALTER TABLE ONLY public.chat_replies
    ADD CONSTRAINT chat_replies_pkey PRIMARY KEY (turn, "position");
ALTER TABLE ONLY public.chat_turns
    ADD CONSTRAINT chat_turns_answer_id_key UNIQUE (answer_id);
ALTER TABLE ONLY public.chat_turns
    ADD CONSTRAINT chat_turns_in_order UNIQUE (chat, number);
ALTER TABLE ONLY public.chat_turns
    ADD CONSTRAINT chat_turns_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.chat_turns
    ADD CONSTRAINT chat_turns_run_key UNIQUE (run);
ALTER TABLE ONLY public.chats
    ADD CONSTRAINT chats_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.checkpoints
    ADD CONSTRAINT checkpoints_owner_sequence_key UNIQUE (owner, sequence);
ALTER TABLE ONLY public.checkpoints
    ADD CONSTRAINT checkpoints_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.evidence
    ADD CONSTRAINT evidence_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.generations
    ADD CONSTRAINT generations_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.goal_activities
    ADD CONSTRAINT goal_activities_pkey PRIMARY KEY (goal, number);
ALTER TABLE ONLY public.goal_criteria
    ADD CONSTRAINT goal_criteria_id_key UNIQUE (id);
ALTER TABLE ONLY public.goal_criteria
    ADD CONSTRAINT goal_criteria_pkey PRIMARY KEY (goal, number);
ALTER TABLE ONLY public.goal_effects
    ADD CONSTRAINT goal_effects_pkey PRIMARY KEY (goal, operation);
ALTER TABLE ONLY public.goal_reminders
    ADD CONSTRAINT goal_reminders_pkey PRIMARY KEY (turn, "position");
ALTER TABLE ONLY public.goals
    ADD CONSTRAINT goals_chat_key UNIQUE (chat);
ALTER TABLE ONLY public.goals
    ADD CONSTRAINT goals_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.inventories
    ADD CONSTRAINT inventories_id_key UNIQUE (id);
ALTER TABLE ONLY public.inventories
    ADD CONSTRAINT inventories_name_key UNIQUE (name);
ALTER TABLE ONLY public.inventories
    ADD CONSTRAINT inventories_pkey PRIMARY KEY (key);
ALTER TABLE ONLY public.inventory_differences
    ADD CONSTRAINT inventory_differences_pkey PRIMARY KEY (scan, "position");
ALTER TABLE ONLY public.inventory_entries
    ADD CONSTRAINT inventory_entries_pkey PRIMARY KEY (inventory, folder, name, since);
ALTER TABLE ONLY public.inventory_events
    ADD CONSTRAINT inventory_events_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.inventory_fixity
    ADD CONSTRAINT inventory_fixity_pkey PRIMARY KEY (inventory, key);
ALTER TABLE ONLY public.inventory_passages
    ADD CONSTRAINT inventory_passages_in_order UNIQUE (digest, version, number);
ALTER TABLE ONLY public.inventory_passages
    ADD CONSTRAINT inventory_passages_pkey PRIMARY KEY (key);
ALTER TABLE ONLY public.inventory_readings
    ADD CONSTRAINT inventory_readings_pkey PRIMARY KEY (inventory, number);
ALTER TABLE ONLY public.inventory_revisions
    ADD CONSTRAINT inventory_revisions_pkey PRIMARY KEY (inventory, number);
ALTER TABLE ONLY public.inventory_revisions
    ADD CONSTRAINT inventory_revisions_scan_key UNIQUE (scan);
ALTER TABLE ONLY public.inventory_scans
    ADD CONSTRAINT inventory_scans_in_order UNIQUE (inventory, revision, first_reading);
ALTER TABLE ONLY public.inventory_scans
    ADD CONSTRAINT inventory_scans_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.inventory_stretches
    ADD CONSTRAINT inventory_stretches_pkey PRIMARY KEY (scan, "position");
ALTER TABLE ONLY public.inventory_texts
    ADD CONSTRAINT inventory_texts_pkey PRIMARY KEY (digest, version);
ALTER TABLE ONLY public.kept_calls
    ADD CONSTRAINT kept_calls_pkey PRIMARY KEY (run, number);
ALTER TABLE ONLY public.large_value_uses
    ADD CONSTRAINT large_value_uses_pkey PRIMARY KEY (run, hash);
ALTER TABLE ONLY public.large_values
    ADD CONSTRAINT large_values_pkey PRIMARY KEY (hash);
ALTER TABLE ONLY public.ledger_format
    ADD CONSTRAINT ledger_format_pkc PRIMARY KEY (version_num);
ALTER TABLE ONLY public.limit_groups
    ADD CONSTRAINT limit_groups_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.logs
    ADD CONSTRAINT logs_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.operations
    ADD CONSTRAINT operations_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.operations
    ADD CONSTRAINT operations_run_position_key UNIQUE (run, "position");
ALTER TABLE ONLY public.pauses
    ADD CONSTRAINT pauses_pkey PRIMARY KEY (queue, definition);
ALTER TABLE ONLY public.prerequisites
    ADD CONSTRAINT prerequisites_pkey PRIMARY KEY (run, needs);
ALTER TABLE ONLY public.receipts
    ADD CONSTRAINT receipts_pkey PRIMARY KEY (session);
ALTER TABLE ONLY public.run_events
    ADD CONSTRAINT run_events_pkey PRIMARY KEY (run, number);
ALTER TABLE ONLY public.runs
    ADD CONSTRAINT runs_id_key UNIQUE (id);
ALTER TABLE ONLY public.runs
    ADD CONSTRAINT runs_pkey PRIMARY KEY (n);
ALTER TABLE ONLY public.schedule_firings
    ADD CONSTRAINT schedule_firings_pkey PRIMARY KEY (schedule, due);
ALTER TABLE ONLY public.schedules
    ADD CONSTRAINT schedules_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.shapes
    ADD CONSTRAINT shapes_definition_digest_key UNIQUE (definition, digest);
ALTER TABLE ONLY public.shapes
    ADD CONSTRAINT shapes_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.signals
    ADD CONSTRAINT signals_pkey PRIMARY KEY (run, number);
ALTER TABLE ONLY public.slots
    ADD CONSTRAINT slots_pkey PRIMARY KEY (run);
ALTER TABLE ONLY public.starts
    ADD CONSTRAINT starts_pkey PRIMARY KEY (definition, number);
ALTER TABLE ONLY public.steps
    ADD CONSTRAINT steps_pkey PRIMARY KEY (run, "position");
ALTER TABLE ONLY public.tasks
    ADD CONSTRAINT tasks_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.waits
    ADD CONSTRAINT waits_pkey PRIMARY KEY (run, "position");
CREATE INDEX chat_calls_by_id ON public.chat_calls USING btree (call_id);
CREATE INDEX chat_calls_repeating ON public.chat_calls USING btree (repeats) WHERE (repeats IS NOT NULL);
CREATE INDEX chat_turns_by_candidate ON public.chat_turns USING btree (candidate) WHERE (candidate IS NOT NULL);
CREATE INDEX chat_turns_unfinished ON public.chat_turns USING btree (chat) WHERE (NOT succeeded);
CREATE INDEX generations_unended ON public.generations USING btree (id) WHERE (ended_at IS NULL);
CREATE UNIQUE INDEX inventories_one_for_a_folder ON public.inventories USING btree (host, root) WHERE ((name IS NULL) AND (purpose = 'kept'::text));
CREATE INDEX inventory_entries_errors ON public.inventory_entries USING btree (inventory, error) WHERE (error IS NOT NULL);
CREATE INDEX inventory_entries_folders ON public.inventory_entries USING btree (inventory, child) WHERE (child IS NOT NULL);
CREATE INDEX inventory_events_by_path ON public.inventory_events USING btree (inventory, key);
CREATE INDEX inventory_fixity_damage ON public.inventory_fixity USING btree (inventory, dismissed, suspect, change, noticed_at) WHERE ((dismissed = 0) AND ((suspect = 1) OR (change <> 'added'::text)));
CREATE INDEX inventory_scans_by_run ON public.inventory_scans USING btree (run);
CREATE INDEX inventory_scans_damaged ON public.inventory_scans USING btree (inventory) WHERE (damaged IS NOT NULL);
CREATE UNIQUE INDEX inventory_scans_one_open ON public.inventory_scans USING btree (inventory) WHERE (state = 'open'::text);
CREATE INDEX inventory_words ON public.inventory_passages USING gin (array_to_tsvector(string_to_array(words, ' '::text)));
CREATE INDEX ix_chat_notebook_chat ON public.chat_notebook USING btree (chat);
CREATE INDEX ix_evidence_operation ON public.evidence USING btree (operation);
CREATE INDEX ix_large_value_uses_hash ON public.large_value_uses USING btree (hash);
CREATE INDEX limit_groups_by_due ON public.limit_groups USING btree (due) WHERE (due IS NOT NULL);
CREATE INDEX logs_by_step ON public.logs USING btree (run, "position");
CREATE INDEX operations_open ON public.operations USING btree (generation) WHERE ((state = 'prepared'::text) OR (state = 'uncertain'::text));
CREATE INDEX prerequisites_by_need ON public.prerequisites USING btree (needs);
CREATE INDEX run_events_by_name ON public.run_events USING btree (run, name, number) WHERE (name IS NOT NULL);
CREATE INDEX runs_by_deadline ON public.runs USING btree (deadline) WHERE (deadline IS NOT NULL);
CREATE INDEX runs_by_end ON public.runs USING btree (ended_at) WHERE (ended_at IS NOT NULL);
CREATE INDEX runs_by_held ON public.runs USING btree (held) WHERE (held IS NOT NULL);
CREATE UNIQUE INDEX runs_by_key ON public.runs USING btree (key, app, definition) WHERE (key IS NOT NULL);
CREATE INDEX runs_by_owner ON public.runs USING btree (owner) WHERE (owner IS NOT NULL);
CREATE UNIQUE INDEX runs_by_parent ON public.runs USING btree (parent, parent_position) WHERE (parent IS NOT NULL);
CREATE INDEX runs_by_rerun ON public.runs USING btree (rerun_of) WHERE (rerun_of IS NOT NULL);
CREATE INDEX runs_by_root ON public.runs USING btree (root) WHERE (root IS NOT NULL);
CREATE INDEX runs_by_state ON public.runs USING btree (state, n);
CREATE INDEX runs_by_takeup ON public.runs USING btree (takeup) WHERE (takeup IS NOT NULL);
CREATE INDEX runs_failed_unseen ON public.runs USING btree (state, ended_at, n) WHERE ((state = 'failed'::text) AND (parent IS NULL) AND (dismissed = 0));
CREATE UNIQUE INDEX signals_by_key ON public.signals USING btree (run, key) WHERE ((key IS NOT NULL) AND (state <> 'set_aside'::text));
CREATE INDEX signals_pending ON public.signals USING btree (run, name, number) WHERE (state = 'pending'::text);
CREATE INDEX slots_by_limit_group ON public.slots USING btree (limit_group);
CREATE UNIQUE INDEX steps_by_order ON public.steps USING btree (run, ended_order) WHERE (ended_order IS NOT NULL);
CREATE INDEX tasks_blocked ON public.tasks USING btree (blocked) WHERE (blocked IS NOT NULL);
CREATE INDEX tasks_blocked_by_root ON public.tasks USING btree (root) WHERE (blocked IS NOT NULL);
CREATE INDEX tasks_by_limit_group ON public.tasks USING btree (limit_group, state, cause, lane, priority DESC, root, id) WHERE (limit_group IS NOT NULL);
CREATE UNIQUE INDEX tasks_by_step ON public.tasks USING btree (run, "position");
CREATE INDEX tasks_claimed ON public.tasks USING btree (generation) WHERE (state = 'claimed'::text);
CREATE INDEX tasks_delayed ON public.tasks USING btree (due) WHERE (state = 'delayed'::text);
CREATE INDEX tasks_interrupted ON public.tasks USING btree (run) WHERE (cause = 'interrupted'::text);
CREATE INDEX tasks_parked_children ON public.tasks USING btree (cause, root, limit_group) WHERE ((state = 'parked'::text) AND (root <> run));
CREATE INDEX tasks_ready ON public.tasks USING btree (lane, priority DESC, root, id) WHERE (state = 'ready'::text);
CREATE INDEX tasks_suspect ON public.tasks USING btree (lane) WHERE (state = 'suspect'::text);
CREATE INDEX tasks_unmatched ON public.tasks USING btree (run, cause) WHERE (cause = 'unmatched'::text);
CREATE INDEX waits_by_due ON public.waits USING btree (run, due) WHERE (due IS NOT NULL);
ALTER TABLE ONLY public.attempts
    ADD CONSTRAINT attempts_run_position_fkey FOREIGN KEY (run, "position") REFERENCES public.steps(run, "position");
ALTER TABLE ONLY public.chat_approvals
    ADD CONSTRAINT chat_approvals_turn_fkey FOREIGN KEY (turn) REFERENCES public.chat_turns(id);
ALTER TABLE ONLY public.chat_calls
    ADD CONSTRAINT chat_calls_turn_position_fkey FOREIGN KEY (turn, "position") REFERENCES public.chat_replies(turn, "position");
ALTER TABLE ONLY public.chat_notebook
    ADD CONSTRAINT chat_notebook_chat_fkey FOREIGN KEY (chat) REFERENCES public.chats(name);
ALTER TABLE ONLY public.chat_notebook
    ADD CONSTRAINT chat_notebook_replaces_fkey FOREIGN KEY (replaces) REFERENCES public.chat_notebook(id);
ALTER TABLE ONLY public.chat_notebook
    ADD CONSTRAINT chat_notebook_turn_fkey FOREIGN KEY (turn) REFERENCES public.chat_turns(id);
ALTER TABLE ONLY public.chat_replies
    ADD CONSTRAINT chat_replies_turn_fkey FOREIGN KEY (turn) REFERENCES public.chat_turns(id);
ALTER TABLE ONLY public.chat_turns
    ADD CONSTRAINT chat_turns_chat_fkey FOREIGN KEY (chat) REFERENCES public.chats(name);
ALTER TABLE ONLY public.chat_turns
    ADD CONSTRAINT chat_turns_parent_fkey FOREIGN KEY (parent) REFERENCES public.chat_turns(id);
ALTER TABLE ONLY public.evidence
    ADD CONSTRAINT evidence_operation_fkey FOREIGN KEY (operation) REFERENCES public.operations(id);
ALTER TABLE ONLY public.goal_activities
    ADD CONSTRAINT goal_activities_goal_fkey FOREIGN KEY (goal) REFERENCES public.goals(id);
ALTER TABLE ONLY public.goal_criteria
    ADD CONSTRAINT goal_criteria_goal_fkey FOREIGN KEY (goal) REFERENCES public.goals(id);
ALTER TABLE ONLY public.goal_effects
    ADD CONSTRAINT goal_effects_goal_fkey FOREIGN KEY (goal) REFERENCES public.goals(id);
ALTER TABLE ONLY public.goal_reminders
    ADD CONSTRAINT goal_reminders_turn_fkey FOREIGN KEY (turn) REFERENCES public.chat_turns(id);
ALTER TABLE ONLY public.inventory_revisions
    ADD CONSTRAINT inventory_revisions_inventory_fkey FOREIGN KEY (inventory) REFERENCES public.inventories(key);
ALTER TABLE ONLY public.inventory_revisions
    ADD CONSTRAINT inventory_revisions_scan_fkey FOREIGN KEY (scan) REFERENCES public.inventory_scans(id);
ALTER TABLE ONLY public.inventory_scans
    ADD CONSTRAINT inventory_scans_inventory_fkey FOREIGN KEY (inventory) REFERENCES public.inventories(key);
ALTER TABLE ONLY public.kept_calls
    ADD CONSTRAINT kept_calls_run_fkey FOREIGN KEY (run) REFERENCES public.runs(n);
ALTER TABLE ONLY public.large_value_uses
    ADD CONSTRAINT large_value_uses_hash_fkey FOREIGN KEY (hash) REFERENCES public.large_values(hash);
ALTER TABLE ONLY public.large_value_uses
    ADD CONSTRAINT large_value_uses_run_fkey FOREIGN KEY (run) REFERENCES public.runs(n);
ALTER TABLE ONLY public.logs
    ADD CONSTRAINT logs_run_position_fkey FOREIGN KEY (run, "position") REFERENCES public.steps(run, "position");
ALTER TABLE ONLY public.operations
    ADD CONSTRAINT operations_run_position_fkey FOREIGN KEY (run, "position") REFERENCES public.steps(run, "position");
ALTER TABLE ONLY public.prerequisites
    ADD CONSTRAINT prerequisites_run_fkey FOREIGN KEY (run) REFERENCES public.runs(n);
ALTER TABLE ONLY public.run_events
    ADD CONSTRAINT run_events_run_fkey FOREIGN KEY (run) REFERENCES public.runs(n);
ALTER TABLE ONLY public.signals
    ADD CONSTRAINT signals_run_fkey FOREIGN KEY (run) REFERENCES public.runs(n);
ALTER TABLE ONLY public.slots
    ADD CONSTRAINT slots_run_fkey FOREIGN KEY (run) REFERENCES public.runs(n);
ALTER TABLE ONLY public.steps
    ADD CONSTRAINT steps_run_fkey FOREIGN KEY (run) REFERENCES public.runs(n);
ALTER TABLE ONLY public.tasks
    ADD CONSTRAINT tasks_run_fkey FOREIGN KEY (run) REFERENCES public.runs(n);
ALTER TABLE ONLY public.waits
    ADD CONSTRAINT waits_run_position_fkey FOREIGN KEY (run, "position") REFERENCES public.steps(run, "position");
