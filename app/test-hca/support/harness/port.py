# SPDX-License-Identifier: BSD-3-Clause
"""An ethdev port in an agent, and the packets that go in and out of it."""

import functools

TX_CHECKSUMS = ["IPV4_CKSUM", "TCP_CKSUM", "UDP_CKSUM"]
TX_OFFLOADS = [*TX_CHECKSUMS, "TCP_TSO", "VLAN_INSERT", "MULTI_SEGS"]
RX_CHECKSUMS = ["IPV4_CKSUM", "TCP_CKSUM", "UDP_CKSUM"]


class Packet:
    """An mbuf to send.

    `cuts` are the offsets in the frame at which further segments start; a segment that is too
    long for the pool is cut again. `flags` lack the prefix RTE_MBUF_F_TX_. `buffers` holds one of
    "direct", "indirect" and "foreign" per segment, and repeats. `fields` are the mbuf's own.
    """

    def __init__(self, frame, cuts=(), flags=(), pool=None, buffers=("direct",), headroom=128,
                 **fields):
        self.frame, self.cuts, self.flags, self.pool = bytes(frame), cuts, flags, pool
        self.buffers, self.headroom, self.fields = buffers, headroom, fields

    def lengths(self, room):
        edges = [0, *self.cuts, len(self.frame)]
        for start, end in zip(edges, edges[1:]):
            yield from [min(room, end - offset) for offset in range(start, end, room)] or [0]

    def recipe(self, default_pool):
        pool = self.pool or default_pool
        segments = [{"pool": pool.name, "length": length, "headroom": self.headroom,
                     "buffer": self.buffers[index % len(self.buffers)]}
                    for index, length in enumerate(self.lengths(pool.room))]
        return {"data": self.frame.hex(), "segments": segments,
                "flags": [f"RTE_MBUF_F_TX_{flag}" for flag in self.flags], **self.fields}


class Mbuf:
    """An mbuf as the agent describes it. `flags` and `type` are sets of names without prefix."""

    def __init__(self, description):
        assert "defect" not in description, description
        vars(self).update(description)
        self.data = bytes.fromhex(description["data"])
        self.flags = {name.removeprefix("RTE_MBUF_F_RX_") for name in self.rx_flags.split()
                      if not name.endswith("_UNKNOWN")}
        self.type = {name for name in description["type"].split() if not name.endswith("UNKNOWN")
                     or name.endswith("EXT_UNKNOWN")}

    def __repr__(self):
        return f"Mbuf({vars(self)})"


def data_of(mbufs):
    return [mbuf.data for mbuf in mbufs]


class Port:
    """Each of the agent's commands that takes a port is a method."""

    def __init__(self, agent, number, name):
        self.agent, self.number, self.name = agent, number, name
        self.rx_queues = 0

    def __getattr__(self, command):
        if command.startswith("_"):
            raise AttributeError(command)
        return functools.partial(self.agent.call, command, port=self.number)

    def setup(self, rx_queues=1, tx_queues=1, rx_descs=256, tx_descs=256, pool=None, socket=-1,
              spare_mlx5=True, **config):
        """Configures the port and sets every queue up."""
        # net_mlx5 would crash: see test_tso_checksums_and_vlan_insertion_on_one_port.
        if spare_mlx5 and self.agent.driver == "mlx5" and \
                set(config.get("tx_offloads", ())) >= set(TX_OFFLOADS):
            config["tx_offloads"] = [name for name in config["tx_offloads"]
                                     if name != "VLAN_INSERT"]
        self.configure(rx_queues=rx_queues, tx_queues=tx_queues, **config)
        self.rx_queues = rx_queues
        pool = pool or self.agent.pool
        for queue in range(rx_queues):
            self.rx_setup(queue=queue, descs=rx_descs, pool=pool.name, socket=socket)
        for queue in range(tx_queues):
            self.tx_setup(queue=queue, descs=tx_descs, socket=socket)

    def bring_up(self, promiscuous=True, **setup):
        self.setup(**setup)
        if promiscuous:
            self.promiscuous_enable()
        self.start()
        return self

    def remove(self):
        self.agent.remove(bus="pci" if ":" in self.name else "vdev", name=self.name)

    def address(self):
        return bytes.fromhex(self.mac()["mac"]).hex(":")

    def recipes(self, packets):
        """Accepts Packets and plain frames."""
        return [(packet if isinstance(packet, Packet) else Packet(packet)).recipe(self.agent.pool)
                for packet in packets]

    def tx_burst(self, packets, queue=0, keep=False):
        """Returns how many the driver took. The adapter does nothing until its next step."""
        return self.tx(queue=queue, packets=self.recipes(packets), keep=keep)["sent"]

    def rx_burst(self, size=32, queue=0, keep=False):
        return [Mbuf(packet) for packet in self.rx(queue=queue, burst=size, keep=keep)["packets"]]

    def drain(self, size=32):
        """Steps the adapter, then empties every Rx queue."""
        self.agent.step()
        mbufs = []
        for queue in range(self.rx_queues):
            while burst := self.rx_burst(size, queue) or self.rx_burst(size, queue):
                mbufs += burst
        return mbufs

    def _transfer(self, peer, packets, rounds=1, queue=0, tx_bursts=(32,), rx_bursts=(32,), **more):
        reply = self.transfer(queue=queue, packets=self.recipes(packets), rounds=rounds,
                              tx_bursts=list(tx_bursts), to=peer.number, rx_queues=peer.rx_queues,
                              rx_bursts=list(rx_bursts), **more)
        assert reply["sent"] == len(packets) * rounds, "the Tx queue is stuck"
        return reply

    def send_to(self, peer, packets, **bursts):
        """Sends all packets, and returns the mbufs that `peer` receives."""
        return [Mbuf(packet) for packet in self._transfer(peer, packets, **bursts)["packets"]]

    def pump(self, peer, packets, expected, rounds, **bursts):
        """Sends the packets `rounds` times. `peer` must receive `expected` as often, in order."""
        expected = [bytes(frame).hex() for frame in expected]
        reply = self._transfer(peer, packets, rounds, expect=expected, **bursts)
        for wrong in reply["packets"]:
            assert wrong.get("data") == expected[wrong["index"] % len(expected)], \
                f"packet {wrong['index']} is the first of {reply['wrong']} wrong ones: {wrong}"
        assert (reply["received"], reply["wrong"]) == (len(expected) * rounds, 0)


class Cable:
    """Two started ports, cabled together: `sender` offers every Tx offload by default."""

    def __init__(self, agent, tx=None, rx=None, tx_devargs="", rx_devargs=""):
        self.agent = agent
        self.sender = agent.open_port(0, tx_devargs)
        self.receiver = agent.open_port(1, rx_devargs)
        self.sender.bring_up(**{"tx_offloads": TX_OFFLOADS, **(tx or {})})
        self.receiver.bring_up(**(rx or {}))
        self.send = functools.partial(self.sender.send_to, self.receiver)
        self.pump = functools.partial(self.sender.pump, self.receiver)

    def check(self, packets, expected, **bursts):
        """Sends the packets; exactly the frames `expected` must arrive."""
        assert data_of(self.send(packets, **bursts)) == [bytes(frame) for frame in expected]
