# SPDX-License-Identifier: BSD-3-Clause
"""Which queues save the bus, and what is special about sending so.

test_strides.py does the same for receiving. Tests marked both_modes show what stays alike.
"""

import pytest

from harness import trace
from harness.faults import Ledger, inject
from harness.frames import frame, offloaded, plain, segmented, series, tagged, with_vlan
from harness.memory import PAGE, placed, registered
from harness.port import Cable, Packet, data_of
from harness.telemetry import query
from harness.tunnels import TUNNEL_OFFLOADS, checksum_cases

LONGEST_COPIED = 256


def saving(port, queue=0):
    """The directions in which the queue saves the bus."""
    return {way for way, mode in port.burst_modes(queue=queue).items() if "copied" in mode}


def copying(agent, **tx):
    cable = Cable(agent, tx=tx, tx_devargs="save_bus=1")
    assert "tx" in saving(cable.sender)
    return cable


@pytest.mark.parametrize("devargs, rx_queues, tx_queues, expected", [
    ("", 7, 7, set()), ("", 8, 7, set()), ("", 7, 8, {"tx"}), ("", 8, 8, {"tx"}),
    ("save_bus=0", 8, 8, set()), ("save_bus=1", 1, 1, {"rx", "tx"}),
    ("inline_min=18", 8, 8, set()), ("save_bus=1,inline_min=18", 1, 1, {"rx"})])
def test_choice_by_queues_and_devarg(shared_agent, model, devargs, rx_queues, tx_queues, expected):
    port = shared_agent(model=model).open_port(0, devargs)
    port.bring_up(rx_queues=rx_queues, tx_queues=tx_queues)
    for queue in 0, min(rx_queues, tx_queues) - 1:
        assert saving(port, queue) == (expected if model == "cx5" else set())


def test_choice_follows_a_new_number_of_queues(agent):
    """Queue 0 is set up only once."""
    port, peer = agent.open_port(0).bring_up(), agent.open_port(1).bring_up()
    for queues, expected in (8, {"tx"}), (1, set()):
        port.stop()
        port.configure(rx_queues=queues, tx_queues=queues)
        for queue in range(1, queues):
            port.rx_setup(queue=queue, descs=256, pool=agent.pool.name)
            port.tx_setup(queue=queue, descs=256)
        port.start()
        assert saving(port) == expected
        port.pump(peer, series(40), series(40), rounds=10)
        peer.pump(port, series(40), series(40), rounds=10)


@pytest.mark.parametrize("devargs", ["", "save_bus=1"])
def test_rx_strides_only_when_asked_whatever_the_mtu_and_pool(new_agent, devargs):
    agent = new_agent()
    port = agent.open_port(0, devargs)
    large, small = agent.new_pool(room=4096), agent.new_pool(room=512)
    pinned = agent.new_pool(size=1024, cache=0, pinned=True,
                            areas=[agent.mmap(size=1024 * (128 + 2048))])
    for mtu, pool in (2030, large), (2031, large), (1500, small), (1500, pinned):
        port.bring_up(rx_queues=8, tx_queues=8, rx_descs=64, mtu=mtu, pool=pool,
                      rx_offloads=["SCATTER"])
        assert saving(port) == ({"rx", "tx"} if devargs else {"tx"})
        port.stop()


@pytest.mark.parametrize("asked", [False, True])
def test_telemetry_says_which_queues_save_the_bus(new_agent, asked):
    agent = new_agent(telemetry=True)
    port = agent.open_port(0, "save_bus=1" if asked else "")
    for rx_queues, tx_queues in (8, 1), (1, 8):
        port.bring_up(rx_queues=rx_queues, tx_queues=tx_queues)
        queues = query(agent, "/hca/queues,0")
        assert (queues["rx_q0"]["save_bus"], queues["tx_q0"]["save_bus"]) == \
            (asked, asked or tx_queues == 8)
        assert queues["tx_q0"]["empw"]
        port.stop()


def test_small_packets_are_freed_at_once_and_others_when_read(shared_agent, path):
    cable = copying(shared_agent(path=path))
    pool = cable.agent.new_pool(size=255, cache=0)
    frames = [plain(length) for length in (60, LONGEST_COPIED + 1, LONGEST_COPIED, 1514, 19)]
    assert cable.sender.tx_burst([Packet(data, pool=pool) for data in frames]) == 5
    assert pool.in_use() == 2
    assert data_of(cable.receiver.drain()) == frames


def test_copied_and_pointed_packets_share_a_wqe(shared_agent):
    agent = shared_agent("--trace")
    frames = [plain(length) for length in (60, 1000, 61, 257, 256)]
    cable = copying(agent)
    cable.check([plain(300)], [plain(300)])  # which looks the key up
    agent.forget_log()
    cable.check(frames, frames)
    # Two units lead. A copy has four bytes of length in front and fills whole units of 16.
    assert [(wqe.opcode, wqe.ds) for wqe in trace.wqes(agent.log)] == \
        [("eMPW", 2 + 4 + 1 + 5 + 1 + 17)]


