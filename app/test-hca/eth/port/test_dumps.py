# SPDX-License-Identifier: BSD-3-Clause
"""Descriptor and private dumps say what is in the rings, through ethdev and through telemetry."""

import re

import pytest

from harness import trace
from harness.agent import DpdkError
from harness.frames import frame, offloaded, plain, series
from harness.port import Cable, Packet
from harness.telemetry import query


def pointers(text):
    return [int(length) for length in re.findall(r"(\d+) bytes at 0x\w+ key 0x\w+", text)]


def rx_states(text):
    return re.findall(r"^WQE (\d+): ([a-z ]+)", text, re.M)


def test_rx_dump_follows_the_ring(agent):
    cable = Cable(agent, rx={"rx_descs": 64, "pool": agent.new_pool(room=1600)})
    assert cable.sender.tx_burst(series(3)) == 3
    agent.step()
    text = cable.receiver.rx_dump(queue=0, offset=1, count=3)["text"]
    assert rx_states(text) == [("1", "has a packet"), ("2", "has a packet"), ("3", "posted")]
    assert pointers(text) == [1600] * 3
    assert len(cable.receiver.drain()) == 3
    assert rx_states(cable.receiver.rx_dump(queue=0, offset=60, count=1000)["text"]) == \
        [("63", "posted"), ("64", "empty"), ("65", "empty"), ("66", "empty")]


def test_rx_dump_of_a_striding_queue(agent):
    """Its WQEs have 16 strides, and the waiting packets lie on both sides of one's end."""
    cable = Cable(agent, rx={"rx_descs": 64}, rx_devargs="save_bus=1")
    cable.check(series(14), series(14))
    assert cable.sender.tx_burst(series(3)) == 3
    agent.step()
    text = cable.receiver.rx_dump(queue=0, offset=0, count=100)["text"]
    assert pointers(text) == [16 * 2048] * 4
    assert [state for _, state in rx_states(text)] == ["has a packet"] * 2 + ["posted"] * 2


def test_rx_dump_shows_every_buffer_of_a_scattering_wqe(agent):
    cable = Cable(agent, rx={"pool": agent.new_pool(room=512), "rx_offloads": ["SCATTER"]})
    assert cable.sender.tx_burst([plain(1400)]) == 1
    agent.step()
    text = cable.receiver.rx_dump(queue=0, offset=0, count=2)["text"]
    assert rx_states(text) == [("0", "has a packet"), ("1", "posted")]
    assert pointers(text) == [512, 640, 640, 640] * 2


@pytest.mark.both_modes
def test_tx_dump_agrees_with_what_the_adapter_then_executes(shared_agent, model):
    agent = shared_agent("--trace", model=model)
    port = Cable(agent).sender
    packets = [*series(5), Packet(plain(300), cuts=[100, 150]),
               offloaded(frame("ipv4/tcp", 2000), mss=700)]
    assert port.tx_burst(packets) == len(packets)
    text = port.tx_dump(queue=0, offset=0, count=100)["text"]
    agent.step()
    executed = trace.wqes(agent.log)
    dumped = re.findall(r"^WQE (\d+): ([^,]+), (\d+) units.*MSS (\d+), inline header (\d+)", text,
                        re.M)
    assert [(int(index), opcode, int(units), int(mss), int(header))
            for index, opcode, units, mss, header in dumped] == \
        [(wqe.index, wqe.opcode, wqe.ds, wqe.mss, wqe.inline_header) for wqe in executed]
    inline = [*re.findall(r"(\d+) bytes inline", text), *(wqe[-1] for wqe in dumped)]
    assert sum(pointers(text)) + sum(map(int, inline)) == 5 * 64 + 300 + 2000
    last = port.tx_dump(queue=0, offset=len(dumped) - 1, count=1)["text"]
    assert last == text[text.rindex("WQE"):]


@pytest.mark.parametrize("dump", ["rx_dump", "tx_dump"])
@pytest.mark.parametrize("queue, offset", [(1, 0), (2, 0), (0, 256)],
                         ids=["not set up", "no such queue", "past the ring"])
