"""Options and types that several commands use."""

import re
from typing import Any

import click

from orchestrator.errors import seconds

DEFAULT_LIMIT = 50
_UNITS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}


class _Duration(click.ParamType):  # type: ignore[type-arg]  # not generic before click 8.4
    name = "duration"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        match = re.fullmatch(r"(\d+\.?\d*|\.\d+)\s*([smhdw]?)", str(value).strip())
        if match is None:
            self.fail(f"{value!r} is not a duration such as 90, 15m, 12h or 30d.", param, ctx)
        return seconds(float(match[1]) * _UNITS[match[2]], "the duration")


DURATION = _Duration()

limit_option = click.option(
    "--limit", type=click.IntRange(0, 2**31), metavar="N", help=f"[default: {DEFAULT_LIMIT}; with --json, all]"
)
key_option = click.option("--key", metavar="K", help="If a run with this key exists, use it and start no other.")
after_option = click.option(
    "--after", multiple=True, metavar="RUN", help="Start once RUN has succeeded, and fail if it does not. Repeatable."
)
async_steps_option = click.option(
    "--async-steps",
    type=int,
    metavar="N",
    help="How many `async def` steps run at once, beside the plain ones.  [default: they count toward --threads]",
)
