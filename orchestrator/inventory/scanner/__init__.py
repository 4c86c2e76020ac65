"""The work of a scan: listing and hashing the folder, sealing a revision, and extracting text."""
