"""Workers on several hosts: work that is tied to one host, and hosts that are disconnected or lost."""

import contextlib
import os
import socket
import subprocess
import sys

import pytest

from tests.jobs import Jobs, assert_sound, kill, operation, outcomes, reach
from tests.storage.relay import Relay
from tests.support import missing, require_program, until
from tests.workers.apps import listener, on_hosts


def on(site, host):
    """The environment of a process on that host. Each host has its own home folder."""
    return {"ORCHESTRATOR_HOST": host, "ORCHESTRATOR_HOME": str(site.home.with_name(f"home-{host}"))}


def states(site):
    return [(each["host"], each["state"]) for each in site.json("workers")]


def ip(words):
    subprocess.run(["ip", *words.split()], check=True, capture_output=True)


class Network:
    """One network namespace for each host, linked to a hub namespace in which a relay forwards to the test's server.

    The machine's own network is not changed.
    """

    def __init__(self, site, cleanup):
        self._site, self._cleanup = site, cleanup
        self._prefix = f"orchestrator-{os.urandom(4).hex()}"
        self._hub = self._namespace("hub")
        self._hosts = 0

    def _namespace(self, name):
        ip(f"netns add {self._prefix}-{name}")
        self._cleanup.callback(ip, f"netns delete {self._prefix}-{name}")
        return f"{self._prefix}-{name}"

    def _listener(self, address):
        ours, theirs = socket.socketpair()
        with ours, theirs:
            command = ["ip", "netns", "exec", self._hub, sys.executable, listener.__file__, address]
            subprocess.run(command, stdin=theirs, check=True)
            return socket.socket(fileno=socket.recv_fds(ours, 1, 1)[1][0])

    def worker(self, host, *flags):
        self._hosts += 1
        own, subnet, site = self._namespace(host), f"10.0.{self._hosts}", self._site
        ip(f"-n {self._hub} link add name {host} type veth peer name cable netns {own}")
        for namespace, device, end in ((self._hub, host, 1), (own, "cable", 2)):
            ip(f"-n {namespace} address add {subnet}.{end}/24 dev {device}")
            ip(f"-n {namespace} link set dev {device} up")
        relay = Relay(site.database, self._listener(f"{subnet}.1"))
        self._cleanup.callback(relay.close)
        command = ["ip", "netns", "exec", own, sys.executable, "-m", "orchestrator", "worker", *flags]
        env = {**site.env, **on(site, host), "ORCHESTRATOR_DATABASE": relay.url}
        return site.adopt(subprocess.Popen(command, cwd=site.folder, env=env))

    def cable(self, host, state):
        ip(f"-n {self._hub} link set dev {host} {state}")


@pytest.fixture
def network(postgres_site):
    require_program("ip")
    with contextlib.ExitStack() as cleanup:
        try:
            made = Network(postgres_site, cleanup)
        except subprocess.CalledProcessError:
            missing("this test needs the right to make network namespaces, which root has")
        yield made


def test_a_host_that_is_cut_off_in_an_effect_loses_its_steps_and_nothing_is_repeated(postgres_site, network):
    jobs = Jobs(postgres_site, on_hosts)
    thought, note = jobs.submit("think"), jobs.submit("publish")
    beta = network.worker("beta", "--lease", "2")
    jobs.reach("thinking on beta")
    jobs.reach("about to publish on beta")
    network.cable("beta", "down")
    jobs.open("think-alpha")
    jobs.open("publish-alpha")
    alpha = network.worker("alpha")

    assert thought.result(timeout=60) == "alpha"
    until(lambda: [each.verdict for each in operation(note).evidence].count("absent") >= 2)
    assert (note.status().reason, operation(note).state) == ("uncertain_operation", "uncertain")
    assert states(postgres_site) == [("beta", "silent"), ("alpha", "alive")]
    refusal = postgres_site.json("resolve", operation(note).id, "--not-applied", code=2)
    assert refusal["error"]["code"] == "executor_may_act"

    jobs.open("think-beta")
    jobs.open("publish-beta")
    jobs.reach("published")
    network.cable("beta", "up")
    reach(note, "succeeded")
    until(lambda: states(postgres_site)[0] == ("beta", "stopped"))
    kill(alpha)
    assert jobs.submit("think").result(timeout=60) == "beta"
    assert beta.poll() is None
    assert [mark for mark in jobs.marks if "publish" in mark] == ["about to publish on beta", "published"]
    assert (thought.result(), outcomes(thought)) == ("alpha", ["interrupted", "succeeded"])
    assert_sound(postgres_site)


def test_the_effect_of_a_host_that_never_returns_waits_until_a_person_retires_it(postgres_site):
    jobs = Jobs(postgres_site, on_hosts)
    note, beta = jobs.submit("publish"), jobs.worker("--lease", "1", env=on(postgres_site, "beta"))
    jobs.reach("about to publish on beta")
    kill(beta)
    jobs.open("publish-alpha")
    jobs.worker(env=on(postgres_site, "alpha"))
    reach(note, "blocked")
    assert states(postgres_site) == [("beta", "silent"), ("alpha", "alive")]
    assert postgres_site.json("workers", "retire", 2, code=2)["error"]["code"] == "generation_alive"
    assert jobs.marks == ["about to publish on beta"]

    assert postgres_site.json("workers", "retire", 1)["state"] == "dead"
    reach(note, "succeeded")
    assert (note.result(), jobs.marks.count("published")) == ("alpha", 1)
    assert_sound(postgres_site)


def test_a_worker_on_the_same_host_proves_a_death_without_waiting_for_the_lease(postgres_site):
    jobs = Jobs(postgres_site, on_hosts)
    note, first = jobs.submit("publish"), jobs.worker("--lease", "1h", env=on(postgres_site, "beta"))
    jobs.reach("about to publish on beta")
    kill(first)
    jobs.open("publish-beta")
    postgres_site.cli("worker", "--until-idle", env=on(postgres_site, "beta"))
    assert (note.result(), jobs.marks.count("published")) == ("beta", 1)


def test_a_scan_waits_for_the_host_that_submitted_it_unless_any_host_will_do(postgres_site):
    site, scans = postgres_site, []
    for folder, flags in (("local", ()), ("shared", ("--any-host",))):
        (site.folder / folder).mkdir()
        site.write(f"{folder}/paper.txt", "text")
        scan = site.json("inventory", "scan", folder, "--detach", *flags, env=on(site, "alpha"))
        scans.append(site.app().get_run(scan["run"]))
    site.cli("worker", "--until-idle", env=on(site, "beta"))
    assert [scan.state for scan in scans] == ["queued", "succeeded"]
    site.cli("worker", "--until-idle", env=on(site, "alpha"))
    assert [scan.state for scan in scans] == ["succeeded", "succeeded"]


@pytest.mark.parametrize("flags", [(), ("--idempotent",)])
def test_a_command_runs_only_on_its_host_and_only_where_commands_are_allowed(postgres_site, flags):
    site = postgres_site
    run = site.app().get_run(site.json("exec", "--detach", *flags, "--", "touch", "ran", env=on(site, "alpha"))["id"])
    site.cli("worker", "--until-idle", "--allow-exec", env=on(site, "beta"))
    site.cli("worker", "--until-idle", env=on(site, "alpha"))
    assert (run.state, (site.folder / "ran").exists()) == ("queued", False)
    site.cli("worker", "--until-idle", "--allow-exec", env=on(site, "alpha"))
    assert (run.state, (site.folder / "ran").exists()) == ("succeeded", True)
