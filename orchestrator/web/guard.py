"""Access control. It is needed because any local user, and any page in the browser, can send requests to loopback."""

import hmac
import re

from flask import Response, request
from werkzeug.exceptions import Forbidden, Unauthorized

# Any port is allowed, so that an SSH tunnel works. Other names are refused even if they resolve to loopback.
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:[0-9]{1,5})?", re.IGNORECASE)
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",  # with no-referrer, a browser sends our own forms with the origin "null"
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


class Guard:
    def __init__(self, token: str, port: int) -> None:
        self._token = token
        self._cookie = f"orchestrator_{port}"  # browsers share cookies between ports

    def _is_token(self, text: str | None) -> bool:
        return text is not None and hmac.compare_digest(text.encode(errors="replace"), self._token.encode())

    def check_request(self) -> None:
        host = request.headers.get("Host", "")
        if not _OWN_HOST.fullmatch(host):
            raise Forbidden("The dashboard answers only as 127.0.0.1 or localhost.")
        origin = request.headers.get("Origin")
        if origin != f"http://{host}" and (origin is not None or request.method not in ("GET", "HEAD")):
            raise Forbidden("This request did not come from the dashboard's own page. Nothing was changed.")
        if request.endpoint == "static":
            return
        if not self._is_token(request.args.get("token")) and not self._is_token(request.cookies.get(self._cookie)):
            raise Unauthorized("Open the URL that `orchestrator dashboard` printed. Its token is new at each start.")

    def add_headers(self, response: Response) -> Response:
        response.headers.update(_HEADERS)
        if request.endpoint != "static":
            response.headers["Cache-Control"] = "no-store"
        if response.status_code != Forbidden.code and self._is_token(request.args.get("token")):
            response.set_cookie(self._cookie, self._token, httponly=True, samesite="Strict")
        return response
