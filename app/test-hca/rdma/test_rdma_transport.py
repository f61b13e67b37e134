# SPDX-License-Identifier: BSD-3-Clause
"""The RDMA transports from end to end: between two models, or with --softroce against Linux.

The near end is a verbs program or the driver, and the far end always a verbs program.
"""

import dataclasses
import random
import sys

import pytest

from harness.rdma import (ALL_RIGHTS, NETWORK_HEADER, QKEY, VERBS_PEER, Request, VerbsEndpoint,
                          connect, failure_of, message, pair, pattern, run, statuses)

MTU = 1024
# Empty, padded, one packet exactly, one byte more, and beyond the window of 256 packets.
LENGTHS = [0, 1, 61, MTU, MTU + 1, 5 * MTU + 3, 300 * MTU]
IMMEDIATE = 0xfedcba98
GUARD = 64

both_ip_versions = pytest.mark.parametrize("ip", [6, 4], ids=["ipv6", "ipv4"])
both_window_types = pytest.mark.parametrize("kind", [1, 2], ids=["type1", "type2"])


def pieces(buffer, *lengths):
    """Slices with gaps between them, in falling order of address."""
    stops = [buffer.length - sum(lengths[:index]) - 7 * index for index in range(len(lengths))]
    return [buffer[stop - length:stop] for stop, length in zip(stops, lengths)]


def joined(buffers):
    return b"".join(buffer.read() for buffer in buffers)


def word(value):
    return value.to_bytes(8, sys.byteorder)


def guarded(data):
    return bytes(GUARD) + data + bytes(GUARD)


@both_ip_versions
def test_send(ends, ip):
    a, b = pair(ends, ip=ip, depth=len(LENGTHS), longest=max(LENGTHS))
    b.post_receives(len(LENGTHS), max(LENGTHS))
    run(a, *(Request("send", message(ends[0], seed, length))
             for seed, length in enumerate(LENGTHS)))
    for seed, (length, got) in enumerate(zip(LENGTHS, b.messages(len(LENGTHS)))):
        assert (got.index, got.status, got.length, got.immediate) == (seed, "ok", length, None)
        assert got.data == pattern(seed, length)
    assert a.is_idle() and b.is_idle()


@both_ip_versions
def test_write(ends, ip):
    a, b = pair(ends, ip=ip)
    for seed, length in enumerate(LENGTHS):
        target = ends[1].buffer(length + 2 * GUARD, ["write"])
        run(a, Request("write", message(ends[0], seed, length), target[GUARD:]))
        assert target.holds(guarded(pattern(seed, length))), length
    assert b.is_idle()


@both_ip_versions
def test_read(ends, ip):
    a, b = pair(ends, ip=ip)
    source = ends[1].buffer(max(LENGTHS) + 3, ["read"]).fill(1)
    for length in filter(None, LENGTHS):
        target = ends[0].buffer(length + 2 * GUARD)
        done, = run(a, Request("read", [target[GUARD:-GUARD]], source[3:]))
        assert done.length in (length, None)  # the driver gives only the id and the status
        assert target.holds(guarded(pattern(1, length + 3)[3:])), length
    assert b.is_idle()


@pytest.mark.parametrize("operation", ["write", "read"])
def test_an_empty_transfer_needs_no_key(ends, operation):
    a, _ = pair(ends)
    nowhere = dataclasses.replace(ends[1].buffer(1), address=0, rkey=0)
    run(a, Request(operation, [], nowhere), Request(operation, [], nowhere))


@pytest.mark.parametrize("mtu", [256, 1024])
def test_gather_and_scatter(ends, mtu):
    a, b = pair(ends, mtu=mtu)
    gathered = pieces(ends[0].buffer(4000).fill(1), 1, 1500, 23, 1000)
    data = joined(gathered)
    scattered = pieces(ends[0].buffer(4000), 1025, 2, 1490, 7)
    remote = ends[1].buffer(len(data), ["write", "read"])
    b.post_scattered([pieces(ends[1].buffer(4000), 700, 3, 1024, 1000)])
    run(a, Request("send", gathered), Request("write", gathered, remote),
        Request("read", scattered, remote))
    assert b.messages(1)[0].data == remote.read() == joined(scattered) == data


