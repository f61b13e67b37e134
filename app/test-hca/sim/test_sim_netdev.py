# SPDX-License-Identifier: BSD-3-Clause
"""hca-sim's netdevs as ip, ethtool and the kernel's sockets see them, and --control."""

import sys
from pathlib import Path

import pytest

from harness.netdev import Netdev

OWN, OTHER, GROUP, BROADCAST = ("02:ca:00:00:00:01", "02:00:00:00:00:99", "01:00:5e:01:02:03",
                                "ff:ff:ff:ff:ff:ff")
SEND = """
import socket, sys
with socket.socket(socket.AF_PACKET, socket.SOCK_RAW) as link:
    link.bind(("hca0", 0))
    for frame in sys.argv[1:]:
        link.send(bytes.fromhex(frame))
"""
SET_MTU_BY_IOCTL = """
import fcntl, socket, struct, sys
fcntl.ioctl(socket.socket(), 0x8922, struct.pack("16si20x", b"hca0", int(sys.argv[1])))
"""


@pytest.fixture
def adapter(sim):
    """Starts an idle adapter, and returns its two netdevs."""
    def start(*options):
        running = sim.spawn(["cat"], options)
        return [Netdev(sim, running, number) for number in (0, 1)]
    return start


def send(netdev, *frames):
    """The kernel sends on hca0. Each frame is a destination and a length."""
    netdev.run(sys.executable, "-c", SEND,
               *(f"{mac.replace(':', '')}02ca0000000088b5".ljust(2 * length, "0")
                 for mac, length in frames))


@pytest.mark.parametrize("model, firmware", [("cx4", "12.28.2006"), ("cx5", "16.35.2000")])
def test_driver_information(adapter, model, firmware):
    info = adapter("--model", model)[1].ethtool("-i")
    assert (info["driver"], info["firmware-version"].split()[0], info["bus-info"]) == \
        ("mlx5_core", firmware, "0000:a1:00.0")


def test_speed_is_known_while_there_is_a_link(adapter):
    near, far = adapter()
    assert near.ethtool()["Speed"] == "100000Mb/s"
    far.set("down")
    assert (near.ethtool()["Speed"], near.ethtool()["Link detected"]) == ("Unknown!", "no")


def test_other_interfaces_are_left_alone(adapter):
    near, _ = adapter("--wire", "tap")
    near.name = "wire0"
    near.set("mtu", 20000)
    assert (near.ethtool("-i")["driver"], near.show()["max_mtu"]) == ("veth", 65535)


def test_mtu_limit(adapter):
    near, _ = adapter()
    near.set("mtu", 9978)
    assert "Invalid argument" in near.set("mtu", 9979, check=False).stderr
    by_ioctl = near.run(sys.executable, "-c", SET_MTU_BY_IOCTL, 9979, check=False)
    assert "Invalid argument" in by_ioctl.stderr
    assert (near.show()["mtu"], near.show()["max_mtu"]) == (9978, 9978)


def test_pause_is_kept_for_each_port_and_needs_privilege(adapter):
    near, far = adapter()
    near.run("ethtool", "-A", "hca0", "rx", "off")
    refused = near.run("setpriv", "--bounding-set=-net_admin", "--inh-caps=-net_admin",
                       "ethtool", "-A", "hca0", "tx", "off", check=False)
    assert "Operation not permitted" in refused.stderr
    assert [(pause["RX"], pause["TX"]) for pause in (near.ethtool("-a"), far.ethtool("-a"))] == \
        [("off", "on"), ("on", "on")]


def test_ethtool_decodes_the_module(adapter):
    module = adapter()[1].ethtool("-m")
    assert (module["Identifier"], module["Vendor name"], module["Vendor SN"]) == \
        ("0x11 (QSFP28)", "hca-sim", "PORT1")
    assert "100G Base-CR4" in module["Transceiver type"]


