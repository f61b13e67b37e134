# SPDX-License-Identifier: BSD-3-Clause
"""rte_flow rules at work: what they match, what they do and how long they last."""

import errno
import re

import pytest
from scapy.layers.l2 import Dot1Q, Ether

from harness import flows
from harness.agent import DpdkError
from harness.flows import (COUNT, DROP, FLAG, create, hash_of, in_gre, in_vxlan, item, mark,
                           pattern, queue, refusal, rss)
from harness.frames import OTHER_MAC, ether, frame, ipv4, ipv6, payload, plain, tcp, udp
from harness.port import Cable

KEY = bytes(range(7, 207, 5)).hex()
UDP4, TCP4 = ether() / ipv4() / udp(), ether() / ipv4() / tcp()
UDP6, TCP6 = ether() / ipv6() / udp(), ether() / ipv6() / tcp()
VXLAN = ["ETH", "IPV4", "UDP", "VXLAN"]


@pytest.fixture
def cable(agent):
    """What no rule takes goes to queue 0."""
    return Cable(agent, rx={"rx_queues": 4})


def deliveries(cable, packets):
    """The mbuf of each packet, or None."""
    frames = [bytes(packet / payload(30, seed)) for seed, packet in enumerate(packets)]
    mbufs = cable.send(frames)
    found = {mbuf.data: mbuf for mbuf in mbufs}
    assert len(found) == len(mbufs), "a packet came twice"
    return [found.get(data) for data in frames]


def queues(cable, *packets):
    return [mbuf and mbuf.queue for mbuf in deliveries(cable, packets)]


def vlan(number, **fields):
    return ether() / Dot1Q(vlan=number, **fields)


def case(name, items, hits, misses, differs=None):
    """`differs` says what net_mlx5 does instead."""
    kinds = {entry["type"].lower() for entry in pattern(*items)}
    return pytest.param(items, hits, misses, differs, id=name,
                        marks=pytest.mark.feature("queue", *sorted(kinds)))


