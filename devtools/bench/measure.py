# SPDX-License-Identifier: BSD-3-Clause
"""Runs test-hca on both drivers, and turns its reports into the figures of the JSON file."""

import json
import os
import platform
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any, Callable, Sequence

from cases import PARTS, SAVE_BUS, Case, Mode

Figures = dict[str, Any]

DRIVERS = ("net_mlx5", "net_hca")
TIMEOUT_S = 600
# A queue's memory is the difference between two ports, which leaves out what a port itself takes.
FEW_QUEUES, MORE_QUEUES = 8, 16
CYCLE_RATIOS = {"rx": "rx_cycle_ratio", "tx": "tx_cycle_ratio", "sum": "cycle_ratio"}


class BenchError(Exception):
    """A run that gives no valid figure."""


def run_main(main: Callable[[], None]) -> None:
    """End without a traceback after a bad run or an interrupt."""
    try:
        main()
    except BenchError as error:
        sys.exit(f"bench.sh: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


def mlx5_port(number: int, *devargs: str) -> tuple[str, list[str]]:
    """Return the port's name and EAL's options for it."""
    name = f"0000:a{number}:00.0"
    return name, ["-a", ",".join(filter(None, [name, *devargs]))]


def hca_port(number: int, devargs: str) -> tuple[str, list[str]]:
    return "net_hca0", ["--vdev", f"net_hca0,ibdev=mlx5_{number},{devargs}".rstrip(",")]


def memory_mb(case: Case) -> int:
    """Enough for each port's pool and striding buffers."""
    mbufs = 3 * case.queues * case.descriptors + 2048
    unscattered_lro = "--lro" in case.options and "--scatter" not in case.options
    longest = 1536 * case.frames if unscattered_lro else case.size
    pool = mbufs * (max(longest, 2048) + 768) // 2**20
    strides = 40 + 20 * case.queues if case.mode == SAVE_BUS else 0
    second_pool = 4096 * (1536 * case.frames + 768) // 2**20 if "--one-mbuf" in case.options else 0
    return 64 + second_pool + (len(case.rivals) + 1) * pool + len(case.rivals) * strides


def hugepages_usable(megabytes: int) -> bool:
    """EAL needs free pages, and without privilege it may be unable to map them."""
    meminfo = dict(line.split(":") for line in Path("/proc/meminfo").read_text().splitlines())
    page_kb = int(meminfo.get("Hugepagesize", "0 kB").split()[0])
    free_kb = int(meminfo.get("HugePages_Free", 0)) * page_kb
    return os.geteuid() == 0 and free_kb >= megabytes * 1024


def other_core() -> int | None:
    """Return a CPU for the adapter, which is not a thread of the core that runs the drivers."""
    *others, own = sorted(os.sched_getaffinity(0))

    def core(cpu: int) -> str:
        siblings = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
        return siblings.read_text() if siblings.exists() else str(cpu)

    return next((cpu for cpu in reversed(others) if core(cpu) != core(own)), None)


def run_test_hca(case: Case, hugepages: bool = False, wrapper: Sequence[str] = (),
                 cwd: Path | None = None) -> tuple[Figures, list[Figures]]:
    """Return the reports on net_hca and on each of net_mlx5's settings."""
    build = Path(os.environ["HCA_BUILD"])
    cpus = sorted(os.sched_getaffinity(0))
    ports = dict([*(mlx5_port(number, case.mode.mlx5, rival)
                    for number, rival in enumerate(case.rivals)),
                  hca_port(len(case.rivals), case.mode.hca)])
    # Counts run side by side on any CPU. Cycles need one CPU's counter and cache.
    lcore = f"0@({','.join(map(str, cpus if wrapper else cpus[-1:]))})"
    if case.other_core:
        lcore += f",1@{other_core()}"
    memory = ["--in-memory"] if hugepages else ["--no-huge", f"-m{memory_mb(case)}", "--no-shconf"]
    command = [
        str(build / "app/hca-sim/hca-sim"), "--lockstep", "--wire", "loop",
        "--ports", str(len(ports)), *case.adapter.split(), "--",
        *wrapper, str(build / "app/test-hca/test-hca"), "bench",
        "--lcores", lcore, "--no-telemetry", *memory, "-d", os.environ["HCA_DRIVER"],
        *(word for words in ports.values() for word in words),
        "--", "--reference", list(ports)[-1], *case.arguments,
        f"--block={case.block_packets // case.burst}", f"--rounds={case.rounds}",
    ]
    try:
        run = subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=TIMEOUT_S)
    except subprocess.TimeoutExpired:
        raise BenchError(f"{case.name} did not end within {TIMEOUT_S} s") from None

    lines = [json.loads(line) for line in run.stdout.splitlines() if line.startswith("{")]
    reports: dict[str, Figures] = {report["port"]: {**report, "turn": turn}
                                   for turn, report in enumerate(lines)}
    if run.returncode != 0 or "rule broken" in run.stderr or set(reports) != set(ports):
        raise BenchError(f"{case.name} did not run cleanly on both drivers:\n"
                         f"{run.stdout}{run.stderr}")
    *rivals, ours = (reports[name] for name in ports)
    for report, rival in zip(rivals, case.rivals):
        report["devargs"] = ",".join(filter(None, [case.mode.mlx5, rival]))
    ours["devargs"] = case.mode.hca
    return ours, rivals


