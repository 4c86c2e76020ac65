"""Format 1, where the migrations begin. It has nothing to run, because a new ledger is made in the current format."""

revision = "1"
down_revision = None
