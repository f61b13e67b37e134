# SPDX-License-Identifier: BSD-3-Clause
"""Command lines of test-hca."""

import os

from .eal import devargs as eal_devargs

MEMORY = ["--no-huge", "-m", "128", "--no-shconf", "--no-telemetry"]
NAMES = {"hca": "net_hca{}", "mlx5": "0000:a{}:00.0"}


def command_line(build, command, drivers, *options, devargs="", mlx5_devargs="", cpus=None):
    """test-hca with drivers[N] on port N. `devargs` are net_hca's."""
    eal = [*MEMORY, "--lcores", f"0@{min(cpus or os.sched_getaffinity(0))}"]
    eal += ["-d", build.plugin] if "hca" in drivers else []
    eal += [] if "mlx5" in drivers else ["--no-pci"]
    for port, driver in enumerate(drivers):
        name = NAMES[driver].format(port)
        eal += {"hca": ["--vdev", f"{name},ibdev=mlx5_{port},{devargs}".rstrip(",")],
                "mlx5": ["-a", eal_devargs("mlx5", port, mlx5_devargs)]}[driver]
    return [build.test_hca, command, *eal, "--", *options]
