# SPDX-License-Identifier: BSD-3-Clause
"""LRO on the real kernel, which passes on the driver's DevX TIRs over verbs' queues."""

import pytest

from harness.guest import borrow_tests

pytestmark = pytest.mark.one_driver

borrow_tests(globals(), "eth/rx/test_lro.py", only=["test_ports_rss_spreads_merged_packets"])
