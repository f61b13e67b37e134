# SPDX-License-Identifier: BSD-3-Clause
"""Which frames a port takes: addresses, modes and the VLAN filter."""

import errno
import itertools

import pytest

from harness.agent import DpdkError
from harness.frames import BROADCAST, OTHER_MAC, frame, tagged
from harness.port import Cable, data_of

EXTRA, GROUP, OTHER_GROUP = "02:00:00:00:bb:01", "01:00:5e:00:00:05", "01:00:5e:00:00:06"
BODIES = [bytes(frame(stack, 80))[6:] for stack in ("ipv4/udp", "ipv6/tcp", "ipv4/icmp")]
FILTERED = {"rx_offloads": ["VLAN_FILTER"]}


def frames_to(address):
    """Each kind of packet has a rule of its own."""
    return [bytes.fromhex(address.replace(":", "")) + body for body in BODIES]


def closed_cable(agent, **rx):
    return Cable(agent, rx={"promiscuous": False, "rx_queues": 2,
                            "rss": ["IP", "TCP", "UDP"], **rx})


def passing(cable, probes):
    """The keys of `probes` whose frames arrive. Each arrives once, or none of them does."""
    arrived = data_of(cable.send([data for frames in probes.values() for data in frames]))
    found = {key for key, frames in probes.items() if frames[0] in arrived}
    assert sorted(arrived) == sorted(data for key in found for data in probes[key])
    return found


def taken(cable, *addresses):
    addresses = addresses or (OTHER_MAC, EXTRA, GROUP, OTHER_GROUP)
    return passing(cable, {address: frames_to(address) for address in addresses})


def vlans_taken(cable, address, ids):
    """None stands for untagged."""
    return passing(cable, {vlan: [data if vlan is None else tagged(data, 0xb000 | vlan)
                                  for data in frames_to(address)] for vlan in ids})


def fails_with(code, call, **arguments):
    with pytest.raises(DpdkError) as caught:
        call(**arguments)
    assert caught.value.errno == code


@pytest.mark.both_drivers
@pytest.mark.feature("Unicast MAC filter")
def test_unicast_addresses_come_and_go(agent):
    cable = closed_cable(agent)
    port = cable.receiver
    assert taken(cable, port.address(), BROADCAST, EXTRA) == {port.address(), BROADCAST}
    port.mac_add(mac=EXTRA)
    assert taken(cable) == {EXTRA}
    port.mac_remove(mac=EXTRA)
    assert taken(cable, port.address(), EXTRA) == {port.address()}


@pytest.mark.both_drivers
def test_default_address_replaces_the_old_one(agent):
    cable = closed_cable(agent)
    old = cable.receiver.address()
    cable.receiver.mac_set(mac=EXTRA)
    assert cable.receiver.address() == EXTRA
    assert taken(cable, old, EXTRA) == {EXTRA}


def test_address_table_fills_up(agent):
    cable = closed_cable(agent)
    addresses = [f"02:00:00:00:cc:{index:02x}" for index in range(128)]
    for address in addresses[:-1]:
        cable.receiver.mac_add(mac=address)
    fails_with(errno.ENOSPC, cable.receiver.mac_add, mac=addresses[-1])
    assert taken(cable, *addresses) == set(addresses[:-1])


@pytest.mark.both_drivers
@pytest.mark.feature("Multicast MAC filter")
def test_multicast_list_replaces_the_last(agent):
    cable = closed_cable(agent)
    for groups in ([GROUP], [GROUP, OTHER_GROUP], [OTHER_GROUP], []):
        cable.receiver.multicast_list(macs=groups)
        assert taken(cable) == set(groups)


@pytest.mark.mlx5_differs("it takes every IPv6 group")
def test_ipv6_groups_are_filtered_too(agent):
    cable = closed_cable(agent)
    cable.receiver.multicast_list(macs=["33:33:00:00:00:01"])
    assert taken(cable, "33:33:00:00:00:01", "33:33:00:00:00:02") == {"33:33:00:00:00:01"}


def test_address_given_twice_arrives_once_and_stays_while_either_holds(agent):
    cable = closed_cable(agent)
    cable.receiver.mac_add(mac=GROUP)
    cable.receiver.multicast_list(macs=[GROUP, GROUP, BROADCAST])
    assert taken(cable, GROUP, BROADCAST) == {GROUP, BROADCAST}
    cable.receiver.multicast_list(macs=[])
    assert taken(cable, GROUP, BROADCAST) == {GROUP, BROADCAST}


def test_bad_multicast_list_changes_nothing(agent):
    cable = closed_cable(agent)
    groups = [f"01:00:5e:00:01:{index:02x}" for index in range(129)]
    cable.receiver.multicast_list(macs=groups[:-1])
    fails_with(errno.ENOSPC, cable.receiver.multicast_list, macs=groups)
    fails_with(errno.EINVAL, cable.receiver.multicast_list, macs=[GROUP, EXTRA])
    assert taken(cable, *groups, GROUP, EXTRA) == set(groups[:-1])


