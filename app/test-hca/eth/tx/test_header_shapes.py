# SPDX-License-Identifier: BSD-3-Clause
"""Whatever its headers, a packet leaves as scapy says it should, or is refused and counted."""

import errno
import functools

import pytest
from scapy.layers.inet import UDP
from scapy.layers.l2 import ARP, Dot1Q

from harness.agent import DpdkError
from harness.frames import ether, frame, ipv4, offloaded, series, spoiled
from harness.port import TX_OFFLOADS, Cable, Packet
from harness.shapes import DESCRIBED, PARSED, REFUSED, SUMMED, UNREPEATABLE, Shape, vxlan
from harness.tunnels import TUNNEL_OFFLOADS

pytestmark = pytest.mark.both_modes

NO_LENGTHS = dict.fromkeys(["l2_len", "l3_len", "l4_len", "outer_l2_len", "outer_l3_len"], 0)


@pytest.fixture
def cable(each_agent):
    return Cable(each_agent, tx={"tx_offloads": TUNNEL_OFFLOADS})


@functools.cache
def case(shape, l4="tcp", size=101, mss=None, vlan=None, hidden=False):
    inner = shape.inner(l4, size)
    return shape.offloaded(inner, mss, vlan, hidden), shape.frames(inner, mss, vlan)


def checksum_cases(shape):
    return [case(shape), case(shape, "udp", vlan=9)]


def tso_cases(shape):
    return [case(shape, size=301, mss=200), case(shape, size=400, mss=200, vlan=9)]


def changed(packet, cuts=(), **fields):
    return Packet(packet.frame, cuts, packet.flags, **{**packet.fields, **fields})


def prepare(cable, packets):
    reply = cable.sender.tx_prepare(queue=0, packets=cable.sender.recipes(packets))
    return reply["accepted"], reply["errno"]


def check_sent(cable, cases):
    """Each goes whole and in pieces, after a plain packet whose run it must not join."""
    plain = frame("ipv4/tcp")
    packets = [each for packet, _ in cases
               for each in (offloaded(plain), packet, changed(packet, cuts=[15, 41]))]
    assert prepare(cable, packets)[0] == len(packets)
    cable.check(packets, [data for _, frames in cases for data in (plain, *frames, *frames)])


def check_refused(cable, cases):
    good, errors = series(2), cable.sender.stats()["oerrors"]
    for packet, _ in cases:
        assert prepare(cable, [packet]) in ((0, errno.ENOTSUP), (0, errno.EINVAL))
        cable.check([good[0], packet, good[1]], good)
    assert cable.sender.stats()["oerrors"] == errors + len(cases)
    assert cable.sender.xstats()["tx_queue_recoveries"] == 0


def named(*tables):
    for table in tables:
        for name, shape in table.items():
            print(name)
            yield shape


def test_checksums(cable):
    for shape in named(PARSED, DESCRIBED, UNREPEATABLE, SUMMED):
        check_sent(cable, checksum_cases(shape))


def test_tso(cable):
    for shape in named(PARSED, DESCRIBED):
        check_sent(cable, tso_cases(shape))


def test_what_cannot_be_done_is_refused(cable):
    for shape in named(REFUSED):
        check_refused(cable, checksum_cases(shape) + tso_cases(shape))
    for shape in named(UNREPEATABLE):
        check_refused(cable, tso_cases(shape))


def test_fragments_get_their_ip_checksum(cable):
    fragment = frame(ether() / Dot1Q() / ipv4(flags="MF") / UDP(sport=1, dport=2))
    cable.check([offloaded(fragment, l4=False)], [fragment])


def test_l2_len_may_span_a_tunnel(cable):
    """DPDK's guide asks for inner offloads this way, without any flag for the tunnel."""
    for shape in PARSED["VXLAN"], PARSED["GRE"], DESCRIBED["Geneve"], DESCRIBED["MPLS in GRE"]:
        check_sent(cable, [case(shape, "udp", hidden=True),
                           case(shape, size=301, mss=200, hidden=True)])


def test_tso_keeps_a_tunnel_s_checksum_if_the_segments_are_equal(cable):
    """The mbuf holds the sum of the whole packet, which suits no segment."""
    for shape in named(SUMMED):
        check_sent(cable, [case(shape, size=800, mss=200), case(shape, size=33, mss=200, vlan=9)])


def test_unequal_segments_go_without_a_udp_checksum_only_over_ipv4(cable):
    summed = SUMMED["VXLAN over IPv4"]
    without = Shape(ether() / vxlan() / ether(), summed.ip, "VXLAN")
    check_sent(cable, [(case(summed, size=301, mss=200)[0], case(without, size=301, mss=200)[1])])
    check_refused(cable, [case(SUMMED[name], size=301, mss=200)
                          for name in ("VXLAN over IPv6", "Geneve over IPv6", "GRE")])


def test_missing_and_wrong_lengths(cable):
    plain = [case(Shape()), case(Shape(ip=PARSED["GRE"].ip), "udp")]
    tunnels = [case(shape) for shape in (PARSED["VXLAN"], PARSED["GRE"], DESCRIBED["Geneve"])]
    check_sent(cable, [(changed(packet, **NO_LENGTHS), frames)
                       for packet, frames in plain + tunnels])
    for lengths in {"l2_len": 14, "l3_len": 20}, {"l2_len": 18, "l3_len": 60}:
        check_sent(cable, [(changed(packet, **lengths), frames) for packet, frames in plain])


def test_prepare_refuses_lengths_that_hide_unusual_headers(cable):
    assert prepare(cable, [changed(case(DESCRIBED["MPLS"])[0], l2_len=14)]) == (0, errno.EINVAL)


def test_flags_on_a_packet_without_checksums_do_no_harm(cable):
    arp = ether() / Dot1Q() / ARP(hwsrc=ether().src, psrc="192.0.2.1", pdst="192.0.2.2")
    icmp = frame("vlan/ipv4/icmp")
    request = {"flags": ["IPV4", "IP_CKSUM", "UDP_CKSUM"], "l2_len": 18, "l3_len": 20}
    cable.check([Packet(arp, **request), Packet(spoiled(icmp, l3=True), **request)], [arp, icmp])


def test_without_a_software_parser(shared_agent, model):
    cable = Cable(shared_agent("--refuse", "swp", model=model),
                  tx={"tx_offloads": [*TX_OFFLOADS, "VXLAN_TNL_TSO", "GRE_TNL_TSO"]})
    for shape in named(PARSED):
        check_sent(cable, [case(shape), case(shape, size=301, mss=200)])
    for shape in named(DESCRIBED):
        check_refused(cable, [case(shape), case(shape, size=301, mss=200)])
    check_refused(cable, [case(PARSED["two tags"], "udp", vlan=9)])
    cable.sender.stop()
    with pytest.raises(DpdkError, match="Invalid argument"):
        cable.sender.setup(tx_offloads=["GENEVE_TNL_TSO"])
