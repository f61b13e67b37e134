# SPDX-License-Identifier: BSD-3-Clause
"""Rings and doorbell records lie in DPDK's memory, on the queue's socket."""

import re
from pathlib import Path

import pytest

from harness import trace
from harness.frames import series
from harness.memory import need_hugepages
from harness.port import Cable


def ring_addresses(agent):
    """The ends of every ring and its record, as the adapter was told them."""
    rings = trace.rings(agent.process.stderr)
    assert {ring.kind for ring in rings} == {"SQ", "RQ", "CQ"}
    return [address for ring in rings
            for address in (ring.address, ring.address + ring.size - 1, ring.record)]


def page_kilobytes(pid, address):
    for start, end, size in re.findall(r"^(\w+)-(\w+) .*?^KernelPageSize: +(\d+)",
                                       Path(f"/proc/{pid}/smaps").read_text(), re.M | re.S):
        if int(start, 16) <= address < int(end, 16):
            return int(size)
    raise LookupError(f"{address:#x} is not mapped")


@pytest.mark.may_skip("hugepages")
@pytest.mark.parametrize("options", [[], ["--refuse", "ioctl,td"]], ids=["all services", "refused"])
def test_rings_lie_in_hugepages(new_agent, options):
    hugepage = need_hugepages() >> 10
    agent = new_agent(options=["--trace", *options], hugepages=True)
    Cable(agent).check(series(40), series(40))
    pid = agent.host()["pid"]
    assert min(page_kilobytes(pid, address) for address in ring_addresses(agent)) >= hugepage


@pytest.mark.may_skip("hugepages")
def test_pool_made_after_the_start_can_be_sent_from(new_agent):
    """With hugepages DPDK's heap grows, so this pool lies in memory that is newer than the port."""
    need_hugepages()
    agent = new_agent(hugepages=True)
    cable = Cable(agent)
    agent.pool = agent.new_pool()
    cable.pump(series(61), series(61), rounds=10)


def test_rings_lie_on_the_socket_of_their_queue(new_agent):
    size = 4 << 20
    agent = new_agent(options=["--trace"])
    heap = agent.heap_create(name="other socket", size=size)
    near, far = agent.open_port(0), agent.open_port(1)
    near.bring_up(socket=0)
    far.bring_up(socket=heap["socket"])
    near.pump(far, series(40), series(40), rounds=1)
    far.pump(near, series(40), series(40), rounds=1)

    def on_heap(address):
        return heap["address"] <= address < heap["address"] + size

    # The probe may make queues of its own, for which no socket was asked.
    rings = [ring for ring in trace.rings(agent.process.stderr) if ring.entries >= 256]
    assert {(ring.port, ring.kind, on_heap(ring.address), on_heap(ring.record))
            for ring in rings} == {(port, kind, port == 1, port == 1)
                                   for port in (0, 1) for kind in ("SQ", "RQ", "CQ")}
