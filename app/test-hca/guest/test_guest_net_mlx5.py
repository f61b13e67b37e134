# SPDX-License-Identifier: BSD-3-Clause
"""net_mlx5, unmodified and with no device argument, on Linux: its queues are DevX's."""

import pytest

from harness.frames import frame, offloaded, segmented
from harness.guest import borrow_tests
from harness.port import Cable
from harness.process import wait_until


@pytest.fixture
def driver():
    return "mlx5"


def check_of(path, name):
    """A test of the preload as a plain function, since its markers would run net_hca too."""
    found = {}
    borrow_tests(found, path, only=[name])
    return found[name]


def test_testpmd_forwards(testpmd):
    pmd = testpmd()
    pmd("start tx_first 4")
    wait_until(lambda: min(pmd.stats(port)["RX-packets"] for port in (0, 1)) > 2000,
               "several laps of the rings")
    pmd("stop")
    for port in pmd.stats(0), pmd.stats(1):
        assert port["RX-errors"] == port["TX-errors"] == 0
        assert port["RX-bytes"] == 64 * port["RX-packets"]
    pmd.quit()


def test_tso_and_missed_frames(agent):
    cable = Cable(agent, rx={"rx_descs": 64})
    packet = frame("ipv4/tcp", 5000)
    cable.check([offloaded(packet, mss=1200)], segmented(packet, 1200))
    check_of("eth/port/test_port_counters.py",
             "test_imissed_counts_frames_that_found_no_buffer")(cable)


def test_vlan_insertion(agent):
    check_of("eth/tx/test_tx_offloads.py", "test_vlan_insertion_alone")(agent)


def test_rx_interrupts(agent):
    check_of("eth/rx/test_rx_wakeup.py", "test_only_the_queue_that_received_interrupts")(agent)


def test_rules(agent):
    check_of("flow/test_flow.py", "test_drop_and_flush")(Cable(agent, rx={"rx_queues": 4}))
