"""The user's table that both engines' transactions update. Each run has a row of its own, so that none conflicts."""

import itertools
import os

from sqlalchemy import create_engine, text
from sqlalchemy.orm import Session

URL = os.environ["BENCHMARK_POSTGRES"]
engine = create_engine(URL.replace("postgresql:", "postgresql+psycopg:"), pool_size=10)
numbers = itertools.count(1)
_ADD_ONE = text("UPDATE accounts SET cents = cents + 1 WHERE id = :id RETURNING cents")


def create(runs: int) -> None:
    with engine.begin() as connection:
        connection.execute(text("DROP TABLE IF EXISTS accounts"))
        connection.execute(text("CREATE TABLE accounts (id integer PRIMARY KEY, cents integer)"))
        connection.execute(text(f"INSERT INTO accounts SELECT n, 0 FROM generate_series(1, {runs + 1}) n"))


def add_one(session: Session, account: int) -> int:
    return session.scalar(_ADD_ONE, {"id": account})
