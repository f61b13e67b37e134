# SPDX-License-Identifier: BSD-3-Clause
"""The statistics that the adapter keeps, and that a port reads from its netdev and from sysfs."""

import pytest

from harness.frames import BROADCAST, OTHER_MAC, frame, plain, series
from harness.netdev import Netdev
from harness.port import Cable
from harness.process import TIMEOUT, wait_until

GROUP = "01:00:5e:01:02:03"
DISCARDS = {"hca": "{}_port_discard_dropped", "mlx5": "{}_phy_discard_packets"}
CRC_ERRORS = {"hca": "rx_crc_errors", "mlx5": "rx_phy_crc_errors"}

pytestmark = pytest.mark.feature("Extended stats")


def risen(port, before):
    return {name: count - before[name] for name, count in port.xstats().items()
            if count != before[name]}


@pytest.fixture
def cable(new_agent):
    return Cable(new_agent(), tx={"mtu": 2000}, rx={"rx_descs": 64})


@pytest.fixture
def control(sim, cable):
    return Netdev(sim, cable.agent.process, 1).control


@pytest.mark.both_drivers
def test_multicast_and_broadcast_count_from_probing_and_from_a_reset(agent):
    frames = [frame(dst=OTHER_MAC), *[frame(dst=GROUP)] * 2, *[frame(dst=BROADCAST)] * 3]
    Cable(agent).check(frames, frames)
    agent.reset()
    cable = Cable(agent)
    for _ in range(2):
        cable.check(frames, frames)
        for port, way in (cable.sender, "tx"), (cable.receiver, "rx"):
            xstats = port.xstats()
            assert (xstats[f"{way}_multicast_packets"], xstats[f"{way}_broadcast_packets"]) == \
                (2, 3)
            assert [xstats[f"{way}_{kind}cast_bytes"] for kind in ("uni", "multi", "broad")] == \
                [count * len(frames[0]) for count in (1, 2, 3)]
            port.xstats_reset()


def test_size_ranges_include_the_fcs(agent):
    cable = Cable(agent)
    ranges = {"64": [64], "65_to_127": [65, 127], "128_to_255": [128, 255],
              "256_to_511": [256, 511], "512_to_1023": [512, 1023], "1024_to_1522": [1024, 1518]}
    for name, sizes in ranges.items():
        before, frames = cable.receiver.xstats(), [plain(size - 4) for size in sizes]
        cable.check(frames, frames)
        assert {name: count for name, count in risen(cable.receiver, before).items()
                if name.startswith("rx_size")} == {f"rx_size_{name}_packets": len(sizes)}


@pytest.mark.both_drivers
def test_imissed_counts_frames_that_found_no_buffer(cable):
    assert cable.sender.tx_burst(series(100)) == 100
    received = len(cable.receiver.drain())
    assert 0 < received == 100 - cable.receiver.stats()["imissed"] < 100
    cable.receiver.stats_reset()
    assert cable.receiver.stats()["imissed"] == 0


@pytest.mark.both_drivers
def test_bad_and_discarded_frames(cable, control, driver):
    for verb in ("corrupt", "congest", "congest"):
        control(verb)
    cable.check(series(5), series(5)[3:])
    xstats = cable.receiver.xstats()
    assert (xstats[CRC_ERRORS[driver]], xstats[DISCARDS[driver].format("rx")]) == (1, 2)


@pytest.mark.mlx5_differs("net_mlx5 leaves the port's discards out of imissed")
def test_imissed_counts_the_port_s_discards(cable, control, driver):
    assert cable.receiver.stats()["imissed"] == 0
    control("congest")
    cable.check(series(2), series(2)[1:])
    wait_until(lambda: cable.receiver.stats()["imissed"] == 1, "the slow refresh",
               TIMEOUT if driver == "hca" else 0)
    cable.receiver.stats_reset()
    assert cable.receiver.stats()["imissed"] == 0


def test_first_look_after_probing_or_a_reset_is_exact(cable, control):
    for _ in range(2):
        control("congest")
        control("corrupt")
        cable.check(series(3), series(3)[2:])
        stats = cable.receiver.stats()
        assert (stats["imissed"], stats["ierrors"]) == (1, 1)
        cable.receiver.stats_reset()


@pytest.mark.mlx5_differs("net_mlx5 shows no counter for frames beyond the MTU")
def test_frames_beyond_the_mtu(cable):
    cable.check([plain(1519), plain(1518), plain(2014)], [plain(1518)])
    assert cable.receiver.xstats().get("rx_port_oversize_errors") == 2


@pytest.mark.both_drivers
def test_frames_sent_without_a_link(cable, driver):
    cable.receiver.link_set(up=False)
    cable.check(series(3), [])
    assert cable.sender.xstats()[DISCARDS[driver].format("tx")] == 3
