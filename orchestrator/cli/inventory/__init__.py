"""`orchestrator inventory ...`"""

from orchestrator.cli.inventory import comparing, looking, scanning
from orchestrator.cli.invocation import group

__all__ = ["inventory"]

inventory = group(
    "inventory",
    "orchestrator inventory scan ~/Pictures",
    help="Hash a folder into revisions, and compare, verify, export or search those.",
)
for _command in (
    scanning.scan,
    scanning.resume,
    looking.list_,
    looking.checkpoints,
    looking.files,
    comparing.diff,
    comparing.verify,
    looking.export,
    looking.search,
    looking.forget,
):
    inventory.add_command(_command)
