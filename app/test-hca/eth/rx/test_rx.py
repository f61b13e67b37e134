# SPDX-License-Identifier: BSD-3-Clause
"""Reception: completions in any form, scatter, packet types, checksum flags and refill."""

import functools
import random

import pytest
from scapy.layers.inet import IPOption_NOP
from scapy.layers.inet6 import IPv6ExtHdrFragment
from scapy.layers.l2 import ARP

from harness.frames import (OTHER_MAC, SOURCE_MAC, ether, frame, headers, ipv4, ipv6, plain, series,
                            spoiled, tcp, udp)
from harness.port import RX_CHECKSUMS, Cable, data_of

pytestmark = pytest.mark.both_modes

IPV4, IPV6 = "L3_IPV4_EXT_UNKNOWN", "L3_IPV6_EXT_UNKNOWN"
PACKET_TYPES = [
    (headers("ipv4/udp"), {IPV4, "L4_UDP"}),
    (headers("ipv4/tcp"), {IPV4, "L4_TCP"}),
    (ether() / ipv4() / tcp(flags="S"), {IPV4, "L4_TCP"}),
    (headers("ipv4/icmp"), {IPV4, "L4_NONFRAG"}),
    (ether() / ipv4(options=[IPOption_NOP()] * 4) / udp(), {IPV4, "L4_UDP"}),
    (ether() / ipv4(flags="MF") / udp(), {IPV4, "L4_FRAG"}),
    (ether() / ipv4(frag=100, proto=6), {IPV4, "L4_FRAG"}),
    (headers("ipv6/udp"), {IPV6, "L4_UDP"}),
    (headers("ipv6/tcp"), {IPV6, "L4_TCP"}),
    (ether() / ipv6(nh=59), {IPV6, "L4_NONFRAG"}),
    (ether() / ipv6() / IPv6ExtHdrFragment(m=1) / udp(), {IPV6, "L4_FRAG"}),
    (headers("vlan/ipv4/udp"), {IPV4, "L4_UDP"}),
    (ether() / ARP(hwsrc=SOURCE_MAC, hwdst=OTHER_MAC, psrc="198.18.0.1", pdst="198.18.0.2"), set()),
]
# A frame, and the verdicts on its IP and L4 checksums.
VERDICTS = [
    (frame("ipv4/udp"), "GOOD", "GOOD"),
    (frame("ipv4/tcp", 129), "GOOD", "GOOD"),
    (frame(ether() / ipv4() / udp(chksum=0)), "GOOD", "GOOD"),
    (spoiled(frame("ipv4/tcp"), l4=True), "GOOD", "BAD"),
    (spoiled(frame("ipv4/udp", 131), l4=True), "GOOD", "BAD"),
    (spoiled(frame("vlan/ipv4/udp"), l4=True), "GOOD", "BAD"),
    (spoiled(frame("ipv4/tcp"), l3=True, l4=True), "BAD", "BAD"),
    (frame(ether() / ipv4(flags="MF") / udp()), "GOOD", None),
    (plain(64), None, None),
]


@pytest.fixture(params=["longest", "never", "mixed"])
def rx_agent(request, shared_agent, path):
    """Runs the test on both burst paths, with each way in which the adapter may compress."""
    return shared_agent("--compress", request.param, path=path)


def in_runs(cases):
    """Each case alone, then in runs, which the adapter can compress."""
    return [case for run in (1, 2, 19) for case in cases for _ in range(run)]


@functools.cache
def growing(count):
    return [bytes(frame(length=60 + seed, seed=seed)) for seed in range(count)]


def verdict(mbuf, layer):
    return next((word for word in ("GOOD", "BAD") if f"{layer}_CKSUM_{word}" in mbuf.flags), None)


@pytest.mark.feature("Packet type parsing")
def test_packet_types(rx_agent):
    cases = in_runs([(bytes(frame(head)), types) for head, types in PACKET_TYPES])
    mbufs = Cable(rx_agent).send([data for data, _ in cases])
    assert [(mbuf.data, mbuf.type) for mbuf in mbufs] == \
        [(data, {"L2_ETHER", *types}) for data, types in cases]


@pytest.mark.feature("L3 checksum offload", "L4 checksum offload")
def test_checksum_flags(rx_agent):
    cases = in_runs([(bytes(packet), *verdicts) for packet, *verdicts in VERDICTS])
    mbufs = Cable(rx_agent, rx={"rx_offloads": RX_CHECKSUMS}).send([case[0] for case in cases])
    assert [(mbuf.data, verdict(mbuf, "IP"), verdict(mbuf, "L4")) for mbuf in mbufs] == cases


