# SPDX-License-Identifier: BSD-3-Clause
"""net_mlx5 as the witness of hca-sim's striding receive queues."""

import random

import pytest

from harness.eal import mlx5_verbs_mode
from harness.netdev import Netdev
from harness.process import wait_until
from harness.wire import MACS, captured, send_on_wire0
from test_sim_faults import NO_DUMPS, circulate, inject, send_until

STRIDING = f"mprq_en=1,rxqs_min_mprq=1,txqs_min_inline=0,{NO_DUMPS}"
# 64 strides of 256 bytes, so that frames span strides and a WQE ends every 20 frames.
SMALL_STRIDES = f"{STRIDING},mprq_log_stride_num=6,mprq_log_stride_size=8"
HEADER = bytes.fromhex("".join(MACS).replace(":", "") + "88b5")


def forwarder(testpmd, devargs, options=()):
    pmd = testpmd("mlx5", ports=[0], devargs=devargs, options=["--wire", "tap", *options],
                  args=["--port-topology=loop", "--rxd=2048", "--txd=1024"])
    pmd("start")
    return pmd


@pytest.mark.parametrize("vector", [0, 1])
@pytest.mark.parametrize("options", [["--compress", "never"], [], ["--hostile"]],
                         ids=["plain", "compressed", "hostile"])
def test_net_mlx5_returns_every_byte(testpmd, sim, tmp_path, vector, options):
    noise = random.Random(1)
    frames = [HEADER + noise.randbytes(noise.randrange(46, 1500)) for _ in range(150)]
    pcap = tmp_path / "wire.pcap"
    pmd = forwarder(testpmd, f"{SMALL_STRIDES},rx_vec_en={vector},mprq_max_memcpy_len=2000",
                    ["--pcap", pcap, *options])
    assert "MPRQ" in pmd("show rxq info 0 0").replace("Multi-Packet RQ", "MPRQ")
    # Frames that wait out a stall arrive together, so their completions can be compressed.
    inject(sim, pmd.process, "stall,dir=rx")
    send_on_wire0(sim, pmd, frames)
    inject(sim, pmd.process, "clear")
    wait_until(lambda: len(captured(pcap)) >= 2 * len(frames), "the frames to return")
    pmd.quit()
    assert captured(pcap) == frames + frames


@pytest.mark.parametrize("devargs, options", [
    ("", []),
    (",rx_vec_en=0", ["--hostile", "--fault", "late,rounds=3,rate=20,count=0"]),
    ("," + mlx5_verbs_mode(), ["--refuse", "devx"]),
], ids=["default", "late", "verbs"])
def test_net_mlx5_laps_the_rings(testpmd, devargs, options):
    pmd = testpmd("mlx5", devargs=STRIDING + devargs, options=options)
    assert "MPRQ" in pmd("show rxq info 0 0").replace("Multi-Packet RQ", "MPRQ")
    circulate(pmd, 70000)


def test_net_mlx5_recovers(testpmd, sim):
    pmd = forwarder(testpmd, f"{STRIDING},rx_vec_en=0")
    netdev = Netdev(sim, pmd.process, 0)

    def on_the_wire():
        return int(netdev.ethtool("-S")["tx_packets_phy"])

    inject(sim, pmd.process, "rx-error,syndrome=0x04,after=3")
    send_until(sim, pmd, lambda: pmd.stats(0)["RX-errors"] > 0, "net_mlx5 to see the error")
    before = on_the_wire()
    send_until(sim, pmd, lambda: on_the_wire() > before + 40, "forwarding to resume")
    pmd.quit()
