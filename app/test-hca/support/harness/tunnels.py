# SPDX-License-Identifier: BSD-3-Clause
"""Tunnelled frames, and what each offload must make of them, worked out by scapy."""

import functools
import itertools

from scapy.contrib.geneve import GENEVE, GeneveOptions
from scapy.layers.inet import IP, TCP
from scapy.layers.l2 import GRE, Dot1Q
from scapy.layers.vxlan import VXLAN
from scapy.packet import Raw

from .frames import (LAYERS, WRONG_CHECKSUM, ether, header_lengths, ipv4, ipv6, payload, segmented,
                     spoiled, tagged, udp)
from .port import TX_OFFLOADS, Packet

TUNNEL_OFFLOADS = [*TX_OFFLOADS, "OUTER_IPV4_CKSUM", "VXLAN_TNL_TSO", "GENEVE_TNL_TSO",
                   "GRE_TNL_TSO", "IP_TNL_TSO", "UDP_TNL_TSO"]
VERSIONS = list(itertools.product(["ipv4", "ipv6"], repeat=2))
_OUTER = {"ipv4": ipv4("192.0.2.1", "192.0.2.2", id=0x700),
          "ipv6": ipv6("2001:db8:a::1", "2001:db8:a::2")}
_VXLAN = VXLAN(flags=8, vni=42)
_OPTION = GeneveOptions(classid=0xffff, type=1, length=2, data=b"12345678")


def _udp(port):
    """The adapter computes no outer UDP checksum, so senders leave it out."""
    return udp(sport=50000, dport=port, chksum=0)


# The mbuf's tunnel type, and what lies between the two IP headers.
KINDS = {
    "vxlan": ("VXLAN", _udp(4789) / _VXLAN / ether()),
    "vxlan with inner tag": ("VXLAN", _udp(4789) / _VXLAN / ether() / Dot1Q(vlan=5)),
    "vxlan on another port": ("VXLAN", _udp(8472) / _VXLAN / ether()),
    "geneve": ("GENEVE", _udp(6081) / GENEVE(vni=42, proto=0x6558) / ether()),
    "geneve with options": (
        "GENEVE", _udp(6081) / GENEVE(vni=42, proto=0x6558, optionlen=3, options=[_OPTION])
        / ether()),
    "gre": ("GRE", GRE()),
    "gre with key and ethernet": ("GRE", GRE(key_present=1, key=42) / ether()),
    "ip": ("IP", None),
    "udp": ("UDP", _udp(5555) / Raw(b"private head")),
}


class Tunnelled:
    """A frame of one of KINDS, with `size` bytes of payload."""

    def __init__(self, kind, outer="ipv4", inner="ipv4", l4="tcp", size=100):
        self.type, self.between = KINDS[kind]
        self.outer = _OUTER[outer]
        self.inner = LAYERS[inner]() / LAYERS[l4]() / payload(size, size)

    def _wrap(self, inner, outer):
        return bytes(ether() / (outer if self.between is None else outer / self.between) / inner)

    def wire(self, bad_outer=False, bad_l3=False, bad_l4=False):
        """The frame's bytes. IPv6 has no checksum to spoil."""
        outer = self.outer.copy()
        if bad_outer and IP in outer:
            outer.chksum = WRONG_CHECKSUM
        return self._wrap(spoiled(self.inner, bad_l3 and IP in self.inner, bad_l4), outer)

    def offloaded(self, outer=True, l3=True, l4=True, mss=None, vlan=None, flags=(), **shape):
        """The mbuf that asks for offloads. The checksums asked for are wrong in it."""
        data = self.wire(outer, l3, l4)
        fields = {"outer_l2_len": len(ether()), "outer_l3_len": len(self.outer),
                  **header_lengths(self.inner)}
        fields["l2_len"] = len(data) - len(ether()) - len(self.outer) - len(self.inner)
        flags = [*flags, f"TUNNEL_{self.type}", "OUTER_IPV4" if IP in self.outer else "OUTER_IPV6",
                 "IPV4" if IP in self.inner else "IPV6"]
        if outer and IP in self.outer:
            flags.append("OUTER_IP_CKSUM")
        if l3 and IP in self.inner:
            flags.append("IP_CKSUM")
        if mss is not None:
            flags.append("TCP_SEG")
            fields["tso_segsz"] = mss
        elif l4:
            flags.append("TCP_CKSUM" if TCP in self.inner else "UDP_CKSUM")
        if vlan is not None:
            flags.append("VLAN")
            fields["vlan_tci"] = vlan
        return Packet(data, flags=flags, **{**fields, **shape})

    def segmented(self, mss, vlan=None):
        """The frames that TSO must make. Both IPv4 headers count their IDs up, as in Linux."""
        frames = []
        for index, segment in enumerate(segmented(self.inner, mss)):
            outer = self.outer.copy()
            if IP in outer:
                outer.id += index
            frame = self._wrap(type(self.inner)(segment), outer)
            frames.append(frame if vlan is None else tagged(frame, vlan))
        return frames


@functools.cache
def checksum_cases(kind, vlan=None):
    """Mbufs that ask for all checksums, for every inner and outer protocol, and their frames."""
    cases = [Tunnelled(kind, *versions, l4, size=101)
             for versions in VERSIONS for l4 in ("tcp", "udp")]
    return ([case.offloaded(vlan=vlan) for case in cases],
            [case.wire() if vlan is None else tagged(case.wire(), vlan) for case in cases])


@functools.cache
def tso_cases(kind, vlan=None):
    """The same for TSO."""
    cases = [Tunnelled(kind, *versions, size=2501) for versions in VERSIONS]
    return ([case.offloaded(mss=1000, vlan=vlan) for case in cases],
            [frame for case in cases for frame in case.segmented(1000, vlan)])
