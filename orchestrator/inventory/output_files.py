"""Opens the file that an export or a report is written to."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from orchestrator import system
from orchestrator.errors import InvalidInput
from orchestrator.inventory.scanner.hasher import reason
from orchestrator.inventory.targets import Target, real_path


@contextmanager
def writing(output: Target | BinaryIO, flag: str) -> Iterator[BinaryIO]:
    """An existing file is replaced only if the block succeeds. An error's advice names the `flag`."""
    if not isinstance(output, str | os.PathLike):
        yield output
        return
    path = Path(os.fsdecode(real_path(output)))
    draft = path.with_name(f".orchestrator-{os.getpid()}.partial") if path.name else path
    with explaining_errors(output, flag):
        # A device or a pipe is written to, and never replaced.
        if os.path.exists(output) and not path.is_file():
            with Path(output).open("wb") as out:
                yield out
            return
        try:
            with draft.open("wb") as out:
                yield out
                out.flush()
                system.flush(out.fileno())
            draft.replace(path)
            system.sync_name(path)
        finally:
            draft.unlink(missing_ok=True)


@contextmanager
def explaining_errors(output: Target, flag: str) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InvalidInput(f"cannot write {output}: {reason(error)}", f"Give {flag} another path.") from None
