# SPDX-License-Identifier: BSD-3-Clause
"""The wire: alone, by the steps and assertions in wire_scenarios.py, and beneath net_mlx5."""

import pytest
from scapy.layers.inet import IP, TCP
from scapy.layers.l2 import Ether

from harness.process import wait_until
from harness.wire import captured, drops, numbers, scenarios


@pytest.fixture
def scenario(sim):
    return scenarios(sim, "wire_scenarios.py")


@pytest.mark.parametrize("wire, far_ports", [
    ("cross", [1, 0, 3, 2, 5, 4, 7, 6, 9, 8, 11, 10, 13, 12, 15, 14]),
    ("loop", [0, 1, 2]),
])
def test_cables_join_the_right_ports(scenario, wire, far_ports):
    options = ["--wire", wire, "--ports", len(far_ports)]
    assert drops(scenario("cabling", *far_ports, options=options)) == []


@pytest.mark.parametrize("name", [
    "stream_between_processes", "passing_on", "attach_limits", "sender_dies_holding_the_lock",
    "kernel_frames", "wake_before_wait",
])
def test_nothing_is_lost(scenario, name):
    assert drops(scenario(name)) == []


def test_a_full_inbox_holds_the_sender_back_and_captures_once(scenario, tmp_path):
    pcap = tmp_path / "wire.pcap"
    assert drops(scenario("back_pressure", 1500, options=["--pcap", pcap])) == []
    assert numbers(pcap) == list(range(1500))


def test_lockstep_inboxes_hold_thousands_of_jumbo_frames(scenario):
    assert drops(scenario("jumbo_frames_wait_for_a_step", options=["--lockstep"])) == []


@pytest.mark.parametrize("name, expected", [
    ("stalled_receiver", [(1, 3, "incoming", "a program on the port was stopped")]),
    ("killed_receiver", [(1, 2, "incoming", "the receiving program left first")]),
    ("mtu", [(0, 2, "outgoing", "too long for the port's MTU"),
             (1, 1, "incoming", "too long for the port's MTU")]),
    ("link", [(0, 2, "outgoing", "the link was down")]),
    ("sync_waits_for_the_launcher", [(0, 1, "outgoing", "the link was down")]),
])
def test_every_drop_is_reported(scenario, name, expected):
    assert drops(scenario(name)) == expected


def test_tap_ends_each_cable_at_an_interface(scenario, tmp_path):
    pcap = tmp_path / "wire.pcap"
    result = scenario("tap", options=["--wire", "tap", "--pcap", pcap])
    assert drops(result) == [(0, 1, "outgoing", "its wire interface refused"),
                             (1, 1, "outgoing", "the link was down")]
    assert numbers(pcap) == [1, 2, 1, 2, 3]


def test_capture_holds_what_entered_a_cable(scenario, tmp_path):
    pcap = tmp_path / "a name; with $(signs).pcap"
    pcap.write_text("an older file")
    scenario("capture", pcap, options=["--pcap", pcap])
    assert numbers(pcap) == [0, 2]


@pytest.mark.parametrize("options, counts", [([], ["0", "12"]), (["--refuse", "hw_counters"], [])])
def test_out_of_buffer_sums_over_processes(scenario, options, counts):
    assert scenario("out_of_buffer", options=options).stdout.split() == counts


def test_kernel_is_silent_without_an_address(scenario, tmp_path):
    pcap = tmp_path / "wire.pcap"
    assert drops(scenario("silence", options=["--wire", "tap", "--pcap", pcap])) == []
    assert captured(pcap) == []


def test_kernel_frames_have_checksums_and_fit_the_mtu(scenario, tmp_path):
    pcap = tmp_path / "wire.pcap"
    scenario("tcp_between_kernels", "hca0", options=["--wire", "tap", "--pcap", pcap])
    frames = captured(pcap)
    assert max(map(len, frames)) == 1514
    segments = [packet for packet in map(Ether, frames[:50]) if TCP in packet]
    assert {packet[IP].src for packet in segments} == {"192.0.2.1", "192.0.2.2"}
    for packet in segments:
        on_the_wire = packet[TCP].chksum
        del packet[TCP].chksum
        assert Ether(bytes(packet))[TCP].chksum == on_the_wire


@pytest.mark.needs_devx
def test_two_testpmds_talk_across_a_cable(testpmd):
    receiver = testpmd("mlx5", ports=[1], args=["--forward-mode=rxonly", "--rxd=1024"])
    sender = testpmd("mlx5", ports=[0], args=["--forward-mode=rxonly"],
                     options=["--join", receiver.process.pid])
    receiver("start")
    sender("start tx_first 4")
    wait_until(lambda: receiver.stats(0)["RX-packets"] == 4 * 32, "four bursts")
    sender.quit()
    receiver.quit()
    assert drops(receiver.process) == []


@pytest.mark.needs_devx
def test_kernel_traffic_passes_through_testpmd(scenario, testpmd):
    forwarder = testpmd("mlx5", options=["--wire", "tap"], args=["--rxd=1024", "--txd=1024"])
    forwarder("start")
    scenario("tcp_between_kernels", "wire1", options=["--join", forwarder.process.pid])
    assert forwarder.stats(0)["RX-bytes"] > 1 << 20
    forwarder.quit()
