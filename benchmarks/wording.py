"""The parser's recall and precision on questions that were written without sight of the lexicon.

Usage: python benchmarks/wording.py [FILE]
FILE is tab-separated, with `question` and `meaning`. A meaning is an attribute id, `choice: a, b`, a Python
condition over label names, or `none` for a question that must not be parsed.
"""

import csv
import random
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import click

from medvqa_monai.inference.intent_evaluation import evaluate_intent
from medvqa_monai.schema.attributes import ATTRIBUTES, IV_CONTRAST
from medvqa_monai.schema.estimates import AttributeEstimate, LabelEstimate
from medvqa_monai.schema.intents import AttributeValue, Choice, QuestionIntent
from medvqa_monai.schema.question_parser import parse_question

SERIES_COUNT = 3000


def iter_random_series() -> Iterator[tuple[dict[str, AttributeEstimate], dict[str, bool]]]:
    """Yield the estimates of a random series, and the truth value of each label name."""
    rng = random.Random(0)
    for _ in range(SERIES_COUNT):
        estimates, values = {}, {}
        for spec in ATTRIBUTES.values():
            names = spec.label_names
            labels = tuple(rng.sample(names, rng.randint(1, len(names)) if spec.is_multi_label else 1))
            presences = {name: LabelEstimate(name in labels, 1.0) for name in names}
            estimates[spec.id] = AttributeEstimate(labels, label_estimates=presences)
            applies = not spec.modalities or estimates["modality"].labels[0] in spec.modalities
            values |= {name.replace("-", "_"): applies and name in labels for name in names}
        yield estimates, values | {"contrast": estimates[IV_CONTRAST.id].labels == ("yes",)}


def has_meaning(intent: QuestionIntent, meaning: str, series_list: list) -> bool:
    """Return whether every answer that `intent` states agrees with `meaning`."""
    query = intent.query
    if isinstance(query, AttributeValue):
        return meaning == query.attribute_id
    if isinstance(query, Choice):
        options = {option.answer_text.replace("-", "_") for option in query.options}
        return options == set(meaning.removeprefix("choice: ").split(", "))
    if meaning in ("none", *ATTRIBUTES) or meaning.startswith("choice"):
        return False
    condition = compile(meaning, "meaning", "eval")
    verdicts = ((evaluate_intent(intent, estimates), values) for estimates, values in series_list)
    return all(
        verdict.abstention or (verdict.text == "yes") == eval(condition, {}, values) for verdict, values in verdicts
    )


@click.command()
@click.argument("path", type=click.Path(exists=True, path_type=Path), default=Path(__file__).with_suffix(".tsv"))
def main(path: Path) -> None:
    series_list = list(iter_random_series())
    counts: Counter[str] = Counter()
    for row in csv.DictReader(path.read_text().splitlines(), delimiter="\t", quoting=csv.QUOTE_NONE):
        intent = parse_question(row["question"])
        outcome = (
            "not parsed"
            if intent is None
            else "parsed"
            if has_meaning(intent, row["meaning"], series_list)
            else "misread"
        )
        counts[f"{'other' if row['meaning'] == 'none' else 'attribute'} questions, {outcome}"] += 1
        if outcome == "misread" or (intent is None and row["meaning"] != "none"):
            click.echo(f"{outcome}: {row['question']} {intent.describe() if intent else ''}")
    for name, count in sorted(counts.items()):
        click.echo(f"{name}: {count}")


if __name__ == "__main__":
    main()
