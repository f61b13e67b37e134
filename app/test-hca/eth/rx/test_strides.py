# SPDX-License-Identifier: BSD-3-Clause
"""What is special about striding Rx queues. Tests marked both_modes show what stays alike."""

import pytest

from harness.agent import FULL_POOL
from harness.faults import Ledger, inject
from harness.frames import SPREAD, plain, series, spread
from harness.memory import MEGABYTE, need_hugepages
from harness.port import Cable, data_of

STRIDE, STOCK = 2048, 32
ATTACHED = 3 << 61  # RTE_MBUF_F_EXTERNAL and RTE_MBUF_F_INDIRECT
AVAILABLE, DONE, UNAVAILABLE = range(3)


@pytest.fixture(params=["longest", "never", "mixed"])
def compress(request):
    return "--compress", request.param


def is_striding(port, queue=0):
    return "striding" in port.burst_modes(queue=queue)["rx"]


def striding(agent, tx=None, **rx):
    cable = Cable(agent, tx=tx, rx=rx, rx_devargs="save_bus=1")
    assert is_striding(cable.receiver)
    return cable


def jumbo(agent, **rx):
    return striding(agent, {"mtu": 9000, "rx_offloads": ["SCATTER"]},
                    **{"mtu": 9000, "rx_offloads": ["SCATTER"], **rx})


def test_every_length(shared_agent, compress, path):
    frames = [plain(length, length) for length in (*range(14, 200), 1513, 1514)]
    striding(shared_agent(*compress, path=path), rx_descs=64).pump(
        frames, frames, rounds=5, tx_bursts=[32, 3], rx_bursts=[32, 1, 5])


def test_mbufs_are_plain_and_can_be_kept_for_ever(shared_agent, compress):
    agent = shared_agent(*compress)
    pool = agent.new_pool(size=511, cache=0)
    cable = striding(agent, rx_descs=64, pool=pool)
    frames = [plain(60 + 4 * seed, seed) for seed in range(320)]
    for start in range(0, len(frames), 32):
        assert cable.sender.tx_burst(frames[start:start + 32]) == 32
        agent.step()
        mbufs = cable.receiver.rx_burst(keep=True)
        assert {(mbuf.ol_flags & ATTACHED, mbuf.refcnt, *mbuf.pools, *mbuf.headrooms)
                for mbuf in mbufs} == {(0, 1, pool.name, 128)}
    cable.pump(series(40), series(40), rounds=10)
    assert len(frames) <= pool.in_use() <= len(frames) + STOCK
    cable.receiver.remove()
    assert [bytes.fromhex(mbuf["data"]) for mbuf in agent.release()["packets"]] == frames
    assert pool.audit() == FULL_POOL


@pytest.mark.parametrize("size", [1, 31, 33])
def test_pool_may_be_smaller_than_the_ring(agent, size):
    cable = striding(agent, pool=agent.new_pool(size=size, cache=0))
    cable.pump(series(40), series(40), rounds=10, rx_bursts=[1])


@pytest.mark.parametrize("size", [1, 3, 32])
def test_packets_wait_in_the_ring_while_the_pool_is_empty(shared_agent, compress, size):
    """It runs dry at every place in an array of compressed completions."""
    agent = shared_agent(*compress)
    cable = striding(agent, pool=agent.new_pool(size=11, cache=0))
    port, frames, received = cable.receiver, list(series(99)), []
    assert cable.sender.tx_burst(frames) == 99
    agent.step()
    for waiting in range(88, -1, -11):
        while burst := port.rx_burst(size, keep=True):
            received += data_of(burst)
        assert port.rx_count(queue=0)["count"] == waiting == 99 - len(received)
        agent.release()
    stats = port.stats()
    assert received == frames and stats["rx_nombuf"] >= 8
    assert (stats["ipackets"], stats["ibytes"], stats["imissed"]) == (99, 99 * 64, 0)


