"""5,000 rate-limited downloads. Some fail, the rest go on, and `resume` tries only the failures.

    python examples/downloads.py [COUNT]

It downloads into a temporary folder from a local server, which refuses every hundredth file until it is fixed.
"""

import collections
import contextlib
import os
import sys
import tempfile
import threading
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from orchestrator import App, RunFailed, gather

app = App("downloads")
direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))  # the server is on this machine


# Both limits apply across all workers. This is a step, not an effect, because fetching a file twice does no harm.
@app.step(rate=(500, 1), concurrency=4, timeout=60)
def download(url: str, path: Path) -> int:
    with direct.open(url, timeout=30) as response:
        content = response.read()
    draft = path.with_suffix(".part")
    draft.write_bytes(content)
    draft.replace(path)
    return len(content)


@app.workflow
async def download_all(base_url: str, count: int, folder: Path) -> int:
    calls = (download(f"{base_url}/{number}", folder / f"{number}.txt") for number in range(count))
    return sum(await gather(*calls, keep_going=True))


class FlakyServer(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Files)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.fixed = False
        self.requests: list[int] = []
        threading.Thread(target=self.serve_forever, daemon=True).start()


class Files(BaseHTTPRequestHandler):
    server: FlakyServer

    def do_GET(self) -> None:
        number = int(self.path[1:])
        self.server.requests.append(number)
        content = f"file {number}\n".encode()
        self.send_response(200 if number % 100 or self.server.fixed else 503)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_: object) -> None:
        pass


def main(count: int, folder: Path) -> None:
    server = FlakyServer()

    def report(title: str) -> None:
        states = collections.Counter(step.state for step in run.info().steps)
        print(
            f"{title}: {len(server.requests)} requests; run {run.state}, "
            f"with {len(os.listdir(folder))} files and {states['failed']} failures"
        )
        server.requests.clear()

    with app.worker():
        run = download_all.submit(server.url, count, folder)
        with contextlib.suppress(RunFailed):
            run.result()
        report("First pass")
        server.fixed = True
        run.resume()
        run.result()
        report("Resumed")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home, tempfile.TemporaryDirectory() as files:
        os.environ.update(ORCHESTRATOR_HOME=home, ORCHESTRATOR_DATABASE=f"{home}/ledger.db")
        main(max(int(sys.argv[1]), 1) if sys.argv[1:] else 5000, Path(files))
