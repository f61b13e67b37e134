# SPDX-License-Identifier: BSD-3-Clause
"""The driver as an RDMA endpoint, with the methods of those in rdma.py.

The numbers of rte_pmd_hca.h stay in this file. Its receives refill themselves, so here "posting"
them means ending a drought of their pool.
"""

import dataclasses
import functools
import ipaddress
import struct
import time

from . import eal
from .agent import Agent, DpdkError
from .port import Mbuf
from .process import wait_until
from .rdma import (NEAR_GIDS, PATIENCE, QKEY, Buffer, Completion, Record, Request, mask_of,
                   segments_of, signed)

# Patterns of the tests' names. Outward the driver requests, and inward it responds.
LEFT_OUT = {
    "test_only_a_solicited_message_wakes?inward-driver*":
        "the driver marks such a message, and has no wake-up",
    "test_a_misaligned_atomic_is_invalid?outward-driver*": "the driver refuses to post it",
    "test_the_psn_wraps?outward-driver*": "the driver chooses its own PSN",
}

MAX_BUFFERS = 30
TRANSPORTS = {"rc": 0, "uc": 1, "ud": 2, "xrc_send": 3, "xrc_target": 3}
RIGHTS = {"bind": 0, "local_write": 1, "read": 2, "write": 4, "atomic": 8, "zero_based": 16}
FLAGS = {"solicited": 0x02, "signalled": 0x08, "fence": 0x80}
WINDOWS = {1: 1, 2: 2, "list": 3}
OPS = ["send", "send immediate", "send invalidate", "write", "write immediate", "read",
       "read invalidate", "compare_swap", "fetch_add", "masked compare_swap", "masked fetch_add",
       "bind", "invalidate"]
STATUSES = {0x00: "ok", 0x01: "length", 0x02: "operation", 0x04: "protection", 0x05: "flushed",
            0x06: "bind", 0x10: "bad response", 0x11: "access error",
            0x12: "remote invalid request", 0x13: "remote access", 0x14: "remote operation",
            0x15: "retries spent", 0x16: "RNR retries spent"}
# gid, qpn, sender_qpn, psn, qkey, mtu, max_reads, transport
ENDPOINT = struct.Struct(">16sIIIIHBB")
MAX_READS = 16


def endpoint_of(record, transport, qkey=QKEY):
    """A peer's record as struct rte_pmd_hca_endpoint. A verbs peer has one XRC queue pair."""
    return ENDPOINT.pack(record.gid.packed, record.qpn, record.qpn, record.psn, qkey, record.mtu,
                         MAX_READS, TRANSPORTS[transport]).hex()


def gather(burst, count):
    """Repeats burst(missing) until it has given that many."""
    found, deadline = [], time.monotonic() + PATIENCE
    while len(found) < count:
        assert time.monotonic() < deadline, f"{len(found)} of {count} came: {found[-3:]}"
        found += burst(count - len(found)) or time.sleep(0.0005) or []
    return found


@dataclasses.dataclass
class Message(Completion):
    """As in verbs, a datagram's `data` begins with its network header. Its `length` lacks it."""
    solicited: bool = False
    qpn: int = None
    mbuf: Mbuf = dataclasses.field(default=None, repr=False)
    sender: tuple = None  # GID and queue pair

    @classmethod
    def parse(cls, index, fields):
        operation, _, extra = OPS[fields["op"]].partition(" ")
        message = cls(index, STATUSES[fields["status"]], operation, fields["length"],
                      immediate=fields["immediate"] if extra == "immediate" else None,
                      invalidated=fields["immediate"] if extra == "invalidate" else None,
                      source_qpn=fields["source_qpn"], solicited=fields["solicited"],
                      qpn=fields["qpn"])
        if "mbuf" in fields:
            message.mbuf = Mbuf(fields["mbuf"])
            message.data = bytes.fromhex(fields.get("header", "")) + message.mbuf.data
        if "sender" in fields:
            gid, qpn, *_ = ENDPOINT.unpack(bytes.fromhex(fields["sender"]))
            message.sender = ipaddress.IPv6Address(gid), qpn
        return message


