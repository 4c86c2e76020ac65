"""The upper limit for any engine on SQLite: one synced commit of one small row for each step."""

import sqlite3

from benchmarks.subjects.protocol import main, timed, wal_file


def in_turn(runs: int, steps: int) -> dict[str, float]:
    database = sqlite3.connect(wal_file("bare.db"), isolation_level=None)
    database.executescript("PRAGMA synchronous=FULL; PRAGMA fullfsync=ON; CREATE TABLE steps (outcome INTEGER)")

    def chain(steps: int) -> int:
        return sum(database.execute("INSERT INTO steps VALUES (?)", [number]).rowcount for number in range(steps))

    return timed(lambda runs, steps: [chain(steps) for _ in range(runs)], runs, steps)


if __name__ == "__main__":
    main(in_turn)
