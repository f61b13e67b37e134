# SPDX-License-Identifier: BSD-3-Clause
"""Packets go out of, and come into, every kind of memory that an application can have."""

import errno
import re

import pytest

from harness.agent import DpdkError, Pool
from harness.frames import frame, offloaded, plain, segmented, series
from harness.memory import (MEGABYTE, PAGE, holds, live_regions, need_hugepages, part, placed,
                            registered)
from harness.port import Cable, Packet, data_of

pytestmark = pytest.mark.both_modes

FRAMES = series(37, 300)  # too long to be copied, in either mode
BUFFER = 128 + 2048


def from_pool(pool):
    return [Packet(data, pool=pool) for data in FRAMES]


def flush(cable):
    """Sends until the driver has let go of all earlier packets, so their memory may change."""
    cable.pump(FRAMES, FRAMES, rounds=4)


def check_area(cable, area):
    """Sends from the first and the last bytes of the area."""
    first, last = FRAMES[:2]
    cable.check([placed(first, area["address"]),
                 placed(last, area["address"] + area["size"] - len(last))], [first, last])
    flush(cable)


def check_across(cable, edge):
    for before in (1, 18, 19, 100, 299):
        cable.check([FRAMES[0], placed(FRAMES[1], edge - before), FRAMES[2]], FRAMES[:3])
        flush(cable)


def check_refused(cable, address):
    """A packet at this address is lost and counted, and its neighbours arrive."""
    before = cable.sender.xstats()
    cable.check([FRAMES[0], placed(FRAMES[1], address), FRAMES[2]], [FRAMES[0], FRAMES[2]])
    after = cable.sender.xstats()
    assert after["tx_unregistered_errors"] == before["tx_unregistered_errors"] + 1
    assert after["tx_completion_errors"] == 0


def scattered_areas(agent, count, size):
    """Areas that DPDK does not know, with holes between them, from high addresses to low."""
    whole = agent.mmap(size=2 * count * size)
    for index in range(count):
        agent.munmap(**part(whole, (2 * index + 1) * size, size))
    return [part(whole, 2 * index * size, size) for index in reversed(range(count))]


@pytest.mark.both_drivers
@pytest.mark.parametrize("when", ["before the start", "after the start"])
def test_send_from_a_pool_in_several_ranges_outside_the_heap(each_agent, when):
    cable = Cable(each_agent) if when == "after the start" else None
    pool = each_agent.new_pool(size=400, cache=0, areas=scattered_areas(each_agent, 4, 100 * PAGE))
    cable = cable or Cable(each_agent)
    packets = [*from_pool(pool), *FRAMES]
    cable.pump(packets, 2 * FRAMES, rounds=30)


@pytest.mark.both_drivers
def test_send_from_a_pool_that_is_partly_in_the_heap(agent):
    areas = [agent.malloc(size=102 * PAGE), agent.mmap(size=100 * PAGE)]
    pool = agent.new_pool(size=200, cache=0, areas=areas)
    Cable(agent).pump(from_pool(pool), FRAMES, rounds=20)


@pytest.mark.both_drivers
def test_receive_into_a_pool_in_several_ranges_outside_the_heap(each_agent):
    areas = scattered_areas(each_agent, 4, 100 * PAGE)
    cable = Cable(each_agent, rx={"pool": each_agent.new_pool(size=400, cache=0, areas=areas)})
    mbufs = cable.send(FRAMES, rounds=12)
    assert data_of(mbufs) == list(12 * FRAMES)
    assert all(any(holds(area, mbuf.address) for mbuf in mbufs) for area in areas)


@pytest.mark.both_drivers
@pytest.mark.parametrize("where", ["heap", "external"])
def test_pinned_external_buffers(each_agent, where):
    size = 256 * BUFFER
    allocate = each_agent.malloc if where == "heap" else each_agent.mmap
    blocks = [allocate(size=size + PAGE) for _ in range(3)]
    areas = [part(block, -block["address"] % PAGE, size) for block in blocks]
    pool = each_agent.new_pool(size=768, cache=0, areas=areas, pinned=True)
    cable = Cable(each_agent, rx={"pool": pool})
    mbufs = cable.send(FRAMES, rounds=20)
    assert data_of(mbufs) == list(20 * FRAMES)
    assert all(any(holds(area, mbuf.address) for area in areas) for mbuf in mbufs)
    # The agent's receiver frees them, which goes wrong if the driver has dropped this flag.
    assert all(mbuf.ol_flags >> 61 & 1 for mbuf in mbufs), "RTE_MBUF_F_EXTERNAL"
    cable.receiver.pump(cable.sender, from_pool(pool), FRAMES, rounds=20)


@pytest.mark.mlx5_differs("registers only the pages in which a pinned buffer starts")
def test_pinned_buffer_that_ends_in_a_page_of_its_own(agent):
    pool = agent.new_pool(size=200, cache=0, areas=[agent.mmap(size=200 * BUFFER)], pinned=True)
    Cable(agent, rx={"pool": pool, "rx_descs": 64}).pump(FRAMES, FRAMES, rounds=20)


