# SPDX-License-Identifier: BSD-3-Clause
"""Leaves out cases that only repeat a test in another setting.

A test's parameters are of two kinds. Its own are inputs, and each is a check of its own. The
settings below come from fixtures, and repeat the same check on another model, path or mode.
"""

import zlib
from collections import Counter, defaultdict

SETTINGS = ("model", "path", "save_bus", "driver", "near", "ends")


def settings_of(item):
    params = item.callspec.params if hasattr(item, "callspec") else {}
    return tuple((name, repr(params[name])) for name in SETTINGS if name in params)


def inputs_of(item):
    """pytest's own indices are no help here, since it renumbers them for each case."""
    params = item.callspec.params if hasattr(item, "callspec") else {}
    return tuple(id(value) for name, value in params.items() if name not in SETTINGS)


def runs_mlx5(item):
    return ("driver", "'mlx5'") in settings_of(item)


def sample_of_one_test(cases):
    """Each input runs once, in the settings that have had the fewest turns.

    More cases are added until the test has run with each value of each setting.
    """
    turns = Counter()

    def staleness(case):
        # The checksum breaks ties, so that not every test starts with the same settings.
        return (sum(turns[setting] for setting in settings_of(case)),
                zlib.crc32(case.name.encode()))

    def take(candidates):
        chosen.append(min(candidates, key=staleness))
        turns.update(settings_of(chosen[-1]))

    chosen, by_input = [], defaultdict(list)
    for case in cases:
        by_input[inputs_of(case)].append(case)
    for repeats in by_input.values():
        take(repeats)
    while untried := [case for case in cases if not all(map(turns.get, settings_of(case)))]:
        take(untried)
    return chosen


def repeats(items):
    """Those of the items that a sample leaves out. Every worker and every run finds the same."""
    by_test = defaultdict(list)
    for item in items:
        by_test[item.parent, item.originalname].append(item)
    return set(items).difference(*map(sample_of_one_test, by_test.values()))
