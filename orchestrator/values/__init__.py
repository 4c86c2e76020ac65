"""Checks arguments and results against their annotations, and stores them as tagged JSON. Nothing is pickled."""

from orchestrator.values.annotations import allows_none, is_alias, signature_of
from orchestrator.values.codec import Codec, dump_untyped
from orchestrator.values.signature import Signature, fingerprint, split_arguments
from orchestrator.values.tagged import MAX_BYTES, readable
from orchestrator.values.user_json import parse_json
from orchestrator.values.zones import time_zone

__all__ = [
    "MAX_BYTES",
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
