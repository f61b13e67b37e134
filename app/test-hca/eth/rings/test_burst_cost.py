# SPDX-License-Identifier: BSD-3-Clause
"""A burst of ordinary packets makes no verbs call and no system call, and takes no lock.

callgrind is the witness. It records the libraries that run, the system calls, and the atomic
instructions, without which there is no lock.
"""

import re

import pytest

from harness.frames import frame, offloaded, series
from harness.port import TX_OFFLOADS, Packet

pytestmark = pytest.mark.not_sanitized("valgrind cannot run a program that has ASan")


def read_profile(path):
    """Returns the totals by event, and the functions that ran by file.

    callgrind may charge another thread's system call to the code that is running, so only those in
    libc count. The driver and DPDK make none by themselves.
    """
    text = path.read_text()
    events = re.search(r"^events: (.*)", text, re.M)[1].split()
    totals = map(int, re.search(r"^totals: (.*)", text, re.M)[1].split())
    functions, place, previous, calls = {}, {}, "", 0
    for line in text.splitlines():
        key, _, value = line.partition("=")
        place[key] = value
        # A line of costs is the function's own, unless it belongs to a call.
        if re.match(r"[-+*\d]\S* \d", line) and not previous.startswith("calls="):
            library = place["ob"].rsplit("/")[-1].split(".")[0]
            costs = dict(zip(events, map(int, line.split()[1:])))
            if costs["Ir"]:
                functions.setdefault(library, set()).add(place["fn"])
            if library == "libc":
                calls += costs.get("sysCount", 0)
        previous = line
    return {**dict.fromkeys(events, 0), **dict(zip(events, totals)), "sysCount": calls}, functions


def test_no_verbs_call_system_call_or_lock(new_agent, model, tmp_path):
    profile = tmp_path / "profile"
    agent = new_agent(options=["--model", model], wrapper=[
        "valgrind", "--quiet", "--tool=callgrind", f"--callgrind-out-file={profile}",
        "--collect-bus=yes", "--collect-systime=yes", "--compress-strings=no",
        "--toggle-collect=agent_?x_burst", "--toggle-collect=rte_eth_dev_start",
        "--dump-after=rte_eth_dev_start"])
    # This kind of pool has no atomic instructions of its own.
    agent.pool = agent.new_pool(ops="ring_sp_sc")
    ports = []
    for number, path in enumerate(["vector", "portable"]):
        agent.select_path(path)
        ports.append(agent.open_port(number).bring_up(tx_offloads=TX_OFFLOADS, rss=["IP", "UDP"]))
    frames = [*series(59), frame(), frame()]
    packets = [*series(59), offloaded(frame()), Packet(frame(), cuts=[64])]
    for sender, receiver in ports, ports[::-1]:
        sender.pump(receiver, packets, frames, rounds=20, tx_bursts=[32, 1, 7])
    agent.quit()

    # Starting a port does all three, so the witness is not blind to them.
    totals, functions = read_profile(tmp_path / "profile.1")
    assert totals["sysCount"] and totals["Ge"] and "libmlx5" in functions

    totals, functions = read_profile(profile)
    assert "librte_net_hca" in functions
    assert not {"libibverbs", "libmlx5", "libhca-sim"} & set(functions), functions
    assert (totals["sysCount"], totals["Ge"]) == (0, 0), functions
