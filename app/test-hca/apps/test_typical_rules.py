# SPDX-License-Identifier: BSD-3-Clause
"""testpmd takes the rules of typical_rules.py, and each does to traffic just what it says."""

import re

import pytest

from harness.forwarder import Forwarder
from harness.frames import payload
from harness.sim import RULE_BROKEN, Sim
from typical_rules import CASES

pytestmark = pytest.mark.needs_devx

LENGTH = 200
# The cases that need another parser profile than the default.
PROFILES = {"MPLS label": 1, "ping": 2, "path MTU": 2, "neighbour discovery": 2, "GTP bearer": 3}
# net_mlx5 22.11 refuses these in its root table, and matches other packets for "VLAN hopping".
NOT_ON_MLX5 = {
    "port range", "ephemeral ports", "SCTP", "VLAN hopping", "exception to a ban", "chain",
    "IP in IP", "IPv6 in IP", "VXLAN-GPE tenant", "both directions", "both directions of IPv6",
    "inner flow of any tunnel", "customer of a carrier"}


@pytest.fixture(scope="module")
def forwarders(build):
    """Lends a testpmd for a driver and a parser profile. Without RSS, the default queue is 0."""
    runner, started = Sim(build), {}

    def lend(driver, profile):
        key = driver, profile
        if key in started and not started[key].idle:
            started.pop(key).pmd.process.kill()  # a failed test has left packets in it
        if key not in started:
            started[key] = Forwarder(runner, driver, ["--disable-rss", "--rxq=4", "--txq=4"],
                                     ["--parser-profile", profile])
        started[key]("set verbose 1", "flow flush 0")
        return started[key]

    yield lend
    try:
        for forwarder in started.values():
            if forwarder.idle:
                forwarder.pmd.quit()
        assert not re.findall(f"{RULE_BROKEN}.*", runner.new_stderr())
    finally:
        runner.close()


def field(report, name):
    found = re.search(f"{name}=(\\w+)", report)
    return found and int(found[1], 0)


def check(dut, case):
    """Packets differ in length, by which testpmd's reports are told apart."""
    for rule in case.rules:
        assert "created" in dut(f"flow create 0 {rule}"), dut.pmd.process.stderr.splitlines()[-1]
    sent, expected = [], {}
    for index, (headers, fate) in enumerate(case.fates):
        data = payload(LENGTH + index - len(headers), index)
        sent.append(headers / data)
        if fate.queues:
            expected[bytes((fate.headers or headers) / data)] = fate
    # A packet that escapes its drop comes before the last, which no rule drops.
    with dut.forwarding():
        dut.send(sent)
        assert {dut.receive() for _ in expected} == set(expected)

    reports = {field(report, "length"): report for report in dut.reports()}
    assert len(dut.reports()) == len(expected)
    hashes = set()
    for data, fate in expected.items():
        report = reports[len(data)]
        assert field(report, "Receive queue") in fate.queues, report
        assert field(report, "FDIR matched ID") == fate.mark, report
        if fate.queues != (0,):
            hashes.add((field(report, "RSS hash"), field(report, "Receive queue")))
    if case.one_hash:
        assert len(hashes) == 1
        assert dut.driver == "mlx5" or hashes.pop()[0]


@pytest.mark.parametrize("name", CASES)
def test_rule(forwarders, name):
    check(forwarders("hca", PROFILES.get(name, 0)), CASES[name])


@pytest.mark.long
@pytest.mark.parametrize("name", [name for name in CASES if name not in NOT_ON_MLX5])
def test_net_mlx5_agrees(forwarders, name):
    check(forwarders("mlx5", PROFILES.get(name, 0)), CASES[name])
