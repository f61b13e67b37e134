# SPDX-License-Identifier: BSD-3-Clause
"""Kernels and firmware that differ in ways that verbs do not report."""

import pytest
from scapy.layers.inet import IPOption_NOP
from scapy.layers.inet6 import IPv6ExtHdrDestOpt, IPv6ExtHdrFragment, PadN
from scapy.layers.l2 import Dot1Q

from harness.agent import DpdkError
from harness.frames import (ether, frame, ipv4, ipv6, offloaded, plain, segmented, series, tagged,
                            tcp, udp, with_vlan)
from harness.port import Cable, Packet

LONG_TCP = tcp(options=[("NOP", None)] * 40)
STACKS = ["ipv4/udp", "ipv6/tcp", "vlan/ipv6/udp",
          ether() / ipv4(options=[IPOption_NOP()] * 40) / LONG_TCP,
          ether() / Dot1Q() / Dot1Q() / ipv6() / IPv6ExtHdrDestOpt() / LONG_TCP,
          ether() / ipv6() / IPv6ExtHdrFragment(offset=8) / udp()]


@pytest.mark.parametrize("devargs", ["save_bus=0", "save_bus=1"])
def test_largest_rings_on_linux_6_12(new_agent, devargs):
    agent = new_agent(options=["--linux", "6.12", "--ports", "1", "--wire", "loop"])
    port = agent.open_port(0, devargs)
    pool = agent.new_pool(size=17000 if devargs == "save_bus=0" else 1000, room=1536)
    port.bring_up(rx_descs=16384, tx_descs=16384, pool=pool)
    frames = series(61)
    port.pump(port, [Packet(data, pool=pool) for data in frames], frames, rounds=300)


def test_linux_6_12_reports_a_quarter_of_the_ring(sim):
    child = sim.run(["ibv_devinfo", "-v", "-d", "mlx5_0"], options=["--linux", "6.12"])
    assert ["max_qp_wr:", "8192"] in [line.split() for line in child.stdout.splitlines()]


@pytest.mark.parametrize("options", [["l2"], ["ip"], ["tcp-udp"], ["tcp-udp", "--refuse", "ioctl"]],
                         ids=" ".join)
def test_inline_modes_are_met(new_agent, options):
    cable = Cable(new_agent(options=["--inline-mode", *options]))
    frames = [plain(14), plain(200), bytes(frame("ipv6/tcp", 100))[:60],
              *(frame(stack, 300) for stack in STACKS)]
    cable.check(frames, frames)
    cable.check([Packet(data, cuts=[13, 40]) for data in frames[1:]], frames[1:])
    cable.check([with_vlan(data, 5) for data in frames], [tagged(data, 5) for data in frames])
    large = frame("ipv4/tcp", 2000)
    cable.check([offloaded(large, mss=1200)], segmented(large, 1200))


def test_headers_too_long_to_inline_cost_only_their_packet(new_agent):
    cable = Cable(new_agent(options=["--inline-mode", "ip"]))
    padding = IPv6ExtHdrDestOpt(options=[PadN(optdata=bytes(200))])
    good = series(2)
    cable.check([good[0], frame(ether() / ipv6() / padding / udp(), 400), good[1]], good)
    assert cable.sender.stats()["oerrors"] == 1


@pytest.mark.breaks_rules
@pytest.mark.parametrize("mode, inline_min", [("ip", 18), ("tcp-udp", 58)])
def test_the_model_enforces_its_inline_mode(new_agent, mode, inline_min):
    cable = Cable(new_agent(options=["--inline-mode", mode]),
                  tx_devargs=f"inline_min={inline_min}")
    cable.sender.tx_burst([frame("ipv6/tcp", 300)])
    assert cable.receiver.drain() == []


def test_real_time_stamps_are_not_offered(new_agent):
    cable = Cable(new_agent(options=["--real-time-stamps"]))
    port = cable.receiver
    cable.check(series(4), series(4))
    assert "TIMESTAMP" not in port.info()["rx_offloads"]
    assert port.read_clock()["clock"] > 0
    port.stop()
    with pytest.raises(DpdkError, match="Invalid argument"):
        port.configure(rx_queues=1, tx_queues=1, rx_offloads=["TIMESTAMP"])
