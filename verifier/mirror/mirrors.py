"""Parse papers, server URLs and manifests. No message quotes the credentials of a URL."""

import re
from collections.abc import Iterable
from typing import NamedTuple
from urllib.parse import urlsplit

import httpx

from verifier.common.errors import UsageError
from verifier.core.identifiers import Identifier, parse_identifier
from verifier.core.keys import make_keyring
from verifier.core.number import SUFFIX_LENGTH
from verifier.documents.dispatch import check_json_document

DEFAULT_BASE_URL = "https://pith.science"
DEFAULT_OAI_URL = "https://oaipmh.arxiv.org/oai"
SCHEMES = ("http", "https")
_PLACEHOLDER = "{suffix}"
BUNDLE_PATH = f"pith/{_PLACEHOLDER}/bundle.json"


class Mirror(NamedTuple):
    """A server of documents. `pattern` is their URL with a `{suffix}` placeholder."""

    name: str
    """The URL without credentials and query; the only form that may be printed."""
    pattern: str

    def get_url(self, suffix: str) -> str:
        """Return the URL of the document `suffix`, such as the bundle of a Pith Number."""
        return self.pattern.replace(_PLACEHOLDER, suffix)

    def __repr__(self) -> str:
        return self.name


def redact_credentials(text: str) -> str:
    """Return `text` without the credentials and queries of its URLs, even malformed ones."""
    return re.sub(r"\?\S+", "?...", re.sub(r"(?<!\S)\S*@", "...@", text))


def parse_paper(text: str) -> Identifier:
    """Return the paper in `text`. Raises `UsageError` unless it is an arXiv id or a full number."""
    try:
        identifier = parse_identifier(text)
    except UsageError as error:
        if redact_credentials(text) == text:
            raise
        message = str(error).replace(repr(text), repr(redact_credentials(text)))
        raise UsageError(message) from None
    return require_full_number(identifier, repr(redact_credentials(text)))


def require_full_number(identifier: Identifier, name: str) -> Identifier:
    """Return `identifier`. Raises `UsageError`, quoting `name`, if it is a prefix of a number."""
    if identifier.prefix and len(identifier.prefix) != SUFFIX_LENGTH:
        raise UsageError(
            f"{name} is not a full Pith Number: fetch needs all {SUFFIX_LENGTH} characters, "
            "or the paper's arXiv id"
        )
    return identifier


def select_oai_server(url: str | None, *, has_metadata: bool) -> Mirror | None:
    """Return the OAI-PMH server at `url`, whose pattern takes an encoded OAI identifier.

    Without `url`, that is arXiv's, or None if `has_metadata`. Raises `UsageError` if it is invalid.
    """
    if url is None and has_metadata:
        return None
    base = DEFAULT_OAI_URL if url is None else url.strip()
    if "#" in base or re.search(r"[?&]verb=", base):
        raise UsageError("--arxiv-oai-url: give the base URL, without a verb or a fragment")
    query = f"verb=GetRecord&identifier={_PLACEHOLDER}&metadataPrefix=arXivRaw"
    separator = "&" if "?" in base else "?"
    return _parse_url_pattern(base + separator + query, "--arxiv-oai-url", base)


def select_mirrors(base_urls: list[str], manifest_mirrors: Iterable[Mirror]) -> list[Mirror]:
    """Return the distinct mirrors of `base_urls` and `manifest_mirrors`, or the default if none.

    Raises `UsageError` for an invalid URL.
    """
    option_mirrors = [
        _parse_base_url(base, f"--mirror {index}") for index, base in enumerate(base_urls, 1)
    ]
    mirrors = list(dict.fromkeys([*option_mirrors, *manifest_mirrors]))
    return mirrors or [_parse_base_url(DEFAULT_BASE_URL, "the default mirror")]


def read_manifest(raw: bytes, name: str) -> tuple[list[Mirror], list[str]]:
    """Return the HTTP mirrors in the manifest `raw`, and the locations of its other entries.

    Raises `UsageError`, naming the file `name`, if it is invalid or lists no HTTP mirror.
    """
    # The manifest's keys are never trusted, so findings about them are ignored.
    result = check_json_document(raw, name, None, make_keyring(None))
    report, manifest = result.report, result.document
    if manifest is not None and report.kind != "manifest":
        raise UsageError(f"{name} is a {report.kind} document, not a mirror manifest")
    if manifest is None or report.checks["schema"] != "ok":
        cause = report.findings[0]
        location = f" at {cause.pointer}" if cause.pointer else ""
        # A schema finding may quote a URL.
        message = "a member is missing or malformed" if manifest else cause.problem
        raise UsageError(f"{name} is not a mirror manifest: {message}{location}")
    mirrors, skipped_locations = [], []
    for index, entry in enumerate(manifest["mirrors"]):
        location = f"{name}: /mirrors/{index}"
        pattern = entry.get("bundle_pattern") or entry.get("well_known_pattern")
        scheme, separator, _ = (pattern or entry["base_url"]).strip().lower().partition("://")
        if separator and scheme not in SCHEMES:
            skipped_locations.append(location)
        else:
            mirrors.append(
                _parse_url_pattern(pattern, location)
                if pattern
                else _parse_base_url(entry["base_url"], location)
            )
    if not mirrors:
        raise UsageError(f"{name} lists no http or https mirror")
    return mirrors, skipped_locations


def is_http_url(url: httpx.URL) -> bool:
    """Return True if `url` is http or https with a host and a port in range."""
    return url.scheme in SCHEMES and bool(url.host) and (url.port is None or 0 < url.port < 65536)


def _parse_base_url(base: str, location: str) -> Mirror:
    if "#" in base or _PLACEHOLDER in base:
        raise UsageError(f"{location}: a base URL must not contain {_PLACEHOLDER} or # (use %23)")
    prefix, separator, query = base.strip().partition("?")
    return _parse_url_pattern(
        f"{prefix.rstrip('/')}/{BUNDLE_PATH}{separator}{query}", location, base
    )


def _parse_url_pattern(pattern: str, location: str, base: str | None = None) -> Mirror:
    pattern = pattern.strip()
    if _PLACEHOLDER not in pattern:
        raise UsageError(f"{location}: the pattern has no {_PLACEHOLDER}")
    try:
        parts = urlsplit((base or pattern).strip())
        url = httpx.URL(pattern.replace(_PLACEHOLDER, "A" * SUFFIX_LENGTH))
        is_valid = is_http_url(url) and bool(parts.hostname)
    except httpx.InvalidURL, ValueError:
        is_valid = False
    if not is_valid:
        raise UsageError(f"{location}: not an http:// or https:// URL with a valid host and port")
    # The part of a password after a slash would be parsed as the path, and printed.
    if "@" in parts.path + parts.query + parts.fragment:
        raise UsageError(
            f"{location}: encode / and ? in a password as %2F and %3F, a later @ as %40"
        )
    path = parts.path.removesuffix(BUNDLE_PATH).rstrip("/")
    return Mirror(f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{path}", pattern)
