"""A worker: its boot, its generation, its upkeep and its end."""
