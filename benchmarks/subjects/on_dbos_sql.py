"""Transactions on DBOS. They are READ COMMITTED, as ours are, because its default of SERIALIZABLE is slower."""

import os
from concurrent.futures import ThreadPoolExecutor

from dbos import DBOS, SQLAlchemyDatasource

from benchmarks.subjects import accounts, on_dbos, protocol

source = SQLAlchemyDatasource.create(accounts.URL, engine=accounts.engine)


@source.transaction(isolation_level="READ COMMITTED")
def credit(account: int) -> int:
    return accounts.add_one(source.sql_session(), account)


@DBOS.workflow()
def credit_chain(account: int, steps: int) -> int:
    for _ in range(steps):
        cents = credit(account)
    return cents


def credits(runs: int, steps: int) -> dict[str, float]:
    accounts.create(runs)
    on_dbos._launch()
    with ThreadPoolExecutor(protocol.THREADS) as pool:

        def run_all(runs: int, steps: int) -> list[int]:
            return list(pool.map(credit_chain, [next(accounts.numbers) for _ in range(runs)], [steps] * runs))

        return protocol.timed(run_all, runs, steps)


if __name__ == "__main__":
    protocol.main(credits)
    os._exit(0)  # its own shutdown takes seconds
