# SPDX-License-Identifier: BSD-3-Clause
"""Debian's Open vSwitch, unmodified, switches the kernel's traffic through the driver."""

import fcntl
import hashlib
import random
import re
import sys
from pathlib import Path

import pytest
from scapy.layers.inet import IP, TCP, UDP
from scapy.layers.l2 import Dot1AD, Dot1Q, Ether

from harness import tcp_peer, trace, wire_peer
from harness.process import wait_until
from harness.sim import RULE_BROKEN, Sim
from openvswitch import HUGEPAGE_MEGABYTES, Host, Switch

pytestmark = [pytest.mark.long, pytest.mark.may_skip("hugepages"),
              pytest.mark.not_sanitized("Open vSwitch is not instrumented, and is slow to start")]

TCP_PEER = [sys.executable, "-I", tcp_peer.__file__]
DATA = random.Random(0).randbytes(2 << 20)


@pytest.fixture(scope="class")
def alone():
    """Parallel workers take turns, as each switch needs many hugepages and a polling thread."""
    with open(__file__) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


@pytest.fixture(scope="class")
def switch(request, build, tmp_path_factory, alone):
    """One for each class, since its SWITCH arguments cannot change while it runs."""
    memory = dict(re.findall(r"(\w+): +(\d+)", Path("/proc/meminfo").read_text()))
    free_kb = int(memory.get("Hugepagesize", 0)) * int(memory.get("HugePages_Free", 0))
    if free_kb >> 10 < HUGEPAGE_MEGABYTES:
        pytest.skip(f"needs {HUGEPAGE_MEGABYTES} MB of free hugepages")
    sim = Sim(build)
    try:
        running = Switch(sim, tmp_path_factory.mktemp("ovs"), **request.cls.SWITCH)
        yield running
        running.stop()
        assert not re.findall(f"{RULE_BROKEN}.*", running.process.stderr)
    finally:
        sim.close()


@pytest.fixture(autouse=True)
def no_errors_logged(switch):
    start = len(switch.log)
    yield
    log = switch.log[start:]
    print(log[-6000:])  # pytest shows it if the test fails
    assert not re.findall(r".*\|(?:ERR|EMER)\|.*", log)


@pytest.fixture(scope="class")
def hosts(switch):
    left, right = Host(switch, 0), Host(switch, 1)
    left.meet(right)
    right.meet(left)
    return left, right


def transfer(switch, client, server):
    listener = server.spawn(*TCP_PEER, "serve")
    listener.read_until("\n")
    path = switch.folder / "data"
    path.write_bytes(DATA)
    digest = client.run(*TCP_PEER, "send", server.address, path)
    assert digest.strip() == hashlib.sha256(DATA).hexdigest()
    assert listener.wait() == 0


