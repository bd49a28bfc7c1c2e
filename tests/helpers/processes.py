"""Run the installed command in a subprocess."""

import os
import pty
import select
import signal
import subprocess
import termios
import time
from contextlib import contextmanager, suppress

from tests.helpers.support import COMMAND

TIMEOUT_SECONDS = 60
"""Seconds after which a process counts as hung."""


def _build_environment(variables):
    excluded_names = ("NO_COLOR", "GITHUB_STEP_SUMMARY", "PYTHONSAFEPATH")
    inherited = {name: value for name, value in os.environ.items() if name not in excluded_names}
    return inherited | {"TERM": "xterm"} | variables


def run_command(*arguments, stdin=b"", **variables):
    environment = _build_environment(variables)
    return subprocess.run(
        [COMMAND, *arguments],
        input=stdin,
        capture_output=True,
        env=environment,
        timeout=TIMEOUT_SECONDS,
    )


@contextmanager
def start_command(*arguments, output=subprocess.PIPE, **variables):
    """Yield the command, started in its own process group, which is killed afterwards."""
    with subprocess.Popen(
        [COMMAND, *arguments],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=output,
        stderr=output,
        env=_build_environment(variables),
        process_group=0,
        # A test run in the background inherits an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return result


class Terminal:
    def __init__(self, process, master_fd):
        self.process, self._master_fd = process, master_fd
        self.shown = b""

    def read(self):
        """Read the available output; return False once the command has closed the terminal."""
        while select.select([self._master_fd], [], [], 0)[0]:
            try:
                chunk = os.read(self._master_fd, 65536)
            except OSError:  # Linux raises EIO when the other end is closed.
                chunk = b""
            if not chunk:
                return False
            self.shown += chunk
        return True

    def read_until_exit(self):
        self.process.stdin.close()
        wait_until(lambda: not self.read())
        self.process.wait(TIMEOUT_SECONDS)
        return self.shown.decode()


@contextmanager
def start_in_terminal(*arguments, **variables):
    master_fd, terminal_fd = pty.openpty()
    termios.tcsetwinsize(terminal_fd, (24, 100))
    try:
        with start_command(*arguments, output=terminal_fd, **variables) as process:
            os.close(terminal_fd)
            yield Terminal(process, master_fd)
    finally:
        os.close(master_fd)
