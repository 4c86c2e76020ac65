"""The state that a step saves with `save` and gets back with `restore`."""

import dataclasses

import pytest

from orchestrator import Hold, RunBlocked, current_step
from tests.jobs import reach


@dataclasses.dataclass
class Cursor:
    row: int


def counting(app, version):
    @app.step(checkpoint_version=version)
    def count() -> int:
        cursor = current_step().restore(Cursor)
        if cursor is None and current_step().attempt == 1:
            current_step().save(Cursor(41))
            raise Hold("the drive is gone")
        return cursor.row if cursor else 0

    return count


def test_saved_state_is_restored_only_under_its_own_version(any_site):
    with counting(any_site.app(), 1).foreground() as run, pytest.raises(RunBlocked, match="drive is gone"):
        run.result()
    assert run.status().held
    newer = any_site.app()
    counting(newer, 2)
    run.resume()
    with newer.worker():
        reach(run, "blocked")
        assert "checkpoint_version 1, not 2" in run.status().detail
        assert run.status().reason == "incompatible_checkpoint"
        run.resume(drop_checkpoint=True)
        assert run.result(60) == 0


def test_a_held_step_goes_on_from_its_saved_state_when_it_is_run_again(any_site):
    count = counting(any_site.app(), 1)
    with pytest.raises(RunBlocked):
        count.run()
    assert count.run() == 41


def test_a_held_step_starts_over_if_its_saved_state_is_dropped(any_site):
    app = any_site.app()
    with counting(app, 1).foreground() as run, pytest.raises(RunBlocked):
        run.result()
    run.resume(drop_checkpoint=True)
    with app.worker():
        assert run.result(60) == 0
