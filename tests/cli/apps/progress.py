import logging

from orchestrator import App, current_step
from tests.marks import gate, setting

app = App("jobs")

if setting("own_logging"):
    logging.basicConfig(format="%(message)s")


@app.step
def slow() -> None:
    current_step().progress(1, 4, "rows")
    gate("log")
    logging.warning("a bad row")
    gate("end")
