# SPDX-License-Identifier: BSD-3-Clause
"""What test_wire.py runs inside hca-sim: wire_scenarios.py LIBRARY SCENARIO [ARGUMENT...].

A scenario plays the device model, through the calls of wire.h, and fails by an assertion.
"""

import ctypes
import errno
import os
import signal
import socket
import subprocess
import sys
import time
import traceback
from pathlib import Path

ETHERTYPE = 0x88B5  # IEEE 802's for local experiments
PATIENCE = 60
CLONE_NEWNET = 0x40000000

wire = ctypes.CDLL(sys.argv[1])
wire.wire_peek.restype = ctypes.c_void_p
wire.wire_wait.argtypes = [ctypes.c_int64]


def frame(number, length=64):
    header = b"\xff" * 6 + b"\x02\0\0\0\0\x09" + ETHERTYPE.to_bytes(2, "big")
    return (header + number.to_bytes(4, "big") * (length // 4))[:length]


def ip(arguments):
    return subprocess.check_output(["ip", *arguments.split()], text=True)


def set_mtu(mtu, *interfaces):
    for name in interfaces:
        ip(f"link set {name} mtu {mtu}")
    wire.wire_sync()


def listen(interface):
    """A socket on which the kernel's side sends and receives the test's frames."""
    packets = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
    packets.bind((interface, ETHERTYPE))
    packets.settimeout(PATIENCE)
    return packets


class Port:
    def __init__(self, number):
        self.endpoint = ctypes.c_void_p()
        assert wire.wire_open(ctypes.byref(ctypes.c_void_p())) == 0
        assert wire.wire_attach(number, ctypes.byref(self.endpoint)) == 0

    def try_send(self, data):
        result = wire.wire_send(self.endpoint, data, len(data))
        assert result in (0, -errno.EAGAIN)
        return result == 0

    def send(self, data):
        while not self.try_send(data):
            pass

    def peek(self):
        length = ctypes.c_uint32()
        data = wire.wire_peek(self.endpoint, ctypes.byref(length))
        return data and ctypes.string_at(data, length.value)

    def receive(self):
        """Sleeps, without a time limit, until a frame comes."""
        while not (data := self.peek()):
            wire.wire_wait(-1)
        wire.wire_consume(self.endpoint)
        return data

    def drain(self):
        frames = []
        while self.peek():
            frames.append(self.receive())
        return frames


def on_port(number, action):
    """Runs action(port) in a child. Returns its process ID once it is attached."""
    ready, attached = os.pipe()
    pid = os.fork()
    if pid == 0:
        try:
            port = Port(number)
            os.write(attached, b".")
            action(port)
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    os.close(attached)
    assert os.read(ready, 1)
    return pid


def expect_success(pid):
    assert os.waitpid(pid, 0)[1] == 0


def kill(pid):
    os.kill(pid, signal.SIGKILL)
    os.waitpid(pid, 0)


def cabling(*far_ports):
    ports = [Port(number) for number in range(len(far_ports))]
    for number, port in enumerate(ports):
        port.send(frame(number))
    for number, far in enumerate(far_ports):
        assert ports[int(far)].drain() == [frame(number)]


def stream_between_processes():
    """Many times the ring's size, in lengths that meet its end at ever new places."""
    def frames():
        return (frame(number, 18 + number * 37 % 8999) for number in range(20000))

    def check(port):
        for expected in frames():
            assert port.receive() == expected

    sender = Port(0)
    set_mtu(9000, "hca0", "hca1")
    receiver = on_port(1, check)
    for data in frames():
        sender.send(data)
    expect_success(receiver)


def back_pressure(count):
    """Sends until the inbox is full, and then one for each taken, so that the ring wraps."""
    sender, receiver = Port(0), Port(1)
    set_mtu(9000, "hca0", "hca1")
    frames = [frame(number, 9014 - number % 100) for number in range(int(count))]
    received = []
    for data in frames:
        while not sender.try_send(data):
            received.append(receiver.receive())
    assert received, "the inbox never filled"
    assert received + receiver.drain() == frames


def jumbo_frames_wait_for_a_step():
    sender, receiver = Port(0), Port(1)
    set_mtu(9000, "hca0", "hca1")
    frames = [frame(number, 9014) for number in range(4096)]
    assert all(sender.try_send(data) for data in frames)
    assert receiver.drain() == frames


def stalled_receiver():
    sender, receiver = Port(0), Port(1)
    accepted = 0
    while sender.try_send(frame(accepted, 1500)):
        accepted += 1
    for _ in range(3):
        sender.send(frame(0, 1500))
    assert len(receiver.drain()) == accepted
    sender.send(frame(1))
    assert receiver.drain() == [frame(1)]


def passing_on():
    def take_one_and_pass_one(port):
        assert port.receive() == frame(1)
        while not port.peek():
            wire.wire_wait(-1)
        wire.wire_pass_on(port.endpoint)

    netdev = listen("hca1")
    sender, first = Port(0), Port(1)
    second = on_port(1, take_one_and_pass_one)
    for number in range(3):
        sender.send(frame(number))
    assert first.receive() == frame(0)
    wire.wire_pass_on(first.endpoint)
    wire.wire_pass_on(first.endpoint)
    expect_success(second)
    assert netdev.recv(2000) == frame(2)


def attach_limits():
    port = Port(0)
    assert wire.wire_attach(0, ctypes.byref(ctypes.c_void_p())) == -errno.EBUSY
    assert wire.wire_attach(2, ctypes.byref(ctypes.c_void_p())) == -errno.EINVAL
    others = [on_port(1, lambda _: signal.pause()) for _ in range(8)]
    assert wire.wire_attach(1, ctypes.byref(ctypes.c_void_p())) == -errno.EUSERS
    for pid in others:
        kill(pid)
    Port(1)
    wire.wire_detach(port.endpoint)
    Port(0)


def killed_receiver():
    netdev = listen("hca1")
    sender = Port(0)
    receiver = on_port(1, lambda _: signal.pause())
    sender.send(frame(0))
    sender.send(frame(1))
    kill(receiver)
    wire.wire_sync()
    sender.send(frame(2))
    assert netdev.recv(2000) == frame(2)


def sender_dies_holding_the_lock():
    def send_from_a_bad_address(port):
        ctypes.CDLL(None).prctl(4, 0, 0, 0, 0)  # PR_SET_DUMPABLE: no core file
        wire.wire_send(port.endpoint, ctypes.c_void_p(8), 64)

    sender, receiver = Port(0), Port(1)
    assert os.waitpid(on_port(0, send_from_a_bad_address), 0)[1] != 0
    sender.send(frame(1))
    assert receiver.drain() == [frame(1)]


def mtu():
    sender, receiver = Port(0), Port(1)
    for length in (13, 14, 1518, 1519):
        sender.send(frame(0, length))
    set_mtu(2000, "hca0")
    sender.send(frame(0, 1520))
    set_mtu(2000, "hca1")
    sender.send(frame(0, 2018))
    assert [len(data) for data in receiver.drain()] == [14, 1518, 2018]


def link():
    sender, receiver = Port(0), Port(1)
    for number, (interface, state) in enumerate(
            [("hca0", "down"), ("hca0", "up"), ("hca1", "down"), ("hca1", "up")]):
        ip(f"link set {interface} {state}")
        wire.wire_sync()
        sender.send(frame(number))
        assert ("LOWER_UP" in ip("link show hca0")) == (state == "up")
    assert receiver.drain() == [frame(1), frame(3)]


def sync_waits_for_the_launcher():
    sender, receiver = Port(0), Port(1)
    launcher = int(os.environ["HCA_SIM_PID"])
    os.kill(launcher, signal.SIGSTOP)
    ip("link set hca1 down")
    with subprocess.Popen(["sh", "-c", 'sleep 0.2; kill -CONT "$HCA_SIM_PID"']):
        wire.wire_sync()
        sender.send(frame(0))
    assert receiver.drain() == []


def kernel_frames():
    """What the kernel sends on hca0 is in port 1's inbox after one sync, VLAN tags and all."""
    receiver = Port(1)
    plain = frame(0)
    frames = [plain[:12] + bytes.fromhex(tags) + plain[12:]
              for tags in ("", "81000000", "8100e005", "88a8000181000002")]
    netdev = listen("hca0")
    for data in frames:
        netdev.send(data)
    wire.wire_sync()
    assert receiver.drain() == frames


def tap():
    ports = [Port(0), Port(1)]
    for number, port in enumerate(ports):
        far_end = listen(f"wire{number}")
        port.send(frame(1))
        assert far_end.recv(2000) == frame(1)
        far_end.send(frame(2))
        wire.wire_sync()
        assert port.drain() == [frame(2)]
    set_mtu(9000, "hca0")
    ports[0].send(frame(3, 9000))
    ip("link set wire1 down")
    wire.wire_sync()
    ports[1].send(frame(4))
    assert "NO-CARRIER" in ip("link show hca1")


def capture(path):
    """Each frame is in the file by the time that wire_send() returns."""
    sender, receiver = Port(0), Port(1)
    sender.send(frame(0))
    assert Path(path).read_bytes().endswith(frame(0))
    wire.wire_pass_on(receiver.endpoint)
    sender.send(frame(1, 1600))
    listen("hca1").send(frame(2))
    wire.wire_sync()
    assert sender.drain() == [frame(2)]


def out_of_buffer():
    def count(port):
        for _ in range(6):
            wire.wire_count_out_of_buffer(port.endpoint)
        wire.wire_publish_counters()

    expect_success(on_port(1, count))
    count(Port(1))
    devices = Path(os.environ["SYSFS_PATH"], "class/infiniband")
    for file in sorted(devices.glob("*/ports/1/hw_counters/out_of_buffer")):
        print(int(file.read_text()))


def wake_before_wait():
    Port(0)
    wire.wire_wake()
    wire.wire_wait(-1)
    wire.wire_wait(1000)


def silence():
    """Outlasts the second within which IPv6 would probe for its link-local address."""
    for interface in ("hca0", "wire1"):
        ip(f"link set {interface} down")
        ip(f"link set {interface} up")
    time.sleep(1.5)
    assert "inet" not in ip("address show hca0") + ip("address show wire1")


def tcp_between_kernels(interface):
    """A transfer from wire0, in a namespace of its own, to another interface."""
    data = os.urandom(1 << 20)
    ip(f"address add 192.0.2.1/24 dev {interface}")
    server = socket.create_server(("192.0.2.1", 5000))
    server.settimeout(PATIENCE)
    pid = os.fork()
    if pid == 0:
        assert ctypes.CDLL(None).unshare(CLONE_NEWNET) == 0
        os.kill(os.getpid(), signal.SIGSTOP)
        ip("address add 192.0.2.2/24 dev wire0")
        ip("link set wire0 up")
        with socket.create_connection(("192.0.2.1", 5000), PATIENCE) as client:
            client.sendall(data)
            client.recv(1)
        os._exit(0)
    assert os.WIFSTOPPED(os.waitpid(pid, os.WUNTRACED)[1])
    ip(f"link set wire0 netns {pid}")
    os.kill(pid, signal.SIGCONT)
    with server.accept()[0] as connection:
        assert connection.recv(len(data), socket.MSG_WAITALL) == data
    expect_success(pid)


if __name__ == "__main__":
    globals()[sys.argv[2]](*sys.argv[3:])
