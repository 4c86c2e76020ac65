"""Values that one version of the code stored and another reads."""

import dataclasses
import datetime as dt
import enum
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Annotated, Any, Generic, List, Literal, NamedTuple, NotRequired, Optional, TypeVar  # noqa: UP035

import pydantic
import pytest
from pydantic import BaseModel, ConfigDict, Field, create_model
from typing_extensions import TypeAliasType, TypedDict

from orchestrator import InvalidInput
from orchestrator.values import Codec, Signature

T = TypeVar("T")


class Line(BaseModel):
    amount: int


class Closed(BaseModel, extra="forbid"):
    amount: int


class Open(BaseModel, extra="allow"):
    amount: int


class OwnInit(BaseModel):
    amount: int

    def __init__(self, **fields):
        super().__init__(**fields)


class Aliased(BaseModel):
    amount: int = Field(alias="Amount")


@dataclasses.dataclass
class Plain:
    amount: int


@pydantic.dataclasses.dataclass(config=ConfigDict(extra="forbid"))
class Checked:
    amount: int


class Keyed(TypedDict):
    amount: int


class Box(BaseModel, Generic[T]):
    content: T


class Priced(BaseModel):
    amount: int
    currency: str


class Renamed(BaseModel):
    cents: int

    @pydantic.model_validator(mode="before")
    @classmethod
    def migrate(cls, data):
        return {"cents" if name == "amount" else name: value for name, value in data.items()}


OLD, NEW = '{"amount":5}', '{"amount":5,"currency":"JPY"}'


@pytest.mark.parametrize("kind", [Line, Closed, OwnInit, Aliased, Plain, Checked, Keyed, Renamed])
@pytest.mark.parametrize(
    ("around", "text", "path"),
    [
        (lambda kind: kind, "%s", "currency"),
        (lambda kind: dict[str, list[kind | None]], '{"a":[null,%s]}', "a[1].currency"),
        (lambda kind: Box[tuple[int, kind | str]], '{"content":[1,%s]}', "content[1].currency"),
        (lambda kind: pydantic.RootModel[list[kind]], "[%s]", "[0].currency"),
    ],
)
def test_an_unknown_field_is_dropped_or_refused_by_its_path(kind, around, text, path):
    codec = Codec(around(kind), "it")
    assert codec.load(text % NEW) == codec.load(text % OLD) == codec.load(text % OLD, forbid_extra=True)
    with pytest.raises(InvalidInput) as refusal:
        codec.load(text % NEW, forbid_extra=True)
    assert f"`{path}`" in refusal.value.message


@pytest.mark.parametrize("annotation", [Open, Line | Priced, dict[str, Any], Any])
def test_a_value_with_no_unknown_field_loads_with_forbid_extra(annotation):
    assert "JPY" in repr(Codec(annotation, "it").load(NEW, forbid_extra=True))


def test_a_member_of_a_union_does_not_take_a_value_of_a_later_member():
    with pytest.raises(InvalidInput, match="`currency`"):
        Codec(Annotated[Line | Priced, Field(union_mode="left_to_right")], "it").load(NEW, forbid_extra=True)


def test_an_unknown_field_is_found_in_a_model_that_is_stored_as_text():
    with pytest.raises(InvalidInput, match=r"`\[0\]\.currency`"):
        Codec(list[pydantic.Json[Line]], "it").load(json.dumps([NEW]), forbid_extra=True)


def test_a_field_that_is_read_by_its_alias_is_not_unknown():
    codec = Codec(Box[Aliased], "it")
    assert codec.load('{"content":{"Amount":5}}', forbid_extra=True).content.amount == 5
    with pytest.raises(InvalidInput, match=r"`content\.currency`"):
        codec.load('{"content":{"Amount":5,"currency":"JPY"}}', forbid_extra=True)


def test_an_unknown_field_is_found_beside_a_value_that_is_no_longer_valid():
    codec = Codec(create_model("Job", source=pydantic.FilePath), "it")
    assert codec.load('{"source":"/gone"}', forbid_extra=True).source == Path("/gone")
    with pytest.raises(InvalidInput, match="`mode`"):
        codec.load('{"source":"/gone","mode":1}', forbid_extra=True)


