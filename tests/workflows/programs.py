"""Random workflows in which many calls are equal, and edits of them.

Each call has a `site`, a unique number that the engine ignores. A test uses it to check that the call got its own
outcome.
"""

import copy
import itertools
from dataclasses import dataclass, field

from orchestrator import StepFailed, gather, new_id, now, wait_for_signal

KINDS = ["read"] * 4 + ["pay"] * 4 + ["check"] * 2 + ["now", "new_id", "signal", "child"]


@dataclass
class Call:
    site: int
    kind: str
    argument: str
    label: str | None = None


@dataclass
class Gather:
    branches: list
    limit: int | None
    options: dict


@dataclass
class Try:
    call: Call
    handler: list
    reraises: bool


@dataclass
class Program:
    main: list
    children: dict = field(default_factory=dict)


class Generator:
    def __init__(self, rng):
        self.rng = rng
        self._sites = itertools.count()

    def call(self, kinds=KINDS, arguments="ab"):
        site, kind = next(self._sites), self.rng.choice(kinds)
        label = "same" if kind in ("read", "pay") and arguments == "ab" and self.rng.random() < 0.1 else None
        return Call(site, kind, f"only {site}" if kind in ("check", "audit") else self.rng.choice(arguments), label)

    def block(self, depth, kinds=KINDS):
        return [self.statement(depth, kinds) for _ in range(self.rng.randint(1, 3))]

    def statement(self, depth, kinds):
        roll = self.rng.random()
        if depth and roll < 0.35:
            return self.gather(depth, kinds)
        if roll > 0.9:
            # A handler's call must differ from the branch's later calls, or the engine could not tell them apart.
            handler = [self.call(["read", "pay"], [f"undo {next(self._sites) % 2}"])]
            return Try(self.call(["check"]), handler, reraises=self.rng.random() < 0.6)
        return self.call(kinds)

    def gather(self, depth, kinds):
        count = self.rng.randint(2, 4)
        if self.rng.random() < 0.6:  # one function for each of several items, as people write it
            body = self.block(depth - 1, kinds)
            head = self.rng.random() < 0.7
            branches = [[self.call(["check"])] * head + self.with_new_sites(body) for _ in range(count)]
        else:
            branches = [self.block(depth - 1, kinds) for _ in range(count)]
        options = self.rng.choice([{}, {"keep_going": True}, {"keep_going": True}, {"return_exceptions": True}])
        return Gather(branches, self.rng.choice([None, 1, 2, 2]), options)

    def with_new_sites(self, block):
        block = copy.deepcopy(block)
        for call in calls_in(block):
            call.site = next(self._sites)
            call.argument = f"only {call.site}" if call.kind == "check" else call.argument
        return block

    def program(self):
        childless = [kind for kind in KINDS if kind != "child"]
        main = [self.call(), self.gather(2, KINDS), *self.block(1)]
        return Program(main, {name: self.block(1, childless) for name in "ab"})

    def edit(self, program):
        """Applies a random edit that the manual calls safe. Returns the new program and the edit's name."""
        program = copy.deepcopy(program)
        blocks = list(blocks_in(program.main))
        gathers = [each for block in blocks for each in block if isinstance(each, Gather)]
        block, chosen = self.rng.choice(blocks), self.rng.choice(gathers)
        name = self.rng.choice(["add", "add to all", "remove", "limit", "append", "shuffle", "add a gather"])
        if name == "add":
            block.insert(self.rng.randint(0, len(block)), self.call(["audit"]))
        elif name == "add to all":
            for branch in chosen.branches:
                branch.insert(0, self.call(["audit"]))
        elif name == "add a gather":
            block.insert(0, Gather([[self.call(["audit"])], [self.call(["audit"])]], None, {}))
        elif name == "remove":  # all calls of one kind, or one that was left would look like changed arguments
            for each in blocks:
                each[:] = [call for call in each if getattr(call, "kind", None) != "new_id"]
        elif name == "limit":
            chosen.limit = self.rng.choice([None, 1, 2, 3])
        elif name == "append":
            chosen.branches.append([self.call(["audit"])])
        elif all(branch and getattr(branch[0], "kind", None) == "check" for branch in chosen.branches):
            self.rng.shuffle(chosen.branches)
        return program, name


def blocks_in(block):
    yield block
    for statement in block:
        for branch in statement.branches if isinstance(statement, Gather) else ():
            yield from blocks_in(branch)


def calls_in(block):
    for statement in (statement for each in blocks_in(block) for statement in each):
        if isinstance(statement, Try):
            yield from (statement.call, *statement.handler)
        elif isinstance(statement, Call):
            yield statement


async def execute(block, jobs, got):
    """Fills `got` with each site's outcome."""
    for statement in block:
        if isinstance(statement, Gather):
            branches = (execute(branch, jobs, got) for branch in statement.branches)
            await gather(*branches, limit=statement.limit, **statement.options)
        elif isinstance(statement, Try):
            try:
                await execute([statement.call], jobs, got)
            except StepFailed:
                await execute(statement.handler, jobs, got)
                if statement.reraises:
                    raise
        else:
            got[str(statement.site)] = await made(statement, jobs)


def made(statement, jobs):
    waits = {"now": now, "new_id": new_id, "signal": lambda: wait_for_signal("go", timeout=3)}
    call = waits[statement.kind]() if statement.kind in waits else jobs[statement.kind](statement.argument)
    call.details = {**call.details, "site": statement.site}
    return call if statement.label is None else call.named(statement.label)