@pytest.mark.parametrize("stack", ["ipv6/udp", "ipv6/tcp"])
def test_checksum_flags_of_ipv6(rx_agent, stack):
    cable = Cable(rx_agent, rx={"rx_offloads": RX_CHECKSUMS})
    good, bad = cable.send([frame(stack), spoiled(frame(stack), l4=True)])
    assert (verdict(good, "L4"), verdict(bad, "L4")) == ("GOOD", "BAD")


@pytest.mark.parametrize("stack", ["ipv4/tcp", "ipv6/udp"])
def test_checksum_flags_of_scattered_packets(rx_agent, stack):
    cable = Cable(rx_agent, rx={"pool": rx_agent.new_pool(room=511),
                                "rx_offloads": ["SCATTER", *RX_CHECKSUMS]})
    packet = frame(stack, 1401)
    mbufs = cable.send([packet, spoiled(packet, l4=True)] * 3)
    assert [verdict(mbuf, "L4") for mbuf in mbufs] == ["GOOD", "BAD"] * 3


def test_no_good_packet_is_called_bad(rx_agent):
    frames = [frame(head) for head, _ in PACKET_TYPES]
    mbufs = Cable(rx_agent, rx={"rx_offloads": RX_CHECKSUMS}).send(frames)
    assert [mbuf.flags & {"IP_CKSUM_BAD", "L4_CKSUM_BAD"} for mbuf in mbufs] == \
        [set()] * len(frames)


def test_reused_mbufs_keep_nothing_of_their_past(rx_agent):
    """The agent fills every mbuf with rubbish before it frees it."""
    cable = Cable(rx_agent, rx={"rx_descs": 64, "pool": rx_agent.new_pool(size=255)})
    mbufs = cable.send([plain(60 + index % 7, index) for index in range(600)])
    assert len(mbufs) == 600
    assert {(mbuf.port, mbuf.ol_flags, mbuf.refcnt, *mbuf.headrooms, *mbuf.type)
            for mbuf in mbufs} == {(cable.receiver.number, 0, 1, 128, "L2_ETHER")}


@pytest.mark.parametrize("size", [1, 2, 3, 4, 7, 8, 9, 31, 32, 33, 64, 255])
def test_any_burst_size(rx_agent, size):
    frames = growing(37)
    Cable(rx_agent).pump(frames, frames, rounds=60, tx_bursts=[150, 1, 9, 64, 2], rx_bursts=[size])


def test_burst_takes_all_that_waits_up_to_its_size(rx_agent):
    cable = Cable(rx_agent)
    frames = list(series(100))
    assert cable.sender.tx_burst(frames) == 100
    rx_agent.step()
    bursts = [cable.receiver.rx_burst(size) for size in (0, 1, 5, 32, 11, 32, 32, 32)]
    assert [len(burst) for burst in bursts] == [0, 1, 5, 32, 11, 32, 19, 0]
    assert data_of(sum(bursts, [])) == frames


def test_session_of_every_length_at_every_ring_position(rx_agent):
    cable = Cable(rx_agent, rx={"rx_descs": 128})
    frames = growing(67)
    for length in range(2, 67):
        period = length | 1
        cable.pump(frames[:period], frames[:period], rounds=128,
                   tx_bursts=[length] if length == period else [length, 1])


def mixed_traffic(seed):
    chance = random.Random(seed)
    frames = []
    while len(frames) < 300:
        head = chance.choice(PACKET_TYPES)[0]
        frames += [bytes(frame(head, chance.choice([80, 81, 500, 1514]), chance.random()))
                   for _ in range(chance.choice([1, 1, 2, 3, 8, 9, 20]))]
    return frames


@pytest.mark.parametrize("compress", ["longest", "mixed"])
def test_both_paths_give_identical_mbufs(shared_agent, compress):
    agent = shared_agent("--compress", compress)
    frames = mixed_traffic(1)
    results = []
    for path, devargs in [("portable", "compress=0"), ("portable", ""), ("vector", "compress=0"),
                          ("vector", "")]:
        agent.select_path(path)
        cable = Cable(agent, rx={"rx_offloads": RX_CHECKSUMS, "rss": ["IP", "TCP", "UDP"]},
                      rx_devargs=devargs)
        mbufs = cable.send(frames, tx_bursts=[50, 3, 100], rx_bursts=[32, 5, 1, 64])
        assert data_of(mbufs) == frames
        results.append([(mbuf.type, mbuf.ol_flags, mbuf.hash if "RSS_HASH" in mbuf.flags else None,
                         mbuf.segments, mbuf.headrooms) for mbuf in mbufs])
        agent.reset()
    assert results[1:] == results[:1] * 3


