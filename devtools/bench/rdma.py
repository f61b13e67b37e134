# SPDX-License-Identifier: BSD-3-Clause
"""Counts the instructions that post and complete a 64-byte RDMA request, by net_hca and by verbs.

The last line is the ratio for writes in bursts of 32. The exit status is 1 if a target is missed.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import publish
from cases import REGRESSION_TOLERANCE
from measure import TIMEOUT_S, BenchError, callgrind, count_calls

OURS = "net_hca"
RIVALS = ("ibv_post_send", "ibv_wr")
HEADLINE_TARGET, OTHER_TARGET = 0.50, 1.0
# Each of these spares libmlx5 instructions: its locks, the copy of a lone WQE to BlueFlame, and the
# pause before a poll that it makes on some CPUs.
VERBS_AT_ITS_BEST = {"MLX5_SINGLE_THREADED": "1", "MLX5_SHUT_UP_BF": "1", "MLX5_STALL_CQ_POLL": "0"}
RESULTS = publish.FOLDER / "rdma.json"
README_TABLE = re.compile(r"^\| Burst \| verbs, instructions .*\n(\|.*\n)+", re.MULTILINE)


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


Costs = dict[Case, dict[str, Cost]]
HEADLINE = Case("write", False, 32)
HEADING = ["Request", "Burst", *RIVALS, OURS, "Ratio"]


def measure(build: Path) -> Costs:
    folder = build / "profiles/rdma"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    command = [
        str(build / "app/hca-sim/hca-sim"), "--lockstep", "--",
        *callgrind("counted_*", "bench_block*"),
        str(build / "app/test-hca/rdma/bench/hca-rdma-bench"),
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

    costs: Costs = defaultdict(dict)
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


def ratio(costs: dict[str, Cost]) -> float:
    return sum(costs[OURS]) / best_of_verbs(costs)


def faults(costs: Costs, published: Costs) -> list[str]:
    found = []
    for case in costs:
        now, target = ratio(costs[case]), HEADLINE_TARGET if case == HEADLINE else OTHER_TARGET
        if now > target:
            found.append(f"{case} in bursts of {case.burst}: the ratio {now:.3f} is above the "
                         f"target of {target}")
        elif case == HEADLINE and now > ratio(published[case]) * REGRESSION_TOLERANCE:
            found.append(f"{case} in bursts of {case.burst}: the ratio {now:.3f} is more than "
                         f"{REGRESSION_TOLERANCE - 1:.0%} worse than the published "
                         f"{ratio(published[case]):.3f}")
    return found


def table(costs: Costs) -> str:
    return publish.table(HEADING, (
        [str(case), str(case.burst),
         *(f"{each[name].post:.1f} + {each[name].complete:.1f}" for name in (*RIVALS, OURS)),
         f"{ratio(each):.2f}"] for case, each in costs.items()))


def readme_table(costs: Costs) -> str:
    writes = {burst: costs[HEADLINE._replace(burst=burst)] for burst in (HEADLINE.burst, 1)}
    return publish.markdown_table(
        ["Burst", "verbs, instructions", f"{OURS}, instructions", "Ratio"],
        ([str(burst), f"{best_of_verbs(each):.1f}", f"{sum(each[OURS]):.1f}", f"{ratio(each):.2f}"]
         for burst, each in writes.items()))


def documents(costs: Costs) -> dict[Path, str]:
    """Return the text of each file that shows figures."""
    readme = publish.ROOT / "README.md"
    lines = (json.dumps({**case._asdict(), "costs": each}) for case, each in costs.items())
    return {RESULTS: "[\n" + ",\n".join(lines) + "\n]\n",
            publish.FOLDER / "rdma.inc": publish.notice("bench.sh rdma") + table(costs),
            readme: README_TABLE.sub(readme_table(costs), readme.read_text())}


def read_published() -> Costs:
    return {Case(row["operation"], row["inline"], row["burst"]):
            {name: Cost(*cost) for name, cost in row["costs"].items()}
            for row in json.loads(RESULTS.read_text())}


def main() -> int:
    parser = argparse.ArgumentParser(prog="devtools/bench.sh rdma", description=__doc__)
    whole = parser.add_mutually_exclusive_group()
    whole.add_argument("--check", action="store_true",
                       help="also fail if that ratio is more than 3%% worse than published")
    whole.add_argument("--publish", action="store_true",
                       help="rewrite the figures in the manual and the README")
    args = parser.parse_args()
    try:
        costs = measure(Path(os.environ["HCA_BUILD"]))
    except BenchError as error:
        print(f"bench.sh: {error}", file=sys.stderr)
        return 2
    if args.publish:
        for path, text in documents(costs).items():
            path.write_text(text)
    missed = faults(costs, read_published() if args.check else costs)
    print("Instructions to post + to complete one 64-byte request, on the software adapter")
    print(table(costs), *(f"MISSED: {fault}\n" for fault in missed), sep="", end="")
    print(f"ratio {ratio(costs[HEADLINE]):.2f}")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
