# SPDX-License-Identifier: BSD-3-Clause
"""Areas of the agent's memory, which its commands take as {"address", "size"}."""

import re
from pathlib import Path
from types import SimpleNamespace

import pytest

from .port import Packet

PAGE = 4096
MEGABYTE = 1 << 20


def part(area, offset, size):
    assert offset + size <= area["size"]
    return {"address": area["address"] + offset, "size": size}


def holds(area, address):
    return area["address"] <= address < area["address"] + area["size"]


def placed(frame, address):
    """An mbuf with an external buffer that starts at `address`."""
    return Packet(frame, buffers=[address], headroom=0)


def registered(agent, size):
    area = agent.mmap(size=size)
    agent.extmem_register(**area)
    return area


def live_regions(agent):
    """How many memory regions the adapter holds. Needs hca-sim's --trace."""
    commands = re.findall(r" (DEREG_MR|REG_MR|MR_DESTROY): done", agent.process.stderr, re.I)
    made = sum(command.upper() == "REG_MR" for command in commands)
    assert made > 0
    return made - (len(commands) - made)


def regions(agent):
    """The memory regions that all adapters hold. Needs hca-sim's --trace."""
    live = {}
    for key, size, flags in re.findall(r"lkey (\w+): (?:ended|(\d+) bytes at (.*))",
                                       agent.process.stderr):
        if size:
            live[key] = SimpleNamespace(size=int(size), relaxed="relaxed" in flags,
                                        bindable="bindable" in flags)
        else:
            live.pop(key, None)
    return list(live.values())


def need_hugepages():
    """Skips the test without enough of them. Returns the size of one."""
    memory = dict(re.findall(r"(\w+): +(\d+)", Path("/proc/meminfo").read_text()))
    size = int(memory.get("Hugepagesize", 0)) << 10
    if size * int(memory.get("HugePages_Free", 0)) < 128 * MEGABYTE:
        pytest.skip("needs 128 MB of free hugepages")
    return size
