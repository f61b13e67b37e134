# SPDX-License-Identifier: BSD-3-Clause
"""What DPDK's own test suites (DTS) check of a driver, through testpmd, on both drivers.

Each test is named after its suite.
"""

import re

import pytest
from scapy.layers.l2 import ARP, Dot1Q
from scapy.layers.vxlan import VXLAN

from harness.forwarder import Forwarder
from harness.frames import (BROADCAST, OTHER_MAC, SOURCE_MAC, ether, frame, headers, ipv4, ipv6,
                            plain, series, spoiled, spread, tagged, tcp, udp)
from harness.process import wait_until
from harness.sim import RULE_BROKEN, Sim

pytestmark = pytest.mark.both_drivers

GROUP = "01:00:5e:00:00:09"


@pytest.fixture(scope="module")
def idle_forwarders():
    idle = {}
    yield idle
    for runner, forwarder in idle.values():
        try:
            forwarder.pmd.quit()
        finally:
            runner.close()


@pytest.fixture
def dut(build, driver, idle_forwarders):
    """The device under test. One testpmd serves all tests, unless one leaves it forwarding."""
    if driver in idle_forwarders:
        runner, forwarder = idle_forwarders.pop(driver)
    else:
        runner = Sim(build)
        forwarder = Forwarder(runner, driver)
    yield forwarder
    try:
        if forwarder.idle:
            forwarder.renew()
            idle_forwarders[driver] = runner, forwarder
    finally:
        stderr = runner.new_stderr()
        if driver not in idle_forwarders:
            runner.close()
        print(stderr[-6000:])
    assert RULE_BROKEN not in stderr


def to(address):
    return bytes(frame(dst=address))


def passing(dut, addresses):
    return [data[:6].hex(":") for data in dut.forward(map(to, addresses))]


def set_queues(dut, count):
    dut.reconfigure(f"port config all rxq {count}", f"port config all txq {count}")


def set_mtu(dut, mtu):
    """Asking for an offload makes testpmd set the queues up again, which net_mlx5 needs."""
    for port in 0, 1:
        scatter = f"port config {port} rx_offload scatter on"
        dut.reconfigure(scatter, f"port config {port} tx_offload multi_segs on")
        dut.reconfigure(f"port config mtu {port} {mtu}", scatter)


def queues_used(dut):
    return [int(re.search(r"Receive queue=(\w+)", report)[1], 16) for report in dut.reports()]


def test_buffer_scatter(dut):
    set_mtu(dut, 9000)
    frames = [plain(2048 + excess) for excess in range(-1, 6)]
    assert dut.forward(frames) == frames


def test_checksum_offload_on_receipt(dut, driver):
    dut.reconfigure(*(f"port config 0 rx_offload {layer}_cksum on"
                      for layer in ("ipv4", "udp", "tcp")))
    dut("set verbose 1")
    good = [frame(stack) for stack in ("ipv4/udp", "ipv4/tcp", "vlan/ipv4/udp", "vlan/ipv4/tcp")]
    dut.forward_all([*good, *(spoiled(packet, l3=True, l4=True) for packet in good)])
    wrong = "UNKNOWN" if driver == "mlx5" else "BAD"
    assert [sorted(re.findall(r"RX_(IP|L4)_CKSUM_(\w+)", report)) for report in dut.reports()] == \
        [[("IP", "GOOD"), ("L4", "GOOD")]] * 4 + [[("IP", wrong), ("L4", wrong)]] * 4


def test_checksum_offload_on_sending(dut):
    dut.reconfigure(*(f"csum set {layer} hw 1" for layer in ("ip", "udp", "tcp")),
                    "csum mac-swap off 1", "set fwd csum")
    good = [frame(f"{tag}{ip}/{l4}") for tag in ("", "vlan/") for ip in ("ipv4", "ipv6")
            for l4 in ("udp", "tcp")]
    assert dut.forward([spoiled(packet, l3="IP" in packet, l4=True) for packet in good]) == \
        [bytes(packet) for packet in good]


