# SPDX-License-Identifier: BSD-3-Clause
"""The wire from outside: scenarios that drive it alone, frames sent into it, and captures."""

import contextlib
import re
import sys

from scapy.utils import RawPcapReader

from .build import CHECKOUT

SCENARIOS = CHECKOUT / "app/test-hca/sim/wire"
MACS = ["02:ca:00:00:00:00", "02:ca:00:00:00:01"]
SEND_FRAMES = """
import socket, sys
with socket.socket(socket.AF_PACKET, socket.SOCK_RAW) as raw:
    raw.bind((sys.argv[1], 0))
    for frame in sys.argv[2:]:
        raw.send(bytes.fromhex(frame))
"""


def scenarios(sim, script):
    """A function that runs one of the scenarios in a script beside the tests."""
    def run(*words, options=()):
        library = sim.build.file("app/hca-sim/wire/libwire-test.so")
        return sim.run([sys.executable, SCENARIOS / script, library, *words], options)
    return run


def send_on_wire0(sim, pmd, frames):
    sim.join(pmd.process, [sys.executable, "-I", "-c", SEND_FRAMES, "wire0",
                           *(bytes(frame).hex() for frame in frames)])


def drops(result):
    """The launcher's closing report, as (port, count, direction, reason)."""
    lines = re.findall(r"port (\d+) dropped (\d+) (\w+) frames?: ([^,;\n]*)", result.stderr)
    return [(int(port), int(count), way, reason) for port, count, way, reason in lines]


def captured(path):
    with contextlib.closing(RawPcapReader(str(path))) as reader:
        return [data for data, _ in reader]


def numbers(path):
    return [int.from_bytes(data[14:18], "big") for data in captured(path)]
