# SPDX-License-Identifier: BSD-3-Clause
"""net_mlx5, unmodified, uses the fields and actions of its root table that verbs cannot name."""

import re

import pytest
from scapy.contrib.geneve import GENEVE
from scapy.contrib.mpls import MPLS
from scapy.layers.inet import ICMP, TCP, UDP
from scapy.layers.inet6 import ICMPv6EchoReply, ICMPv6EchoRequest, IPv6, IPv6ExtHdrFragment
from scapy.layers.ipsec import ESP
from scapy.layers.l2 import GRE, Dot1AD, Dot1Q, Ether
from scapy.layers.vxlan import VXLAN

from harness.process import wait_until
from harness.wire import MACS, captured, send_on_wire0
from test_witness_features import ETHER, Receiver, ipv4, ipv6, vxlan

pytestmark = pytest.mark.needs_devx


def to_port(port):
    return ipv4() / UDP(sport=9, dport=port)


def gpe(vni):
    return to_port(4790) / VXLAN(flags=0x0c, NextProtocol=1, vni=vni) / ipv4() / TCP(dport=7)


def gtp(teid, port=7):
    """With one extension header, which names a PDU session."""
    return (to_port(2152) / bytes.fromhex(f"34ff0030 {teid:08x} 00000085 01100900") /
            ipv4() / TCP(dport=port))


def geneve(vni, port=7):
    return to_port(6081) / GENEVE(vni=vni, proto=0x6558) / ETHER / ipv4() / TCP(dport=port)


GENEVE_CASE = ("ipv4 / udp / geneve vni is 0x123456 / eth / ipv4 / tcp dst is 7",
               geneve(0x123456), geneve(0x123457), geneve(0x123456, 8))
GPE_CASE = ("ipv4 / udp / vxlan-gpe vni is 0x123456 / ipv4 / tcp dst is 7",
            gpe(0x123456), gpe(0x123457))
ICMP_CASE = ("ipv4 / icmp type is 8 code is 1 ident is 2 seq is 3",
             *(ipv4() / ICMP(**{"type": 8, "code": 1, "id": 2, "seq": 3, **change})
               for change in ({}, {"type": 0}, {"code": 0}, {"id": 3}, {"seq": 2})))

# By parser profile: a pattern, a packet that matches it, and packets that do not.
CASES = {
    0: [("ipv4 ttl is 5", ipv4(ttl=5), ipv4(ttl=6)),
        ("ipv6 hop is 5", ipv6(hlim=5), ipv6(hlim=6)),
        ("ipv4 fragment_offset spec 1 fragment_offset last 0x3fff fragment_offset mask 0x3fff",
         ipv4(frag=3), ipv4(flags="DF")),
        ("ipv6 has_frag_ext is 1", ipv6() / IPv6ExtHdrFragment(m=1), ipv6()),
        ("ipv4 / tcp flags spec 2 flags mask 0x12", ipv4() / TCP(flags="SE"),
         ipv4() / TCP(flags="SA")),
        ("ipv4 proto is 132", ipv4(proto=132), ipv4(proto=133)),
        ("ipv4 / esp spi is 0x12345678", ipv4() / ESP(spi=0x12345678), ipv4() / ESP(spi=1)),
        ("ipv4 / gre / gre_key value is 0x12345678",
         *(ipv4() / GRE(key_present=1, key=key) / ipv4() for key in (0x12345678, 1))),
        ("ipv4 / nvgre tni is 0x123456",
         *(ipv4() / GRE(key_present=1, key=key) / ETHER for key in (0x12345678, 0x12345778))),
        ("vlan vid is 5 has_more_vlan is 1", Dot1AD(vlan=5) / Dot1Q() / ipv4(),
         Dot1Q(vlan=5) / ipv4()),
        GENEVE_CASE, GPE_CASE],
    1: [("ipv4 / udp / mpls label is 0x12345 / ipv4 ttl is 5",
         to_port(6635) / MPLS(label=0x12345, s=0) / MPLS(s=1) / ipv4(ttl=5),
         to_port(6635) / MPLS(label=0x12346, s=1) / ipv4(ttl=5),
         to_port(6635) / MPLS(label=0x12345, s=1) / ipv4()),
        ("ipv4 / gre / mpls label is 0x12345",
         *(ipv4() / GRE(proto=0x8847) / MPLS(label=label) / ipv4() for label in (0x12345, 1))),
        GENEVE_CASE],
    2: [ICMP_CASE, GPE_CASE,
        ("ipv6 / icmp6 type is 128", ipv6() / ICMPv6EchoRequest(), ipv6() / ICMPv6EchoReply())],
    3: [("ipv4 / udp / gtp teid is 0x12345678 msg_type is 255 / ipv4 / tcp dst is 7",
         gtp(0x12345678), gtp(1), gtp(0x12345678, 8))],
}


