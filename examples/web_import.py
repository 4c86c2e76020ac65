"""A FastAPI back end whose import shows its progress, then waits for a person's approval. It needs fastapi and uvicorn.

    uvicorn --app-dir examples web_import:api
    curl --data-binary @contacts.csv localhost:8000/imports     # a CSV file with the columns name and email
    curl localhost:8000/imports/RUN
    curl --json '{"approved": true}' localhost:8000/imports/RUN/approval

Kill the server at any point and start it again: the import continues. The server has no login, so add your own.
"""

import contextlib
import csv
import io
import os
import sqlite3
from collections.abc import AsyncIterator
from datetime import timedelta
from typing import Annotated, Any

from fastapi import FastAPI, Header, HTTPException, Request
from pydantic import BaseModel

from orchestrator import App, Fail, InvalidInput, Operation, Refused, Run, RunNotFound, current_step, wait_for_signal

app = App("contacts")
MAX_UPLOAD = 10 * 1024 * 1024


class Preview(BaseModel):
    contacts: list[tuple[str, str]]
    bad_rows: list[int]


class Decision(BaseModel):
    approved: bool


@app.step
def check_rows(text: str) -> Preview:
    reader = csv.DictReader(io.StringIO(text, newline=""), restval="")
    if not {"name", "email"} <= set(reader.fieldnames or ()):
        raise Fail("the file needs the columns name and email")
    rows, preview = list(reader), Preview(contacts=[], bad_rows=[])
    for number, row in enumerate(rows, 1):
        if "@" in row["email"]:
            preview.contacts.append((row["name"].strip(), row["email"].strip()))
        else:
            preview.bad_rows.append(number)
        current_step().progress(number, len(rows), f"{len(preview.bad_rows)} without an email address")
    return preview


@app.effect(idempotent=True, retries=3)
def store(op: Operation, contacts: list[tuple[str, str]]) -> int:
    with contextlib.closing(sqlite3.connect(os.environ.get("CONTACTS_DATABASE", "contacts.db"))) as database, database:
        database.execute("PRAGMA fullfsync = ON")  # without it, macOS leaves a commit in the drive's cache
        database.execute("CREATE TABLE IF NOT EXISTS contacts (name TEXT, email TEXT PRIMARY KEY, import TEXT)")
        rows = [(name, email, op.key) for name, email in contacts]
        database.executemany("INSERT INTO contacts (name, email, import) VALUES (?, ?, ?) ON CONFLICT DO NOTHING", rows)
        return int(database.execute("SELECT COUNT(*) FROM contacts WHERE import = ?", [op.key]).fetchone()[0])


@app.workflow
async def import_contacts(text: str) -> str:
    preview = await check_rows(text)
    try:
        decision = await wait_for_signal("approval", timeout=timedelta(days=7), type=Decision)
    except TimeoutError:
        return "expired"
    return f"imported {await store(preview.contacts)}" if decision.approved else "rejected"


@contextlib.asynccontextmanager
async def with_a_worker(_: FastAPI) -> AsyncIterator[None]:
    async with app.worker():
        yield


api = FastAPI(lifespan=with_a_worker)


def find(id: str) -> Run[Any]:
    with contextlib.suppress(RunNotFound, InvalidInput):
        run = app.get_run(id)
        status = run.status()
        # get_run also takes a prefix, and finds the runs of every app in the ledger.
        if (status.id, status.app, status.name) == (id, app.name, import_contacts.name):
            return run
    raise HTTPException(404, "there is no such import")


@api.post("/imports", status_code=202)
async def start_import(request: Request, idempotency_key: Annotated[str | None, Header()] = None) -> dict[str, str]:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_UPLOAD:
            raise HTTPException(413, "the file is over 10 MiB")
    try:
        run = await import_contacts.options(key=idempotency_key).submit_async(body.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise HTTPException(422, "save the file as UTF-8") from None
    except InvalidInput as error:
        raise HTTPException(422, str(error)) from None
    return {"id": run.id}


@api.get("/imports/{id}")
def show_import(id: str) -> dict[str, Any]:
    status = find(id).status()
    return {
        "state": status.state,
        "waiting_for": status.waiting_for,
        "progress": status.progress,
        "result": status.result,
        "error": status.error and status.error.message,
    }


@api.post("/imports/{id}/approval", status_code=204)
def decide(id: str, decision: Decision) -> None:
    try:
        find(id).signal("approval", decision.model_dump())
    except Refused:
        raise HTTPException(409, "the import has ended") from None