@pytest.mark.parametrize("transport", ["rc", "uc"])
def test_immediates(ends, transport):
    a, b = pair(ends, transport)
    b.post_receives(6, 3 * MTU)
    for seed, length in enumerate([0, 10, 2 * MTU + 10]):
        data, target = message(ends[0], seed, length), ends[1].buffer(length + 2 * GUARD, ["write"])
        run(a, Request("send", data, immediate=IMMEDIATE + seed),
            Request("write", data, target[GUARD:], immediate=seed))
        assert [(got.operation, got.length, got.immediate, got.data) for got in b.messages(2)] == [
            ("send", length, IMMEDIATE + seed, pattern(seed, length)),
            ("write", length, seed, None)]
        assert target.holds(guarded(pattern(seed, length)))


def test_inline_data_is_copied_when_it_is_posted(ends):
    a, b = pair(ends)
    data = pieces(ends[0].buffer(200).fill(1), 45, 60)
    expected, target = joined(data), ends[1].buffer(105, ["write"])
    # Without a receive, both must be sent again later.
    a.post([Request("send", data, inline=True), Request("write", data, target, inline=True)])
    for piece in data:
        piece.fill(2)
    b.post_receives(1, 200)
    assert statuses(a.completions(2)) == ["ok", "ok"]
    assert b.messages(1)[0].data == target.read() == expected


def test_only_signalled_requests_complete(ends):
    a, b = pair(ends)
    b.post_receives(8, 8)
    a.post([Request("send", immediate=index, signalled=index % 4 == 3) for index in range(8)])
    assert [done.index for done in a.completions(2)] == [3, 7]
    assert [got.immediate for got in b.messages(8)] == list(range(8))
    assert a.is_idle()


def test_only_a_solicited_message_wakes(ends):
    a, b = pair(ends)
    b.post_receives(2, 2 * MTU)
    b.wake_on_solicited()
    data = message(ends[0], 1, 2 * MTU)
    run(a, Request("send", data))
    assert statuses(b.messages(1)) == ["ok"] and not ends[1].is_woken(wait=False)
    run(a, Request("send", data, solicited=True))
    assert ends[1].is_woken(wait=True)


def test_a_fenced_send_carries_what_the_read_before_it_fetched(ends):
    length = 20 * MTU
    a, b = pair(ends, longest=length)
    relay = ends[0].buffer(length)
    b.post_receives(1, length)
    run(a, Request("read", [relay], ends[1].buffer(length, ["read"]).fill(1)),
        Request("send", [relay], fence=True))
    assert b.messages(1)[0].data == pattern(1, length)


@both_ip_versions
def test_atomics(ends, ip):
    a, _ = pair(ends, ip=ip)
    first, second = 0x0123456789abcdef, 0xfffffffe_ffffffff
    memory = ends[1].buffer(8 + 2 * GUARD, ["atomic"]).write(guarded(word(first)))
    cell, results = memory[GUARD:], ends[0].buffer(32)
    run(a, Request("compare_swap", [results[0:8]], cell, compare=first + 1, value=5),
        Request("compare_swap", [results[8:16]], cell, compare=first, value=second),
        Request("fetch_add", [results[16:24]], cell, value=1),
        Request("fetch_add", [results[24:32]], cell, value=(1 << 32) + 7))
    assert results.read() == word(first) + word(first) + word(second) + word(second + 1)
    assert memory.read() == guarded(word(7))


@both_ip_versions
def test_uc(ends, ip):
    a, b = pair(ends, "uc", ip=ip, psn=0xfffffd)
    data, target = message(ends[0], 1, 5000), ends[1].buffer(5000, ["write"])
    b.post_receives(1, 5000)
    run(a, Request("write", data, target), Request("send", data))
    assert b.messages(1)[0].data == target.read() == pattern(1, 5000)


