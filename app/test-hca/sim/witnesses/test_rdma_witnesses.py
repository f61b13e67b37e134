# SPDX-License-Identifier: BSD-3-Clause
"""Others' RDMA programs run unmodified between two processes on hca-sim, and break no rule."""

import os
import re
import signal
import sys
from pathlib import Path

import pytest
from scapy.layers.inet import IP, UDP
from scapy.layers.inet6 import IPv6
from scapy.layers.l2 import Ether

from harness.netdev import Netdev
from harness.process import wait_until
from harness.wire import SEND_FRAMES
from rdma_programs import Programs

# InfiniBand's opcodes: a transport plus an operation.
RC, UC, UD, XRC = 0x00, 0x20, 0x60, 0xa0
SEND_LAST, SEND_ONLY, WRITE_LAST, WRITE_ONLY = 0x02, 0x04, 0x08, 0x0a
READ_REQUEST, COMPARE_SWAP, FETCH_ADD = 0x0c, 0x13, 0x14

ROUNDS = 40
SAME_CODE = pytest.mark.not_sanitized("other cases take the adapter through the same code")


def case(name, *values, sanitized=False):
    return pytest.param(*values, id=name, marks=[] if sanitized else [SAME_CODE])


@pytest.fixture(scope="module", autouse=True)
def leave_no_xrc_file():
    """The programs make these under fixed names, and another user's run could not open them."""
    files = [Path(f"/tmp/xrc_domain{end}") for end in ("", "_client", "_server")]
    new = [path for path in files if not path.exists()]
    yield
    for path in new:
        path.unlink(missing_ok=True)


@pytest.fixture
def new_programs(sim, tmp_path):
    return lambda *options: Programs(sim, tmp_path, options)


@pytest.fixture
def programs(new_programs):
    return new_programs()


def pingpong(kind, *args, rounds=ROUNDS):
    return lambda port: ["stdbuf", "-oL", f"ibv_{kind}_pingpong", "-d", f"mlx5_{port}", "-g", 0,
                         "-n", rounds, *args]


def perftest(test, *args):
    return lambda port: [f"ib_{test}", "-d", f"mlx5_{port}", "-x", 0, "-F", "-n", ROUNDS, *args]


def ucx(transport, test, layout, size, setting="UCX_IB_MLX5_DEVX=n"):
    return lambda port: ["env", setting, "ucx_perftest", "-d", f"mlx5_{port}:1",
                         "-x", transport, "-t", test, "-D", layout, "-s", size,
                         "-n", ROUNDS, "-w", 1]


def check_pingpong(programs, command, opcode, port=1, server=None, rounds=ROUNDS):
    server = server or programs.serve(command)
    output = programs.connect(server, command, port)
    assert f"\n{rounds} iters in " in output
    # The server's check of the data only prints.
    assert "invalid data" not in server.stdout + output
    assert programs.opcodes()[opcode] >= 2 * rounds


@pytest.mark.parametrize("kind, args, opcode", [
    case("rc", "rc", [], RC + SEND_LAST, sanitized=True),
    case("rc-events", "rc", ["-e"], RC + SEND_LAST, sanitized=True),
    case("rc-new-post", "rc", ["-N"], RC + SEND_LAST),
    case("rc-one-byte", "rc", ["-s", 1], RC + SEND_ONLY),
    case("uc", "uc", [], UC + SEND_LAST, sanitized=True),
    case("uc-events", "uc", ["-e"], UC + SEND_LAST),
    case("ud", "ud", ["-s", 1024], UD + SEND_ONLY, sanitized=True),
    case("ud-events", "ud", ["-s", 1024, "-e"], UD + SEND_ONLY),
    case("srq", "srq", [], RC + SEND_LAST, sanitized=True),
    case("srq-events", "srq", ["-e"], RC + SEND_LAST),
])
def test_pingpong(programs, kind, args, opcode):
    check_pingpong(programs, pingpong(kind, "-c", *args), opcode)


@pytest.mark.parametrize("args", [case("polled", [], sanitized=True), case("events", ["-e"])])
def test_xsrq_pingpong(programs, args):
    assert "success" in programs.run(pingpong("xsrq", "-m", 1024, *args))
    assert programs.opcodes()[XRC + SEND_LAST] >= 2 * ROUNDS


def test_pingpong_within_one_port(programs):
    check_pingpong(programs, pingpong("rc", "-c"), RC + SEND_LAST, port=0)
    assert "tx_packets_phy" not in Netdev(programs.sim, programs.adapter, 0).counters()


@SAME_CODE
def test_pingpong_on_connectx_4(new_programs):
    check_pingpong(new_programs("--model", "cx4"), pingpong("rc", "-c"), RC + SEND_LAST)


