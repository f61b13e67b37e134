# SPDX-License-Identifier: BSD-3-Clause
"""JUMP, AGE, shared actions, symmetric and inner RSS, and the dump of rules."""

import re
import time
from errno import EBUSY, EEXIST, EINVAL, ENOTSUP

import pytest
from scapy.layers.l2 import Dot1Q

from harness import flows
from harness.agent import DpdkError
from harness.faults import inject
from harness.flows import (COUNT, DROP, age, create, in_gre, in_vxlan, indirect, item, jump, mark,
                           queue, refusal, rss, softrss)
from harness.frames import OTHER_MAC, ether, ipv4, ipv6, payload, tcp, udp
from harness.port import Cable
from harness.process import wait_until

KEY = bytes(range(7, 207, 5)).hex()
TOEPLITZ, SYMMETRIC = 1, 3  # enum rte_eth_hash_function
DATA = payload(58)


@pytest.fixture
def cable(agent):
    """What no rule takes goes to queue 0."""
    return Cable(agent, rx={"rx_queues": 4})


def to(address):
    return [item("IPV4", dst=address)]


def packet(address, sport=1):
    """It has 100 bytes."""
    return ether() / ipv4("10.9.9.9", address) / udp(sport, 2) / DATA


def one(cable, sent):
    mbuf, = cable.send([sent])
    return mbuf


def share(port, action, **more):
    reply = port.flow_share(action=action, **more)
    assert "refusal" not in reply, reply
    return reply.get("handle")


def fails_with(code, call, **args):
    with pytest.raises(DpdkError) as caught:
        call(**args)
    assert caught.value.errno == code


@pytest.mark.needs_devx
@pytest.mark.feature("jump")
def test_jump_counts_and_marks_on_its_way(cable):
    port = cable.receiver
    first = create(port, ["ETH", "IPV4", "UDP"], COUNT, mark(7), jump(3))
    create(port, to("10.0.0.1"), queue(1), group=3)
    create(port, to("10.0.0.2"), jump(20), group=3)
    last = create(port, ["ETH"], COUNT, mark(8), queue(2), group=20)
    mbufs = [one(cable, packet(address)) for address in ("10.0.0.1", "10.0.0.2")]
    assert [(mbuf.queue, mbuf.mark) for mbuf in mbufs] == [(1, 7), (2, 8)]
    assert one(cable, ether() / ipv4(dst="10.0.0.1") / tcp() / DATA).queue == 0
    assert [port.flow_count(flow=flow)["hits"] for flow in (first, last)] == [2, 1]
    for group, target in ((0, 0), (3, 3), (3, 2), (0, 0xffffffff)):
        code, message = refusal(port, ["ETH"], jump(target), group=group)
        assert code == ENOTSUP and "jump.group" in message


def test_without_devx_its_actions_are_refused_with_the_reason(shared_agent):
    port = shared_agent("--refuse", "devx").open_port(0).bring_up()
    for actions, attributes in [([jump(1)], {}), ([DROP], {"group": 1}),
                                ([rss([0], function=SYMMETRIC)], {}),
                                ([{"type": "DEC_TTL"}, queue(0)], {}),
                                ([{"type": "VXLAN_DECAP"}, queue(0)], {})]:
        code, message = refusal(port, ["IPV4", "UDP", "VXLAN"], *actions, **attributes)
        assert code == ENOTSUP and "DevX" in message, message


def test_without_devx_any_tag_can_be_counted_and_go_with_a_group_address(shared_agent):
    """Both need verbs' specifications, and not a matcher."""
    cable = Cable(shared_agent("--refuse", "devx"))
    group = "01:00:5e:00:00:09"
    counted = create(cable.receiver, ["ETH", "VLAN", "IPV4"], COUNT, DROP, priority=1)
    create(cable.receiver, [item("ETH", dst=group), "VLAN"], DROP)
    untagged = ether(group) / ipv4() / DATA
    cable.check([ether(dst) / Dot1Q(vlan=vlan) / ipv4() / DATA
                 for dst in (group, OTHER_MAC) for vlan in (0, 9)] + [untagged], [untagged])
    assert cable.receiver.flow_count(flow=counted)["hits"] == 2


