"""Loading a stored value whole, or leaving it to the newer code that can."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from orchestrator.errors import InvalidInput
from orchestrator.ledger.shapes import NewerShape, Verdict
from orchestrator.values import Codec, fingerprint, split_arguments
from orchestrator.workflows.definitions import Definition

Arguments = tuple[tuple[Any, ...], dict[str, Any]]
Judge = Callable[[str], Verdict]  # given a definition's key


class NeedsNewerCode(Exception):
    def __init__(self, newer: NewerShape) -> None:
        super().__init__(newer.why)
        self.newer = newer


def reason(error: BaseException) -> str:
    return error.message if isinstance(error, InvalidInput) else repr(error)


def _verdict(judge: Judge, definition: str, error: Exception) -> Verdict:
    verdict = judge(definition)
    if verdict.outdated is not None:
        raise NeedsNewerCode(NewerShape(verdict.outdated, reason(error)))
    return verdict


def load_arguments(definition: Definition, text: str, judge: Judge, reconciler: bool = False) -> Arguments | Exception:
    """For the function or its reconciler. An exception that it returns says why no code will ever read them."""

    def load(**options: bool) -> Arguments | Exception:
        try:
            if reconciler and definition.reconciler is not None:
                return definition.signature.load_for(definition.reconciler, text, **options)
            return definition.signature.load(text, **options)
        except Exception as error:
            return error

    loaded = load(whole=True)
    if not isinstance(loaded, Exception):
        return loaded
    loaded = load(drop_parameters=_verdict(judge, definition.key, loaded).waived)
    if isinstance(loaded, InvalidInput) and not isinstance(load(drop_parameters=True), Exception):
        return InvalidInput(
            loaded.message, f"{loaded.hint} To go on without it: orchestrator resume RUN --drop-unknown"
        )
    return loaded


def recorded_fingerprint(definition: Definition, text: str, now: str, judge: Judge) -> str | None:
    """That of the stored arguments, if this code reads them as the arguments whose fingerprint is `now`.

    The two differ when a field with a default has been added to a model, or a field has been removed.
    """
    loaded = load_arguments(definition, text, judge)
    if isinstance(loaded, Exception):
        return None
    try:
        same = fingerprint(definition.signature.dump(*loaded, judge=False)) == now
    except Exception:
        return None
    return fingerprint(split_arguments(text)) if same else None


def load_result(definition: str, codec: Codec, text: str, judge: Judge) -> tuple[Any] | Exception:
    """Likewise for an outcome."""
    try:
        return (codec.load(text, whole=True),)
    except Exception as error:
        _verdict(judge, definition, error)
    try:
        return (codec.load(text),)
    except Exception as error:
        return error