def test_counters_follow_the_frames(adapter):
    near, far = adapter()
    send(near, (OWN, 60), (OTHER, 61), (OWN, 123), (GROUP, 124), (GROUP, 1514), (BROADCAST, 508))
    either = {"vport_unicast_packets": 3, "vport_unicast_bytes": 244,
              "vport_multicast_packets": 2, "vport_multicast_bytes": 1638,
              "vport_broadcast_packets": 1, "vport_broadcast_bytes": 508,
              "packets_phy": 6, "bytes_phy": 2390 + 6 * 4, "multicast_phy": 2, "broadcast_phy": 1}
    assert near.counters() == {f"tx_{name}": count for name, count in either.items()}
    assert far.counters() == {
        **{f"rx_{name}": count for name, count in either.items()}, "rx_64_bytes_phy": 1,
        "rx_65_to_127_bytes_phy": 2, "rx_128_to_255_bytes_phy": 1, "rx_512_to_1023_bytes_phy": 1,
        "rx_1024_to_1518_bytes_phy": 1}


def test_each_loss_has_its_counter(adapter):
    near, far = adapter()
    near.set("mtu", 2000)
    for verb in ("corrupt", "congest", "congest"):
        far.control(verb)
    send(near, *[(OWN, 60)] * 4, (OWN, 1519))
    assert far.counters() == {
        "rx_crc_errors_phy": 1, "rx_discards_phy": 2, "rx_oversize_pkts_phy": 1,
        "rx_packets_phy": 3, "rx_bytes_phy": 3 * 64, "rx_64_bytes_phy": 4,
        "rx_1519_to_2047_bytes_phy": 1, "rx_vport_unicast_packets": 1,
        "rx_vport_unicast_bytes": 60}


@pytest.mark.parametrize("model, vf_id, pf_id", [("cx4", "0x1014", "0x1013"),
                                                 ("cx5", "0x1018", "0x1017")])
def test_vf_identity(adapter, model, vf_id, pf_id):
    sysfs = adapter("--vf", "--model", model)[0].run("printenv", "SYSFS_PCI_DEVICES").stdout
    device = Path(sysfs.strip(), "0000:a0:00.0")
    assert [(device / name).read_text().strip() for name in ("device", "physfn/device")] == \
        [vf_id, pf_id]


def test_vf_receives_what_its_netdev_asked_for(adapter):
    near, far = adapter("--vf")
    # The lengths tell the destinations apart in a sum.
    lengths = {OWN: 64, BROADCAST: 128, OTHER: 256, GROUP: 512}
    total = 0
    for command, more in [("true", []),
                          (f"bridge fdb add {OTHER} dev hca1", [OTHER]),
                          (f"bridge fdb add {GROUP} dev hca1", [OTHER, GROUP]),
                          (f"bridge fdb del {OTHER} dev hca1", [GROUP]),
                          (f"bridge fdb del {GROUP} dev hca1", []),
                          ("ip link set hca1 allmulticast on", [GROUP]),
                          ("ip link set hca1 allmulticast off promisc on", [OTHER, GROUP]),
                          ("ip link set hca1 promisc off", [])]:
        far.run(*command.split())
        send(near, *lengths.items())
        total += sum(lengths[mac] for mac in [OWN, BROADCAST, *more])
        counters = far.counters()
        assert sum(counters[name] for name in counters if name.endswith("bytes")) == total, command


def test_unplug_removes_the_netdev_and_the_link(adapter):
    near, far = adapter()
    near.control("unplug")
    assert "Cannot find device" in near.set("up", check=False).stderr
    assert "NO-CARRIER" in far.show()["flags"]


def test_bad_control_commands_say_why(adapter, sim):
    near, _ = adapter()
    near.control("unplug")
    for words, message in [([], "needs a verb"), (["melt", 0], "no verb 'melt'"),
                           (["unplug"], "one port number"), (["unplug", 0, 1], "one port number"),
                           (["corrupt", 2], "from 0 to 1, not '2'"), (["corrupt", ""], "not ''"),
                           (["unplug", 0], "unplugged already"),
                           (["--vf", "unplug", 1], "takes the running adapter as it is")]:
        child = sim.start([sim.build.hca_sim, "--control", near.running.pid, *words])
        assert (child.wait(), message in child.stderr) == (125, True), str(child)


def test_the_kernel_stays_silent_after_an_mtu_too_small_for_ipv6(adapter):
    near, _ = adapter()
    near.set("mtu", 500)
    near.set("mtu", 1500)
    assert "inet6" not in near.run("ip", "address", "show", "hca0").stdout
