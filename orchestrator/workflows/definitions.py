"""A job's function and its checked options. A definition belongs to no ledger and starts nothing."""

from __future__ import annotations

import contextlib
import inspect
import re
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from types import CodeType
from typing import Any, get_origin

from orchestrator.errors import Fail, InvalidInput, seconds
from orchestrator.ledger.admission import group_id
from orchestrator.ledger.policies import ClaimPolicy, Limits
from orchestrator.ledger.states import CallKind, InterruptPolicy, JobKind
from orchestrator.values import Codec, Signature, allows_none, is_alias, signature_of
from orchestrator.workflows.limit_groups import Per

RetryOn = type[BaseException] | tuple[type[BaseException], ...] | Callable[[BaseException], bool]

MAX_NAME = 200

# `str.isprintable` would also refuse the special spaces and joiners that real names contain.
_NOT_TEXT = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


def is_plain_text(text: str) -> bool:
    return _NOT_TEXT.search(text) is None


def checked_name(text: Any, what: str, longest: int = MAX_NAME) -> str:
    """Checks that a name, a label or a key is short text on one line."""
    if not isinstance(text, str) or not 0 < len(text) <= longest or not is_plain_text(text):
        raise InvalidInput(f"{what} is {text!r:.80}", f"Give 1 to {longest} characters, with no control codes.")
    return text


def whole_number(value: Any, what: str, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, int) or not least <= value < 2**31:
        raise InvalidInput(f"{what} is {value!r}", f"Give a whole number from {least} to {2**31 - 1}.")
    return value


@dataclass(eq=False)
class Definition:
    app: str
    name: str
    kind: JobKind
    fn: Callable[..., Any]
    retries: int = 0
    wait: Any = None
    retry_on: Any = Exception
    timeout: Any = None
    queue: str = "default"
    checkpoint_version: int = 1
    concurrency: int | None = None
    rate: Any = None
    per: Any = None
    idempotent: bool = False
    settle: Any = 5.0
    presume_dead_after: Any = None
    on_interrupt: InterruptPolicy = InterruptPolicy.RESUME
    local: bool = False
    reconciler: Callable[..., Any] | None = None
    retries_after_fail: Callable[[Fail], int] = lambda _: 0  # not public; see `extension.retry_after_fail`
    # Not public. Such an effect is one of many in a `gather`. It keeps its place under the `limit` while a process of
    # its own is running, and gives that place to the next call once it is blocked.
    independent: bool = False
    # Not public. The destination keeps such an effect's result, so a crash before the ledger has it loses nothing.
    has_receipt: bool = False

    def __post_init__(self) -> None:
        self.key = f"{self.app}/{checked_name(self.name, 'the name')}"
        self.signals_key = f"{self.key}\tsignals"
        self.is_built_in = self.app.startswith("orchestrator.")
        self.has_worker = False  # a worker in this process has been given it
        self.is_async = inspect.iscoroutinefunction(self.fn)
        self._check_function()
        self._check_options()
        self.signature = Signature(self.fn, self.name, int(self.kind == JobKind.EFFECT), _enclosing_names(self.fn))
        self.call_kind = CallKind.CHILD if self.kind == JobKind.WORKFLOW else CallKind(self.kind)
        self._per = None if self.per is None else Per(self.per, self.name, self.signature)
        has_limits = self.concurrency is not None or self.rate is not None
        if self.per is not None and not has_limits:
            raise InvalidInput(f"{self.name} has `per`, but no limit", "Add `concurrency` or `rate`, or leave it out.")
        self.has_limit_groups = has_limits and (self.per is not None or self.kind == JobKind.WORKFLOW)

    def limit_group(self, arguments: Mapping[str, str]) -> str | None:
        """Returns the group whose limits a call with these stored arguments shares, if the job has such groups."""
        if not self.has_limit_groups:
            return None
        return group_id(self.key, "" if self._per is None else self._per.value_of(arguments))

    def _check_function(self) -> None:
        if self.kind == JobKind.WORKFLOW and not self.is_async:
            raise InvalidInput(f"the workflow {self.name} is a plain `def`", "Write `async def`, and await its steps.")
        if inspect.isgeneratorfunction(self.fn) or inspect.isasyncgenfunction(self.fn):
            raise InvalidInput(f"{self.name} is a generator", "Return a value, such as a list.")
        if self.kind == JobKind.EFFECT:
            first = next(iter(signature_of(self.fn).parameters.values()), None)
            plain_types = (str, int, "str", "int")
            if first is None or first.kind > first.POSITIONAL_OR_KEYWORD or first.annotation in plain_types:
                raise InvalidInput(f"the effect {self.name} does not take its operation", "Put `op: Operation` first.")

    def _check_options(self) -> None:
        whole_number(self.retries, "retries", 0)
        whole_number(self.checkpoint_version, "checkpoint_version", 0)
        checked_name(self.queue, "queue")
        self.settle = seconds(self.settle, "settle")
        if self.presume_dead_after is not None:
            self.presume_dead_after = seconds(self.presume_dead_after, "presume_dead_after")
            if not self.presume_dead_after:
                raise InvalidInput("presume_dead_after is 0", "Give more than zero, or None never to presume it.")
        if self.timeout is not None:
            self.timeout = seconds(self.timeout, "timeout")
            if not self.timeout:
                raise InvalidInput("timeout is 0", "Give more than zero, or None for no limit.")
        if self.concurrency is not None:
            whole_number(self.concurrency, "concurrency", 1)
        if self.rate is not None:
            if not isinstance(self.rate, tuple | list) or len(self.rate) != 2:
                raise InvalidInput(f"rate is {self.rate!r}", "Give (count, seconds), such as (100, 60).")
            self.rate = (whole_number(self.rate[0], "rate's count", 1), seconds(self.rate[1], "rate's period"))
        self.wait = _instance_of(self.wait, "wait") if isinstance(self.wait, type) else self.wait
        if isinstance(self.wait, int | float | timedelta):
            self.wait = seconds(self.wait, "wait")
        elif self.wait is not None and not callable(self.wait):
            raise InvalidInput(f"wait is {self.wait!r}", "Give a tenacity strategy, such as wait_fixed(2), or seconds.")
        if isinstance(self.retry_on, list | set):
            self.retry_on = tuple(self.retry_on)
        self.retry_on = _checked_retry_on(self.retry_on)
        if self.on_interrupt not in list(InterruptPolicy):
            raise InvalidInput(f"on_interrupt is {self.on_interrupt!r}", 'Give "resume", "hold" or "abandon".')
        self.on_interrupt = InterruptPolicy(self.on_interrupt)

    @cached_property
    def shapes(self) -> dict[str, str]:
        """A digest of the types of its parameters and result, and another of its signals' types, each under its key."""
        shapes = {self.key: self.signature.shape}
        if self.kind == JobKind.WORKFLOW and (types := _signal_types(self.fn)) is not None:
            shapes[self.signals_key] = " ".join(sorted({Codec(each, "the signal").shape for each in types}))
        return shapes

    @cached_property
    def claim_policy(self) -> ClaimPolicy:
        needs_result = True
        if self.kind == JobKind.EFFECT:
            # If the annotation cannot be resolved, the call itself will report that.
            with contextlib.suppress(InvalidInput, NameError):
                needs_result = not allows_none(self.signature.result.annotation)
        queue = None if self.kind == JobKind.WORKFLOW or self.is_built_in else self.queue
        policy = ClaimPolicy(self.kind, self.idempotent, self.settle, needs_result=needs_result, queue=queue)
        if self.has_limit_groups:
            return policy._replace(group_limits=Limits(self.concurrency, *(self.rate or ())))
        return policy._replace(concurrency=self.concurrency, rate=self.rate)


