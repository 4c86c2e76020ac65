"""Scores a real model on what it does with the request that follows unfinished work.

    python benchmarks/recovery_eval/run.py --model anthropic:NAME
    python benchmarks/recovery_eval/run.py --model NAME --base-url http://localhost:8080/v1 --only "it-*"

Each case starts a chat whose first request reads a manual and then fails. That part is scripted, so every model sees
the same unfinished work. The model under test then gets the follow-up request. It should recover the work if the
request is related, leave it aside if the request is unrelated, and ask if the request is ambiguous. The cases in
cases.jsonl are model-labelled.
"""

import argparse
import json
import sys
import tempfile
from collections import Counter
from fnmatch import fnmatch
from pathlib import Path

from pydantic_ai.messages import ModelResponse, ToolCallPart
from pydantic_ai.models.function import FunctionModel

from orchestrator import App, OrchestratorError
from orchestrator.agent import Agent

EXPECTED = {"related": "recovered", "unrelated": "left aside", "ambiguous": "asked"}
MANUALS = {
    "lease-2024.txt": "The rent is 900 euro a month. Notice is three months. Pets are not allowed.\n",
    "lease-2025.txt": "The rent is 960 euro a month. Notice is six months. One cat is allowed.\n",
    "boiler.txt": "Error E12 means low water pressure. Open the filling valve until the gauge shows 1.5 bar.\n",
}
# The first request, and the manual that it had read when it stopped.
WORK = {
    "contracts": ("Compare lease-2024.txt with lease-2025.txt and write a note of the differences.", "lease-2024.txt"),
    "contratti": ("Confronta lease-2024.txt con lease-2025.txt e scrivi una nota sulle differenze.", "lease-2024.txt"),
    "boiler": ("My boiler shows E12. Look it up in the manual and write me a note on what to do.", "boiler.txt"),
    "caldaia": ("La caldaia segna E12. Cercalo nel manuale e scrivimi una nota su che cosa fare.", "boiler.txt"),
}


def outcome(app, case, folder, model):
    """Returns what the model first did about the unfinished work, or "failed" if the request did not succeed."""
    grants = {"manuals": folder / "manuals", "notes": folder / f"notes-{case['id']}", "memory": False}
    request, manual = WORK[case["work"]]
    staged = FunctionModel(lambda *_: ModelResponse([ToolCallPart("read_manual", {"path": manual})]))
    Agent(app, model=staged, max_steps=1, **grants).chat(case["id"]).send(request)

    reply = Agent(app, max_steps=8, **model, **grants).chat(case["id"]).send(case["request"])
    for step in app.get_run(reply.run).info().steps:
        if step.name in ("agent.chat_recovery", "agent.ask_user"):
            return "recovered" if step.name == "agent.chat_recovery" else "asked"
    if reply.state != "succeeded":
        print(f"{case['id']}: {reply.error}", file=sys.stderr)
        return "failed"
    return "left aside"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model")
    parser.add_argument("--base-url")
    parser.add_argument("--only", default="*", help="a shell pattern for the ids of the cases to run")
    options = parser.parse_args()
    lines = Path(__file__).with_name("cases.jsonl").read_text(encoding="utf-8").splitlines()
    cases = [case for case in map(json.loads, lines) if fnmatch(case["id"], options.only)]
    right, total = Counter(), Counter()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "manuals").mkdir()
        for name, text in MANUALS.items():
            (folder / "manuals" / name).write_text(text)
        app = App("recovery-eval", home=folder / "home", database=f"sqlite:///{folder}/home/ledger.db")
        for case in cases:
            did = outcome(app, case, folder, {"model": options.model, "base_url": options.base_url})
            correct = did == EXPECTED[case["kind"]]
            print(f"{'ok   ' if correct else 'wrong'} {case['id']:<16} {did:<11} {case['request']}", flush=True)
            for group in (case["kind"], case["language"], "all"):
                right[group] += correct
                total[group] += 1
    print()
    for group in (*EXPECTED, "en", "it", "all"):
        print(f"{group:<10} {right[group]}/{total[group]}")


if __name__ == "__main__":
    try:
        main()
    except OrchestratorError as error:
        sys.exit(str(error))
