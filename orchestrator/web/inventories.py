"""The pages of inventories: revisions, checkpoints, files, differences and search."""

import os
from collections.abc import Iterator
from itertools import islice
from typing import Any

from flask import Blueprint, Response, request

from orchestrator.errors import InvalidInput
from orchestrator.inventory import Difference, File, Inventories, Inventory, Revision
from orchestrator.web import pages

routes = Blueprint("inventories", __name__, url_prefix="/inventories")

_PAGE = 100
_RECENT = 20
_HITS = 50


def _catalog() -> Inventories:
    return Inventories(pages.app())


@routes.app_template_filter("cursor")
def _cursor(path: str) -> str:
    """Encodes a path for a URL. A path may hold bytes that are not UTF-8."""
    return os.fsencode(path).hex()


def _after() -> str:
    try:
        return os.fsdecode(bytes.fromhex(request.args.get("after", "")))
    except ValueError:
        raise InvalidInput("that is not a position in the list", "Start from its first page.") from None


def _page(entries: Iterator[File | Difference]) -> dict[str, Any]:
    found = list(islice(entries, _PAGE + 1))
    return {"entries": found[:_PAGE], "more": _cursor(found[_PAGE - 1].path) if len(found) > _PAGE else None}


def _find(id: str) -> tuple[Inventory, Revision]:
    inventory = _catalog().get(id)
    return inventory, _catalog().revision(inventory.id, pages.number("revision"))


@routes.get("")
def listing() -> Response:
    catalog = _catalog()
    listed = [(each, catalog.revision(each.id) if each.revision else None) for each in catalog.all()]
    return pages.render("inventories.html", live=True, inventories=listed)


@routes.get("/<id>")
def one(id: str) -> Response:
    catalog = _catalog()
    inventory = catalog.get(id)
    return pages.render(
        "inventory.html",
        live=True,
        inventory=inventory,
        revision=catalog.revision(inventory.id, pages.number("revision")) if inventory.revision else None,
        revisions=catalog.revisions(inventory.id, last=_RECENT)[::-1],
        checkpoints=catalog.checkpoints(inventory.id, last=_RECENT // 2)[::-1],
    )


@routes.get("/<id>/files")
def files(id: str) -> Response:
    inventory, revision = _find(id)
    entries = _catalog().files(inventory.id, revision.number, after=_after())
    return pages.render("files.html", inventory=inventory, revision=revision, **_page(entries))


@routes.get("/<id>/differences")
def differences(id: str) -> Response:
    inventory, revision = _find(id)
    old = pages.number("old")
    entries = _catalog().differences(inventory.id, old, revision.number, after=_after())
    old = revision.number - 1 if old is None else old
    return pages.render("differences.html", inventory=inventory, revision=revision, **_page(entries), old=old)


@routes.get("/<id>/search")
def search(id: str) -> Response:
    inventory, revision = _find(id)
    words, number = pages.text("q").strip(), revision.number
    found = _catalog().search(inventory.id, words, revision=number, limit=_HITS, recount=False) if words else None
    return pages.render("search.html", inventory=inventory, revision=revision, found=found, limit=_HITS)
