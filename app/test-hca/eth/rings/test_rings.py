# SPDX-License-Identifier: BSD-3-Clause
"""Rings wrap, fill and empty without losing, repeating or reordering a packet."""

import pytest

from harness.frames import frame, offloaded, plain, segmented, series, tagged, with_vlan
from harness.port import TX_OFFLOADS, Cable, Packet, data_of
from harness.wqes import WQE_KINDS, sweep

pytestmark = pytest.mark.both_modes


@pytest.mark.parametrize("kind", WQE_KINDS)
def test_wqe_at_every_ring_position(each_agent, kind):
    """test_wqes.py shows from the adapter's trace that a sweep does reach every position."""
    sweep(each_agent, kind)


@pytest.mark.parametrize("offloads", [[], ["MBUF_FAST_FREE"]], ids=["plain", "fast_free"])
@pytest.mark.parametrize("burst", [1, 32])
def test_16_bit_counters_wrap(each_agent, offloads, burst):
    """Bursts of one take every counter past 65,535; bursts of 32 do so in mid-burst."""
    cable = Cable(each_agent, tx={"tx_offloads": offloads})
    frames = series(61)
    cable.check(frames[:5], frames[:5])
    rounds = 1100 if burst == 1 else 4400
    cable.pump(frames, frames, rounds, tx_bursts=[burst])
    assert cable.receiver.stats()["ipackets"] == 5 + 61 * rounds


def test_16_bit_counters_wrap_with_offloads_and_scatter(each_agent):
    cable = Cable(each_agent, rx={"pool": each_agent.new_pool(room=512), "rx_descs": 512,
                                  "rx_offloads": ["SCATTER"]})
    large, small, short = frame("ipv4/tcp", 2000), frame("ipv6/udp", 700), plain(17)
    packets = [offloaded(large, mss=1200), Packet(small, cuts=[20, 99]), with_vlan(small, 4),
               short, offloaded(small)]
    expected = [*segmented(large, 1200), small, tagged(small, 4), short, small]
    cable.pump(packets, expected, rounds=13200, tx_bursts=[7, 32, 1])


@pytest.mark.parametrize("descs", [64, 100, 1024, 16384])
@pytest.mark.by_pointer("the largest pool and as many strides exceed the agent's memory")
def test_ring_sizes(each_agent, descs):
    pool = each_agent.new_pool(size=descs * 2 + 500, room=1536)
    frames = series(61)
    cable = Cable(each_agent, tx={"tx_descs": descs}, rx={"rx_descs": descs, "pool": pool})
    cable.pump([Packet(data, pool=pool) for data in frames], frames, rounds=descs // 25 + 9,
               tx_bursts=[13])


def test_every_tx_burst_size(cable):
    frames = series(61)
    cable.pump(frames, frames, rounds=300, tx_bursts=[*range(0, 131)])


def test_burst_larger_than_the_ring(each_agent):
    frames = series(61)
    Cable(each_agent, tx={"tx_descs": 64}).pump(frames, frames, rounds=50, tx_bursts=[1000])


@pytest.mark.parametrize("segments", [1, 3])
@pytest.mark.parametrize("burst", [1, 5, 100])
def test_full_tx_ring_takes_no_more_until_completions(each_agent, segments, burst):
    descs = 64
    cable = Cable(each_agent, tx={"tx_descs": descs})
    frames = series(200, 300)
    packets = [Packet(data, cuts=[20, 40][:segments - 1]) for data in frames]
    for _ in range(3):
        taken = 0
        while count := cable.sender.tx_burst(packets[taken:taken + burst]):
            taken += count
        # Packets after the last completion request may still hold some of the ring.
        assert descs // 2 - segments < taken * segments <= descs
        assert data_of(cable.receiver.drain()) == list(frames[:taken])
    assert cable.sender.stats()["oerrors"] == 0


def test_longest_chain_passes_the_smallest_ring(each_agent):
    """Unsignalled packets ahead of it must not keep the room that it needs for ever."""
    cable = Cable(each_agent, tx={"tx_descs": 64})
    count = cable.sender.info()["tx_descs"]["mtu_segments"]
    long = plain(20 * count)
    for ahead in range(1, 40, 3):
        frames = series(40)[:ahead]
        cable.check([*frames, Packet(long, cuts=range(20, len(long), 20))], [*frames, long],
                    tx_bursts=[1])


def test_sent_mbufs_are_freed_while_the_queue_runs(each_agent):
    pool = each_agent.new_pool()
    cable = Cable(each_agent, tx={"tx_descs": 1024})
    frames = series(61)
    cable.pump([Packet(data, pool=pool) for data in frames], frames, rounds=100)
    assert pool.in_use() <= 1024


def test_mbufs_are_held_until_the_adapter_has_read_them(each_agent):
    pool = each_agent.new_pool(size=255)
    cable = Cable(each_agent)
    frames = series(100, 1000)
    for data in frames:
        assert cable.sender.tx_burst([Packet(data, pool=pool)]) == 1
    assert pool.in_use() == len(frames)
    assert data_of(cable.receiver.drain()) == list(frames)


def test_queues_of_one_port_are_independent(each_agent):
    cable = Cable(each_agent, tx={"tx_queues": 20, "tx_descs": 64, "tx_offloads": TX_OFFLOADS})
    frames = series(60)
    for _ in range(3):
        for queue in range(20):
            assert cable.sender.tx_burst(frames[3 * queue:3 * queue + 3], queue) == 3
        assert sorted(data_of(cable.receiver.drain())) == sorted(frames)
