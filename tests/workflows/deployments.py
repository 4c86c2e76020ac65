"""An app whose workflow a test can edit while a run of it is unfinished."""

import itertools

from orchestrator import wait_for_signal
from tests.jobs import assert_sound, reach
from tests.support import until


class Code:
    """Builds the same app again and again, each time around another workflow body."""

    def __init__(self, site):
        self.site, self.ran, self._numbers = site, [], itertools.count(1)

    def deploy(self, body):
        app = self.site.app()

        def note(name, text):
            self.ran.append(f"{name} {text}")
            return f"{text}:{next(self._numbers)}"

        self.read = app.step(lambda text="": note("read", text), name="read")
        self.log = app.step(lambda text="": note("log", text), name="log")
        self.pay = app.effect(lambda op, text="": note("pay", text), name="pay", queue="money")
        self.mail = app.effect(lambda op, text="": note("mail", text), name="mail")

        @app.workflow
        async def flow():
            return await body(self)

        self.app, self.flow = app, flow

    def start(self, body, **worker):
        self.deploy(body)
        self.run = self.flow.submit()
        with self.app.worker(**worker):
            reach(self.run, "waiting")
        self.run.signal("go")

    def finish(self, body=None):
        if body is not None:
            self.deploy(body)
        worker = self.app._binding.worker(4, [], 30)
        worker.start()
        until(worker.is_idle)
        worker.stop()
        assert_sound(self.site)
        return self.run.result(0)


def pause():
    return wait_for_signal("go")
