# SPDX-License-Identifier: BSD-3-Clause
"""rte_flow rules that cannot be carried out exactly are refused, by the name of the field."""

from errno import EBUSY, EEXIST, EINVAL, ENOSPC, ENOTSUP

import pytest

from harness import flows
from harness.agent import DpdkError
from harness.flows import COUNT, DROP, FLAG, create, item, mark, queue, refusal, rss
from harness.frames import frame
from harness.port import Cable

UDP = ["ETH", "IPV4", "UDP"]
UNMATCHABLE = [
    ([], "IPV4", "version_ihl total_length packet_id fragment_offset hdr_checksum"),
    ([], "IPV6", "payload_len"),
    (["IPV4"], "TCP", "sent_seq recv_ack rx_win cksum tcp_urp"),
    (["IPV4"], "UDP", "dgram_len dgram_cksum"),
    (UDP, "VXLAN", "flags rsvd0 rsvd1"),
    (["IPV4"], "GRE", "c_rsvd0_ver"),
]
BAD_PATTERNS = [
    *(([*before, item(kind, **{name: (0, 1)})], ENOTSUP, name)
      for before, kind, names in UNMATCHABLE for name in names.split()),
    (["IPV4", item("TCP", data_off=0x50)], ENOTSUP, "tcp.hdr.data_off"),
    ([item("ETH", type=(0x8000, 0xf000))], ENOTSUP, "eth.hdr.ether_type"),
    ([item("IPV6", proto=44)], ENOTSUP, "ipv6.hdr.proto"),
    ([item("IPV6", extensions=(0, 1))], ENOTSUP, "ipv6.has_*_ext"),
    (["ETH", "UDP"], ENOTSUP, "UDP must follow"),
    (["ETH", "VXLAN"], ENOTSUP, "VXLAN must follow"),
    (["IPV4", item("UDP", dst=6081), "VXLAN"], ENOTSUP, "udp.hdr.dst_port"),
    (["IPV4", "GRE", "IPV4", "GRE"], ENOTSUP, "one tunnel"),
    (["IPV4", "IGMP"], ENOTSUP, "IGMP is not offered"),
    ([item("ETH", type=0x86dd), "IPV4"], EINVAL, "eth.hdr.ether_type"),
    ([item("ETH", type=0x0800), "VLAN"], EINVAL, "eth.hdr.ether_type"),
    ([item("IPV4", proto=6), "UDP"], EINVAL, "next_proto_id"),
    ([item("IPV4", proto=17), "GRE"], EINVAL, "next_proto_id"),
    ([item("IPV6", vtc_flow=4 << 28)], EINVAL, "vtc_flow"),
    (["IPV4", item("GRE", protocol=0x0800), "IPV6"], EINVAL, "gre.protocol"),
    ([{"type": "ETH", "mask": "ff"}], EINVAL, "no spec"),
]
BAD_ACTIONS = [
    ([], EINVAL, "QUEUE, RSS or DROP"),
    ([mark(1)], EINVAL, "QUEUE, RSS or DROP"),
    ([queue(2)], EINVAL, "queue.index"),
    ([queue(0), DROP], ENOTSUP, "one of"),
    ([mark(0xfffffe), queue(0)], EINVAL, "mark.id"),
    ([mark(1), FLAG, queue(0)], ENOTSUP, "one MARK"),
    ([COUNT, COUNT, DROP], ENOTSUP, "one COUNT"),
    ([{"type": "METER"}], ENOTSUP, "action's type"),
    ([rss([])], EINVAL, "rss.queue_num"),
    ([rss([0] * 513)], EINVAL, "rss.queue_num"),
    ([rss([0, 2])], EINVAL, "rss.queue "),
    ([rss([0], key="ab" * 52)], ENOTSUP, "rss.key_len"),
    ([rss([0], function=2)], ENOTSUP, "rss.func"),
    ([rss([0], types=flows.RSS_SCTP)], ENOTSUP, "rss.types"),
    ([rss([0], level=1, types=flows.RSS_INNERMOST)], EINVAL, "rss.level"),
    ([rss([0], level=3)], ENOTSUP, "rss.level"),
]
BAD_ATTRIBUTES = [
    ({"group": 1000}, ENOTSUP, "attr.group"),
    ({"priority": 16}, ENOTSUP, "attr.priority"),
    ({"egress": True}, ENOTSUP, "attr.egress"),
    ({"transfer": True, "ingress": False}, ENOTSUP, "attr.transfer"),
    ({"ingress": False}, EINVAL, "attr.ingress"),
]


def test_refusals_name_the_field_and_leave_nothing_behind(agent):
    cable = Cable(agent, rx={"rx_queues": 2})
    for items, actions, attributes, code, words in [
            *((items, [DROP], {}, *why) for items, *why in BAD_PATTERNS),
            *((UDP, actions, {}, *why) for actions, *why in BAD_ACTIONS),
            *((UDP, [DROP], *entry) for entry in BAD_ATTRIBUTES)]:
        found, message = refusal(cable.receiver, items, *actions, **attributes)
        assert (found, words in message) == (code, True), f"{words}: {message}"
    cable.check([frame()], [frame()])


def test_last_that_spans_nothing_is_no_range(agent):
    cable = Cable(agent)
    create(cable.receiver, ["IPV4", item("UDP", src=(40000, -1, 0), dst=(40001, -1, 40001))], DROP)
    cable.check([frame()], [])


@pytest.mark.parametrize("first, second", [
    (UDP, [item("ETH", type=0x0800), item("IPV4", proto=17, src=("10.0.0.1", 0))]),
    ([*UDP, "VXLAN", "ETH"], ["IPV4", item("UDP", dst=4789)]),
    (["IPV6", "GRE"], [item("IPV6", proto=47)]),
])
def test_one_match_twice_in_a_priority_is_refused(agent, first, second):
    port = agent.open_port(0).bring_up(rx_queues=2)
    create(port, first, queue(0))
    assert refusal(port, second, queue(1))[0] == EEXIST
    create(port, second, queue(1), priority=1)


def test_full_priority_is_refused_at_once(shared_agent):
    port = shared_agent("--refuse", "devx").open_port(0)
    port.setup()
    reply = port.flow_create(pattern=[item("IPV4", dst="10.0.0.0")], actions=[DROP], copies=70000)
    assert (reply["created"], reply["refusal"]["errno"]) == (65536, ENOSPC)
    assert refusal(port, ["ETH"], rss([0]))[0] == ENOSPC
    create(port, ["ETH"], rss([0]), priority=1)


def test_without_devx_the_last_priority_is_shared_with_inner_rss(shared_agent):
    cable = Cable(shared_agent("--refuse", "devx"), rx={"rss": ["IP"]})
    port = cable.receiver

    def turn_on():
        port.rss_update(types=flows.RSS_IP | flows.RSS_INNERMOST)

    flow = create(port, ["ETH"], DROP, priority=3)
    with pytest.raises(DpdkError) as caught:
        turn_on()
    assert caught.value.errno == EBUSY
    port.flow_destroy(flow=flow)
    cable.check([frame()], [frame()])
    turn_on()
    code, message = refusal(port, ["ETH"], DROP, priority=3)
    assert code == ENOTSUP and "attr.priority" in message
