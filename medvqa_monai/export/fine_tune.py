"""`medvqa fine-tune`: linear heads on a frozen model, for a site's own questions and for the model's attributes."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from medvqa_monai.datasets.example import Example
from medvqa_monai.errors import MedVQAError
from medvqa_monai.evaluation.answers import encode_images, score_texts
from medvqa_monai.export.attribute_correction import LabelledSeries, correct_attribute
from medvqa_monai.export.attribute_labels import LabelConstraints, derive_label_facts
from medvqa_monai.export.folder import copy_weight_files, new_folder
from medvqa_monai.export.linear_head import MIN_GROUP_COUNT, FrameTargets, cross_validate_head, fit_linear_head
from medvqa_monai.inference.answerer import score_fine_tuned_head
from medvqa_monai.inference.attribute_estimator import AttributeEstimator
from medvqa_monai.inference.encoded_series import EncodedSeries
from medvqa_monai.inference.fusion_answers import aggregate_fusion_scores
from medvqa_monai.inference.intent_evaluation import evaluate_intent
from medvqa_monai.inference.model import Model
from medvqa_monai.model_folder import ADAPTER, Manifest, SiteQuestion, write_manifest
from medvqa_monai.questions import BUILT_IN, Question, as_questions
from medvqa_monai.schema.attributes import ATTRIBUTES
from medvqa_monai.text import plain_wording
from medvqa_monai.training.calibration import calibrate

QuestionRows = tuple[Question, list[Example]]
Predictions = list[tuple[Example, str | None]]


def fine_tune(model: Model, examples: Sequence[Example], output_directory: Path, name: str) -> Manifest:
    """Write a fine-tuned model. Its scores come from cross-validation; rows whose split is `test` are only scored.

    Raises:
        MedVQAError: If `model` is already fine-tuned, or a question has too few rows or an invalid answer.
    """
    if model.manifest.site or any(entry.correction_columns for entry in model.manifest.attributes.values()):
        raise MedVQAError(f"{model.folder} is already fine-tuned; start from its base model, with all your rows")
    groups = _group_by_question(examples)
    attribute_groups = [group for group in groups if _labels_attributes(model, *group)]
    custom_groups = [group for group in groups if group not in attribute_groups]
    for question, rows in custom_groups:
        _check_custom_rows(question, rows)
    constraints = _collect_constraints(attribute_groups)
    with new_folder(output_directory) as directory:
        encoded = dict(encode_images(model, [example.image for example in examples]))
        estimator = AttributeEstimator(model.folder, model.manifest, model.get_answerer)
        predictions = _correct_attributes(estimator, attribute_groups, constraints, encoded)
        site = {}
        for question, rows in custom_groups:
            head, weights = _fit_custom_question(question, rows, encoded, predictions)
            site[plain_wording(question.text)] = head.model_copy(
                update={"column": estimator.append_correction(weights)}
            )
        copy_weight_files(model.folder, directory)
        np.save(directory / ADAPTER, estimator.correction_weights.astype(np.float32))
        changes = {"name": name, "site": site, "attributes": estimator.entries, "scores": _score(predictions)}
        return write_manifest(directory, model.manifest.model_copy(update=changes))


def _group_by_question(examples: Sequence[Example]) -> list[QuestionRows]:
    built_in = {plain_wording(question.text): question for question in BUILT_IN.values()}
    groups: dict[str, QuestionRows] = {}
    for example in examples:
        (question,) = as_questions([example.question])
        key = plain_wording(question.text)
        question, rows = groups.setdefault(key, (built_in.get(key, question), []))
        if question.is_built_in and question.intent and derive_label_facts(question.intent, example.answer) is None:
            choices = ", ".join(question.answers)
            raise MedVQAError(f"{example.answer!r} is no answer to {question.id}: use one of {choices}")
        rows.append(replace(example, category=question.text))
    return list(groups.values())


def _labels_attributes(model: Model, question: Question, rows: Sequence[Example]) -> bool:
    """Return False for a question that is not parsed, or that the site answers in a vocabulary of its own."""
    intent = question.intent
    if intent is None or not model.uses_attributes(question):
        return False
    return all(derive_label_facts(intent, row.answer) is not None for row in rows)


def _check_group_count(name: str, groups: set[str]) -> None:
    if len(groups) < MIN_GROUP_COUNT:
        raise MedVQAError(f"{name!r} has {len(groups)} images (or patients) to learn from, and needs {MIN_GROUP_COUNT}")


def _check_custom_rows(question: Question, rows: Sequence[Example]) -> None:
    training_rows = [row for row in rows if row.split != "test"]
    _check_group_count(question.text, {row.split_key for row in training_rows})
    if len({row.answer for row in training_rows}) < 2:
        raise MedVQAError(
            f"{question.text!r} always has the answer {training_rows[0].answer!r}; add images with another"
        )


def _collect_constraints(groups: Sequence[QuestionRows]) -> dict[str, dict[tuple[Path, str], LabelConstraints]]:
    """Return the constraints by attribute id, and then by image and split key."""
    constraints: dict[str, dict[tuple[Path, str], LabelConstraints]] = defaultdict(
        lambda: defaultdict(LabelConstraints)
    )
    for question, rows in groups:
        assert question.intent is not None
        training_rows = [row for row in rows if row.split != "test"]
        _check_group_count(question.text, {row.split_key for row in training_rows})
        for row in training_rows:
            for label, is_true in (derive_label_facts(question.intent, row.answer) or {}).items():
                known = constraints[label.attribute_id][row.image, row.split_key]
                (known.present if is_true else known.absent).add(label.label)
    for attribute_id, by_image in constraints.items():
        spec = ATTRIBUTES[attribute_id]
        for (image, _), known in by_image.items():
            if spec.is_multi_label:
                # Each row of an image may name one of its regions.
                known.absent -= known.present
            elif not any(known.is_satisfied_by((name,)) for name in spec.label_names):
                raise MedVQAError(f"the rows of {image} contradict each other on {attribute_id}")
    return constraints


def _correct_attributes(
    estimator: AttributeEstimator,
    groups: Sequence[QuestionRows],
    constraints: Mapping[str, Mapping[tuple[Path, str], LabelConstraints]],
    encoded: Mapping[Path, EncodedSeries],
) -> Predictions:
    held_out: dict[Path, dict] = defaultdict(dict)
    for spec in (spec for spec in ATTRIBUTES.values() if spec.id in constraints):
        by_image = constraints[spec.id]
        series_list = [LabelledSeries(encoded[image], known, group) for (image, group), known in by_image.items()]
        for (image, _), estimate in zip(by_image, correct_attribute(estimator, spec, series_list), strict=True):
            held_out[image][spec.id] = estimate
    predictions: Predictions = []
    for question, rows in groups:
        assert question.intent is not None
        for row in rows:
            estimates = estimator.estimate(encoded[row.image]) | held_out[row.image]
            text = evaluate_intent(question.intent, estimates).text
            # The row may give the same labels by their synonyms, or in another order.
            is_same = derive_label_facts(question.intent, text or "") == derive_label_facts(question.intent, row.answer)
            predictions.append((row, row.answer if is_same else text))
    return predictions


def _fit_custom_question(
    question: Question, rows: Sequence[Example], encoded: Mapping[Path, EncodedSeries], predictions: Predictions
) -> tuple[SiteQuestion, np.ndarray]:
    """Return the calibrated head and its weights, and append its held-out answers to `predictions`."""
    training_rows = [row for row in rows if row.split != "test"]
    test_rows = [row for row in rows if row.split == "test"]
    answers = sorted({row.answer for row in training_rows})
    head = SiteQuestion(question=question.text, answers=answers, column=0, corrects_base=False)
    features = {row.image: np.asarray(encoded[row.image].display_features) for row in rows}
    targets = [
        FrameTargets(features[row.image], np.tile(np.equal(answers, row.answer), (len(features[row.image]), 1, 1)))
        for row in training_rows
    ]
    weights = fit_linear_head(targets)
    row_weights = cross_validate_head(targets, [row.split_key for row in training_rows]) + [weights] * len(test_rows)
    verdicts = [
        aggregate_fusion_scores(score_fine_tuned_head(head, own_weights, features[row.image]), encoded[row.image])
        for row, own_weights in zip(training_rows + test_rows, row_weights, strict=True)
    ]
    predictions += [(row, verdict.text) for row, verdict in zip(training_rows + test_rows, verdicts, strict=True)]
    is_correct = [verdict.text == row.answer for row, verdict in zip(training_rows, verdicts, strict=False)]
    calibration = calibrate([verdict.confidence for verdict in verdicts[: len(training_rows)]], is_correct)
    return head.model_copy(update={"calibration": calibration}), weights


def _score(predictions: Predictions) -> dict[str, dict]:
    by_split = defaultdict(list)
    for row, text in predictions:
        by_split["test" if row.split == "test" else "cross-validation"].append((row, text))
    return {
        split: score_texts([row for row, _ in pairs], [text for _, text in pairs]) for split, pairs in by_split.items()
    }
