"""The storage SCP: who may call, how much they may send, and what each object is answered with."""

import logging
import shutil
import socket
import ssl
import time
import uuid
import weakref
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydicom.pixels import get_decoder
from pynetdicom import AE, _config, dimse_messages, evt
from pynetdicom.sop_class import Verification  # type: ignore[attr-defined]

from medvqa_monai.dicom.studies import Instance, read_instance, require_uids
from medvqa_monai.errors import ImageError, MedVQAError, NotAnImage
from medvqa_monai.pacs import metrics
from medvqa_monai.pacs.addresses import Caller, Tls, is_loopback
from medvqa_monai.pacs.destinations import send_promptly
from medvqa_monai.pacs.spool import Spool

SUCCESS, OUT_OF_RESOURCES, CANNOT_UNDERSTAND = 0x0000, 0xA700, 0xC000
RESERVE_BYTES = 64 * 2**20
"""Left free on the disk, so that reports can still be made and the spool can empty."""
_MAX_PDU, _SILENCE_SECONDS = 2**20, 60
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Door:
    """Where the service listens, and for whom."""

    host: str
    port: int
    title: str
    callers: Sequence[Caller]
    tls: Tls
    max_associations: int
    max_object_bytes: int

    def __post_init__(self) -> None:
        if not self.callers and not is_loopback(self.host):
            raise MedVQAError(f"--host {self.host} opens the service to the network: name its callers with --allow")
        if any(self.tls) and not self.tls.certificate:
            raise MedVQAError("to listen with TLS, give --tls-cert")


class Receiver:
    """Calls `on_image` for each image that is safely in the spool, before it is acknowledged."""

    def __init__(self, door: Door, spool: Spool, on_image: Callable[[Instance], None]) -> None:
        self.door, self.spool, self.on_image = door, spool, on_image
        self.bytes_read: weakref.WeakKeyDictionary[Any, int] = weakref.WeakKeyDictionary()
        _config.LOG_HANDLER_LEVEL = "none"
        # A router gives up on a whole study if one private object in it is refused.
        _config.UNRESTRICTED_STORAGE_SERVICE = _config.STORE_RECV_CHUNKED_DATASET = True
        dimse_messages.NamedTemporaryFile = lambda **_: _Arrival(spool.arriving)  # type: ignore[assignment]
        self.entity = entity = AE(door.title)
        entity.add_supported_context(Verification)
        entity.maximum_associations, entity.maximum_pdu_size = door.max_associations, _MAX_PDU
        entity.require_called_aet, entity.network_timeout = True, _SILENCE_SECONDS
        handlers: list[Any] = [
            *((evt.EVT_CONN_OPEN, send_promptly), (evt.EVT_CONN_OPEN, self._limit_reads)),
            *((evt.EVT_REQUESTED, self._admit), (evt.EVT_REJECTED, _log_rejection)),
            *((evt.EVT_C_STORE, self._store), (evt.EVT_CONN_CLOSE, _drop_partial_object)),
        ]
        context = door.tls.load_into(_LazyHandshake(ssl.PROTOCOL_TLS_SERVER)) if door.tls.certificate else None
        try:
            server: Any = entity.start_server((door.host, door.port), False, context, handlers)
        except OSError as error:
            raise MedVQAError(f"cannot listen on {door.host}:{door.port}: {error.strerror}") from error
        server.socket.listen(socket.SOMAXCONN)
        self.server = server

    def close(self, patience: float) -> None:
        """Takes no new caller, and gives the present ones `patience` seconds to finish."""
        self.server.shutdown()
        deadline = time.monotonic() + patience
        for association in self.entity.active_associations:
            association.join(max(0.0, deadline - time.monotonic()))
        for association in self.entity.active_associations:
            association.dul.socket.close()  # type: ignore[union-attr]

    def has_room(self) -> bool:
        return shutil.disk_usage(self.spool.images).free > RESERVE_BYTES

    def _limit_reads(self, event: Any) -> None:
        """pynetdicom would read any length that a peer announces, 4 KB at a time and with no timeout."""
        link, association = event.assoc.dul.socket, event.assoc
        stream = link.socket
        stream.settimeout(_SILENCE_SECONDS)
        self.bytes_read[association] = 0

        def receive(count: int) -> bytes:
            self.bytes_read[association] += count
            if count > _MAX_PDU or self.bytes_read[association] > self.door.max_object_bytes:
                metrics.OBJECTS.labels("too_large").inc()
                _log.warning("Cut off %s: its object or message is past the size limit", event.address[0])
                raise OSError
            parts = []
            while count and (part := stream.recv(count)):
                parts.append(part)
                count -= len(part)
                _acknowledge_promptly(stream)
            return b"".join(parts)

        link.recv = receive

    def _admit(self, event: Any) -> None:
        request, address = event.assoc.requestor.primitive, event.assoc.requestor.address
        callers = self.door.callers
        if callers and not any(each.admits(request.calling_ae_title.strip(), address) for each in callers):
            event.assoc.acse.send_reject(0x01, 0x01, 0x03)  # Permanent: the calling AE title is not recognised.
            _log_rejection(event)
            event.assoc.kill()
            return
        # pynetdicom takes the first syntax offered.
        for context in request.presentation_context_definition_list:
            context.transfer_syntax = sorted(context.transfer_syntax, key=_cannot_decode)

    def _store(self, event: Any) -> int:
        self.bytes_read[event.assoc] = 0
        outcome, status = self._take(event.dataset_path)
        metrics.OBJECTS.labels(outcome).inc()
        return status

    def _take(self, path: Path) -> tuple[str, int]:
        try:
            if not path.exists() or not self.has_room():
                raise OSError(0, "the spool's disk is full")
            instance = require_uids(read_instance(path))
            self.on_image(replace(instance, path=self.spool.keep(instance)))
        except NotAnImage:
            return "not_an_image", SUCCESS
        except ImageError as error:
            _log.warning("Refused an object: %s", error)
            return "damaged", CANNOT_UNDERSTAND
        except OSError as error:
            _log.error("Refused an object: %s", error.strerror)
            return "disk_full", OUT_OF_RESOURCES
        return "stored", SUCCESS


