"""Measures inventories beside rhash, hashdeep, rclone and bagit, and prints Markdown tables of medians.

    python benchmarks/inventories.py --data /var/tmp/trees                   # every row; the trees take about 20 GB
    python benchmarks/inventories.py --data /var/tmp/trees --rows small resume --repeats 5
    python benchmarks/inventories.py --data /tmp/trees --small 500 --many 2000 --large-mib 4 --resume-files 40

Times are of whole processes, on files that are in the page cache. The tools take turns within each repeat. Each of
our scans starts with an empty ledger. A peer that is not installed is left out. Linux only.
"""

import argparse
import json
import os
import random
import resource
import shutil
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from importlib.util import find_spec
from pathlib import Path

from orchestrator import App

CORES = len(os.sched_getaffinity(0))
MIB = 2**20
COLD_BLOCKS = 16 * MIB // 512
ROWS = ("small", "many", "large", "stat", "resume", "scale")

# bagit has no command that only hashes: making a bag moves the files. This is the function with which it hashes them.
BAGIT = """import bagit, os, sys
os.chdir(sys.argv[2])
bagit.make_manifests(sys.argv[1], int(sys.argv[3]), algorithms=["sha256"])"""


def tree(data: Path, files: int, size: int | None) -> Path:
    """Makes or reuses a tree with 1,000 files in each folder. With no `size`, each file has up to 4 KiB."""
    root = data / f"{files}x{size or 'small'}"
    finished = root.with_suffix(".done")
    if not finished.exists():
        print(f"making {root}", file=sys.stderr)
        rng = random.Random(files)
        noise = rng.randbytes(MIB)
        for number in range(files):
            folder = root / f"d{number // 1000:04}"
            if number % 1000 == 0:
                folder.mkdir(parents=True, exist_ok=True)
            path, left = folder / f"file{number:07}.dat", size or rng.randrange(8, 4096)
            with path.open("wb") as file:
                left -= file.write(number.to_bytes(8))
                while left > 0:
                    left -= file.write(noise[:left])
            # `--verify stat` does not trust a file that was written just before it was read.
            os.utime(path, (1_700_000_000, 1_700_000_000))
        os.sync()
        finished.touch()
    return root


def cached(root: Path) -> Path:
    """Reads the tree until that no longer touches the disk. A virtual machine may drop idle pages within a minute."""
    for _ in range(12):
        before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_inblock
        command = "find . -type f -print0 | xargs -0 -P 8 cat"
        subprocess.run(command, shell=True, cwd=root, stdout=subprocess.DEVNULL, check=True)
        if resource.getrusage(resource.RUSAGE_CHILDREN).ru_inblock - before < COLD_BLOCKS:
            return root
    print(f"{root} does not stay in the page cache, so its times include the disk's", file=sys.stderr)
    return root


def one_folder(data: Path, files: int) -> Path:
    """Makes or reuses one large folder. It uses hard links, because only the number of names matters."""
    root = data / f"{files}xflat"
    if not root.with_suffix(".done").exists():
        shutil.rmtree(root, ignore_errors=True)
        root.mkdir()
        for number in range(files):
            if number % 10_000:
                os.link(root / f"file{number - 1:07}.dat", root / f"file{number:07}.dat")
            else:
                (root / f"file{number:07}.dat").write_bytes(number.to_bytes(8))
        root.with_suffix(".done").touch()
    return root


def ours(home: Path, *arguments: object) -> list[str]:
    return [sys.executable, "-m", "orchestrator", "--home", str(home), *map(str, arguments)]


def timed(command: list[str], cwd: Path | None = None) -> tuple[float, bytes]:
    with tempfile.TemporaryFile() as out:
        began = time.perf_counter()
        done = subprocess.run(command, cwd=cwd, stdout=out, stderr=subprocess.PIPE)
        seconds = time.perf_counter() - began
        if done.returncode:
            sys.exit(f"{command} exited {done.returncode}: {done.stderr.decode()}")
        out.seek(0)
        return seconds, out.read()


def scan(home: Path, root: Path, *flags: str) -> tuple[float, dict]:
    seconds, out = timed(ours(home, "inventory", "scan", cached(root), "--json", *flags))
    return seconds, json.loads(out)


@contextmanager
def new_home(data: Path) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(dir=data) as folder:
        timed(ours(Path(folder), "inventory", "list"))
        yield Path(folder)