def test_dual_vlan(dut):
    inner = tagged(to(BROADCAST), 0x4000 | 200)
    wanted, other = tagged(inner, 0x2000 | 7), tagged(inner, 8)
    dut("set promisc 0 off", "vlan set filter on 0", "rx_vlan add 7 0")
    assert dut.forward([wanted, other], last="vlan/ipv4/udp") == [wanted]
    dut("vlan set strip on 0")
    assert dut.forward([wanted, other], last="vlan/ipv4/udp") == [inner]
    dut.reconfigure("tx_vlan set 1 300", "set fwd mac", f"set eth-peer 1 {BROADCAST}")
    assert [data[12:] for data in dut.forward([wanted], last="vlan/ipv4/udp")] == \
        [tagged(inner, 300)[12:]]


def test_dynamic_config_and_promisc_support(dut):
    own = dut.address()
    everyone = [own, OTHER_MAC, BROADCAST, GROUP]
    for commands, expected in [([], everyone),
                               (["set promisc 0 off"], [own, BROADCAST]),
                               (["set allmulti 0 on"], [own, BROADCAST, GROUP]),
                               (["set allmulti 0 off", "set promisc 0 on"], everyone)]:
        dut(*commands)
        assert passing(dut, everyone) == expected


@pytest.mark.mlx5_differs("sets no queue up on a running port")
def test_dynamic_queue_conf(dut):
    set_queues(dut, 4)
    for way, port in ("rx", 0), ("tx", 1):
        for queue in 1, 3:
            dut(f"port {port} {way}q {queue} stop",
                f"port config {port} {way}q {queue} ring_size 128",
                f"port {port} {way}q {queue} setup", f"port {port} {way}q {queue} start")
        assert [re.search(r"Number of [RT]XDs: (\d+)", dut(f"show {way}q info {port} {queue}"))[1]
                for queue in range(4)] == ["256", "128", "256", "128"]
    dut("set verbose 1")
    assert sorted(dut.forward_all(spread(40))) == sorted(spread(40))
    assert set(queues_used(dut)) == {0, 1, 2, 3}


FLOW_CASES = [
    ("eth dst is 02:00:00:00:00:77", frame(dst="02:00:00:00:00:77")),
    ("eth type is 0x88b5", plain(64)),
    ("eth / vlan vid is 9", ether() / Dot1Q(vlan=9) / ipv4() / udp()),
    ("eth / ipv4 src is 198.18.7.7", ether() / ipv4(src="198.18.7.7") / udp()),
    ("eth / ipv6 dst is 2001:db8::77", ether() / ipv6(dst="2001:db8::77") / udp()),
    ("eth / ipv4 / tcp dst is 77", ether() / ipv4() / tcp(dport=77)),
    ("eth / ipv4 / udp src is 77", ether() / ipv4() / udp(sport=77)),
]


def test_flow_offload_drop(dut):
    others = [bytes(frame(stack)) for stack in ("ipv4/udp", "ipv6/tcp", "vlan/ipv4/tcp")]
    for pattern, match in FLOW_CASES:
        assert "created" in dut(f"flow create 0 ingress pattern {pattern} / end actions drop / end")
        assert dut.forward([match, *others]) == others, pattern
        dut("flow flush 0")


def test_flow_offload_queue(dut):
    set_queues(dut, 4)
    dut("set verbose 1")
    for queue in 1, 2:
        dut("flow flush 0")
        for pattern, _ in FLOW_CASES:
            dut(f"flow create 0 ingress pattern {pattern} / end actions queue index {queue} / end")
        dut.forward_all([match for _, match in FLOW_CASES])
        assert queues_used(dut) == [queue] * len(FLOW_CASES)


def test_l2fwd(dut):
    for queues in 1, 2, 4, 8:
        set_queues(dut, queues)
        assert sorted(dut.forward_all(spread(50))) == sorted(spread(50))


