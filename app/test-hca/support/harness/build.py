# SPDX-License-Identifier: BSD-3-Clause
"""Finds the programs under test."""

import functools
import os
import shutil
import stat
import tempfile
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[4]
DEVTOOLS = CHECKOUT / "devtools"


def below_world_writable(path):
    return any(folder.stat().st_mode & stat.S_IWOTH for folder in path.resolve().parents)


def private_folder():
    """Makes a folder that EAL accepts plug-ins from."""
    for base in (os.environ.get("XDG_RUNTIME_DIR"), Path.home(), "/run"):
        if base and os.access(base, os.W_OK) and not below_world_writable(Path(base, "child")):
            return tempfile.TemporaryDirectory(prefix=".net_hca-tests-", dir=base)
    raise RuntimeError("no private folder to stage the plug-in in: set XDG_RUNTIME_DIR to one")


class Build:
    """The build folder that HCA_BUILD names, by default build/."""

    def __init__(self):
        self.root = Path(os.environ.get("HCA_BUILD", CHECKOUT / "build")).resolve()
        self._stage = None

    def file(self, relative):
        path = self.root / relative
        if not path.exists():
            raise FileNotFoundError(f"{path} is not built: run devtools/setup.sh")
        return path

    @property
    def hca_sim(self):
        return self.file("app/hca-sim/hca-sim")

    @property
    def test_hca(self):
        return self.file("app/test-hca/test-hca")

    @property
    def agent(self):
        return self.file("app/test-hca/support/agent/hca-agent")

    @functools.cached_property
    def plugin(self):
        """The driver, at a path from which EAL loads it."""
        built = self.file("drivers/net/hca/librte_net_hca.so")
        if not below_world_writable(built):
            return built
        self._stage = private_folder()
        return Path(shutil.copy(built, self._stage.name))

    def close(self):
        if self._stage:
            self._stage.cleanup()
