# SPDX-License-Identifier: BSD-3-Clause
"""hca-sim's injected faults from the command line, and net_mlx5 as their witness."""

import sys

import pytest

from harness.eal import mlx5_verbs_mode
from harness.netdev import Netdev
from harness.process import wait_until
from harness.wire import MACS, send_on_wire0

FRAME = bytes.fromhex("".join(MACS).replace(":", "") + "88b5").ljust(100, b"\0")
# net_mlx5 would leave a file for each error.
NO_DUMPS = "max_dump_files_num=0"
FAILING_ALLOCATIONS = """
import ctypes
verbs = ctypes.CDLL("libibverbs.so.1")
verbs.ibv_get_device_list.restype = ctypes.POINTER(ctypes.c_void_p)
verbs.ibv_open_device.restype = verbs.ibv_alloc_pd.restype = ctypes.c_void_p
device = ctypes.c_void_p(verbs.ibv_get_device_list(None)[0])
context = ctypes.c_void_p(verbs.ibv_open_device(device))
assert ctypes.CDLL(None).hca_sim_fault(b"command,rate=4,count=0") == 0
print([n for n in range(1000) if not verbs.ibv_alloc_pd(context)])
"""


def inject(sim, running, spec):
    control = sim.start([sim.build.hca_sim, "--control", running.pid, "fault", spec])
    assert control.wait() == 0, str(control)


@pytest.mark.parametrize("arguments, message", [
    ("--fault melt", "kinds: tx-error rx-error"),
    ("--fault tx-error,run=2", "settings: port= after= count= rate= syndrome="),
    ("--fault tx-error,syndrome", "syndrome="),
    ("--fault tx-error,syndrome=0x100", "from 1 to 255"),
    ("--fault tx-error,after=-1", "not '-1'"),
    ("--fault die,port=2", "from 0 to 1"),
    ("--fault die,port=0,port=1", "only once"),
    ("--fault rx-error,run=65", "from 1 to 64"),
    ("--fault rx-error,rate=0", "from 1 to"),
    ("--fault command,errno=EBAD", "such as ENOMEM"),
    ("--fault stall", "dir=tx or dir=rx"),
    ("--fault stall,dir=up", "tx|rx"),
    ("--seed -1", "not '-1'"),
])
def test_bad_faults_are_explained(sim, arguments, message):
    launcher = sim.run(["true"], arguments.split(), check=False)
    assert launcher.returncode == 125
    assert message in launcher.stderr


@pytest.mark.parametrize("spec", ["die", "unplug", "command,count=0"])
def test_a_fault_from_the_start_keeps_to_its_port(sim, spec):
    runs = [sim.run(["ibv_devinfo", "-d", f"mlx5_{port}"], ["--fault", f"{spec},port=1"],
                    check=False) for port in (0, 1)]
    assert [run.returncode == 0 for run in runs] == [True, False]


def test_the_seed_decides_the_run(sim):
    first, again, other = (
        sim.run([sys.executable, "-I", "-c", FAILING_ALLOCATIONS], ["--seed", seed]).stdout
        for seed in (1, 1, 2))
    assert first == again != other
    assert 200 < len(first.split()) < 300


@pytest.mark.parametrize("wire", ["cross", "tap"])
def test_a_cut_cable_takes_the_carrier(sim, wire):
    running = sim.spawn(["cat"], ["--wire", wire, "--fault", "link-down,port=0"])
    netdevs = [Netdev(sim, running, port) for port in (0, 1)]

    def links():
        return [netdev.ethtool()["Link detected"] for netdev in netdevs]

    assert links() == ["no", "no" if wire == "cross" else "yes"]
    inject(sim, running, "link-up")
    assert links() == ["yes", "yes"]


def forwarder(testpmd, devargs="", options=()):
    """net_mlx5 returns each frame that wire0 sends."""
    pmd = testpmd("mlx5", ports=[0], devargs=",".join(filter(None, [NO_DUMPS, devargs])),
                  options=["--wire", "tap", *options], args=["--port-topology=loop"])
    pmd("start")
    return pmd


def send_until(sim, pmd, condition, what):
    def sent_and_true():
        send_on_wire0(sim, pmd, [FRAME] * 40)
        return condition()
    wait_until(sent_and_true, what)


