"""Transactions on this engine, at PostgreSQL's default isolation level."""

from benchmarks.subjects import accounts, protocol
from orchestrator import App
from orchestrator.sql import Database

app = App("benchmark")
db = Database(app, accounts.engine)
credit = db.transaction(accounts.add_one)


@app.workflow
async def chain(account: int, steps: int) -> int:
    for _ in range(steps):
        cents = await credit(account)
    return cents


def credits(runs: int, steps: int) -> dict[str, float]:
    def submit_all(runs: int, steps: int) -> list[int]:
        return [run.result() for run in [chain.submit(next(accounts.numbers), steps) for _ in range(runs)]]

    app.runs()  # a ledger is made only in a database that is still empty
    accounts.create(runs)
    db.create_tables()
    with app.worker(protocol.THREADS):
        return protocol.timed(submit_all, runs, steps)


if __name__ == "__main__":
    protocol.main(credits)
