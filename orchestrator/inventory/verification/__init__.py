"""Reads a folder and compares it, file by file, with its last good hashes or with a manifest."""