@pytest.mark.parametrize("spec, counter, devargs", [
    ("tx-error,syndrome=0x04,after=3", "TX-errors", ""),
    ("rx-error,syndrome=0x04,after=3", "RX-errors", "rx_vec_en=0"),
    ("rx-error,syndrome=0x02,after=3", "RX-errors", ""),
])
@pytest.mark.parametrize("devx", [True, False], ids=["devx", "verbs"])
def test_net_mlx5_recovers(testpmd, sim, spec, counter, devargs, devx):
    if not devx:
        devargs = ",".join(filter(None, [devargs, mlx5_verbs_mode()]))
    pmd = forwarder(testpmd, devargs, [] if devx else ["--refuse", "devx"])
    netdev = Netdev(sim, pmd.process, 0)

    def on_the_wire():
        return int(netdev.ethtool("-S")["tx_packets_phy"])

    inject(sim, pmd.process, spec)
    send_until(sim, pmd, lambda: pmd.stats(0)[counter] > 0, "net_mlx5 to see the error")
    before = on_the_wire()
    send_until(sim, pmd, lambda: on_the_wire() > before + 40, "forwarding to resume")
    pmd.quit()


@pytest.mark.needs_devx
def test_a_silent_drop_is_counted(testpmd, sim):
    pmd = forwarder(testpmd, options=["--fault", "oversize,silent=1,count=3"])
    send_on_wire0(sim, pmd, [FRAME] * 5)
    wait_until(lambda: pmd.stats(0)["RX-packets"] == 2, "two frames")
    assert Netdev(sim, pmd.process, 0).ethtool("-S")["rx_oversize_pkts_buffer"] == "3"
    pmd.quit()


@pytest.mark.needs_devx
def test_a_long_stall_overflows_the_port(testpmd, sim):
    pmd = testpmd("mlx5", options=["--fault", "stall,dir=rx"],
                  args=["--forward-mode=txonly", "--txpkts=1500"])
    pmd("start")
    wait_until(lambda: pmd.xstats(1)["rx_phy_discard_packets"] > 100, "the port to overflow")
    pmd.quit()


def circulate(pmd, packets):
    """Forwards until both ports have received more than this, all whole, and quits."""
    pmd("start tx_first 4")
    wait_until(lambda: min(pmd.stats(port)["RX-packets"] for port in (0, 1)) > packets,
               "many laps of the rings")
    pmd("stop")
    for port in pmd.stats(0), pmd.stats(1):
        assert port["RX-errors"] == port["TX-errors"] == 0
        assert port["RX-bytes"] == 64 * port["RX-packets"]
    pmd.quit()


@pytest.mark.parametrize("devargs, options", [
    ("", []),
    ("rx_vec_en=0", ["--fault", "hostile,wrap=1"]),
    ("rx_vec_en=0", ["--fault", "late,rounds=3,rate=20,count=0"]),
], ids=["vector", "wrap", "late"])
def test_net_mlx5_survives_the_hostile_mode(testpmd, devargs, options):
    pmd = testpmd("mlx5", devargs=devargs, options=["--hostile", "--seed", 7, *options])
    circulate(pmd, 20000)


@pytest.mark.needs_devx
def test_hostile_counters_wrap(testpmd, sim):
    """Nothing polls the ring of 64 buffers."""
    pmd = testpmd("mlx5", ports=[0], devargs="rx_vec_en=0", args=["--rxd=64"],
                  options=["--wire", "tap", "--hostile"])
    netdev = Netdev(sim, pmd.process, 0)

    def out_of_buffer():
        return netdev.run("sh", "-c", "cat $SYSFS_PATH/class/infiniband/mlx5_0/ports/1/"
                          "hw_counters/out_of_buffer").stdout

    assert out_of_buffer() == f"{2**32 - 16}\n"
    assert netdev.ethtool("-S")["rx_packets_phy"] == str(2**64 - 16)
    send_on_wire0(sim, pmd, [FRAME] * 84)
    wait_until(lambda: out_of_buffer() == "4\n", "20 frames to be missed")
    assert netdev.ethtool("-S")["rx_packets_phy"] == "68"
    pmd.quit()