class TestBridge:
    SWITCH = {}

    def test_ping_and_tcp_with_counters_that_add_up(self, switch, hosts):
        def read():
            return [(switch.counters(number), host.counters()) for number, host in enumerate(hosts)]

        def settled():
            """Each port agrees with its host, and what one host sent, the other received."""
            (port0, left), (port1, right) = (
                [{name: new[name] - old[name] for name in before[0][1]} for old, new in zip(*cable)]
                for cable in zip(before, read()))
            print(port0, left, port1, right)
            return port0 == left and port1 == right and all(
                near[f"rx_{unit}"] == far[f"tx_{unit}"] and near["rx_bytes"] > len(DATA)
                for near, far in [(left, right), (right, left)] for unit in ("pkts", "bytes"))

        before = read()
        hosts[0].ping(hosts[1])
        transfer(switch, *hosts)
        transfer(switch, *reversed(hosts))

        wait_until(settled, "the counters to add up")
        for (old, _), (new, _) in zip(before, read()):
            assert new["rx_out_of_buffer_dropped"] == old["rx_out_of_buffer_dropped"]
            for name in "rx_drop", "rx_errs", "tx_drop", "tx_errs":
                assert new[name] == old[name], name

    def test_flows_spread_over_rx_queues(self, switch, hosts):
        def received(port):
            counters = switch.counters(port)
            return [counters[f"rx_q{queue}_packets"] for queue in range(4)]

        switch.set_ports("options:n_rxq=4")
        before = received(0)
        hosts[0].run("bash", "-c", 'for port in {2000..2099}; do echo >"/dev/udp/$0/$port"; done',
                     hosts[1].address)
        wait_until(lambda: sum(received(0)) - sum(before) >= 100, "every datagram")
        assert all(new > old for old, new in zip(before, received(0)))
        transfer(switch, *hosts)

    def test_mtu_9000(self, switch, hosts):
        def set_mtu(mtu):
            switch.set_ports(f"mtu_request={mtu}")
            for host in hosts:
                host.run("ip", "link", "set", host.wire, "mtu", mtu)

        set_mtu(9000)
        hosts[0].ping(hosts[1], size=9000 - 28)
        transfer(switch, *hosts)
        set_mtu(1500)
        hosts[0].ping(hosts[1], size=1500 - 28)

    def test_changes_under_traffic(self, switch, hosts):
        """One TCP connection sends a block again and again, until its input ends."""
        left, right = hosts
        listener = right.spawn(*TCP_PEER, "serve")
        listener.read_until("\n")
        client = left.spawn(sys.executable, "-I", "-c", STREAM, right.address, tcp_peer.PORT)
        for change in [["options:n_rxq=3"], ["options:n_rxq_desc=512", "options:n_txq_desc=256"],
                       ["mtu_request=2000"], ["options:n_rxq=1", "mtu_request=1500"],
                       ["options:n_rxq_desc=2048", "options:n_txq_desc=2048"], []]:
            target = right.counters()["tx_bytes"] + 100_000
            wait_until(lambda: right.counters()["tx_bytes"] > target, "the stream to flow")
            if change:
                switch.set_ports(*change)
        assert client.wait() == 0, str(client)
        sent, arrived = client.stdout.split()
        assert sent == arrived

    def test_port_deleted_and_added_again(self, switch, hosts):
        for number in 0, 1, 0:
            start = len(switch.log)
            switch.vsctl("del-port", f"p{number}")
            wait_until(lambda: "removed and detached" in switch.log[start:], "the device's removal")
            switch.add_port(number)
            hosts[0].ping(hosts[1])
        transfer(switch, *hosts)


STREAM = """
import hashlib, random, select, socket, sys
digest, source = hashlib.sha256(), random.Random(0)
with socket.create_connection(sys.argv[1:]) as connection:
    for _ in range(20000):
        if select.select([sys.stdin], [], [], 0.005)[0]:
            break
        block = source.randbytes(16384)
        digest.update(block)
        connection.sendall(block)
    connection.shutdown(socket.SHUT_WR)
    print(digest.hexdigest(), connection.makefile().read())
"""

ETHER = Ether(src="02:00:00:00:02:00", dst="02:00:00:00:02:01")
ADDRESSES = {"src": "198.18.1.1", "dst": "198.18.1.2"}
EXPERIMENTAL = 0x88b5

