# SPDX-License-Identifier: BSD-3-Clause
"""Single queues: start, stop, set-up on a running port, what they say of themselves, their cost."""

import pytest

from harness import trace
from harness.agent import FULL_POOL, DpdkError
from harness.frames import SPREAD, plain, series, spread
from harness.port import Cable, Packet, data_of

FRAMES = list(series(40))
RX_AVAILABLE, RX_DONE, RX_UNAVAILABLE = range(3)
TX_FULL, TX_DONE = range(2)


def by_queue(mbufs, queues):
    return [[mbuf.data for mbuf in mbufs if mbuf.queue == queue] for queue in range(queues)]


def read_queues(cable, frames, queues):
    """Sends the frames. Polls only `queues`, since a stopped one must be left alone."""
    assert cable.sender.tx_burst(frames) == len(frames)
    cable.agent.step()
    return [data_of(cable.receiver.rx_burst(128, queue)) for queue in queues]


@pytest.mark.feature("Queue start/stop")
@pytest.mark.mlx5_differs("stops no Rx queue")
@pytest.mark.both_modes
def test_stopped_rx_queue_leaves_the_others_running(agent):
    cable = Cable(agent, rx={"rx_queues": 2, **SPREAD})
    shares = read_queues(cable, spread(40), [0, 1])
    assert all(shares)
    for _ in range(3):
        cable.receiver.rx_stop(queue=1)
        assert not cable.receiver.rx_info(queue=1)["started"]
        assert read_queues(cable, spread(40), [0]) == shares[:1]
        cable.receiver.rx_start(queue=1)
        assert read_queues(cable, spread(40), [0, 1]) == shares
    assert cable.receiver.stats()["imissed"] == 3 * len(shares[1])


@pytest.mark.feature("Queue start/stop")
@pytest.mark.both_drivers
@pytest.mark.both_modes
def test_stopped_tx_queue_leaves_the_others_running(agent):
    cable = Cable(agent, tx={"tx_queues": 2})
    for _ in range(3):
        cable.check(FRAMES[:32], FRAMES[:32], queue=1)
        cable.sender.tx_stop(queue=1)
        assert not cable.sender.tx_info(queue=1)["started"]
        cable.check(FRAMES, FRAMES, queue=0)
        cable.sender.tx_start(queue=1)
    cable.pump(FRAMES, FRAMES, rounds=20, queue=1)


@pytest.mark.both_modes
def test_queues_stopped_in_mid_flight_give_back_and_start_afresh(each_agent):
    """The Rx queue stops inside a compression session, the Tx queue with packets unsent."""
    cable = Cable(each_agent)
    assert cable.sender.tx_burst(FRAMES) == 40
    each_agent.step()
    assert len(cable.receiver.rx_burst(12)) == 12
    assert cable.sender.tx_burst(FRAMES[:7]) == 7
    for port in cable.sender, cable.receiver:
        port.tx_stop(queue=0)
        port.rx_stop(queue=0)
    assert each_agent.pool.audit() == FULL_POOL
    assert (cable.sender.tx_burst(FRAMES), cable.receiver.drain()) == (0, [])
    assert (cable.sender.stats()["oerrors"], cable.receiver.stats()["imissed"]) == (7, 28)
    cable.sender.tx_start(queue=0)
    cable.receiver.rx_start(queue=0)
    cable.pump(FRAMES, FRAMES, rounds=20)


@pytest.mark.feature("Queue start/stop")
@pytest.mark.mlx5_differs("starts a deferred queue with the port")
@pytest.mark.both_modes
def test_deferred_start(agent):
    sender, receiver = agent.open_port(0), agent.open_port(1)
    for port in sender, receiver:
        port.setup()
        port.promiscuous_enable()
    sender.tx_setup(queue=0, descs=64, deferred=True)
    receiver.rx_setup(queue=0, descs=64, pool=agent.pool.name, deferred=True)
    for _ in range(2):
        sender.start()
        receiver.start()
        for info in sender.tx_info(queue=0), receiver.rx_info(queue=0):
            assert info["deferred"] and not info["started"]
        assert sender.tx_burst(FRAMES) == 0
        sender.tx_start(queue=0)
        assert sender.send_to(receiver, FRAMES) == []
        receiver.rx_start(queue=0)
        assert data_of(sender.send_to(receiver, FRAMES)) == FRAMES
        sender.stop()
        receiver.stop()


