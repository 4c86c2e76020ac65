"""Models such as users write, one for each feature of pydantic, and ways to make values of them."""

import dataclasses
import datetime as dt
import enum
import functools
import json
import uuid
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, Generic, Literal, NamedTuple, NotRequired, TypeVar
from zoneinfo import ZoneInfo

import pydantic
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from pydantic import BaseModel, Field, PrivateAttr, RootModel
from pydantic.alias_generators import to_camel
from typing_extensions import TypedDict

T = TypeVar("T")

seeded = settings(
    derandomize=True,
    max_examples=25,
    deadline=None,
    database=None,
    phases=[Phase.generate],
    suppress_health_check=[HealthCheck.too_slow],
)


class Colour(enum.Enum):
    RED = "red"
    BLUE = "blue"


class Address(BaseModel, frozen=True):
    street: str | None = None
    city: str | None = "Rome"


class Patch(BaseModel):
    name: str | None = None
    address: Address | None = Address()
    tags: list[str] = Field(default_factory=list)


class Camel(BaseModel, alias_generator=to_camel):
    item_id: int = 0
    unit_price: Decimal = Field(0, validation_alias="price", serialization_alias="cost")


class Invoice(BaseModel, use_enum_values=True, str_to_lower=True):
    """No default here is what validating it would give."""

    discount: Decimal = 0
    out: Path = "out"
    count: int = None
    colour: Colour = Colour.RED
    code: str = "EUR"
    sizes: list[int] = ()
    limit: int = Field(0, gt=0)
    id: uuid.UUID = Field(default_factory=uuid.uuid4)


class Cart(BaseModel, extra="allow"):
    n: int = 1

    @pydantic.computed_field
    @functools.cached_property
    def total(self) -> int:
        return self.n * 2


class Derived(BaseModel):
    name: str = "a"
    _upper: str = PrivateAttr("")
    _length: int = PrivateAttr()

    def model_post_init(self, context):
        self._length = len(self.name)

    @pydantic.model_validator(mode="after")
    def derive(self):
        self._upper = self.name.upper()
        return self


class OneOf(BaseModel):
    by_id: int | None = None
    by_name: str | None = None

    @pydantic.model_validator(mode="after")
    def exactly_one(self):
        if len(self.model_fields_set) != 1:
            raise ValueError("give exactly one")
        return self


class Sparse(BaseModel):
    note: str | None = None
    words: Annotated[
        list[str],
        pydantic.BeforeValidator(lambda value: json.loads(value) if isinstance(value, str) else value),
        pydantic.PlainSerializer(json.dumps),
    ] = []

    @pydantic.model_serializer(mode="wrap")
    def without_nulls(self, handler):
        return {name: value for name, value in handler(self).items() if value is not None} | {"version": 1}


class Strict(BaseModel, strict=True, extra="forbid"):
    pair: tuple[int, Colour] = (0, Colour.RED)
    at: dt.datetime | None = None


class Encoded(BaseModel):
    url: pydantic.HttpUrl = "https://example.com"
    settings: pydantic.Json[dict[str, int]] | None = None
    blob: pydantic.Base64Bytes = b""
    zone: ZoneInfo | None = None


class Cat(BaseModel):
    kind: Literal[Colour.RED] = Colour.RED
    lives: Decimal = 9


class Dog(BaseModel):
    kind: Literal[Colour.BLUE] = Colour.BLUE
    lives: int = 1


class Box(BaseModel, Generic[T]):
    content: T
    label: str = ""


@dataclasses.dataclass
class Job:
    patch: Patch
    out: Path = "out"
    depth: int = dataclasses.field(init=False)

    def __post_init__(self):
        self.depth = len(self.patch.tags)


@pydantic.dataclasses.dataclass(slots=True)
class Rate:
    per_day: Decimal = 0


class Row(TypedDict):
    address: Address
    colour: NotRequired[Colour]


class Pair(NamedTuple):
    left: Address
    right: int = 0


class Cents(BaseModel):
    amount: Annotated[int, pydantic.AfterValidator(lambda units: units * 100)] = 0


class Hidden(BaseModel):
    token: str = Field("", exclude=True)


class Flat(Address):
    floor: int = 0


class Letter(BaseModel):
    to: Address


class Counter(BaseModel):
    hits: int = 0
    _seen: int = 0


class Loose(BaseModel):
    data: Any = None


def some(cls, **fields):
    """Instances that were given any subset of `fields`."""
    return st.fixed_dictionaries({}, optional=fields).map(lambda given: cls(**given))


