# SPDX-License-Identifier: BSD-3-Clause
"""What the system tests share. conftest.py makes fixtures of it."""

import pytest

pytest.register_assert_rewrite("harness.agent", "harness.port", "harness.rdma", "harness.sim",
                               "harness.testpmd")