def test_rx_queue_that_cannot_start_stays_stopped_and_can_be_retried(agent):
    pool = agent.new_pool(size=511)
    cable = Cable(agent, rx={"pool": pool})
    cable.receiver.rx_stop(queue=0)
    agent.pool_exhaust(pool=pool.name)
    with pytest.raises(DpdkError, match="Cannot allocate memory"):
        cable.receiver.rx_start(queue=0)
    assert not cable.receiver.rx_info(queue=0)["started"]
    agent.pool_return()
    cable.receiver.rx_start(queue=0)
    cable.check(FRAMES, FRAMES)


@pytest.mark.feature("Runtime Rx queue setup")
@pytest.mark.mlx5_differs("sets no queue up on a running port")
def test_rx_queue_resized_on_a_running_port(agent):
    cable = Cable(agent, rx={"rx_queues": 3, **SPREAD})
    port, pool = cable.receiver, agent.new_pool(size=1023)
    shares = by_queue(cable.send(spread(60)), 3)
    for descs in 64, 512, 128:
        assert cable.sender.tx_burst(shares[0]) == len(shares[0])
        agent.step()
        port.rx_stop(queue=1)
        port.rx_setup(queue=1, descs=descs, pool=pool.name)
        port.rx_start(queue=1)
        assert pool.in_use() == port.rx_info(queue=1)["descs"] == descs
        assert data_of(port.drain()) == shares[0]
        assert by_queue(cable.send(spread(60)), 3) == shares
    assert port.stats()["ipackets"] == 4 * 60 + 3 * len(shares[0])


@pytest.mark.feature("Runtime Tx queue setup")
@pytest.mark.mlx5_differs("sets no queue up on a running port")
@pytest.mark.both_modes
def test_tx_queue_resized_on_a_running_port(agent):
    cable = Cable(agent, tx={"tx_queues": 2})
    for descs in 64, 512, 128:
        cable.sender.tx_stop(queue=1)
        cable.sender.tx_setup(queue=1, descs=descs)
        cable.check(FRAMES, FRAMES, queue=0)
        cable.sender.tx_start(queue=1)
        assert cable.sender.tx_info(queue=1)["descs"] == descs
        cable.pump(FRAMES, FRAMES, rounds=20, queue=1)


@pytest.mark.feature("Runtime Rx queue setup", "Runtime Tx queue setup")
@pytest.mark.both_modes
def test_queues_first_set_up_after_the_port_started(agent):
    near, far = agent.open_port(0).bring_up(), agent.open_port(1)
    far.configure(rx_queues=2, tx_queues=2, **SPREAD)
    far.rx_queues = 2
    far.rx_setup(queue=0, descs=64, pool=agent.pool.name)
    far.tx_setup(queue=0, descs=64)
    far.promiscuous_enable()
    far.start()
    far.rx_setup(queue=1, descs=64, pool=agent.pool.name)
    far.tx_setup(queue=1, descs=64)
    far.rx_start(queue=1)
    far.tx_start(queue=1)
    shares = by_queue(near.send_to(far, spread(40)), 2)
    assert all(shares) and sorted(sum(shares, [])) == sorted(spread(40))
    assert data_of(far.send_to(near, FRAMES, queue=1)) == FRAMES


def test_running_queue_is_not_set_up_again(agent):
    cable = Cable(agent)
    with pytest.raises(DpdkError, match="busy"):
        cable.receiver.rx_setup(queue=0, descs=64, pool=agent.pool.name)
    with pytest.raises(DpdkError, match="busy"):
        cable.sender.tx_setup(queue=0, descs=64)
    cable.check(FRAMES, FRAMES)


