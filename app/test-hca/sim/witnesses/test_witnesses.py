# SPDX-License-Identifier: BSD-3-Clause
"""Programs that are known to work on ConnectX cards work on hca-sim, and break no rule."""

import os
import re
from pathlib import Path

import pytest
from scapy.layers.inet import IP, TCP, UDP
from scapy.layers.inet6 import IPv6
from scapy.layers.l2 import Ether

from harness.eal import mlx5_verbs_mode
from harness.process import wait_until
from harness.wire import MACS, captured, send_on_wire0

MICROSOFT_KEY = "6d5a56da255b0ec24167253d43a38fb0d0ca2bcbae7b30b477cb2da38030f20c6a42b73bbeac01fa"


def raw_ethernet_bw(role, port, *args):
    return ["stdbuf", "-oL", "raw_ethernet_bw", role, "-d", f"mlx5_{port}", "-F",
            "-B", MACS[port], "-E", MACS[1 - port], *args]


@pytest.mark.parametrize("options", [[], ["--refuse", "ioctl,td,clock,hw_counters"]],
                         ids=["ioctl", "write"])
def test_ibv_devinfo(sim, model, options):
    run = sim.run(["ibv_devinfo", "-v"], ["--model", model, *options])
    text = re.sub(r"\s+", " ", run.stdout)
    assert re.findall(r"hca_id: (\S+)", text) == ["mlx5_0", "mlx5_1"]
    part = {"cx4": 4115, "cx5": 4119}[model]
    for fact in f"vendor_part_id: {part}", "state: PORT_ACTIVE", "link_layer: Ethernet", "GID[ 0]":
        assert text.count(fact) == 2, fact
    assert ("core clock not supported" in text) == bool(options)


def test_raw_ethernet_bw_between_two_processes(sim, model, tmp_path):
    size = ["-s", "200", "-n", "500"]
    adapter = sim.spawn(["cat"], ["--model", model, "--pcap", tmp_path / "wire.pcap"])
    server = sim.spawn(raw_ethernet_bw("--server", 1, *size), ["--join", adapter.pid])
    server.read_until("#iterations")

    def send_and_see_the_server_end():
        sim.join(adapter, raw_ethernet_bw("--client", 0, *size))
        return server.returncode is not None

    # The server posts its buffers after that line, so the first frames may come too early.
    wait_until(send_and_see_the_server_end, "the server to receive 500 frames")
    assert server.wait() == 0
    assert re.search(r"^ 200 +500 ", server.stdout, re.M)
    frames = captured(tmp_path / "wire.pcap")
    assert len(frames) >= 500
    # perftest counts the FCS in its size.
    assert {(Ether(frame).dst, len(frame)) for frame in frames} == {(MACS[1], 196)}


@pytest.mark.parametrize("devargs, options", [
    ("", []),
    ("", ["--compress", "mixed"]),
    ("rx_vec_en=0", ["--compress", "mixed"]),
    ("txqs_min_inline=0", ["--compress", "never"]),
    (mlx5_verbs_mode(), ["--refuse", "devx"]),
    (mlx5_verbs_mode() + ",rx_vec_en=0", ["--refuse", "ioctl,td,clock,hw_counters"]),
], ids=["default", "mixed", "scalar", "inline", "verbs", "old verbs"])
def test_net_mlx5_io(testpmd, model, devargs, options):
    pmd = testpmd("mlx5", devargs=devargs, options=["--model", model, *options])
    pmd("start tx_first 4")
    wait_until(lambda: min(pmd.stats(port)["RX-packets"] for port in (0, 1)) > 70000,
               "the 16-bit counters to wrap")
    pmd("stop")
    for port in pmd.stats(0), pmd.stats(1):
        assert port["RX-errors"] == port["TX-errors"] == 0
        assert port["RX-bytes"] == 64 * port["RX-packets"]
    pmd.quit()


def test_net_mlx5_txonly_accounts_for_every_frame(testpmd, model):
    """Nothing polls port 1, so its ring fills and the rest are missed."""
    pmd = testpmd("mlx5", options=["--model", model],
                  args=["--forward-mode=txonly", "--txpkts=64,100", "--tx-offloads=0x8000"])
    pmd("set portlist 0")
    pmd("start")
    wait_until(lambda: pmd.stats(0)["TX-packets"] > 5000, "packets to leave")
    pmd("stop")
    for command in "set portlist 1", "set fwd rxonly", "set flush_rx off", "start":
        pmd(command)
    sent = pmd.stats(0)["TX-packets"]
    wait_until(lambda: sum(map(pmd.stats(1).get, ["RX-packets", "RX-missed"])) == sent,
               "every frame to be received or missed")
    pmd("stop")
    received = pmd.stats(1)
    assert received["RX-missed"] > 0
    assert received["RX-bytes"] == 164 * received["RX-packets"] > 0
    pmd.quit()


