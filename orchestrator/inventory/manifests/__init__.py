"""Other tools' manifests: GNU and BSD sums, hashdeep and BagIt. The writers are in `writers`."""

from orchestrator.inventory.manifests.entries import ManifestEntry
from orchestrator.inventory.manifests.reader import Manifest, read_manifest
from orchestrator.inventory.manifests.writers import FileRecord

__all__ = ["FileRecord", "Manifest", "ManifestEntry", "read_manifest"]