def frames_lost(programs):
    return sum(map(int, re.findall(r"lost (\d+)", programs.finish())))


def test_pingpong_on_a_lossy_cable(new_programs):
    # The losses end early: one side leaves at once, so a lost last ACK would fail on a card too.
    programs = new_programs("--fault", "lose,rate=20,count=10")
    check_pingpong(programs, pingpong("rc", "-c", rounds=200), RC + SEND_LAST, rounds=200)
    assert frames_lost(programs) == 10


def check_perftest(programs, test, size, args, opcode):
    output = programs.run(perftest(test, *([] if "atomic" in test else ["-s", size]), *args))
    assert re.search(rf"^ {size} +{ROUNDS} ", output, re.M), output
    assert programs.opcodes()[opcode] >= ROUNDS


@pytest.mark.parametrize("test, size, args, opcode", [
    case("send_bw", "send_bw", 65536, [], RC + SEND_LAST),
    case("send_lat-inline", "send_lat", 200, ["-I", 200], RC + SEND_ONLY, sanitized=True),
    case("write_bw", "write_bw", 65536, [], WRITE_LAST, sanitized=True),
    case("write_lat", "write_lat", 2, [], WRITE_ONLY),
    case("read_bw", "read_bw", 65536, [], READ_REQUEST, sanitized=True),
    case("read_lat", "read_lat", 2, [], READ_REQUEST),
    case("atomic_bw", "atomic_bw", 8, [], FETCH_ADD, sanitized=True),
    case("atomic_lat-swap", "atomic_lat", 8, ["-A", "CMP_AND_SWAP"], COMPARE_SWAP),
    case("send_bw-srq", "send_bw", 4096, ["--use-srq"], RC + SEND_LAST),
    case("send_bw-ud", "send_bw", 1024, ["-c", "UD"], UD + SEND_ONLY),
    case("send_lat-xrc", "send_lat", 2, ["-c", "XRC"], XRC + SEND_ONLY),
    case("write_bw-uc", "write_bw", 4096, ["-c", "UC"], UC + WRITE_LAST),
    case("write_bw-old-post", "write_bw", 4096, ["--use_old_post_send"], WRITE_LAST),
    case("read_bw-xrc", "read_bw", 4096, ["-c", "XRC"], XRC + READ_REQUEST),
])
def test_perftest(programs, test, size, args, opcode):
    check_perftest(programs, test, size, args, opcode)


@SAME_CODE
@pytest.mark.parametrize("test, opcode", [("write_bw", WRITE_LAST), ("read_bw", READ_REQUEST)])
def test_perftest_on_a_lossy_cable(new_programs, test, opcode):
    programs = new_programs("--fault", "lose,rate=20,count=0")
    check_perftest(programs, test, 4096, [], opcode)
    assert frames_lost(programs) > 0


@pytest.mark.parametrize("transport, test, layout, size, opcode", [
    case("am-short", "rc_mlx5", "am_lat", "short", 8, RC + SEND_ONLY),
    case("am-bcopy", "rc_mlx5", "am_bw", "bcopy", 8000, RC + SEND_LAST),
    case("am-zcopy", "rc_mlx5", "am_bw", "zcopy", 8000, RC + SEND_LAST, sanitized=True),
    case("put-short", "rc_mlx5", "put_lat", "short", 200, WRITE_ONLY),
    case("put-bcopy", "rc_mlx5", "put_bw", "bcopy", 8000, WRITE_LAST),
    case("put-zcopy", "rc_mlx5", "put_bw", "zcopy", "30000,5,20000", WRITE_LAST),
    case("get-bcopy", "rc_mlx5", "get", "bcopy", 8, READ_REQUEST, sanitized=True),
    case("get-zcopy", "rc_mlx5", "get", "zcopy", "30000,5,20000", READ_REQUEST),
    case("add", "rc_mlx5", "add_lat", "short", 8, FETCH_ADD),
    case("fetch-add", "rc_mlx5", "fadd", "short", 8, FETCH_ADD),
    case("compare-swap", "rc_mlx5", "cswap", "short", 8, COMPARE_SWAP),
    case("ud-short", "ud_mlx5", "am_lat", "short", 8, UD + SEND_ONLY),
    case("ud-zcopy", "ud_mlx5", "am_bw", "zcopy", 1000, UD + SEND_ONLY),
])
def test_ucx_writes_its_own_wqes(programs, transport, test, layout, size, opcode):
    output = programs.run(ucx(transport, test, layout, size))
    assert re.search(rf"^Final: +{ROUNDS} ", output, re.M), output
    assert programs.opcodes()[opcode] >= ROUNDS


