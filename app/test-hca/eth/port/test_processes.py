# SPDX-License-Identifier: BSD-3-Clause
"""Secondary processes send, receive and read statistics, and DPDK's own tools attach."""

import errno
import re

import pytest
from scapy.utils import rdpcap

from harness.agent import DpdkError, Pool
from harness.frames import frame, offloaded, segmented, series
from harness.memory import need_hugepages, placed
from harness.port import TX_OFFLOADS, Cable, Packet, data_of
from harness.process import wait_until

pytestmark = [pytest.mark.may_skip("hugetlbfs"), pytest.mark.feature("Multiprocess aware")]

FRAMES = list(series(50, 100))
PRELOAD_THEN_RUN = ["sh", "-c", 'LD_PRELOAD="$LD_PRELOAD $0" exec "$@"']


def carry(sender, receiver, adapter, packets=FRAMES, queue=0):
    """Sends one burst, and returns the frames that arrive. The ports may be of any process."""
    assert sender.tx_burst(packets, queue) == len(packets)
    adapter.step()
    mbufs = []
    while burst := receiver.rx_burst() or receiver.rx_burst():
        mbufs += burst
    return data_of(mbufs)


def views(secondary, *ports):
    return [secondary.port(port.name) for port in ports]


@pytest.mark.both_modes
def test_secondary_sends_receives_and_counts(new_family, model, path):
    """The primary keeps the vector path, so the two paths must agree on the queues' state."""
    family = new_family("--model", model)
    cable = Cable(family.primary)
    sender, receiver = views(family.attach(path=path), cable.sender, cable.receiver)
    # The processes take turns at each queue, and the rings wrap.
    for _ in range(3):
        for tx in (sender, cable.sender):
            for rx in (receiver, cable.receiver):
                assert carry(tx, rx, family.primary) == FRAMES
    for tx, rx in ((sender, receiver), (cable.sender, cable.receiver)):
        assert (tx.stats()["opackets"], rx.stats()["ibytes"]) == (600, 60000)
    assert receiver.xstats() == cable.receiver.xstats()
    large = frame("ipv4/tcp", 5000)
    assert carry(sender, receiver, family.primary,
                 [offloaded(large, mss=1000)]) == segmented(large, 1000)


@pytest.mark.mlx5_differs("a secondary process reads no imissed")
def test_secondary_reads_the_adapters_counters_and_resets_them(family):
    cable = Cable(family.primary, rx={"rx_descs": 64})
    receiver, = views(family.attach(), cable.receiver)
    assert cable.sender.tx_burst(2 * FRAMES) == 100
    family.primary.step()
    assert receiver.stats()["imissed"] == 100 - 64
    assert receiver.info() == cable.receiver.info()
    receiver.stats_reset()
    assert cable.receiver.stats()["imissed"] == 0


@pytest.mark.mlx5_differs("cannot read the link")
def test_secondary_reads_the_link(family):
    port = family.primary.open_port(0).bring_up()
    view, = views(family.attach(), port)
    assert view.link() == port.link()


@pytest.mark.mlx5_differs("the secondary crashes in its first burst")
@pytest.mark.parametrize("attach", ["before the probe", "before configure"])
def test_queues_set_up_after_the_secondary_attached(family, attach):
    secondary = family.attach(ports=()) if attach == "before the probe" else None
    ports = [family.primary.open_port(number) for number in (0, 1)]
    sender, receiver = views(secondary or family.attach(), *ports)
    for tx_queues in (1, 20, 3):
        for port in ports:
            port.bring_up(tx_queues=tx_queues, tx_offloads=TX_OFFLOADS)
        for queue in range(tx_queues):
            assert carry(sender, receiver, family.primary, FRAMES[:5], queue) == FRAMES[:5]
        for port in ports:
            port.stop()


@pytest.mark.both_modes
def test_bursts_on_a_port_that_the_primary_stopped(family):
    cable = Cable(family.primary)
    sender, receiver = views(family.attach(), cable.sender, cable.receiver)
    cable.sender.stop()
    cable.receiver.stop()
    assert (sender.tx_burst(FRAMES), receiver.rx_burst()) == (0, [])
    cable.sender.start()
    cable.receiver.start()
    assert carry(sender, receiver, family.primary) == FRAMES


