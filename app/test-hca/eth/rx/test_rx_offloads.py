# SPDX-License-Identifier: BSD-3-Clause
"""What an Rx queue can be asked for: buffer split, VLAN strip and timestamps."""

import pytest

from harness.agent import DpdkError
from harness.frames import SPREAD, frame, plain, series, spread, tagged
from harness.port import RX_CHECKSUMS, Cable, data_of

pytestmark = pytest.mark.both_modes

SPLIT = ["SCATTER", "BUFFER_SPLIT"]
VLAN_FLAGS = {"VLAN", "VLAN_STRIPPED"}


def split_cable(agent, parts):
    """`parts` are a pool, a length and an offset each."""
    cable = Cable(agent)
    cable.receiver.stop()
    cable.receiver.configure(rx_queues=1, tx_queues=1, rx_offloads=[*SPLIT, *RX_CHECKSUMS])
    cable.receiver.rx_setup(queue=0, descs=256, offloads=SPLIT, split=[
        {"pool": pool.name, "length": length, "offset": offset} for pool, length, offset in parts])
    cable.receiver.start()
    return cable


@pytest.mark.feature("Buffer split on Rx")
@pytest.mark.both_drivers
def test_headers_and_payload_go_to_their_pools(agent):
    heads, bodies = agent.new_pool(size=1023, room=128), agent.new_pool(size=1023)
    cable = split_cable(agent, [(heads, 64, 0), (bodies, 0, 0)])
    frames = [bytes(frame(length=length)) for length in (60, 63, 64, 65, 500, 1514)] * 60
    mbufs = cable.send(frames)
    assert data_of(mbufs) == frames
    for mbuf in mbufs:
        length = len(mbuf.data)
        assert list(zip(mbuf.pools, mbuf.segments)) == \
            ([(heads.name, 64), (bodies.name, length - 64)] if length > 64
             else [(heads.name, length)])
        assert "L4_CKSUM_GOOD" in mbuf.flags


@pytest.mark.both_drivers
def test_three_parts_with_offsets(agent):
    pools = [agent.new_pool(size=511) for _ in range(3)]
    cable = split_cable(agent, zip(pools, (14, 28, 1600), (2, 64, 128)))
    frames = list(series(3, 300)) * 50
    mbufs = cable.send(frames)
    assert data_of(mbufs) == frames
    for mbuf in mbufs:
        assert (mbuf.segments, mbuf.headrooms) == ([14, 28, 258], [128 + 2, 64, 128])
        assert mbuf.pools == [pool.name for pool in pools]


@pytest.mark.both_drivers
def test_rest_of_a_frame_takes_whole_buffers_of_the_last_pool(agent):
    heads, bodies = agent.new_pool(size=511), agent.new_pool(size=511)
    cable = split_cable(agent, [(heads, 100, 0), (bodies, 500, 0)])
    [mbuf] = cable.send([plain(1514)])
    assert (mbuf.data, mbuf.segments) == (plain(1514), [100, 500, 914])


def test_split_into_too_many_parts_is_refused(agent):
    port = agent.open_port(0)
    port.configure(rx_queues=1, tx_queues=1, rx_offloads=SPLIT)
    parts = [{"pool": agent.pool.name, "length": 64}] * (port.info()["split_parts"] + 1)
    with pytest.raises(DpdkError, match="Invalid argument"):
        port.rx_setup(queue=0, descs=256, offloads=SPLIT, split=parts)
    port.rx_setup(queue=0, descs=256, offloads=SPLIT, split=parts[1:])


def test_split_goes_on_after_one_of_its_pools_was_empty(agent):
    heads, bodies = agent.new_pool(size=511), agent.new_pool(size=511)
    cable = split_cable(agent, [(heads, 64, 0), (bodies, 0, 0)])
    frames = list(series(50, 200))
    agent.pool_exhaust(pool=bodies.name)
    early = cable.send(frames)
    assert cable.receiver.stats()["rx_nombuf"] > 0
    agent.pool_return()
    assert data_of(early + cable.receiver.drain()) == frames
    cable.pump(frames, frames, rounds=10)


def tag_of(mbuf):
    """The tag that the mbuf says was stripped."""
    assert mbuf.flags & VLAN_FLAGS in (set(), VLAN_FLAGS)
    return mbuf.vlan_tci if "VLAN_STRIPPED" in mbuf.flags else None


