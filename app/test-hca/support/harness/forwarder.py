# SPDX-License-Identifier: BSD-3-Clause
"""A testpmd between two cables, with a tester at their far ends."""

import contextlib
import itertools
import re
import sys

from . import eal, wire_peer
from .frames import BROADCAST, frame
from .testpmd import Testpmd

WIRE_MTU = 9600


class Forwarder:
    """Frames go in at port 0 and come out of port 1. testpmd's core spins only meanwhile.

    `args` are testpmd's own, and `options` hca-sim's.
    """

    def __init__(self, sim, driver, args=("--rss-udp",), options=()):
        self.driver = driver
        self.pmd = Testpmd(sim, driver, options=["--wire", "tap", *options],
                           args=["--disable-link-check", "--rxd=256", "--txd=256", *args])
        for wire in "wire0", "wire1":
            sim.join(self.pmd.process, ["ip", "link", "set", wire, "mtu", WIRE_MTU])
        self.tester = sim.spawn([sys.executable, "-I", "-S", wire_peer.__file__],
                                ["--join", self.pmd.process.pid])
        self.serials = itertools.count()
        self.log = ""
        self.idle = True

    def __call__(self, *commands):
        """Returns the output of the commands."""
        return "".join(map(self.pmd, commands))

    def reconfigure(self, *commands):
        """Runs commands that need the ports stopped."""
        return self("port stop all", *commands, "port start all")

    def renew(self):
        """Gives the next test fresh ports, in a fraction of the time that a new testpmd takes."""
        self("port stop all", "port config mtu 0 1500", "port config mtu 1 1500",
             "port detach 0", "port detach 1",
             *(f"port attach {eal.devargs(self.driver, port)}" for port in (0, 1)),
             "port config all rxq 1", "port config all txq 1", "set portlist 0,1", "set fwd io",
             "set verbose 0", "port start all")

    def address(self):
        return re.search(r"MAC address: (\S+)", self("show port info 0"))[1].lower()

    def send(self, frames):
        for data in frames:
            self.tester.send(bytes(data).hex())

    def receive(self):
        self.tester.send("")
        return bytes.fromhex(self.tester.read_until("\n"))

    @contextlib.contextmanager
    def forwarding(self):
        """Leaves what testpmd printed meanwhile in `log`."""
        self.idle = False
        self("start")
        yield
        self.log = self("stop")
        self.idle = True

    def forward_all(self, frames):
        """Returns as many frames as went in."""
        with self.forwarding():
            self.send(frames)
            return [self.receive() for _ in frames]

    def forward(self, frames, last="ipv4/udp"):
        """Returns the frames that pass, through one queue.

        A broadcast with the headers `last` follows them. Once it is out, the rest are known lost.
        """
        marker = bytes(frame(last, 100, f"marker {next(self.serials)}", BROADCAST))
        with self.forwarding():
            self.send([*frames, marker])
            return list(itertools.takewhile(lambda data: not data.endswith(marker[-16:]),
                                            iter(self.receive, None)))

    def reports(self):
        """What `set verbose 1` had testpmd say of each packet."""
        return re.findall(r"^ +src=.*\n +ol_flags:.*", self.log, re.M)
