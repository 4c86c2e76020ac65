"""Hides psycopg from a process that has this folder on its path, as if the `postgres` extra were not installed."""

raise ModuleNotFoundError("psycopg is hidden from tests that do not use the `postgres` fixture", name="psycopg")
