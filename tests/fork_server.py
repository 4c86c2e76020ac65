"""Runs a command of the test in a process that is forked from one which has done the usual imports.

Those imports take longer than most commands do. Each command is still a process of its own, with its own environment,
folder and exit status. `Site.spawn`, and any command with unusual options, start a new interpreter instead.
"""

import gc
import importlib
import json
import os
import runpy
import selectors
import signal
import socket
import subprocess
import sys
import threading
import time

# The built-in jobs are not among these, so a command that forgets to import one still fails.
ENGINE = ("orchestrator.cli", "orchestrator.app.foreground", "pydantic.main", "pydantic.type_adapter", "rich.console")
MODELS = ("pydantic_ai.direct", "pydantic_ai.models.openai", "pydantic_ai.models.anthropic")


class ForkServer:
    def __init__(self, env, modules):
        self.free = threading.Lock()  # it runs one command at a time
        self._socket, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_DGRAM)
        command = [sys.executable, "-P", __file__, str(theirs.fileno()), *modules]
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        self._process = subprocess.Popen(command, env=env, pass_fds=[theirs.fileno()], **pipes)
        theirs.close()

    def run(self, words, cwd, env, timeout):
        (out, their_out), (err, their_err) = os.pipe(), os.pipe()
        request = json.dumps({"words": words, "cwd": str(cwd), "env": {name: str(env[name]) for name in env}})
        socket.send_fds(self._socket, [b"."], [their_out, their_err])
        os.close(their_out), os.close(their_err)
        self._process.stdin.write(request.encode() + b"\n")
        self._process.stdin.flush()
        pid = int(self._process.stdout.readline())
        try:
            printed = _read_to_the_end([out, err], timeout)
        except BaseException:
            os.kill(pid, signal.SIGKILL)
            raise
        finally:
            os.close(out), os.close(err)
            code = int(self._process.stdout.readline())
        return subprocess.CompletedProcess(words, code, *(text.decode().replace("\r\n", "\n") for text in printed))

    def close(self):
        self._process.communicate()
        self._socket.close()


def _read_to_the_end(pipes, timeout):
    printed, deadline = {pipe: bytearray() for pipe in pipes}, time.monotonic() + timeout
    with selectors.DefaultSelector() as selector:
        for pipe in pipes:
            selector.register(pipe, selectors.EVENT_READ)
        while selector.get_map():
            if not (ready := selector.select(deadline - time.monotonic())):
                raise subprocess.TimeoutExpired("orchestrator", timeout)
            for key, _ in ready:
                printed[key.fd] += (data := os.read(key.fd, 1 << 16))
                if not data:
                    selector.unregister(key.fd)
    return printed.values()


def _serve():
    """Returns True in each forked process, and False in the server once the test's process has gone."""
    with socket.socket(fileno=int(sys.argv[1])) as channel, open(os.dup(0), "rb") as requests:
        for module in sys.argv[2:]:
            importlib.import_module(module)
        gc.freeze()
        for line in requests:
            request, (out, err) = json.loads(line), socket.recv_fds(channel, 1, 2)[1]
            if (pid := os.fork()) == 0:
                for fd, opened in enumerate([os.open(os.devnull, os.O_RDONLY), out, err]):
                    os.dup2(opened, fd)
                    os.close(opened)
                os.chdir(request["cwd"])
                os.environ.clear()
                os.environ.update(request["env"])
                time.tzset()
                sys.path.insert(0, os.getcwd())
                sys.argv[1:] = request["words"]
                return True
            os.close(out), os.close(err)
            os.write(1, b"%d\n" % pid)
            os.write(1, b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
    return False


if __name__ == "__main__" and _serve():
    runpy.run_module("orchestrator", run_name="__main__", alter_sys=True)
