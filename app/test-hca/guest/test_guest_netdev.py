# SPDX-License-Identifier: BSD-3-Clause
"""Linux's own Ethernet driver, with hca1 in a network namespace of its own."""

import functools
import ipaddress
import json
import operator
import re
import sys
from collections import Counter

import pytest
from scapy.layers.inet import IP, TCP, UDP
from scapy.layers.inet6 import IPv6
from scapy.layers.ipsec import ESP
from scapy.layers.l2 import Ether

from harness import sockets
from harness.flows import toeplitz
from harness.sim import check_rules

FAR4, FAR6 = "192.0.2.2", "2001:db8::2"
KEY = bytes(range(7, 247, 6))
STREAM_SIZE = 1 << 20

# The kernel chooses the MTU's buffers anew at each change, and reports the link again.
AWAIT_LINKS = """
until ip link show hca0 | grep -q 'state UP' && ip -n far link show hca1 | grep -q 'state UP'; do
    sleep 0.05
done"""
SET_UP = f"""
ip netns add far
ip link set hca1 netns far
ip -n far link set hca1 addrgenmode none
ip -n far link set hca1 up
{AWAIT_LINKS}
ip address add 192.0.2.1/24 dev hca0
ip address add 2001:db8::1/64 dev hca0 nodad
ip -n far address add {FAR4}/24 dev hca1
ip -n far address add {FAR6}/64 dev hca1 nodad
"""
TEAR_DOWN = """
ip address flush dev hca0
ip -n far link set hca1 netns 1
ip netns delete far
ip link set hca1 addrgenmode none
ip link set hca1 up
until ip link show hca1 | grep -q 'state UP'; do sleep 0.05; done
"""


class Pair:
    """The two namespaces. The functions of harness/sockets.py are its methods."""

    def __init__(self, guest):
        self.guest = guest
        guest.undo(TEAR_DOWN)
        guest.sh(SET_UP)
        self.far_mac = guest.sh("ip netns exec far cat /sys/class/net/hca1/address").strip()
        self._process = guest.spawn([sys.executable, "-IS", sockets.__file__, "far"])

    def __getattr__(self, function):
        def call(*arguments):
            self._process.send(json.dumps([function, *arguments]))
            return json.loads(self._process.read_until("\n"))
        return call

    def counters(self):
        """ethtool's, of the sender for tx_* and of the receiver for rx_*; and the far stack's."""
        output = self.guest.sh("ethtool -S hca0 | grep tx_; ip netns exec far "
                               "sh -c 'ethtool -S hca1 | grep rx_; nstat -as \"*CsumErrors\"'")
        return Counter({name: int(value)
                        for name, value in re.findall(r"^ *(\w+):? +(\d+)", output, re.M)})

    def counting(self, action, *arguments):
        """What the counters gain while the action succeeds. The kernel must find no bad sum."""
        before = self.counters()
        assert action(*arguments)
        gained = self.counters() - before
        assert [name for name in gained if "CsumErrors" in name or "_err" in name] == []
        return gained

    def frame_to_far(self, packet):
        return bytes(Ether(dst=self.far_mac, src="02:00:00:00:00:99") / packet).hex()


@pytest.fixture(scope="module")
def pair(request, new_sim):
    runner = new_sim()
    try:
        yield Pair(runner)
        # The kernel says this only if a sum in a CQE was wrong, and the packet's was right.
        assert "hw csum failure" not in runner.sh("dmesg")
    finally:
        stderr = runner.finish()
        runner.close()
    check_rules(request, stderr)


def change(guest, script, undo):
    guest.undo(undo + AWAIT_LINKS)
    guest.sh(script + AWAIT_LINKS)


def test_ping_is_counted(guest, pair):
    gained = pair.counting(guest.sh, f"ping -c 3 -i 0.01 -s 1001 {FAR4}; ping -c 3 -i 0.01 {FAR6}")
    for name in "tx_packets", "rx_packets", "rx_csum_complete":
        assert gained[name] >= 6, name
    assert gained["rx_bytes"] >= 3 * 1043 + 3 * 118


@pytest.mark.parametrize("address", [FAR4, FAR6])
def test_tcp_with_tso_and_complete_sums(guest, pair, address):
    gained = pair.counting(pair.stream, address, STREAM_SIZE)
    assert gained["tx_tso_bytes"] > STREAM_SIZE / 2
    assert gained["rx_csum_complete"] > STREAM_SIZE / 1500


def test_the_kernel_agrees_with_the_checksums_that_were_sent(guest, pair):
    change(guest, "ip netns exec far ethtool -K hca1 rx off",
           "ip netns exec far ethtool -K hca1 rx on")
    gained = pair.counting(pair.stream, FAR4, STREAM_SIZE)
    assert gained["tx_tso_packets"] > 0 and gained["rx_csum_none"] > STREAM_SIZE / 1500


