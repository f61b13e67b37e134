# SPDX-License-Identifier: BSD-3-Clause
"""What a port takes from its netdev: MTU, address, link, events, pause and the module."""

import pytest

from harness.agent import DpdkError
from harness.faults import step_until
from harness.frames import frame, plain, series, tagged
from harness.netdev import Netdev
from harness.port import Cable, data_of

MAX_MTU = 9978
NEW_MAC = "02:11:22:33:44:55"
FRAMES = series(8)
SFF_8636 = 3

feature = pytest.mark.feature
both_drivers = pytest.mark.both_drivers


@pytest.fixture
def netdev(sim):
    return lambda agent, number=0: Netdev(sim, agent.process, number)


@feature("MTU update")
@both_drivers
def test_reported_mtu_limits_are_the_true_ones(new_agent, netdev):
    agent = new_agent()
    port, link = agent.open_port(0), netdev(agent).show()
    assert port.mtu() == {"mtu": 1500, "min": link["min_mtu"], "max": MAX_MTU}


@feature("MTU update")
@both_drivers
def test_mtu_reaches_the_kernel_within_its_limits(new_agent, netdev):
    agent = new_agent()
    port = agent.open_port(0)
    port.configure(rx_queues=1, tx_queues=1)
    for mtu, beyond in (68, 67), (MAX_MTU, MAX_MTU + 1):
        port.mtu_set(mtu=mtu)
        with pytest.raises(DpdkError, match="Invalid argument"):
            port.mtu_set(mtu=beyond)
        assert port.mtu()["mtu"] == netdev(agent).show()["mtu"] == mtu


@feature("MTU update")
@both_drivers
def test_mtu_of_the_netdev_is_reported_after_probing(new_agent, netdev):
    agent = new_agent()
    netdev(agent).set("mtu", 9000)
    assert agent.open_port(0).mtu()["mtu"] == 9000


@feature("MTU update")
@both_drivers
@pytest.mark.parametrize("room", [2048, 10240], ids=["scattered", "whole"])
def test_jumbo_frames_with_the_mtu_given_to_configure(new_agent, netdev, room):
    agent = new_agent()
    pool = agent.new_pool(size=2047, room=room)
    cable = Cable(agent, tx={"mtu": MAX_MTU, "rx_queues": 0},
                  rx={"mtu": MAX_MTU, "pool": pool,
                      "rx_offloads": ["SCATTER"] if room < MAX_MTU else []})
    frames = [plain(60), plain(1519), plain(9014), plain(MAX_MTU + 14),
              tagged(plain(MAX_MTU + 14), 7)]
    cable.check(frames, frames)
    assert netdev(agent, 1).show()["mtu"] == MAX_MTU


@feature("MTU update")
@both_drivers
def test_mtu_of_a_running_port_bounds_what_it_receives(new_agent):
    cable = Cable(new_agent(), tx={"mtu": 2000})
    frames = [plain(length) for length in (1014, 1019, 1514, 1519, 2014)]
    for mtu, count in (1000, 1), (2000, 5), (1500, 3):
        cable.receiver.mtu_set(mtu=mtu)
        cable.check(frames, frames[:count])


@pytest.mark.mlx5_differs("net_mlx5 accepts an MTU that its running queues cannot receive")
def test_mtu_beyond_a_running_queue_s_buffers_is_refused(new_agent, netdev):
    agent = new_agent()
    cable = Cable(agent)
    with pytest.raises(DpdkError, match="Invalid argument"):
        cable.receiver.mtu_set(mtu=9000)
    assert cable.receiver.mtu()["mtu"] == netdev(agent, 1).show()["mtu"] == 1500
    cable.check(FRAMES, FRAMES)


@feature("Unicast MAC filter")
@both_drivers
@pytest.mark.parametrize("options", [[], ["--vf"]], ids=["pf", "vf"])
def test_default_mac_replaces_the_old_one(new_agent, options):
    cable = Cable(new_agent(options=options), rx={"promiscuous": False})
    port = cable.receiver
    old, new = frame(dst=port.address()), frame(dst=NEW_MAC)
    cable.check([old, new], [old])
    port.mac_set(mac=NEW_MAC)
    assert port.address() == NEW_MAC
    cable.check([old, new], [new])
    port.stop()
    port.start()
    cable.check([old, new], [new])


@feature("Link status")
@both_drivers
def test_link_down_and_up(new_agent, netdev):
    agent = new_agent()
    cable = Cable(agent)
    for up in (False, True):
        cable.sender.link_set(up=up)
        assert ("UP" in netdev(agent).show()["flags"]) == up
        for port in cable.sender, cable.receiver:
            step_until(agent, lambda: port.link()["up"] == up, "the link")
        cable.check(FRAMES, FRAMES if up else [])


