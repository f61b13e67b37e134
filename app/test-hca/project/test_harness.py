# SPDX-License-Identifier: BSD-3-Clause
"""The rules in conftest.py do fail the tests that break them."""

import shutil

import pytest

from harness.build import CHECKOUT, Build, below_world_writable

SUITE = """
import pytest

def complain(sim):
    sim.start(["sh", "-c", "echo 'hca-sim: rule broken: example' >&2"]).wait()

def test_rule(sim):
    complain(sim)

@pytest.mark.breaks_rules
def test_rule_on_purpose(sim):
    complain(sim)

def test_skip():
    pytest.skip("example")

@pytest.mark.may_skip("luxury")
def test_optional():
    pytest.skip("example")

@pytest.mark.may_skip("necessity")
def test_required():
    pytest.skip("example")
"""


def test_broken_rules_and_unexpected_skips_fail(pytester, monkeypatch):
    here = CHECKOUT / "app/test-hca"
    monkeypatch.setenv("PYTHONPATH", str(here / "support"))
    shutil.copy(CHECKOUT / "pytest.ini", pytester.path)
    shutil.copy(here / "conftest.py", pytester.path)
    pytester.makepyfile(test_examples=SUITE)
    result = pytester.runpytest_subprocess("-v", "--require=necessity", "test_examples.py")
    result.stdout.fnmatch_lines(["*test_rule ERROR*", "*test_rule_on_purpose PASSED*",
                                 "*test_skip FAILED*", "*test_optional SKIPPED*",
                                 "*test_required FAILED*"])
    assert result.parseoutcomes()["errors"] == 1


def test_plugin_below_a_world_writable_folder_is_staged(tmp_path, monkeypatch):
    built = tmp_path / "build/drivers/net/hca/librte_net_hca.so"
    built.parent.mkdir(parents=True)
    built.write_bytes(b"plug-in")
    (tmp_path / "build").chmod(0o777)
    monkeypatch.setenv("HCA_BUILD", str(tmp_path / "build"))
    build = Build()
    staged = build.plugin
    assert staged.read_bytes() == b"plug-in" and not below_world_writable(staged)
    build.close()
    assert not staged.parent.exists()


def test_command_that_hangs_is_ended(sim):
    child = sim.start(["sleep", "1000"])
    with pytest.raises(TimeoutError):
        child.wait(timeout=0.1)
    assert child.returncode is not None
