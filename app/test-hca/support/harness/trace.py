# SPDX-License-Identifier: BSD-3-Clause
"""Reads the output of hca-sim --trace."""

import re
from types import SimpleNamespace

QUEUE = r"^hca-sim: trace: mlx5_(\d+) (\w+) (\w+)"


def rings(trace):
    """The rings that were created. `kind` is "SQ", "RQ" or "CQ"."""
    return [SimpleNamespace(port=int(port), kind=kind, entries=int(entries), address=int(at, 16),
                            size=int(entries) * int(stride), record=int(record, 16))
            for port, kind, _, entries, stride, at, record in re.findall(
                QUEUE + r": (\d+) entries of (\d+) bytes at (\w+).*record at (\w+)", trace, re.M)]


def wqes(trace):
    """The Tx WQEs that were executed, with their fields by the trace's names."""
    return [SimpleNamespace(index=int(index), opcode=opcode,
                            **{key: int(value, 0)
                               for key, value in re.findall(r"(\w+)=(\w+)", fields)})
            for _, _, _, index, opcode, fields in re.findall(
                QUEUE + r", WQE (\d+): (.+?) (ds=.*)", trace, re.M)]


def sessions(trace):
    """The lengths of the compression sessions."""
    return [int(count) for count in re.findall(r"CQE \d+: received .*compressed=(\d+)", trace)]


def events(trace):
    """How many things the adapter has done. Without traffic, these follow from commands."""
    return trace.count("hca-sim: trace:")
