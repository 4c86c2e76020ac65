"""The entry point for process managers: `python worker.py --app MODULE` is `orchestrator worker --app MODULE`."""

import sys

from orchestrator.cli import main

if __name__ == "__main__":
    main(["worker", *sys.argv[1:]])
