# SPDX-License-Identifier: BSD-3-Clause
"""Each Tx offload puts on the wire what scapy says it should."""

import contextlib

import pytest
from scapy.layers.inet import IPOption_NOP
from scapy.layers.inet6 import IPv6ExtHdrDestOpt
from scapy.utils import RawPcapReader

from harness.frames import (ether, frame, headers, ipv4, ipv6, offloaded, payload, plain,
                            segmented, series, spoiled, tagged, tcp, udp, with_vlan)
from harness.port import TX_OFFLOADS, Cable, Mbuf, Packet, data_of

pytestmark = pytest.mark.both_modes

STACKS = ["ipv4/udp", "ipv4/tcp", "ipv6/udp", "ipv6/tcp"]
TCP_OPTIONS = [("NOP", None), ("NOP", None), ("Timestamp", (1, 2))]
TSO_HEADERS = {
    "ipv4": headers("ipv4/tcp"),
    "ipv6": headers("ipv6/tcp"),
    "tagged": headers("vlan/ipv4/tcp"),
    "options": ether() / ipv4(options=[IPOption_NOP()] * 8) / tcp(options=TCP_OPTIONS),
    "extension": ether() / ipv6() / IPv6ExtHdrDestOpt() / tcp(options=TCP_OPTIONS),
    "counters wrap": ether() / ipv4(id=0xfffe) / tcp(seq=2**32 - 1500, flags="FPA"),
}


@pytest.mark.parametrize("offloads", [[], ["MBUF_FAST_FREE"], TX_OFFLOADS],
                         ids=["none", "fast_free", "all"])
@pytest.mark.feature("Fast mbuf free")
def test_every_length(each_agent, offloads):
    frames = [plain(length, length) for length in [*range(60, 300), *range(300, 1514, 17), 1514]]
    Cable(each_agent, tx={"tx_offloads": offloads}).check(frames, frames)


def test_short_frames_are_sent(cable):
    frames = [plain(length, length) for length in range(14, 60)]
    cable.check(frames, frames)
    assert cable.sender.stats()["oerrors"] == 0


def test_any_headroom(cable):
    frames = series(129)
    cable.check([Packet(data, headroom=room) for room, data in enumerate(frames)], frames)


def test_chain_cut_at_every_offset(cable):
    frames = [plain(100, cut) for cut in range(1, 100)]
    cable.check([Packet(data, cuts=[cut]) for cut, data in enumerate(frames, 1)], frames)


def test_chains_of_every_allowed_length(cable):
    counts = range(1, cable.sender.info()["tx_descs"]["mtu_segments"] + 1)
    frames = [plain(20 * count + 60, count) for count in counts]
    cable.check([Packet(data, cuts=range(20, 20 * count, 20))
                 for count, data in zip(counts, frames)], frames)


def test_header_spread_over_one_byte_segments(cable):
    data = plain(200)
    cable.check([Packet(data, cuts=range(1, 21))], [data])


@pytest.mark.parametrize("cuts", [[0], [50, 50], [100], [0, 0, 18, 18, 100]], ids=str)
def test_empty_segments(cable, cuts):
    data = plain(100)
    cable.check([Packet(data, cuts=cuts)], [data])


def test_indirect_mbufs(cable):
    frames = series(40, 200)
    cable.check([Packet(data, cuts=[70] * (index % 2), buffers=["indirect", "direct"])
                 for index, data in enumerate(frames)], frames)


def test_two_pools_on_one_queue(each_agent):
    pools = [each_agent.new_pool(size=1023), each_agent.new_pool(size=1023, private_size=64)]
    frames = series(7)
    packets = [Packet(data, pool=pools[index % 2]) for index, data in enumerate(frames)]
    Cable(each_agent).pump(packets, frames, rounds=200)


@pytest.mark.parametrize("kind", ["chain", "indirect", "other pool", "checksums", "vlan", "short",
                                  "too long", "foreign"])
