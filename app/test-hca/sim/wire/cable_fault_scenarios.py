# SPDX-License-Identifier: BSD-3-Clause
"""What test_cable_faults.py runs inside hca-sim, in the manner of wire_scenarios.py.

Most scenarios print what arrived, as JSON.
"""

import ctypes
import json
import sys

from wire_scenarios import Port, expect_success, frame, listen, on_port, set_mtu, wire

sim = ctypes.CDLL(None)
sim.hca_sim_count.restype = ctypes.c_long


def numbers(frames):
    return [int.from_bytes(data[14:18], "big") for data in frames]


def counts(port):
    return {deed: sim.hca_sim_count(f"cable_{deed}.{port}".encode())
            for deed in ("lost", "duplicated", "reordered", "garbled")}


def stream(count):
    """One lock-step that sends from port 0 to port 1, and the start of the next."""
    sender, receiver = Port(0), Port(1)
    for number in range(int(count)):
        sender.send(frame(number))
    wire.wire_sync()
    print(json.dumps({"frames": [data.hex() for data in receiver.drain()], **counts(0)}))


def both_ways():
    """Frames 0 to 3 from each of four ports in turn."""
    ports = [Port(number) for number in range(4)]
    for port in ports:
        for number in range(4):
            port.send(frame(number))
    print(json.dumps([numbers(port.drain()) for port in ports]))


def through_a_tap(arrivals):
    port, far_end = Port(0), listen("wire0")
    for number in range(4):
        port.send(frame(number))
        far_end.send(frame(number))
    print(json.dumps([numbers(far_end.recv(100) for _ in range(int(arrivals))),
                      numbers(port.receive() for _ in range(int(arrivals)))]))


def then_silence():
    """Nothing follows the frames, and their sender makes no further call."""
    def expect(port):
        assert port.receive() == frame(1)

    receiver = on_port(1, expect)
    Port(0).send(frame(1))
    expect_success(receiver)


def back_pressure():
    sender, receiver = Port(0), Port(1)
    set_mtu(9000, "hca0", "hca1")
    received = []
    for number in range(1000):
        while not sender.try_send(frame(number, 9000)):
            received.append(receiver.receive())
    assert received, "the inbox never filled"
    print(json.dumps(numbers(received + receiver.drain())))


def armed_and_cleared():
    sender, receiver = Port(0), Port(1)
    for number, fault in enumerate([b"clear", b"lose,count=0", b"clear"]):
        assert sim.hca_sim_fault(fault) == 0
        sender.send(frame(number))
    assert numbers(receiver.drain()) == [0, 2]
    assert sim.hca_sim_count(b"faults") == 1


if __name__ == "__main__":
    globals()[sys.argv[2]](*sys.argv[3:])
