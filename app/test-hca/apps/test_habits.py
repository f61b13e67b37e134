# SPDX-License-Identifier: BSD-3-Clause
"""`test-hca habits`, which uses a driver in the ways that Pktgen does."""

import re

import pytest

from harness import eal

CASES = ["single", "range", "jumbo", "over-mtu", "fast-free-pools", "fast-free-jumbo",
         "ipv6-as-ipv4"]
PACKETS = 3072


def habits(sim, driver, *args, options=("--lockstep",), ports=(0, 1), devargs="", eal_args=()):
    return sim.run([sim.build.test_hca, "habits", *eal.base_args(), *eal_args,
                    *eal.device_args(sim.build, driver, ports, devargs), "--", *args],
                   options, check=False)


@pytest.mark.parametrize("settings", [
    {"options": []},
    {"options": ["--lockstep", "--model", "cx4"]},
    {"eal_args": ["--force-max-simd-bitwidth=64"]},
    {"devargs": "save_bus=1"},
], ids=["default", "cx4", "portable", "save_bus"])
def test_every_case(sim, settings):
    result = habits(sim, "hca", **settings)
    assert result.returncode == 0, str(result)
    counts = {name: (int(arrived), int(errors)) for name, arrived, errors in
              re.findall(r"^(\S+): (\d+) frames arrived intact, (\d+) ", result.stdout, re.M)}
    assert list(counts) == CASES
    arrived, errors = counts.pop("over-mtu")
    assert 0 < arrived < errors and arrived + errors == PACKETS
    assert set(counts.values()) == {(PACKETS, 0)}


@pytest.mark.parametrize("case", ["range", "jumbo", "ipv6-as-ipv4"])
def test_net_mlx5_passes_too(sim, case):
    result = habits(sim, "mlx5", "--only", case)
    assert result.returncode == 0, str(result)
    assert f"{case}: {PACKETS} frames arrived intact" in result.stdout


@pytest.mark.needs_devx
def test_a_driver_that_trusts_fast_free_is_caught(sim):
    result = habits(sim, "mlx5", "--only", "fast-free-pools")
    assert result.returncode == 1
    assert "wrong pool" in result.stderr


@pytest.mark.parametrize("args, settings, message", [
    (["--only", "none"], {}, "there is no case 'none'"),
    ([], {"ports": [0]}, "name two ports"),
    (["--timeout", 1], {"options": ["--wire", "loop"]}, "frame 0 did not arrive"),
])
def test_mistakes_are_named(sim, args, settings, message):
    result = habits(sim, "hca", *args, **settings)
    assert result.returncode == 1
    assert message in result.stderr