def test_udp_segmentation(guest, pair):
    gained = pair.counting(lambda: pair.segments(FAR4, 999, 20) and pair.segments(FAR6, 999, 20))
    assert gained["tx_tso_packets"] == 2


def test_a_wrong_checksum_is_noticed_at_every_length(guest, pair):
    """Short frames go by the CQE's verdict, and others by its sum, which covers the padding too."""
    def datagram(payload, padding=b"", **udp):
        packet = IP(src="192.0.2.1", dst=FAR4) / UDP(sport=9, dport=4000, **udp) / payload
        return pair.frame_to_far(packet) + padding.hex()

    payloads = [bytes(range(1, 1 + length)) for length in (1, 18, 100, 101)]
    frames = [datagram(payload, padding, **udp) for payload in payloads
              for padding in (b"", b"\x5a\xa5\x01") for udp in ({}, {"chksum": 0x1234})]
    assert pair.datagrams(FAR4, 4000, [*frames, datagram(b"last")]) == \
        [payload.hex() for payload in payloads for _ in range(2)]


def flows():
    """Packets, with the pairs of fields that Linux has the adapter hash, and what follows them."""
    for network, source, destination in ((IP, "198.51.100.7", "203.0.113.200"),
                                         (IPv6, "2001:db8:5::77", "2001:db8:c0::1:2")):
        addresses = [ipaddress.ip_address(address).packed for address in (source, destination)]
        ports = [(50001).to_bytes(2, "big"), (443).to_bytes(2, "big")]
        ip = network(src=source, dst=destination)
        yield ip / TCP(sport=50001, dport=443), [addresses, ports], b""
        yield ip / UDP(sport=50001, dport=443), [addresses, ports], b""
        yield ip / ESP(spi=0x01020304, data=bytes(16)), [addresses], bytes([1, 2, 3, 4])


def symmetric_toeplitz(pairs, rest):
    """Linux's networking/scaling.rst gives the input: source | destination, then their XOR."""
    mixed = [map(mix, *fields) for fields in pairs for mix in (operator.or_, operator.xor)]
    return toeplitz(KEY.hex(), b"".join(map(bytes, mixed)) + rest)


def xor8(pairs, rest):
    return functools.reduce(operator.xor, b"".join(b"".join(fields) for fields in pairs) + rest)


@pytest.mark.parametrize("name, function", [("toeplitz", symmetric_toeplitz), ("xor", xor8)])
def test_rss_hash(guest, pair, name, function):
    ethtool = "ip netns exec far ethtool -X hca1"
    guest.undo(f"{ethtool} hfunc toeplitz")
    guest.sh(f"{ethtool} hkey {KEY.hex(':')} hfunc {name}")
    for packet, pairs, rest in flows():
        assert pair.frame(pair.frame_to_far(packet), function(pairs, rest)), packet.summary()


@pytest.mark.parametrize("kind, counters", [
    ("link hcaN type vlan id 5", ["tx_tso_packets", "rx_removed_vlan_packets"]),
    ("link hcaN type vlan id 5 protocol 802.1ad", ["tx_tso_packets", "tx_added_vlan_packets"]),
    ("type vxlan id 5 dstport 4789 remote PEER", ["tx_tso_inner_packets"]),
], ids=["802.1Q", "802.1ad", "vxlan"])
def test_tcp_on_an_upper_interface(guest, pair, kind, counters):
    for ip, lower, peer, host in ("ip", "hca0", FAR4, 1), ("ip -n far", "hca1", "192.0.2.1", 2):
        guest.sh(f"{ip} link add name upper {kind.replace('hcaN', lower).replace('PEER', peer)}\n"
                 f"{ip} address add 198.51.100.{host}/24 dev upper; {ip} link set upper up")
        guest.undo(f"{ip} link delete upper")
    gained = pair.counting(pair.stream, "198.51.100.2", STREAM_SIZE // 4)
    assert [name for name in counters if gained[name] == 0] == []


def test_mtu(guest, pair):
    jumbo = f"ping -c 1 -M do -s 8972 {FAR4}"
    change(guest, "ip link set hca0 mtu 9000", "ip link set hca0 mtu 1500")
    assert guest.run([*jumbo.split(), "-W", "0.3"], check=False).returncode == 1
    change(guest, "ip -n far link set hca1 mtu 9000", "ip -n far link set hca1 mtu 1500")
    guest.sh(jumbo)
    gained = pair.counting(pair.stream, FAR4, STREAM_SIZE)
    assert gained["rx_bytes"] / gained["rx_packets"] > 4096


def test_compressed_cqes(guest, pair):
    flag = "ip netns exec far ethtool --set-priv-flags hca1 rx_cqe_compress"
    change(guest, f"{flag} on", f"{flag} off")
    assert pair.counting(pair.stream, FAR4, STREAM_SIZE)["rx_cqe_compress_pkts"] > 0
