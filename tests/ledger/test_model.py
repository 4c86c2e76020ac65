"""Random histories of faults and of people's commands, with the guarantees checked after every move.

For a longer search: MODEL_SEEDS=100:200 MODEL_EXAMPLES=20 pytest tests/ledger/test_model.py -k random --timeout 0
"""

import contextlib
import gc
import itertools
import json
import logging
import os

import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from orchestrator import built_in
from orchestrator.app.run import is_at_rest
from orchestrator.errors import Refused
from orchestrator.ledger import claims, generations, runs, states, tasks
from orchestrator.ledger.states import ENDED
from orchestrator.maintenance import invariants
from orchestrator.reconcile import findings
from orchestrator.tasks import dispatcher, error_log
from tests.ledger.model_jobs import SHAPES, World, define
from tests.ledger.simulation import Simulation

# A killed process does not close its coroutines.
pytestmark = pytest.mark.filterwarnings("ignore:coroutine .* was never awaited")

LEASE = 1.0
TABLES = (
    "evidence operations attempts waits signals logs tasks steps large_value_uses run_events runs generations"
    " checkpoints starts"
)
# One that comes after the last outcome is too late to matter.
IGNORED_CANCELLATIONS = """SELECT r.id FROM runs r JOIN steps s ON s.run = r.n
    WHERE r.state IN ('succeeded', 'failed') AND s.ended_order > r.cancel_order"""
# Each move has a seed for its own choices and for the scheduling that follows it.
LUCK = st.integers(0, 2**32)


@pytest.fixture(autouse=True)
def _collect_dead_coroutines():
    yield
    gc.collect()


class Errors(logging.Handler):
    def __init__(self, faults):
        super().__init__(logging.ERROR)
        self.faults = faults

    def emit(self, record):
        if not hasattr(record, error_log.MARK):  # a run that fails or blocks is no fault of the engine's
            self.faults.append(self.format(record))


def refuse_undeclared_transitions(cursor):
    """Makes SQLite itself refuse every change of state that ledger/states.py does not allow."""
    for table, transitions in states.TRANSITIONS.items():
        allowed = ", ".join(f"'{old or ''}>{new}'" for old, following in transitions.items() for new in following)
        for change, old in [("INSERT", "''"), ("UPDATE", "OLD.state")]:
            cursor.execute(f"DROP TRIGGER IF EXISTS temp.{table}_{change}")
            cursor.execute(
                f"""CREATE TEMP TRIGGER {table}_{change} AFTER {change} ON {table}
                WHEN NEW.state <> {old} AND {old} || '>' || NEW.state NOT IN ({allowed})
                BEGIN SELECT RAISE(ABORT, 'an undeclared transition of {table}'); END"""
            )


