# SPDX-License-Identifier: BSD-3-Clause
"""The card under mlx5_core: its identity, its port, and the faults that befall it."""

import re
import sys
from collections import Counter

import pytest

from harness.process import wait_until
from harness.wire import MACS, SEND_FRAMES

DEVICE = "/sys/bus/pci/devices/0000:a0:00.0"
NEW_MAC, STRANGER = "02:00:00:00:00:42", "02:00:00:00:00:99"


class Line:
    """Sends datagrams from hca0 to hca1's MAC, and tells what hca1 has counted since."""

    def __init__(self, guest):
        self.guest = guest
        guest.sh("ip address add 198.18.0.1/24 dev hca0;"
                 f"ip neighbour add 198.18.0.9 lladdr {MACS[1]} dev hca0")
        self.before = statistics(guest, "hca1")

    def send(self, count, size=100):
        self.guest.run(["bash", "-ec", f"for _ in {{1..{count}}}; do "
                        f"printf %{size}s >/dev/udp/198.18.0.9/9; done"])

    def counted(self):
        return statistics(self.guest, "hca1") - self.before

    def expect(self, **counts):
        wait_until(lambda: self.counted() >= Counter(counts), f"hca1 to count {counts}")
        counted = self.counted()
        assert {name: counted[name] for name in counts} == counts


def statistics(guest, name):
    text = guest.sh(f"ethtool -S {name}")
    return Counter({name: int(value) for name, value in re.findall(r"(\w+): (\d+)", text)})


def wait_for_link(guest, name, carrier=1):
    wait_until(lambda: guest.sh(f"cat /sys/class/net/{name}/carrier") == f"{carrier}\n",
               f"the carrier of {name} to be {carrier}")


def wait_for_message(guest, text):
    wait_until(lambda: text in guest.sh("dmesg | tail -n 60"), f"the kernel to say {text}")


@pytest.fixture
def line(guest):
    guest.undo("ip address flush dev hca0; ip neighbour flush dev hca0 nud all")
    for name in ("hca0", "hca1"):
        wait_for_link(guest, name)
    return Line(guest)


def test_what_linux_learns_of_the_card(guest):
    assert guest.sh(f"cd {DEVICE}; cat vendor device class current_link_width").split() == [
        "0x15b3", "0x1017", "0x020000", "16"]
    text = guest.sh("ethtool -i hca0; ethtool hca0; ethtool -m hca0; ip -d link show hca0;"
                    "cat /sys/class/infiniband/mlx5_0/ports/1/counters/*")
    for fact in ("16.35.2000 (hca-sim)", "Speed: 100000Mb/s", "CABLE-100G", "maxmtu 9978"):
        assert fact in text
    assert "refused" not in guest.new_stderr()


def test_pause_settings_are_kept(guest):
    guest.undo("ethtool -A hca0 rx on")
    assert re.search(r"RX:\s+off\s+TX:\s+on", guest.sh("ethtool -A hca0 rx off; ethtool -a hca0"))


def test_the_cable_follows_the_far_port(guest):
    guest.sh("ip link set hca1 down")
    try:
        wait_for_link(guest, "hca0", 0)
        assert "No partner detected" in guest.sh("ethtool hca0")
    finally:
        guest.sh("ip link set hca1 up")
        wait_for_link(guest, "hca0")


def test_the_wire_follows_the_mtu(guest, line):
    guest.undo("ip link set hca0 mtu 1500; ip link set hca1 mtu 1500")
    guest.sh("ip link set hca0 mtu 2000")
    line.send(1, size=1900)
    line.expect(rx_oversize_pkts_phy=1, rx_packets=0)
    guest.sh("ip link set hca1 mtu 2000")
    line.send(1, size=1900)
    line.expect(rx_oversize_pkts_phy=1, rx_packets=1, rx_1519_to_2047_bytes_phy=2)


def test_frames_for_nobody_are_counted(guest, line):
    guest.sh(f"ip neighbour replace 198.18.0.9 lladdr {STRANGER} dev hca0")
    line.send(3)
    line.expect(rx_vport_unicast_packets=3, rx_packets=0)
    assert line.counted()["rx_steer_missed_packets"] >= 3


