from orchestrator import App

app = App("jobs", home="from-code")
app.step(lambda: 1, name="one")
