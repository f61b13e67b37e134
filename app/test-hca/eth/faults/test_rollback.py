# SPDX-License-Identifier: BSD-3-Clause
"""Each verbs command of each call fails in turn: the call undoes itself, and works when retried."""

import contextlib
import errno
import itertools
import resource

import pytest

from harness import flows
from harness.agent import DpdkError
from harness.faults import Ledger, holdings, inject, lose_device
from harness.frames import OTHER_MAC, frame, plain, spread, tagged
from harness.memory import PAGE, placed, registered
from harness.port import data_of

GROUP = "01:00:5e:00:00:05"
CONFIG = {"rx_queues": 2, "tx_queues": 2, "rss": ["IP", "UDP"]}
OWN = "02:00:00:00:cc:01"
BODIES = [bytes(data)[6:] for data in (*spread(6), frame("ipv4/tcp"), frame("ipv6/tcp"), plain(64))]
PROBES = [bytes.fromhex(address.replace(":", "")) + body
          for address in (OWN, OTHER_MAC, GROUP) for body in BODIES]
PROBES += [tagged(PROBES[0], vlan) for vlan in (5, 6)]


def attempt(agent, call, nth):
    """Fails the nth command. Returns whether there was one, and whether the call failed too."""
    fired = agent.adapter_counts()["faults"]
    inject(agent, "command", after=nth, errno=errno.ENOMEM)
    try:
        call()
        failed = False
    except DpdkError:
        failed = True
    inject(agent, "clear")
    reached = agent.adapter_counts()["faults"] > fired
    assert reached or not failed
    return reached, failed


class Subject:
    """Port 1 on its way through life, and a peer that shows what it does with frames."""

    def __init__(self, agent, **config):
        self.agent, self.config, self.port = agent, {**CONFIG, **config}, None
        self.peer = agent.open_port(0).bring_up()
        self.pool = agent.new_pool(size=1023, cache=0)
        self.steps = {"probe": self.probe, "configure": self.configure,
                      "Rx set-up": lambda: self.rx_setup(0), "Tx set-up": lambda: self.tx_setup(0),
                      "the rest": self.finish_setup, "start": lambda: self.port.start()}

    def probe(self):
        self.port = self.agent.open_port(1)

    def configure(self):
        self.port.configure(**self.config)
        self.port.rx_queues = 2

    def rx_setup(self, queue, descs=64):
        self.port.rx_setup(queue=queue, descs=descs, pool=self.pool.name)

    def tx_setup(self, queue, descs=64):
        self.port.tx_setup(queue=queue, descs=descs)

    def finish_setup(self):
        self.rx_setup(1)
        self.tx_setup(1)
        self.port.mac_add(mac=OWN)
        flows.create(self.port, ["ETH", "IPV6"], flows.mark(7), flows.queue(1))

    def run(self, names):
        for name in names:
            self.steps[name]()

    def behaviour(self):
        """What becomes of the probes on their way in, and of a frame from each Tx queue."""
        arrived = [(mbuf.data, mbuf.queue, "RSS_HASH" in mbuf.flags and mbuf.hash, mbuf.flags)
                   for mbuf in self.peer.send_to(self.port, PROBES)]
        for queue in range(2):
            self.port.tx_burst([plain(64, queue)], queue)
        return arrived, sorted(data_of(self.peer.drain()))

    def holdings(self):
        """The peer's mbufs come and go with the traffic."""
        return {**holdings(self.agent), "pools": self.pool.audit()}


def sweep(subject, before, call, after, running=False):
    """Lives one life without a fault, then one for each command that `call` makes.

    A running port keeps the tables and the ring for dropped frames that it has made, for the next
    rule. So there the retry must end with no more than a call that never failed, as must a stop.
    """
    def live(nth):
        before()
        old = subject.behaviour() if running else None
        held = subject.holdings()
        reached, failed = attempt(subject.agent, call, nth)
        if failed:
            now = subject.holdings()
            # hca-sim closes its end of a channel late, so files are compared after the retry.
            for kind in ["pools"] if running else ["objects", "heap", "pools"]:
                assert now[kind] == held[kind], f"{kind} after command {nth} failed"
            assert not running or subject.behaviour() == old, f"after command {nth} failed"
            call()
        after()
        new = subject.behaviour()
        stages = [subject.holdings()["objects"]]
        for end in subject.port.stop, subject.port.remove:
            end()
            stages.append(subject.holdings())
        return reached, failed, old, new, stages

    _, _, old, expected, usual = live(1 << 30)
    assert expected[0] and expected[1]
    failures = 0
    for nth in itertools.count():
        reached, failed, _, new, stages = live(nth)
        assert (new, stages[-1]) == (expected, usual[-1]), f"with command {nth} failing"
        # A call that succeeds regardless has done without something optional.
        assert stages == usual or not failed, f"with command {nth} failing"
        failures += failed
        if not reached:
            assert failures > 0
            return old, expected


