# SPDX-License-Identifier: BSD-3-Clause
"""The checksum flags of unusual packets are true, or UNKNOWN."""

import pytest
from scapy.layers.inet import UDP, IPOption_NOP
from scapy.layers.inet6 import IPv6ExtHdrRouting
from scapy.layers.l2 import GRE
from scapy.packet import Raw

from harness.frames import WRONG_CHECKSUM, ether, ipv4, ipv6, spoiled, transport_layer, udp
from harness.port import RX_CHECKSUMS, Cable
from harness.shapes import DESCRIBED, HOPS, PARSED, REFUSED, SUMMED, Shape, vxlan

pytestmark = pytest.mark.both_modes

IP_GOOD = {"IP_CKSUM_GOOD"}
GOOD, BAD = IP_GOOD | {"L4_CKSUM_GOOD"}, IP_GOOD | {"L4_CKSUM_BAD"}


@pytest.fixture(params=[2048, 128], ids=["whole", "scattered"])
def flags_of(request, agent):
    cable = Cable(agent, rx={"rx_offloads": [*RX_CHECKSUMS, "SCATTER"],
                             "pool": agent.new_pool(room=request.param)})
    return lambda *frames: [mbuf.flags - {"RSS_HASH"} for mbuf in cable.send(frames)]


@pytest.mark.parametrize("l4", ["tcp", "udp"])
def test_pseudo_header_has_the_final_address(flags_of, l4):
    for ip in REFUSED["routing header"].ip, REFUSED["segment routing"].ip:
        for shape in Shape(ip=ip), Shape(ether() / vxlan() / ether(), ip):
            right = shape.inner(l4)
            # This sum suits the next hop's address, so an adapter may call it right.
            naive = right.copy()
            transport_layer(naive).chksum = transport_layer(
                type(right)(bytes(Shape(ip=ipv6()).inner(l4)))).chksum
            assert flags_of(*map(shape.wrap, [right, spoiled(right, l4=True), naive])) == \
                [GOOD, BAD, BAD]
    for name in "route at its end", "IPv6 options", "IPv4 options":
        right = PARSED[name].inner(l4)
        assert flags_of(ether() / right, ether() / spoiled(right, l4=True)) == [GOOD, BAD], name


def test_what_software_does_not_understand_is_unknown(flags_of):
    shapes = [REFUSED[name] for name in ("source route", "home address", "IPv4 fragment",
                                         "IPv6 fragment")]
    shapes += [Shape(ip=ipv6() / IPv6ExtHdrRouting(type=3, addresses=HOPS)), DESCRIBED["AH"]]
    frames = [shape.wrap(inner) for shape in shapes
              for inner in (shape.inner(), spoiled(shape.inner(), l4=True))]
    frames.append(ether() / ipv4() / udp(len=500, chksum=WRONG_CHECKSUM) / Raw(bytes(40)))
    assert flags_of(*frames) == [IP_GOOD] * len(frames)


@pytest.mark.parametrize("name", SUMMED)
def test_wrong_checksum_of_a_tunnel_is_never_all_good(flags_of, name):
    right = SUMMED[name]
    wrong = Shape(right.front.copy(), right.ip)
    wrong.front[UDP if UDP in wrong.front else GRE].chksum = WRONG_CHECKSUM
    inners = [right.inner("tcp"), right.inner("udp"), spoiled(right.inner(), l4=True)]
    assert flags_of(*map(right.wrap, inners)) == [GOOD, GOOD, BAD]
    assert flags_of(*map(wrong.wrap, inners)) == \
        [flags | {"OUTER_L4_CKSUM_BAD"} for flags in (IP_GOOD, IP_GOOD, BAD)]


def test_outer_checksum_covers_a_payload_that_has_none(flags_of):
    data = bytes(ether() / vxlan(chksum=None) / ether() / ipv4() / udp(chksum=0) / Raw(b"payload"))
    assert flags_of(data, data[:-1] + b"!") == [GOOD, IP_GOOD | {"OUTER_L4_CKSUM_BAD"}]


def test_plain_vxlan_vouches_for_no_other_tunnel_of_its_burst(flags_of):
    def wrapped(**outer):
        return ether() / vxlan(**outer) / ether() / ipv4() / udp() / Raw(b"payload")

    plain = [wrapped()] * 4
    bad_ip, bad_udp = {"L4_CKSUM_GOOD", "OUTER_IP_CKSUM_BAD"}, IP_GOOD | {"OUTER_L4_CKSUM_BAD"}
    for odd, flags in ((wrapped(outer=ipv4(chksum=WRONG_CHECKSUM)), bad_ip),
                       (wrapped(chksum=WRONG_CHECKSUM), bad_udp),
                       (wrapped(outer=ipv4(options=[IPOption_NOP()] * 4)), GOOD)):
        assert flags_of(*plain, odd, *plain) == [GOOD] * 4 + [flags] + [GOOD] * 4
