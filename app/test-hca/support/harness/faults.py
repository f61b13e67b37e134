# SPDX-License-Identifier: BSD-3-Clause
"""Provokes hca-sim's faults, and keeps the books that must balance afterwards."""

import os
from pathlib import Path

from .frames import plain
from .port import data_of
from .process import wait_until


def inject(agent, kind, **keys):
    agent.fault(spec=",".join([kind, *(f"{key}={value}" for key, value in keys.items())]))


def step_until(agent, condition, what):
    """The adapter raises its events in a step."""
    wait_until(lambda: (agent.step(), condition())[1], what)


def lose_device(port, number, how="die"):
    """Returns once the driver knows. `number` is hca-sim's."""
    inject(port.agent, how, port=number)
    step_until(port.agent, lambda: port.is_removed()["removed"], "the driver to notice the loss")


def helper_threads_sleep(pid):
    return all((task / "stat").read_text().rpartition(")")[2].split()[0] == "S"
               for task in Path(f"/proc/{pid}/task").iterdir() if task.name != str(pid))


def holdings(agent):
    """Everything that a call can leak, but for libc's heap."""
    pid = agent.host()["pid"]
    # EAL's interrupt thread opens and closes descriptors while it works.
    wait_until(lambda: helper_threads_sleep(pid), "the interrupt thread to rest")
    return {"objects": agent.adapter_counts()["objects"], "heap": agent.heap_usage(socket=0),
            "files": len(os.listdir(f"/proc/{pid}/fd")),
            "pools": [pool.audit() for pool in agent.pools]}


class Ledger:
    """Sends frames that all differ, and remembers which were taken and which arrived.

    `shape` makes a Packet of a frame. `adapter` is the agent that steps hca-sim.
    """

    def __init__(self, sender, receiver, adapter=None, length=100, shape=bytes):
        self.sender, self.receiver, self.adapter = sender, receiver, adapter or sender.agent
        self.length, self.shape = length, shape
        self.sent, self.received = [], []

    def post(self, count):
        """One burst, which the adapter has yet to see. Returns the frames taken."""
        frames = [plain(self.length, len(self.sent) + index) for index in range(count)]
        taken = frames[:self.sender.tx_burst([self.shape(data) for data in frames])]
        self.sent += taken
        return taken

    def take(self, size=32):
        burst = data_of(self.receiver.rx_burst(size))
        self.received += burst
        return burst

    def collect(self, size=32):
        before = len(self.received)
        self.adapter.step()
        while self.take(size) or self.take(size):
            pass
        return self.received[before:]

    def carry(self, count):
        self.post(count)
        return self.collect()

    def recoveries(self, direction):
        port = self.sender if direction == "tx" else self.receiver
        return port.xstats()[f"{direction}_queue_recoveries"]

    def run_until_recovered(self, direction, times=1):
        """Keeps sending, as an application that knows nothing of the fault would."""
        wait_until(lambda: (self.carry(32), self.recoveries(direction) >= times)[1],
                   f"the {direction} queue to recover")

    def check_lossless(self, bursts=10):
        """By default this goes round the rings."""
        for _ in range(bursts):
            frames = self.post(32)
            assert len(frames) == 32 and self.collect() == frames

    def check_balance(self):
        """Order and contents hold, and each loss is counted once. Returns how many were lost."""
        remaining = iter(self.sent)
        assert all(data in remaining for data in self.received), "damaged, repeated or reordered"
        self.receiver.xstats()  # This brings the port's own losses up to date.
        tx, rx = self.sender.stats(), self.receiver.stats()
        assert tx["opackets"] + tx["oerrors"] == len(self.sent), tx
        assert rx["ipackets"] == len(self.received), rx
        assert rx["ipackets"] + rx["ierrors"] + rx["imissed"] == tx["opackets"], (tx, rx)
        assert (tx["obytes"], rx["ibytes"]) == (tx["opackets"] * self.length,
                                                rx["ipackets"] * self.length)
        return len(self.sent) - len(self.received)
