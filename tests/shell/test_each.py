"""`orchestrator exec --each`, with real commands, real workers and kill -9."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from orchestrator import built_in
from orchestrator.maintenance import invariants
from orchestrator.shell import launches
from tests.support import prune, until

# This script records each start. For a line that has a file LINE.hold, it runs until the file is gone. It fails for a
# line that has a file LINE.fail.
SCRIPT = """echo "$1" >> starts; echo $$ > "$1.new"; mv "$1.new" "$1.pid"
while [ -e "$1.hold" ]; do sleep 0.02; done; echo "$1" >> ends; echo "out $1"; [ ! -e "$1.fail" ]"""
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}


@pytest.fixture(autouse=True)
def no_command_is_left(tmp_path):
    yield
    for hold in tmp_path.rglob("*.hold"):
        hold.unlink()


def each(site, *options, lines="a b c", hold="", fail=""):
    """Returns the words of an `exec` that runs the script for these lines."""
    site.write("list", "\n".join(lines.split()))
    for name in [f"{line}.hold" for line in hold.split()] + [f"{line}.fail" for line in fail.split()]:
        site.write(name, "")
    return ["exec", "--each", "list", *options, "--", "sh", "-c", SCRIPT, "sh", "{}"]


def recorded(site, name="starts"):
    return " ".join((site.folder / name).read_text().split())


def started(site, line):
    until((site.folder / f"{line}.pid").exists)
    return int((site.folder / f"{line}.pid").read_text())


def the_run(site):
    [run] = site.app("orchestrator").runs()
    return run


def outlive(site, words, line):
    """Kills the `exec` while this line's command is running, and returns that command's process id."""
    process = site.spawn(*words, **PIPES)
    pid = started(site, line)
    process.kill()
    process.wait()
    return pid


def until_nothing_runs(site):
    until(lambda: not any(launches.is_running(site.home, each.key) for each in the_run(site).info().operations))


def test_every_name_stays_one_argument_and_no_shell_reads_it(site):
    names = ["a b", 'it\'s "so"', "$(touch read); *", "-n", "{}", "two\nlines", "\udcff\udcfe", " ", "a b"]
    (site.folder / "list").write_bytes(os.fsencode("\0".join(names)))
    done = site.cli("exec", "--each", "list", "-0", "printf", "%s|", "<{}>", errors="surrogateescape")
    assert done.stdout.startswith("".join(f"<{name}>|" for name in names))
    assert "duplicate lines" in done.stderr
    assert not (site.folder / "read").exists()


def test_spaces_around_a_line_are_kept_and_pointed_out(site):
    done = site.cli("exec", "--each", "-", "printf", "<%s>", input="a\nb \n")
    assert done.stdout.startswith("<a><b >")
    assert 'are kept, as in "b ".' in done.stderr


def test_without_a_placeholder_the_line_comes_last_and_a_line_may_be_the_program(site):
    assert site.cli("exec", "--each", "-", "echo", "got", input="a\nb\n").stdout.startswith("got a\ngot b\n")
    failed = site.json("exec", "--each", "-", "{}", input="true\nno-such-program\n", code=1)["failed"]
    assert [each["error"] for each in failed] == [
        "no-such-program could not be started: no-such-program: No such file or directory"
    ]


@pytest.mark.parametrize(
    "words",
    [
        ["--check", "test -e {}", "true"],
        ["--jobs", "2", "--", "sh", "-c", "echo {}"],
        ["--", "env", "bash", "-o", "pipefail", "-ec", 'echo "{}"'],
    ],
)
def test_a_line_that_a_shell_would_read_as_code_is_refused_before_anything_runs(site, words):
    error = site.json("exec", "--each", "-", *words, input="plain\n$(touch read)\n", code=2)["error"]
    assert "$(touch read)" in error["message"]
    assert '"$ORCHESTRATOR_LINE"' in error["hint"]
    assert site.app("orchestrator").runs() == []


def test_all_lines_are_tried_and_resume_tries_only_the_failures(any_site):
    site = any_site
    words = each(site, "--env", "TOKEN", lines="a b c b d", fail="a b")
    done = site.cli(*words, env={"TOKEN": "hunter2"}, code=1)
    run = the_run(site)
    assert done.stdout.startswith("out a\nout b\nout c\nout b\nout d\n")
    assert "Failed: a: sh exited with status 1\n" in done.stderr
    assert f"5 lines: 2 succeeded, 3 failed.\nTo try only the failed lines: orchestrator resume {run.id}" in done.stderr
    assert "exec#1 [line 3] stdout out c\n" in site.cli("logs", run.id).stdout
    (site.folder / "a.fail").unlink()
    run.resume()
    site.cli("worker", "--until-idle", "--allow-exec")
    assert run.status().error.message.startswith("2 of 5 lines failed: b (sh exited with status 1), b (")
    (site.folder / "b.fail").unlink()
    run.resume()
    assert site.json(*words, env={"TOKEN": "other"})["result"] == {"lines": 5}
    assert recorded(site) == "a b c b d a b b b b"
    assert not [path for path in site.home.rglob("*") if path.is_file() and b"hunter2" in path.read_bytes()]
    assert invariants.problems(site.ledger, built_in.hooks()) == []
    prune(site.ledger, 0)
    assert list((site.home / "commands").iterdir()) == []


def test_each_line_has_its_own_retries_and_its_own_timeout(site):
    shown = site.json(*each(site, "--retries=1", "--timeout=1", "--jobs=3", hold="a", fail="b"), code=1)
    assert sorted((each["line"], each["error"]) for each in shown["failed"]) == [
        ("a", "sh timed out, and was ended"),
        ("b", "sh exited with status 1"),
    ]
    assert (Path(shown["failed"][0]["output"]) / "stdout").exists()
    assert (shown["succeeded"], sorted(recorded(site).split())) == (1, ["a", "a", "b", "b", "c"])


def test_a_line_that_was_not_launched_is_not_uncertain_and_one_that_ended_is_not_repeated(any_site):
    site, words = any_site, each(any_site)
    site.cli(*words, env={"ORCHESTRATOR_CRASH_AT": "before_call@2"}, code=-9)
    site.cli(*words, env={"ORCHESTRATOR_CRASH_AT": "after_call"}, code=-9)
    site.cli(*each(site, lines="c b a"))
    assert (the_run(site).state, recorded(site)) == ("succeeded", "a b c")
    assert invariants.problems(site.ledger, built_in.hooks()) == []


def test_without_the_folder_of_launches_a_missing_one_proves_nothing(site):
    site.cli(*each(site), env={"ORCHESTRATOR_CRASH_AT": "after_call"}, code=-9)
    shutil.rmtree(site.home / "commands")
    assert [each["line"] for each in site.json(*each(site), code=3)["uncertain"]] == ["a"]
    assert recorded(site) == "a b c"


def test_a_line_is_uncertain_if_a_power_failure_left_only_its_operations_folder(site):
    site.cli(*each(site), env={"ORCHESTRATOR_CRASH_AT": "after_call"}, code=-9)
    [operation] = the_run(site).info().operations
    shutil.rmtree(launches.latest(site.home, operation.key).folder)
    assert [each["line"] for each in site.json(*each(site), code=3)["uncertain"]] == ["a"]
    assert recorded(site) == "a b c"


def test_a_cancelled_run_that_is_still_uncertain_is_not_continued(site):
    site.cli(*each(site, lines="a"), env={"ORCHESTRATOR_CRASH_AT": "after_call"}, code=-9)
    shutil.rmtree(site.home / "commands")
    cancelled = the_run(site)
    cancelled.cancel()
    site.cli("reconcile", code=None)
    assert cancelled.state == "blocked"
    assert site.json(*each(site, lines="a"))["id"] != cancelled.id


def test_a_line_that_outlives_its_worker_still_counts_toward_jobs(site):
    words = each(site, hold="b")
    outlive(site, words, "b")
    worker = site.spawn("worker", "--until-idle")
    until(lambda: the_run(site).status().waiting_for == "reconciliation")
    (site.folder / "b.hold").unlink()
    assert worker.wait() == 0
    assert (the_run(site).state, recorded(site), recorded(site, "ends")) == ("succeeded", "a b c", "a b c")


def test_an_uncertain_line_keeps_no_other_from_being_tried(any_site):
    site, words = any_site, each(any_site, lines="a b c d", hold="b")
    os.killpg(outlive(site, words, "b"), signal.SIGKILL)
    until_nothing_runs(site)
    site.cli(*words, env={"ORCHESTRATOR_CRASH_AT": "after_commit"}, code=-9)
    shown = site.json(*words, code=3)
    [uncertain] = shown["uncertain"]
    assert (uncertain["line"], shown["succeeded"], recorded(site)) == ("b", 3, "a b c d")
    (site.folder / "b.hold").unlink()
    site.app("orchestrator").resolve(uncertain["operation"], applied=False)
    site.cli(*words)
    assert recorded(site) == "a b c d b"
    assert invariants.problems(site.ledger, built_in.hooks()) == []


@pytest.mark.parametrize(
    ("option", "starts"),
    [("--idempotent", "a b b c"), ('--check=test -e "$ORCHESTRATOR_LINE.pid" -a -e {}.pid', "a b c")],
)
def test_after_ctrl_c_the_same_command_goes_on_and_another_list_is_refused(site, option, starts):
    process = site.spawn(*each(site, option, hold="b"), **PIPES)
    started(site, "b")
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130
    until_nothing_runs(site)
    assert site.json(*each(site, option, lines="a b c d"), code=2)["error"]["code"] == "unfinished_run"
    (site.folder / "b.hold").unlink()
    site.cli(*each(site, option))
    assert (the_run(site).state, recorded(site)) == ("succeeded", starts)


def test_cancelling_with_no_worker_ends_the_running_lines_and_starts_no_more(site):
    process = site.spawn(*each(site, "--jobs=2", hold="a b"), **PIPES)
    started(site, "a"), started(site, "b")
    process.kill()
    process.wait()
    assert site.json("cancel", the_run(site).id)["state"] == "cancelled"
    until_nothing_runs(site)
    assert sorted(recorded(site).split()) == ["a", "b"]
    assert not (site.folder / "ends").exists()


def test_a_detached_list_has_one_run_for_its_key_and_needs_allow_exec_on_postgresql(postgres_site):
    site, words = postgres_site, each(postgres_site, "--detach", "--key=k")
    assert site.cli(*words).stdout == site.cli(*words).stdout
    site.cli("worker", "--until-idle")
    assert the_run(site).state == "queued"
    site.cli("worker", "--until-idle", "--allow-exec")
    assert recorded(site) == "a b c"
