"""The tables of the first migration. They are released, so a change goes into a new one."""