def assigned(value, name, item):
    setattr(value, name, item)
    return value


def logged(value):
    repr(value)
    return value


text, number, colour = st.text("aB$.\0é", max_size=3), st.integers(-2, 2), st.sampled_from(Colour)
money = st.decimals(-9, 9, places=2)
address = some(Address, street=st.none() | text, city=st.sampled_from([None, "Rome", "Oslo"]))
patch = some(Patch, name=st.none() | text, address=st.none() | address, tags=st.lists(text, max_size=2))
pet = some(Cat, lives=money) | some(Dog, kind=st.just(Colour.BLUE), lives=number)

STORED = {
    "unset fields": (Patch, patch),
    "assignment": (Patch, st.builds(assigned, patch, st.just("name"), st.none() | text)),
    "model_construct": (Patch, some(Patch.model_construct, name=text, address=address)),
    "model_copy": (Patch, patch.map(lambda value: value.model_copy(update={"name": None}))),
    "aliases": (Camel, some(Camel, itemId=number, price=money)),
    "defaults": (Invoice, some(Invoice, discount=money, out=st.just("out"), count=number, colour=colour, code=text)),
    "cached property": (Cart, some(Cart, n=number, coupon=text).map(logged)),
    "private attributes": (Derived, some(Derived, name=text)),
    "validator of set fields": (OneOf, st.builds(OneOf, by_id=st.none() | number) | st.builds(OneOf, by_name=text)),
    "serializers": (Sparse, some(Sparse, note=st.none() | text, words=st.lists(text, max_size=2))),
    "strict": (Strict, some(Strict, pair=st.tuples(number, colour), at=st.datetimes())),
    "encoded": (
        Encoded,
        some(
            Encoded,
            url=st.just("http://a.example/b?c"),
            settings=st.just('{"a": 1}'),
            blob=st.just(b"/wA="),
            zone=st.just("Europe/Rome"),
        ),
    ),
    "discriminated union": (Annotated[Cat | Dog, Field(discriminator="kind")], pet),
    "plain union": (Address | Patch | Invoice | int, address | patch | some(Invoice, count=number) | number),
    "dataclass": (Job, st.builds(Job, patch)),
    "pydantic dataclass": (Rate, some(Rate, per_day=money)),
    "typed dict": (Row, st.builds(Row, address=address) | st.builds(Row, address=address, colour=colour)),
    "named tuple": (Pair, st.builds(Pair, address, number)),
}

# Some values of these cannot come back equal. The last item is the field that a refusal must name.
REFUSED = {
    "validator that is not idempotent": (Cents, some(Cents, amount=number), "amount"),
    "excluded field": (Hidden, some(Hidden, token=text), "token"),
    "subclass": (Letter, st.builds(Letter, to=address | some(Flat, floor=number)), "to"),
    "wrong assignment": (Counter, st.builds(assigned, some(Counter), st.just("hits"), number | text), "hits"),
    "wrong model_construct": (Counter, some(Counter.model_construct, hits=number | st.none()), "hits"),
    "assigned private attribute": (Counter, st.builds(assigned, some(Counter), st.just("_seen"), number), "_seen"),
    "untyped field": (Loose, some(Loose, data=number | colour | address | st.builds(object)), "data"),
}


def nested(annotation, values):
    """Pairs of an annotation and a value, with `values` at the top or inside something else."""
    several = st.lists(values, min_size=1, max_size=2)
    root, box = RootModel[list[annotation]], Box[dict[int, annotation]]
    return st.one_of(
        st.tuples(st.just(annotation), values),
        st.tuples(st.just(dict[str, tuple[annotation, ...]]), st.dictionaries(text, several.map(tuple), max_size=2)),
        st.tuples(st.just(root), several.map(root.model_construct)),
        st.tuples(st.just(box), several.map(lambda items: box.model_construct(content=dict(enumerate(items, 5))))),
    )


def state(value):
    """All that a step can observe of a value, as data to compare. `==` overlooks types and unset fields."""
    if isinstance(value, BaseModel):
        fields = {name: getattr(value, name) for name in type(value).model_fields}
        return (
            type(value),
            sorted(value.model_fields_set),
            state([fields, value.model_extra, value.__pydantic_private__]),
        )
    if dataclasses.is_dataclass(value):
        return type(value), [state(getattr(value, field.name)) for field in dataclasses.fields(value)]
    if isinstance(value, dict | list | tuple):
        return type(value), [state(item) for item in (value.items() if isinstance(value, dict) else value)]
    return repr(value)
