"""The image's entry point. With no command it runs the app, whose exit status is the container's."""

import os
import shutil
import sys
from pathlib import Path

import click

from medvqa_monai.cli import main as medvqa
from medvqa_monai.cli.common import Command, Refusal
from medvqa_monai.container import layout

ROOT = Path("/")


@click.group()
def tools() -> None:
    """With no command, or with the options of `run`, this answers the input folder."""


@tools.command(cls=Command)
@click.argument("which", type=click.Choice(list(layout.MANIFESTS)), required=False)
def show(which: str | None) -> None:
    """Print the manifests."""
    for name in [which] if which else layout.MANIFESTS:
        click.echo(_inside(layout.MANIFESTS[name]).read_text())


@tools.command(cls=Command)
def env() -> None:
    """Print the environment, without credentials."""
    for name, value in sorted(os.environ.items()):
        click.echo(f"{name}={'(hidden)' if name.startswith('MEDVQA_WEB_') else value}")


@tools.command(cls=Command)
def extract() -> None:
    """Copy app, config, models and docs to /var/run/holoscan/export, or those that have a folder there."""
    export = _inside(layout.EXPORT)
    if not export.is_dir():
        raise Refusal(f"mount a folder at {layout.EXPORT}")
    folders = {"app": layout.APP, "models": layout.MODELS, "docs": layout.DOCS}
    parts = [*folders, "config"]
    for part in [each for each in parts if (export / each).is_dir()] or parts:
        if part in folders:
            top = _inside(folders[part])
            files = {path: path.relative_to(top) for path in top.rglob("*") if path.is_file() and path.suffix != ".pyc"}
        else:
            files = {_inside(path): Path(Path(path).name) for path in (*layout.MANIFESTS.values(), layout.CONFIG)}
        for source, name in files.items():
            (target := export / part / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, target)


@tools.command("help")
@click.pass_context
def usage(context: click.Context) -> None:
    """Print this."""
    click.echo(context.find_root().get_help())


def _inside(path: str) -> Path:
    return ROOT / path.lstrip("/")


def main() -> None:
    for name in ("run", "listen", "ask", "questions"):
        tools.add_command(medvqa.commands[name])
    arguments = sys.argv[1:]
    tools(arguments if arguments and not arguments[0].startswith("-") else ["run", *arguments], layout.TOOLS)
