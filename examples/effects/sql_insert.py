"""An effect that inserts a row into another SQL database, with the operation's key in the same row.

ORDERS_DATABASE is a SQLAlchemy URL. It is not an argument, because arguments are stored and a URL may hold a password.
"""

import os

import sqlalchemy as sa

from orchestrator import Absent, App, Fail, Found, Operation

app = App("orders")

orders = sa.Table(
    "orders",
    sa.MetaData(),
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("customer", sa.Text, nullable=False),
    sa.Column("cents", sa.Integer, sa.CheckConstraint("cents > 0"), nullable=False),
    sa.Column("operation_key", sa.String(64), unique=True),
)


def database() -> sa.Engine:
    return sa.create_engine(os.environ["ORDERS_DATABASE"], poolclass=sa.NullPool)


def id_of(op: Operation) -> int | None:
    # Query the primary database. A replica that lags could miss a row that exists.
    with database().connect() as connection:
        found: int | None = connection.scalar(sa.select(orders.c.id).where(orders.c.operation_key == op.key))
    return found


@app.effect(retries=3)
def insert_order(op: Operation, customer: str, cents: int) -> int:
    insert = orders.insert().values(customer=customer, cents=cents, operation_key=op.key).returning(orders.c.id)
    try:
        with database().begin() as connection:
            return int(connection.execute(insert).scalar_one())
    except (sa.exc.IntegrityError, sa.exc.DataError) as error:
        if (earlier := id_of(op)) is not None:  # an earlier attempt committed after the settle time
            return earlier
        raise Fail(str(error.orig)) from error
    # Any other error, such as a connection lost during the commit, is left to the reconciler.


@insert_order.reconciler
def find_order(op: Operation, customer: str, cents: int) -> Found[int] | Absent:
    found = id_of(op)
    return Absent() if found is None else Found(found)
