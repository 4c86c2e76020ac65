"""A worker's life: its boot, its heartbeat, its periodic work and its shutdown."""
