"""Compute a paper's latest Pith Number from the `arXivRaw` record of an OAI-PMH 2.0 server."""

from urllib.parse import quote

from verifier.common.errors import InputError, UsageError
from verifier.core.arxiv import Numbered, number_from_arxiv
from verifier.inputs.arxiv_raw import DeletedRecord, OaiError, parse_oai_reply
from verifier.mirror.download import MAX_CONSECUTIVE_FAILURES, Download, Downloader, Server
from verifier.mirror.mirrors import Mirror
from verifier.mirror.responses import DownloadError, NotFoundError

REQUEST_INTERVAL_SECONDS = 3.0
"""arXiv's terms allow one request every three seconds, on one connection."""

# The other errors that the protocol defines for GetRecord (sections 3.6 and 4.1).
_ERROR_MESSAGES = {
    "cannotDisseminateFormat": "the record is not available as arXivRaw (cannotDisseminateFormat)",
    "badArgument": "the server rejected the request's arguments (badArgument)",
    "badVerb": "the server rejected GetRecord (badVerb)",
}


class OaiClient:
    """Sends GetRecord requests to `mirror` through `downloader`, within arXiv's rate limit."""

    def __init__(self, downloader: Downloader, mirror: Mirror) -> None:
        self._downloader = downloader
        self._server = Server(mirror, 1, REQUEST_INTERVAL_SECONDS, "text/xml")
        self._failure_count = 0

    def fetch_number(self, arxiv_id: str) -> Numbered:
        """Return the number of the latest version of `arxiv_id`.

        Raises `NotFoundError` if the server has no such record, else `DownloadError` on a failure.
        """
        name = self._server.mirror.name
        # A server that denies access, as with HTTP 403, must not get a request for every paper.
        if self._failure_count >= MAX_CONSECUTIVE_FAILURES:
            raise DownloadError(f"{name}: skipped after {self._failure_count} consecutive failures")
        identifier = quote(f"oai:arXiv.org:{arxiv_id}", safe="")
        result = self._downloader.start_download(self._server, identifier).result()
        self._failure_count = 0 if isinstance(result, Download) else self._failure_count + 1
        if not isinstance(result, Download):
            # An HTTP 404 means a wrong base URL: the protocol reports an unknown id in XML.
            raise DownloadError(f"{name}: {result}")
        try:
            reply = parse_oai_reply(result.raw)
            if isinstance(reply, OaiError):
                if reply.code == "idDoesNotExist":
                    raise NotFoundError(f"{name} has no such paper (idDoesNotExist)")
                message = _ERROR_MESSAGES.get(reply.code, "the error code is not one of GetRecord")
                raise DownloadError(f"{name}: {message}")
            numbered = None if isinstance(reply, DeletedRecord) else number_from_arxiv(reply.row)
        except (InputError, UsageError) as error:
            raise DownloadError(f"{name}: {error}") from None
        if numbered is None:
            raise NotFoundError(f"{name} lists the paper's record as deleted")
        if numbered.source.id != arxiv_id:
            raise DownloadError(f"{name}: the reply is for another paper, {numbered.source}")
        return numbered
