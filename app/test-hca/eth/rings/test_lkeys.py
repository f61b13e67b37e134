# SPDX-License-Identifier: BSD-3-Clause
"""An lkey lasts while a queue or a posted WQE needs it, and ends with its memory."""

import errno
import re

import pytest

from harness.agent import DpdkError
from harness.frames import series
from harness.memory import (MEGABYTE, PAGE, live_regions, need_hugepages, part, placed, regions,
                            registered)
from harness.port import Cable, Packet, data_of

FRAMES = series(37, 300)  # too long to be copied, in either mode
BUFFER = 128 + 2048


def free_pool(agent, pool):
    agent.pools.remove(pool)
    agent.pool_free(pool=pool.name)


def swap_pool(port, pool):
    port.rx_stop(queue=0)
    port.rx_setup(queue=0, descs=256, pool=pool.name)
    port.rx_start(queue=0)


def check_traffic(cable):
    cable.pump(FRAMES, FRAMES, rounds=12)
    assert cable.receiver.xstats()["rx_completion_errors"] == 0


def pinned_bytes(agent):
    """For each of a cable's two ports."""
    return sum(region.size for region in regions(agent)) // 2


@pytest.mark.parametrize("pinned", [False, True], ids=["plain", "pinned"])
@pytest.mark.parametrize("mapped", ["before", "after", "half"])
@pytest.mark.both_modes
def test_rx_outlasts_a_map_of_its_pool(new_agent, pinned, mapped):
    agent = new_agent(options=["--trace"])
    whole = registered(agent, 400 * PAGE)
    area = part(whole, 0, 101 * PAGE) if mapped == "half" else whole
    cable = Cable(agent)
    port = cable.receiver
    before = live_regions(agent)
    if mapped != "after":
        port.dma_map(**area)
    pool = agent.new_pool(size=400, cache=0, areas=[whole], pinned=pinned)
    swap_pool(port, pool)
    counts = set()
    for turn in range(3):
        if turn != 0 or mapped == "after":
            port.dma_map(**area)
        check_traffic(cable)
        port.dma_unmap(**area)
        check_traffic(cable)
        counts.add(live_regions(agent))
    assert len(counts) == 1
    swap_pool(port, agent.pool)
    free_pool(agent, pool)
    assert live_regions(agent) == before
    agent.extmem_unregister(**whole)


@pytest.mark.both_modes
def test_rx_outlasts_a_pool_with_interleaved_buffers(agent):
    whole = agent.mmap(size=600 * BUFFER)
    first, second = (agent.new_pool(size=300, cache=0, pinned=True, areas=[
        part(whole, index * BUFFER, BUFFER) for index in range(odd, 600, 2)]) for odd in (0, 1))
    cable = Cable(agent, rx={"pool": first})
    swap_pool(cable.receiver, second)
    free_pool(agent, first)
    check_traffic(cable)


@pytest.mark.parametrize("ends", ["outer", "inner"])
def test_posted_packet_outlasts_the_other_of_two_maps(cable, ends):
    outer = registered(cable.agent, 8 * PAGE)
    maps = {"outer": outer, "inner": part(outer, PAGE, PAGE)}
    packet = placed(FRAMES[0], outer["address"] + PAGE)
    for area in maps.values():
        cable.sender.dma_map(**area)
    assert cable.sender.tx_burst([packet]) == 1
    cable.sender.dma_unmap(**maps[ends])
    assert data_of(cable.receiver.drain()) == [FRAMES[0]]
    cable.check([packet], FRAMES[:1])
    cable.sender.stop()
    cable.agent.extmem_unregister(**outer)


def test_posted_packets_of_a_pinned_pool_outlast_its_map(cable):
    area = registered(cable.agent, 64 * PAGE)
    cable.sender.dma_map(**area)
    pool = cable.agent.new_pool(size=64, cache=0, areas=[area], pinned=True)
    assert cable.sender.tx_burst([Packet(data, pool=pool) for data in FRAMES]) == len(FRAMES)
    cable.sender.dma_unmap(**area)
    assert data_of(cable.receiver.drain()) == list(FRAMES)
    cable.agent.extmem_unregister(**area)


