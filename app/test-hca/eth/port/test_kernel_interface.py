# SPDX-License-Identifier: BSD-3-Clause
"""The netdev is left as it was found, and an administrator may change it under a port."""

import pytest

from harness.agent import DpdkError
from harness.faults import step_until
from harness.frames import plain, series, tagged
from harness.netdev import Netdev
from harness.port import Cable

JUMBO_SENDER = {"mtu": 9000, "rx_queues": 0}
GOOD = [*series(20), plain(1514), tagged(plain(1514), 7)]


def settings(netdev):
    link, pause = netdev.show(), netdev.ethtool("-a")
    return {"mtu": link["mtu"], "up": "UP" in link["flags"], "pause": (pause["RX"], pause["TX"])}


def change_everything(port, mtu):
    port.bring_up(mtu=mtu, rx_offloads=["SCATTER"])
    pause = port.pause()
    port.pause_set(rx=not pause["rx"], tx=pause["tx"])
    port.pause_set(rx=not pause["rx"], tx=not pause["tx"])


@pytest.mark.parametrize("ending, mtu", [("close", 1400), ("remove", 9000), ("reset", 9000),
                                         ("die", 9000)])
def test_settings_are_put_back(new_agent, sim, ending, mtu):
    agent = new_agent()
    netdev = Netdev(sim, agent.process, 0)
    netdev.set("mtu", 4000, "down")
    found = settings(netdev)
    port = agent.open_port(0)
    change_everything(port, mtu)
    assert all(value != found[name] for name, value in settings(netdev).items())
    if ending == "die":
        agent.fault(spec="die,port=0")
        step_until(agent, lambda: port.is_removed()["removed"], "the failure")
    port.stop()
    if ending == "reset":
        port.dev_reset()
    if ending == "remove":
        port.remove()
    else:
        port.close()
    assert settings(netdev) == found


def test_an_administrator_s_later_settings_stay(new_agent, sim):
    agent = new_agent()
    netdev, port = Netdev(sim, agent.process, 0), agent.open_port(0)
    change_everything(port, 9000)
    netdev.set("mtu", 3000, "down")
    netdev.run("ethtool", "-A", netdev.name, "rx", "on", "tx", "off")
    port.stop()
    port.close()
    assert settings(netdev) == {"mtu": 3000, "up": False, "pause": ("on", "off")}


def test_a_link_that_the_application_took_down_comes_back(new_agent, sim):
    agent = new_agent()
    netdev = Netdev(sim, agent.process, 0)
    netdev.set("up")
    port = agent.open_port(0)
    port.link_set(up=False)
    port.close()
    assert settings(netdev)["up"]


def test_a_refused_configure_leaves_the_mtu(new_agent, sim):
    agent = new_agent()
    port = agent.open_port(0)
    agent.fault(spec="command")
    with pytest.raises(DpdkError):
        port.configure(rx_queues=1, tx_queues=1, mtu=9000, rx_interrupts=True)
    assert Netdev(sim, agent.process, 0).show()["mtu"] == port.mtu()["mtu"] == 1500


@pytest.mark.parametrize("devargs, offloads", [("", []), ("compress=0", []), ("save_bus=1", []),
                                               ("", ["SCATTER"])], ids=str)
def test_default_configure_keeps_a_larger_mtu_and_enforces_its_own(new_agent, sim, devargs,
                                                                   offloads):
    agent = new_agent()
    netdev = Netdev(sim, agent.process, 1)
    netdev.set("mtu", 9000)
    pool = agent.new_pool(room=1024 if offloads else 2048)
    cable = Cable(agent, tx=JUMBO_SENDER, rx={"rx_offloads": offloads, "pool": pool},
                  rx_devargs=devargs)
    port = cable.receiver
    assert (netdev.show()["mtu"], port.mtu()["mtu"]) == (9000, 1500)
    cable.pump(GOOD, GOOD, rounds=30, rx_bursts=[32, 5])
    too_long = [plain(1519), plain(1900), plain(9014)]
    cable.pump([*GOOD[:9], *too_long, *GOOD[9:]], GOOD, rounds=30, rx_bursts=[32, 5])
    stats = port.stats()
    assert (stats["ipackets"], stats["ierrors"]) == (60 * len(GOOD), 30 * len(too_long))
    port.mtu_set(mtu=1900)
    cable.check(too_long, too_long[:2])
    agent.reset()
    assert netdev.show()["mtu"] == 9000


@pytest.mark.parametrize("mtu, offloads, arrive", [(9000, [], 3), (9000, ["SCATTER"], 4),
                                                   (1280, [], 1)], ids=str)
def test_restart_after_an_administrator_sets_the_mtu(new_agent, sim, mtu, offloads, arrive):
    agent = new_agent()
    cable = Cable(agent, tx=JUMBO_SENDER, rx={"rx_offloads": offloads})
    port, frames = cable.receiver, [plain(length) for length in (1294, 1514, 2000, 9014)]
    Netdev(sim, agent.process, 1).set("mtu", mtu)
    step_until(agent, lambda: port.mtu()["mtu"] == mtu, "the new MTU")
    cable.check(frames, frames[:min(arrive, 3)])
    port.stop()
    port.start()
    port.stats_reset()
    cable.check(frames, frames[:arrive])
    assert port.stats()["ierrors"] == len(frames) - arrive
