# SPDX-License-Identifier: BSD-3-Clause
"""A primary process and its secondaries, with a hugetlbfs that only they can see."""

import subprocess

import pytest

from . import eal
from .agent import SIMD_BITS, Agent
from .memory import need_hugepages

MOUNT_THEN_RUN = ["unshare", "--mount", "sh", "-c", 'mount -t hugetlbfs none "$0" && exec "$@"']


class Member(Agent):
    """An agent in a process that is already started."""

    def __init__(self, process, driver):
        self.process, self.driver, self.pools = process, driver, []
        self.path_devargs = ""
        self.pid = self.host()["pid"]


class Family:
    """Only the primary steps the adapter.

    All agents are lcore 0, and so share the mempools' caches. That is safe because they take turns.
    """

    def __init__(self, sim, driver, folder, options=()):
        if not sim.in_guest:
            need_hugepages()
        mount = [*MOUNT_THEN_RUN, folder / "huge"]
        mount[-1].mkdir()
        if not sim.in_guest and subprocess.run([*mount, "true"], capture_output=True).returncode:
            pytest.skip("needs the right to mount a hugetlbfs")
        self.sim, self.driver = sim, driver
        self.secondaries = []
        self._env = {"RUNTIME_DIRECTORY": str(folder)}
        self._args = [arg for arg in eal.base_args(hugepages=True, cpus=sim.cpus)
                      if arg != "--in-memory"]
        self.primary = Member(sim.spawn(
            [*mount, sim.build.agent, *self._args, *self.device_args(()), "--huge-dir", mount[-1]],
            ["--lockstep", *options], env=self._env), driver)

    def device_args(self, ports=(0, 1)):
        """A secondary learns of virtual devices from the primary, but must look for PCI ones."""
        if self.driver == "hca":
            return eal.device_args(self.sim.build, "hca", [])
        return eal.device_args(self.sim.build, "mlx5", ports) or ["-a", "ff:00.0"]

    def spawn(self, command):
        """Starts a program beside the primary."""
        return self.sim.spawn(["nsenter", "--mount", "--target", self.primary.pid, *command],
                              ["--join", self.primary.pid], env=self._env)

    def run(self, command):
        child = self.spawn(command)
        assert child.wait() == 0, str(child)
        return child.stdout

    def attach(self, ports=(0, 1), path="vector"):
        """Starts a secondary agent, which sends from the primary's default pool."""
        secondary = Member(self.spawn([self.sim.build.agent, *self._args, "--proc-type=secondary",
                                       f"--force-max-simd-bitwidth={SIMD_BITS[path]}",
                                       *self.device_args(ports)]), self.driver)
        secondary.pool = self.primary.pool
        self.secondaries.append(secondary)
        return secondary

    def quit(self):
        for secondary in self.secondaries:
            if secondary.process.returncode is None:
                assert secondary.process.wait() == 0, str(secondary.process)
        self.primary.quit()