@pytest.mark.both_drivers
@pytest.mark.parametrize("when", ["before the start", "after the start"])
def test_send_from_pinned_buffers_that_no_queue_receives_into(agent, when):
    cable = Cable(agent) if when == "after the start" else None
    pool = agent.new_pool(size=256, cache=0, areas=[agent.mmap(size=256 * BUFFER)], pinned=True)
    (cable or Cable(agent)).pump(from_pool(pool), FRAMES, rounds=20)


@pytest.mark.both_drivers
def test_pools_come_and_go(new_agent):
    agent = new_agent(options=["--trace"])
    cable = Cable(agent)
    regions = []
    for _ in range(4):
        area = agent.mmap(size=400 * PAGE)
        pool = agent.new_pool(size=400, cache=0, areas=[area])
        cable.check(from_pool(pool), FRAMES)
        flush(cable)
        assert pool.in_use() == 0
        agent.pool_free(pool=agent.pools.pop().name)
        agent.munmap(**area)
        regions.append(live_regions(agent))
    assert len(set(regions)) == 1


@pytest.mark.both_drivers
def test_tso_from_one_buffer_in_the_heap(cable):
    """Open vSwitch sends like this."""
    packet = frame("ipv4/tcp", 60000)
    area = cable.agent.malloc(size=65536)
    # Packet cuts a frame at its pool's room, which does not limit an external buffer.
    roomy = Pool(cable.agent, cable.agent.pool.name, room=65535)
    mbuf = offloaded(packet, mss=1400, buffers=[area["address"]], headroom=0, pool=roomy)
    cable.check([mbuf], segmented(packet, 1400))
    cable.sender.stop()
    cable.agent.free(**area)


@pytest.mark.may_skip("hugepages")
@pytest.mark.both_drivers
def test_heap_grows_shrinks_and_grows_again(new_agent):
    size = 8 * need_hugepages()
    agent = new_agent(options=["--trace"], hugepages=True)
    cable = Cable(agent)
    regions = []
    for _ in range(4):
        area = agent.malloc(size=size)
        check_area(cable, area)
        agent.free(**area)
        regions.append(live_regions(agent))
    assert len(set(regions[1:])) == 1


