"""Values that format 1 could store. `format_1.json` is what this module printed when run with that release."""

import datetime as dt
import json
from pathlib import Path

import pydantic

from orchestrator.values import Codec, fingerprint, readable
from tests.values.models import Address, Box, Camel, Cart, Derived, Job, Pair, Patch, Sparse, Strict


class Version(pydantic.BaseModel):
    number: int = 1

    @pydantic.model_serializer
    def as_text(self):
        return f'é,"notes":{self.number}'

    @pydantic.model_validator(mode="before")
    @classmethod
    def from_text(cls, data):
        return {"number": data.partition(":")[2]} if isinstance(data, str) else data


SAMPLES = {
    "unset": (Patch, Patch(name="Ada")),
    "all set": (Address, Address(street=None, city="Oslo")),
    "nested": (dict[str, list[Patch]], {"$": [Patch(address=Address(street="é"))], ',"notes":': [Patch()]}),
    "keys": (Box[dict[int, Address]], Box[dict[int, Address]](content={2: Address(), 1: Address(city=None)})),
    "root": (pydantic.RootModel[list[Address]], pydantic.RootModel[list[Address]]([Address()])),
    "aliases": (Camel, Camel(price="1.50")),
    "extra": (Cart, Cart(coupon="A")),
    "private": (Derived, Derived()),
    "serializer": (Sparse, Sparse(note=None, words=["a"])),
    "stored as text": (Version, Version()),
    "strict": (Strict, Strict(at=dt.datetime(2026, 1, 2, tzinfo=dt.UTC))),
    "dataclass": (Job, Job(Patch(), Path("out"))),
    "named tuple": (Pair, Pair(Address())),
}

if __name__ == "__main__":
    texts = {name: Codec(annotation, "it").dump(value) for name, (annotation, value) in SAMPLES.items()}
    lines = (
        f"  {json.dumps(name)}: "
        + json.dumps({"fingerprint": fingerprint({"value": text}), "text": text, "readable": readable(text)})
        for name, text in texts.items()
    )
    print("{\n" + ",\n".join(lines) + "\n}")
