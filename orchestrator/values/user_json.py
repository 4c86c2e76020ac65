"""Parses JSON that a user typed or saved."""

from __future__ import annotations

import json
from typing import Any

from orchestrator.errors import InvalidInput
from orchestrator.values.tagged import too_deep


def _refuse_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    data = dict(pairs)
    if len(data) < len(pairs):
        keys = [key for key, _ in pairs]
        raise ValueError(f"the key {next(key for key in data if keys.count(key) > 1)!r} is there twice")
    return data


def parse_json(text: str | bytes, what: str) -> Any:
    """Bytes may be UTF-8, -16 or -32, with or without a byte-order mark. Repeated keys are refused."""
    try:
        return json.loads(text, object_pairs_hook=_refuse_repeats)
    except RecursionError:
        raise too_deep() from None
    except UnicodeDecodeError as error:
        raise InvalidInput(f"{what} is not Unicode text at byte {error.start}", "Save it as UTF-8.") from None
    except ValueError as error:
        raise InvalidInput(f"{what} is not JSON: {error}", """Text needs double quotes, as in '"yes"'.""") from None
