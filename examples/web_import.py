"""A FastAPI service that imports each customer's contacts into its own tables, and shows the progress in the browser.

    pip install fastapi uvicorn 'sqlalchemy[asyncio]' aiosqlite
    uvicorn --app-dir examples web_import:api --timeout-graceful-shutdown 5

Open http://localhost:8000, and choose a CSV file with the columns name and email. Kill the server at any point and
start it again: the import and its progress bar continue. CONTACTS_DATABASE may name another database, such as
postgresql+asyncpg://localhost/contacts. The service has no login: take the customer from your own, not from the path.
"""

import asyncio
import contextlib
import csv
import io
import json
import os
import uuid
from collections.abc import AsyncIterator
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any

from fastapi import Depends, FastAPI, Header, HTTPException, Request
from fastapi.responses import FileResponse, StreamingResponse
from pydantic import BaseModel
from sqlalchemy import UniqueConstraint, delete, func, insert, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.ext.asyncio import AsyncSession, async_sessionmaker, create_async_engine
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

from orchestrator import App, Refused, Run, RunNotFound, current_run, publish, wait_for_signal
from orchestrator.sql import Database

MAX_UPLOAD = 10 * 1024 * 1024
BATCH = 500

app = App("contacts")
engine = create_async_engine(os.environ.get("CONTACTS_DATABASE", "sqlite+aiosqlite:///contacts.db"))
sessions = async_sessionmaker(engine)
db = Database(app, engine)


class Base(DeclarativeBase):
    pass


class Import(Base):
    __tablename__ = "imports"
    __table_args__ = (UniqueConstraint("customer", "request"),)
    run: Mapped[str] = mapped_column(primary_key=True)
    customer: Mapped[str]
    request: Mapped[str]  # the client's idempotency key


class UploadedRow(Base):
    __tablename__ = "uploaded_rows"
    run: Mapped[str] = mapped_column(primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str]
    email: Mapped[str]


class Contact(Base):
    __tablename__ = "contacts"
    customer: Mapped[str] = mapped_column(primary_key=True)
    email: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str]


class Preview(BaseModel):
    rows: int
    without_email: int


class Decision(BaseModel):
    approved: bool


@app.step(retries=5)
async def preview_rows() -> Preview:
    count = select(func.count()).where(UploadedRow.run == current_run().id)
    async with sessions() as session:
        rows = await session.scalar(count)
        return Preview(rows=rows, without_email=await session.scalar(count.where(~UploadedRow.email.contains("@"))))


# The limit is on this step, because a limit on the workflow would also count the imports that wait for approval.
@db.transaction(per="customer", concurrency=1)
async def store_batch(session: AsyncSession, customer: str, start: int) -> int:
    """Returns the number of new contacts. A batch that committed twice would count none the second time."""
    batch = UploadedRow.run == current_run().id, UploadedRow.number.between(start, start + BATCH - 1)
    rows = await session.scalars(select(UploadedRow).where(*batch, UploadedRow.email.contains("@")))
    names = {row.email: row.name for row in rows}
    known = set(
        await session.scalars(select(Contact.email).filter_by(customer=customer).where(Contact.email.in_(names)))
    )
    session.add_all(Contact(customer=customer, email=email, name=names[email]) for email in names.keys() - known)
    return len(names) - len(known)


@db.transaction
async def discard_rows(session: AsyncSession) -> None:
    await session.execute(delete(UploadedRow).where(UploadedRow.run == current_run().id))


@app.workflow
async def import_contacts(customer: str) -> str:
    preview = await preview_rows()
    await publish("preview", preview)
    try:
        decision = await wait_for_signal("approval", timeout=timedelta(days=7), type=Decision)
    except TimeoutError:
        outcome = "expired"
    else:
        outcome = f"imported {await store_all(customer, preview.rows)}" if decision.approved else "rejected"
    await discard_rows()
    await publish("outcome", outcome)
    return outcome