@pytest.mark.feature("VLAN offload")
@pytest.mark.both_drivers
@pytest.mark.parametrize("compress", ["longest", "mixed"])
def test_strip(shared_agent, path, compress):
    """Tags change from one frame to the next, and also stay for runs that can be compressed."""
    cable = Cable(shared_agent("--compress", compress, path=path),
                  rx={"rx_offloads": ["VLAN_STRIP"]})
    cases = [(data, tci) for run in (1, 2, 19) for tci in (5, None, 0, 0xb123, 0xfff, None)
             for data in series(run)]
    mbufs = cable.send([data if tci is None else tagged(data, tci) for data, tci in cases])
    assert [(mbuf.data, tag_of(mbuf)) for mbuf in mbufs] == cases


@pytest.mark.both_drivers
def test_strip_takes_the_outer_tag_only(agent):
    cable = Cable(agent, rx={"pool": agent.new_pool(room=512),
                             "rx_offloads": ["VLAN_STRIP", "SCATTER", *RX_CHECKSUMS]})
    inner = bytes(frame("vlan/ipv4/udp", 1200))
    [mbuf] = cable.send([tagged(inner, 0x2064)])
    assert (mbuf.data, tag_of(mbuf)) == (inner, 0x2064)


def stripping_queues(cable):
    mbufs = cable.send([tagged(data, 9) for data in spread(30)])
    assert sorted(tagged(mbuf.data, 9) if tag_of(mbuf) == 9 else mbuf.data for mbuf in mbufs) == \
        sorted(tagged(data, 9) for data in spread(30))
    assert len({(mbuf.queue, tag_of(mbuf)) for mbuf in mbufs}) == 3
    return {mbuf.queue for mbuf in mbufs if tag_of(mbuf)}


@pytest.mark.both_drivers
def test_strip_is_set_up_per_queue(agent):
    cable = Cable(agent, rx={"rx_queues": 3, **SPREAD})
    cable.receiver.stop()
    cable.receiver.rx_setup(queue=1, descs=256, pool=agent.pool.name, offloads=["VLAN_STRIP"])
    cable.receiver.start()
    assert stripping_queues(cable) == {1}


@pytest.mark.feature("VLAN offload")
@pytest.mark.both_drivers
def test_strip_changes_per_queue_on_a_running_port(agent):
    cable = Cable(agent, rx={"rx_queues": 3, **SPREAD})
    port = cable.receiver
    for queue, on, expected in [(2, True, {2}), (0, True, {0, 2}), (2, False, {0})]:
        port.vlan_strip_queue(queue=queue, on=on)
        assert stripping_queues(cable) == expected
    port.stop()
    port.start()
    assert stripping_queues(cable) == {0}


@pytest.mark.both_drivers
def test_packets_that_wait_while_strip_changes_are_described_truly(agent):
    cable = Cable(agent)
    data = plain(64)
    for on in True, False:
        assert cable.sender.tx_burst([tagged(data, 9)]) == 1
        agent.step()
        cable.receiver.vlan_strip_queue(queue=0, on=on)
    assert [(mbuf.data, tag_of(mbuf)) for mbuf in cable.receiver.drain()] == \
        [(tagged(data, 9), None), (data, 9)]


@pytest.mark.feature("Timestamp offload")
@pytest.mark.both_drivers
def test_timestamp_is_the_clock_at_arrival(shared_agent, path):
    cable = Cable(shared_agent(path=path), rx={"rx_offloads": ["TIMESTAMP"]})
    port = cable.receiver
    readings = [port.read_clock()["clock"]]
    for _ in range(3):
        assert cable.sender.tx_burst(series(20)) == 20
        cable.agent.step()
        readings.append(port.read_clock()["clock"])
    stamps = [mbuf.timestamp for mbuf in port.drain()]
    assert len(stamps) == 60 and stamps == sorted(stamps) and len(set(readings)) == 4
    for index, stamp in enumerate(stamps):
        assert readings[index // 20] <= stamp <= readings[index // 20 + 1]


def test_timestamps_are_per_queue_and_survive_scatter(agent):
    cable = Cable(agent, rx={"rx_queues": 2, **SPREAD})
    cable.receiver.stop()
    cable.receiver.rx_setup(queue=1, descs=256, pool=agent.new_pool(room=512).name,
                            offloads=["TIMESTAMP", "SCATTER"])
    cable.receiver.start()
    assert {(mbuf.queue, mbuf.timestamp is not None) for mbuf in cable.send(spread(30))} == \
        {(0, False), (1, True)}


def test_clock_that_the_kernel_refuses_is_not_supported(shared_agent):
    port = shared_agent("--refuse", "clock").open_port(0)
    with pytest.raises(DpdkError, match="not supported"):
        port.read_clock()
