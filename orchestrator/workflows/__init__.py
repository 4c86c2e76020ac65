"""Definitions, the identity of calls, and driving a workflow's coroutine. Nothing here does I/O."""
