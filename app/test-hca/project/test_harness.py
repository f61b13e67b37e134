# SPDX-License-Identifier: BSD-3-Clause
"""The rules in conftest.py do fail the tests that break them."""

import re
import shutil

import pytest

from harness.build import CHECKOUT, Build, below_world_writable

pytestmark = pytest.mark.not_sanitized("the subject is Python")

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
REPEATED = """
import pytest

@pytest.mark.both_drivers
@pytest.mark.parametrize("shape", [[1], [2], [3]], ids=str)
@pytest.mark.parametrize("length", [60, 9000])
def test_inputs(model, path, driver, shape, length):
    pass

def test_settings(model, path):
    pass

def test_alone():
    pass
"""


@pytest.fixture
def suite(pytester, monkeypatch):
    """A pytester with the suite's own settings and conftest.py."""
    here = CHECKOUT / "app/test-hca"
    monkeypatch.setenv("PYTHONPATH", str(here / "support"))
    shutil.copy(CHECKOUT / "pytest.ini", pytester.path)
    shutil.copy(here / "conftest.py", pytester.path)
    return pytester


def test_broken_rules_and_unexpected_skips_fail(suite):
    suite.makepyfile(test_examples=SUITE)
    result = suite.runpytest_subprocess("-v", "--require=necessity", "test_examples.py")
    result.stdout.fnmatch_lines(["*test_rule ERROR*", "*test_rule_on_purpose PASSED*",
                                 "*test_skip FAILED*", "*test_optional SKIPPED*",
                                 "*test_required FAILED*"])
    assert result.parseoutcomes()["errors"] == 1


def test_sample_keeps_every_test_input_and_setting(suite):
    def cases(sample):
        result = suite.runpytest_subprocess("--collect-only", "-q", f"--sample={sample}", ".")
        return [set(re.split(r"[][-]+", line.partition("::")[2])) - {""}
                for line in result.outlines if "::" in line]

    def having(word, cases):
        return [case for case in cases if word in case]

    suite.makepyfile(test_examples=REPEATED)
    everything, sample = cases("none"), cases("all")
    for test, count in ("test_inputs", 6), ("test_settings", 2), ("test_alone", 1):
        assert len(having(test, sample)) == count
        assert set().union(*having(test, sample)) == set().union(*having(test, everything))
    assert all(len(having(length, having(shape, sample))) == 1
               for shape in "123" for length in ("60", "9000"))
    sample = cases("mlx5")
    assert (len(having("hca", sample)), len(having("mlx5", sample))) == (4 * 6, 6)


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
