# SPDX-License-Identifier: BSD-3-Clause
"""The benchmark's cases, and the most that net_hca may cost in each."""

from dataclasses import dataclass, replace
from typing import Any, Sequence

# A block ends at a different point of each driver's cycle of completions and refills.
PCIE_TOLERANCE = 1.001
# How much worse than the published figure an instruction ratio of the headline or of TSO may get.
REGRESSION_TOLERANCE = 1.03

PARTS = {"rx": "Rx", "tx": "Tx", "sum": "Rx + Tx", "to_device": "to card", "to_host": "to host"}


@dataclass(frozen=True)
class Mode:
    """Device arguments that make both drivers use the bus alike."""

    name: str
    hca: str
    mlx5: str
    options: str = ""


# Below 8 queues both drivers send by pointer, and receive into mbufs, of their own accord.
FEW_QUEUES = Mode("pointers", "", "")
DEFAULTS = Mode("defaults", "", "")
POINTERS = Mode("pointers", "save_bus=0", "txqs_min_inline=1024")
# On a striding queue net_mlx5 gives no RSS hash with a compressed completion.
SAVE_BUS = Mode("bus-saving", "save_bus=1", "mprq_en=1,rxqs_min_mprq=1,txqs_min_inline=0",
                "--reference-hash")

# Each of net_mlx5's settings gets a port, and the fastest counts, for each direction by itself.
RIVALS = ("", "rx_vec_en=0", "txq_mpw_en=0")
# Vector Rx takes packets in fours, so it never returns any to a smaller burst.
SCALAR_RIVALS = ("rx_vec_en=0", "rx_vec_en=0,txq_mpw_en=0")
# TSO is judged on Tx, which the choice of Rx loop does not change.
TSO_RIVALS = ("", "txq_mpw_en=0")
# Without MPW net_mlx5 gives each packet a WQE of its own, which does not save the bus.
BUS_RIVALS = ("", "rx_vec_en=0")


@dataclass(frozen=True)
class Targets:
    """The highest ratios to net_mlx5, which hold for each of the parts."""

    parts: Sequence[str] = ("rx", "tx")
    instructions: float = 0.75
    cycles: float = 1.0
    exempt: Sequence[str] = ()


HEADLINE = Targets(("sum",), instructions=0.38, cycles=0.60)
HEADLINE_WITHOUT_FAST_FREE = Targets(("sum",), instructions=0.45, cycles=0.70)
TSO = Targets(("tx",), instructions=0.60, cycles=0.85)
LRO = Targets(("rx",))
DEFAULT_SETTINGS = Targets(("sum",), instructions=0.75, cycles=0.90)
# net_hca copies each packet into a plain mbuf, where net_mlx5 lends its own buffer.
COPYING_DOMINATES = Targets(("tx",), exempt=("rx",))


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
    mode: Mode = FEW_QUEUES
    rivals: Sequence[str] = RIVALS
    targets: Targets = Targets()
    # A block is several laps of the rings, so that rare work gets its true share.
    block_packets: int = 4096
    rounds: int = 41
    # Above 1, each packet is sent with TSO and makes so many frames.
    frames: int = 1
    # The adapter steps on a second CPU. Only cycles can show what that changes.
    other_core: bool = False

    @property
    def arguments(self) -> list[str]:
        return [f"--size={self.size}", f"--burst={self.burst}", f"--queues={self.queues}",
                f"--descriptors={self.descriptors}", *self.options.split(),
                *self.mode.options.split(), *(["--fast-free"] if self.fast_free else []),
                *(["--tso", f"--tso-frames={self.frames}"] if self.frames > 1 else []),
                *(["--other-core"] if self.other_core else [])]


def tso(name: str, summary: str, options: str = "", frames: int = 44) -> Case:
    """A burst may make 256 frames at most, and a block makes a few thousand."""
    burst, block_packets = (4, 64) if frames > 32 else (8, 512)
    return Case(name, summary, options, burst=burst, fast_free=False, rivals=TSO_RIVALS,
                targets=TSO, block_packets=block_packets, frames=frames)


def lro(name: str, summary: str, options: str, frames: int) -> Case:
    """What TSO has cut comes back as one packet. With LRO, net_mlx5 has only its scalar Rx."""
    return replace(tso(name, summary, options, frames), rivals=("",), targets=LRO)


def defaults(name: str, summary: str, options: str = "", size: int = 64) -> Case:
    return Case(name, f"Defaults, 8 queues, {summary}", options, size=size, queues=8, mode=DEFAULTS,
                rivals=("",), targets=DEFAULT_SETTINGS, block_packets=8192, rounds=21)


def bus_saving(size: int) -> Case:
    return Case(f"bus-{size}", f"Bus-saving, {size} bytes", size=size, fast_free=False,
                mode=SAVE_BUS, rivals=BUS_RIVALS)


