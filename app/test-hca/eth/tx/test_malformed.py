# SPDX-License-Identifier: BSD-3-Clause
"""Mbufs that contradict themselves, and the limits that a port advertises."""

import errno
import re

import pytest

from harness.agent import DpdkError
from harness.frames import frame, offloaded, plain, segmented, series
from harness.port import Cable, Packet, data_of

pytestmark = pytest.mark.both_modes

SMALL, LARGE = frame("ipv4/tcp", 100), frame("ipv4/tcp", 3000)
MALFORMED = {
    "no data": Packet(b""),
    "no data in a chain": Packet(b"", cuts=[0, 0]),
    "empty first segment": Packet(SMALL, cuts=[0]),
    "empty middle segment": Packet(SMALL, cuts=[50, 50]),
    "empty last segment": Packet(SMALL, cuts=[100]),
    "pkt_len 0": Packet(SMALL, pkt_len=0),
    "pkt_len too short": Packet(SMALL, cuts=[50], pkt_len=60),
    "pkt_len too long": Packet(SMALL, pkt_len=1000),
    "pkt_len of gigabytes": Packet(SMALL, cuts=[50], pkt_len=2**31 - 1),
    "nb_segs 0": Packet(SMALL, nb_segs=0),
    "nb_segs too low": Packet(SMALL, cuts=[30, 60], nb_segs=2),
    "nb_segs 1 on a chain": Packet(SMALL, cuts=[60], nb_segs=1),
    "nb_segs too high": Packet(SMALL, cuts=[50], nb_segs=5),
    "nb_segs 65535": Packet(SMALL, nb_segs=65535),
    "checksum, headers past the end": offloaded(SMALL, l2_len=127, l3_len=511),
    "TSO, pkt_len too long": offloaded(LARGE, mss=1000, pkt_len=60000),
    "TSO, pkt_len too short": offloaded(LARGE, mss=1000, pkt_len=10),
    "TSO, longest header lengths": offloaded(LARGE, mss=100, l2_len=127, l3_len=511, l4_len=255),
    "TSO, no TCP header": offloaded(LARGE, mss=1000, l4_len=0),
    "TSO, no IP header": offloaded(LARGE, mss=1000, l3_len=0),
    "TSO, MSS 0": offloaded(LARGE, mss=0),
    "TSO, MSS 65535": offloaded(LARGE, mss=65535),
}


def test_prepare_refuses_malformed_mbufs(shared_agent, model):
    port = Cable(shared_agent(model=model)).sender
    replies = {case: port.tx_prepare(queue=0, packets=port.recipes([SMALL, bad, SMALL]))
               for case, bad in MALFORMED.items()}
    assert {case: (reply["accepted"], reply["errno"]) for case, reply in replies.items()} == \
        dict.fromkeys(MALFORMED, (1, errno.EINVAL))


@pytest.mark.parametrize("case", MALFORMED)
def test_burst_sends_or_counts_a_malformed_mbuf(cable, case):
    """The adapter sees no bad WQE, and the fixture's audit finds every segment freed once."""
    good, bad = list(series(20)), MALFORMED[case]
    arrived = data_of(cable.send([bad, *good[:9], bad, bad, *good[9:], bad]))
    assert [data for data in arrived if data in good] == good
    errors = cable.sender.stats()["oerrors"]
    assert errors == (4 if arrived == good else 0)
    cable.pump(good, good, rounds=15)
    assert cable.sender.xstats()["tx_queue_recoveries"] == 0


@pytest.mark.parametrize("devargs", ["", "inline_min=192"])
@pytest.mark.parametrize("tso", [False, True], ids=["plain", "TSO"])
def test_longest_chain_passes_and_one_segment_more_is_refused(each_agent, devargs, tso):
    cable = Cable(each_agent, tx_devargs=devargs)
    limit = cable.sender.info()["tx_descs"]["segments" if tso else "mtu_segments"]

    def chain(segments):
        """The first segment is longer than any inline header, so each needs a pointer."""
        whole = frame("ipv4/tcp", 200 + 20 * segments)
        packet = offloaded(whole, mss=500 if tso else None, vlan=3, cuts=range(220, len(whole), 20))
        return packet, segmented(whole, 500 if tso else len(whole), vlan=3)

    (longest, frames), (too_long, _) = chain(limit), chain(limit + 1)
    reply = cable.sender.tx_prepare(queue=0, packets=cable.sender.recipes([longest, too_long]))
    assert (reply["accepted"], reply["errno"]) == (1, errno.EINVAL)
    cable.pump([longest, too_long], frames, rounds=20)
    assert cable.sender.stats()["oerrors"] == 20


def test_longest_rx_chain_and_one_byte_more(new_agent):
    agent = new_agent()
    sender, receiver = agent.open_port(0), agent.open_port(1)
    limit = receiver.info()["rx_descs"]["segments"]
    # Only the first buffer has headroom, and the MTU leaves out a header and a tag.
    pool, longest = agent.new_pool(room=128), 128 + (limit - 1) * 256
    scatter = {"rx_offloads": ["SCATTER"], "mtu": longest - 18}
    sender.bring_up(tx_offloads=["MULTI_SEGS"], **scatter)
    data = bytes(frame("vlan/ipv4/udp", longest))
    [mbuf] = sender.send_to(receiver.bring_up(pool=pool, **scatter), [data])
    assert (mbuf.data, len(mbuf.segments)) == (data, limit)
    receiver.stop()
    with pytest.raises(DpdkError, match="Invalid argument"):
        receiver.setup(pool=pool, **{**scatter, "mtu": longest - 17})


def test_refusal_of_small_buffers_names_the_mtu_that_fits(new_agent):
    agent = new_agent()
    port = agent.open_port(1)
    with pytest.raises(DpdkError, match="Invalid argument"):
        port.setup(mtu=2040)
    fits = int(re.findall(r"allow an MTU of (\d+)", agent.process.stderr)[-1])
    with pytest.raises(DpdkError, match="Invalid argument"):
        port.setup(mtu=fits + 1)
    frames = [plain(fits + 14)]
    agent.open_port(0).bring_up(mtu=fits).pump(port.bring_up(mtu=fits), frames, frames, 1)
