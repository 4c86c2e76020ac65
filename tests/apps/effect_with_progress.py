"""An effect that reports progress, so that every field of a run's JSON has a value."""

from orchestrator import App, current_step

app = App("jobs")


@app.effect
def pay(op):
    current_step().progress(1)
