"""The built-in questions on labelled DICOM series, from the pixels alone.

Usage: python benchmarks/scanner_data.py FOLDER [-m MODEL]
FOLDER holds a folder for each series, and truth.tsv with a `series` column and one for each question's id.
In a cell, `+` joins answers that are all acceptable; an empty cell is not scored.
"""

import csv
from collections import defaultdict
from pathlib import Path

import click

from medvqa_monai import Answer, load_model
from medvqa_monai.metrics.accuracy import calibration_error
from medvqa_monai.questions import BUILT_IN


def summary(name: str, marked: list[tuple[Answer, bool]]) -> str:
    right = [each for _, each in marked]
    stated = [each for answer, each in marked if answer.status == "answered"]
    error = calibration_error([answer.confidence for answer, _ in marked], right)
    return f"{name:16} right {sum(right)}/{len(right)}, stated and right {sum(stated)}/{len(stated)}, ECE {error:.3f}"


@click.command()
@click.argument("folder", type=click.Path(exists=True, path_type=Path))
@click.option("-m", "--model", "model_folder", type=Path)
def main(folder: Path, model_folder: Path | None) -> None:
    model = load_model(model_folder)
    marked: dict[str, list[tuple[Answer, bool]]] = defaultdict(list)
    for row in csv.DictReader((folder / "truth.tsv").read_text().splitlines(), delimiter="\t"):
        asked = [name for name in BUILT_IN if row.get(name)]
        for name, answer in zip(asked, model.ask(folder / row["series"], asked), strict=True):
            is_right = set(str(answer.text).split(", ")) <= set(row[name].split("+"))
            marked[f"{name} ({row['modality'][:2]})" if name == "iv_contrast" else name].append((answer, is_right))
            if not is_right:
                click.echo(f"{row['series']}: {name} is {row[name]}, not {answer.text} ({answer.status})")
    for name, each in {**marked, "all": [pair for pairs in marked.values() for pair in pairs]}.items():
        click.echo(summary(name, each))


if __name__ == "__main__":
    main()
