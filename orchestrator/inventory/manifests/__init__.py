"""Reads and writes the file lists of other tools. Each format is a module in `formats`."""
