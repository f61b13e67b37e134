# SPDX-License-Identifier: BSD-3-Clause
"""The hca-sim command: options, namespace, signals, descendants, clean-up and --join."""

import json
import os
import shutil
import signal
import sys
import tempfile
from pathlib import Path

import pytest

from harness import eal
from harness.process import wait_until

NOBODY = 65534
LINKS = ["ip", "-json", "link"]
# Each prints a line when it is ready.
UNTIL_INPUT_ENDS = ["sh", "-c", 'echo "$$ $SYSFS_PATH"; exec cat']
EXIT_WITH_SIGNAL_NUMBER = """
import signal, sys
wanted = [int(sys.argv[1])]
signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
print(flush=True)
sys.exit(signal.sigwait(wanted))
"""


def links(result):
    return {link["ifname"]: link for link in json.loads(result.stdout)}


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def start_idle(sim, options=()):
    """Returns the launcher, its command's process ID and the sysfs tree."""
    running = sim.spawn(UNTIL_INPUT_ENDS, options)
    pid, sysfs = running.read_until("\n").split()
    return running, int(pid), Path(sysfs)


@pytest.fixture
def copied_launcher(build):
    """A copy that every user can run, at a path that LD_PRELOAD cannot hold."""
    with tempfile.TemporaryDirectory(prefix="odd name:", dir="/tmp") as folder:
        os.chmod(folder, 0o755)
        shutil.copy(build.file("app/hca-sim/libhca-sim.so"), folder)
        yield Path(shutil.copy(build.hca_sim, folder))


@pytest.mark.parametrize("arguments, message", [
    ("--ports 0 -- true", "from 1 to 16"),
    ("--ports 17 -- true", "from 1 to 16"),
    ("--ports 2x -- true", "not '2x'"),
    ("--ports 3 -- true", "even number"),
    ("--model cx -- true", "cx4|cx5"),
    ("--wire air -- true", "cross|loop|tap"),
    ("--compress all -- true", "longest|never|mixed"),
    ("--link-layer roce -- true", "ethernet|infiniband"),
    ("--refuse td,odp -- true", "not 'odp'"),
    ("--refuse td, -- true", "not ''"),
    ("--pcap /dev/null/file -- true", "cannot write the --pcap file"),
    ("--pcap /dev/full -- true", "No space left"),
    ("--join 1 --trace -- true", "--join takes the running adapter"),
    ("--unknown -- true", "--help"),
    ("--trace", "no command"),
])
def test_bad_arguments_are_explained(sim, build, arguments, message):
    launcher = sim.start([build.hca_sim, *arguments.split()])
    assert launcher.wait() == 125
    assert message in launcher.stderr


def test_help(sim):
    assert sim.run([], ["--help"]).stdout.startswith("Usage: hca-sim")


@pytest.mark.parametrize("command, status", [
    (["sh", "-c", "exit 42"], 42),
    (["sh", "-c", "kill -KILL $$"], 128 + signal.SIGKILL),
    (["/dev/null"], 126),
    (["no such command"], 127),
])
def test_exit_status(sim, command, status):
    assert sim.run(command, check=False).returncode == status


def test_exit_status_when_sigchld_was_ignored(sim):
    def ignore():
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    assert sim.run(["false"], check=False, preexec_fn=ignore).returncode == 1


def test_command_gets_its_words_and_no_more_descriptors(sim):
    assert sim.run(["echo", "$HOME", "a  b", "--ports"]).stdout == "$HOME a  b --ports\n"
    listing = sim.run(["ls", "/proc/self/fd"], ["--pcap", "/dev/null"]).stdout
    assert listing.split() == ["0", "1", "2", "3"]  # the last is ls's own


def test_existing_preload_stays_first(sim):
    preload = " ".join(filter(None, [os.environ.get("LD_PRELOAD"), "libm.so.6"]))
    result = sim.run(["printenv", "LD_PRELOAD", "HCA_SIM_PID"], env={"LD_PRELOAD": preload})
    libraries, pid = result.stdout.splitlines()
    assert libraries.startswith(preload + ":") and libraries.endswith("/libhca-sim.so")
    assert int(pid) == result.pid


@pytest.mark.parametrize("options, names", [
    ([], ["hca0", "hca1"]),
    (["--ports", 1, "--wire", "tap"], ["hca0", "wire0"]),
    (["--ports", 16], [f"hca{port}" for port in range(16)]),
])
def test_interfaces_start_up(sim, options, names):
    found = links(sim.run(LINKS, options))
    assert "UP" in found["lo"]["flags"]
    assert {name for name in found if found[name]["link_type"] == "ether"} == set(names)
    assert len({found[name]["address"] for name in names}) == len(names)
    for name in names:
        assert (found[name]["operstate"], found[name]["mtu"]) == ("UP", 1500)