HEADLINE_CASES = [
    Case("fast-free", "64 bytes, fast free", targets=HEADLINE, block_packets=8192, rounds=151),
    Case("no-fast-free", "64 bytes, no fast free", fast_free=False,
         targets=HEADLINE_WITHOUT_FAST_FREE, block_packets=8192, rounds=151),
]
TSO_CASES = [
    tso("tso-1", "TSO, 9 KB in one mbuf", "--one-mbuf", frames=6),
    tso("tso-4", "TSO, 7 KB in 4 mbufs", frames=5),
    tso("tso-9", "TSO, 17 KB in 9 mbufs", frames=12),
    tso("tso", "TSO, 64 KB in 32 mbufs"),
    tso("tso-external", "TSO, 64 KB external buffer", "--external"),
    tso("tso-ipv6", "TSO, IPv6, one mbuf", "--one-mbuf --ipv6", frames=6),
    tso("tso-vxlan", "TSO, VXLAN, one mbuf", "--one-mbuf --vxlan", frames=6),
]
CASES = [
    *HEADLINE_CASES,
    *TSO_CASES,
    lro("lro-1", "LRO, 9 KB in one mbuf", "--lro=9216 --one-mbuf", frames=6),
    lro("lro", "LRO, 64 KB in 32 mbufs", "--lro=65280 --scatter", frames=44),
    lro("lro-ipv6", "LRO, IPv6, 7 KB in 4 mbufs", "--lro=8192 --scatter --ipv6", frames=5),
    Case("lro-unmerged", "LRO, 64 bytes that do not merge", "--lro=16384 --scatter",
         fast_free=False, rivals=("",), targets=LRO),
    defaults("defaults-64", "64 bytes"),
    defaults("defaults-imix", "IMIX", "--imix"),
    defaults("defaults-600", "600 bytes", size=600),
    defaults("defaults-1518", "1518 bytes", size=1518),
    Case("other-core", "Adapter on another core", "--swap", other_core=True),
    Case("size-256", "256 bytes", size=256),
    Case("size-1518", "1518 bytes", size=1518, block_packets=2048),
    Case("size-9000", "9000 bytes in one buffer", size=9000, block_packets=1024),
    Case("scatter-9000", "9000 bytes in 2 KB buffers", "--scatter", size=9000, fast_free=False,
         block_packets=1024),
    Case("imix", "IMIX", "--imix"),
    Case("burst-1", "Bursts of 1", burst=1, rivals=SCALAR_RIVALS, block_packets=2048),
    Case("burst-2", "Bursts of 2", burst=2, rivals=SCALAR_RIVALS, block_packets=2048),
    Case("burst-3", "Bursts of 3", burst=3, rivals=SCALAR_RIVALS, block_packets=3072),
    Case("burst-4", "Bursts of 4", burst=4),
    Case("burst-8", "Bursts of 8", burst=8),
    Case("burst-64", "Bursts of 64", burst=64),
    Case("burst-mixed", "Bursts of 1 to 64", "--mixed-bursts", burst=64, block_packets=8192),
    Case("cqe-plain", "Plain completions", adapter="--compress never"),
    Case("cqe-mixed", "Mixed completions", adapter="--compress mixed"),
    Case("checksum", "Checksum offload", "--checksum"),
    Case("checksum-vlan", "Checksums with a VLAN tag", "--checksum --vlan"),
    Case("checksum-vxlan", "Checksums in VXLAN", "--checksum --vxlan", size=114),
    Case("vlan", "VLAN insertion and stripping", "--vlan"),
    Case("chain", "Two-segment chains", "--chain", fast_free=False),
    Case("two-pools", "Two pools on one Tx queue", "--two-pools", fast_free=False),
    Case("cx4", "ConnectX-4", adapter="--compress longest --model cx4", rivals=RIVALS[:2]),
    Case("queues-8", "8 queues", queues=8, mode=POINTERS, block_packets=8192, rounds=21),
    Case("queues-64", "64 queues of 256 descriptors", queues=64, descriptors=256, mode=POINTERS,
         rivals=RIVALS[:2], block_packets=16384, rounds=21),
    Case("empty", "An empty poll", "--empty", rivals=RIVALS[:2], targets=Targets(("rx",)),
         block_packets=32768),
    bus_saving(64),
    bus_saving(256),
    replace(bus_saving(1518), targets=COPYING_DOMINATES, block_packets=2048),
]
BY_NAME = {case.name: case for case in CASES}
# CI holds these against getting worse.
CHECKED_CASES = [*HEADLINE_CASES, *TSO_CASES]


def limits(case: Case, measure: str) -> dict[str, float]:
    """Return the highest ratio allowed, for each part that is judged."""
    if measure == "pcie":
        return dict.fromkeys(("to_device", "to_host"), PCIE_TOLERANCE)
    return dict.fromkeys(case.targets.parts, getattr(case.targets, measure))


def missed_parts(case: Case, measure: str, figures: dict[str, Any]) -> list[str]:
    """Return the parts in which one measure of the case is above its target."""
    return [part for part, limit in limits(case, measure).items()
            if figures["ratios"][part] > limit]
