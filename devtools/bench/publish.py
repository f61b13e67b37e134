# SPDX-License-Identifier: BSD-3-Clause
"""Writes a run's figures into the manual and the README."""

import json
import math
import re
from pathlib import Path
from typing import Iterable, Sequence

import chart
from cases import BY_NAME, HEADLINE_CASES, PARTS, TSO_CASES, missed_parts
from measure import DRIVERS, Figures

ROOT = Path(__file__).resolve().parents[2]
FOLDER = ROOT / "doc/guides/performance"
RESULTS = FOLDER / "results.json"
README_TABLE = re.compile(r"^\|.*\| net_mlx5, instructions .*\n(\|.*\n)+", re.MULTILINE)

# Frame check sequence, preamble and gap.
WIRE_OVERHEAD = 4 + 8 + 12
LINE_RATES_GBPS = (100, 200, 400)
# Bytes a second each way on 16 lanes: 128b/130b coding, or 236 bytes of each 256-byte flit.
PCIE_X16 = {"Gen3": 16e9 * 128 / 130, "Gen4": 32e9 * 128 / 130, "Gen5": 64e9 * 128 / 130,
            "Gen6": 128e9 * 236 / 256}
PAPER_CASES = ("no-fast-free", "bus-64", "size-256", "bus-256", "size-1518", "bus-1518")
CPU_MEASURES = ("instructions", "cycles")


def verdict(results: Figures) -> str:
    missed = []
    for name, measures in results["cases"].items():
        parts = [f"{'PCIe bytes' if measure == 'pcie' else measure} {PARTS[part]}"
                 for measure, figures in measures.items()
                 for part in missed_parts(BY_NAME[name], measure, figures)]
        if parts:
            missed.append(f"{name} ({', '.join(parts)})")
    missed += [f"memory ({mode})" for mode, figures in results["memory"].items()
               if figures["ratios"]["sum"] > 1]
    return f"Targets missed: {'; '.join(missed)}." if missed else "Every target is met."


def table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    cells = [heading, *rows]
    widths = [max(map(len, column)) for column in zip(*cells)]
    rule = " ".join("=" * width for width in widths)
    first, *rest = (" ".join(map(str.ljust, row, widths)).rstrip() for row in cells)
    return "\n".join([rule, first, rule, *rest, rule, ""])


def markdown_table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    first, *rest = (f"| {' | '.join(row)} |\n".replace("|  |", "| |") for row in [heading, *rows])
    return "".join([first, "|---" * len(heading) + "|\n", *rest])


def notice(command: str) -> str:
    return (".. SPDX-License-Identifier: BSD-3-Clause\n"
            f".. Written by devtools/{command} --publish.\n\n")


def ratio(results: Figures, name: str, measure: str, part: str) -> str:
    """A table's cell, which says so if the ratio misses its target or is exempt from it."""
    case, figures = BY_NAME[name], results["cases"][name].get(measure)
    if figures is None or part not in figures["ratios"]:
        return "n/a"
    note = (" (missed)" if part in missed_parts(case, measure, figures)
            else " (exempt)" if part in case.targets.exempt else "")
    return f"{figures['ratios'][part]:.2f}{note}"


def pairs(figures: Figures, first: str, second: str) -> list[str]:
    return [f"{figures[driver][first]:.1f} / {figures[driver][second]:.1f}" for driver in DRIVERS]


def cost_table(results: Figures, measure: str) -> str:
    parts = ("rx", "tx", "sum")
    return table(["Case", *DRIVERS, *(PARTS[part] for part in parts)],
                 ([f"``{name}``", *pairs(figures[measure], "rx", "tx"),
                   *(ratio(results, name, measure, part) for part in parts)]
                  for name, figures in results["cases"].items() if measure in figures))


def cpu_tables(results: Figures) -> str:
    cases = results["cases"]
    hugepages = all(figures["cycles"]["hugepages"] for figures in cases.values())
    conditions = table(["Case", "Conditions"],
                       ([f"``{name}``", BY_NAME[name].summary] for name in cases))
    return "\n".join([
        f"Measured on: {results['machine']}, {'with' if hugepages else 'without'} hugepages.\n",
        f"{verdict(results)}\n",
        *(f".. rubric:: {measure.capitalize()}\n\n{cost_table(results, measure)}"
          for measure in CPU_MEASURES),
        f".. rubric:: The cases\n\n{conditions}"])


def pcie_table(results: Figures) -> str:
    parts = ("to_device", "to_host")
    return table(["Case", *DRIVERS, *(f"Ratio {PARTS[part]}" for part in parts)],
                 ([f"``{name}``", *pairs(figures["pcie"], *parts),
                   *(ratio(results, name, "pcie", part) for part in parts)]
                  for name, figures in results["cases"].items() if "pcie" in figures))


