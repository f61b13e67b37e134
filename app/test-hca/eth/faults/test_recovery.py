# SPDX-License-Identifier: BSD-3-Clause
"""Error completions, stalls and empty pools, alone and together: the queue always goes on.

The fixtures' audit of the pools shows that every mbuf comes back exactly once.
"""

import re
import time

import pytest

from harness.faults import Ledger, inject
from harness.frames import SPREAD, frame, offloaded, segmented, series, spread
from harness.port import Cable, Packet, data_of
from harness.process import wait_until

pytestmark = pytest.mark.both_modes

# The numbers are rdma-core's MLX5_CQE_SYNDROME_*, each with a word from its name.
SYNDROMES = {0x01: "length", 0x02: "operation", 0x04: "protection", 0x05: "flush", 0x06: "bind",
             0x10: "response", 0x11: "access", 0x12: "invalid", 0x13: "access", 0x14: "operation",
             0x15: "retr", 0x16: "retr", 0x22: "abort"}
LENGTH, PROTECTION, FLUSHED = 0x01, 0x04, 0x05
RX_SHAPES = {"compressed": {}, "uncompressed": {"rx_devargs": "compress=0"},
             "scattered": {"rx": {"rx_offloads": ["SCATTER"]}}}


def books(cable, **options):
    return Ledger(cable.sender, cable.receiver, **options)


def fail(agent, direction, syndrome=PROTECTION, **keys):
    inject(agent, f"{direction}-error", port=int(direction == "rx"), syndrome=syndrome, **keys)


def log_since(agent, mark):
    return agent.process.stderr[mark:]


@pytest.fixture(params=RX_SHAPES)
def receiving(request, shared_agent, path):
    """The books of a cable whose receiver has a small pool of its own, which is `pool`."""
    agent = shared_agent(path=path)
    options = RX_SHAPES[request.param]
    scattered = "rx" in options
    pool = agent.new_pool(size=511, cache=0, room=512 if scattered else 2048)
    cable = Cable(agent, **{**options, "rx": {**options.get("rx", {}), "pool": pool}})
    ledger = books(cable, length=700 if scattered else 100)
    ledger.pool = pool
    return ledger


@pytest.mark.parametrize("syndrome", SYNDROMES, ids=hex)
def test_tx_queue_recovers_and_names_the_error(agent, syndrome):
    ledger = books(Cable(agent), length=300)
    mark = len(agent.process.stderr)
    ledger.check_lossless(1)
    fail(agent, "tx", syndrome)
    ledger.run_until_recovered("tx")
    ledger.check_lossless()
    assert ledger.check_balance() == ledger.sender.xstats()["tx_completion_errors"] > 0
    # The flushes that follow the error must not hide it.
    [line] = re.findall(r"Tx queue 0: .*", log_since(agent, mark))
    assert re.search(rf"{SYNDROMES[syndrome]}.*syndrome {syndrome:#04x}.* WQE .*key", line, re.I)


@pytest.mark.parametrize("syndrome", sorted(set(SYNDROMES) - {LENGTH, FLUSHED}), ids=hex)
def test_rx_queue_recovers_and_names_the_error(agent, syndrome):
    ledger = books(Cable(agent))
    mark = len(agent.process.stderr)
    fail(agent, "rx", syndrome)
    ledger.run_until_recovered("rx")
    ledger.check_lossless()
    assert ledger.check_balance() >= ledger.receiver.xstats()["rx_completion_errors"] == 1
    [line] = re.findall(r"Rx queue 0: .*", log_since(agent, mark))
    assert re.search(rf"{SYNDROMES[syndrome]}.*syndrome {syndrome:#04x}.* WQE .*key", line, re.I)


@pytest.mark.parametrize("shape", [bytes, lambda data: Packet(data, cuts=[10, 50]),
                                   lambda data: Packet(data, buffers=["indirect"])],
                         ids=["plain", "chain", "indirect"])
def test_tx_errors_all_round_the_ring(each_agent, shape):
    ledger = books(Cable(each_agent, tx={"tx_descs": 128}), shape=shape)
    for times, lead in enumerate([0, 1, 31, 60, 127, 129], 1):
        while lead > 0:
            lead -= len(ledger.carry(min(lead, 29)))
        fail(each_agent, "tx", after=times % 3)
        ledger.run_until_recovered("tx", times)
    ledger.check_lossless()
    assert ledger.check_balance() >= 6 == ledger.recoveries("tx")


def test_failed_tso_packet_is_one_error_and_no_frames(cable):
    large = frame("ipv4/tcp", 5054)
    packet, frames = offloaded(large, mss=1000), segmented(large, 1000)
    cable.check([packet], frames)
    fail(cable.agent, "tx")
    assert cable.sender.tx_burst([packet] * 3) == 3
    assert cable.receiver.drain() == []
    wait_until(lambda: (cable.sender.tx_done_cleanup(), cable.agent.step(),
                        cable.sender.xstats()["tx_queue_recoveries"])[2], "the recovery")
    cable.check([packet], frames)
    stats = cable.sender.stats()
    assert (stats["oerrors"], stats["opackets"], stats["obytes"]) == (3, 10, 10 * 1054)


