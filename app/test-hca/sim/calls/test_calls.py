# SPDX-License-Identifier: BSD-3-Clause
"""The preload answers verbs and DevX as Linux did, and its switch takes DevX away."""

import pytest

from harness import calls


@pytest.mark.needs_devx
def test_answers_are_those_recorded_from_linux(sim):
    assert calls.answers(sim) == calls.parse(calls.RECORDED.read_text())


@pytest.mark.parametrize("service", ["devx", "td", "ioctl"])
def test_without_devx_a_context_opens_and_its_commands_fail(sim, service):
    run = sim.run([sim.build.file("app/test-hca/sim/calls/verbs-calls"), "DevX"],
                  ["--refuse", service], check=False)
    assert calls.parse(run.stdout)["DevX, capabilities"] in (
        "Protocol not supported", "Inappropriate ioctl for device")
    assert "cannot make a context" not in run.stderr