# An OpenFlow match, and a frame that no earlier row matches. Neighbours differ in one respect.
NEAR_MISSES = [
    (f"dl_vlan=5,dl_type={EXPERIMENTAL}", ETHER / Dot1Q(vlan=5, type=EXPERIMENTAL)),
    (f"dl_vlan=6,dl_type={EXPERIMENTAL}", ETHER / Dot1Q(vlan=6, type=EXPERIMENTAL)),
    (f"dl_vlan=0,dl_type={EXPERIMENTAL}", ETHER / Dot1Q(vlan=0, prio=1, type=EXPERIMENTAL)),
    (f"dl_type={EXPERIMENTAL}", Ether(src=ETHER.src, dst=ETHER.dst, type=EXPERIMENTAL)),
    ("dl_vlan=5,dl_type=0x8100", ETHER / Dot1Q(vlan=5) / Dot1Q(vlan=6, type=EXPERIMENTAL)),
    ("dl_vlan=5,dl_type=0x88a8", ETHER / Dot1Q(vlan=5) / Dot1AD(vlan=6, type=EXPERIMENTAL)),
    ("dl_vlan=5,udp", ETHER / Dot1Q(vlan=5) / IP(**ADDRESSES) / UDP()),
    ("udp,ip_frag=no", ETHER / IP(**ADDRESSES) / UDP()),
    ("udp,ip_frag=first", ETHER / IP(**ADDRESSES, flags="MF") / UDP()),
    ("udp,ip_frag=later", ETHER / IP(**ADDRESSES, frag=8, proto="udp")),
    ("tcp,tcp_flags=+syn", ETHER / IP(**ADDRESSES) / TCP(flags="S")),
    ("tcp,nw_ttl=1", ETHER / IP(**ADDRESSES, ttl=1) / TCP(flags="A")),
    ("tcp", ETHER / IP(**ADDRESSES) / TCP(flags="A")),
]


class TestOffloads:
    SWITCH = {"ports": 3, "options": ["--trace"],
              "config": ["userspace-tso-enable=true", "hw-offload=true", "max-idle=600000"]}

    def test_large_segments_leave_as_tso_wqes(self, switch):
        """The client is the kernel behind the bridge's own port."""
        server = Host(switch, 2)
        switch.add_flows(["in_port=LOCAL,actions=p2", "in_port=p2,actions=LOCAL"])
        switch.run("ip", "address", "add", "198.18.0.100/24", "dev", "br0")
        switch.run("ip", "link", "set", "br0", "up")
        transfer(switch, switch, server)

        large = [wqe for wqe in trace.wqes(switch.process.stderr) if wqe.opcode == "TSO"]
        assert sum(wqe.bytes for wqe in large if wqe.bytes > 2 * wqe.mss) > len(DATA) / 2
        assert switch.counters(2)["tx_errs"] == 0

    def test_hardware_offload_forwards_nothing_wrongly(self, switch):
        """Each row's flow writes the row's number into the last byte of the destination."""
        def send_all():
            for row, (match, packet) in enumerate(NEAR_MISSES):
                frame = bytes(packet / bytes(64))
                peer.send(frame.hex() + "\n")
                arrived = bytes.fromhex(peer.read_until("\n"))
                assert arrived[5] == row, f"{match} was taken for {NEAR_MISSES[arrived[5]][0]}"
                assert arrived[6:] == frame[6:]

        def answered():
            """The adapter has been offered every flow that the datapath holds for p0."""
            flows = switch.run("ovs-appctl", "dpctl/dump-flows", "--names").count("in_port(p0)")
            offers = re.findall(r"(?:succeed|failed) to (?:add|modify) netdev flow",
                                switch.log[start:])
            return len(offers) >= flows > 0

        switch.run("ovs-appctl", "vlog/set", "dpif_netdev:file:dbg")
        switch.run("ovs-appctl", "vlog/disable-rate-limit", "dpif_netdev")
        switch.run("ovs-ofctl", "set-frags", "br0", "nx-match")
        switch.add_flows(
            f"priority={50000 - row},in_port=p0,{match},"
            f"actions=mod_dl_dst:02:00:00:00:03:{row:02x},p1"
            for row, (match, _) in enumerate(NEAR_MISSES))
        peer = switch.spawn(sys.executable, "-I", wire_peer.__file__)
        start = len(switch.log)
        send_all()
        wait_until(answered, "the offload thread")
        send_all()
        assert "verbs cannot match" in switch.log[start:], "the driver was not asked"


class TestDaemon:
    SWITCH = {"detach": True}

    def test_forwards_after_detaching(self, switch, hosts):
        daemon = Path("/proc", (switch.folder / "ovs-vswitchd.pid").read_text().strip())
        assert (daemon / "fd/2").resolve() == Path("/dev/null")
        hosts[0].ping(hosts[1])
        transfer(switch, *hosts)
