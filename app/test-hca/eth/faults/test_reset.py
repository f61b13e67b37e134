# SPDX-License-Identifier: BSD-3-Clause
"""Stop, close and reset work from every state, a dead device included, and leak nothing."""

import os
from pathlib import Path

import pytest

from harness import flows
from harness.agent import FULL_POOL, DpdkError
from harness.faults import Ledger, helper_threads_sleep, holdings, inject, lose_device
from harness.frames import OTHER_MAC, SPREAD, frame, series, spread, tagged
from harness.memory import PAGE, placed, registered
from harness.port import Cable, Packet, data_of
from harness.process import wait_until

FRAMES = list(series(40))


class Busy:
    """Port 1 has packets in flight and a half-read session, all in mbufs of a pool of its own."""

    def __init__(self, agent):
        self.agent, self.pool = agent, agent.new_pool(size=1023, cache=0)
        self.peer = agent.open_port(0).bring_up()
        self.port = agent.open_port(1).bring_up(pool=self.pool)
        flows.create(self.port, ["ETH", "IPV6"], flows.COUNT, flows.DROP)
        self.taken = 0
        self.peer.tx_burst(FRAMES)
        agent.step()
        assert len(self.port.rx_burst(3)) == 3
        self.send()

    def send(self):
        self.taken += self.port.tx_burst([Packet(data, pool=self.pool) for data in FRAMES])

    def fault(self, kind, **keys):
        inject(self.agent, kind, port=1, **keys)
        self.peer.tx_burst(FRAMES)
        self.agent.step()

    def errors(self):
        self.fault("rx-error", syndrome=4)
        self.send()
        self.fault("tx-error", syndrome=4)

    def errors_seen(self):
        self.errors()
        while self.port.rx_burst():
            pass
        self.port.tx_done_cleanup()

    def repairs_failing(self):
        inject(self.agent, "command", port=1, count=0)
        self.errors_seen()

    def starved(self):
        for _ in range(8):
            self.peer.tx_burst(FRAMES)
            self.agent.step()
            self.agent.pool_exhaust(pool=self.pool.name)
            self.port.rx_burst(64)
        self.agent.pool_return()

    def lost(self, how):
        lose_device(self.port, 1, how)
        self.send()
        self.port.rx_burst()


STATES = {
    "busy": lambda busy: None,
    "stopped": lambda busy: busy.port.stop(),
    "queues stopped": lambda busy: (busy.port.rx_stop(queue=0), busy.port.tx_stop(queue=0)),
    "errors unseen": Busy.errors,
    "errors seen": Busy.errors_seen,
    "repairs failing": Busy.repairs_failing,
    "starved": Busy.starved,
    "stalled": lambda busy: busy.fault("stall", dir="tx"),
    "completions late": lambda busy: busy.fault("late", rounds=1000, count=0),
    "link down": lambda busy: busy.fault("link-down"),
    "dead unawares": lambda busy: inject(busy.agent, "die", port=1),
    "dead": lambda busy: busy.lost("die"),
    "dead after errors": lambda busy: (busy.repairs_failing(), busy.lost("die")),
    "dead while stopped": lambda busy: (busy.port.stop(), lose_device(busy.port, 1)),
}


def check_both_ways(peer, port):
    peer.drain()
    for sender, receiver in (peer, port), (port, peer):
        sender.pump(receiver, FRAMES, FRAMES, rounds=10)


@pytest.mark.parametrize("state", STATES)
@pytest.mark.both_modes
def test_stop_and_close_return_everything(shared_agent, path, state):
    agent = shared_agent(path=path)
    empty = holdings(agent)["objects"]
    busy = Busy(agent)
    STATES[state](busy)
    busy.port.stop()
    assert busy.pool.audit() == FULL_POOL
    stats = busy.port.stats()
    assert stats["opackets"] + stats["oerrors"] == busy.taken
    # Close must not need the pool.
    agent.pool_free(pool=busy.pool.name)
    agent.pools.remove(busy.pool)
    busy.port.close()
    busy.port.remove()
    inject(agent, "clear")
    check_both_ways(busy.peer, agent.open_port(1).bring_up())
    agent.reset()
    assert holdings(agent)["objects"] == empty


