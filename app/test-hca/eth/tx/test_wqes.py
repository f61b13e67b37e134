# SPDX-License-Identifier: BSD-3-Clause
"""What the adapter's trace shows of the driver's use of it."""

import pytest

from harness import trace
from harness.frames import frame, offloaded, segmented, series, tagged, with_vlan
from harness.port import Cable
from harness.wqes import sweep


@pytest.fixture
def traced(shared_agent, model, path):
    return shared_agent("--trace", model=model, path=path)


def wqes_of(agent):
    return trace.wqes(agent.log)


def test_ordinary_packets_use_the_best_wqe_of_the_model(traced, model):
    cable = Cable(traced)
    # The first packet goes alone, while its key is looked up.
    cable.check(series(1), series(1))
    traced.forget_log()
    cable.check(series(32), series(32))
    shapes = [(wqe.opcode, wqe.inline_header) for wqe in wqes_of(traced)]
    assert shapes == ([("eMPW", 0)] if model == "cx5" else [("SEND", 18)] * 32)


def test_cx4_gets_every_tag_inline(shared_agent):
    agent = shared_agent("--trace", model="cx4")
    frames = [frame("vlan/" * tags + "ipv4/udp") for tags in (1, 2, 3)]
    Cable(agent).check([*frames, with_vlan(frames[0], 5)], [*frames, tagged(frames[0], 5)])
    assert [wqe.inline_header for wqe in wqes_of(agent)] == [18, 22, 26, 22]


def test_inline_min_overrides_the_device(traced):
    Cable(traced, tx_devargs="inline_min=22").check(series(3), series(3))
    assert [(wqe.opcode, wqe.inline_header) for wqe in wqes_of(traced)] == [("SEND", 22)] * 3


def test_the_adapter_does_the_segmentation(traced):
    packet = frame("ipv6/tcp", 9000)
    Cable(traced).check([offloaded(packet, mss=1000)], segmented(packet, 1000))
    assert [(wqe.opcode, wqe.mss, wqe.inline_header) for wqe in wqes_of(traced)] == \
        [("TSO", 1000, 14 + 40 + 20)]


def test_completions_are_moderated(traced):
    Cable(traced).pump(series(40), series(40), rounds=16, tx_bursts=[1])
    assert 0 < sum(wqe.signalled for wqe in wqes_of(traced)) <= 640 // 16


@pytest.mark.parametrize("devargs, sessions", [("", [32]), ("compress=1", [32]),
                                               ("compress=0", [])])
def test_compression(shared_agent, devargs, sessions):
    agent = shared_agent("--trace")
    Cable(agent, rx_devargs=devargs).check(series(32), series(32))
    assert trace.sessions(agent.log) == sessions


@pytest.mark.parametrize("kind", ["run of 11", "chain of 30", "tso long headers"])
def test_a_sweep_reaches_every_position(shared_agent, kind):
    agent = shared_agent("--trace")
    sweep(agent, kind)
    blocks = [ring.entries for ring in trace.rings(agent.log)
              if (ring.port, ring.kind) == (0, "SQ")][-1]
    assert {wqe.index % blocks for wqe in wqes_of(agent) if wqe.bytes > 15} == set(range(blocks))


@pytest.mark.parametrize("kind", ["run of 11", "tso long headers", "long inline"])
def test_no_wqe_names_a_tis(traced, kind):
    """Newer cards read one in the control segment, where an earlier lap may have left data."""
    sweep(traced, kind)
    assert wqes_of(traced)
    assert "tis=" not in traced.log