def test_buffer_of_a_pinned_pool_attached_to_another_pools_mbuf(cable):
    """A clone of a pinned mbuf looks like this."""
    area = cable.agent.mmap(size=64 * BUFFER)
    cable.agent.new_pool(size=64, cache=0, areas=[area], pinned=True)
    cable.check([placed(FRAMES[0], area["address"] + BUFFER)], FRAMES[:1])


@pytest.mark.both_modes
def test_pool_that_is_populated_while_it_is_in_use(agent):
    first, second, third = (agent.mmap(size=300 * PAGE) for _ in range(3))
    pool = agent.new_pool(size=2000, cache=0, areas=[first], partial=True)
    cable = Cable(agent, rx={"pool": pool, "rx_descs": 64})
    for area in second, third:
        agent.pool_populate(pool=pool.name, areas=[area])
        cable.pump([Packet(data, pool=pool) for data in FRAMES], FRAMES, rounds=40)
    agent.pool_populate(pool=pool.name, areas=[agent.mmap(size=2000 * PAGE)])
    check_traffic(cable)


def test_full_table_refuses_maps_but_serves_pools(new_agent):
    agent = new_agent()
    port = agent.open_port(0).bring_up()
    peer = agent.open_port(1).bring_up()
    whole = registered(agent, 64 * PAGE)
    with pytest.raises(DpdkError) as refusal:
        for index in range(4096):
            port.dma_map(**part(whole, index * 64, 32))
    assert refusal.value.errno == errno.ENOSPC
    blocks = agent.mmap(size=800 * PAGE)
    areas = [part(blocks, index * 100 * PAGE, 50 * PAGE) for index in range(8)]
    pool = agent.new_pool(size=400, cache=0, areas=areas)
    swap_pool(port, pool)
    peer.pump(port, FRAMES, FRAMES, rounds=20)
    port.pump(peer, [Packet(data, pool=pool) for data in FRAMES], FRAMES, rounds=20)


@pytest.mark.may_skip("hugepages")
@pytest.mark.both_modes
def test_swapping_pools_leaves_nothing_registered(new_agent):
    need_hugepages()
    agent = new_agent(options=["--trace"], hugepages=True)
    cable = Cable(agent)
    before, old = pinned_bytes(agent), None
    for turn in range(20):
        pool = agent.new_pool(size=4095, cache=0, name=f"turn{turn}")
        swap_pool(cable.receiver, pool)
        if old is not None:
            free_pool(agent, old)
        old = pool
    check_traffic(cable)
    # The pool has 10 MB, and may be registered both as a pool and as part of the heap.
    assert pinned_bytes(agent) < before + 40 * MEGABYTE


@pytest.mark.may_skip("hugepages")
def test_small_block_does_not_keep_a_large_one_pinned(new_agent):
    hugepage = need_hugepages()
    agent = new_agent(options=["--trace"], hugepages=True)
    Cable(agent)
    before = pinned_bytes(agent)
    for _ in range(8):
        large = agent.malloc(size=16 * hugepage + hugepage // 8)
        agent.malloc(size=hugepage * 3 // 4)
        agent.free(**large)
    assert pinned_bytes(agent) <= before + 10 * hugepage


@pytest.mark.both_drivers
def test_packet_memory_has_relaxed_ordering(new_agent):
    with open("/proc/cpuinfo") as cpus:
        slow = re.search(r"Intel\ncpu family\t: 6\nmodel\t\t: (60|61|63|69|70|71|79|86)\n",
                         cpus.read())
    agent = new_agent(options=["--trace"])
    Cable(agent).check(FRAMES, FRAMES)
    assert {region.relaxed for region in regions(agent)} == {not slow}
