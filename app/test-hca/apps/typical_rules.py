# SPDX-License-Identifier: BSD-3-Clause
"""Rules that firewalls, balancers and intrusion detectors make, in testpmd's words.

Each has packets that it must act on, and near misses that it must leave to queue 0.
"""

from typing import NamedTuple

from scapy.contrib.geneve import GENEVE
from scapy.contrib.gtp import GTP_U_Header
from scapy.contrib.mpls import MPLS
from scapy.layers.inet import ICMP
from scapy.layers.inet6 import ICMPv6EchoRequest, ICMPv6ND_NS, IPv6ExtHdrFragment
from scapy.layers.ipsec import ESP
from scapy.layers.l2 import ARP, GRE, Dot1AD, Dot1Q
from scapy.layers.sctp import SCTP
from scapy.layers.vxlan import VXLAN

from harness.flows import in_gre, in_vxlan
from harness.frames import BROADCAST, OTHER_MAC, SOURCE_MAC, ether, ipv4, ipv6, tcp, udp


class Fate(NamedTuple):
    """`queues` are those that the packet may reach. `headers` are its new ones."""
    queues: tuple = (0,)
    mark: int | None = None
    headers: object = None


class Case(NamedTuple):
    rules: list
    fates: list
    one_hash: bool = False  # the packets that the rules act on all get the same hash


UNTOUCHED, DROPPED, QUEUE_1, SPREAD = Fate(), Fate(()), Fate((1,)), Fate((2, 3))
TO_QUEUE_1, TO_SPREAD = "queue index 1", "queues 2 3 end"


def rule(pattern, actions, attributes=""):
    return f"{attributes} ingress pattern {pattern} / end actions {actions} / end".strip()


def acts(actions, fate, one_hash=False):
    def case(pattern, hits, misses):
        return Case([rule(pattern, actions)], [*((packet, fate) for packet in hits),
                                               *((packet, UNTOUCHED) for packet in misses)],
                    one_hash)
    return case


drops, steers = acts("drop", DROPPED), acts(TO_QUEUE_1, QUEUE_1)
marks = acts(f"mark id 77 / rss {TO_SPREAD}", Fate((2, 3), 77))


def hashes_alike(settings, *case):
    return acts(f"rss {settings} {TO_SPREAD}", SPREAD, one_hash=True)(*case)


def changes(pattern, actions, before, after, miss):
    return Case([rule(pattern, f"{actions} / {TO_QUEUE_1}")],
                [(before, Fate((1,), headers=after)), (miss, UNTOUCHED)])


def v4(upper, **fields):
    return ether() / ipv4(**fields) / upper


def v6(upper, **fields):
    return ether() / ipv6(**fields) / upper


def vlan(number, upper, **fields):
    return ether() / Dot1Q(vlan=number, **fields) / upper


def geneve(vni):
    return v4(udp(dport=6081) / GENEVE(vni=vni, proto=0x6558) / UDP4)


def keyed_gre(key, inner, **fields):
    return v4(GRE(key_present=1, key=key, **fields) / inner)


def gtp(teid):
    return v4(udp(dport=2152) / GTP_U_Header(teid=teid, gtp_type=255) / IP_UDP)


def gpe(vni):
    return v4(udp(dport=4790) / VXLAN(flags=0x0c, NextProtocol=1, vni=vni) / IP_UDP)


def mpls(label):
    return v4(udp(dport=6635) / MPLS(label=label, s=1) / IP_UDP)


IP_UDP = ipv4() / udp()
UDP4, TCP4, UDP6, TCP6 = v4(udp()), v4(tcp()), v6(udp()), v6(tcp())
WHO_HAS = ether(BROADCAST) / ARP(hwsrc=SOURCE_MAC, psrc="198.18.0.1", pdst="198.19.0.2")
FIRST_FRAGMENT, LATER_FRAGMENT = v4(udp(), flags="MF"), ether() / ipv4(frag=8, proto="udp")
SERVER, SERVER6, NEW_MAC = "198.19.7.7", "2001:db8:7::7", "02:00:00:00:bb:07"
VXLAN4 = "eth / ipv4 / udp / vxlan"

