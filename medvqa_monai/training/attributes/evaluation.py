"""`medvqa evaluate` on a table of scanner series: the served attribute estimates, from the pixels alone."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from tqdm import tqdm

from medvqa_monai.datasets.scanner import ScannerRecord
from medvqa_monai.dicom.frames import render_series
from medvqa_monai.inference.intent_evaluation import evaluate_intent
from medvqa_monai.inference.model import Model
from medvqa_monai.questions import BUILT_IN
from medvqa_monai.schema.attributes import ATTRIBUTES, MODALITY
from medvqa_monai.schema.intents import AttributeValue, QuestionIntent
from medvqa_monai.training.attributes.scanner import build_scanner_sample, render_all_frames
from medvqa_monai.training.attributes.scoring import Outcome, score_estimate, score_presence, summarize_outcomes


def score_scanner_series(model: Model, records: Sequence[ScannerRecord]) -> dict[str, Any]:
    """Return the scores of each attribute, and of the built-in questions together."""
    outcomes: dict[str, list[Outcome]] = defaultdict(list)
    built_in_outcomes = []
    for record in tqdm(records, "Scoring", unit="series", leave=False, disable=None):
        rendered = render_all_frames(record)
        sample = build_scanner_sample(record, rendered)
        estimates = model.estimator.estimate(model.encode(render_series(rendered.series).frames))
        for attribute_id, estimate in estimates.items():
            spec = ATTRIBUTES[attribute_id]
            if (outcome := score_estimate(spec, sample, estimate)) is None:
                continue
            verdict = evaluate_intent(QuestionIntent(AttributeValue(attribute_id)), estimates)
            outcome = outcome._replace(is_stated=verdict.abstention is None)
            modality = f" ({'+'.join(record.labels.get(MODALITY.id, ()))})" if len(spec.modalities) > 1 else ""
            outcomes[attribute_id + modality].append(outcome)
            if attribute_id in BUILT_IN:
                built_in_outcomes.append(outcome)
            if spec.is_multi_label:
                outcomes[f"{attribute_id}, yes or no"] += score_presence(spec, sample, estimate)
    groups = {**dict(sorted(outcomes.items())), "built-in questions": built_in_outcomes}
    return {"attributes": {name: summarize_outcomes(group) for name, group in groups.items() if group}}
