# SPDX-License-Identifier: BSD-3-Clause
"""test-hca's command line, and its commands loopback and bench in lock-step."""

import json
import re
import sys

import pytest

from harness.process import run
from harness.tool import NAMES, command_line

# The far end of a tap cable. It runs a command, and returns its frames with the tenth mistreated.
REFLECTOR = """
import socket, subprocess, sys, threading

def reflect(wire, fault):
    frames = iter(lambda: wire.recv(2048), None)
    for number, frame in enumerate(frames):
        if number == 10 and fault == "damage":
            frame = frame[:-1] + bytes([frame[-1] ^ 1])
        if number == 10 and fault == "shorten":
            frame = frame[:-1]
        if number == 10 and fault == "swap":
            wire.send(next(frames))
        if number == 10 and fault == "stranger":
            wire.send(frame[:14] + bytes(50))
        wire.send(frame)

wire = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
wire.bind(("wire0", 0x0800))
threading.Thread(target=reflect, args=(wire, sys.argv[1]), daemon=True).start()
sys.exit(subprocess.call(sys.argv[2:]))
"""


@pytest.mark.parametrize("drivers, adapter", [
    (["hca", "hca"], []),
    (["hca", "hca"], ["--lockstep", "--model", "cx4"]),
    (["hca", "mlx5"], ["--lockstep"]),
    (["mlx5", "mlx5"], []),
])
def test_loopback_crosses_the_cable(build, sim, drivers, adapter):
    result = sim.run(command_line(build, "loopback", drivers, "--packets", 3000), adapter)
    one, other = (NAMES[driver].format(port) for port, driver in enumerate(drivers))
    assert f"{one} -> {other}: 3000 frames arrived" in result.stdout
    assert f"{other} -> {one}: 3000 frames arrived" in result.stdout


def test_loopback_fails_when_the_cable_leads_nowhere(build, sim):
    command = command_line(build, "loopback", ["hca"], "--packets", 20, "--timeout", 1)
    result = sim.run(command, check=False)
    assert result.returncode == 1
    assert "20 frames were sent and 0 arrived" in result.stderr


@pytest.mark.parametrize("fault, status, message", [
    ("stranger", 0, "20 frames arrived intact"),
    ("damage", 1, "frame 10 from net_hca0 arrived damaged"),
    ("shorten", 1, "frame 10 from net_hca0 arrived damaged"),
    ("swap", 1, "frame 11 from net_hca0 arrived where frame 10 was due"),
])
def test_loopback_judges_what_the_far_end_returns(build, sim, fault, status, message):
    command = command_line(build, "loopback", ["hca"], "--packets", 20, "--timeout", 50)
    result = sim.run([sys.executable, "-c", REFLECTOR, fault, *command],
                     ["--ports", 1, "--wire", "tap"], check=False)
    assert result.returncode == status
    assert message in result.stdout + result.stderr


@pytest.mark.parametrize("options", [
    [], ["--fast-free", "--imix", "--checksum", "--vlan", "--queues", 2],
    ["--size", 9000, "--scatter"], ["--chain", "--two-pools"],
    ["--size", 114, "--vxlan", "--checksum", "--swap", "--queues", 2],
])
@pytest.mark.needs_devx
def test_bench_reports_each_port(build, sim, options):
    command = command_line(build, "bench", ["mlx5", "hca"], "--rounds", 5, "--block", 3,
                           "--burst", 16, "--descriptors", 256, "--reference", "net_hca1",
                           *options)
    output = sim.run(command, ["--lockstep", "--wire", "loop"]).stdout
    reports = {report["port"]: report for report in map(json.loads, re.findall("{.*}", output))}
    assert {port: report["packets"] for port, report in reports.items()} == {
        "0000:a0:00.0": 5 * 3 * 16, "net_hca1": 5 * 3 * 16}
    assert reports["net_hca1"]["cycle_ratio"] == [1, 1, 1]
    for report in reports.values():
        assert min(report["pcie_to_device"], report["pcie_to_host"]) > 64
        assert 256 - 64 <= report["mbufs_held"] <= 4 * 256
        assert report["heap_bytes"] > 256 * 16
    for key in "cycle_ratio", "rx_cycle_ratio", "tx_cycle_ratio":
        lower, median, upper = reports["0000:a0:00.0"][key]
        assert 0 < lower <= median <= upper


