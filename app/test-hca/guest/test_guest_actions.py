# SPDX-License-Identifier: BSD-3-Clause
"""net_hca's actions on the real kernel, which checks each DevX command and the objects it names."""

import pytest

from harness.guest import borrow_tests

pytestmark = pytest.mark.one_driver

borrow_tests(globals(), "flow/test_flow_actions.py", only=[
    "test_jump_counts_and_marks_on_its_way",
    "test_shared_counter_adds_its_rules_up_and_outlasts_them",
    "test_update_of_shared_rss_moves_all_its_rules",
    "test_symmetric_hash_agrees_in_both_directions",
    "test_inner_rss_needs_no_tunnel_item"])
