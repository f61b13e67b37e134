# SPDX-License-Identifier: BSD-3-Clause
"""net_mlx5, unmodified, uses hca-sim's rules, tunnels, events and shared rings."""

import re

import pytest
from scapy.contrib.geneve import GENEVE
from scapy.layers.inet import IP, TCP, UDP
from scapy.layers.inet6 import IPv6
from scapy.layers.l2 import GRE, Dot1Q, Ether
from scapy.layers.vxlan import VXLAN

from harness.eal import mlx5_verbs_mode
from harness.process import wait_until
from harness.wire import MACS, captured, send_on_wire0
from test_witnesses import MICROSOFT_KEY

pytestmark = pytest.mark.needs_devx

# net_hca uses verbs' rules and queues, so those need a witness too.
BOTH_WAYS = pytest.mark.parametrize("devx", [True, False], ids=["devx", "verbs"])

ETHER = Ether(src=MACS[1], dst=MACS[0])
DATA = bytes(range(251)) * 3


def ipv4(**fields):
    return IP(**{"src": "198.18.0.1", "dst": "198.18.0.2", **fields})


def ipv6(**fields):
    return IPv6(src="2001:db8::1", dst="2001:db8::2", **fields)


def vxlan(vni=1):
    return UDP(sport=9, dport=4789, chksum=0) / VXLAN(flags=8, vni=vni) / ETHER


class Receiver:
    """A testpmd that prints each frame."""

    def __init__(self, testpmd, sim, devx, options=(), devargs=""):
        self.sim = sim
        self.pmd = testpmd("mlx5", ports=[0], devargs=devargs if devx else mlx5_verbs_mode(),
                           options=["--wire", "tap", *options,
                                    *([] if devx else ["--refuse", "devx"])],
                           args=["--rxq=4", "--txq=4", "--forward-mode=rxonly",
                                 "--rxd=256", "--txd=256", "--enable-rx-cksum"])
        for command in "set verbose 1", "start":
            self.pmd(command)

    def rule(self, pattern, actions):
        assert "created" in self.pmd(f"flow create 0 ingress pattern eth / {pattern} / end "
                                     f"actions {actions} / end")

    def receive(self, *frames):
        """What testpmd says about the first frame to arrive."""
        send_on_wire0(self.sim, self.pmd, frames)
        return self.pmd.process.read_until("ol_flags:") + self.pmd.process.read_until("\n")


@BOTH_WAYS
def test_rules_mark_drop_and_count(testpmd, sim, devx):
    cases = [
        ("ipv4 tos is 8", ipv4(tos=8), ipv4(tos=4)),
        ("ipv6 flow is 0x12345 tc is 3", ipv6(fl=0x12345, tc=3), ipv6(fl=0x12346, tc=3)),
        ("ipv4 / udp dst is 4789 / vxlan vni is 0x123456",
         ipv4() / vxlan(0x123456) / ipv4(), ipv4() / vxlan(0x123457) / ipv4()),
        ("ipv6 / udp dst is 4789 / vxlan vni is 1 / eth / ipv4 / tcp dst is 7",
         ipv6() / vxlan() / ipv4() / TCP(dport=7), ipv6() / vxlan() / ipv4() / TCP(dport=8)),
        ("ipv4 / gre / ipv4 src is 198.18.0.9",
         ipv4() / GRE(key_present=1) / ipv4(src="198.18.0.9"),
         ipv4(src="198.18.0.9") / GRE() / ipv4()),
    ]
    port = Receiver(testpmd, sim, devx)
    port.rule("ipv4 / udp dst is 99", "count / drop")
    for mark, (pattern, _, _) in enumerate(cases, 1):
        port.rule(pattern, f"mark id {mark} / queue index 1")
    dropped = ETHER / ipv4() / UDP(dport=99) / bytes(58)
    for mark, (pattern, hit, miss) in enumerate(cases, 1):
        assert f"ID={mark:#x}" in port.receive(dropped, ETHER / hit), pattern
        assert "FDIR" not in port.receive(ETHER / miss), pattern
    # With DevX, net_mlx5 fetches its counters in bulk, once a second.
    wait_until(lambda: re.search(r"hits: 5\s+bytes: 500\b", port.pmd("flow query 0 0 count")),
               "the count")
    port.pmd.quit()