def test_reset_of_the_counters_between_a_burst_and_its_error(cable):
    ledger = books(cable)
    fail(cable.agent, "tx")
    ledger.post(32)
    cable.sender.stats_reset()
    ledger.run_until_recovered("tx")
    stats = cable.sender.stats()
    assert stats["opackets"] <= len(ledger.sent) and stats["obytes"] <= 100 * len(ledger.sent)
    assert min(stats.values()) >= 0
    ledger.check_lossless()
    assert cable.sender.stats()["opackets"] == stats["opackets"] + 320


@pytest.mark.parametrize("good", [0, 1, 7, 8, 9, 31])
def test_rx_error_in_the_middle_of_a_burst(receiving, good):
    fail(receiving.adapter, "rx", after=good)
    frames = receiving.post(32)
    assert receiving.collect() == frames[:good]
    receiving.run_until_recovered("rx")
    receiving.check_lossless()
    assert receiving.check_balance() >= 32 - good


@pytest.mark.parametrize("run", [2, 8, 9, 20])
@pytest.mark.parametrize("syndrome", [LENGTH, PROTECTION], ids=["length", "fatal"])
def test_compressed_run_of_errors_is_not_delivered(shared_agent, path, syndrome, run):
    agent = shared_agent(path=path)
    ledger = books(Cable(agent))
    fail(agent, "rx", syndrome, after=5, run=run)
    frames = ledger.post(32)
    if syndrome == LENGTH:
        assert ledger.collect() == frames[:5] + frames[5 + run:]
    else:
        assert ledger.collect() == frames[:5]
        ledger.run_until_recovered("rx")
    ledger.check_lossless()
    assert ledger.check_balance() >= ledger.receiver.stats()["ierrors"] == run


def test_length_errors_cost_only_their_own_frames(receiving):
    for good, bad in (0, 1), (3, 1), (8, 5), (31, 1):
        fail(receiving.adapter, "rx", LENGTH, after=good, count=bad)
        frames = receiving.post(32)
        assert receiving.collect() == frames[:good] + frames[good + bad:]
    receiving.check_lossless()
    assert receiving.check_balance() == receiving.receiver.xstats()["rx_oversize_errors"] == 8
    assert receiving.recoveries("rx") == 0


@pytest.mark.parametrize("silent", [0, 1], ids=["with a completion", "silently"])
def test_oversize_frames_are_counted(receiving, silent):
    inject(receiving.adapter, "oversize", port=1, after=4, count=3, silent=silent)
    frames = receiving.post(32)
    assert receiving.collect() == frames[:4] + frames[7:]
    receiving.check_lossless()
    assert receiving.check_balance() == 3


@pytest.mark.parametrize("size", [1, 3, 32])
def test_pool_runs_dry_inside_a_session(receiving, size):
    agent = receiving.adapter
    receiving.post(40)
    agent.step()
    assert len(receiving.take(5)) == 5
    for _ in range(12):
        while True:
            agent.pool_exhaust(pool=receiving.pool.name)
            if not receiving.take(size):
                break
        receiving.post(32)
        agent.step()
    stats = receiving.receiver.stats()
    assert stats["rx_nombuf"] > 0 and stats["imissed"] > 0
    agent.pool_return()
    receiving.collect()
    receiving.check_lossless()
    assert receiving.check_balance() == stats["imissed"]


@pytest.mark.parametrize("spare", [0, 1, 31, 32])
def test_pool_barely_larger_than_the_ring(shared_agent, path, spare):
    agent = shared_agent(path=path)
    pool = agent.new_pool(size=64 + spare, cache=0)
    ledger = books(Cable(agent, rx={"rx_descs": 64, "pool": pool}))
    for _ in range(30):
        assert ledger.carry(23)
    ledger.check_balance()


@pytest.mark.parametrize("size", [1, 4, 32])
def test_application_keeps_every_mbuf_until_the_refill_fails(shared_agent, path, size):
    agent = shared_agent(path=path)
    ledger = books(Cable(agent, rx={"rx_descs": 64, "pool": agent.new_pool(size=101, cache=0)}))
    for _ in range(8):
        ledger.post(23)
        agent.step()
        while burst := ledger.receiver.rx_burst(size, keep=True):
            ledger.received += data_of(burst)
    assert len(ledger.received) >= 64 and ledger.receiver.stats()["rx_nombuf"] > 0
    assert [mbuf["data"] for mbuf in agent.release()["packets"]] == \
        [data.hex() for data in ledger.received]
    ledger.collect()
    ledger.check_lossless()
    assert ledger.check_balance() > 0


@pytest.mark.by_pointer("in strides the error waits behind packets that need mbufs")
def test_recovery_with_fewer_mbufs_than_the_ring(receiving):
    agent = receiving.adapter
    fail(agent, "rx", after=20)
    receiving.post(32)
    agent.step()

    def starve():
        agent.pool_exhaust(pool=receiving.pool.name)
        receiving.take(4)
        return receiving.recoveries("rx")

    receiving.take(16)
    wait_until(starve, "the recovery")
    receiving.carry(32)
    agent.pool_return()
    receiving.collect()
    receiving.check_lossless()
    receiving.check_balance()