def test_one_unusual_packet_at_each_place_in_a_burst(cable, kind):
    """Vector code judges packets in groups, and must notice it in any lane."""
    packet = frame("ipv4/tcp", 90)
    unusual, becomes = {
        "chain": (Packet(packet, cuts=[40]), [packet]),
        "indirect": (Packet(packet, buffers=["indirect"]), [packet]),
        "other pool": (Packet(packet, pool=cable.agent.new_pool(size=511)), [packet]),
        "checksums": (offloaded(packet), [packet]),
        "vlan": (with_vlan(packet, 2), [tagged(packet, 2)]),
        "short": (plain(14), [plain(14)]),
        "too long": (plain(1519), []),
        "foreign": (Packet(plain(300), buffers=["foreign"]), []),
    }[kind]
    ordinary = series(18)
    for place in range(19):
        cable.pump([*ordinary[:place], unusual, *ordinary[place:]],
                   [*ordinary[:place], *becomes, *ordinary[place:]], rounds=8, tx_bursts=[19])


def test_shared_mbuf_loses_only_the_driver_s_reference(cable):
    frames = series(16)
    assert cable.sender.tx_burst(frames, keep=True) == 16
    assert data_of(cable.receiver.drain()) == list(frames)
    cable.pump(series(61, 100), series(61, 100), rounds=10)
    kept = [Mbuf(mbuf) for mbuf in cable.agent.release()["packets"]]
    assert [(mbuf.data, mbuf.refcnt) for mbuf in kept] == [(data, 1) for data in frames]


@pytest.mark.parametrize("stack", [*STACKS, "vlan/ipv4/udp", "vlan/ipv6/tcp"])
@pytest.mark.feature("L3 checksum offload", "L4 checksum offload")
def test_checksums(cable, stack):
    frames = [frame(stack, length) for length in (78, 79, 128, 1001, 1514)]
    cable.check([offloaded(packet) for packet in frames], frames)


def test_checksums_past_ip_options_and_in_chains(cable):
    frames = [frame(ether() / ipv4(options=[IPOption_NOP()] * 12) / l4, 301)
              for l4 in (udp(), tcp(options=TCP_OPTIONS))]
    cuts = [[], [14], [25, 47], [101, 202]]
    cable.check([offloaded(packet, cuts=cut) for packet in frames for cut in cuts],
                [packet for packet in frames for _ in cuts])


def test_only_the_checksums_asked_for_change(cable):
    """Neighbours in a burst ask for different ones, so they cannot share a WQE's flags."""
    packets, expected = [], []
    for seed, (l3, l4) in enumerate([(1, 1), (0, 0), (1, 0), (1, 0), (0, 1), (0, 0), (1, 1)] * 3):
        wanted = spoiled(frame("ipv4/tcp", seed=seed), l3=not l3, l4=not l4)
        packets.append(offloaded(wanted, l3=l3, l4=l4))
        expected.append(wanted)
    cable.check(packets, expected)


@pytest.mark.parametrize("head", TSO_HEADERS)
@pytest.mark.feature("TSO")
def test_tso(cable, head):
    for size, mss in [(4000, 1000), (4001, 1000), (2999, 1400), (1000, 1000), (100, 1000),
                      (1, 536), (700, 89)]:
        packet = TSO_HEADERS[head] / payload(size)
        cable.check([offloaded(packet, mss=mss)], segmented(packet, mss))


@pytest.mark.parametrize("stack", ["ipv4/tcp", "ipv6/tcp"])
def test_tso_of_64_kilobytes(cable, stack):
    packet = frame(stack, 65535)
    cable.check([offloaded(packet, mss=1440)], segmented(packet, 1440))


def test_tso_cut_at_every_offset_of_the_headers(cable):
    packet = frame("ipv4/tcp", 1000)
    cuts = range(1, 60)
    cable.check([offloaded(packet, mss=600, cuts=[cut]) for cut in cuts],
                segmented(packet, 600) * len(cuts))


@pytest.mark.parametrize("tci", [0, 1, 0xfff, 0xb123])
@pytest.mark.feature("VLAN offload")
def test_vlan_insertion(cable, tci):
    frames = [plain(length) for length in (60, 61, 200, 1514)] + [frame("vlan/ipv4/udp", 1514)]
    cable.check([with_vlan(data, tci) for data in frames], [tagged(data, tci) for data in frames])