@pytest.mark.parametrize("step", ["probe", "configure", "Rx set-up", "Tx set-up", "start"])
@pytest.mark.both_modes
def test_failed_step_of_bringing_a_port_up(shared_agent, model, step):
    # Configuring makes commands only for interrupts.
    subject = Subject(shared_agent(model=model), rx_interrupts=True)
    names = list(subject.steps)
    at = names.index(step)
    sweep(subject, lambda: subject.run(names[:at]), subject.steps[step],
          lambda: subject.run(names[at + 1:]))


def test_close_straight_after_a_failed_start(agent):
    subject = Subject(agent)
    empty = subject.holdings()
    for nth in itertools.count():
        subject.run(list(subject.steps)[:-1])
        reached, _ = attempt(agent, subject.port.start, nth)
        subject.port.remove()
        assert subject.holdings() == empty
        if not reached:
            break
    assert nth > 0


def new_rule(port, *actions):
    reply = port.flow_create(pattern=flows.pattern("ETH", "IPV4"), actions=actions)
    if "refusal" in reply:
        raise DpdkError(reply["refusal"]["errno"], reply["refusal"]["message"])


CHANGES = {
    "RSS key": lambda port: port.rss_update(types=flows.RSS_IP, key="5a3c" * 20),
    "RSS types": lambda port: port.rss_update(types=flows.RSS_ALL),
    "RSS table": lambda port: port.reta_update(table=[1] * 512),
    "promiscuous": lambda port: port.promiscuous_enable(),
    "all multicast": lambda port: port.allmulticast(on=True),
    "address": lambda port: port.mac_add(mac=OTHER_MAC),
    "multicast list": lambda port: port.multicast_list(macs=[GROUP]),
    "VLAN filter": lambda port: port.vlan_filter(on=True),
    "rule to a queue": lambda port: new_rule(port, flows.mark(1), flows.COUNT, flows.queue(1)),
    "rule with RSS": lambda port: new_rule(port, flows.rss([1, 0], key="1234" * 20)),
    "rule that drops": lambda port: new_rule(port, flows.DROP),
}


@pytest.mark.parametrize("change", CHANGES)
def test_failed_change_leaves_a_running_port_as_it_was(agent, change):
    subject = Subject(agent)
    old, new = sweep(subject, lambda: subject.run(subject.steps),
                     lambda: CHANGES[change](subject.port), lambda: None, running=True)
    assert old != new


def test_failed_vlan_id_is_not_let_in(agent):
    subject = Subject(agent, rx_offloads=["VLAN_FILTER"])
    old, new = sweep(subject, lambda: subject.run(subject.steps),
                     lambda: subject.port.vlan_allow(ids=[5]), lambda: None, running=True)
    assert len(new[0]) == len(old[0]) + 1


@pytest.mark.both_modes
def test_failed_start_of_a_resized_rx_queue(agent):
    subject = Subject(agent)

    def resize():
        subject.run(subject.steps)
        subject.port.rx_stop(queue=1)
        subject.rx_setup(1, descs=128)

    sweep(subject, resize, lambda: subject.port.rx_start(queue=1), lambda: None, running=True)


@pytest.mark.parametrize("direction", ["rx", "tx"])
@pytest.mark.both_modes
def test_queue_whose_stop_fails_can_be_stopped_and_started(agent, direction):
    subject = Subject(agent)
    subject.run(subject.steps)
    expected, held = subject.behaviour(), subject.holdings()
    stop, start = (getattr(subject.port, f"{direction}_{verb}") for verb in ("stop", "start"))
    for nth in itertools.count():
        reached, _ = attempt(agent, lambda: stop(queue=1), nth)
        stop(queue=1)
        for later in itertools.count():
            if not attempt(agent, lambda: start(queue=1), later)[1]:
                break
        assert subject.behaviour() == expected
        assert subject.holdings()["objects"] == held["objects"]
        if not reached:
            break
    assert nth > 0


@pytest.mark.both_modes
def test_port_whose_stop_fails_gives_every_mbuf_back_and_starts_again(agent):
    subject = Subject(agent)
    subject.run(subject.steps)
    expected, held = subject.behaviour(), subject.holdings()
    for nth in itertools.count():
        reached, failed = attempt(agent, subject.port.stop, nth)
        assert not failed and subject.pool.in_use() == 0
        subject.port.start()
        assert subject.behaviour() == expected
        assert subject.holdings()["objects"] == held["objects"]
        if not reached:
            break
    assert nth > 0


