# SPDX-License-Identifier: BSD-3-Clause
"""Measure what a packet costs net_hca and net_mlx5, on the same software adapter."""

import argparse
import json
import os
import platform
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Sequence

import chart
import publish
from cases import (BY_NAME, CASES, HEADLINE_CASES, POINTERS, REGRESSION_TOLERANCE, SAVE_BUS,
                   Case, missed_targets)
from measure import DRIVERS, BenchError, Figures, count, queue_memory, run_main, time_cycles

MEASURES = ("instructions", "cycles", "memory")
# Each count takes a CPU and up to half a gigabyte.
MAX_PARALLEL_COUNTS = 4
CPUINFO = Path("/proc/cpuinfo")


def show_heading(title: str, first: str, second: str) -> None:
    print(f"\n{title:24}{'net_mlx5':>24}{'net_hca':>27}")
    print(f"{'':21}{f'{first:>9}{second:>9}      sum' * 2}  ratio", flush=True)


def show_row(label: str, figures: Figures, parts: Sequence[str], missed: bool) -> None:
    values = [figures[driver][part] for driver in DRIVERS for part in (*parts, "sum")]
    cells = "".join(f"{value:9}" if isinstance(value, int) else f"{value:9.1f}" for value in values)
    print(f"{label:21}{cells}{figures['ratio']:7.3f}{'  MISSED' if missed else ''}", flush=True)


def show_case(results: Figures, cases: Sequence[Case], case: Case, measure: str) -> None:
    figures = results["cases"][case.name]
    show_row(f"{cases.index(case) + 1:2}/{len(cases)} {case.name}", figures[measure],
             ("to_device", "to_host") if measure == "pcie" else ("rx", "tx"),
             measure in missed_targets(case, figures))


def take_counts(results: Figures, cases: Sequence[Case]) -> None:
    show_heading("Instructions per packet", "Rx", "Tx")
    jobs = int(os.environ.get("HCA_JOBS") or len(os.sched_getaffinity(0)))
    pool = ThreadPoolExecutor(min(jobs, MAX_PARALLEL_COUNTS))
    try:
        for case, figures in zip(cases, pool.map(count, cases)):
            results["cases"][case.name] |= figures
            show_case(results, cases, case, "instructions")
    finally:
        pool.shutdown(cancel_futures=True)
    profiles = Path(os.environ["HCA_BUILD"]) / "profiles"
    print(f"The profiles are in {os.path.relpath(profiles)}.")

    on_the_bus = [case for case in cases if "pcie" in results["cases"][case.name]]
    if on_the_bus:
        show_heading("PCIe bytes per packet", "to card", "to host")
    for case in on_the_bus:
        show_case(results, cases, case, "pcie")


def take_cycles(results: Figures, cases: Sequence[Case]) -> None:
    show_heading("Cycles per packet", "Rx", "Tx")
    for case in cases:
        results["cases"][case.name] |= time_cycles(case)
        show_case(results, cases, case, "cycles")


def take_memory(results: Figures) -> None:
    show_heading("Bytes per pair of queues", "heap", "mbufs")
    for mode in (POINTERS, SAVE_BUS):
        figures = results["memory"][mode.name] = queue_memory(mode)
        show_row(mode.name, figures, ("heap_bytes", "mbufs"), figures["ratio"] > 1)


def describe_machine() -> str:
    model = re.search(r"^model name\s*: (.*)", CPUINFO.read_text(), re.MULTILINE)
    system = platform.freedesktop_os_release()["PRETTY_NAME"]
    return f"{model[1] if model else platform.machine()}, {os.cpu_count()} CPUs, {system}"


def measure(cases: Sequence[Case], measures: Sequence[str]) -> Figures:
    results = {"machine": describe_machine(), "cases": {case.name: {} for case in cases},
               "memory": {}}
    print("The two drivers on the software adapter, whose own work is left out.")
    if "instructions" in measures:
        take_counts(results, cases)
    if "cycles" in measures:
        take_cycles(results, cases)
    if "memory" in measures:
        take_memory(results)
    return results


def regressions(results: Figures, published: Figures) -> list[str]:
    """Say what is wrong with each headline case's instruction ratio."""
    faults = []
    for case in HEADLINE_CASES:
        now, before = (each["cases"][case.name]["instructions"]["ratio"]
                       for each in (results, published))
        if now > case.targets.instructions:
            faults.append(f"{case.name}: the instruction ratio {now:.3f} is above the target of "
                          f"{case.targets.instructions}")
        elif now > before * REGRESSION_TOLERANCE:
            faults.append(f"{case.name}: the instruction ratio {now:.3f} is more than "
                          f"{REGRESSION_TOLERANCE - 1:.0%} worse than the published {before:.3f}")
    return faults


def check() -> None:
    if "avx2" not in CPUINFO.read_text().split():
        print("Not checked: the published figures are for the AVX2 loops, and this CPU lacks AVX2.")
        return
    published = json.loads(publish.RESULTS.read_text())
    faults = regressions(measure(HEADLINE_CASES, ["instructions"]), published)
    if faults:
        raise BenchError("\n".join([*faults, "callgrind_annotate shows where, from the profiles."]))
    print("The headline instruction ratios hold.")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="devtools/bench.sh", description=__doc__,
        epilog="-j N, --jobs N or HCA_JOBS=N runs at most N jobs at once.\n\ncases:\n"
        + "".join(f"  {case.name:22}{case.summary}\n" for case in CASES),
        formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--case", action="append", choices=BY_NAME, metavar="NAME",
                        help="run this case, not all; may be repeated")
    parser.add_argument("--only", choices=MEASURES,
                        help="take one measure; PCIe bytes come with the instructions")
    parser.add_argument("--json", type=Path, metavar="FILE", help="write the figures there")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="draw the ratios there, as SVG")
    whole = parser.add_mutually_exclusive_group()
    whole.add_argument("--check", action="store_true",
                       help="count the headline cases; fail if they miss their target or are "
                            "more than 3%% worse than published")
    whole.add_argument("--publish", action="store_true",
                       help="run everything, and rewrite the figures in the manual and the README")
    args = parser.parse_args()
    if args.publish and (args.case or args.only):
        parser.error("--publish takes every measure of every case; leave out --case and --only")
    if args.check and (args.case or args.json or args.chart or args.only in MEASURES[1:]):
        parser.error("--check counts the headline cases' instructions; give it alone")
    for path in (args.json, args.chart):
        if path and (not os.access(path.parent, os.W_OK) or path.is_dir()):
            parser.error(f"cannot write {path}; name a file in a folder that you may write to")
    return args


def main() -> None:
    args = parse_arguments()
    if args.check:
        check()
        return
    cases = [case for case in CASES if not args.case or case.name in args.case]
    results = measure(cases, [args.only] if args.only else MEASURES[:2] if args.case else MEASURES)
    print(f"\n{publish.verdict(results)}")
    if args.json:
        publish.write_json(results, args.json)
    if args.chart:
        args.chart.write_text(chart.draw(results))
    if args.publish:
        publish.publish(results)


if __name__ == "__main__":
    run_main(main)