def test_ring_that_is_always_full_loses_only_what_it_counts(shared_agent, compress):
    """Strides go back to the adapter while the completions beside them are still being read."""
    cable = striding(shared_agent(*compress), rx_descs=64)
    ledger = Ledger(cable.sender, cable.receiver)
    for size in [3, 13, 1, 16, 7] * 8:
        ledger.post(70)
        cable.agent.step()
        assert len(ledger.take(size)) == size
    ledger.collect()
    assert ledger.check_balance() == cable.receiver.stats()["imissed"] > 0


def test_descriptors_are_unavailable_until_their_whole_wqe_is_read(agent):
    cable = striding(agent, rx_descs=64)
    for read in 5, 10, 15, 4, 9:  # of a WQE of 16 strides
        cable.check(series(5), series(5))
        assert cable.receiver.rx_statuses(queue=0, count=64)["statuses"] == \
            [AVAILABLE] * (64 - read) + [UNAVAILABLE] * read


@pytest.mark.parametrize("room", [2048, 9216], ids=["scatter", "large mbufs"])
def test_frames_of_several_strides_and_their_fillers(new_agent, compress, room):
    agent = new_agent(options=compress)
    cable = jumbo(agent, rx_descs=128, pool=agent.new_pool(size=511, room=room))
    lengths = [9014, 9014, 60, *(STRIDE * count + step for count in (1, 2, 4)
                                 for step in (-1, 0, 1))]
    frames = [plain(length, seed) for seed, length in enumerate(lengths)]
    for mbuf, data in zip(cable.send(frames), frames):
        assert (mbuf.data, mbuf.segments[0]) == (data, min(len(data), room))
    cable.pump(frames, frames, rounds=100, tx_bursts=[12, 5, 1], rx_bursts=[32, 1, 3])
    stats = cable.receiver.stats()
    assert (stats["ipackets"], stats["ibytes"]) == (101 * len(frames), 101 * sum(lengths))
    assert (stats["ierrors"], stats["imissed"]) == (0, 0)


def test_fillers_are_not_packets(new_agent, compress):
    """Three frames of five strides leave one of each WQE's 16 over."""
    agent = new_agent(options=compress)
    cable = jumbo(agent, rx_descs=64)
    port = cable.receiver
    assert cable.sender.tx_burst([plain(9000)] * 10) == 10
    agent.step()
    assert len(port.rx_burst(2)) == 2
    assert port.rx_count(queue=0)["count"] == 8
    port.rx_stop(queue=0)
    assert port.stats()["imissed"] == 8


def test_chain_waits_for_its_last_mbuf(new_agent, compress):
    agent = new_agent(options=compress)
    pool = agent.new_pool(size=12, cache=0)
    cable = jumbo(agent, pool=pool)
    frames = [plain(9000, seed) for seed in range(6)]
    assert cable.sender.tx_burst(frames) == 6
    agent.step()
    for start in 0, 2, 4:
        assert data_of(cable.receiver.rx_burst(keep=True)) == frames[start:start + 2]
        assert cable.receiver.rx_burst() == []
        agent.release()
    assert cable.receiver.stats()["ibytes"] == 6 * 9000


def test_chain_does_not_wait_for_mbufs_that_the_queue_itself_holds(agent):
    cable = striding(agent, pool=agent.new_pool(size=STOCK, cache=0, room=512),
                     rx_offloads=["SCATTER"])
    cable.check([plain(1500)], [plain(1500)])


@pytest.mark.parametrize("syndrome", [0x01, 0x04], ids=["length", "fatal"])
def test_errors_among_frames_of_several_strides(new_agent, syndrome):
    cable = jumbo(new_agent())
    ledger = Ledger(cable.sender, cable.receiver, length=5000)
    for times, good in enumerate([0, 9, 21, 30], 1):
        inject(cable.agent, "rx-error", port=1, syndrome=syndrome, after=good)
        assert ledger.carry(32)[:good] == ledger.sent[-32:][:good]
        if syndrome != 0x01:
            ledger.run_until_recovered("rx", times)
        ledger.check_lossless(3)
    assert ledger.check_balance() >= cable.receiver.stats()["ierrors"] == 4


