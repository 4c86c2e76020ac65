"""An effect that writes a file atomically, and never overwrites a change that someone else has made.

orchestrator run write_file path=report.txt content=hello --app examples/effects/atomic_file.py
"""

import errno
import fcntl
import hashlib
import os
from pathlib import Path

from orchestrator import Absent, App, Fail, Found, NotApplied, Operation, Unknown

app = App("files")


def digest_of(path: Path) -> str | None:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except FileNotFoundError:
        return None


def flush(fd: int) -> None:
    """On macOS, `fsync` alone leaves the bytes in the drive's cache."""
    os.fsync(fd)
    if hasattr(fcntl, "F_FULLFSYNC"):
        try:
            fcntl.fcntl(fd, fcntl.F_FULLFSYNC)
        except OSError as error:
            if error.errno not in (errno.ENOTSUP, errno.ENOTTY, errno.EINVAL):  # network drives do not support it
                raise


# No settle time is needed, because a local write cannot arrive after its process has died.
@app.effect(retries=2, settle=0)
def write_file(op: Operation, path: Path, content: bytes, replaces: str | None = None) -> str:
    """Returns the content's SHA-256. `replaces` is the SHA-256 of the existing file, if there is one."""
    if digest_of(path) != replaces:
        raise Fail(f"{path} does not have the expected content")
    draft = path.with_name(f".{op.key}.draft")  # a later attempt overwrites it, so no draft is left behind
    try:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            flush(file.fileno())
        if replaces is not None:
            draft.chmod(path.stat().st_mode)
        draft.replace(path)
    except OSError as error:
        draft.unlink(missing_ok=True)
        raise NotApplied(str(error)) from error
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        flush(folder)
    finally:
        os.close(folder)
    return hashlib.sha256(content).hexdigest()


@write_file.reconciler
def find_file(op: Operation, path: Path, content: bytes, replaces: str | None = None) -> Found[str] | Absent | Unknown:
    if not path.parent.is_dir():
        return Unknown(f"{path.parent} is missing; it may be unmounted")
    present, wanted = digest_of(path), hashlib.sha256(content).hexdigest()
    if present == wanted:
        return Found(wanted)
    return Absent() if present == replaces else Unknown(f"someone else has changed {path}")
