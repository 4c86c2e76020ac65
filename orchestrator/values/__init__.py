"""Values as the ledger keeps them: checked against annotations, stored as tagged JSON, never pickled."""

from orchestrator.values.annotations import allows_none, is_alias, signature_of
from orchestrator.values.codec import Codec, dump_untyped
from orchestrator.values.signature import Signature, fingerprint, split_arguments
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
    "is_alias",
    "parse_json",
    "readable",
    "signature_of",
    "split_arguments",
    "time_zone",
]