@pytest.mark.both_drivers
@pytest.mark.parametrize("items, hits, misses, differs", [
    case("destination", [item("ETH", dst=OTHER_MAC)], [UDP4, vlan(3)],
         [ether("02:00:00:00:aa:03")]),
    case("group", [item("ETH", dst=("01:00:5e:11:11:11", "ff:ff:ff:00:00:00"))],
         [ether("01:00:5e:00:00:09")], [ether("01:00:5f:00:00:09")],
         "its multicast rules lose to promiscuous mode"),
    case("source", [item("ETH", src="02:00:00:00:00:07")],
         [Ether(src="02:00:00:00:00:07", dst=OTHER_MAC)], [UDP4]),
    case("ethertype", [item("ETH", type=0x8809)], [ether(type=0x8809)], [ether(type=0x8808), UDP4]),
    case("vlan id", ["ETH", item("VLAN", tci=(7, 0xfff))], [vlan(7), vlan(7, prio=5)],
         [vlan(6), UDP4]),
    case("vlan id 0", ["ETH", item("VLAN", tci=(0, 0xfff))], [vlan(0)], [vlan(1), UDP4]),
    case("any tag", ["ETH", "VLAN"], [vlan(0), vlan(9, id=1)], [UDP4]),
    case("has_vlan", [item("ETH", has_vlan=(1, 1)), "IPV4"], [vlan(4) / ipv4()],
         [UDP4, vlan(4) / ipv6()]),
    case("tpid", [item("ETH", type=0x8100)], [vlan(4) / ipv4()], [UDP4]),
    case("ipv4 prefix", ["ETH", item("IPV4", src=("10.1.2.3", "255.255.0.0"), dst="10.9.9.9")],
         [ether() / ipv4("10.1.200.1", "10.9.9.9"), vlan(2) / ipv4("10.1.0.0", "10.9.9.9")],
         [ether() / ipv4("10.2.2.3", "10.9.9.9"), ether() / ipv4("10.1.2.3", "10.9.9.8"), UDP6]),
    case("ipv4 tos and protocol", ["ETH", item("IPV4", tos=(0xb8, 0xfc), proto=253)],
         [ether() / ipv4(tos=0xb9, proto=253)],
         [ether() / ipv4(tos=0xb4, proto=253), ether() / ipv4(tos=0xb8) / udp()]),
    case("ipv6 prefix", ["ETH", item("IPV6", src="2001:db8::1",
                                     dst=("2001:db8:1::", "ffff:ffff:ffff::"))],
         [UDP6], [ether() / ipv6(dst="2001:db8:2::2"), ether() / ipv6(src="2001:db8::2"), UDP4]),
    case("ipv6 class and label", ["ETH", item("IPV6", vtc_flow=(0x0a512345, 0x0fffffff), proto=6)],
         [ether() / ipv6(tc=0xa5, fl=0x12345) / tcp()],
         [ether() / ipv6(tc=0xa4, fl=0x12345) / tcp(), ether() / ipv6(tc=0xa5, fl=0x12344) / tcp(),
          ether() / ipv6(tc=0xa5, fl=0x12345) / udp()]),
    case("tcp ports", ["ETH", "IPV4", item("TCP", src=1, dst=(0x50, 0xfff0))],
         [ether() / ipv4() / tcp(1, 0x5f)],
         [ether() / ipv4() / tcp(1, 0x60), ether() / ipv4() / tcp(2, 0x50),
          ether() / ipv4() / udp(1, 0x50), ether() / ipv6() / tcp(1, 0x50)]),
    case("any udp", ["IPV6", "UDP"], [UDP6], [TCP6, UDP4]),
    case("udp port", ["ETH", "IPV6", item("UDP", dst=9)], [ether() / ipv6() / udp(1, 9)],
         [ether() / ipv6() / udp(9, 1)]),
    case("any vxlan", VXLAN, [in_vxlan(UDP4)], [UDP4, in_gre(ipv4())]),
    case("vni", ["ETH", "IPV4", item("UDP", dst=4789), item("VXLAN", vni=(0x123400, 0xffff00))],
         [in_vxlan(UDP4, 0x123456)], [in_vxlan(UDP4, 0x123556), UDP4]),
    case("inside vxlan", ["ETH", "IPV4", item("UDP", dst=4789), item("VXLAN", vni=5),
                          item("ETH", dst=OTHER_MAC), "IPV6", item("TCP", dst=40001)],
         [in_vxlan(TCP6)], [in_vxlan(TCP4), in_vxlan(UDP6), in_vxlan(TCP6, 6), TCP6]),
    case("gre", ["ETH", "IPV4", item("GRE", protocol=0x86dd)], [in_gre(ipv6())],
         [in_gre(ipv4()), in_gre(ipv6(), ipv6), UDP4]),
    case("inside gre", ["ETH", "IPV6", "GRE", item("IPV4", dst="10.0.0.1")],
         [in_gre(ipv4(dst="10.0.0.1"), ipv6)],
         [in_gre(ipv4(), ipv6), in_vxlan(ether() / ipv4(dst="10.0.0.1"), outer=ipv6)]),
])
def test_pattern_takes_its_packets_and_no_others(request, cable, items, hits, misses, differs):
    if cable.agent.driver == "mlx5" and differs:
        request.applymarker(pytest.mark.xfail(reason=differs, strict=True))
    flow = create(cable.receiver, items, queue(2))
    assert queues(cable, *hits, *misses) == [2] * len(hits) + [0] * len(misses)
    cable.receiver.flow_destroy(flow=flow)
    assert queues(cable, *hits) == [0] * len(hits)


@pytest.mark.both_drivers
@pytest.mark.feature("drop")
def test_drop_and_flush(cable):
    create(cable.receiver, ["ETH", "IPV4", "UDP"], DROP)
    create(cable.receiver, ["ETH", "IPV6"], queue(3))
    assert queues(cable, UDP4, TCP4, UDP6) == [None, 0, 3]
    cable.receiver.flow_flush()
    assert queues(cable, UDP4, TCP4, UDP6) == [0, 0, 0]


@pytest.mark.both_drivers
def test_lower_priority_number_wins_however_wide(cable):
    port = cable.receiver
    rules = [create(port, items, queue(target), priority=priority) for priority, target, items in
             [(2, 3, ["ETH", "IPV4", "UDP"]), (0, 1, ["ETH"]), (1, 2, ["ETH", "IPV4"])]]
    for flow, winner in zip(rules[1:] + rules[:1], (1, 2, 3)):
        assert queues(cable, UDP4) == [winner]
        port.flow_destroy(flow=flow)


