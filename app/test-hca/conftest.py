# SPDX-License-Identifier: BSD-3-Clause
"""Fixtures, and two rules for every test: no broken adapter rule and no unexpected skip."""

from pathlib import Path

import pytest

from harness import rdma, rdma_driver, sample, softroce
from harness.agent import Agent
from harness.build import Build
from harness.family import Family
from harness.guest import KERNELS
from harness.port import Cable
from harness.sim import Sim, check_rules
from harness.testpmd import Testpmd


def pytest_addoption(parser):
    parser.addoption("--driver", choices=["hca", "mlx5"], default="hca",
                     help="the driver in the agents; mlx5 is for checking a test against it")
    parser.addoption("--require", action="append", default=[], metavar="NEED",
                     help="fail the tests marked may_skip(NEED) if they skip; 'all' for any need")
    parser.addoption("--all", action="store_true", help="also run the tests marked long")
    parser.addoption("--sample", choices=["none", "mlx5", "all"], default="none",
                     help="which cases run each input once, not on every model, path and mode")
    parser.addoption("--linux", choices=KERNELS, default=KERNELS[0],
                     help="the kernel of the tests in guest/, which run only if that is named")
    parser.addoption("--without-devx", action="store_true",
                     help="run hca-sim with --refuse devx, and leave out net_mlx5")
    parser.addoption("--softroce", type=Path, metavar="FOLDER",
                     help="make one RDMA end Soft-RoCE, with the guest of test-softroce.sh")


def pytest_configure(config):
    if config.getoption("without_devx"):
        Sim.common_options = ("--refuse", "devx")


def needs_devx(item):
    return "mlx5" in item.name or item.get_closest_marker("needs_devx")


def is_redundant(item):
    """ConnectX-4 cannot save the bus, and both burst paths do it with the same code."""
    params = item.callspec.params if hasattr(item, "callspec") else {}
    return params.get("save_bus") and (
        params.get("model") == "cx4" or params.get("path") == "portable"
        or params.get("driver") == "mlx5")


def deselect(config, items, unwanted):
    config.hook.pytest_deselected(items=[item for item in items if unwanted(item)])
    items[:] = [item for item in items if not unwanted(item)]


def left_out(config):
    """The RDMA tests that do not apply to an end, with the reasons."""
    far_end = softroce if config.getoption("softroce") else rdma
    return {**rdma_driver.LEFT_OUT, **far_end.LEFT_OUT}


# It comes last, so that the sample is drawn from what -k, -m and the plug-ins have left.
@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    items[:] = [item for item in items if not is_redundant(item)]
    if not config.getoption("all"):
        deselect(config, items, lambda item: item.get_closest_marker("long"))
    if config.getoption("linux") != KERNELS[0]:
        deselect(config, items, lambda item: item.get_closest_marker("any_linux"))
    if config.getoption("without_devx"):
        deselect(config, items, needs_devx)
    deselect(config, items, lambda item: rdma.is_left_out(item.name, left_out(config)))
    sampled = {"none": [], "mlx5": list(filter(sample.runs_mlx5, items)), "all": items}
    deselect(config, items, sample.repeats(sampled[config.getoption("sample")]).__contains__)


def pytest_terminal_summary(config, terminalreporter):
    if config.getoption("softroce"):
        for name, reason in left_out(config).items():
            terminalreporter.write_line(f"left out: {name}: {reason}")


def pytest_generate_tests(metafunc):
    differs = metafunc.definition.get_closest_marker("mlx5_differs")
    if (differs or metafunc.definition.get_closest_marker("both_drivers")) and \
            not metafunc.definition.get_closest_marker("one_driver"):
        marks = [pytest.mark.xfail(reason=differs.args[0])] if differs else []
        metafunc.parametrize("driver", ["hca", pytest.param("mlx5", marks=marks)])
    if metafunc.definition.get_closest_marker("both_modes") and \
            not metafunc.definition.get_closest_marker("by_pointer") and \
            metafunc.config.getoption("driver") == "hca":
        metafunc.parametrize("save_bus", [False, True], ids=["default", "save_bus"])


def skip_is_expected(item):
    required = item.config.getoption("require")
    return "all" not in required and any(
        mark.args[0] not in required for mark in item.iter_markers("may_skip"))


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    report = (yield).get_result()
    if report.skipped and not hasattr(report, "wasxfail") and not skip_is_expected(item):
        report.outcome = "failed"
        report.longrepr = f"unexpected skip: {report.longrepr[2]}"


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report():
    report = (yield).get_result()
    if report.skipped:
        report.outcome = "failed"
        report.longrepr = f"a whole module skipped: {report.longrepr[2]}"


@pytest.fixture(scope="session")
def build():
    found = Build()
    yield found
    found.close()


@pytest.fixture(scope="session")
def new_sim(build):
    return lambda: Sim(build)


