# SPDX-License-Identifier: BSD-3-Clause
"""The two ends of a TCP transfer, as a program: `serve`, or `send ADDRESS FILE`.

The server prints its process ID, takes one connection, and answers with the SHA-256 of its data.
"""

import hashlib
import os
import socket
import sys

PORT = 5001


def serve():
    with socket.create_server(("", PORT)) as listener:
        print(os.getpid(), flush=True)
        connection, _ = listener.accept()
        with connection, connection.makefile("rb") as stream:
            connection.sendall(hashlib.sha256(stream.read()).hexdigest().encode())


def send(address, path):
    with socket.create_connection((address, PORT)) as connection, open(path, "rb") as data:
        connection.sendfile(data)
        connection.shutdown(socket.SHUT_WR)
        print(connection.makefile().read())


if __name__ == "__main__":
    {"serve": serve, "send": send}[sys.argv[1]](*sys.argv[2:])
