"""A TCP relay in front of a test's PostgreSQL server, which can lose a commit or its answer."""

import contextlib
import socket
import threading
from urllib.parse import urlsplit


class Commit:
    def __init__(self, data, client, server):
        self._data, self._client, self._server = data, client, server

    def hang_up(self):
        """Closes the client's connection. The server's stays open."""
        self._client.shutdown(socket.SHUT_RDWR)

    def deliver(self):
        self._server.sendall(self._data)


class Relay:
    def __init__(self, url, listener=None):
        """Serves `listener`, or a new socket on this machine's loopback."""
        target = urlsplit(url)
        self._server = (target.hostname, target.port)
        self._listener = listener or socket.create_server(("127.0.0.1", 0))
        self._sockets = [self._listener]
        self._fault = None
        self._silenced = set()  # clients that receive nothing more from the server
        host, port = self._listener.getsockname()
        self.url = url.replace(f"{target.hostname}:{target.port}", f"{host}:{port}")
        threading.Thread(target=self._accept, daemon=True).start()

    def at_next_commit(self, fault):
        """Keeps the next commit from the server, and calls `fault(commit)`. That connection then ends."""
        self._fault = fault

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                self._sockets.append(client)
                try:
                    server = socket.create_connection(self._server)
                except OSError:
                    client.close()
                    continue
                self._sockets.append(server)
                for ends in ((client, server, True), (server, client, False)):
                    ends[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self._pass_on, args=ends, daemon=True).start()

    def _pass_on(self, source, sink, from_client):
        with contextlib.suppress(OSError):
            while data := source.recv(65536):
                if from_client and self._fault is not None and b";COMMIT" in data:
                    fault, self._fault = self._fault, None
                    self._silenced.add(source)
                    fault(Commit(data, source, sink))
                    break
                if sink not in self._silenced:
                    sink.sendall(data)
        if sink not in self._silenced:
            with contextlib.suppress(OSError):
                sink.shutdown(socket.SHUT_WR)

    def close(self):
        for each in self._sockets:
            with contextlib.suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()