def cost(rx: float, tx: float) -> Figures:
    return {"rx": round(rx, 2), "tx": round(tx, 2), "sum": round(rx + tx, 2)}


def settings(report: Figures) -> Figures:
    return {key: report[key] for key in ("devargs", "rx_mode", "tx_mode")}


def compare(theirs: Figures, ours: Figures) -> Figures:
    ratios = {part: round(ours[part] / theirs[part], 4) for part in PARTS if theirs.get(part)}
    return {"net_mlx5": theirs, "net_hca": ours, "ratios": ratios}


def best_of(best: dict[str, Figures]) -> Figures:
    """Merge the reports of the settings that are net_mlx5's best at Rx, at Tx and at both."""
    return {**{part: report["cost"][part] for part, report in best.items()},
            "devargs": {part: report["devargs"] for part, report in best.items()},
            "rx_mode": best["rx"]["rx_mode"], "tx_mode": best["tx"]["tx_mode"]}


def callgrind(counted: str, block: str) -> list[str]:
    """Count within the functions that match `counted`, and write block.N after each `block`."""
    return [
        "valgrind", "--quiet", "--tool=callgrind", "--callgrind-out-file=block",
        "--collect-atstart=no", f"--toggle-collect={counted}",
        f"--dump-after={block}", "--compress-strings=no", "--vgdb=no",
        # There the program asks callgrind to start, once it is set up.
        *(["--instr-atstart=no"] if platform.machine() == "x86_64" else []),
    ]


def count_calls(profile: Path, *prefixes: str) -> list[int]:
    """Add up the calls to the functions of each prefix, which must make up the whole profile."""
    inclusive = dict.fromkeys(prefixes, 0)
    total = 0
    lines = iter(profile.read_text(errors="replace").splitlines())
    for line in lines:
        if prefix := next((name for name in prefixes if line.startswith(f"cfn={name}")), None):
            next(lines)  # in callgrind's format a call takes three lines
            inclusive[prefix] += sum(map(int, next(lines).split()[1:]))
        elif line.startswith("totals:"):
            total = int(line.split()[1])
    if inclusive[prefixes[0]] == 0 or sum(inclusive.values()) != total:
        raise BenchError(f"{profile}: {inclusive} do not make up the {total} instructions counted. "
                         "These functions must not be inlined.")
    return list(inclusive.values())


def read_profile(profile: Path, packets: int) -> Figures:
    rx, tx = count_calls(profile, "bench_rx_burst", "bench_tx_burst")
    return cost(rx / packets, tx / packets)


def bus_bytes(report: Figures, frames: int) -> Figures:
    to_device, to_host = (round(report[f"pcie_to_{end}"] * frames, 2) for end in ("device", "host"))
    return {"to_device": to_device, "to_host": to_host, "sum": round(to_device + to_host, 2)}


