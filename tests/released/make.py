"""`python -m tests.released.make` keeps a ledger of the current format here. Run it once, when a format is released."""

import contextlib
import shutil
import sqlite3
from pathlib import Path

from orchestrator.ledger.database import FORMAT
from orchestrator.workers.sweep import sweep
from tests.agent.provider import Provider, use
from tests.support import Site

HERE = Path(__file__).parent
FILES = {"a.txt": "first words", "sub/b.md": "# second words"}


def furnish(site):
    shutil.copy(HERE / "jobs.py", site.folder)
    site.env.update(ORCHESTRATOR_APP="jobs", ORCHESTRATOR_HOST="example")
    for name, text in FILES.items():
        (site.folder / "files" / name).parent.mkdir(exist_ok=True)
        (site.folder / "files" / name).write_text(text)


def fill(site):
    def die(point, *words):
        site.cli(*words, env={"ORCHESTRATOR_CRASH_AT": point}, code=-9)

    site.cli("run", "mail", code=3)
    site.cli("run", "count", code=1)
    site.cli("inventory", "scan", "files", "--name", "kept", "--interpret", "text", "--exclude", "*.tmp")
    site.cli("memory", "add", "Prefers short notes.")
    with Provider() as provider:
        chat = ("chat", "--chat", "work", "--model", "scripted", "--base-url", provider.url, "--manuals", "files")
        provider.script("Hello.", use("read_manual", path="a.txt"))
        site.cli(*chat, "-m", "Hi")
        die("before_call:agent.model@2", *chat, "-m", "Summarise a.txt")
    die("after_call:note", "run", "story")
    die("before_call:inventory.acquire", "inventory", "scan", "kept")
    sweep(site.ledger)


def main():
    kept = HERE / f"format_{FORMAT}"
    kept.mkdir()
    base = Path("/tmp/example")  # the ledger keeps the paths that it is given
    base.mkdir()
    with contextlib.ExitStack() as stack:
        stack.callback(shutil.rmtree, base)
        site = stack.enter_context(contextlib.closing(Site(base)))
        furnish(site)
        fill(site)
        for name in ("ledger.db", "memory.db"):
            with contextlib.closing(sqlite3.connect(site.home / name)) as connection:
                connection.execute("VACUUM INTO ?", [str(kept / name)])


if __name__ == "__main__":
    main()