@pytest.mark.needs_devx
@pytest.mark.parametrize("test, layout, opcode", [
    case("send", "am_bw", "bcopy", RC + SEND_LAST, sanitized=True),
    case("put", "put_bw", "bcopy", WRITE_LAST),
    case("get", "get", "bcopy", READ_REQUEST),
    case("compare-swap", "cswap", "short", COMPARE_SWAP),
])
def test_ucx_makes_its_queues_by_devx(programs, test, layout, opcode):
    """Its QPs and its cyclic RMP complete on CQs of verbs, and both ends are on one port. With
    relaxed ordering, its default on some CPUs, it writes through a second, indirect key."""
    size = 8 if layout == "short" else 8000
    output = programs.run(ucx("rc_mlx5", test, layout, size, "UCX_IB_PCI_RELAXED_ORDERING=on"))
    assert re.search(rf"^Final: +{ROUNDS} ", output, re.M), output
    assert programs.opcodes()[opcode] >= ROUNDS


@SAME_CODE
def test_ucx_takes_no_other_transport_than_the_one_named(programs):
    """The control for the test above, with a transport that the adapter lacks."""
    command = ucx("dc_mlx5", "am_lat", "short", 8)
    programs.serve(command)
    client = programs.sim.run([*command(1), "127.0.0.1"], programs.join, check=False)
    assert client.returncode != 0
    assert "Cannot use dc_mlx5/mlx5_1:1" in client.stdout
    assert not programs.opcodes()


def roce_frame(network, queue, size):
    """An RC send to port 0's MAC, in hexadecimal."""
    head = Ether(src="02:ca:00:00:00:01", dst="02:ca:00:00:00:00") / network / UDP(dport=4791)
    bth = bytes([RC + SEND_ONLY, 0, 0xff, 0xff]) + queue.to_bytes(4, "big")
    return bytes(head / bth.ljust(size - len(head), b"\0")).hex()


def send_to_port_0(programs, *frames):
    programs.sim.run([sys.executable, "-I", "-c", SEND_FRAMES, "hca1", *frames], programs.join)


@pytest.mark.parametrize("first", ["rdma", "ethernet"])
def test_ethernet_queues_and_rdma_share_a_port(programs, testpmd, first):
    command = pingpong("rc", "-c")
    if first == "rdma":
        server = programs.serve(command)
    pmd = testpmd(options=programs.join)
    if first == "ethernet":
        server = programs.serve(command)
    assert "Promiscuous mode: enabled" in pmd("show port info 0")

    def received():
        stats = pmd.stats(0)
        return stats["RX-packets"], stats["RX-bytes"]

    # Of three frames for the server's queue pair, the first is for the port's own address.
    queue = int(re.search(r"QPN (\w+)", server.read_until("PSN"))[1], 16)
    pmd("set fwd rxonly")
    pmd("start")
    send_to_port_0(
        programs,
        roce_frame(IPv6(src="fe80::ca:ff:fe00:1", dst="fe80::ca:ff:fe00:0"), queue, 100),
        roce_frame(IPv6(src="fe80::ca:ff:fe00:1", dst="2001:db8::1"), queue, 200),
        roce_frame(IP(src="192.0.2.2", dst="192.0.2.1"), queue, 400))
    wait_until(lambda: received()[0] >= 2, "the frames for other addresses")
    pmd("stop")
    assert received() == (2, 600)

    # One burst from each port goes round for as long as testpmd forwards.
    for line in "clear port stats all", "set fwd io", "set burst 4", "start tx_first":
        pmd(line)
    wait_until(lambda: received()[0] > 4, "testpmd to forward")
    check_pingpong(programs, command, RC + SEND_LAST, server=server)
    before = received()[0]
    wait_until(lambda: received()[0] > before + 8, "testpmd to go on forwarding")
    pmd("stop")
    for port in 0, 1:
        stats = pmd.stats(port)
        assert stats["RX-bytes"] == 64 * stats["RX-packets"], "a RoCE frame reached testpmd"
    pmd.quit()


def test_an_rdma_program_takes_no_ethernet_frame_with_it(programs, testpmd):
    """Frames visit the programs in turn, so these wait behind the stopped one until it dies."""
    server = programs.serve(pingpong("rc"))
    pmd = testpmd(options=programs.join, args=["--forward-mode=rxonly", "--auto-start"])
    os.killpg(server.pid, signal.SIGSTOP)
    send_to_port_0(programs, *[roce_frame(IP(src="192.0.2.2", dst="192.0.2.1"), 2, 100)] * 5)
    netdev = Netdev(programs.sim, programs.adapter, 0)
    wait_until(lambda: netdev.counters().get("rx_packets_phy") == 5, "the frames to arrive")
    os.killpg(server.pid, signal.SIGKILL)
    wait_until(lambda: pmd.stats(0)["RX-packets"] == 5, "testpmd to get the frames")
    pmd.quit()
