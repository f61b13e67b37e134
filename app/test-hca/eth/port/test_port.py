# SPDX-License-Identifier: BSD-3-Clause
"""A port's life: set-up in any order, default filters, the link, and leaving nothing behind."""

import json
import os

import pytest

from harness.agent import FULL_POOL, DpdkError
from harness.frames import BROADCAST, OTHER_MAC, frame, series
from harness.port import RX_CHECKSUMS, TX_OFFLOADS, Cable, Packet, data_of
from harness.process import wait_until

FRAMES = list(series(40))


def netdev(sim, agent, name):
    return json.loads(sim.join(agent.process, ["ip", "-json", "link", "show", name]).stdout)[0]


def test_device_info(shared_agent, model):
    info = shared_agent(model=model).open_port(0).info()
    assert info["driver"] == "net_hca"
    assert set(info["tx_offloads"]) >= {*TX_OFFLOADS, "MBUF_FAST_FREE"}
    assert set(info["rx_offloads"]) >= {*RX_CHECKSUMS, "SCATTER", "RSS_HASH"}
    assert info["hash_key_size"] == 40
    for limits in info["rx_descs"], info["tx_descs"]:
        assert (limits["min"], limits["max"]) == (64, 16384)


@pytest.mark.feature("Burst mode info")
def test_burst_mode_names_the_path(each_agent, path):
    expected = "AVX2" if path == "vector" and each_agent.host()["avx2"] else "Portable"
    modes = each_agent.open_port(0).bring_up().burst_modes()
    assert modes["rx"].startswith(expected) and modes["tx"].startswith(expected)


def test_eal_option_selects_the_portable_path(new_agent):
    agent = new_agent(eal_args=["--force-max-simd-bitwidth=64"])
    modes = agent.open_port(0).bring_up().burst_modes()
    assert modes["rx"].startswith("Portable") and modes["tx"].startswith("Portable")


@pytest.mark.mlx5_differs("leaks its Rx rings' mbufs under a narrow SIMD width")
def test_stop_returns_the_mbufs_of_the_portable_path(new_agent):
    agent = new_agent(eal_args=["--force-max-simd-bitwidth=64"])
    Cable(agent).check(FRAMES, FRAMES)
    agent.reset()


def test_address_and_index_are_the_netdev_s(agent, sim):
    for number in (0, 1):
        port, link = agent.open_port(number), netdev(sim, agent, f"hca{number}")
        assert (port.address(), port.info()["if_index"]) == (link["address"], link["ifindex"])


@pytest.mark.feature("Link status")
@pytest.mark.both_drivers
def test_link_follows_the_netdev(new_agent, sim):
    agent = new_agent()
    port = agent.open_port(0).bring_up()
    assert port.link()["up"] and port.link()["speed"] > 0
    for state in ("down", "up"):
        sim.join(agent.process, ["ip", "link", "set", "hca0", state])
        wait_until(lambda: port.link()["up"] == (state == "up"), f"link {state}")


@pytest.mark.parametrize("rx", [{}, {"rx_queues": 2, "rss": ["IP", "TCP", "UDP"]}],
                         ids=["plain", "rss"])
@pytest.mark.feature("Promiscuous mode")
@pytest.mark.both_drivers
def test_default_filters(agent, rx):
    cable = Cable(agent, rx={"promiscuous": False, **rx})
    port = cable.receiver
    wanted, others = [], []
    for stack in ("ipv4/udp", "ipv6/tcp", "ipv4/icmp", "vlan/ipv4/tcp"):
        wanted += [bytes(frame(stack, dst=dst)) for dst in (port.address(), BROADCAST)]
        others += [bytes(frame(stack, dst=dst)) for dst in (OTHER_MAC, "01:00:5e:01:02:03")]

    def arrivals():
        return sorted(data_of(cable.send(others + wanted)))

    assert arrivals() == sorted(wanted)
    port.promiscuous_enable()
    assert arrivals() == sorted(wanted + others)
    port.stop()
    port.start()
    assert arrivals() == sorted(wanted + others)
    port.promiscuous_disable()
    assert arrivals() == sorted(wanted)


@pytest.mark.both_drivers
def test_port_does_not_hear_itself(agent):
    cable = Cable(agent)
    broadcast = frame(dst=BROADCAST)
    cable.check([broadcast], [broadcast])
    assert cable.sender.drain() == []


@pytest.mark.both_drivers
def test_stop_and_start_again(cable):
    for count in (1, 40, 17, 33):
        cable.check(FRAMES[:count], FRAMES[:count])
        for port in cable.sender, cable.receiver:
            port.stop()
            port.start()
    cable.pump(FRAMES, FRAMES, rounds=20)


def test_stopped_port_receives_nothing(cable):
    cable.receiver.stop()
    assert cable.sender.tx_burst(FRAMES) == len(FRAMES)
    cable.agent.step()
    cable.receiver.start()
    assert cable.receiver.drain() == []
    cable.check(FRAMES, FRAMES)


