# SPDX-License-Identifier: BSD-3-Clause
"""The driver's receive queues, fed by a verbs program: mbufs, refills and shared slots.

After each test the link checks that every mbuf is back in its pool, once.
"""

import pytest

from harness.memory import MEGABYTE, holds, registered
from harness.process import wait_until
from harness.rdma import (NETWORK_HEADER, Request, connect, failure_of, message, pattern, run,
                          statuses)

ROOM = 256
HEADROOM = 128


@pytest.fixture
def near():
    return "driver"


class Inlet:
    """A verbs sender, and the driver's receives that it reaches."""

    def __init__(self, link, kind, pool, depth, longest=0):
        settings = {"pool": pool, "depth": depth, "longest": longest}
        self.far = link.far
        if kind == "own":
            self.queue = self.receiver = link.near.queue("rc", **settings)
        else:
            self.receiver = link.near.shared_receiver(xrc=kind == "xrc", **settings)
            self.queue = (link.near.queue("xrc_target") if kind == "xrc" else
                          link.near.queue("rc", shared=self.receiver))
        self.sender = link.far.queue("xrc_send" if kind == "xrc" else "rc", depth=1024)
        connect(self.sender, self.queue)

    def request(self, operation, *args, **fields):
        return Request(operation, *args, srqn=self.receiver.number, **fields)

    def sends(self, lengths):
        """Each carries the start of pattern 1, and its length as the immediate."""
        data = self.far.buffer(max(lengths) + 1).fill(1)
        return [self.request("send", [data[:length]] if length else [], immediate=length)
                for length in lengths]

    def expect(self, lengths):
        got = self.receiver.messages(len(lengths))
        assert [(each.status, each.length, each.immediate, each.data) for each in got] == \
            [("ok", length, length, pattern(1, length)) for length in lengths]
        return got

    def carry(self, lengths):
        self.sender.post(self.sends(lengths))
        got = self.expect(lengths)
        assert set(statuses(self.sender.completions(len(lengths)))) == {"ok"}
        return got


every_kind = pytest.mark.parametrize("kind", ["own", "shared", "xrc"])
both_rings = pytest.mark.parametrize("kind", ["own", "shared"])


def small_pool(link, size=1023, **options):
    return link.near.new_pool(size=size, cache=0, room=ROOM, **options)


def cut(length, room=ROOM):
    return [min(room, length - at) for at in range(0, length, room)] or [0]


@every_kind
@pytest.mark.parametrize("longest", [ROOM, 3 * ROOM - 5, 4 * ROOM, 30 * ROOM])
def test_a_message_takes_as_many_mbufs_as_it_needs(link, kind, longest):
    pool = small_pool(link)
    inlet = Inlet(link, kind, pool, 5, longest)
    edges = [edge + step for edge in range(0, longest + 1, ROOM) for step in (-1, 0, 1)]
    lengths = [length for length in edges if 0 <= length < longest] + [longest]
    for length, got in zip(lengths, inlet.carry(lengths)):
        assert (got.mbuf.segments, set(got.mbuf.headrooms)) == (cut(length), {HEADROOM})
        assert (got.mbuf.ol_flags, got.mbuf.type, got.mbuf.refcnt) == (0, set(), 1)
        assert (got.qpn, got.source_qpn, got.sender[1]) == (inlet.queue.record.qpn, 0, 0)
    assert pool.in_use() == 5 * len(cut(longest))


@every_kind
@pytest.mark.parametrize("longest", [0, 100, 2 * ROOM + 1])
def test_one_byte_too_many_fails_the_queue_pair(link, kind, longest):
    inlet = Inlet(link, kind, small_pool(link), 4, longest)
    limit = longest or ROOM
    inlet.carry([limit])
    assert failure_of(inlet.sender, *inlet.sends([limit + 1])) == "remote invalid request"
    got, = inlet.receiver.messages(1)
    assert (got.status, got.mbuf, got.qpn) == ("length", None, inlet.queue.record.qpn)
    if kind == "own":
        inlet.receiver.expect_flush()
    else:
        assert inlet.receiver.info()["posted"] == 4


