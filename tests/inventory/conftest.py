import contextlib
import itertools
import json
import logging
import os
import signal
from types import SimpleNamespace

import pytest

from orchestrator import Hold, cli
from orchestrator.inventory import Inventories
from orchestrator.inventory.scanner.attempt import ScanAttempt
from orchestrator.inventory.scanner.recorder import Recorder
from orchestrator.inventory.verification.progress import Progress


class InventoryEnv:
    """A ledger and a folder to scan. It runs `orchestrator inventory ...` in this process, which is much quicker."""

    def __init__(self, site, capture, monkeypatch):
        self.site, self.ledger, self.app = site, site.ledger, site.app("orchestrator")
        self.inventories = Inventories(self.app)
        self.root = site.folder.resolve() / "folder"
        self._capture, self._monkeypatch = capture, monkeypatch

    def run(self, *arguments, code=0):
        self._capture.readouterr()
        logger, on_sigterm = logging.getLogger("orchestrator"), signal.getsignal(signal.SIGTERM)
        with self._monkeypatch.context() as patch, pytest.raises(SystemExit) as leaving:
            patch.setenv("ORCHESTRATOR_HOME", str(self.site.home))
            patch.setenv("ORCHESTRATOR_DATABASE", self.site.database or "")
            patch.setattr(logger, "handlers", [])
            patch.setattr(logger, "propagate", logger.propagate)
            try:
                cli.main(["inventory", *map(str, arguments)])
            finally:
                signal.signal(signal.SIGTERM, on_sigterm)
        out, err = self._capture.readouterr()
        assert leaving.value.code == code, (out, err)
        return SimpleNamespace(raw=out, out=os.fsdecode(out), err=os.fsdecode(err))

    def json(self, *arguments, code=0):
        return json.loads(self.run(*arguments, "--json", code=code).out)

    def bytes(self, *arguments):
        return self.run(*arguments).raw

    def refusal(self, *arguments):
        error = self.json(*arguments, code=2)["error"]
        return f"{error['message']} {error['hint']}"


@pytest.fixture
def env(site, capfdbinary, monkeypatch):
    return InventoryEnv(site, capfdbinary, monkeypatch)


@pytest.fixture
def any_env(any_site, capfdbinary, monkeypatch):
    """Runs the test on each database."""
    return InventoryEnv(any_site, capfdbinary, monkeypatch)


@pytest.fixture
def hold_at(monkeypatch):
    """Holds work in this process after `files_done` files are committed, or before checkpoint number `commit`."""

    @contextlib.contextmanager
    def holding(files_done=None, commit=None):
        record, checkpoint, count = Recorder.commit, ScanAttempt.checkpoint, itertools.count(1)

        def record_and_hold(self):
            record(self)
            if self.done_files == files_done:
                raise Hold("the test stopped it")

        def verify_and_hold(self, commit=Progress.commit):
            findings = commit(self)
            if self.paths == files_done:
                raise Hold("the test stopped it")
            return findings

        def hold_or_checkpoint(self, work, **more):
            if next(count) == commit:
                raise Hold("the test stopped it")
            checkpoint(self, work, **more)

        with monkeypatch.context() as patch:
            patch.setattr(Recorder, "commit", record_and_hold)
            patch.setattr(Progress, "commit", verify_and_hold)
            patch.setattr(ScanAttempt, "checkpoint", hold_or_checkpoint)
            yield

    return holding