@pytest.mark.feature("age")
def test_idle_rules_age_with_an_event_and_a_busy_one_does_not(cable):
    port, agent = cable.receiver, cable.agent
    stopped = cable.sender
    events, times = [], [time.monotonic()]

    def aged():
        cable.send([packet("10.0.0.3")])
        times.append(time.monotonic())
        reply = port.flow_aged()
        events.append(reply["events"])
        assert reply["total"] >= len(reply["contexts"])
        return {idle, 77} <= set(reply["contexts"]) and any(events)

    assert port.flow_aged()["contexts"] == []
    idle = create(port, to("10.0.0.1"), age(1), queue(1))
    named = create(port, to("10.0.0.2"), age(1, context=77), DROP)
    busy = create(port, to("10.0.0.3"), age(1), COUNT, queue(1))
    patient = create(port, to("10.0.0.4"), age(600), queue(1))
    wait_until(aged, "the idle rules to age")
    busy_aged = port.flow_age(flow=busy)["aged"]
    times.append(time.monotonic())
    # A loaded machine can stall this test for so long that the busy rule is idle too.
    assert not busy_aged or max(b - a for a, b in zip(times, times[1:])) > 0.5
    assert [port.flow_age(flow=flow)["aged"] for flow in (idle, named, patient)] == \
        [True, True, False]
    assert port.flow_age(flow=patient)["idle"] >= 1
    assert port.flow_count(flow=busy)["hits"] == len(events)
    assert one(cable, packet("10.0.0.1")).queue == 1
    fails_with(ENOTSUP, port.flow_count, flow=idle)
    port.flow_destroy(flow=idle)
    assert set(port.flow_aged()["contexts"]) - {busy} == {77}

    # Rules go on ageing after a reset, but not on a port that is stopped.
    stopped.stop()
    waiting = create(stopped, ["ETH"], age(1), DROP)
    port.dev_reset()
    port.bring_up(rx_queues=4)
    wait_until(lambda: set(port.flow_aged()["contexts"]) == {77, busy}, "the busy rule to age")
    wait_until(lambda: stopped.flow_age(flow=waiting)["idle"] <= 0, "a reading")
    assert not stopped.flow_age(flow=waiting)["aged"]
    assert "net_hca" not in agent.log


@pytest.mark.feature("count")
def test_shared_counter_adds_its_rules_up_and_outlasts_them(cable):
    port = cable.receiver
    counter = share(port, COUNT)
    first = create(port, to("10.0.0.1"), indirect(counter), rss(range(4)))
    second = create(port, to("10.0.0.2"), indirect(counter), DROP, priority=1)
    cable.send([packet("10.0.0.1"), packet("10.0.0.2"), packet("10.0.0.2"), packet("10.0.0.3")])
    assert port.flow_shared_count(handle=counter) == {"hits": 3, "bytes": 300}
    assert port.flow_count(flow=first, reset=True)["hits"] == 3
    cable.send([packet("10.0.0.2")])
    fails_with(EBUSY, port.flow_unshare, handle=counter)
    port.flow_destroy(flow=first)
    port.flow_destroy(flow=second)
    port.dev_reset()
    port.bring_up()
    third = create(port, to("10.0.0.3"), indirect(counter), DROP)
    cable.send([packet("10.0.0.3")])
    assert port.flow_shared_count(handle=counter) == {"hits": 2, "bytes": 200}
    port.flow_destroy(flow=third)
    port.flow_unshare(handle=counter)
    fails_with(EINVAL, port.flow_shared_count, handle=counter)
    assert refusal(port, ["ETH"], indirect(counter), DROP)[0] == EINVAL


@pytest.mark.needs_devx
def test_counters_of_one_bulk_stay_apart_and_start_at_zero(cable):
    port = cable.receiver
    create(port, ["ETH"], jump(1))
    addresses = [f"10.0.0.{index}" for index in range(128)]
    rules = [create(port, to(address), COUNT, DROP, group=1) for address in addresses]
    cable.send([packet(addresses[index]) for index in (0, 5, 5, 127, 127, 127)])
    port.flow_destroy(flow=rules[5])
    reused, beyond = (create(port, to(address), COUNT, DROP, group=1)
                      for address in ("10.0.1.0", "10.0.1.1"))
    cable.send([packet("10.0.1.0"), *[packet("10.0.1.1")] * 4])
    assert [port.flow_count(flow=flow)["hits"]
            for flow in (rules[0], rules[1], rules[127], reused, beyond)] == [1, 0, 3, 1, 4]


def check_spread(cable, key, queues, hashed=4):
    for address in ("10.0.0.1", "10.0.0.2"):
        for sport in range(4):
            mbuf = one(cable, packet(address, sport))
            expected = softrss(cable.agent, key, *("10.9.9.9", address, sport, 2)[:hashed])
            assert (mbuf.hash, mbuf.queue) == (expected, queues[expected % len(queues)])


