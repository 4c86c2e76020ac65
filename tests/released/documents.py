"""Makes each command print its JSON documents, with something in every list and record, and names their fields."""

import os
import shutil

from tests.agent.provider import Provider, use
from tests.inventory.folders import locked, rot, write
from tests.released.ledgers import HERE, query, restore

# What is inside these is the user's own data.
USERS = {"arguments", "result", "value"}


def paths(document, above=""):
    """Yields the path of each field, as jq spells it."""
    if isinstance(document, list):
        for each in document:
            yield from paths(each, f"{above or '.'}[]")
    elif isinstance(document, dict):
        for name, value in document.items():
            yield f"{above}.{name}"
            yield from () if name in USERS else paths(value, f"{above}.{name}")


class Tour:
    def __init__(self, site):
        self.site, self.lines = site, set()

    def __call__(self, command, *words, code=0, **options):
        """`command` includes a flag only if that chooses another kind of document."""
        return self.note(command, self.site.json(*command.split(), *words, code=code, **options))

    def note(self, command, document):
        prefix = " ".join(["$ orchestrator", *command.split(), "--json"])
        self.lines.update(f"{prefix} {path}" for path in paths(document))
        return document

    def run(self, name):
        return query(self.site, f"SELECT id FROM runs WHERE name = '{name}' ORDER BY n")[0][0]


def of_runs(tour):
    for command in ("runs", "operations", "workers", "paused"):
        tour(command)
    for name in ("orders", "poll", "mail"):
        tour("show", tour.run(name))
    items = tour("attention", code=3)
    tour("attention dismiss", "--kind", "failed")
    tour("events", tour.run("listen"))
    jobs = (tour.site.folder / "jobs.py").read_text()
    (tour.site.folder / "edited.py").write_text(jobs.replace("await update(patch)", "await update(Patch())"))
    tour("check", "--app", "edited", code=3)
    tour("wait", tour.run("count"), code=1)
    tour("signal", tour.run("listen"), "word", '"hello"')
    tour("rerun", tour.run("invoice"), "--from", "render")
    (uncertain,) = (each["operation"] for each in items if each["run"] == tour.run("mail"))
    tour("reconcile", uncertain, code=3)
    tour("resolve", uncertain, "--not-applied")
    tour("resume", tour.run("count"))
    tour("resume --state", "waiting", "--dry-run", code=3)
    tour("cancel", tour.run("nap"))
    tour("cancel --state", "succeeded", "--dry-run", code=3)
    tour("submit", "count")
    tour("run", "check_address", "day=today", "who=ann", "trouble=fails", code=1)
    tour("pause", "count")
    tour("unpause", "count")
    tour("workers retire", query(tour.site, "SELECT MAX(id) FROM generations")[0][0])
    tour("", "show", "run_none", code=2)  # the error of any command


def of_chats(tour, provider):
    model = ("--model", "scripted", "--base-url", provider.url)
    waiting = query(tour.site, "SELECT run FROM chat_queue WHERE chat = 'ticket' ORDER BY number")[0][0]
    tour("show", waiting)
    tour("deny", waiting, "--home", shutil.copytree(tour.site.home, tour.site.folder / "other"))
    tour("approve", waiting)
    tour("goal set", "work", "Know a.txt", "--activity", "Read it", "--done-when", "person:I know it")
    provider.script("I call no tools.")
    tour("chat --check", *model, code=1)
    provider.script(use("create_note", title="a", body="b"), "Done.")
    tour("chat", "--chat", "work", *model, "--notes", "files", "--recover", "-m", "Go on")
    tour("goal")
    goal = tour("goal show", "work", code=3)
    tour("goal confirm", "work", goal["criteria"][0]["id"])
    tour("goal drop", "work")
    tour("chats")
    tour("chats switch", "work", tour("chats show", "work")[0]["id"])
    tour("notebook", "work", "--add", "decision", "Keep it short")
    tour("memory")
    tour("memory forget", tour("memory add", "Likes tea")["id"])
    tour("memory off")
    tour("memory on")


def of_inventories(tour):
    folder = write(tour.site.folder / "drive", {name: name for name in ("edited", "moved", "removed", "rots")})
    write(folder, {"one": "twin", os.fsdecode(b"not \xff UTF-8"): "twin", "caf\u00e9": "accent", "locked": "secret"})
    tour("inventory scan", "drive", "--interpret", "text")
    write(folder, {"edited": "longer now", os.fsdecode(b"added \xff"): "new"})
    (folder / "caf\u00e9").rename(folder / "cafe\u0301")
    (folder / "moved").rename(folder / "there")
    (folder / "removed").unlink()
    rot(folder / "rots")
    with locked(tour.site, folder / "locked") as run:
        for verb in ("verify", "scan"):
            tour.note(f"inventory {verb}", run(verb, folder, code=1))
    tour("inventory resume", tour("inventory checkpoints", "photos")[0]["id"], "--root", "photos")
    tour("inventory list")
    for verb, code in {"revisions": 0, "files": 0, "duplicates": 0, "diff": 1, "damage": 1}.items():
        tour(f"inventory {verb}", "drive", code=code)
    tour("inventory export", "drive", code=1)
    tour("inventory find", "not*")
    tour("inventory search", "drive", "twin")
    tour("inventory history", "drive", "rots")
    tour("inventory accept", "drive", "--all")
    tour("inventory forget", "drive")


def fields(site, empty_database):
    """Returns a line for each field. `site` has no ledger yet, and gets a kept one, which has work of every kind."""
    restore(site, HERE / "format_2")
    of_runs(tour := Tour(site))
    site.env["ORCHESTRATOR_APP"] = ""
    with Provider() as provider:
        of_chats(tour, provider)
    of_inventories(tour)
    tour("logs", tour("exec", "--", "echo", "word")["id"])
    tour("exec --each", "-", "--", "false", input="line\n", code=1)
    tour("backup", "backup.db")
    tour("prune", "--older-than", "1d", "--dry-run")
    tour("worker", "--until-idle", "--queue", "none")
    tour("copy", empty_database)
    return tour.lines