@both_ip_versions
def test_ud(ends, ip):
    a, b = pair(ends, "ud", ip=ip)
    lengths = [0, 61, MTU]
    b.post_receives(len(lengths), NETWORK_HEADER + MTU)
    run(a, Request("send", message(ends[0], 9, 30), to=b.record, qkey=QKEY + 1),
        *(Request("send", message(ends[0], 1, length), to=b.record, immediate=length or None)
          for length in lengths))
    for length, got in zip(lengths, b.messages(len(lengths))):
        header, payload = got.data[:NETWORK_HEADER], got.data[NETWORK_HEADER:]
        assert (payload, got.immediate) == (pattern(1, length), length or None)
        assert got.source_qpn == a.record.qpn
        size = 4 if ip == 4 else 16
        assert header.endswith(a.record.gid.packed[-size:] + b.record.gid.packed[-size:])


def test_queues_share_receives(ends):
    shared = ends[1].shared_receiver(depth=8)
    senders = [connect(ends[0].queue("rc"), ends[1].queue("rc", shared=shared))[0]
               for _ in range(2)]
    for lap in range(4):
        shared.post_receives(6, 3000)
        for seed in range(6):
            run(senders[seed % 2], Request("send", message(ends[0], lap + seed, 3000)))
        assert [got.data for got in shared.messages(6)] == \
            [pattern(lap + seed, 3000) for seed in range(6)]


def test_xrc_reaches_the_receiver_that_it_names(ends):
    receivers = [ends[1].shared_receiver(xrc=True) for _ in range(2)]
    a, _ = connect(ends[0].queue("xrc_send"), ends[1].queue("xrc_target"))
    for seed, receiver in enumerate(receivers):
        receiver.post_receives(1, 3000)
        run(a, Request("send", message(ends[0], seed, 3000), srqn=receiver.number))
    assert [each.messages(1)[0].data for each in receivers] == [pattern(0, 3000), pattern(1, 3000)]


def test_xrc_writes_reads_and_adds(ends):
    srqn = ends[1].shared_receiver(xrc=True).number
    a, _ = connect(ends[0].queue("xrc_send"), ends[1].queue("xrc_target"))
    remote, back, old = ends[1].buffer(3008, ALL_RIGHTS), ends[0].buffer(3008), ends[0].buffer(8)
    run(a, Request("write", message(ends[0], 1, 3000), remote[8:], srqn=srqn),
        Request("fetch_add", [old.fill(1)], remote, value=5, srqn=srqn),
        Request("read", [back], remote, srqn=srqn))
    assert (old.read(), back.read()) == (word(0), word(5) + pattern(1, 3000))


def bound_window(queue, kind, rights):
    """Returns memory that the peer can reach only through a window, and that window."""
    memory = queue.endpoint.buffer(2 * MTU + 2 * GUARD, ["bind"])
    window = queue.bind(queue.endpoint.window(kind), memory[GUARD:-GUARD], rights)
    assert [(done.status, done.operation) for done in queue.completions(1)] == [("ok", "bind")]
    return memory, window


@both_window_types
def test_a_window_grants_its_own_rights(ends, kind):
    a, b = pair(ends)
    memory, window = bound_window(b, kind, ["write", "read"])
    data, back = message(ends[0], 1, window.length), ends[0].buffer(window.length)
    run(a, Request("write", data, window), Request("read", [back], window))
    assert back.read() == pattern(1, window.length)
    assert failure_of(a, Request("fetch_add", [back[:8]], window, value=1)) == "remote access"
    assert memory.read() == guarded(pattern(1, window.length))


@both_window_types
def test_a_window_ends_where_it_was_bound(ends, kind):
    a, b = pair(ends)
    memory, window = bound_window(b, kind, ["write"])
    assert failure_of(a, Request("write", message(ends[0], 1, 2), window[-1:])) == "remote access"
    assert memory.read() == bytes(memory.length)


def test_the_receiver_learns_which_key_was_invalidated(ends):
    a, b = pair(ends)
    _, window = bound_window(b, 2, ["write"])
    b.post_receives(1, 8)
    run(a, Request("send", invalidate=window.rkey))
    assert [(got.invalidated, got.immediate) for got in b.messages(1)] == [(window.rkey, None)]


