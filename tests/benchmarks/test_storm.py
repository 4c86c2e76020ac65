import json
import subprocess
import sys

import pytest

from tests import postgres_server
from tests.support import ROOT, missing


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_a_storm_of_kills_and_freezes_loses_no_run_and_repeats_no_effect(database):
    command = [sys.executable, "-m", "benchmarks.storm", "--json", "--seed", "3", "--disruptions", "20"]
    if database == "postgresql":
        if postgres_server.programs() is None:
            missing(postgres_server.HOW_TO_GET)
        command.append("--postgres")
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    storm = json.loads(done.stdout)
    assert (storm["faults"], storm["runs lost"], storm["effects twice"]) == ([], 0, 0)
    assert storm["kills"] and storm["freezes"] and storm["interrupted attempts"] and storm["effects"]
    assert storm.get("server crashes", 0) == (database == "postgresql")


@pytest.mark.parametrize("tables", ["sqlite", "postgresql"])
def test_a_storm_on_submitters_and_workers_gives_each_committed_order_one_run_and_one_credit(tables):
    if tables == "postgresql" and postgres_server.programs() is None:
        missing(postgres_server.HOW_TO_GET)
    command = [sys.executable, "-m", "benchmarks.shop_storm", "--json", "--disruptions", "12", "--tables", tables]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    storm = json.loads(done.stdout)
    assert (storm["faults"], storm["credits"]) == ([], 3 * storm["orders"])
    assert storm["orders"] and storm["submitter kills"] and storm["worker kills"]