@pytest.mark.both_drivers
@pytest.mark.feature("mark", "flag")
@pytest.mark.parametrize("compress", ["longest", "never"])
def test_marks_stay_with_their_packets(shared_agent, path, compress):
    cable = Cable(shared_agent("--compress", compress, path=path))
    for port, action in enumerate([mark(0), mark(0xabcdef), FLAG], 1):
        create(cable.receiver, ["ETH", "IPV4", item("UDP", dst=port)], action, queue(0))
    expected = {1: ({"FDIR", "FDIR_ID"}, 0), 2: ({"FDIR", "FDIR_ID"}, 0xabcdef),
                3: ({"FDIR"}, None), 4: (set(), None)}
    ports = [1, 2, 3, 4] * 3 + [2] * 9 + [4] * 9 + [3] * 9
    assert [(mbuf.flags & {"FDIR", "FDIR_ID"}, vars(mbuf).get("mark")) for mbuf in
            deliveries(cable, [ether() / ipv4() / udp(9, port) for port in ports])] == \
        [expected[port] for port in ports]


def test_highest_mark_is_not_a_flag(cable):
    create(cable.receiver, ["VOID"], {"type": "VOID"}, mark(0xfffffd), rss([0]))
    assert [mbuf.mark for mbuf in deliveries(cable, [UDP4, ether()])] == [0xfffffd] * 2


def test_metadata_negotiation(agent):
    assert agent.open_port(0).negotiate_metadata() == \
        {"flag": True, "mark": True, "tunnel_id": False}


@pytest.mark.both_drivers
@pytest.mark.feature("rss")
def test_rss_action_hashes_each_kind_with_its_own_key(cable):
    create(cable.receiver, ["ETH"],
           rss([3, 1, 2], key=KEY, types=flows.RSS_IP | flows.RSS_IPV6_TCP))
    packets = [ether() / l3 / l4(index, 9) for index in range(12) for l4 in (tcp, udp)
               for l3 in (ipv4(f"10.0.0.{index}"), ipv6(f"2001:db8::{index}"))]
    for packet, mbuf in zip(packets, deliveries(cable, packets)):
        l3 = packet.payload
        ports = (l3.sport, l3.dport) if l3.version == 6 and l3.nh == 6 else ()
        assert mbuf.hash == hash_of(KEY, l3.src, l3.dst, *ports)
        assert mbuf.queue == [3, 1, 2][mbuf.hash % 512 % 3]
    assert queues(cable, ether()) == [3]


@pytest.mark.mlx5_differs("it hashes only addresses, with its default key")
def test_rss_action_defaults_to_addresses_ports_and_the_ports_key(agent):
    cable = Cable(agent, rx={"rx_queues": 2, "rss": ["IP"], "rss_key": KEY})
    create(cable.receiver, ["ETH", "IPV4"], rss([0, 1]))
    [mbuf] = deliveries(cable, [UDP4])
    assert mbuf.hash == hash_of(KEY, UDP4[1].src, UDP4[1].dst, UDP4.sport, UDP4.dport)


def test_rss_action_never_widens_its_pattern(cable):
    create(cable.receiver, [item("ETH", type=0x0800)], rss([1]))
    create(cable.receiver, [item("IPV6", proto=253)], rss([2]))
    assert queues(cable, UDP4, UDP6, TCP6, ether() / ipv6(nh=253)) == [1, 0, 0, 2]


@pytest.mark.both_drivers
@pytest.mark.feature("Inner RSS")
@pytest.mark.parametrize("level", [1, 2])
def test_rss_action_hashes_the_level_asked_for(cable, level):
    create(cable.receiver, ["ETH", "IPV4", item("UDP", dst=4789), item("VXLAN", vni=5)],
           rss([1, 2], key=KEY, level=level, types=flows.RSS_ALL))
    for inner in (ipv4("10.0.0.1") / tcp(1, 2), ipv6() / udp(3, 4)):
        packet = in_vxlan(ether() / inner)
        hashed = inner if level == 2 else packet.payload
        [mbuf] = deliveries(cable, [packet])
        assert mbuf.hash == hash_of(KEY, hashed.src, hashed.dst, hashed.sport, hashed.dport)


@pytest.mark.feature("count")
@pytest.mark.parametrize("fate", [DROP, rss([1, 2])], ids=["drop", "rss"])
def test_count_runs_on_across_resets_and_restarts(cable, fate):
    port = cable.receiver
    flow = create(port, ["ETH", "IPV4"], COUNT, fate)
    frames = [frame("ipv4/udp", 100), frame("ipv4/tcp", 200), frame("ipv4/icmp", 300), plain(64)]
    cable.send(frames)
    assert port.flow_count(flow=flow) == {"hits": 3, "bytes": 600}
    assert port.flow_count(flow=flow, reset=True) == {"hits": 3, "bytes": 600}
    cable.send(frames[:1])
    port.stop()
    assert port.flow_count(flow=flow) == {"hits": 1, "bytes": 100}
    port.start()
    cable.send(frames[1:])
    assert port.flow_count(flow=flow) == {"hits": 3, "bytes": 600}


