# SPDX-License-Identifier: BSD-3-Clause
"""The RSS hash, and the spreading of flows over queues."""

import errno
import random

import pytest

from harness import flows
from harness.agent import DpdkError
from harness.flows import hash_of, in_gre, in_vxlan
from harness.frames import ether, frame, ipv4, ipv6, network_layer, plain, tcp, transport_layer, udp
from harness.port import Cable, data_of
from harness.process import wait_until

# The key and the results are those of Microsoft's RSS verification suite.
KEY = "6d5a56da255b0ec24167253d43a38fb0d0ca2bcbae7b30b477cb2da38030f20c6a42b73bbeac01fa"
PUBLISHED = [
    (ipv4("66.9.149.187", "161.142.100.80"), 2794, 1766, 0x323e8fc2, 0x51ccc178),
    (ipv4("199.92.111.2", "65.69.140.83"), 14230, 4739, 0xd718262a, 0xc626b0ea),
    (ipv6("3ffe:2501:200:1fff::7", "3ffe:2501:200:3::1"), 2794, 1766, 0x2cc18cd5, 0x40207d3d),
]
ALL = ["IP", "TCP", "UDP"]


def flow_hash(key, packet):
    l3, l4 = network_layer(packet), transport_layer(packet)
    return hash_of(key, l3.src, l3.dst, l4.sport, l4.dport)


FLOWS = [frame(ether() / l3() / l4(sport=20000 + 37 * index), 90, index)
         for l3 in (ipv4, ipv6) for l4 in (udp, tcp) for index in range(40)]
FLOW_FRAMES = [bytes(packet) for packet in FLOWS]


@pytest.mark.feature("RSS hash")
@pytest.mark.parametrize("types", [["IP"], ["IP", "TCP"], ["IP", "UDP"], ALL], ids="+".join)
@pytest.mark.parametrize("queues", [1, 4])
def test_published_hashes(shared_agent, path, queues, types):
    cable = Cable(shared_agent(path=path), rx={"rx_queues": queues, "rss": types, "rss_key": KEY})
    for l3, sport, dport, by_address, by_port in PUBLISHED:
        for name, l4 in (("TCP", tcp), ("UDP", udp)):
            [mbuf] = cable.send([frame(ether() / l3 / l4(sport, dport))])
            assert "RSS_HASH" in mbuf.flags
            assert mbuf.hash == (by_port if name in types else by_address)


@pytest.mark.parametrize("compress", ["longest", "never", "mixed"])
def test_each_packet_has_its_own_hash(shared_agent, path, compress):
    key = random.Random(1).randbytes(40).hex()
    cable = Cable(shared_agent("--compress", compress, path=path), rx={"rss": ALL, "rss_key": key})
    mbufs = cable.send(FLOW_FRAMES, rx_bursts=[32, 3, 9])
    assert [(mbuf.hash, "RSS_HASH" in mbuf.flags) for mbuf in mbufs] == \
        [(flow_hash(key, packet), True) for packet in FLOWS]


@pytest.mark.parametrize("queues", [2, 3, 8])
def test_flows_spread_over_all_queues(each_agent, queues):
    cable = Cable(each_agent, rx={"rx_queues": queues, "rss": ALL, "rss_key": KEY})
    table_size = cable.receiver.info()["reta_size"]
    mbufs = cable.send(FLOW_FRAMES)
    assert {mbuf.queue for mbuf in mbufs} == set(range(queues))
    for queue in range(queues):
        assert data_of(mbuf for mbuf in mbufs if mbuf.queue == queue) == \
            [data for data, packet in zip(FLOW_FRAMES, FLOWS)
             if flow_hash(KEY, packet) % table_size % queues == queue]


def test_default_key_spreads_flows(agent):
    mbufs = Cable(agent, rx={"rx_queues": 4, "rss": ALL}).send(FLOW_FRAMES)
    assert sorted(data_of(mbufs)) == sorted(FLOW_FRAMES)
    assert {mbuf.queue for mbuf in mbufs} == {0, 1, 2, 3}


def test_frames_that_are_not_ip_arrive_once(agent):
    [mbuf] = Cable(agent, rx={"rx_queues": 4, "rss": ALL}).send([plain(64)])
    assert mbuf.data == plain(64) and "RSS_HASH" not in mbuf.flags


def test_rss_without_types_hashes_addresses_and_ports(agent):
    mbufs = Cable(agent, rx={"rss": [], "rss_key": KEY}).send(FLOW_FRAMES)
    assert [mbuf.hash for mbuf in mbufs] == [flow_hash(KEY, packet) for packet in FLOWS]