@every_kind
@pytest.mark.parametrize("longest", [ROOM, 2 * ROOM])
def test_each_message_says_what_the_peer_posted(link, kind, longest):
    inlet = Inlet(link, kind, small_pool(link), 8, longest)
    data, target = message(link.far, 1, 5000), link.near.buffer(5000, ["write"])
    for solicited in (False, True):
        run(inlet.sender, inlet.request("send", [data[0][:9]], solicited=solicited),
            inlet.request("send", immediate=0, solicited=solicited),
            inlet.request("write", data, target, immediate=0xfffffffe, solicited=solicited))
        assert [(got.operation, got.length, got.immediate, got.data, got.solicited)
                for got in inlet.receiver.messages(3)] == [
            ("send", 9, None, pattern(1, 9), solicited), ("send", 0, 0, b"", solicited),
            ("write", 5000, 0xfffffffe, None, solicited)]
    assert target.holds(pattern(1, 5000))


@every_kind
@pytest.mark.parametrize("depth", [1, 3, 8, 100])
def test_the_posted_count_falls_with_messages_and_rises_with_bursts(link, kind, depth):
    pool = small_pool(link)
    inlet = Inlet(link, kind, pool, depth)
    receiver = inlet.receiver
    for count in (1, depth, (depth + 1) // 2, depth):
        assert (receiver.info()["posted"], pool.in_use()) == (depth, depth)
        lengths = list(range(count))
        run(inlet.sender, *inlet.sends(lengths))
        assert receiver.info()["posted"] == depth - count
        inlet.expect(lengths[:1])
        assert receiver.info()["posted"] == depth - count + 1
        inlet.expect(lengths[1:])
    assert receiver.info()["no_mbuf"] == 0


@both_rings
def test_the_counters_wrap(link, kind):
    """The adapter's have 16 bits, and the driver's begin that far before their own wrap."""
    batch = 1023
    inlet = Inlet(link, kind, small_pool(link, size=2047), batch)
    ignored = [Request("send", signalled=False)] * (batch - 1) + [Request("send")]
    for _ in range((1 << 16) // batch):
        inlet.sender.post(ignored)
        assert statuses(inlet.sender.completions(1)) == ["ok"]
        assert inlet.receiver.discard(batch) == batch
    for _ in range(6):
        inlet.carry(range(ROOM))
    assert inlet.receiver.info()["posted"] == batch


@every_kind
@pytest.mark.parametrize("mbufs", [1, 3])
def test_a_dry_pool_delays_messages_and_loses_none(link, kind, mbufs):
    pool = small_pool(link)
    inlet = Inlet(link, kind, pool, 6, mbufs * ROOM)
    receiver, lengths = inlet.receiver, [mbufs * ROOM - index for index in range(20)]
    inlet.sender.post(inlet.sends(lengths))
    assert set(statuses(inlet.sender.completions(6))) == {"ok"}
    link.near.pool_exhaust(pool=pool.name)
    inlet.expect(lengths[:6])
    link.near.pool_exhaust(pool=pool.name)
    before = receiver.info()["no_mbuf"]
    # Too few for one receive, and then enough for two of the six.
    for given, posted in (mbufs - 1, 0), (mbufs + 1, 2):
        link.near.pool_return(pool=pool.name, count=given)
        assert receiver.burst(0) == []
        assert set(statuses(inlet.sender.completions(posted))) <= {"ok"}
    assert receiver.info()["no_mbuf"] == before + 2 and before > 0
    link.near.pool_return()
    inlet.expect(lengths[6:])
    assert set(statuses(inlet.sender.completions(12))) == {"ok"}
    assert receiver.is_idle() and receiver.info()["posted"] == 6


@both_rings
def test_pinned_buffers_receive(link, kind):
    areas = [registered(link.near, MEGABYTE // 256) for _ in range(4)]
    inlet = Inlet(link, kind, small_pool(link, size=40, areas=areas, pinned=True), 7, 3 * ROOM)
    got = inlet.carry([ROOM + 11 * index for index in range(40)])
    assert all(any(holds(area, each.mbuf.address) for each in got) for area in areas)


def test_shared_slots_come_back_in_any_order(link):
    """Two messages stop half way and keep their slots, while others go round the ring."""
    length = 20 * ROOM
    others = Inlet(link, "shared", small_pool(link), 7, length)
    shared, stopped = others.receiver, []
    for seed in (2, 3):
        # Without a timeout, only its next message makes the sender notice the loss.
        sender, _ = connect(link.far.queue("rc", timeout=0), link.near.queue("rc", shared=shared))
        run(sender, Request("send"))  # its ACK brings the credits for two messages at once
        assert statuses(shared.messages(1)) == ["ok"]
        lost = link.count("cable_lost")
        link.fault("lose,after=3,count=0")
        sender.post([Request("send", message(link.far, seed, length))])
        wait_until(lambda: link.count("cable_lost") >= lost + 2, "the loss of two packets in five")
        link.fault("clear")
        stopped.append((seed, sender))
        others.carry(range(length - 11, length))
    for seed, sender in reversed(stopped):
        sender.post([Request("send")])
        assert [got.data for got in shared.messages(2)] == [pattern(seed, length), b""]
        others.carry(range(length - 19, length))
    assert shared.info()["posted"] == 7


def test_queue_pairs_share_receives_under_loss(link):
    length, rounds = 5000, 30
    pool = link.near.new_pool(size=1023, cache=0)
    shared = link.near.shared_receiver(depth=7, longest=length, pool=pool)
    pairs = [connect(link.far.queue("rc", timeout=16), link.near.queue("rc", shared=shared))
             for _ in range(4)]
    link.fault("lose,rate=40,count=0")
    for seed, (sender, _) in enumerate(pairs):
        data, = message(link.far, seed, length)
        sender.post([Request("send", [data[index:]]) for index in range(rounds)])
    got = shared.messages(len(pairs) * rounds)
    for seed, (_, queue) in enumerate(pairs):
        assert [each.data for each in got if each.qpn == queue.record.qpn] == \
            [pattern(seed, length)[index:] for index in range(rounds)]
    assert shared.info()["posted"] == 7


def test_a_shared_queue_outlives_a_queue_pair_with_messages_waiting(link):
    first = Inlet(link, "shared", small_pool(link), 5)
    run(first.sender, *first.sends([1, 2, 3]))
    first.queue.destroy()
    first.expect([1, 2, 3])
    first.sender, _ = connect(link.far.queue("rc"), link.near.queue("rc", shared=first.receiver))
    first.carry(range(40))


@both_rings
def test_ud_names_its_sender_in_either_version_of_ip(link, kind):
    settings = {"pool": small_pool(link), "depth": 1, "longest": 0}
    if kind == "shared":
        settings = {"shared": link.near.shared_receiver(**settings)}
    queue = link.near.queue("ud", **settings)
    for ip in (6, 4):
        sender = link.far.queue("ud", ip=ip)
        to = queue.record._replace(gid=link.near.await_gid(ip))
        sender.connect(to)
        run(sender, Request("send", message(link.far, ip, ROOM - NETWORK_HEADER), to=to))
        got, = queue.messages(1)
        assert (got.length, got.mbuf.data) == (ROOM - NETWORK_HEADER,
                                               pattern(ip, ROOM - NETWORK_HEADER))
        assert got.sender == (sender.record.gid, sender.record.qpn)


@pytest.mark.parametrize("longest", [1024, 0], ids=["asked for", "the MTU by default"])
def test_ud_chains_hold_the_payload_alone(link, longest):
    first = ROOM - NETWORK_HEADER
    lengths = [0, 1, first, first + 1, first + ROOM, 1024]
    sender, queue = connect(link.far.queue("ud"),
                            link.near.queue("ud", pool=small_pool(link), longest=longest))
    run(sender, *(Request("send", message(link.far, 1, length), to=queue.record)
                  for length in lengths))
    for length, got in zip(lengths, queue.messages(len(lengths))):
        with_header = cut(NETWORK_HEADER + length)
        assert got.mbuf.segments == [with_header[0] - NETWORK_HEADER, *with_header[1:]]
        assert (got.length, got.mbuf.data) == (length, pattern(1, length))
