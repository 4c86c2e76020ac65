from typing import Annotated, Literal, TypeVar

import pytest
from typing_extensions import TypeAliasType

from orchestrator.workflows.definitions import Definition
from tests.values.models import Patch

T = TypeVar("T")
MaybeId = TypeAliasType("MaybeId", int | None)
Maybe = TypeAliasType("Maybe", T | None, type_params=(T,))
Same = TypeAliasType("Same", T, type_params=(T,))
Tree = TypeAliasType("Tree", "int | list[Tree | None]")
Patches = TypeAliasType("Patches", list[Patch])


@pytest.mark.parametrize(
    ("annotation", "needed"),
    [
        (MaybeId, False),
        (MaybeId | str, False),
        (Maybe[str], False),
        (Same[int | None], False),
        (Annotated[int | None, "an id"], False),
        (Literal["sent", None], False),
        (Same[int], True),
        (Tree, True),
        (list[MaybeId], True),
    ],
)
def test_an_effect_needs_a_result_only_if_none_does_not_fit(annotation, needed):
    def send(op) -> annotation: ...

    assert Definition("app", "send", "effect", send).claim_policy.needs_result is needed


def test_an_alias_is_stored_as_the_type_that_it_names(site):
    @site.app().step
    def given(patches: Patches, limit: MaybeId) -> Maybe[list[str]]:
        return sorted(patches[0].model_fields_set)[:limit]

    assert given.run([Patch(name=None)], "5") == ["name"]
