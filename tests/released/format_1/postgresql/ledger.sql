SELECT pg_catalog.set_config('search_path', '', false);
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
    CONSTRAINT chat_notebook_bases CHECK (((basis = 'hypothesis'::text) OR ((basis = 'person'::text) AND (quote IS NOT NULL) AND (kind <> 'result'::text)) OR ((basis = ANY (ARRAY['message'::text, 'tool'::text])) AND (ref IS NOT NULL) AND (kind <> 'decision'::text)))),
    CONSTRAINT chat_notebook_kinds CHECK ((kind = ANY (ARRAY['goal'::text, 'constraint'::text, 'decision'::text, 'result'::text, 'question'::text, 'next_step'::text, 'reference'::text])))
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
    CONSTRAINT generations_end_has_a_time CHECK ((((state = 'alive'::text) OR (state = 'silent'::text)) = (ended_at IS NULL))),
    CONSTRAINT generations_state_known CHECK ((state = ANY ('{alive,silent,stopped,dead}'::text[])))
);
CREATE SEQUENCE public.generations_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.generations_id_seq OWNED BY public.generations.id;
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
    digest bytea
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
    CONSTRAINT inventory_scans_state CHECK ((state = ANY (ARRAY['open'::text, 'interpreting'::text, 'finished'::text, 'given_up'::text]))),
    CONSTRAINT inventory_scans_verify CHECK ((verify = ANY (ARRAY['bytes'::text, 'stat'::text])))
);
CREATE TABLE public.inventory_texts (
    digest bytea NOT NULL,
    version integer NOT NULL,
    state text NOT NULL,
    detail text,
    CONSTRAINT inventory_texts_state CHECK (((state = 'done'::text) OR (state = 'unsupported'::text) OR (state = 'failed'::text)))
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
    CONSTRAINT operations_doubt_follows_an_attempt CHECK (((state <> 'uncertain'::text) OR (ending IS NOT NULL))),
    CONSTRAINT operations_ending_known CHECK ((ending = ANY ('{interrupted,raised}'::text[]))),
    CONSTRAINT operations_state_known CHECK ((state = ANY ('{prepared,confirmed,not_applied,failed,uncertain}'::text[])))
);
CREATE TABLE public.receipts (
    session bigint NOT NULL,
    number bigint NOT NULL,
    at double precision NOT NULL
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
CREATE TABLE public.schedules (
    id text NOT NULL,
    fired_for double precision NOT NULL
);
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
ALTER TABLE ONLY public.inventory_passages ALTER COLUMN key SET DEFAULT nextval('public.inventory_passages_key_seq'::regclass);
ALTER TABLE ONLY public.logs ALTER COLUMN id SET DEFAULT nextval('public.logs_id_seq'::regclass);
ALTER TABLE ONLY public.runs ALTER COLUMN n SET DEFAULT nextval('public.runs_n_seq'::regclass);
ALTER TABLE ONLY public.tasks ALTER COLUMN id SET DEFAULT nextval('public.tasks_id_seq'::regclass);
INSERT INTO public.attempts VALUES
	(1, 1, 1, 2, 1798316282.286501, 1798316282.2911549, 'succeeded', NULL),
	(2, 1, 1, 2, 1798316282.3169227, 1798316282.3409388, 'failed', '{"type": "OSError", "message": "the address service is down", "traceback": "Traceback (most recent call last):\n  File \"/tmp/example/work/jobs.py\", line 81, in check_address\n    raise OSError(\"the address service is down\")\nOSError: the address service is down\n"}'),
	(3, 1, 1, 2, 1798316282.3673413, 1798316282.3995836, 'failed', '{"type": "OSError", "message": "the address service is down", "traceback": "Traceback (most recent call last):\n  File \"/tmp/example/work/jobs.py\", line 81, in check_address\n    raise OSError(\"the address service is down\")\nOSError: the address service is down\n"}'),
	(2, 3, 1, 2, 1798316282.3968642, 1798316282.41139, 'succeeded', NULL),
	(3, 3, 1, 2, 1798316282.4136422, 1798316282.4193962, 'succeeded', NULL),
	(4, 1, 1, 2, 1798316282.4011421, 1798316282.4211888, 'succeeded', NULL),
	(4, 2, 1, 2, 1798316282.420165, 1798316282.4244065, 'succeeded', NULL),
	(2, 4, 1, 2, 1798316282.427819, 1798316282.441642, 'succeeded', NULL),
	(2, 5, 1, 2, 1798316282.4544783, 1798316282.458001, 'succeeded', NULL),
	(3, 4, 1, 2, 1798316282.4408982, 1798316282.4607863, 'succeeded', NULL),
	(2, 2, 1, 2, 1798316282.3409388, 1798316282.4614038, 'succeeded', NULL),
	(4, 3, 1, 2, 1798316282.4738102, 1798316282.4800472, 'succeeded', NULL),
	(3, 5, 1, 2, 1798316282.477955, 1798316282.4848573, 'succeeded', NULL),
	(2, 6, 1, 2, 1798316282.4800472, 1798316282.491993, 'succeeded', NULL),
	(3, 2, 1, 2, 1798316282.3981316, 1798316282.4947221, 'succeeded', NULL),
	(4, 5, 1, 2, 1798316282.4960678, 1798316282.5007215, 'succeeded', NULL),
	(3, 6, 1, 2, 1798316282.4947221, 1798316282.508475, 'succeeded', NULL),
	(2, 7, 1, 2, 1798316282.5044591, 1798316282.5081112, 'succeeded', NULL),
	(2, 8, 1, 2, 1798316282.5081112, 1798316282.518213, 'succeeded', NULL),
	(4, 6, 1, 2, 1798316282.5149434, 1798316282.5181396, 'succeeded', NULL),
	(3, 7, 1, 2, 1798316282.5161211, 1798316282.5220447, 'succeeded', NULL),
	(2, 9, 1, 2, 1798316282.516907, 1798316282.5226874, 'succeeded', NULL),
	(4, 4, 1, 2, 1798316282.513931, 1798316282.5231605, 'succeeded', NULL),
	(3, 8, 1, 2, 1798316282.5220447, 1798316282.5334868, 'succeeded', NULL),
	(2, 10, 1, 2, 1798316282.5298073, 1798316282.540422, 'succeeded', NULL),
	(3, 9, 1, 2, 1798316282.531752, 1798316282.5362587, 'succeeded', NULL),
	(4, 8, 1, 2, 1798316282.5495, 1798316282.552307, 'succeeded', NULL),
	(4, 7, 1, 2, 1798316282.540422, 1798316282.555511, 'succeeded', NULL),
	(2, 12, 1, 2, 1798316282.5633194, 1798316282.565389, 'succeeded', NULL),
	(2, 11, 1, 2, 1798316282.555511, 1798316282.5704083, 'succeeded', NULL),
	(3, 10, 1, 2, 1798316282.5704083, 1798316282.5801442, 'succeeded', NULL),
	(4, 9, 1, 2, 1798316282.5772774, 1798316282.580873, 'succeeded', NULL),
	(2, 13, 1, 2, 1798316282.586388, 1798316282.5896783, 'succeeded', NULL),
	(3, 11, 1, 2, 1798316282.5801442, 1798316282.589847, 'succeeded', NULL),
	(4, 10, 1, 2, 1798316282.580873, 1798316282.5939178, 'failed', '{"type": "OSError", "message": "the address service is down", "traceback": "Traceback (most recent call last):\n  File \"/tmp/example/work/jobs.py\", line 81, in check_address\n    raise OSError(\"the address service is down\")\nOSError: the address service is down\n"}'),
	(4, 11, 1, 2, 1798316282.5948899, 1798316282.5993915, 'succeeded', NULL),
	(3, 12, 1, 2, 1798316282.5944912, 1798316282.6012604, 'succeeded', NULL),
	(3, 13, 1, 2, 1798316282.6051466, 1798316282.607672, 'succeeded', NULL),
	(4, 12, 1, 2, 1798316282.6047406, 1798316282.6093032, 'succeeded', NULL),
	(4, 13, 1, 2, 1798316282.617761, 1798316282.619599, 'succeeded', NULL),
	(4, 10, 2, 2, 1798316282.7199066, 1798316282.7243721, 'succeeded', NULL),
	(4, 14, 1, 2, 1798316282.7243721, 1798316282.7291925, 'succeeded', NULL),
	(4, 15, 1, 2, 1798316282.734826, 1798316282.73828, 'succeeded', NULL),
	(5, 1, 1, 2, 1798316282.7519104, 1798316282.7545078, 'succeeded', NULL),
	(5, 2, 1, 2, 1798316282.7602923, 1798316282.7625332, 'succeeded', NULL),
	(5, 3, 1, 2, 1798316282.7673922, 1798316282.7694333, 'succeeded', NULL),
	(6, 1, 1, 2, 1798316282.785553, 1798316282.7876954, 'succeeded', NULL),
	(8, 1, 1, 2, 1798316282.8316138, 1798316282.837818, 'succeeded', NULL),
	(8, 2, 1, 2, 1798316282.837818, 1798316282.842364, 'succeeded', NULL),
	(9, 1, 1, 2, 1798316282.8666537, 1798316282.8719003, 'failed', '{"type": "ConnectionError", "message": "", "traceback": "Traceback (most recent call last):\n  File \"/tmp/example/work/jobs.py\", line 167, in pay\n    raise ConnectionError\nConnectionError\n"}'),
	(10, 1, 1, 3, 1798316283.456383, 1798316283.464571, 'failed', '{"type": "ConnectionError", "message": "", "traceback": "Traceback (most recent call last):\n  File \"/tmp/example/work/jobs.py\", line 49, in mail\n    raise ConnectionError\nConnectionError\n"}'),
	(11, 1, 1, 4, 1798316284.464013, 1798316284.4995635, 'failed', '{"type": "OSError", "message": "try later", "traceback": "Traceback (most recent call last):\n  File \"/tmp/example/work/jobs.py\", line 56, in count\n    raise OSError(\"try later\")\nOSError: try later\n"}'),
	(12, 1, 1, 5, 1798316285.3613718, 1798316285.5318449, 'succeeded', NULL),
	(12, 2, 1, 5, 1798316285.5318449, 1798316285.6086752, 'succeeded', NULL),
	(12, 3, 1, 5, 1798316285.6086752, 1798316285.9605591, 'succeeded', NULL),
	(13, 1, 1, 6, 1798316286.7923172, 1798316286.9044445, 'succeeded', NULL),
	(13, 2, 1, 6, 1798316286.9044445, 1798316287.4843845, 'interrupted', NULL),
	(14, 1, 1, 7, 1798316287.5424187, 1798316287.6481051, 'succeeded', NULL),
	(14, 2, 1, 7, 1798316287.6481051, 1798316290.8323863, 'interrupted', NULL),
	(15, 1, 1, 8, 1798316290.8787656, 1798316290.931595, 'succeeded', NULL),
	(16, 1, 1, 9, 1798316294.0958517, 1798316294.1665766, 'succeeded', NULL),
	(16, 2, 1, 9, 1798316294.1665766, 1798316294.433586, 'succeeded', NULL),
	(16, 3, 1, 9, 1798316294.433586, 1798316294.9961245, 'interrupted', NULL),
	(17, 1, 1, 10, 1798316295.0515013, 1798316295.0642927, 'succeeded', NULL),
	(18, 1, 1, 11, 1798316295.6489115, 1798316295.6743166, 'succeeded', NULL),
	(18, 2, 1, 11, 1798316295.671398, 1798316295.6766956, 'succeeded', NULL);
INSERT INTO public.chat_calls VALUES
	('msg_26ea25b9a7b99e076245', 1, 0, 'call_4', 'read_manual', 'read_manual', 'source', true, NULL, NULL, true, 1798316294.430258, '[["/tmp/example/work/files/a.txt\nfirst words", "/tmp/example/work/files/a.txt", "78e561c812e15c42ff0c74afaca378f8916e763fb018555c36e4b46f8a4db9ad"]]', NULL);
INSERT INTO public.chat_replies VALUES
	('msg_4bdf3dd96f1ebfd52ef5', 1, 100, 7, NULL),
	('msg_26ea25b9a7b99e076245', 1, 100, 7, '{"format":1,"provider":"compatible","model":"scripted","parts":[{"kind":"call","call_id":"call_4","tool":"read_manual","arguments":{"path":"a.txt"}}]}');
INSERT INTO public.chat_turns VALUES
	('msg_4bdf3dd96f1ebfd52ef5', 'work', 1, NULL, 'msg_4bdf3dd96f1ebfd52ef5', 0, 'run_51dc7178fa3f5220e197', NULL, 1798316290.844892, false, true, 'msg_ea03613d0d6f4ea5763a', 'Hi', 'Hello.'),
	('msg_26ea25b9a7b99e076245', 'work', 2, 'msg_4bdf3dd96f1ebfd52ef5', 'msg_4bdf3dd96f1ebfd52ef5', 1, 'run_61afc1ec983599d4d1a4', NULL, 1798316294.062492, false, false, NULL, 'Summarise a.txt', NULL);
INSERT INTO public.chats VALUES
	('work', 'msg_26ea25b9a7b99e076245', 'msg_26ea25b9a7b99e076245', 2, 1798316294.062492);
INSERT INTO public.checkpoints VALUES
	('ckp_c7223c03618083c68e4e', 'run_b85cb343017b3e9a2dbe/1', 1, 4, 1, '2e7893e68c291396c5668ef6a3d2f5a6247c52720f2d89e597971c7c544740d0', 1798316284.4768238, '{"checkpoint_version": 1}', '{"saved": "41"}'),
	('ckp_75aae46f8821effa5747', 'scn_e9ab41379d764d5da204', 1, 5, 1, '16c2e009fb9811309856758b7ba9ce5947862254d8b46edc4b5968f0001b0f27', 1798316285.5867293, '{"inventory": "inv_6d17a0a3b9b44c266fee", "hash": "sha256", "exclude": ["*.tmp"], "max_size": null, "one_file_system": false}', '{"files": 2, "bytes": 25, "reads": 2}'),
	('ckp_8fbfc06fb14d8d251dfc', 'scn_e9ab41379d764d5da204', 2, 5, 1, '9c930e57a755c979dbc99af4716edacc162c5c28944f57a26222a496f8632dd2', 1798316285.5984156, '{"inventory": "inv_6d17a0a3b9b44c266fee", "hash": "sha256", "exclude": ["*.tmp"], "max_size": null, "one_file_system": false}', '{"files": 2, "bytes": 25, "reads": 2}'),
	('ckp_50feba9d115cb9f8ee64', 'scn_e9ab41379d764d5da204', 3, 5, 1, '52954a96481954c3e5b7af2baddc5b93d37d486be9f1cf10c6a0a00293d17c23', 1798316285.9393437, '{"inventory": "inv_6d17a0a3b9b44c266fee", "hash": "sha256", "exclude": ["*.tmp"], "max_size": null, "one_file_system": false}', '{"files": 2, "bytes": 25, "reads": 3}'),
	('ckp_711877fc62a626278729', 'scn_e9ab41379d764d5da204', 4, 5, 1, '6978a29f908e46bae77cba1c5d88a87886a8f21afdb884595d1498d7342f3849', 1798316285.94885, '{"inventory": "inv_6d17a0a3b9b44c266fee", "hash": "sha256", "exclude": ["*.tmp"], "max_size": null, "one_file_system": false}', '{"files": 2, "bytes": 25, "reads": 4}'),
	('ckp_1c492c5c05a9911b77bf', 'scn_e9ab41379d764d5da204', 5, 5, 1, '4608ceaf4ab0309cb1b1a220303b3a2113de3924ccc46aaa051fd8f136874fbf', 1798316285.952955, '{"inventory": "inv_6d17a0a3b9b44c266fee", "hash": "sha256", "exclude": ["*.tmp"], "max_size": null, "one_file_system": false}', '{"files": 2, "bytes": 25, "reads": 4}'),
	('ckp_28b13de2b3cbb21c16fa', 'scn_d2ae7ba9cbe20eb82013', 1, 7, 1, 'c4bf3c1771b6fba9fe671c8e71502e35d33096453c632d47502f63ffa5a26346', 1798316287.698103, '{"inventory": "inv_c58e813cc44da170c4b1", "hash": "sha256", "exclude": [], "max_size": null, "one_file_system": false}', '{"files": 3, "bytes": 30, "reads": 3}');
INSERT INTO public.evidence VALUES
	(1, 'op_5b230196530f65cc05e2', 1, 1798316282.441642, NULL, 'effect', 'returned', NULL, 'confirmed', 0),
	(2, 'op_274e1c909bd3ddd0f831', 1, 1798316282.4607863, NULL, 'effect', 'returned', NULL, 'confirmed', 0),
	(3, 'op_ef33537d6e25d4a1b7d0', 1, 1798316282.4800472, NULL, 'effect', 'returned', NULL, 'confirmed', 0),
	(4, 'op_fc512052dc1bcf2830db', 1, 1798316282.491993, NULL, 'effect', 'returned', NULL, 'confirmed', 0),
	(5, 'op_417b92d1387db133642b', 1, 1798316282.508475, NULL, 'effect', 'returned', NULL, 'confirmed', 0),
	(6, 'op_709bfc29ededd8985cc6', 1, 1798316282.5231605, NULL, 'effect', 'returned', NULL, 'confirmed', 0),
	(7, 'op_9f6a854585f5b4ce3866', 1, 1798316282.540422, NULL, 'effect', 'returned', NULL, 'confirmed', 0),
	(8, 'op_6bdd9c857c144f387188', 1, 1798316282.555511, NULL, 'effect', 'returned', NULL, 'confirmed', 0),
	(9, 'op_524c43f359da44da6e2d', 1, 1798316282.5704083, NULL, 'effect', 'returned', NULL, 'confirmed', 0),
	(10, 'op_1bfb42f18f9068b2dd33', 1, 1798316282.5801442, NULL, 'effect', 'returned', NULL, 'confirmed', 0),
	(11, 'op_fc4443a8bcacdda2c25a', 1, 1798316282.589847, NULL, 'effect', 'returned', NULL, 'confirmed', 0),
	(12, 'op_99c88f8205642a54f10e', 1, 1798316282.6093032, NULL, 'effect', 'returned', NULL, 'confirmed', 0),
	(13, 'op_e21df533c358f7453d05', 1, 1798316282.7291925, NULL, 'effect', 'returned', NULL, 'confirmed', 0),
	(14, 'op_f3fd26fc5d78b876dc8d', 1, 1798316282.7545078, NULL, 'effect', 'returned', NULL, 'confirmed', 0),
	(15, 'op_42d49bd9073e77610da8', 1, 1798316282.7625332, NULL, 'effect', 'returned', NULL, 'confirmed', 0),
	(16, 'op_3ae26a52296845ab51ee', 1, 1798316282.7694333, NULL, 'effect', 'returned', NULL, 'confirmed', 0),
	(17, 'op_ab4621d574e91dfbc624', 1, 1798316282.8719003, NULL, 'effect', 'raised', 'ConnectionError: ', NULL, 0),
	(18, 'op_ab4621d574e91dfbc624', 1, 1798316282.8780468, 1798316282.8763487, 'reconciler', 'absent', 'it is absent, but a request may still be on its way', NULL, 0),
	(19, 'op_7637f84207c5f6a077fd', 1, 1798316283.464571, NULL, 'effect', 'raised', 'ConnectionError: ', NULL, 0),
	(20, 'op_7637f84207c5f6a077fd', 1, 1798316283.480107, NULL, 'engine', 'unknown', 'the effect has no reconciler', NULL, 0);
INSERT INTO public.generations VALUES
	(1, 'example', 11805, 'stopped', 0, 30, 1798229882.2233834, 1798229882.2233834, 1798229882.2666488, '"/tmp/example/home/locks/generation-a4ae6131cc4ee426"', '["released/attend", "released/check_address", "released/child", "released/count", "released/crawl", "released/edit", "released/fetch", "released/mail", "released/nap", "released/note", "released/orders", "released/pay", "released/poll", "released/read", "released/report", "released/reserve", "released/ship", "released/story", "released/tick", "released/update"]'),
	(2, 'example', 11805, 'stopped', 0, 30, 1798316282.273147, 1798316282.273147, 1798316282.884438, '"/tmp/example/home/locks/generation-c1d4fb9831be8752"', '["released/attend", "released/check_address", "released/child", "released/count", "released/crawl", "released/edit", "released/fetch", "released/mail", "released/nap", "released/note", "released/orders", "released/pay", "released/poll", "released/read", "released/report", "released/reserve", "released/ship", "released/story", "released/tick", "released/update"]'),
	(3, 'example', 12050, 'stopped', 1, 30, 1798316283.4388983, 1798316283.4388983, 1798316283.4927013, '"/tmp/example/home/locks/generation-839461ad0d15481c"', '[]'),
	(4, 'example', 12066, 'stopped', 1, 30, 1798316284.442378, 1798316284.442378, 1798316284.518089, '"/tmp/example/home/locks/generation-7879595f6d8017dc"', '[]'),
	(5, 'example', 12085, 'stopped', 1, 30, 1798316285.3169923, 1798316285.3169923, 1798316285.9665163, '"/tmp/example/home/locks/generation-e8c713cae1fba712"', '[]'),
	(6, 'example', 12124, 'dead', 1, 30, 1798316286.7568064, 1798316286.7568064, 1798316287.4843845, '"/tmp/example/home/locks/generation-54a5d37e5d10933d"', '[]'),
	(7, 'example', 12140, 'dead', 1, 30, 1798316287.5070765, 1798316287.5070765, 1798316290.8323863, '"/tmp/example/home/locks/generation-bd3c8baab3a851a0"', '[]'),
	(8, 'example', 12161, 'stopped', 1, 30, 1798316290.844892, 1798316290.844892, 1798316290.9382899, '"/tmp/example/home/locks/generation-3bdcf46b4f5d7504"', '[]'),
	(9, 'example', 12182, 'dead', 1, 30, 1798316294.062492, 1798316294.062492, 1798316294.9961245, '"/tmp/example/home/locks/generation-8602fcc3070b3192"', '[]'),
	(10, 'example', 12205, 'alive', 1, 30, 1798316295.0096571, 1798316295.0096571, NULL, '"/tmp/example/home/locks/generation-a5a2537fa961f80c"', '[]'),
	(11, 'example', 12222, 'alive', 1, 30, 1798316295.6005182, 1798316295.6005182, NULL, '"/tmp/example/home/locks/generation-6ba8f06e8d38cc33"', '[]');
INSERT INTO public.inventories VALUES
	(1, 'inv_6d17a0a3b9b44c266fee', 'kept', '\x2f746d702f6578616d706c652f776f726b2f66696c6573', 'example', 'sha256', 'kept', 3, '65024:2172006', 1798316285.3169923),
	(2, 'inv_c58e813cc44da170c4b1', 'photos', '\x2f746d702f6578616d706c652f776f726b2f70686f746f73', 'example', 'sha256', 'kept', 2, NULL, 1798316287.5070765);
INSERT INTO public.inventory_entries VALUES
	(1, 0, '\x612e747874', 1, NULL, 0, 11, '\x78e561c812e15c42ff0c74afaca378f8916e763fb018555c36e4b46f8a4db9ad', '\x006724210000000000f76c5f4f21e7f41800002a36fe9c9717', 16777220, NULL, NULL),
	(1, 1, '\x622e6d64', 1, NULL, 0, 14, '\x5397624faaaed50c8ae9b1ebae2db0f43969b88ffa94c35fcb5626a7ba423023', '\x0069242100000000001bfd624f21e7f41800002a36fe9c9717', 16777220, NULL, NULL),
	(1, 0, '\x7375622f', 1, NULL, 1, NULL, NULL, NULL, NULL, 1, NULL),
	(2, 0, '\x6130', 1, NULL, 0, 10, '\xc7adfd92a76e607d60e478f43218eaec19f6f076d9464ea7a3daac9f9071c592', '\x006b24210000000000d867654f21e7f41800002a36fe9c9717', 16777220, NULL, NULL),
	(2, 0, '\x6131', 1, NULL, 0, 10, '\x463347030cda4f5992e2afb65468c0fe6e08ed2ef520df32f1058e392a642851', '\x006c24210000000000860b684f21e7f41800002a36fe9c9717', 16777220, NULL, NULL),
	(2, 0, '\x6132', 1, NULL, 0, 10, '\x9737d5d6c3b7ee8f128807a8968cf4ea39d24411d61c0f87f643e7d98823320f', '\x006d2421000000000037ce694f21e7f41800002a36fe9c9717', 16777220, NULL, NULL);
INSERT INTO public.inventory_passages VALUES
	(1, '\x78e561c812e15c42ff0c74afaca378f8916e763fb018555c36e4b46f8a4db9ad', 1, 0, 'first words', '_ first words _'),
	(2, '\x5397624faaaed50c8ae9b1ebae2db0f43969b88ffa94c35fcb5626a7ba423023', 1, 0, '# second words', '_ second words _');
INSERT INTO public.inventory_revisions VALUES
	(1, 1, 'scn_e9ab41379d764d5da204', '{"exclude": ["*.tmp"], "max_size": null, "one_file_system": false}', '2961ee9a8f55a333f42a5025e727a994b052c18c64f6185062f43adb67e67a4e', 2, 25, 0, 1798316285.316992, 1798316285.598416, '{"added": 2, "removed": 0, "changed": 0, "moved": 0, "unreadable": 0}', '{"pending": 0, "done": 2, "unsupported": 0, "failed": 0}', '[["sub", 1, 14], [".", 1, 11]]');
INSERT INTO public.inventory_scans VALUES
	('scn_e9ab41379d764d5da204', 1, 1, 'finished', 'run_0e8d9730a90ba4b571e6', '{"exclude": ["*.tmp"], "max_size": null, "one_file_system": false}', 'bytes', 1, 0, 2, 0, NULL, 'prc_c5776455d6862a74adee.12085', 5, NULL, 25, 2, '[]', 1798316285.3169923),
	('scn_5989f7b27e0b25068460', 1, 2, 'open', 'run_cc7360bce149b26c853d', '{"exclude": ["*.tmp"], "max_size": null, "one_file_system": false}', 'bytes', 0, 0, 3, 0, NULL, NULL, NULL, NULL, 0, 0, '[]', 1798316286.7568064),
	('scn_d2ae7ba9cbe20eb82013', 2, 1, 'open', 'run_6d38c05d90abecc258a8', '{"exclude": [], "max_size": null, "one_file_system": false}', 'bytes', 0, 0, 2, 0, 'clm_8e1b3c10204370fa5774', 'prc_20b21f6d9ca96ab75d26.12140', 7, NULL, 30, 0, '[]', 1798316287.5070765);
INSERT INTO public.inventory_texts VALUES
	('\x78e561c812e15c42ff0c74afaca378f8916e763fb018555c36e4b46f8a4db9ad', 1, 'done', NULL),
	('\x5397624faaaed50c8ae9b1ebae2db0f43969b88ffa94c35fcb5626a7ba423023', 1, 'done', NULL);
INSERT INTO public.large_value_uses VALUES
	(18, 'd99d7c27be6e7a449555c2285ec1e9f878ba11fd9cbdd9c02bdbfabf70593519');
INSERT INTO public.large_values VALUES
	('d99d7c27be6e7a449555c2285ec1e9f878ba11fd9cbdd9c02bdbfabf70593519', '{"when":{"$":"date","v":"2026-01-02"},"raw":{"$":"bytes","v":"/////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////////8Op"},"tags":{"$":"set","v":["a","b"]}}');
INSERT INTO public.ledger_format VALUES
	('1');
INSERT INTO public.operations VALUES
	('op_5b230196530f65cc05e2', 2, 4, 'a48bf2d4bac1c53a4597a8765a451ed6', 'confirmed', 1, 2, NULL, NULL, NULL, NULL, 0, 1, 5, 0, 0, 1798316282.427819),
	('op_274e1c909bd3ddd0f831', 3, 4, '416fe684b78ef80aaca2085cfac49767', 'confirmed', 1, 2, NULL, NULL, NULL, NULL, 0, 1, 5, 0, 0, 1798316282.4408982),
	('op_ef33537d6e25d4a1b7d0', 4, 3, '2034857bc46e72a1ae89a1eedc3daf07', 'confirmed', 1, 2, NULL, NULL, NULL, NULL, 0, 1, 5, 0, 0, 1798316282.4738102),
	('op_fc512052dc1bcf2830db', 2, 6, 'f282f561723adfe2c87943794924a061', 'confirmed', 1, 2, NULL, NULL, NULL, NULL, 0, 1, 5, 0, 0, 1798316282.4800472),
	('op_417b92d1387db133642b', 3, 6, '49373d34ee27294ae6d44ee925b96695', 'confirmed', 1, 2, NULL, NULL, NULL, NULL, 0, 1, 5, 0, 0, 1798316282.4947221),
	('op_709bfc29ededd8985cc6', 4, 4, '5bddba8255de451107a6613cb8fa0725', 'confirmed', 1, 2, NULL, NULL, NULL, NULL, 0, 1, 5, 0, 0, 1798316282.513931),
	('op_9f6a854585f5b4ce3866', 2, 10, '432276f5f2279f809fd6feb40246801a', 'confirmed', 1, 2, NULL, NULL, NULL, NULL, 0, 1, 5, 0, 0, 1798316282.5298073),
	('op_6bdd9c857c144f387188', 4, 7, '3d0a3298a56013c2383fbc13ba6c0648', 'confirmed', 1, 2, NULL, NULL, NULL, NULL, 0, 1, 5, 0, 0, 1798316282.540422),
	('op_524c43f359da44da6e2d', 2, 11, '6e2424f08c29b78a2086a137f300a1b9', 'confirmed', 1, 2, NULL, NULL, NULL, NULL, 0, 1, 5, 0, 0, 1798316282.555511),
	('op_1bfb42f18f9068b2dd33', 3, 10, 'dade7d185818c1e5e39baa86c176f3b8', 'confirmed', 1, 2, NULL, NULL, NULL, NULL, 0, 1, 5, 0, 0, 1798316282.5704083),
	('op_fc4443a8bcacdda2c25a', 3, 11, '239df0f88c93cbe6878a24cf97939bf8', 'confirmed', 1, 2, NULL, NULL, NULL, NULL, 0, 1, 5, 0, 0, 1798316282.5801442),
	('op_99c88f8205642a54f10e', 4, 12, '4cbf6cfde7615666121b9fa6923ffdd3', 'confirmed', 1, 2, NULL, NULL, NULL, NULL, 0, 1, 5, 0, 0, 1798316282.6047406),
	('op_e21df533c358f7453d05', 4, 14, 'a6c2e86a86b8e54f29d9fa5589a4e14a', 'confirmed', 1, 2, NULL, NULL, NULL, NULL, 0, 1, 5, 0, 0, 1798316282.7243721),
	('op_f3fd26fc5d78b876dc8d', 5, 1, 'f3bfb7cb8f05da6ac0f713363a67a43f', 'confirmed', 1, 2, NULL, NULL, NULL, NULL, 0, 1, 5, 0, 0, 1798316282.7519104),
	('op_42d49bd9073e77610da8', 5, 2, '7680d73113473f25ef9d0314e427eaa2', 'confirmed', 1, 2, NULL, NULL, NULL, NULL, 0, 1, 5, 0, 0, 1798316282.7602923),
	('op_3ae26a52296845ab51ee', 5, 3, '728dff6c18dd514d31488a9ad50c5689', 'confirmed', 1, 2, NULL, NULL, NULL, NULL, 0, 1, 5, 0, 0, 1798316282.7673922),
	('op_ab4621d574e91dfbc624', 9, 1, '0283ac294a77530a46872292c2c0c1ce', 'prepared', 1, 2, 'raised', 1798316282.8719003, '{"type": "ConnectionError", "message": "", "traceback": "Traceback (most recent call last):\n  File \"/tmp/example/work/jobs.py\", line 167, in pay\n    raise ConnectionError\nConnectionError\n"}', 0, 0, 1, 43200, 1, 0, 1798316282.8666537),
	('op_7637f84207c5f6a077fd', 10, 1, '59e6f8ab0dfab2daa5b3234806d0693a', 'uncertain', 1, 3, 'raised', 1798316283.464571, '{"type": "ConnectionError", "message": "", "traceback": "Traceback (most recent call last):\n  File \"/tmp/example/work/jobs.py\", line 49, in mail\n    raise ConnectionError\nConnectionError\n"}', NULL, 0, 1, 5, 1, 0, 1798316283.456383),
	('op_159a48413b5eaba2337b', 18, 5, '343ffb9ef8b3f9f1278082e6026af173', 'prepared', 1, 11, NULL, NULL, NULL, NULL, 0, 1, 0, 0, 0, 1798316295.709372);
INSERT INTO public.receipts VALUES
	(6547369886235206523, 4, 1798316284.4995635),
	(7631790765001358320, 1, 1798316284.518089),
	(3574715961858455475, 3, 1798316285.3613718),
	(227612784083785017, 11, 1798316285.9665163),
	(3906685170734716887, 3, 1798316286.7923172),
	(5369463820794389567, 2, 1798316286.9044445),
	(4411849487292010311, 4, 1798316287.5424187),
	(5633691173258367875, 4, 1798316287.779345),
	(7096841562427295628, 4, 1798316290.8787656),
	(2814221324909207097, 4, 1798316290.9460742),
	(232291923920832174, 7, 1798316294.433586),
	(7047615930992716459, 5, 1798316295.0642927),
	(1767740529887942254, 5, 1798316295.6766956),
	(4987981413776703973, 5, 1798316295.709372),
	(5322305798079760683, 18, 1798316282.5362587),
	(4666590797723687869, 14, 1798316282.5948899),
	(1862361390352642610, 21, 1798316282.607672),
	(4999211883875747998, 33, 1798316282.7801917),
	(7628974876190237430, 53, 1798316282.8640099),
	(606288093789892253, 38, 1798316282.888187),
	(472205917869260330, 4, 1798316283.480107),
	(7549248473967029313, 1, 1798316283.4927013);
INSERT INTO public.runs VALUES
	(1, 'run_622626bed3efc7fcde71', 'released', 'report', 'released/report', 'step', NULL, NULL, NULL, NULL, 'succeeded', 2, 1, 0, NULL, NULL, NULL, 'resume', NULL, NULL, 'example', 0, 0, 'cea3878a334b240469d159ff840b6434', 1798316282.281102, 1798316282.2911549, NULL, '{}', 'null', NULL, NULL),
	(11, 'run_b85cb343017b3e9a2dbe', 'released', 'count', 'released/count', 'step', NULL, NULL, NULL, NULL, 'failed', 3, 1, 0, NULL, NULL, NULL, 'resume', NULL, NULL, 'example', 0, 0, 'cea3878a334b240469d159ff840b6434', 1798316284.442378, 1798316284.4995635, NULL, '{}', NULL, '{"type": "OSError", "message": "try later", "traceback": "Traceback (most recent call last):\n  File \"/tmp/example/work/jobs.py\", line 56, in count\n    raise OSError(\"try later\")\nOSError: try later\n"}', NULL),
	(5, 'run_fa06560ec2f9dafe6e53', 'released', 'edit', 'released/edit', 'workflow', 'edit', NULL, NULL, NULL, 'open', 3, 4, 0, NULL, NULL, NULL, 'resume', NULL, NULL, 'example', 0, 0, 'a8ae7b2cc45996093b5e95874e9e8c30', 1798316282.745857, NULL, NULL, '{"patch":{"name":"given","address":null}}', NULL, NULL, NULL),
	(6, 'run_5274f0b21945f4d88cab', 'released', 'nap', 'released/nap', 'workflow', NULL, NULL, NULL, NULL, 'open', 1, 2, 0, NULL, NULL, NULL, 'resume', NULL, NULL, 'example', 0, 0, 'cea3878a334b240469d159ff840b6434', 1798316282.7801917, NULL, NULL, '{}', NULL, NULL, NULL),
	(2, 'run_ff261ab2ab4c9015b3ac', 'released', 'orders', 'released/orders', 'workflow', 'failed', NULL, NULL, NULL, 'failed', 14, 13, 0, NULL, NULL, NULL, 'resume', NULL, NULL, 'example', 0, 0, '1d4d83b8300b9c8eda739c2646966fb0', 1798316282.293639, 1798316282.5896783, NULL, '{"day":"failed","troubles":{"ann":"fails","bob":"slow"}}', NULL, '{"type": "OSError", "message": "the address service is down", "traceback": "Traceback (most recent call last):\n  File \"/tmp/example/work/jobs.py\", line 81, in check_address\n    raise OSError(\"the address service is down\")\nOSError: the address service is down\n"}', '{"retry": [1], "aftermath": []}'),
	(7, 'run_2f208bb0b319361aa986', 'released', 'poll', 'released/poll', 'workflow', NULL, NULL, NULL, NULL, 'open', 2, 1, 0, NULL, NULL, NULL, 'resume', NULL, NULL, 'example', 0, 0, 'cea3878a334b240469d159ff840b6434', 1798316282.8010178, NULL, NULL, '{}', NULL, NULL, NULL),
	(4, 'run_49f6a97645569429a705', 'released', 'orders', 'released/orders', 'workflow', 'resumed', NULL, NULL, NULL, 'open', 18, 16, 1, NULL, NULL, NULL, 'resume', NULL, NULL, 'example', 0, 0, '6e59c3f8db9f384917fea259bf189e66', 1798316282.3140051, NULL, NULL, '{"day":"resumed","troubles":{"di":"fails"}}', NULL, NULL, NULL),
	(18, 'run_4d4118b5429be1d83b8a', 'released', 'story', 'released/story', 'workflow', NULL, NULL, NULL, NULL, 'open', 4, 5, 0, NULL, NULL, NULL, 'resume', 11, '2ec89743e3bfbdb2908872662f217c3c9a42e7f060e7bd2763cb0abc2665dcc0', 'example', 0, 0, 'cea3878a334b240469d159ff840b6434', 1798316295.6005182, NULL, NULL, '{}', NULL, NULL, NULL),
	(8, 'run_5a7491a8a37b361e2f41', 'released', 'crawl', 'released/crawl', 'workflow', NULL, NULL, NULL, NULL, 'open', 2, 3, 0, NULL, NULL, NULL, 'resume', NULL, NULL, 'example', 0, 0, 'cea3878a334b240469d159ff840b6434', 1798316282.8239436, NULL, NULL, '{}', NULL, NULL, NULL),
	(9, 'run_9875b91d6234dc0a1ab2', 'released', 'pay', 'released/pay', 'effect', NULL, NULL, NULL, NULL, 'open', 0, 1, 0, NULL, NULL, NULL, 'resume', NULL, NULL, 'example', 0, 0, 'cea3878a334b240469d159ff840b6434', 1798316282.8640099, NULL, NULL, '{}', NULL, NULL, NULL),
	(3, 'run_115186e37ee4da79b28d', 'released', 'orders', 'released/orders', 'workflow', 'reopened', NULL, NULL, NULL, 'open', 15, 13, 1, NULL, NULL, NULL, 'resume', NULL, NULL, 'example', 0, 0, '9493460404522a4fc7a7a5938a26521c', 1798316282.3095152, NULL, NULL, '{"day":"reopened","troubles":{"ann":"fails","bob":"slow"}}', NULL, NULL, NULL),
	(13, 'run_cc7360bce149b26c853d', 'released', 'inventory.scan', 'orchestrator.inventory/inventory.scan', 'workflow', NULL, NULL, NULL, NULL, 'open', 2, 2, 0, NULL, NULL, NULL, 'resume', NULL, '9b1b0ee07f0d65e215d88dabbf468d9b34369117bac2fa207a3ce388bc1a2c5a', 'example', 1, 0, 'da1c7079a33f1d4cf7feacac24dfcb23', 1798316286.7568064, NULL, NULL, '{"folder":"/tmp/example/work/files","name":"kept"}', NULL, NULL, NULL),
	(12, 'run_0e8d9730a90ba4b571e6', 'released', 'inventory.scan', 'orchestrator.inventory/inventory.scan', 'workflow', NULL, NULL, NULL, NULL, 'succeeded', 5, 3, 0, NULL, NULL, NULL, 'resume', NULL, NULL, 'example', 1, 0, 'cc39497de729084c99f865206495d019', 1798316285.3169923, 1798316285.9605591, '{"done": 2, "total": 2, "message": "files interpreted"}', '{"folder":"/tmp/example/work/files","name":"kept","rules":{"exclude":["*.tmp"],"max_size":null,"one_file_system":false},"interpret":"text"}', '{"inventory":"inv_6d17a0a3b9b44c266fee","root":"/tmp/example/work/files","revision":1,"digest":"2961ee9a8f55a333f42a5025e727a994b052c18c64f6185062f43adb67e67a4e","files":2,"bytes":25,"unreadable":0,"interpreted":2,"bytes_read":25,"interpreted_now":2,"checkpoint":"ckp_1c492c5c05a9911b77bf","resumed_from":null,"generation":5,"notes":[]}', NULL, NULL),
	(10, 'run_760e06802d8824d31be3', 'released', 'mail', 'released/mail', 'effect', NULL, NULL, NULL, NULL, 'open', 1, 1, 0, NULL, NULL, NULL, 'resume', NULL, '67513c81c5af162c96ad872ceefc36e3ab383f113083fc4f946e2f639ff375b8', 'example', 0, 0, 'cea3878a334b240469d159ff840b6434', 1798316283.4388983, NULL, NULL, '{}', NULL, NULL, NULL),
	(17, 'run_be65b5a4021c55c3244c', 'released', 'attend', 'released/attend', 'workflow', NULL, NULL, NULL, NULL, 'open', 1, 2, 0, NULL, NULL, NULL, 'resume', 10, '9f5f6b25b434827b1d85014ccc4070072fa308db4da0feb062a6ea402bf549b8', 'example', 0, 0, 'cea3878a334b240469d159ff840b6434', 1798316295.0096571, NULL, NULL, '{}', NULL, NULL, NULL),
	(14, 'run_6d38c05d90abecc258a8', 'released', 'inventory.scan', 'orchestrator.inventory/inventory.scan', 'workflow', NULL, NULL, NULL, NULL, 'open', 2, 2, 0, NULL, NULL, NULL, 'resume', NULL, '36569f20af5208e2d86f5305c68bf32e188abcef04afbee1c3c1898a9e37e046', 'example', 1, 0, '93168dad953a642c57cd2e74a297cc8e', 1798316287.5070765, NULL, '{"done": 30, "total": null, "message": "3 files"}', '{"folder":"/tmp/example/work/photos","name":"photos"}', NULL, NULL, NULL),
	(15, 'run_51dc7178fa3f5220e197', 'released', 'agent.request', 'orchestrator.agent/agent.request', 'workflow', NULL, NULL, NULL, NULL, 'succeeded', 3, 1, 0, NULL, NULL, NULL, 'abandon', NULL, NULL, 'example', 1, 0, 'c2a2207d1aee20d81808828c301d3a73', 1798316290.844892, 1798316290.931595, NULL, '{"turn":"msg_4bdf3dd96f1ebfd52ef5","max_steps":50,"recover":false}', '"Hello."', NULL, NULL),
	(16, 'run_61afc1ec983599d4d1a4', 'released', 'agent.request', 'orchestrator.agent/agent.request', 'workflow', NULL, NULL, NULL, NULL, 'open', 5, 3, 0, NULL, 'abandoned', 'the process that ran it stopped early, and no other may go on with it', 'abandon', NULL, NULL, 'example', 1, 0, '96306716f90e539aa34327613d461aba', 1798316294.062492, NULL, NULL, '{"turn":"msg_26ea25b9a7b99e076245","max_steps":50,"recover":false}', NULL, NULL, NULL);
INSERT INTO public.schedules VALUES
	('released released/report cea3878a334b240469d159ff840b6434 UTC 0 0 * * *', 1798243200);
INSERT INTO public.signals VALUES
	(7, 1, 'second', NULL, 'pending', 1798316282.8039868, '2', NULL),
	(7, 2, 'first', 'first', 'set_aside', 1798316282.8083653, '"one"', 'the signal ''first'' is not valid: Input should be a valid integer, unable to parse string as an integer (got str)');
INSERT INTO public.starts VALUES
	('released/fetch', 1, 1798316282.8316138),
	('released/fetch', 2, 1798316282.837818);
INSERT INTO public.steps VALUES
	(1, 1, 'step', 'released/report', NULL, '', '', NULL, 'succeeded', 1, 1798316282.281102, 1798316282.2911549, '{}', 'null'),
	(2, 1, 'step', 'released/check_address', NULL, 'e86ce346574d249ac691f1da#1', '/0.0/0.0', NULL, 'failed', 1, 1798316282.3169227, 1798316282.3409388, '{"day":"failed","who":"ann","trouble":"fails"}', '{"type": "OSError", "message": "the address service is down", "traceback": "Traceback (most recent call last):\n  File \"/tmp/example/work/jobs.py\", line 81, in check_address\n    raise OSError(\"the address service is down\")\nOSError: the address service is down\n"}'),
	(2, 3, 'step', 'released/check_address', NULL, '869cf26bcbe4bcda776b03eb#1', '/0.0/0.2', NULL, 'succeeded', 2, 1798316282.3968642, 1798316282.41139, '{"day":"failed","who":"cy","trouble":null}', 'null'),
	(3, 3, 'step', 'released/check_address', NULL, 'c68f45af32b419f194ea3c32#1', '/0.0/0.2', NULL, 'succeeded', 2, 1798316282.4136422, 1798316282.4193962, '{"day":"reopened","who":"cy","trouble":null}', 'null'),
	(4, 1, 'step', 'released/check_address', NULL, 'd8eb580a097888521a50a897#1', '/0.0/0.0', NULL, 'succeeded', 1, 1798316282.4011421, 1798316282.4211888, '{"day":"resumed","who":"ann","trouble":null}', 'null'),
	(4, 2, 'step', 'released/check_address', NULL, '500f19500b0097bfb07e6ddd#1', '/0.0/0.1', NULL, 'succeeded', 2, 1798316282.4011421, 1798316282.4244065, '{"day":"resumed","who":"bob","trouble":null}', 'null'),
	(2, 4, 'effect', 'released/reserve', NULL, '5bc668c1e64168a2c76aa0ed#1', '/0.0/0.2', NULL, 'succeeded', 3, 1798316282.427819, 1798316282.441642, '{"day":"failed"}', '1'),
	(2, 5, 'step', 'released/ship', NULL, 'e9d23519044588a9551018de#1', '/0.0/0.2', NULL, 'succeeded', 4, 1798316282.4544783, 1798316282.458001, '{"day":"failed","who":"cy","number":1}', 'null'),
	(3, 4, 'effect', 'released/reserve', NULL, '046a2ac562941c73efc742dc#1', '/0.0/0.2', NULL, 'succeeded', 3, 1798316282.4311144, 1798316282.4607863, '{"day":"reopened"}', '1'),
	(2, 2, 'step', 'released/check_address', NULL, '6315ef5e498550472a1eb8f2#1', '/0.0/0.1', NULL, 'succeeded', 5, 1798316282.3169227, 1798316282.4614038, '{"day":"failed","who":"bob","trouble":"slow"}', 'null'),
	(3, 5, 'step', 'released/ship', NULL, 'f95083283bc154bde1c9776d#1', '/0.0/0.2', NULL, 'succeeded', 4, 1798316282.477955, 1798316282.4848573, '{"day":"reopened","who":"cy","number":1}', 'null'),
	(4, 3, 'effect', 'released/reserve', NULL, '7b7f67058c65f209a5495c20#1', '/0.0/0.0', NULL, 'succeeded', 3, 1798316282.4408982, 1798316282.4800472, '{"day":"resumed"}', '1'),
	(2, 6, 'effect', 'released/reserve', NULL, '5bc668c1e64168a2c76aa0ed#2', '/0.0/0.1', NULL, 'succeeded', 6, 1798316282.4830925, 1798316282.491993, '{"day":"failed"}', '2'),
	(3, 2, 'step', 'released/check_address', NULL, '978907900bc6cab21294b219#1', '/0.0/0.1', NULL, 'succeeded', 5, 1798316282.3673413, 1798316282.4947221, '{"day":"reopened","who":"bob","trouble":"slow"}', 'null'),
	(4, 5, 'step', 'released/ship', NULL, '5fdc330ac2c5ff54b6c74d45#1', '/0.0/0.0', NULL, 'succeeded', 4, 1798316282.4960678, 1798316282.5007215, '{"day":"resumed","who":"ann","number":1}', 'null'),
	(3, 6, 'effect', 'released/reserve', NULL, '046a2ac562941c73efc742dc#2', '/0.0/0.1', NULL, 'succeeded', 6, 1798316282.4947221, 1798316282.508475, '{"day":"reopened"}', '2'),
	(2, 7, 'step', 'released/ship', NULL, '6342e7d19a0518dc752d4267#1', '/0.0/0.1', NULL, 'succeeded', 7, 1798316282.5044591, 1798316282.5081112, '{"day":"failed","who":"bob","number":2}', 'null'),
	(4, 6, 'step', 'released/check_address', NULL, '8ecdd790d54cb74ccb43a1f6#1', '/0.0/0.2', NULL, 'succeeded', 5, 1798316282.5149434, 1798316282.5181396, '{"day":"resumed","who":"cy","trouble":null}', 'null'),
	(2, 8, 'step', 'released/check_address', NULL, '01a26402c23740e6e16767e3#1', '/0.1/0.0', NULL, 'succeeded', 8, 1798316282.5081112, 1798316282.518213, '{"day":"failed","who":"di","trouble":null}', 'null'),
	(3, 7, 'step', 'released/ship', NULL, 'e655ac6fca51fef315423112#1', '/0.0/0.1', NULL, 'succeeded', 7, 1798316282.5161211, 1798316282.5220447, '{"day":"reopened","who":"bob","number":2}', 'null'),
	(2, 9, 'step', 'released/check_address', NULL, '87fa2fde7e5b3f32821f2235#1', '/0.1/0.1', NULL, 'succeeded', 9, 1798316282.5081112, 1798316282.5226874, '{"day":"failed","who":"ed","trouble":null}', 'null'),
	(4, 4, 'effect', 'released/reserve', NULL, '7b7f67058c65f209a5495c20#2', '/0.0/0.1', NULL, 'succeeded', 6, 1798316282.4683385, 1798316282.5231605, '{"day":"resumed"}', '2'),
	(3, 8, 'step', 'released/check_address', NULL, 'fe9cf6f08c92e22460eaacbc#1', '/0.1/0.0', NULL, 'succeeded', 8, 1798316282.5220447, 1798316282.5334868, '{"day":"reopened","who":"di","trouble":null}', 'null'),
	(3, 9, 'step', 'released/check_address', NULL, 'd3810fa3d93191a3c74509af#1', '/0.1/0.1', NULL, 'succeeded', 9, 1798316282.5220447, 1798316282.5362587, '{"day":"reopened","who":"ed","trouble":null}', 'null'),
	(2, 10, 'effect', 'released/reserve', NULL, '5bc668c1e64168a2c76aa0ed#3', '/0.1/0.0', NULL, 'succeeded', 10, 1798316282.5298073, 1798316282.540422, '{"day":"failed"}', '3'),
	(4, 8, 'step', 'released/ship', NULL, 'ebf583e33e4aa06fd93e23d3#1', '/0.0/0.1', NULL, 'succeeded', 7, 1798316282.5495, 1798316282.552307, '{"day":"resumed","who":"bob","number":2}', 'null'),
	(4, 7, 'effect', 'released/reserve', NULL, '7b7f67058c65f209a5495c20#3', '/0.0/0.2', NULL, 'succeeded', 8, 1798316282.5284276, 1798316282.555511, '{"day":"resumed"}', '3'),
	(2, 12, 'step', 'released/ship', NULL, '3be6f5e000f2ad2456a54e0b#1', '/0.1/0.0', NULL, 'succeeded', 11, 1798316282.5633194, 1798316282.565389, '{"day":"failed","who":"di","number":3}', 'null'),
	(2, 11, 'effect', 'released/reserve', NULL, '5bc668c1e64168a2c76aa0ed#4', '/0.1/0.1', NULL, 'succeeded', 12, 1798316282.5463285, 1798316282.5704083, '{"day":"failed"}', '4'),
	(4, 9, 'step', 'released/ship', NULL, 'c51bf65f1ed926c0c28bf9a8#1', '/0.0/0.2', NULL, 'succeeded', 9, 1798316282.5772774, 1798316282.580873, '{"day":"resumed","who":"cy","number":3}', 'null'),
	(3, 10, 'effect', 'released/reserve', NULL, '046a2ac562941c73efc742dc#3', '/0.1/0.0', NULL, 'succeeded', 10, 1798316282.5417264, 1798316282.5801442, '{"day":"reopened"}', '3'),
	(2, 13, 'step', 'released/ship', NULL, 'd7c899cf1a2fcbd70125dbf3#1', '/0.1/0.1', NULL, 'succeeded', 13, 1798316282.586388, 1798316282.5896783, '{"day":"failed","who":"ed","number":4}', 'null'),
	(3, 11, 'effect', 'released/reserve', NULL, '046a2ac562941c73efc742dc#4', '/0.1/0.1', NULL, 'succeeded', 11, 1798316282.5662675, 1798316282.589847, '{"day":"reopened"}', '4'),
	(4, 11, 'step', 'released/check_address', NULL, 'c1b281d623b7ac5fc5a122ca#1', '/0.1/0.1', NULL, 'succeeded', 11, 1798316282.580873, 1798316282.5993915, '{"day":"resumed","who":"ed","trouble":null}', 'null'),
	(3, 12, 'step', 'released/ship', NULL, 'a364bb682d64bab494f5e5b8#1', '/0.1/0.0', NULL, 'succeeded', 12, 1798316282.5944912, 1798316282.6012604, '{"day":"reopened","who":"di","number":3}', 'null'),
	(4, 14, 'effect', 'released/reserve', NULL, '7b7f67058c65f209a5495c20#5', '/0.1/0.0', NULL, 'succeeded', 17, 1798316282.7243721, 1798316282.7291925, '{"day":"resumed"}', '5'),
	(4, 15, 'step', 'released/ship', NULL, '1321048b75833a8f2939cc24#1', '/0.1/0.0', NULL, 'succeeded', 18, 1798316282.734826, 1798316282.73828, '{"day":"resumed","who":"di","number":5}', 'null'),
	(4, 16, 'signal', '/signal close', NULL, '0af02f637ae0fe778d4086c1#1', '', NULL, 'open', NULL, 1798316282.73828, NULL, '{}', NULL),
	(4, 12, 'effect', 'released/reserve', NULL, '7b7f67058c65f209a5495c20#4', '/0.1/0.1', NULL, 'succeeded', 12, 1798316282.6047406, 1798316282.6093032, '{"day":"resumed"}', '4'),
	(4, 13, 'step', 'released/ship', NULL, '06c375e0ef78ebe8811ac3fc#1', '/0.1/0.1', NULL, 'succeeded', 13, 1798316282.617761, 1798316282.619599, '{"day":"resumed","who":"ed","number":4}', 'null'),
	(4, 10, 'step', 'released/check_address', NULL, '1c819347428a87b7a54d1d3a#1', '/0.1/0.0', 'optional', 'succeeded', 16, 1798316282.580873, 1798316282.7243721, '{"day":"resumed","who":"di","trouble":"fails"}', 'null'),
	(5, 1, 'effect', 'released/update', NULL, '421307015380fcc988b055c0#1', '', NULL, 'succeeded', 1, 1798316282.7519104, 1798316282.7545078, '{"patch":{"name":"given","address":null}}', '{"name":"given","address":null}'),
	(5, 2, 'effect', 'released/update', NULL, '4cb1cbb257988abe6d1b3926#1', '', NULL, 'succeeded', 2, 1798316282.7602923, 1798316282.7625332, '{"patch":{"name":"made","address":null}}', '{"name":"made","address":null}'),
	(5, 3, 'effect', 'released/update', NULL, 'f8f3064f76cbbdd86f1d487e#1', '', NULL, 'succeeded', 3, 1798316282.7673922, 1798316282.7694333, '{"patch":{"name":"returned","address":null}}', '{"name":"returned","address":null}'),
	(5, 4, 'signal', '/signal close', NULL, '0af02f637ae0fe778d4086c1#1', '', NULL, 'open', NULL, 1798316282.774413, NULL, '{}', NULL),
	(3, 13, 'step', 'released/ship', NULL, '77d4c94fe08f22c5122c45a7#1', '/0.1/0.1', NULL, 'succeeded', 13, 1798316282.6051466, 1798316282.607672, '{"day":"reopened","who":"ed","number":4}', 'null'),
	(6, 1, 'step', 'released/tick', NULL, 'b2a8c5326067b24c2e3f96bc#1', '', NULL, 'succeeded', 1, 1798316282.785553, 1798316282.7876954, '{"text":"before the sleep"}', 'null'),
	(6, 2, 'sleep', '/sleep', NULL, '5f06cebec399cd9d59a3a29c#1', '', NULL, 'open', NULL, 1798316282.7876954, NULL, '{"seconds":43200.0}', NULL),
	(7, 1, 'signal', '/signal first', NULL, '4c4481418df48c1274acb587#1', '', NULL, 'open', NULL, 1798316282.8091643, NULL, '{}', NULL),
	(3, 1, 'step', 'released/check_address', NULL, '31a8b49f5b93d6ebb32865ce#1', '/0.0/0.0', 'optional', 'open', NULL, 1798316282.3673413, NULL, '{"day":"reopened","who":"ann","trouble":"fails"}', NULL),
	(8, 1, 'step', 'released/fetch', NULL, 'd783e34c2f86b8dbdb9ba227#1', '', NULL, 'succeeded', 1, 1798316282.8316138, 1798316282.837818, '{"page":0}', '0'),
	(8, 2, 'step', 'released/fetch', NULL, '389fb1c2a2ddef06b09c07e3#1', '', NULL, 'succeeded', 2, 1798316282.837818, 1798316282.842364, '{"page":1}', '1'),
	(8, 3, 'step', 'released/fetch', NULL, 'ae6f9fdedcb2f59f2b1ae9ee#1', '', NULL, 'open', NULL, 1798316282.842364, NULL, '{"page":2}', NULL),
	(9, 1, 'effect', 'released/pay', NULL, '', '', NULL, 'open', NULL, 1798316282.8640099, NULL, '{}', NULL),
	(10, 1, 'effect', 'released/mail', NULL, '', '', NULL, 'open', NULL, 1798316283.4388983, NULL, '{}', NULL),
	(11, 1, 'step', 'released/count', NULL, '', '', NULL, 'failed', 1, 1798316284.442378, 1798316284.4995635, '{}', '{"type": "OSError", "message": "try later", "traceback": "Traceback (most recent call last):\n  File \"/tmp/example/work/jobs.py\", line 56, in count\n    raise OSError(\"try later\")\nOSError: try later\n"}'),
	(12, 1, 'step', 'orchestrator.inventory/inventory.open', NULL, 'bb5a38faa7332a40a7c9bbe1#1', '', NULL, 'succeeded', 1, 1798316285.3613718, 1798316285.5318449, '{"folder":"/tmp/example/work/files","name":"kept","rules":{"exclude":["*.tmp"],"max_size":null,"one_file_system":false},"hash":null,"verify":"bytes","interpret":true,"fresh":false,"allow_empty":false}', '"scn_e9ab41379d764d5da204"'),
	(12, 2, 'step', 'orchestrator.inventory/inventory.acquire', NULL, '364ef6038a2504c4d8ec121a#1', '', NULL, 'succeeded', 2, 1798316285.5318449, 1798316285.6086752, '{"scan_id":"scn_e9ab41379d764d5da204"}', 'null'),
	(12, 3, 'step', 'orchestrator.inventory/inventory.interpret', NULL, '91bbaba2baf1617c9305e313#1', '', NULL, 'succeeded', 3, 1798316285.6086752, 1798316285.9605591, '{"scan_id":"scn_e9ab41379d764d5da204"}', '{"inventory":"inv_6d17a0a3b9b44c266fee","root":"/tmp/example/work/files","revision":1,"digest":"2961ee9a8f55a333f42a5025e727a994b052c18c64f6185062f43adb67e67a4e","files":2,"bytes":25,"unreadable":0,"interpreted":2,"bytes_read":25,"interpreted_now":2,"checkpoint":"ckp_1c492c5c05a9911b77bf","resumed_from":null,"generation":5,"notes":[]}'),
	(13, 1, 'step', 'orchestrator.inventory/inventory.open', NULL, '6f926d131cfb021a999c6fe5#1', '', NULL, 'succeeded', 1, 1798316286.7923172, 1798316286.9044445, '{"folder":"/tmp/example/work/files","name":"kept","rules":null,"hash":null,"verify":"bytes","interpret":false,"fresh":false,"allow_empty":false}', '"scn_5989f7b27e0b25068460"'),
	(13, 2, 'step', 'orchestrator.inventory/inventory.acquire', NULL, '6edc30cd4af01c6709979454#1', '', NULL, 'open', NULL, 1798316286.9044445, NULL, '{"scan_id":"scn_5989f7b27e0b25068460"}', NULL),
	(14, 1, 'step', 'orchestrator.inventory/inventory.open', NULL, 'b685649f7f5b3e540ee2d33f#1', '', NULL, 'succeeded', 1, 1798316287.5424187, 1798316287.6481051, '{"folder":"/tmp/example/work/photos","name":"photos","rules":null,"hash":null,"verify":"bytes","interpret":false,"fresh":false,"allow_empty":false}', '"scn_d2ae7ba9cbe20eb82013"'),
	(14, 2, 'step', 'orchestrator.inventory/inventory.acquire', NULL, '788f88d624cd66a7029c567a#1', '', NULL, 'open', NULL, 1798316287.6481051, NULL, '{"scan_id":"scn_d2ae7ba9cbe20eb82013"}', NULL),
	(15, 1, 'step', 'orchestrator.agent/agent.model', NULL, '497f7e664d2b391069ba3a1f#1', '', NULL, 'succeeded', 1, 1798316290.8787656, 1798316290.931595, '{"turn":"msg_4bdf3dd96f1ebfd52ef5","position":1}', '{"calls":[],"answer":"Hello."}'),
	(16, 1, 'step', 'orchestrator.agent/agent.model', NULL, '71c8084709074f13689c4935#1', '', NULL, 'succeeded', 1, 1798316294.0958517, 1798316294.1665766, '{"turn":"msg_26ea25b9a7b99e076245","position":1}', '{"calls":[[0,"read_manual"]],"answer":null}'),
	(16, 2, 'step', 'orchestrator.agent/agent.read_manual', '1.0', '6638f397ce45bbd51dd8c28b#1', '', NULL, 'succeeded', 2, 1798316294.1665766, 1798316294.433586, '{"turn":"msg_26ea25b9a7b99e076245","position":1,"slot":0}', 'true'),
	(16, 3, 'step', 'orchestrator.agent/agent.model', NULL, '207c9ce6b993aff351d9905b#1', '', NULL, 'open', NULL, 1798316294.433586, NULL, '{"turn":"msg_26ea25b9a7b99e076245","position":2}', NULL),
	(17, 1, 'step', 'released/tick', NULL, 'c69e11559990881ca0d5f1ed#1', '', NULL, 'succeeded', 1, 1798316295.0515013, 1798316295.0642927, '{"text":"attend"}', 'null'),
	(17, 2, 'signal', '/signal close', NULL, '0af02f637ae0fe778d4086c1#1', '', NULL, 'open', NULL, 1798316295.0642927, NULL, '{}', NULL),
	(18, 1, 'step', 'released/read', NULL, 'faa48a6b6c517f9031024a5b#1', '/0.0', NULL, 'succeeded', 1, 1798316295.6489115, 1798316295.6743166, '{"page":{"$":"large","v":"d99d7c27be6e7a449555c2285ec1e9f878ba11fd9cbdd9c02bdbfabf70593519"},"weights":{"$":"map","v":{"2":{"$":"float","v":"inf"},"1":0.5}}}', '{"$":"large","v":"d99d7c27be6e7a449555c2285ec1e9f878ba11fd9cbdd9c02bdbfabf70593519"}'),
	(18, 2, 'step', 'released/read', 'second', '5286e5fdf3773d4a0d3e6cf9#1', '/0.1', NULL, 'succeeded', 2, 1798316295.6489115, 1798316295.6766956, '{"page":{"$":"large","v":"d99d7c27be6e7a449555c2285ec1e9f878ba11fd9cbdd9c02bdbfabf70593519"},"weights":{}}', '{"$":"large","v":"d99d7c27be6e7a449555c2285ec1e9f878ba11fd9cbdd9c02bdbfabf70593519"}'),
	(18, 3, 'sleep', '/sleep', NULL, 'c4deb588df9fa3e4f5134f41#1', '', NULL, 'succeeded', 3, 1798316295.69605, 1798316295.69605, '{"seconds":0.0}', 'null'),
	(18, 4, 'value', '/new_id', NULL, '0d97c999fda78c01f6827e5a#1', '', NULL, 'succeeded', 4, 1798316295.7027447, 1798316295.7027447, '{}', '"833c2b00-f003-421c-8983-09d099745177"'),
	(18, 5, 'effect', 'released/note', NULL, 'a1a0274a9ca68a1484b27827#1', '', NULL, 'open', NULL, 1798316295.709372, NULL, '{"title":"833c2b00-f003-421c-8983-09d099745177"}', NULL);
INSERT INTO public.tasks VALUES
	(83, 6, 0, 'advance', 'released/nap', '|released/nap', 0, 6, 'delayed', 'sleep', 1798359482.7876954, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, 0, NULL),
	(92, 8, 3, 'step', 'released/fetch', '|released/fetch', 0, 8, 'ready', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, 0, 2),
	(93, 9, 1, 'reconcile', 'released/pay', '|?released/pay', 0, 9, 'delayed', 'settle', 1798359482.8719003, NULL, 'nobody knows whether pay happened: it is absent, but a request may still be on its way', NULL, NULL, NULL, 1, 0, 0, 0, NULL),
	(94, 3, 1, 'step', 'released/check_address', '|released/check_address', 0, 3, 'parked', 'unmatched', NULL, NULL, NULL, NULL, NULL, NULL, 1, 0, 0, 0, NULL),
	(95, 3, 0, 'advance', 'released/orders', '|released/orders', 0, 3, 'ready', NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, 0, NULL),
	(96, 10, 1, 'reconcile', 'released/mail', '|?released/mail', 0, 10, 'parked', NULL, NULL, 'uncertain_operation', 'nobody knows whether mail happened: it has no reconciler', NULL, NULL, NULL, 1, 0, 0, 0, NULL),
	(100, 13, 2, 'step', 'orchestrator.inventory/inventory.acquire', 'hexample|orchestrator.inventory/inventory.acquire', 0, 13, 'ready', 'interrupted', NULL, NULL, NULL, NULL, NULL, NULL, 1, 0, 1, 0, 6),
	(101, 14, 2, 'step', 'orchestrator.inventory/inventory.acquire', 'hexample|orchestrator.inventory/inventory.acquire', 0, 14, 'ready', 'interrupted', NULL, NULL, NULL, NULL, NULL, NULL, 1, 0, 1, 0, 7),
	(104, 16, 3, 'step', 'orchestrator.agent/agent.model', 'hexample|orchestrator.agent/agent.model', 0, 16, 'held', 'interrupted', NULL, NULL, NULL, NULL, NULL, NULL, 1, 0, 1, 0, 9),
	(113, 18, 5, 'step', 'released/note', 'g11|released/note', 0, 18, 'claimed', NULL, NULL, NULL, NULL, 11, 8, 1798316295.709372, 1, 0, 0, 0, 11);
INSERT INTO public.waits VALUES
	(4, 16, 'close', NULL),
	(5, 4, 'close', NULL),
	(6, 2, NULL, 1798359482.7876954),
	(7, 1, 'first', NULL),
	(17, 2, 'close', NULL);
SELECT pg_catalog.setval('public.evidence_id_seq', 20, true);
SELECT pg_catalog.setval('public.generations_id_seq', 11, true);
SELECT pg_catalog.setval('public.inventories_key_seq', 2, true);
SELECT pg_catalog.setval('public.inventory_passages_key_seq', 2, true);
SELECT pg_catalog.setval('public.logs_id_seq', 1, false);
SELECT pg_catalog.setval('public.runs_n_seq', 18, true);
SELECT pg_catalog.setval('public.tasks_id_seq', 113, true);
ALTER TABLE ONLY public.attempts
    ADD CONSTRAINT attempts_pkey PRIMARY KEY (run, "position", number);
ALTER TABLE ONLY public.chat_calls
    ADD CONSTRAINT chat_calls_pkey PRIMARY KEY (turn, "position", slot);
ALTER TABLE ONLY public.chat_turns
    ADD CONSTRAINT chat_lines_do_not_fork UNIQUE (line, depth);
ALTER TABLE ONLY public.chat_notebook
    ADD CONSTRAINT chat_notebook_one_entry_a_call UNIQUE (turn, "position", slot);
ALTER TABLE ONLY public.chat_notebook
    ADD CONSTRAINT chat_notebook_pkey PRIMARY KEY (id);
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
ALTER TABLE ONLY public.inventory_passages
    ADD CONSTRAINT inventory_passages_in_order UNIQUE (digest, version, number);
ALTER TABLE ONLY public.inventory_passages
    ADD CONSTRAINT inventory_passages_pkey PRIMARY KEY (key);
ALTER TABLE ONLY public.inventory_revisions
    ADD CONSTRAINT inventory_revisions_pkey PRIMARY KEY (inventory, number);
ALTER TABLE ONLY public.inventory_revisions
    ADD CONSTRAINT inventory_revisions_scan_key UNIQUE (scan);
ALTER TABLE ONLY public.inventory_scans
    ADD CONSTRAINT inventory_scans_in_order UNIQUE (inventory, revision, first_reading);
ALTER TABLE ONLY public.inventory_scans
    ADD CONSTRAINT inventory_scans_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.inventory_texts
    ADD CONSTRAINT inventory_texts_pkey PRIMARY KEY (digest, version);
ALTER TABLE ONLY public.large_value_uses
    ADD CONSTRAINT large_value_uses_pkey PRIMARY KEY (run, hash);
ALTER TABLE ONLY public.large_values
    ADD CONSTRAINT large_values_pkey PRIMARY KEY (hash);
ALTER TABLE ONLY public.ledger_format
    ADD CONSTRAINT ledger_format_pkc PRIMARY KEY (version_num);
ALTER TABLE ONLY public.logs
    ADD CONSTRAINT logs_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.operations
    ADD CONSTRAINT operations_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.operations
    ADD CONSTRAINT operations_run_position_key UNIQUE (run, "position");
ALTER TABLE ONLY public.receipts
    ADD CONSTRAINT receipts_pkey PRIMARY KEY (session);
ALTER TABLE ONLY public.runs
    ADD CONSTRAINT runs_id_key UNIQUE (id);
ALTER TABLE ONLY public.runs
    ADD CONSTRAINT runs_pkey PRIMARY KEY (n);
ALTER TABLE ONLY public.schedules
    ADD CONSTRAINT schedules_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.signals
    ADD CONSTRAINT signals_pkey PRIMARY KEY (run, number);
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
CREATE INDEX chat_turns_unfinished ON public.chat_turns USING btree (chat) WHERE (NOT succeeded);
CREATE INDEX generations_unended ON public.generations USING btree (id) WHERE (ended_at IS NULL);
CREATE UNIQUE INDEX inventories_one_for_a_folder ON public.inventories USING btree (host, root) WHERE ((name IS NULL) AND (purpose = 'kept'::text));
CREATE INDEX inventory_entries_errors ON public.inventory_entries USING btree (inventory, error) WHERE (error IS NOT NULL);
CREATE INDEX inventory_entries_folders ON public.inventory_entries USING btree (inventory, child) WHERE (child IS NOT NULL);
CREATE INDEX inventory_scans_by_run ON public.inventory_scans USING btree (run);
CREATE UNIQUE INDEX inventory_scans_one_open ON public.inventory_scans USING btree (inventory) WHERE (state = 'open'::text);
CREATE INDEX inventory_words ON public.inventory_passages USING gin (array_to_tsvector(string_to_array(words, ' '::text)));
CREATE INDEX ix_chat_notebook_chat ON public.chat_notebook USING btree (chat);
CREATE INDEX ix_evidence_operation ON public.evidence USING btree (operation);
CREATE INDEX ix_large_value_uses_hash ON public.large_value_uses USING btree (hash);
CREATE INDEX logs_by_step ON public.logs USING btree (run, "position");
CREATE INDEX operations_open ON public.operations USING btree (generation) WHERE ((state = 'prepared'::text) OR (state = 'uncertain'::text));
CREATE INDEX runs_by_end ON public.runs USING btree (ended_at) WHERE (ended_at IS NOT NULL);
CREATE INDEX runs_by_held ON public.runs USING btree (held) WHERE (held IS NOT NULL);
CREATE UNIQUE INDEX runs_by_key ON public.runs USING btree (key, app, definition) WHERE (key IS NOT NULL);
CREATE INDEX runs_by_owner ON public.runs USING btree (owner) WHERE (owner IS NOT NULL);
CREATE UNIQUE INDEX runs_by_parent ON public.runs USING btree (parent, parent_position) WHERE (parent IS NOT NULL);
CREATE INDEX runs_by_root ON public.runs USING btree (root) WHERE (root IS NOT NULL);
CREATE INDEX runs_by_state ON public.runs USING btree (state, n);
CREATE INDEX runs_by_takeup ON public.runs USING btree (takeup) WHERE (takeup IS NOT NULL);
CREATE UNIQUE INDEX signals_by_key ON public.signals USING btree (run, key) WHERE (key IS NOT NULL);
CREATE INDEX signals_pending ON public.signals USING btree (run, name, number) WHERE (state = 'pending'::text);
CREATE UNIQUE INDEX steps_by_order ON public.steps USING btree (run, ended_order) WHERE (ended_order IS NOT NULL);
CREATE INDEX tasks_blocked ON public.tasks USING btree (blocked) WHERE (blocked IS NOT NULL);
CREATE UNIQUE INDEX tasks_by_step ON public.tasks USING btree (run, "position");
CREATE INDEX tasks_claimed ON public.tasks USING btree (generation) WHERE (state = 'claimed'::text);
CREATE INDEX tasks_delayed ON public.tasks USING btree (due) WHERE (state = 'delayed'::text);
CREATE INDEX tasks_interrupted ON public.tasks USING btree (run) WHERE (cause = 'interrupted'::text);
CREATE INDEX tasks_ready ON public.tasks USING btree (lane, priority DESC, root, id) WHERE (state = 'ready'::text);
CREATE INDEX tasks_suspect ON public.tasks USING btree (lane) WHERE (state = 'suspect'::text);
CREATE INDEX tasks_unmatched ON public.tasks USING btree (run, cause) WHERE (cause = 'unmatched'::text);
ALTER TABLE ONLY public.attempts
    ADD CONSTRAINT attempts_run_position_fkey FOREIGN KEY (run, "position") REFERENCES public.steps(run, "position");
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
ALTER TABLE ONLY public.inventory_revisions
    ADD CONSTRAINT inventory_revisions_inventory_fkey FOREIGN KEY (inventory) REFERENCES public.inventories(key);
ALTER TABLE ONLY public.inventory_revisions
    ADD CONSTRAINT inventory_revisions_scan_fkey FOREIGN KEY (scan) REFERENCES public.inventory_scans(id);
ALTER TABLE ONLY public.inventory_scans
    ADD CONSTRAINT inventory_scans_inventory_fkey FOREIGN KEY (inventory) REFERENCES public.inventories(key);
ALTER TABLE ONLY public.large_value_uses
    ADD CONSTRAINT large_value_uses_hash_fkey FOREIGN KEY (hash) REFERENCES public.large_values(hash);
ALTER TABLE ONLY public.large_value_uses
    ADD CONSTRAINT large_value_uses_run_fkey FOREIGN KEY (run) REFERENCES public.runs(n);
ALTER TABLE ONLY public.logs
    ADD CONSTRAINT logs_run_position_fkey FOREIGN KEY (run, "position") REFERENCES public.steps(run, "position");
ALTER TABLE ONLY public.operations
    ADD CONSTRAINT operations_run_position_fkey FOREIGN KEY (run, "position") REFERENCES public.steps(run, "position");
ALTER TABLE ONLY public.signals
    ADD CONSTRAINT signals_run_fkey FOREIGN KEY (run) REFERENCES public.runs(n);
ALTER TABLE ONLY public.steps
    ADD CONSTRAINT steps_run_fkey FOREIGN KEY (run) REFERENCES public.runs(n);
ALTER TABLE ONLY public.tasks
    ADD CONSTRAINT tasks_run_fkey FOREIGN KEY (run) REFERENCES public.runs(n);
ALTER TABLE ONLY public.waits
    ADD CONSTRAINT waits_run_position_fkey FOREIGN KEY (run, "position") REFERENCES public.steps(run, "position");
