# SPDX-License-Identifier: BSD-3-Clause
"""Pattern items on the real kernel, against the reference matcher."""

import pytest

from harness.guest import borrow_tests
from harness.port import Cable

pytestmark = pytest.mark.one_driver

borrow_tests(globals(), "flow/test_matching.py", only=[
    "test_vxlan_ports_last_as_long_as_their_rules"])


def test_random_rules_match_as_the_reference_does(agent):
    # borrow_tests() has put their folder on the search path.
    from reference_matcher import trials
    from test_matching import EVERYWHERE, PROFILES, compare

    compare(Cable(agent), trials(0, EVERYWHERE | PROFILES[0], 25, 8))