class Model(RuleBasedStateMachine):
    def __init__(self, site, asynchronous=False):
        super().__init__()
        self.asynchronous = asynchronous
        self.ledger = site.ledger
        self.ledger.write(lambda tx: [tx.execute(f"DELETE FROM {table}") for table in TABLES.split()])
        self.patch = pytest.MonkeyPatch()
        # A simulated kill loses nothing that was written, so syncs would only make the search shorter.
        self.patch.setattr(os, "fsync", lambda _: None)
        if not self.ledger.shared:
            self.ledger._writer.execute("PRAGMA synchronous=OFF")
            refuse_undeclared_transitions(self.ledger._writer)
        self.simulation = Simulation(self.ledger, self.patch)
        self.chance = self.simulation.chance
        self.world = World(self.simulation)
        self.patch.setattr(logging.getLogger("orchestrator"), "handlers", [Errors(self.world.faults)])
        self.patch.setattr(logging.getLogger("orchestrator"), "propagate", False)
        self.app = site.app()
        self.jobs = define(self.app, self.world, asynchronous)
        self.numbers = itertools.count()
        self.outcomes = {}
        self.attempts_when_cancelled = {}
        self.unsent_verdicts = []
        self.is_sound = False

    @contextlib.contextmanager
    def move(self, luck):
        self.is_sound = False
        self.chance.seed(f"{luck} {self.simulation.now}")
        with contextlib.suppress(Refused):
            yield
        self.keep_one_working()
        self.go_on(self.chance.choice([0, 3, 10, 30, 60]))

    def keep_one_working(self):
        if not any(each.serves and not self.simulation.is_frozen(each) for each in self.simulation.processes):
            self.start_worker()

    def go_on(self, ticks, until=lambda: False):
        for _ in range(ticks):
            if until():
                return
            self.simulation.tick()

    def go_on_for(self, seconds):
        end = self.simulation.now + seconds
        self.go_on(5000, lambda: self.simulation.now >= end)

    def start_worker(self):
        def boot(process):
            async_steps = self.chance.choice([None, 1, 10]) if self.asynchronous else None
            worker = self.app._binding.worker(self.chance.choice([1, 2, 3]), [], LEASE, async_steps=async_steps)
            worker.start()
            self.simulation.wait(lambda: process.must_stop)
            worker.stop(self.chance.choice([0, 1]))

        self.simulation.start(boot).serves = True

    def add_run(self, shape):
        self.jobs[shape].submit(f"{shape}{next(self.numbers)}")

    @property
    def runs(self):
        with self.ledger.read() as tx:
            ids = tx.all("SELECT id FROM runs WHERE parent IS NULL ORDER BY n")
        return [self.app.get_run(id) for (id,) in ids]

    def unfinished(self):
        return [run for run in self.runs if run.state not in ENDED]

    def victim(self):
        """A process that is at a delicate point, if one soon comes to it."""
        point = self.chance.choice(["about to send", "sent", "has looked", "computing", None])

        def there():
            found = [each.process for each in self.simulation.threads if each.doing == point]
            return [process for process in found if not self.simulation.is_frozen(process)]

        if len(self.unfinished()) < 2:
            self.add_run(self.chance.choice(SHAPES))
        self.go_on(60, there)
        return self.chance.choice(there() or self.simulation.processes)

    @initialize(luck=LUCK, shapes=st.lists(st.sampled_from(SHAPES), min_size=2, max_size=4))
    def begin(self, luck, shapes):
        with self.move(luck):
            self.start_worker()
            for shape in shapes:
                self.add_run(shape)

    @rule(luck=LUCK, shape=st.sampled_from(SHAPES))
    def submit(self, luck, shape):
        with self.move(luck):
            self.add_run(shape)

    @rule(luck=LUCK)
    def boot(self, luck):
        with self.move(luck):
            if len(self.simulation.processes) < 4:
                self.start_worker()

    @rule(luck=LUCK)
    def crash(self, luck):
        with self.move(luck):
            victim = self.victim()
            self.simulation.kill(victim)
            if self.chance.random() < 0.2:  # like another host's: nothing proves its death
                for lock in victim.locks:
                    lock.path.unlink(missing_ok=True)

    @rule(luck=LUCK)
    def drain_or_ctrl_c(self, luck):
        with self.move(luck):
            victim = self.victim()
            victim.serves, victim.must_stop = False, True

    @rule(luck=LUCK, shape=st.sampled_from(SHAPES))
    def work_in_the_foreground(self, luck, shape):
        def work(process):
            with contextlib.suppress(KeyboardInterrupt), block as run:
                while not is_at_rest(run.status()):
                    if self.simulation.wait(lambda: process.must_stop, 0.5):
                        raise KeyboardInterrupt

        with self.move(luck):
            if self.chance.random() < 0.5:
                block = self.jobs[shape].options(threads=2).foreground(f"{shape}{next(self.numbers)}")
            else:
                block = self.chance.choice(self.unfinished() or self.runs).foreground(2)
            self.simulation.start(work)

    @rule(luck=LUCK, seconds=st.sampled_from([5, 3, 8, 0.5]))
    def freeze(self, luck, seconds):
        with self.move(luck):
            self.victim().thaws_at = self.simulation.now + seconds
            self.keep_one_working()
            if self.chance.random() < 0.7:
                self.go_on_for(self.chance.uniform(0, seconds))

    @rule(luck=LUCK)
    def pass_time(self, luck):
        with self.move(luck):
            self.go_on_for(self.chance.uniform(0, 3))

    @rule(luck=LUCK, seconds=st.sampled_from([20, -20, 1.5, 0]))
    def step_the_wall_clock(self, luck, seconds):
        with self.move(luck):
            self.victim()
            self.simulation.wall_error = seconds

    @rule(luck=LUCK)
    def destination_goes_down_or_comes_back(self, luck):
        with self.move(luck):
            self.world.up = not self.world.up or self.chance.random() < 0.5

    @rule(luck=LUCK)
    def reconcile(self, luck):
        with self.move(luck):
            self.simulation.start(lambda _: self.app.reconcile())

    @rule(luck=LUCK)
    def cancel(self, luck):
        with self.move(luck):
            self.victim()
            run = self.chance.choice(self.unfinished() or self.runs)
            run.cancel(force=self.chance.random() < 0.25)
            with self.ledger.read() as tx:
                self.check_cancelled(tx)

    @rule(luck=LUCK)
    def resume_or_signal(self, luck):
        with self.move(luck):
            run = self.chance.choice([run for run in self.runs if run.status().next] or self.runs)
            run.resume()
            run.signal("go")

    @rule(luck=LUCK)
    def give_verdicts(self, luck):
        with self.move(luck):
            self.victim()
            self.resolve_truthfully()

    @rule(luck=LUCK)
    def fill_in_verdicts_and_send_earlier_ones(self, luck):
        """Each was true when it was filled in, and the effect may have been tried again since."""
        with self.move(luck):
            self.victim()
            for operation, attempt in self.unsent_verdicts:
                with contextlib.suppress(Refused):
                    self.app.resolve(operation, applied=False, attempt=attempt)
            with self.ledger.read() as tx:
                over = tx.all(
                    "SELECT id, attempt, key FROM operations WHERE powerless_at IS NOT NULL ORDER BY run, position"
                )
            keys, sent = self.world.keys, self.world.lands_at
            self.unsent_verdicts += [(id, attempt) for id, attempt, key in over if keys.get(key) not in sent]

    def resolve_truthfully(self):
        """The person sees the destination and the network, but not whether an executor may yet act."""
        with self.ledger.read() as tx:
            in_doubt = tx.all(
                "SELECT id, key FROM operations WHERE state IN ('prepared', 'uncertain') ORDER BY run, position"
            )
        for operation, key in in_doubt:
            tag = self.world.keys.get(key)
            with contextlib.suppress(Refused):
                if self.world.has(tag):
                    self.app.resolve(operation, applied=True, result=tag)
                elif tag not in self.world.lands_at:
                    self.app.resolve(operation, applied=False)

    @rule(luck=LUCK)
    def retire(self, luck):
        with self.move(luck):
            self.retire_the_dead()

    def retire_the_dead(self):
        with self.ledger.read() as tx:
            gone = [row.id for row in generations.unended(tx) if not generations.lock_path(self.ledger, row).exists()]
        for generation in sorted(gone):
            with contextlib.suppress(Refused):
                self.ledger.write(lambda tx, generation=generation: generations.retire(tx, self.ledger, generation))

    @staticmethod
    def attempts_of_cancelled_effects(tx):
        rows = tx.all(
            """SELECT s.run, s.position, COALESCE(o.attempt, 0) FROM steps s JOIN runs r ON r.n = s.run
            LEFT JOIN operations o ON o.run = s.run AND o.position = s.position
            WHERE (r.cancel_order IS NOT NULL OR r.state = 'cancelled') AND s.kind = 'effect'
            AND s.arguments NOT LIKE '%undo%'"""
        )
        return {(n, position): attempt for n, position, attempt in rows}

    @invariant()
    def guarantees_hold(self):
        assert self.world.faults == []
        assert invariants.problems(self.ledger, built_in.hooks()) == []
        with self.ledger.read() as tx:
            self.check_outcomes(tx)
            self.check_operations(tx)
            assert tx.all("SELECT detail FROM tasks WHERE blocked = 'history_mismatch'") == []
            assert tx.all(IGNORED_CANCELLATIONS) == []
            self.check_cancelled(tx)
        self.is_sound = True

    def check_outcomes(self, tx):
        rows = tx.all("SELECT run, position, outcome FROM steps WHERE state = 'succeeded'")
        outcomes = {(n, position): outcome for n, position, outcome in rows}
        assert self.outcomes.items() <= outcomes.items(), "a recorded outcome changed"
        self.outcomes = outcomes
        for number, outcome in tx.all(
            """SELECT a.number, s.outcome FROM steps s JOIN attempts a ON a.run = s.run AND a.position = s.position
            WHERE s.kind = 'step' AND a.outcome = 'succeeded'"""
        ):
            assert json.loads(outcome)[1] == number, "a fenced attempt recorded its outcome"

    def check_cancelled(self, tx):
        now = self.attempts_of_cancelled_effects(tx)
        for place, attempt in now.items():
            assert attempt == self.attempts_when_cancelled.get(place, attempt), "an effect began after its cancel"
        self.attempts_when_cancelled = now

    def check_operations(self, tx):
        for key, state in tx.all("SELECT key, state FROM operations"):
            tag = self.world.keys.get(key)
            assert state != "confirmed" or self.world.has(tag), f"{tag} is confirmed, but did not happen"
            assert state != "not_applied" or tag not in self.world.lands_at, f"{tag} was sent, but is ruled out"

    def teardown(self):
        try:
            if self.is_sound:
                self.finish()
        finally:
            for process in list(self.simulation.processes):
                self.simulation.kill(process)
            self.patch.undo()

    def finish(self):
        """With no more faults, each run ends or says what it waits for; and once that is given, it ends."""
        self.simulation.calm = self.world.up = True
        self.start_worker()
        for _ in range(12):
            self.come_to_rest()
            self.guarantees_hold()
            if not (left := [run for run in self.runs if run.state not in ("succeeded", "cancelled")]):
                break
            statuses = [run.status() for run in left]
            for status in statuses:
                assert status.next or status.waiting_for == "signal go", f"it does not say what it waits for: {status}"
            for run, status in zip(left, statuses, strict=True):
                if status.waiting_for == "signal go":
                    run.signal("go")
                if status.next and status.next[0].startswith("orchestrator resume "):
                    self.app.get_run(status.next[0].split()[2]).resume()
            self.retire_the_dead()
            self.resolve_truthfully()
        assert [run.status() for run in left] == []

    def come_to_rest(self):
        busy = "SELECT * FROM tasks WHERE state NOT IN ('held', 'parked') AND blocked IS NULL"
        for _ in range(100):
            self.go_on_for(1)
            with self.ledger.read() as tx:
                if not (left := tx.all(busy)) and not any(each.doing for each in self.simulation.threads):
                    return
        raise AssertionError(f"the work never ends: {left}")


