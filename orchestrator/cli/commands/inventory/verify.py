from __future__ import annotations

import os
from collections import Counter
from typing import TYPE_CHECKING, Any

import click

from orchestrator import InvalidInput, inventory
from orchestrator.cli.commands.inventory import output
from orchestrator.cli.commands.inventory.damage import damage_document
from orchestrator.cli.commands.inventory.differences import print_differences, summary
from orchestrator.cli.commands.inventory.options import inside, throttle_options
from orchestrator.cli.invocation import Invocation, command
from orchestrator.cli.parameters import DURATION
from orchestrator.cli.terminal import plain, timestamp
from orchestrator.inventory.options import Scope, Throttle
from orchestrator.ledger.states import ReportedState
from orchestrator.queries.records import document
from orchestrator.wording import counted

if TYPE_CHECKING:
    from orchestrator.inventory.verification.plan import Plan

_EARLIER_SHOWN = 50


@command("verify", example="orchestrator inventory verify /mnt/archive --for 6h --limit-rate 50M")
@click.argument("target")
@click.option("--revision", type=int, metavar="N", help="Compare with this revision in place of the last.")
@click.option("--root", metavar="DIR", help="Read this folder, such as a copy, in place of the inventory's.")
@click.option("--manifest", metavar="FILE", help="Compare the folder TARGET with a list of checksums, or a bag.")
@click.option("--hash", metavar="NAME", help="The hash of a manifest that does not name it.")
@click.option("--for", "duration", type=DURATION, help="Read the least recently verified files, for this long.")
@click.option("--path", "paths", multiple=True, metavar="SUB", help="Verify only this file or folder.")
@click.option("--exclude", multiple=True, metavar="PATTERN", help="Leave out what this gitignore pattern matches.")
@click.option("--ignore-added", is_flag=True, help="Do not report files that were not expected.")
@click.option("--ignore-missing", is_flag=True, help="Do not report files that are not there.")
@click.option("--report", metavar="FILE", help="Also write the findings to this CSV file, with both hashes.")
@throttle_options
@click.option("--fresh", is_flag=True, help="Start again, even if an earlier verification was interrupted.")
def verify(call: Invocation, report: str | None, fresh: bool, **options: Any) -> int:
    """Read every byte, and compare with the last good hashes or a manifest. Seals nothing. Exits 1 on a difference."""
    from orchestrator.inventory.verification_launcher import launch

    throttle = Throttle(options.pop("limit_rate"), options.pop("readers"))
    plan, inventories = _plan(call, **options), inventory.Inventories(call.app)
    if report is not None:
        _require_writable(report, plan.manifest)

    def on_cancel(run: str) -> None:
        call.say(f"Cancelled {run}, which was interrupted, and started anew.")

    with launch(call.app, plan, throttle, fresh=fresh, on_cancel=on_cancel) as run:
        call.interrupt_hint = "What was read is kept. To continue, run the same command again from this folder."
        if run.state == ReportedState.BLOCKED:
            run.resume()
        result = output.wait_for_result(call, run)
    earlier = _found_earlier(inventories, plan, result)
    facts = {"run": run.id, **document(result), "earlier": list(map(damage_document, earlier))}
    facts = {name: value for name, value in facts.items() if name not in ("id", "root", "changes", "suspect")}
    counts = print_differences(call, inventories.findings(result), facts)
    _conclude(call, plan, result, counts, earlier)
    if report is not None:
        inventories.report(result, report)
    return int(not result.intact)


def _plan(
    call: Invocation,
    target: str,
    revision: int | None,
    root: str | None,
    manifest: str | None,
    paths: tuple[str, ...],
    **scope: Any,
) -> Plan:
    from orchestrator.inventory.verification.plan import plan

    if manifest is None:
        owner = inventory.Inventories(call.app).get(target)
        folder, baseline, top = root, owner.id, root or owner.root
    elif root is None and revision is None:
        folder, baseline, top = target, None, target
    else:
        raise InvalidInput("--manifest goes with neither --root nor --revision", "Give the folder as TARGET.")
    paths = tuple(inside(os.path.realpath(top), path) for path in paths)
    return plan(call.ledger, folder, baseline, revision, manifest, Scope(paths=paths, **scope))


def _require_writable(report: str, manifest: str | None) -> None:
    """Refuses now what would otherwise fail after hours of reading."""
    if report == "-":
        raise InvalidInput("the report cannot go to stdout, which has the findings", "Give --report a file.")
    path = os.path.realpath(report)
    if manifest is not None and path == os.path.realpath(manifest):
        raise InvalidInput("the report would replace the manifest", "Give --report another path.")
    if os.path.isdir(path) or not os.access(path if os.path.exists(path) else os.path.dirname(path), os.W_OK):
        raise InvalidInput(f"cannot write {report}", "Give --report a file in a folder that you can write to.")


def _found_earlier(
    inventories: inventory.Inventories, plan: Plan, result: inventory.Verification
) -> list[inventory.Damage]:
    """Returns what earlier verifications found in the files for which this one had no time."""
    if not (plan.inventory and result.remaining):
        return []
    reported = {path for one in inventories.findings(result) for path in (one.path, one.previous)}
    covers = plan.part().covers
    ignored = {"added": plan.scope.ignore_added, "removed": plan.scope.ignore_missing}
    standing = (one for one in inventories.damage(plan.inventory) if not ignored.get(one.change))
    return [one for one in standing if one.path not in reported and covers(os.fsencode(one.path))]


def _conclude(
    call: Invocation, plan: Plan, result: inventory.Verification, counts: Counter[str], earlier: list[inventory.Damage]
) -> None:
    if not call.json:
        lines = [f"invalid     {plain(reason)}" for reason in result.invalid]
        lines += [
            f"{one.change:<10}  {plain(one.path)}  (found earlier, at {timestamp(one.noticed_at)})"
            for one in earlier[:_EARLIER_SHOWN]
        ]
        call.print(None, lines)
    against = f"revision {plan.revision}" if plan.manifest is None else plain(plan.manifest)
    compared = result.files if result.remaining else result.matched + counts["changed"] + counts["moved"]
    call.say(f"Compared {counted(compared, 'file')} with {against}: {summary(counts)}.")
    if result.invalid:
        call.say("The bag is not valid.")
    if result.remaining and result.oldest_verified_at:
        since = timestamp(result.oldest_verified_at)
        call.say(f"There was no time for {result.remaining:,} more. Every file has been read since {since}.")
    if earlier:
        call.say(f"Earlier checks found {len(earlier):,} more: orchestrator inventory damage {plan.inventory}")
    if counts["suspect"] and plan.own and plan.inventory:
        call.say(output.advice_on_suspects(plan.inventory))
