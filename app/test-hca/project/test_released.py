# SPDX-License-Identifier: BSD-3-Clause
"""What has been released keeps working. Each line in released/ is one promise.

A release adds lines. None is ever changed or removed, and what no line names is free to change.
"""

import shlex
import subprocess
from pathlib import Path

import pytest

from harness.build import CHECKOUT
from harness.process import run
from harness.telemetry import query

RELEASED = Path(__file__).with_name("released")
EXIT_USAGE = 2
HEADER_TERMS = """
#include <stddef.h>
#include <rte_pmd_hca.h>
#define HAS_TYPE(value, ...) __builtin_types_compatible_p(__typeof__(value), __VA_ARGS__)
#define STRUCT(name, size, align) (sizeof(struct name) == size && _Alignof(struct name) == align)
#define FIELD(name, field, offset, type) \\
    (offsetof(struct name, field) == offset && HAS_TYPE(((struct name *)0)->field, type))
#define FUNCTION(name, ...) HAS_TYPE(name, __VA_ARGS__)
#define SAME_TEXT(name, text) (__builtin_strcmp(name, text) == 0)
"""


def pinned(name):
    lines = [line for line in (RELEASED / f"{name}.txt").read_text().splitlines()
             if line and not line.startswith("#")]
    assert lines
    return lines


def lost(name, present):
    return [line for line in pinned(name) if line not in present]


def header_faults(folder):
    """What the compiler says against the promises, for the header in that folder."""
    source = HEADER_TERMS + "".join(
        '_Static_assert({}, "{}");\n'.format(line, line.replace('"', "'"))
        for line in pinned("header"))
    flags = shlex.split(subprocess.check_output(["pkg-config", "--cflags", "libdpdk"], text=True))
    result = subprocess.run(["cc", "-fsyntax-only", "-I", folder, *flags, "-x", "c", "-"],
                            input=source, capture_output=True, text=True)
    return result.stderr if result.returncode else ""


@pytest.mark.parametrize("name, library", [("driver", "drivers/net/hca/librte_net_hca.so"),
                                           ("hca-sim", "app/hca-sim/libhca-sim.so")])
def test_symbols(build, name, library):
    listing = run("nm", "--dynamic", "--defined-only", build.file(library)).stdout
    # A symbol that gains a default version still satisfies a program that asks for none.
    exported = {line.split()[-1].partition("@@")[0] for line in listing.splitlines()}
    assert lost(f"{name}-symbols", exported) == []


@pytest.mark.not_sanitized("it only compiles")
def test_layouts_values_and_signatures():
    faults = header_faults(CHECKOUT / "drivers/net/hca")
    assert not faults, faults


@pytest.mark.not_sanitized("it only compiles")
@pytest.mark.parametrize("old, new, breaks", [
    ("RTE_PMD_HCA_XRC,", "RTE_PMD_HCA_XRC, RTE_PMD_HCA_ADDED,", False),
    ("RTE_PMD_HCA_XRC,", "RTE_PMD_HCA_ADDED, RTE_PMD_HCA_XRC,", True),
    ("uint64_t clock_khz;", "uint64_t clock_khz, added;", True),
    ("uint64_t clock_khz;", "double clock_khz;", True),
    ("uint32_t cause)", "uint64_t cause)", True),
    ('NAME "net_hca"', 'NAME "net_other"', True),
])
def test_header_may_gain_but_not_change(tmp_path, old, new, breaks):
    header = (CHECKOUT / "drivers/net/hca/rte_pmd_hca.h").read_text()
    assert old in header
    (tmp_path / "rte_pmd_hca.h").write_text(header.replace(old, new))
    assert ("static assertion failed" in header_faults(tmp_path).lower()) == breaks


@pytest.mark.parametrize("device", pinned("devargs"))
def test_device_arguments(agent, device):
    agent.probe(devargs=device)
    assert agent.port("net_hca0").info()["driver"] == "net_hca"


def test_xstat_names(agent):
    assert lost("xstats", agent.open_port(0).bring_up().xstats()) == []


def test_telemetry_names(new_agent):
    agent = new_agent(telemetry=True)
    agent.open_port(0).bring_up()
    names = query(agent, "/") + [f"/hca/queues {queue} {key}" for queue, settings in
                                 query(agent, "/hca/queues,0").items() for key in settings]
    assert lost("telemetry", names) == []


def test_hca_sim_arguments(build, sim, tmp_path):
    running = sim.spawn(["cat"])
    running.send("ready")
    running.read_until("ready")
    for line in pinned("hca-sim"):
        words = line.replace("PID", str(running.pid)).split()
        command = [] if "--control" in words else ["--", "true"]
        child = sim.start([build.hca_sim, *words, *command], cwd=tmp_path)
        assert child.wait() == 0, str(child)


def test_hca_sim_faults_and_counts(new_agent):
    agent = new_agent()
    for name in pinned("counts"):
        assert agent.count(name=name)["count"] >= 0
    for spec in pinned("faults"):
        agent.fault(spec=spec)
        agent.fault(spec="clear")


@pytest.mark.not_sanitized("an EAL that fails to start frees nothing")
def test_test_hca_arguments(build, sim):
    """test-hca reads its own arguments first, so a bad one for EAL ends it once it took them."""
    for command, *flags in map(str.split, pinned("test-hca")):
        if command == "doctor":
            sim.run([build.test_hca, command, *flags])
        else:
            child = sim.start([build.test_hca, command, "--no-such-option", "--", *flags])
            assert child.wait() != EXIT_USAGE and "EAL did not start" in child.stderr, str(child)
