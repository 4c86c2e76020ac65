"""Compares the ledger of a pydantic-ai agent's run of 20 turns with one of 200. It counts bytes, and times nothing.

    python benchmarks/agent_ledger.py [--turns 20 200]

In each turn a scripted model writes about 100 words and calls a tool, which returns about 200. The worker is replaced
halfway, so the second half follows a replay. "Conversation" is the size of `all_messages_json()`. "Ledger" is the
growth of the SQLite file, with its indexes.
"""

import argparse
import random
import sqlite3
import sys
import tempfile
from contextlib import closing, suppress
from pathlib import Path

from pydantic_ai import Agent, ModelResponse, TextPart, ToolCallPart, UsageLimits
from pydantic_ai.models.function import FunctionModel

sys.path.insert(0, str(Path(__file__).parent.parent))

from orchestrator import App, Hold, RunBlocked
from orchestrator.pydantic_ai import Durability


def words(count):
    return " ".join(random.randbytes(3).hex()[:5] for _ in range(count))


def ledger_bytes(home):
    with closing(sqlite3.connect(home / "ledger.db")) as database:
        return database.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size").fetchone()[0]


def measure(turns, home):
    app, holds = App("benchmark", home=home, database=home / "ledger.db"), {turns // 2}

    async def answer(messages, info):
        turn = len(messages) // 2 + 1
        calls = [ToolCallPart("read", {"page": turn})] if turn < turns else []
        return ModelResponse([TextPart(words(100)), *calls])

    async def read(page: int) -> str:
        if page in holds:
            holds.clear()
            raise Hold("the worker is to be replaced")
        return words(200)

    agent = Agent(FunctionModel(answer), name="reader", tools=[read], capabilities=[Durability(app)])

    @app.workflow
    async def converse() -> int:
        result = await agent.run("Read it all.", usage_limits=UsageLimits(request_limit=None))
        return len(result.all_messages_json())

    app.runs()
    empty = ledger_bytes(home)
    with app.worker():
        run = converse.submit()
        with suppress(RunBlocked):
            run.result()
    run.resume()
    with app.worker():
        conversation = run.result()
    return conversation, ledger_bytes(home) - empty


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--turns", type=int, nargs="+", default=[20, 200])
    print("| Turns | Conversation | Ledger | For each turn | Ledger / conversation |\n|--:|--:|--:|--:|--:|")
    for turns in parser.parse_args().turns:
        with tempfile.TemporaryDirectory() as home:
            conversation, ledger = measure(turns, Path(home))
        sizes = f"{conversation / 1000:,.0f} kB | {ledger / 1000:,.0f} kB | {ledger / turns / 1000:.1f} kB"
        print(f"| {turns} | {sizes} | {ledger / conversation:.1f} |")


if __name__ == "__main__":
    main()
