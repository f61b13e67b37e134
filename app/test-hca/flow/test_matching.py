# SPDX-License-Identifier: BSD-3-Clause
"""Each rule takes exactly the packets that the reference matcher gives it."""

from errno import EINVAL, ENOSPC, ENOTSUP

import pytest
from scapy.layers.l2 import Dot1Q
from scapy.layers.vxlan import VXLAN

from harness.flows import COUNT, DROP, create, item, mark, pattern, queue, refusal
from harness.frames import ether, ipv4, payload, udp
from harness.port import Cable
from reference_matcher import CUSTOMER, SERVICE, fits, trials

EVERYWHERE = {"VXLAN", "odd tags", "fragments"}
# What each parser profile adds, from DPDK's guide to mlx5.
PROFILES = [{"GENEVE", "VXLAN_GPE", "IPV4", "IPV6"}, {"GENEVE", "MPLS"},
            {"VXLAN_GPE", "ICMP", "ICMP6"}, {"GTP"}]
UDP = ["ETH", "IPV4", "UDP"]


def with_profile(shared_agent, profile):
    return shared_agent(*["--parser-profile", str(profile)] * (profile != 0))


def compare(cable, cases, may_refuse=False, tpids=(CUSTOMER, SERVICE)):
    """Returns the kinds of item in the rules that were taken."""
    kinds, hits, misses = set(), 0, 0
    for wanted, packets in cases:
        items = [item(kind, **{name: field if field[2] else field[:2]
                               for name, field in fields.items()}) for kind, fields in wanted]
        reply = cable.receiver.flow_create(pattern=items, actions=[mark(7), queue(0)])
        if "refusal" in reply:
            assert may_refuse, (wanted, reply)
            continue
        frames = [packet.frame(serial) for serial, packet in enumerate(packets)]
        marked = [(mbuf.data, "FDIR_ID" in mbuf.flags) for mbuf in cable.send(frames)]
        assert [data for data, _ in marked] == frames, wanted
        for packet, (_, taken) in zip(packets, marked):
            assert taken == fits(wanted, packet, tpids), f"{wanted}\n{packet.headers}"
            hits, misses = hits + taken, misses + (not taken)
        cable.receiver.flow_destroy(flow=reply["flow"])
        kinds |= {kind for kind, _ in wanted}
    assert min(hits, misses) > (hits + misses) / 8
    return kinds


def profile_case(profile, *rows):
    return pytest.param(profile, {row.upper() for row in rows}, id=f"profile {profile}",
                        marks=pytest.mark.feature(*rows))


@pytest.mark.needs_devx
@pytest.mark.parametrize("profile, kinds", [
    profile_case(0, "geneve", "vxlan_gpe", "esp", "sctp", "gre_key", "nvgre", "ipv6_frag_ext"),
    profile_case(1, "mpls"), profile_case(2, "icmp", "icmp6"), profile_case(3, "gtp")])
def test_random_rules_match_as_the_reference_does(shared_agent, profile, kinds):
    cases = trials(profile, EVERYWHERE | PROFILES[profile] | {"vxlan ports"},
                   250 if profile == 0 else 120, 15)
    assert compare(Cable(with_profile(shared_agent, profile)), cases) >= kinds


@pytest.mark.parametrize("lacking, tpids", [("devx", (CUSTOMER, SERVICE)), ("ioctl", (CUSTOMER,))])
def test_older_kernel_matches_exactly_or_refuses(shared_agent, lacking, tpids):
    cable = Cable(shared_agent("--refuse", lacking))
    kinds = compare(cable, trials(4, EVERYWHERE, 80, 15), may_refuse=True, tpids=tpids)
    assert kinds >= {"VLAN", "TCP", "UDP", "GRE"}


def for_net_mlx5(wanted):
    """Leaves out what net_mlx5 takes without matching it as written.

    It ignores ranges in IPV4, has_vlan 0 and a GRE_KEY without a mask, takes a type in ETH for
    "untagged", and lets promiscuous mode beat a multicast destination. For GRE's protocol it takes
    that of the item behind MPLS.
    """
    def exact(kind, name, field):
        return not field[2] and (kind != "ETH" or name == "src") and \
            (name not in ("proto", "protocol") or field[1] in (0xff, 0xffff))

    items = [(kind, {name: field for name, field in fields.items() if exact(kind, name, field)})
             for kind, fields in wanted]
    kinds = [kind for kind, _ in items]
    if {"GRE", "MPLS"} <= set(kinds):
        del items[kinds.index("MPLS") + 1:]
    return [entry for entry in items if entry != ("GRE_KEY", {})]


