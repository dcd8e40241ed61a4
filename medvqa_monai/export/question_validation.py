"""Validation of the fusion network on each question text. Only a validated text can get a stated answer."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from medvqa_monai.datasets.example import Example
from medvqa_monai.evaluation.answers import get_question, is_right
from medvqa_monai.facts.schema import OPEN_KINDS, UNSUPPORTED, WITHHELD_KINDS
from medvqa_monai.inference.encoded_series import EncodedSeries
from medvqa_monai.inference.fusion_answers import aggregate_fusion_scores
from medvqa_monai.inference.model import Model
from medvqa_monai.model_folder import Calibration
from medvqa_monai.text import plain_wording
from medvqa_monai.training.calibration import calibrate

_MIN_STATED_COUNT = 35
"""A data set has many questions, so with fewer answers some would reach the precision by chance."""

Outcomes = dict[str, list[tuple[float, bool]]]
"""For each key, the uncalibrated probability of each answer, and whether the answer was correct."""


def collect_outcomes(
    model: Model, encoded: Mapping[Path, EncodedSeries], examples: Sequence[Example]
) -> tuple[Outcomes, Outcomes]:
    """Return the fusion network's outcomes by kind, and by normalized question for those that may be stated."""
    by_kind: Outcomes = defaultdict(list)
    by_question: Outcomes = defaultdict(list)
    for example in examples:
        question, series = get_question(example), encoded[example.image]
        assert series.display_features is not None
        (scored,) = model.get_answerer().score(series.display_features, [question.text])
        if scored.kind == UNSUPPORTED:
            continue
        verdict = aggregate_fusion_scores(scored, series, question.answers)
        outcome = (verdict.confidence, is_right(example, verdict.text))
        by_kind[scored.kind].append(outcome)
        # The other kinds of a `facts` head restate its attributes, which have their own thresholds.
        is_open = not model.manifest.kinds or scored.kind in OPEN_KINDS
        if is_open and scored.kind not in WITHHELD_KINDS and not scored.doubt:
            by_question[plain_wording(question.text)].append(outcome)
    return by_kind, by_question


def validate_questions(outcomes_by_question: Outcomes) -> dict[str, Calibration]:
    """Return the calibration of each question that has enough validation answers."""
    return {
        question: calibrate(
            [outcome[0] for outcome in outcomes], [outcome[1] for outcome in outcomes], _MIN_STATED_COUNT
        )
        for question, outcomes in sorted(outcomes_by_question.items())
        if len(outcomes) >= _MIN_STATED_COUNT
    }
