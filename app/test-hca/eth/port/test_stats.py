# SPDX-License-Identifier: BSD-3-Clause
"""Basic and per-queue statistics count what was on the wire, without the FCS."""

import pytest

from harness.frames import (ether, frame, ipv4, offloaded, plain, segmented, series, tagged, udp,
                            with_vlan)
from harness.port import Cable, Packet

pytestmark = pytest.mark.both_modes

ZERO = dict.fromkeys(["ipackets", "opackets", "ibytes", "obytes", "imissed", "ierrors", "oerrors",
                      "rx_nombuf"], 0)


def check_counted(cable, frames):
    count, size = len(frames), sum(map(len, frames))
    assert cable.sender.stats() == {**ZERO, "opackets": count, "obytes": size}
    assert cable.receiver.stats() == {**ZERO, "ipackets": count, "ibytes": size}


@pytest.mark.feature("Basic stats")
def test_ordinary_packets(cable):
    frames = [plain(length) for length in range(60, 1514, 7)]
    cable.check(frames, frames, tx_bursts=[32, 5, 64], rx_bursts=[32, 3])
    check_counted(cable, frames)


def test_chains_tags_and_tso_segments(cable):
    small, large = plain(300), frame("ipv6/tcp", 5000)
    frames = [small, tagged(small, 1), *segmented(large, 1000), *segmented(large, 1231, vlan=1)]
    cable.check([Packet(small, cuts=[9, 100]), with_vlan(small, 1), offloaded(large, mss=1000),
                 offloaded(large, mss=1231, vlan=1)], frames)
    check_counted(cable, frames)


def test_scattered_packets_count_once(each_agent):
    cable = Cable(each_agent, rx={"pool": each_agent.new_pool(room=512),
                                  "rx_offloads": ["SCATTER"]})
    frames = series(10, 1400)
    cable.check(frames, frames)
    check_counted(cable, frames)


def test_packets_that_a_full_ring_refuses_are_not_counted(each_agent):
    cable = Cable(each_agent, tx={"tx_descs": 64})
    frames = series(100, 300)
    taken = cable.sender.tx_burst(frames)
    assert 0 < taken == len(cable.receiver.drain()) < 100
    check_counted(cable, frames[:taken])


@pytest.mark.feature("Stats per queue")
def test_per_queue(each_agent):
    cable = Cable(each_agent, tx={"tx_queues": 3}, rx={"rx_queues": 4, "rss": ["IP", "UDP"]})
    frames = [bytes(frame(ether() / ipv4() / udp(sport=2000 + index), 60 + index))
              for index in range(60)]
    shares = [frames[:10], frames[10:30], frames[30:]]
    mbufs = [mbuf for queue, share in enumerate(shares) for mbuf in cable.send(share, queue=queue)]
    check_counted(cable, frames)

    received = [[mbuf.data for mbuf in mbufs if mbuf.queue == queue] for queue in range(4)]
    for port, way, queues in (cable.sender, "tx", shares), (cable.receiver, "rx", received):
        xstats = port.xstats()
        for queue, share in enumerate(queues):
            assert xstats[f"{way}_q{queue}_packets"] == len(share) > 0
            assert xstats[f"{way}_q{queue}_bytes"] == sum(map(len, share))


def test_counters_survive_a_restart(agent):
    cable = Cable(agent)
    frames = series(10)
    cable.check(frames, frames)
    for port in cable.sender, cable.receiver:
        port.stop()
        port.start()
    cable.check(frames, frames)
    check_counted(cable, frames * 2)


def test_packets_that_a_stop_discards_are_counted(cable):
    frames = series(30)
    assert cable.sender.tx_burst(frames) == 30
    cable.agent.step()
    assert len(cable.receiver.rx_burst(12)) == 12
    assert cable.sender.tx_burst(frames[:7]) == 7
    cable.receiver.stop()
    cable.sender.stop()
    assert cable.receiver.xstats()["rx_stopped_dropped"] == 18
    assert cable.sender.xstats()["tx_stopped_dropped"] == 7
    assert cable.sender.stats()["opackets"] == 30


def test_reset(agent):
    cable = Cable(agent, rx={"rx_descs": 64})
    frames = series(100)
    cable.sender.tx_burst([b"", *frames])
    cable.receiver.drain()
    assert cable.sender.stats()["oerrors"] and cable.receiver.stats()["imissed"]
    cable.sender.stats_reset()
    cable.receiver.stats_reset()
    check_counted(cable, [])
    cable.check(frames, frames)
    check_counted(cable, frames)


def test_reset_of_extended_counters(agent):
    port = Cable(agent).sender
    port.tx_burst([b"", plain(64)])
    assert port.xstats()["tx_invalid_errors"] == 1
    port.xstats_reset()
    assert not any(port.xstats().values())


def test_reading_counters_maps_no_memory(new_agent, tmp_path):
    """Unmapping would interrupt every core of the process, to flush its TLB."""
    log = tmp_path / "calls"
    agent = new_agent(wrapper=["strace", "-o", log, "-E", "ASAN_OPTIONS=detect_leaks=0"])
    port = agent.open_port(0).bring_up()
    port.stats()
    port.info()
    for _ in range(20):
        port.stats()
    port.mac()
    calls = log.read_text().rpartition('read(0, "info ')[2].partition('read(0, "mac ')[0]
    assert calls.count('read(0, "stats ') == 20
    assert not [name for name in ("munmap(", "mprotect(", "madvise(", "brk(") if name in calls]
