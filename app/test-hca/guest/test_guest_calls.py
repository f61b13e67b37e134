# SPDX-License-Identifier: BSD-3-Clause
"""The same calls of verbs and DevX, good and bad, get the same answers from Linux and the preload.

Where they differ, Linux is right: correct the preload, and then sim/calls/linux-6.1.txt.
"""

from harness import calls
from harness.sim import Sim


def test_the_preload_answers_as_the_kernel_does(guest, build):
    kernel = calls.answers(guest)
    native = Sim(build)
    try:
        assert calls.answers(native, "--linux", guest.linux) == kernel
    finally:
        native.close()
    if guest.linux == "6.1":
        assert calls.parse(calls.RECORDED.read_text()) == kernel
