# SPDX-License-Identifier: BSD-3-Clause
"""Runs a distribution's RDMA program as server and as client, and reads the cable between them."""

import collections
from pathlib import Path

from harness.process import wait_until
from harness.wire import captured

TCP_LISTEN = "0A"
# Offsets in an untagged IPv6 frame, which is what GID 0 gives.
UDP_DESTINATION, BTH_OPCODE = 56, 62
ROCE_PORT = (4791).to_bytes(2, "big")


class Programs:
    """An adapter that outlives its programs. A command is a function of the port's number."""

    def __init__(self, sim, folder, options=()):
        self.sim, self.capture = sim, folder / "wire.pcap"
        self.adapter = sim.spawn(["cat"], ["--pcap", self.capture, *options])
        self.join = ["--join", self.adapter.pid]
        # Until then its pid may still show the sockets of the test's own namespace.
        self.adapter.send("ready")
        self.adapter.read_until("ready")

    def _listens(self):
        tables = Path(f"/proc/{self.adapter.pid}/net").glob("tcp*")
        return any(line.split()[3] == TCP_LISTEN
                   for table in tables for line in table.read_text().splitlines())

    def serve(self, command):
        """Starts the server on port 0, and returns once a client can connect."""
        server = self.sim.spawn(command(0), self.join)
        wait_until(lambda: self._listens() or server.returncode is not None, "the server")
        assert server.returncode is None, str(server)
        return server

    def connect(self, server, command, port=1):
        """Runs the client. Both must succeed. Returns the client's output."""
        client = self.sim.run([*command(port), "127.0.0.1"], self.join)
        assert server.wait() == 0, f"{server}\nstandard output:\n{server.stdout}"
        return client.stdout

    def run(self, command, port=1):
        return self.connect(self.serve(command), command, port)

    def opcodes(self):
        """How many RoCE frames of each opcode the ports have sent."""
        return collections.Counter(frame[BTH_OPCODE] for frame in captured(self.capture)
                                   if frame[UDP_DESTINATION:UDP_DESTINATION + 2] == ROCE_PORT)

    def finish(self):
        """Returns hca-sim's closing report."""
        assert self.adapter.wait() == 0, str(self.adapter)
        return self.adapter.stderr
