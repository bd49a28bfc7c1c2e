"""Download documents in a background thread, with limits on time, redirects and attempts.

The client is asynchronous because only cancellation bounds the time spent on slowly sent headers.
Its own thread keeps the connections busy while the caller verifies and saves, and is independent of
any event loop of the caller.
"""

import asyncio
import logging
from asyncio import sleep
from concurrent.futures import Future
from contextlib import aclosing
from threading import Thread, current_thread
from time import monotonic
from typing import NamedTuple

import httpx

from verifier.common.debug_log import log_debug
from verifier.common.errors import InputError, UsageError
from verifier.common.version import __version__
from verifier.mirror.mirrors import Mirror, is_http_url
from verifier.mirror.proxies import ProxyConfigurationError, ProxyRouter
from verifier.mirror.responses import (
    DownloadError,
    RateLimitError,
    TransientError,
    check_status,
    parse_retry_after,
    read_body,
)
from verifier.mirror.validators import Validator, select_validator

READ_TIMEOUT_SECONDS = 30.0
RETRY_DELAYS_SECONDS = (1.0, 2.0)
"""The delay before each retry."""
MAX_RETRY_AFTER_SECONDS = 60
MAX_REDIRECTS = 5
MAX_CONSECUTIVE_FAILURES = 3
"""A server is skipped after this many consecutive documents per connection exhaust the attempts."""

_HEADERS = {"User-Agent": f"pith-verify/{__version__}", "Accept-Encoding": "gzip"}
_THREAD_NAME = "pith-verify-download"

# httpx logs each URL at level INFO, with its credentials and query.
logging.getLogger("httpx").addFilter(lambda record: current_thread().name != _THREAD_NAME)


class Download(NamedTuple):
    """The decoded body of a response, and the validator for a later conditional request."""

    raw: bytes
    validator: Validator | None


type DownloadResult = Download | DownloadError | InputError
"""`InputError` means that the body exceeds `MAX_DOCUMENT_BYTES`."""


class Server:
    """The state that all requests to `mirror` share, on at most `connection_count` connections.

    `interval_seconds` is the minimum delay between a response and the next request.
    """

    def __init__(
        self,
        mirror: Mirror,
        connection_count: int,
        interval_seconds: float = 0,
        media_type: str = "application/json",
    ) -> None:
        self.mirror, self.interval_seconds, self.media_type = mirror, interval_seconds, media_type
        self.connections = asyncio.Semaphore(connection_count)
        self.max_failure_count = MAX_CONSECUTIVE_FAILURES * connection_count
        self.failure_count = 0
        self.accepts_conditions = True
        self._resume_time = 0.0

    def postpone_requests(self, delay_seconds: float) -> None:
        """Let no request start within `delay_seconds` from now."""
        if delay_seconds:
            self._resume_time = max(self._resume_time, monotonic() + delay_seconds)

    async def wait_before_request(self, min_delay_seconds: float) -> None:
        """Sleep for `min_delay_seconds`, and for as long as requests are postponed.

        Raises `DownloadError` if the delay exceeds `MAX_RETRY_AFTER_SECONDS`.
        """
        awaited_time = None
        while awaited_time != self._resume_time:  # Another response may postpone it meanwhile.
            awaited_time = self._resume_time
            delay_seconds = max(min_delay_seconds, awaited_time - monotonic())
            if delay_seconds > MAX_RETRY_AFTER_SECONDS:
                raise DownloadError(
                    f"Retry-After requests a delay of more than {MAX_RETRY_AFTER_SECONDS} s"
                )
            if delay_seconds > 0:
                await sleep(delay_seconds)
            min_delay_seconds = 0