@pytest.mark.both_drivers
def test_secondary_sends_from_memory_that_it_allocated(family):
    cable = Cable(family.primary)
    secondary = family.attach()
    sender, receiver = views(secondary, cable.sender, cable.receiver)
    for _ in range(2):
        area = secondary.malloc(size=8 * need_hugepages())
        packet = placed(FRAMES[0], area["address"] + area["size"] // 2)
        assert carry(sender, receiver, family.primary, [packet]) == FRAMES[:1]
        for _ in range(2):  # only this process can free that mbuf
            assert carry(sender, receiver, family.primary) == FRAMES
        secondary.free(**area)
    secondary.pool_create(pool="second", size=4095)
    packets = [Packet(data, pool=Pool(secondary, "second", 2048)) for data in FRAMES]
    assert carry(sender, receiver, family.primary, packets) == FRAMES


def test_secondary_cannot_break_the_primarys_port(family):
    """Set-up needs the verbs objects, which only the primary has."""
    cable = Cable(family.primary)
    secondary = family.attach()
    sender, receiver = views(secondary, cable.sender, cable.receiver)
    area = secondary.mmap(size=4096)
    for call in (sender.stop, lambda: sender.dma_map(**area)):
        with pytest.raises(DpdkError):
            call()
    sender.close()
    assert secondary.process.wait() == 0
    cable.pump(FRAMES, FRAMES, rounds=10)


def test_only_the_primary_has_rdma(family):
    cable = Cable(family.primary)
    cable.sender.rdma_qp_create()
    secondary = family.attach()
    sender, = views(secondary, cable.sender)
    with pytest.raises(DpdkError) as refusal:
        sender.rdma_qp_create()
    assert refusal.value.errno == errno.ENOTSUP
    sender.close()
    assert secondary.process.wait() == 0
    assert "do it in the primary" in str(secondary.process)
    cable.pump(FRAMES, FRAMES, rounds=1)


@pytest.mark.both_drivers
def test_secondaries_come_and_go(family):
    cable = Cable(family.primary)
    for _ in range(2):
        secondary = family.attach()
        assert carry(*views(secondary, cable.sender, cable.receiver), family.primary) == FRAMES
        assert secondary.port(cable.sender.name).stats() == cable.sender.stats()
        assert secondary.process.wait() == 0
        cable.check(FRAMES, FRAMES)


@pytest.mark.both_drivers
def test_proc_info(family):
    cable = Cable(family.primary)
    cable.check(FRAMES, FRAMES)

    def proc_info(*args):
        return family.run(["dpdk-proc-info", *family.device_args(), "--", *args])

    assert re.findall(r"^  RX-packets: (\d+)", proc_info("--stats"), re.M) == ["0", "50"]
    assert re.findall(r"^rx_good_bytes: (\d+)", proc_info("--xstats"), re.M) == ["0", "5000"]
    assert cable.receiver.address().upper() in proc_info("--show-port")
    cable.check(FRAMES, FRAMES)


@pytest.mark.both_drivers
@pytest.mark.parametrize("only_tcp", [False, True], ids=["all", "filter"])
def test_dumpcap(family, build, tmp_path, only_tcp):
    family.primary.pdump_init()
    cable = Cable(family.primary)
    frames = [*series(3, 100, "ipv4/udp"), *series(2, 100, "ipv4/tcp")]
    wanted = frames[3:] if only_tcp else frames
    output = tmp_path / "capture.pcapng"
    # dumpcap has no -d.
    preload = [*PRELOAD_THEN_RUN, build.plugin] if family.driver == "hca" else []
    dumpcap = family.spawn([*preload, "dpdk-dumpcap", "-i", cable.receiver.name, "-w", output,
                            "-c", len(wanted), *(["-f", "tcp"] if only_tcp else [])])
    wait_until(lambda: "Packets captured" in dumpcap.stderr or dumpcap.returncode is not None,
               "dumpcap to start")
    cable.check(frames, frames)
    assert dumpcap.wait() == 0, str(dumpcap)
    assert [bytes(packet) for packet in rdpcap(str(output))] == wanted
    cable.check(frames, frames)
