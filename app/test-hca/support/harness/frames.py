# SPDX-License-Identifier: BSD-3-Clause
"""Test frames, and what each offload must make of them, worked out by scapy.

Every address is given, so that scapy never asks the machine's network for one.
"""

import functools
import random

from scapy.layers.inet import ICMP, IP, TCP, UDP
from scapy.layers.inet6 import IPv6
from scapy.layers.l2 import Dot1Q, Ether
from scapy.packet import Raw

from .port import Packet

SOURCE_MAC = "02:00:00:00:aa:01"
OTHER_MAC = "02:00:00:00:aa:02"
BROADCAST = "ff:ff:ff:ff:ff:ff"
LOCAL_ETHERTYPE = 0x88b5
WRONG_CHECKSUM = 0xdead
SPREAD = {"rss": ["IP", "UDP"]}


def ether(dst=OTHER_MAC, **fields):
    return Ether(src=SOURCE_MAC, dst=dst, **fields)


def ipv4(src="198.18.0.1", dst="198.19.0.2", **fields):
    return IP(src=src, dst=dst, **fields)


def ipv6(src="2001:db8::1", dst="2001:db8:1::2", **fields):
    return IPv6(src=src, dst=dst, **fields)


def tcp(sport=40000, dport=40001, flags="A", **fields):
    return TCP(sport=sport, dport=dport, flags=flags, **fields)


def udp(sport=40000, dport=40001, **fields):
    return UDP(sport=sport, dport=dport, **fields)


LAYERS = {"ipv4": ipv4, "ipv6": ipv6, "tcp": tcp, "udp": udp, "icmp": ICMP,
          "vlan": lambda: Dot1Q(vlan=7)}


def headers(stack, dst=OTHER_MAC):
    """Ethernet, then the layers that `stack` names, as in "vlan/ipv4/tcp"."""
    return functools.reduce(lambda low, name: low / LAYERS[name](), stack.split("/"), ether(dst))


def payload(length, seed=0):
    return Raw(random.Random(seed).randbytes(length))


def frame(stack="ipv4/udp", length=128, seed=0, dst=OTHER_MAC):
    """A frame of `length` bytes. Different seeds give different payloads."""
    head = headers(stack, dst) if isinstance(stack, str) else stack
    assert length >= len(head)
    return head / payload(length - len(head), seed)


def plain(length, seed=0):
    """The bytes of a frame that is not IP. Far quicker to make than one that is."""
    return (_PLAIN_HEADER + random.Random(seed).randbytes(length))[:length]


_PLAIN_HEADER = bytes(ether(type=LOCAL_ETHERTYPE))


@functools.cache
def series(count, length=64, stack="ipv4/udp"):
    """The bytes of `count` frames that differ only in their payloads."""
    return tuple(bytes(frame(stack, length, seed)) for seed in range(count))


@functools.cache
def spread(count):
    """The bytes of frames of `count` flows, which a port set up with SPREAD deals to its queues."""
    template = bytes(frame(ether() / ipv4() / udp(chksum=0), 64))
    ports = random.Random(0).sample(range(1 << 32), count)
    return [template[:34] + pair.to_bytes(4, "big") + template[38:] for pair in ports]


def tagged(data, tci):
    """The frame with a VLAN tag in front of any that it has."""
    outer = Ether(bytes(data)[:14])
    tag = Dot1Q(prio=tci >> 13, id=tci >> 12 & 1, vlan=tci & 0xfff, type=outer.type)
    return bytes(Ether(src=outer.src, dst=outer.dst, type=0x8100) / tag) + bytes(data)[14:]


def network_layer(packet):
    return packet[IP] if IP in packet else packet[IPv6]


def transport_layer(packet):
    return packet[TCP] if TCP in packet else packet[UDP]


def spoiled(packet, l3=False, l4=False):
    """A copy with wrong checksums."""
    copy = packet.copy()
    if l3:
        copy[IP].chksum = WRONG_CHECKSUM
    if l4:
        transport_layer(copy).chksum = WRONG_CHECKSUM
    return copy


def header_lengths(packet):
    l3, l4 = network_layer(packet), transport_layer(packet)
    return {"l2_len": len(packet) - len(l3), "l3_len": len(l3) - len(l4),
            "l4_len": len(l4) - len(l4.payload)}


def offloaded(packet, l3=True, l4=True, mss=None, vlan=None, **shape):
    """The mbuf that asks for offloads on `packet`. The checksums asked for are wrong in it."""
    l3 = l3 and IP in packet
    flags = ["IPV4" if IP in packet else "IPV6"]
    fields = header_lengths(packet)
    if l3:
        flags.append("IP_CKSUM")
    if mss is not None:
        flags.append("TCP_SEG")
        fields["tso_segsz"] = mss
    elif l4:
        flags.append("TCP_CKSUM" if TCP in packet else "UDP_CKSUM")
    if vlan is not None:
        flags.append("VLAN")
        fields["vlan_tci"] = vlan
    return Packet(spoiled(packet, l3, l4), flags=flags, **{**fields, **shape})


def with_vlan(data, tci, **shape):
    """The mbuf that asks for nothing but a tag."""
    return Packet(data, flags=["VLAN"], vlan_tci=tci, **shape)


def segmented(packet, mss, vlan=None):
    """The frames that TSO must make of `packet`."""
    data = bytes(packet[TCP].payload)
    head = packet.copy()
    head[TCP].remove_payload()
    segments = []
    for index, offset in enumerate(range(0, len(data), mss)):
        segment = head.copy()
        segment[TCP].seq = (packet[TCP].seq + offset) % 2**32
        if offset + mss < len(data):
            segment[TCP].flags = "".join(set(str(packet[TCP].flags)) - set("FP"))
        if IP in segment:
            segment[IP].id = (packet[IP].id + index) % 2**16
        wire = bytes(segment / Raw(data[offset:offset + mss]))
        segments.append(wire if vlan is None else tagged(wire, vlan))
    return segments
