# SPDX-License-Identifier: BSD-3-Clause
"""test-hca and the scripts in devtools/."""

import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from importlib import import_module
from types import SimpleNamespace

import pytest

from harness.build import CHECKOUT
from harness.tool import NAMES, command_line

DEVTOOLS = CHECKOUT / "devtools"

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


def run(*command, **env):
    return subprocess.run(command, env={**os.environ, **env}, stdin=subprocess.DEVNULL,
                          capture_output=True, text=True, timeout=600)


def shell(script, *arguments, **env):
    """Runs a script that can use the functions of devtools/."""
    prelude = '. "$0/lib/common.sh"; . "$0/lib/packages.sh"; '
    return run(shutil.which("bash"), "-c", prelude + script, DEVTOOLS, *arguments, **env)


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
])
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
    lower, median, upper = reports["0000:a0:00.0"]["cycle_ratio"]
    assert 0 < lower <= median <= upper


@pytest.mark.parametrize("options, packets", [
    (["--tso"], 4 * 4 * 44), (["--tso", "--external"], 4 * 4 * 44),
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


@pytest.mark.parametrize("script", ["setup.sh", "demo.sh", "test.sh", "lint.sh"])
def test_script_explains_itself(script):
    helped, refused = run(DEVTOOLS / script, "--help"), run(DEVTOOLS / script, "--nonsense")
    assert (helped.returncode, refused.returncode) == (0, 2)
    assert helped.stdout.startswith(f"Usage: devtools/{script}")
    assert helped.stdout in refused.stderr


def test_missing_packages_are_named_where_there_is_no_apt(tmp_path):
    (tmp_path / "list").write_text("a has-it cmd bash\n"
                                   "a lacks-command cmd absent\n"
                                   "a has-module py json\n"
                                   "a lacks-module py absent\n"
                                   "b not-asked-for cmd absent\n")
    result = shell('PACKAGE_LIST=$1/list; ln -s "$BASH" "$1"; PATH=$1; install_packages a',
                   tmp_path)
    assert result.returncode == 1
    assert result.stderr.endswith("equivalent of: lacks-command lacks-module\n")


@pytest.fixture
def scripts_in_tmp(build, tmp_path):
    """The scripts and the built programs, below a world-writable folder with a space in its name.

    setup.sh does nothing here, because the build is a copy.
    """
    root = tmp_path / "open to all"
    shutil.copytree(DEVTOOLS, root / "devtools")
    root.chmod(0o777)
    (root / "devtools/setup.sh").write_text("#!/bin/sh\n")
    for folder in ("app/hca-sim", "drivers/net/hca"):
        shutil.copytree(build.file(folder), root / "build" / folder,
                        ignore=shutil.ignore_patterns("*.p"))
    return root


def test_demo_runs_below_a_world_writable_folder(scripts_in_tmp):
    result = run(scripts_in_tmp / "devtools/demo.sh", "2", HCA_BUILD="")
    assert result.returncode == 0, result.stderr
    assert int(re.search(r"Received (\d+) packets", result.stdout)[1]) > 2 * 32
    assert "--vdev net_hca0,ibdev=mlx5_0" in result.stdout


def test_demo_fails_when_packets_do_not_flow(build, scripts_in_tmp):
    # On tap cables with nobody at the far end, the first bursts never come back.
    launcher = scripts_in_tmp / "build/app/hca-sim/hca-sim"
    launcher.write_text('#!/bin/sh\nexec "$REAL_SIM" --wire tap "$@"\n')
    result = run(scripts_in_tmp / "devtools/demo.sh", "1", HCA_BUILD="", REAL_SIM=build.hca_sim)
    assert result.returncode == 1
    assert "packets did not flow" in result.stderr


def test_staged_driver_is_removed(scripts_in_tmp):
    result = shell('stage_driver; cmp "$DRIVER" "$BUILD/drivers/net/hca/librte_net_hca.so"; '
                   'unstage_driver; printf %s "$DRIVER"', HCA_BUILD=scripts_in_tmp / "build")
    assert result.returncode == 0, result.stderr
    assert not result.stdout.startswith(str(scripts_in_tmp))
    assert not os.path.exists(os.path.dirname(result.stdout))


@pytest.fixture
def bench(monkeypatch):
    monkeypatch.syspath_prepend(DEVTOOLS / "bench")
    return SimpleNamespace(main=import_module("ethernet"), **{
        part: import_module(part) for part in ("cases", "measure", "publish", "rdma")})


def test_net_mlx5_counts_the_same_in_either_turn(build, bench, monkeypatch, tmp_path):
    (tmp_path / "app").symlink_to(build.root / "app")
    monkeypatch.setenv("HCA_BUILD", str(tmp_path))
    monkeypatch.setenv("HCA_DRIVER", str(build.plugin))
    monkeypatch.setattr(bench.measure, "hca_port", bench.measure.mlx5_port)
    # Scalar Rx comes first and is slower, so the ratio is 1 only against the fastest setting.
    case = replace(bench.cases.CASES[0], rivals=("rx_vec_en=0", ""), block_packets=2048)
    figures = bench.measure.count(case)
    assert figures["instructions"]["ratio"] == pytest.approx(1, 0.002)
    assert figures["pcie"]["ratio"] == 1


@pytest.mark.parametrize("published, measured, message", [
    (0.400, 0.411, None),
    (0.400, 0.413, "0.413 is more than 3% worse than the published 0.400"),
    (0.449, 0.451, "0.451 is above the target of 0.45"),
])
def test_check_notices_a_worse_headline(bench, published, measured, message):
    def results(ratio):
        return {"cases": {"fast-free": {"instructions": {"ratio": 0.4}},
                          "no-fast-free": {"instructions": {"ratio": ratio}}}}

    faults = bench.main.regressions(results(measured), results(published))
    assert faults == ([f"no-fast-free: the instruction ratio {message}"] if message else [])


def test_check_says_why_it_passes_over_a_cpu_without_avx2(bench, monkeypatch, tmp_path, capsys):
    (tmp_path / "cpuinfo").write_text("flags : sse4_2 avx\n")
    monkeypatch.setattr(bench.main, "CPUINFO", tmp_path / "cpuinfo")
    bench.main.check()
    assert "this CPU lacks AVX2" in capsys.readouterr().out


@pytest.mark.parametrize("gbps, to_host, needed", [
    (100, 105, (3, "Gen3")), (100, 106, (3, "Gen4")), (400, 105, (12, "Gen5")),
])
def test_paper_calculation(bench, gbps, to_host, needed):
    # 100 Gb/s carries 148.8 million of the shortest frames a second; Gen3 x16, 15.75 GB.
    figures = {"cycles": {"net_hca": {"sum": 60}, "tsc_hz": 3e9},
               "pcie": {"net_hca": {"to_device": 90, "to_host": to_host}}}
    assert bench.publish.needs(60, figures, gbps) == needed


# Two calls to Rx and one to Tx, with what Rx calls in turn, in callgrind's format.
PROFILE = """fn=loop
cfn=bench_rx_burst
calls=2 10
+3 600
cfn=bench_tx_burst
calls=1 20
* 300
cfn=bench_rx_burst
calls=1 10
-1 100
fn=bench_rx_burst
10 50
cfn=driver_rx
calls=3 0
10 650
totals: {}
"""


def test_profile_is_split_by_direction(bench, tmp_path):
    (tmp_path / "profile").write_text(PROFILE.format(1000))
    assert bench.measure.read_profile(tmp_path / "profile", 10) == {"rx": 70, "tx": 30, "sum": 100}


def test_profile_with_unexplained_instructions_is_refused(bench, tmp_path):
    (tmp_path / "profile").write_text(PROFILE.format(1001))
    with pytest.raises(bench.measure.BenchError, match="do not make up the 1001 instructions"):
        bench.measure.read_profile(tmp_path / "profile", 10)


def test_published_figures_all_come_from_one_run(bench):
    results = json.loads(bench.publish.RESULTS.read_text())
    assert list(results["cases"]) == list(bench.cases.BY_NAME)
    assert bench.publish.readme_table(results) in (CHECKOUT / "README.md").read_text()
    for path, text in bench.publish.documents(results).items():
        assert path.read_text() == text, "run devtools/bench.sh --publish"


def test_published_rdma_figures_all_come_from_one_run(bench):
    costs = bench.rdma.read_published()
    assert bench.rdma.readme_table(costs) in (CHECKOUT / "README.md").read_text()
    for path, text in bench.rdma.documents(costs).items():
        assert path.read_text() == text, "run devtools/bench.sh rdma --publish"


@pytest.mark.parametrize("burst, published, measured, message", [
    (32, 40, 41, None),
    (32, 40, 42, "0.420 is more than 3% worse than the published 0.400"),
    (32, 50, 51, "0.510 is above the target of 0.5"),
    (1, 80, 100, None),
    (1, 100, 101, "1.010 is above the target of 1.0"),
])
def test_rdma_check_judges_against_the_best_of_verbs(bench, burst, published, measured, message):
    def costs(ours):
        # The cheaper posting and the cheaper polling make 100.
        return {bench.rdma.Case("write", False, burst): {
            "ibv_post_send": bench.rdma.Cost(200, 10), "ibv_wr": bench.rdma.Cost(90, 50),
            "net_hca": bench.rdma.Cost(ours - 5, 5)}}

    faults = bench.rdma.faults(costs(measured), costs(published))
    assert faults == ([f"write in bursts of {burst}: the ratio {message}"] if message else [])
