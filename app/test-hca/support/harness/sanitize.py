# SPDX-License-Identifier: BSD-3-Clause
"""A pytest plug-in for the sanitized build. `devtools/test.sh --sanitize` loads it."""

import json
import os
import subprocess
from pathlib import Path

import pytest

SUPPRESSIONS = Path(__file__).with_name("leaks.supp")
# The distribution's programs that load the driver.
HOSTS = ["dpdk-testpmd", "dpdk-proc-info", "dpdk-dumpcap"]


def reason_to_leave_out(item):
    if marker := item.get_closest_marker("not_sanitized"):
        return marker.args[0]
    if hasattr(item, "callspec") and item.callspec.params.get("driver") == "mlx5":
        return "they run net_mlx5, which is not instrumented"
    return None


def pytest_collection_modifyitems(config, items):
    config.hook.pytest_deselected(items=[item for item in items if reason_to_leave_out(item)])
    items[:] = [item for item in items if not reason_to_leave_out(item)]


def our_programs(build):
    targets = json.loads(build.file("meson-info/intro-targets.json").read_text())
    return [target["name"] for target in targets if target["type"] == "executable"]


@pytest.fixture(scope="session", autouse=True)
def sanitizer_environment(build, tmp_path_factory):
    """Gives every child ASan's runtime, as hca-sim's library enters shells and tools too.

    Their leaks and crashes are not ours, so those checks go by the program's name (%b).
    """
    folder = tmp_path_factory.mktemp("asan")
    for name in our_programs(build) + HOSTS:
        (folder / name).write_text("detect_leaks=1 handle_segv=1\n")
    runtime = subprocess.check_output(["cc", "-print-file-name=libasan.so"], text=True).strip()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LD_PRELOAD", runtime)
        patch.setenv("ASAN_OPTIONS", " ".join([
            "verify_asan_link_order=0",  # stdbuf puts a library of its own first
            "malloc_context_size=2",  # a suppression then matches only the allocator's caller
            f"detect_leaks=0 handle_segv=0 include_if_exists='{folder}/%b'",
            os.environ.get("ASAN_OPTIONS", "")]))
        patch.setenv("LSAN_OPTIONS", f"suppressions='{SUPPRESSIONS}':print_suppressions=0")
        patch.setenv("UBSAN_OPTIONS", "print_stacktrace=1")
        yield
