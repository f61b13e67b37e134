# SPDX-License-Identifier: BSD-3-Clause
"""A port on a virtual function, which gets only the frames that it has asked the kernel for."""

import pytest

from harness.agent import DpdkError
from harness.frames import BROADCAST, OTHER_MAC, frame
from harness.netdev import Netdev
from harness.port import Cable

OWN = "02:ca:00:00:00:01"
EXTRA, GROUP, OTHER_GROUP = "02:11:22:33:44:55", "01:00:5e:01:02:03", "01:00:5e:04:05:06"
FRAMES = {mac: bytes(frame(dst=mac))
          for mac in (OWN, BROADCAST, EXTRA, OTHER_MAC, GROUP, OTHER_GROUP)}

pytestmark = pytest.mark.feature("SR-IOV")
both_drivers = pytest.mark.both_drivers


@pytest.fixture
def agent(new_agent):
    return new_agent(options=["--vf"])


@pytest.fixture
def cable(agent):
    return Cable(agent, rx={"promiscuous": False})


@pytest.fixture
def netdev(sim, agent):
    return Netdev(sim, agent.process, 1)


def check_also_receives(cable, *macs):
    cable.check(list(FRAMES.values()),
                [data for mac, data in FRAMES.items() if mac in (OWN, BROADCAST, *macs)])


def modes(netdev):
    return {"PROMISC", "ALLMULTI"} & set(netdev.show()["flags"])


@both_drivers
def test_forwards_on_each_model(new_agent, model):
    check_also_receives(Cable(new_agent(options=["--vf", "--model", model]),
                              rx={"promiscuous": False}))


@both_drivers
def test_extra_mac(cable):
    cable.receiver.mac_add(mac=EXTRA)
    check_also_receives(cable, EXTRA)
    cable.receiver.stop()
    cable.receiver.start()
    check_also_receives(cable, EXTRA)
    cable.receiver.mac_remove(mac=EXTRA)
    check_also_receives(cable)


@both_drivers
def test_multicast_list(cable):
    for groups in [GROUP], [GROUP, OTHER_GROUP], [OTHER_GROUP], []:
        cable.receiver.multicast_list(macs=groups)
        check_also_receives(cable, *groups)


@pytest.mark.mlx5_differs("net_mlx5 leaves removed addresses on the netdev")
def test_removed_addresses_leave_the_netdev(cable, netdev):
    port, before = cable.receiver, netdev.addresses()
    port.mac_add(mac=EXTRA)
    port.multicast_list(macs=[GROUP, OTHER_GROUP])
    assert netdev.addresses() == before | {EXTRA, GROUP, OTHER_GROUP}
    port.mac_remove(mac=EXTRA)
    port.multicast_list(macs=[OTHER_GROUP])
    assert netdev.addresses() == before | {OTHER_GROUP}


@both_drivers
def test_promiscuous_and_all_multicast(cable, netdev):
    port = cable.receiver
    port.promiscuous_enable()
    check_also_receives(cable, *FRAMES)
    port.promiscuous_disable()
    port.allmulticast(on=True)
    check_also_receives(cable, GROUP, OTHER_GROUP)
    assert modes(netdev) == {"ALLMULTI"}
    port.allmulticast(on=False)
    check_also_receives(cable)
    assert modes(netdev) == set()


@pytest.mark.mlx5_differs("net_mlx5 leaves the netdev promiscuous")
def test_close_takes_back_what_was_asked_for(agent, netdev):
    before = netdev.addresses()
    port = agent.open_port(1).bring_up(promiscuous=True)
    port.mac_add(mac=EXTRA)
    port.multicast_list(macs=[GROUP])
    port.allmulticast(on=True)
    agent.reset()
    assert (netdev.addresses(), modes(netdev)) == (before, set())


@both_drivers
def test_close_keeps_an_address_that_the_administrator_added(agent, netdev):
    netdev.run("bridge", "fdb", "add", EXTRA, "dev", netdev.name)
    agent.open_port(1).bring_up(promiscuous=False)
    agent.reset()
    assert EXTRA in netdev.addresses()


def test_close_keeps_the_administrator_s_settings_that_the_port_used_too(agent, netdev):
    netdev.set("promisc", "on", "allmulticast", "on")
    netdev.run("bridge", "fdb", "add", EXTRA, "dev", netdev.name)
    port = agent.open_port(1).bring_up(promiscuous=True)
    port.allmulticast(on=True)
    port.mac_add(mac=EXTRA)
    agent.reset()
    assert EXTRA in netdev.addresses() and modes(netdev) == {"PROMISC", "ALLMULTI"}


@both_drivers
def test_physical_function_asks_the_kernel_for_nothing(new_agent, sim):
    agent = new_agent()
    port, netdev = agent.open_port(1).bring_up(promiscuous=True), Netdev(sim, agent.process, 1)
    port.mac_add(mac=EXTRA)
    port.allmulticast(on=True)
    assert EXTRA not in netdev.addresses() and modes(netdev) == set()


@both_drivers
def test_no_module_and_no_setting_of_pause(agent):
    port = agent.open_port(0)
    for refused in (port.module, lambda: port.module_read(offset=0, length=1),
                    lambda: port.pause_set(rx=False, tx=False)):
        with pytest.raises(DpdkError, match="not supported"):
            refused()
    assert port.pause() == {"rx": True, "tx": True, "autoneg": False}
