"""`listen`: the DICOM storage service."""

import logging
import os
import signal
from pathlib import Path
from typing import TYPE_CHECKING

import click

from medvqa_monai.cli.common import (
    OWN_TITLE,
    PATH,
    Command,
    device_option,
    model_option,
    questions_option,
    send_to_option,
    tls_options,
)
from medvqa_monai.cli.questions import warn_of_unanswerable

if TYPE_CHECKING:
    from medvqa_monai.inference.encoders import Device

_PORT = click.IntRange(0, 65535)


@click.command(cls=Command, context_settings={"show_default": True})
@click.option("--port", type=_PORT, required=True, help="The port to receive images on.")
@send_to_option(required=True)
@click.option("--spool", type=PATH, required=True, help="A folder of its own, for images until they are reported.")
@click.option("--quiet-seconds", type=click.FloatRange(0, 86400), default=30, help="A study ends after this silence.")
@click.option("--host", default="127.0.0.1", help="The address to listen on. Any but loopback needs --allow.")
@click.option("--allow", multiple=True, metavar="AE[@ADDRESS]", help="A caller, and its IP address or network.")
@click.option("--ae-title", default=OWN_TITLE, help="This service's AE title.")
@tls_options
@click.option(
    "--tls", "tls_sides", type=click.Choice(["both", "receive", "send"]), default="both", help="Where to use them."
)
@click.option("--max-associations", type=click.IntRange(1), default=16, help="More are told to try later.")
@click.option("--max-object-mb", type=click.IntRange(1), default=4096, help="A larger object ends its association.")
@click.option("--metrics-port", type=_PORT, help="Serve /health and /metrics here.")
@click.option("--metrics-host", default="127.0.0.1")
@questions_option
@model_option
@device_option
def listen(
    port: int,
    send_to: str,
    spool: Path,
    quiet_seconds: float,
    host: str,
    allow: tuple[str, ...],
    ae_title: str,
    tls_cert: Path | None,
    tls_key: Path | None,
    tls_ca: Path | None,
    tls_sides: str,
    max_associations: int,
    max_object_mb: int,
    metrics_port: int | None,
    metrics_host: str,
    questions: Path | None,
    model: Path | None,
    device: "Device",
) -> None:
    """Receive studies by C-STORE, and send a report on each to a PACS.

    \b
    Example: medvqa listen --port 11112 --send-to PACS@127.0.0.1:4242 --spool spool
    """
    from medvqa_monai.inference.model import load_model
    from medvqa_monai.pacs import metrics
    from medvqa_monai.pacs.addresses import Tls, parse_caller, parse_title
    from medvqa_monai.pacs.destinations import open_destination
    from medvqa_monai.pacs.listener import Listener
    from medvqa_monai.pacs.receiver import Door
    from medvqa_monai.questions import load_questions

    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("medvqa_monai").setLevel(logging.INFO)
    os.umask(0o077)
    title, tls = parse_title(ae_title), Tls(tls_cert, tls_key, tls_ca)
    inbound, outbound = (tls if tls_sides in ("both", side) else Tls() for side in ("receive", "send"))
    door = Door(host, port, title, list(map(parse_caller, allow)), inbound, max_associations, max_object_mb * 2**20)
    destination, asked = open_destination(send_to, title, outbound), load_questions(questions)
    loaded = load_model(model, device)
    warn_of_unanswerable(loaded, asked)
    listener = Listener(spool, loaded, asked, destination, quiet_seconds)
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: setattr(listener, "is_stopping", True))
    if metrics_port is not None:
        metrics.serve(metrics_host, metrics_port, listener.trouble)
    listener.serve(door)