def shapes_of(definitions: Iterable[Definition]) -> dict[str, str]:
    return {key: digest for each in definitions for key, digest in each.shapes.items()}


def is_tenacity_predicate(value: Any) -> bool:
    tenacity = sys.modules.get("tenacity")  # slow to import, and already imported if the value is one of its own
    return tenacity is not None and isinstance(value, tenacity.retry_base)


def _instance_of(strategy: type, what: str) -> Any:
    try:
        return strategy()
    except TypeError:
        raise InvalidInput(f"{what} is the class {strategy.__name__}", "Call it with its arguments.") from None


def _checked_retry_on(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(_checked_retry_on, value))
    if isinstance(value, type) and not issubclass(value, BaseException):
        value = _instance_of(value, "retry_on")
    if is_tenacity_predicate(value) and type(value).__name__ in ("retry_if_result", "retry_if_not_result"):
        raise InvalidInput("retry_on looks at a result, but only errors are retried", "Raise `Retry` in the step.")
    if not callable(value):
        hint = "Give exception classes, a function of the error, or a tenacity predicate."
        raise InvalidInput(f"retry_on is {value!r}", hint)
    return value


def _signal_types(workflow: Callable[..., Any]) -> list[Any] | None:
    """The records, enums and unions that its code names, if it waits for signals. No annotation gives those types."""
    fn = inspect.unwrap(workflow)
    codes = [fn.__code__] if inspect.isfunction(fn) else []
    for code in codes:
        codes += (each for each in code.co_consts if isinstance(each, CodeType))
    names = {name for code in codes for name in code.co_names}
    if "wait_for_signal" not in names:
        return None
    values = [fn.__globals__.get(name) for name in names]
    for cell in fn.__closure__ or ():
        with contextlib.suppress(ValueError):  # a variable that has no value yet
            values.append(cell.cell_contents)
    values += [getattr(each, name, None) for each in values if inspect.ismodule(each) for name in names & {*vars(each)}]
    return list(filter(_is_data_type, values))


def _is_data_type(value: Any) -> object:
    marks = ("__pydantic_fields__", "__dataclass_fields__", "__required_keys__", "__members__")
    is_class = isinstance(value, type)
    return any(hasattr(value, mark) for mark in marks) if is_class else get_origin(value) or is_alias(value)


def _enclosing_names(fn: Callable[..., Any]) -> dict[str, Any]:
    """The local names of the function that `fn` is being defined in, which its annotations may use as text."""
    code = getattr(inspect.unwrap(fn), "__code__", None)
    if code is None or "<locals>" not in code.co_qualname:
        return {}
    signature = signature_of(fn)
    wanted = " ".join(map(str, [signature.return_annotation, *(p.annotation for p in signature.parameters.values())]))
    frame = inspect.currentframe()
    while frame is not None and not _defines(frame.f_code, code):
        frame = frame.f_back
    return {} if frame is None else {name: value for name, value in frame.f_locals.items() if name in wanted}


def _defines(outer: CodeType, code: CodeType) -> bool:
    """The code of `def f[T]` is one level further in, inside the code that makes its type parameters."""
    return any(
        inner is code or (inner.co_name.startswith("<generic parameters") and _defines(inner, code))
        for inner in outer.co_consts
        if isinstance(inner, CodeType)
    )
