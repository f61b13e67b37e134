# SPDX-License-Identifier: BSD-3-Clause
"""Every kind of WQE, and a run that posts one at every position of the ring."""

from .frames import (ether, frame, headers, ipv6, offloaded, payload, plain, segmented,
                     series, tagged, tcp, with_vlan)
from .port import Cable, Packet

RING = 64


def _run(count):
    return list(series(count)), list(series(count))


def _chain(count):
    data = plain(60 + 20 * count)
    return [Packet(data, cuts=range(20, 20 * count, 20))], [data]


def _tso(head, vlan=None, cuts=()):
    packet = head / payload(900)
    return [offloaded(packet, mss=500, vlan=vlan, cuts=cuts)], segmented(packet, 500, vlan)


def _checksums():
    frames = [frame("ipv4/tcp", seed=seed) for seed in range(5)]
    return [offloaded(packet) for packet in frames], frames


_LONG_HEADERS = ether() / ipv6() / tcp(options=[("NOP", None)] * 40)

# Each gives one burst, and the frames that it must become.
WQE_KINDS = {
    "single": lambda: _run(1),
    "run of 3": lambda: _run(3),
    "run of 11": lambda: _run(11),
    "run of 32": lambda: _run(32),
    "run of 59": lambda: _run(59),
    "checksums": _checksums,
    "short": lambda: ([plain(16)], [plain(16)]),
    "chain of 2": lambda: _chain(2),
    "chain of 7": lambda: _chain(7),
    "chain of 30": lambda: _chain(30),
    "vlan": lambda: ([with_vlan(plain(80), 9)], [tagged(plain(80), 9)]),
    "vlan chain": lambda: ([with_vlan(plain(80), 9, cuts=[5, 50])], [tagged(plain(80), 9)]),
    "tso": lambda: _tso(headers("ipv4/tcp")),
    "tso long headers": lambda: _tso(_LONG_HEADERS),
    "tso vlan chain": lambda: _tso(_LONG_HEADERS, vlan=9, cuts=[7, 70, 200, 300, 400]),
    "long inline": lambda: ([plain(200)], [plain(200)]),
}


def sweep(agent, kind):
    """Posts the burst again and again, with and without a one-block WQE in between.

    One of the two periods is odd, so it visits every block of a ring whose size is a power of two.
    """
    cable = Cable(agent, tx={"tx_descs": RING},
                  tx_devargs="inline_min=128" if kind == "long inline" else "")
    packets, frames = WQE_KINDS[kind]()
    filler = plain(15)
    rounds = 8 * RING
    cable.pump(packets, frames, rounds, tx_bursts=[len(packets)])
    cable.pump([*packets, filler], [*frames, filler], rounds, tx_bursts=[len(packets), 1])
    return cable
