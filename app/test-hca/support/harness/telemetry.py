# SPDX-License-Identifier: BSD-3-Clause
"""A client of an agent's telemetry socket."""

import json
import socket

from .process import TIMEOUT

REPLY_MAX = 1 << 16


def query(agent, request):
    """Returns the answer to a request such as "/ethdev/stats,0", or None if it is refused."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as client:
        client.settimeout(TIMEOUT)
        client.connect(f"{agent.runtime_folder()['path']}/dpdk_telemetry.v2")
        client.recv(REPLY_MAX)  # the greeting
        client.send(request.encode())
        (answer,) = json.loads(client.recv(REPLY_MAX)).values()
        return answer
