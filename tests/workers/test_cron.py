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
