# SPDX-License-Identifier: BSD-3-Clause
"""Counts the commands and the memory that a flow rule costs, on net_hca and on net_mlx5.

The exit status is 1 if net_hca refuses a rule, or if its cost per rule does not stay flat.
"""

import argparse
import json
import os
import subprocess
from pathlib import Path
from typing import Iterable, NamedTuple

import publish
from measure import DRIVERS, TIMEOUT_S, BenchError, hca_port, mlx5_port, run_main

KINDS = ("address", "connection", "counted", "mixed")
COUNTS = (1000, 10000, 100000)
# Tables grow in steps, so a cost is flat if it stays within this factor of the first count's.
FLAT = 1.25
RESULTS = publish.FOLDER / "rules.json"


class Cost(NamedTuple):
    """The rules that the driver took, and what each of them cost."""
    rules: int
    create_commands: float
    destroy_commands: float
    bytes_held: int
    bytes_left: int


class Row(NamedTuple):
    kind: str
    asked: int
    costs: dict[str, Cost]


def measure(driver: str, kind: str, count: int) -> Cost:
    """Each figure has a process of its own, so that none gains from an earlier one's pools."""
    build = Path(os.environ["HCA_BUILD"])
    port = (mlx5_port(0)[1] if driver == "net_mlx5"
            else ["--no-pci", "-d", os.environ["HCA_DRIVER"], *hca_port(0, "")[1]])
    command = [
        str(build / "app/hca-sim/hca-sim"), "--lockstep", "--",
        str(build / "app/test-hca/test-hca"), "rules",
        "--lcores", f"0@({','.join(map(str, os.sched_getaffinity(0)))})", "--no-huge", "-m256",
        "--no-shconf", "--no-telemetry", *port, "--", f"--kind={kind}", f"--rules={count}",
    ]
    name = f"{count} {kind} rules on {driver}"
    try:
        run = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT_S)
    except subprocess.TimeoutExpired:
        raise BenchError(f"{name} did not end within {TIMEOUT_S} s") from None
    reports = [json.loads(line) for line in run.stdout.splitlines() if line.startswith("{")]
    if run.returncode != 0 or "rule broken" in run.stderr or not reports or not reports[0]["rules"]:
        raise BenchError(f"{name} did not run cleanly:\n{run.stdout}{run.stderr}")
    rules, create, destroy = (reports[0][key] for key in ("rules", "create", "destroy"))
    return Cost(rules, round(create["commands"] / rules, 2), round(destroy["commands"] / rules, 2),
                round(create["bytes"] / rules), round((create["bytes"] + destroy["bytes"]) / rules))


def faults(rows: Iterable[Row]) -> list[str]:
    found = []
    fewest: dict[str, Cost] = {}
    for kind, asked, costs in rows:
        cost = costs["net_hca"]
        first = fewest.setdefault(kind, cost)
        if cost.rules < asked:
            found.append(f"{kind}: net_hca took only {cost.rules} of {asked} rules")
        found += [f"{kind}: {field} rises from {getattr(first, field)} at {first.rules} rules "
                  f"to {getattr(cost, field)} at {cost.rules}"
                  for field in ("create_commands", "destroy_commands", "bytes_held")
                  if getattr(cost, field) > FLAT * getattr(first, field)]
    return found


def table(rows: Iterable[Row]) -> str:
    def cells(row: Row) -> list[str]:
        costs = [row.costs[driver] for driver in DRIVERS]
        return [f"``{row.kind}``", f"{row.asked:,}",
                *(f"{cost.create_commands:.2f} / {cost.destroy_commands:.2f}"
                  + (f" (full at {cost.rules:,})" if cost.rules < row.asked else "")
                  for cost in costs),
                *(f"{cost.bytes_held} / {cost.bytes_left}" for cost in costs)]

    return publish.table(["Kind", "Rules", *(f"{driver}, {unit}" for unit in ("commands", "bytes")
                                             for driver in DRIVERS)], map(cells, rows))


def documents(rows: list[Row]) -> dict[Path, str]:
    """Return the text of each file that shows figures."""
    lines = (json.dumps(row._asdict()) for row in rows)
    return {RESULTS: "[\n" + ",\n".join(lines) + "\n]\n",
            publish.FOLDER / "rules.inc": publish.notice("bench.sh rules") + table(rows)}


def read_published() -> list[Row]:
    return [Row(row["kind"], row["asked"],
                {driver: Cost(*cost) for driver, cost in row["costs"].items()})
            for row in json.loads(RESULTS.read_text())]


def main() -> None:
    parser = argparse.ArgumentParser(prog="devtools/bench.sh rules", description=__doc__)
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--kind", type=str.lower, choices=KINDS, help="measure only this kind")
    choice.add_argument("--publish", action="store_true", help="rewrite the figures in the manual")
    args = parser.parse_args()
    rows = [Row(kind, count, {driver: measure(driver, kind, count) for driver in DRIVERS})
            for kind in ([args.kind] if args.kind else KINDS) for count in COUNTS]
    if args.publish:
        for path, text in documents(rows).items():
            path.write_text(text)
    missed = faults(rows)
    print("For each rule: commands to create / to destroy, and bytes held / left after destroying")
    print(table(rows).replace("`", " "), *(f"MISSED: {fault}\n" for fault in missed),
          sep="", end="")
    raise SystemExit(1 if missed else 0)


if __name__ == "__main__":
    run_main(main)
