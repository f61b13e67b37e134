# SPDX-License-Identifier: BSD-3-Clause
"""Steering on the real kernel: net_hca's rules, filters and RSS, and the kernel's own tables."""

import pytest

from harness import flows
from harness.agent import DpdkError
from harness.frames import BROADCAST, ether, ipv4, payload, udp
from harness.guest import borrow_tests
from harness.port import data_of
from harness.process import wait_until

pytestmark = pytest.mark.one_driver

# Left out is what needs options of hca-sim, or tens of thousands of rules.
borrow_tests(globals(), "flow/test_flow.py", leave_out=[
    "test_marks_stay_with_their_packets", "test_count_is_refused_without_ioctl_verbs",
    "test_cost_grows_in_proportion_to_the_rules"])
borrow_tests(globals(), "flow/test_filters.py",
             leave_out=["test_vlan_filter_that_needs_too_many_rules_is_refused"])
borrow_tests(globals(), "flow/test_steering.py", only=[
    "test_rss_rule_blocks_no_narrower_rule", "test_vlan_filter_counts_its_drops"])
borrow_tests(globals(), "flow/test_flow_refusals.py",
             leave_out=["test_full_priority_is_refused_at_once",
                        "test_without_devx_the_last_priority_is_shared_with_inner_rss"])
borrow_tests(globals(), "flow/test_rss.py", only=[
    "test_published_hashes", "test_each_change_of_types_takes_effect",
    "test_innermost_level_hashes_the_innermost_headers",
    "test_table_update_steers_and_survives_a_restart"])


@pytest.mark.parametrize("suite", [["flow_specs", "a_seventh_mask_fills_up_early"],
                                   ["flow_tables"]], ids=lambda suite: suite[0])
def test_linux_steers_as_the_preload_does(guest, build, suite):
    """The same suites pass on the preload."""
    guest.run([build.file("app/test-hca/sim/steering/test-steering"), *suite])


def test_two_processes_take_their_packets_and_leave_the_kernel_the_rest(guest, new_agent):
    """Each leads all frames through a table of its own."""
    agents = [new_agent(), new_agent()]
    sender, ports = agents[0].open_port(0).bring_up(), [agent.open_port(1) for agent in agents]
    frames = [bytes(ether(BROADCAST) / ipv4() / udp(dport=number) / payload(600, number))
              for number in range(3)]
    for number, port in enumerate(ports):
        port.flow_isolate(on=True)
        port.bring_up()
        flows.create(port, ["ETH", "IPV4", flows.item("UDP", dst=number)], flows.queue(0))

    def kernel_bytes():
        return int(guest.sh("ethtool -S hca1 | sed -n 's/^ *rx_bytes: //p'"))

    before = kernel_bytes()
    sender.tx_burst(frames)
    agents[0].step()
    assert [data_of(port.drain()) for port in ports] == [frames[:1], frames[1:2]]
    wait_until(lambda: kernel_bytes() - before >= len(frames[2]), "the kernel's frame")
    assert kernel_bytes() - before < 2 * len(frames[2])


def test_two_processes_share_frames_only_without_devx(new_agent):
    agents = [new_agent(), new_agent()]
    sender, first = agents[0].open_port(0).bring_up(), agents[0].open_port(1).bring_up()
    second = agents[1].open_port(1)
    with pytest.raises(DpdkError):
        second.bring_up()
    wait_until(lambda: "devx=0" in agents[1].process.stderr, "the message")
    first.remove()
    second.remove()

    ports = [agent.open_port(1, "devx=0").bring_up() for agent in agents]
    frames = [bytes(ether(BROADCAST) / ipv4() / udp() / payload(600))]
    sender.tx_burst(frames)
    assert [data_of(port.drain()) for port in ports] == [frames, frames]
