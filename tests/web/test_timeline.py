from orchestrator.ledger.generations import GenerationRow
from orchestrator.queries.records import AttemptInfo, StepInfo, moment
from orchestrator.web.timeline import lay_out

DAY = 86400


def step(*attempts):
    tried = [
        AttemptInfo(number, generation, outcome, moment(start), moment(end), None)
        for number, (generation, outcome, start, end) in enumerate(attempts, 1)
    ]
    return StepInfo("read", None, "succeeded", tried, 1, "step", {}, None, None, None, moment(0), None)


def generation(number, last_heard):
    return GenerationRow(number, "host", 1, "dead", 0, 30, 0, last_heard, None, "")


def test_days_between_a_crash_and_its_recovery_are_a_narrow_break_and_not_part_of_the_attempt():
    noticed = 3 * DAY
    crashed = step((1, "interrupted", 0, noticed), (2, "succeeded", noticed, noticed + 10))
    timeline = lay_out([crashed], [], [generation(1, 10), generation(2, noticed + 10)], noticed + 10)

    first, second = timeline.rows[0].bars
    (pause,) = timeline.breaks
    assert (first.seconds, pause.seconds, second.seconds) == (10, noticed - 10, 10)
    assert first.width == second.width > 5 * pause.width
    assert first.left < pause.left < second.left < second.left + second.width <= 100
    assert [lane.bar.kind for lane in timeline.lanes] == ["crashed", "generation"]


def test_an_attempt_of_no_length_or_under_a_clock_that_went_back_still_has_a_bar():
    for end in (5, 4):
        (bar,) = lay_out([step((1, "succeeded", 5, end))], [], [generation(1, 5)], 5).rows[0].bars
        assert bar.width > 0 and 0 <= bar.left < 100
