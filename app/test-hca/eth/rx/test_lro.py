# SPDX-License-Identifier: BSD-3-Clause
"""LRO: scapy says what a merged packet must be, and net_mlx5 shows that the adapter is fair."""

import errno

import pytest
from scapy.layers.inet import TCP

from harness import flows
from harness.agent import DpdkError
from harness.frames import (ether, frame, headers, ipv4, ipv6, payload, segmented, spoiled, tagged,
                            tcp)
from harness.netdev import Netdev
from harness.port import RX_CHECKSUMS, Cable, Packet, data_of

pytestmark = pytest.mark.needs_devx

LRO = ["TCP_LRO", "SCATTER", *RX_CHECKSUMS]
MERGED = {"LRO", "IP_CKSUM_GOOD", "L4_CKSUM_GOOD"}
TIMESTAMPS = [("NOP", None), ("NOP", None), ("Timestamp", (1, 2))]


def lro_cable(agent, size=16384, offloads=LRO, **rx):
    return Cable(agent, rx={"rx_offloads": offloads, "max_lro_pkt_size": size, "rx_descs": 1024,
                            **rx})


def stream(length, stack="ipv4", **fields):
    return headers(stack) / tcp(**fields) / payload(length)


def merges(cable, **fields):
    """Sends three segments, and returns whether they came as one, and on which queue."""
    whole = stream(3000, **fields)
    assert cable.sender.tx_burst(segmented(whole, 1000)) == 3
    cable.agent.step()
    [(queue, mbufs)] = [(queue, mbufs) for queue in range(cable.receiver.rx_queues)
                        if (mbufs := cable.receiver.rx_burst(queue=queue))]
    merged = "LRO" in mbufs[0].flags
    assert data_of(mbufs) == ([bytes(whole)] if merged else segmented(whole, 1000))
    return merged, queue, mbufs[0]


@pytest.mark.feature("LRO")
@pytest.mark.both_drivers
def test_segments_arrive_as_the_packet_that_they_were_cut_from(agent):
    cable = lro_cable(agent, 65280)
    for whole in [stream(length, stack, **fields)
                  for stack in ("ipv4", "ipv6", "vlan/ipv4", "vlan/vlan/ipv6")
                  for length, fields in [(1401, {}), (5601, {"flags": "PA", "seq": 2**32 - 2000}),
                                         (9000, {"options": TIMESTAMPS})]] + [stream(64400)]:
        assert cable.sender.tx_burst(frames := segmented(whole, 1400)) == len(frames)
        [mbuf] = cable.receiver.drain()
        assert mbuf.data == bytes(whole)
        assert mbuf.flags >= MERGED and "L4_TCP" in mbuf.type


@pytest.mark.both_drivers
@pytest.mark.parametrize("hostile", [False, True])
def test_headers_take_the_last_acknowledgment_and_the_least_hop_limit(agent, hostile):
    cable = lro_cable(agent)
    if hostile:
        agent.fault(spec="hostile")
    for ip in lambda hops: ipv4(ttl=hops), lambda hops: ipv6(hlim=hops):
        parts = [ether() / ip(hops) / tcp(seq=500 * index, ack=70000 + index, window=900 - index)
                 / payload(500, index) for index, hops in enumerate([9, 7, 8])]
        whole = ether() / ip(7) / tcp(ack=70002, window=898) / b"".join(
            bytes(part[TCP].payload) for part in parts)
        cable.check([*parts, frame()], [whole, frame()])
    agent.fault(spec="hostile,on=0")


@pytest.mark.both_drivers
def test_only_intact_segments_in_sequence_are_merged(agent):
    cable = lro_cable(agent)
    first = stream(1000)
    for second in [stream(1000, seq=1001), stream(1000), stream(1000, seq=1000, sport=1),
                   stream(1000, seq=1000, flags="FA"), stream(10, seq=1000, options=TIMESTAMPS),
                   ether() / ipv4(tos=3) / tcp(seq=1000) / payload(1000),
                   spoiled(stream(1000, seq=1000), l4=True), frame("ipv4/udp", 1054)]:
        mbufs = cable.send([first, second])
        assert data_of(mbufs) == [bytes(first), bytes(second)]
        assert not any("LRO" in mbuf.flags for mbuf in mbufs)


@pytest.mark.mlx5_differs("net_mlx5 counts a merged packet's headers in tso_segsz")
def test_tso_segsz_is_the_senders(agent):
    cable = lro_cable(agent)
    for length in 2920, 1461, 14000:
        [mbuf] = cable.send(segmented(stream(length), 1460))
        assert mbuf.tso_segsz == 1460


@pytest.mark.parametrize("stack", ["ipv4", "vlan/ipv6"])
def test_merged_packet_goes_out_by_tso_as_it_came(agent, stack):
    both = {"rx_offloads": LRO, "max_lro_pkt_size": 16384,
            "tx_offloads": ["TCP_TSO", "MULTI_SEGS", "IPV4_CKSUM"]}
    cable = Cable(agent, rx=both)
    frames = segmented(stream(10000, stack, flags="PA", options=TIMESTAMPS), 1400)
    [mbuf] = cable.send(frames)
    again = Packet(mbuf.data, flags=["TCP_SEG", *(["IPV4", "IP_CKSUM"] if stack == "ipv4" else
                                                  ["IPV6"])],
                   **{name: getattr(mbuf, name)
                      for name in ("l2_len", "l3_len", "l4_len", "tso_segsz")})
    assert data_of(cable.receiver.send_to(cable.sender, [again])) == frames


