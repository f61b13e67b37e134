# SPDX-License-Identifier: BSD-3-Clause
"""The adapter refuses to undo things. A call then fails, or the driver makes it true later."""

import itertools
from pathlib import Path

import pytest

from harness import flows
from harness.agent import DpdkError
from harness.faults import inject
from harness.frames import OTHER_MAC, frame, plain, spread, tagged
from harness.port import Cable
from harness.process import wait_until

PROBES = [bytes(data) for data in (*spread(4), frame("ipv4/tcp"), frame("ipv6/tcp"), plain(64))]
RX = {"rx_queues": 2, "rss": ["IP", "UDP"]}
FOR_GOOD = 0
LIBRARY_LEAKS = Path(__file__).parents[2] / "support/leaks.supp"


def behaviour(cable):
    return [(mbuf.data, mbuf.queue, mbuf.flags) for mbuf in cable.send(PROBES)]


def objects(agent):
    return agent.adapter_counts()["objects"]


def refuse(agent, call, after=0, count=FOR_GOOD):
    """Returns whether a command was refused during the call, and whether the call failed."""
    fired = agent.adapter_counts()["faults"]
    inject(agent, "command", destroy=1, after=after, count=count)
    try:
        call()
        failed = False
    except DpdkError:
        failed = True
    inject(agent, "clear")
    return agent.adapter_counts()["faults"] > fired, failed


def add_rule(port):
    """It has several parts, a counter and an RQT of its own."""
    return flows.create(port, ["ETH"], flows.COUNT, flows.mark(3),
                        flows.rss([1, 0], types=flows.RSS_IP))


@pytest.mark.parametrize("count", [2, FOR_GOOD])
@pytest.mark.parametrize("how", ["destroy", "flush"])
def test_rule_is_gone_or_keeps_its_handle(agent, how, count):
    cable = Cable(agent, rx=RX)
    port, without, held, failures = cable.receiver, behaviour(cable), objects(agent), 0
    for after in itertools.count():
        flow = add_rule(port)
        with_rule = behaviour(cable)
        assert with_rule != without
        call = port.flow_flush if how == "flush" else lambda: port.flow_destroy(flow=flow)
        reached, failed = refuse(agent, call, after, count)
        if failed:
            failures += 1
            wait_until(lambda: behaviour(cable) == with_rule, "the whole rule to stand")
            assert port.flow_count(flow=flow)["hits"] >= 2 * len(PROBES)
            port.flow_destroy(flow=flow)
        assert behaviour(cable) == without
        port.flow_flush()
        assert objects(agent) == held, f"with command {after} refused"
        if not reached:
            break
    assert failures > 0


def test_flush_destroys_what_it_can(agent):
    cable = Cable(agent)
    for version in "IPV4", "IPV6":
        flows.create(cable.receiver, ["ETH", version], flows.DROP)
    assert refuse(agent, cable.receiver.flow_flush, count=2) == (True, True)
    assert len(cable.send([frame("ipv4/tcp"), frame("ipv6/tcp")])) == 1
    cable.receiver.flow_flush()
    assert len(cable.send([frame("ipv4/tcp"), frame("ipv6/tcp")])) == 2


CHANGES = {
    "promiscuous": (lambda port: port.promiscuous_disable(),
                    lambda port: port.promiscuous_enable()),
    "isolation": (lambda port: port.flow_isolate(on=True),
                  lambda port: port.flow_isolate(on=False)),
    "RSS table": (lambda port: port.reta_update(table=[1, 0]),
                  lambda port: port.reta_update(table=[0, 1])),
}


@pytest.mark.parametrize("count", [2, FOR_GOOD])
@pytest.mark.parametrize("name", CHANGES)
def test_change_holds_or_fails_and_is_undone(agent, name, count):
    cable = Cable(agent, rx={"rx_queues": 2, "rss": ["IP"]})
    port, (change, undo) = cable.receiver, CHANGES[name]
    old, held = behaviour(cable), objects(agent)
    change(port)
    new, failures = behaviour(cable), 0
    assert new != old
    for after in itertools.count():
        undo(port)
        assert objects(agent) == held
        reached, failed = refuse(agent, lambda: change(port), after, count)
        if failed:
            failures += 1
            wait_until(lambda: behaviour(cable) == old, "the change to be undone")
            change(port)
        assert behaviour(cable) == new, f"with command {after} refused"
        if not reached:
            break
    assert failures > 0


def test_rule_that_failed_half_way_does_not_stay(agent):
    cable = Cable(agent, rx=RX)
    port, without, held = cable.receiver, behaviour(cable), objects(agent)
    rule = {"pattern": flows.pattern("ETH"), "actions": [flows.COUNT, flows.rss([1, 0])]}
    for after in itertools.count():
        inject(agent, "command", destroy=1, after=after, count=FOR_GOOD)
        reply = port.flow_create(**rule)
        inject(agent, "clear")
        if "refusal" not in reply:
            break
        wait_until(lambda: behaviour(cable) == without, "the rule's parts to go")
        port.flow_flush()
        assert objects(agent) == held
    assert after > 0


def test_removed_address_is_shut_out_once_the_adapter_allows(agent):
    cable = Cable(agent, rx={"promiscuous": False})
    cable.receiver.mac_add(mac=OTHER_MAC)
    assert behaviour(cable)
    assert refuse(agent, lambda: cable.receiver.mac_remove(mac=OTHER_MAC)) == (True, False)
    wait_until(lambda: not behaviour(cable), "the address to go")


@pytest.mark.parametrize("running", [True, False])
def test_refused_stripping_catches_up(agent, running):
    cable = Cable(agent)
    if not running:
        cable.receiver.stop()
    assert refuse(agent, lambda: cable.receiver.vlan_strip_queue(queue=0, on=True))[0]
    cable.receiver.start()
    wait_until(lambda: cable.send([tagged(PROBES[0], 5)])[0].data == PROBES[0], "stripping")


@pytest.mark.parametrize("then", ["restart", "reset"])
def test_no_rule_outlives_a_refused_stop(new_agent, monkeypatch, then):
    if then == "reset":
        # The device is closed with objects that it would not destroy, and libmlx5 keeps its part.
        monkeypatch.setenv("LSAN_OPTIONS", f"suppressions='{LIBRARY_LEAKS}':print_suppressions=0")
    agent = new_agent()
    cable = Cable(agent, rx={"rx_queues": 2, "rss": ["IP"]})
    port, without, failures = cable.receiver, behaviour(cable), 0
    before = objects(agent)
    for after in range(8):
        flow = flows.create(port, ["ETH", "IPV4"], flows.DROP)
        # With the queues stopped, only the rules can make the stop fail.
        for queue in range(2):
            port.rx_stop(queue=queue)
        port.tx_stop(queue=0)
        failures += refuse(agent, port.stop, after)[1]
        if then == "reset":
            refuse(agent, port.dev_reset)
            port.dev_reset()
            port.setup(rx_queues=2, rss=["IP"])
        port.stop()
        port.flow_destroy(flow=flow)
        port.start()
        assert behaviour(cable) == without, f"with command {after} refused"
    assert failures > 0
    port.stop()
    port.start()
    assert objects(agent) == before
