"""A step that is scheduled once a year. The variable YEARS sets the ledger's clock that many years ahead."""

import os

from orchestrator import App
from tests.marks import gate, mark

app = App("jobs")


@app.step
def report(name: str) -> None:
    mark(name)
    gate("end")


app.schedule(report, "0 0 1 1 *", args=["yearly"])

if years := os.environ.get("YEARS"):
    app._binding.ledger().skew = float(years) * 366 * 86400