def test_update_of_shared_rss_moves_all_its_rules(cable):
    port = cable.receiver
    spread = share(port, rss([1, 2]))
    for address in ("10.0.0.1", "10.0.0.2"):
        create(port, to(address), mark(1), indirect(spread))
    check_spread(cable, port.rss_query()["key"], [1, 2])
    share(port, rss([3, 0], key=KEY), handle=spread)
    check_spread(cable, KEY, [3, 0])
    share(port, rss([2, 3], key=KEY, types=flows.RSS_IP), handle=spread)
    check_spread(cable, KEY, [2, 3], hashed=2)
    assert "rss.queue" in port.flow_share(action=rss([4]), handle=spread)["refusal"]["message"]
    port.stop()
    share(port, rss([1, 3], key=KEY), handle=spread)
    port.start()
    check_spread(cable, KEY, [1, 3])
    fails_with(EBUSY, port.flow_unshare, handle=spread)
    port.flow_flush()
    port.flow_unshare(handle=spread)


def test_failed_update_of_shared_rss_leaves_the_rules_as_they_were(cable):
    port, agent = cable.receiver, cable.agent
    spread = share(port, rss([1, 2], key=KEY))
    for address in ("10.0.0.1", "10.0.0.2"):
        create(port, [*to(address), "UDP"], indirect(spread))
    for after in range(100):
        inject(agent, "command", after=after)
        reply = port.flow_share(action=rss([3, 0], key=KEY), handle=spread)
        agent.fault(spec="clear")
        if "refusal" not in reply:
            break
        assert {one(cable, packet(address)).queue for address in ("10.0.0.1", "10.0.0.2")} <= {1, 2}
    assert after > 0
    check_spread(cable, KEY, [3, 0])


def test_misused_actions_are_refused_with_a_form_that_works(cable):
    port = cable.receiver
    counter, spread = share(port, COUNT), share(port, rss([0]))
    for actions, code, words in [
            ([age(0), DROP], EINVAL, "age.timeout"),
            ([age(1), age(2), DROP], ENOTSUP, "one AGE"),
            ([age(1), indirect(counter), DROP], ENOTSUP, "COUNT of its own"),
            ([indirect(counter), age(1), DROP], ENOTSUP, "COUNT of its own"),
            ([COUNT, indirect(counter), DROP], ENOTSUP, "one COUNT"),
            ([queue(0), indirect(spread)], ENOTSUP, "one of"),
            ([indirect(share(cable.sender, COUNT)), DROP], EINVAL, "another port's"),
            ([{"type": "METER"}, DROP], ENOTSUP, "METER")]:
        found, message = refusal(port, ["ETH"], *actions)
        assert (found, words in message) == (code, True), f"{words}: {message}"
    assert "only COUNT and RSS" in port.flow_share(action=mark(1))["refusal"]["message"]
    assert port.flow_share(action=COUNT, handle=counter)["refusal"]["errno"] == ENOTSUP
    assert port.flow_share(action=COUNT, handle=spread)["refusal"]["errno"] == EINVAL
    fails_with(ENOTSUP, port.flow_shared_count, handle=spread)


def check_both_directions_agree(cable):
    hashes = set()
    for ip, client, server in ((ipv4, "10.1.2.3", "192.0.2.77"), (ipv6, "fd00::1", "2001:db8::9")):
        for l4 in (tcp, udp):
            for sport in (1025, 33000, 50111):
                there = one(cable, ether() / ip(client, server) / l4(sport, 443) / DATA)
                back = one(cable, ether() / ip(server, client) / l4(443, sport) / DATA)
                assert (there.hash, there.queue) == (back.hash, back.queue)
                hashes.add(there.hash)
    assert len(hashes) == 6


@pytest.mark.needs_devx
def test_symmetric_hash_agrees_in_both_directions(cable):
    create(cable.receiver, ["ETH"], rss(range(4), function=SYMMETRIC))
    check_both_directions_agree(cable)
    # The adapter hashes the OR and the XOR of each pair.
    assert one(cable, packet("10.0.0.3", 7)).hash == \
        softrss(cable.agent, cable.receiver.rss_query()["key"], "10.9.9.11", "0.9.9.10", 7, 5)
    code, message = refusal(cable.receiver, ["IPV4"],
                            rss([0], function=SYMMETRIC, types=flows.RSS_IP | flows.L3_DST_ONLY))
    assert code == EINVAL and "DST_ONLY" in message


