# SPDX-License-Identifier: BSD-3-Clause
"""A child process that can neither hang a test nor outlive it."""

import contextlib
import os
import select
import shlex
import signal
import subprocess
import tempfile
import time

# Only a hang reaches this, however loaded the machine. Raise it for valgrind or qemu.
TIMEOUT = float(os.environ.get("HCA_TIMEOUT", 60))


def wait_until(condition, what, timeout=TIMEOUT):
    """Polls until condition() is true, and returns its value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.02)
    return value


def run(*command, **env):
    """Runs a command that needs no adapter to its end, with more variables in its environment."""
    return subprocess.run(command, env={**os.environ, **env}, stdin=subprocess.DEVNULL,
                          capture_output=True, text=True, timeout=600)


class Process:
    """Standard input and output are pipes; standard error is a file, readable at any time."""

    def __init__(self, command, env=None, **popen):
        self.command = [str(word) for word in command]
        self.stdout = ""
        self._unread = bytearray()
        self._errors = tempfile.TemporaryFile("ab+")
        self._child = subprocess.Popen(
            self.command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self._errors,
            env={**os.environ, **(env or {})}, start_new_session=True, **popen)
        self.pid = self._child.pid

    def __str__(self):
        return f"{shlex.join(self.command)}\nstandard error:\n{self.stderr[-6000:]}"

    @property
    def returncode(self):
        return self._child.poll()

    @property
    def stderr(self):
        return self.stderr_from(0).decode(errors="replace")

    def stderr_from(self, offset):
        fd = self._errors.fileno()
        return os.pread(fd, os.fstat(fd).st_size - offset, offset)

    def send(self, line):
        self._child.stdin.write(line.encode() + b"\n")
        self._child.stdin.flush()

    def send_signal(self, number):
        self._child.send_signal(number)

    def _read_more(self, deadline):
        """Returns False at the end of the output."""
        remaining = max(deadline - time.monotonic(), 0)
        if not select.select([self._child.stdout], [], [], remaining)[0]:
            self.kill()
            raise TimeoutError(f"{self}\nlast output: {bytes(self._unread[-2000:])}")
        chunk = os.read(self._child.stdout.fileno(), 1 << 20)
        self._unread += chunk
        return bool(chunk)

    def read_until(self, text, timeout=TIMEOUT):
        """Returns the output before the next `text`, and consumes both."""
        deadline = time.monotonic() + timeout
        while text.encode() not in self._unread:
            if not self._read_more(deadline):
                raise EOFError(f"status {self._child.wait(timeout)} from {self}\n"
                               f"last output: {bytes(self._unread[-2000:])}")
        before, _, self._unread = self._unread.partition(text.encode())
        return before.decode(errors="replace")

    def wait(self, timeout=TIMEOUT):
        """Ends the input, puts the rest of the output in `stdout`, and returns the status."""
        deadline = time.monotonic() + timeout
        with contextlib.suppress(BrokenPipeError):
            self._child.stdin.close()
        while self._read_more(deadline):
            pass
        self.stdout = self._unread.decode(errors="replace")
        return self._child.wait(timeout)

    def kill(self):
        """Ends the process and its group. SIGTERM comes first, so that hca-sim can tidy up."""
        if self._child.poll() is not None:
            return
        os.killpg(self.pid, signal.SIGTERM)
        try:
            self._child.wait(5)
        except subprocess.TimeoutExpired:
            os.killpg(self.pid, signal.SIGKILL)
            self._child.wait()

    def close(self):
        self.kill()
        for stream in (self._child.stdin, self._child.stdout, self._errors):
            with contextlib.suppress(BrokenPipeError):
                stream.close()
