"""Only the attempt that has the claim on its step, in the run that owns the scan, can write for a scan."""

import signal

import pytest

import orchestrator.inventory
from orchestrator.inventory.scanner.attempt import ScanAttempt
from orchestrator.inventory.store import scans
from tests.inventory.folders import CORES, checkpoints, children, clear, digest, is_alive, obstacle, write
from tests.jobs import assert_sound, freeze_outside_a_write
from tests.support import until


def test_a_frozen_worker_that_lost_its_step_writes_nothing_when_it_wakes(any_env):
    site, root = any_env.site, write(any_env.root, {"a": "1"})

    def checkpoint_with(files):
        return next((each for each in checkpoints(site, root) if each.files >= files), None)

    with obstacle(root, "m") as first_obstacle, obstacle(root, "z") as second_obstacle:
        run = any_env.app.get_run(any_env.json("scan", root, "--detach")["run"])
        frozen = site.spawn("worker", "--lease", 2)
        lost = until(lambda: checkpoint_with(1)).generation
        freeze_outside_a_write(site, frozen)
        hashers = children(frozen)
        clear(first_obstacle)  # so the frozen worker has new hashes to write when it wakes
        site.spawn("worker")
        takeover = until(lambda: checkpoint_with(1 + CORES))
        frozen.send_signal(signal.SIGCONT)
        until(lambda: not any(map(is_alive, hashers)))
        clear(second_obstacle)
        assert run.result(60)["digest"] == digest(root)
    assert lost not in {each.generation for each in checkpoints(site, root) if each.sequence >= takeover.sequence}
    assert_sound(site)


@pytest.mark.parametrize("change", [{"run": "run_other"}, {"state": scans.ScanState.GIVEN_UP}], ids=["run", "state"])
def test_an_attempt_cannot_write_once_the_scan_has_another_owner_or_was_given_up(any_env, monkeypatch, change):
    root, checkpoint, written = write(any_env.root, {"a": "1"}), ScanAttempt.checkpoint, []

    def change_and_checkpoint(self, work):
        monkeypatch.setattr(ScanAttempt, "checkpoint", checkpoint)
        any_env.ledger.write(lambda tx: scans.update_scan(tx, self.scan.id, **change))
        checkpoint(self, written.append)

    monkeypatch.setattr(ScanAttempt, "checkpoint", change_and_checkpoint)
    scan = any_env.app.include(orchestrator.inventory.scan)
    if "run" in change:
        assert scan.run(root).digest == digest(root)  # the other run is not running, so this one takes the scan back
    else:
        with pytest.raises(orchestrator.RunFailed, match="given up"):
            scan.run(root)
    assert written == []