def test_dump_of_nothing_is_refused(agent, dump, queue, offset):
    port = agent.open_port(0)
    port.configure(rx_queues=2, tx_queues=2)
    port.rx_setup(queue=0, descs=256, pool=agent.pool.name)
    port.tx_setup(queue=0, descs=256)
    with pytest.raises(DpdkError, match="Invalid argument"):
        getattr(port, dump)(queue=queue, offset=offset, count=1)


def test_private_dump_works_in_every_state(agent):
    port = agent.open_port(1)
    assert "mlx5_1" in port.private_dump()["text"]
    for step, states in [(lambda: port.configure(rx_queues=1, tx_queues=1), []),
                         (port.setup, ["stopped"] * 2), (port.start, ["running"] * 2),
                         (lambda: port.tx_stop(queue=0), ["running", "stopped"])]:
        step()
        assert re.findall(r"^[rt]x_q0: state='(\w+)'", port.private_dump()["text"], re.M) == states


def having(settings, **expected):
    return {name: settings[name] for name in expected} == expected


def test_telemetry_gives_each_queue_s_choices(new_agent, model):
    agent = new_agent(options=["--model", model], telemetry=True)
    port = agent.open_port(0)
    port.setup(rx_queues=2, rx_descs=100, tx_descs=500)
    small = agent.new_pool(room=512)
    port.rx_setup(queue=1, descs=512, pool=small.name, offloads=["SCATTER", "VLAN_STRIP"],
                  deferred=True)
    port.start()
    queues = query(agent, "/hca/queues,0")
    assert list(queues) == ["rx_q0", "rx_q1", "tx_q0"]
    assert having(queues["rx_q0"], state="running", pool=agent.pool.name, descriptors=128,
                  buffers_per_packet=1, buffer_size=2048, vlan_strip=0, compress=1,
                  burst_mode=port.burst_modes()["rx"])
    assert having(queues["rx_q1"], state="stopped", pool=small.name, descriptors=512,
                  buffers_per_packet=4, buffer_size=512, vlan_strip=1)
    assert having(queues["tx_q0"], descriptors=512, rate_mbps=0, max_frame=1518,
                  empw=model == "cx5", inline_min=0 if model == "cx5" else 18)
    if model == "cx5":
        port.rate_limit(queue=0, mbps=250)
        assert query(agent, "/hca/queues,0")["tx_q0"]["rate_mbps"] == 250


def test_telemetry_lists_many_queues_in_pages(new_agent):
    agent = new_agent(telemetry=True)
    agent.open_port(0).setup(rx_queues=70, tx_queues=30, rx_descs=64, tx_descs=64)
    assert [*query(agent, "/hca/queues,0"), *query(agent, "/hca/queues,0,64")] == \
        [f"{way}_q{queue}" for way, count in (("rx", 70), ("tx", 30)) for queue in range(count)]


def test_telemetry_gives_the_dumps_and_refuses_bad_requests(new_agent):
    agent = new_agent(telemetry=True)
    port = Cable(agent).sender
    agent.probe(devargs="net_null0")
    assert port.tx_burst([Packet(data, cuts=[30]) for data in series(12)]) == 12
    for way, dump in ("rx", port.rx_dump), ("tx", port.tx_dump):
        for arguments, offset, count in ("", 0, 8), (",3", 3, 8), (",2,1", 2, 1):
            lines = dump(queue=0, offset=offset, count=count)["text"].splitlines()
            assert query(agent, f"/hca/{way}_descriptors,0,0{arguments}") == lines != []
    assert "rx_q0: state='running'" in str(query(agent, "/ethdev/dump_priv,0"))

    for command in "queues", "rx_descriptors", "tx_descriptors":
        for arguments in "", ",", ",x", ",2", ",31", ",32", ",65536", ",-1", ",0,", ",0,0,0,1,1":
            assert query(agent, f"/hca/{command}{arguments}") is None, (command, arguments)
    assert query(agent, "/hca/rx_descriptors,0,1") is None