@pytest.mark.parametrize("state", STATES)
@pytest.mark.both_modes
def test_reset_gives_a_working_port(shared_agent, path, state):
    busy = Busy(shared_agent(path=path))
    STATES[state](busy)
    inject(busy.agent, "clear")
    busy.port.dev_reset()
    assert busy.pool.audit() == FULL_POOL
    assert not busy.port.is_removed()["removed"]
    busy.agent.step()
    check_both_ways(busy.peer, busy.port.bring_up())


@pytest.mark.parametrize("state", [name for name in STATES if "dead" not in name])
@pytest.mark.both_modes
def test_restarted_port_equals_a_new_one(shared_agent, path, state):
    busy = Busy(shared_agent(path=path))
    STATES[state](busy)
    busy.port.stop()
    inject(busy.agent, "clear")
    busy.agent.step()
    busy.port.start()
    assert busy.port.drain() == []
    check_both_ways(busy.peer, busy.port)


@pytest.mark.both_modes
@pytest.mark.not_sanitized("libmlx5 frees an object only if the adapter lets it be destroyed")
def test_close_while_every_command_fails(new_agent):
    """Not even the commands that destroy work, so the kernel must clean up."""
    agent = new_agent()
    busy = Busy(agent)
    inject(agent, "command", port=1, count=0, destroy=1)
    busy.port.remove()
    assert busy.pool.audit() == FULL_POOL
    inject(agent, "clear")
    check_both_ways(busy.peer, agent.open_port(1).bring_up())


@pytest.mark.parametrize("steps", range(3), ids=["probed", "configured", "set up"])
@pytest.mark.parametrize("dead", [False, True], ids=["healthy", "dead"])
def test_reset_of_a_port_that_never_started(agent, steps, dead):
    port = agent.open_port(1)
    for step in [lambda: port.configure(rx_queues=1, tx_queues=1), port.setup][:steps]:
        step()
    if dead:
        lose_device(port, 1)
    port.dev_reset()
    check_both_ways(agent.open_port(0).bring_up(), port.bring_up())


def test_dead_port_refuses_to_start_until_it_is_reset(agent):
    cable = Cable(agent)
    lose_device(cable.receiver, 1)
    cable.receiver.stop()
    with pytest.raises(DpdkError):
        cable.receiver.start()
    cable.receiver.dev_reset()
    check_both_ways(cable.sender, cable.receiver.bring_up())


@pytest.mark.both_modes
def test_dead_port_consumes_and_counts_what_it_is_given(cable):
    # Too long to be copied, so each burst has its completion. What has none counts as lost.
    ledger = Ledger(cable.sender, cable.receiver, length=300)
    ledger.check_lossless(2)
    lose_device(cable.sender, 0)
    wait_until(lambda: (ledger.carry(32), cable.sender.stats()["oerrors"] > 320)[1], "the drops")
    assert len(ledger.post(32)) == 32
    cable.sender.stop()
    assert ledger.check_balance() == len(ledger.sent) - 64


@pytest.mark.parametrize("dead", [False, True], ids=["healthy", "dead"])
def test_rules_filters_and_mappings_survive_a_reset(agent, dead):
    setup = {"promiscuous": False, "rx_queues": 2, "rx_offloads": ["VLAN_FILTER"], **SPREAD}
    cable = Cable(agent, rx=setup)
    port, area = cable.receiver, registered(agent, PAGE)
    group, stranger = "01:00:5e:00:00:05", "02:00:00:00:bb:09"
    port.dma_map(**area)
    port.mac_add(mac=OTHER_MAC)
    port.multicast_list(macs=[group])
    port.vlan_allow(ids=[5])
    rule = flows.create(port, ["ETH", "IPV6"], flows.mark(9), flows.COUNT, flows.queue(1))
    wanted = [*spread(8), bytes(frame(dst=group)), tagged(FRAMES[0], 5), bytes(frame("ipv6/udp"))]
    unwanted = [frame(dst=stranger), frame(dst="01:00:5e:00:00:06"), tagged(FRAMES[0], 6)]

    def behaviour():
        port.pump(cable.sender, [placed(FRAMES[0], area["address"])], FRAMES[:1], 1)
        return {mbuf.data: (mbuf.queue, mbuf.flags) for mbuf in cable.send(wanted + unwanted)}

    before = behaviour()
    assert set(before) == set(wanted) and "FDIR_ID" in before[wanted[-1]][1]
    for _ in range(2):
        assert port.flow_count(flow=rule, reset=True)["hits"] == 1
        if dead:
            lose_device(port, 1)
        port.dev_reset()
        port.bring_up(**setup)
        assert behaviour() == before
    port.flow_destroy(flow=rule)
    assert "FDIR_ID" not in behaviour()[wanted[-1]][1]
    port.stop()
    port.dma_unmap(**area)
    agent.extmem_unregister(**area)


