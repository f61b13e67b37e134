# SPDX-License-Identifier: BSD-3-Clause
"""A Linux guest that has hca-sim as its card, and the programs that tests run in it."""

import importlib
import re
import shlex
import subprocess
import sys

from .build import CHECKOUT
from .process import TIMEOUT, Process
from .sim import Sim

KERNELS = ["6.1", "6.12"]
BOOT_TIMEOUT = 3 * TIMEOUT
# Broken rules are not listed, because a test may break one on purpose.
FINDING = re.compile(r"^hca-sim: (kernel warning|command time-out|leak|error):.*", re.M)

# EAL spends half of its start on loading drivers for hardware that the guest lacks. It loads only
# names that end in .so or the ABI's version, so programs that link with the others still find them.
HIDE_OTHER_DRIVERS = """
mkdir /run/all-drivers /run/some-drivers
mount --bind "$1" /run/all-drivers
cd /run/all-drivers
for file in *.so*; do
    case $file in
    *mlx5* | *net_hca* | *mempool_ring* | *mempool_stack* | *bus_pci* | *bus_vdev* | *bus_aux*) ;;
    *net_bond* | *net_null* | *net_ring* | *net_pcap* | *net_tap* | *net_af_packet*) ;;
    *.so | *.so.*.*) continue ;;
    esac
    echo "$PWD/$file"
done | xargs ln -s -t /run/some-drivers
mount --bind /run/some-drivers "$1"
"""

# When an IPv6 address comes or goes, Linux repeats its MLD report up to a second later, by which
# time the next test may be listening.
HURRY_MLD_REPORTS = """
for setting in /proc/sys/net/ipv6/conf/*/mldv2_unsolicited_report_interval; do
    echo 10 >"$setting"
done
"""


def drivers_folder():
    """The folder whose drivers EAL loads by itself."""
    flags = subprocess.check_output(["pkg-config", "--cflags", "libdpdk"], text=True)
    macros = subprocess.check_output(["cc", "-dM", "-E", *shlex.split(flags), "-"], input="",
                                     text=True)
    return re.search(r'RTE_EAL_PMD_PATH "(.*)"', macros)[1]


class Guest:
    """One boot. `options` are hca-sim's own. `process` is hca-sim, with the card's messages."""

    def __init__(self, build, linux, console, options=()):
        self.linux, self.console, self.options = linux, console, list(map(str, options))
        self._checked = 0
        self._had_findings = False
        self.process = Process([build.hca_sim, "--guest", "--linux", linux, "--console", console,
                                *options, "--", "sh", "-ec",
                                HIDE_OTHER_DRIVERS + HURRY_MLD_REPORTS + "exec cat", "sh",
                                drivers_folder()])
        self.process.send("booted")
        self.process.read_until("booted\n", BOOT_TIMEOUT)

    def new_stderr(self):
        """What hca-sim has said since the last call."""
        new = self.process.stderr_from(self._checked)
        self._checked += len(new)
        return new.decode(errors="replace")

    def check(self, stderr):
        """Fails if that part of hca-sim's messages has a finding, or the guest has ended."""
        if FINDING.search(stderr) or self.process.returncode is not None:
            self._had_findings = True
            raise AssertionError(f"{stderr[-3000:]}\nconsole:\n{self.console.read_text()[-8000:]}")

    def power_off(self):
        """Leaks show only now. The status is bad, too, after what a test has failed for already."""
        try:
            status = self.process.wait(BOOT_TIMEOUT)
            stderr = self.new_stderr()
            assert not FINDING.search(stderr) and (status == 0 or self._had_findings), \
                f"status {status}\n{stderr[-3000:]}\nconsole:\n{self.console.read_text()[-8000:]}"
        finally:
            self.process.close()


class GuestSim(Sim):
    """A Sim whose programs run in a guest, so Agent, Testpmd, Netdev and Family work there too.

    The card cannot wait for steps. A program that asks for --lockstep gets the calls of hca_sim.h
    all the same, and a step returns once the card has caught up.
    """

    cpus = [0]
    in_guest = True

    def __init__(self, build, guest):
        super().__init__(build)
        self.guest, self.linux, self.pid = guest, guest.linux, guest.process.pid
        self._undo = []

    def spawn(self, command, options=(), env=None, **process):
        """Starts a command in the guest. It is killed there when its Process is."""
        words = " ".join(map(str, options))
        if "--lockstep" in options:
            env = {"LD_PRELOAD": str(self.build.file("app/hca-sim/libhca-sim-guest.so")),
                   **(env or {})}
        booted = " ".join(self.guest.options)
        booted += "" if "--model" in booted else " --model cx5"
        for option in re.findall(r"--\S+(?: [^-]\S*)?", words):
            assert option.split()[0] in ("--lockstep", "--join") or option in booted, \
                f"the guest has booted without {option}: take the fixture new_guest"
        return super().spawn(command, ["--guest", "--join", self.pid], env=env, **process)

    def sh(self, script, **run):
        """Runs a script with `sh -e`, and returns its output."""
        return self.run(["sh", "-ec", script], **run).stdout

    def undo(self, script):
        """Has a script put the guest back in order after the test. The last runs first."""
        self._undo.append(script)

    def spawn_outside(self, command, **process):
        """Starts a command on the host, where the interfaces of `--wire tap` are."""
        return super().spawn(command, ["--join", self.pid], **process)

    def control(self, *words):
        """`hca-sim --control`. Faults are cleared after the test."""
        child = self.start([self.build.hca_sim, "--control", self.pid, *words])
        assert child.wait() == 0, str(child)

    def finish(self):
        self.kill()
        try:
            if self.guest.process.returncode is None:
                self.control("fault", "clear")
                while self._undo:
                    self.sh(self._undo.pop())
        finally:
            stderr = self.new_stderr()
        return stderr

    def new_stderr(self):
        """It includes the card's messages. A kernel warning or a leak among them fails the test."""
        stderr = self.guest.new_stderr()
        self.guest.check(stderr)
        return super().new_stderr() + stderr


def borrow_tests(namespace, path, only=None, leave_out=()):
    """Adds the tests and fixtures of a module to `namespace`, the globals() of a guest module.

    `path` is below app/test-hca. `only` and `leave_out` hold names of tests.
    """
    file = CHECKOUT / "app/test-hca" / path
    sys.path.append(str(file.parent))
    module = importlib.import_module(file.stem)
    tests = {name for name in vars(module) if name.startswith("test_")}
    assert tests >= {*(only or ()), *leave_out}, f"{path} lacks a test that is named"
    for name, value in vars(module).items():
        is_wanted = name in tests and name in (only or tests) and name not in leave_out
        if is_wanted or hasattr(value, "_pytestfixturefunction"):
            assert name not in namespace, f"two modules have a {name}"
            namespace[name] = value
