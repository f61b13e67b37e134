# SPDX-License-Identifier: BSD-3-Clause
"""Sends traffic between two network namespaces. It runs in a guest, where scapy would be slow.

Usage: sockets.py FAR_NAMESPACE. Each line of input is a JSON list of a function's name and its
arguments, and each line of output is its result. The near namespace sends, and the far receives.
"""

import ctypes
import json
import random
import socket
import struct
import sys
import threading

PATIENCE = 30
ETH_P_ALL = 3
SO_ATTACH_FILTER = 26
UDP_SEGMENT = 103
SKF_AD_RXHASH = 0xfffff000 + 32
LIBC = ctypes.CDLL(None)


def enter(namespace):
    assert LIBC.setns(namespace.fileno(), 0) == 0


def far_socket(*arguments):
    with open("/proc/thread-self/ns/net") as near, open(f"/run/netns/{sys.argv[1]}") as far:
        enter(far)
        made = socket.socket(*arguments)
        enter(near)
    made.settimeout(PATIENCE)
    return made


def family_of(address):
    return socket.AF_INET6 if ":" in address else socket.AF_INET


def stream(address, size):
    """Whether a TCP stream arrives intact."""
    data = random.Random(size).randbytes(size)
    with far_socket(family_of(address)) as listener:
        listener.bind((address, 0))
        listener.listen()
        with socket.create_connection(listener.getsockname()[:2], PATIENCE) as sender:
            thread = threading.Thread(target=sender.sendall, args=[data])
            thread.start()
            with listener.accept()[0] as receiver:
                receiver.settimeout(PATIENCE)
                received = receiver.makefile("rb").read(size)
            thread.join()
    return received == data


def segments(address, size, count):
    """Whether one send with UDP_SEGMENT arrives as the right datagrams."""
    parts = [random.Random(index).randbytes(size) for index in range(count)]
    with far_socket(family_of(address), socket.SOCK_DGRAM) as receiver, \
            socket.socket(family_of(address), socket.SOCK_DGRAM) as sender:
        receiver.bind((address, 0))
        sender.setsockopt(socket.SOL_UDP, UDP_SEGMENT, size)
        sender.sendto(b"".join(parts), receiver.getsockname())
        return [receiver.recv(65536) for _ in parts] == parts


def hash_filter(wanted):
    """Classic BPF that passes only frames to which the driver gave this hash."""
    return ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in [
        (0x20, 0, 0, SKF_AD_RXHASH), (0x15, 0, 1, wanted), (0x06, 0, 0, 65535), (0x06, 0, 0, 0)]))


def frame(data, wanted_hash):
    """Sends a frame from hca0 to hca1. Returns whether it arrives with that hash."""
    with far_socket(socket.AF_PACKET, socket.SOCK_RAW) as receiver, \
            socket.socket(socket.AF_PACKET, socket.SOCK_RAW) as sender:
        program = hash_filter(wanted_hash)
        receiver.setsockopt(socket.SOL_SOCKET, SO_ATTACH_FILTER,
                            struct.pack("HP", 4, ctypes.addressof(program)))
        receiver.bind(("hca1", ETH_P_ALL))
        sender.sendto(bytes.fromhex(data), ("hca0", 0))
        try:
            while receiver.recv(65536).hex() != data:
                pass
        except TimeoutError:
            return False
    return True


def datagrams(address, port, frames):
    """Sends frames from hca0. Returns the payloads that a UDP socket gets, up to b"last"."""
    with far_socket(family_of(address), socket.SOCK_DGRAM) as receiver, \
            socket.socket(socket.AF_PACKET, socket.SOCK_RAW) as sender:
        receiver.bind((address, port))
        for data in frames:
            sender.sendto(bytes.fromhex(data), ("hca0", 0))
        return [payload.hex() for payload in iter(lambda: receiver.recv(65536), b"last")]


if __name__ == "__main__":
    functions = {function.__name__: function for function in (stream, segments, frame, datagrams)}
    for line in sys.stdin:
        name, *arguments = json.loads(line)
        print(json.dumps(functions[name](*arguments)), flush=True)
