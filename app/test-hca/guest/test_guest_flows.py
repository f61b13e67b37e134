# SPDX-License-Identifier: BSD-3-Clause
"""Steering on the real kernel: net_hca's rules, filters and RSS, and the kernel's own tables."""

import pytest

from harness.guest import borrow_tests

pytestmark = pytest.mark.one_driver

# Left out is what needs options of hca-sim, or tens of thousands of rules.
borrow_tests(globals(), "flow/test_flow.py", leave_out=[
    "test_marks_stay_with_their_packets", "test_count_is_refused_without_ioctl_verbs",
    "test_cost_grows_in_proportion_to_the_rules"])
borrow_tests(globals(), "flow/test_filters.py")
borrow_tests(globals(), "flow/test_flow_refusals.py",
             leave_out=["test_full_priority_is_refused_at_once"])
borrow_tests(globals(), "flow/test_rss.py", only=[
    "test_published_hashes", "test_each_change_of_types_takes_effect",
    "test_innermost_level_hashes_the_innermost_headers",
    "test_table_update_steers_and_survives_a_restart"])


@pytest.mark.parametrize("suite", [["flow_specs", "a_seventh_mask_fills_up_early"],
                                   ["flow_tables"]], ids=lambda suite: suite[0])
def test_linux_steers_as_the_preload_does(guest, build, suite):
    """The same suites pass on the preload."""
    guest.run([build.file("app/test-hca/sim/steering/test-steering"), *suite])