@pytest.mark.any_linux
@pytest.mark.parametrize("words, counts", [
    ("corrupt 1", {"rx_packets": 2, "rx_crc_errors_phy": 1}),
    ("congest 1", {"rx_packets": 2, "rx_discards_phy": 1}),
    ("fault lose,after=1", {"rx_packets": 2, "rx_packets_phy": 2}),
    ("fault duplicate", {"rx_packets": 4}),
    ("fault reorder,after=2", {"rx_packets": 3}),
    ("fault oversize,port=1", {"rx_packets": 2, "rx_wqe_err": 1}),
])
def test_a_fault_takes_one_frame(guest, line, words, counts):
    guest.control(*words.split())
    line.send(3)
    line.expect(**counts)


@pytest.mark.any_linux
@pytest.mark.parametrize("fault", ["stall,dir=tx,port=0", "stall,dir=rx,port=1", "late,port=1"])
def test_frames_wait_until_a_fault_is_cleared(guest, line, fault):
    guest.control("fault", fault)
    line.send(2)
    assert line.counted()["rx_packets"] == 0
    guest.control("fault", "clear")
    line.expect(rx_packets=2)


@pytest.mark.parametrize("fault, name, counter", [("tx-error,port=0", "hca0", "tx_recover"),
                                                  ("rx-error,port=1", "hca1", "rx_recover")])
def test_linux_recovers_a_failed_queue(guest, line, fault, name, counter):
    recoveries = statistics(guest, name)[counter]
    guest.control("fault", fault)
    line.send(1)
    wait_until(lambda: statistics(guest, name)[counter] > recoveries, counter)
    line.send(2)
    line.expect(rx_packets=2)


def test_a_command_fails_with_the_errno_that_was_asked_for(guest):
    # The kernel may send commands of its own first.
    guest.control("fault", "command,port=0,errno=EBUSY,count=0")
    assert "busy" in guest.run("ip link set hca0 mtu 1400".split(), check=False).stderr
    assert guest.sh("cat /sys/class/net/hca0/mtu") == "1500\n"
    refusal = guest.start([guest.build.hca_sim, "--control", guest.pid, "fault", "command,errno=1"])
    assert refusal.wait() != 0 and "errno takes ENOMEM" in refusal.stderr


def test_a_function_dies_recovers_and_is_unplugged(new_guest):
    guest = new_guest("--fault", "die,port=0")
    guest.run(["ethtool", "-m", "hca0"], check=False)
    wait_for_message(guest, "health recovery succeeded")
    # Linux 6.1 makes a new interface, which is down.
    guest.sh(f"name=$(ls {DEVICE}/net); ip link set $name down; ip link set $name name hca0 up")
    for name in ("hca0", "hca1"):
        wait_for_link(guest, name)
    line = Line(guest)
    line.send(2)
    line.expect(rx_packets=2)

    guest.control("unplug", 0)
    wait_for_link(guest, "hca1", 0)
    wait_until(lambda: guest.sh("ls /sys/class/infiniband") == "mlx5_1\n", "mlx5_0 to go")
    assert guest.sh(f"od -An -tx1 -N2 {DEVICE}/config").split() == ["ff", "ff"]
    # The guest shuts down before Linux has noticed this one.
    guest.control("unplug", 1)


def test_a_connectx_4_vf_gets_only_what_it_asks_for(new_guest):
    guest = new_guest("--model", "cx4", "--vf", "--ports", 1, "--wire", "tap", "--hostile")
    assert guest.sh(f"cat {DEVICE}/device") == "0x1014\n"
    host = guest.spawn_outside(["ip", "-brief", "link"])
    assert host.wait() == 0 and "wire0" in host.stdout and "hca0" not in host.stdout

    def accepted(*macs):
        """How many of the frames pass the switch. A broadcast, which always does, comes last."""
        before = statistics(guest, "hca0")
        frames = [mac.replace(":", "") + "02000000000188b5" + "00" * 46
                  for mac in (*macs, "ff" * 6)]
        sender = guest.spawn_outside([sys.executable, "-Ic", SEND_FRAMES, "wire0", *frames])
        assert sender.wait() == 0

        def grown(cast):
            name = f"rx_vport_{cast}_packets"
            return (statistics(guest, "hca0")[name] - before[name]) % 2**64

        wait_until(lambda: grown("broadcast"), "the broadcast")
        return grown("unicast")

    assert accepted(MACS[0], NEW_MAC, STRANGER) == 1
    # Linux tells the firmware of these changes a little later.
    guest.sh(f"ip link set hca0 address {NEW_MAC}")
    wait_until(lambda: accepted(NEW_MAC) == 1, "the new address")
    assert accepted(MACS[0], STRANGER) == 0
    guest.sh("ip link set hca0 promisc on")
    wait_until(lambda: accepted(STRANGER) == 1, "promiscuous mode")
    assert "refused" not in guest.new_stderr()
