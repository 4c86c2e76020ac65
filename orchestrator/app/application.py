"""`App`: a named set of definitions, and the ledger that they are recorded in."""

from __future__ import annotations

import copy
import itertools
from collections.abc import AsyncIterator, Callable, Coroutine, Iterable, Iterator, Mapping, Sequence
from typing import Any, Concatenate, Literal, Protocol, TypedDict, TypeVar, Unpack, overload

from orchestrator.app import pausing
from orchestrator.app.binding import Binding, checked_id
from orchestrator.app.embedded_worker import EmbeddedWorker
from orchestrator.app.jobs import Effect, Job, P, R, Step, Workflow
from orchestrator.app.pausing import Paused
from orchestrator.app.remote import RemoteJob
from orchestrator.app.run import Run
from orchestrator.app.twins import async_twin
from orchestrator.errors import Duration, InvalidInput
from orchestrator.ledger import operations, runs
from orchestrator.ledger.connections import Location
from orchestrator.ledger.states import JobKind
from orchestrator.queries import run_details
from orchestrator.queries.records import AttentionItem, OperationInfo
from orchestrator.queries.run_status import StatusReader
from orchestrator.reconcile import findings
from orchestrator.tasks.context import Operation, StepContext
from orchestrator.values import dump_untyped
from orchestrator.workers.sweep import sweep
from orchestrator.workflows.definitions import Definition, RetryOn, checked_name, is_plain_text, whole_number

J = TypeVar("J", bound=Job[..., Any])
H = TypeVar("H", bound=Callable[[StepContext], Iterator[None] | AsyncIterator[None]])
Later = Coroutine[Any, Any, R]
Handler = Callable[[AttentionItem], object]


class StepOptions(TypedDict, total=False):
    name: str
    retries: int
    wait: Callable[[Any], float] | Duration
    retry_on: RetryOn
    timeout: Duration | None
    queue: str
    checkpoint_version: int
    concurrency: int | None
    rate: tuple[int, Duration] | None
    per: str | Callable[..., Any] | None
    local: bool


class EffectOptions(StepOptions, total=False):
    idempotent: bool
    settle: Duration
    presume_dead_after: Duration | None


class WorkflowOptions(TypedDict, total=False):
    name: str
    on_interrupt: Literal["resume", "hold", "abandon"]
    concurrency: int | None
    rate: tuple[int, Duration] | None
    per: str | Callable[..., Any] | None
    local: bool


class StepDecorator(Protocol):
    @overload
    def __call__(self, fn: Callable[P, Later[R]], /) -> Step[P, R, Later[R]]: ...
    @overload
    def __call__(self, fn: Callable[P, R], /) -> Step[P, R, R]: ...


class EffectDecorator(Protocol):
    @overload
    def __call__(self, fn: Callable[Concatenate[Operation, P], Later[R]], /) -> Effect[P, R, Later[R]]: ...
    @overload
    def __call__(self, fn: Callable[Concatenate[Operation, P], R], /) -> Effect[P, R, R]: ...


_INSTEAD_IN_A_WORKFLOW = {
    "timeout": "Use asyncio.timeout inside it, or submit it with .options(deadline=...). ",
    "retries": "Give retries to its steps. ",
    "queue": "Give the queue to its steps. ",
}
_KINDS: dict[JobKind, tuple[Any, Any]] = {
    JobKind.STEP: (Step, StepOptions),
    JobKind.EFFECT: (Effect, EffectOptions),
    JobKind.WORKFLOW: (Workflow, WorkflowOptions),
}