def test_mac_filter(dut):
    own = dut.address()
    candidates = [own, OTHER_MAC, GROUP]
    dut("set promisc 0 off")
    for command, expected in [(f"mac_addr add 0 {OTHER_MAC}", [own, OTHER_MAC]),
                              (f"mac_addr add 0 {OTHER_MAC}", [own, OTHER_MAC]),
                              (f"mcast_addr add 0 {GROUP}", candidates),
                              (f"mac_addr remove 0 {OTHER_MAC}", [own, GROUP]),
                              (f"mcast_addr remove 0 {GROUP}", [own]),
                              (f"mac_addr remove 0 {own}", [own]),
                              ("mac_addr add 0 00:00:00:00:00:00", [own])]:
        dut(command)
        assert passing(dut, [*candidates, "00:00:00:00:00:00"]) == expected, command


def test_mac_filter_holds_as_many_as_it_says(dut):
    limit = int(re.search(r"Maximum number of MAC addresses: (\d+)", dut("show port info 0"))[1])
    addresses = [f"02:00:00:00:bb:{index:02x}" for index in range(limit)]
    dut.reconfigure("set promisc 0 off", *(f"mac_addr add 0 {address}" for address in addresses))
    # The port's own address takes one place.
    assert passing(dut, addresses[-20:]) == addresses[-20:-1]


def test_mtu(dut):
    for mtu in 1500, 2400, 4800, 9000:
        set_mtu(dut, mtu)
        assert f"MTU: {mtu}" in dut("show port info 0")
        frames = [plain(14 + mtu + excess) for excess in (-9, 0, 9)]
        assert dut.forward(frames) == frames[:2]


@pytest.mark.mlx5_differs("keeps the buffers of the old MTU")
def test_mtu_raised_after_the_queues_were_set_up(dut):
    set_mtu(dut, 1500)
    dut.reconfigure("port config mtu 0 4000", "port config mtu 1 4000")
    assert dut.forward([plain(4014)]) == [plain(4014)]


def test_port_control(dut):
    for _ in range(2):
        dut.reconfigure()
        assert dut("show port info all").count("Link status: up") == 2
        assert dut.forward(series(50)) == list(series(50))


def test_port_restart_config_persistency(dut):
    def settings():
        return dut("show port info 0", "show port 0 flow_ctrl", "show port 0 macs")

    before = settings()
    set_mtu(dut, 2000)
    dut("set promisc 0 off", "vlan set filter on 0", "vlan set strip on 0",
        f"mac_addr add 0 {OTHER_MAC}", "set flow_ctrl rx off 0")
    changed = settings()
    assert changed != before and "Rx pause: off" in changed
    dut.reconfigure()
    assert settings() == changed
    assert passing(dut, [OTHER_MAC, GROUP]) == [OTHER_MAC]
    dut("set flow_ctrl rx on 0")


def test_port_stats(dut):
    frames = [plain(length) for length in (60, 128, 1514)]
    dut("clear port stats all")
    dut.forward_all(frames)
    received, sent = dut.pmd.stats(0), dut.pmd.stats(1)
    assert (received["RX-packets"], received["RX-bytes"]) == (3, 1702)
    assert (sent["TX-packets"], sent["TX-bytes"]) == (3, 1702)


def test_qinq(dut):
    data = tagged(tagged(plain(64), 200), 100)
    frames = [data, data[:12] + b"\x88\xa8" + data[14:]]
    assert dut.forward(frames) == frames


@pytest.mark.mlx5_differs("stops no Rx queue")
def test_queue_toggle(dut):
    frames = list(series(5))
    dut("port 0 rxq 0 stop", "port 1 txq 0 stop")
    assert "stopped" in dut("show rxq info 0 0") and "stopped" in dut("show txq info 1 0")
    dut.send(series(3, 100))
    wait_until(lambda: dut.pmd.stats(0)["RX-missed"] == 3, "the stopped queue to miss the frames")
    dut("port 0 rxq 0 start", "port 1 txq 0 start")
    assert dut.forward(frames) == frames


