"""The templates' filters: times, names and values as a page shows them."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Callable
from datetime import UTC, datetime
from itertools import groupby
from typing import Any

from markupsafe import Markup

from orchestrator.queries.records import EvidenceInfo, Progress, moment
from orchestrator.wording import counted, figure, size, spelled

# Controls, marks that turn the text after them around, and what UTF-8 cannot carry.
_UNSEEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_LONGEST_VALUE = 4_000


def visible(page: str) -> str:
    """The page with those characters spelled out. Applied to all of it, so that no template can forget."""
    return _UNSEEN.sub(spelled, page)


def path(name: str) -> str:
    return name.replace("\n", "\\n").replace("\r", "\\r").replace("\t", "\\t")


def clip(text: str, length: int = 200) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def duration(seconds: float) -> str:
    if seconds < 0.9995:
        return f"{max(seconds, 0) * 1000:.0f} ms"
    if seconds < 59.95:
        return f"{seconds:.1f} s"
    whole = round(seconds)
    if whole < 3600:
        return f"{whole // 60} min {whole % 60} s"
    return (
        f"{whole // 3600} h {whole // 60 % 60} min" if whole < 86400 else f"{whole // 86400} d {whole // 3600 % 24} h"
    )


def clock(at: datetime | float, form: str = "%Y-%m-%d %H:%M:%S UTC") -> str:
    return (at if isinstance(at, datetime) else moment(at)).strftime(form)


def ago(at: datetime) -> Markup:
    seconds = (datetime.now(UTC) - at).total_seconds()
    units = ((86400, "d"), (3600, "h"), (60, "min"), (1, "s"))
    words = next((f"{seconds // span:.0f} {unit} ago" for span, unit in units if seconds >= max(span, 5)), "just now")
    return Markup('<time datetime="{}" title="{}">{}</time>').format(at.isoformat("T", "seconds"), clock(at), words)


def share(part: float, whole: float) -> str:
    """As a length in a drawing."""
    ratio = part / whole if whole else 0
    return f"{min(max(ratio, 0), 1) * 100 if math.isfinite(ratio) else 0:.2f}%"


def progress(report: Progress) -> str:
    return f"{float(share(report.done, report.total)[:-1]):.0f}%" if report.total else figure(report.done)


def value(data: Any) -> str:
    line = json.dumps(data, ensure_ascii=False)
    return clip(line if len(line) <= 60 else json.dumps(data, ensure_ascii=False, indent=2), _LONGEST_VALUE)


def call(arguments: dict[str, Any]) -> str:
    return clip(", ".join(f"{name}={json.dumps(data, ensure_ascii=False)}" for name, data in arguments.items()), 160)


def folded(evidence: list[EvidenceInfo]) -> list[tuple[EvidenceInfo, int]]:
    """The last of each row of equal findings, and how many there were: a reconciler is asked again and again."""
    rows = groupby(evidence, lambda each: (each.source, each.verdict, each.detail, each.attempt, each.contradicts))
    return [(row[-1], len(row)) for row in (list(equal) for _, equal in rows)]


def words(code: str) -> str:
    return code.replace("_", " ")


def short(id: str) -> str:
    """Enough of an id to type into a command."""
    return id[:12]


def advice(text: str) -> Markup:
    """An error's hint, in which commands stand between backticks."""
    parts = text.split("`")
    return Markup().join(Markup("<code>{}</code>").format(p) if i % 2 else p for i, p in enumerate(parts))


def sentence(text: str) -> str:
    """Only a plain word gets a capital: an id or a name must stay as it is typed."""
    is_plain = re.match("(the|there|that|this|it|its|only|what|cannot|more|no|revision|an?) ", text)
    return text[0].upper() + text[1:] if is_plain else text


_EVERY: tuple[Callable[..., object], ...] = (
    *(advice, ago, call, clip, clock, counted, duration, figure, folded, path),
    *(progress, sentence, share, short, size, value, words),
)
FILTERS = {each.__name__: each for each in _EVERY}
