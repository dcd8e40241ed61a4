"""A DICOMweb client with credentials from the environment, whose errors never quote a URL's query."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

import requests
from dicomweb_client import DICOMwebClient

from medvqa_monai.errors import MedVQAError
from medvqa_monai.pacs.addresses import Tls, is_loopback

TOKEN, USER, PASSWORD = "MEDVQA_WEB_TOKEN", "MEDVQA_WEB_USER", "MEDVQA_WEB_PASSWORD"
_TIMEOUT = 120


class WebError(MedVQAError):
    """The server could not be reached, refused, or did not answer as DICOMweb does."""


def open_client(url: str, tls: Tls) -> DICOMwebClient:
    try:
        parts = urlsplit(url)
        if parts.username or parts.query:
            raise MedVQAError(
                f"a DICOMweb URL takes no query and no credentials; set {USER} and {PASSWORD}, or {TOKEN}"
            )
        session = _session(tls, is_private=parts.scheme == "https" or is_loopback(parts.hostname or ""))
        return DICOMwebClient(
            parts.geturl().rstrip("/"), session, callback=_drop_charset, timeout=_TIMEOUT, permissive_uid=True
        )
    except ValueError as error:
        raise MedVQAError("a DICOMweb URL looks like https://pacs.example.org/dicom-web") from error


def _session(tls: Tls, *, is_private: bool) -> requests.Session:
    session = requests.Session()
    # A proxy that the environment names for the internet must not see patients' images.
    session.trust_env = False
    session.headers["Accept"] = "application/dicom+json"
    token, user = os.environ.get(TOKEN, "").strip(), os.environ.get(USER)
    if (token or user) and not is_private:
        raise MedVQAError("credentials would cross the network in the clear: use an https:// URL")
    if token:
        session.headers["Authorization"] = f"Bearer {token}"
    elif user:
        session.auth = (user.encode(), os.environ.get(PASSWORD, "").encode())  # type: ignore[assignment]
    tls.for_client()  # Names a faulty file now.
    session.verify = str(tls.authority) if tls.authority else True
    if tls.certificate:
        session.cert = (str(tls.certificate), str(tls.key or tls.certificate))
    return session


def _drop_charset(response: requests.Response, **_: Any) -> None:
    """dicomweb-client passes over a STOW-RS result whose media type has a parameter."""
    media_type = response.headers.get("Content-Type", "")
    if not media_type.startswith("multipart/"):
        response.headers["Content-Type"] = media_type.partition(";")[0]


@contextmanager
def web_errors() -> Iterator[None]:
    try:
        yield
    except requests.HTTPError as error:
        status = error.response.status_code if error.response is not None else 0
        hint = f"; check {USER} and {PASSWORD}, or {TOKEN}" if status in (401, 403) else ""
        raise WebError(f"the DICOMweb server answered with HTTP status {status}{hint}") from error
    except requests.exceptions.SSLError as error:
        raise WebError("TLS with the DICOMweb server failed; check --tls-ca and the server's name") from error
    except (requests.ConnectionError, requests.Timeout) as error:
        raise WebError("the DICOMweb server cannot be reached") from error
    except MedVQAError:
        raise
    except Exception as error:  # A parser's message may quote a patient's details.
        raise WebError(f"the server did not answer as DICOMweb does ({type(error).__name__})") from error
