"""The command line. Each command imports what it needs when it runs, so that --help is instant."""

import click

from medvqa_monai import __version__
from medvqa_monai.cli import ask, batch, listen, models, package, questions, run


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__)
def main() -> None:
    """Answer questions about radiology images. Research software, not a medical device.

    \b
    Example: medvqa run -i sample_dicoms -o reports
    """


@click.group()
def monai_deploy() -> None:
    """Run a MONAI Deploy application."""


for command in (
    run.run,
    run.execute,
    batch.batch,
    batch.select,
    listen.listen,
    package.package,
    ask.ask,
    questions.questions,
    models.train,
    models.export,
    models.evaluate,
    models.fine_tune,
):
    main.add_command(command)
monai_deploy.add_command(run.execute)