@pytest.mark.both_drivers
def test_queue_info(agent):
    small = agent.new_pool(room=512)
    port = agent.open_port(0)
    port.setup(rx_queues=2, rx_descs=100, tx_descs=500, tx_offloads=["MULTI_SEGS"])
    port.rx_setup(queue=1, descs=512, pool=small.name, offloads=["SCATTER"])
    port.start()
    first, second = (port.rx_info(queue=queue) for queue in (0, 1))
    assert (first["pool"], first["descs"], first["started"]) == (agent.pool.name, 128, True)
    assert (second["pool"], second["descs"]) == (small.name, 512)
    assert port.tx_info(queue=0) == \
        {"descs": 512, "deferred": False, "started": True, "offloads": ["MULTI_SEGS"]}


@pytest.mark.mlx5_differs("reports the port's offloads for every queue, and no buffer size")
def test_queue_info_is_the_queue_s_own(agent):
    port = agent.open_port(0)
    port.setup(rx_queues=2)
    port.rx_setup(queue=1, descs=512, pool=agent.new_pool(room=512).name, offloads=["SCATTER"])
    port.start()
    assert [(info["offloads"], info["scattered"], info["buffer"])
            for info in (port.rx_info(queue=0), port.rx_info(queue=1))] == \
        [([], False, 2048), (["SCATTER"], True, 512)]


@pytest.mark.feature("Rx descriptor status")
@pytest.mark.both_drivers
@pytest.mark.both_modes
def test_rx_status_and_count(agent):
    cable = Cable(agent, rx={"rx_descs": 64})
    port = cable.receiver
    assert port.rx_statuses(queue=0, count=64)["statuses"] == [RX_AVAILABLE] * 64
    assert cable.sender.tx_burst(FRAMES[:20]) == 20
    agent.step()
    assert port.rx_count(queue=0)["count"] == 20
    assert port.rx_statuses(queue=0, count=64)["statuses"] == [RX_DONE] * 20 + [RX_AVAILABLE] * 44
    assert data_of(port.drain()) == FRAMES[:20]
    assert port.rx_count(queue=0)["count"] == 0


@pytest.mark.parametrize("compress", ["longest", "never", "mixed"])
@pytest.mark.both_modes
def test_rx_count_is_what_bursts_will_deliver(shared_agent, path, compress):
    """Several sessions wait, the first partly read, all round the ring."""
    cable = Cable(shared_agent("--compress", compress, path=path), rx={"rx_descs": 128})
    port, waiting = cable.receiver, 0
    for turn in range(12):
        for length in 19, 1, 8 + turn:
            waiting += cable.sender.tx_burst(FRAMES[:length])
            cable.agent.step()
        for size in 0, 1, 9, 11, 64:
            waiting -= len(port.rx_burst(size))
            assert port.rx_count(queue=0)["count"] == waiting
            statuses = port.rx_statuses(queue=0, count=128)["statuses"]
            assert statuses.count(RX_DONE) == waiting and set(statuses[:waiting]) <= {RX_DONE}
    assert (waiting, port.stats()["imissed"]) == (0, 0)


def test_rx_descriptors_without_an_mbuf_are_unavailable(agent):
    pool = agent.new_pool(size=255)
    cable = Cable(agent, rx={"rx_descs": 64, "pool": pool})
    cable.check(FRAMES[:5], FRAMES[:5])
    posted = pool.in_use()
    statuses = cable.receiver.rx_statuses(queue=0, count=65)["statuses"]
    assert statuses[:64] == [RX_AVAILABLE] * posted + [RX_UNAVAILABLE] * (64 - posted)
    assert statuses[64] < 0


@pytest.mark.both_drivers
def test_rx_count_of_a_scattering_queue_is_in_descriptors(agent):
    """A frame at MTU 1500 reserves four of these mbufs."""
    cable = Cable(agent, rx={"pool": agent.new_pool(room=512), "rx_offloads": ["SCATTER"]})
    assert cable.sender.tx_burst([plain(1400)] * 10) == 10
    agent.step()
    assert cable.receiver.rx_count(queue=0)["count"] == 40


