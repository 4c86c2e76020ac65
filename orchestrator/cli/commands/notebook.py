import textwrap
from collections.abc import Iterator

import click

from orchestrator.agent import history
from orchestrator.cli.invocation import Invocation, command
from orchestrator.cli.terminal import plain


@command("notebook", example="orchestrator notebook default")
@click.argument("name")
def notebook(call: Invocation, name: str) -> None:
    """Show the open entries on a chat's current branch, and what each is based on."""
    entries = history.notebook(call.app, name)

    def lines() -> Iterator[str]:
        for entry in entries:
            support = {"person": f'you wrote "{entry.quote}"', "hypothesis": "hypothesis"}
            yield plain(f"{entry.id}  {entry.kind}  ({support.get(entry.basis, f'{entry.basis} {entry.ref}')})")
            yield textwrap.indent(plain(entry.text, lines=True), "    ")

    call.print(entries, lines(), if_empty="The notebook has no open entries.")
