# SPDX-License-Identifier: BSD-3-Clause
"""Writes rte_flow rules for the agent, and names DPDK's RSS types."""

import functools
import ipaddress

from scapy.layers.l2 import GRE
from scapy.layers.vxlan import VXLAN

from .frames import ether, ipv4, udp

RSS_IPV4, RSS_IPV4_TCP, RSS_IPV4_UDP, RSS_SCTP = 1 << 2, 1 << 4, 1 << 5, 1 << 6
RSS_IPV6, RSS_IPV6_TCP, RSS_IPV6_UDP = 1 << 8, 1 << 10, 1 << 11
RSS_IP = RSS_IPV4 | RSS_IPV6
RSS_ALL = RSS_IP | RSS_IPV4_TCP | RSS_IPV4_UDP | RSS_IPV6_TCP | RSS_IPV6_UDP
RSS_OUTERMOST, RSS_INNERMOST = 1 << 50, 2 << 50
# JSON's integers are signed.
L3_SRC_ONLY, L3_DST_ONLY, L4_SRC_ONLY, L4_DST_ONLY = -1 << 63, 1 << 62, 1 << 61, 1 << 60

# The fields of each item's structure, in order, with their sizes in bytes.
LAYOUTS = {
    "ETH": {"dst": 6, "src": 6, "type": 2, "has_vlan": 1},
    "VLAN": {"tci": 2, "type": 2, "has_more_vlan": 1},
    "IPV4": {"version_ihl": 1, "tos": 1, "total_length": 2, "packet_id": 2, "fragment_offset": 2,
             "time_to_live": 1, "proto": 1, "hdr_checksum": 2, "src": 4, "dst": 4},
    "IPV6": {"vtc_flow": 4, "payload_len": 2, "proto": 1, "hop_limits": 1, "src": 16, "dst": 16,
             "extensions": 1},
    "TCP": {"src": 2, "dst": 2, "sent_seq": 4, "recv_ack": 4, "data_off": 1, "tcp_flags": 1,
            "rx_win": 2, "cksum": 2, "tcp_urp": 2},
    "UDP": {"src": 2, "dst": 2, "dgram_len": 2, "dgram_cksum": 2},
    "VXLAN": {"flags": 1, "rsvd0": 3, "vni": 3, "rsvd1": 1},
    "GRE": {"c_rsvd0_ver": 2, "protocol": 2},
    "GRE_KEY": {"key": 4},
    "NVGRE": {"flags": 2, "protocol": 2, "tni": 3, "flow_id": 1},
    "IPV6_FRAG_EXT": {"next_header": 1, "reserved": 1, "frag_data": 2, "id": 4},
    "SCTP": {"src": 2, "dst": 2, "tag": 4, "cksum": 4},
    "ESP": {"spi": 4, "seq": 4},
    "ICMP": {"type": 1, "code": 1, "cksum": 2, "ident": 2, "seq": 2},
    "ICMP6": {"type": 1, "code": 1, "checksum": 2},
    "VXLAN_GPE": {"flags": 1, "rsvd0": 2, "protocol": 1, "vni": 3, "rsvd1": 1},
    "GENEVE": {"flags": 2, "protocol": 2, "vni": 3, "rsvd1": 1},
    "GTP": {"flags": 1, "msg_type": 1, "msg_len": 2, "teid": 4},
    "MPLS": {"label_tc_s": 3, "ttl": 1},
}


def _field(value, size):
    if isinstance(value, int):
        return (value % 256**size).to_bytes(size, "big")
    return bytes.fromhex(value.replace(":", "")) if size == 6 else \
        ipaddress.ip_address(value).packed


def item(kind, **fields):
    """A field is a value with a full mask, (value, mask) or (value, mask, last)."""
    fields = {name: given if isinstance(given, tuple) else (given, -1)
              for name, given in fields.items()}
    assert set(fields) <= set(LAYOUTS.get(kind, ()))
    parts = ("spec", "mask", "last")[:max(map(len, fields.values()), default=0)]
    return {"type": kind, **{
        part: b"".join(_field((*fields.get(name, ()), 0, 0, 0)[index], size)
                       for name, size in LAYOUTS[kind].items()).hex()
        for index, part in enumerate(parts)}}


def pattern(*items):
    """Accepts items, and the names of items that match any such header."""
    return [item(entry) if isinstance(entry, str) else entry for entry in items]


DROP, FLAG, COUNT = ({"type": name} for name in ("DROP", "FLAG", "COUNT"))


def queue(index):
    return {"type": "QUEUE", "value": index}


def mark(number):
    return {"type": "MARK", "value": number}


def jump(group):
    return {"type": "JUMP", "value": group}


def age(seconds, context=0):
    return {"type": "AGE", "value": seconds, "context": context}


def indirect(handle):
    return {"type": "INDIRECT", "value": handle}


def rss(queues, **conf):
    return {"type": "RSS", "queues": list(queues), **conf}


def create(port, items, *actions, **attributes):
    """Validates and creates a rule, and returns its handle."""
    rule = {"pattern": pattern(*items), "actions": actions, **attributes}
    assert port.flow_validate(**rule) == {}
    reply = port.flow_create(**rule)
    assert "refusal" not in reply, reply
    return reply["flow"]


def refusal(port, items, *actions, **attributes):
    """The errno and the message with which both validate and create refuse a rule."""
    rule = {"pattern": pattern(*items), "actions": actions, **attributes}
    found = port.flow_validate(**rule)["refusal"]
    assert port.flow_create(**rule)["refusal"] == found, found
    return found["errno"], found["message"]


def in_vxlan(inner, vni=5, outer=ipv4):
    return ether() / outer() / udp(dport=4789) / VXLAN(flags=8, vni=vni) / inner


def in_gre(inner, outer=ipv4):
    return ether() / outer() / GRE() / inner


@functools.cache
def toeplitz(key, data):
    key_bits, result = int(key, 16), 0
    for index, bit in enumerate(f"{int.from_bytes(data, 'big'):0{len(data) * 8}b}"):
        if bit == "1":
            result ^= key_bits >> (len(key) * 4 - 32 - index) & 0xffffffff
    return result


def hash_of(key, *fields):
    """The hash of addresses and ports."""
    return toeplitz(key, b"".join(_field(field, 2) for field in fields))


def softrss(agent, key, *fields):
    """The same, by DPDK's rte_softrss()."""
    data = b"".join(_field(field, 2) for field in fields)
    return agent.softrss(key=key, tuple=data.hex())["hash"]
