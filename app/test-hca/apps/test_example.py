# SPDX-License-Identifier: BSD-3-Clause
"""examples/rdma_counters: one port forwards Ethernet and serves RDMA reads.

The server has port 0. Port 1 has the clients, and its netdev sends and gets the frames.
"""

import ipaddress
import signal
import struct
import sys

import pytest
from scapy.layers.l2 import ARP, Ether

from harness import eal, frames, rdma, wire_peer
from harness.process import wait_until

SERVER, READER = "examples/counters-server", "examples/counters-reader"
# The record as the manual gives it, and what the server adds to its own.
ENDPOINT, PLACE = struct.Struct("!16s4IH2B"), struct.Struct("!QII")
COUNTERS = struct.Struct("!QQ")

# The server's socket is in hca-sim's namespace. This says its argument there, prints the answer,
# and hangs up when its own input ends.
CALLER = """
import socket, sys
with socket.create_connection(("127.0.0.1", 7400)) as server:
    server.sendall(bytes.fromhex(sys.argv[1]))
    print(server.recv(int(sys.argv[2]), socket.MSG_WAITALL).hex(), flush=True)
    sys.stdin.read()
"""


def server_command(build, lcores=2):
    return [build.file(SERVER), *eal.base_args(lcores, 64), "--no-pci",
            "--vdev", eal.devargs("hca", 0)]


class Example:
    def __init__(self, sim):
        self.sim = sim
        self.server = sim.spawn(server_command(sim.build))
        self.server.read_until("listening on 127.0.0.1:7400\n")
        self.tester = self.python(wire_peer.__file__, "hca1", "hca1")

    def spawn(self, *command):
        return self.sim.spawn(command, ["--join", self.server.pid])

    def python(self, *words):
        return self.spawn(sys.executable, "-I", "-S", *words)

    def read(self, *arguments):
        return self.sim.join(self.server, [self.sim.build.file(READER), *arguments], check=False)

    def give_addresses(self):
        for address, netdev in (rdma.NEAR_IPV4, "hca0"), (rdma.FAR_IPV4, "hca1"):
            self.sim.join(self.server, ["ip", "address", "add", f"{address}/24", "dev", netdev])

    def send(self, sent):
        for frame in sent:
            self.tester.send(bytes(frame).hex())

    def next_answer(self):
        """The tester also sees what it sends, and whatever the kernel does."""
        while True:
            self.tester.send("")
            frame = Ether(bytes.fromhex(self.tester.read_until("\n")))
            if frame.dst == frames.SOURCE_MAC:
                return frame

    def expect_back(self, sent):
        for frame in sent:
            assert bytes(self.next_answer()) == bytes(
                Ether(dst=frame.src, src=frame.dst) / frame.payload)

    def connect(self, queue):
        """Returns the process that holds the connection, and the counters as a remote Buffer."""
        own = queue.record
        record = ENDPOINT.pack(own.gid.packed, own.qpn, own.qpn, own.psn, 0, own.mtu, 1, 0)
        caller = self.python("-c", CALLER, record.hex(), ENDPOINT.size + PLACE.size)
        answer = bytes.fromhex(caller.read_until("\n"))
        gid, qpn, _, psn, _, mtu, _, _ = ENDPOINT.unpack_from(answer)
        address, key, length = PLACE.unpack_from(answer, ENDPOINT.size)
        queue.connect(rdma.Record(ipaddress.IPv6Address(gid), qpn, psn, mtu))
        return caller, rdma.Buffer(None, 0, address, length, 0, key)


@pytest.fixture
def example(sim):
    running = Example(sim)
    yield running
    running.server.send_signal(signal.SIGTERM)
    assert running.server.wait() == 0, str(running.server)


def udp(count):
    return [frames.frame("ipv4/udp", 64 + 50 * seed, seed, rdma.NEAR_MAC) for seed in range(count)]


def execute(queue, operation, local, remote):
    queue.post([rdma.Request(operation, [local], remote)])
    return queue.completions(1)[0].status


def test_verbs_peers_read_the_counters_while_frames_pass(example, build):
    peer = rdma.VerbsEndpoint(example.spawn(build.file(rdma.VERBS_PEER), "mlx5_1"))
    copy, batch, total = peer.buffer(COUNTERS.size + 1), udp(20), 0

    def counters():
        assert execute(queue, "read", copy[:COUNTERS.size], remote) == "ok"
        return COUNTERS.unpack_from(copy.read())

    # Each client ends by trying what is not open to it, which must not harm the next.
    for trespass in "write", "read":
        queue = peer.queue("rc")
        caller, remote = example.connect(queue)
        assert counters() == (total, total)
        for _ in range(3):
            example.send(batch)
            assert all(total <= count <= total + len(batch) for count in counters())
            example.expect_back(batch)
            total += len(batch)
            wait_until(lambda: counters() == (total, total), f"a count of {total}")
        size = remote.length + (trespass == "read")
        assert execute(queue, trespass, copy[:size], remote) == "remote access"
        assert caller.wait() == 0
    peer.quit()
    assert example.read("mlx5_1", 0).stdout == "received 120, forwarded 120\n"


def test_over_ipv4_arp_reaches_the_kernel_and_roce_passes_the_udp_rule(example):
    example.give_addresses()
    example.send([frames.ether(frames.BROADCAST)
                  / ARP(hwsrc=frames.SOURCE_MAC, psrc="192.0.2.3", pdst=rdma.NEAR_IPV4)])
    assert example.next_answer()[ARP].hwsrc == rdma.NEAR_MAC
    example.send(udp(3))
    example.expect_back(udp(3))
    wait_until(lambda: example.read("mlx5_1", 1).stdout == "received 3, forwarded 3\n", "a count")

    refused = example.read("mlx5_1", 0)
    assert refused.returncode == 1 and "the server refused" in refused.stderr
    assert "another IP version" in example.server.stderr


def test_server_outlives_clients_that_say_nonsense_or_too_little(example):
    nonsense = example.python("-c", CALLER, "ff" * ENDPOINT.size, 1)
    assert nonsense.read_until("\n") == ""
    assert example.python("-c", CALLER, "0000", 0).wait() == 0
    assert example.read("mlx5_1", 0).stdout == "received 0, forwarded 0\n"
    # One that stays silent must not keep the server from ending.
    example.python("-c", CALLER, "", 0).read_until("\n")


@pytest.mark.parametrize("arguments, message", [
    (["mlx5_1"], "give DEVICE GID_INDEX"), (["mlx5_1", "x"], "give DEVICE GID_INDEX"),
    (["mlx5_9", 0], "there is no device 'mlx5_9'"), (["mlx5_1", 5], "GID 5 is no RoCEv2 address"),
    (["mlx5_1", 0], "cannot reach counters-server at 127.0.0.1"),
])
def test_reader_says_what_is_wrong(sim, build, arguments, message):
    result = sim.run([build.file(READER), *arguments], check=False)
    assert result.returncode == 1 and message in result.stderr