def test_vlan_insertion_in_short_frames_and_chains(cable):
    frames = [plain(length) for length in range(14, 24)]
    packets = [with_vlan(data, 5) for data in frames]
    for cut in range(1, 24):
        frames.append(plain(90, cut))
        packets.append(with_vlan(frames[-1], 5, cuts=[cut]))
    cable.check(packets, [tagged(data, 5) for data in frames])


def test_vlan_tci_without_the_flag_is_ignored(cable):
    data = plain(64)
    cable.check([Packet(data, vlan_tci=9)], [data])


@pytest.mark.parametrize("stack", STACKS)
def test_vlan_insertion_with_checksums(cable, stack):
    packet = frame(stack, 333)
    cable.check([offloaded(packet, vlan=42)], [tagged(packet, 42)])


@pytest.mark.parametrize("stack", ["ipv4/tcp", "ipv6/tcp"])
def test_vlan_insertion_with_tso(cable, stack):
    packet = frame(stack, 5000)
    cable.check([offloaded(packet, mss=1200, vlan=42)], segmented(packet, 1200, vlan=42))


@pytest.mark.both_drivers
def test_vlan_insertion_alone(each_agent):
    cable = Cable(each_agent, tx={"tx_offloads": ["VLAN_INSERT"]})
    frames = [plain(length) for length in (60, 200, 1514)]
    cable.check([with_vlan(data, 0xb123) for data in frames],
                [tagged(data, 0xb123) for data in frames])


@pytest.mark.mlx5_differs("has no Tx burst for TSO, checksums and VLAN insertion together")
def test_tso_checksums_and_vlan_insertion_on_one_port(new_agent):
    cable = Cable(new_agent(), tx={"spare_mlx5": False})
    packet = frame("ipv4/tcp", 5000)
    cable.check([offloaded(packet, mss=1200, vlan=42)], segmented(packet, 1200, vlan=42))


def test_offloads_leave_the_mbuf_untouched(cable):
    packet = frame("ipv4/tcp", 1000)
    packets = [with_vlan(packet, 3, headroom=room) for room in (0, 128)]
    packets += [offloaded(packet, vlan=3), offloaded(packet, mss=500, vlan=3)]
    assert cable.sender.tx_burst(packets, keep=True) == len(packets)
    assert data_of(cable.receiver.drain()) == [tagged(packet, 3)] * 3 + segmented(packet, 500, 3)
    cable.sender.stop()
    kept = [Mbuf(mbuf) for mbuf in cable.agent.release()["packets"]]
    assert [(mbuf.data, mbuf.headrooms, mbuf.vlan_tci, mbuf.refcnt) for mbuf in kept] == \
        [(sent.frame, [sent.headroom], 3, 1) for sent in packets]


@pytest.mark.parametrize("inline", [18, 22, 64, 128])
def test_inline_min_changes_no_frame(each_agent, inline):
    cable = Cable(each_agent, tx_devargs=f"inline_min={inline}")
    frames = [plain(length) for length in range(60, 140)]
    cable.check(frames, frames)
    cable.check([Packet(data, cuts=[9, 40]) for data in frames], frames)
    cable.check([with_vlan(data, 8) for data in frames], [tagged(data, 8) for data in frames])


def test_capture_of_the_wire_agrees(new_agent, model, path, tmp_path):
    """The other tests see the wire through the driver's own Rx; this one does without it."""
    agent = new_agent(options=["--model", model, "--pcap", tmp_path / "wire.pcap"])
    agent.select_path(path)
    port = agent.open_port(0).bring_up(tx_offloads=TX_OFFLOADS)
    small, large = frame("ipv6/udp", 100), frame("ipv4/tcp", 3000)
    packets = [small, Packet(small, cuts=[30]), offloaded(small), with_vlan(small, 6),
               offloaded(large, mss=1000)]
    assert port.tx_burst(packets) == len(packets)
    agent.step()
    agent.quit()
    with contextlib.closing(RawPcapReader(str(tmp_path / "wire.pcap"))) as capture:
        assert [data for data, _ in capture] == \
            [bytes(small)] * 3 + [tagged(small, 6)] + segmented(large, 1000)
