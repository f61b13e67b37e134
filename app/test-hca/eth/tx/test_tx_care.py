# SPDX-License-Identifier: BSD-3-Clause
"""tx_prepare, tx_done_cleanup, and fast free for an application that breaks its promise."""

import errno

import pytest

from harness.frames import frame, offloaded, plain, series, with_vlan
from harness.port import Cable, Packet, data_of
from harness.tunnels import KINDS, TUNNEL_OFFLOADS, Tunnelled, checksum_cases, tso_cases

pytestmark = pytest.mark.both_modes

LARGE = frame("ipv4/tcp", 3000)
VXLAN = Tunnelled("vxlan", size=2000)
GENERIC = Tunnelled("udp")
REFUSED = {
    "under an Ethernet header": (Packet(plain(13)), errno.EINVAL),
    "over the MTU": (Packet(plain(1519)), errno.EINVAL),
    "too many segments": (Packet(plain(1000), cuts=range(10, 1000, 10)), errno.EINVAL),
    "MSS 0": (offloaded(LARGE, mss=0), errno.EINVAL),
    "MSS over the MTU": (offloaded(LARGE, mss=1600), errno.EINVAL),
    "wrong IP header length": (offloaded(LARGE, mss=1000, l3_len=24), errno.EINVAL),
    "SCTP checksum": (Packet(plain(200), flags=["IPV4", "SCTP_CKSUM"]), errno.ENOTSUP),
    "two tags": (Packet(plain(200), flags=["VLAN", "QINQ"]), errno.ENOTSUP),
    "UDP segmentation": (Packet(plain(200), flags=["IPV4", "UDP_SEG"]), errno.ENOTSUP),
    "outer UDP checksum": (GENERIC.offloaded(flags=["OUTER_UDP_CKSUM"]), errno.ENOTSUP),
    "tunnel, MSS over the MTU": (VXLAN.offloaded(mss=1460), errno.EINVAL),
    "tunnel, no outer lengths": (VXLAN.offloaded(mss=1000, outer_l2_len=0, outer_l3_len=0),
                                 errno.EINVAL),
    "tunnel, wrong outer length": (VXLAN.offloaded(mss=1000, outer_l3_len=28, l2_len=22),
                                   errno.EINVAL),
    "tunnel, wrong inner offset": (VXLAN.offloaded(mss=1000, l2_len=14), errno.EINVAL),
    "tunnel, no inner IP header": (GENERIC.offloaded(l2_len=8), errno.EINVAL),
    "tunnel, odd offset": (GENERIC.offloaded(l2_len=21), errno.EINVAL),
    "tunnel, headers past the end": (Tunnelled("udp", size=0).offloaded(l2_len=126), errno.EINVAL),
}


def prepare(port, packets):
    return port.tx_prepare(queue=0, packets=port.recipes(packets))


@pytest.fixture
def offloading(shared_agent, model):
    return Cable(shared_agent(model=model), tx={"tx_offloads": TUNNEL_OFFLOADS})


def test_prepare_accepts_good_packets_and_leaves_them_alone(offloading):
    packets = [Packet(plain(14)), Packet(plain(1514)), with_vlan(plain(1514), 1),
               offloaded(frame("ipv6/udp")), offloaded(LARGE, mss=1460, cuts=[10, 900])]
    for kind in KINDS:
        packets += checksum_cases(kind)[0] + tso_cases(kind)[0]
    reply = prepare(offloading.sender, packets)
    assert reply["accepted"] == len(packets)
    assert [mbuf["data"] for mbuf in reply["packets"]] == [packet.frame.hex() for packet in packets]


@pytest.mark.parametrize("case", REFUSED)
def test_prepare_stops_at_what_the_burst_would_drop(offloading, case):
    bad, error = REFUSED[case]
    good = series(5)
    burst = [*good[:3], bad, *good[3:]]
    reply = prepare(offloading.sender, burst)
    assert (reply["accepted"], reply["errno"]) == (3, error)
    assert offloading.sender.stats()["oerrors"] == 0
    offloading.check(burst, good)
    assert offloading.sender.stats()["oerrors"] == 1