@feature("Link status", "Speed capabilities")
@both_drivers
def test_speed(agent):
    port = agent.open_port(0).bring_up()
    assert port.link_wait() == {"up": True, "speed": 100000, "full_duplex": True, "autoneg": True}
    known = [10, 100, 1000, 2500, 5000, 10000, 20000, 25000, 40000, 50000, 56000, 100000, 200000]
    assert port.speeds(among=known)["speeds"] == [1000, 10000, 25000, 40000, 50000, 100000]


@feature("Link status")
@pytest.mark.mlx5_differs("net_mlx5 asks the kernel, which may wait for its RTNL lock")
def test_reading_the_link_without_waiting_makes_no_system_call(new_agent, tmp_path):
    log = tmp_path / "calls"
    agent = new_agent(wrapper=["strace", "-o", log, "-E", "ASAN_OPTIONS=detect_leaks=0"])
    port = agent.open_port(0).bring_up()
    assert [port.link()["up"] for _ in range(3)] == [True] * 3
    port.info()
    calls = log.read_text().splitlines()
    request = max(i for i, call in enumerate(calls) if call.startswith('read(0, "link '))
    assert calls[request + 1].startswith("write(")


@feature("Link status event")
@both_drivers
@pytest.mark.parametrize("end", [0, 1], ids=["near", "far"])
def test_link_events(new_agent, netdev, end):
    agent = new_agent()
    port = agent.open_port(0).bring_up(events=True)
    port.events_watch()
    for count in (1, 2):
        for state in ("down", "up"):
            netdev(agent, end).set(state)
            step_until(agent, lambda: port.events()[state] >= count, f"the link to go {state}")
            assert port.link()["up"] == (state == "up")
    assert port.events() == {"up": 2, "down": 2, "removal": 0}


@feature("Removal event")
@both_drivers
def test_removal_event_and_closing_afterwards(new_agent, netdev):
    agent = new_agent(options=["--ports", "4"])
    cable = Cable(agent, tx={"events": True}, rx={"events": True})
    others = [agent.open_port(number).bring_up() for number in (2, 3)]
    for port in cable.sender, cable.receiver:
        port.events_watch()
    cable.check(FRAMES, FRAMES)
    assert cable.sender.tx_burst(FRAMES) == len(FRAMES)
    assert not cable.sender.is_removed()["removed"]

    netdev(agent).control("unplug")
    step_until(agent, lambda: cable.sender.events()["removal"], "the removal event")
    step_until(agent, lambda: cable.receiver.events()["down"], "the far end's link event")
    assert cable.sender.is_removed()["removed"]
    assert cable.sender.rx_burst() == cable.receiver.drain() == []
    assert data_of(others[0].send_to(others[1], FRAMES)) == list(FRAMES)
    assert [port.events()["removal"] for port in (cable.sender, cable.receiver)] == [1, 0]
    agent.reset()


@feature("Flow control")
@both_drivers
def test_flow_control_is_the_netdev_s(new_agent, netdev):
    agent = new_agent()
    port = agent.open_port(0)
    for rx, tx in (False, False), (True, False), (True, True), (False, True):
        port.pause_set(rx=rx, tx=tx)
        kernel = netdev(agent).ethtool("-a")
        assert (kernel["RX"] == "on", kernel["TX"] == "on") == (rx, tx)
        assert port.pause() == {"rx": rx, "tx": tx, "autoneg": False}
    with pytest.raises(DpdkError, match="Invalid argument"):
        port.pause_set(rx=True, tx=True, autoneg=True)


@feature("FW version")
@both_drivers
def test_firmware_version(shared_agent, netdev, model):
    agent = shared_agent(model=model)
    port, version = agent.open_port(0), netdev(agent).ethtool("-i")["firmware-version"].split()[0]
    assert port.firmware(size=len(version) + 1) == {"version": version}
    for size in 0, len(version):
        assert port.firmware(size=size) == {"needs": len(version) + 1}


@feature("Module EEPROM dump")
@both_drivers
def test_module_eeprom(agent, netdev):
    port = agent.open_port(1)
    dump = netdev(agent).run("ethtool", "-m", "hca1", "hex", "on").stdout
    eeprom = bytes.fromhex("".join(line.partition(":")[2] for line in dump.splitlines()))
    assert port.module() == {"type": SFF_8636, "length": len(eeprom)}
    for offset, length in (0, len(eeprom)), (148, 16), (len(eeprom) - 1, 1):
        assert port.module_read(offset=offset, length=length)["data"] == \
            eeprom[offset:offset + length].hex()
    with pytest.raises(DpdkError, match="Invalid argument"):
        port.module_read(offset=len(eeprom) - 1, length=2)
