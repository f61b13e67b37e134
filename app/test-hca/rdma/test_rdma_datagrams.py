# SPDX-License-Identifier: BSD-3-Clause
"""Datagrams whose headers software builds: against scapy, Soft-RoCE's captures and a live peer."""

import errno
import functools
import ipaddress
import struct

import pytest
from scapy.contrib.roce import BTH
from scapy.layers.inet import IP, UDP
from scapy.layers.inet6 import IPv6
from scapy.layers.l2 import Dot1Q, Ether
from scapy.packet import Raw
from scapy.utils import rdpcap

from harness.build import CHECKOUT
from harness.port import Mbuf, Packet
from harness.rdma import (FAR_IPV4, NETWORK_HEADER, QKEY, SPARE_ADDRESSES, Record, Request, message,
                          pattern, run)
from harness.rdma_driver import Message, encode, gather

GSI = {"qpn": 1, "qkey": 0x80010000, "psn": 0}
SENDER = {"qpn": 0x123456, "qkey": 0x0badcafe, "psn": 0xffffff}
RECEIVER = {"qpn": 0xabcdef, "qkey": QKEY, "psn": 0}
UD_SEND, UD_SEND_IMMEDIATE = 0x64, 0x65
MAD_SIZE = 256
CM_REJECT, INVALID_SERVICE_ID = 0x12, 8


@pytest.fixture
def near():
    return "driver"


@pytest.fixture
def driver_end(link):
    return link.near


def gid(address):
    return ipaddress.IPv6Address(address if ":" in address else f"::ffff:{address}").packed.hex()


def address_of(frame, **changes):
    """Where scapy says that a UD frame goes."""
    ip, qkey = frame[IP] if IP in frame else frame[IPv6], bytes(frame[BTH].payload)[:4]
    return {"gid": gid(ip.dst), "source_gid": gid(ip.src), "gid_index": 0,
            "mac": frame.dst.replace(":", ""), "source_mac": frame.src.replace(":", ""),
            "qpn": frame[BTH].dqpn, "qkey": int.from_bytes(qkey, "big"),
            "source_port": frame[UDP].sport, "flow_label": getattr(ip, "fl", 0),
            "traffic_class": ip.tos if IP in frame else ip.tc,
            "hop_limit": ip.ttl if IP in frame else ip.hlim,
            "vlan_tci": frame[Dot1Q].prio << 13 | frame[Dot1Q].vlan if Dot1Q in frame else 0,
            **changes}


def reverse(address, qpn):
    return {**address, "qpn": qpn, "hop_limit": 64,
            "gid": address["source_gid"], "source_gid": address["gid"],
            "mac": address["source_mac"], "source_mac": address["mac"]}


def datagram(payload=b"payload", immediate=None, vlan=None, qkey=QKEY, ttl=9, **bth):
    """From SENDER to RECEIVER. scapy works the ICRC out."""
    frame = Ether(src="02:00:00:00:00:01", dst="02:00:00:00:00:02")
    if vlan:
        frame /= Dot1Q(prio=3, vlan=vlan)
    pad = -len(payload) % 4
    bth = {"opcode": UD_SEND if immediate is None else UD_SEND_IMMEDIATE, "padcount": pad,
           "dqpn": RECEIVER["qpn"], "psn": SENDER["psn"], **bth}
    extensions = struct.pack(">II", qkey, SENDER["qpn"])
    if immediate is not None:
        extensions += struct.pack(">I", immediate)
    return (frame / IP(src="192.0.2.7", dst="198.51.100.9", id=0, flags="DF", tos=0x6a, ttl=ttl)
            / UDP(sport=0xc123, dport=4791, chksum=0) / BTH(**bth)
            / Raw(extensions + payload + bytes(pad)))


def recipe(end, packet):
    return (packet if isinstance(packet, Packet) else Packet(packet)).recipe(end.pool)


def build(end, qp, packet, to, request=Request("send"), changes=None, **port):
    fields = {**encode(request), "mbuf": recipe(end, packet), "to": to, **(changes or {})}
    return end.datagram_build(
        qp=qp, request={key: value for key, value in fields.items() if value is not None}, **port)


