"""Finds the due times of a cron expression in a time zone."""

from __future__ import annotations

import re
from datetime import UTC, datetime, time, timedelta
from itertools import groupby

from cronsim import CronSim, CronSimError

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
_MONTHS = ("", "jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WEEKDAYS = ("sun", "mon", "tue", "wed", "thu", "fri", "sat")


def _numeric(field: str, names: tuple[str, ...] = ()) -> str:
    """The field with numbers for names, and ASCII digits. Syntax that only cronsim has raises `ValueError`."""
    if re.search(r"#|/\w+/", field):
        raise ValueError(field)
    field = re.sub("[a-z]+", lambda name: str(names.index(name[0])), field.lower())
    return re.sub(r"\d+", lambda number: str(int(number[0])), field)


class Cron:
    """A five-field cron expression. If it restricts both the day of the month and the weekday, either one matches.

    A time that daylight saving skips is due as soon as the clocks have changed. A time that it repeats is due once,
    unless the expression runs every hour. cronsim's own rules for these differ, so it is given local times only.
    """

    def __init__(self, expression: str, tz: str) -> None:
        self._zone = time_zone(tz)
        try:
            *fields, month, weekday = _SHORTHANDS.get(expression.strip(), expression).split()
            minute, hour, day = map(_numeric, fields)
            month = _numeric(month, _MONTHS)
            # cronsim needs 7 for a Sunday that ends a range, as in fri-sun.
            weekday = re.sub(r"(?<=[1-7]-)0", "7", _numeric(weekday, _WEEKDAYS))
            # The month is checked separately, so that 30 February gets the more exact message below.
            self._hourly = len(CronSim(f"{minute} {hour} {day} * {weekday}", datetime.min).hours) == 24
            CronSim(f"* * * {month} *", datetime.min)
        except (CronSimError, ValueError, AttributeError):
            raise InvalidInput(
                f"{expression!r} is not a cron expression",
                'Give minute, hour, day, month and weekday, such as "30 2 * * mon-fri".',
            ) from None
        self._expression = f"{minute} {hour} {day} {month} {weekday}"
        try:
            CronSim(self._expression, datetime.min)
        except CronSimError:
            raise InvalidInput(f"{expression!r} is never due", "Check its day and its month.") from None

    def latest(self, after: float, until: float) -> float | None:
        """The latest due time that is later than `after` and no later than `until`."""
        first_day, last_day = (datetime.fromtimestamp(each, self._zone).date() for each in (after, until))
        midnight = datetime.combine(last_day + timedelta(days=1), time())
        # Whole days are compared, because local times are out of order in the hour that is repeated.
        for day, times in groupby(CronSim(self._expression, midnight, reverse=True), datetime.date):
            if day < first_day:
                break
            if due := [each for local in times for each in self._timestamps(local) if after < each <= until]:
                return max(due)
        return None

    def _timestamps(self, local: datetime) -> list[float]:
        local = local.replace(tzinfo=self._zone)
        while local.astimezone(UTC).astimezone(self._zone).time() != local.time():  # The clocks skip this minute.
            local += timedelta(minutes=1)
        return [local.replace(fold=fold).timestamp() for fold in ((0, 1) if self._hourly else (0,))]
