# SPDX-License-Identifier: BSD-3-Clause
"""What a command finds in the guest, and how its arguments, streams and signals get there."""

import contextlib
import errno
import fcntl
import json
import os
import random
import select
import signal
import struct
import subprocess
import termios

import pytest

from harness import eal, tool
from harness.frames import frame
from harness.port import Cable
from harness.process import TIMEOUT, wait_until

AS_NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]


def joined(guest, *command):
    return [guest.build.hca_sim, "--guest", "--join", str(guest.pid), "--", *command]


def run(guest, *command, **popen):
    return subprocess.run(joined(guest, *command), timeout=TIMEOUT, **popen)


def test_the_kernel_and_its_drivers(guest):
    release, modules, memory = guest.sh(
        "uname -r; echo @; cat /proc/modules; echo @; cat /proc/meminfo").split("@\n")
    sizes = {line.split(":")[0]: int(line.split()[1]) for line in memory.splitlines()}
    assert release.startswith(guest.linux + ".")
    loaded = {line.split()[0] for line in modules.splitlines()}
    assert loaded >= {"mlx5_core", "mlx5_ib", "rdma_ucm"}
    assert sizes["MemTotal"] >= 2 << 20
    assert sizes["HugePages_Total"] * sizes["Hugepagesize"] == 1 << 20


@pytest.mark.parametrize("port", [0, 1])
def test_ports_have_the_names_that_they_have_without_a_guest(guest, port):
    device = f"/sys/bus/pci/devices/{eal.pci_address(port)}"
    assert guest.sh(f"ls {device}/net; ls {device}/infiniband").split() == \
        [f"hca{port}", f"mlx5_{port}"]
    link, = json.loads(guest.sh(f"ip -json link show hca{port}"))
    assert {"UP", "LOWER_UP"} <= set(link["flags"])


def test_the_kernel_loads_other_modules_on_demand(guest):
    guest.undo("ip link delete name spare")
    assert "veth" in guest.sh("ip link add name spare type veth; cat /proc/modules")


@pytest.mark.parametrize("user", [[], AS_NOBODY], ids=["root", "nobody"])
def test_only_temporary_folders_are_writable(guest, user):
    writable = ["/tmp", "/var/tmp", "/dev/shm", "/dev/hugepages", *([] if user else ["/run"])]
    script = 'for d; do touch "$d/hca-probe" && rm "$d/hca-probe" && echo "$d"; done; true'
    result = guest.run([*user, "sh", "-c", script, "sh", *writable, "/", "/etc", "/usr"], cwd="/")
    assert result.stdout.split() == writable
    assert result.stderr.count(os.strerror(errno.EROFS)) == 3


def test_the_hosts_temporary_files_are_seen_and_never_changed(guest, tmp_path):
    (tmp_path / "file").write_text("host\n")
    guest.run(["sh", "-c", "echo guest >>file; cat file >copy"], cwd=tmp_path, check=False)
    seen = guest.sh("cat file", cwd=tmp_path)
    assert seen == ("host\nguest\n" if tmp_path.parts[1] == "tmp" else "host\n")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["host\n"]


@pytest.mark.any_linux
def test_arguments_folder_and_environment_arrive_as_they_are(guest, tmp_path):
    words = [b"", b"a b", b"$HOME `id` ; * \\ ' \"", b"line\nbreak", b"\xff\xfe", b"x" * 100000]
    folder = tmp_path / "a $folder, it's"
    folder.mkdir()
    env = {b"PATH": b"/usr/bin", **{b"V%d" % i: word for i, word in enumerate(words)}}
    for command in [["printf", "%s\\0", *words], ["env", "-0"], ["pwd"], ["sh", "-c", "umask"]]:
        how = {"cwd": folder, "env": env, "umask": 0o027, "capture_output": True, "check": True}
        assert run(guest, *command, **how).stdout == subprocess.run(command, **how).stdout


def test_streams_pass_through_unchanged(guest):
    data = random.Random(0).randbytes(1 << 20)
    result = run(guest, "tee", "/dev/stderr", input=data, capture_output=True)
    assert (result.returncode, result.stdout, result.stderr) == (0, data, data)