async def store_all(customer: str, rows: int) -> int:
    added = 0
    for start in range(0, rows, BATCH):
        added += await store_batch(customer, start)
        await publish("progress", {"done": min(start + BATCH, rows), "total": rows})
    return added


@contextlib.asynccontextmanager
async def with_a_worker(_: FastAPI) -> AsyncIterator[None]:
    async with engine.begin() as connection:
        await connection.run_sync(Base.metadata.create_all)
    await db.create_tables_async()
    async with app.worker():
        yield
    await engine.dispose()


api = FastAPI(lifespan=with_a_worker)


@api.get("/", include_in_schema=False)
def page() -> FileResponse:
    return FileResponse(Path(__file__).with_suffix(".html"))


def parse(body: bytes) -> list[dict[str, Any]]:
    try:
        reader = csv.DictReader(io.StringIO(body.decode("utf-8-sig"), newline=""), restval="")
        rows = list(reader)
    except (UnicodeDecodeError, csv.Error):
        raise HTTPException(422, "save the file as CSV in UTF-8") from None
    if not rows or not {"name", "email"} <= rows[0].keys():
        raise HTTPException(422, "the file needs the columns name and email, and at least one row")
    return [{"number": n, "name": row["name"].strip(), "email": row["email"].strip()} for n, row in enumerate(rows)]


@api.post("/customers/{customer}/imports", status_code=202)
async def start_import(
    customer: str, request: Request, idempotency_key: Annotated[str | None, Header(max_length=200)] = None
) -> dict[str, str]:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_UPLOAD:
            raise HTTPException(413, "the file is over 10 MiB")
    rows, key = await asyncio.to_thread(parse, bytes(body)), idempotency_key or str(uuid.uuid4())
    try:
        async with sessions.begin() as session:  # the import, its rows and its run commit together
            run = await db.submit_async(session, import_contacts, customer)
            await session.execute(insert(Import).values(run=run.id, customer=customer, request=key))
            await session.execute(insert(UploadedRow), [{"run": run.id, **row} for row in rows])
    except IntegrityError:  # the client has sent this request before, and the second run was rolled back
        async with sessions() as session:
            first = await session.scalars(select(Import.run).filter_by(customer=customer, request=key))
            return {"id": first.one()}
    return {"id": run.id}


async def find(customer: str, id: str) -> Run[Any]:
    """The service's own table says whose run it is. `get_run` alone would find any run in the ledger."""
    async with sessions() as session:
        is_theirs = await session.scalar(select(Import.run).filter_by(run=id, customer=customer))
    with contextlib.suppress(RunNotFound):  # it has been pruned
        if is_theirs:
            return await app.get_run_async(id)
    raise HTTPException(404, "there is no such import")


TheirRun = Annotated[Run[Any], Depends(find)]


@api.get("/customers/{customer}/imports/{id}")
def show_import(run: TheirRun) -> dict[str, Any]:
    status = run.status()
    return {
        "state": status.state,
        "waiting_for": status.waiting_for,
        "preview": run.published("preview"),
        "progress": run.published("progress"),
        "result": status.result,
        "error": status.error and status.error.message,
    }


@api.get("/customers/{customer}/imports/{id}/events")
async def follow_import(run: TheirRun, last_event_id: Annotated[int, Header(ge=0, lt=2**31)] = 0) -> StreamingResponse:
    """Server-sent events. A browser that has lost the connection sends the last id that it saw, and misses nothing."""

    async def lines() -> AsyncIterator[str]:
        async for event in run.events_async(after=last_event_id):
            name = "state" if event.kind == "state" else event.name
            yield f"id: {event.number}\nevent: {name}\ndata: {json.dumps(event.value)}\n\n"

    return StreamingResponse(lines(), media_type="text/event-stream", headers={"Cache-Control": "no-store"})


@api.post("/customers/{customer}/imports/{id}/approval", status_code=204)
def decide(run: TheirRun, decision: Decision) -> None:
    try:
        run.signal("approval", decision.model_dump())
    except Refused:
        raise HTTPException(409, "the import has ended") from None
