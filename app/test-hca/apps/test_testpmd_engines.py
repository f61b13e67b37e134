# SPDX-License-Identifier: BSD-3-Clause
"""Each of testpmd's forwarding engines: the frames on the cable, and the ports' counters.

One testpmd serves those that wait for frames.
"""

import contextlib
import re
import sys
from pathlib import Path

import pytest
from scapy.layers.inet import ICMP, IP, UDP
from scapy.layers.l2 import ARP, Ether
from scapy.utils import RawPcapReader, checksum

from harness import wire_peer
from harness.forwarder import Forwarder
from harness.frames import (BROADCAST, OTHER_MAC, SOURCE_MAC, ether, frame, ipv4, payload, plain,
                            spoiled)
from harness.process import wait_until
from harness.sim import RULE_BROKEN, Sim

FRAMES = [plain(length, length) for length in (60, 61, 127, 128, 257, 1000, 1513, 1514)] * 5
ERRORS = ["RX-missed", "RX-errors", "RX-nombuf", "TX-errors"]
NOTHING = (0, 0)
PCAP_HEADER, PCAP_RECORD_HEADER = 24, 16

# Sends each frame on wire0, and prints the answer that comes back on it.
ASKER = """
import sys
from wire_peer import ETH_P_ALL, packet_socket, receive

with packet_socket("wire0", ETH_P_ALL) as wire:
    for question in sys.argv[1:]:
        wire.send(bytes.fromhex(question))
        print(receive(wire).hex())
"""


@pytest.fixture(scope="module")
def shared_forwarder(request, build):
    runner = Sim(build)
    try:
        forwarder = Forwarder(runner, request.config.getoption("driver"))
        yield runner, forwarder
        forwarder.pmd.quit()
    finally:
        runner.close()


@pytest.fixture
def dut(shared_forwarder):
    runner, forwarder = shared_forwarder
    yield forwarder
    forwarder("stop")
    forwarder.renew()
    assert RULE_BROKEN not in runner.new_stderr()


def address(pmd, port):
    return re.search(r"MAC address: (\S+)", pmd(f"show port info {port}"))[1].lower()


def octets(mac):
    return bytes.fromhex(mac.replace(":", ""))


def volume(frames):
    return len(frames), sum(map(len, frames))


def counted(pmd, port):
    """Packets and bytes received, then sent. Nothing may have been lost."""
    stats = pmd.stats(port)
    assert [stats[name] for name in ERRORS] == [0] * len(ERRORS)
    return [(stats[f"{way}-packets"], stats[f"{way}-bytes"]) for way in ("RX", "TX")]


def check_forwarding(dut, frames, expected):
    assert dut.forward_all(frames) == expected
    assert counted(dut.pmd, 0) == [volume(frames), NOTHING]
    assert counted(dut.pmd, 1) == [NOTHING, volume(expected)]


def test_io(dut):
    check_forwarding(dut, FRAMES, FRAMES)


def test_mac(dut):
    peer = "02:00:00:00:bb:01"
    dut("set fwd mac", f"set eth-peer 1 {peer}")
    addresses = octets(peer) + octets(address(dut.pmd, 1))
    check_forwarding(dut, FRAMES, [addresses + data[12:] for data in FRAMES])


def test_macswap(dut):
    dut("set fwd macswap")
    addresses = octets(SOURCE_MAC) + octets(OTHER_MAC)
    check_forwarding(dut, FRAMES, [addresses + data[12:] for data in FRAMES])


@pytest.mark.parametrize("where", ["sw", "hw"])
def test_csum(dut, where):
    dut.reconfigure(*(f"csum set {layer} {where} 1" for layer in ("ip", "udp", "tcp")),
                    "csum mac-swap off 1", "set fwd csum")
    good = [frame(f"{ip}/{l4}", length) for ip in ("ipv4", "ipv6") for l4 in ("udp", "tcp")
            for length in (75, 1514)]
    check_forwarding(dut, [bytes(spoiled(packet, l3=IP in packet, l4=True)) for packet in good],
                     list(map(bytes, good)))


