"""A script that uses one ledger before a fork, and then in both the parent and the child."""

import os
import sys

from orchestrator import App

app = App("test")


@app.step
def one(n):
    return n


if __name__ == "__main__":
    one.submit(0)
    read, write = os.pipe()
    if os.fork() == 0:
        one.submit(1)
        os.close(write)
        os.read(read, 1)  # Waits until the parent has exited and closed its connections.
        assert one.run(2) == 2
        print("child done")
        sys.exit()
    one.submit(3)
