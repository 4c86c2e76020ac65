"""Starts the tests' commands by forking a process that has done the usual imports.

Those imports take longer than most commands do. Each command is still a process of its own, which can be killed or
frozen, with its own environment and folder. Forked commands share one hash seed. One that sets `PYTHONHASHSEED` or any
other of Python's variables, or that has unusual options, gets a new interpreter.
"""

import gc
import importlib
import json
import os
import runpy
import select
import signal
import socket
import subprocess
import sys
import threading
import time

_ENGINE = ("orchestrator.cli", "orchestrator.app.foreground", "pydantic.main", "pydantic.type_adapter", "rich.console")
# Only a command that needs these has them, so that another one still fails if it forgets to import them.
_BY_COMMAND = {
    "inventory": ("orchestrator.inventory.jobs",),
    "chat": ("pydantic_ai.direct", "pydantic_ai.models.openai", "pydantic_ai.models.anthropic", "openai.resources"),
}
_READ_AT_START = ("PYTHON", "LANG", "LC_")
_servers = {}
_guard = threading.Lock()


def start(command, usual_paths, **options):
    """Does what `subprocess.Popen` does, for `python -m orchestrator`. `usual_paths` are values of PYTHONPATH."""
    ours, given = (
        {k: v for k, v in env.items() if k.startswith(_READ_AT_START)} for env in (os.environ, options["env"])
    )
    path, streams = given.get("PYTHONPATH"), [options.get(name) for name in ("stdin", "stdout", "stderr")]
    is_usual = options.keys() <= {"cwd", "env", "text", "stdin", "stdout", "stderr"} and all(
        stream in (None, subprocess.PIPE, subprocess.DEVNULL) for stream in streams
    )
    if not is_usual or path not in usual_paths or given != ours | {"PYTHONPATH": path}:
        return subprocess.Popen(command, **options)
    key = (path, *_ENGINE, *(module for word, modules in _BY_COMMAND.items() if word in command for module in modules))
    with _guard:
        if key not in _servers:
            _servers[key] = _Server(options["env"], key[1:])
        return _Forked(_servers[key], command, **options)


def stop_servers():
    while _servers:
        _servers.popitem()[1].stop()


class _Server:
    def __init__(self, env, modules):
        self.socket, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_DGRAM)
        command = [sys.executable, "-P", __file__, str(theirs.fileno()), *modules]
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        self.process = subprocess.Popen(command, env=env, pass_fds=[theirs.fileno()], **pipes)
        theirs.close()

    def stop(self):
        self.process.communicate()
        self.socket.close()


class _Forked(subprocess.Popen):
    """It is not a child of this process, so its id and its exit status come through a pipe."""

    def __init__(self, server, command, **options):
        self._server, self._request = server, {"words": command[3:], "cwd": options["cwd"], "env": options["env"]}
        super().__init__(command, **options)

    def _execute_child(self, *arguments):
        pipes = arguments[10:16]
        streams = [own if fd == -1 else fd for own, fd in enumerate((pipes[0], pipes[3], pipes[5]))]
        self._status, theirs = os.pipe()
        socket.send_fds(self._server.socket, [b"."], [*streams, theirs])
        os.close(theirs)
        self._close_pipe_fds(*pipes)
        self._server.process.stdin.write(json.dumps(self._request, default=str).encode() + b"\n")
        self._server.process.stdin.flush()
        self.pid = int(os.read(self._status, 16))

    def _look(self, timeout):
        with self._waitpid_lock:
            if self.returncode is None and select.select([self._status], [], [], timeout)[0]:
                self.returncode = int(os.read(self._status, 16))
                os.close(self._status)
        return self.returncode

    def poll(self):
        return self._look(0)

    def wait(self, timeout=None):
        if self._look(timeout if timeout is None else max(timeout, 0)) is None:
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.returncode


def _serve():
    """Returns True in each command's process, and False in the server once the tests have ended."""
    with socket.socket(fileno=int(sys.argv[1])) as channel, open(os.dup(0), "rb") as requests:
        for module in sys.argv[2:]:
            importlib.import_module(module)
        sys.modules["pydantic"].TypeAdapter(int)
        gc.freeze()
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        for line in requests:
            *streams, status = socket.recv_fds(channel, 1, 4)[1]
            if os.fork() == 0:
                _become(json.loads(line), streams, status)
                return True
            for fd in (*streams, status):
                os.close(fd)
    return False


def _become(request, streams, status):
    """Forks again, and returns in the command's process. The other one stays to report how that ends."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    if pid := os.fork():
        os.write(status, b"%16d" % pid)
        os.closerange(0, status)
        os.write(status, b"%16d" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
        os._exit(0)
    os.close(status)
    for number, fd in enumerate(streams):
        os.dup2(fd, number)
        os.close(fd)
    os.chdir(request["cwd"])
    os.environ.clear()
    os.environ.update(request["env"])
    time.tzset()
    sys.path.insert(0, os.getcwd())
    sys.argv[1:] = request["words"]


if __name__ == "__main__" and _serve():
    runpy.run_module("orchestrator", run_name="__main__", alter_sys=True)
