# SPDX-License-Identifier: BSD-3-Clause
"""Drives an interactive dpdk-testpmd."""

import re

from . import eal

PROMPT = "testpmd> "


class Testpmd:
    """`args` are testpmd's own, `eal_args` EAL's and `options` hca-sim's."""

    __test__ = False

    def __init__(self, sim, driver="hca", ports=(0, 1), args=(), options=(), devargs="",
                 eal_args=(), megabytes=256, hugepages=False):
        # On a pipe, testpmd's answers would stay in its buffer until after the prompt.
        self.process = sim.spawn(
            ["stdbuf", "-oL", "dpdk-testpmd",
             *eal.base_args(2, megabytes, hugepages, cpus=sim.cpus),
             *eal.device_args(sim.build, driver, ports, devargs), *eal_args,
             "--", "-i", "--total-num-mbufs=8192", "--no-mlockall", *args], options)
        self.banner = self.process.read_until(PROMPT)

    def __call__(self, command):
        """Runs one command and returns its output."""
        self.process.send(command)
        output = self.process.read_until(PROMPT)
        assert "Bad arguments" not in output and "Command not found" not in output, command
        return output

    def stats(self, port):
        """A port's counters by testpmd's names: "RX-packets", "TX-errors" and so on."""
        output = self(f"show port stats {port}")
        return {name: int(value) for name, value in re.findall(r"([RT]X-\w+): +(\d+)", output)}

    def xstats(self, port):
        output = self(f"show port xstats {port}")
        return {name: int(value) for name, value in re.findall(r"^(\w+): (\d+)", output, re.M)}

    def quit(self):
        self.process.send("quit")
        assert self.process.wait() == 0, str(self.process)
        return self.process.stdout
