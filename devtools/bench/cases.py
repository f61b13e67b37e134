# SPDX-License-Identifier: BSD-3-Clause
"""The benchmark's cases, and the most that net_hca may cost in each."""

from dataclasses import dataclass
from typing import Any, Sequence

CYCLE_TOLERANCE = 1.05
# A block ends at a different point of each driver's cycle of completions and refills.
PCIE_TOLERANCE = 1.001
# How much worse than the published figure a headline instruction ratio may get.
REGRESSION_TOLERANCE = 1.03


@dataclass(frozen=True)
class Mode:
    """Device arguments that make both drivers use the bus alike."""

    name: str
    hca: str
    mlx5: str
    options: str = ""


# Below 8 queues both drivers send by pointer, and receive into mbufs, of their own accord.
DEFAULTS = Mode("pointers", "", "")
POINTERS = Mode("pointers", "save_bus=0", "txqs_min_inline=1024")
# On a striding queue net_mlx5 gives no RSS hash with a compressed completion.
SAVE_BUS = Mode("bus-saving", "save_bus=1", "mprq_en=1,rxqs_min_mprq=1,txqs_min_inline=0",
                "--reference-hash")

# Each of net_mlx5's settings gets a port, and the fastest counts.
RIVALS = ("", "rx_vec_en=0", "txq_mpw_en=0")
# Vector Rx takes packets in fours, so it never returns any to a burst of 1.
SCALAR_RIVALS = ("rx_vec_en=0", "rx_vec_en=0,txq_mpw_en=0")
# Without MPW net_mlx5 gives each packet a WQE of its own, which does not save the bus.
BUS_RIVALS = ("", "rx_vec_en=0")


@dataclass(frozen=True)
class Targets:
    """Ratios to net_mlx5. None is for a figure that is only reported."""

    instructions: float = 0.85
    cycles: float = 1.0
    pcie: float | None = None


HEADLINE = Targets(instructions=0.45, cycles=0.70)


@dataclass(frozen=True)
class Case:
    """One set of conditions, equal for both drivers."""

    name: str
    summary: str
    options: str = ""
    size: int = 64
    burst: int = 32
    queues: int = 1
    descriptors: int = 1024
    # On wherever the traffic allows it, since it helps net_mlx5 more than net_hca.
    fast_free: bool = True
    adapter: str = "--compress longest"
    mode: Mode = DEFAULTS
    rivals: Sequence[str] = RIVALS
    targets: Targets = Targets()
    # A block is several laps of the rings, so that rare work gets its true share.
    block_packets: int = 4096
    rounds: int = 41

    @property
    def arguments(self) -> list[str]:
        return [f"--size={self.size}", f"--burst={self.burst}", f"--queues={self.queues}",
                f"--descriptors={self.descriptors}", *self.options.split(),
                *self.mode.options.split(), *(["--fast-free"] if self.fast_free else [])]


CASES = [
    Case("fast-free", "64 bytes, fast free", targets=HEADLINE, block_packets=8192, rounds=151),
    Case("no-fast-free", "64 bytes, no fast free", fast_free=False, targets=HEADLINE,
         block_packets=8192, rounds=151),
    Case("size-256", "256 bytes", size=256),
    Case("size-1518", "1518 bytes", size=1518, block_packets=2048),
    Case("size-9000", "9000 bytes in one buffer", size=9000, block_packets=1024),
    Case("scatter-9000", "9000 bytes in 2 KB buffers", "--scatter", size=9000, fast_free=False,
         block_packets=1024),
    Case("imix", "IMIX", "--imix"),
    Case("burst-1", "Bursts of 1", burst=1, rivals=SCALAR_RIVALS, block_packets=2048),
    Case("burst-4", "Bursts of 4", burst=4),
    Case("burst-64", "Bursts of 64", burst=64),
    Case("burst-mixed", "Bursts of 1 to 64", "--mixed-bursts", burst=64, block_packets=8192),
    Case("cqe-plain", "Plain completions", adapter="--compress never"),
    Case("cqe-mixed", "Mixed completions", adapter="--compress mixed"),
    Case("checksum", "Checksum offload", "--checksum"),
    Case("vlan", "VLAN insertion and stripping", "--vlan"),
    Case("chain", "Two-segment chains", "--chain", fast_free=False),
    Case("tso", "64 KB TSO from mbufs", "--tso", burst=4, fast_free=False, block_packets=64),
    Case("tso-external", "64 KB TSO, external buffers", "--tso --external", burst=4,
         fast_free=False, block_packets=64),
    Case("two-pools", "Two pools on one Tx queue", "--two-pools", fast_free=False),
    Case("cx4", "ConnectX-4", adapter="--compress longest --model cx4", rivals=RIVALS[:2]),
    Case("queues-8", "8 queues", queues=8, mode=POINTERS, block_packets=8192, rounds=21),
    Case("queues-64", "64 queues of 256 descriptors", queues=64, descriptors=256, mode=POINTERS,
         rivals=RIVALS[:2], block_packets=16384, rounds=21),
    Case("empty", "An empty poll", "--empty", rivals=RIVALS[:2], block_packets=32768),
    Case("bus-64", "Bus-saving, 64 bytes", fast_free=False, mode=SAVE_BUS, rivals=BUS_RIVALS,
         targets=Targets(instructions=0.70, pcie=PCIE_TOLERANCE)),
    Case("bus-256", "Bus-saving, 256 bytes", size=256, fast_free=False, mode=SAVE_BUS,
         rivals=BUS_RIVALS),
    Case("bus-1518", "Bus-saving, 1518 bytes", size=1518, fast_free=False, mode=SAVE_BUS,
         rivals=BUS_RIVALS, block_packets=2048),
]
BY_NAME = {case.name: case for case in CASES}
HEADLINE_CASES = [case for case in CASES if case.targets == HEADLINE]


def missed_targets(case: Case, figures: dict[str, Any]) -> list[str]:
    """Return the measures, of those taken, in which the case costs too much."""
    limits = {"instructions": case.targets.instructions,
              "cycles": case.targets.cycles * CYCLE_TOLERANCE, "pcie": case.targets.pcie}
    return [measure for measure, limit in limits.items()
            if limit is not None and measure in figures and figures[measure]["ratio"] > limit]
