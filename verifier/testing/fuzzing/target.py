"""Runs the command under test, with bounds on its response time and output size."""

import os
import signal
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from subprocess import PIPE
from threading import Thread
from typing import IO, Literal, NamedTuple, cast

from verifier.common.errors import UsageError

MAX_OUTPUT_BYTES = 4 * 1024 * 1024
_MAX_STDERR_BYTES = 4096
_JOIN_TIMEOUT_SECONDS = 1


class Response(NamedTuple):
    """The command's response to one input."""

    outcome: Literal["accepted", "rejected", "crashed", "timeout", "overflow"]
    output: bytes = b""
    exit_status: int | None = None
    """The negated signal number after a signal; None unless the process exited by itself."""
    stderr: bytes = b""


class TargetCommand:
    """Runs `command` once per input or, in `line_mode`, keeps one process until `stop_process`."""

    def __init__(self, command: Sequence[str], *, line_mode: bool, timeout: float) -> None:
        self.command, self.line_mode, self.timeout = command, line_mode, timeout
        self._process: _Process | None = None

    def send_input(self, text: bytes) -> Response:
        """Return the response to `text`. Raises `UsageError` if the command cannot be started."""
        process = self._process = self._process or _Process(self.command, self.line_mode)
        response = process.send_input(text, self.timeout)
        if self.line_mode and response.outcome in ("accepted", "rejected"):
            return response
        self.stop_process()
        return response._replace(stderr=process.stderr)

    def stop_process(self) -> None:
        """Kill the running process, if any. The next input starts a new one."""
        if self._process:
            self._process.kill()
            self._process = None


class _Process:
    """Uses one thread per pipe, because any pipe may block and Windows cannot poll pipes."""

    def __init__(self, command: Sequence[str], line_mode: bool) -> None:
        try:
            # A new session, so that `kill` also reaches the children of a wrapper script.
            self._child = subprocess.Popen(
                command, stdin=PIPE, stdout=PIPE, stderr=PIPE, start_new_session=True
            )
        except OSError as error:
            reason = error.strerror
            if isinstance(error, FileNotFoundError):
                hint = "; no shell is used, so pass each argument separately"
                reason = "the command was not found" + (hint if " " in command[0] else "")
            raise UsageError(f"cannot start {command[0]!r}: {reason}") from None
        self._stdin = cast(IO[bytes], self._child.stdin)
        self._stdout = cast(IO[bytes], self._child.stdout)
        self._threads: dict[str, Thread] = {}
        self._line_mode, self.stderr = line_mode, b""
        self._start_thread("stderr", self._drain_stderr)

    def send_input(self, text: bytes, timeout: float) -> Response:
        """Write `text` and return the response, waiting at most `timeout` seconds."""
        responses: list[Response] = []
        self._start_thread("stdin", lambda: self._write_input(text))
        self._start_thread("stdout", lambda: responses.append(self._read_response())).join(timeout)
        return responses[0] if responses else Response("timeout")

    def kill(self) -> None:
        """Kill the process group and close the pipes."""
        if sys.platform == "win32":
            self._child.kill()
        else:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._child.pid, signal.SIGKILL)
        self._child.wait()
        for pipe_name, thread in self._threads.items():
            thread.join(_JOIN_TIMEOUT_SECONDS)
            if not thread.is_alive():  # Closing a pipe blocks while a thread is using it.
                with suppress(OSError):
                    getattr(self._child, pipe_name).close()

    def _start_thread(self, pipe_name: str, target: Callable[[], None]) -> Thread:
        thread = self._threads[pipe_name] = Thread(target=target, daemon=True)
        thread.start()
        return thread

    def _write_input(self, text: bytes) -> None:
        with suppress(OSError, ValueError):  # The command may reject an input before reading it.
            self._stdin.write(text + b"\n" if self._line_mode else text)
            (self._stdin.flush if self._line_mode else self._stdin.close)()

    def _read_response(self) -> Response:
        output = (self._stdout.readline if self._line_mode else self._stdout.read)(MAX_OUTPUT_BYTES)
        if len(output) == MAX_OUTPUT_BYTES:
            return Response("overflow")
        if self._line_mode and output.endswith(b"\n"):
            output = output[:-1].removesuffix(b"\r")
            return Response("accepted" if output else "rejected", output)
        status = self._child.wait()
        if self._line_mode or status < 0:
            return Response("crashed", exit_status=status)
        return Response("rejected", b"", status) if status else Response("accepted", output, status)

    def _drain_stderr(self) -> None:
        descriptor = cast(IO[bytes], self._child.stderr).fileno()
        while block := os.read(descriptor, 65536):
            self.stderr = (self.stderr + block)[-_MAX_STDERR_BYTES:]
