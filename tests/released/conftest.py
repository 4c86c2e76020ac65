import contextlib

import pytest

from tests.support import Site


@pytest.fixture(params=["sqlite", "postgresql"])
def empty_site(request, tmp_path):
    """A site on each database that has no ledger yet, not even its tables."""
    with contextlib.ExitStack() as stack:
        database = None
        if request.param == "postgresql":
            postgres = request.getfixturevalue("postgres")
            name = postgres.new_database()
            stack.callback(postgres.execute, f"DROP DATABASE {name} WITH (FORCE)")
            database = postgres.url(name)
        yield stack.enter_context(contextlib.closing(Site(tmp_path / "kept", database)))
