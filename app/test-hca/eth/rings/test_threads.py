# SPDX-License-Identifier: BSD-3-Clause
"""Threads burst on their own queues while another makes control calls. test-hca judges them."""

import os

import pytest

from harness.tool import command_line


@pytest.mark.parametrize("model, eal, devargs", [
    ("cx5", [], ""), ("cx5", [], "save_bus=1"), ("cx4", ["--force-max-simd-bitwidth=64"], "")])
def test_control_calls_cost_busy_threads_no_frame(build, sim, model, eal, devargs):
    command = command_line(build, "threads", ["hca"] * 2, "--packets", 20000, devargs=devargs)
    # The workers inherit the main thread's CPUs, and must really run side by side.
    cpus = ",".join(map(str, sorted(os.sched_getaffinity(0))))
    command[command.index("--lcores") + 1] = f"0@({cpus})"
    command[2:2] = eal
    output = sim.run(command, ["--model", model]).stdout
    assert "4 threads sent 20000 packets each" in output
    assert "during 156 control calls" in output
