"""An `exec` is stored as the first release stored it, so that release's runs are found by their keys, and go on."""

import pytest

from orchestrator.shell import Command
from orchestrator.shell.submission import Request, job_for

FINGERPRINT = "1bc0206e31df4af59d20100092b27916"
ARGUMENTS = (
    '{"command":{"argv":["true"],"cwd":"/","host":"host","env":{"PATH":"/bin"},"passed":[],"check":null,"retries":0}}'
)
IDENTITY = r'["[[\"true\"], \"/\", \"host\", {}, []]", null, 0]'


@pytest.mark.parametrize(
    ("idempotent", "definition"), [(False, "orchestrator.shell/exec"), (True, "orchestrator.shell.idempotent/exec")]
)
def test_a_command_without_the_newer_options_is_stored_as_it_was_released(site, idempotent, definition):
    request = Request(Command(["true"], "/", "host", {"PATH": "/bin"}, [], None, 0), idempotent)
    job_for(site.app("orchestrator"), request).submit(**request.arguments)
    with site.ledger.read() as tx:
        assert tx.all("SELECT definition, fingerprint, arguments FROM runs") == [(definition, FINGERPRINT, ARGUMENTS)]
    assert request.identity == IDENTITY
