# SPDX-License-Identifier: BSD-3-Clause
"""The benchmark's arithmetic, its checks, and the figures that it has published."""

import json
from dataclasses import replace
from importlib import import_module
from types import SimpleNamespace

import pytest

from harness.build import CHECKOUT, DEVTOOLS

pytestmark = pytest.mark.not_sanitized("the subject is Python, and valgrind cannot run with ASan")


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
