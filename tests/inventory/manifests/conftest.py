import os

import pytest

from tests.inventory.manifests.samples import AWKWARD, ORDINARY


@pytest.fixture
def folder_of(tmp_path):
    """Makes a folder of these files, each holding its own name, and returns it with the names that it could hold."""

    def make(names=ORDINARY + AWKWARD, at="photos"):
        folder, made = tmp_path / at, []
        for name in names:
            path = folder / os.fsdecode(name)
            path.parent.mkdir(parents=True, exist_ok=True)
            try:
                path.write_bytes(name)
            except OSError:  # macOS refuses a name that is not UTF-8.
                continue
            made.append(name)
        return folder, sorted(made)

    return make
