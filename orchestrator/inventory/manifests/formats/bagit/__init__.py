"""Reads, validates and writes BagIt bags, by RFC 8493 and by the drafts 0.93 to 0.97 before it."""