@pytest.mark.parametrize("pointed", [0, 62, 63, 64])
def test_small_packets_fill_their_wqes_whatever_went_before(shared_agent, pointed):
    agent = shared_agent("--trace")
    cable = copying(agent, tx_descs=64)
    cable.check([plain(300)] * pointed, [plain(300)] * pointed)
    agent.forget_log()
    cable.check(series(8, 60), series(8, 60))
    assert len(trace.wqes(agent.log)) == 1


def test_completions_of_copied_packets_are_rare(shared_agent):
    agent = shared_agent("--trace")
    copying(agent).pump(series(32, 60), series(32, 60), rounds=64)
    assert 0 < sum(wqe.signalled for wqe in trace.wqes(agent.log)) <= 64 * 32 // 128


@pytest.mark.parametrize("bursts", [[1], [32], [2, 61, 7]], ids=str)
def test_every_length_round_the_smallest_ring(shared_agent, path, bursts):
    frames = [plain(length, length) for length in range(14, LONGEST_COPIED + 40)]
    # Rising, and then long and short in turns.
    frames += [data for pair in zip(frames, reversed(frames)) for data in pair]
    copying(shared_agent(path=path), tx_descs=64).pump(frames, frames, 20, tx_bursts=bursts)


@pytest.mark.parametrize("length", [19, 28, 29, 60, 61, 255, 256, 257])
@pytest.mark.parametrize("count", [1, 5])
def test_run_at_every_ring_position(shared_agent, length, count):
    """With and without a one-block WQE in between, one period is odd and visits every block."""
    agent = shared_agent("--trace")
    cable = copying(agent, tx_descs=64)
    blocks = next(ring.entries for ring in trace.rings(agent.log)[::-1]
                  if (ring.port, ring.kind) == (0, "SQ"))
    frames = [plain(length, seed) for seed in range(count)]
    for extra in [], [plain(15)], [plain(15)] * 2:
        cable.pump(frames + extra, frames + extra, blocks, tx_bursts=[count + len(extra)])
    assert {blocks - 1, 0} <= {wqe.index % blocks for wqe in trace.wqes(agent.log)}


def test_copy_stays_inside_its_packet(agent):
    cable = copying(agent)
    whole = agent.mmap(size=3 * PAGE)
    start = whole["address"] + PAGE
    for address in whole["address"], start + PAGE:
        agent.munmap(address=address, size=PAGE)
    for length in range(19, LONGEST_COPIED + 1):
        for address in start, start + PAGE - length:
            cable.check([placed(plain(length), address)], [plain(length)])
    agent.munmap(address=start, size=PAGE)


@pytest.mark.parametrize("options", [(), ("--hostile", "--seed", "1")], ids=["plain", "hostile"])
def test_every_kind_of_packet_between_copied_ones_across_the_wraps(shared_agent, path, options):
    agent = shared_agent(*options, path=path)
    cable = Cable(agent, tx={"tx_offloads": TUNNEL_OFFLOADS, "tx_descs": 64},
                  tx_devargs="save_bus=1", rx_devargs="save_bus=1")
    other = agent.new_pool(size=1023, cache=0)
    area = registered(agent, PAGE)
    cable.sender.dma_map(**area)
    small, large, tcp = plain(100), plain(700), frame("ipv4/tcp", 1200)
    kinds = [([offloaded(tcp, mss=600)], segmented(tcp, 600)), checksum_cases("vxlan"),
             ([offloaded(frame()), offloaded(tcp)], [frame(), tcp])]
    for offset, data in (0, small), (1000, large):
        kinds += [([with_vlan(data, 7)], [tagged(data, 7)]),
                  ([placed(data, area["address"] + offset)], [data])]
        kinds += [([Packet(data, **shape)], [data])
                  for shape in ({}, {"cuts": [30]}, {"buffers": ["indirect"]}, {"pool": other})]
    packets, frames = [], []
    for index, (sent, arriving) in enumerate(kinds):
        packets += [*sent, *series(index % 4)]
        frames += [*arriving, *series(index % 4)]
    cable.pump(packets, frames, rounds=70000 // len(packets), tx_bursts=[32, 1, 7, 64])
    cable.sender.stop()
    cable.sender.dma_unmap(**area)
    agent.extmem_unregister(**area)


@pytest.mark.parametrize("length", [60, LONGEST_COPIED])
def test_full_ring_of_copies_pushes_back(agent, length):
    cable = copying(agent, tx_descs=64)
    ledger = Ledger(cable.sender, cable.receiver, length=length)
    for _ in range(3):
        inject(agent, "stall", port=0, dir="tx")
        taken = []
        while burst := ledger.post(32):
            taken += burst
        assert 32 <= len(taken) <= 256
        inject(agent, "clear")
        assert ledger.collect() == taken
    assert ledger.check_balance() == 0


def test_stop_counts_the_copies_that_never_left(agent):
    cable = copying(agent)
    frames = [plain(length) for length in (60, 1000, 256, 19)]
    cable.check(frames, frames)
    assert cable.sender.tx_burst(frames * 5) == 20
    cable.sender.tx_stop(queue=0)
    stats = cable.sender.stats()
    assert (stats["opackets"], stats["obytes"], stats["oerrors"]) == (4, 1335, 20)
