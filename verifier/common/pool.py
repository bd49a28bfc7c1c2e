"""A pool of processes that terminates promptly on Ctrl-C, when a worker dies, or with its parent.

Each worker has its own pipe, so a worker that dies while it sends a result causes end-of-file.
`ProcessPoolExecutor` shares one pipe among its workers, and blocks forever in that case.
"""

import multiprocessing
import os
import pickle
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from glob import glob
from multiprocessing.connection import Connection
from queue import SimpleQueue
from typing import Any

_WORKER_KILLED_MESSAGE = "a worker process was killed before the run could finish"
_MAIN_GUARD_NOTE = (
    'Workers also die if your script lacks `if __name__ == "__main__":` or is not a file.'
)
# One task runs while the next is sent.
_TASKS_PER_WORKER = 2


class _Worker:
    """A process, started by `start_method`, that runs tasks in the order in which they are sent."""

    def __init__(self, start_method: str) -> None:
        context: Any = multiprocessing.get_context(start_method)
        self.connection, child_connection = context.Pipe()
        self.process = context.Process(target=_serve_tasks, args=(child_connection,), daemon=True)
        self._send_lock, self._receive_lock = threading.Lock(), threading.Lock()
        with child_connection:
            self.process.start()

    def run_task(self, task: Callable[[], Any]) -> Any:
        """Return the result of `task`. Raise its exception, or `BrokenExecutor` on EOF."""
        # If `Connection.send` fails, its traceback holds a buffer that cannot be finalized.
        message = pickle.dumps(task)
        try:
            with self._send_lock:
                self.connection.send_bytes(message)
                # Acquired before `_send_lock` is released, so results are read in task order.
                self._receive_lock.acquire()
            try:
                error, result = self.connection.recv()
            finally:
                self._receive_lock.release()
        except (EOFError, OSError) as pipe_error:
            raise BrokenExecutor from pipe_error
        if error is not None:
            raise error
        return result


class _Pool(Executor):
    """Runs each task on one of `workers`, while a thread waits for its result."""

    def __init__(self, workers: list[_Worker]) -> None:
        self._threads = ThreadPoolExecutor(_TASKS_PER_WORKER * len(workers))
        self._available_workers: SimpleQueue[_Worker] = SimpleQueue()
        for worker in workers * _TASKS_PER_WORKER:
            self._available_workers.put(worker)

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        # An interrupt in here could leave a thread that `shutdown` does not join.
        with _defer_interrupts():
            return self._threads.submit(self._run_task, partial(function, *args, **kwargs))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._threads.shutdown(wait, cancel_futures=cancel_futures)

    def _run_task(self, task: Callable[[], Any]) -> Any:
        worker = self._available_workers.get()
        try:
            return worker.run_task(task)
        finally:
            self._available_workers.put(worker)


@contextmanager
def _defer_interrupts() -> Iterator[None]:
    """Deliver SIGINT and SIGTERM only after the block."""
    pending_signals: list[int] = []
    # Only the main thread runs handlers, and only those written in Python can raise.
    is_main_thread = threading.current_thread() is threading.main_thread()
    handlers = {
        signum: signal.signal(signum, lambda signum, _: pending_signals.append(signum))
        for signum in (signal.SIGINT, signal.SIGTERM)
        if is_main_thread and callable(signal.getsignal(signum))
    }
    try:
        yield
    finally:
        for signum, handler in handlers.items():
            signal.signal(signum, handler)
        if pending_signals:
            signal.raise_signal(pending_signals[0])


@contextmanager
def open_process_pool(jobs: int) -> Iterator[tuple[Executor, Callable[[], None]]]:
    """Start `jobs` workers, and yield their executor and a function that checks their liveness.

    Raise `ChildProcessError` if a worker dies. On exit, all workers are killed and reaped.
    """
    method = _choose_start_method()
    workers: list[_Worker] = []
    executor = Executor()

    def check_workers() -> None:
        if not all(worker.process.is_alive() for worker in workers):
            raise BrokenExecutor

    try:
        # Python drops an interrupt that arrives during a fork.
        with _defer_interrupts():
            try:
                workers.extend(_Worker(method) for _ in range(jobs))
            except ConnectionError as error:  # A worker died as it started.
                raise BrokenExecutor from error
        executor = _Pool(workers)
        yield executor, check_workers
    except BrokenExecutor:
        worker_error = ChildProcessError(_WORKER_KILLED_MESSAGE)
        if method == "spawn":
            worker_error.add_note(_MAIN_GUARD_NOTE)
        raise worker_error from None
    finally:
        for worker in workers:
            worker.process.kill()
        executor.shutdown(cancel_futures=True)
        for worker in workers:
            worker.process.join()
            worker.connection.close()


def _choose_start_method() -> str:
    """Never return `forkserver`: if it dies, its workers appear dead and cannot be killed."""
    start_method = multiprocessing.get_start_method(allow_none=True)
    if start_method in ("fork", "spawn"):
        return start_method
    # A fork starts at once and imports nothing, but is safe only on Linux and with one thread.
    return "fork" if len(glob("/proc/self/task/*")) == 1 else "spawn"


def _serve_tasks(connection: Connection) -> None:
    """Run in a worker: answer each task from `connection` with (exception, result)."""
    # Ctrl-C reaches the whole process group; the parent alone handles it.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    with suppress(EOFError, OSError):  # The parent has exited.
        while True:
            task = connection.recv()
            try:
                connection.send((None, task()))
            except Exception as error:
                connection.send((error, None))


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