@pytest.mark.needs_devx
def test_port_hashes_by_the_function_that_it_reports(agent):
    """From DPDK 23.11 on, the port's settings name a function. Before, it is always Toeplitz."""
    cable = Cable(agent, rx={"rx_queues": 4, "rss": ["IP", "TCP", "UDP"]})
    port = cable.receiver
    if port.rss_function()["function"] is not None:
        port.rss_function(function=SYMMETRIC)
        port.rss_update(types=flows.RSS_ALL)
        assert port.rss_function()["function"] == SYMMETRIC
        check_both_directions_agree(cable)
        fails_with(EINVAL, port.rss_update, types=flows.RSS_IP | flows.L3_DST_ONLY)
        port.rss_function(function=TOEPLITZ)
    assert port.rss_function()["function"] in (None, TOEPLITZ)
    check_spread(cable, port.rss_query()["key"], range(4))


def test_key_that_the_refusal_of_a_symmetric_hash_suggests_works(cable):
    create(cable.receiver, ["ETH"], rss(range(4), key="6d5a" * 20))
    check_both_directions_agree(cable)


@pytest.mark.needs_devx
def test_inner_rss_needs_no_tunnel_item(cable):
    create(cable.receiver, ["ETH"], mark(4), rss(range(4), level=2, key=KEY))
    v4, v6 = ("10.1.2.3", "10.4.5.6"), ("fd00::1", "fd00::2")
    for sent, fields in [(in_vxlan(ether() / ipv4(*v4) / tcp(1, 2)), (*v4, 1, 2)),
                         (in_vxlan(ether() / ipv6(*v6), outer=ipv6), v6),
                         (in_gre(ipv6(*v6) / udp(3, 4)), (*v6, 3, 4)),
                         (ether() / ipv4(*v4) / udp(5, 6), (*v4, 5, 6))]:
        mbuf, expected = one(cable, sent / DATA), softrss(cable.agent, KEY, *fields)
        assert (mbuf.hash, mbuf.queue, mbuf.mark) == (expected, expected % 4, 4)


def test_transfer_rule_is_refused_without_a_command_or_a_log_line(cable):
    """Open vSwitch tries such a rule for every flow, and then one that marks."""
    port, agent = cable.receiver, cable.agent
    items = ["ETH", *to("10.0.0.1"), item("UDP", src=1, dst=2)]
    agent.forget_log()
    commands = agent.adapter_counts()["commands"]
    code, message = refusal(port, items, COUNT, {"type": "PORT_ID"}, ingress=False, transfer=True)
    assert code == ENOTSUP and "attr.transfer" in message
    assert (agent.adapter_counts()["commands"], agent.log) == (commands, "")
    create(port, items, mark(0), rss(range(4)))
    mbuf = one(cable, packet("10.0.0.1"))
    expected = softrss(agent, port.rss_query()["key"], "10.9.9.9", "10.0.0.1", 1, 2)
    assert ("FDIR_ID" in mbuf.flags, mbuf.mark, mbuf.hash) == (True, 0, expected)


def test_clash_names_the_other_rule(cable):
    other = create(cable.receiver, to("10.0.0.1"), mark(41), queue(3), priority=2)
    code, message = refusal(cable.receiver, to("10.0.0.1"), DROP, priority=2)
    assert code == EEXIST and "another priority" in message
    assert f"rule {other:#x} group 0 priority 2 actions mark 41 / queue 3" in message


def test_dump_prints_the_rules_in_order(cable):
    port = cable.receiver
    first = create(port, [*to("10.0.0.1"), item("UDP", dst=2)], COUNT, age(90), DROP)
    second = create(port, ["ETH", "IPV6"], flows.FLAG, rss([3, 1]), priority=1)
    cable.send([packet("10.0.0.1")])
    texts = [port.flow_dump(flow=flow)["text"] for flow in (first, second)]
    assert texts[0].startswith(f"rule {first:#x} group 0 priority 0 actions count / age 90 / drop\n"
                               "  hits 1 bytes 100\n  entries 1 match ")
    assert re.search(r"dst_ipv4=(10\.0\.0\.1|0x0?a000001)\b", texts[0].lower())
    assert re.search(r"priority 1 actions flag / rss types \w+ queues 3 1\n", texts[1])
    whole = port.flow_dump()["text"]
    port.flow_flush()
    own = port.flow_dump()["text"]
    assert whole == "".join(texts) + own and own.startswith("port address actions ")
    port.promiscuous_disable()
    assert port.flow_dump()["text"].count("port address") == 2, "its own, and broadcast"
    with pytest.raises(DpdkError):
        port.flow_dump(flow=first)
