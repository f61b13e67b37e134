# SPDX-License-Identifier: BSD-3-Clause
"""An adapter that does all that the rules allow, and counters that wrap."""

import pytest

from harness import flows
from harness.faults import Ledger, inject
from harness.frames import SPREAD, frame, offloaded, plain, segmented, series, tagged
from harness.port import Cable, Packet, data_of

pytestmark = pytest.mark.both_modes

FRAMES = list(series(64))


@pytest.fixture(params=[1, 2], ids="seed {}".format)
def hostile(request, shared_agent, model, path):
    return shared_agent("--hostile", "--seed", str(request.param), model=model, path=path)


def test_mixed_traffic_arrives_intact(hostile):
    cable = Cable(hostile, tx={"tx_descs": 64}, rx={"rx_descs": 512})
    large = frame("ipv4/tcp", 4000)
    packets = [*FRAMES, offloaded(large, mss=1000), Packet(plain(900), cuts=[5, 400]),
               offloaded(frame(), vlan=9)]
    frames = [*FRAMES, *segmented(large, 1000), plain(900), tagged(frame(), 9)]
    cable.pump(packets, frames, rounds=60, tx_bursts=[32, 1, 61], rx_bursts=[32, 3, 8, 1])


@pytest.mark.parametrize("compress", [0, 1])
@pytest.mark.parametrize("options", [(), ("--hostile", "--seed", "1")], ids=["plain", "hostile"])
def test_neighbours_keep_their_own_tags_marks_and_hashes(shared_agent, path, options, compress):
    key = "6d5a" * 20
    cable = Cable(shared_agent(*options, path=path), rx_devargs=f"compress={compress}",
                  rx={"rx_offloads": ["VLAN_STRIP"], "rss_key": key, **SPREAD})
    marks = {"ipv4/udp": 11, "ipv6/udp": 22}
    for stack, number in marks.items():
        flows.create(cable.receiver, ["ETH", *stack.upper().split("/")], flows.mark(number),
                     flows.rss([0]))
    kinds = [(bytes(frame(stack)), tci, number)
             for stack, number in marks.items() for tci in (None, 5, 6)]
    hashes = {11: flows.hash_of(key, "198.18.0.1", "198.19.0.2", 40000, 40001),
              22: flows.hash_of(key, "2001:db8::1", "2001:db8:1::2", 40000, 40001)}
    sent = [kind for run in (1, 2, 9) for order in (kinds, kinds[::3] * 3)
            for kind in order for _ in range(run)]
    mbufs = cable.send([data if tci is None else tagged(data, tci) for data, tci, _ in sent],
                       rx_bursts=[32, 5])
    assert [(mbuf.data, mbuf.vlan_tci if "VLAN_STRIPPED" in mbuf.flags else None, mbuf.mark)
            for mbuf in mbufs] == sent
    assert [mbuf.hash for mbuf in mbufs] == [hashes[number] for _, _, number in sent]


def test_bursts_as_large_as_the_ring_with_late_completions(each_agent):
    cable = Cable(each_agent, tx={"tx_descs": 512}, rx={"rx_descs": 1024})
    for burst in 511, 512, 300, 1:
        inject(each_agent, "late", port=0)
        taken = cable.sender.tx_burst((FRAMES * 8)[:burst])
        assert taken > burst // 2
        assert data_of(cable.receiver.drain()) == (FRAMES * 8)[:taken]
        inject(each_agent, "clear")
        each_agent.step()
        cable.pump(FRAMES, FRAMES, rounds=24, tx_bursts=[burst])
    assert cable.sender.stats()["oerrors"] == 0


def check_interrupt(cable):
    cable.receiver.rx_interrupt_enable(queue=0)
    cable.agent.step()
    assert cable.agent.rx_interrupts()["queues"] == []
    assert cable.sender.tx_burst(FRAMES[:48]) == 48
    cable.agent.step()
    assert cable.agent.rx_interrupts()["queues"] == [0]
    cable.receiver.rx_interrupt_disable(queue=0)
    assert cable.receiver.rx_count(queue=0)["count"] == 48
    assert data_of(cable.receiver.drain()) == FRAMES[:48]


@pytest.mark.parametrize("bits", [16, pytest.param(24, marks=pytest.mark.long)])
def test_packets_and_interrupts_cross_the_wraps(shared_agent, path, bits):
    """The rings' 32-bit counters start 2^16 short of their wrap, and a CQ's 2^24 short."""
    cable = Cable(shared_agent(path=path), rx={"rx_interrupts": True})
    cable.receiver.rx_interrupt_watch(queue=0, on=True)
    rounds = (1 << bits) // len(FRAMES) - 1
    while rounds > 0:
        cable.pump(FRAMES, FRAMES, rounds=min(rounds, 4096), tx_bursts=[64])
        rounds -= 4096
    for _ in range(3):
        check_interrupt(cable)
    cable.pump(FRAMES, FRAMES, rounds=20)


@pytest.mark.parametrize("direction", ["tx", "rx"])
def test_recovery_across_the_wrap(each_agent, direction):
    cable = Cable(each_agent)
    cable.pump(FRAMES[:60], FRAMES[:60], rounds=(1 << 16) // 60)
    for port in cable.sender, cable.receiver:
        port.stats_reset()
    ledger = Ledger(cable.sender, cable.receiver)
    inject(each_agent, f"{direction}-error", port=int(direction == "rx"), syndrome=4)
    ledger.run_until_recovered(direction)
    ledger.check_lossless()
    assert ledger.check_balance() > 0


def test_imissed_crosses_the_wrap_of_the_adapters_counter(new_agent):
    agent = new_agent(options=["--hostile"])
    ledger = Ledger(*(agent.open_port(number).bring_up(rx_descs=64) for number in (0, 1)))
    assert ledger.receiver.stats()["imissed"] == 0
    for _ in range(40):
        ledger.post(32)
        agent.step()
        assert ledger.receiver.stats()["imissed"] == max(len(ledger.sent) - 64, 0)
    ledger.collect()
    assert ledger.check_balance() == 40 * 32 - 64


def test_port_counters_cross_their_wrap_at_64_bits(new_agent):
    """They start 16 short of it, and each value on the way is read."""
    agent = new_agent(options=["--hostile"])
    ledger = Ledger(*(agent.open_port(number).bring_up() for number in (0, 1)))
    for sent in range(1, 21):
        ledger.post(1)
        ledger.collect()
        assert ledger.receiver.xstats()["rx_phy_packets"] == sent