@pytest.mark.parametrize("model, device", [("cx4", "0x1013\n"), ("cx5", "0x1017\n")])
def test_sysfs_ties_the_names_of_a_port_together(sim, model, device):
    _, _, sysfs = start_idle(sim, ["--ports", 12, "--model", model])
    assert (sysfs / "class/infiniband_verbs/uverbs11/ibdev").read_text() == "mlx5_11\n"
    pci = (sysfs / "class/infiniband/mlx5_11/device").resolve()
    assert pci.name == "0000:ab:00.0"
    assert (pci / "device").read_text() == device
    assert os.listdir(pci / "net") == ["hca11"]
    gid = (sysfs / "class/infiniband/mlx5_11/ports/1/gids/0").read_text()
    assert gid == "fe80:0000:0000:0000:00ca:00ff:fe00:000b\n"  # RFC 4291, for 02:ca:00:00:00:0b


@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGINT, signal.SIGTERM, signal.SIGUSR1])
def test_signals_reach_the_command(sim, number):
    running = sim.spawn([sys.executable, "-c", EXIT_WITH_SIGNAL_NUMBER, int(number)])
    running.read_until("\n")
    running.send_signal(number)
    assert running.wait() == number


def test_termination_reaches_the_children_of_a_shell(sim):
    running = sim.spawn(["sh", "-c", "sh -c 'echo; exec sleep 600'; true"])
    running.read_until("\n")
    running.send_signal(signal.SIGTERM)
    assert running.wait() == 128 + signal.SIGTERM


def test_adapter_lives_as_long_as_a_daemon(sim):
    running = sim.spawn(["sh", "-c", "setsid -f sh -c 'echo $0; exec sleep 600' $$; exit 7"])
    command = int(running.read_until("\n"))
    wait_until(lambda: not Path(f"/proc/{command}").exists(), "the command to be reaped")
    assert "hca0" in links(sim.join(running, LINKS))
    running.send_signal(signal.SIGTERM)
    assert running.wait() == 7


def test_nothing_is_left_after_sigkill(sim):
    running, command, sysfs = start_idle(sim)
    running.send_signal(signal.SIGKILL)
    wait_until(lambda: not sysfs.parent.exists(), "the folder to go")
    wait_until(lambda: not is_running(command), "the command to end")


def test_nothing_is_left_of_net_mlx5(sim):
    arguments = [word for word in eal.base_args(2) if word != "--no-shconf"]
    running = sim.spawn(["sh", "-c", 'echo "$$ $RUNTIME_DIRECTORY"; exec "$@"', "sh",
                         "dpdk-testpmd", *arguments, *eal.device_args(sim.build, "mlx5", [0]),
                         "--", "--total-num-mbufs=2048", "--no-mlockall"])
    pid, runtime = running.read_until("\n").split()
    litter = [Path(f"/var/tmp/dpdk_net_mlx5_{pid}"), Path(runtime, "dpdk/rte/config")]
    wait_until(lambda: all(path.exists() for path in litter), "testpmd's files")
    running.send("")
    running.wait()
    assert not any(path.exists() for path in [*litter, Path(runtime)])


def test_clean_up_follows_no_link(sim, tmp_path):
    (tmp_path / "kept").touch()
    sim.run(["sh", "-c", 'ln -s "$0" "$SYSFS_PATH/link"', tmp_path])
    assert (tmp_path / "kept").exists()


def test_join_shares_the_adapter_even_while_it_starts(sim):
    running = sim.spawn(["cat"], ["--ports", 4])
    sim.join(running, ["ip", "link", "set", "hca3", "mtu", 4000])
    assert links(sim.join(running, LINKS))["hca3"]["mtu"] == 4000
    script = 'cat "$SYSFS_PATH/class/infiniband_verbs/uverbs3/ibdev"; exit 9'
    result = sim.join(running, ["sh", "-c", script], check=False)
    assert (result.stdout, result.returncode) == ("mlx5_3\n", 9)


def test_join_needs_an_adapter(sim):
    result = sim.join(sim.start(["cat"]), ["true"], check=False)
    assert result.returncode == 125 and "no adapter runs in process" in result.stderr


def test_ordinary_user_runs_and_joins(sim, copied_launcher):
    user = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.getuid() == 0 else {}
    process = {"cwd": "/", "env": {"TMPDIR": "/tmp"}, **user}
    script = "ip link set wire0 mtu 4000 && grep -c libhca-sim /proc/self/maps && exec cat"
    running = sim.start([copied_launcher, "--wire", "tap", "--", "sh", "-c", script], **process)
    assert int(running.read_until("\n")) > 0
    join = [copied_launcher, "--join", running.pid, "--"]
    joined = sim.start([*join, "sh", "-c", "ip link set hca0 down && ip -json link"], **process)
    assert joined.wait() == 0, str(joined)
    assert links(joined)["wire0"]["mtu"] == 4000
    assert running.wait() == 0 and running.stderr == ""


def test_missing_library_is_explained(sim, copied_launcher):
    copied_launcher.with_name("libhca-sim.so").unlink()
    launcher = sim.start([copied_launcher, "--", "true"])
    assert launcher.wait() == 125 and "keep it beside hca-sim" in launcher.stderr