def test_failed_mapping(agent):
    subject = Subject(agent)
    subject.run(subject.steps)
    area = registered(agent, PAGE)
    held = subject.holdings()
    assert attempt(agent, lambda: subject.port.dma_map(**area), 0) == (True, True)
    assert subject.holdings() == held
    subject.port.dma_map(**area)
    subject.port.pump(subject.peer, [placed(PROBES[0], area["address"])], PROBES[:1], 1)
    subject.port.stop()
    subject.port.dma_unmap(**area)
    agent.extmem_unregister(**area)


@pytest.mark.parametrize("dead", [False, True], ids=["healthy", "dead"])
@pytest.mark.parametrize("then", ["retry", "close"])
@pytest.mark.both_modes
def test_failed_reset(agent, dead, then):
    subject = Subject(agent)
    # A process's first life leaves one block on the heap, which later ones do not add to.
    subject.run(subject.steps)
    subject.behaviour()
    subject.port.remove()
    empty = subject.holdings()
    failures = 0
    for nth in itertools.count():
        subject.run(subject.steps)
        expected = subject.behaviour()
        if dead:
            lose_device(subject.port, 1)
        reached, failed = attempt(agent, subject.port.dev_reset, nth)
        failures += failed
        assert subject.pool.in_use() == 0
        if then == "retry":
            if failed:
                subject.port.dev_reset()
            subject.configure()
            for queue in range(2):
                subject.rx_setup(queue)
                subject.tx_setup(queue)
            subject.port.start()
            assert subject.behaviour() == expected, f"with command {nth} failing"
        subject.port.remove()
        assert subject.holdings() == empty, f"with command {nth} failing"
        if not reached:
            break
    assert failures > 0


@pytest.mark.may_skip("hugetlbfs")
def test_secondary_that_attached_before_a_failed_configure(family):
    """ethdev frees a port's arrays of queues when configuring fails."""
    agent = family.primary
    ports = [agent.open_port(number) for number in (0, 1)]
    secondary = family.attach()
    for port in ports:
        assert attempt(agent, lambda: port.configure(**CONFIG, rx_interrupts=True), 0)[1]
    # These take the place of what was freed.
    blocks = [agent.malloc(size=8192) for _ in range(8)]
    for port in ports:
        port.bring_up()
    Ledger(*(secondary.port(port.name) for port in ports), adapter=agent).check_lossless()
    for block in blocks:
        agent.free(**block)


def live_through_shortage(subject, shortage):
    """Takes each step of a life with nothing to spare, then with more and more until it succeeds.

    `shortage()` takes everything away, and gives a little back before each further item.
    """
    refused = set()
    for name, step in subject.steps.items():
        for _ in shortage():
            try:
                step()
                break
            except DpdkError:
                refused.add(name)
        else:
            pytest.fail(f"{name} fails whatever it is given")
    return refused


def test_descriptors_run_out_at_each_step(new_agent):
    agent = new_agent()
    subject, pid = Subject(agent, rx_interrupts=True), agent.host()["pid"]
    subject.run(subject.steps)
    expected, held = subject.behaviour(), subject.holdings()
    subject.port.remove()
    usual = resource.prlimit(pid, resource.RLIMIT_NOFILE)

    def shortage():
        for limit in range(3, 100):
            yield resource.prlimit(pid, resource.RLIMIT_NOFILE, (limit, usual[1]))

    assert live_through_shortage(subject, shortage) >= {"probe", "configure"}
    resource.prlimit(pid, resource.RLIMIT_NOFILE, usual)
    assert (subject.behaviour(), subject.holdings()) == (expected, held)


@pytest.mark.both_modes
def test_dpdk_memory_runs_out_at_each_step(new_agent):
    agent = new_agent()
    subject = Subject(agent)
    subject.run(subject.steps)
    expected = subject.behaviour()
    subject.port.remove()
    empty = subject.holdings()
    # These lie side by side, so that freeing them one by one makes one growing gap.
    reserve = [agent.malloc(size=1024) for _ in range(1000)]
    rest = []

    def shortage():
        for bits in range(26, 5, -1):
            with contextlib.suppress(DpdkError):
                while True:
                    rest.append(agent.malloc(size=1 << bits))
        yield
        while reserve:
            yield agent.free(**reserve.pop())

    assert live_through_shortage(subject, shortage) >= {"probe", "Rx set-up", "Tx set-up"}
    assert subject.behaviour() == expected
    subject.port.remove()
    for block in reserve + rest:
        agent.free(**block)
    assert subject.holdings() == empty
