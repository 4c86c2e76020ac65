"""What a workflow can await. Creating a call only describes it. The driver starts it when it is awaited."""

from __future__ import annotations

import contextlib
import uuid
from collections.abc import Callable, Generator, Mapping
from contextvars import ContextVar
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Any, Generic, NoReturn, Self, TypeVar, overload

from orchestrator.errors import Duration, InvalidInput, seconds
from orchestrator.ledger import run_events
from orchestrator.ledger.history import PUBLISH, START
from orchestrator.ledger.runs import short_name
from orchestrator.ledger.states import CallKind, InterruptPolicy
from orchestrator.values import Codec, fingerprint
from orchestrator.workflows.definitions import Definition, checked_name, is_plain_text

R = TypeVar("R", covariant=True)
A = TypeVar("A")

MAX_CALLS = 1_000_000
SIDE_EFFECTS = (CallKind.EFFECT, CallKind.CHILD)  # calls that may change the outside world
CONTINUE = "/continue_as_new"  # the definition of a call that is never recorded
WAITS = (CallKind.SLEEP, CallKind.SIGNAL)
_CHILD = CallKind.CHILD  # used at every call, and Python 3.11 is slow to look up an enum's member


class Scope:
    """The state that all calls of one running workflow share."""

    __slots__ = ("calls_to_drop", "may_be_recorded", "run_id", "unawaited", "workflow")

    def __init__(self, run_id: str, workflow: Definition, may_be_recorded: Callable[[Call[Any]], bool]) -> None:
        self.run_id = run_id
        self.workflow = workflow
        self.may_be_recorded = may_be_recorded  # whether a call that the code is about to make may be in the history
        self.calls_to_drop = 0  # more than 0 only while the coroutine is being closed
        self.unawaited: dict[Call[Any], None] = {}


scope: ContextVar[Scope | None] = ContextVar("orchestrator_workflow", default=None)


def scope_for(name: str, hint: str) -> Scope:
    found = scope.get()
    if found is None:
        raise InvalidInput(f"{name}() was called outside a workflow", hint, code="outside_workflow")
    return found


def too_many_calls() -> InvalidInput:
    return InvalidInput(
        f"the run passes the limit of {MAX_CALLS:,} steps", "Split the work into child runs, or use continue_as_new."
    )


class Request(Generic[R]):
    __slots__ = ("_scope",)
    _scope: Scope

    def __await__(self) -> Generator[Any, Any, R]:
        if self._scope.calls_to_drop:
            self._scope.calls_to_drop -= 1
            raise GeneratorExit
        result: R = yield self
        return result


class Call(Request[R]):
    """A call in a workflow. Await it, or pass it to `gather`; one that is never awaited fails the run."""

    __slots__ = ("arguments", "codec", "definition", "details", "fingerprint", "job", "kind", "label", "refusal")

    def __init__(
        self,
        within: Scope,
        kind: CallKind,
        definition: str,
        arguments: Mapping[str, str],
        codec: Codec,
        details: Mapping[str, Any],
        job: Definition | None = None,
    ) -> None:
        self.job = job
        self._scope = within
        self.kind = kind
        self.definition = definition
        self.arguments = arguments
        self.fingerprint = fingerprint(arguments)
        self.codec = codec
        self.details = details
        self.label: str | None = None
        self.refusal: Exception | None = None  # why its arguments are invalid; raised unless it is a recorded call
        within.unawaited[self] = None

    def named(self, label: str) -> Self:
        """Makes a replay identify this call by `label` instead of by its arguments, which may then change."""
        if isinstance(label, str) and not is_plain_text(label):  # such as a file's name, which may hold anything
            label = ascii(label)
        self.label = checked_name(label, "the label", 1000)
        return self

    def start(self) -> Call[str]:
        """Awaiting this submits the call as an independent run, only once, and gives that run's id."""
        if (job := self.job) is None or "starts" in self.details:
            raise InvalidInput(f"{short_name(self.definition)}(...) cannot be started as a run", "Await it instead.")
        if job.on_interrupt == InterruptPolicy.ABANDON:
            raise InvalidInput(f'{job.name} has on_interrupt="abandon", so no worker may run it', "Await it instead.")
        self._scope.unawaited.pop(self, None)
        starts = {"definition": job.key, "kind": job.kind, "local": job.local, "on_interrupt": job.on_interrupt}
        details = {"starts": starts, "limit_group": self.details.get("limit_group")}
        made: Call[str] = Call(self._scope, _CHILD, START + job.key, self.arguments, _ANY, details, job)
        made.label, made.refusal = self.label, self.refusal
        return made

    def __repr__(self) -> str:
        return f"<call of {short_name(self.definition)}, not awaited>"

    if not TYPE_CHECKING:  # type checkers would take this to mean that every attribute exists

        def __getattr__(self, name: str) -> NoReturn:
            raise AttributeError(
                f"a call in a workflow has no `{name}`. Await the call, which gives its result, or await its .start()"
                " for an independent run. Retries and timeouts are set in the job's decorator."
            )


