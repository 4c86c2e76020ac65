"""Values as the ledger keeps them: checked against annotations, stored as tagged JSON, never pickled."""

from orchestrator.values.annotations import allows_none, signature_of
from orchestrator.values.codec import Codec, dump_untyped
from orchestrator.values.signature import Signature, fingerprint
from orchestrator.values.tagged import MAX_BYTES, MAX_DEPTH, readable
from orchestrator.values.typed_in import parse_json
from orchestrator.values.zones import time_zone

__all__ = [
    "MAX_BYTES",
    "MAX_DEPTH",
    "Codec",
    "Signature",
    "allows_none",
    "dump_untyped",
    "fingerprint",
    "parse_json",
    "readable",
    "signature_of",
    "time_zone",
]
