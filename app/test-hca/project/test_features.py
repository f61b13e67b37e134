# SPDX-License-Identifier: BSD-3-Clause
"""The feature table, the tests, dev_info and the list of differences from net_mlx5 stay in step."""

import configparser
import importlib
import re
import sys

import pytest

from harness.build import CHECKOUT

GUIDES = CHECKOUT / "doc/guides/nics"

# The row under which DPDK's features.rst puts each thing that dev_info may offer.
ROWS = {
    "rx_offloads": {
        "Scattered Rx": "SCATTER", "Buffer split on Rx": "BUFFER_SPLIT", "RSS hash": "RSS_HASH",
        "VLAN offload": "VLAN_STRIP", "VLAN filter": "VLAN_FILTER", "LRO": "TCP_LRO",
        "L3 checksum offload": "IPV4_CKSUM", "L4 checksum offload": "TCP_CKSUM UDP_CKSUM",
        "Timestamp offload": "TIMESTAMP", "CRC offload": "KEEP_CRC"},
    "tx_offloads": {
        "Scattered Rx": "MULTI_SEGS", "VLAN offload": "VLAN_INSERT",
        "L3 checksum offload": "IPV4_CKSUM", "L4 checksum offload": "TCP_CKSUM UDP_CKSUM",
        "Inner L3 checksum": "OUTER_IPV4_CKSUM", "Fast mbuf free": "MBUF_FAST_FREE",
        "TSO": "TCP_TSO VXLAN_TNL_TSO GRE_TNL_TSO GENEVE_TNL_TSO IP_TNL_TSO UDP_TNL_TSO"},
    "capabilities": {
        "Runtime Rx queue setup": "RUNTIME_RX_QUEUE_SETUP", "Shared Rx queue": "RXQ_SHARE",
        "Runtime Tx queue setup": "RUNTIME_TX_QUEUE_SETUP", "eth": "FLOW_RULE_KEEP",
        "count": "FLOW_SHARED_OBJECT_KEEP"},
}
DEV_INTR_LSC, DEV_INTR_RMV = 1 << 1, 1 << 3


@pytest.fixture(scope="module")
def table():
    """The names of the rows, by section."""
    parser = configparser.ConfigParser()
    parser.optionxform = str
    parser.read_string((GUIDES / "features/hca.ini").read_text())
    assert parser.sections() == ["Features", "rte_flow items", "rte_flow actions"]
    assert {value for name in parser for value in parser[name].values()} <= {"Y", "P", "I"}
    return {name: set(parser[name]) for name in parser.sections()}


def marks_of(test):
    """Those of a module or a test function, and those of single cases of it."""
    marks = getattr(test, "pytestmark", [])
    for mark in marks if isinstance(marks, list) else [marks]:
        yield mark
        if mark.name == "parametrize":
            yield from (own for case in mark.args[1] for own in getattr(case, "marks", []))


def load(path):
    """Imports a test file as pytest does, with its folder on the search path."""
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    return importlib.import_module(path.stem)


def marked(name):
    """The arguments of a marker, in all test files, whichever of them this run has selected."""
    modules = [load(path) for pattern in ("test_*.py", "*_cases.py")
               for path in (CHECKOUT / "app/test-hca").rglob(pattern)]
    tests = [test for module in modules for key, test in vars(module).items()
             if key.startswith("test_")]
    return {argument for test in modules + tests for mark in marks_of(test) if mark.name == name
            for argument in mark.args}


def test_each_row_has_a_test_and_each_tested_feature_a_row(table):
    assert marked("feature") == set().union(*table.values())


def test_dev_info_offers_what_the_rows_say_and_no_more(agent, table):
    rows = set().union(*table.values())
    info = agent.open_port(0).info()
    for field, names in ROWS.items():
        assert set(info[field]) == \
            {name for row in names if row in rows for name in names[row].split()}, field
    offered = {"Link status event": info["flags"] & DEV_INTR_LSC,
               "Removal event": info["flags"] & DEV_INTR_RMV,
               "Speed capabilities": info["speeds"], "RSS hash": info["rss_types"],
               "RSS key update": info["hash_key_size"], "RSS reta update": info["reta_size"],
               "Unicast MAC filter": info["addresses"] > 1,
               "Buffer split on Rx": info["split_parts"] > 1}
    assert {row for row in offered if offered[row]} == rows & set(offered)


def test_guide_lists_each_known_difference_from_net_mlx5():
    """A marker's reason stands word for word in the guide, but for its subject."""
    def words(text):
        return " ".join(re.findall(r"\w+", text.lower())).removeprefix("it ")

    guide = words((GUIDES / "hca_from_mlx5.rst").read_text())
    assert [reason for reason in marked("mlx5_differs")
            if words(reason).removeprefix("net_mlx5 ") not in guide] == []
