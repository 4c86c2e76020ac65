import click

from orchestrator.cli.commands.inventory import catalog, damage, diff, export, lookup, scan, verify
from orchestrator.cli.invocation import common_options

inventory = click.Group(
    "inventory",
    commands=[
        *(scan.scan, scan.resume),
        *(catalog.list_, catalog.revisions, catalog.checkpoints, catalog.files, catalog.search, catalog.forget),
        *(diff.diff, verify.verify),
        *(damage.damage, damage.accept, damage.history),
        *(lookup.find, lookup.duplicates),
        export.export,
    ],
    params=common_options(),
    help="Hash a folder into revisions, and compare, verify, export or search those.",
    epilog="\b\nExample:\n  orchestrator inventory scan ~/Pictures",
)
