"""The SQL of inventories: `scans` for the small tables, and `entries`, `differences` and `texts` for the large ones."""
