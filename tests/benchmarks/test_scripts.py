"""These benchmarks use the engine's internals, so a change there can break them. Their timings are not checked."""

import subprocess
import sys

from tests.support import ROOT


def run(site, *words):
    return subprocess.run([sys.executable, *words], cwd=ROOT, env=site.env, capture_output=True, text=True)


def test_the_claim_benchmark_prints_its_rows(site):
    done = run(site, "-m", "benchmarks", "claim", "--scale", "0.0001", "--repeats", "1", "--data", site.folder)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("µs with none") == 2


def test_the_benchmark_of_many_async_steps_prints_its_rows(site):
    done = run(site, "-m", "benchmarks", "crowd", "--scale", "0.002", "--repeats", "1", "--data", site.folder)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("MB at the peak") == 2


def test_the_dashboard_benchmark_loads_every_page(site):
    done = run(site, "benchmarks/dashboard.py", "--runs", "100", "--files", "200", "--repeats", "1")
    assert "medians are under" in done.stdout, done.stderr


def test_the_benchmark_of_limits_for_each_value_prints_its_rows(site):
    done = run(site, "-m", "benchmarks", "per", "--scale", "0.0001", "--repeats", "1", "--data", site.folder)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("of an empty ledger") == 3
