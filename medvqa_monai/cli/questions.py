"""`questions`: what a model can answer, and how it reads a questions file."""

import json
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from medvqa_monai.cli.common import EXISTING, Command, json_option, model_option

if TYPE_CHECKING:
    from medvqa_monai.inference.model import Model
    from medvqa_monai.model_folder import Manifest
    from medvqa_monai.questions import Question


@click.command(cls=Command)
@click.option("--check", "questions_path", type=EXISTING, metavar="FILE", help="Show how each question is read.")
@model_option
@json_option
def questions(questions_path: Path | None, model: Path | None, as_json: bool) -> None:
    """List what a model answers, and how well it did on held-out images.

    With --check, the exit status is 1 if a question of the file can never be answered.

    \b
    Example: medvqa questions
    """
    from medvqa_monai.model_folder import DEFAULT_MODEL, find_model, read_manifest

    if questions_path:
        _check_file(questions_path, model, as_json=as_json)
    else:
        _list_capabilities(read_manifest(find_model(model or DEFAULT_MODEL)), as_json=as_json)


def warn_of_unanswerable(model: "Model", question_list: Sequence["Question"]) -> None:
    """Print one warning for each question to which no series can get an answer."""
    for question in question_list:
        if reason := _find_unanswerable_reason(model, question):
            click.echo(f"Warning: {question.text!r} can never be answered: {reason}.", err=True)


def _find_unanswerable_reason(model: "Model", question: "Question") -> str | None:
    from medvqa_monai.dicom.header_facts import RELIABLE_ATTRIBUTE_IDS

    intent = model.get_intent(question)
    if intent and intent.required_attribute_ids <= RELIABLE_ATTRIBUTE_IDS:
        return None
    abstention = model.check_question(question)
    return abstention.message if abstention else None


def _check_file(path: Path, model_directory: Path | None, *, as_json: bool) -> None:
    from medvqa_monai.cli.tables import print_table
    from medvqa_monai.inference.model import load_model
    from medvqa_monai.questions import load_questions

    question_list, model = load_questions(path), load_model(model_directory, "cpu")
    results = [
        {
            "question_id": question.id,
            "question": question.text,
            "interpretation": model.interpret(question),
            "reason": _find_unanswerable_reason(model, question),
        }
        for question in question_list
    ]
    if as_json:
        click.echo(json.dumps(results, indent=1))
    else:
        rows = (
            (
                str(result["question"]),
                result["interpretation"] or "-",
                f"never: {result['reason']}" if result["reason"] else "yes",
            )
            for result in results
        )
        print_table(None, ["Question", "Interpretation", "Can be answered"], rows)
    if any(result["reason"] for result in results):
        sys.exit(1)


def _list_capabilities(manifest: "Manifest", *, as_json: bool) -> None:
    from medvqa_monai.cli.tables import print_table

    entries = list(_iter_entries(manifest))
    if as_json:
        click.echo(json.dumps(entries, indent=1))
        return
    label_rows = ((name, ", ".join(entry.labels)) for name, entry in manifest.attributes.items())
    if manifest.attributes:
        print_table(f"{manifest.name} {manifest.version}", ["Attribute", "Labels"], label_rows)
    rows = (
        (
            entry["attribute"] or entry["example"],
            entry["stratum"] or "any",
            str(entry["count"]),
            *(f"{entry[key]:.0%}" if entry[key] else "-" for key in ("accuracy", "coverage", "precision")),
        )
        for entry in entries
    )
    print_table("On held-out images", ["Question", "Images", "Asked", "Right", "Stated", "Stated and right"], rows)
    click.echo("An answer is stated only for the images and questions that have a figure under 'Stated'.")


def _iter_entries(manifest: "Manifest") -> Iterator[dict[str, Any]]:
    from medvqa_monai.facts.examples import EXAMPLES
    from medvqa_monai.facts.schema import WITHHELD_KINDS
    from medvqa_monai.schema.attributes import ATTRIBUTES

    for spec in (spec for spec in ATTRIBUTES.values() if spec.id in manifest.attributes):
        entry = manifest.attributes[spec.id]
        fields: dict[str, Any] = {
            "kind": spec.question_type,
            "example": spec.question,
            "attribute": spec.id,
            "labels": entry.labels,
        }
        for stratum, calibration in entry.calibration.items():
            yield fields | {"stratum": stratum} | calibration.model_dump()
    for head in manifest.site.values():
        fields = {"kind": "site", "example": head.question, "attribute": None, "labels": head.answers}
        yield fields | {"stratum": None} | head.calibration.model_dump()
    for text, calibration in manifest.validated_questions.items():
        other = {"kind": manifest.wordings.get(text, "trained"), "example": text, "attribute": None, "labels": None}
        yield other | {"stratum": None} | calibration.model_dump()
    for kind in (kind for kind in WITHHELD_KINDS if kind in manifest.calibration):
        withheld = {"kind": kind, "example": EXAMPLES.get(kind, kind), "attribute": None, "labels": None}
        unstated = dict.fromkeys(["stratum", "threshold", "coverage", "precision"])
        yield withheld | manifest.calibration[kind].model_dump() | unstated
