"""Which limit group a call belongs to: the value of a job's `per`, as text that is the same in every process."""

from __future__ import annotations

import inspect
import json
from collections.abc import Callable, Mapping
from inspect import Parameter
from typing import Any

from orchestrator.errors import InvalidInput
from orchestrator.ledger.large_values import joined
from orchestrator.storage.database import storable
from orchestrator.values import Signature, dump_untyped, fingerprint, readable, signature_of

_LONGEST = 100  # characters of a value that are kept
_STARS = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)


class Per:
    """A checked `per` option."""

    def __init__(self, per: Any, job: str, signature: Signature) -> None:
        self._per = per
        self._job = job
        self._signature = signature
        self._parameters = inspect.Signature(list(signature.parameters.values()))
        self._by_name: list[str] | None = None  # the parameters that the function takes, unless it takes all in order
        self._names = [name for name, each in signature.parameters.items() if each.kind not in _STARS]
        if isinstance(per, str):
            if per not in self._names:
                raise self._refusal(f"per is {per!r}, but {job} has no such parameter")
        elif not callable(per) or inspect.iscoroutinefunction(per):
            raise InvalidInput(f"per is {per!r:.80}", "Give a parameter's name, or a plain function of the arguments.")
        else:
            self._check_function(per)

    def _refusal(self, message: str) -> InvalidInput:
        return InvalidInput(message, f"Its parameters are: {', '.join(self._names) or 'none'}.")

    def _check_function(self, fn: Callable[..., Any]) -> None:
        try:
            own = signature_of(fn)
        except ValueError:  # some built-in functions do not tell
            return
        kinds = {each.kind for each in own.parameters.values()}
        named = {name: each for name, each in own.parameters.items() if each.kind not in _STARS}
        required = {name for name, each in named.items() if each.default is each.empty}
        if required <= set(self._names) and not kinds & {Parameter.POSITIONAL_ONLY, Parameter.VAR_POSITIONAL}:
            self._by_name = [name for name in self._names if name in named or Parameter.VAR_KEYWORD in kinds]
            return
        # Each of the job's parameters stands for its own value here, which shows where that would arrive.
        call = inspect.BoundArguments(self._parameters, {name: name for name in self._names})
        try:
            arrived = own.bind(*call.args, **call.kwargs).arguments
            fits = all(arrived[name] == name for name in named.keys() & arrived.keys() & set(self._names))
        except TypeError:
            fits = False
        if not fits:
            raise self._refusal(f"per takes {own}, which does not fit the arguments of {self._job}")

    def value_of(self, arguments: Mapping[str, str]) -> str:
        """Returns the value for these stored arguments. A long or nested one is cut short, and gets a digest."""
        stored = self._stored_value(arguments)
        shown = storable(json.dumps(readable(stored), ensure_ascii=False, sort_keys=True))
        if stored[0] not in "[{" and len(shown) <= _LONGEST:
            return shown
        return f"{shown[:_LONGEST]} #{fingerprint({'': stored})[:16]}"

    def _stored_value(self, arguments: Mapping[str, str]) -> str:
        if isinstance(self._per, str):
            default = self._signature.parameters[self._per].default
            return arguments.get(self._per) or self._stored_default(default)
        # The function gets what the job will get, such as a model for which the caller gave a dict.
        args, kwargs = self._signature.load(joined(arguments))
        call = self._parameters.bind(*args, **kwargs)
        call.apply_defaults()
        try:
            if self._by_name is None:
                value = self._per(*call.args, **call.kwargs)
            else:
                value = self._per(**{name: call.arguments[name] for name in self._by_name})
        except Exception as error:
            message = f"the function `per` of {self._job} raised {type(error).__name__}: {error}"
            raise InvalidInput(message, "Make it return a value for every call, such as None.") from error
        return dump_untyped(value, f"the value of `per` of {self._job}")

    def _stored_default(self, default: Any) -> str:
        try:
            return self._signature.codecs[self._per].dump(default)
        except InvalidInput:  # a default need not fit its annotation, as in `customer: str = None`
            return dump_untyped(default, f"the default of `{self._per}` of {self._job}")