def sending_pool(agent):
    return agent.new_pool(size=1023, cache=0)


def clean_up(port, **limit):
    return port.tx_done_cleanup(**limit)["freed"]


@pytest.mark.mlx5_differs("has no tx_done_cleanup")
def test_cleanup_frees_the_unsignalled_tail(cable):
    pool = sending_pool(cable.agent)
    for count in (1, 5, 31, 33, 100, 1):
        frames = series(100, 300)[:count]
        assert cable.sender.tx_burst([Packet(data, pool=pool) for data in frames]) == count
        assert data_of(cable.receiver.drain()) == list(frames)
        # The first call asks for a completion, and one after the adapter's answer frees the rest.
        freed = clean_up(cable.sender)
        cable.agent.step()
        assert freed + clean_up(cable.sender) == count
        assert pool.in_use() == 0
        assert clean_up(cable.sender) == 0
    assert cable.receiver.drain() == []
    assert cable.sender.stats()["opackets"] == 171


def test_cleanup_frees_nothing_that_the_adapter_has_yet_to_read(cable):
    pool = sending_pool(cable.agent)
    assert cable.sender.tx_burst([Packet(data, pool=pool) for data in series(40, 300)]) == 40
    # More calls than the ring has blocks: asking again must cost none.
    assert not any(clean_up(cable.sender) for _ in range(300))
    assert pool.in_use() == 40
    assert data_of(cable.receiver.drain()) == list(series(40, 300))
    assert clean_up(cable.sender) == 40


def test_cleanup_of_a_full_ring(each_agent):
    cable = Cable(each_agent, tx={"tx_descs": 64})
    pool = sending_pool(each_agent)
    packets = [with_vlan(data, 1, pool=pool) for data in series(100)]
    sent = cable.sender.tx_burst(packets)
    assert 0 < sent < len(packets)
    assert clean_up(cable.sender) == 0
    assert len(cable.receiver.drain()) == sent
    assert (clean_up(cable.sender), pool.in_use()) == (sent, 0)


def test_cleanup_counts_packets_and_keeps_to_its_limit(cable):
    pool = sending_pool(cable.agent)
    assert cable.sender.tx_burst([Packet(data, cuts=[20, 40], pool=pool)
                                  for data in series(20)]) == 20
    assert clean_up(cable.sender) == 0
    assert len(cable.receiver.drain()) == 20
    assert (clean_up(cable.sender, limit=7), pool.in_use()) == (7, 3 * 13)
    assert (clean_up(cable.sender, limit=50), pool.in_use()) == (13, 0)
    cable.pump(series(20), series(20), rounds=30)


@pytest.mark.feature("Fast mbuf free")
@pytest.mark.both_drivers
def test_fast_free(each_agent):
    """The fixture's audit finds any mbuf that is lost, or in the wrong pool."""
    cable = Cable(each_agent, tx={"tx_offloads": ["MBUF_FAST_FREE"]})
    cable.pump(series(61), series(61), rounds=100)


def test_fast_free_with_several_pools(each_agent):
    cable = Cable(each_agent, tx={"tx_offloads": ["MBUF_FAST_FREE"]})
    pools = [sending_pool(each_agent) for _ in range(3)]
    # Pools change between bursts, between the groups of a vector, and inside them.
    order = [0] * 40 + [1] * 32 + [2] * 4 + [0, 1, 2] * 5 + [1] * 7 + [0] + [1] * 30
    frames = series(len(order))
    cable.pump([Packet(data, pool=pools[index]) for data, index in zip(frames, order)], frames, 40)
    cable.sender.stop()
    assert [pool.in_use() for pool in pools] == [0, 0, 0]