def test_without_rss_everything_goes_to_the_first_queue_unhashed(shared_agent, path):
    mbufs = Cable(shared_agent(path=path), rx={"rx_queues": 4}).send(FLOW_FRAMES)
    assert data_of(mbufs) == FLOW_FRAMES
    assert {(mbuf.queue, "RSS_HASH" in mbuf.flags) for mbuf in mbufs} == {(0, False)}


def hashing_cable(agent, queues=4):
    return Cable(agent, rx={"rx_queues": queues, "rss": ALL, "rss_key": KEY})


def hashes(cable, packets):
    """The hash of each packet, or None."""
    found = {mbuf.data: mbuf.hash if "RSS_HASH" in mbuf.flags else None
             for mbuf in cable.send(packets)}
    return [found[bytes(packet)] for packet in packets]


def assert_table_rules(cable, table):
    assert cable.receiver.reta_query(size=len(table))["table"] == table
    assert sorted((mbuf.data, mbuf.queue) for mbuf in cable.send(FLOW_FRAMES)) == \
        sorted((data, table[flow_hash(KEY, packet) % len(table)])
               for data, packet in zip(FLOW_FRAMES, FLOWS))


@pytest.mark.feature("RSS key update")
@pytest.mark.both_drivers
@pytest.mark.parametrize("restart", [False, True])
def test_key_update(request, agent, restart):
    if agent.driver == "mlx5" and not restart:
        request.applymarker(pytest.mark.xfail(reason="its key waits for a restart", strict=True))
    cable = hashing_cable(agent)
    key = random.Random(2).randbytes(40).hex()
    cable.receiver.rss_update(types=flows.RSS_ALL, key=key)
    if restart:
        cable.receiver.stop()
        cable.receiver.start()
    assert cable.receiver.rss_query() == {"types": flows.RSS_ALL, "key": key}
    assert hashes(cable, FLOW_FRAMES) == [flow_hash(key, packet) for packet in FLOWS]


def test_each_change_of_types_takes_effect(agent):
    cable = hashing_cable(agent)
    src, dst = "198.18.0.1", "198.19.0.2"
    packets = [frame(ether() / ipv4(src, dst) / l4(1, 2)) for l4 in (tcp, udp)]
    for types, *fields in [
            (flows.RSS_IP, (src, dst), (src, dst)),
            (flows.RSS_IPV4_UDP, None, (src, dst, 1, 2)),
            (0, None, None),
            (flows.RSS_IP | flows.L3_SRC_ONLY, (src,), (src,)),
            (flows.RSS_ALL | flows.L3_DST_ONLY | flows.L4_SRC_ONLY, (dst, 1), (dst, 1)),
            (flows.RSS_IP | flows.RSS_IPV4_TCP | flows.L4_DST_ONLY, (src, dst, 2), (src, dst)),
            (flows.RSS_IPV6, None, None)]:
        cable.receiver.rss_update(types=types)
        assert cable.receiver.rss_query() == {"types": types, "key": KEY}
        assert hashes(cable, packets) == [each and hash_of(KEY, *each) for each in fields]


@pytest.mark.feature("Inner RSS")
def test_innermost_level_hashes_the_innermost_headers(agent):
    cable = hashing_cable(agent)
    inner = [l3 / l4(1, 2) for l3 in (ipv4("10.0.0.1", "10.0.0.2"), ipv6()) for l4 in (tcp, udp)]
    packets = [wrap(packet) for packet in inner for wrap in
               (lambda ip: ether() / ip, lambda ip: in_vxlan(ether() / ip), in_gre)]
    other = in_vxlan(ether() / ipv4("10.0.0.1", "10.0.0.2", proto=253))
    cable.receiver.rss_update(types=flows.RSS_ALL | flows.RSS_INNERMOST)
    assert hashes(cable, packets) == [flow_hash(KEY, ip) for ip in inner for _ in range(3)]
    assert hashes(cable, [other]) == [hash_of(KEY, "10.0.0.1", "10.0.0.2")]
    cable.receiver.rss_update(types=flows.RSS_ALL | flows.RSS_OUTERMOST)
    assert hashes(cable, [other]) == [flow_hash(KEY, other)]


@pytest.mark.both_drivers
@pytest.mark.feature("RSS reta update")
def test_table_update_steers_and_survives_a_restart(agent):
    cable = hashing_cable(agent, queues=5)
    assert cable.receiver.info()["reta_size"] == 512
    table = random.Random(3).choices(range(5), k=512)
    cable.receiver.reta_update(table=table)
    assert_table_rules(cable, table)
    cable.receiver.reta_update(table=[None, 4] * 256)
    table[1::2] = [4] * 256
    assert_table_rules(cable, table)
    cable.receiver.stop()
    cable.receiver.start()
    assert_table_rules(cable, table)