def test_error_behind_packets_that_wait_for_mbufs(agent):
    pool = agent.new_pool(size=255, cache=0)
    cable = striding(agent, pool=pool)
    ledger = Ledger(cable.sender, cable.receiver)
    agent.pool_exhaust(pool=pool.name)
    inject(agent, "rx-error", port=1, syndrome=0x04, after=20)
    assert ledger.carry(32) == []
    agent.pool_return()
    assert ledger.collect() == ledger.sent[:20]
    ledger.run_until_recovered("rx")
    ledger.check_lossless()
    assert ledger.check_balance() >= 12


@pytest.mark.parametrize("descs", [64, 100, 1024, 16384])
def test_ring_holds_as_many_packets_as_it_has_descriptors(agent, descs):
    cable = striding(agent, rx_descs=descs)
    size = cable.receiver.rx_info(queue=0)["descs"]
    for _ in range(size // 64 + 1):
        assert cable.sender.tx_burst(series(64)) == 64
        agent.step()
    assert cable.receiver.rx_count(queue=0)["count"] == size >= descs
    assert cable.receiver.stats()["imissed"] == 64


def test_strides_follow_the_mtu_at_the_next_start(new_agent):
    agent = new_agent()
    cable = Cable(agent, tx={"mtu": 9000, "rx_offloads": ["SCATTER"]},
                  rx={"rx_queues": 8, "rx_offloads": ["SCATTER"], **SPREAD},
                  rx_devargs="save_bus=1")
    for mtu in 9000, 1500, 9000, 1500:
        cable.receiver.stop()
        cable.receiver.mtu_set(mtu=mtu)
        cable.receiver.start()
        assert is_striding(cable.receiver)
        frames = [plain(mtu + 14), *spread(40)]
        assert sorted(data_of(cable.send(frames))) == sorted(frames)


def test_queue_set_up_again_on_a_running_port_leaks_no_strides(agent):
    cable = striding(agent, rx_queues=8, tx_queues=2, **SPREAD)
    port, small = cable.receiver, agent.new_pool(room=512)

    def set_up(descs, pool):
        port.rx_stop(queue=1)
        port.rx_setup(queue=1, descs=descs, pool=pool.name, offloads=["SCATTER"])
        port.rx_start(queue=1)
        assert is_striding(port, 1)
        mbufs = cable.send(spread(100))
        assert sorted(data_of(mbufs)) == sorted(spread(100))
        assert {mbuf.queue for mbuf in mbufs} == set(range(8))
        return agent.heap_usage(socket=0)["bytes"]

    before = set_up(256, agent.pool)
    for descs, pool in (64, agent.pool), (256, small), (1024, agent.pool):
        set_up(descs, pool)
    assert set_up(256, agent.pool) - before < 64 * STRIDE


@pytest.mark.may_skip("hugepages")
def test_strides_in_a_heap_that_grows_and_shrinks(new_agent):
    """The larger rings span hugepages that were added in different steps."""
    hugepage = need_hugepages()
    agent = new_agent(hugepages=True)
    cable = striding(agent)
    for descs in 512, 4096, 1024:
        neighbour = agent.malloc(size=hugepage * 3 // 2)
        cable.receiver.rx_stop(queue=0)
        cable.receiver.rx_setup(queue=0, descs=descs, pool=agent.pool.name)
        cable.receiver.rx_start(queue=0)
        agent.free(**neighbour)
        cable.pump(series(32), series(32), rounds=descs // 16)


def test_strides_on_an_external_heap(new_agent):
    agent = new_agent()
    heap = agent.heap_create(name="external", size=8 * MEGABYTE)
    striding(agent, socket=heap["socket"]).pump(series(32), series(32), rounds=20)