@pytest.mark.both_modes
def test_events_and_recovery_work_after_a_reset(agent):
    cable = Cable(agent, tx={"events": True})
    cable.sender.events_watch()
    before = cable.sender.events()["removal"]  # the agent is shared, and counts on
    for deaths in before + 1, before + 2:
        lose_device(cable.sender, 0)
        wait_until(lambda: cable.sender.events()["removal"] == deaths, "the removal event")
        cable.sender.dev_reset()
        cable.sender.bring_up(events=True)
    ledger = Ledger(cable.sender, cable.receiver)
    inject(agent, "tx-error", port=0, syndrome=4)
    ledger.run_until_recovered("tx")
    ledger.check_lossless()
    assert ledger.check_balance() > 0


@pytest.mark.may_skip("hugetlbfs")
@pytest.mark.both_modes
def test_secondary_goes_on_after_a_reset(family):
    cable = Cable(family.primary)
    secondary = family.attach()
    ledger = Ledger(secondary.port(cable.sender.name), secondary.port(cable.receiver.name),
                    adapter=family.primary)
    ledger.check_lossless(1)
    for number, port in enumerate([cable.sender, cable.receiver]):
        lose_device(port, number)
        port.dev_reset()
        port.bring_up()
    ledger.check_lossless()
    inject(family.primary, "tx-error", port=0, syndrome=4)
    ledger.run_until_recovered("tx")
    ledger.check_lossless()


@pytest.mark.both_modes
def test_unplugged_port_rests_refuses_a_reset_and_closes(new_agent):
    agent = new_agent()
    busy = Busy(agent)
    busy.lost("unplug")
    pid = agent.host()["pid"]
    # A thread that spins on the hung-up descriptor is always runnable.
    wait_until(lambda: all(helper_threads_sleep(pid) for _ in range(20)), "the threads to rest")
    for _ in range(2):
        with pytest.raises(DpdkError):
            busy.port.dev_reset()
    assert busy.pool.audit() == FULL_POOL
    with pytest.raises(DpdkError):
        busy.port.bring_up()
    agent.reset()
    assert holdings(agent)["objects"] == 0


def test_a_thousand_lives_leak_nothing(new_agent):
    # What a thread's cache holds would count as in use.
    agent = new_agent(wrapper=["env", "GLIBC_TUNABLES=glibc.malloc.tcache_count=0"])
    peer = agent.open_port(0).bring_up()
    pid = agent.host()["pid"]
    pool = agent.new_pool(size=255, cache=0)

    def live(lives):
        for life in range(lives):
            port = agent.open_port(1)
            port.bring_up(pool=pool, rx_descs=64, tx_descs=64, rx_interrupts=life % 2 == 0)
            flows.create(port, ["ETH", "IPV6"], flows.COUNT, flows.queue(0))
            if life % 10 == 0:
                assert data_of(peer.send_to(port, FRAMES[:2])) == FRAMES[:2]
            port.remove()
        return ({**holdings(agent), "pools": pool.audit(),
                 "threads": len(os.listdir(f"/proc/{pid}/task"))},
                agent.libc_usage()["bytes"], Path(f"/proc/{pid}/maps").read_text().count("\n"))

    first, first_bytes, first_maps = live(20)
    last, last_bytes, last_maps = live(1000)
    assert last == first
    # Blocks vary in size with their place, but a leak would cost at least 32 bytes a life.
    assert last_bytes - first_bytes < 1000 * 8
    assert last_maps - first_maps < 100
