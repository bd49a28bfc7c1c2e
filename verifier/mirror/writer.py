"""Replace bundles in background threads, since one `fsync` can take longer than a download."""

from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack

from verifier.mirror.directory import MirrorDirectory
from verifier.mirror.results import FetchResult


class BundleWriter:
    """Saves up to `thread_count` bundles to `directory` at once. The caller must call `close`."""

    def __init__(self, directory: MirrorDirectory, thread_count: int) -> None:
        self._directory, self._thread_count = directory, thread_count
        self._executor = ThreadPoolExecutor(thread_count)
        self._pending_saves: deque[Future[None]] = deque()

    def start_save(self, suffix: str, raw: bytes, result: FetchResult, locks: ExitStack) -> None:
        """Save `raw` as the bundle of `suffix`, then release `locks`. A failure changes `result`.

        Blocks while all threads are busy. Raises the `OSError` of an earlier save.
        """
        if len(self._pending_saves) == self._thread_count:
            self._pending_saves.popleft().result()
        future = self._executor.submit(self._save_bundle, suffix, raw, result, locks.pop_all())
        self._pending_saves.append(future)

    def close(self) -> None:
        """Wait for every save. Raises `OSError` if one failed."""
        self._executor.shutdown()
        for future in self._pending_saves:
            future.result()

    def _save_bundle(self, suffix: str, raw: bytes, result: FetchResult, locks: ExitStack) -> None:
        with locks:
            try:
                self._directory.save_bundle(suffix, raw)
            except OSError as error:
                result.add_status("failed")
                result.path, result.saved = None, False
                result.errors += (f"the bundle was not saved: {error.strerror}",)
                raise
