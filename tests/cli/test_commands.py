import json
import os
import pty
import subprocess

import pytest

from tests.cli.apps import greetings, own_home, payment, progress
from tests.jobs import Jobs, kill


@pytest.fixture
def jobs(site):
    return Jobs(site, greetings, noisy_import=True)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["submit", "gret"], "Did you mean greet?"),
        (["submit", "greet"], "missing a required argument"),
        (["submit", "greet", "name=a", "times=x"], "`times` of greet is not valid"),
        (["run", "greet", "nme=a"], "no parameter 'nme'"),
        (["run", "greet", "ada"], "not PARAM=VALUE"),
        (["submit", "greet", "--input", "none.json"], "cannot read none.json"),
        (["submit", "greet", "--app", "absent"], "No module named 'absent'"),
        (["submit", "greet", "--app", "broken.py"], "ZeroDivisionError at"),
        (["submit", "greet", "--app", "json"], "has no App"),
        (["runs", "--home", "jobs.py"], "not a folder"),
        (["runs", "--database", "mysql://u:secret@h/db"], "neither SQLite nor"),
        (["wait", "run_1", "--timeout", "soon"], "not a duration"),
        (["frobnicate"], "No such command"),
    ],
)
def test_bad_input_is_one_line_and_exit_2_and_stores_nothing(site, words, message):
    Jobs(site, greetings)
    site.write("broken.py", "1 / 0")
    done = site.cli(*words, code=2)
    assert (done.stdout, done.stderr.count("\n"), message in done.stderr) == ("", 1, True), done.stderr
    assert "secret" not in done.stderr
    assert not site.home.exists()


def test_json_is_one_document_whatever_the_users_code_prints_and_also_on_errors(site, jobs):
    run = json.loads(site.cli("run", "greet", "name=007", "times=2", "--json").stdout)
    assert (run["result"], run["state"], run["error"], run["held"]) == ("007007", "succeeded", None, False)
    assert run["ended_at"].endswith("+00:00")
    assert site.json("run", "greet", "name=nobody", code=1)["error"]["type"] == "ValueError"
    assert set(site.json("show", "run_0g", code=2)["error"]) == {"code", "message", "hint"}
    assert site.json("runs", "--no-such-flag", code=2)["error"]["code"] == "usage"


def test_a_run_from_submit_to_its_result_and_its_log(site, jobs):
    submitted = site.cli("submit", "ask")
    assert "no live worker" in submitted.stderr
    id = submitted.stdout.strip()
    jobs.work()
    assert site.json("wait", id, "--timeout", "0.1", code=3)["waiting_for"] == "signal name"
    site.cli("signal", id, "name", "ada", code=2)
    site.cli("signal", id, "name", '"ada"')
    follower = site.spawn("logs", id, "--follow", stdout=subprocess.PIPE)
    worker_log = site.cli("worker", "--until-idle", "--log-format", "json").stderr.splitlines()
    assert {"run": id, "message": "greeting ada"}.items() <= json.loads(worker_log[-3]).items()
    assert "greet#1 INFO greeting ada" in follower.communicate()[0]
    assert site.json("wait", id[:10])["result"] == "ada"
    assert site.json("cancel", id, code=2)["error"]["code"] == "run_ended"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_input_is_read_as_editors_save_it(site, jobs, encoding):
    (site.folder / "in.json").write_bytes('{\r\n"name": "é", "times": 5}\r\n'.encode(encoding))
    assert site.json("run", "greet", "--input", "in.json", "times=2")["result"] == "éé"


def test_users_text_cannot_control_the_terminal(site, jobs):
    failed = site.cli("run", "greet", "name=nobody", code=1)
    shown = site.cli("show", failed.stdout.split()[0]).stdout
    assert "\x1b" not in failed.stdout + shown
    assert "who\\x1b[31m" in shown


def test_flags_outrank_the_apps_settings_which_outrank_the_environment(site):
    Jobs(site, own_home)
    site.cli("submit", "one")
    site.cli("--home", "from-flag", "submit", "one")
    assert [(site.folder / name / "ledger.db").exists() for name in ("from-code", "from-flag")] == [True, True]
    assert not site.home.exists()


def test_a_closed_pipe_ends_a_command_quietly(site):
    site.app().step(lambda: 1, name="one").submit()
    read, write = os.pipe()
    os.close(read)
    command = site.spawn("runs", stdout=write, stderr=subprocess.PIPE)
    os.close(write)
    assert command.communicate()[1] == ""


def test_a_terminal_gets_a_live_progress_bar(site):
    jobs = Jobs(site, progress)
    screen, terminal = pty.openpty()
    command = site.spawn("run", "slow", stderr=terminal, env={"TERM": "xterm", "COLUMNS": "120"})
    os.close(terminal)
    seen = b""
    while b"25%" not in seen:
        seen += os.read(screen, 4096)
    kill(command)
    os.close(screen)
    assert b"rows" in seen
    assert jobs.marks == []


def test_check_with_an_app_names_the_runs_that_its_code_would_block_and_runs_nothing(site):
    jobs = Jobs(site, payment)
    run = jobs.submit("flow")
    jobs.work()
    assert site.json("check")["ok"]
    jobs.deploy(payment, amount=20)
    (stuck,) = site.json("check", code=3)["would_block"]
    assert (stuck["run"], stuck["reason"], run.state, jobs.marks) == (run.id, "history_mismatch", "waiting", ["10"])


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_output_that_cannot_be_written_is_one_line_and_exit_1(site, flags):
    site.app().step(lambda: 1, name="one").submit()
    with open("/dev/full", "w") as full:
        command = site.spawn("runs", *flags, stdout=full, stderr=subprocess.PIPE)
    (line,) = command.communicate()[1].splitlines()
    assert ("No space left" in line, command.returncode) == (True, 1)


@pytest.mark.parametrize("form", [(), ("--json",)])
def test_a_closed_pipe_does_not_turn_a_failure_into_success(site, form):
    def unread(*words):
        read, write = os.pipe()
        os.close(read)
        command = site.spawn(*form, *words, stdout=write, stderr=subprocess.PIPE)
        os.close(write)
        assert "Traceback" not in command.communicate()[1]
        return command.returncode

    Jobs(site, greetings)
    assert unread("run", "fails") == 1
    assert unread("show", "run_none") == 2
    (site.folder / "files").mkdir()
    (site.folder / "files/a").write_text("one")
    assert unread("inventory", "scan", "files") == 0
    (site.folder / "files/a").write_text("two")
    assert unread("inventory", "verify", "files") == 1


def test_an_apps_own_log_lines_do_not_land_on_the_progress_bar(site):
    jobs = Jobs(site, progress, own_logging=True)
    screen, terminal = pty.openpty()
    command = site.spawn("run", "slow", stderr=terminal, env={"TERM": "xterm", "COLUMNS": "120"})
    os.close(terminal)
    seen = b""
    while b"a bad row" not in seen:
        seen += os.read(screen, 4096)
        if b"25%" in seen:
            jobs.open("log")
    kill(command)
    os.close(screen)
    assert b"\x1b[2Ka bad row" in seen  # the bar's line was erased first
