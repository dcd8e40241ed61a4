"""`package`: the MAP container image."""

import tempfile
from pathlib import Path

import click

from medvqa_monai.cli.common import PATH, Command, Refusal, model_option, questions_option


@click.command(cls=Command)
@click.option("-t", "--tag", help="[default: medvqa:cpu or medvqa:gpu]")
@click.option("--gpu", is_flag=True, help="Add torch with CUDA: several gigabytes.")
@click.option("--base", default="debian:trixie-slim", show_default=True, help="A Debian or Ubuntu image.")
@questions_option
@model_option
@click.option("--engine", type=click.Choice(["docker", "podman", "buildah"]), help="[default: the first that works]")
@click.option("--context", type=PATH, help="Write the build context to this new folder, and build nothing.")
def package(
    tag: str | None,
    gpu: bool,
    base: str,
    questions: Path | None,
    model: Path | None,
    engine: str | None,
    context: Path | None,
) -> None:
    """Build a MAP container image that holds the model and the questions.

    \b
    Example: medvqa package -q questions.yaml -t medvqa:site
    """
    from medvqa_monai.container import build

    tag = build.check_image_name(tag or f"medvqa:{'gpu' if gpu else 'cpu'}")
    if context and context.exists() and any(context.iterdir()):
        raise Refusal(f"{context} already holds something; choose another folder")
    with tempfile.TemporaryDirectory() as temporary:
        build.write_context(context or Path(temporary), base=base, gpu=gpu, model=model, questions=questions)
        if not context:
            build.build(build.find_engine(engine), Path(temporary), tag)
    click.echo(f"Wrote {context / 'Containerfile'}" if context else f"Built {tag}")
