"""Puts the pages together, and serves them on loopback."""

from __future__ import annotations

import errno
import secrets
import socket
import socketserver
from typing import Self

from flask import Flask
from jinja2 import StrictUndefined
from werkzeug.exceptions import HTTPException
from werkzeug.serving import WSGIRequestHandler, make_server

from orchestrator import App
from orchestrator.errors import OrchestratorError, Refused
from orchestrator.web import actions, chats, filters, home, inventories, pages, runs
from orchestrator.web.guard import Guard

_LOOPBACK = "127.0.0.1"
_LARGEST_FORM = 1 << 20


class _Quiet(WSGIRequestHandler):
    """Logs no request: the first one holds the token."""

    timeout = 60

    def log(self, type: str, message: str, *args: object) -> None:
        pass


class Dashboard:
    """Listens from when it is made. Port 0 is any free port; so is a busy one with `or_any`."""

    def __init__(self, app: App, port: int = 0, *, or_any: bool = False) -> None:
        token = secrets.token_urlsafe(32)
        # Bound here, because Werkzeug answers a busy port by ending the process.
        with _listen(port, or_any) as listener:
            port = listener.getsockname()[1]
            site = _site(app, Guard(token, port))
            self._server = make_server(
                _LOOPBACK, port, site, threaded=True, request_handler=_Quiet, fd=listener.fileno()
            )
        self.url = f"http://{_LOOPBACK}:{port}/?token={token}"

    def serve(self) -> None:
        """Until `stop`, or Ctrl-C, which Werkzeug's own loop would swallow."""
        socketserver.BaseServer.serve_forever(self._server, poll_interval=0.1)

    def stop(self) -> None:
        """From another thread than the one that serves."""
        self._server.shutdown()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._server.server_close()


def _listen(port: int, or_any: bool) -> socket.socket:
    try:
        return socket.create_server((_LOOPBACK, port))
    except OSError as error:
        if or_any:
            return _listen(0, or_any=False)
        why = "it is in use" if error.errno == errno.EADDRINUSE else error.strerror
        raise Refused(
            f"cannot listen on port {port}: {why}",
            "Choose another with --port N, or any free one with --port 0.",
            code="port_unavailable",
        ) from None


def _site(app: App, guard: Guard) -> Flask:
    site = Flask(__package__)
    site.config.update(APP=app, MAX_CONTENT_LENGTH=_LARGEST_FORM, MAX_FORM_MEMORY_SIZE=_LARGEST_FORM)
    site.jinja_options = {"autoescape": True, "undefined": StrictUndefined, "trim_blocks": True, "lstrip_blocks": True}
    site.jinja_env.filters.update(filters.FILTERS)
    site.jinja_env.globals.update(link=pages.link)
    site.before_request(guard.admit)
    site.after_request(guard.seal)
    site.register_error_handler(OrchestratorError, pages.refusal)
    site.register_error_handler(HTTPException, pages.http_error)
    for part in (home, runs, actions, inventories, chats):
        site.register_blueprint(part.routes)
    return site
