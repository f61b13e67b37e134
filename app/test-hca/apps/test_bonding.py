# SPDX-License-Identifier: BSD-3-Clause
"""DPDK's net_bonding, with the driver's ports as its members."""

import re

from harness.process import wait_until


def test_lacp_on_dedicated_queues_survives_a_restart(testpmd):
    """Two bonds of one member each face each other. Nothing polls their data queues."""
    pmd = testpmd(args=["--disable-device-start"], megabytes=384)
    for member, bond in (0, 2), (1, 3):
        pmd("create bonded device 4 0")
        pmd(f"add bonding slave {member} {bond}")
        assert "enabled" in pmd(f"set bonding lacp dedicated_queues {bond} enable")
    for command in "start", "stop", "start":
        for bond in 2, 3:
            assert "Fail" not in pmd(f"port {command} {bond}")
    for bond in 2, 3:
        wait_until(lambda: re.search(r"port state:.*DISTRIBUTING",
                                     pmd(f"show bonding lacp info {bond}")), "LACP to agree")
    pmd.quit()