@BOTH_WAYS
def test_inner_hash_types_and_verdicts(testpmd, sim, devx):
    """The inner addresses and the hash are from Microsoft's RSS test vectors."""
    def inner(**fields):
        return IP(src="66.9.149.187", dst="161.142.100.80") / TCP(sport=2794, dport=1766, **fields)

    port = Receiver(testpmd, sim, devx)
    assert "INNER" not in port.receive(ETHER / ipv6() / vxlan() / inner()).split("sw ptype")[0]
    port.rule("ipv6 / udp dst is 4789 / vxlan",
              f"rss level 2 types ipv4-tcp end key {MICROSOFT_KEY} queues 0 1 2 3 end")
    for checksum, verdict in (None, "L4_CKSUM_GOOD"), (1, "L4_CKSUM_UNKNOWN"):
        text = port.receive(ETHER / ipv6() / vxlan() / inner(chksum=checksum))
        for fact in ("RSS hash=0x51ccc178", f"X_{verdict}", "hw ptype: L2_ETHER "
                     "L3_IPV6_EXT_UNKNOWN", "INNER_L3_IPV4_EXT_UNKNOWN INNER_L4_TCP"):
            assert fact in text
    port.pmd.quit()


@BOTH_WAYS
def test_vlan_stripping_changes_live(testpmd, sim, devx):
    port = Receiver(testpmd, sim, devx)
    frame = ETHER / Dot1Q(vlan=5) / ipv4() / bytes(62)
    for setting, fact in ("on", "length=96"), ("off", "length=100"):
        port.pmd(f"vlan set strip {setting} 0")
        assert fact in port.receive(frame)
    port.pmd.quit()


TUNNELS = {
    "vxlan": lambda **outer: ipv4(**outer) / vxlan(),
    "vxlan6": lambda **outer: ipv6() / vxlan(),
    "geneve": lambda **outer: (ipv4(**outer) / UDP(sport=9, dport=6081, chksum=0) /
                               GENEVE(proto=0x6558) / ETHER),
    "gre": lambda **outer: ipv4(**outer) / GRE(key_present=1, key=5),
}


def test_tunnel_checksums_and_tso(testpmd, sim, model, tmp_path):
    sent, expected = [], []
    for tunnel in TUNNELS.values():
        sent += [tunnel(chksum=1) / ipv4(chksum=1) / UDP(chksum=1) / DATA[:101],
                 tunnel(chksum=1, id=3) / ipv4(chksum=1, id=7) / TCP(flags="PA", chksum=1) / DATA]
        expected += [tunnel() / ipv4() / UDP() / DATA[:101],
                     tunnel(id=3) / ipv4(id=7) / TCP(flags="A") / DATA[:500],
                     tunnel(id=4) / ipv4(id=8) / TCP(flags="PA", seq=500) / DATA[500:]]
    sent, expected = ([bytes(ETHER / frame) for frame in frames] for frames in (sent, expected))
    pcap = tmp_path / "wire.pcap"
    pmd = testpmd("mlx5", options=["--model", model, "--wire", "tap", "--pcap", pcap])
    for command in ["port stop all", *(f"csum set {x} hw 1" for x in ("ip", "udp", "tcp",
                                                                      "outer-ip")),
                    "csum parse-tunnel on 1", "csum mac-swap off 1", "tunnel_tso set 500 1",
                    "port start all", "set fwd csum", "start"]:
        pmd(command)
    send_on_wire0(sim, pmd, sent)
    wait_until(lambda: len(captured(pcap)) >= len(sent) + len(expected), "the segments")
    pmd.quit()
    assert [frame for frame in captured(pcap) if frame not in sent] == expected


def test_link_and_removal_events(testpmd, sim):
    pmd = testpmd("mlx5")
    for state in "down", "up":
        sim.join(pmd.process, ["ip", "link", "set", "hca1", state])
        pmd.process.read_until("Port 0: link state change event")
    sim.start([sim.build.hca_sim, "--control", pmd.process.pid, "unplug", "1"]).wait()
    pmd.process.read_until("Port 1: device removal event")
    pmd.process.read_until("is detached")
    pmd.quit()
