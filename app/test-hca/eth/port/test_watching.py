# SPDX-License-Identifier: BSD-3-Clause
"""Watching a port cannot hurt it, and nothing that happens to the port hurts the watcher."""

import contextlib
import json
import os
import signal
import time

import pytest

from harness.agent import DpdkError
from harness.faults import Ledger, inject
from harness.frames import series
from harness.port import Cable
from harness.process import wait_until
from harness.telemetry import query

FRAMES = list(series(20))


@contextlib.contextmanager
def watching(secondary, port):
    secondary.process.send(f"watch {json.dumps({'port': secondary.port(port.name).number})}")
    wait_until(lambda: "watching" in secondary.process.stderr, "the watch to begin")
    yield
    secondary.process.send("host {}")
    assert json.loads(secondary.process.read_until("\n"))["rounds"] > 0
    secondary.process.read_until("\n")


def repair(cable, times=1):
    inject(cable.agent, "tx-error")
    Ledger(cable.sender, cable.receiver).run_until_recovered("tx", times)
    cable.receiver.drain()


def test_dumps_outlive_the_pool(new_agent):
    agent = new_agent(telemetry=True)
    agent.pool_create(pool="brief", size=1023, cache=0, room=2048)
    port = agent.open_port(0)
    port.configure(rx_queues=1, tx_queues=0)
    port.rx_setup(queue=0, descs=64, pool="brief")
    port.start()
    port.stop()
    agent.pool_free(pool="brief")
    assert "pool='brief'" in port.private_dump()["text"]
    assert query(agent, "/hca/queues,0")["rx_q0"]["pool"] == "brief"
    assert port.rx_dump(queue=0, offset=0, count=1)["text"] == "WQE 0: empty\n"


@pytest.mark.parametrize("logs", [False, True], ids=["dump", "log"])
def test_a_blocked_stream_holds_up_nothing(new_agent, logs):
    cable = Cable(new_agent())
    cable.agent.block_writer(port=cable.sender.number, logs=logs)
    repair(cable)
    cable.sender.stop()
    cable.sender.bring_up()
    cable.check(FRAMES, FRAMES)
    cable.agent.unblock_writer()


@pytest.mark.may_skip("hugetlbfs")
def test_a_paused_secondary_holds_up_nothing(family):
    cable = Cable(family.primary)
    secondary = family.attach()
    with watching(secondary, cable.sender):
        for pause in range(20):
            time.sleep(0.002)
            os.kill(secondary.pid, signal.SIGSTOP)
            try:
                repair(cable, pause + 1)
                cable.sender.tx_stop(queue=0)
                cable.sender.tx_start(queue=0)
                cable.check(FRAMES, FRAMES)
            finally:
                os.kill(secondary.pid, signal.SIGCONT)


@pytest.mark.may_skip("hugetlbfs")
def test_a_secondary_watches_queues_come_and_go(family):
    """The rings are large enough for DPDK to unmap their pages."""
    port = family.primary.open_port(0).bring_up()
    with watching(family.attach(), port):
        for turn in range(12):
            port.stop()
            if turn % 4 == 3:
                port.dev_reset()
            port.bring_up(tx_queues=1 + turn % 2 * 5, tx_descs=8192, rx_descs=64 << turn % 5)
            assert port.tx_burst(FRAMES) == len(FRAMES)
            family.primary.step()


@pytest.mark.may_skip("hugetlbfs")
def test_a_secondary_outlives_the_port(family):
    port = family.primary.open_port(0).bring_up()
    secondary = family.attach()
    view = secondary.port(port.name)
    port.stop()
    port.close()
    for call in view.stats, view.xstats, view.stats_reset, view.private_dump:
        with pytest.raises(DpdkError):
            call()
    port.remove()
