"""An effect that POSTs with an idempotency key, and a reconciler that looks the key up. It needs httpx.

This assumes that the server stores the `Idempotency-Key` header with the record that it creates, and that
`GET URL?idempotency_key=KEY` returns a JSON list of the records with that key. The server need not refuse a repeated
key. If yours does, and keeps its keys for longer than your workers can be down, use `idempotent=True` and no
reconciler.
"""

from typing import Any

import httpx

from orchestrator import Absent, App, Fail, Found, NotApplied, Operation

app = App("http")


# `settle` must be longer than the server can take to act on a request after its sender has died.
@app.effect(retries=5, settle=60)
def post(op: Operation, url: str, body: dict[str, Any]) -> dict[str, Any]:
    try:
        response = httpx.post(url, json=body, headers={"Idempotency-Key": op.key}, timeout=30)
    except (httpx.ConnectError, httpx.ConnectTimeout) as error:
        raise NotApplied(f"nothing was sent: {error}") from error
    if response.status_code == 429:
        after = response.headers.get("Retry-After", "")
        raise NotApplied("the server is busy", after=int(after) if after.isdecimal() else None)
    if response.is_client_error and response.status_code not in (408, 409):
        raise Fail(f"the server refused with {response.status_code}: {response.text[:200]}")
    # After a timeout, a conflict or a 5xx, the record may or may not exist. The reconciler will find out.
    created: dict[str, Any] = response.raise_for_status().json()
    return created


@post.reconciler
def find_posted(op: Operation, url: str, body: dict[str, Any]) -> Found[dict[str, Any]] | Absent:
    # Only an empty list means absent, because a 404 may be a wrong route. Any exception here counts as unknown.
    query = httpx.URL(url).copy_add_param("idempotency_key", op.key)
    matches = httpx.get(query, timeout=30).raise_for_status().json()
    return Absent() if matches == [] else Found(matches[0])
