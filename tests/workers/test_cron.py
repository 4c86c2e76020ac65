"""Which times a cron expression names, also when daylight saving starts or ends."""

import random
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from orchestrator import InvalidInput
from orchestrator.workers.cron import Cron

MONTHS = ["", "jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
WEEKDAYS = ["sun", "mon", "tue", "wed", "thu", "fri", "sat", "sun"]
FIELDS = [(0, 59, None), (0, 23, None), (1, 31, None), (1, 12, MONTHS), (0, 7, WEEKDAYS)]
CLOCK_CHANGES = [
    ("UTC", "2028-02-29T00:00Z"),
    ("Europe/Rome", "2026-03-29T01:00Z"),
    ("Europe/Rome", "2026-10-25T01:00Z"),
    ("America/Havana", "2026-03-08T05:00Z"),  # at midnight
    ("America/Havana", "2026-11-01T05:00Z"),
    ("Australia/Lord_Howe", "2026-10-03T15:30Z"),  # by half an hour
    ("Australia/Lord_Howe", "2026-04-04T15:00Z"),
]


def random_field(rng, first, last, names):
    """A field, and the numbers that it stands for."""
    parts, numbers = [], set()
    for _ in range(rng.choice([1, 1, 2])):
        low, high = sorted(rng.randint(first, last) for _ in range(2))
        # Sunday is both 0 and 7, so its name is used only to end a range.
        spell = names.__getitem__ if names and 0 < low < 7 and rng.random() < 0.5 else rng.choice([str, "{:02}".format])
        step = rng.randint(1, 4)
        part, values = rng.choice(
            [
                ("*", range(first, last + 1)),
                (f"*/{step}", range(first, last + 1, step)),
                (spell(low).upper(), [low]),
                (f"{spell(low)}/{step}", range(low, last + 1, step)),
                (f"{spell(low)}-{spell(high)}", range(low, high + 1)),
                (f"{spell(low)}-{spell(high)}/{step}", range(low, high + 1, step)),
            ]
        )
        parts.append(part)
        numbers.update(values)
    return ",".join(parts), numbers


def due_minutes(texts, numbers, zone, start, end):
    """The due times, found by looking at every minute."""
    minutes, hours, days, months, weekdays = numbers
    combine = all if texts[2].startswith("*") or texts[4].startswith("*") else any
    for now in range(start + 60, end + 1, 60):
        local, before = datetime.fromtimestamp(now, zone), datetime.fromtimestamp(now - 60, zone)
        skipped = max(0, int((local.utcoffset() - before.utcoffset()).total_seconds()))
        for back in range(0, skipped + 1, 60):
            clock = datetime.fromtimestamp(now + local.utcoffset().total_seconds() - back, ZoneInfo("UTC"))
            on_day = combine([clock.day in days, bool({clock.isoweekday(), clock.isoweekday() % 7} & weekdays)])
            at_time = clock.minute in minutes and clock.hour in hours and (not local.fold or len(hours) == 24)
            if on_day and at_time and clock.month in months:
                yield now


@pytest.mark.parametrize(("zone", "change"), CLOCK_CHANGES)
def test_random_expressions_are_due_at_the_minutes_that_they_name(zone, change):
    rng, middle, found = random.Random(change), int(datetime.fromisoformat(change).timestamp()), 0
    for _ in range(150):
        texts, numbers = zip(*(random_field(rng, *field) for field in FIELDS), strict=True)
        start, end = middle - 60 * rng.randint(1, 300), middle + 60 * rng.randint(0, 90)
        expected = max(due_minutes(texts, numbers, ZoneInfo(zone), start, end), default=None)
        assert Cron(" ".join(texts), zone).latest(start, end) == expected, (texts, start, end)
        found += expected is not None
    assert found > 10


@pytest.mark.parametrize("expression", ["0 0 L * *", "0 0 * * 5L", "0 0 * * 1#2", "*/2/3 * * * *", "0 0 0 * * *"])
def test_syntax_that_only_cronsim_has_is_refused(expression):
    with pytest.raises(InvalidInput, match="not a cron expression"):
        Cron(expression, "UTC")


def due_times(expression, tz, start, end):
    cron, found = Cron(expression, tz), []
    after, until_ = datetime.fromisoformat(start).timestamp(), datetime.fromisoformat(end).timestamp()
    while (due := cron.latest(after, until_)) is not None:
        found.insert(0, datetime.fromtimestamp(due, cron._zone).strftime("%d %H:%M%z"))
        until_ = due - 1
    return found


def test_a_time_that_the_clocks_skip_is_due_when_they_have_jumped():
    assert due_times("30 2 * * *", "Europe/Rome", "2026-03-28T00:00Z", "2026-03-30T12:00Z") == [
        "28 02:30+0100",
        "29 03:00+0200",
        "30 02:30+0200",
    ]


def test_a_time_that_the_clocks_repeat_is_due_once_unless_it_is_hourly():
    night = ("Europe/Rome", "2026-10-24T23:00Z", "2026-10-25T02:00Z")
    assert due_times("30 2 * * *", *night) == ["25 02:30+0200"]
    assert due_times("30 * * * *", *night) == ["25 01:30+0200", "25 02:30+0200", "25 02:30+0100"]


@pytest.mark.parametrize(
    ("expression", "days"),
    [
        ("0 0 13 * fri", [6, 13]),
        ("0 0 3 * FRI", [3, 6, 13]),
        ("0 0 * nov sat-sun", [1, 7, 8, 14]),
        ("0 0 * * 7", [1, 8]),
        ("0 0 2-10/4 * *", [2, 6, 10]),
        ("0 0 */5 * *", [1, 6, 11]),
        ("@monthly", [1]),
    ],
)
def test_expressions_mean_what_they_do_in_cron(expression, days):
    found = due_times(expression, "UTC", "2026-10-31T12:00Z", "2026-11-14T12:00Z")
    assert [int(each[:2]) for each in found] == days


@pytest.mark.parametrize(
    ("expression", "tz"),
    [("* * * *", "UTC"), ("60 * * * *", "UTC"), ("*/0 * * * *", "UTC"), ("0 0 30 2 *", "UTC"), ("@daily", "Mars/Base")],
)
def test_an_invalid_expression_or_time_zone_is_refused(expression, tz):
    with pytest.raises(InvalidInput):
        Cron(expression, tz)