class App:
    """`name` keeps two projects in one ledger apart. Making an app opens nothing.

    The ledger is chosen by `home` and `database`, else by ORCHESTRATOR_HOME and ORCHESTRATOR_DATABASE, else it is
    in the user's data folder.
    """

    name: str

    def __init__(self, name: str, home: Location = None, database: Location = None) -> None:
        if "/" in checked_name(name, "the app's name") or "|" in name:
            raise InvalidInput(f"the app's name is {name!r}", "Choose one without / or |.")
        self.name = name
        self._binding = Binding(name, home, database)
        self._jobs: dict[str, Job[..., Any]] = {}
        self._kept: dict[object, Any] = {}

    def __repr__(self) -> str:
        return f"<App {self.name}>"

    @overload
    def step(self, fn: Callable[P, Later[R]], /, **options: Unpack[StepOptions]) -> Step[P, R, Later[R]]: ...
    @overload
    def step(self, fn: Callable[P, R], /, **options: Unpack[StepOptions]) -> Step[P, R, R]: ...
    @overload
    def step(self, /, **options: Unpack[StepOptions]) -> StepDecorator: ...
    def step(self, fn: Any = None, /, **options: Any) -> Any:
        """Declares a `def` or `async def` that is safe to repeat. Once its outcome is recorded, it never runs again."""
        return self._decorate(JobKind.STEP, fn, options)

    @overload
    def effect(
        self, fn: Callable[Concatenate[Operation, P], Later[R]], /, **options: Unpack[EffectOptions]
    ) -> Effect[P, R, Later[R]]: ...
    @overload
    def effect(
        self, fn: Callable[Concatenate[Operation, P], R], /, **options: Unpack[EffectOptions]
    ) -> Effect[P, R, R]: ...
    @overload
    def effect(self, /, **options: Unpack[EffectOptions]) -> EffectDecorator: ...
    def effect(self, fn: Any = None, /, **options: Any) -> Any:
        """Declares a step that changes the outside world. It takes an `Operation` first, which callers leave out.

        Unless it is `idempotent`, it is tried again only on evidence that it did not happen.
        """
        return self._decorate(JobKind.EFFECT, fn, options)

    @overload
    def workflow(self, fn: Callable[P, Later[R]], /, **options: Unpack[WorkflowOptions]) -> Workflow[P, R]: ...
    @overload
    def workflow(self, /, **options: Unpack[WorkflowOptions]) -> Callable[[Callable[P, Later[R]]], Workflow[P, R]]: ...
    def workflow(self, fn: Any = None, /, **options: Any) -> Any:
        """Declares an `async def` that awaits steps. It is replayed, so all that varies belongs in those steps."""
        return self._decorate(JobKind.WORKFLOW, fn, options)

    def _decorate(self, kind: JobKind, fn: Any, options: dict[str, Any]) -> Any:
        job_class, known = _KINDS[kind]
        if unknown := options.keys() - known.__optional_keys__:
            names = ", ".join(sorted(known.__optional_keys__))
            instead = _INSTEAD_IN_A_WORKFLOW.get(min(unknown), "") if kind == JobKind.WORKFLOW else ""
            raise InvalidInput(f"@app.{kind} has no option {min(unknown)!r}", f"{instead}Its options are: {names}.")
        if fn is None:
            return lambda fn: self._decorate(kind, fn, options)
        if not callable(fn) or isinstance(fn, Job):
            raise InvalidInput(f"@app.{kind} was given {fn!r}", "Put it on a plain function; options go by name.")
        definition = Definition(self.name, kind=kind, fn=fn, **{"name": getattr(fn, "__name__", None), **options})
        if definition.key in self._binding.own:
            raise InvalidInput(f"{self.name} already has a {definition.name}", 'Give one another name with name="...".')
        self._binding.own[definition.key] = definition
        job = self._jobs[definition.name] = job_class(self._binding, definition)
        return job

    def around_step(self, fn: H, /) -> H:
        """Declares a generator function that surrounds every attempt of a step or an effect, as a context manager.

        It is given the `StepContext`, and runs in the attempt's own thread or task. It cannot swallow the step's error.
        An async generator surrounds only the `async def` steps.
        """
        from orchestrator.tasks.step_hooks import StepHook

        self._binding.step_hooks.append(StepHook(fn))
        return fn

    @overload
    def on_attention(self, fn: Handler, /, **options: Unpack[StepOptions]) -> Step[[AttentionItem], None, Any]: ...
    @overload
    def on_attention(
        self, /, **options: Unpack[StepOptions]
    ) -> Callable[[Handler], Step[[AttentionItem], None, Any]]: ...
    def on_attention(self, fn: Any = None, /, **options: Any) -> Any:
        """Declares a step that workers call with each new `AttentionItem` of the ledger, at least once.

        Its own failure is an item too, but calls no handler.
        """
        from orchestrator.app import alerts

        if fn is None:
            return lambda fn: self.on_attention(fn, **options)
        job = self._decorate(JobKind.STEP, fn if isinstance(fn, Job) else alerts.as_step(fn), options)
        self._binding.attention_handlers[job._definition.key] = lambda item: job._submission((item,), {}, True)
        return job

    def include(self, job: J) -> J:
        """Returns `job`, from another app, bound to this app's ledger. This app's workers then serve that whole app."""
        if not isinstance(job, Job):
            raise InvalidInput(f"include was given {job!r}", "Give a step, an effect or a workflow.")
        if job._binding is not self._binding and job._binding not in self._binding.included:
            self._binding.included.append(job._binding)
        bound = copy.copy(job)
        bound._binding = self._binding
        self._jobs.setdefault(job.name, bound)
        return bound

    def remote(self, name: str) -> Job[..., Any]:
        """Returns this app's job of that name, to submit by keyword arguments where its code is not installed.

        It is never served here. The first worker that has the code checks the arguments, and fails the run if need be.
        """
        return RemoteJob(self._binding, name)

    def schedule(
        self,
        job: Job[..., Any],
        cron: str,
        tz: str = "UTC",
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
        *,
        overlap: Literal["allow", "skip"] = "allow",
    ) -> None:
        """Starts one run at each due time, however many workers there are. After downtime, it starts just one.

        With `overlap="skip"`, a time that is due while the schedule's last run is unfinished gets no run.
        """
        from orchestrator.workers.cron import Cron
        from orchestrator.workers.scheduler import Schedule

        new = self.include(job)._submission(tuple(args), dict(kwargs or {}), for_worker=True)
        if new.key is not None:
            raise InvalidInput("a scheduled job cannot have a key", "Leave it out: each due time is one run already.")
        if new.after:
            raise InvalidInput("a scheduled job cannot have `after`", "Schedule one workflow that calls both jobs.")
        if overlap not in ("allow", "skip"):
            raise InvalidInput(f"overlap is {overlap!r}", 'Give "allow" or "skip".')
        times = Cron(cron, tz)
        id = " ".join([self.name, new.definition, new.fingerprint, tz, *cron.split()])
        self._binding.schedules.append(Schedule(id, times, new, overlap == "skip"))

    def pause(self, job: Job[..., Any] | str | None = None, *, queue: str | None = None) -> Paused:
        """Lets nothing of this job or queue start on any worker until `unpause`. What has started goes on.

        Returns all that is paused now.
        """
        return pausing.change(self._binding, job, queue, paused=True)

    def unpause(self, job: Job[..., Any] | str | None = None, *, queue: str | None = None) -> Paused:
        """Ends a pause, if there is one. Returns all that is still paused."""
        return pausing.change(self._binding, job, queue, paused=False)

    def paused(self) -> Paused:
        """Returns the ledger's paused jobs and queues."""
        return self._binding.ledger().query(pausing.current)

    def get_run(self, id: str) -> Run[Any]:
        """Returns the run whose id is, or begins with, `id`. Raises `RunNotFound`."""
        return Run(self._binding, self._binding.ledger(), self._binding.find_run(id))

    def runs(
        self, state: str | None = None, name: str | None = None, key: str | None = None, limit: int | None = None
    ) -> list[Run[Any]]:
        """Returns this app's runs, newest first."""
        if limit is not None:
            whole_number(limit, "limit", 0)
        if not all(text is None or is_plain_text(text) for text in (name, key)):
            return []
        ledger = self._binding.ledger()
        with ledger.read() as tx:
            statuses = StatusReader(tx, ledger, whole=False)
            found = statuses.search(state, app=self.name, name=name, key=key, page=min(limit or 200, 200))
            return [Run(self._binding, ledger, runs.get(tx, n)) for n, _ in itertools.islice(found, limit)]

    def attention(self, kind: str | None = None, limit: int | None = None) -> list[AttentionItem]:
        """Returns what needs a person anywhere in this app's ledger, as `orchestrator attention` lists it."""
        from orchestrator.app import attention

        if limit is not None:
            whole_number(limit, "limit", 0)
        return attention.items(self._binding.ledger(), kind, limit=limit)

    def dismiss(self, item: AttentionItem | str) -> AttentionItem:
        """Takes a `failed` or `damage` item, given whole or by its id, off the list. Raises `NotFound` or `Refused`."""
        from orchestrator.app import attention

        return attention.dismiss(self._binding.ledger(), [item.id if isinstance(item, AttentionItem) else item])[0]

    def worker(
        self,
        threads: int = 8,
        *,
        async_steps: int | None = None,
        queues: Iterable[str] = (),
        lease: Duration = 30,
        grace: Duration = 30,
        http: int | str | None = None,
    ) -> EmbeddedWorker:
        """Runs a worker inside this process while the block lasts. Leaving the block drains it for up to `grace`.

        With `async with`, its `async def` steps and reconcilers run on the caller's event loop. `async_steps` is how
        many such steps may be under way, beside `threads` plain ones. Without it, `threads` limits both kinds together.
        If the ledger breaks under it, the worker logs that and stops, and leaving the block raises the `LedgerError`.
        `http` is a port, or "HOST:PORT", on which it serves `/healthz` and `/metrics` while the block lasts.
        """
        return EmbeddedWorker(self._binding, threads, async_steps, queues, lease, grace, http)

    def reconcile(self, runs: Iterable[Run[Any] | str] | None = None, *, wait: bool = True) -> list[OperationInfo]:
        """Asks the reconcilers now about the open operations of `runs`, or of all runs whose effects this app has.

        Returns those operations as they are afterwards. With `wait`, it waits out settle times and asks again.
        """
        if isinstance(runs, Run | str):
            runs = [runs]
        wanted = None if runs is None else [(run if isinstance(run, Run) else self.get_run(run))._n for run in runs]
        answered = self._binding.ask_reconcilers(self._binding.ledger().query(operations.all_open, wanted), wait)
        if runs is not None:
            return answered
        names = {each.name for each in self._binding.definitions().values()}
        return [each for each in answered if each.name in names]

    def resolve(
        self,
        operation: str,
        *,
        applied: bool,
        result: Any = ...,
        why: str | None = None,
        attempt: int | None = None,
        user: str | None = None,
    ) -> OperationInfo:
        """Records a person's verdict on an operation as evidence, as `orchestrator resolve` does. `user` says whose.

        Raises `Refused` if it has an outcome already, if `attempt` is not its latest, or for `applied=False` while its
        executor may yet act.
        """
        checked_id(operation, "operation")
        if attempt is not None:
            whole_number(attempt, "attempt", 1)
        if user is not None:
            checked_name(user, "the user's name")
        ledger = self._binding.ledger()
        sweep(ledger)
        effect = self._binding.definition(ledger.query(operations.definition_of, operation))
        stored = None if result is ... else _stored_result(effect, result)
        id = ledger.write(lambda tx: findings.resolve(tx, ledger.home, operation, applied, stored, why, attempt, user))
        with ledger.read() as tx:
            return run_details.operations_by_id(StatusReader(tx, ledger), [id])[0]

    get_run_async = async_twin(get_run)
    runs_async = async_twin(runs)
    attention_async = async_twin(attention)
    dismiss_async = async_twin(dismiss)
    pause_async = async_twin(pause)
    unpause_async = async_twin(unpause)
    paused_async = async_twin(paused)
    resolve_async = async_twin(resolve)


def _stored_result(effect: Definition | None, result: Any) -> str:
    """Without the effect's code, the type is checked later, by the worker that replays the run."""
    if effect is None:
        return dump_untyped(result, "the result")
    return effect.signature.result.dump(effect.signature.result.restore(result))
