# SPDX-License-Identifier: BSD-3-Clause
"""Rules that rewrite headers and remove VXLAN. scapy makes the frames that must come out."""

import ipaddress
from errno import EINVAL, ENOTSUP

import pytest
from scapy.layers.l2 import Dot1Q, Ether

from harness import flows
from harness.faults import inject
from harness.flows import COUNT, DROP, create, in_vxlan, item, jump, mark, queue, refusal, rss
from harness.frames import OTHER_MAC, SOURCE_MAC, ether, ipv4, ipv6, payload, tcp, udp
from harness.port import RX_CHECKSUMS, Cable

pytestmark = pytest.mark.needs_devx

# enum rte_flow_field_id and enum rte_flow_modify_op
FIELDS = {"MAC_DST": 1, "MAC_SRC": 2, "VLAN_ID": 4, "IPV4_TTL": 7, "IPV4_SRC": 8, "IPV4_DST": 9,
          "IPV6_HOPLIMIT": 11, "IPV6_SRC": 12, "IPV6_DST": 13, "TCP_PORT_SRC": 14,
          "TCP_PORT_DST": 15, "UDP_PORT_SRC": 19, "UDP_PORT_DST": 20, "POINTER": 27, "VALUE": 28}
SET, ADD, SUB = range(3)

DECAP, DEC_TTL = {"type": "VXLAN_DECAP"}, {"type": "DEC_TTL"}
MAC, MAC2 = "02:11:22:33:44:55", "06:aa:bb:cc:dd:ee"
V6, V6B = "2001:db8:a1a2:a3a4:a5a6:a7a8:a9aa:abac", "fd00:1:2:3:4:5:6:7"
VXLAN = ["ETH", "IPV4", item("UDP", dst=4789), "VXLAN"]
DATA = payload(41)


def packed(value):
    if isinstance(value, bytes):
        return value
    if isinstance(value, int):
        return value.to_bytes(2, "big")
    if len(value) == len(MAC) and value.count(":") == 5:
        return bytes.fromhex(value.replace(":", ""))
    return ipaddress.ip_address(value).packed


def put(name, value):
    return {"type": f"SET_{name}", "bytes": packed(value).hex()}


def modify(field, value, operation=SET, source="VALUE", **more):
    return {"type": "MODIFY_FIELD", "field": FIELDS[field], "source": FIELDS[source], "level": 0,
            "operation": operation, "bytes": packed(value).hex(), "offset": 0,
            "width": len(packed(value)) * 8, **more}


NAT4 = ether() / ipv4("10.1.2.3", "10.4.5.6", ttl=9)
NAT6 = ether() / ipv6(V6, V6B, hlim=9)
# The items, the actions, what is sent, and what must arrive.
REWRITES = [
    ([], [put("MAC_SRC", MAC), put("MAC_DST", MAC2)],
     ether() / ipv4() / udp(), Ether(src=MAC, dst=MAC2) / ipv4() / udp()),
    (["IPV4", "TCP"], [put("IPV4_SRC", "10.1.2.3"), put("IPV4_DST", "10.4.5.6"),
                       put("TTL", b"\x09"), put("TP_SRC", 258), put("TP_DST", 80)],
     ether() / ipv4() / tcp(), NAT4 / tcp(258, 80)),
    (["IPV6", "UDP"], [put("IPV6_SRC", V6), put("IPV6_DST", V6B), put("TTL", b"\x09"),
                       put("TP_SRC", 258), put("TP_DST", 53)],
     ether() / ipv6() / udp(), NAT6 / udp(258, 53)),
    (["IPV4"], [DEC_TTL], ether() / Dot1Q(vlan=5) / ipv4(ttl=64) / udp(),
     ether() / Dot1Q(vlan=5) / ipv4(ttl=63) / udp()),
    (["IPV6"], [DEC_TTL], ether() / ipv6(hlim=1) / tcp(), ether() / ipv6(hlim=0) / tcp()),
    (["IPV4", "UDP"], [put("IPV4_DST", "10.4.5.6")],
     ether() / ipv4() / udp(chksum=0), ether() / ipv4(dst="10.4.5.6") / udp(chksum=0)),
]
MODIFICATIONS = [
    ([], [modify("MAC_SRC", MAC), modify("MAC_DST", MAC2, source="POINTER")],
     ether() / ipv4() / udp(), Ether(src=MAC, dst=MAC2) / ipv4() / udp()),
    (["IPV4", "UDP"], [modify("IPV4_SRC", "10.1.2.3"), modify("IPV4_DST", "10.4.5.6"),
                       modify("IPV4_TTL", b"\x09"), modify("UDP_PORT_SRC", 258),
                       modify("UDP_PORT_DST", 53)],
     ether() / ipv4() / udp(), NAT4 / udp(258, 53)),
    (["IPV6", "TCP"], [modify("IPV6_SRC", V6), modify("IPV6_DST", V6B),
                       modify("IPV6_HOPLIMIT", b"\x09"), modify("TCP_PORT_SRC", 258),
                       modify("TCP_PORT_DST", 80)],
     ether() / ipv6() / tcp(), NAT6 / tcp(258, 80)),
    (["IPV4"], [modify("IPV4_TTL", b"\x05", SUB)],
     ether() / ipv4(ttl=64) / tcp(), ether() / ipv4(ttl=59) / tcp()),
    (["IPV6"], [modify("IPV6_HOPLIMIT", b"\x05", ADD)],
     ether() / ipv6(hlim=64) / udp(), ether() / ipv6(hlim=69) / udp()),
    # The first is the example in the guide to rte_flow.
    ([], [modify("MAC_DST", "ff:ff:85:ff:ff:ff", offset=16, width=8),
          modify("MAC_SRC", "ff:ff:ff:f1:23:4f", offset=28, width=16)],
     ether() / ipv4(), Ether(dst="02:00:85:00:aa:02", src="02:00:00:01:23:41") / ipv4()),
    (["IPV6"], [modify("IPV6_DST", V6, width=48)], ether() / ipv6(dst=V6B) / udp(),
     ether() / ipv6(dst="2001:db8:a1a2:3:4:5:6:7") / udp()),
]


