"""Where the model looked: how far an answer's probability falls as each part of a frame is blurred."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import product

import numpy as np
from PIL import Image, ImageFilter, ImageOps

from medvqa_monai.inference.encoded_series import EncodedSeries
from medvqa_monai.inference.model import Model
from medvqa_monai.io.hounsfield import HISTOGRAM_DIM, render_contrast_windows
from medvqa_monai.preprocessing import crop_to_content, preprocess
from medvqa_monai.questions import Question
from medvqa_monai.results import Answer, percent
from medvqa_monai.schema.attributes import ATTRIBUTES, SHOWN
from medvqa_monai.schema.intents import iter_labels
from medvqa_monai.sheet import Panel, draw_sheet

_CELLS, _COVERED, _BLACK = 8, 2, 24
_CORNERS = list(product(range(_CELLS - _COVERED + 1), repeat=2))


def explain(
    model: Model, encoded: EncodedSeries, questions: Sequence[Question], answers: Sequence[Answer]
) -> Image.Image:
    """Draw one panel for each answer: the frame that supports it best, tinted where blurring weakens the answer."""
    panels = []
    features_by_image: dict[tuple[int, str], np.ndarray] = {}
    for question, answer in zip(questions, answers, strict=True):
        image = encoded.frames[len(encoded.frames) // 2].picture
        has_guess = answer.has_meaningful_text
        if has_guess and encoded.is_in_distribution:
            image = _explain_answer(model, encoded, question, str(answer.text), features_by_image)
        verdict = f"{answer.text}, {percent(answer.confidence)}" if has_guess else "no answer"
        panels.append(Panel(image, [answer.question, f"{verdict} ({answer.status})"]))
    return draw_sheet(panels, "Orange: blurring this part weakens the answer.")


def _explain_answer(
    model: Model,
    encoded: EncodedSeries,
    question: Question,
    text: str,
    features_by_image: dict[tuple[int, str], np.ndarray],
) -> Image.Image:
    compute_probabilities = _build_probability_function(model, encoded, question, text)
    index = int(compute_probabilities(encoded).argmax())
    frame = encoded.frames[index]
    view, image = "display", frame.picture
    if question.intent and model.uses_attributes(question):
        view, image = "attribute", frame.attribute_image
        entry = model.estimator.entries[question.intent.attribute_ids[-1]]
        if entry.has_hounsfield_network and frame.hounsfield is not None and encoded.hounsfield_features is not None:
            view, image = "hounsfield", render_contrast_windows(frame.hounsfield)
    image = crop_to_content(image) if model.manifest.preprocessing.crop else image
    if (index, view) not in features_by_image:
        features_by_image[index, view] = model.encoder(_covered_copies(model, image))
    features = features_by_image[index, view]
    copies = EncodedSeries([frame] * len(features), np.ones(len(features)), features, features)
    if view == "hounsfield" and encoded.hounsfield_features is not None:
        histograms = np.tile(encoded.hounsfield_features[index, -HISTOGRAM_DIM:], (len(features), 1))
        copies = replace(copies, hounsfield_features=np.concatenate([features, histograms], 1))
        image = image.getchannel("R")
    probabilities = compute_probabilities(copies).clip(1e-6, 1 - 1e-6)
    log_odds = np.log(probabilities / (1 - probabilities))
    return _tinted(image, log_odds[0] - log_odds[1:])


def _build_probability_function(
    model: Model, encoded: EncodedSeries, question: Question, text: str
) -> Callable[[EncodedSeries], np.ndarray]:
    """Return a function that gives each frame's probability of the answer. Of several attributes, the last counts."""

    def score_fusion_network(series: EncodedSeries) -> np.ndarray:
        assert series.display_features is not None
        (scored,) = model.get_answerer().score(series.display_features, [question.text])
        return (scored.probabilities if scored.words is not None else scored.select_labels([text]))[:, 0]

    intent = question.intent
    if intent is None or not model.uses_attributes(question):
        return score_fusion_network
    spec = ATTRIBUTES[intent.attribute_ids[-1]]
    estimate = model.estimator.estimate(encoded)[spec.id]
    named = {label.label for label in iter_labels(intent.query)} if spec.is_multi_label else set()
    # A denial is explained by what the series shows instead.
    is_selected = np.isin(model.estimator.entries[spec.id].labels, list(named & {*estimate.labels} or estimate.labels))

    def score_attribute(series: EncodedSeries) -> np.ndarray:
        probabilities, _, _ = model.estimator.score_frames(spec, series, {})
        by_label = probabilities[:, :, SHOWN] if spec.is_multi_label else probabilities[:, 0]
        return by_label[:, is_selected].max(1, initial=0).astype(float)

    return score_attribute


def _covered_copies(model: Model, picture: Image.Image) -> np.ndarray:
    """The encoder's input, then one copy for each place of the blur."""
    settings = model.manifest.preprocessing.model_copy(update={"crop": False})
    sharp = preprocess(picture, settings)
    blurred = preprocess(picture.filter(ImageFilter.GaussianBlur(max(picture.size) / 16)), settings)
    copies = np.repeat(sharp[None], 1 + len(_CORNERS), 0)
    for copy, corner in zip(copies[1:], _CORNERS, strict=True):
        down, across = (slice(at * settings.size // _CELLS, (at + _COVERED) * settings.size // _CELLS) for at in corner)
        copy[:, down, across] = blurred[:, down, across]
    return copies


def _tinted(picture: Image.Image, falls: np.ndarray) -> Image.Image:
    total, count = np.zeros((2, _CELLS, _CELLS))
    for (row, column), fall in zip(_CORNERS, falls, strict=True):
        total[row : row + _COVERED, column : column + _COVERED] += fall
        count[row : row + _COVERED, column : column + _COVERED] += 1
    square = ImageOps.pad(picture.convert("RGB"), (max(picture.size),) * 2, color="black")
    # Blurring the black surround changes only the encoder's rounding.
    lit = square.convert("L").point(lambda grey: 255 * (grey > _BLACK)).resize((_CELLS, _CELLS), Image.Resampling.BOX)
    heat = (total / count).clip(min=0) * np.asarray(lit) / 255
    mask = Image.fromarray((150 * heat / (heat.max() or 1)).astype(np.uint8)).resize(
        square.size, Image.Resampling.BICUBIC
    )
    return Image.composite(Image.new("RGB", square.size, "darkorange"), square, mask)
