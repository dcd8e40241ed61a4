"""`run` and `exec`: the operator graph."""

import os
import runpy
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from medvqa_monai import sdk
from medvqa_monai.cli.common import (
    EXISTING,
    OWN_TITLE,
    PATH,
    Command,
    Refusal,
    device_option,
    model_option,
    output_options,
    questions_option,
    send_to_option,
    tls_options,
)
from medvqa_monai.cli.outcome import counted, exit_status, print_causes
from medvqa_monai.cli.questions import warn_of_unanswerable
from medvqa_monai.errors import MedVQAError

if TYPE_CHECKING:
    from medvqa_monai.dicom.studies import Source
    from medvqa_monai.inference.encoders import Device
    from medvqa_monai.pacs.addresses import Tls
    from medvqa_monai.pacs.destinations import Destination
    from medvqa_monai.reporting.findings import StudyFindings

# The Workflow Manager sets the first of each pair, which must win: every MAP image has the second built in.
_INPUT, _OUTPUT = ("MONAI_INPUTPATH", "HOLOSCAN_INPUT_PATH"), ("MONAI_OUTPUTPATH", "HOLOSCAN_OUTPUT_PATH")
_MODEL = ("MONAI_MODELPATH", "HOLOSCAN_MODEL_PATH")


@click.command(cls=Command)
@click.option(
    "-i",
    "--input",
    "source",
    metavar="PATH|URL",
    required=True,
    envvar=_INPUT,
    help="DICOM files, or a DICOMweb server.",
)
@click.option("-o", "--output", type=PATH, required=True, envvar=_OUTPUT, help="The folder for reports and rows.")
@questions_option
@model_option
@device_option
@output_options
@click.option("--query", multiple=True, metavar="KEYWORD=VALUE", help="Which of the server's studies to answer.")
@send_to_option(required=False)
@tls_options
@click.option("-w", "--workdir", hidden=True, expose_value=False)  # Every MONAI Deploy app takes these two.
@click.option("-l", "--log-level", hidden=True, expose_value=False)
def run(
    source: str,
    output: Path,
    questions: Path | None,
    model: Path | None,
    device: "Device",
    rules: Path | None,
    summary_image: bool,
    page: bool,
    query: tuple[str, ...],
    send_to: str | None,
    tls_cert: Path | None,
    tls_key: Path | None,
    tls_ca: Path | None,
) -> None:
    """Answer the questions for every series, and write one DICOM SR for each study.

    Exit status: 0 if every image was used; 1 if some were not and the rest were reported; 2 if nothing could be.

    \b
    Example: medvqa run -i sample_dicoms -o reports
    """
    os.environ.setdefault("HOLOSCAN_LOG_LEVEL", "OFF")
    sdk.import_lean()
    from medvqa_monai.deploy import MedVQAApp
    from medvqa_monai.inference.model import load_model
    from medvqa_monai.pacs.addresses import Tls
    from medvqa_monai.questions import load_questions
    from medvqa_monai.reporting.output import OutputFolder, files_of
    from medvqa_monai.reporting.records import pictured_records

    asked, loaded = load_questions(questions), load_model(model or _mounted_model(), device)
    warn_of_unanswerable(loaded, asked)
    tls, destination = Tls(tls_cert, tls_key, tls_ca), None
    if send_to:
        from medvqa_monai.pacs.destinations import open_destination

        destination = open_destination(send_to, OWN_TITLE, tls)
    studies, undelivered, pictured = _open_source(source, query, tls, output), [], []
    folder = OutputFolder(output, studies.name, summary_image=summary_image)

    def on_report(findings: "StudyFindings", report: str) -> None:
        if destination and not _deliver(destination, files_of(output, findings.key)):
            undelivered.append(report)
        if page:
            pictured.extend(pictured_records(findings, report))
        _print_study(findings, report)

    app = MedVQAApp(studies, folder, loaded, asked, rules=rules, on_report=on_report)
    try:
        app.run()
    finally:
        folder.close()
    if page:
        from medvqa_monai.review import write_page

        write_page(output, pictured, folder.skipped)
    causes = print_causes(folder.skipped)
    if folder.reports:
        click.echo(f"Wrote {counted(len(folder.reports), 'report')}{', review.html' * page} and answers.jsonl.")
    if not app.finished:
        raise click.ClickException("stopped before every study was answered; run it again")
    if undelivered:
        raise click.ClickException(f"{counted(len(undelivered), 'report')} written but not delivered")
    sys.exit(exit_status(causes, has_answers=bool(folder.reports)))


@click.command("exec", cls=Command, context_settings={"ignore_unknown_options": True})
@click.argument("app", type=EXISTING)
@click.option("-i", "--input", "source", type=PATH, help="The input folder.")
@click.option("-o", "--output", type=PATH, help="The output folder.")
@click.option("-m", "--model", type=PATH, help="The model's folder or file.")
@click.argument("app_arguments", nargs=-1, type=click.UNPROCESSED)
def execute(
    app: Path, source: Path | None, output: Path | None, model: Path | None, app_arguments: tuple[str, ...]
) -> None:
    """Run any MONAI Deploy app: a Python file, or a folder with __main__.py. Other options go to the app.

    \b
    Example: monai-deploy exec app_package -i sample_dicoms -o reports
    """
    if not (app / "__main__.py").is_file() and app.suffix != ".py":
        raise Refusal(f"{app} is neither a Python file nor a folder with __main__.py")
    sdk.require()
    sys.argv = [str(app), *app_arguments]
    for flag, variables, path in (("-i", _INPUT, source), ("-o", _OUTPUT, output), ("-m", _MODEL, model)):
        if path:
            sys.argv += [flag, str(path.absolute())]
            os.environ.update(dict.fromkeys(variables, str(path.absolute())))
    sys.path.insert(0, str((app if app.is_dir() else app.parent).absolute()))
    runpy.run_path(str(app.absolute()), run_name="__main__")


def _open_source(source: str, query: tuple[str, ...], tls: "Tls", output: Path) -> "Source":
    from medvqa_monai.dicom.studies import FolderSource
    from medvqa_monai.pacs.addresses import is_url

    if is_url(source):
        from medvqa_monai.pacs.web_source import WebSource

        return WebSource(source, query, tls)
    if query:
        raise Refusal("--query needs a DICOMweb URL as the input")
    if not source or not Path(source).exists():
        raise Refusal(f"the input {source!r} does not exist")
    return FolderSource(Path(source), ignore=output)


def _deliver(destination: "Destination", files: list[Path]) -> bool:
    import pydicom

    for file in files:
        try:
            destination(pydicom.dcmread(file))
        except MedVQAError as error:
            click.echo(f"{file.name} was not delivered: {error}", err=True)
            return False
    return True


def _mounted_model() -> Path | None:
    """A MAP always names a models folder, even when nothing is in it."""
    folders = (Path(os.environ[name]) for name in _MODEL if os.environ.get(name))
    return next((folder for folder in folders if folder.is_file() or any(folder.glob("*"))), None)


def _print_study(findings: "StudyFindings", report: str) -> None:
    from medvqa_monai.cli.tables import print_study

    print_study(report, ((each.name, each.rows) for each in findings.series))
