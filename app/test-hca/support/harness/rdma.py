# SPDX-License-Identifier: BSD-3-Clause
"""RDMA endpoints for the tests, in terms that do not depend on how requests are posted.

Verbs' numbers stay in this file. rdma_driver.py has the same methods for the driver.
"""

import dataclasses
import fnmatch
import ipaddress
import itertools
import json
import os
import struct
import zlib
from typing import NamedTuple

from .process import TIMEOUT, wait_until
from .sim import Sim

VERBS_PEER = "app/test-hca/support/verbs-peer/verbs-peer"
NEAR_IPV4, FAR_IPV4 = "192.0.2.1", "192.0.2.2"
NEAR_MAC = "02:ca:00:00:00:00"
NEAR_GIDS = {4: ipaddress.IPv6Address(f"::ffff:{NEAR_IPV4}"),
             6: ipaddress.IPv6Address("fe80::ca:ff:fe00:0")}
# No interface has these. The far end sends what is for them to port 0.
SPARE_ADDRESSES = {4: "192.0.2.77", 6: "fe80::ff:fe00:77"}
QKEY = 0x11223344
NETWORK_HEADER = 40  # precedes each received datagram
ALL_RIGHTS = ("write", "read", "atomic")
# Half of the time in which the answer must come, so that a test can say what was missing.
PATIENCE = TIMEOUT / 2

RNR_TIMER = 12  # 0.64 ms
QP_TYPES = {"rc": 2, "uc": 3, "ud": 4, "xrc_send": 9, "xrc_target": 10}
RIGHTS = {"local_write": 1, "write": 2, "read": 4, "atomic": 8, "bind": 16}
MTUS = {256: 1, 512: 2, 1024: 3, 2048: 4, 4096: 5}
FLAGS = {"fence": 1, "signalled": 2, "solicited": 4, "inline": 8}
OPCODES = {"write": 0, "send": 2, "read": 4, "compare_swap": 5, "fetch_add": 6, "invalidate": 7,
           "bind": 8}
SEND_WITH_INVALIDATE = 9
COMPLETED = {0: "send", 1: "write", 2: "read", 3: "compare_swap", 4: "fetch_add", 5: "bind",
             6: "invalidate", 128: "send", 129: "write"}
STATUSES = {0: "ok", 1: "length", 2: "operation", 4: "protection", 5: "flushed", 6: "bind",
            7: "bad response", 8: "local access", 9: "remote invalid request",
            10: "remote access", 11: "remote operation", 12: "retries spent",
            13: "RNR retries spent"}
EVENTS = {1: "fatal", 2: "invalid request", 3: "access error", 4: "established", 16: "last WQE"}


def is_left_out(name, patterns):
    return any(fnmatch.fnmatchcase(name, each) for each in patterns)


