"""`ask`: questions about one image or series."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from medvqa_monai.cli.common import EXISTING, PATH, Command, Refusal, device_option, json_option, model_option

if TYPE_CHECKING:
    from medvqa_monai.inference.encoders import Device


@click.command(cls=Command)
@click.argument("image", type=EXISTING)
@click.argument("asked", metavar="QUESTION...", nargs=-1, required=True)
@model_option
@device_option
@json_option
@click.option("--explain", "picture", type=PATH, metavar="OUT.png", help="Draw where the model looked.")
def ask(
    image: Path, asked: tuple[str, ...], model: Path | None, device: "Device", as_json: bool, picture: Path | None
) -> None:
    """Ask about a DICOM file, a series folder, a PNG or a JPEG. The answers come from the pixels alone.

    \b
    Example: medvqa ask sample_dicoms/capture "Is this a CT?" plane
    """
    from medvqa_monai.cli.tables import print_answers
    from medvqa_monai.inference.explain import explain
    from medvqa_monai.inference.model import load_model
    from medvqa_monai.pictures import load_frames
    from medvqa_monai.questions import as_questions

    if picture and (picture.suffix.lower() != ".png" or picture.resolve() == image.resolve()):
        raise Refusal("--explain needs the name of a .png file to write, other than the image itself")
    questions, loaded = as_questions(asked), load_model(model, device)
    encoded = loaded.encode(load_frames(image), questions)
    answers = loaded.answer(encoded, questions)
    if as_json:
        click.echo(json.dumps([asdict(answer) for answer in answers], indent=1))
    else:
        print_answers(answers)
    if picture:
        explain(loaded, encoded, questions, answers).save(picture)
