import shutil

import pytest

from tests.agent.provider import Provider
from tests.released.make import HERE, furnish


@pytest.mark.parametrize("kept", sorted(HERE.glob("format_*")), ids=lambda path: path.name)
def test_a_ledger_of_each_format_opens_whole_and_its_work_is_finished(site, kept):
    shutil.copytree(kept, site.home)
    furnish(site)
    site.cli("check")
    runs = {run["name"]: run for run in site.json("runs") if run["app"] == "released"}
    assert [runs[name]["state"] for name in ("story", "mail", "count")] == ["interrupted", "blocked", "failed"]

    first = site.json("inventory", "scan", "kept", "--root", "files")
    assert (first["revision"], first["files"]) == (2, 2)
    assert site.json("inventory", "diff", "kept")["changed"] == []
    assert [hit["path"] for hit in site.json("inventory", "search", "kept", "second")] == ["sub/b.md"]

    app = site.app("released")
    app.get_run(runs["count"]["id"]).resume()
    app.resolve(app.get_run(runs["mail"]["id"]).info().operations[0].id, applied=True, result="sent")
    site.cli("worker", "--until-idle")
    app.runs(name="child")[0].signal("go", "went")
    site.cli("worker", "--until-idle")
    results = [app.get_run(runs[name]["id"]).result(0) for name in ("story", "mail", "count")]
    assert results == [["True", "found", "went"], "sent", 42]
    assert not (site.folder / "marks").exists(), "a recorded call ran again"

    with Provider() as provider:
        provider.script("Done.")
        reply = site.json(
            "chat", "--chat", "work", "--model", "m", "--base-url", provider.url, "--recover", "-m", "Go on"
        )
    assert set(reply) >= {"chat", "run", "state", "message", "answer", "candidate", "recovered", "operations"}
    assert (reply["answer"], reply["recovered"], provider.faults) == ("Done.", True, [])
    assert [each["text"] for each in site.json("chats", "show", "work")][:3] == ["Hi", "Hello.", "Summarise a.txt"]
    assert [each["text"] for each in site.json("memory")] == ["Prefers short notes."]
    site.cli("check")