@pytest.mark.parametrize("driver", ["mlx5"])
@pytest.mark.parametrize("profile", range(len(PROFILES)))
def test_net_mlx5_matches_as_the_reference_does(shared_agent, profile):
    cases = [(for_net_mlx5(wanted), packets)
             for wanted, packets in trials(profile, {"VXLAN"} | PROFILES[profile], 100, 10)]
    kinds = compare(Cable(with_profile(shared_agent, profile)), cases, may_refuse=True)
    # It takes VXLAN_GPE only with a device argument.
    assert kinds >= {"VLAN", "TCP", "UDP", "GRE"} | PROFILES[profile] - {"VXLAN_GPE"}


def taken(cable, frames):
    return ["FDIR_ID" in mbuf.flags for mbuf in cable.send(frames)]


@pytest.mark.parametrize("low, high", [(0, 65535), (1, 65534), (1024, 65535), (0, 1023), (7, 8)])
def test_range_holds_its_ends_and_nothing_beyond(agent, low, high):
    cable = Cable(agent)
    create(cable.receiver, ["IPV4", item("UDP", dst=(low, -1, high))], mark(7), queue(0))
    ports = {(end + step) % 65536 for end in (low, high, 32768) for step in (-1, 0, 1)}
    frames = [ether() / ipv4() / udp(dport=port) / payload(20) for port in ports]
    fragment = ether() / ipv4(proto=17, frag=9) / payload(40)
    assert taken(cable, [*frames, fragment]) == [low <= port <= high for port in ports] + [False]


@pytest.mark.parametrize("dst, actions", [("02:00:00:00:00:09", [COUNT]),
                                          ("01:00:5e:00:00:09", [])])
def test_any_tag_matches_where_only_verbs_can_carry_the_rule(shared_agent, dst, actions):
    cable = Cable(shared_agent("--refuse", "devx"))
    create(cable.receiver, [item("ETH", dst=dst), "VLAN"], *actions, mark(7), queue(0))
    heads = [ether(dst) / Dot1Q(vlan=3), ether(dst) / Dot1Q(vlan=0, id=1), ether(dst)]
    assert taken(cable, [head / ipv4() / payload(40) for head in heads]) == [True, True, False]


@pytest.mark.needs_devx
def test_vxlan_ports_last_as_long_as_their_rules(agent):
    cable = Cable(agent)

    def items(port, vni):
        return ["IPV4", item("UDP", dst=port), item("VXLAN", vni=vni)]

    def frames(*ports):
        return [ether() / ipv4() / udp(dport=port) / VXLAN(flags=8, vni=5) / ether() / payload(30)
                for port in ports]

    rules = [create(cable.receiver, items(port, vni), mark(7), queue(0))
             for port, vni in [(8472, 6), (8472, 5), (8473, 5), (8474, 5)]]
    reply = cable.receiver.flow_create(pattern=pattern(*items(8475, 5)), actions=[DROP])
    assert reply["refusal"]["errno"] == ENOSPC and "VXLAN port" in reply["refusal"]["message"]
    for flow in rules[0], rules[2]:
        cable.receiver.flow_destroy(flow=flow)
    create(cable.receiver, items(8475, 5), mark(7), queue(0))
    assert taken(cable, frames(8472, 8473, 8474, 8475)) == [True, False, True, True]
    cable.receiver.dev_reset()
    cable.receiver.bring_up()
    assert taken(cable, frames(8472, 8473, 8474, 8475)) == [True, False, True, True]