class Receiver:
    """Without a `pool` it gets one of its own, which is dry until post_receives()."""

    def __init__(self, endpoint, depth, longest, pool):
        self.endpoint, self.target, self.number = endpoint, {}, None
        self._taken = 0
        if not pool:
            room = max(2048, -(-longest // MAX_BUFFERS))
            pool = endpoint.new_pool(size=depth * -(-longest // room), cache=0, room=room)
            endpoint.pool_exhaust(pool=pool.name)
        self.pool = pool
        self.conf = {"pool": pool.name, "depth": depth, "max_length": longest}

    def post_receives(self, count, size):
        assert count <= self.conf["depth"] and size <= self.conf["max_length"]
        self.endpoint.pool_return(pool=self.pool.name)
        self.burst(0)

    def post_scattered(self, receives):
        """The mbufs of a chain take the place of the buffers."""
        self.post_receives(len(receives), sum(buffer.length for buffer in receives[0]))

    def burst(self, size):
        found = self.endpoint.receive(**self.target, count=size)["messages"]
        self._taken += len(found)
        return [Message.parse(*each) for each in enumerate(found, self._taken - len(found))]

    def messages(self, count):
        return gather(self.burst, count)

    def discard(self, size):
        """A burst that describes nothing. Returns how many messages it took."""
        return self.endpoint.receive(**self.target, count=size, discard=True)["count"]

    def is_idle(self):
        return not self.burst(1)

    def info(self):
        kind, = self.target
        return self.endpoint.call(f"{kind}_info", **self.target)

    def expect_flush(self):
        """Flushed receives are no messages: their mbufs go back to the pool."""
        def is_flushed():
            assert self.is_idle()
            return self.pool.in_use() == 0
        wait_until(is_flushed, "the flush of the receives")


def encode(request):
    """All but the id and the address."""
    extra = (" immediate" if request.immediate is not None else
             " invalidate" if request.invalidate and request.operation != "invalidate" else "")
    encoded = {"op": OPS.index(request.operation + extra), "immediate": request.immediate or 0,
               "flags": mask_of([name for name in FLAGS if getattr(request, name)], FLAGS),
               "key": request.invalidate or 0, "srq_number": request.srqn or 0,
               "value": signed(request.value), "compare": signed(request.compare)}
    if request.inline:
        encoded["inline"] = b"".join(buffer.read() for buffer in request.data).hex()
    else:
        encoded["buffers"] = segments_of(request.data)
    if request.remote:
        encoded.update(remote_address=request.remote.address, key=request.remote.rkey)
    return encoded


class Queue:
    """The driver chooses its own PSN, and takes the smaller of its port's MTU and the peer's."""

    def __init__(self, endpoint, transport, *, ip=6, mtu=None, psn=None, depth=64, longest=8192,
                 shared=None, pool=None, timeout=18, retries=7, rnr_retry=7):
        self.endpoint, self._transport = endpoint, transport
        self._operations = []
        self._receiver = shared or Receiver(endpoint, depth, longest, pool)
        receives = ({} if transport.startswith("xrc") else
                    shared.target if shared else {"receives": self._receiver.conf})
        made = endpoint.near_port.qp_create(
            transport=TRANSPORTS[transport], depth=4 * depth, gid=NEAR_GIDS[ip].packed.hex(),
            qkey=QKEY, ack_timeout_us=4096 * 2**timeout // 1000, retries=retries,
            rnr_retries=rnr_retry % 7, **receives)
        self._handle = made["handle"]
        if not shared:
            self._receiver.target = {"qp": self._handle}
        gid, qpn, sender_qpn, psn, _, mtu, _, _ = ENDPOINT.unpack(bytes.fromhex(made["record"]))
        self.record = Record(ipaddress.IPv6Address(gid),
                             sender_qpn if transport == "xrc_send" else qpn, psn, mtu)

    def __getattr__(self, name):
        """The methods of Receiver."""
        return getattr(self._receiver, name)

    def connect(self, peer):
        if self._transport != "ud":
            self.endpoint.qp_connect(qp=self._handle, record=endpoint_of(peer, self._transport))

    def destroy(self):
        self.endpoint.qp_destroy(qp=self._handle)

    def _encode(self, request, **more):
        if request.to:
            more["to"] = self.endpoint.address_of(request.to, request.qkey)
        self._operations.append(request.operation)
        return {**encode(request), "id": len(self._operations) - 1, **more}

    def post(self, requests, **more):
        """`more` are the agent's fields, for what verbs has no words for."""
        self.endpoint.qp_post(qp=self._handle,
                              requests=[self._encode(request, **more) for request in requests])

    def bind_list(self, window, buffers, rights):
        """Posts a bind, and returns the window's new key."""
        self.post([Request("bind", buffers)], window=window, rights=mask_of(rights, RIGHTS))
        return self.endpoint.region_key(region=window)["key"]

    def bind(self, window, buffer, rights):
        return dataclasses.replace(buffer, rkey=self.bind_list(window, [buffer], rights))

    def _poll(self, count):
        return [Completion(index, STATUSES[status], self._operations[index]) for index, status
                in self.endpoint.qp_poll(qp=self._handle, count=count)["completions"]]

    def completions(self, count):
        return gather(self._poll, count)

    def is_idle(self):
        return not self._poll(1) and self._receiver.is_idle()

    def failure(self):
        """Waits for a cause, which may come after the flush."""
        def cause():
            return {STATUSES[self.endpoint.qp_info(qp=self._handle)["failure"]]} - {"ok", "flushed"}
        return wait_until(cause, "the cause of the failure").pop()


class DriverEndpoint(Agent):
    """An hca-rdma-agent on hca-sim's port 0."""

    def __init__(self, sim, options=()):
        super().__init__(sim, options=options)
        self._areas = []

    def spawn(self, sim, options, **_):
        """The adapter runs by itself, since the peer is another process."""
        agent = sim.build.file("app/test-hca/support/agent/hca-rdma-agent")
        return sim.spawn([agent, *eal.base_args(cpus=sim.cpus), "--no-pci"], options)

    @functools.cached_property
    def near_port(self):
        return self.open_port(0)

    def address_of(self, peer, qkey=QKEY):
        return self.near_port.resolve(record=endpoint_of(peer, "ud", qkey))["address"]

    def await_gid(self, ip):
        def is_usable():
            try:
                return self.queue("rc", ip=ip, depth=1)
            except DpdkError:
                return False
        wait_until(is_usable, f"a GID for IPv{ip}").destroy()
        return NEAR_GIDS[ip]

    def buffer(self, size, rights=()):
        """Zeroed memory. With the peer's `rights`, it is exposed."""
        area = self.malloc(size=size)
        self._areas.append(area)
        region = self.near_port.expose(**area, rights=mask_of(rights, RIGHTS))["handle"]
        key = self.region_key(region=region)["key"]
        return Buffer(self, region, area["address"], size, 0, key).write(bytes(size))

    def window(self, kind):
        return self.near_port.window_create(type=WINDOWS[kind])["handle"]

    def queue(self, transport, **settings):
        return Queue(self, transport, **settings)

    def shared_receiver(self, depth=64, xrc=False, longest=8192, pool=None):
        receiver = Receiver(self, depth, longest, pool)
        made = self.near_port.srq_create(receives=receiver.conf, xrc=xrc)
        receiver.target, receiver.number = {"srq": made["handle"]}, made["number"]
        return receiver

    def reset(self):
        """Closing the port must destroy every RDMA object, and return every mbuf."""
        super().reset()
        vars(self).pop("near_port", None)
        while self._areas:
            self.free(**self._areas.pop())