@pytest.mark.parametrize("size", [1, 8, 64, 128, 2048])
def test_table_of_any_power_of_two_steers_as_written(agent, size):
    cable = hashing_cable(agent)
    table = random.Random(size).choices(range(4), k=size)
    cable.receiver.reta_update(table=table)
    assert_table_rules(cable, table)
    assert cable.receiver.info()["reta_size"] == max(size, 512)
    assert cable.receiver.reta_query(size=2048)["table"] == table * (2048 // size)


def test_smaller_table_leaves_what_its_mask_leaves_out(agent):
    cable = hashing_cable(agent)
    table = random.Random(4).choices(range(3), k=512)
    cable.receiver.reta_update(table=table)
    cable.receiver.reta_update(table=[None] * 127 + [3])
    table[127::128] = [3] * 4
    assert_table_rules(cable, table)


def test_table_grows_with_the_queues_and_shrinks_again(agent):
    port = agent.open_port(0)
    for queues, size in (512, 512), (513, 1024), (1024, 1024), (4, 512):
        port.configure(rx_queues=queues, tx_queues=1, rss=ALL)
        assert port.info()["reta_size"] == size
        assert port.reta_query(size=size)["table"] == [index % queues for index in range(size)]


@pytest.mark.parametrize("by_rule", [False, True])
def test_queues_beyond_512_get_their_flows(agent, by_rule):
    """The queues that are not set up cost nothing, and their packets are dropped."""
    sender, port = agent.open_port(0).bring_up(), agent.open_port(1)
    port.configure(rx_queues=1024, tx_queues=1, rss=ALL, rss_key=KEY)
    table = list(range(1000, 0, -1)) + list(range(1000, 976, -1)) if by_rule else range(1024)
    if by_rule:
        flows.create(port, ["ETH"], flows.rss(table[:1000]))
    wanted = {table[flow_hash(KEY, packet) % 1024]: bytes(packet) for packet in FLOWS[:16]}
    assert len(wanted) == 16 and max(wanted) > 512
    for queue in wanted:
        port.rx_setup(queue=queue, descs=64, pool=agent.pool.name)
    port.promiscuous_enable()
    port.start()
    sender.tx_burst(wanted.values())
    agent.step()
    for queue, data in wanted.items():
        assert data_of(port.rx_burst(queue=queue)) == [data]


@pytest.mark.parametrize("by_rule", [False, True])
def test_advertised_types_hash_outer_addresses_and_ports(agent, by_rule):
    cable = Cable(agent, rx={"rx_queues": 4, "rss": ["IP"], "rss_key": KEY})
    types = cable.receiver.info()["rss_types"]
    if by_rule:
        flows.create(cable.receiver, ["ETH"], flows.rss(range(4), types=types))
    else:
        cable.receiver.rss_update(types=types)
        cable.receiver.rss_update(**cable.receiver.rss_query())
    packets = [*FLOWS[::10], in_vxlan(ether() / ipv4("10.0.0.1", "10.0.0.2", proto=253))]
    assert hashes(cable, packets) == [flow_hash(KEY, packet) for packet in packets]


def test_bad_updates_change_nothing(agent):
    cable = hashing_cable(agent)
    port = cable.receiver
    for call, arguments in [
            (port.rss_update, {"types": flows.RSS_IP, "key": "ab" * 52}),
            (port.rss_update, {"types": flows.RSS_SCTP}),
            (port.reta_update, {"table": [0] * 100}),
            (port.reta_update, {"table": [0] * 4096}),
            (port.reta_update, {"table": [4] * 512}),
            (port.reta_query, {"size": 1000})]:
        with pytest.raises(DpdkError) as caught:
            call(**arguments)
        assert caught.value.errno == errno.EINVAL
    assert_table_rules(cable, [0, 1, 2, 3] * 128)


def test_updates_under_traffic_neither_lose_nor_duplicate(testpmd):
    """A fixed number of packets circles between the ports, too few to overflow a ring."""
    pmd = testpmd(args=["--rxq=2", "--txq=2", "--rxd=512", "--txd=512", "--txonly-multi-flow"])
    pmd("start tx_first")
    for step in range(25):
        seen = pmd.stats(0)["RX-packets"]
        wait_until(lambda: pmd.stats(0)["RX-packets"] > seen, "traffic")
        pmd(f"port config 0 rss reta (0,{step % 2})")
        pmd(f"port config 0 rss-hash-key ipv4 {random.Random(step).randbytes(40).hex()}")
        pmd(f"port config all rss {('udp', 'ip', 'all')[step % 3]}")
    for command in ("stop", "set fwd rxonly", "start"):
        pmd(command)
    wait_until(lambda: all(pmd.stats(port)["RX-packets"] == pmd.stats(1 - port)["TX-packets"]
                           for port in (0, 1)), "each packet to arrive once")
    pmd.quit()
