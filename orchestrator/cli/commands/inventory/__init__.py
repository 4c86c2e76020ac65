import click

from orchestrator.cli.commands.inventory import catalog, compare, export, scan
from orchestrator.cli.invocation import common_options

inventory = click.Group(
    "inventory",
    commands=[
        *(scan.scan, scan.resume),
        *(catalog.list_, catalog.checkpoints, catalog.files, catalog.search, catalog.forget),
        *(compare.diff, compare.verify),
        export.export,
    ],
    params=common_options(),
    help="Hash a folder into revisions, and compare, verify, export or search those.",
    epilog="\b\nExample:\n  orchestrator inventory scan ~/Pictures",
)
