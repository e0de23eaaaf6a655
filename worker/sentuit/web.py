"""Asks the HTTP services beside Kafka for JSON: a Schema Registry, or an OAuth token endpoint."""

import base64
import ssl
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.error import HTTPError, URLError
from urllib.parse import urlencode, urlsplit
from urllib.request import Request, urlopen

from sentuit.errors import SentuitError, Unavailable
from sentuit.results import json_as

_TIMEOUT_SECONDS = 5
_MAX_ANSWER_BYTES = 4 * 2**20


def tls_context(ca_file: Path | None = None) -> ssl.SSLContext:
    """Verifies certificates and host names, against this authority or else the system's."""
    context = ssl.create_default_context(cafile=ca_file)
    # From Python 3.13 on, this flag refuses private authorities that Java and curl accept.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context


class Service:
    """Its errors give its name and host, and never its credentials or what it answered."""

    def __init__(
        self, name: str, url: str, login: tuple[str, str] | None, ca_file: Path | None
    ) -> None:
        parts = urlsplit(url)
        host = parts.netloc.rpartition("@")[2]
        self.name = f"{name} at {host}"
        self._url = parts._replace(netloc=host).geturl()
        self._login = login and base64.b64encode(":".join(login).encode()).decode()
        self._tls = tls_context()
        if ca_file:
            self._tls.load_verify_locations(ca_file)

    def ask(self, path: str = "", form: dict[str, str] | None = None) -> tuple[int, dict[str, Any]]:
        """GETs `path`, or POSTs `form`. Gives the status and the JSON object, empty if none."""
        url = self._url.rstrip("/") + path if path else self._url
        request = Request(url, urlencode(form).encode() if form else None)
        if self._login:
            request.add_unredirected_header("Authorization", f"Basic {self._login}")
        try:
            try:
                response = urlopen(request, timeout=_TIMEOUT_SECONDS, context=self._tls)
            except HTTPError as error_response:
                response = error_response
            with response:
                status, body = response.status, response.read(_MAX_ANSWER_BYTES)
        except (OSError, HTTPException) as error:
            cause = error.reason if isinstance(error, URLError) else error
            if isinstance(cause, ssl.SSLCertVerificationError):
                raise SentuitError(
                    f"{self.name} is not trusted ({cause.verify_message}): check its host name, "
                    "and put its authority in SENTUIT_KAFKA_CA_FILE or SSL_CERT_FILE"
                ) from None
            detail = getattr(cause, "strerror", None) or type(cause).__name__
            raise Unavailable(f"cannot reach {self.name} ({detail})") from None
        return status, json_as(dict[str, Any], body) or {}
