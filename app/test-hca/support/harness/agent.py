# SPDX-License-Identifier: BSD-3-Clause
"""The Python side of hca-agent. support/agent/agent.h describes the protocol."""

import errno
import functools
import json
import os

from . import eal
from .port import Port

SIMD_BITS = {"vector": 256, "portable": 64}
FULL_POOL = {"in_use": 0, "duplicate": 0, "foreign": 0, "dirty": 0}


class DpdkError(OSError):
    """A DPDK call failed."""


class Pool:
    def __init__(self, agent, name, room):
        self.agent, self.name, self.room = agent, name, room

    def audit(self):
        return self.agent.pool_audit(pool=self.name)

    def in_use(self):
        return self.audit()["in_use"]


class Agent:
    """An agent under `hca-sim --lockstep`. Each of its commands is a method."""

    save_bus = False

    def __init__(self, sim, driver="hca", options=(), eal_args=(), wrapper=(), hugepages=False,
                 telemetry=False):
        self.driver = driver
        self.pools = []
        self._log_start = 0
        self.path_devargs = ""
        self.process = self.spawn(sim, options, eal_args=eal_args, wrapper=wrapper,
                                  hugepages=hugepages, telemetry=telemetry)

    def spawn(self, sim, options, eal_args, wrapper, **base_args):
        # An allow list that names no real device turns probing at start-up off.
        devices = (eal.device_args(sim.build, "hca", []) if self.driver == "hca"
                   else ["-a", "ff:00.0"])
        return sim.spawn(
            [*wrapper, sim.build.agent, *eal.base_args(cpus=sim.cpus, **base_args), *devices,
             *eal_args],
            ["--lockstep", *options])

    def call(self, command, **args):
        self.process.send(f"{command} {json.dumps(args)}")
        reply = json.loads(self.process.read_until("\n"))
        code = reply.pop("rc")
        if code < 0:
            raise DpdkError(-code, f"{command}: {os.strerror(-code)}")
        return reply

    def __getattr__(self, command):
        if command.startswith("_"):
            raise AttributeError(command)
        return functools.partial(self.call, command)

    @property
    def log(self):
        """Standard error, from when the test got the agent."""
        return self.process.stderr_from(self._log_start).decode(errors="replace")

    def forget_log(self):
        self._log_start += len(self.process.stderr_from(self._log_start))

    def select_path(self, path):
        """Chooses the burst functions of the ports that start from now on."""
        if self.driver == "mlx5":
            # It would leak its Rx rings' mbufs under a narrow SIMD width.
            self.path_devargs = "rx_vec_en=0" if path == "portable" else ""
        else:
            self.max_simd(bits=SIMD_BITS[path])

    def new_pool(self, size=4095, cache=64, room=2048, name=None, **options):
        """`room` is the space after the headroom."""
        pool = Pool(self, name or f"pool{len(self.pools)}", room)
        self.pool_create(pool=pool.name, size=size, cache=cache, room=room, **options)
        self.pools.append(pool)
        return pool

    @functools.cached_property
    def pool(self):
        """The pool for tests that do not care."""
        return self.new_pool()

    def port(self, name):
        return Port(self, self.ports()["ports"][name], name)

    def open_port(self, number, devargs=""):
        """Probes hca-sim's port `number`."""
        mode = "save_bus=1" if self.save_bus else ""
        extra = ",".join(filter(None, [mode, devargs, self.path_devargs]))
        device = eal.devargs(self.driver, number, extra)
        self.probe(devargs=device)
        return self.port(device.split(",")[0])

    def reset(self):
        """Removes all ports and pools, and checks that every mbuf came back exactly once."""
        self.fault(spec="clear")
        self.release()
        self.pool_return()
        for name, number in self.ports()["ports"].items():
            port = Port(self, number, name)
            port.stop()
            port.close()
            port.remove()
        self.step()
        # In a guest, objects belong to the kernel, and the card finds leaks when it powers off.
        assert self.driver != "hca" or self.adapter_counts()["objects"] in (0, -errno.ENOTSUP)
        for pool in self.pools:
            assert pool.audit() == FULL_POOL
            self.pool_free(pool=pool.name)
        self.pools.clear()
        vars(self).pop("pool", None)

    def quit(self):
        self.reset()
        assert self.process.wait() == 0, str(self.process)
