"""The list of chats, and the page of one chat with its branches and its notebook."""

from collections.abc import Sequence

from flask import Blueprint, Response

from orchestrator.agent import attempts, history
from orchestrator.agent.history import Message
from orchestrator.errors import NotFound
from orchestrator.web import pages

routes = Blueprint("chats", __name__)

_PAGE = 60


@routes.get("/chats")
def listing() -> Response:
    return pages.render("chats.html", live=True, chats=history.chats(pages.app()))


@routes.get("/chat")
def one() -> Response:
    """The name is a query parameter, because a path cannot hold `..`. Viewing a branch does not make it current."""
    app, name, at = pages.app(), pages.text("name"), pages.text("at")
    tree = history.tree(app, name)
    branch = _branch_through(tree, at) if at else [message for message in tree if message.current]
    end = min(pages.number("until") or len(branch), len(branch))
    start = max(end - _PAGE, 0)
    parents = {message.parent for message in tree}
    requests = {message.id: message for message in tree if message.role == "user"}
    tips = [message for message in reversed(tree) if message.id not in parents]
    return pages.render(
        "chat.html",
        live=True,
        name=name,
        messages=branch[start:end],
        earlier=start,
        later=end < len(branch),
        tip=branch[-1],
        branches=[(tip, requests.get(tip.id) or requests[tip.parent or ""]) for tip in tips],
        notebook=history.notebook(app, name, at=branch[-1].id),
        recoveries={each.message: each for each in history.recoveries(app, name)},
        open_operations=[action.operation for action in attempts.unfinished(app, name) if action.is_open],
    )


def _branch_through(tree: Sequence[Message], id: str) -> list[Message]:
    """Returns the branch that ends at the message's newest descendant."""
    by_id = {message.id: message for message in tree}
    if id not in by_id:
        raise NotFound(f"this chat has no message {id}", "Choose a branch from the chat's page.")
    parents = {message.id: message.parent for message in tree}
    return [by_id[each] for each in history.path_to(history.newest_descendant(id, parents), parents)]