@pytest.mark.parametrize("options, packets", [
    (["--tso"], 4 * 4 * 44), (["--tso", "--external"], 4 * 4 * 44),
    (["--tso", "--tso-frames", 3, "--one-mbuf", "--ipv6"], 4 * 4 * 3),
    (["--tso", "--tso-frames", 5, "--vxlan", "--ipv6"], 4 * 4 * 5),
    (["--mixed-bursts"], 1 + 2 + 3 + 4), (["--empty"], 4),
])
def test_bench_counts_frames_or_polls(build, sim, options, packets):
    command = command_line(build, "bench", ["hca"], "--rounds", 1, "--block", 4, "--burst", 4,
                           *options)
    output = sim.run(command, ["--lockstep", "--wire", "loop"]).stdout
    assert json.loads(re.search("{.*}", output)[0])["packets"] == packets


@pytest.mark.parametrize("options, message", [
    (["--queues", 3], "powers of two"),
    (["--external"], "--external needs --tso"),
    (["--two-pools", "--fast-free"], "direct mbufs of one pool"),
    (["--tso"], "lower --burst"),
    (["--ipv6"], "need --tso"),
    (["--tso", "--one-mbuf", "--external"], "--one-mbuf excludes"),
    (["--vxlan"], "a --size of 110 or more"),
    (["--other-core"], "needs a second lcore"),
])
def test_bench_refuses_options_that_do_not_fit(build, sim, options, message):
    result = sim.run(command_line(build, "bench", ["hca"], *options), ["--lockstep"], check=False)
    assert result.returncode == 1
    assert message in result.stderr


def test_bench_gives_no_figure_for_lost_packets(build, sim):
    result = sim.run(command_line(build, "bench", ["hca"]), ["--lockstep"], check=False)
    assert result.returncode == 1
    assert "0 of 32 packets came back" in result.stderr
    assert "cycles" not in result.stdout


@pytest.mark.parametrize("command, message", [
    ("bench", "needs two ports that are cabled"),
    ("loopback", "no port was found"),
])
def test_command_without_an_adapter_says_what_it_needs(build, command, message):
    result = run(*command_line(build, command, []))
    assert result.returncode == 1
    assert message in result.stderr


@pytest.mark.parametrize("arguments, message", [
    ([], "Usage: test-hca COMMAND"),
    (["lopback"], "unknown command 'lopback'"),
    (["bench", "--", "--burst", "0"], "--burst takes a number from 1 to 256, not '0'"),
    (["bench", "--", "--size", "64k"], "--size takes a number from 60 to 9000, not '64k'"),
    (["bench", "--", "--size"], "--size needs a value"),
    (["loopback", "--", "--packets", "-1"], "not '-1'"),
    (["loopback", "--", "--packets=5", "--no-pci"], "unknown option '--no-pci'"),
    (["loopback", "--", "5"], "unexpected '5'"),
])
def test_bad_usage_is_refused_before_eal_starts(build, arguments, message):
    result = run(build.test_hca, *arguments)
    assert result.returncode == 2
    assert message in result.stderr
    assert "EAL:" not in result.stdout + result.stderr


@pytest.mark.parametrize("driver", ["hca", "mlx5"])
def test_rules_counts_the_commands_of_each_phase(build, sim, driver):
    result = sim.run(command_line(build, "rules", [driver], "--rules", 300, "--kind", "Connection"),
                     ["--lockstep"])
    report, = (json.loads(line) for line in result.stdout.splitlines() if line.startswith("{"))
    assert report["rules"] == 300
    for phase in "create", "destroy":
        assert 300 <= report[phase]["commands"] < 330


def test_rules_names_the_kinds(build, sim):
    result = sim.run(command_line(build, "rules", ["hca"], "--kind", "tunnel"), check=False)
    assert result.returncode == 1
    assert "'tunnel' is not address, connection, counted or mixed" in result.stderr