FIREWALL = {
    "source address": drops("eth / ipv4 src is 198.18.0.1", [UDP4, TCP4],
                            [v4(udp(), src="198.18.0.2")]),
    "source prefix": drops("eth / ipv4 src spec 198.18.0.0 src prefix 23",
                           [v4(udp(), src="198.18.1.255")], [v4(udp(), src="198.18.2.0")]),
    "IPv6 prefix": drops("eth / ipv6 src spec 2001:db8:: src prefix 48", [UDP6],
                         [v6(udp(), src="2001:db8:1::1"), UDP4]),
    "source MAC": drops(f"eth src is {SOURCE_MAC} dst is {OTHER_MAC}", [UDP4], [WHO_HAS]),
    "telnet": drops("eth / ipv4 / tcp dst is 23", [v4(tcp(dport=23))], [v4(udp(dport=23)), TCP4]),
    "connection": marks("eth / ipv4 src is 198.18.0.1 dst is 198.19.0.2 / "
                        "tcp src is 40000 dst is 40001", [TCP4], [v4(tcp(40001, 40000)), UDP4]),
    "port range": drops("eth / ipv4 / tcp dst spec 6000 dst last 6063 dst mask 0xffff",
                        [v4(tcp(dport=port)) for port in (6000, 6016, 6063)],
                        [v4(tcp(dport=port)) for port in (5999, 6064)]),
    "ephemeral ports": steers("eth / ipv6 / udp src spec 32768 src last 60999 src mask 0xffff",
                              [v6(udp(port)) for port in (32768, 60999)],
                              [v6(udp(port)) for port in (32767, 61000)]),
    "SYN": steers("eth / ipv4 / tcp flags spec 0x02 flags mask 0x12", [v4(tcp(flags="S"))],
                  [v4(tcp(flags="SA")), TCP4]),
    "Christmas scan": drops("eth / ipv4 / tcp flags spec 0x29 flags mask 0x29",
                            [v4(tcp(flags="FPU"))], [v4(tcp(flags="FPA"))]),
    "null scan": drops("eth / ipv4 / tcp flags is 0", [v4(tcp(flags=""))], [TCP4, UDP4]),
    "last hop": steers("eth / ipv4 ttl is 1", [v4(udp(), ttl=1)], [UDP4, v6(udp(), hlim=1)]),
    "BGP from a neighbour": steers("eth / ipv6 hop is 255 / tcp dst is 179",
                                   [v6(tcp(dport=179), hlim=255)], [v6(tcp(dport=179), hlim=254)]),
    "fragments": drops("eth / ipv4 fragment_offset spec 1 fragment_offset last 0x3fff "
                       "fragment_offset mask 0x3fff", [FIRST_FRAGMENT, LATER_FRAGMENT],
                       [v4(udp(), flags="DF")]),
    "whole packets": steers("eth / ipv4 fragment_offset spec 0 fragment_offset mask 0x3fff",
                            [UDP4, v4(udp(), flags="DF")], [FIRST_FRAGMENT, LATER_FRAGMENT]),
    "IPv6 fragments": drops("eth / ipv6 has_frag_ext is 1",
                            [v6(IPv6ExtHdrFragment(m=1) / udp())], [UDP6]),
    "any ICMP": drops("eth / ipv4 / icmp", [v4(ICMP())], [UDP4]),
    "ping": drops("eth / ipv4 / icmp type is 8", [v4(ICMP(type=8))], [v4(ICMP(type=0))]),
    "path MTU": steers("eth / ipv4 / icmp type is 3 code is 4", [v4(ICMP(type=3, code=4))],
                       [v4(ICMP(type=3, code=3))]),
    "neighbour discovery": steers("eth / ipv6 / icmp6 type is 135", [v6(ICMPv6ND_NS())],
                                  [v6(ICMPv6EchoRequest())]),
    "SCTP": drops("eth / ipv4 / sctp", [v4(SCTP())], [TCP4]),
    "IPsec": steers("eth / ipv4 / esp", [v4(ESP(spi=9))], [UDP4]),
    "security association": steers("eth / ipv4 / esp spi is 9", [v4(ESP(spi=9))],
                                   [v4(ESP(spi=8))]),
    "untagged": drops("eth has_vlan is 0", [UDP4], [vlan(0, IP_UDP), vlan(5, IP_UDP)]),
    "tagged": steers("eth has_vlan is 1", [vlan(5, IP_UDP)], [UDP4]),
    "zone": steers("eth / vlan vid is 100 inner_type is 0x0800 / ipv4", [vlan(100, IP_UDP)],
                   [vlan(101, IP_UDP), vlan(100, ipv6() / udp())]),
    "VLAN hopping": drops("eth / vlan has_more_vlan is 1", [vlan(1, Dot1Q(vlan=2) / IP_UDP)],
                          [vlan(1, IP_UDP), UDP4]),
    "exception to a ban": Case(
        [rule("eth / ipv4", "drop", "priority 15"),
         rule("eth / ipv4 / tcp dst is 22", TO_QUEUE_1, "priority 9"),
         rule("eth / ipv4 src is 198.18.0.9", "drop", "priority 8")],
        [(UDP4, DROPPED), (v4(tcp(dport=22), src="198.18.0.9"), DROPPED),
         (v4(tcp(dport=22)), QUEUE_1), (UDP6, UNTOUCHED)]),
    "chain": Case(
        [rule("eth / ipv4 / tcp dst is 443", TO_QUEUE_1, "group 1"),
         rule("eth", "drop", "group 1 priority 1"),
         rule("eth / ipv4 dst is 198.19.0.2", "jump group 1")],
        [(TCP4, DROPPED), (v4(tcp(dport=443)), QUEUE_1),
         (v4(tcp(dport=443), dst=SERVER), UNTOUCHED)]),
    "counted ban": acts("count / drop", DROPPED)("eth / ipv4 / udp src is 123", [v4(udp(123))],
                                                 [UDP4]),
    "ageing connection": acts(f"age timeout 30 / {TO_QUEUE_1}", QUEUE_1)(
        "eth / ipv4 dst is 198.19.0.2 / udp dst is 40001", [UDP4], [TCP4]),
}

