# SPDX-License-Identifier: BSD-3-Clause
"""The chart of net_hca's cost as a share of net_mlx5's, in each case and direction."""

import math
from html import escape

from cases import BY_NAME, PARTS
from measure import Figures

COLOURS = {"instructions": "#1f5fa8", "cycles": "#e8a33d"}
WIDTH, LEFT, RIGHT, TOP = 780, 260, 40, 76
ROW, BAR = 24, 9
GRID_STEP = 0.25


def text(x: float, y: float, words: str, anchor: str = "start", size: int = 12) -> str:
    return (f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" font-size="{size}">'
            f"{escape(words)}</text>")


def box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.0f}" y="{y:.0f}" width="{width:.0f}" height="{height}" fill="{colour}"/>'


def draw(results: Figures) -> str:
    rows = {f"{BY_NAME[name].summary}: {PARTS[part]}":
            {measure: figures[measure]["ratios"][part] for measure in COLOURS if measure in figures}
            for name, figures in results["cases"].items()
            for part in sorted([*BY_NAME[name].targets.parts, *BY_NAME[name].targets.exempt])}
    largest = max([1, *(ratio for ratios in rows.values() for ratio in ratios.values())])
    steps = math.ceil(largest / GRID_STEP)
    scale = (WIDTH - LEFT - RIGHT) / (steps * GRID_STEP)
    bottom = TOP + ROW * len(rows)

    # The background keeps the text readable on a dark page.
    parts = [box(0, 0, WIDTH, bottom + 28, "#fff"),
             text(12, 24, "net_hca's cost per packet as a share of net_mlx5's", size=16),
             text(12, 43, "On the software adapter, not on a card. Shorter is better.")]
    for index, (measure, colour) in enumerate(COLOURS.items()):
        x = LEFT + 110 * index
        parts += [box(x, TOP - 19, 14, BAR, colour), text(x + 19, TOP - 10, measure)]
    for step in range(steps + 1):
        ratio = step * GRID_STEP
        x = LEFT + scale * ratio
        parts += [box(x, TOP - 2, 1, bottom - TOP + 4, "#222" if ratio == 1 else "#ddd"),
                  text(x, bottom + 17, f"{ratio:g}", "middle")]
    parts.append(text(LEFT + scale, TOP - 10, "net_mlx5", "middle"))
    for row, (label, ratios) in enumerate(rows.items()):
        y = TOP + ROW * row + 2
        parts.append(text(LEFT - 8, y + BAR + 4, label, "end"))
        for measure, ratio in ratios.items():
            parts += [box(LEFT, y, scale * ratio, BAR, COLOURS[measure]),
                      text(LEFT + scale * ratio + 4, y + BAR - 1, f"{ratio:.2f}", size=10)]
            y += BAR + 1
    return "\n".join([
        "<!-- SPDX-License-Identifier: BSD-3-Clause -->",
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{bottom + 28}" '
        f'viewBox="0 0 {WIDTH} {bottom + 28}" font-family="sans-serif" fill="#222">',
        *parts, "</svg>", ""])