@pytest.mark.any_linux
def test_output_and_errors_in_one_file_keep_their_order(guest):
    result = run(guest, "sh", "-c", "for i in $(seq 50); do echo o$i; echo e$i >&2; done",
                 stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert result.stdout.split() == [f"{kind}{i}" for i in range(1, 51) for kind in "oe"]


@pytest.mark.any_linux
@pytest.mark.parametrize("command, status, message", [
    (["sh", "-c", "exit 42"], 42, ""),
    (["sh", "-c", "kill -USR1 $$"], 128 + signal.SIGUSR1, ""),
    (["no-such-program"], 127, "cannot run 'no-such-program'"),
    (["/etc/passwd"], 126, "cannot run '/etc/passwd'"),
])
def test_exit_status(guest, command, status, message):
    result = guest.run(command, check=False)
    assert result.returncode == status and message in result.stderr


@pytest.mark.any_linux
def test_a_command_ends_with_its_last_descendant(guest):
    assert guest.sh("(sleep 0.3; echo late) & echo early") == "early\nlate\n"


@pytest.mark.any_linux
def test_a_reader_that_leaves_breaks_the_pipe(guest):
    with subprocess.Popen(joined(guest, "yes"), stdout=subprocess.PIPE) as child:
        assert child.stdout.read(2) == b"y\n"
        child.stdout.close()
        assert child.wait(TIMEOUT) == 128 + signal.SIGPIPE


@pytest.mark.any_linux
def test_streams_that_nobody_reads_hold_up_neither_signals_nor_other_commands(guest):
    with open("/dev/zero") as endless, \
            subprocess.Popen(joined(guest, "yes"), stdin=endless, stdout=subprocess.PIPE) as child:
        assert child.stdout.read(2) == b"y\n"
        assert guest.sh("sleep 0.3; echo other") == "other\n"
        child.send_signal(signal.SIGUSR2)
        wait_until(lambda: "yes" not in guest.sh("cat /proc/*/comm || true").split(), "its end")
        child.stdout.read()
        assert child.wait(TIMEOUT) == 128 + signal.SIGUSR2


@pytest.mark.any_linux
def test_nohup_holds_in_the_guest(guest):
    child = guest.start(["nohup", *joined(guest, "sh", "-c", "kill -HUP $$; echo alive")])
    assert (child.wait(), child.stdout) == (0, "alive\n")


@pytest.mark.any_linux
def test_closed_streams_are_empty(guest):
    child = guest.start(["sh", "-c", '"$@" <&- 2>&-', "sh", *joined(guest, "wc", "-c")])
    assert (child.wait(), child.stdout) == (0, "0\n")


@pytest.mark.any_linux
def test_a_killed_client_takes_its_processes_along(guest):
    child = guest.spawn(["sh", "-c", "trap '' TERM; setsid sleep 1000 & echo $$ $!; wait"])
    pids = child.read_until("\n")
    child.send_signal(signal.SIGKILL)
    wait_until(lambda: not guest.sh(f"for p in {pids}; do ls -d /proc/$p || true; done"), "its end")


@contextlib.contextmanager
def on_a_terminal(command):
    ours, theirs = os.openpty()
    fcntl.ioctl(ours, termios.TIOCSWINSZ, struct.pack("4H", 31, 97, 0, 0))
    child = subprocess.Popen(["setsid", "--ctty", *command], stdin=theirs, stdout=theirs,
                             stderr=theirs, env={**os.environ, "PS1": "ready>", "TERM": "dumb"})
    try:
        yield child, ours
    finally:
        child.kill()
        child.wait()
        os.close(ours)
        os.close(theirs)


def test_bash_on_a_terminal(guest):
    def press(keys, awaited):
        os.write(terminal, keys)
        screen = b""
        while awaited not in screen:
            assert select.select([terminal], [], [], TIMEOUT)[0], screen
            screen += os.read(terminal, 4096)
        return screen

    with on_a_terminal(joined(guest, "bash", "--norc")) as (child, terminal):
        assert b"job control" not in press(b"", b"ready>")
        press(b"stty siz\x7fze\r", b"31 97")
        press(b"sh -c 'trap \"stty size\" WINCH; echo $((6 * 7)); while sleep 0.1; do :; done'\r",
              b"42")
        fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 40, 120, 0, 0))
        press(b"", b"40 120")
        press(b"\x1a", b"Stopped")
        press(b"kill -KILL %1; sh -c 'echo $((7 * 8)); exec sleep 1000'\r", b"56")
        press(b"\x03", b"ready>")
        os.write(terminal, b"exit\r")
        assert child.wait(TIMEOUT) == 128 + signal.SIGINT
        assert termios.tcgetattr(terminal)[3] & termios.ICANON


def test_the_calls_of_hca_sim_h_reach_the_card(agent):
    cable = Cable(agent)
    frames = [frame("ipv4/udp", 100, f"number {i}") for i in range(3)]
    before = agent.count(name="cable_lost.0")["count"]
    agent.fault(spec="lose,port=0,dir=tx,after=1")
    cable.check(frames, frames[::2])
    assert agent.count(name="cable_lost.0")["count"] == before + 1
    with pytest.raises(OSError, match=os.strerror(errno.EINVAL)):
        agent.fault(spec="nonsense")
    wait_until(lambda: "fault 'nonsense'" in agent.log, "the message")


def test_control_cuts_and_mends_a_cable(guest):
    for fault, carrier in [("link-down,port=0", "0\n"), ("link-up,port=0", "1\n")]:
        guest.control("fault", fault)
        wait_until(lambda: guest.sh("cat /sys/class/net/hca0/carrier") == carrier, fault)


@pytest.mark.any_linux
def test_the_tools_do_not_take_it_for_a_card(guest):
    assert "software adapter, not a card" in guest.run([guest.build.test_hca, "doctor"]).stdout
    selftest = tool.command_line(guest.build, "selftest", ["hca", "hca"], "--mode", "pointers",
                                 "--case", "tx-stop", cpus=guest.cpus)
    assert "on the software adapter, not on a card" in guest.run(selftest).stdout
