"""Writes a worker's own log to stderr, as lines for people or as JSON for log collectors."""

import json
import logging
from datetime import UTC, datetime

from orchestrator.cli.invocation import Invocation
from orchestrator.cli.terminal import plain
from orchestrator.tasks import context


class _Formatter(logging.Formatter):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        message, run = super().format(record), getattr(record, "run", None) or context.run_id.get()
        if self._as_json:
            fields = {"time": time, "level": record.levelname, "logger": record.name, "pid": record.process, "run": run}
            return json.dumps({**fields, "message": message}, default=str)
        source = "" if record.name == "orchestrator" else f"{record.name}{f' [{run}]' if run else ''}: "
        return plain(f"{time[:-6]}Z {record.levelname:<7} {source}{message}", lines=True).replace("\n", "\n    ")


def enable_info() -> None:
    """Enables INFO lines, so that they are stored with a step's attempt, unless the app has set up logging itself."""
    root = logging.getLogger()
    if not root.handlers and root.level == logging.WARNING:
        root.setLevel(logging.INFO)
    for name in ("huey", "orchestrator"):
        logging.getLogger(name).setLevel(logging.WARNING)


def write_to_stderr(call: Invocation, as_json: bool, level: str) -> None:
    enable_info()
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(as_json))
    handler.setLevel(level)
    engine = logging.getLogger("orchestrator")
    engine.removeHandler(call.warning_handler)
    engine.addHandler(handler)
    engine.setLevel(level)
    if not logging.getLogger().handlers:
        logging.getLogger().addHandler(handler)
        logging.getLogger().setLevel(min(logging.INFO, handler.level))
