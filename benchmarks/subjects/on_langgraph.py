"""The measured work on LangGraph, with its SQLite saver and `durability="sync"`."""

import sqlite3
import uuid
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypedDict

from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import END, START, StateGraph

from benchmarks.subjects import protocol


class State(TypedDict):
    number: int
    steps: int


def _loop_of(node: Callable[[State], dict[str, int]]) -> Callable[[State | None, str], int]:
    database = sqlite3.connect(protocol.wal_file("langgraph.db"), check_same_thread=False)
    database.execute("PRAGMA synchronous=FULL")
    builder = StateGraph(State)
    builder.add_node("step", node)
    builder.add_edge(START, "step")
    builder.add_conditional_edges("step", lambda state: "step" if state["number"] < state["steps"] else END)
    graph = builder.compile(checkpointer=SqliteSaver(database))

    def invoke(state: State | None, thread: str) -> int:
        config = {"configurable": {"thread_id": thread}, "recursion_limit": 10**7}
        return graph.invoke(state, config, durability="sync")["number"]

    return invoke


def _add_one(state: State) -> dict[str, int]:
    return {"number": state["number"] + 1}


def _chains(mapping: Callable[..., Any], runs: int, steps: int) -> dict[str, float]:
    invoke = _loop_of(_add_one)

    def chain(steps: int) -> int:
        return invoke({"number": 0, "steps": steps}, uuid.uuid4().hex)

    return protocol.timed(lambda runs, steps: list(mapping(chain, [steps] * runs)), runs, steps)


def in_turn(runs: int, steps: int) -> dict[str, float]:
    return _chains(map, runs, steps)


def side_by_side(runs: int, steps: int) -> dict[str, float]:
    with ThreadPoolExecutor(protocol.THREADS) as pool:
        return _chains(pool.map, runs, steps)


def note() -> str:
    def write_note(state: State) -> dict[str, int]:
        protocol.write_note_and_die_once("note")
        return _add_one(state)

    # With no input, LangGraph continues from the last checkpoint.
    number = _loop_of(write_note)(None if protocol.NOTES.exists() else {"number": 0, "steps": 1}, "note")
    return "done" if number == 1 else "not done"


if __name__ == "__main__":
    protocol.main(in_turn, side_by_side, note)
