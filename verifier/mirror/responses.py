"""Interpret one HTTP response: its status, `Retry-After` and body, with a limit on its size.

No error message quotes a response, since the server could echo the request's credentials.
"""

import zlib
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

import httpx

from verifier.common.errors import InputError
from verifier.common.limits import MAX_DOCUMENT_BYTES
from verifier.core.backends import parse_json
from verifier.core.parser import TOO_LARGE_FINDING

_SUCCESS_STATUSES = (200, 203)
_NOT_FOUND_STATUSES = (404, 410)
_RETRYABLE_STATUSES = (408, 429, 500, 502, 503, 504)
_GZIP_WBITS = zlib.MAX_WBITS | 16


class DownloadError(Exception):
    """The server did not return a complete document."""


class NotFoundError(DownloadError):
    """The server reported that it has no such document."""


class TransientError(DownloadError):
    """A failure that a retry may resolve."""


class RateLimitError(TransientError):
    """HTTP 429, which delays every request to the server."""


def check_status(response: httpx.Response) -> None:
    """Raise the `DownloadError` for the status of `response`, unless it has a document."""
    status = response.status_code
    message = f"HTTP {status} {httpx.codes.get_reason_phrase(status)}".strip()
    if status in _RETRYABLE_STATUSES:
        raise (RateLimitError if status == 429 else TransientError)(message)
    if status not in _SUCCESS_STATUSES:
        raise (NotFoundError if status in _NOT_FOUND_STATUSES else DownloadError)(message)


def parse_retry_after(headers: httpx.Headers) -> float:
    """Return the Retry-After of `headers` in seconds, or 0 if it is absent, invalid or past.

    A date is measured against the Date header if that is valid, so clock skew has no effect.
    """
    value = headers.get("Retry-After", "")
    if value.isascii() and value.isdigit():
        return float(value)
    retry_time = _parse_http_date(value)
    response_time = _parse_http_date(headers.get("Date", "")) or datetime.now(UTC)
    return max(0, (retry_time - response_time).total_seconds()) if retry_time else 0


def _parse_http_date(value: str) -> datetime | None:
    try:
        date = parsedate_to_datetime(value)
    except ValueError, OverflowError:
        return None
    return date.replace(tzinfo=date.tzinfo or UTC)


async def read_body(response: httpx.Response) -> bytes:
    """Return the decoded body of `response`. Raises `DownloadError`, `InputError` if too large."""
    # httpx would decompress each chunk completely before its size could be checked.
    encoding = response.headers.get("Content-Encoding", "").lower()
    if encoding not in ("", "identity", "gzip", "x-gzip"):
        raise DownloadError("the response has an unsupported Content-Encoding")
    decompressor = zlib.decompressobj(_GZIP_WBITS) if "gzip" in encoding else None
    body = bytearray()
    async for chunk in response.aiter_raw():
        if decompressor:
            decompressor = _decompress_chunk(decompressor, chunk, body)
        else:
            body += chunk
        if len(body) > MAX_DOCUMENT_BYTES:
            raise InputError(TOO_LARGE_FINDING)
    if decompressor and not decompressor.eof:
        raise TransientError("the compressed response is truncated")
    raw = bytes(body)
    has_framing = decompressor or {"content-length", "transfer-encoding"} & set(response.headers)
    if not has_framing and _is_truncated(raw):
        raise TransientError("the response is truncated")
    return raw


def _is_truncated(raw: bytes) -> bool:
    try:
        parse_json(raw)
    except InputError as error:
        return error.finding.code in ("input.truncated", "input.empty")
    return False


def _decompress_chunk(
    decompressor: zlib._Decompress, chunk: bytes, body: bytearray
) -> zlib._Decompress:
    """Append `chunk` to `body`, up to the size limit plus 1. Return the active decompressor."""
    while chunk and len(body) <= MAX_DOCUMENT_BYTES:
        if decompressor.eof:
            decompressor = zlib.decompressobj(_GZIP_WBITS)
        try:
            body += decompressor.decompress(chunk, MAX_DOCUMENT_BYTES + 1 - len(body))
        except zlib.error:
            raise TransientError("the compressed response is corrupt") from None
        chunk = decompressor.unused_data
    return decompressor
