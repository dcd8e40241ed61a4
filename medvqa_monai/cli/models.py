"""`train`, `export`, `evaluate` and `fine-tune`: making models. They need the `train` extra."""

import json
import os
from pathlib import Path
from typing import TYPE_CHECKING

import click

from medvqa_monai import sdk
from medvqa_monai.cli.common import EXISTING, PATH, Command, Refusal, device_option, json_option, model_option
from medvqa_monai.errors import needs_extra

if TYPE_CHECKING:
    from medvqa_monai.inference.encoders import Device
    from medvqa_monai.inference.model import Model

_data_option = click.option("--data", type=EXISTING, required=True, help="The folder of the data sets, or a table.")
_model_output = click.option("-o", "--output", type=PATH, required=True, help="The model folder to make.")


@click.command(cls=Command)
@click.argument("config")
@_data_option
@click.option("-o", "--output", type=PATH, required=True, help="The run's folder. The same command resumes it.")
@device_option
def train(config: str, data: Path, output: Path, device: "Device") -> None:
    """Train and score CONFIG: a YAML file, or the name of a shipped config.

    \b
    Example: medvqa train fusion-matrix-cpu --data data -o runs/matrix
    """
    from medvqa_monai.cli.tables import print_scores, print_table
    from medvqa_monai.config import load_config

    settings = load_config(config)
    sdk.prepare()
    with needs_extra("train"):
        from medvqa_monai.training import experiment
    metrics = experiment.train(settings, data, output, device)
    if os.environ.get("RANK", "0") != "0":
        return
    if variants := metrics.get("variants"):
        rows = (
            (name, f"{each['accuracy']:.1%}", f"{each['validation_accuracy']:.1%}") for name, each in variants.items()
        )
        print_table(settings.name, ["Variant", "Held out", "Validation"], rows)
    print_scores(metrics.get("chosen", settings.name), variants[metrics["chosen"]] if variants else metrics)


@click.command(cls=Command)
@click.argument("run", type=EXISTING)
@_model_output
def export(run: Path, output: Path) -> None:
    """Turn a training run into a calibrated model folder.

    \b
    Example: medvqa export runs/matrix -o models/matrix
    """
    from medvqa_monai.cli.tables import print_scores

    sdk.prepare()
    with needs_extra("train"):
        from medvqa_monai.export import attributes, from_run
        from medvqa_monai.training.attributes.run_directory import RUN_FILENAME
    manifest = (
        attributes.export_attributes(run, output) if (run / RUN_FILENAME).exists() else from_run.export(run, output)
    )
    scores = manifest.scores.get("validation", manifest.scores)
    print_scores(f"{manifest.name} {manifest.version}, on validation data", scores)


@click.command(cls=Command)
@_data_option
@click.option("--set", "name", default="vqa-med-2019", show_default=True, help="A data set or table under --data.")
@click.option("--split", type=click.Choice(["validation", "test", "all"]), help="[default: validation; all of a table]")
@click.option(
    "--derived", is_flag=True, help="Ask the built-in questions instead, wherever the set's labels settle them."
)
@click.option("--plot", type=PATH, metavar="OUT.png", help="Draw accuracy against coverage.")
@model_option
@device_option
@json_option
def evaluate(
    data: Path,
    name: str,
    split: str | None,
    derived: bool,
    plot: Path | None,
    model: Path | None,
    device: "Device",
    as_json: bool,
) -> None:
    """Score a model folder on a data set or a table.

    \b
    Example: medvqa evaluate --data data --set vqa-med-2019 --split validation
    """
    from medvqa_monai.cli.tables import print_scores
    from medvqa_monai.inference.model import load_model

    with needs_extra("train"):
        from medvqa_monai.datasets.catalog import read_examples
        from medvqa_monai.datasets.scanner import TABLE_FILENAME
        from medvqa_monai.evaluation import answers as evaluation
        from medvqa_monai.metrics.overlap import NEEDS_CORPORA
    loaded = load_model(model, device)
    if (data / name / TABLE_FILENAME).is_file():
        if plot or split not in ("test", "all"):
            raise Refusal(f"{name} is a table of series: pass --split test or --split all, and no --plot")
        _evaluate_series(loaded, data / name, is_test_only=split == "test", as_json=as_json)
        return
    split = split or ("all" if data.is_file() else "validation")
    examples = [each for each in read_examples(data, [name]) if split in ("all", each.split)]
    examples = evaluation.built_in_questions(examples) if derived else examples
    if not examples:
        raise Refusal(f"{data.name if data.is_file() else name} has no {split} questions; choose another --split")
    encoded = dict(evaluation.encode_images(loaded, [example.image for example in examples]))
    answers, scores = evaluation.score_model(loaded, encoded, examples)
    if plot:
        evaluation.plot_answers(examples, answers, plot)
    if as_json:
        click.echo(json.dumps(scores, indent=1))
    else:
        print_scores(f"{loaded.manifest.name} on {examples[0].source}, {split}", scores)
        if "bleu" not in scores:
            click.echo(NEEDS_CORPORA, err=True)


def _evaluate_series(model: "Model", directory: Path, *, is_test_only: bool, as_json: bool) -> None:
    from medvqa_monai.cli.tables import print_scores
    from medvqa_monai.datasets.scanner import read_scanner_records
    from medvqa_monai.training.attributes.evaluation import score_scanner_series

    records = [record for record in read_scanner_records(directory) if record.is_test or not is_test_only]
    scores = score_scanner_series(model, records)
    if as_json:
        click.echo(json.dumps(scores, indent=1))
    else:
        print_scores(f"{model.manifest.name} on {len(records)} series of {directory.name}", scores)


@click.command("fine-tune", cls=Command)
@click.argument("table", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@_model_output
@model_option
@device_option
def fine_tune(table: Path, output: Path, model: Path | None, device: "Device") -> None:
    """Teach a model a site's own questions, from a CSV table of image, question and answer.

    \b
    Example: medvqa fine-tune labels.csv -o models/site
    """
    from medvqa_monai.cli.tables import print_scores
    from medvqa_monai.datasets.table import read_table
    from medvqa_monai.inference.model import load_model

    with needs_extra("train"):
        from medvqa_monai.export.fine_tune import fine_tune as teach
    base = load_model(model, device)
    manifest = teach(base, list(read_table(table)), output, output.resolve().name[:64])
    for title, scores in manifest.scores.items():
        print_scores(f"Held-out accuracy ({title})", scores)
    for name, entry in manifest.attributes.items():
        if entry != base.manifest.attributes[name]:
            click.echo(f"{name} was adjusted, because that improved its cross-validated answers.")
    if not manifest.site and manifest.attributes == base.manifest.attributes:
        click.echo("The new model answers as the base model does: no change improved the cross-validated answers.")
    for each in manifest.site.values():
        if each.calibration.threshold is None:
            click.echo(
                f"{each.question!r} will always be unsure: too few of its answers are right. More rows may help."
            )
