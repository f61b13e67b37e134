# SPDX-License-Identifier: BSD-3-Clause
"""A Tx queue's rate limit. A slow machine only makes frames later, so no check depends on speed."""

import time

import pytest

from harness.agent import DpdkError
from harness.frames import plain
from harness.port import Cable, data_of
from harness.process import wait_until

pytestmark = pytest.mark.both_modes

FRAMES = [plain(1250, seed) for seed in range(11)]
MBPS = 2
SECONDS_PER_FRAME = 1250 * 8 / (MBPS * 1e6)


def post(cable, queue=0):
    """A frame a burst, because the adapter paces whole WQEs."""
    for data in FRAMES:
        assert cable.sender.tx_burst([data], queue) == 1


def check_paced(cable, queue):
    start, arrived = time.monotonic(), []

    def all_arrived():
        arrived.extend(data_of(cable.receiver.drain()))
        assert len(arrived) - 1 <= (time.monotonic() - start) / SECONDS_PER_FRAME
        return arrived == FRAMES

    post(cable, queue)
    wait_until(all_arrived, "the paced frames")


def check_unpaced(cable, queue):
    post(cable, queue)
    assert data_of(cable.receiver.drain()) == FRAMES


@pytest.mark.feature("Rate limitation")
@pytest.mark.mlx5_differs("has no rate limit")
def test_limit_holds_for_its_queue_until_it_is_lifted(agent):
    cable = Cable(agent, tx={"tx_queues": 2})
    cable.sender.rate_limit(queue=1, mbps=MBPS)
    check_paced(cable, 1)
    check_unpaced(cable, 0)
    cable.sender.rate_limit(queue=1, mbps=0)
    check_unpaced(cable, 1)


def test_limit_survives_restarts(agent):
    cable = Cable(agent)
    port = cable.sender
    port.stop()
    port.rate_limit(queue=0, mbps=MBPS)
    port.start()
    check_paced(cable, 0)
    port.tx_stop(queue=0)
    port.tx_start(queue=0)
    check_paced(cable, 0)


def test_rate_is_no_lower_than_asked(agent):
    cable = Cable(agent)
    cable.sender.rate_limit(queue=0, mbps=MBPS)
    post(cable)
    cable.agent.step()
    time.sleep(len(FRAMES) * SECONDS_PER_FRAME)
    assert data_of(cable.receiver.drain()) == FRAMES


def test_adapter_that_cannot_pace_says_so(shared_agent):
    cable = Cable(shared_agent(model="cx4"))
    with pytest.raises(DpdkError, match="not supported"):
        cable.sender.rate_limit(queue=0, mbps=MBPS)
    check_unpaced(cable, 0)


def test_queue_that_does_not_exist_is_refused(agent):
    port = Cable(agent).sender
    with pytest.raises(DpdkError, match="Invalid argument"):
        port.rate_limit(queue=1, mbps=MBPS)
