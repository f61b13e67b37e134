# SPDX-License-Identifier: BSD-3-Clause
"""The tables that hold rules and filters: their order, their room, and what a change costs."""

import contextlib
import errno
import itertools

import pytest

from harness import flows
from harness.agent import DpdkError
from harness.faults import inject
from harness.flows import DROP, create, item, queue, refusal, rss
from harness.frames import BROADCAST, OTHER_MAC, ether, ipv4, ipv6, payload, tagged, tcp, udp
from harness.port import Cable, data_of

UDP4, TCP4, UDP6 = ether() / ipv4() / udp(), ether() / ipv4() / tcp(), ether() / ipv6() / udp()
GROUP = "01:00:5e:00:00:05"
NO_ANCHOR = ("--refuse", "anchor")
# Group 0 is a DevX table, or lies in the kernel's tables with DevX or without it.
HOMES = [pytest.param((), id="anchor", marks=pytest.mark.needs_devx),
         pytest.param(NO_ANCHOR, id="no anchor", marks=pytest.mark.needs_devx),
         pytest.param(("--refuse", "devx"), id="verbs")]


def frames_of(packets):
    return [bytes(packet / payload(30, seed)) for seed, packet in enumerate(packets)]


def queues(cable, *packets):
    mbufs = cable.send(frames_of(packets))
    found = {mbuf.data: mbuf.queue for mbuf in mbufs}
    assert len(found) == len(mbufs), "a packet came twice"
    return [found.get(data) for data in frames_of(packets)]


def commands(agent, call, **arguments):
    before = agent.adapter_counts()["commands"]
    call(**arguments)
    return agent.adapter_counts()["commands"] - before


@pytest.mark.parametrize("options, count", [
    pytest.param(*home.values, count, id=home.id, marks=home.marks)
    for home, count in zip(HOMES, (16, 5, 4))])
def test_each_priority_wins_over_the_next_and_over_the_filters(shared_agent, options, count):
    """Linux puts a matcher for a multicast address behind all priorities."""
    cable = Cable(shared_agent(*options), rx={"rx_queues": 3, "rx_offloads": ["VLAN_FILTER"]})
    port, packet = cable.receiver, ether(GROUP) / ipv4() / udp()
    patterns = [["ETH"], [item("ETH", dst=GROUP)], ["ETH", "IPV4", "UDP"]]
    rules = [create(port, patterns[priority % 3], queue(1 + priority % 2), priority=priority)
             for priority in range(count)]
    code, message = refusal(port, ["ETH"], DROP, priority=count)
    assert code == errno.ENOTSUP and "attr.priority" in message
    for priority, flow in enumerate(rules):
        assert queues(cable, packet) == [1 + priority % 2]
        port.flow_destroy(flow=flow)
    assert queues(cable, packet) == [0]


@pytest.mark.parametrize("options", HOMES)
def test_packet_that_no_rule_takes_meets_the_filters(shared_agent, options):
    cable = Cable(shared_agent(*options), rx={"rx_queues": 2, "promiscuous": False})
    create(cable.receiver, ["ETH", "IPV6"], queue(1))
    assert queues(cable, UDP6, UDP4, ether(BROADCAST) / ipv4()) == [1, None, 0]


@pytest.mark.needs_devx
@pytest.mark.parametrize("wide_first", [True, False])
def test_rss_rule_blocks_no_narrower_rule(agent, wide_first):
    cable = Cable(agent, rx={"rx_queues": 4})
    rules = [(["ETH"], rss([1])), (["ETH", "IPV4"], rss([2])), (["ETH", "IPV4", "UDP"], queue(3))]
    for items, action in rules if wide_first else reversed(rules):
        create(cable.receiver, items, action)
    assert queues(cable, UDP6, TCP4, UDP4) == [1, 2, 3]


@pytest.mark.needs_devx
def test_filters_borrow_no_priority(shared_agent):
    cable = Cable(shared_agent(*NO_ANCHOR), rx={"rx_queues": 2, "rss": ["IP"]})
    create(cable.receiver, ["ETH"], queue(1), priority=4)
    cable.receiver.vlan_filter(on=True)
    cable.receiver.rss_update(types=flows.RSS_IP | flows.RSS_INNERMOST)
    assert queues(cable, UDP4) == [1]


@pytest.mark.needs_devx
def test_100000_rules_of_mixed_masks_fit_in_one_priority(agent):
    cable = Cable(agent, rx={"rx_queues": 2})
    port, held, masks, each = cable.receiver, agent.adapter_counts()["objects"], 20, 5000

    def add(index):
        reply = port.flow_create(
            pattern=[item("IPV4", dst=f"10.{index}.0.0"), item("UDP", dst=(0, index + 1))],
            actions=[queue(1)], copies=each)
        assert reply["created"] == each

    assert max(commands(agent, add, index=index) for index in range(masks)) < each + 30
    probes = [ether() / ipv4(dst=f"10.{index}.{last >> 8}.{last & 255}") / udp(dport=64)
              for index in range(masks) for last in (0, each - 1, each)]
    assert queues(cable, *probes) == [1, 1, 0] * masks
    assert commands(agent, port.flow_flush) < masks * (each + 30)
    assert agent.adapter_counts()["objects"] == held


