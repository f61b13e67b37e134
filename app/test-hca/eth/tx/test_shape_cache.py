# SPDX-License-Identifier: BSD-3-Clause
"""A queue reuses the plan of an earlier packet only where that plan is right."""

import pytest
from scapy.layers.inet import IPOption_LSRR, IPOption_NOP
from scapy.layers.l2 import Dot1Q

from harness.frames import ether, ipv4, ipv6, payload, tcp
from harness.port import Cable, Packet
from harness.shapes import DESCRIBED, PARSED, REFUSED, SUMMED, Shape, vxlan
from harness.tunnels import TUNNEL_OFFLOADS

pytestmark = pytest.mark.both_modes

KNOWN = [Shape(), Shape(ip=ipv6()), *PARSED.values(), *DESCRIBED.values()]
# In each pair the flags and the lengths are equal, but only the first can be offloaded.
LOOKALIKES = [
    (Shape(ether() / Dot1Q()), REFUSED["IPv4 fragment"]),
    (Shape(ether() / Dot1Q()), Shape(ether() / Dot1Q(), ipv4(frag=8, proto=6))),
    (DESCRIBED["atomic fragment"], REFUSED["IPv6 fragment"]),
    (PARSED["route at its end"], REFUSED["segment routing"]),
    (Shape(ip=ipv4(options=[IPOption_NOP()] * 8)),
     Shape(ip=ipv4(options=[IPOption_LSRR(routers=["192.0.2.9"])]))),
    (PARSED["VXLAN"], REFUSED["outer fragment"]),
]


@pytest.fixture
def cable(each_agent):
    return Cable(each_agent, tx={"tx_offloads": TUNNEL_OFFLOADS, "tx_descs": 64})


def case(shape, size=301, mss=None, vlan=None, cuts=(), inner=None):
    inner = inner or shape.inner("tcp", size)
    packet = shape.offloaded(inner, mss, vlan)
    packet.cuts = cuts
    return packet, shape.frames(inner, mss, vlan)


def pump(cable, cases, rounds):
    cable.pump([packet for packet, _ in cases], [data for _, frames in cases for data in frames],
               rounds=rounds, tx_bursts=[1, 4, 7])


@pytest.mark.parametrize("mss", [None, 200])
def test_a_lookalike_is_still_refused(cable, mss):
    for count, (good, bad) in enumerate(LOOKALIKES, 1):
        (first, frames), second = case(good, mss=mss), case(bad, mss=mss)[0]
        assert (first.flags, first.fields) == (second.flags, second.fields)
        cable.check([first, first, second, first], frames * 3)
        assert cable.sender.stats()["oerrors"] == count


@pytest.mark.parametrize("mss", [None, 200])
def test_a_lookalike_gets_its_own_plan(cable, mss):
    for pair in [(Shape(ether() / Dot1Q()), DESCRIBED["tag 0x9100"]),
                 (Shape(ether() / vxlan() / ether(), ipv6(), "VXLAN"), SUMMED["VXLAN over IPv4"]),
                 (PARSED["VXLAN"], Shape(ether() / vxlan(port=8472) / ether(), tunnel="VXLAN"))]:
        one, other = (case(shape, 400, mss) for shape in pair)
        pump(cable, [one, one, other, other], 2)


@pytest.mark.parametrize("name, vlan", [("plain", None), ("plain", 9), ("VXLAN", None)])
def test_one_shape_serves_other_flows_and_sizes(cable, name, vlan):
    """The ring is small, so WQEs of each length meet its end at many places."""
    shape = PARSED.get(name, Shape())
    cases = [case(shape, mss=90 + 7 * i, vlan=vlan, cuts=cuts,
                  inner=ipv4(f"10.0.0.{i}", id=i) / tcp(seq=i << 20) / payload(150 + 31 * i, i))
             for i, cuts in enumerate([(), (), (), (), [54], [104], [120, 130, 140], ()], 1)]
    pump(cable, cases, 23)
    frames = [data for _, frames in cases for data in frames]
    stats = cable.sender.stats()
    assert (stats["opackets"], stats["obytes"]) == (23 * len(frames), 23 * sum(map(len, frames)))


def test_more_shapes_than_a_queue_keeps(cable):
    pump(cable, [case(shape, mss=mss) for shape in KNOWN for mss in (None, 200, 200)], 3)


@pytest.mark.parametrize("fields", [{"tso_segsz": 0}, {"tso_segsz": 9000}, {"nb_segs": 2}], ids=str)
def test_a_known_shape_is_still_checked(cable, fields):
    good, frames = case(Shape(), 1800, 600)
    bad = Packet(good.frame, flags=good.flags, **{**good.fields, **fields})
    cable.check([good, good, bad, good], frames * 3)
    assert cable.sender.stats()["oerrors"] == 1


def test_shapes_follow_the_mtu(cable):
    cases = [case(Shape(), 1800, 1400), case(Shape(), 1400, cuts=[100])]
    for errors, (packet, frames) in enumerate(cases):
        cable.check([packet] * 2, frames * 2)
        cable.sender.mtu_set(mtu=1000)
        cable.check([packet] * 2, [])
        assert cable.sender.stats()["oerrors"] == 2 * (errors + 1)
        cable.sender.mtu_set(mtu=1500)
        cable.check([packet] * 2, frames * 2)
