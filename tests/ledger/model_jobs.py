"""The model test's jobs, and an outside world that notes what must never happen to it."""

import asyncio
import functools
import itertools

from greenlet import getcurrent

from orchestrator import (
    Absent,
    Cancelled,
    Fail,
    Found,
    NotApplied,
    Operation,
    Unknown,
    current_step,
    gather,
    sleep,
    wait_for_signal,
)

SETTLE = 2.0
TIMEOUT = 3.0
SHAPES = ("chain", "fan", "family", "approval", "careful", "post", "post_blind")


class World:
    """A destination that does not deduplicate. A request lands within the settle time of its sending, or never."""

    def __init__(self, simulation):
        self.simulation = simulation
        self.up = True
        self.faults = []  # a step's own assertion would only fail its run
        self.lands_at = {}  # by tag, which names one call
        self.keys = {}
        self.saved = {}

    def expect(self, holds, fault):
        if not holds:
            self.faults.append(fault)

    def has(self, tag):
        return tag in self.lands_at and self.lands_at[tag] <= self.simulation.now

    def linger(self, doing):
        chance, thread = self.simulation.chance, getcurrent()
        thread.doing = doing
        self.simulation.sleep(TIMEOUT + 1 if self.is_unlucky(0.04) else chance.choice([0, 0, 0.05, 0.3]))
        thread.doing = None
        if thread.is_cancelled:
            raise asyncio.CancelledError

    def is_unlucky(self, odds):
        return not self.simulation.calm and self.simulation.chance.random() < odds

    def request(self, op, tag, idempotent=False):
        with self.simulation.read() as tx:
            recorded = tx.value("SELECT attempt FROM operations WHERE key = :key", key=op.key)
        self.expect((recorded or 0) >= current_step().attempt, f"{tag} started before it was prepared")
        self.expect(self.keys.setdefault(op.key, tag) == tag, f"{tag} has the key of another call")
        self.expect(list(self.keys.values()).count(tag) == 1, f"{tag} has two keys")
        self.linger("about to send")
        if self.is_unlucky(0.15):
            refusals = [ConnectionError, NotApplied] if tag in self.lands_at else [ConnectionError, NotApplied, Fail]
            raise self.simulation.chance.choice(refusals)("refused")
        self.expect(idempotent or tag not in self.lands_at, f"{tag} was sent twice")
        delay = self.simulation.chance.uniform(0.5, 0.99) * SETTLE if self.is_unlucky(0.4) else 0
        self.lands_at.setdefault(tag, self.simulation.now + delay)
        self.linger("sent")
        if self.is_unlucky(0.2):
            raise ConnectionError("no answer")
        self.simulation.sleep(max(self.lands_at[tag] - self.simulation.now, 0))
        return tag

    def look(self, tag):
        answer = Unknown("it is down") if not self.up else Found(tag) if self.has(tag) else Absent()
        self.linger("has looked")
        if self.is_unlucky(0.3):
            self.simulation.sleep(self.simulation.chance.uniform(0, TIMEOUT))
        return answer

    def compute(self, tag):
        step = current_step()
        self.linger("computing")
        step.save(step.attempt)
        self.expect(self.saved.get(tag, 0) <= step.attempt, f"a fenced attempt of {tag} saved its state")
        self.saved[tag] = step.attempt
        self.linger("computing")
        self.expect(step.restore(int) >= step.attempt, f"a fenced attempt of {tag} overwrote the saved state")
        if self.is_unlucky(0.15):
            raise ValueError("bad luck")
        return step.attempt


def as_async_def(fn):
    @functools.wraps(fn)
    async def same(*args, **kwargs):
        return fn(*args, **kwargs)

    return same


def define(app, world, asynchronous=False):
    """The jobs by name. Each takes a tag. With `asynchronous`, every step but one is an `async def`."""
    maybe_async = as_async_def if asynchronous else lambda fn: fn
    serials = itertools.count()
    options = {"retries": 2, "wait": 0.2, "timeout": TIMEOUT}

    @app.step(**options)
    @maybe_async
    def draw(tag: str) -> tuple[str, int, int]:
        return tag, world.compute(tag), next(serials)

    @app.effect(settle=SETTLE, **options)
    @maybe_async
    def post(op: Operation, tag: str, drawn: int = 0) -> str:
        return world.request(op, tag)

    @app.effect(settle=SETTLE, **options)
    def post_blind(op: Operation, tag: str, drawn: int = 0) -> str:
        return world.request(op, tag)

    @app.effect(settle=SETTLE, idempotent=True, concurrency=1, **options)
    @maybe_async
    def put(op: Operation, tag: str, drawn: int = 0) -> str:
        return world.request(op, tag, idempotent=True)

    for effect in (post, put):
        effect.reconciler(lambda op, tag, drawn=0: world.look(tag))

    async def draw_and(effect, tag):
        """No two attempts draw alike, so a value that was computed again would change the effect's arguments."""
        own, _, drawn = await draw(tag)
        world.expect(own == tag == await effect(tag, drawn), f"{tag} got the outcome of another call")

    @app.workflow
    async def chain(tag: str) -> None:
        try:
            await draw_and(post, f"{tag}.1")
            await draw_and(post, f"{tag}.2")
        except Cancelled:
            await post(f"{tag}.undo")
            raise

    @app.workflow
    async def fan(tag: str) -> None:
        effects = [post, put, post_blind, post]
        await gather(*(draw_and(effect, f"{tag}.{i}") for i, effect in enumerate(effects)), limit=3)

    @app.workflow
    async def family(tag: str) -> None:
        await gather(chain(f"{tag}.child"), draw_and(put, f"{tag}.own"))

    @app.workflow
    async def approval(tag: str) -> None:
        await gather(wait_for_signal("go"), sleep(1), draw(f"{tag}.early"))
        await draw_and(post, f"{tag}.late")

    @app.workflow(on_interrupt="hold")
    async def careful(tag: str) -> None:
        await gather(draw_and(post, f"{tag}.1"), draw_and(put, f"{tag}.2"))

    return {job.name: job for job in (chain, fan, family, approval, careful, post, post_blind)}
