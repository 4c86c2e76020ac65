"""Hosts that never come back, such as pods: `presume_dead_after` and `workers retire --host`."""

import pytest

from orchestrator import InvalidInput, Operation
from tests.jobs import Jobs, assert_sound, kill, operation
from tests.support import until
from tests.workers.apps import on_hosts
from tests.workers.test_hosts import on, states


def lose_a_pod_in_an_effect(site, **settings):
    jobs = Jobs(site, on_hosts, **settings)
    run = jobs.submit("publish")
    pod = jobs.worker("--lease", "1", env=on(site, "pod-1"))
    jobs.reach("about to publish on pod-1")
    kill(pod)
    jobs.open("publish-pod-2")
    jobs.worker(env=on(site, "pod-2"))
    return jobs, run


def test_absent_counts_only_once_a_worker_has_been_silent_for_as_long_as_the_effect_says(postgres_site):
    jobs, run = lose_a_pod_in_an_effect(postgres_site, presume_dead_after=2.5)
    until(lambda: run.state == "succeeded")
    evidence = operation(run).evidence
    (presumed,) = [each for each in evidence if "presumed dead" in (each.detail or "")]
    assert "may yet act" in evidence[1].detail
    assert (presumed.at - evidence[0].at).total_seconds() >= 1.4  # the lease was over before the first evidence
    assert (run.result(), jobs.marks.count("published")) == ("pod-2", 1)
    assert_sound(postgres_site)


def test_without_that_the_effect_stays_uncertain_until_its_host_is_retired(postgres_site):
    site = postgres_site
    jobs, run = lose_a_pod_in_an_effect(site)
    until(lambda: run.state == "blocked")
    assert site.json("workers", "retire", "--host", "pod-2") == []
    assert "no worker has run" in site.json("workers", "retire", "--host", "pod", code=2)["error"]["message"]
    assert run.state == "blocked"
    assert [each["state"] for each in site.json("workers", "retire", "--host", "pod-1")] == ["dead"]
    until(lambda: run.state == "succeeded")
    assert (states(site), jobs.marks.count("published")) == ([("pod-1", "dead"), ("pod-2", "alive")], 1)


@pytest.mark.parametrize("value", [0, -1, "soon"])
def test_a_bad_duration_is_refused_when_the_effect_is_defined(site, value):
    def post(op: Operation) -> None: ...

    with pytest.raises(InvalidInput, match="presume_dead_after"):
        site.app().effect(post, presume_dead_after=value)
