"""Importing at a worker's boot what its steps will need.

An import opens files. If it came later, while the host program had no descriptor to spare, it would fail a step.
"""

from __future__ import annotations

import contextlib
import importlib
import sys
from collections.abc import Collection

from orchestrator.ledger.states import JobKind
from orchestrator.workflows.definitions import Definition


def preload(definitions: Collection[Definition]) -> None:
    if any(each.retries or each.kind == JobKind.EFFECT for each in definitions):
        importlib.import_module("tenacity")
    for definition in definitions:
        if "pydantic.type_adapter" in sys.modules:  # the first validator has brought in all that the others need
            return
        with contextlib.suppress(Exception):  # a faulty annotation fails the calls that use it
            for codec in (*definition.signature.codecs.values(), definition.signature.result):
                codec.prepare()