def test_a_parameter_that_is_unknown_or_missing_is_refused():
    def charge(line: Line, note: str = "", *rest: int, **options: int): ...

    signature = Signature(charge, "charge")
    with pytest.raises(InvalidInput, match="no parameter 'tip'"):
        signature.load(f'{{"line":{OLD},"tip":1}}')
    assert signature.load(f'{{"line":{OLD},"tip":1}}', drop_parameters=True) == ((Line(amount=5),), {})
    with pytest.raises(InvalidInput, match="missing a required argument: 'line'"):
        signature.load('{"note":"a"}')
    with pytest.raises(InvalidInput, match=r"argument `line` of charge has the field `currency`"):
        signature.load_for(lambda op, *args: None, f'{{"line":{NEW}}}', forbid_extra=True)


def shape(annotation):
    return Codec(annotation, "it").shape


class Tree(BaseModel):
    children: list["Tree"]
    line: Line | None = None


@dataclasses.dataclass
class Node:
    """The same as `Tree`, but for its name, its kind of class and the order of its fields."""

    line: Optional[Plain] = Plain  # noqa: UP045
    children: "List[Node]" = dataclasses.field(kw_only=True)  # noqa: UP006


Nested = TypeAliasType("Nested", "int | list[Nested]")
Many = TypeAliasType("Many", list[T] | None, type_params=(T,))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (Tree, Node),
        (Line, Keyed),
        (int | str | None, Optional[str | int]),  # noqa: UP045
        (Literal["a", "b"], Literal["b"] | Literal["a"]),
        (Many[int], list[int] | None),
        (Annotated[int, Field(description="Cents")], int),
        (create_model("A", n=(int, 1)), create_model("B", n=(int, 2), __doc__="Another")),
        (enum.Enum("A", {"X": 1, "Y": 2}), enum.Enum("B", {"Y": 2, "X": 1})),
    ],
)
def test_a_shape_ignores_names_defaults_and_spelling(one, other):
    assert shape(one) == shape(other)


def test_a_shape_changes_with_anything_that_a_value_can_hold():
    leaves = [int, str, Any, int | None, list[int], set[int], tuple[int], tuple[int, ...], dt.date, dt.datetime, Path]
    leaves += [Line, Priced, Open, Tree, Nested, Literal["a"], Literal["a", "b"], Literal[1], Literal["1"]]
    leaves += [enum.Enum("E", {"A": 1}), enum.Enum("E", {"A": 1, "B": 2}), create_model("Line", amount=(int, 0))]
    leaves += [create_model("Line", amount=str), TypedDict("K", {"n": int}), TypedDict("K", {"n": NotRequired[int]})]
    leaves += [NamedTuple("P", [("a", int), ("b", int)]), NamedTuple("P", [("b", int), ("a", int)])]
    assert len({shape(Box[list[Box[Box[leaf]]]]) for leaf in leaves}) == len(leaves)


def test_a_signature_s_shape_covers_its_parameters_and_its_result():
    def one(a: int) -> int: ...
    def same(*, a: "int") -> int: ...
    def renamed(b: int) -> int: ...
    def optional(a: int = 0) -> int: ...
    def result(a: int) -> str: ...
    def unresolved(a: "Nowhere", b: "not Python") -> int: ...  # noqa: F821

    shapes = [Signature(fn, "f").shape for fn in (same, one, renamed, optional, result, unresolved)]
    assert shapes[0] == shapes[1]
    assert len(set(shapes)) == 5


def test_a_shape_is_the_same_in_every_process_and_on_every_python():
    assert (
        shape(tuple[Tree, Nested, Path, dt.datetime, Literal["a", None], Keyed, Any, pydantic.HttpUrl])
        == "f49635a3548d3cca"
    )


def test_simple_annotations_do_not_import_pydantic():
    code = """
import sys
from orchestrator.values import Signature
def f(a: int, b: str = "") -> list[int] | None: ...
signature = Signature(f, "f")
print(len(signature.shape), signature.load('{"a":1,"b":"x"}', forbid_extra=True), "pydantic" in sys.modules)"""
    said = subprocess.check_output([sys.executable, "-c", code], text=True, env=os.environ)
    assert said == "16 ((), {'a': 1, 'b': 'x'}) False\n"