class _Arrival:
    """Stands in for pynetdicom's temporary file, which is outside the spool, outlives a broken connection, and on a
    full disk breaks the connection instead of giving a status. A file that cannot be written whole is removed."""

    def __init__(self, folder: Path) -> None:
        self.name, self.file = folder / uuid.uuid4().hex, weakref.proxy(self)
        self.close = weakref.finalize(self, self.name.unlink, missing_ok=True)

    def write(self, data: bytes) -> None:
        if self.close.alive:
            try:
                with self.name.open("ab") as stream:
                    stream.write(data)
            except OSError:
                self.close()

    def flush(self) -> None:
        """Each write is complete."""


class _LazyHandshake(ssl.SSLContext):
    """pynetdicom shakes hands in its accepting thread, where one silent caller would block all others."""

    def wrap_socket(self, sock: socket.socket, *args: Any, **options: Any) -> ssl.SSLSocket:
        options["do_handshake_on_connect"] = False
        return super().wrap_socket(sock, *args, **options)


def _acknowledge_promptly(stream: socket.socket) -> None:
    """dcmtk's senders hold the end of each object back until the rest is acknowledged, which Linux delays by 40 ms."""
    with suppress(AttributeError):
        stream.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)


def _cannot_decode(syntax: str) -> bool:
    try:
        return not get_decoder(syntax).is_available
    except NotImplementedError:
        return True


def _drop_partial_object(event: Any) -> None:
    event.assoc.dimse.message = None


def _log_rejection(event: Any) -> None:
    request, reason = event.assoc.requestor.primitive, event.assoc.acceptor.primitive.reason_str
    metrics.REJECTED.inc()
    caller = f"{request.calling_ae_title}@{event.assoc.requestor.address}"
    _log.warning("Rejected %s, which called %s: %s", caller, request.called_ae_title, reason)
