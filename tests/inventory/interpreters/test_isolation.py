import os
import signal
import subprocess
import sys

import pytest

from orchestrator.errors import OrchestratorError
from orchestrator.inventory.interpreters import Interpreter, extract_text
from tests.inventory.interpreters.samples import docx, paragraph, pdf, slow_pdf
from tests.support import until

PARENT = """
import sys
from orchestrator.inventory.interpreters import Interpreter

with Interpreter(time_limit=1000) as interpreter:
    interpreter.extract(b"start")
    interpreter.extract(sys.stdin.buffer.read(), lambda: print(interpreter.pid, flush=True))
"""


def is_running(pid):
    try:
        os.kill(pid, 0)
        if sys.platform == "linux":
            with open(f"/proc/{pid}/stat") as status:
                return status.read().rpartition(") ")[2][0] != "Z"
    except (ProcessLookupError, FileNotFoundError):
        return False
    return True


@pytest.fixture(scope="module")
def slow():
    return slow_pdf()


def test_one_subprocess_gives_the_same_results_as_this_process_and_ends_with_the_block():
    with Interpreter() as interpreter:
        pids = set()
        for data in (b"", b"caf\xe9 " * 200_000, pdf(b"page"), docx(paragraph("words")), b"%PDF-1", b"\0\1\2" * 9):
            assert interpreter.extract(data) == extract_text(data)
            pids.add(interpreter.pid)
    [pid] = pids
    assert not is_running(pid)


def test_a_parser_that_hangs_fails_that_file_alone(slow):
    with Interpreter(time_limit=1) as interpreter:
        assert interpreter.extract(slow) == ("failed", "", "over the time limit of 1 s for one file")
        assert interpreter.extract(b"next").text == "next"


def test_a_parser_that_crashes_fails_that_file_alone(slow):
    with Interpreter() as interpreter:
        interpreter.extract(b"start")
        result = interpreter.extract(slow, check=lambda: os.kill(interpreter.pid, signal.SIGSEGV))
        assert result.state == "failed" and "crashed (Segmentation fault" in result.detail
        assert interpreter.extract(b"next").text == "next"


def test_a_subprocess_killed_between_files_fails_none():
    with Interpreter() as interpreter:
        interpreter.extract(b"start")
        os.kill(interpreter.pid, signal.SIGKILL)
        os.waitpid(interpreter.pid, 0)
        assert interpreter.extract(b"next").text == "next"


def test_an_exception_from_check_stops_the_wait_and_no_answer_goes_to_the_wrong_file(slow):
    def stop():
        raise KeyboardInterrupt

    with Interpreter() as interpreter:
        interpreter.extract(b"start")
        busy = interpreter.pid
        with pytest.raises(KeyboardInterrupt):
            interpreter.extract(slow, check=stop)
        assert not is_running(busy)
        assert interpreter.extract(b"next").text == "next"


def test_a_busy_subprocess_dies_with_its_parent(slow):
    with subprocess.Popen([sys.executable, "-c", PARENT], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        try:
            parent.stdin.write(slow)
            parent.stdin.close()
            child = int(parent.stdout.readline())
            assert is_running(child)
        finally:
            parent.kill()
    until(lambda: not is_running(child))


def test_a_subprocess_that_cannot_start_is_an_error_and_not_a_failed_file(monkeypatch, tmp_path):
    monkeypatch.setenv("PYTHONHOME", str(tmp_path))
    with Interpreter() as interpreter, pytest.raises(OrchestratorError, match="did not start"):
        interpreter.extract(b"words")


def test_no_code_is_imported_from_the_working_folder(monkeypatch, tmp_path):
    (tmp_path / "pypdf.py").write_text("raise SystemExit(1)")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend("")
    with Interpreter() as interpreter:
        assert interpreter.extract(pdf(b"page")).text == "page"
