# SPDX-License-Identifier: BSD-3-Clause
"""A packet that can never be sent is consumed, freed and counted, and the queue goes on.

The fixtures' audit of the pools shows that it is freed.
"""

import pytest

from harness.frames import frame, offloaded, plain, series, with_vlan
from harness.port import Packet, data_of

pytestmark = pytest.mark.both_modes

LARGE = frame("ipv4/tcp", 3000)
UNSENDABLE = {
    "empty": Packet(b""),
    "under an Ethernet header": Packet(plain(13)),
    "short chain": Packet(plain(13), cuts=[6]),
    "over the MTU": Packet(plain(1500 + 14 + 4 + 1)),
    "over the MTU once tagged": with_vlan(plain(1500 + 14 + 1), 1),
    "chain over the MTU": Packet(plain(5000)),
    "too many segments": Packet(plain(1000), cuts=range(10, 1000, 10)),
    "TSO with too many segments": offloaded(LARGE, mss=1000, cuts=range(60, 3000, 30)),
    "TSO with MSS 0": offloaded(LARGE, mss=0),
    "TSO with segments over the MTU": offloaded(LARGE, mss=1600),
    "TSO without header lengths": offloaded(LARGE, mss=1000, l2_len=0, l3_len=0, l4_len=0),
    "TSO with headers past the end": offloaded(frame("ipv4/tcp", 60), mss=1000, l4_len=40),
}
FOREIGN = {
    "whole": Packet(plain(300), buffers=["foreign"]),
    "second segment": Packet(plain(200), cuts=[100], buffers=["direct", "foreign"]),
    "TSO payload": offloaded(LARGE, mss=1000, cuts=[54], buffers=["direct", "foreign"]),
}


def check_dropped(cable, bad, counter):
    good = list(series(20))
    burst = [bad, *good[:9], bad, bad, *good[9:], bad]
    assert cable.sender.tx_burst(burst) == len(burst)
    assert data_of(cable.receiver.drain()) == good
    assert cable.sender.tx_burst([bad]) == 1
    cable.check(good, good)

    stats, xstats = cable.sender.stats(), cable.sender.xstats()
    assert (stats["oerrors"], stats["opackets"], stats["obytes"]) == (5, 40, 40 * 64)
    errors = dict.fromkeys(["tx_invalid_errors", "tx_unregistered_errors",
                            "tx_completion_errors"], 0)
    assert {name: xstats[name] for name in errors} == {**errors, counter: 5}


@pytest.mark.parametrize("case", UNSENDABLE)
def test_invalid_packet(cable, case):
    check_dropped(cable, UNSENDABLE[case], "tx_invalid_errors")


@pytest.mark.parametrize("case", FOREIGN)
def test_memory_unknown_to_dpdk(cable, case):
    check_dropped(cable, FOREIGN[case], "tx_unregistered_errors")


def test_one_segment_past_the_advertised_limit(cable):
    limit = cable.sender.info()["tx_descs"]["mtu_segments"]
    check_dropped(cable, Packet(plain(20 * (limit + 1)), cuts=range(20, 20 * (limit + 1), 20)),
                  "tx_invalid_errors")


def test_one_tag_does_not_count_against_the_mtu(cable):
    longest = frame("vlan/ipv4/udp", 1500 + 14 + 4)
    cable.check([longest], [longest])


def test_more_bad_packets_than_the_ring_holds(cable):
    good = series(1)
    cable.pump([UNSENDABLE["empty"]] * 300 + [*good], good, rounds=20)
    assert cable.sender.stats()["oerrors"] == 6000