def memory_table(results: Figures) -> str:
    return table(["Mode", *DRIVERS, "Ratio of the bytes"],
                 ([mode.capitalize(),
                   *(f"{figures[driver]['heap_bytes'] / 1024:.0f} KiB and "
                     f"{figures[driver]['mbufs']} mbufs" for driver in DRIVERS),
                   f"{figures['ratios']['sum']:.2f}"]
                  for mode, figures in results["memory"].items()))


def needs(size: int, figures: Figures, gbps: int) -> tuple[int, str]:
    """Return the cores and the PCIe generation with which net_hca would forward at line rate."""
    packets_per_second = gbps * 1e9 / 8 / (size + WIRE_OVERHEAD)
    cycles, pcie = figures["cycles"], figures["pcie"]["net_hca"]
    bytes_per_second = packets_per_second * max(pcie["to_device"], pcie["to_host"])
    enough = (name for name, capacity in PCIE_X16.items() if capacity >= bytes_per_second)
    return (math.ceil(packets_per_second * cycles["net_hca"]["sum"] / cycles["tsc_hz"]),
            next(enough, "beyond Gen6"))


def paper_table(results: Figures) -> str:
    rows = []
    for name in PAPER_CASES:
        case, figures = BY_NAME[name], results["cases"][name]
        needed = (needs(case.size, figures, gbps) for gbps in LINE_RATES_GBPS)
        rows.append([str(case.size), case.mode.name.capitalize(),
                     f"{figures['cycles']['net_hca']['sum']:.0f}",
                     *(f"{cores} core{'s' * (cores > 1)}, {bus}" for cores, bus in needed)])
    clock = results["cases"][PAPER_CASES[0]]["cycles"]["tsc_hz"] / 1e9
    return table(["Bytes", "Mode", f"Cycles at {clock:.1f} GHz",
                  *(f"{gbps} Gb/s" for gbps in LINE_RATES_GBPS)], rows)


def worst(results: Figures, names: Iterable[str], part: str) -> list[str]:
    """Name the case with the highest instruction ratio, and that with the highest cycle ratio."""
    figures = {name: results["cases"][name] for name in names}
    found = []
    for measure in CPU_MEASURES:
        ratios = {name: each[measure]["ratios"][part] for name, each in figures.items()
                  if measure in each and part in each[measure]["ratios"]}
        found.append(max(ratios, key=ratios.__getitem__))
    return list(dict.fromkeys(found))


def readme_table(results: Figures) -> str:
    """The headline, TSO, and each direction's worst case, whether or not that has a target."""
    tso = [case.name for case in TSO_CASES]
    shown = [*(("", case.name, "sum") for case in HEADLINE_CASES),
             *(("", name, "tx") for name in (tso[0], "tso")),
             *(("Worst ", name, "tx") for name in worst(results, tso, "tx")),
             *((f"Worst {PARTS[part]}: ", name, part) for part in ("rx", "tx")
               for name in worst(results, results["cases"], part))]
    # A case that is chosen twice gets one row, under its later title.
    titles = {(name, part): title for title, name, part in shown}
    rows = []
    for (name, part), title in titles.items():
        counts = results["cases"][name].get("instructions")
        rows.append([title + BY_NAME[name].summary, PARTS[part],
                     *(f"{counts[driver][part]:.1f}" if counts else "n/a" for driver in DRIVERS),
                     *(ratio(results, name, measure, part) for measure in CPU_MEASURES)])
    return markdown_table(["Case", "Direction", *(f"{driver}, instructions" for driver in DRIVERS),
                           "Instruction ratio", "Cycle ratio"], rows)


def documents(results: Figures) -> dict[Path, str]:
    """Return the text of each file that shows figures."""
    tables = {"cpu": cpu_tables, "pcie": pcie_table, "memory": memory_table, "paper": paper_table}
    readme = ROOT / "README.md"
    return {**{FOLDER / f"{name}.inc": notice("bench.sh") + write(results)
               for name, write in tables.items()},
            FOLDER / "chart.svg": chart.draw(results),
            readme: README_TABLE.sub(readme_table(results), readme.read_text())}


def write_json(results: Figures, path: Path) -> None:
    path.write_text(json.dumps(results, indent=1) + "\n")


def publish(results: Figures) -> None:
    write_json(results, RESULTS)
    for path, text in documents(results).items():
        path.write_text(text)
    print(f"Rewrote README.md and {FOLDER.relative_to(ROOT)}/.")
