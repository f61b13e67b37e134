# SPDX-License-Identifier: BSD-3-Clause
"""The faults lose, duplicate, reorder and garble, by the steps in cable_fault_scenarios.py."""

import json

import pytest

from harness.wire import captured, drops, numbers, scenarios

ALL_KINDS = [f"{kind},rate=20,count=0" for kind in ("lose", "duplicate", "reorder", "garble")]


@pytest.fixture
def scenario(sim):
    def run(*words, faults=(), options=()):
        arming = [word for fault in faults for word in ("--fault", fault)]
        return scenarios(sim, "cable_fault_scenarios.py")(*words, options=[*arming, *options])
    return run


@pytest.fixture
def stream(scenario):
    def run(count, faults, options=()):
        ran = scenario("stream", count, faults=faults, options=["--lockstep", *options])
        result = json.loads(ran.stdout)
        result["frames"] = [bytes.fromhex(text) for text in result["frames"]]
        result["numbers"] = [int.from_bytes(data[14:18], "big") for data in result["frames"]]
        return {**result, "stderr": ran.stderr}
    return run


@pytest.mark.parametrize("fault, expected, deed, count", [
    ("lose,after=1,count=2", [0, 3, 4], "lost", 2),
    ("duplicate,after=3", [0, 1, 2, 3, 3, 4], "duplicated", 1),
    ("reorder,after=1", [0, 2, 1, 3, 4], "reordered", 1),
    ("reorder,count=0", [1, 0, 3, 2, 4], "reordered", 3),
])
def test_a_fault_strikes_its_frames_after_the_capture(stream, tmp_path, fault, expected, deed,
                                                      count):
    result = stream(5, [fault], ["--pcap", tmp_path / "wire.pcap"])
    assert result["numbers"] == expected
    assert result[deed] == count
    assert f"the cable of port 0 {deed} {count} frame" in result["stderr"]
    assert numbers(tmp_path / "wire.pcap") == [0, 1, 2, 3, 4]


def test_garble_flips_one_bit_anywhere(stream, tmp_path):
    result = stream(8000, ["garble,count=0"], ["--pcap", tmp_path / "wire.pcap"])
    flips = {int.from_bytes(sent, "big") ^ int.from_bytes(arrived, "big") for sent, arrived
             in zip(captured(tmp_path / "wire.pcap"), result["frames"], strict=True)}
    assert flips == {1 << bit for bit in range(64 * 8)}
    assert result["garbled"] == 8000


def test_all_kinds_at_once_keep_their_rates_and_follow_the_seed(stream):
    first, again, other = (stream(10000, ALL_KINDS, ["--seed", seed]) for seed in (7, 7, 8))
    assert first == again
    assert first["frames"] != other["frames"]
    assert len(first["frames"]) == 10000 - first["lost"] + first["duplicated"]
    # One in 20, less the frames that an earlier kind took; the deviation is about 22.
    for deed in ("lost", "duplicated", "reordered", "garbled"):
        assert 350 < first[deed] < 590


@pytest.mark.parametrize("keys, deaf_ports", [
    ("", [0, 1, 2, 3]), (",port=2", [2, 3]), (",port=2,dir=tx", [3]), (",port=2,dir=rx", [2]),
])
def test_port_and_direction_choose_the_frames(scenario, keys, deaf_ports):
    result = scenario("both_ways", faults=["lose,count=0" + keys], options=["--ports", 4])
    assert json.loads(result.stdout) == [[] if port in deaf_ports else [0, 1, 2, 3]
                                         for port in range(4)]


def test_a_tap_cable_is_faulty_both_ways(scenario):
    faults = [f"{fault},dir={way}" for way in ("tx", "rx")
              for fault in ("lose", "duplicate,after=1", "reorder,after=2")]
    result = scenario("through_a_tap", 4, faults=faults, options=["--wire", "tap", "--lockstep"])
    assert json.loads(result.stdout) == [[1, 1, 3, 2]] * 2


@pytest.mark.parametrize("options", [[], ["--lockstep"]])
def test_a_held_frame_arrives_though_nothing_follows(scenario, options):
    result = scenario("then_silence", faults=["reorder"], options=options)
    assert "reordered 1 frame" in result.stderr


def test_a_frame_that_waits_for_room_is_one_occasion(scenario):
    result = scenario("back_pressure", faults=["duplicate,after=700,count=200"])
    assert json.loads(result.stdout) == sorted([*range(1000), *range(700, 900)])
    assert drops(result) == []


def test_a_program_arms_and_clears_a_cable_fault(scenario):
    scenario("armed_and_cleared")
