# SPDX-License-Identifier: BSD-3-Clause
"""Measure what a packet costs net_hca and net_mlx5, on the same software adapter."""

import argparse
import json
import os
import platform
import re
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Sequence

import chart
import publish
from cases import (CASES, CHECKED_CASES, PARTS, POINTERS, REGRESSION_TOLERANCE, SAVE_BUS, Case,
                   limits, missed_parts)
from measure import (DRIVERS, BenchError, Figures, count, other_core, queue_memory, run_main,
                     time_cycles)

MEASURES = ("instructions", "cycles", "memory")
# Each count takes a CPU and up to half a gigabyte.
MAX_PARALLEL_COUNTS = 4
CPUINFO = Path("/proc/cpuinfo")


def show_heading(title: str, first: str, second: str, ratios: Sequence[str] = ()) -> None:
    print(f"\n{title:24}{'net_mlx5':>10}{'net_hca':>18}{'ratio':>{8 * len(ratios) or 8}}")
    print(f"{'':16}{f'{first:>9}{second:>9}' * 2}{''.join(f'{name:>8}' for name in ratios)}",
          flush=True)


def show_row(label: str, figures: Figures, parts: Sequence[str], ratios: Sequence[str],
             judgement: str) -> None:
    values = [figures[driver][part] for driver in DRIVERS for part in parts]
    cells = [f"{value:9}" if isinstance(value, int) else f"{value:9.1f}" for value in values]
    cells += [f"{figures['ratios'][part]:8.3f}" if part in figures["ratios"] else f"{'-':>8}"
              for part in ratios]
    print(f"{label:16}{''.join(cells)}  {judgement}", flush=True)


def judge(case: Case, measure: str, figures: Figures) -> str:
    """Say of each part that has a target whether it is met."""
    missed = missed_parts(case, measure, figures)
    words = [f"{PARTS[part]} {'MISSED' if part in missed else 'meets'} {limit}"
             for part, limit in limits(case, measure).items()]
    if measure != "pcie":
        words += [f"{PARTS[part]} exempt" for part in case.targets.exempt]
    return ", ".join(words)


def show_case(results: Figures, case: Case, measure: str) -> None:
    figures = results["cases"][case.name][measure]
    parts = ("to_device", "to_host") if measure == "pcie" else ("rx", "tx")
    show_row(case.name, figures, parts, (*parts, "sum"), judge(case, measure, figures))


def take_counts(results: Figures, cases: Sequence[Case]) -> None:
    show_heading("Instructions per packet", "Rx", "Tx", ("Rx", "Tx", "sum"))
    jobs = int(os.environ.get("HCA_JOBS") or len(os.sched_getaffinity(0)))
    pool = ThreadPoolExecutor(min(jobs, MAX_PARALLEL_COUNTS))
    try:
        for case, figures in zip(cases, pool.map(count, cases)):
            results["cases"][case.name] |= figures
            show_case(results, case, "instructions")
    finally:
        pool.shutdown(cancel_futures=True)
    profiles = Path(os.environ["HCA_BUILD"]) / "profiles"
    print(f"The profiles are in {os.path.relpath(profiles)}.")

    on_the_bus = [case for case in cases if "pcie" in results["cases"][case.name]]
    if on_the_bus:
        show_heading("PCIe bytes per packet", "to card", "to host", ("to card", "to host", "sum"))
    for case in on_the_bus:
        show_case(results, case, "pcie")


def take_cycles(results: Figures, cases: Sequence[Case]) -> None:
    show_heading("Cycles per packet", "Rx", "Tx", ("Rx", "Tx", "sum"))
    for case in cases:
        if case.other_core and other_core() is None:
            print(f"{case.name:16}not measured: it needs two cores")
            continue
        results["cases"][case.name] |= time_cycles(case)
        show_case(results, case, "cycles")


def take_memory(results: Figures) -> None:
    show_heading("Bytes per pair of queues", "heap", "mbufs")
    for mode in (POINTERS, SAVE_BUS):
        figures = results["memory"][mode.name] = queue_memory(mode)
        show_row(mode.name, figures, ("heap_bytes", "mbufs"), ("sum",),
                 f"{'MISSED' if figures['ratios']['sum'] > 1 else 'meets'} 1.0")


