# SPDX-License-Identifier: BSD-3-Clause
"""Runs verbs-calls, the program of good and bad calls in sim/calls/."""

from .build import CHECKOUT

# What Linux 6.1 answered in a guest. guest/test_guest_calls.py keeps it true.
RECORDED = CHECKOUT / "app/test-hca/sim/calls/linux-6.1.txt"
ADDRESS = "198.18.0.1/24 dev hca0"


def parse(text):
    answers = dict(line.rsplit(": ", 1) for line in text.splitlines())
    assert len(answers) == len(text.splitlines()), "two calls have the same name"
    return answers


def answers(sim, *options):
    """The answer to each call, by its name."""
    script = f'ip address add {ADDRESS} && "$0" && ip address del {ADDRESS}'
    run = sim.run(["sh", "-c", script, sim.build.file("app/test-hca/sim/calls/verbs-calls")],
                  options)
    assert "hca-sim: error" not in run.stderr
    return parse(run.stdout)