@pytest.mark.parametrize("room", [256, 512, 1000])
@pytest.mark.feature("Scattered Rx")
def test_scatter(rx_agent, room):
    cable = Cable(rx_agent, rx={"pool": rx_agent.new_pool(room=room), "rx_descs": 512,
                                "rx_offloads": ["SCATTER", *RX_CHECKSUMS]})
    edges = {edge + step for base in (room, room + 128) for edge in range(base, 1500, base)
             for step in (-1, 0, 1)}
    frames = [bytes(frame(length=length)) for length in sorted({60, 1514, *edges})] * 20
    mbufs = cable.send(frames, rx_bursts=[1, 32, 3])
    assert data_of(mbufs) == frames
    for mbuf in mbufs:
        assert 0 not in mbuf.segments and len(mbuf.segments) <= -(-len(mbuf.data) // room)
        assert "L4_UDP" in mbuf.type and "L4_CKSUM_GOOD" in mbuf.flags


@pytest.mark.parametrize("room, offloads", [(2048, []), (2048, ["SCATTER"]), (512, ["SCATTER"])])
@pytest.mark.by_pointer("strides are not mbufs")
def test_ring_size_counts_mbufs(agent, room, offloads):
    pool = agent.new_pool(room=room)
    agent.open_port(0).bring_up(rx_descs=256, pool=pool, rx_offloads=offloads)
    assert pool.in_use() == 256


@pytest.mark.parametrize("scatter", [False, True], ids=["large mbufs", "scatter"])
def test_jumbo_frames(new_agent, path, scatter):
    agent = new_agent()
    agent.select_path(path)
    pool = agent.new_pool(size=1023, room=2048 if scatter else 9216)
    settings = {"mtu": 9000, "pool": pool, "rx_offloads": ["SCATTER"] if scatter else []}
    frames = [plain(length) for length in (9014, 60, 2049, 8193)]
    Cable(agent, tx=settings, rx=settings).pump(frames, frames, rounds=100, tx_bursts=[8])


def test_frame_larger_than_the_buffer_is_counted_and_the_queue_goes_on(new_agent, sim, path):
    """The MTUs rise behind the receiver's back, so the port lets the frame through."""
    agent = new_agent()
    agent.select_path(path)
    cable = Cable(agent, tx={"mtu": 4000, "rx_offloads": ["SCATTER"]})
    sim.join(agent.process, ["ip", "link", "set", "hca1", "mtu", "4000"])
    good = series(20)
    cable.pump([*good[:9], plain(3000), *good[9:]], good, rounds=40)
    assert cable.receiver.xstats()["rx_oversize_errors"] == 40
    assert cable.receiver.stats()["ierrors"] == 40


@pytest.mark.parametrize("pool_options", [{"cache": 0}, {"cache": 8}, {"cache": 512},
                                          {"private_size": 64}, {"room": 1531}], ids=str)
def test_refill_from_any_pool(shared_agent, path, pool_options):
    agent = shared_agent(path=path)
    frames = series(61, 1514)
    Cable(agent, rx={"pool": agent.new_pool(**pool_options)}).pump(frames, frames, rounds=30)


def test_full_ring_keeps_the_oldest_packets_and_recovers(rx_agent):
    cable = Cable(rx_agent, rx={"rx_descs": 64})
    frames = list(series(100))
    assert cable.sender.tx_burst(frames) == 100
    assert data_of(cable.receiver.drain()) == frames[:64]
    assert cable.receiver.stats()["imissed"] == 36
    cable.check(frames, frames)


def test_reception_resumes_after_the_pool_was_empty(rx_agent):
    pool = rx_agent.new_pool(size=255)
    cable = Cable(rx_agent, rx={"rx_descs": 64, "pool": pool})
    frames = list(series(64))
    rx_agent.pool_exhaust(pool=pool.name)
    assert cable.sender.tx_burst(frames) == 64
    rx_agent.step()
    early = cable.receiver.rx_burst(64) + cable.receiver.rx_burst(1)
    assert cable.receiver.stats()["rx_nombuf"] > 0
    rx_agent.pool_return()
    assert data_of(early + cable.receiver.drain()) == frames
    cable.pump(frames, frames, rounds=10)
