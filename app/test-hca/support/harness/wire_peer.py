# SPDX-License-Identifier: BSD-3-Clause
"""A tester at the far ends of `hca-sim --wire tap`, as a program.

A line of hexadecimal input is a frame to send on wire0. An empty line is answered with the next
frame that arrives on wire1. Two arguments name other interfaces.
"""

import socket
import struct
import sys

ETH_P_ALL, SOL_PACKET, PACKET_AUXDATA, TP_STATUS_VLAN_VALID = 3, 263, 8, 1 << 4
AUXDATA = struct.Struct("3I4H")


def packet_socket(interface, protocol):
    packets = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
    packets.setsockopt(SOL_PACKET, PACKET_AUXDATA, 1)
    packets.bind((interface, protocol))
    return packets


def receive(packets):
    data, [(_, _, auxiliary)], _, _ = packets.recvmsg(1 << 16, socket.CMSG_SPACE(AUXDATA.size))
    status, *_, tci, tpid = AUXDATA.unpack(auxiliary)
    # The kernel takes the outer tag off before a socket sees the frame.
    tag = struct.pack("!HH", tpid, tci) if status & TP_STATUS_VLAN_VALID else b""
    return data[:12] + tag + data[12:]


def main():
    outlet, inlet = sys.argv[1:] or ("wire0", "wire1")
    with packet_socket(outlet, 0) as near, packet_socket(inlet, ETH_P_ALL) as far:
        for line in sys.stdin:
            if line.strip():
                near.send(bytes.fromhex(line))
            else:
                print(receive(far).hex(), flush=True)


if __name__ == "__main__":
    main()