@pytest.mark.parametrize("by", ["peer", "owner"])
def test_invalidation_closes_a_window(ends, by):
    a, b = pair(ends)
    memory, window = bound_window(b, 2, ["write"])
    run(a, Request("write", message(ends[0], 1, window.length), window))
    if by == "peer":
        b.post_receives(1, 2000)
        run(a, Request("send", message(ends[0], 2, 2000), invalidate=window.rkey))
        assert b.messages(1)[0].data == pattern(2, 2000)
    else:
        run(b, Request("invalidate", invalidate=window.rkey))
    assert failure_of(a, Request("write", message(ends[0], 3, 8), window)) == "remote access"
    assert memory.read() == guarded(pattern(1, window.length))


@pytest.mark.parametrize("operation", ["send", "write"])
def test_a_message_waits_for_its_receive(ends, operation):
    a, b = pair(ends)
    target = ends[1].buffer(3000, ["write"])
    a.post([Request(operation, message(ends[0], 1, 3000), target, immediate=IMMEDIATE)])
    # The cable keeps order, so once this has come back the receiver has refused the message.
    run(pair(ends)[0], Request("write", message(ends[0], 1, 1), target))
    assert a.is_idle()
    b.post_receives(2, 3000)
    assert statuses(a.completions(1)) == ["ok"]
    got, = b.messages(1)
    assert (got.immediate, got.data or target.read()) == (IMMEDIATE, pattern(1, 3000))
    assert b.is_idle()


def test_rnr_retries_run_out(ends):
    a, _ = pair(ends, rnr_retry=2)
    a.post([Request("send"), Request("send", signalled=False), Request("send")])
    assert statuses(a.completions(3)) == ["RNR retries spent", "flushed", "flushed"]


def test_retries_run_out_on_a_dead_cable(link, ends):
    # Soft-RoCE takes 7 retries for endless.
    a, _ = pair(ends, timeout=10, retries=3)
    a.post_receives(1, 8)
    link.fault("lose,count=0")
    a.post([Request("send"), Request("send")])
    assert statuses(a.completions(2)) == ["retries spent", "flushed"]
    a.expect_flush()


@pytest.mark.parametrize("flaw", ["right", "key", "range"])
@pytest.mark.parametrize("operation, right", [("write", "write"), ("read", "read"),
                                              ("fetch_add", "atomic")], ids=ALL_RIGHTS)
def test_remote_access_is_refused(ends, operation, right, flaw):
    a, _ = pair(ends)
    memory = ends[1].buffer(60, set(ALL_RIGHTS) - {right if flaw == "right" else None}).fill(1)
    local = ends[0].buffer(8).fill(2)
    remote = {"right": memory, "key": dataclasses.replace(memory, rkey=memory.rkey ^ 1),
              "range": memory[56:]}[flaw]
    a.post([Request(operation, [local], remote, value=1), Request("write", [local], memory)])
    assert statuses(a.completions(2)) == ["remote access", "flushed"]
    assert (memory.read(), local.read()) == (pattern(1, 60), pattern(2, 8))


def test_the_responder_hears_of_a_refused_access(ends):
    a, b = pair(ends)
    assert failure_of(a, Request("write", message(ends[0], 1, 8), ends[1].buffer(8))) == \
        "remote access"
    assert b.failure() == "access error"
    b.post_receives(1, 8)
    b.expect_flush()


def test_a_misaligned_atomic_is_invalid(ends):
    a, _ = pair(ends)
    memory = ends[1].buffer(16, ["atomic"])
    request = Request("fetch_add", [ends[0].buffer(8)], memory[4:], value=1)
    assert failure_of(a, request) == "remote invalid request"
    assert memory.read() == bytes(16)


def test_a_message_longer_than_its_receive_fails_at_both_ends(ends):
    a, b = pair(ends, longest=100)
    memory = ends[1].buffer(200)
    b.post_scattered([[memory[:100]]])
    assert failure_of(a, Request("send", message(ends[0], 1, 101))) == "remote invalid request"
    assert statuses(b.messages(1)) == ["length"]
    assert memory[100:].read() == bytes(100)