@pytest.mark.needs_devx
@pytest.mark.parametrize("profile, items, words", [
    (0, ["IPV4", item("ICMP", type=8)], "icmp.hdr.icmp_type needs the firmware's parser profile 2"),
    (0, ["IPV6", item("ICMP6", code=1)], "icmp6.code needs the firmware's parser profile 2"),
    (0, [*UDP, "GTP"], "GTP needs the firmware's parser profile 3"),
    (0, [*UDP, "MPLS"], "MPLS over UDP needs the firmware's parser profile 1"),
    (0, ["IPV4", "GRE", "MPLS"], "MPLS over GRE needs the firmware's parser profile 1"),
    (3, [*UDP, "GENEVE"], "GENEVE needs the firmware's parser profile 0 or 1"),
    (3, [*UDP, "VXLAN_GPE"], "VXLAN_GPE needs the firmware's parser profile 0 or 2"),
    (3, ["IPV4", "IPV6"], "IP in IP needs the firmware's parser profile 0"),
])
def test_refusal_names_the_parser_profile(shared_agent, profile, items, words):
    port = with_profile(shared_agent, profile).open_port(0)
    port.setup()
    code, message = refusal(port, items, DROP)
    assert code == ENOTSUP and words in message, message


@pytest.mark.parametrize("lacking, cases", [
    ("devx", [(["IPV4", item("ICMP", type=8)], "needs DevX and parser profile 2"),
              (["IPV4", item("UDP", dst=8472), "VXLAN"], "needs DevX")]),
    ("ioctl", [([item("ETH", has_vlan=(0, 1))], "verbs cannot match untagged"),
               ([item("ETH", type=SERVICE)], "verbs cannot match 0x88a8"),
               (["ETH", item("VLAN", type=0x0800)], "verbs cannot match vlan.hdr.eth_proto"),
               (["ETH", "VLAN", "VLAN"], "verbs cannot match a second VLAN"),
               ([item("IPV4", time_to_live=1)], "verbs cannot match ipv4.hdr.time_to_live"),
               (["IPV4", item("TCP", tcp_flags=2)], "verbs cannot match tcp.hdr.tcp_flags")]),
])
def test_refusal_names_what_the_kernel_lacks(shared_agent, lacking, cases):
    port = shared_agent("--refuse", lacking).open_port(0)
    port.setup()
    for items, words in cases:
        code, message = refusal(port, items, DROP)
        assert code == ENOTSUP and words in message, message


def test_items_that_cannot_be_exact_are_refused(agent):
    port = agent.open_port(0)
    port.setup()
    wide = (1, -1, 0xfffffffe)
    for items, code, words in [
            (["IPV4", item("UDP", dst=(20, -1, 10))], EINVAL, "udp.hdr.dst_port ends below"),
            ([item("IPV4", src=wide, dst=wide), item("TCP", dst=(1, -1, 6))], ENOTSUP, "4096"),
            (["ETH", item("VLAN", tci=(1, -1, 0x4001))], ENOTSUP, "lowest part"),
            ([item("ETH", type=(0x0800, -1, 0x0806))], ENOTSUP, "a rule for each value"),
            ([item("ETH", has_vlan=(0, 1)), "VLAN"], EINVAL, "contradicts"),
            (["ETH", item("VLAN", has_more_vlan=(0, 1)), "VLAN"], EINVAL, "contradicts"),
            (["ETH", "VLAN", "VLAN", "VLAN"], ENOTSUP, "two tags"),
            (["ETH", "VLAN", item("VLAN", type=CUSTOMER)], ENOTSUP, "two tags"),
            ([item("IPV4", fragment_offset=0)], ENOTSUP, "mask 0x3fff"),
            ([item("IPV4", fragment_offset=(0x2000, 0x3fff))], ENOTSUP, "spec 1 and last 0x3fff"),
            (["IPV6", item("IPV6_FRAG_EXT", frag_data=1)], ENOTSUP, "frag_data"),
            (["IPV6", "IPV6_FRAG_EXT", item("UDP", dst=53)], ENOTSUP, "only the protocol"),
            (["IPV4", item("SCTP", dst=2905)], ENOTSUP, "sctp.hdr.dst_port"),
            (["IPV4", item("UDP", dst=53), "GENEVE"], ENOTSUP, "dst_port is 6081"),
            (["IPV4", item("GRE", c_rsvd0_ver=(0, 0x2000)), "GRE_KEY"], EINVAL, "K bit"),
            (["IPV4", item("NVGRE", protocol=0x0800)], EINVAL, "nvgre.protocol")]:
        found, message = refusal(port, items, DROP)
        assert (found, words in message) == (code, True), f"{words}: {message}"