@pytest.mark.both_drivers
@pytest.mark.feature("Allmulticast mode", "Promiscuous mode")
def test_every_change_of_modes(agent):
    cable = closed_cable(agent)
    port = cable.receiver
    port.multicast_list(macs=[GROUP])
    modes = list(itertools.product([False, True], repeat=2))
    for promiscuous, all_multicast in itertools.chain(*itertools.permutations(modes, 2)):
        port.allmulticast(on=all_multicast)
        (port.promiscuous_enable if promiscuous else port.promiscuous_disable)()
        expected = {BROADCAST, GROUP}
        expected |= {OTHER_GROUP} if all_multicast or promiscuous else set()
        expected |= {OTHER_MAC} if promiscuous else set()
        assert taken(cable, BROADCAST, GROUP, OTHER_GROUP, OTHER_MAC) == expected


@pytest.mark.both_drivers
def test_filters_survive_a_restart_and_change_while_stopped(agent):
    cable = closed_cable(agent)
    port = cable.receiver
    port.mac_add(mac=EXTRA)
    port.stop()
    port.multicast_list(macs=[GROUP])
    port.bring_up(promiscuous=False, rx_queues=3)
    assert taken(cable) == {EXTRA, GROUP}


@pytest.mark.both_drivers
@pytest.mark.feature("VLAN filter")
def test_vlan_filter_applies_to_every_address(agent):
    cable = closed_cable(agent, **FILTERED)
    port = cable.receiver
    port.vlan_allow(ids=[7, 100])
    port.multicast_list(macs=[GROUP])
    for address in (port.address(), BROADCAST, GROUP):
        assert vlans_taken(cable, address, [6, 7, 8, 100]) == {7, 100}
    assert vlans_taken(cable, OTHER_MAC, [7]) == set()
    port.vlan_allow(ids=[7], on=False)
    assert vlans_taken(cable, BROADCAST, [7, 100]) == {100}
    port.promiscuous_enable()
    assert vlans_taken(cable, BROADCAST, [7, 100]) == {7, 100}


@pytest.mark.mlx5_differs("it drops untagged frames once an id is allowed")
def test_untagged_and_priority_tagged_frames_pass(agent):
    cable = closed_cable(agent, **FILTERED)
    cable.receiver.vlan_allow(ids=[7])
    assert vlans_taken(cable, BROADCAST, [None, 0, 1, 7]) == {None, 0, 7}


@pytest.mark.mlx5_differs("it takes every VLAN until an id is allowed")
def test_empty_vlan_filter_takes_no_vlan(agent):
    assert vlans_taken(closed_cable(agent, **FILTERED), BROADCAST, [1, 7, 4095]) == set()


@pytest.mark.mlx5_differs("it lets all-multicast frames past the VLAN filter")
def test_vlan_filter_applies_to_all_multicast(agent):
    cable = closed_cable(agent, **FILTERED)
    cable.receiver.vlan_allow(ids=[7])
    cable.receiver.allmulticast(on=True)
    assert vlans_taken(cable, GROUP, [7, 8]) == {7}


def test_vlan_filter_is_exact_for_every_id(agent):
    cable = closed_cable(agent, **FILTERED)
    allowed = [1, 2, 63, 64, 1000, 2047, 2048, 2050, 4095]
    cable.receiver.vlan_allow(ids=allowed)
    data = frames_to(BROADCAST)[0]
    frames = [data[:12] + (0x81000000 | vlan).to_bytes(4, "big") + data[12:]
              for vlan in range(4096)]
    cable.check(frames, [frames[vlan] for vlan in [0, *allowed]])


def test_vlan_filter_turns_on_and_off_on_a_running_port(agent):
    cable = closed_cable(agent)
    cable.receiver.vlan_filter(on=True)
    cable.receiver.vlan_allow(ids=[7])
    for on, expected in ((False, {7, 8}), (True, {7})):
        cable.receiver.vlan_filter(on=on)
        assert vlans_taken(cable, BROADCAST, [7, 8]) == expected


def test_vlan_filter_that_needs_too_many_rules_is_refused(shared_agent):
    cable = closed_cable(shared_agent("--refuse", "devx"), rss=[], **FILTERED)
    port = cable.receiver
    port.stop()
    # Each of these ids takes five rules for each address.
    port.vlan_allow(ids=list(range(32, 4096, 32)))
    fails_with(errno.ENOSPC, port.multicast_list,
               macs=[f"01:00:5e:00:01:{index:02x}" for index in range(128)])
    port.start()
    assert vlans_taken(cable, BROADCAST, [32, 33]) == {32}
    assert taken(cable, "01:00:5e:00:01:00") == set()
