"""Python 3.14 evaluates an annotation only when it is asked for."""

from typing import TYPE_CHECKING

import pytest
from pydantic import BaseModel

from orchestrator import Found, InvalidInput
from orchestrator.values import Signature
from orchestrator.workflows.definitions import Definition

if TYPE_CHECKING:
    from decimal import Decimal

    from orchestrator import Operation


def send(op: Operation, letters: list[Letter], copy: Letter | None = None) -> Letter | None: ...


SEND = Definition("app", "send", "effect", send)


class Letter(BaseModel):
    to: str


def test_an_annotation_may_name_a_class_further_down_its_module():
    assert SEND.signature.load('{"letters":[{"to":"Ada"}]}') == ((), {"letters": [Letter(to="Ada")]})
    assert SEND.claim_policy.needs_result is False


def test_an_annotation_may_name_a_local_class_further_down(site):
    app = site.app()

    @app.effect(settle=0)
    def post[T](op: Operation, parcel: Parcel, note: T) -> list[Parcel]:
        raise ConnectionError

    @post.reconciler
    def find[T](op: Operation, parcel: Parcel, note: T) -> Found[list[Parcel]]:
        return Found([parcel])

    class Parcel(BaseModel):
        grams: int

    assert post.run(Parcel(grams=5), "fragile") == [Parcel(grams=5)]


def test_a_value_s_type_that_is_imported_only_for_type_checking_is_refused_at_the_call(site):
    @site.app().step
    def pay(amount: Decimal | None) -> None: ...

    assert len(Signature(pay.fn, "pay").shape) == 16
    with pytest.raises(InvalidInput, match=r"'Decimal' is not defined.*outside `if TYPE_CHECKING`"):
        pay.run(1)
