# SPDX-License-Identifier: BSD-3-Clause
"""Two ways to sleep until a packet comes: Rx interrupts, and the address that a CPU monitors."""

import os
import time

import pytest

from harness.agent import DpdkError
from harness.frames import SPREAD, series, spread
from harness.port import Cable, data_of

pytestmark = pytest.mark.both_modes

FRAMES = list(series(40))


def watched(agent, queues=1, **rx):
    cable = Cable(agent, rx={"rx_interrupts": True, "rx_queues": queues, **rx})
    for queue in range(queues):
        cable.receiver.rx_interrupt_watch(queue=queue, on=True)
    return cable


def woken_by(cable, frames):
    """The queues that interrupt when the frames arrive."""
    assert cable.sender.tx_burst(frames) == len(frames)
    cable.agent.step()
    return sorted(cable.agent.rx_interrupts()["queues"])


def sleep_and_wake(cable, frames):
    """One turn of an application's loop."""
    port = cable.receiver
    port.rx_interrupt_enable(queue=0)
    assert woken_by(cable, []) == []
    assert woken_by(cable, frames) == [0]
    port.rx_interrupt_disable(queue=0)
    assert data_of(port.drain()) == frames


@pytest.mark.feature("Rx interrupt")
@pytest.mark.both_drivers
def test_each_arming_gives_one_interrupt(shared_agent, path):
    cable = watched(shared_agent(path=path))
    for count in 1, 40, 2, 9, 1, 33:
        sleep_and_wake(cable, FRAMES[:count])
        assert woken_by(cable, FRAMES[:3]) == []
        assert data_of(cable.receiver.drain()) == FRAMES[:3]


@pytest.mark.both_drivers
def test_only_the_queue_that_received_interrupts(agent):
    cable = watched(agent, queues=3, **SPREAD)
    examples = {mbuf.queue: mbuf.data for mbuf in cable.send(spread(30))}
    for queue in range(3):
        cable.receiver.rx_interrupt_enable(queue=queue)
    for queue in 2, 0, 1:
        assert woken_by(cable, [examples[queue]]) == [queue]
        cable.receiver.rx_interrupt_disable(queue=queue)


@pytest.mark.both_drivers
def test_packet_that_came_just_before_the_arming_interrupts(agent):
    cable = watched(agent)
    assert woken_by(cable, FRAMES[:1]) == []
    cable.receiver.rx_interrupt_enable(queue=0)
    assert woken_by(cable, []) == [0]
    cable.receiver.rx_interrupt_disable(queue=0)


@pytest.mark.mlx5_differs("fails to disable an interrupt that has not come")
def test_sleep_that_times_out(agent):
    cable = watched(agent)
    for _ in range(5):
        cable.receiver.rx_interrupt_enable(queue=0)
        cable.receiver.rx_interrupt_disable(queue=0)
    sleep_and_wake(cable, FRAMES)
    sleep_and_wake(cable, FRAMES)


@pytest.mark.both_drivers
def test_interrupts_go_on_after_65536_packets(agent):
    cable = watched(agent)
    cable.pump(FRAMES, FRAMES, rounds=1638)
    for _ in range(3):
        sleep_and_wake(cable, FRAMES[:10])


def test_interrupts_go_on_after_the_queue_restarts(agent):
    cable = watched(agent)
    for count in 1, 2, 3:
        for _ in range(count):
            sleep_and_wake(cable, FRAMES)
        cable.receiver.rx_stop(queue=0)
        cable.receiver.rx_start(queue=0)
    sleep_and_wake(cable, FRAMES)


def test_interrupts_go_on_after_the_queue_is_resized(agent):
    cable = watched(agent)
    port = cable.receiver
    sleep_and_wake(cable, FRAMES)
    port.rx_interrupt_watch(queue=0, on=False)
    port.rx_stop(queue=0)
    port.rx_setup(queue=0, descs=64, pool=agent.pool.name)
    port.rx_start(queue=0)
    port.rx_interrupt_watch(queue=0, on=True)
    sleep_and_wake(cable, FRAMES)


