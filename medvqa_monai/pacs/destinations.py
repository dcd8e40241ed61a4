"""Where reports go: a PACS by C-STORE, or a DICOMweb server by STOW-RS."""

import socket
from collections.abc import Callable

from pydicom import Dataset, uid
from pynetdicom import AE, evt
from pynetdicom.status import STATUS_SUCCESS, STATUS_WARNING, code_to_category

from medvqa_monai.errors import MedVQAError
from medvqa_monai.pacs.addresses import Peer, Tls, is_url, parse_peer

Destination = Callable[[Dataset], None]
"""Raises MedVQAError unless the PACS says that it stored the object."""
_CONNECT_SECONDS = 10


def open_destination(address: str, own_title: str, tls: Tls) -> Destination:
    return _by_stow(address, tls) if is_url(address) else _by_c_store(parse_peer(address), own_title, tls)


def send_promptly(event: evt.Event) -> None:
    """Without this, every small message waits 40 ms for the peer's delayed acknowledgement."""
    event.assoc.dul.socket.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # type: ignore[union-attr]


def _by_c_store(peer: Peer, own_title: str, tls: Tls) -> Destination:
    tls_args = (tls.for_client(), peer.host) if any(tls) else None

    def send(report: Dataset) -> None:
        entity = AE(own_title)
        entity.connection_timeout = _CONNECT_SECONDS
        entity.add_requested_context(report.SOPClassUID, [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian])
        handlers: list[evt.EventHandlerType] = [(evt.EVT_CONN_OPEN, send_promptly)]
        try:
            link = entity.associate(peer.host, peer.port, ae_title=peer.title, tls_args=tls_args, evt_handlers=handlers)
        except OSError as error:
            raise MedVQAError(f"{peer.host} cannot be found: {error.strerror}") from error
        if link.is_rejected:
            raise MedVQAError(f"{peer.title} rejected the association; check both AE titles")
        if link.rejected_contexts:
            raise MedVQAError(f"{peer.title} does not take {report.SOPClassUID.name}")
        try:
            status = link.send_c_store(report).get("Status")
        except RuntimeError as error:
            over = " over TLS" if tls_args else ""
            raise MedVQAError(f"{peer.title} cannot be reached{over} at {peer.host}:{peer.port}") from error
        finally:
            link.release()
        if status is None:
            raise MedVQAError(f"{peer.title} did not answer")
        if code_to_category(status) not in (STATUS_SUCCESS, STATUS_WARNING):
            raise MedVQAError(f"{peer.title} refused it with status {status:04X}")

    return send


def _by_stow(url: str, tls: Tls) -> Destination:
    from medvqa_monai.pacs.web_client import open_client, web_errors

    client = open_client(url, tls)
    client.set_http_retry_params(retry=False)

    def send(report: Dataset) -> None:
        with web_errors():
            result = client.store_instances([report])
        # Status 202 hides a failure, and a login page answers 200: only a list that names the report counts.
        stored = {each.get("ReferencedSOPInstanceUID") for each in result.get("ReferencedSOPSequence") or []}
        if result.get("FailedSOPSequence") or report.SOPInstanceUID not in stored:
            raise MedVQAError("the DICOMweb server did not list it as stored")

    return send
