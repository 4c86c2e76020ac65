"""The syntax of Python 3.12, with annotations as text, which is the harder case."""

from __future__ import annotations

import dataclasses

from pydantic import BaseModel

from orchestrator import Operation
from orchestrator.values import Codec
from orchestrator.workflows.definitions import Definition

type MaybeId = int | None
type Maybe[T] = T | None
type Tree = Leaf | list[Tree]


class Leaf(BaseModel):
    n: int = 0


@dataclasses.dataclass
class Box[T]:
    content: T


def test_a_generic_function_is_a_job(site):
    app = site.app()

    class Local(BaseModel):
        n: int

    @app.step
    def first[T](items: list[T], local: Local) -> T:
        return items[local.n]

    @app.workflow
    async def unbox[T: Leaf](box: Box[T], tree: Tree) -> tuple[T, Tree, Maybe[str]]:
        return box.content, tree, await first(["a", "b"], Local(n=1))

    assert unbox.run(Box(Leaf(n=2)), [[Leaf()]]) == (Leaf(n=2), [[Leaf()]], "b")


def test_an_effect_whose_alias_allows_none_needs_no_result():
    def plain(op: Operation) -> MaybeId: ...
    def generic(op: Operation) -> Maybe[str]: ...
    def tree(op: Operation) -> Tree: ...

    needed = [Definition("app", "f", "effect", fn).claim_policy.needs_result for fn in (plain, generic, tree)]
    assert needed == [False, False, True]


def test_a_shape_sees_through_aliases_and_type_parameters():
    assert Codec(MaybeId, "it").shape == Codec(Maybe[int], "it").shape == Codec(int | None, "it").shape
    assert len({Codec(each, "it").shape for each in (Box[int], Box[str], Tree, Leaf)}) == 4