@pytest.mark.may_skip("hugepages")
@pytest.mark.mlx5_differs("gives the whole buffer the key of its first byte")
def test_buffer_across_memory_added_in_two_steps(new_agent):
    hugepage = need_hugepages()
    agent = new_agent(hugepages=True)
    cable = Cable(agent)
    # The heap grows by a page for every two blocks, and fills each page from its end.
    blocks = []
    for _ in range(12):
        blocks.append(agent.malloc(size=hugepage * 3 // 8))
        check_area(cable, blocks[-1])
    for block in blocks:
        if block["address"] % hugepage > hugepage // 2:
            agent.free(**block)
    # What is free at the end of one page has now joined what is left at the start of the next.
    areas = [agent.malloc(size=hugepage // 2) for _ in range(4)]
    edges = [edge for area in areas
             if holds(area, (edge := area["address"] - area["address"] % -hugepage) + 300)]
    assert edges
    for edge in edges:
        check_across(cable, edge)


@pytest.mark.both_drivers
def test_registered_external_memory(cable):
    area = registered(cable.agent, 16 * PAGE)
    cable.sender.dma_map(**area)
    check_area(cable, area)
    cable.sender.stop()
    cable.sender.start()
    check_area(cable, area)
    cable.sender.dma_unmap(**area)
    cable.agent.extmem_unregister(**area)


@pytest.mark.both_drivers
def test_map_before_the_port_is_configured(agent):
    sender, receiver = agent.open_port(0), agent.open_port(1)
    area = registered(agent, PAGE)
    sender.dma_map(**area)
    sender.bring_up().pump(receiver.bring_up(), [placed(FRAMES[0], area["address"])], FRAMES[:1], 1)
    sender.stop()
    sender.dma_unmap(**area)
    agent.extmem_unregister(**area)


@pytest.mark.both_drivers
def test_six_hundred_regions(new_agent):
    agent = new_agent()
    cable = Cable(agent)
    # Gaps of whole pages would split the mapping 1,200 ways, which makes registration slow.
    whole = registered(agent, 600 * PAGE)
    areas = [part(whole, index * PAGE, PAGE // 2) for index in range(600)]
    for area in reversed(areas):
        cable.sender.dma_map(**area)
    frames = [plain(100, seed) for seed in range(len(areas))]
    cable.pump([placed(data, area["address"]) for data, area in zip(frames, areas)], frames, 2)


def test_only_what_is_mapped_can_be_sent(cable):
    whole = registered(cable.agent, 3 * PAGE)
    area = part(whole, PAGE, PAGE)
    check_refused(cable, area["address"])
    cable.sender.dma_map(**area)
    check_area(cable, area)
    for offset in (-300, -100, PAGE - 299, PAGE):
        check_refused(cable, area["address"] + offset)
    check_area(cable, area)
    cable.sender.dma_unmap(**area)
    check_refused(cable, area["address"])
    with pytest.raises(DpdkError) as refusal:
        cable.sender.dma_unmap(**area)
    assert refusal.value.errno == errno.EINVAL
    cable.agent.extmem_unregister(**whole)


def test_unmap_leaves_a_pools_memory_alone(agent):
    area = registered(agent, 400 * PAGE)
    cable = Cable(agent, rx={"pool": agent.new_pool(size=400, cache=0, areas=[area])})
    with pytest.raises(DpdkError):
        cable.receiver.dma_unmap(**area)
    cable.pump(FRAMES, FRAMES, rounds=20)
    agent.extmem_unregister(**area)


def test_buffer_across_two_mappings(cable):
    whole = registered(cable.agent, 2 * PAGE)
    for offset in (0, PAGE):
        cable.sender.dma_map(**part(whole, offset, PAGE))
    check_across(cable, whole["address"] + PAGE)
    cable.agent.extmem_unregister(**whole)


@pytest.mark.both_drivers
def test_map_and_unmap_leak_nothing(new_agent):
    agent = new_agent(options=["--trace"])
    cable = Cable(agent)
    area = registered(agent, 4 * PAGE)
    cable.check(FRAMES, FRAMES)
    before = live_regions(agent), agent.heap_usage(socket=0)
    for _ in range(20):
        cable.sender.dma_map(**area)
        assert live_regions(agent) == before[0] + 1
        check_area(cable, area)
        cable.sender.dma_unmap(**area)
    assert (live_regions(agent), agent.heap_usage(socket=0)) == before


def test_mapping_twice_leaks_nothing(new_agent):
    agent = new_agent(options=["--trace"])
    cable = Cable(agent)
    area = registered(agent, 4 * PAGE)
    before = live_regions(agent)
    for _ in range(3):
        cable.sender.dma_map(**area)
        check_area(cable, area)
    cable.sender.dma_unmap(**area)
    assert live_regions(agent) == before


@pytest.mark.both_drivers
def test_pool_on_an_external_heap(new_agent):
    agent = new_agent()
    heap = agent.heap_create(name="external", size=8 * MEGABYTE)
    pool = agent.new_pool(size=600, cache=0, socket=heap["socket"])
    cable = Cable(agent, rx={"pool": pool})
    cable.pump(from_pool(pool), FRAMES, rounds=20)


@pytest.mark.may_skip("hugepages")
@pytest.mark.parametrize("hugepages", [True, False], ids=["hugepages", "no hugepages"])
@pytest.mark.both_drivers
def test_external_heap_grows_and_shrinks(new_agent, hugepages):
    need_hugepages()
    agent = new_agent(hugepages=hugepages)
    cable = Cable(agent)
    socket = agent.heap_create(name="external", size=PAGE)["socket"]
    memory = agent.mmap(size=MEGABYTE)
    for _ in range(3):
        agent.heap_add(name="external", **memory)
        # DPDK tells drivers of such a change only with hugepages.
        if not hugepages:
            cable.sender.dma_map(**memory)
        area = agent.malloc(size=MEGABYTE // 2, socket=socket)
        check_area(cable, area)
        agent.free(**area)
        if not hugepages:
            cable.sender.dma_unmap(**memory)
        agent.heap_remove(name="external", **memory)
        if agent.driver == "hca":
            check_refused(cable, area["address"])


def test_log_names_the_unregistered_address(new_agent):
    agent = new_agent()
    address = agent.mmap(size=PAGE)["address"]
    check_refused(Cable(agent), address)
    line, = [line for line in agent.process.stderr.splitlines() if "not registered" in line]
    assert re.search(rf"{address:#x}\b.*rte_dev_dma_map", line)


@pytest.mark.both_drivers
def test_shared_and_indirect_mbufs_among_plain_ones(cable):
    other = cable.agent.new_pool(size=1023, cache=0)
    shapes = [{}, {"buffers": ["indirect"]}, {"pool": other}, {}, {},
              {"buffers": ["direct", "indirect"], "cuts": [64, 128], "pool": other}]
    packets = [Packet(data, **shapes[index % len(shapes)]) for index, data in enumerate(FRAMES)]
    assert cable.sender.tx_burst(packets, keep=True) == len(packets)
    assert data_of(cable.receiver.drain()) == list(FRAMES)
    cable.pump(packets, FRAMES, rounds=20)
    kept = cable.agent.release()["packets"]
    assert [(bytes.fromhex(mbuf["data"]), mbuf["refcnt"]) for mbuf in kept] == [
        (data, 1) for data in FRAMES]
