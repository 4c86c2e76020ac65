"""One step that does nothing."""

from orchestrator import App

app = App("jobs")


@app.step
def one():
    return 1