def built(*args, **more):
    reply = build(*args, **more)
    assert reply["error"] == 0
    return Mbuf(reply["mbuf"]).data


def parsed(end, qp, frame):
    reply = end.datagram_parse(qp=qp, packet=recipe(end, frame))
    assert reply["error"] == 0
    return Message.parse(0, reply["message"]), reply["reply_to"]


@functools.cache
def captured(name):
    """Soft-RoCE's datagrams."""
    frames = rdpcap(str(CHECKOUT / f"app/test-hca/roce/captures/{name}.pcap"))
    return [frame for frame in frames
            if BTH in frame and frame[BTH].opcode in (UD_SEND, UD_SEND_IMMEDIATE)]


def contents(frame):
    """The queue pair that sent a captured datagram, its immediate and its payload."""
    rest = bytes(frame[BTH].payload)
    qkey, qpn, immediate = struct.unpack_from(">III", rest)
    with_immediate = frame[BTH].opcode == UD_SEND_IMMEDIATE
    return ({"qpn": qpn, "qkey": qkey, "psn": frame[BTH].psn},
            immediate if with_immediate else None,
            rest[8 + 4 * with_immediate:len(rest) - frame[BTH].padcount])


@pytest.mark.parametrize("vlan", [None, 100])
@pytest.mark.parametrize("immediate", [None, 0xfedcba98])
def test_frames_equal_scapys_both_ways(driver_end, vlan, immediate):
    for length in (0, 1, 2, 3, 4, 1021):
        payload, solicited = pattern(1, length), length % 2 == 1
        frame = datagram(payload, immediate, vlan, solicited=solicited)
        reply = build(driver_end, SENDER, payload, address_of(frame),
                      Request("send", immediate=immediate, solicited=solicited))
        assert (Mbuf(reply["mbuf"]).data, reply["psn"]) == (bytes(frame), 0)
        # Ethernet may pad a frame.
        got, reply_to = parsed(driver_end, RECEIVER, bytes(frame) + bytes(length % 3))
        assert (got.data, got.length, got.immediate, got.solicited, got.qpn, got.source_qpn) == \
            (payload, length, immediate, solicited, RECEIVER["qpn"], SENDER["qpn"])
        assert reply_to == reverse(address_of(frame), SENDER["qpn"])


def test_a_chain_of_the_largest_size_becomes_one_frame(driver_end):
    payload = pattern(1, 4096)
    frame = datagram(payload)
    chain = Packet(payload, cuts=[0, *range(1, 4096, 152), 4096],
                   buffers=["direct", *["indirect", "foreign"] * 14, "direct"])
    assert len(list(chain.lengths(2048))) == 30
    assert built(driver_end, SENDER, chain, address_of(frame)) == bytes(frame)


def test_an_address_has_defaults(driver_end):
    frame = datagram(qkey=SENDER["qkey"], ttl=64)
    to = address_of(frame, qkey=1 << 31, hop_limit=0, source_port=0x123)
    assert built(driver_end, SENDER, b"payload", to) == bytes(frame)


def test_ipv6_frames_equal_soft_roces(driver_end):
    assert len(captured("rxe-ops6")) == 2
    for frame in captured("rxe-ops6"):
        qp, immediate, payload = contents(frame)
        assert built(driver_end, qp, payload, address_of(frame),
                     Request("send", immediate=immediate)) == frame.original


@pytest.mark.parametrize("name, count", [("rxe-ops", 2), ("rxe-ops6", 2), ("rxe-cm", 5)])
def test_soft_roces_frames_parse(driver_end, name, count):
    assert len(captured(name)) == count
    for frame in captured(name):
        qp, immediate, payload = contents(frame)
        got, reply_to = parsed(driver_end, {**qp, "qpn": frame[BTH].dqpn}, frame.original)
        assert (got.data, got.immediate, got.source_qpn) == (payload, immediate, qp["qpn"])
        assert reply_to == reverse(address_of(frame), qp["qpn"])