def describe_machine() -> str:
    model = re.search(r"^model name\s*: (.*)", CPUINFO.read_text(), re.MULTILINE)
    system = platform.freedesktop_os_release()["PRETTY_NAME"]
    return f"{model[1] if model else platform.machine()}, {os.cpu_count()} CPUs, {system}"


def measure(cases: Sequence[Case], measures: Sequence[str]) -> Figures:
    results = {"machine": describe_machine(), "cases": {case.name: {} for case in cases},
               "memory": {}}
    print("The two drivers on the software adapter, whose own work is left out.")
    if "instructions" in measures:
        take_counts(results, [case for case in cases if not case.other_core])
    if "cycles" in measures:
        take_cycles(results, cases)
    if "memory" in measures:
        take_memory(results)
    return results


def regressions(results: Figures, published: Figures) -> list[str]:
    """Say which judged instruction ratios are worse than published."""
    faults = []
    for case in CHECKED_CASES:
        before = published["cases"].get(case.name, {}).get("instructions", {}).get("ratios")
        if before is None:
            raise BenchError(f"{case.name} has no published figure; run bench.sh --publish")
        now = results["cases"][case.name]["instructions"]["ratios"]
        for part in case.targets.parts:
            if now[part] > before[part] * REGRESSION_TOLERANCE:
                faults.append(f"{case.name}, {PARTS[part]}: the instruction ratio {now[part]:.3f} "
                              f"is more than {REGRESSION_TOLERANCE - 1:.0%} worse than the "
                              f"published {before[part]:.3f}")
    return faults


def check() -> None:
    if "avx2" not in CPUINFO.read_text().split():
        print("Not checked: the published figures are for the AVX2 loops, and this CPU lacks AVX2.")
        return
    published = json.loads(publish.RESULTS.read_text())
    results = measure(CHECKED_CASES, ["instructions"])
    print(f"\n{publish.verdict(results)}")
    faults = regressions(results, published)
    if faults:
        raise BenchError("\n".join([*faults, "callgrind_annotate shows where, from the profiles."]))
    print("The instruction ratios of the headline and of TSO are as good as published.")


def cases_named(patterns: str) -> list[Case]:
    """Return the cases that match a list such as tso*,burst-1."""
    chosen = []
    for pattern in patterns.split(","):
        matches = [case for case in CASES if fnmatchcase(case.name, pattern)]
        if not matches:
            raise argparse.ArgumentTypeError(f"no case is called '{pattern}'; --help lists them")
        chosen += matches
    return chosen


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="devtools/bench.sh", description=__doc__,
        epilog="-j N, --jobs N or HCA_JOBS=N runs at most N jobs at once.\n\ncases:\n"
        + "".join(f"  {case.name:22}{case.summary}\n" for case in CASES),
        formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--case", action="extend", type=cases_named, metavar="NAMES",
                        help="run only these cases, as in 'tso*,burst-1'; may be repeated")
    parser.add_argument("--only", choices=MEASURES,
                        help="take one measure; PCIe bytes come with the instructions")
    parser.add_argument("--json", type=Path, metavar="FILE", help="write the figures there")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="draw the ratios there, as SVG")
    whole = parser.add_mutually_exclusive_group()
    whole.add_argument("--check", action="store_true",
                       help="count the headline and TSO; fail if one is more than 3%% worse than "
                            "published")
    whole.add_argument("--publish", action="store_true",
                       help="run everything, and rewrite the figures in the manual and the README")
    args = parser.parse_args()
    if args.publish and (args.case or args.only):
        parser.error("--publish takes every measure of every case; leave out --case and --only")
    if args.check and (args.case or args.json or args.chart or args.only in MEASURES[1:]):
        parser.error("--check counts the instructions of its own cases; give it alone")
    if args.publish and other_core() is None:
        parser.error("--publish needs two cores, for the case other-core")
    if args.only == "instructions" and args.case and all(case.other_core for case in args.case):
        parser.error("other-core is measured in cycles only; leave out --only")
    for path in (args.json, args.chart):
        if path and (not os.access(path.parent, os.W_OK) or path.is_dir()):
            parser.error(f"cannot write {path}; name a file in a folder that you may write to")
    return args


def main() -> None:
    args = parse_arguments()
    if args.check:
        check()
        return
    cases = [case for case in CASES if not args.case or case in args.case]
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