BALANCER = {
    "ARP": steers("eth type is 0x0806", [WHO_HAS], [UDP4]),
    "LACP": steers("eth type is 0x8809", [ether("01:80:c2:00:00:02", type=0x8809)], [UDP4]),
    "VRRP": steers("eth / ipv4 proto is 112", [ether() / ipv4(proto=112)], [UDP4]),
    "service": acts(f"rss types ipv4-tcp end {TO_SPREAD}", SPREAD)(
        "eth / ipv4 dst is 198.19.0.2 / tcp dst is 80", [v4(tcp(dport=80))], [TCP4]),
    "return port by its low bits": steers("eth / ipv4 / tcp dst spec 1 dst mask 7", [TCP4],
                                          [v4(tcp(dport=40002))]),
    "DSCP": steers("eth / ipv4 tos spec 0xb8 tos mask 0xfc", [v4(udp(), tos=0xb9)], [UDP4]),
    "client affinity": hashes_alike("types ipv4 l3-src-only end", "eth / ipv4",
                                    [UDP4, v4(tcp(1, 2), dst=SERVER)], [UDP6]),
    "health checks beside RSS": Case(
        [rule("eth", f"rss {TO_SPREAD}"), rule("eth / ipv4 / udp", TO_QUEUE_1)],
        [(TCP4, SPREAD), (UDP6, SPREAD), (UDP4, Fate((1, 2, 3)))]),
    "destination NAT": changes("eth / ipv4 dst is 198.19.0.2 / tcp",
                               f"set_ipv4_dst ipv4_addr {SERVER} / set_tp_dst port 8080",
                               TCP4, v4(tcp(dport=8080), dst=SERVER), UDP4),
    "source NAT": changes("eth / ipv4 / udp",
                          f"set_ipv4_src ipv4_addr {SERVER} / set_tp_src port 1024",
                          UDP4, v4(udp(1024), src=SERVER), TCP4),
    "IPv6 NAT": changes("eth / ipv6 / tcp", f"set_ipv6_dst ipv6_addr {SERVER6}",
                        TCP6, v6(tcp(), dst=SERVER6), TCP4),
    "direct return": changes("eth / ipv4 / tcp", f"set_mac_dst mac_addr {NEW_MAC}",
                             TCP4, ether(NEW_MAC) / ipv4() / tcp(), UDP4),
    "routing": changes("eth / ipv4", "dec_ttl", v4(udp(), ttl=9), v4(udp(), ttl=8), UDP6),
    "fixed TTL": changes("eth / ipv4", "set_ttl ttl_value 200", UDP4, v4(udp(), ttl=200), UDP6),
    "tunnel's end": changes(f"{VXLAN4} vni is 5", "vxlan_decap", in_vxlan(TCP4), TCP4,
                            in_vxlan(TCP4, 6)),
    "IP in IP": steers("eth / ipv4 / ipv4 dst is 198.19.0.2", [v4(IP_UDP, dst=SERVER)],
                       [UDP4, v4(ipv4(dst=SERVER) / udp())]),
    "IPv6 in IP": steers("eth / ipv4 / ipv6", [v4(ipv6() / udp())], [v4(IP_UDP), UDP6]),
    "GRE key": steers("eth / ipv4 / gre / gre_key value is 4660", [keyed_gre(4660, IP_UDP)],
                      [keyed_gre(4661, IP_UDP), in_gre(IP_UDP)]),
    "NVGRE tenant": steers("eth / ipv4 / nvgre tni is 18", [keyed_gre(18 << 8, UDP4, proto=0x6558)],
                           [keyed_gre(19 << 8, UDP4, proto=0x6558)]),
    "VXLAN tenant": marks(f"{VXLAN4} vni is 5", [in_vxlan(UDP4)], [in_vxlan(UDP4, 6), UDP4]),
    "Geneve tenant": steers("eth / ipv4 / udp / geneve vni is 5", [geneve(5)],
                            [geneve(6), in_vxlan(UDP4)]),
    "VXLAN-GPE tenant": steers("eth / ipv4 / udp / vxlan-gpe vni is 5", [gpe(5)], [gpe(6)]),
    "GTP bearer": steers("eth / ipv4 / udp / gtp teid is 1234", [gtp(1234)], [gtp(1235)]),
    "MPLS label": steers("eth / ipv4 / udp / mpls label is 16", [mpls(16)], [mpls(17)]),
}