@pytest.mark.feature("Tx descriptor status")
@pytest.mark.both_drivers
def test_tx_status_follows_the_adapter(agent):
    cable = Cable(agent, tx={"tx_descs": 128})
    for _ in range(5):
        assert cable.sender.tx_statuses(queue=0, count=128)["statuses"] == [TX_DONE] * 128
        assert cable.sender.tx_burst(FRAMES[:32]) == 32
        assert cable.sender.tx_statuses(queue=0, count=128)["statuses"].count(TX_FULL) == 32
        assert data_of(cable.receiver.drain()) == FRAMES[:32]


@pytest.mark.mlx5_differs("counts the offset from the oldest packet")
def test_tx_offset_0_is_where_the_next_packet_goes(agent):
    port = Cable(agent, tx={"tx_descs": 64}).sender
    assert port.tx_burst([*FRAMES[:7], Packet(plain(90), cuts=[30, 60])]) == 8
    assert port.tx_statuses(queue=0, count=64)["statuses"] == [TX_DONE] * 54 + [TX_FULL] * 10


@pytest.mark.feature("Free Tx mbuf on demand")
def test_cleanup_makes_the_unsignalled_descriptors_done(agent):
    cable = Cable(agent, tx={"tx_descs": 64})
    cable.check(FRAMES[:5], FRAMES[:5])
    assert cable.sender.tx_statuses(queue=0, count=64)["statuses"].count(TX_FULL) == 5
    freed = cable.sender.tx_done_cleanup()["freed"]
    agent.step()
    assert freed + cable.sender.tx_done_cleanup()["freed"] == 5
    assert cable.sender.tx_statuses(queue=0, count=64)["statuses"] == [TX_DONE] * 64


@pytest.mark.both_drivers
def test_64_queues_carry_packets(agent):
    cable = Cable(agent, tx={"tx_queues": 64, "tx_descs": 64},
                  rx={"rx_queues": 64, "rx_descs": 64, "pool": agent.new_pool(size=8191), **SPREAD})
    frames = spread(640)
    mbufs = [mbuf for queue in range(64)
             for mbuf in cable.send(frames[10 * queue:][:10], queue=queue)]
    assert sorted(data_of(mbufs)) == sorted(frames)
    assert {mbuf.queue for mbuf in mbufs} == set(range(64))


@pytest.mark.parametrize("devargs", ["save_bus=0", "save_bus=1"])
def test_queues_cost_in_proportion(shared_agent, devargs):
    """Counts what the adapter is asked and what DPDK's heap gives, for 1, 6 and 64 queues."""
    agent = shared_agent("--trace")
    pool = agent.new_pool(size=8191)

    def spent():
        return trace.events(agent.log), agent.heap_usage(socket=0)["bytes"]

    def cost(queues):
        port, before = agent.open_port(0, devargs), spent()
        port.bring_up(rx_queues=queues, tx_queues=queues, rx_descs=64, pool=pool, **SPREAD)
        after = spent()
        port.remove()
        return [end - start for start, end in zip(before, after)]

    for one, six, many in zip(cost(1), cost(6), cost(64)):
        assert 0 < (many - one) / 63 <= 1.2 * (six - one) / 5


def test_every_advertised_tx_queue_sends(agent):
    sender, receiver = agent.open_port(0), agent.open_port(1).bring_up()
    count = sender.info()["max_tx_queues"]
    sender.bring_up(rx_queues=0, tx_queues=count, tx_descs=64)
    for queue in 0, count // 2, count - 1:
        assert data_of(sender.send_to(receiver, FRAMES, queue=queue)) == FRAMES


@pytest.mark.parametrize("way", ["rx", "tx"])
def test_one_queue_too_many_is_refused_at_once(shared_agent, way):
    agent = shared_agent("--trace")
    port = agent.open_port(0)
    counts = {"rx_queues": 1, "tx_queues": 1, f"{way}_queues": port.info()[f"max_{way}_queues"] + 1}
    before = trace.events(agent.log)
    with pytest.raises(DpdkError, match="Invalid argument"):
        port.configure(**counts)
    assert trace.events(agent.log) == before
