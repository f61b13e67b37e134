# SPDX-License-Identifier: BSD-3-Clause
"""A port's netdev, as the kernel's own tools see it from another process."""

import json


class Netdev:
    """`running` is a process on the adapter."""

    def __init__(self, sim, running, number):
        self.sim, self.running, self.number, self.name = sim, running, number, f"hca{number}"

    def run(self, *command, **run):
        return self.sim.join(self.running, command, **run)

    def show(self):
        return json.loads(self.run("ip", "-json", "-details", "link", "show", self.name).stdout)[0]

    def set(self, *words, **run):
        return self.run("ip", "link", "set", self.name, *words, **run)

    def addresses(self):
        """The extra addresses that the kernel was asked for."""
        entries = json.loads(self.run("bridge", "-json", "fdb", "show", "dev", self.name).stdout)
        return {entry["mac"] for entry in entries}

    def ethtool(self, *option):
        """The lines of the form `name: value`."""
        lines = self.run("ethtool", *option, self.name).stdout.splitlines()
        return {name.strip(): value.strip()
                for name, _, value in (line.partition(":") for line in lines)}

    def counters(self):
        """Those that are not zero."""
        return {name: int(value) for name, value in self.ethtool("-S").items()
                if value not in ("", "0")}

    def control(self, verb):
        command = [self.sim.build.hca_sim, "--control", self.running.pid, verb, self.number]
        child = self.sim.start(command)
        assert child.wait() == 0, str(child)
