"""A script that listens on the given address in its network namespace, and sends the socket back through stdin."""

import socket
import sys

if __name__ == "__main__":
    listener = socket.create_server((sys.argv[1], 0))
    socket.send_fds(socket.socket(fileno=0), [b"."], [listener.fileno()])
