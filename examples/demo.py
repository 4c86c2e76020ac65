"""Compare two documents and write a note. The worker is killed just after it writes; the next one finds the note.

python examples/demo.py
"""

import difflib
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from orchestrator import Absent, App, Found, Operation, gather

app = App("notes")


@app.step
def read(path: str) -> str:
    return Path(path).read_text()


@app.effect
def create_note(op: Operation, text: str) -> str:
    # Like most destinations, this one makes a new note each time that it is asked.
    note = Path("notes", f"note-{len(os.listdir('notes')) + 1}.md")
    Path("draft").write_text(f"{text}\n<!-- {op.key} -->\n")
    Path("draft").replace(note)
    return str(note)


@create_note.reconciler
def find_note(op: Operation, text: str) -> Found[str] | Absent:
    for note in Path("notes").iterdir():
        if op.key in note.read_text():
            return Found(str(note))
    return Absent()


@app.workflow
async def compare(old: str, new: str) -> str:
    before, after = await gather(read(old), read(new))
    return await create_note("\n".join(difflib.unified_diff(before.splitlines(), after.splitlines(), lineterm="")))


def orchestrator(*words: str, crash_at: str = "") -> str:
    done = subprocess.run(
        [sys.executable, "-m", "orchestrator", "--app", __file__, *words],
        env={**os.environ, "ORCHESTRATOR_CRASH_AT": crash_at},
        capture_output=True,
        text=True,
    )
    if done.returncode != (-signal.SIGKILL if crash_at else 0):
        sys.exit(f"`orchestrator {words[0]}` ended with status {done.returncode}:\n{done.stderr}")
    return done.stdout.strip()


def main() -> None:
    Path("notes").mkdir()
    Path("v1.txt").write_text("Rent is due on the 1st.\n")
    Path("v2.txt").write_text("Rent is due on the 5th.\n")

    def report() -> None:
        info = run.info()
        print(f"   ledger: run {info.state}, create_note {info.operations[0].state}")
        print(f"   notes:  {', '.join(sorted(os.listdir('notes')))}")

    print("1. Submit a job: compare two documents, then write a note.")
    run = app.get_run(orchestrator("submit", "compare", "old=v1.txt", "new=v2.txt"))

    print("2. A worker writes the note, and is killed (kill -9) before it can record that.")
    orchestrator("worker", "--until-idle", crash_at="after_call:create_note")
    report()

    print("3. The next worker does not guess. It looks for the note first.")
    orchestrator("worker", "--until-idle")
    finding = run.info().operations[0].evidence[-1]
    print(f"   {finding.source}: {finding.verdict} {run.result(timeout=0)}")
    report()

    attempts = ", ".join(f"{step.name} {len(step.attempts)}" for step in run.info().steps)
    print(f"Attempts: {attempts}. Notes written: {len(os.listdir('notes'))}.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ.update(ORCHESTRATOR_HOME=f"{folder}/home", ORCHESTRATOR_DATABASE=f"{folder}/home/ledger.db")
        main()
