# SPDX-License-Identifier: BSD-3-Clause
"""Tests of an Arm64 build. devtools/ci/test-arm64.sh names this file; the suite passes it over."""

import pytest

from test_random import PORTABLE, play


@pytest.mark.feature("ARMv8")
def test_burst_mode_names_the_path(shared_agent, path):
    expected = {"vector": "NEON", "portable": "Portable"}[path]
    modes = shared_agent(path=path).open_port(0).bring_up().burst_modes()
    assert modes["rx"].startswith(expected) and modes["tx"].startswith(expected)


@pytest.mark.parametrize("devargs", ["", "compress=0", "save_bus=1"])
def test_neon_and_portable_paths_agree_under_faults(build, sim, devargs):
    neon, portable = (play(build, sim, "--seed", 1, "--packets", 40000, eal=eal, devargs=devargs,
                           adapter=["--seed", 1]) for eal in ([], [PORTABLE]))
    assert "Portable" in portable.pop("tx_mode")
    assert "NEON" in neon.pop("tx_mode") or devargs == "save_bus=1"
    assert neon == portable
    assert neon["packets"] == 40000
