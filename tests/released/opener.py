"""For each word of each line on stdin, a child process opens the ledger. It prints their exit codes on one line.

The word says where the child kills itself: after its migration's Nth statement, before its "commit", or "never".
The children are forked, so that the imports are paid for once.
"""

import gc
import importlib
import itertools
import os
import signal
import sys

import sqlalchemy

from orchestrator.ledger import open_ledger


def open_and_die_at(point):
    statements = itertools.count(1)

    def reach(here):
        if here == point:
            os.kill(os.getpid(), signal.SIGKILL)

    sqlalchemy.event.listen(sqlalchemy.Engine, "after_cursor_execute", lambda *_: reach(str(next(statements))))
    sqlalchemy.event.listen(sqlalchemy.Engine, "commit", lambda _: reach("commit"))
    open_ledger()


def fork(point):
    if not (child := os.fork()):
        open_and_die_at(point)
        os._exit(0)
    return child


if __name__ == "__main__":
    importlib.import_module("alembic.command")
    if "ORCHESTRATOR_DATABASE" in os.environ:
        importlib.import_module("orchestrator.storage.postgres")
    gc.freeze()
    for line in sys.stdin:
        children = [fork(point) for point in line.split()]
        print(*(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) for child in children), flush=True)