def test_tso_segsz_is_the_mean_if_the_first_segment_is_short(agent):
    [mbuf] = lro_cable(agent).send([stream(100), stream(1401, seq=100)])
    assert mbuf.tso_segsz == 751


@pytest.mark.parametrize("size, offloads, lengths", [
    (4400, LRO, [4054, 4054, 2054]), (4053, LRO, [3054, 3054, 3054, 1054]), (0, LRO, [1054] * 10),
    (65280, ["TCP_LRO"], [1054] * 10)])
def test_max_lro_pkt_size_and_the_buffers_limit_a_merge(agent, size, offloads, lengths):
    mbufs = lro_cable(agent, size, offloads).send(segmented(whole := stream(10000), 1000))
    assert [len(mbuf.data) for mbuf in mbufs] == lengths
    assert b"".join(mbuf.data[54:] for mbuf in mbufs) == bytes(whole[TCP].payload)
    assert ("merges up to 2048 bytes" in agent.log) == ("SCATTER" not in offloads)


def test_size_can_change_without_a_new_queue(agent):
    cable = lro_cable(agent, 2000)
    assert not merges(cable)[0]
    cable.receiver.stop()
    cable.receiver.configure(rx_queues=1, tx_queues=1, rx_offloads=LRO, max_lro_pkt_size=8000)
    cable.receiver.start()
    assert merges(cable)[0]


@pytest.mark.both_modes
def test_one_large_mbuf_with_other_offloads(shared_agent, path):
    agent = shared_agent(path=path)
    cable = lro_cable(agent, 8192, ["TCP_LRO", "VLAN_STRIP", "TIMESTAMP"], rx_descs=64,
                      pool=agent.new_pool(size=255, cache=0, room=8192))
    whole = stream(5000)
    frames = [tagged(data, 9) for data in segmented(whole, 1000)]
    [mbuf] = cable.send(frames)
    assert (mbuf.data, mbuf.segments, mbuf.vlan_tci) == (bytes(whole), [5054], 9)
    assert mbuf.timestamp and mbuf.flags >= {"LRO", "VLAN_STRIPPED"}
    cable.pump([*frames, frame()], [whole, frame()], rounds=100, tx_bursts=(6,))


def test_ports_rss_spreads_merged_packets(agent):
    key = "6d5a56da255b0ec24167253d43a38fb0d0ca2bcbae7b30b477cb2da38030f20c6a42b73bbeac01fa"
    cable = lro_cable(agent, rx_queues=4, rx_descs=256, rss=["IP", "TCP"], rss_key=key)
    for port in range(1, 9):
        expected = flows.hash_of(key, "198.18.0.1", "198.19.0.2", port, 40001)
        merged, queue, mbuf = merges(cable, sport=port)
        assert (merged, queue, mbuf.hash) == (True, expected % 4, expected)


def test_rules_merge_only_if_all_their_queues_have_lro(agent):
    cable = lro_cable(agent, offloads=["SCATTER"], rx_queues=3, rx_descs=256, rss=["IP", "TCP"])
    port = cable.receiver
    port.stop()
    for queue in 1, 2:
        port.rx_setup(queue=queue, descs=256, pool=agent.pool.name, offloads=["TCP_LRO"])
    port.start()
    targets = [flows.queue(0), flows.queue(1), flows.rss([1, 2]), flows.rss([1, 0])]
    for index, target in enumerate(targets):
        flows.create(port, ["ETH", "IPV4", flows.item("TCP", dst=index)], flows.mark(index), target)
    for index, (lro, queues) in enumerate([(False, {0}), (True, {1}), (True, {1, 2}),
                                           (False, {0, 1})]):
        seen = [merges(cable, sport=source, dport=index) for source in range(8)]
        assert {(merged, queue, mbuf.mark) for merged, queue, mbuf in seen} == \
            {(lro, queue, index) for queue in queues}
    assert not merges(cable)[0], "the port's RSS includes queue 0"


@pytest.mark.parametrize("offloads, room", [(LRO, 2048), (["TCP_LRO"], 8192)])
def test_mtu_limits_segments_and_not_their_sum(sim, new_agent, offloads, room):
    """The netdev's larger MTU lets long frames through to the driver."""
    agent = new_agent()
    Netdev(sim, agent.process, 1).set("mtu", 9000)
    cable = Cable(agent, tx={"mtu": 4000, "rx_offloads": ["SCATTER"]},
                  rx={"rx_offloads": offloads, "max_lro_pkt_size": 8192,
                      "pool": agent.new_pool(size=511, room=room)})
    whole = stream(5840)
    cable.check([*segmented(whole, 1460), *segmented(whole, 2920), frame(length=1519)], [whole])
    assert cable.receiver.stats()["ierrors"] == 2


def test_first_buffer_must_hold_the_headers(agent):
    port = agent.open_port(0)
    port.configure(rx_queues=1, tx_queues=1, rx_offloads=LRO)
    with pytest.raises(DpdkError) as refusal:
        port.rx_setup(queue=0, descs=256, pool=agent.new_pool(room=121).name)
    assert refusal.value.errno == errno.EINVAL and "LRO needs 122 bytes" in agent.log


@pytest.mark.parametrize("options, model", [((), "cx4"), (("--refuse", "devx"), "cx5")])
def test_lro_needs_the_capability_and_devx(shared_agent, options, model):
    port = shared_agent(*options, model=model).open_port(0)
    assert "TCP_LRO" not in port.info()["rx_offloads"] and port.info()["max_lro_pkt_size"] == 0
    with pytest.raises(DpdkError):
        port.configure(rx_queues=1, tx_queues=1, rx_offloads=LRO)
