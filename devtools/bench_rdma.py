# SPDX-License-Identifier: BSD-3-Clause
"""Counts the instructions that post and complete a 64-byte RDMA request, by net_hca and by verbs.

The last line is the ratio for writes in bursts of 32. The exit status is 1 if a target is missed.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from bench_measure import TIMEOUT_S, BenchError, count_calls

OURS = "net_hca"
RIVALS = ("ibv_post_send", "ibv_wr")
HEADLINE_TARGET, OTHER_TARGET = 0.50, 1.0
# Each of these spares libmlx5 instructions: its locks, and the copy of a lone WQE to BlueFlame.
VERBS_AT_ITS_BEST = {"MLX5_SINGLE_THREADED": "1", "MLX5_SHUT_UP_BF": "1"}


class Case(NamedTuple):
    operation: str
    inline: bool
    burst: int

    def __str__(self) -> str:
        return f"{self.operation}{', inline' if self.inline else ''}"


class Cost(NamedTuple):
    """Instructions for each request."""
    post: float
    complete: float


HEADLINE = Case("write", False, 32)


def measure(build: Path) -> dict[Case, dict[str, Cost]]:
    folder = build / "profiles/rdma"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    command = [
        str(build / "app/hca-sim/hca-sim"), "--lockstep", "--",
        "valgrind", "--quiet", "--tool=callgrind", "--callgrind-out-file=block",
        "--collect-atstart=no", "--toggle-collect=counted_*", "--dump-after=bench_block*",
        "--compress-strings=no", "--vgdb=no",
        str(build / "app/test-hca/rdma-bench/hca-rdma-bench"),
        "--lcores", f"0@({','.join(map(str, os.sched_getaffinity(0)))})", "--no-huge", "-m64",
        "--no-shconf", "--no-telemetry", "--no-pci", "--vdev", "net_hca0,ibdev=mlx5_0",
    ]
    try:
        run = subprocess.run(command, cwd=folder, env=os.environ | VERBS_AT_ITS_BEST,
                             capture_output=True, text=True, timeout=TIMEOUT_S)
    except subprocess.TimeoutExpired:
        raise BenchError(f"the run did not end within {TIMEOUT_S} s") from None
    blocks = [json.loads(line) for line in run.stdout.splitlines() if line.startswith("{")]
    if run.returncode != 0 or "rule broken" in run.stderr or not blocks:
        raise BenchError(f"the run was not clean:\n{run.stdout}{run.stderr}")

    costs: dict[Case, dict[str, Cost]] = defaultdict(dict)
    for number, block in enumerate(blocks, 1):
        if not block["warm_up"]:
            counts = count_calls(folder / f"block.{number}", "counted_post", "counted_complete")
            costs[Case(block["operation"], block["inline"], block["burst"])][block["contender"]] = \
                Cost(*(count / block["requests"] for count in counts))
    return costs


def best_of_verbs(costs: dict[str, Cost]) -> float:
    """Either way to post goes with either way to poll."""
    return (min(costs[rival].post for rival in RIVALS)
            + min(costs[rival].complete for rival in RIVALS))


def main() -> int:
    argparse.ArgumentParser(prog="devtools/bench.sh rdma", description=__doc__).parse_args()
    try:
        costs = measure(Path(os.environ["HCA_BUILD"]))
    except BenchError as error:
        print(f"bench.sh: {error}", file=sys.stderr)
        return 2
    ratios = {case: sum(costs[case][OURS]) / best_of_verbs(costs[case]) for case in costs}
    misses = [case for case, ratio in ratios.items()
              if ratio > (HEADLINE_TARGET if case == HEADLINE else OTHER_TARGET)]
    print("Instructions to post + to complete one 64-byte request, on the software adapter")
    print(f"{'':14}{'burst':>6}{''.join(f'{name:>16}' for name in (*RIVALS, OURS))}{'ratio':>8}")
    for case, ratio in ratios.items():
        cells = (f"{costs[case][name].post:.1f} + {costs[case][name].complete:.1f}"
                 for name in (*RIVALS, OURS))
        print(f"{case!s:14}{case.burst:6}{''.join(f'{cell:>16}' for cell in cells)}{ratio:8.2f}"
              f"{'  MISSED' if case in misses else ''}")
    print(f"ratio {ratios[HEADLINE]:.2f}")
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main())