class Mixture:
    """All four RC operations on one queue, in a seeded order, each with memory of its own."""

    SLOT = 6 * MTU

    def __init__(self, queue, peer, count, seed):
        self.queue, self.peer = queue, peer
        dice = random.Random(seed)
        operations = ["send", "write", "read", "fetch_add"] * (count // 4)
        dice.shuffle(operations)
        self.local = queue.endpoint.buffer(count * self.SLOT).fill(1)
        self.remote = peer.endpoint.buffer(count * self.SLOT, ALL_RIGHTS).fill(2)
        self.counter = peer.endpoint.buffer(8, ["atomic"])
        self.requests = []
        for index, operation in enumerate(operations):
            start = index * self.SLOT
            if operation == "fetch_add":
                request = Request(operation, [self.local[start:start + 8]], self.counter, value=1)
            else:
                part = slice(start, start + dice.randint(1, self.SLOT))
                request = Request(operation, [self.local[part]], self.remote[part],
                                  immediate=None if operation == "read" else index)
            self.requests.append(request)
        # One more than is needed, so that a message that arrived twice would show.
        peer.post_receives(count // 2 + 1, self.SLOT)

    def post(self):
        self.queue.post(self.requests)

    def check(self):
        assert [(done.index, done.status, done.operation)
                for done in self.queue.completions(len(self.requests))] == \
            [(index, "ok", request.operation) for index, request in enumerate(self.requests)]
        local, remote = (bytearray(pattern(seed, self.local.length)) for seed in (1, 2))
        messages, additions = [], 0
        for index, request in enumerate(self.requests):
            part = slice(index * self.SLOT, index * self.SLOT + request.data[0].length)
            if request.operation == "send":
                messages.append((index, local[part]))
            elif request.operation == "write":
                messages.append((index, None))
                remote[part] = local[part]
            elif request.operation == "read":
                local[part] = remote[part]
            else:
                local[part] = word(additions)
                additions += 1
        assert [(got.immediate, got.data) for got in self.peer.messages(len(messages))] == messages
        assert self.counter.read() == word(additions)
        assert self.local.holds(local) and self.remote.holds(remote)


@pytest.mark.parametrize("before_wrap", [1, 2, 9, 40])
def test_the_psn_wraps(ends, before_wrap):
    a, b = pair(ends, psn=(1 << 24) - before_wrap)
    mixture = Mixture(a, b, 32, seed=before_wrap)
    mixture.post()
    mixture.check()
    assert a.is_idle() and b.is_idle()


def test_lockstep_within_one_port(sim, build):
    end = VerbsEndpoint(sim.spawn([build.file(VERBS_PEER), "mlx5_0", "--lockstep"], ["--lockstep"]))
    mixture = Mixture(*pair((end, end)), 32, seed=1)
    mixture.post()
    mixture.check()
    end.quit()


COUNTERS = {"lose": "cable_lost", "duplicate": "cable_duplicated", "reorder": "cable_reordered",
            "garble": "cable_garbled"}
# For each fault, one frame in how many it strikes.
CABLES = {"lose": {"lose": 20}, "duplicate": {"duplicate": 20}, "reorder": {"reorder": 20},
          "garble": {"garble": 20}, "all": dict.fromkeys(COUNTERS, 50)}


def cross_a_bad_cable(link, faults, mixtures):
    before = {kind: link.count(COUNTERS[kind]) for kind in faults}
    for kind, rate in faults.items():
        link.fault(f"{kind},rate={rate},count=0")
    for mixture in mixtures:
        mixture.post()
    for mixture in mixtures:
        mixture.check()
    assert all(mixture.queue.is_idle() and mixture.peer.is_idle() for mixture in mixtures)
    struck = {kind: link.count(COUNTERS[kind]) - before[kind] for kind in faults}
    print("frames struck:", struck)
    assert all(struck.values())


def lossy_pair(ends, **settings):
    # A timeout of 16 is 268 ms, and a request fails after eight of them.
    return pair(ends, timeout=16, depth=256, psn=(1 << 24) - 200, **settings)


@pytest.mark.parametrize("cable", CABLES)
def test_everything_happens_once_on_a_bad_cable(link, ends, cable):
    a, b = lossy_pair(ends)
    cross_a_bad_cable(link, CABLES[cable], [Mixture(a, b, 200, seed=1)])


def test_both_ends_request_at_once_under_loss(link):
    a, b = lossy_pair((link.near, link.far), ip=4)
    mixtures = [Mixture(a, b, 200, seed=2), Mixture(b, a, 200, seed=3)]
    cross_a_bad_cable(link, CABLES["lose"], mixtures)
