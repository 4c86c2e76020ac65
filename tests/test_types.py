"""A user's code keeps its types under `mypy --strict`."""

import re
import subprocess
import sys

from tests.support import ROOT

TYPED = ROOT / "tests/apps/typed.py"


def test_mypy_accepts_correct_use_and_flags_exactly_the_mistakes():
    done = subprocess.run([sys.executable, "-m", "mypy", TYPED], cwd=ROOT, capture_output=True, text=True)
    flagged = {int(line) for line in re.findall(r"typed\.py:(\d+): error", done.stdout)}
    mistakes = {n for n, line in enumerate(TYPED.read_text().splitlines(), 1) if line.endswith("# error")}
    assert flagged == mistakes, done.stdout