@pytest.mark.parametrize("scatter", [False, True], ids=["plain", "scatter"])
def test_close_returns_the_mbufs_in_flight(each_agent, scatter):
    """Some wait to be sent, some to be completed, and some in the middle of an Rx session."""
    pool = each_agent.new_pool(room=512 if scatter else 2048)
    cable = Cable(each_agent, rx={"pool": pool, "rx_offloads": ["SCATTER"] if scatter else []})
    frames = series(40, 1000)
    assert cable.sender.tx_burst(frames) == 40
    each_agent.step()
    assert len(cable.receiver.rx_burst(12)) == 12
    assert cable.sender.tx_burst([Packet(data, cuts=[100]) for data in frames]) == 40
    for port in cable.sender, cable.receiver:
        port.stop()
        port.close()
        port.remove()
    assert [pool.audit(), each_agent.pool.audit()] == [FULL_POOL] * 2


def test_reconfigure_with_other_queues(each_agent):
    cable = Cable(each_agent)
    for queues, descs in [(4, 64), (1, 512), (3, 128), (2, 256)]:
        for port in cable.sender, cable.receiver:
            port.stop()
            port.bring_up(rx_queues=queues, tx_queues=queues, rx_descs=descs, tx_descs=descs,
                          rss=["IP", "UDP"])
        cable.pump(FRAMES, FRAMES, rounds=20, queue=queues - 1)


def test_queue_set_up_again_takes_the_new_pool(agent):
    old, new = agent.new_pool(size=511), agent.new_pool(size=511)
    cable = Cable(agent, rx={"pool": old})
    cable.receiver.stop()
    cable.receiver.rx_setup(queue=0, descs=128, pool=new.name)
    cable.receiver.start()
    assert (old.in_use(), new.in_use()) == (0, 128)
    cable.check(FRAMES, FRAMES)


def test_ports_with_queues_in_one_direction(each_agent):
    Cable(each_agent, tx={"rx_queues": 0}, rx={"tx_queues": 0}).check(FRAMES, FRAMES)


@pytest.mark.parametrize("steps", range(4), ids=["probed", "configured", "set up", "started"])
def test_remove_from_any_state(agent, steps):
    port = agent.open_port(0)
    for step in [lambda: port.configure(rx_queues=1, tx_queues=1), port.setup, port.start][:steps]:
        step()
    port.remove()
    assert agent.ports()["ports"] == {}
    assert agent.pool.audit() == FULL_POOL
    Cable(agent).check(FRAMES, FRAMES)


def test_whole_life_again_and_again_leaks_nothing(new_agent):
    agent = new_agent()
    pid = agent.host()["pid"]

    def live_once():
        Cable(agent, rx={"rx_queues": 2, "rss": ["IP"]}).check(FRAMES, FRAMES)
        agent.reset()
        return agent.heap_usage(socket=0), len(os.listdir(f"/proc/{pid}/fd"))

    first = live_once()
    assert [live_once() for _ in range(10)] == [first] * 10


def test_many_ports(shared_agent):
    agent = shared_agent("--ports", "6")
    ports = [agent.open_port(number).bring_up() for number in range(6)]
    for number, port in enumerate(ports):
        assert port.tx_burst(FRAMES[number:number + 3]) == 3
    for number, port in enumerate(ports):
        peer = number ^ 1
        assert [(mbuf.data, mbuf.port) for mbuf in port.drain()] == \
            [(data, port.number) for data in FRAMES[peer:peer + 3]]


@pytest.mark.parametrize("descs", [63, 16385])
def test_ring_size_out_of_range_is_refused(agent, descs):
    port = agent.open_port(0)
    for ring in "rx_descs", "tx_descs":
        with pytest.raises(DpdkError, match="Invalid argument"):
            port.setup(**{ring: descs})


def test_buffers_below_the_mtu_need_scatter(agent):
    with pytest.raises(DpdkError, match="Invalid argument"):
        agent.open_port(0).bring_up(pool=agent.new_pool(room=512))


def test_start_without_enough_mbufs_fails_and_can_be_retried(agent):
    small = agent.new_pool(size=100, cache=0)
    port = agent.open_port(1)
    with pytest.raises(DpdkError, match="Cannot allocate memory"):
        port.bring_up(pool=small)
    assert small.audit() == FULL_POOL
    port.bring_up()
    assert data_of(agent.open_port(0).bring_up().send_to(port, FRAMES)) == FRAMES


@pytest.mark.parametrize("services", ["ioctl", "td", "clock", "hw_counters",
                                      "ioctl,td,clock,hw_counters"])
def test_forwards_without_optional_services(new_agent, model, services):
    agent = new_agent(options=["--model", model, "--refuse", services])
    cable = Cable(agent, tx={"tx_queues": 2}, rx={"rx_queues": 2, "rss": ["IP", "UDP"]})
    for queue in (0, 1):
        cable.pump(FRAMES, FRAMES, rounds=10, queue=queue)
    assert cable.receiver.stats()["ipackets"] == 800
    assert cable.receiver.xstats()["rx_good_packets"] == 800