class Downloader:
    """An HTTP client whose attempts each take at most `timeout_seconds`. Call `close` after use.

    Raises `UsageError` if the CA certificates are unreadable.
    """

    def __init__(self, timeout_seconds: float) -> None:
        try:
            self._client = httpx.AsyncClient(
                headers=_HEADERS, timeout=READ_TIMEOUT_SECONDS, transport=ProxyRouter()
            )
        except OSError as error:
            raise UsageError(f"cannot load the CA certificates: {error.strerror}") from None
        self._timeout_seconds = timeout_seconds
        self._loop = asyncio.new_event_loop()
        self._thread = Thread(target=self._loop.run_forever, name=_THREAD_NAME, daemon=True)
        self._thread.start()

    def close(self) -> None:
        """Cancel pending downloads, close all connections and stop the thread."""
        asyncio.run_coroutine_threadsafe(self._cancel_and_close(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _cancel_and_close(self) -> None:
        pending_tasks = asyncio.all_tasks() - {asyncio.current_task()}
        for task in pending_tasks:
            task.cancel()
        await asyncio.gather(*pending_tasks, return_exceptions=True)
        await self._client.aclose()
        await self._loop.shutdown_asyncgens()

    def start_download(
        self, server: Server, suffix: str, cached: Download | None = None
    ) -> Future[DownloadResult]:
        """Queue a request for the document `suffix` on `server`, and return its future result.

        That is `cached`, an earlier download, if the server confirms its validator.
        """
        return asyncio.run_coroutine_threadsafe(
            self._download_from_server(server, suffix, cached), self._loop
        )

    async def _download_from_server(
        self, server: Server, suffix: str, cached: Download | None
    ) -> DownloadResult:
        async with server.connections:
            if server.failure_count >= server.max_failure_count:
                return DownloadError(f"skipped after {server.failure_count} consecutive failures")
            result: DownloadResult
            try:
                result = await self._download_with_retries(server, suffix, cached)
            except (DownloadError, InputError) as error:
                result = error.with_traceback(None)  # The frames would retain the body.
            outcome = f"{len(result.raw)} bytes" if isinstance(result, Download) else result
            log_debug("download of %s from %s: %s", suffix, server.mirror.name, outcome)
            is_transient = isinstance(result, TransientError)
            server.failure_count = server.failure_count + 1 if is_transient else 0
            return result

    async def _download_with_retries(
        self, server: Server, suffix: str, cached: Download | None
    ) -> Download:
        delays = (0, *RETRY_DELAYS_SECONDS)
        for delay, next_delay in zip(delays, (*delays[1:], delays[-1]), strict=True):
            await server.wait_before_request(delay)
            try:
                return await self._download_once(server, suffix, cached)
            except TransientError as error:
                message = str(error)
                log_debug("attempt for %s from %s: %s", suffix, server.mirror.name, message)
                is_limited = isinstance(error, RateLimitError)
                server.postpone_requests(next_delay if is_limited else 0)
        raise TransientError(f"{message}, on the last of {len(delays)} attempts")

    async def _download_once(
        self, server: Server, suffix: str, cached: Download | None
    ) -> Download:
        try:
            return await self._follow_redirects(server, suffix, cached)
        except TimeoutError:
            raise TransientError(f"timed out after {self._timeout_seconds:g} s") from None
        except httpx.TimeoutException:
            raise TransientError(f"no data received for {READ_TIMEOUT_SECONDS:g} s") from None
        except httpx.ConnectError as error:
            raise TransientError(f"cannot connect: {str(error) or 'connection closed'}") from None
        except httpx.ProxyError:
            raise TransientError("the proxy rejected the connection") from None
        except httpx.TransportError, OSError:
            raise TransientError("the response is truncated or is not valid HTTP") from None

    async def _follow_redirects(
        self, server: Server, suffix: str, cached: Download | None
    ) -> Download:
        # httpx would follow from https to http, and read a redirect's body without a limit.
        validator = cached.validator if cached and server.accepts_conditions else None
        headers = {"Accept": server.media_type} | (validator.to_condition() if validator else {})
        request = self._client.build_request("GET", server.mirror.get_url(suffix), headers=headers)
        remaining_seconds = self._timeout_seconds
        for _ in range(MAX_REDIRECTS + 1):
            deadline = self._loop.time() + remaining_seconds
            async with (
                asyncio.timeout_at(deadline),
                aclosing(await self._send_request(server, request)) as response,
            ):
                if response.is_error or response.next_request:
                    server.postpone_requests(parse_retry_after(response.headers))
                if cached and validator and response.status_code == httpx.codes.NOT_MODIFIED:
                    await response.aread()  # It has no body; this keeps the connection reusable.
                    if validator.is_confirmed(response.headers):
                        return cached
                    server.accepts_conditions = False
                elif response.next_request is None:
                    check_status(response)
                    return Download(await read_body(response), select_validator(response.headers))
            # A delay that the server requests is not download time.
            remaining_seconds = deadline - self._loop.time()
            if response.next_request is None:
                return await self._follow_redirects(server, suffix, None)
            _check_redirect(request.url, response.next_request.url)
            request = response.next_request
            await server.wait_before_request(0)
        raise DownloadError(f"more than {MAX_REDIRECTS} redirects")

    async def _send_request(self, server: Server, request: httpx.Request) -> httpx.Response:
        try:
            return await self._client.send(request, stream=True)
        except ProxyConfigurationError as error:
            raise DownloadError(str(error)) from None
        except httpx.InvalidURL, ValueError:  # httpx parses Location before it returns.
            raise DownloadError("redirected to a URL that is not valid") from None
        finally:
            server.postpone_requests(server.interval_seconds)


def _check_redirect(source: httpx.URL, target: httpx.URL) -> None:
    if not is_http_url(target):
        raise DownloadError("redirected to a URL that is not valid http or https")
    if source.scheme == "https" and target.scheme != "https":
        raise DownloadError("redirected from https to http")
