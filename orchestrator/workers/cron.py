"""Cron expressions in a time zone. Huey reads the fields; this finds the latest due time."""

from __future__ import annotations

import re
from datetime import UTC, date, datetime, timedelta

from orchestrator.errors import InvalidInput
from orchestrator.values import time_zone

_SHORTHANDS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_MONTHS = {name: n for n, name in enumerate(re.findall("...", "janfebmaraprmayjunjulaugsepoctnovdec"), 1)}
_WEEKDAYS = {name: n for n, name in enumerate(re.findall("...", "sunmontuewedthufrisat"))}


def _plain(field: str, names: dict[str, int], first: int, last: int) -> str:
    """The field in the syntax that Huey reads: no names, and no range with a step."""
    parts = []
    for part in re.sub("[a-z]+", lambda name: str(names[name[0]]), field.lower()).split(","):
        match = re.fullmatch(r"(?:\*|(\d+)(?:-(\d+))?)(?:/(\d+))?", part)
        if match is None:
            raise ValueError(part)
        low = int(match[1] or first)
        high = int(match[2] or (match[1] if match[1] and not match[3] else last))
        high = 7 if names is _WEEKDAYS and high == 0 and low > 0 else high  # fri-sun
        if not first <= low <= high <= last:
            raise ValueError(part)
        parts += [str(value) for value in range(low, high + 1, int(match[3] or 1))]
    return ",".join(parts)


class Cron:
    """As in cron: if both the day of the month and of the week are restricted, either will do.

    A time that the clocks skip is due when they have jumped. A time that they repeat is due once, unless the
    expression runs every hour.
    """

    def __init__(self, expression: str, tz: str) -> None:
        from huey import crontab

        self._zone = time_zone(tz)
        try:
            minute, hour, day, month, weekday = _SHORTHANDS.get(expression.strip(), expression).split()
            at_minute = crontab(minute=_plain(minute, {}, 0, 59), strict=True)
            at_hour = crontab(hour=_plain(hour, {}, 0, 23), strict=True)
            months = _plain(month, _MONTHS, 1, 12)
            weekdays = _plain(weekday, _WEEKDAYS, 0, 7).replace("7", "0")
            self._on_day = crontab(day=_plain(day, {}, 1, 31), month=months, strict=True)
            self._on_weekday = crontab(day_of_week=weekdays, month=months, strict=True)
        except (ValueError, KeyError, AttributeError):
            raise InvalidInput(
                f"{expression!r} is not a cron expression",
                'Give minute, hour, day, month and weekday, such as "30 2 * * mon-fri".',
            ) from None
        self._minutes = [m for m in range(60) if at_minute(datetime(2000, 1, 1, 0, m))]
        self._hours = [h for h in range(24) if at_hour(datetime(2000, 1, 1, h))]
        self._either = not day.startswith("*") and not weekday.startswith("*")
        if not any(self._is_on(date(2000, 1, 1) + timedelta(days)) for days in range(28 * 366)):
            raise InvalidInput(f"{expression!r} is never due", "Check its day and its month.")

    def _is_on(self, day: date) -> bool:
        moment = datetime(day.year, day.month, day.day)
        answers = self._on_day(moment), self._on_weekday(moment)
        return any(answers) if self._either else all(answers)

    def _instants(self, local: datetime) -> list[float]:
        while local.astimezone(UTC).astimezone(self._zone).time() != local.time():  # skipped by the clocks
            local += timedelta(minutes=1)
        folds = (0, 1) if len(self._hours) == 24 else (0,)
        return [local.replace(fold=fold).timestamp() for fold in folds]

    def latest(self, after: float, until: float) -> float | None:
        """The latest due time that is later than `after` and no later than `until`."""
        day = datetime.fromtimestamp(until, self._zone).date()
        while day >= datetime.fromtimestamp(after, self._zone).date():
            if self._is_on(day):
                times = (
                    datetime(day.year, day.month, day.day, hour, minute, tzinfo=self._zone)
                    for hour in self._hours
                    for minute in self._minutes
                )
                due = [instant for local in times for instant in self._instants(local) if after < instant <= until]
                if due:
                    return max(due)
            day -= timedelta(days=1)
        return None