@pytest.mark.parametrize("direction", ["tx", "rx"])
@pytest.mark.parametrize("step", range(4))
def test_repair_that_fails_is_tried_again(agent, direction, step):
    ledger = books(Cable(agent))
    fail(agent, direction)
    inject(agent, "command", after=step, count=2)
    ledger.run_until_recovered(direction)
    inject(agent, "clear")
    ledger.check_lossless()
    assert ledger.check_balance() > 0


@pytest.mark.parametrize("direction", ["tx", "rx"])
def test_error_log_is_rate_limited(agent, direction):
    ledger = books(Cable(agent))
    mark, began = len(agent.process.stderr), time.monotonic()
    for times in range(1, 21):
        fail(agent, direction)
        ledger.run_until_recovered(direction, times)
    assert 1 <= log_since(agent, mark).count("syndrome 0x04") <= 1 + time.monotonic() - began
    ledger.check_lossless(1)
    assert ledger.check_balance() >= 20


def test_errors_leave_the_other_queues_alone(each_agent):
    cable = Cable(each_agent, tx={"tx_queues": 2}, rx={"rx_queues": 2, **SPREAD})
    by_queue = [[], []]
    for mbuf in cable.send(spread(40)):
        by_queue[mbuf.queue].append(mbuf.data)
    for direction in "rx", "tx":
        fail(each_agent, direction)
        assert cable.sender.tx_burst(by_queue[0]) == len(by_queue[0])
        each_agent.step()
        assert cable.sender.tx_burst(by_queue[1], queue=1) == len(by_queue[1])
        assert data_of(cable.receiver.drain()) == by_queue[1]
    cable.pump(by_queue[1], by_queue[1], rounds=20, queue=1)


def test_interrupts_announce_an_error_and_go_on_after_it(agent):
    """An application that sleeps must be woken for each burst that the recovery needs."""
    cable = Cable(agent, rx={"rx_interrupts": True})
    ledger, port = books(cable), cable.receiver
    port.rx_interrupt_watch(queue=0, on=True)
    port.rx_interrupt_enable(queue=0)

    def sleep_through_a_burst():
        ledger.post(4)
        agent.step()
        if agent.rx_interrupts()["queues"]:
            port.rx_interrupt_disable(queue=0)
            ledger.collect()
            port.rx_interrupt_enable(queue=0)
        return ledger.received

    fail(agent, "rx")
    wait_until(sleep_through_a_burst, "packets to wake the application again")
    ledger.check_lossless()
    ledger.check_balance()


def test_stalled_tx_queue_pushes_back_and_loses_nothing(cable):
    ledger = books(cable, length=300)
    inject(cable.agent, "stall", port=0, dir="tx")
    for _ in range(12):
        assert ledger.carry(32) == []
    assert ledger.post(32) == []
    inject(cable.agent, "clear")
    assert ledger.collect() == ledger.sent
    ledger.check_lossless()
    assert ledger.check_balance() == 0


def test_stalled_rx_queue_resumes(cable):
    ledger = books(cable)
    inject(cable.agent, "stall", port=1, dir="rx")
    assert ledger.carry(32) == []
    inject(cable.agent, "clear")
    ledger.collect()
    ledger.check_lossless()
    ledger.check_balance()


def test_late_completions_lose_nothing(each_agent):
    """The Rx ring is large enough for all that a Tx ring of copies holds."""
    cable = Cable(each_agent, rx={"rx_descs": 1024})
    ledger = books(cable)
    for _ in range(4):
        inject(cable.agent, "late", rounds=20)
        for _ in range(25):
            ledger.carry(19)
    wait_until(lambda: (ledger.collect(), ledger.received == ledger.sent)[1], "the last frames")
    assert ledger.check_balance() == 0


def test_traffic_resumes_after_the_link_dropped(cable):
    pool = cable.agent.new_pool(size=1023, cache=0)
    frames = series(32)
    inject(cable.agent, "link-down", port=0)
    assert cable.send([Packet(data, pool=pool) for data in frames], rounds=20) == []
    assert cable.sender.xstats()["tx_port_discard_dropped"] == 640
    inject(cable.agent, "link-up", port=0)
    cable.pump(frames, frames, rounds=20)


@pytest.mark.may_skip("hugetlbfs")
@pytest.mark.parametrize("direction", ["tx", "rx"])
def test_queue_recovers_in_a_secondary_process(family, path, direction):
    cable = Cable(family.primary)
    secondary = family.attach(path=path)
    ledger = Ledger(secondary.port(cable.sender.name), secondary.port(cable.receiver.name),
                    adapter=family.primary)
    for times in 1, 2:
        fail(family.primary, direction, after=times)
        ledger.run_until_recovered(direction, times)
        ledger.check_lossless()
    assert ledger.check_balance() >= 2
    assert "syndrome 0x04" in secondary.process.stderr
