"""Validators and constraints apply to a new value, but not to a value that was accepted earlier."""

import dataclasses
import datetime as dt
import uuid
from pathlib import Path
from typing import Annotated

import pydantic
import pytest
from pydantic import AfterValidator, BaseModel, Field, FilePath, create_model
from typing_extensions import TypedDict

from orchestrator import InvalidInput
from orchestrator.values import Codec, Signature, dump_untyped
from tests.values.models import Box, state


def must_exist(path):
    Path(path).stat()  # It raises an OSError, which pydantic does not catch.
    return path


class ByModelValidator(BaseModel):
    path: Path
    _name: str = ""

    @pydantic.model_validator(mode="after")
    def check(self):
        self._name = must_exist(self.path.parent).name
        must_exist(self.path)
        return self


class ByPostInit(BaseModel):
    path: Path
    _tries: int = 3

    def model_post_init(self, context):
        must_exist(self.path)


class ByInit(BaseModel):
    path: Path

    def __init__(self, path):
        super().__init__(path=must_exist(path))


class ByFieldValidator(BaseModel):
    path: Path

    @pydantic.field_validator("path", mode="plain")
    @classmethod
    def check(cls, value, info):
        return Path(must_exist(value))


@dataclasses.dataclass
class ByDataclass:
    path: Path

    def __post_init__(self):
        must_exist(self.path)


class Keyed(TypedDict):
    path: FilePath


class Folder(BaseModel):
    path: FilePath
    inside: list["Folder"] = []


ASKING_FOR_A_FILE = [
    (FilePath, Path),
    (FilePath | None, Path),
    (FilePath | pydantic.HttpUrl, Path),
    (Annotated[Path, AfterValidator(must_exist)], Path),
    (Annotated[Path, pydantic.BeforeValidator(must_exist)], Path),
    (Annotated[Path, pydantic.WrapValidator(lambda value, handler: must_exist(handler(value)))], Path),
    (dict[FilePath, set[FilePath]], lambda path: {path: {path}}),
    (Folder, lambda path: Folder(path=path, inside=[Folder(path=path)])),
    *(
        (cls, lambda path, cls=cls: cls(path=path))
        for cls in (ByModelValidator, ByPostInit, ByInit, ByFieldValidator, ByDataclass, Keyed)
    ),
]


@pytest.mark.parametrize("deep", [False, True])
@pytest.mark.parametrize(("annotation", "make"), ASKING_FOR_A_FILE)
def test_a_value_is_restored_and_passed_on_after_its_file_is_gone(annotation, make, deep, tmp_path):
    (file := tmp_path / "in.csv").touch()
    value = make(file)
    if deep:
        annotation, value = list[Box[annotation]], [Box[annotation](content=value)]
    codec = Codec(annotation, "it")
    text = codec.dump(value)
    file.unlink()
    returned = codec.load(text, forbid_extra=True)
    assert state(returned) == state(value)
    assert codec.dump(returned, check_rules=False) == text
    for check in (lambda: codec.dump(returned), lambda: codec.accept(text)):
        with pytest.raises((InvalidInput, FileNotFoundError)):
            check()


PAST, FUTURE = dt.datetime(2000, 1, 1), dt.datetime(3000, 1, 1)


@pytest.mark.parametrize(
    ("annotation", "value"),
    [
        (pydantic.FutureDatetime, PAST),
        (pydantic.PastDate, FUTURE.date()),
        (pydantic.DirectoryPath, Path("/gone")),
        (pydantic.NewPath, Path("/")),
        (Annotated[dt.datetime, Field(gt=dt.datetime.now())], PAST),
        (Annotated[dt.datetime, AfterValidator(lambda at: at), Field(gt=dt.datetime.now())], PAST),
        (Annotated[str, Field(max_length=1, pattern="a")], "bb"),
    ],
)
def test_a_rule_applies_to_a_signal_or_a_person_s_input_but_not_to_an_accepted_value(annotation, value):
    codec, text = Codec(annotation, "it"), dump_untyped(value, "it")
    assert codec.load(text) == value
    for check in (lambda: codec.accept(text), lambda: codec.restore(value), lambda: codec.parse(str(value))):
        with pytest.raises(InvalidInput, match="it is not valid"):
            check()


@pytest.mark.parametrize(
    "annotation",
    [
        int,
        Annotated[int, AfterValidator(abs)],
        Annotated[int, pydantic.PlainValidator(lambda value: int(value))],
        Annotated[int, pydantic.WrapValidator(lambda value, handler: handler(value))],
        pydantic.HttpUrl,
        pydantic.IPvAnyAddress,
        int | uuid.UUID,
    ],
)
def test_a_value_whose_type_no_longer_fits_is_refused(annotation):
    with pytest.raises(InvalidInput, match=r"it\['count'\]"):
        Codec(create_model("Job", path=FilePath, count=annotation), "it").load('{"path":"/gone","count":"many"}')


class Order(BaseModel):
    source: FilePath
    cents: int
    email: Annotated[str, AfterValidator(str.lower)]
    currency: str = "EUR"

    @pydantic.model_validator(mode="before")
    @classmethod
    def migrate(cls, data):
        if "euros" in data:
            data["cents"] = data.pop("euros") * 100
        return data


def test_an_old_or_raw_value_is_still_migrated_and_normalised_after_its_file_is_gone(tmp_path):
    (file := tmp_path / "in.csv").touch()
    codec, text = Codec(Order, "it"), dump_untyped({"source": str(file), "euros": 2, "email": "A@B"}, "it")
    accepted = codec.accept(text)
    file.unlink()
    assert state(codec.load(text, forbid_extra=True)) == state(accepted)
    assert dict(accepted) == {"source": file, "cents": 200, "email": "a@b", "currency": "EUR"}


def test_the_rules_of_a_union_still_choose_its_member():
    small, large = create_model("Small", n=(int, Field(lt=10))), create_model("Large", n=(int, Field(ge=10)))
    assert Codec(tuple[FilePath, small | large], "it").load('["/gone",{"n":50}]') == (Path("/gone"), large(n=50))


def test_an_admitted_signal_keeps_what_its_validators_and_factories_gave(tmp_path):
    class Upload(BaseModel):
        id: uuid.UUID = Field(default_factory=uuid.uuid4)
        path: Annotated[Path, AfterValidator(lambda path: path.resolve(strict=True))]

    (file := tmp_path / "in.csv").touch()
    (link := tmp_path / "latest").symlink_to(file)
    codec = Codec(Upload, "it")
    text = codec.admit(dump_untyped({"path": str(link)}, "it"))
    first = codec.load(text)
    file.unlink()
    assert state(codec.load(text)) == state(first)
    assert (first.path, first.model_fields_set) == (file.resolve(), {"path"})


def test_a_repeated_call_has_the_same_stored_arguments(tmp_path):
    def ingest(path: FilePath, folder: Folder): ...

    (file := tmp_path / "in.csv").touch()
    signature, call = Signature(ingest, "ingest"), ((str(file),), {"folder": {"path": str(file)}})
    first = signature.dump(*call)
    file.unlink()
    assert signature.dump(*call, check_rules=False) == first
    with pytest.raises(InvalidInput, match="argument `path` of ingest is not valid"):
        signature.dump(*call)