def count(case: Case) -> Figures:
    """Count instructions and PCIe bytes, neither of which depends on the machine's load."""
    folder = Path(os.environ["HCA_BUILD"]) / "profiles" / case.name
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    # valgrind cannot map hugepages, and the count does not depend on them.
    ours, rivals = run_test_hca(replace(case, rounds=1), cwd=folder,
                                wrapper=callgrind("bench_?x_burst", "bench_block"))
    # Any dumps of warm-ups come first.
    dumps = sorted(folder.glob("block.*"), key=lambda path: int(path.suffix[1:]))[-len(rivals) - 1:]
    if len(dumps) != len(rivals) + 1:
        raise BenchError(f"{folder} lacks a profile for each port: bench_block must not be inlined")
    for report in (ours, *rivals):
        report["profile"] = dumps[report["turn"]]
        report["cost"] = read_profile(report["profile"], report["packets"] // case.frames)
        if "--empty" not in case.options and report["cost"]["tx"] == 0:
            raise BenchError(f"{report['profile']} has no Tx: bench_tx_burst must not be inlined")

    best = {part: min(rivals, key=lambda report: float(report["cost"][part]))
            for part in ours["cost"]}
    # The profile and the bus are those of one setting: the best at all that is judged.
    theirs = best[case.targets.parts[0] if len(case.targets.parts) == 1 else "sum"]
    for driver, report in zip(DRIVERS, (theirs, ours)):
        report["profile"].rename(folder / f"{driver}.callgrind")
    for rest in folder.glob("block*"):
        rest.unlink()
    figures = {"instructions": compare(best_of(best), ours["cost"] | settings(ours))}
    if theirs["pcie_to_host"] > 0:
        figures["pcie"] = compare(bus_bytes(theirs, case.frames), bus_bytes(ours, case.frames))
    return figures


def time_cycles(case: Case) -> Figures:
    ours, rivals = run_test_hca(case, hugepages_usable(memory_mb(case)))
    for report in (ours, *rivals):
        report["cost"] = cost(report["rx_cycles"] * case.frames, report["tx_cycles"] * case.frames)
    keys = {part: key for part, key in CYCLE_RATIOS.items() if key in ours}
    best = {part: min(rivals, key=lambda report: float(report[key][1]))
            for part, key in keys.items()}
    # test-hca's ratios refer to net_hca's port, which every setting was paired with.
    quartiles = {part: [round(1 / ratio, 4) for ratio in reversed(best[part][key])]
                 for part, key in keys.items()}
    return {"cycles": {"net_mlx5": best_of({"tx": best["sum"]} | best),
                       "net_hca": ours["cost"] | settings(ours),
                       "ratios": {part: median for part, (_, median, _) in quartiles.items()},
                       "quartiles": quartiles,
                       "hugepages": ours["hugepages"], "tsc_hz": ours["tsc_hz"]}}


def queue_memory(mode: Mode) -> Figures:
    """The bytes that one more pair of queues takes, against net_mlx5's smallest setting."""
    case = Case(f"memory ({mode.name})", "", fast_free=False, mode=mode,
                rivals=("", "rx_vec_en=0"))

    def run(queues: int) -> list[Figures]:
        # Blocks of one burst for each queue, over a lap of the rings, show the most mbufs held.
        ours, rivals = run_test_hca(replace(case, queues=queues, block_packets=queues * case.burst,
                                            rounds=case.descriptors // case.burst))
        return [ours, *rivals]

    def per_queue(few: Figures, more: Figures) -> Figures:
        heap, mbufs = ((more[key] - few[key]) // (MORE_QUEUES - FEW_QUEUES)
                       for key in ("heap_bytes", "mbufs_held"))
        return {"heap_bytes": heap, "mbufs": mbufs, "sum": heap + mbufs * more["mbuf_bytes"],
                "devargs": more["devargs"]}

    ours, *rivals = map(per_queue, run(FEW_QUEUES), run(MORE_QUEUES))
    return compare(min(rivals, key=lambda figures: int(figures["sum"])), ours)
