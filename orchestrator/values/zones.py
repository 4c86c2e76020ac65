"""Looks up a time zone by name. UTC works even on a system that has no time zone files."""

from __future__ import annotations

from datetime import UTC, tzinfo

from orchestrator.errors import InvalidInput


def time_zone(name: str) -> tzinfo:
    from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError, TypeError):
        if name in ("UTC", "Etc/UTC"):
            return UTC
        if not available_timezones():
            raise InvalidInput(
                f"the time zone {name!r} cannot be looked up, because this system has no time zone files",
                "Install them: pip install tzdata",
            ) from None
        raise InvalidInput(f"there is no time zone {name!r}", 'Give an IANA name, such as "Europe/Rome".') from None
