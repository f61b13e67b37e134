# SPDX-License-Identifier: BSD-3-Clause
"""The troubleshooting page is looked up by message, so its headings must be the driver's words."""

import re

from harness.build import CHECKOUT


def test_every_quoted_message_is_in_the_driver():
    sources = "".join(path.read_text() for path in (CHECKOUT / "drivers").rglob("*.c"))
    sources = re.sub(r'"\s+"', "", sources)
    page = (CHECKOUT / "doc/guides/nics/hca_troubleshooting.rst").read_text()
    quoted = [text for line in page.splitlines() if re.fullmatch(r"``.*``", line)
              for text in re.findall("``(.*?)``", line)]
    assert len(quoted) > 15
    assert [text for text in quoted if text not in sources] == []
