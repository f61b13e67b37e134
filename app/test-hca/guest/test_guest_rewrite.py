# SPDX-License-Identifier: BSD-3-Clause
"""Rules that change packets, on the real kernel."""

import pytest

from harness.guest import borrow_tests

pytestmark = pytest.mark.one_driver

borrow_tests(globals(), "flow/test_flow_rewrite.py", only=[
    "test_set_actions_change_their_fields_and_the_checksums",
    "test_decap_delivers_the_inner_frame_and_hashes_it"])
