# SPDX-License-Identifier: BSD-3-Clause
"""Offloads on tunnelled frames give what scapy says they should."""

import functools
import itertools

import pytest

from harness.frames import frame, offloaded, series
from harness.port import RX_CHECKSUMS, Cable, Packet
from harness.tunnels import (KINDS, TUNNEL_OFFLOADS, VERSIONS, Tunnelled, checksum_cases,
                             tso_cases)

pytestmark = pytest.mark.both_modes

INNER_CHECKSUMS = pytest.mark.feature("Inner L3 checksum", "Inner L4 checksum")
# The kinds that the adapter recognises by itself, and their packet types between the IP headers.
PARSED = {
    "vxlan": "L4_UDP TUNNEL_VXLAN INNER_L2_ETHER",
    "vxlan with inner tag": "L4_UDP TUNNEL_VXLAN INNER_L2_ETHER",
    "geneve": "L4_UDP TUNNEL_GENEVE INNER_L2_ETHER",
    "geneve with options": "L4_UDP TUNNEL_GENEVE INNER_L2_ETHER",
    "gre": "TUNNEL_GRE",
    "gre with key and ethernet": "TUNNEL_GRE INNER_L2_ETHER",
}
NEEDS_A_RULE = pytest.mark.mlx5_differs("looks into tunnels only for a flow rule that names one")
COMMON = [kind for kind in KINDS if kind != "vxlan on another port"]


def tunnel_cable(agent, **tx):
    """net_mlx5 has a burst for all these offloads only if it is told to insert tags itself."""
    return Cable(agent, tx={"tx_offloads": TUNNEL_OFFLOADS, "spare_mlx5": False, **tx},
                 rx={"rx_offloads": RX_CHECKSUMS},
                 tx_devargs="txq_inline_min=0" if agent.driver == "mlx5" else "")


@pytest.fixture
def cable(each_agent):
    return tunnel_cable(each_agent)


def check_kinds(cable, cases, kinds):
    for kind, vlan in itertools.product(kinds, [None, 0x2009]):
        print(kind, vlan)
        cable.check(*cases(kind, vlan))


@INNER_CHECKSUMS
@pytest.mark.both_drivers
def test_checksums(cable):
    check_kinds(cable, checksum_cases, COMMON)


@pytest.mark.feature("TSO")
@pytest.mark.both_drivers
def test_tso(cable):
    check_kinds(cable, tso_cases, COMMON)


@pytest.mark.mlx5_differs("leaves VXLAN to the adapter's parser, which knows only port 4789")
@pytest.mark.parametrize("cases", [checksum_cases, tso_cases])
def test_vxlan_on_another_port(agent, cases):
    check_kinds(tunnel_cable(agent), cases, ["vxlan on another port"])


@functools.cache
def single_requests():
    """Every checksum is wrong in the mbuf. Those not asked for must stay so."""
    packets, frames = [], []
    for kind in ("vxlan", "gre", "ip", "udp"):
        case = Tunnelled(kind)
        for asked in itertools.product([False, True], repeat=3):
            packets.append(case.offloaded(*asked))
            packets[-1].frame = case.wire(True, True, True)
            frames.append(case.wire(*(not request for request in asked)))
    return packets, frames


@INNER_CHECKSUMS
@pytest.mark.both_drivers
def test_only_the_checksums_asked_for(cable):
    cable.check(*single_requests())


@pytest.mark.both_drivers
def test_outer_checksum_as_for_a_plain_frame(cable):
    """Without a tunnel type the ordinary flags speak of the outer headers."""
    case = Tunnelled("vxlan")
    packet = Packet(case.wire(True, True, True), flags=["IPV4", "IP_CKSUM"], l2_len=14, l3_len=20)
    cable.check([packet], [case.wire(False, True, True)])


@pytest.mark.both_drivers
def test_tunnels_among_plain_frames(cable):
    """Neighbours may share a WQE only if they ask for the same. The ring wraps many times."""
    plain = frame("ipv4/tcp", 200)
    packets, frames = [], []
    for kind in ("vxlan", "udp", "gre", "ip"):
        for cases in (checksum_cases, tso_cases):
            packets += [*cases(kind)[0], offloaded(plain), *series(3)]
            frames += [*cases(kind)[1], plain, *series(3)]
    cable.pump(packets, frames, rounds=40, tx_bursts=[32, 7, 19])


