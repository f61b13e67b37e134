# SPDX-License-Identifier: BSD-3-Clause
"""Runs the scenarios that drive the wire alone, and reads what they leave behind."""

import contextlib
import re
import sys

from scapy.utils import RawPcapReader

from .build import CHECKOUT

SCENARIOS = CHECKOUT / "app/test-hca/sim/wire"


def scenarios(sim, script):
    """A function that runs one of the scenarios in a script beside the tests."""
    def run(*words, options=()):
        library = sim.build.file("app/hca-sim/wire/libwire-test.so")
        return sim.run([sys.executable, SCENARIOS / script, library, *words], options)
    return run


def drops(result):
    """The launcher's closing report, as (port, count, direction, reason)."""
    lines = re.findall(r"port (\d+) dropped (\d+) (\w+) frames?: ([^,;\n]*)", result.stderr)
    return [(int(port), int(count), way, reason) for port, count, way, reason in lines]


def captured(path):
    with contextlib.closing(RawPcapReader(str(path))) as reader:
        return [data for data, _ in reader]


def numbers(path):
    return [int.from_bytes(data[14:18], "big") for data in captured(path)]