@pytest.mark.parametrize("options", HOMES)
def test_queue_set_up_anew_leaves_other_rules_alone(shared_agent, options):
    agent = shared_agent(*options)
    cable = Cable(agent, rx={"rx_queues": 2, "rss": ["IP"]})
    port = cable.receiver
    create(port, ["ETH", "IPV6"], queue(1))
    port.flow_create(pattern=[item("IPV4", dst="10.0.0.0")], actions=[queue(0)], priority=1,
                     copies=1000)

    def set_up_anew():
        port.rx_stop(queue=1)
        port.rx_setup(queue=1, descs=512, pool=agent.pool.name)
        port.rx_start(queue=1)

    assert commands(agent, set_up_anew) < 60
    assert commands(agent, port.reta_update, table=[1] * 512) < 40
    assert queues(cable, UDP6, ether() / ipv4(dst="10.0.3.0"), UDP4) == [1, 0, 1]


def resize_queue(port):
    port.rx_stop(queue=1)
    port.rx_setup(queue=1, descs=512, pool=port.agent.pool.name)
    port.rx_start(queue=1)


@pytest.mark.parametrize("options", HOMES)
@pytest.mark.parametrize("change", [
    lambda port: port.rss_update(types=flows.RSS_IP | flows.RSS_IPV4_UDP, key="5a3c" * 20),
    lambda port: port.vlan_allow(ids=[5]),
    lambda port: create(port, ["ETH", "IPV6"], rss([0, 1]), priority=2),
], ids=["rss", "vlan", "rule"])
def test_no_moment_of_a_change_loses_or_duplicates_a_packet(shared_agent, options, change):
    """From some command on the adapter refuses all, so the change stands still there."""
    agent = shared_agent(*options)
    sender = agent.open_port(0).bring_up()
    # The last has no wider entry to fall back on.
    probes = frames_of([*(ether(BROADCAST) / packet.payload for packet in (UDP4, TCP4, UDP6)),
                        ether(BROADCAST, type=0x88b5)])
    for after in itertools.count():
        port = agent.open_port(1).bring_up(promiscuous=False, rx_queues=2, rss=["IP"],
                                           rx_offloads=["VLAN_FILTER"])
        fired = agent.adapter_counts()["faults"]
        inject(agent, "command", destroy=1, after=after, count=0)
        with contextlib.suppress(DpdkError, AssertionError):
            change(port)
        arrived = sender.send_to(port, [*probes, *(tagged(probes[0], vlan) for vlan in (4, 7))])
        inject(agent, "clear")
        assert sorted(data_of(arrived)) == sorted(probes), f"at command {after}"
        port.remove()
        if agent.adapter_counts()["faults"] == fired:
            break
    assert after > 1


@pytest.mark.parametrize("options", HOMES)
def test_rule_with_both_addresses_follows_its_queue(shared_agent, options):
    """No bit of an address is free to tell its stand-ins from it."""
    cable = Cable(shared_agent(*options), rx={"rx_queues": 2})
    create(cable.receiver, [item("ETH", dst=OTHER_MAC, src=UDP4.src)], queue(1))
    resize_queue(cable.receiver)
    assert queues(cable, UDP4, ether(GROUP)) == [1, 0]


@pytest.mark.parametrize("options", HOMES[::2])
def test_vlan_id_costs_the_same_however_many_are_allowed(shared_agent, options):
    agent = shared_agent(*options)
    cable = Cable(agent, rx={"promiscuous": False, "rx_offloads": ["VLAN_FILTER"]})
    port, allowed = cable.receiver, range(10, 4001, 10)
    port.vlan_allow(ids=[*allowed, 4095])
    port.vlan_allow(ids=[*allowed[::2], 4095], on=False)
    # Two addresses, each with a block that falls into at most 11.
    assert commands(agent, port.vlan_allow, ids=[2055]) <= 2 * 12
    assert commands(agent, port.vlan_allow, ids=[2055], on=False) <= 2 * 12
    # Deriving all the routes anew finds them as the single steps left them.
    assert commands(agent, port.multicast_list, macs=[]) == 0
    data = frames_of([ether(BROADCAST)])[0]
    frames = [data[:12] + (0x81000000 | vlan).to_bytes(4, "big") + data[12:]
              for vlan in range(4096)]
    cable.check(frames, [frames[vlan] for vlan in (0, *allowed[1::2])])


def test_vlan_filter_counts_its_drops(agent):
    cable = Cable(agent, rx={"promiscuous": False, "rx_offloads": ["VLAN_FILTER"]})
    port = cable.receiver
    own, foreign = frames_of([ether(BROADCAST), ether(OTHER_MAC)])
    probes = [own, tagged(own, 5), tagged(own, 6), tagged(own, 3000), tagged(foreign, 6)]

    def dropped():
        cable.send(probes)
        return port.xstats()["rx_vlan_filter_dropped"]

    assert dropped() == 3
    port.vlan_allow(ids=[5])
    assert dropped() == 5
    port.stop()
    port.start()
    assert dropped() == 7
    port.stats_reset()
    assert dropped() == 2
    port.promiscuous_enable()
    assert dropped() == 2


@pytest.mark.needs_devx
def test_without_anchors_a_jump_leads_to_a_group_with_all_priorities(shared_agent):
    cable = Cable(shared_agent(*NO_ANCHOR), rx={"rx_queues": 3})
    port = cable.receiver
    create(port, ["ETH", "IPV4"], flows.jump(7))
    create(port, ["ETH", "IPV4", "UDP"], rss([1]), group=7, priority=15)
    create(port, [item("ETH", dst=GROUP)], queue(2), group=7, priority=14)
    assert queues(cable, UDP4, ether(GROUP) / ipv4() / udp(), TCP4, UDP6) == [1, 2, None, 0]
    code, message = refusal(port, [item("ETH", dst=GROUP)], flows.jump(7))
    assert code == errno.ENOTSUP and "multicast" in message
