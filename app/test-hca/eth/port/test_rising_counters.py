# SPDX-License-Identifier: BSD-3-Clause
"""Counters never fall, a reset is final, and the basic statistics cost one read."""

import pytest

from harness.frames import series
from harness.port import Cable

LENGTH = 100


def post(port, count):
    assert port.tx_burst(series(count, LENGTH)) == count


def carry(cable, count):
    cable.check(series(count, LENGTH), series(count, LENGTH))


def lose_what_is_posted(port):
    port.tx_stop(queue=0)
    port.tx_start(queue=0)


def check_sent(port, packets, errors):
    stats, xstats = port.stats(), port.xstats()
    assert (stats["opackets"], stats["obytes"]) == (packets, packets * LENGTH)
    assert (xstats["tx_q0_packets"], xstats["tx_q0_bytes"]) == (packets, packets * LENGTH)
    assert stats["oerrors"] == errors


@pytest.mark.both_modes
def test_packets_that_were_shown_stay_until_traffic_catches_up(agent):
    cable = Cable(agent)
    post(cable.sender, 10)
    check_sent(cable.sender, 10, 0)
    lose_what_is_posted(cable.sender)
    for count, shown in (0, 10), (4, 10), (9, 13):
        if count:
            carry(cable, count)
        check_sent(cable.sender, shown, 10)


@pytest.mark.both_modes
def test_only_packets_from_after_a_reset_count_as_lost(agent):
    cable = Cable(agent)
    post(cable.sender, 10)
    check_sent(cable.sender, 10, 0)
    cable.sender.stats_reset()
    post(cable.sender, 3)
    lose_what_is_posted(cable.sender)
    check_sent(cable.sender, 0, 3)
    carry(cable, 5)
    check_sent(cable.sender, 5, 3)


def test_no_debt_crosses_a_reset(agent):
    cable = Cable(agent)
    post(cable.sender, 10)
    check_sent(cable.sender, 10, 0)
    lose_what_is_posted(cable.sender)
    cable.sender.stats_reset()
    carry(cable, 2)
    check_sent(cable.sender, 2, 0)


def test_queues_keep_their_counts_when_they_are_set_up_again(agent):
    cable = Cable(agent, tx={"tx_queues": 2})
    cable.check(series(7), series(7), queue=1)
    for port, counter in (cable.sender, "tx_q1_packets"), (cable.receiver, "rx_q0_packets"):
        before = port.stats()
        for queues in 1, 2:
            port.stop()
            port.dev_reset()
            port.bring_up(tx_queues=queues)
            assert port.stats() == before
        assert port.xstats()[counter] == 7


@pytest.mark.may_skip("hugetlbfs")
def test_what_one_process_has_shown_holds_for_all(family):
    cable = Cable(family.primary)
    post(cable.sender, 10)
    check_sent(family.attach().port(cable.sender.name), 10, 0)
    lose_what_is_posted(cable.sender)
    check_sent(cable.sender, 10, 10)


def test_polling_the_basic_statistics_reads_one_counter(new_agent, tmp_path):
    """The model answers ethtool in the process, but the socket for it is real."""
    log = tmp_path / "calls"
    agent = new_agent(wrapper=["strace", "-o", log, "-E", "ASAN_OPTIONS=detect_leaks=0"])
    port = agent.open_port(0).bring_up()
    port.xstats()
    port.stats()
    port.mac()
    basic, extended = (log.read_text().partition(f'read(0, "{command} ')[2].partition("read(0, ")[0]
                       for command in ("stats", "xstats"))
    assert "socket(" in extended and "socket(" not in basic