def pattern(seed, length):
    """What Buffer.fill() writes. Up to 4 MiB, and for seeds below 4096, no word occurs twice."""
    words = [((seed << 20) + index + 1) * 2654435761 & 0xffffffff
             for index in range(-(-length // 4))]
    return struct.pack(f"<{len(words)}I", *words)[:length]


def mask_of(names, bits):
    return sum(bits[name] for name in set(names))


def signed(value):
    """JSON's integers have 64 bits and a sign."""
    return value - (value >> 63 << 64)


class Record(NamedTuple):
    """What the peer must know of a queue."""
    gid: ipaddress.IPv6Address
    qpn: int
    psn: int
    mtu: int


@dataclasses.dataclass(frozen=True)
class Buffer:
    """Registered memory. A slice of it is a Buffer too."""
    endpoint: object = dataclasses.field(repr=False)
    handle: int
    address: int
    length: int
    lkey: int
    rkey: int

    def __getitem__(self, part):
        start, stop, _ = part.indices(self.length)
        return dataclasses.replace(self, address=self.address + start, length=stop - start)

    def _call(self, command, **args):
        return self.endpoint.call(command, address=self.address, length=self.length, **args)

    def fill(self, seed):
        self._call("write", content=seed)
        return self

    def write(self, data):
        self._call("write", content=data.hex())
        return self

    def read(self):
        return bytes.fromhex(self._call("read")["content"])

    def holds(self, data):
        """Compares by checksum, so the bytes need not travel."""
        return self.length == len(data) and self._call("checksum")["crc32"] == zlib.crc32(data)


@dataclasses.dataclass
class Request:
    """`data` are the local Buffers, and `remote` is the peer's."""
    operation: str
    data: list = ()
    remote: Buffer = None
    immediate: int = None
    invalidate: int = None  # a key: the peer's for a send, or our own
    compare: int = 0
    value: int = 0  # to add, or to swap in
    to: Record = None  # UD
    qkey: int = QKEY
    srqn: int = None  # XRC
    inline: bool = False
    solicited: bool = False
    fence: bool = False
    signalled: bool = True


@dataclasses.dataclass
class Completion:
    """`index` counts the queue's requests, or its receives. After an error the rest is unset."""
    index: int
    status: str
    operation: str = None
    length: int = None
    immediate: int = None
    invalidated: int = None
    source_qpn: int = None
    data: bytes = None


class Receiver:
    """A queue's own receives, or a shared receive queue."""

    def __init__(self, endpoint, cq, number=None, **target):
        self.endpoint, self.cq, self.number, self.target = endpoint, cq, number, target
        self._posted = []

    def post_scattered(self, receives):
        """Each receive is a list of Buffers."""
        self.endpoint.call("post_receives", **self.target, receives=[
            [index, segments_of(buffers)]
            for index, buffers in enumerate(receives, len(self._posted))])
        self._posted += receives

    def post_receives(self, count, size):
        memory = self.endpoint.buffer(count * size)
        self.post_scattered([[memory[at:at + size]] for at in range(0, count * size, size)])

    def messages(self, count):
        """Waits for that many receives to complete."""
        return [self._with_data(message) for message in self.endpoint.poll(self.cq, count)]

    def _with_data(self, message):
        if message.operation == "send":
            message.data = b""
            for buffer in self._posted[message.index]:
                message.data += buffer[:message.length - len(message.data)].read()
        return message

    def is_idle(self):
        return not self.endpoint.poll(self.cq, 1, wait=False)

    def expect_flush(self):
        assert self.messages(1)[0].status == "flushed"

    def wake_on_solicited(self):
        self.endpoint.call("arm", cq=self.cq, solicited_only=True)


def segments_of(buffers):
    return [[buffer.address, buffer.length, buffer.lkey] for buffer in buffers]


class Queue:
    """A queue pair. With `shared`, its messages arrive there.

    `timeout` is InfiniBand's code: 18 is about 1 s. Only the driver must know the `longest`
    message in advance.
    """

    def __init__(self, endpoint, transport, *, ip=6, mtu=1024, psn=0x123456, depth=64,
                 longest=None, shared=None, timeout=18, retries=7, rnr_retry=7):
        self.endpoint = endpoint
        self._timers = {"timeout": timeout, "retries": retries, "rnr_retry": rnr_retry,
                        "rnr_timer": RNR_TIMER}
        self._gid_index, gid = endpoint.await_gid(ip)
        self._indices = itertools.count()
        parts = {}
        if transport == "xrc_target":
            parts["xrcd"] = endpoint.xrc_domain()
        else:
            self._cq = parts["send_cq"] = endpoint.new_cq(depth)
        if shared:
            parts.update(shared.target, receive_cq=shared.cq)
        elif not transport.startswith("xrc"):
            parts["receive_cq"] = endpoint.new_cq(depth)
        made = endpoint.call("qp", type=QP_TYPES[transport], depth=depth, qkey=QKEY,
                             access=mask_of(ALL_RIGHTS, RIGHTS), **parts)
        self._handle = made["handle"]
        self._receiver = shared or Receiver(endpoint, parts.get("receive_cq"), qp=self._handle)
        self.record = Record(gid, made["qpn"], psn, mtu)

    def __getattr__(self, name):
        """The methods of Receiver."""
        return getattr(self._receiver, name)

    def _path_to(self, peer):
        return {"gid_index": self._gid_index, "gid": peer.gid.packed.hex()}

    def connect(self, peer):
        self.endpoint.call(
            "connect", qp=self._handle, path=self._path_to(peer), peer_qpn=peer.qpn,
            peer_psn=peer.psn, psn=self.record.psn, mtu=MTUS[min(self.record.mtu, peer.mtu)],
            **self._timers)

    def _encode(self, request):
        encoded = {"id": next(self._indices), "opcode": OPCODES[request.operation],
                   "flags": mask_of([name for name in FLAGS if getattr(request, name)], FLAGS),
                   "segments": segments_of(request.data)}
        if request.remote:
            encoded["remote"] = [request.remote.address, request.remote.rkey]
        if request.immediate is not None:
            encoded.update(opcode=encoded["opcode"] + 1, immediate=request.immediate)
        if request.invalidate is not None:
            encoded["invalidate"] = request.invalidate
            if request.operation == "send":
                encoded["opcode"] = SEND_WITH_INVALIDATE
        if request.operation == "compare_swap":
            encoded["operands"] = [signed(request.compare), signed(request.value)]
        if request.operation == "fetch_add":
            encoded["operands"] = [signed(request.value), 0]
        if request.to:
            address = self.endpoint.call("ah", **self._path_to(request.to))["handle"]
            encoded["to"] = [address, request.to.qpn, request.qkey]
        if request.srqn is not None:
            encoded["srqn"] = request.srqn
        return encoded

    def post(self, requests):
        self.endpoint.call("post", qp=self._handle, requests=list(map(self._encode, requests)))

    def bind(self, window, buffer, rights):
        """Posts a bind, and returns the Buffer as the peer may then use it."""
        request = self._encode(Request("bind"))
        request["bind"] = {"window": window, "buffer": buffer.handle, "address": buffer.address,
                           "length": buffer.length, "access": mask_of(rights, RIGHTS)}
        posted = self.endpoint.call("post", qp=self._handle, requests=[request])
        return dataclasses.replace(buffer, rkey=posted["rkey"])

    def completions(self, count):
        """Waits for that many requests to complete."""
        return self.endpoint.poll(self._cq, count)

    def is_idle(self):
        """Whether no completion of either kind is waiting."""
        return not self.endpoint.poll(self._cq, 1, wait=False) and self._receiver.is_idle()

    def failure(self):
        """Why the queue pair failed as a responder."""
        return self.endpoint.next_event()


class VerbsEndpoint:
    """A process that runs verbs-peer."""

    @classmethod
    def on_port_0(cls, sim, options):
        return cls(sim.spawn([sim.build.file(VERBS_PEER), "mlx5_0"], options))

    def __init__(self, process):
        self.process = process
        self._xrc_domain = None

    def call(self, command, **args):
        self.process.send(f"{command} {json.dumps(args)}")
        reply = json.loads(self.process.read_until("\n"))
        if (code := reply.pop("rc")) < 0:
            raise OSError(-code, f"{command}: {os.strerror(-code)}")
        return reply

    def await_gid(self, ip):
        """The index and value of a GID for that version of IP, once the device has one."""
        def look():
            gids = [ipaddress.IPv6Address(int(gid, 16)) for gid in self.call("gids")["gids"]]
            return [(index, gid) for index, gid in enumerate(gids)
                    if (gid.ipv4_mapped if ip == 4 else gid.is_link_local)]
        return wait_until(look, f"a GID for IPv{ip}")[0]

    def new_cq(self, depth):
        return self.call("cq", depth=depth)["handle"]

    def xrc_domain(self):
        self._xrc_domain = self._xrc_domain or self.call("xrcd")["handle"]
        return self._xrc_domain

    def poll(self, cq, count, wait=True):
        polled = self.call("poll", cq=cq, count=count, wait_ms=int(PATIENCE * 1000 * wait))
        found = [Completion(entry.pop("id"), STATUSES[entry.pop("status")],
                            COMPLETED.get(entry.pop("opcode", None)), **entry)
                 for entry in polled["completions"]]
        assert len(found) == count or not wait, f"{len(found)} of {count} completed: {found[-3:]}"
        return found

    def buffer(self, size, rights=()):
        """Zeroed memory. `rights` are the peer's, and "bind"."""
        made = self.call("buffer", size=size, access=mask_of([*rights, "local_write"], RIGHTS))
        return Buffer(self, length=size, **made)

    def window(self, kind):
        return self.call("window", type=kind)["handle"]

    def queue(self, transport, **settings):
        return Queue(self, transport, **settings)

    def shared_receiver(self, depth=64, xrc=False):
        cq = self.new_cq(depth)
        made = self.call("srq", depth=depth, cq=cq, xrcd=self.xrc_domain() if xrc else 0)
        return Receiver(self, cq, made.get("number"), srq=made["handle"])

    def next_event(self):
        """Passes over the port's own events."""
        while (kind := self.call("event", wait_ms=int(PATIENCE * 1000))["type"]) not in EVENTS:
            pass
        return EVENTS[kind]

    def is_woken(self, wait):
        """Whether a Receiver that asked for it has woken the endpoint."""
        return self.call("woken", wait_ms=int(PATIENCE * 1000 * wait))["woken"]

    def reset(self):
        self.call("reset")
        self._xrc_domain = None

    def quit(self):
        assert self.process.wait() == 0, str(self.process)


def connect(a, b):
    """Connects two queues, and returns them."""
    a.connect(b.record)
    b.connect(a.record)
    return a, b


def pair(ends, transport="rc", **settings):
    return connect(*(end.queue(transport, **settings) for end in ends))


def statuses(completions):
    return [completion.status for completion in completions]


def run(queue, *requests):
    """Every request must succeed, in its turn."""
    queue.post(requests)
    completions = queue.completions(len(requests))
    assert [(done.status, done.operation) for done in completions] == \
        [("ok", request.operation) for request in requests]
    assert [done.index - completions[0].index for done in completions] == list(range(len(requests)))
    return completions


def failure_of(queue, request):
    queue.post([request])
    return queue.completions(1)[0].status


def message(end, seed, length):
    """No buffer at all if the length is 0."""
    return [end.buffer(length).fill(seed)] if length else []


# Patterns of the tests that need Linux at the far end.
LEFT_OUT = {"test_linuxs_*": "hca-sim has no connection manager"}


class Link:
    """Two endpoints on one cable. The near one is hca-sim's port 0, and the far one port 1."""

    options = ()

    def __init__(self, build, start_near_end):
        self.sim = Sim(build)
        try:
            self.near = start_near_end(self.sim, self.options)
            self.near.reset()  # once it answers, the adapter can be joined
            self.ip("address", "add", f"{NEAR_IPV4}/24", "dev", "hca0")
            for ip in NEAR_GIDS:
                self.near.await_gid(ip)
            self.far = self.start_far_end()
        except BaseException:
            self.sim.close()
            raise

    def ip(self, *words):
        self.sim.join(self.near.process, ["ip", *words])

    def spawn_beside(self, command):
        return self.sim.spawn(command, ["--join", self.near.process.pid])

    def start_far_end(self):
        self.ip("address", "add", f"{FAR_IPV4}/24", "dev", "hca1")
        # hca-sim takes a link-local neighbour's MAC from its address.
        self.ip("neighbour", "add", SPARE_ADDRESSES[4], "lladdr", NEAR_MAC, "dev", "hca1")
        return VerbsEndpoint(self.spawn_beside([self.sim.build.file(VERBS_PEER), "mlx5_1"]))

    def fault(self, spec):
        self.near.call("fault", spec=spec)

    def count(self, name):
        """One of hca-sim's counters, summed over the ports."""
        return sum(self.near.call("count", name=f"{name}.{port}")["count"] for port in (0, 1))

    def reset(self):
        self.fault("clear")
        self.far.reset()
        self.near.reset()

    def quit(self):
        try:
            self.far.quit()
            self.near.quit()
        finally:
            self.sim.close()