SYMMETRIC = "func symmetric_toeplitz types"
INNER_SSH = v4(tcp(dport=22))

DETECTOR = {
    "both directions": hashes_alike(
        f"{SYMMETRIC} ipv4-tcp end", "eth / ipv4 / tcp",
        [TCP4, v4(tcp(40001, 40000), src="198.19.0.2", dst="198.18.0.1")], [UDP4]),
    "both directions of IPv6": hashes_alike(
        f"{SYMMETRIC} ipv6 end", "eth / ipv6",
        [UDP6, v6(tcp(), src="2001:db8:1::2", dst="2001:db8::1")], [UDP4]),
    "fragments with their flow": hashes_alike("types ipv4 end", "eth / ipv4",
                                              [UDP4, FIRST_FRAGMENT, LATER_FRAGMENT], [UDP6]),
    "inner flow of VXLAN": hashes_alike(
        "level 2 types ipv4-tcp end", VXLAN4,
        [in_vxlan(TCP4), in_vxlan(TCP4, outer=lambda: ipv4(src=SERVER))], [UDP4]),
    "inner flow of any tunnel": hashes_alike(
        "level 2 types ipv4-tcp end", "eth / ipv4",
        [in_vxlan(TCP4), in_gre(ipv4() / tcp(), outer=lambda: ipv4(src=SERVER))], [UDP6]),
    "bypassed flow": drops("eth / ipv6 src is 2001:db8::1 / tcp src is 40000 dst is 40001",
                           [TCP6], [v6(tcp(40002))]),
    "DNS": marks("eth / ipv4 / udp dst is 53", [v4(udp(dport=53))], [v4(tcp(dport=53))]),
    "resets": marks("eth / ipv6 / tcp flags spec 4 flags mask 4", [v6(tcp(flags="RA"))], [TCP6]),
    "mirror in GRE": steers("eth / ipv4 / gre protocol is 0x88be", [v4(GRE(proto=0x88be))],
                            [in_gre(IP_UDP)]),
    "service in a tunnel": marks(f"{VXLAN4} / eth / ipv4 / tcp dst is 22", [in_vxlan(INNER_SSH)],
                                 [in_vxlan(TCP4), INNER_SSH]),
    "customer of a carrier": steers(
        "eth / vlan vid is 7 / vlan vid is 8", [vlan(7, Dot1Q(vlan=8) / IP_UDP)],
        [vlan(7, Dot1Q(vlan=9) / IP_UDP), vlan(8, IP_UDP), vlan(7, IP_UDP)]),
    "service tag": steers("eth type is 0x88a8 / vlan vid is 7",
                          [ether() / Dot1AD(vlan=7) / Dot1Q(vlan=8) / IP_UDP],
                          [vlan(7, Dot1Q(vlan=8) / IP_UDP)]),
}

CASES = FIREWALL | BALANCER | DETECTOR
