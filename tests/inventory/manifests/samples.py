import hashlib
import os
import subprocess

from orchestrator.inventory.manifests.entries import FileRecord
from orchestrator.inventory.manifests.formats import read_manifest
from tests.support import require_program

ORDINARY = [b"a.txt", b"sub/b, (c) = d.txt", "sub/deep/жук.txt".encode(), b" lead", b"*star", b"#hash", b"-n"]
AWKWARD = [b"new\nline", b"back\\slash", b"mid\rdle", b"end\r", b"-", b"caf\xe9", b"trail ", b"100%0A%"]


def records(names, algorithm="sha256"):
    return [FileRecord(name, "file", len(name), hashlib.new(algorithm, name).digest(), 0, None) for name in names]


def digests(names, algorithm="sha256"):
    return {name: hashlib.new(algorithm, name).digest() for name in names}


def listed(manifest, root, hash=None):
    entries = read_manifest(manifest, os.fsencode(root), hash).entries_under(root)
    return {entry.path: entry.digest for entry in entries}


def reasons(bag, **differences):
    """Why the bag is invalid, if its payload has these counts of differences."""
    root = os.fsencode(bag)
    return read_manifest(bag, root).problems(root, differences, lambda: None)


def tool(program, *args, cwd):
    require_program(program)
    done = subprocess.run([program, *args], cwd=cwd, capture_output=True, stdin=subprocess.DEVNULL)
    assert done.returncode == 0, (done.stdout, done.stderr)
    return done.stdout


def saved(folder, data, name="manifest"):
    (folder / name).write_bytes(data)
    return folder / name
