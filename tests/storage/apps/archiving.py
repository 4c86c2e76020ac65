"""An app whose steps read the home, and a stress program: python -m tests.storage.apps.archiving WRITES"""

import contextlib
import os
import random
import sys
import threading
import time
from pathlib import Path

from orchestrator import App, Operation, wait_for_signal
from orchestrator.ledger import open_ledger

ROWS = 400
app = App("archiving")


def read_files(home):
    """Opens and closes each regular file, which drops this process's POSIX locks on it."""
    for path in Path(home).iterdir():
        with contextlib.suppress(FileNotFoundError):
            if path.is_file():
                with path.open("rb") as file:
                    file.read(4096)


@app.step
def archive() -> int:
    """Reads every entry of the home to its end, even named pipes, as a naive archiver does."""
    paths = [Path(folder, name) for folder, _, names in os.walk(os.environ["ORCHESTRATOR_HOME"]) for name in names]
    for path in paths:
        with contextlib.suppress(FileNotFoundError):
            path.read_bytes()
    Path("archived").touch()
    return sum(path.is_fifo() for path in paths)


@app.effect
def pay(op: Operation) -> None:
    with open("paid", "a") as file:
        file.write("paid\n")


@app.step
def wait_at_gate() -> None:
    Path("waiting").touch()
    while not Path("gate").exists():
        time.sleep(0.01)


@app.workflow
async def nightly() -> int:
    pipes = await archive()
    await wait_for_signal("go")
    await pay()
    return pipes


@app.workflow
async def pay_after_gate() -> None:
    await wait_at_gate()
    await pay()


def make_accounts(tx):
    """Each row fills a page. The balances add up to zero in every snapshot."""
    tx.execute("CREATE TABLE accounts (id INTEGER PRIMARY KEY, balance INTEGER, moves INTEGER, padding BLOB)")
    sql = "INSERT INTO accounts (id, balance, moves, padding) VALUES (?, 0, 0, zeroblob(1500))"
    tx.execute_many(sql, [(n,) for n in range(ROWS)])


def transfer(tx):
    for id, amount in zip(random.sample(range(ROWS), 20), [1, -1] * 10, strict=True):
        tx.execute(
            "UPDATE accounts SET balance = balance + :amount, moves = moves + 1 WHERE id = :id", id=id, amount=amount
        )


def stress(writes):
    ledger, done, faults = open_ledger(), threading.Event(), []

    def audit():
        with ledger.read() as tx:
            total = tx.value("SELECT SUM(balance) FROM accounts WHERE id < :half", half=ROWS // 2)
            time.sleep(random.random() * 0.05)
            total += tx.value("SELECT SUM(balance) FROM accounts WHERE id >= :half", half=ROWS // 2)
        assert total == 0, "a read saw parts of two snapshots"
        time.sleep(random.random() * 0.2)

    def repeat(action):
        try:
            while not done.wait(0.001):
                action()
        except Exception as error:
            faults.append(error)

    threads = [threading.Thread(target=repeat, args=(each,)) for each in (audit, lambda: read_files(ledger.home))]
    for thread in threads:
        thread.start()
    try:
        for _ in range(writes):
            ledger.write(transfer)
    finally:
        done.set()
    for thread in threads:
        thread.join()
    assert not faults, faults


if __name__ == "__main__":
    stress(int(sys.argv[1]))
