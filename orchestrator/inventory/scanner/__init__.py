"""One attempt at a scan: holding it, listing and hashing the folder, sealing, and interpreting."""