def call(definition: Definition, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> Call[Any]:
    name = definition.name
    within = scope.get() or scope_for(
        name, f"Use {name}.run(...) to run it here, {name}.submit(...) for a worker, or {name}.fn(...) in a unit test."
    )
    signature, kind = definition.signature, definition.call_kind
    details: dict[str, Any] = {}
    if kind is _CHILD:
        details = {"on_interrupt": definition.on_interrupt, "local": definition.local}
    try:
        arguments = signature.dump(args, kwargs)
        if definition.has_limit_groups:
            details["limit_group"] = definition.limit_group(arguments)
        return Call(within, kind, definition.key, arguments, signature.result, details, definition)
    except Exception as refusal:
        # A replay makes its calls again, and arguments that were valid then may not be now: a file may be gone.
        with contextlib.suppress(Exception):
            arguments = signature.dump(args, kwargs, check_rules=False)
            made: Call[Any] = Call(within, kind, definition.key, arguments, signature.result, details, definition)
            if within.may_be_recorded(made):
                made.refusal = refusal
                return made
            del within.unawaited[made]
        raise


_ANY = Codec(Any, "the value")
_OUTSIDE_HINT = "Await it inside an `@app.workflow`."


def _time_left(duration: Duration, what: str) -> float:
    """A negative duration counts as zero, because `deadline - await now()` can be negative after downtime."""
    length = duration.total_seconds() if isinstance(duration, timedelta) else duration
    return 0.0 if isinstance(length, int | float) and length < 0 else seconds(duration, what)


def sleep(duration: Duration) -> Call[None]:
    """Waits without holding a thread. The wait survives restarts. A negative duration counts as zero."""
    length = _time_left(duration, "the duration")
    within = scope_for("sleep", "In a step, use time.sleep or asyncio.sleep.")
    return Call(within, CallKind.SLEEP, "/sleep", {"seconds": repr(length)}, _ANY, {"seconds": length})


@overload
def wait_for_signal(name: str, timeout: Duration | None = None, *, type: type[A]) -> Call[A]: ...
@overload
def wait_for_signal(name: str, timeout: Duration | None = None, *, type: Any = ...) -> Call[Any]: ...
def wait_for_signal(name: str, timeout: Duration | None = None, *, type: Any = Any) -> Call[Any]:
    """Returns the next signal of that name, even if it was sent earlier. A signal that is not of `type` is set aside.

    Raises `TimeoutError` if none has come within `timeout`.
    """
    details = {
        "signal": checked_name(name, "the signal's name"),
        "seconds": None if timeout is None else _time_left(timeout, "timeout"),
    }
    within = scope_for("wait_for_signal", _OUTSIDE_HINT)
    return Call(within, CallKind.SIGNAL, f"/signal {name}", {}, Codec(type, f"the signal {name!r}"), details)


def _value(name: str, make: Callable[[float], Any]) -> Call[Any]:
    details = {"make": lambda moment: _ANY.dump(make(moment))}
    return Call(scope_for(name, _OUTSIDE_HINT), CallKind.VALUE, f"/{name}", {}, _ANY, details)


def now() -> Call[datetime]:
    """The time in UTC by the ledger's clock, the same on every replay."""
    return _value("now", lambda moment: datetime.fromtimestamp(moment, UTC))


def new_id() -> Call[str]:
    """A random UUID as text, the same on every replay."""
    return _value("new_id", lambda _: str(uuid.uuid4()))


def publish(name: str, value: Any) -> Call[None]:
    """Adds an event to the run, for `run.events()` and `run.published(name)`. A replay adds none."""
    within = scope_for("publish", "In a step, use current_step().publish(name, value).")
    arguments = {"value": run_events.stored_form(checked_name(name, "the event's name"), value)}
    return Call(within, CallKind.VALUE, PUBLISH + name, arguments, _ANY, {"publishes": name})


def continue_as_new(*args: Any, **kwargs: Any) -> Call[NoReturn]:
    """Starts the workflow over with these arguments and an empty history. Awaiting it does not return.

    The run keeps its id, its key, its events, its undelivered signals and the keys of its signals. `finally` blocks
    make no calls. It raises `InvalidInput` while any other call is open.
    """
    within = scope_for("continue_as_new", _OUTSIDE_HINT)
    return Call(within, CallKind.VALUE, CONTINUE, within.workflow.signature.dump(args, kwargs), _ANY, {})