@pytest.fixture
def cable(agent):
    return Cable(agent, rx={"rx_queues": 4, "rx_offloads": [*RX_CHECKSUMS, "RSS_HASH"],
                            "rss": ["IP"]})


def check_rewrites(cable, cases):
    for items, actions, sent, expected in cases:
        flow = create(cable.receiver, ["ETH", *items], *actions, queue(2))
        mbuf, = cable.send([sent / DATA])
        assert (mbuf.data, mbuf.queue) == (bytes(expected / DATA), 2), actions
        assert not {"IP_CKSUM_BAD", "L4_CKSUM_BAD"} & mbuf.flags
        cable.receiver.flow_destroy(flow=flow)
        cable.check([sent / DATA], [sent / DATA])


@pytest.mark.feature("set_mac_src", "set_mac_dst", "set_ipv4_src", "set_ipv4_dst", "set_ipv6_src",
                     "set_ipv6_dst", "set_tp_src", "set_tp_dst", "set_ttl", "dec_ttl")
def test_set_actions_change_their_fields_and_the_checksums(cable):
    check_rewrites(cable, REWRITES)


@pytest.mark.feature("modify_field")
def test_modify_field_changes_whole_fields_and_parts(cable):
    check_rewrites(cable, MODIFICATIONS)


def test_later_group_and_the_hash_see_the_rewritten_packet(cable):
    port = cable.receiver
    key = port.rss_query()["key"]
    create(port, ["ETH", "IPV4"], put("IPV4_DST", "10.4.5.6"), jump(1))
    create(port, ["ETH", item("IPV4", dst="10.4.5.6"), "TCP"], put("TP_DST", 80), mark(3),
           rss(range(4)), group=1)
    mbuf, = cable.send([ether() / ipv4("10.1.2.3") / tcp(7) / DATA])
    assert mbuf.data == bytes(ether() / ipv4("10.1.2.3", "10.4.5.6") / tcp(7, 80) / DATA)
    expected = flows.softrss(cable.agent, key, "10.1.2.3", "10.4.5.6", 7, 80)
    assert (mbuf.hash, mbuf.queue, mbuf.mark) == (expected, expected % 4, 3)


@pytest.mark.feature("vxlan_decap")
def test_decap_delivers_the_inner_frame_and_hashes_it(cable):
    port = cable.receiver
    key = port.rss_query()["key"]
    create(port, [*VXLAN[:3], item("VXLAN", vni=5)], DECAP, rss(range(4)))
    for inner, fields in [(NAT4 / tcp(1, 2), ("10.1.2.3", "10.4.5.6", 1, 2)),
                          (NAT6 / udp(3, 4), (V6, V6B, 3, 4)),
                          (NAT4, ("10.1.2.3", "10.4.5.6"))]:
        mbuf, = cable.send([in_vxlan(inner / DATA)])
        expected = flows.softrss(cable.agent, key, *fields)
        assert (mbuf.data, mbuf.hash, mbuf.queue) == (bytes(inner / DATA), expected, expected % 4)
        assert not any(name.startswith("TUNNEL") for name in mbuf.type)
    other = in_vxlan(NAT4 / DATA, vni=6)
    cable.check([other], [other])


