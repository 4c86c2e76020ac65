"""Reads and writes the file lists of other tools. Each format is a module in `formats`."""

from orchestrator.inventory.manifests.entries import DIGEST_BYTES, FileRecord
from orchestrator.inventory.manifests.formats import STREAM_WRITERS, read_manifest
from orchestrator.inventory.manifests.manifest import Manifest

__all__ = ["DIGEST_BYTES", "STREAM_WRITERS", "FileRecord", "Manifest", "read_manifest"]