def assert_unchanged(reply, packet, error):
    mbuf = Mbuf(reply["mbuf"])
    assert errno.errorcode.get(reply["error"]) == error
    assert (mbuf.data, mbuf.segments, set(mbuf.headrooms)) == \
        (packet.frame, list(packet.lengths(2048)), {packet.headroom})


SOME = pattern(1, 100)
TO = address_of(datagram())
# The error, the mbuf, and what else differs from a good request.
BAD_REQUESTS = {
    "a write": ("ENOTSUP", Packet(SOME), {"op": 3}),
    "an invalidation": ("ENOTSUP", Packet(SOME), {"op": 2}),
    "inline data": ("EINVAL", Packet(SOME), {"inline": "00"}),
    "a buffer": ("EINVAL", Packet(SOME), {"buffers": [[4096, 1, 0]]}),
    "no address": ("EINVAL", Packet(SOME), {"to": None}),
    "two IP versions": ("EINVAL", Packet(SOME), {"to": {**TO, "source_gid": gid("fe80::1")}}),
    "a wide qpn": ("EINVAL", Packet(SOME), {"to": {**TO, "qpn": 1 << 24}}),
    "a shared head": ("EINVAL", Packet(SOME, [9], buffers=["indirect", "direct"]), {}),
    "a shared tail": ("EINVAL", Packet(SOME, [9], buffers=["direct", "indirect"]), {}),
    "31 segments": ("E2BIG", Packet(SOME, range(1, 31)), {}),
    "4097 bytes": ("EMSGSIZE", Packet(pattern(1, 4097)), {}),
    "head room": ("ENOSPC", Packet(SOME, headroom=len(datagram(b"")) - 4 - 1), {}),
    "tail room": ("ENOSPC", Packet(pattern(1, 2045)), {}),
}


@pytest.mark.parametrize("flaw", BAD_REQUESTS)
def test_a_bad_request_changes_nothing(driver_end, flaw):
    error, packet, changes = BAD_REQUESTS[flaw]
    reply = build(driver_end, SENDER, packet, TO, changes=changes)
    assert_unchanged(reply, packet, error)
    assert reply["psn"] == SENDER["psn"]


def test_the_least_room_is_enough(driver_end):
    payload = pattern(1, 2044)
    packet = Packet(payload, headroom=len(datagram(b"")) - 4)
    assert built(driver_end, SENDER, packet, TO) == built(driver_end, SENDER, payload, TO) == \
        bytes(datagram(payload))


@pytest.mark.parametrize("length", [MAD_SIZE - 1, MAD_SIZE + 1])
def test_qp1_carries_only_whole_management_datagrams(driver_end, length):
    packet = Packet(pattern(1, length))
    assert_unchanged(build(driver_end, GSI, packet, TO), packet, "EMSGSIZE")
    packet = Packet(datagram(pattern(1, length), qkey=GSI["qkey"], dqpn=1))
    assert_unchanged(driver_end.datagram_parse(qp=GSI, packet=recipe(driver_end, packet)), packet,
                     "EBADMSG")


GOOD = bytes(datagram(SOME))
BAD_FRAMES = {
    "other traffic": ("ENOMSG", Packet(GOOD[:37] + b"\0" + GOOD[38:])),
    "other traffic in a chain": ("ENOMSG", Packet(GOOD[:37] + b"\0" + GOOD[38:], [150])),
    "a runt": ("ENOMSG", Packet(GOOD[:10])),
    "another queue pair": ("ENOMSG", Packet(datagram(dqpn=5))),
    "RC": ("ENOMSG", Packet(datagram(opcode=4))),
    "the Q_Key": ("EACCES", Packet(datagram(qkey=QKEY + 1))),
    "the P_Key": ("EACCES", Packet(datagram(pkey=0x8001))),
    "cut short": ("EBADMSG", Packet(GOOD[:-1])),
    "the version": ("EBADMSG", Packet(datagram(version=1))),
    "padding beyond the payload": ("EBADMSG", Packet(datagram(b"", padcount=1))),
    "the ICRC": ("EILSEQ", Packet(GOOD[:-5] + bytes([GOOD[-5] ^ 1]) + GOOD[-4:])),
    "cut in the payload": ("E2BIG", Packet(GOOD, [100])),
    "cut in the headers": ("E2BIG", Packet(GOOD, [30])),
    "cut at the end": ("E2BIG", Packet(GOOD + bytes(2), [len(GOOD)])),
}


