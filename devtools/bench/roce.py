# SPDX-License-Identifier: BSD-3-Clause
"""Time RDMA between two processes on the software adapter. This says nothing of a card."""

import argparse
import contextlib
import os
import shlex
import statistics
import subprocess
import time
from pathlib import Path
from typing import Iterator, Sequence

from measure import BenchError, run_main

TARGET_S = 3.0
RUNS = 5
TIMEOUT_S = 60
TCP_LISTEN = "0A"
CASES = {
    "200 ping-pongs of 4 KB": ["ibv_rc_pingpong", "-g", "0", "-n", "200", "-s", "4096"],
    "200 writes of 64 KB": ["ib_write_bw", "-x", "0", "-F", "-n", "200", "-s", "65536"],
}


@contextlib.contextmanager
def started(options: Sequence[str], command: Sequence[str]) -> Iterator["subprocess.Popen[str]"]:
    """Run a command under hca-sim, until the block ends at the latest."""
    hca_sim = Path(os.environ["HCA_BUILD"], "app/hca-sim/hca-sim")
    with subprocess.Popen([str(hca_sim), *options, "--", *command], text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT) as process:
        try:
            yield process
        finally:
            process.terminate()


def finish(process: "subprocess.Popen[str]", command: Sequence[str]) -> None:
    try:
        output = process.communicate(timeout=TIMEOUT_S)[0]
    except subprocess.TimeoutExpired:
        raise BenchError(f"{shlex.join(command)} did not end in {TIMEOUT_S} s") from None
    if process.returncode != 0 or "rule broken" in output:
        raise BenchError(f"{shlex.join(command)} failed:\n{output}")


def listens(pid: int) -> bool:
    """Whether a server waits in the process's network namespace."""
    return any(line.split()[3] == TCP_LISTEN for table in Path(f"/proc/{pid}/net").glob("tcp*")
               for line in table.read_text().splitlines())


def time_once(command: Sequence[str]) -> float:
    """Seconds from the start of the server to the end of both processes."""
    serving, connecting = [*command, "-d", "mlx5_0"], [*command, "-d", "mlx5_1", "127.0.0.1"]
    with started([], ["sh", "-c", "echo ready; exec cat"]) as adapter:
        assert adapter.stdout is not None
        if (line := adapter.stdout.readline()) != "ready\n":
            raise BenchError(f"the adapter did not start: {line}")
        join = ["--join", str(adapter.pid)]
        start = time.monotonic()
        with started(join, serving) as server:
            while not listens(adapter.pid):
                if server.poll() is not None or time.monotonic() > start + TIMEOUT_S:
                    finish(server, serving)
                    raise BenchError(f"{shlex.join(serving)} never waited for a client")
                time.sleep(0.002)
            with started(join, connecting) as client:
                finish(client, connecting)
            finish(server, serving)
        return time.monotonic() - start


def main() -> None:
    argparse.ArgumentParser(prog="devtools/bench.sh roce", description=__doc__).parse_args()
    print(f"Seconds on the software adapter, over {RUNS} runs. They say nothing of a card.\n")
    print(f"{'':24}  least median   most target")
    missed = []
    for name, command in CASES.items():
        times = [time_once(command) for _ in range(RUNS)]
        median = statistics.median(times)
        if median >= TARGET_S:
            missed.append(name)
        print(f"{name:24}{min(times):7.2f}{median:7.2f}{max(times):7.2f}{TARGET_S:7.2f}"
              f"{'  MISSED' if name in missed else ''}", flush=True)
    if missed:
        raise BenchError(f"missed the target: {', '.join(missed)}. Is the machine idle?")


if __name__ == "__main__":
    run_main(main)
