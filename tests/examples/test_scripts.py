import subprocess
import sys

from tests.support import ROOT


def output_of(site, script):
    command = [sys.executable, ROOT / "examples" / script]
    done = subprocess.run(command, cwd=site.folder, env=site.env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert not site.home.exists(), "an example must leave the user's own ledger alone"
    return [line.strip() for line in done.stdout.splitlines()]


def test_the_demo_finds_the_note_instead_of_writing_it_again(site):
    lines = output_of(site, "demo.py")
    assert "ledger: run interrupted, create_note prepared" in lines
    assert "reconciler: found notes/note-1.md" in lines
    assert "ledger: run succeeded, create_note confirmed" in lines
    assert lines[-1] == "Attempts: read 1, read 1, create_note 1. Notes written: 1."


def test_resuming_5000_downloads_tries_only_the_failures(site):
    assert output_of(site, "downloads.py") == [
        "First pass: 5000 requests; run failed, with 4950 files and 50 failures",
        "Resumed: 50 requests; run succeeded, with 5000 files and 0 failures",
    ]