@pytest.mark.mlx5_differs("starts a deferred queue with the port")
def test_queue_toggle_deferred(dut):
    dut.reconfigure("port 0 rxq 0 deferred_start on", "port 1 txq 0 deferred_start on")
    assert "stopped" in dut("show rxq info 0 0") and "stopped" in dut("show txq info 1 0")
    dut("port 0 rxq 0 start", "port 1 txq 0 start")
    assert dut.forward(series(5)) == list(series(5))


def test_rss(dut, driver):
    """The hash and the table predict the queue, and another key gives other hashes."""
    set_queues(dut, 4)
    dut("set verbose 1")
    info = dut("show port info 0")
    assert "Hash key size in bytes: 40" in info
    size = int(re.search(r"Redirection table size: (\d+)", info)[1])
    table = [(7 * index // 3) % 4 for index in range(size)]
    # A command line holds only so many entries.
    for first in range(0, size, 8):
        dut("port config 0 rss reta " +
            ",".join(f"({index},{table[index]})" for index in range(size)[first:first + 8]))
    runs = []
    for key in bytes(range(40)), bytes(range(100, 140)):
        dut(f"port config 0 rss-hash-key ipv4-udp {key.hex()}")
        if driver == "mlx5":
            dut.reconfigure()
        dut.forward_all(spread(30))
        hashes = [int(re.search(r"RSS hash=(\w+)", report)[1], 16) for report in dut.reports()]
        assert queues_used(dut) == [table[value % size] for value in hashes]
        runs.append(set(hashes))
    assert len(runs[0]) == 30 and not runs[0] & runs[1]


def test_rx_tx_offload(dut):
    def fast_free():
        return dut("show port 1 tx_offload configuration").count("MBUF_FAST_FREE")

    for state in "on", "off":
        dut.reconfigure(f"port config 1 tx_offload mbuf_fast_free {state}")
        assert bool(fast_free()) == (state == "on")
        assert dut.forward(series(50)) == list(series(50))


def test_speed_capabilities(dut):
    assert "Link speed: 100 Gbps" in dut("show port info 0")


def test_unified_packet(dut, driver):
    inner = frame("ipv4/tcp")
    cases = [(headers("ipv4/udp"), "L3_IPV4_EXT_UNKNOWN L4_UDP"),
             (headers("ipv6/tcp"), "L3_IPV6_EXT_UNKNOWN L4_TCP"),
             (headers("ipv4/icmp"), "L3_IPV4_EXT_UNKNOWN L4_NONFRAG"),
             (ether() / ipv4(frag=5), "L3_IPV4_EXT_UNKNOWN L4_FRAG"),
             (ether() / ARP(hwsrc=SOURCE_MAC, psrc="198.18.0.1", pdst="198.18.0.2"), ""),
             (ether() / ipv4() / udp(dport=4789) / VXLAN(flags=8, vni=1) / inner,
              "L4_UDP" if driver == "mlx5" else "INNER_L3_IPV4_EXT_UNKNOWN INNER_L4_TCP")]
    dut("set verbose 1")
    dut.forward_all([packet for packet, _ in cases])
    types = [re.search(r"hw ptype: (.*?) +-", report)[1] for report in dut.reports()]
    assert len(types) == len(cases)
    for found, (_, expected) in zip(types, cases):
        assert found.startswith("L2_ETHER") and found.endswith(expected)


def test_vlan(dut):
    data = to(BROADCAST)
    frames = [tagged(data, 7), tagged(data, 8)]
    dut("set promisc 0 off", "vlan set filter on 0", "rx_vlan add 7 0")
    assert dut.forward(frames, last="vlan/ipv4/udp") == frames[:1]
    dut("rx_vlan add 8 0", "vlan set strip on 0")
    assert dut.forward(frames, last="vlan/ipv4/udp") == [data, data]
    dut("vlan set strip off 0", "rx_vlan rm 8 0")
    assert dut.forward(frames, last="vlan/ipv4/udp") == frames[:1]