def test_net_mlx5_checksums_and_tso(testpmd, sim, model, tmp_path):
    def tcp(ip, payload, **fields):
        return Ether(src=MACS[0], dst=MACS[1]) / ip / TCP(**fields) / payload

    def udp(ip, **fields):
        return Ether(src=MACS[0], dst=MACS[1]) / ip / UDP(**fields) / data[:101]

    def ipv4(**fields):
        return IP(src="198.18.0.1", dst="198.18.0.2", **fields)

    data = bytes(range(251)) * 5
    ipv6 = IPv6(src="2001:db8::1", dst="2001:db8::2")
    sent = [udp(ipv4(chksum=1), chksum=1), udp(ipv6, chksum=1),
            tcp(ipv4(id=7, chksum=1), data, flags="FPA", chksum=1), tcp(ipv6, data, flags="FPA")]
    expected = [udp(ipv4()), udp(ipv6)]
    for ips in [ipv4(id=7 + n) for n in range(3)], [ipv6] * 3:
        expected += [tcp(ip, data[500 * n:][:500], seq=500 * n, flags="FPA" if n == 2 else "A")
                     for n, ip in enumerate(ips)]

    pmd = testpmd("mlx5", options=["--model", model, "--wire", "tap",
                                   "--pcap", tmp_path / "wire.pcap"])
    for command in ["port stop all", "csum set ip hw 1", "csum set udp hw 1", "csum set tcp hw 1",
                    "csum mac-swap off 1", "tso set 500 1", "port start all", "set fwd csum",
                    "start"]:
        pmd(command)
    send_on_wire0(sim, pmd, sent)
    wait_until(lambda: len(captured(tmp_path / "wire.pcap")) >= len(sent) + len(expected),
               "the segments")
    pmd.quit()
    inbound = [bytes(frame) for frame in sent]
    assert [frame for frame in captured(tmp_path / "wire.pcap") if frame not in inbound] == \
        [bytes(frame) for frame in expected]


def test_net_mlx5_reads_hash_types_and_verdicts(testpmd, sim):
    """The key, addresses and hash are from Microsoft's RSS test vectors."""
    pmd = testpmd("mlx5", ports=[0], options=["--wire", "tap"],
                  args=["--rxq=2", "--txq=2", "--forward-mode=rxonly", "--enable-rx-cksum"])
    for command in ["port config 0 rss-hash-key ipv4-tcp " + MICROSOFT_KEY,
                    "port stop 0", "port start 0",
                    "set verbose 1", "start"]:
        pmd(command)
    ip = Ether(src=MACS[1], dst=MACS[0]) / IP(src="66.9.149.187", dst="161.142.100.80")
    for checksum, verdict in (None, "L4_CKSUM_GOOD"), (1, "L4_CKSUM_UNKNOWN"):
        send_on_wire0(sim, pmd, [ip / TCP(sport=2794, dport=1766, chksum=checksum) / bytes(20)])
        text = pmd.process.read_until("ol_flags:") + pmd.process.read_until("\n")
        for fact in ("RSS hash=0x51ccc178", "hw ptype: L2_ETHER L3_IPV4_EXT_UNKNOWN L4_TCP",
                     "IP_CKSUM_GOOD", verdict):
            assert fact in text
    pmd.quit()


def test_trace_decodes_commands_wqes_and_cqes(sim):
    run = sim.run(raw_ethernet_bw("--client", 0, "-s", "200", "-n", "5"), ["--trace"])
    for line in [r"mlx5_0 REG_MR: done", r"mlx5_0 SQ 0x\w+, WQE 4: SEND .* bytes=196",
                 r"mlx5_0 CQ 0x\w+, CQE \d+: sent wqe=4"]:
        assert re.search(f"^hca-sim: trace: {line}$", run.stderr, re.M), line


def test_device_thread_is_not_pinned_with_the_program(sim):
    cpus = os.sched_getaffinity(0)
    server = sim.spawn(["taskset", "-c", min(cpus), "sh", "-c", 'echo $$ && exec "$@"', "sh",
                        *raw_ethernet_bw("--server", 0)])
    tasks = Path("/proc", server.read_until("\n"), "task")
    server.read_until("#iterations")
    allowed = {(task / "comm").read_text().strip(): os.sched_getaffinity(int(task.name))
               for task in tasks.iterdir()}
    assert allowed["raw_ethernet_bw"] == {min(cpus)}
    assert allowed["hca-sim"] >= cpus