def source(number):
    return f"02:00:00:00:01:{number:02X}"


@pytest.mark.parametrize("profile", CASES)
def test_fields_of_each_parser_profile(testpmd, sim, profile):
    """Each case has its own source address, so only its own rule can mark it."""
    port = Receiver(testpmd, sim, True, ["--parser-profile", profile], "l3_vxlan_en=1")
    frames, expected = [], []
    for mark, (pattern, hit, *misses) in enumerate(CASES[profile], 1):
        assert "created" in port.pmd(
            f"flow create 0 ingress pattern eth src is {source(mark)} / {pattern} / end "
            f"actions mark id {mark} / queue index 1 / end"), pattern
        frames += [Ether(src=source(mark), dst=MACS[0]) / packet for packet in (hit, *misses)]
        expected += [(source(mark), 1, mark), *[(source(mark), 0, 0)] * len(misses)]
    # What no case matches goes to queue 0.
    assert "created" in port.pmd(
        "flow create 0 priority 1 ingress pattern eth / end actions queue index 0 / end")
    send_on_wire0(sim, port.pmd, frames)
    seen = []
    while len(seen) < len(frames):
        text = port.pmd.process.read_until("ol_flags:")
        found = re.search(r"src=(02:00:00:00:01:\w\w).*Receive queue=0x(\d)", text, re.S)
        mark = re.search(r"ID=(\w+)", text)
        if found:
            seen.append((found[1], int(found[2]), int(mark[1], 16) if mark else 0))
    assert sorted(seen) == sorted(expected)
    port.pmd.quit()


def test_headers_are_rewritten_and_tunnels_removed(testpmd, sim, tmp_path):
    """testpmd returns each frame to the wire. scapy computes the expected checksums."""
    data = bytes(range(41))
    cases = [
        ("ipv4 / tcp dst is 1", "set_ipv4_src ipv4_addr 198.19.7.8 / set_tp_dst port 999 / dec_ttl",
         ETHER / ipv4() / TCP(dport=1), ETHER / ipv4(src="198.19.7.8", ttl=63) / TCP(dport=999)),
        ("ipv4 / udp dst is 2", "set_ipv4_dst ipv4_addr 198.19.7.8 / set_ipv4_dscp dscp_value 5",
         ETHER / ipv4(tos=1) / UDP(dport=2, chksum=0),
         ETHER / ipv4(dst="198.19.7.8", tos=21) / UDP(dport=2, chksum=0)),
        ("ipv6 / udp dst is 3", "set_ipv6_dst ipv6_addr 2001:db8:1:2:3:4:5:6 / "
         "set_tp_src port 999 / set_ttl ttl_value 9 / set_ipv6_dscp dscp_value 33",
         ETHER / ipv6(fl=0xfffff) / UDP(dport=3),
         ETHER / IPv6(src="2001:db8::1", dst="2001:db8:1:2:3:4:5:6", hlim=9, tc=132, fl=0xfffff) /
         UDP(sport=999, dport=3)),
        ("ipv4 / udp dst is 4789 / vxlan", f"vxlan_decap / set_mac_src mac_addr {source(1)}",
         ETHER / ipv4() / vxlan() / ipv6() / TCP(),
         Ether(src=source(1), dst=MACS[0]) / ipv6() / TCP()),
    ]
    pcap = tmp_path / "wire.pcap"
    pmd = testpmd("mlx5", ports=[0], options=["--wire", "tap", "--pcap", pcap],
                  args=["--port-topology=loop"])
    for pattern, actions, _, _ in cases:
        assert "created" in pmd(f"flow create 0 ingress pattern eth / {pattern} / end "
                                f"actions {actions} / queue index 0 / end"), actions
    pmd("start")
    sent, expected = ([bytes(case[column] / data) for case in cases] for column in (2, 3))
    send_on_wire0(sim, pmd, sent)
    wait_until(lambda: len(captured(pcap)) >= 2 * len(cases), "the returned frames")
    pmd.quit()
    assert [frame for frame in captured(pcap) if frame not in sent] == expected


def test_an_idle_rule_ages(testpmd, sim):
    """That takes counters in bulk, and their dumps to memory."""
    port = Receiver(testpmd, sim, True)
    port.rule("ipv4", "age timeout 1 / queue index 1")
    port.rule("ipv6", "age timeout 1000 / queue index 1")
    wait_until(lambda: "total aged flows: 1\n" in port.pmd("flow aged 0"), "the first rule to age")
    port.pmd.quit()
