# SPDX-License-Identifier: BSD-3-Clause
"""Unusual stacks of headers, and what each offload must make of them, worked out by scapy."""

import functools
import inspect

from scapy.contrib.geneve import GENEVE
from scapy.contrib.mpls import MPLS
from scapy.fields import ByteField, StrFixedLenField
from scapy.layers.inet import IP, TCP, IPOption_LSRR, IPOption_NOP
from scapy.layers.inet6 import (HAO, IPv6, IPv6ExtHdrDestOpt, IPv6ExtHdrFragment,
                                IPv6ExtHdrHopByHop, IPv6ExtHdrRouting, IPv6ExtHdrSegmentRouting,
                                _IPv6ExtHdr)
from scapy.layers.l2 import GRE, Dot1Q
from scapy.layers.vxlan import VXLAN
from scapy.packet import Raw

from .frames import (LAYERS, WRONG_CHECKSUM, ether, header_lengths, ipv4, ipv6, payload, segmented,
                     spoiled, tagged, udp)
from .port import Packet

HOPS = ["2001:db8:f::1", "2001:db8:f::2"]


class Authentication(_IPv6ExtHdr):
    """Scapy sums no TCP or UDP behind its own AH."""

    fields_desc = [ByteField("nh", 59), ByteField("len", 4), StrFixedLenField("rest", b"", 22)]
    overload_fields = {IPv6: {"nh": 51}}


def _tags(*tpids):
    """Ethernet and tags, up to the last EtherType."""
    layers = [ether(type=tpids[0]), *(Dot1Q(vlan=5, type=tpid) for tpid in tpids[1:]), Dot1Q()]
    return functools.reduce(lambda low, high: low / high, layers)


def _pppoe(inner):
    """Ethernet and a PPPoE session, whose length covers `inner`."""
    protocol = b"\x00\x21" if isinstance(inner, IP) else b"\x00\x57"
    return ether(type=0x8864) / Raw(b"\x11\0\0\1" + (len(inner) + 2).to_bytes(2, "big") + protocol)


_OUTER4, _OUTER6 = ipv4("192.0.2.1", "192.0.2.2"), ipv6("2001:db8:a::1", "2001:db8:a::2")
_LABELS = MPLS(label=16, s=0) / MPLS(label=17, s=1)


def vxlan(outer=_OUTER4, port=4789, chksum=0):
    return outer / udp(50000, port, chksum=chksum) / VXLAN(flags=8, vni=42)


def geneve(outer=_OUTER4, chksum=0):
    return outer / udp(50000, 6081, chksum=chksum) / GENEVE(vni=42, proto=0x6558)


class Shape:
    """`front` is what lies before the IP header `ip`, or a function that makes it."""

    def __init__(self, front=ether(), ip=ipv4(), tunnel=None):
        self.front, self.ip, self.tunnel = front, ip, tunnel

    def inner(self, l4="tcp", size=101):
        return self.ip / LAYERS[l4]() / payload(size, size)

    def wrap(self, inner, index=0, spoil=False):
        """The frame's bytes. TSO counts the outer ID up. `spoil` makes the outer IPv4 sum wrong."""
        front = self.front(inner) if inspect.isfunction(self.front) else self.front.copy()
        if IP in front:
            front[IP].id += index
            front[IP].chksum = WRONG_CHECKSUM if spoil else None
        return bytes(front / inner)

    def offloaded(self, inner, mss=None, vlan=None, hidden=False):
        """The mbuf. If `hidden`, only l2_len tells that there is a tunnel."""
        ipv4_inside, described = isinstance(inner, IP), self.tunnel and not hidden
        data = self.wrap(spoiled(inner, ipv4_inside, True), spoil=described)
        fields = {**header_lengths(inner), "l2_len": len(data) - len(inner)}
        flags = ["IPV4", "IP_CKSUM"] if ipv4_inside else ["IPV6"]
        flags.append("TCP_SEG" if mss else "TCP_CKSUM" if TCP in inner else "UDP_CKSUM")
        if described:
            outer = self.front[IP] if IP in self.front else self.front[IPv6]
            rest = outer.payload
            while isinstance(rest, _IPv6ExtHdr):
                rest = rest.payload
            fields.update(outer_l2_len=len(self.front) - len(outer), l2_len=len(rest),
                          outer_l3_len=len(outer) - len(rest))
            flags += [f"TUNNEL_{self.tunnel}",
                      *(["OUTER_IPV4", "OUTER_IP_CKSUM"] if IP in self.front else ["OUTER_IPV6"])]
        if vlan:
            flags.append("VLAN")
        return Packet(data, flags=flags, tso_segsz=mss or 0, vlan_tci=vlan or 0, **fields)

    def frames(self, inner, mss=None, vlan=None):
        """What must leave."""
        if mss:
            frames = [self.wrap(type(inner)(part), index)
                      for index, part in enumerate(segmented(inner, mss))]
        else:
            frames = [self.wrap(inner)]
        return [tagged(data, vlan) if vlan else data for data in frames]


