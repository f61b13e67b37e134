# SPDX-License-Identifier: BSD-3-Clause
"""What only the driver can post, with a peer that is a plain verbs program all the same."""

import dataclasses

import pytest

from harness.port import Packet
from harness.rdma import Request, failure_of, message, pair, pattern, run, statuses


@pytest.fixture
def near():
    return "driver"


def test_inline_bytes_an_mbuf_and_buffers_make_one_message(link):
    queue, peer = pair((link.near, link.far))
    data, target = pattern(1, 6000), link.far.buffer(6000, ["write"])
    tail = link.near.buffer(1000).write(data[5000:])
    peer.post_receives(1, 6000)
    queue.post([Request("write", [tail[:1], tail[1:]], target), Request("send", [tail])],
               inline=data[:45].hex(), mbuf=Packet(data[45:5000], [7]).recipe(link.near.pool))
    assert statuses(queue.completions(2)) == ["ok", "ok"]
    assert peer.messages(1)[0].data == target.read() == data
    assert link.near.pool.in_use() == 0


def test_a_read_ends_the_window_that_it_filled(link):
    queue, peer = pair((link.near, link.far))
    memory = link.near.buffer(3000)
    window = queue.bind(link.near.window(2), memory, ["local_write", "read"])
    assert statuses(queue.completions(1)) == ["ok"]
    probe = Request("read", [link.far.buffer(8)], window)
    run(peer, probe)
    run(queue, Request("read", [dataclasses.replace(window, lkey=window.rkey)],
                       link.far.buffer(3000, ["read"]).fill(1), invalidate=window.rkey))
    assert memory.holds(pattern(1, 3000))
    assert failure_of(peer, probe) == "remote access"


def test_a_verbs_peer_uses_a_list_and_ends_it(link):
    peer, queue = pair((link.far, link.near))
    memory = link.near.buffer(4000)
    parts = [memory[3000:3900], memory[10:11], memory[100:1300]]
    key = queue.bind_list(link.near.window("list"), parts, ["write"])
    assert statuses(queue.completions(1)) == ["ok"]
    window, data = dataclasses.replace(memory, address=0, rkey=key), message(link.far, 1, 2101)
    queue.post_receives(1, 8)
    run(peer, Request("write", data, window), Request("send", invalidate=key, solicited=True))
    assert [(got.invalidated, got.solicited) for got in queue.messages(1)] == [(key, True)]
    assert b"".join(part.read() for part in parts) == pattern(1, 2101)
    assert failure_of(peer, Request("write", data, window)) == "remote access"