def test_count_is_refused_without_ioctl_verbs(shared_agent):
    cable = Cable(shared_agent("--refuse", "ioctl"))
    code, message = refusal(cable.receiver, ["ETH"], COUNT, DROP)
    assert code == errno.ENOTSUP and "COUNT" in message
    assert queues(cable, UDP4) == [0]


def test_bad_handles_and_queries_are_refused(cable):
    flow = create(cable.receiver, ["ETH"], DROP)
    for call, code in ((cable.receiver.flow_count, errno.ENOTSUP),
                       (cable.sender.flow_destroy, errno.ENOENT)):
        with pytest.raises(DpdkError) as caught:
            call(flow=flow)
        assert caught.value.errno == code
    assert queues(cable, UDP4) == [None]


@pytest.mark.both_drivers
def test_isolated_port_takes_only_what_rules_ask_for(agent):
    cable = Cable(agent)
    port = cable.receiver
    port.stop()
    port.flow_isolate(on=True)
    port.start()
    create(port, ["ETH", "IPV4", "UDP"], queue(0))
    assert queues(cable, UDP4, TCP4, ether(port.address())) == [0, None, None]


def test_isolation_changes_on_a_running_port(cable):
    for on, expected in ((True, None), (False, 0)):
        cable.receiver.flow_isolate(on=on)
        assert queues(cable, UDP4) == [expected]


@pytest.mark.mlx5_differs("it flushes rules at a stop")
def test_rules_survive_a_restart_and_reconfiguration(cable):
    port = cable.receiver
    create(port, ["ETH", "IPV4", "UDP"], queue(3))
    port.stop()
    port.start()
    assert queues(cable, UDP4) == [3]
    port.stop()
    create(port, ["ETH", "IPV6"], rss([1]))
    port.bring_up(rx_queues=2, rx_descs=512)
    assert queues(cable, UDP4, UDP6, TCP4) == [None, 1, 0]
    assert port.stats()["imissed"] == 1
    port.stop()
    port.bring_up(rx_queues=4)
    assert queues(cable, UDP4, UDP6, TCP4) == [3, 1, 0]


def test_rules_follow_a_queue_that_is_set_up_anew(cable):
    port = cable.receiver
    flow = create(port, ["ETH", "IPV4"], COUNT, rss([1]))
    assert queues(cable, UDP4) == [1]
    port.rx_stop(queue=1)
    port.rx_setup(queue=1, descs=1024, pool=cable.agent.pool.name)
    port.rx_start(queue=1)
    assert queues(cable, UDP4, TCP4, UDP6) == [1, 1, 0]
    assert port.flow_count(flow=flow)["hits"] == 3


def test_steering_as_open_vswitch_does_it(agent):
    """LACP gets the last queue, and the table then leaves that queue out."""
    cable = Cable(agent, rx={"rx_queues": 3, "rss": ["IP", "UDP"]})
    create(cable.receiver, [item("ETH", type=0x8809)], queue(2))
    cable.receiver.reta_update(table=[0, 1] * 256)
    lacp, *rest = queues(cable, ether("01:80:c2:00:00:02", type=0x8809),
                         *(ether() / ipv4() / udp(index) for index in range(30)))
    assert (lacp, set(rest)) == (2, {0, 1})


def test_cost_grows_in_proportion_to_the_rules(new_agent):
    agent = new_agent(options=["--trace"])
    cable = Cable(agent, rx={"rx_queues": 2, "rss": ["IP"]})
    port = cable.receiver

    def commands(call, **arguments):
        start = len(agent.process.stderr)
        reply = call(**arguments)
        return reply, len(re.findall(r"trace: mlx5_1 \w+: ", agent.process.stderr[start:]))

    costs = {}
    for count in (1000, 10000):
        reply, creating = commands(port.flow_create, pattern=[item("IPV4", dst="10.0.0.0")],
                                   actions=[queue(1)], copies=count)
        assert reply["created"] == count and count <= creating <= count + 25
        costs[count] = reply["heap_growth"] / count
        assert commands(port.reta_update, table=[None] * 511 + [count // 10000])[1] < 40
        port.reta_update(table=[0] * 512)
        assert queues(cable, *(ether() / ipv4(dst=f"10.0.{last >> 8}.{last & 255}")
                               for last in (0, count - 1, count))) == [1, 1, 0]
        assert count <= commands(port.flow_flush)[1] <= count + 25
    assert costs[10000] <= 1.25 * costs[1000]
