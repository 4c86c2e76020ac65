"""Puts a line of `exec --each` in the place of `{}`, and makes sure that no shell takes it for code."""

from __future__ import annotations

import dataclasses
import itertools
import os
import re
from collections.abc import Iterator, Sequence

from orchestrator.errors import InvalidInput
from orchestrator.shell.command import PLACEHOLDER, Command
from orchestrator.wording import shown

LINE_VARIABLE = "ORCHESTRATOR_LINE"

_SHELLS = {"sh", "ash", "bash", "csh", "dash", "fish", "ksh", "mksh", "tcsh", "zsh"}
_SHELL_SYNTAX = re.compile(r"[^\w@%+=:,./\x80-\U0010ffff-]")


def filled(template: Command, line: str) -> Command:
    """Returns the command for one line. If no argument has `{}`, the line is added as the last one, as by xargs."""
    has_place = any(PLACEHOLDER in word for word in template.argv)
    return dataclasses.replace(
        template,
        argv=[word.replace(PLACEHOLDER, line) for word in template.argv] if has_place else [*template.argv, line],
        check=template.check and template.check.replace(PLACEHOLDER, line),
        env={**template.env, LINE_VARIABLE: line},
    )


def refuse_lines_as_code(template: Command, lines: Sequence[str]) -> None:
    """Allows `{}` inside a shell's script only if every line is one plain word, however the script quotes it."""
    # A script that is only `{}` asks for each line to be run as a shell command.
    scripts = {
        f"the script of {shell} -c": script for shell, script in _scripts(template.argv) if script != PLACEHOLDER
    }
    for place, script in {**scripts, "--check": template.check or ""}.items():
        if PLACEHOLDER in script and (line := next(filter(_SHELL_SYNTAX.search, lines), None)):
            raise InvalidInput(
                f"{{}} is in {place}, where a shell would read this line as code: {shown(line)[:200]}",
                f'Write "${LINE_VARIABLE}" there, with its double quotes, in place of {{}}.',
                code="line_in_script",
            )


def _scripts(argv: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Yields each shell with its script. The shell need not come first, as in `nice bash -ec SCRIPT`."""
    for index, word in enumerate(argv):
        if (shell := os.path.basename(word)) in _SHELLS:
            rest = itertools.dropwhile(lambda each: not re.fullmatch("-[a-zA-Z]*c[a-zA-Z]*", each), argv[index:])
            for before, each in itertools.pairwise(rest):
                if not each.startswith(("-", "+")) and not re.fullmatch(r"[-+]\w*[oO]", before):  # as in `-o pipefail`
                    yield shell, each
                    break
