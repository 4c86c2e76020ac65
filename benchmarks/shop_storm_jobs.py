"""The shop that the storm's submitters and workers run. Its tables do nothing to prevent a second credit."""

import itertools
import os
import random
import time
from pathlib import Path

from sqlalchemy import Column, Integer, MetaData, String, Table, create_engine, event
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from orchestrator import App, current_run, gather, wait_for_signal
from orchestrator.sql import Database

CREDITS = 3  # for each order

metadata = MetaData()
orders = Table("orders", metadata, Column("name", String(64), primary_key=True), Column("run", String(64)))
credits = Table("credits", metadata, Column("name", String(64)), Column("part", Integer), Column("token", String(64)))

app = App("shop")
engine = create_engine(os.environ["STORM_SHOP"])
db = Database(app, engine, keep_receipts=0)  # so that receipts are cleared while their frozen attempts sleep


def _append(name: str, line: str) -> None:
    with Path(os.environ["STORM_FOLDER"], name).open("a") as file:
        file.write(f"{line}\n")


def _pause(longest: float = 0.01) -> None:
    time.sleep(random.uniform(0, longest))


@event.listens_for(engine, "checkout")
@event.listens_for(engine, "reset")
def _widen_the_gaps_between_transactions(*_: object) -> None:
    _pause()


@app.around_step
def report_activity(_: object):
    _append(f"activity/{os.getpid()}", "")
    yield
    _pause(0.03)


@db.transaction(retries=100, wait=0.05)
def credit(session: Session, name: str, part: int) -> str:
    """Each call makes another token, so the table shows whether the result is that of the call which committed."""
    token = f"{current_run().id}:{os.urandom(4).hex()}"
    session.execute(credits.insert().values(name=name, part=part, token=token))
    _pause()
    if random.random() < 0.03:
        raise ValueError("it is rolled back")
    return token


@app.workflow
async def fulfil(name: str) -> list[str]:
    tokens = [await credit(name, 0), *await gather(*(credit(name, part) for part in range(1, CREDITS)))]
    await wait_for_signal("seen")
    return tokens


def place_orders(settings: dict[str, str], log: Path) -> None:
    """A submitter. One session serves all its transactions, and some of those and their savepoints are rolled back."""
    os.environ.update(settings)
    os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND | os.O_CREAT), 2)
    random.seed()
    names = (f"{os.urandom(4).hex()}-{number}" for number in itertools.count())

    def place(name: str) -> None:
        session.execute(orders.insert().values(name=name, run=db.submit(session, fulfil, name).id))

    with Session(engine) as session:
        while True:
            _pause(0.1)
            if Path(os.environ["STORM_FOLDER"], "enough").exists():
                continue
            _append(f"activity/{os.getpid()}", "")
            try:
                if random.random() < 0.3:
                    with session.begin_nested() as savepoint:
                        place(next(names))
                        if random.random() < 0.5:
                            savepoint.rollback()
                place(next(names))
                _pause()
                if random.random() < 0.2:
                    _append("rollbacks", "")
                    session.rollback()
                else:
                    session.commit()
            except OperationalError:  # SQLite is locked by a frozen process, or the server is down
                session.rollback()
