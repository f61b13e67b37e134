# SPDX-License-Identifier: BSD-3-Clause
"""EAL arguments that start quickly and share nothing with other tests."""

import functools
import os
import subprocess


def pci_address(port):
    return f"0000:a{port:x}:00.0"


@functools.cache
def dpdk_since(version):
    """Whether the DPDK that pkg-config finds is at least this one."""
    return subprocess.run(["pkg-config", f"--atleast-version={version}", "libdpdk"]).returncode == 0


def mlx5_verbs_mode():
    """The device arguments that net_mlx5 needs under `--refuse devx`."""
    # One block of memory for all Tx queues needs DevX too.
    return "dv_flow_en=0,txq_mem_algn=0" if dpdk_since("25.11") else "dv_flow_en=0"


def devargs(driver, port, extra=""):
    """How `driver`, "hca" or "mlx5", names a port of hca-sim."""
    device = pci_address(port) if driver == "mlx5" else f"net_hca{port},ibdev=mlx5_{port}"
    return f"{device},{extra}" if extra else device


def base_args(lcores=1, megabytes=128, hugepages=False, telemetry=False, cpus=None):
    # Every lcore may use every CPU: parallel tests would otherwise all crowd onto the first.
    cpus = ",".join(map(str, cpus or sorted(os.sched_getaffinity(0))))
    lcore_ids = ",".join(map(str, range(lcores)))
    memory = ["--in-memory"] if hugepages else ["--no-huge", "--no-shconf", "-m", str(megabytes)]
    # ASan owns EAL's usual base address, and a secondary may find a random one taken.
    if hugepages and "libasan" in os.environ.get("LD_PRELOAD", ""):
        memory.append("--base-virtaddr=0x200000000000")
    return ["--lcores", f"({lcore_ids})@({cpus})", *memory,
            "--telemetry" if telemetry else "--no-telemetry"]


def device_args(build, driver, ports, extra=""):
    """Gives hca-sim's ports, by number, to `driver`."""
    args = [] if driver == "mlx5" else ["--no-pci", "-d", str(build.plugin)]
    for port in ports:
        args += ["-a" if driver == "mlx5" else "--vdev", devargs(driver, port, extra)]
    return args
