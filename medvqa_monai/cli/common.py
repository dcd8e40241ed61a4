"""What the commands share: options, and how an error ends the program."""

import atexit
import gc
import io
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from medvqa_monai.errors import MedVQAError

PATH = click.Path(path_type=Path)
EXISTING = click.Path(exists=True, path_type=Path)
model_option = click.option("-m", "--model", type=PATH, help="A model folder.  [default: the one that ships]")
device_option = click.option(
    "--device", type=click.Choice(["auto", "cpu", "cuda"]), default="auto", help="auto takes a GPU if there is one."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON instead of a table.")
questions_option = click.option(
    "-q", "--questions", type=EXISTING, envvar="MEDVQA_QUESTIONS", help="YAML or text.  [default: built-in]"
)
OWN_TITLE = "MEDVQA"


def send_to_option(*, required: bool) -> Callable[[Any], Any]:
    return click.option("--send-to", required=required, metavar="AE@HOST:PORT|URL", help="A PACS or DICOMweb server.")


def output_options(command: Any) -> Any:
    options = (
        click.option("--page", is_flag=True, help="Also write review.html. Its thumbnails may show burned-in names."),
        click.option("--summary-image", is_flag=True, help="Also write key images and answers as a Secondary Capture."),
        click.option("--rules", type=EXISTING, help="Answer only the series that match these selector rules (JSON)."),
    )
    for option in options:
        command = option(command)
    return command


def tls_options(command: Any) -> Any:
    helps = {
        "ca": "The authority that must have signed the peer's certificate.",
        "key": "Its private key, unless it is in the same file.",
        "cert": "This side's TLS certificate (PEM).",
    }
    for name, text in helps.items():
        command = click.option(f"--tls-{name}", type=EXISTING, help=text)(command)
    return command


class Refusal(click.ClickException):
    exit_code = 2


class Command(click.Command):
    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="replace")  # A terminal that lacks a question's letters is no failure.
        atexit.register(_skip_last_collection)
        try:
            return super().invoke(ctx)
        except MedVQAError as error:
            raise Refusal(str(error)) from error
        except BrokenPipeError:
            raise
        except OSError as error:
            raise Refusal(
                ": ".join(filter(None, [error.filename and str(error.filename), error.strerror or str(error)]))
            ) from error


def _skip_last_collection() -> None:
    """It takes tenths of a second, and frees nothing of use. Torch's Triton needs it, or reports leaks."""
    if "triton" not in sys.modules:
        gc.freeze()
