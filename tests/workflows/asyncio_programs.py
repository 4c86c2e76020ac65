"""Random workflows that also use tasks, timeouts, locks, queues, races and cancellation."""

import asyncio
import contextlib
from dataclasses import dataclass

import anyio

from orchestrator import StepFailed, first, gather
from tests.workflows import programs
from tests.workflows.programs import KINDS, Call, Gather, Try


@dataclass
class Construct:
    name: str  # of the method of `Execution` that runs it
    blocks: list
    setting: object = None


class Generator(programs.Generator):
    holds_lock = False

    def statement(self, depth, kinds):
        if not depth or self.rng.random() < 0.4:
            return super().statement(depth, kinds)
        name = self.rng.choice(["tasks"] * 3 + ["timeout"] * 3 + ["locked", "queue", "race", "background", "sleep"])
        choose, block = self.rng.choice, lambda kinds=kinds: self.block(depth - 1, kinds)
        if name == "tasks":
            body = block()
            blocks = [choose([self.with_new_sites(body), block()]) for _ in range(self.rng.randint(2, 3))]
            return Construct(name, blocks, choose(["gather", "TaskGroup", "anyio", "as_completed", "wait"]))
        if name == "timeout":
            setting = (choose(["timeout", "wait_for", "anyio"]), choose([0.05, 0.3, 2]), self.rng.random() < 0.85)
            return Construct(name, [block()], setting)
        if name == "locked" and not self.holds_lock:
            self.holds_lock = True
            inside, self.holds_lock = block(), False
            return Construct(name, [inside], choose(["lock", "semaphore"]))
        if name == "race":  # a signal that a loser takes is put back, so only the winner may count it as received
            silent = [kind for kind in kinds if kind != "signal"]
            waits = [self.call(["signal"]) for _ in range(choose([0, 2]) if "signal" in kinds else 0)]
            return Construct(name, [block(silent), block(silent)], waits)
        if name in ("queue", "background"):
            return Construct(name, [block(), block()], self.rng.random() < 0.5)
        return Construct("sleep", [], choose([0, 0.1]))

    def with_new_sites(self, block):
        return [self._renewed(statement) for statement in block]

    def _renewed(self, statement):
        if isinstance(statement, Construct):
            setting = self.with_new_sites(statement.setting) if statement.name == "race" else statement.setting
            return Construct(statement.name, [self.with_new_sites(each) for each in statement.blocks], setting)
        if isinstance(statement, Gather):
            return Gather(
                [self.with_new_sites(each) for each in statement.branches], statement.limit, statement.options
            )
        return super().with_new_sites([statement])[0]

    def program(self):
        childless = [kind for kind in KINDS if kind != "child"]
        main = [self.call(), *self.block(3), *self.block(2)]
        return programs.Program(main, {name: self.block(1, childless) for name in "ab"})


class Execution:
    """One replay. `path` is a digest of all that it has seen so far, which each call carries."""

    def __init__(self, jobs):
        self.jobs, self.got, self.path = jobs, {}, 0
        self.locks = {"lock": asyncio.Lock(), "semaphore": asyncio.Semaphore(2)}

    def see(self, *event):
        self.path = hash((self.path, asyncio.get_running_loop().time(), *map(str, event)))

    def made(self, statement):
        call = programs.made(statement, self.jobs)
        call.details["path"] = self.path
        return call

    def keep(self, statement, value):
        self.got[str(statement.site)] = value
        self.see(statement.site, value)

    async def block(self, block):
        for statement in block:
            if isinstance(statement, Call):
                try:
                    self.keep(statement, await self.made(statement))
                except (Exception, asyncio.CancelledError) as error:
                    self.see(statement.site, type(error).__name__)
                    raise
            elif isinstance(statement, Gather):
                await gather(*map(self.block, statement.branches), limit=statement.limit, **statement.options)
            elif isinstance(statement, Try):
                await self.attempt(statement)
            else:
                await getattr(self, statement.name)(statement.setting, *statement.blocks)

    async def attempt(self, statement):
        try:
            await self.block([statement.call])
        except StepFailed:
            await self.block(statement.handler)
            if statement.reraises:
                raise

    async def tasks(self, how, *blocks):
        if how == "gather":
            await asyncio.gather(*map(self.block, blocks))
        elif how == "TaskGroup":
            async with asyncio.TaskGroup() as group:
                for block in blocks:
                    group.create_task(self.block(block))
        elif how == "anyio":
            async with anyio.create_task_group() as group:
                for block in blocks:
                    group.start_soon(self.block, block)
        elif how == "as_completed":
            for each in asyncio.as_completed([self.block(block) for block in blocks]):
                await each
        else:
            tasks = [asyncio.create_task(self.block(block)) for block in blocks]
            done, pending = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            for task in pending:
                task.cancel()
            for task in done:
                task.result()

    async def timeout(self, setting, block):
        how, seconds, is_handled = setting
        seconds = seconds if is_handled else seconds * 20  # or else `resume` would seldom get past it
        with contextlib.suppress(*[TimeoutError] * is_handled):
            if how == "wait_for":
                await asyncio.wait_for(self.block(block), seconds)
            elif how == "anyio":
                with anyio.fail_after(seconds):
                    await self.block(block)
            else:
                async with asyncio.timeout(seconds):
                    await self.block(block)

    async def locked(self, name, block):
        async with self.locks[name]:
            await self.block(block)

    async def queue(self, is_bounded, produced, consumed):
        queue = asyncio.Queue(int(is_bounded))

        async def produce():
            for index, statement in enumerate(produced):
                await self.block([statement])
                await queue.put(index)

        async def consume():
            for index in range(len(produced)):
                assert await queue.get() == index
                await self.block(consumed[index : index + 1])

        async with asyncio.TaskGroup() as group:
            group.create_task(consume())
            await produce()

    async def race(self, waits, *blocks):
        index, value = await first(*map(self.made, waits), *map(self.block, blocks))
        self.see("won", index)
        if index < len(waits):
            self.keep(waits[index], value)

    async def background(self, is_cancelled, behind, meanwhile):
        task = asyncio.create_task(self.block(behind))
        await self.block(meanwhile)
        if is_cancelled:
            task.cancel()

    async def sleep(self, seconds):
        await asyncio.sleep(seconds)
        self.see("slept")