@pytest.mark.parametrize("flaw", BAD_FRAMES)
def test_a_bad_frame_stays_as_it_is(driver_end, flaw):
    error, packet = BAD_FRAMES[flaw]
    assert_unchanged(driver_end.datagram_parse(qp=RECEIVER, packet=recipe(driver_end, packet)),
                     packet, error)


def next_datagram(port, qp):
    """Passes over the port's other traffic."""
    def burst(_):
        reply = port.datagram_parse(qp=qp)
        assert reply.get("error", 0) in (0, errno.ENOMSG)
        return [reply] if "message" in reply else []
    reply, = gather(burst, 1)
    return Message.parse(0, reply["message"]), reply["reply_to"]


@pytest.mark.parametrize("ip, source", SPARE_ADDRESSES.items())
def test_a_verbs_queue_pair_talks_with_ethernet_queues(link, ip, source):
    """The adapter keeps what comes for its own GIDs, so software has an address of its own."""
    port = link.near.near_port.bring_up()
    peer = link.far.queue("ud", ip=ip)
    own = Record(ipaddress.IPv6Address(bytes.fromhex(gid(source))), RECEIVER["qpn"], 0, 1024)
    peer.connect(own)
    to = {**link.near.address_of(peer.record), "source_gid": gid(source)}
    for length, immediate in (0, None), (61, 7), (1024, None):
        peer.post_receives(1, NETWORK_HEADER + length)
        build(link.near, RECEIVER, Packet(pattern(1, length), [length // 2]), to,
              Request("send", immediate=immediate), port=port.number)
        got, = peer.messages(1)
        assert (got.data[NETWORK_HEADER:], got.immediate, got.source_qpn) == \
            (pattern(1, length), immediate, own.qpn)
        run(peer, Request("send", message(link.far, 2, length), to=own, immediate=immediate))
        # From now on, the address is the one that the answer gave.
        got, to = next_datagram(port, RECEIVER)
        assert (got.data, got.immediate) == (pattern(2, length), immediate)


def test_qp1_reaches_ethernet_queues_at_the_ports_own_address(link):
    port = link.near.near_port.bring_up()
    peer = link.far.queue("ud", ip=4)
    own = Record(link.near.await_gid(4), GSI["qpn"], 0, 1024)
    peer.connect(own)
    # Only the kernel may send QP1's own Q_Key.
    run(peer, Request("send", message(link.far, 1, MAD_SIZE), to=own))
    got, _ = next_datagram(port, {**GSI, "qkey": QKEY})
    assert (got.data, got.source_qpn) == (pattern(1, MAD_SIZE), peer.record.qpn)


def test_linuxs_connection_manager_answers_qp1(link):
    """The request is rping's, from a capture. Nothing listens in the guest."""
    port = link.near.near_port.bring_up()
    link.far.await_gid(4)
    to = link.near.address_of(Record(ipaddress.IPv6Address(f"::ffff:{FAR_IPV4}"), 1, 0, 1024),
                              GSI["qkey"])
    request = bytearray(contents(captured("rxe-cm")[0])[2])
    request[80:112] = bytes.fromhex(to["source_gid"] + to["gid"])  # the primary path
    build(link.near, GSI, request, to, port=port.number)
    got, reply_to = next_datagram(port, GSI)
    transaction, attribute, peer_id, reason = struct.unpack_from(">8x8sH10x4s2xH", got.data)
    assert (transaction, peer_id) == (request[8:16], request[24:28])
    assert (attribute, reason) == (CM_REJECT, INVALID_SERVICE_ID)
    assert (reply_to["gid"], reply_to["mac"], reply_to["qpn"]) == (to["gid"], to["mac"], 1)