def test_rxonly(dut):
    dut("set fwd rxonly", "set verbose 1")
    with dut.forwarding():
        dut.send(FRAMES)
        printed = [dut.pmd.process.read_until(" - nb_segs=") for _ in FRAMES]
    assert [re.search(r"src=(\S+) - dst=(\S+) .* length=(\d+)$", text.lower()).groups()
            for text in printed] == [(SOURCE_MAC, OTHER_MAC, str(len(data))) for data in FRAMES]
    assert counted(dut.pmd, 0) == [volume(FRAMES), NOTHING]
    assert counted(dut.pmd, 1) == [NOTHING, NOTHING]


def test_icmpecho(dut, sim):
    dut("set fwd icmpecho")
    own, asker, asked = address(dut.pmd, 0), "198.18.0.1", "198.18.0.2"
    back = Ether(src=own, dst=SOURCE_MAC)
    questions = [ether(BROADCAST) / ARP(op="who-has", hwsrc=SOURCE_MAC, psrc=asker, pdst=asked)]
    answers = [back / ARP(op="is-at", hwsrc=own, psrc=asked, hwdst=SOURCE_MAC, pdst=asker)]
    for length in 18, 56, 1472:
        data = payload(length)
        questions.append(ether(own) / ipv4(asker, asked) / ICMP(seq=length) / data)
        answers.append(back / ipv4(asked, asker) / ICMP(type="echo-reply", seq=length) / data)
    with dut.forwarding():
        heard = sim.join(dut.pmd.process,
                         [sys.executable, "-B", "-c", ASKER, *(bytes(q).hex() for q in questions)],
                         cwd=Path(wire_peer.__file__).parent)
    assert heard.stdout.split() == [bytes(answer).hex() for answer in answers]
    assert counted(dut.pmd, 0) == [volume(questions), volume(answers)]
    assert counted(dut.pmd, 1) == [NOTHING, NOTHING]


def generate(testpmd, tmp_path, engine, *args):
    """Runs an engine that sends without end, on one port, until its ring has wrapped.

    Returns the port's address and the frames on its cable, once they agree with the counters.
    """
    capture = tmp_path / "cable.pcap"
    pmd = testpmd(ports=[0], options=["--pcap", capture],
                  args=[f"--forward-mode={engine}", f"--eth-peer=0,{OTHER_MAC}", "--txd=256",
                        "--port-topology=loop", "--disable-link-check", *args])
    pmd("start")
    wait_until(lambda: pmd.stats(0)["TX-packets"] > 1000, "packets to be sent")
    accepted = int(re.findall(r"TX-packets: (\d+)", pmd("stop"))[-1])
    received, sent = counted(pmd, 0)
    own = address(pmd, 0)
    size = PCAP_HEADER + accepted * PCAP_RECORD_HEADER + sent[1]
    wait_until(lambda: capture.stat().st_size >= size, "the ring to drain")
    pmd.quit()
    with contextlib.closing(RawPcapReader(str(capture))) as reader:
        frames = [data for data, _ in reader]
    capture.unlink()
    assert (received, sent, len(frames)) == (NOTHING, volume(frames), accepted)
    return own, frames


def check_udp(data, length):
    """Returns the packet. The engines leave its payload as they find it."""
    packet = Ether(data)
    assert (len(data), packet[IP].len, packet[UDP].len) == (length, length - 14, length - 34)
    assert checksum(data[14:34]) == 0
    return packet


@pytest.mark.parametrize("segments", [[64], [64, 200, 36]], ids=["whole", "chained"])
def test_txonly(testpmd, tmp_path, segments):
    own, frames = generate(testpmd, tmp_path, "txonly", "--tx-offloads=0x8000",
                           "--txpkts=" + ",".join(map(str, segments)))
    assert {(data[:42], len(data)) for data in frames} == {(frames[0][:42], sum(segments))}
    packet = check_udp(frames[0], sum(segments))
    assert (packet.src, packet.dst, packet[IP].src, packet[IP].dst, packet[UDP].dport) == \
        (own, OTHER_MAC, "198.18.0.1", "198.18.0.2", 9)


def test_flowgen(testpmd, tmp_path):
    flows = 16
    _, frames = generate(testpmd, tmp_path, "flowgen", f"--flowgen-flows={flows}")
    # The engine takes 4 bytes off for the FCS, and goes back over the flows that a burst refused.
    assert [check_udp(data, 60)[IP].dst for data in frames[:flows]] == \
        [f"10.253.0.{flow}" for flow in range(flows)]
    assert all(data[:42] == frames[index % flows][:42] for index, data in enumerate(frames))