# The adapter's own parser finds these.
PARSED = {
    "two tags": Shape(_tags(0x88a8, 0x8100)),
    "IPv4 options": Shape(ip=ipv4(options=[IPOption_NOP()] * 20)),
    "IPv6 options": Shape(ip=ipv6() / IPv6ExtHdrHopByHop() / IPv6ExtHdrDestOpt()),
    "route at its end": Shape(ip=ipv6() / IPv6ExtHdrSegmentRouting(addresses=HOPS, segleft=0)),
    "VXLAN": Shape(ether() / vxlan() / ether(), tunnel="VXLAN"),
    "GRE": Shape(ether() / _OUTER6 / GRE(key_present=1), ipv6(), "GRE"),
}
# These need the software parser.
DESCRIBED = {
    "tag 0x9100": Shape(_tags(0x9100)),
    "tag 0x9200": Shape(_tags(0x9200, 0x8100), ipv6()),
    "three tags": Shape(_tags(0x88a8, 0x8100, 0x8100), ipv6()),
    "MPLS": Shape(ether() / _LABELS),
    "MPLS pseudowire": Shape(ether() / _LABELS / Raw(bytes(4)) / ether(), ipv6()),
    "AH": Shape(ip=ipv6() / Authentication()),
    "atomic fragment": Shape(ip=ipv6() / IPv6ExtHdrFragment(id=7)),
    "Geneve": Shape(ether() / geneve() / ether(), tunnel="GENEVE"),
    "MPLS in GRE": Shape(ether() / _OUTER4 / GRE(proto=0x8847) / _LABELS, tunnel="GRE"),
    "VXLAN behind MPLS": Shape(ether() / _LABELS / vxlan() / ether(), ipv6(), "VXLAN"),
    "0x9100 in VXLAN": Shape(ether() / vxlan() / _tags(0x9100), tunnel="VXLAN"),
    "AH in VXLAN": Shape(ether() / vxlan() / ether(), ipv6() / Authentication(), "VXLAN"),
    "SRv6": Shape(ether() / _OUTER6 / IPv6ExtHdrSegmentRouting(addresses=HOPS, nh=4), tunnel="IP"),
}
# These have a length or a number that TSO would not renew.
UNREPEATABLE = {
    "PPPoE": Shape(_pppoe),
    "PPPoE and IPv6": Shape(_pppoe, ipv6()),
    "numbered GRE": Shape(ether() / _OUTER4 / GRE(seqnum_present=1), tunnel="GRE"),
    "GTP-U": Shape(ether() / _OUTER4 / udp(2152, 2152, chksum=0) / Raw(b"\x30\xff" + bytes(6)),
                   tunnel="GTP"),
}
# No adapter can sum TCP or UDP in these.
REFUSED = {
    "IPv4 fragment": Shape(ether() / Dot1Q(), ipv4(flags="MF")),
    "IPv6 fragment": Shape(ip=ipv6() / IPv6ExtHdrFragment(m=1)),
    "source route": Shape(ip=ipv4(options=[IPOption_LSRR(routers=["192.0.2.9"])])),
    "routing header": Shape(ip=ipv6() / IPv6ExtHdrRouting(addresses=HOPS)),
    "segment routing": Shape(ip=ipv6() / IPv6ExtHdrSegmentRouting(addresses=HOPS)),
    "home address": Shape(ip=ipv6() / IPv6ExtHdrDestOpt(options=[HAO(hoa=HOPS[0])])),
    "outer fragment": Shape(ether() / vxlan(ipv4(flags="MF")) / ether(), tunnel="VXLAN"),
    "tunnel in a tunnel": Shape(ether() / vxlan() / ether() / vxlan() / ether(), tunnel="VXLAN"),
}
# Tunnels with a checksum of their own.
SUMMED = {
    "VXLAN over IPv4": Shape(ether() / vxlan(chksum=None) / ether(), ipv6(), "VXLAN"),
    "VXLAN over IPv6": Shape(ether() / vxlan(_OUTER6, chksum=None) / ether(), tunnel="VXLAN"),
    "Geneve over IPv6": Shape(ether() / geneve(_OUTER6, None) / ether(), ipv6(), "GENEVE"),
    "routed VXLAN": Shape(
        ether() / vxlan(_OUTER6 / IPv6ExtHdrRouting(addresses=HOPS[:1]), chksum=None) / ether(),
        tunnel="VXLAN"),
    "GRE": Shape(ether() / _OUTER4 / GRE(chksum_present=1), tunnel="GRE"),
}
