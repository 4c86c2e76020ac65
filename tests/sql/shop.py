"""A user's tables and jobs."""

from sqlalchemy import Column, Integer, MetaData, String, Table, func, select
from sqlalchemy.orm import Session

from orchestrator import wait_for_signal
from orchestrator.sql import Database

metadata = MetaData()
accounts = Table("accounts", metadata, Column("id", Integer, primary_key=True), Column("cents", Integer))
orders = Table("orders", metadata, Column("id", Integer, primary_key=True), Column("run", String(64)))


def add(cents):
    return accounts.update().values(cents=accounts.c.cents + cents).returning(accounts.c.cents)


class Shop:
    def __init__(self, app, engine, **options):
        self.app, self.engine, self.db = app, engine, Database(app, engine, **options)

        @self.db.transaction
        def credit(session: Session, cents: int) -> int:
            return session.scalar(add(cents))

        @app.workflow
        async def fulfil(order: int) -> int:
            return await credit(order)

        @app.workflow
        async def approve() -> str:
            return await wait_for_signal("approval", type=str)

        self.credit, self.fulfil, self.approve = credit, fulfil, approve

    def value(self, query):
        with self.engine.connect() as connection:
            return connection.scalar(query)

    def balance(self):
        return self.value(select(accounts.c.cents))

    def rows(self, table):
        return self.value(select(func.count()).select_from(self.db.metadata.tables[f"orchestrator_{table}"]))

    def leave_in_outbox(self, job, *args):
        """Commits a run as a submitter would that died at once: nothing relays what a plain connection submits."""
        with self.engine.begin() as connection:
            return self.db.submit(connection, job, *args)