def peers(root: Path, files: int, scratch: Path) -> dict[str, list[str]]:
    each = max(1, min(2000, files // (4 * CORES)))
    commands = {
        "rhash": ["sh", "-c", f"find . -type f -print0 | xargs -0 -P {CORES} -n {each} rhash --sha256"],
        "hashdeep": ["hashdeep", "-c", "sha256", "-j", str(CORES), "-l", "-r", "."],
        "rclone": ["rclone", "hashsum", "sha256", "--config", os.devnull, "--checkers", str(max(8, CORES)), "."],
    }
    found = {name: command for name, command in commands.items() if shutil.which(name)}
    if find_spec("bagit"):
        found["bagit"] = [sys.executable, "-c", BAGIT, str(root), str(scratch), str(CORES)]
    return found


def first_scan(options: argparse.Namespace, files: int, size: int | None) -> str:
    root, times = tree(options.data, files, size), defaultdict(list)
    for _ in range(options.repeats):
        with new_home(options.data) as home:
            seconds, result = scan(home, root)
            assert result["files"] == files and result["bytes_read"] == result["bytes"], result
            times["ours"].append(seconds)
            for name, command in peers(root, files, home).items():
                if name in options.peers:
                    times[name].append(timed(command, cached(root))[0])
    median = {name: statistics.median(values) for name, values in times.items()}
    cells = [
        f"{median[name]:.2f} s" if name in median else "-" for name in ("ours", "rhash", "hashdeep", "rclone", "bagit")
    ]
    ratio = f"{median['ours'] / median['rhash']:.2f}" if "rhash" in median else "-"
    return row(f"{files:,} files of {f'{size // MIB:,} MiB' if size else 'up to 4 KiB'}", *cells, ratio)


def stat_rescan(options: argparse.Namespace) -> list[str]:
    root, first, again = tree(options.data, options.many, None), [], []
    for _ in range(options.repeats):
        with new_home(options.data) as home:
            first.append(scan(home, root)[0])
            seconds, result = scan(home, root, "--verify", "stat")
            assert result["bytes_read"] == 0, result
            again.append(seconds)
    return [against(f"`--verify stat` on {options.many:,} unchanged files, against the first scan", again, first)]


def resume(options: argparse.Namespace) -> list[str]:
    """The scan is killed while it reads a huge sparse file that sorts after the first nine tenths."""
    files, times = options.resume_files, defaultdict(list)
    root = tree(options.data, files, 16 * MIB)
    had = files * 9 // 10
    for _ in range(options.repeats):
        with new_home(options.data) as home:
            seconds, whole = scan(home, root)
            times["fresh"].append(seconds)
        for mode in ("stat", "bytes"):
            with new_home(options.data) as home:
                _interrupt_after(home, root, had)
                seconds, result = scan(home, root, "--verify", mode)
                assert result["resumed_from"] and result["digest"] == whole["digest"], result
                assert result["bytes_read"] == (files - had * (mode == "stat")) * 16 * MIB, result
                times[mode].append(seconds)
    work = f"Resume from {had} of {files} files of 16 MiB with `--verify {{}}`, against a fresh scan"
    return [against(work.format(mode), times[mode], times["fresh"]) for mode in ("stat", "bytes")]


def _interrupt_after(home: Path, root: Path, had: int) -> None:
    last = sorted(root.glob("*/*.dat"))[had - 1]
    huge_files = [last.with_name(f"{last.name}.{core}") for core in range(CORES)]
    try:
        for huge_file in huge_files:
            with huge_file.open("wb") as file:
                file.truncate(2**40)
        with subprocess.Popen(ours(home, "inventory", "scan", root), stderr=subprocess.DEVNULL) as process:
            try:
                while _hashed(home, root) < had:
                    assert process.poll() is None, "the scan ended before it could be killed"
            finally:
                process.kill()
    finally:
        for huge_file in huge_files:
            huge_file.unlink(missing_ok=True)


def _hashed(home: Path, root: Path) -> int:
    listed = json.loads(
        subprocess.run(ours(home, "inventory", "checkpoints", root, "--json"), capture_output=True).stdout
    )
    return listed[-1]["files"] if isinstance(listed, list) and listed else 0


def scale(options: argparse.Namespace) -> list[str]:
    root, figures = tree(options.data, options.many, None), defaultdict(list)
    for _ in range(options.repeats):
        cached(root)
        with new_home(options.data) as home:
            figures["Memory: first scan"].append(peak_memory(ours(home, "inventory", "scan", root)))
            before = ledger_bytes(home)
            figures["Memory: second scan"].append(peak_memory(ours(home, "inventory", "scan", root)))
            figures["size"].append(before / 1e6)
            figures["growth"].append(100 * (ledger_bytes(home) / before - 1))
            figures["Memory: export"].append(peak_memory(ours(home, "inventory", "export", root)))
            with _every_file_moved(root):
                command = ours(home, "inventory", "scan", root)
                figures["Memory: scan after every file has moved"].append(peak_memory(command))
            figures["Memory: diff of that"].append(peak_memory(ours(home, "inventory", "diff", root, "--json"), 1))
        with new_home(options.data) as home:
            command = ours(home, "inventory", "scan", one_folder(options.data, options.many))
            figures["Memory: first scan with all files in one folder"].append(peak_memory(command))
        with new_home(options.data) as home:
            waits = submit_while_scanning(home, cached(root))
            figures["typical"].append(1000 * statistics.median(waits))
            figures["worst"].append(1000 * max(waits))
    median = {name: statistics.median(values) for name, values in figures.items()}
    return [
        *(row(f"{name}, all processes", f"{value:.0f} MB") for name, value in median.items() if "Memory" in name),
        row("Ledger after the first revision", f"{median['size']:.1f} MB"),
        row("Growth by a second revision, nothing changed", f"{median['growth']:.2f}%"),
        row(
            "`submit` from another process during a scan",
            f"{median['typical']:.1f} ms, at worst {median['worst']:.0f} ms",
        ),
    ]


@contextmanager
def _every_file_moved(root: Path) -> Iterator[None]:
    folders = list(root.iterdir())
    try:
        for folder in folders:
            folder.rename(folder.with_suffix(".moved"))
        yield
    finally:
        for folder in root.glob("*.moved"):
            folder.rename(folder.with_suffix(""))


def peak_memory(command: list[str], code: int = 0) -> float:
    """The highest sum, in MB, of the resident peaks of a process and its live children. Shared pages count in each."""
    peak = 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, _resident(process.pid))
            time.sleep(0.02)
    assert process.returncode == code, command
    return peak / 1e6


def _resident(pid: int) -> int:
    try:
        status = Path(f"/proc/{pid}/status").read_text()
        children = [int(c) for task in Path(f"/proc/{pid}/task").glob("*/children") for c in task.read_text().split()]
        own = next((int(line.split()[1]) * 1024 for line in status.splitlines() if line.startswith("VmHWM")), 0)
        # Between vfork and exec, a child shows its parent's memory as its own.
        command = Path(f"/proc/{pid}/cmdline").read_bytes()
        return own + sum(_resident(c) for c in children if Path(f"/proc/{c}/cmdline").read_bytes() != command)
    except OSError:
        return 0


def ledger_bytes(home: Path) -> int:
    with closing(sqlite3.connect(home / "ledger.db")) as database:
        return database.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size").fetchone()[0]


def submit_while_scanning(home: Path, root: Path) -> list[float]:
    import logging

    logging.getLogger("orchestrator").setLevel(logging.ERROR)

    @App("benchmark", home=home).step
    def nothing() -> None:
        pass

    nothing.submit()
    waits = []
    with subprocess.Popen(ours(home, "inventory", "scan", root), stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            began = time.perf_counter()
            nothing.submit()
            waits.append(time.perf_counter() - began)
            time.sleep(0.05)
    assert process.returncode == 0
    return waits


def against(work: str, times: list[float], others: list[float]) -> str:
    one, other = statistics.median(times), statistics.median(others)
    return row(work, f"{one:.2f} s", f"{other:.2f} s", f"{one / other:.2f}")


def row(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"


def table(header: list[str], rows: dict[str, Callable[[], list[str]]], wanted: list[str]) -> None:
    if chosen := [measure for name, measure in rows.items() if name in wanted]:
        print(f"\n{row(*header)}\n{'|---' * len(header)}|")
        for measure in chosen:
            print("\n".join(measure()), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, help="where the generated trees are kept between runs")
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=ROWS)
    parser.add_argument("--peers", nargs="*", default=["rhash", "hashdeep", "rclone", "bagit"])
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--small", type=int, default=100_000, help="files in the row `small`")
    parser.add_argument("--many", type=int, default=1_000_000, help="files in the rows `many`, `stat` and `scale`")
    parser.add_argument("--large-mib", type=int, default=1024, help="the size of each of the 8 files in `large`")
    parser.add_argument("--resume-files", type=int, default=400, help="files of 16 MiB in the row `resume`")
    options = parser.parse_args()
    options.data = options.data.resolve()
    options.data.mkdir(parents=True, exist_ok=True)
    os.environ.pop("ORCHESTRATOR_DATABASE", None)
    print(f"Medians of {options.repeats} runs, on {CORES} cores.")
    scans = {
        "small": lambda: [first_scan(options, options.small, None)],
        "many": lambda: [first_scan(options, options.many, None)],
        "large": lambda: [first_scan(options, 8, options.large_mib * MIB)],
    }
    header = ["First scan, SHA-256", "orchestrator", "rhash, `xargs -P`", "hashdeep", "rclone", "bagit", "Ours / rhash"]
    table(header, scans, options.rows)
    again = {"stat": lambda: stat_rescan(options), "resume": lambda: resume(options)}
    table(["Work", "Time", "Against", "Ratio"], again, options.rows)
    table([f"{options.many:,} files", "Measured"], {"scale": lambda: scale(options)}, options.rows)


if __name__ == "__main__":
    main()