def search(site, examples, number=1, asynchronous=False):
    chosen = settings(
        max_examples=int(os.environ.get("MODEL_EXAMPLES", examples)),
        stateful_step_count=30,
        phases=[Phase.generate],
        database=None,
        deadline=None,
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(seed(number)(lambda: Model(site, asynchronous)), settings=chosen)


def seeds(usual):
    return range(*map(int, os.environ.get("MODEL_SEEDS", usual).split(":")))


@pytest.mark.parametrize("number", seeds("0:12"))
def test_the_guarantees_hold_through_random_histories(site, number):
    search(site, 3, number)


@pytest.mark.parametrize("number", seeds("12:15"))
def test_the_guarantees_hold_through_random_histories_on_postgresql(postgres_site, number):
    search(postgres_site, 2, number)


@pytest.mark.parametrize("number", seeds("15:18"))
def test_the_guarantees_hold_for_async_steps_through_random_histories(any_site, number):
    search(any_site, 1 if any_site.database else 3, number, asynchronous=True)


@pytest.mark.parametrize("number", seeds("18:19"))
def test_the_guarantees_hold_for_prefetched_tasks_through_random_histories(any_site, monkeypatch, number):
    """Runs come in threes, and every plain step counts as quick, however long it then takes."""
    add_run = Model.add_run
    monkeypatch.setattr(
        Model, "add_run", lambda model, shape: [add_run(model, each) for each in (shape, "fan", "chain")]
    )
    monkeypatch.setattr(dispatcher, "QUICK", 600)
    search(any_site, 1, number)


def test_a_crash_loop_in_a_reconciliation_asks_for_a_verdict_since_resume_would_refuse(site):
    model = Model(site)
    simulation = model.simulation
    try:
        simulation.calm = True
        model.add_run("post")
        for point in ["sent", *["has looked"] * (tasks.CRASH_LOOP - 1)]:
            model.start_worker()
            model.go_on(1000, lambda point=point: any(each.doing == point for each in simulation.threads))
            simulation.kill(simulation.processes[0])
        model.start_worker()
        model.come_to_rest()
        info = model.runs[0].info()
        assert (info.reason, info.operations[0].state) == ("crash_loop", "uncertain")
        assert f"orchestrator resolve {info.operations[0].id} --not-applied --attempt 1" in info.next
        model.guarantees_hold()
    finally:
        model.teardown()


def test_a_run_that_failed_just_before_its_cancellation_can_be_resumed(site):
    model = Model(site)
    try:
        model.simulation.calm = True
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(model.world, "compute", lambda tag: 1 / 0)
            model.add_run("chain")
            (run,) = model.runs
            model.start_worker()
            model.go_on(1000, lambda: [step.state for step in run.info().steps] == ["failed"])
            run.cancel()
            model.come_to_rest()
        assert run.state == "failed"
        run.resume()
        model.come_to_rest()
        assert run.state == "succeeded"
    finally:
        model.teardown()


def test_the_model_notices_a_transition_that_is_not_declared(site, monkeypatch):
    monkeypatch.setitem(states.TRANSITIONS["operations"], states.OperationState.NOT_APPLIED, set())
    with pytest.raises(Exception, match="an undeclared transition of operations"):
        search(site, 200)


def test_the_model_notices_when_the_fence_is_taken_out(site, monkeypatch):
    def whoever_holds_it(tx, claim):
        run, task = runs.lock(tx, claim.run), tasks.at(tx, claim.run, claim.position)
        return (run, task) if task is not None and task.state == "claimed" else None

    monkeypatch.setattr(claims, "lock", whoever_holds_it)
    with pytest.raises(AssertionError, match=r"a fenced attempt|sent twice|is ruled out"):
        search(site, 200, number=9)


@pytest.mark.parametrize(
    "change",
    [lambda _: {"settle": 0}, lambda operation: {} if operation.powerless_at else {"powerless_at": 1, "settle": 0}],
    ids=["before the settle time", "while the executor may act"],
)
def test_the_model_notices_when_absence_is_believed_too_soon(site, monkeypatch, change):
    real = findings._apply_absent

    def credulous(tx, run, task, operation, evidence, asked, *rest):
        operation = operation._replace(**change(operation))
        return real(tx, run, task, operation, evidence, asked._replace(operation=operation), *rest)

    monkeypatch.setattr(findings, "_apply_absent", credulous)
    with pytest.raises(AssertionError, match=r"sent twice|is ruled out|may have happened twice"):
        search(site, 200)
