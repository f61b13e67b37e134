# SPDX-License-Identifier: BSD-3-Clause
"""skipped.py TESTLOG_JSON: name the tests of meson's that skipped, and fail if there are any."""

import json
import re
import sys
from pathlib import Path

# A cmocka program succeeds even if some of its tests skip.
CMOCKA_SKIP = re.compile(r"^\[  SKIPPED \] (\w+)$", re.MULTILINE)


def skips(log: Path) -> list[str]:
    found = []
    for test in map(json.loads, log.read_text().splitlines()):
        output = f"{test.get('stdout') or ''}\n{test.get('stderr') or ''}"
        if test["result"] == "SKIP":
            reason = output.strip().rpartition("\n")[2]
            found.append(f"{test['name']} ({reason})")
        else:
            found += [f"{test['name']}: {case}" for case in sorted({*CMOCKA_SKIP.findall(output)})]
    return found


if __name__ == "__main__":
    sys.exit("\n".join(f"skipped: {name}" for name in skips(Path(sys.argv[1]))) or 0)
