"""A step whose `retry_on` raises the exception that the setting "raised" names."""

import builtins

from orchestrator import App
from tests.marks import mark, marks, setting

app = App("jobs")


def policy(error):
    raise getattr(builtins, setting("raised"))


@app.step(retries=1, retry_on=policy)
def flaky() -> str:
    mark("in")
    if len(marks()) == 1:
        raise ValueError
    return "done"