@pytest.fixture
def sim(request, new_sim):
    """Runs programs under hca-sim. They end with the test."""
    runner = new_sim()
    yield runner
    try:
        stderr = runner.finish()
    finally:
        runner.close()
    check_rules(request, stderr)


@pytest.fixture
def testpmd(sim, driver):
    """Starts an interactive testpmd, with the arguments of harness.testpmd.Testpmd."""
    return lambda driver=driver, **arguments: Testpmd(sim, driver, **arguments)


@pytest.fixture(params=["cx5", "cx4"])
def model(request):
    return request.param


@pytest.fixture(params=["vector", "portable"])
def path(request):
    """The burst functions."""
    return request.param


@pytest.fixture
def driver(request):
    """Either "hca" or "mlx5". The markers both_drivers and mlx5_differs run a test with each."""
    return request.config.getoption("driver")


@pytest.fixture
def save_bus():
    """Whether every port gets save_bus=1. The marker both_modes runs a test with and without."""
    return False


@pytest.fixture
def new_agent(sim, driver, save_bus):
    """Starts an agent for this test alone, with the arguments of harness.agent.Agent."""
    agents = []

    def start(**arguments):
        agents.append(Agent(sim, **{"driver": driver, **arguments}))
        agents[-1].save_bus = save_bus
        return agents[-1]

    yield start
    for agent in agents:
        if agent.process.returncode is None:
            agent.quit()


@pytest.fixture(scope="session")
def idle_agents():
    """Agents that no test is using, with their Sims, by driver and hca-sim's options."""
    idle = {}
    yield idle
    for runner, agent in idle.values():
        try:
            agent.quit()
        finally:
            runner.close()


@pytest.fixture
def shared_agent(request, new_sim, idle_agents, driver, save_bus):
    """Lends the test an agent without ports or pools, which saves starting one.

    Afterwards its ports are closed and its pools must be full. A test that changes anything else,
    such as a netdev or its MTU, takes new_agent instead.
    """
    lent = []

    def borrow(*options, model="cx5", path="vector"):
        assert not lent, "one shared agent per test"
        key = (driver, "--model", model, *options)
        if key in idle_agents and idle_agents[key][1].process.returncode is None:
            runner, agent = idle_agents.pop(key)
        else:
            runner = new_sim()
            agent = Agent(runner, driver, key[1:])
        lent.append((key, runner, agent))
        agent.select_path(path)
        agent.save_bus = save_bus
        agent.forget_log()
        return agent

    yield borrow
    for key, runner, agent in lent:
        try:
            try:
                agent.reset()
            finally:
                check_rules(request, runner.new_stderr())
        except BaseException:
            runner.close()
            raise
        idle_agents[key] = runner, agent


@pytest.fixture
def agent(shared_agent):
    """For tests to which neither the model nor the burst path matters."""
    return shared_agent()


@pytest.fixture
def each_agent(shared_agent, model, path):
    """Runs the test on both models and both burst paths."""
    return shared_agent(model=model, path=path)


@pytest.fixture
def cable(each_agent):
    """Two ports with default settings, on both models and both burst paths."""
    return Cable(each_agent)


@pytest.fixture
def new_family(sim, driver, save_bus, tmp_path_factory):
    families = []

    def start(*options):
        # A short name, since DPDK's sockets lie below it.
        families.append(Family(sim, driver, tmp_path_factory.mktemp("mp"), options))
        families[-1].primary.save_bus = save_bus
        return families[-1]

    yield start
    for family in families:
        family.quit()


@pytest.fixture
def family(new_family):
    return new_family()


@pytest.fixture(scope="session")
def idle_links():
    """The RDMA links that tests have left in good order, by the kind of their near end."""
    idle = {}
    yield idle
    for link in idle.values():
        link.quit()


@pytest.fixture(params=["verbs", "driver"])
def near(request):
    """What runs at the link's near end. The far end is always a plain verbs program."""
    return request.param


@pytest.fixture
def link(request, build, idle_links, near):
    """Lends the test two RDMA endpoints on one cable, without objects or faults."""
    start = {"verbs": rdma.VerbsEndpoint.on_port_0, "driver": rdma_driver.DriverEndpoint}[near]
    if near in idle_links:
        lent = idle_links.pop(near)
    elif guest := request.config.getoption("softroce"):
        lent = softroce.GuestLink(build, start, guest)
    else:
        lent = rdma.Link(build, start)
    yield lent
    try:
        try:
            lent.reset()
        finally:
            check_rules(request, lent.sim.new_stderr())
    except BaseException:
        lent.sim.close()
        raise
    idle_links[near] = lent


@pytest.fixture(params=["outward", "inward"])
def ends(request, link):
    """The requesting and the responding endpoint. Outward, the first is the link's near end."""
    return (link.near, link.far) if request.param == "outward" else (link.far, link.near)
