# SPDX-License-Identifier: BSD-3-Clause
"""Runs programs under hca-sim, and watches for broken rules."""

import os
import re

import pytest

from .process import TIMEOUT, Process

RULE_BROKEN = "hca-sim: rule broken:"
SANITIZER_REPORT = re.compile(r"^(==\d+==ERROR: \w+Sanitizer|\S+: runtime error: )", re.M)


def check_rules(request, stderr):
    print(stderr[-6000:])  # pytest shows it if the test fails
    broken = [line for line in stderr.splitlines() if RULE_BROKEN in line]
    if broken and not request.node.get_closest_marker("breaks_rules"):
        pytest.fail("\n".join(broken[:10]), pytrace=False)


class Sim:
    """Owns the processes that it starts. `options` are hca-sim's own."""

    cpus = sorted(os.sched_getaffinity(0))
    in_guest = False

    common_options = ()  # for every adapter of this run

    def __init__(self, build):
        self.build = build
        self._checked = {}

    def start(self, command, **process):
        """Starts a command as it is, without hca-sim."""
        child = Process(command, **process)
        self._checked[child] = 0
        return child

    def spawn(self, command, options=(), **process):
        if "--join" not in options:
            options = [*self.common_options, *options]
        return self.start([self.build.hca_sim, *options, "--", *command], **process)

    def run(self, command, options=(), check=True, timeout=TIMEOUT, **process):
        """Runs to the end. The result has `returncode`, `stdout` and `stderr`."""
        child = self.spawn(command, options, **process)
        status = child.wait(timeout)
        assert status == 0 or not check, f"{child}\nstandard output:\n{child.stdout[-3000:]}"
        return child

    def join(self, running, command, **run):
        """Runs a command on the adapter of a process that spawn() returned."""
        return self.run(command, ["--join", running.pid], **run)

    def new_stderr(self):
        """What all processes wrote since the last call."""
        text = b""
        for child, offset in self._checked.items():
            new = child.stderr_from(offset)
            self._checked[child] += len(new)
            text += new
        return text.decode(errors="replace")

    def kill(self):
        for child in self._checked:
            child.kill()

    def finish(self):
        """Ends a test's processes, and returns new_stderr()."""
        self.kill()
        return self.new_stderr()

    def close(self):
        """Fails on a sanitizer's report, even from a process whose status nobody asked for."""
        reports = []
        for child in self._checked:
            child.kill()
            if found := SANITIZER_REPORT.search(child.stderr):
                reports.append(f"{child.command}\n{found.string[found.start():][:6000]}")
            child.close()
        self._checked.clear()
        assert not reports, "\n".join(reports)
