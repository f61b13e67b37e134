# SPDX-License-Identifier: BSD-3-Clause
"""Whole runs of `hca-sim --guest`: its options, its verdict, and what it leaves behind."""

import re
import signal
import sys
import tempfile
from pathlib import Path

import pytest

from harness.frames import BROADCAST, frame
from harness.guest import BOOT_TIMEOUT
from harness.process import wait_until
from harness.sim import Sim
from harness.wire import SEND_FRAMES, captured

pytestmark = pytest.mark.any_linux

FAILED = 125
ONE_PORT = ["--ports", 1, "--wire", "loop"]


@pytest.fixture
def start(build):
    """Starts a run, whose temporary files are in the folder `start.folder`."""
    host = Sim(build)

    def start(options, *command):
        return host.spawn(command, ["--guest", *options], env={"TMPDIR": str(start.folder)})

    start.host = host
    # hca-sim takes only a short TMPDIR.
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        start.folder = Path(folder)
        yield start
        host.close()


def kept_console(run):
    return Path(re.search(r"console is in (.*)", run.stderr)[1]).read_text()


def descendants(pid):
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return [pid for child in map(int, children) for pid in [child, *descendants(child)]]


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def test_a_clean_run_says_nothing_of_its_own(start):
    run = start([], "sh", "-c", "read -r line; echo $line; echo complaint >&2; exit 7")
    run.send("greeting")
    assert (run.wait(BOOT_TIMEOUT), run.stdout, run.stderr) == (7, "greeting\n", "complaint\n")
    assert not list(start.folder.iterdir())


def test_options_reach_the_card_and_the_kernel(start, tmp_path):
    sent, lost = (bytes(frame("ipv4/udp", 100, text, BROADCAST)) for text in ("sent", "lost"))
    run = start(["--ports", 3, "--model", "cx4", "--wire", "tap", "--trace", "--fault",
                 "lose,port=0,dir=rx", "--pcap", tmp_path / "pcap",
                 "--console", tmp_path / "console", "--append", "loglevel=7 marker=1"],
                "sh", "-c", "cat /sys/class/net/hca*/device/device; trap 'exit 9' TERM; echo up; "
                "while sleep 0.1; do :; done")
    assert run.read_until("up\n", BOOT_TIMEOUT).split() == ["0x1013"] * 3
    start.host.join(run, [sys.executable, "-I", "-c", SEND_FRAMES, "wire0", lost.hex(), sent.hex()])
    received = ["cat", "/sys/class/net/hca0/statistics/rx_packets"]
    wait_until(lambda: start.host.run(received, ["--guest", "--join", run.pid]).stdout == "1\n",
               "the frame")
    run.send_signal(signal.SIGTERM)
    assert run.wait(BOOT_TIMEOUT) == 9, run.stderr[-3000:]
    assert sent in captured(tmp_path / "pcap")
    assert re.search("hca-sim: trace: .*ENABLE_HCA", run.stderr)
    assert "the cable of port 0 lost 1 frame" in run.stderr
    assert re.search("Kernel command line: .* marker=1", (tmp_path / "console").read_text())


def test_warnings_and_time_outs_fail_a_run(start):
    """A distribution's kernel has no way to warn on request, so the command forges its words."""
    lines = ["WARNING: CPU: 0 PID: 1 at drivers/net/example.c:1 example+0x1/0x2",
             "wait_func:1:(pid 1): NOP(0x80d) timeout. Will cause a leak of a command resource"]
    run = start(ONE_PORT, "sh", "-c", 'for line; do echo "<4>$line" >/dev/kmsg; done', "sh", *lines)
    assert run.wait(BOOT_TIMEOUT) == FAILED
    for topic, line in zip(["kernel warning", "command time-out"], lines):
        assert re.search(f"hca-sim: {topic}: .*{re.escape(line)}", run.stderr)
        assert line in kept_console(run)


def test_a_panic_fails_a_run(start):
    run = start(ONE_PORT, "sh", "-c", "echo c >/proc/sysrq-trigger")
    assert run.wait(BOOT_TIMEOUT) == FAILED
    assert "Kernel panic" in run.stderr and "Call Trace" in kept_console(run)


def test_a_leak_fails_a_run(start):
    """The adapter refuses the commands with which Linux takes its queues down."""
    run = start([*ONE_PORT, "--fault", "command,destroy=1,count=0"],
                "ip", "link", "set", "hca0", "down")
    assert run.wait(BOOT_TIMEOUT) == FAILED
    assert "hca-sim: leak:" in run.stderr and "failed: a driver leaked" in run.stderr


def test_a_hung_guest_is_ended_and_its_console_kept(start):
    run = start([*ONE_PORT, "--patience", 3], "sh", "-c",
                "echo '<4>last words' >/dev/kmsg; echo -1 >/proc/sys/kernel/sched_rt_runtime_us; "
                "exec chrt --fifo 99 sh -c 'while :; do :; done'")
    assert run.wait(BOOT_TIMEOUT) == FAILED
    assert "the guest hangs" in run.stderr and "last words" in kept_console(run)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_boot_leaves_nothing_behind(start, number):
    def with_qemu():
        pids = descendants(run.pid)
        return any("qemu" in Path(f"/proc/{pid}/comm").read_text() for pid in pids) and pids

    run = start([], "sleep", 1000)
    pids = wait_until(with_qemu, "QEMU")
    run.send_signal(number)
    assert run.wait() == (-number if number == signal.SIGKILL else 128 + number)
    wait_until(lambda: not any(map(is_alive, pids)), "the end of all processes")
    assert not list(start.folder.iterdir())
    # A killed card closes its sockets a moment before QEMU dies, which may remark on that.
    assert run.stderr == "" or number == signal.SIGKILL
