# SPDX-License-Identifier: BSD-3-Clause
"""A buffer is freed only when the adapter and the application are both done with it.

The fixtures' audit of the pools finds an mbuf that is freed twice, or with a stale link.
"""

import errno

import pytest

from harness.agent import DpdkError
from harness.faults import inject
from harness.frames import frame, offloaded, plain, series, with_vlan
from harness.port import Cable, Packet, data_of

pytestmark = pytest.mark.both_modes

LARGE = series(40, 400)


def refuse_commands(agent):
    # libibverbs would take EIO for a removed device, and report success.
    inject(agent, "command", destroy=1, count=0, errno=errno.EBUSY)


@pytest.mark.parametrize("scope", ["queue", "port"])
def test_refused_tx_stop_keeps_the_mbufs(agent, scope):
    cable, pool = Cable(agent), agent.new_pool(size=63, cache=0)
    stop = cable.sender.stop if scope == "port" else lambda: cable.sender.tx_stop(queue=0)
    inject(agent, "stall", dir="tx")
    assert cable.sender.tx_burst([Packet(data, pool=pool) for data in LARGE]) == len(LARGE)
    agent.step()
    refuse_commands(agent)
    with pytest.raises(DpdkError):
        stop()
    assert pool.in_use() == len(LARGE)
    inject(agent, "clear")
    assert data_of(cable.receiver.drain()) == list(LARGE)
    stop()
    assert (pool.in_use(), cable.sender.stats()["oerrors"]) == (0, 0)


def test_refused_stop_of_a_port_that_can_still_receive_keeps_the_mbufs(agent):
    pool = agent.new_pool(size=511, cache=0)
    cable = Cable(agent, rx={"pool": pool})
    held = pool.in_use()
    refuse_commands(agent)
    with pytest.raises(DpdkError):
        cable.receiver.stop()
    assert pool.in_use() == held
    inject(agent, "clear")
    cable.receiver.stop()
    assert pool.in_use() == 0
    cable.receiver.start()
    cable.check(LARGE, LARGE)


@pytest.mark.both_drivers
def test_reference_taken_just_after_the_burst_is_honoured(cable):
    pool = cable.agent.new_pool(size=127, cache=0)
    for _ in range(2):
        cable.sender.tx(queue=0, keep=True, late=True,
                        packets=cable.sender.recipes([Packet(data, pool=pool) for data in LARGE]))
        assert data_of(cable.receiver.drain()) == list(LARGE)
    cable.sender.stop()
    assert pool.in_use() == 2 * len(LARGE)
    cable.agent.release()


STALE = {
    "small": lambda **more: Packet(plain(64), **more),
    "large": lambda **more: Packet(plain(400), **more),
    "chain": lambda **more: Packet(plain(400), cuts=[100], **more),
    "tagged": lambda **more: with_vlan(plain(400), 5, **more),
    "TSO": lambda **more: offloaded(frame("ipv4/tcp", 1500), mss=500, **more),
}


@pytest.mark.parametrize("shape", STALE)
def test_stale_link_is_neither_sent_nor_freed(cable, shape):
    expected = data_of(cable.send([STALE[shape]()] * 9))
    assert expected
    cable.check([STALE[shape](stale_next=True)] * 9, expected)


@pytest.mark.parametrize("dropped", [Packet(plain(13), stale_next=True),
                                     Packet(plain(300), buffers=["foreign"], stale_next=True)],
                         ids=["invalid", "unregistered"])
def test_stale_link_of_a_dropped_packet_is_not_freed(cable, dropped):
    cable.check([dropped] * 3, [])
    assert cable.sender.stats()["oerrors"] == 3
