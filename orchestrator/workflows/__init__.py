"""Job definitions, and the deterministic execution and replay of a workflow's code. Nothing here does I/O."""
