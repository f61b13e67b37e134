# SPDX-License-Identifier: BSD-3-Clause
"""RDMA has lkeys of its own, because Ethernet's let the bus reorder what the adapter writes."""

from harness.memory import PAGE, regions, registered
from harness.rdma_driver import DriverEndpoint


def test_rdma_registers_heap_and_maps_with_strict_ordering(sim):
    near = DriverEndpoint(sim, ["--trace"])
    near.reset()
    port = near.near_port
    port.bring_up()
    port.dma_map(**registered(near, 3 * PAGE))
    ethernet = regions(near)
    assert not any(region.bindable for region in ethernet)

    queue = near.queue("ud")
    rdma = [region for region in regions(near) if region.bindable]
    assert not any(region.relaxed for region in rdma)
    assert sorted(region.size for region in rdma) == sorted(region.size for region in ethernet)
    queue.destroy()
    assert regions(near) == ethernet
