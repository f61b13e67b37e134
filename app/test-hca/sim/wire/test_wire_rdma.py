# SPDX-License-Identifier: BSD-3-Clause
"""GIDs, neighbours and the rest that RDMA needs of the wire, by wire_rdma_scenarios.py."""

import pytest

from harness.wire import drops, numbers, scenarios

FAR_MAC = "02:00:00:00:00:77"


@pytest.fixture
def scenario(sim):
    return scenarios(sim, "wire_rdma_scenarios.py")


@pytest.mark.parametrize("options", [[], ["--refuse", "ioctl"]])
def test_gids_follow_the_netdev(scenario, options):
    scenario("gids_follow_the_netdev", options=options)


def test_an_address_waits_for_room_in_a_full_gid_table(scenario):
    assert scenario("full_gid_table").stderr.count("the GID table of port 0 is full") == 1


def test_ibv_devinfo_lists_a_new_address(sim):
    script = "ip address add 192.0.2.1/24 dev hca1 && ibv_devinfo -v -d mlx5_1"
    assert "GID[  1]:\t\t::ffff:192.0.2.1, RoCE v2" in sim.run(["sh", "-c", script]).stdout


@pytest.mark.parametrize("name", ["resolving_without_the_link", "rdma_numbers", "passing_rdma_on"])
def test_calls_of_the_wire(scenario, name):
    scenario(name)


@pytest.mark.parametrize("addresses, expected", [
    (["192.0.2.2", "2001:db8::2"], [FAR_MAC, FAR_MAC]),
    (["203.0.113.1", "2001:db8:1::1"], [FAR_MAC, FAR_MAC]),
    (["192.0.2.99", "2001:db8::2"], ["ETIMEDOUT", FAR_MAC]),
], ids=["on the link", "through a gateway", "absent"])
def test_the_kernel_resolves_neighbours(scenario, addresses, expected):
    result = scenario("resolving_neighbours", *addresses, options=["--wire", "tap"])
    assert result.stdout.split() == expected


def test_looping_back_needs_no_cable(scenario, tmp_path):
    pcap = tmp_path / "wire.pcap"
    result = scenario("looping_back", options=["--pcap", pcap, "--fault", "lose,count=0"])
    assert numbers(pcap) == list(range(int(result.stdout)))
    assert drops(result) == []


@pytest.mark.parametrize("options, shown", [
    ([], [2, 4, 6, 8, 10, 12, 14, 16]),
    (["--hostile"], [*range(2**32 - 14, 2**32, 2), 0]),
    (["--refuse", "hw_counters"], []),
])
def test_rdma_counters_sum_over_processes(scenario, options, shown):
    assert list(map(int, scenario("rdma_counters", options=options).stdout.split())) == shown
