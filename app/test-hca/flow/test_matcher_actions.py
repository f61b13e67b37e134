# SPDX-License-Identifier: BSD-3-Clause
"""The actions of group 0 on a kernel without anchors, where they go through its matchers."""

import pytest

import test_flow_actions as actions
import test_flow_rewrite as rewrite

pytestmark = pytest.mark.needs_devx


@pytest.fixture
def agent(shared_agent):
    return shared_agent("--refuse", "anchor")


cable = actions.cable
test_jump = actions.test_jump_counts_and_marks_on_its_way
test_shared_counter = actions.test_shared_counter_adds_its_rules_up_and_outlasts_them
test_shared_rss = actions.test_update_of_shared_rss_moves_all_its_rules
test_set_actions = rewrite.test_set_actions_change_their_fields_and_the_checksums
test_decap = rewrite.test_decap_delivers_the_inner_frame_and_hashes_it
test_rewrite_after_decap = rewrite.test_rewrite_after_decap_changes_the_inner_headers
test_rewrite_and_jump = rewrite.test_later_group_and_the_hash_see_the_rewritten_packet
test_rewrite_and_reset = rewrite.test_rules_share_an_equal_rewrite_and_keep_it_over_a_reset
