"""Loads stored arguments and results, and notices when only newer code can read all of a value."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from orchestrator.errors import InvalidInput
from orchestrator.ledger.shapes import NewerShape, ShapeStatus
from orchestrator.values import Codec, fingerprint, split_arguments
from orchestrator.workflows.definitions import Definition

Arguments = tuple[tuple[Any, ...], dict[str, Any]]
ShapeLookup = Callable[[str], ShapeStatus]  # takes a definition's key


class NeedsNewerCode(Exception):
    def __init__(self, newer: NewerShape) -> None:
        super().__init__(newer.why)
        self.newer = newer


def reason(error: BaseException) -> str:
    return error.message if isinstance(error, InvalidInput) else repr(error)


def _refuse_if_outdated(shape_status: ShapeLookup, definition: str, error: Exception) -> ShapeStatus:
    status = shape_status(definition)
    if status.outdated is not None:
        raise NeedsNewerCode(NewerShape(status.outdated, reason(error)))
    return status


def _load(definition: Definition, text: str, reconciler: bool, **options: bool) -> Arguments | Exception:
    try:
        if reconciler and definition.reconciler is not None:
            return definition.signature.load_for(definition.reconciler, text, **options)
        return definition.signature.load(text, **options)
    except Exception as error:
        return error


def load_arguments(
    definition: Definition, text: str, shape_status: ShapeLookup, reconciler: bool = False
) -> Arguments | Exception:
    """Loads the arguments for the function or its reconciler. If no code will ever read them, returns the error."""
    loaded = _load(definition, text, reconciler, forbid_extra=True)
    if not isinstance(loaded, Exception):
        return loaded
    load = functools.partial(_load, definition, text, reconciler)
    loaded = load(drop_parameters=_refuse_if_outdated(shape_status, definition.key, loaded).waived)
    if isinstance(loaded, InvalidInput) and not isinstance(load(drop_parameters=True), Exception):
        hint = f"{loaded.hint} To go on without it: orchestrator resume RUN --drop-unknown"
        return InvalidInput(loaded.message, hint)
    return loaded


def recorded_fingerprint(definition: Definition, text: str, now: str, shape_status: ShapeLookup) -> str | None:
    """The fingerprint of the stored arguments, if this code loads them as arguments whose fingerprint is `now`.

    The two differ when a field with a default has been added to a model, or a field has been removed.
    """
    loaded = load_arguments(definition, text, shape_status)
    if isinstance(loaded, Exception):
        return None
    try:
        same = fingerprint(definition.signature.dump(*loaded, check_rules=False)) == now
    except Exception:
        return None
    return fingerprint(split_arguments(text)) if same else None


def load_result(definition: str, codec: Codec, text: str, shape_status: ShapeLookup) -> tuple[Any] | Exception:
    """Returns the result in a tuple, since it may itself be an exception. If no code can read it, returns the error."""
    try:
        return (codec.load(text, forbid_extra=True),)
    except Exception as error:
        _refuse_if_outdated(shape_status, definition, error)
    try:
        return (codec.load(text),)
    except Exception as error:
        return error