@pytest.mark.parametrize("kind", ["geneve with options", "udp"])
def test_headers_cut_at_every_offset(cable, kind):
    case = Tunnelled(kind, "ipv6", "ipv4", size=300)
    for mss, frames in ((None, [case.wire()]), (200, case.segmented(200))):
        whole = case.offloaded(mss=mss)
        cuts = range(1, len(whole.frame) - 298)
        cable.check([Packet(whole.frame, [cut], whole.flags, **whole.fields) for cut in cuts],
                    frames * len(cuts))


@pytest.mark.parametrize("label", ["VXLAN", "GENEVE", "GRE", "IPIP", "GTP"])
def test_tso_goes_by_the_lengths_whatever_the_tunnel_is_called(agent, label):
    cable = tunnel_cable(agent)
    for kind in ("udp", "ip"):
        case = Tunnelled(kind, size=300)
        case.type = label
        cable.check([case.offloaded(mss=200)], case.segmented(200))


@pytest.mark.both_drivers
def test_largest_tso_packet_and_its_counters(agent):
    case = Tunnelled("vxlan", size=65535 - 20 - 30 - 40)
    frames = case.segmented(1400)
    cable = tunnel_cable(agent)
    cable.check([case.offloaded(mss=1400)], frames)
    stats = cable.sender.stats()
    assert (stats["opackets"], stats["obytes"]) == (len(frames), sum(map(len, frames)))


@functools.cache
def received_cases():
    cases = [(kind, *versions, l4) for kind in PARSED for versions in VERSIONS
             for l4 in ("tcp", "udp")]
    return cases, [Tunnelled(*case).wire() for case in cases]


@INNER_CHECKSUMS
@pytest.mark.feature("Packet type parsing")
@NEEDS_A_RULE
def test_received_types_and_good_checksums(cable):
    cases, frames = received_cases()
    # Three of each, so that the completions are compressed too.
    mbufs = cable.send([data for data in frames for _ in range(3)])
    assert len(mbufs) == 3 * len(cases)
    for index, mbuf in enumerate(mbufs):
        kind, outer, inner, l4 = cases[index // 3]
        assert mbuf.type == {
            "L2_ETHER", f"L3_{outer.upper()}_EXT_UNKNOWN", f"INNER_L3_{inner.upper()}_EXT_UNKNOWN",
            f"INNER_L4_{l4.upper()}", *PARSED[kind].split()}, kind
        assert mbuf.flags - {"RSS_HASH"} == {"IP_CKSUM_GOOD", "L4_CKSUM_GOOD"}, kind


@functools.cache
def spoiled_cases():
    cases = [(Tunnelled(kind, *versions, l4), l3_bad) for kind in PARSED for versions in VERSIONS
             for l4, l3_bad in (("tcp", False), ("udp", False), ("tcp", True))
             if not l3_bad or versions[1] == "ipv4"]
    return [(case.wire(bad_l3=l3_bad, bad_l4=not l3_bad), l3_bad) for case, l3_bad in cases]


@INNER_CHECKSUMS
@NEEDS_A_RULE
def test_received_bad_inner_checksums(cable):
    mbufs = cable.send([data for data, _ in spoiled_cases()])
    for (_, l3_bad), mbuf in zip(spoiled_cases(), mbufs, strict=True):
        wrong, right = ("IP", "L4") if l3_bad else ("L4", "IP")
        assert mbuf.flags - {"RSS_HASH"} == {f"{wrong}_CKSUM_BAD", f"{right}_CKSUM_GOOD"}


def test_received_bad_outer_checksum(cable):
    for mbuf in cable.send([Tunnelled(kind).wire(bad_outer=True) for kind in PARSED]):
        assert mbuf.flags - {"RSS_HASH"} == {"OUTER_IP_CKSUM_BAD", "L4_CKSUM_GOOD"}


@pytest.mark.both_drivers
def test_unknown_udp_tunnel_is_received_as_udp(cable):
    mbuf, = cable.send([Tunnelled("udp").wire(bad_l3=True, bad_l4=True)])
    assert mbuf.type == {"L2_ETHER", "L3_IPV4_EXT_UNKNOWN", "L4_UDP"}
    assert mbuf.flags - {"RSS_HASH"} == {"IP_CKSUM_GOOD", "L4_CKSUM_GOOD"}
