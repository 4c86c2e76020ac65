import dataclasses
import datetime as dt
import enum
import math
import os
import subprocess
import sys
import uuid
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import pydantic
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orchestrator import InvalidInput
from orchestrator.values import MAX_BYTES, Codec, Signature, dump_untyped, fingerprint, readable


@dataclasses.dataclass
class Point:
    x: float
    raw: bytes


class Colour(enum.Enum):
    RED = "red"


class Pair(NamedTuple):
    a: int
    b: str


class Order(pydantic.BaseModel):
    item_id: int = pydantic.Field(alias="itemId")
    at: dt.datetime = pydantic.Field(serialization_alias="placedAt")
    tags: set[str]


class Login(pydantic.BaseModel):
    password: pydantic.SecretStr


def trip(annotation, value):
    codec = Codec(annotation, "the value")
    text = codec.dump(value)
    assert b"\0" not in text.encode()
    return codec.load(text)


@pytest.mark.parametrize(
    ("annotation", "value"),
    [
        (int, 2**70),
        (int, -(10**5000)),
        (float, float("inf")),
        (str, "a\0b"),
        (str, os.fsdecode(b"caf\xe9")),
        (Path, Path(os.fsdecode(b"/tmp/\xff"))),
        (bytes, bytes(range(256))),
        (Point, Point(float("-inf"), b"\xff")),
        (list[Point], [Point(1.5, b"")]),
        (Colour, Colour.RED),
        (Pair, Pair(1, "b")),
        (tuple[int, ...], (1, 2)),
        (set[tuple[int, int]], {(1, 2), (0, 5)}),
        (dict[tuple[int, str], Decimal], {(1, "a"): Decimal("1.10")}),
        (Order, Order(itemId=1, at=dt.datetime(2026, 1, 1, tzinfo=dt.UTC), tags={"a", "b"})),
        (Point | None, None),
        (Any, {"$": "bytes", "v": "AA=="}),
        (Any, {1: "a", "1": "b", None: [uuid.UUID(int=5), dt.date(2026, 1, 2), dt.timedelta(-1, 5), frozenset({1})]}),
        (Any, '{"$":"large","v":"' + "0" * 64 + '"}'),
    ],
    ids=lambda each: type(each).__name__,
)
def test_a_value_comes_back_equal_and_of_its_type(annotation, value):
    returned = trip(annotation, value)
    assert returned == value
    assert type(returned) is type(value)


def test_nan_and_negative_zero_are_kept():
    assert math.isnan(trip(float, math.nan))
    assert math.isnan(trip(Point, Point(math.nan, b"")).x)
    assert math.copysign(1, trip(Any, [-0.0])[0]) == -1


def test_a_time_keeps_its_zone_and_its_side_of_a_clock_change():
    second = dt.datetime(2026, 10, 25, 2, 30, tzinfo=ZoneInfo("Europe/Rome"), fold=1)
    returned = trip(dt.datetime, second)
    assert (returned.tzinfo, returned.timestamp()) == (second.tzinfo, second.timestamp())


@pytest.mark.parametrize(
    ("annotation", "value", "advice"),
    [
        (Any, (1, 2), "Annotate it"),
        (Any, Point(1, b""), "Annotate it"),
        (dict[str, Any], {"a": Colour.RED}, "Annotate it"),
        (Any, object(), "Annotate it"),
        (pydantic.SecretStr, pydantic.SecretStr("hunter2"), "Secrets are never stored"),
        (Login, Login(password="hunter2"), "Secrets are never stored"),
        (int, "hunter2", "type int"),
    ],
)
def test_a_value_that_would_change_is_refused_with_advice(annotation, value, advice):
    with pytest.raises(InvalidInput, match=advice) as refusal:
        trip(annotation, value)
    assert "hunter2" not in str(refusal.value)


def nested(levels):
    value = 0
    for _ in range(levels):
        value = [value]
    return value


@pytest.mark.parametrize("annotation", [Any, list[Any]])
def test_nesting_is_refused_just_past_its_limit(annotation):
    assert trip(annotation, nested(100)) == nested(100)
    cycle = []
    cycle.append(cycle)
    for value in (nested(101), nested(5000), cycle):
        with pytest.raises(InvalidInput, match="100 levels"):
            trip(annotation, value)


def test_size_is_refused_just_past_its_limit():
    assert len(Codec(bytes, "it").dump(bytes(MAX_BYTES - 100))) > MAX_BYTES
    for value in (bytes(MAX_BYTES + 1), "x" * (MAX_BYTES + 1)):
        with pytest.raises(InvalidInput, match="64 MiB"):
            trip(type(value), value)


def test_an_untyped_value_needs_no_annotation():
    value = {"points": [Point(1.0, b"a")], "more": []}
    assert Codec(dict[str, list[Point]], "it").load(dump_untyped(value, "it")) == value
    with pytest.raises(InvalidInput, match="Secrets"):
        dump_untyped([pydantic.SecretStr("a")], "it")


plain_data = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text() | st.binary() | st.datetimes(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(max_size=2) | st.sampled_from(["$", "v", 7]), inner),
    max_leaves=12,
)


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(plain_data)
def test_any_plain_data_comes_back_equal(value):
    assert repr(trip(Any, value)) == repr(value)
    readable(Codec(Any, "it").dump(value))


def test_a_fingerprint_ignores_order_and_how_arguments_were_passed():
    signature = Signature(lambda a, b=None, c=1: None, "f")
    one = fingerprint(signature.dump(({"x": 1, 2: 2}, [{"p": 1, "q": 2}]), {}))
    assert one == fingerprint(signature.dump((), {"b": [{"q": 2, "p": 1}], "a": {2: 2, "x": 1}}))
    assert len({fingerprint(signature.dump((each,), {})) for each in (1, 1.0, True, "1", [1], {1})}) == 6


def test_a_set_has_one_fingerprint_in_every_process():
    code = """
from orchestrator.values import *
print(fingerprint({"a": Codec(set[str], "it").dump({"north", "south", "east", "west"})}))"""
    seen = {
        subprocess.check_output([sys.executable, "-c", code], env={**os.environ, "PYTHONHASHSEED": seed})
        for seed in "123"
    }
    assert len(seen) == 1


def test_a_command_line_argument_is_read_by_its_parameter_s_type():
    def job(name: str, count: int, ids: list[int], flag: bool, note: str | None, free, *, when: dt.date): ...

    texts = {"name": "007", "count": "3", "ids": "[1]", "flag": "no", "note": "null", "free": "5", "when": "2026-01-02"}
    assert Signature(job, "job").parse(texts, {})[1] == {
        "name": "007",
        "count": 3,
        "ids": [1],
        "flag": False,
        "note": None,
        "free": 5,
        "when": dt.date(2026, 1, 2),
    }