def test_rewrite_after_decap_changes_the_inner_headers(cable):
    create(cable.receiver, [*VXLAN, "ETH", "IPV6", "TCP"], DECAP, put("MAC_DST", MAC), DEC_TTL,
           put("TP_DST", 80), queue(1))
    cable.check([in_vxlan(ether() / ipv6(hlim=7) / tcp() / DATA)],
                [ether(MAC) / ipv6(hlim=6) / tcp(dport=80) / DATA])


def test_rewrite_without_decap_changes_the_outer_headers(cable):
    create(cable.receiver, [*VXLAN, "ETH", "IPV6"], put("MAC_SRC", MAC), put("TTL", b"\x09"),
           queue(1))
    sent, expected = in_vxlan(NAT6 / DATA), in_vxlan(NAT6 / DATA)
    expected.src, expected.payload.ttl = MAC, 9
    assert (sent.src, sent.dst) == (SOURCE_MAC, OTHER_MAC)
    cable.check([sent], [expected])


def test_rules_share_an_equal_rewrite_and_keep_it_over_a_reset(cable):
    port, agent = cable.receiver, cable.agent

    def objects_for(address, *actions):
        before = agent.adapter_counts()["objects"]
        create(port, ["ETH", item("IPV4", dst=address)], *actions, queue(0))
        return agent.adapter_counts()["objects"] - before

    objects_for("10.0.0.1", DEC_TTL)
    assert objects_for("10.0.0.2", DEC_TTL) == objects_for("10.0.0.3")
    port.dev_reset()
    port.bring_up()
    cable.check([ether() / ipv4(dst="10.0.0.2", ttl=5) / DATA],
                [ether() / ipv4(dst="10.0.0.2", ttl=4) / DATA])


def test_rule_that_drops_may_rewrite(cable):
    flow = create(cable.receiver, ["ETH", "IPV4"], DEC_TTL, mark(1), COUNT, DROP)
    cable.check([NAT4 / DATA], [])
    assert cable.receiver.flow_count(flow=flow)["hits"] == 1


def test_refused_rewrites_say_what_would_work(agent):
    port = agent.open_port(0).bring_up()
    for items, actions, code, words in [
            (["ETH"], [DEC_TTL], EINVAL, "IPV4 or IPV6 item"),
            (["IPV6"], [put("IPV4_SRC", "10.0.0.1")], EINVAL, "IPV4 item"),
            (["IPV4"], [put("IPV6_DST", V6)], EINVAL, "IPV6 item"),
            (["IPV4"], [put("TP_DST", 1)], EINVAL, "TCP or UDP item"),
            (["IPV4", "UDP"], [modify("TCP_PORT_DST", 1)], EINVAL, "TCP item"),
            (["IPV4"], [modify("VLAN_ID", 1)], ENOTSUP, "dst.field"),
            (["IPV4"], [modify("IPV4_SRC", b"", source="IPV4_DST")], ENOTSUP, "src.field"),
            (["IPV4"], [modify("IPV4_SRC", "0.0.0.1", ADD)], ENOTSUP, "use SET"),
            (["IPV4"], [modify("IPV4_SRC", "0.0.0.1", level=2)], ENOTSUP, "dst.level"),
            (["IPV4"], [modify("IPV4_SRC", "0.0.0.1", offset=1)], EINVAL, "dst.offset"),
            (["IPV4"], [modify("IPV4_SRC", "0.0.0.1", offset=-1, width=2)], EINVAL, "dst.offset"),
            (["IPV6"], [put("IPV6_SRC", V6)] * 5, ENOTSUP, "JUMP"),
            (["IPV4", "UDP"], [DECAP], EINVAL, "VXLAN item"),
            (VXLAN, [DECAP, DECAP], ENOTSUP, "one VXLAN_DECAP"),
            (VXLAN, [DEC_TTL, DECAP], ENOTSUP, "put it first"),
            (VXLAN, [DECAP, DEC_TTL], EINVAL, "IPV4 or IPV6 item")]:
        found, message = refusal(port, items, *actions, queue(0))
        assert (found, words in message) == (code, True), f"{words}: {message}"


@pytest.mark.parametrize("group", [0, 2])
def test_creation_that_fails_at_any_command_leaves_nothing(cable, group):
    port, agent = cable.receiver, cable.agent
    rule = {"pattern": flows.pattern(*VXLAN, "ETH", "IPV4"), "group": group,
            "actions": [DECAP, DEC_TTL, COUNT, flows.age(60), jump(5)]}
    # The first rule of group 0 may make tables that stay.
    port.flow_destroy(flow=port.flow_create(**rule)["flow"])
    objects = agent.adapter_counts()["objects"]
    for after in range(100):
        inject(agent, "command", after=after)
        reply = port.flow_create(**rule)
        agent.fault(spec="clear")
        if "refusal" not in reply:
            break
        assert agent.adapter_counts()["objects"] == objects, after
    assert 2 < after < 99
    port.flow_flush()
    assert agent.adapter_counts()["objects"] == objects