def test_port_closes_with_an_interrupt_unread_and_leaks_no_file(agent):
    def live_once():
        cable = watched(agent)
        sleep_and_wake(cable, FRAMES)
        cable.receiver.rx_interrupt_enable(queue=0)
        assert cable.sender.tx_burst(FRAMES) == 40
        agent.step()
        agent.reset()
        return len(os.listdir(f"/proc/{agent.host()['pid']}/fd"))

    assert live_once() == live_once()


def test_interrupts_need_to_be_configured(agent):
    with pytest.raises(DpdkError):
        Cable(agent).receiver.rx_interrupt_enable(queue=0)


def check_monitor(cable, counts):
    agent, port = cable.agent, cable.receiver
    for count in counts:
        port.monitor_set(queue=0)
        assert agent.monitor_check()["sleep"]
        assert cable.sender.tx_burst(FRAMES[:count]) == count
        agent.step()
        assert not agent.monitor_check()["sleep"]
        assert data_of(port.drain()) == FRAMES[:count]


@pytest.mark.feature("Power mgmt address monitor")
@pytest.mark.both_drivers
def test_monitored_address_changes_with_the_next_packet(agent):
    cable = Cable(agent)
    cable.pump(FRAMES, FRAMES, rounds=30, tx_bursts=[1])
    check_monitor(cable, [1, 1, 1])


@pytest.mark.both_drivers
def test_monitor_of_a_new_queue(agent):
    check_monitor(Cable(agent), [1])


@pytest.mark.parametrize("compress", ["longest", "never"])
def test_monitor_all_round_the_ring(shared_agent, path, compress):
    cable = Cable(shared_agent("--compress", compress, path=path), rx={"rx_descs": 64})
    check_monitor(cable, [1, 9, 2, 17] * 10)


def test_monitor_forbids_sleep_inside_a_session(agent):
    cable = Cable(agent)
    assert cable.sender.tx_burst(FRAMES[:20]) == 20
    agent.step()
    for _ in range(19):
        assert len(cable.receiver.rx_burst(1)) == 1
        cable.receiver.monitor_set(queue=0)
        assert not agent.monitor_check()["sleep"]


def await_interrupt(cable):
    deadline = time.monotonic() + 5
    while woken_by(cable, []) != [0]:
        assert time.monotonic() < deadline, "no interrupt came"


def serve_interrupt(cable, keep=False):
    """Does what an application does that polls only when it is woken."""
    await_interrupt(cable)
    cable.receiver.rx_interrupt_disable(queue=0)
    mbufs = []
    while burst := cable.receiver.rx_burst(keep=keep):
        mbufs += burst
    cable.receiver.rx_interrupt_enable(queue=0)
    return data_of(mbufs)


@pytest.mark.parametrize("batches", [1, 2], ids=["lean ring", "empty ring"])
def test_interrupts_go_on_after_the_pool_ran_dry(agent, batches):
    pool = agent.new_pool(size=128, cache=0)
    cable = watched(agent, pool=pool, rx_descs=64)
    agent.pool_exhaust(pool=pool.name)
    cable.receiver.rx_interrupt_enable(queue=0)
    for _ in range(batches):
        assert cable.sender.tx_burst(FRAMES[:32]) == 32
        serve_interrupt(cable, keep=True)
    agent.release()
    agent.pool_return()
    serve_interrupt(cable)
    assert cable.sender.tx_burst(FRAMES) == 40
    assert serve_interrupt(cable) == FRAMES
    time.sleep(0.01)
    assert woken_by(cable, []) == []


def test_interrupts_go_on_after_a_repair(agent):
    cable = watched(agent)
    cable.receiver.rx_interrupt_enable(queue=0)
    agent.fault(spec="rx-error,syndrome=4,port=1")
    assert cable.sender.tx_burst(FRAMES[:1]) == 1
    while cable.receiver.xstats()["rx_queue_recoveries"] == 0:
        serve_interrupt(cable)
    assert cable.sender.tx_burst(FRAMES) == 40
    while not (received := serve_interrupt(cable)):
        pass
    assert received == FRAMES


def test_sleeper_is_woken_by_a_queue_that_was_set_up_anew(agent):
    cable = watched(agent)
    port = cable.receiver
    port.rx_interrupt_enable(queue=0)
    port.rx_stop(queue=0)
    port.rx_setup(queue=0, descs=64, pool=agent.pool.name)
    port.rx_start(queue=0)
    assert woken_by(cable, FRAMES) == [0]
