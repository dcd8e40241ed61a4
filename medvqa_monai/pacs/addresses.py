"""DICOM peers as users type them, and TLS settings."""

import ipaddress
import re
import ssl
from pathlib import Path
from typing import NamedTuple

from medvqa_monai.errors import MedVQAError

_PEER = re.compile(r"(?P<title>.+)@(?:\[(?P<six>[^\]]+)\]|(?P<host>[^:@\s]+)):(?P<port>[0-9]{1,5})")


class Peer(NamedTuple):
    title: str
    host: str
    port: int


class Caller(NamedTuple):
    title: str
    network: ipaddress.IPv4Network | ipaddress.IPv6Network | None

    def admits(self, title: str, address: str) -> bool:
        found = ipaddress.ip_address(address)
        found = getattr(found, "ipv4_mapped", None) or found
        return title == self.title and (self.network is None or found in self.network)


class Tls(NamedTuple):
    certificate: Path | None = None
    key: Path | None = None
    authority: Path | None = None

    def load_into(self, context: ssl.SSLContext) -> ssl.SSLContext:
        try:
            if self.authority:
                context.load_verify_locations(self.authority)
                context.verify_mode = ssl.CERT_REQUIRED
            if self.certificate:
                context.load_cert_chain(self.certificate, self.key, password="")
        except ssl.SSLError as error:
            raise MedVQAError(f"the TLS files must be PEM, with a matching key and no password ({error})") from error
        return context

    def for_client(self) -> ssl.SSLContext:
        """Trusts the authority alone if there is one, and else the system's."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT) if self.authority else ssl.create_default_context()
        return self.load_into(context)


def parse_title(text: str) -> str:
    if not re.fullmatch(r"[ -\[\]-~]{1,16}", title := text.strip()):
        raise MedVQAError(f"{text!r} is no AE title, which has 1 to 16 ASCII characters and no backslash")
    return title


def parse_peer(text: str) -> Peer:
    match = _PEER.fullmatch(text.strip())
    if not match or not 0 < int(match["port"]) < 2**16:
        raise MedVQAError("--send-to must be AE@HOST:PORT, such as PACS@10.0.0.5:104, or a DICOMweb URL")
    return Peer(parse_title(match["title"]), match["six"] or match["host"], int(match["port"]))


def parse_caller(text: str) -> Caller:
    title, at, network = text.partition("@")
    try:
        return Caller(parse_title(title), ipaddress.ip_network(network.strip(), strict=False) if at else None)
    except ValueError as error:
        raise MedVQAError(
            f"--allow {text}: after the @ comes an IP address or a network, such as 10.0.0.0/24"
        ) from error


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def is_url(text: str) -> bool:
    return text.lower().startswith(("http://", "https://"))
