from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from medvqa_monai.inference.intent_evaluation import evaluate_intent
from medvqa_monai.schema.estimates import ReasonCode
from medvqa_monai.schema.question_parser import parse_question
from tests.builders import make_estimates

CT = make_estimates(modality="ct", plane="coronal", body_region="chest abdomen", iv_contrast="no", mr_weighting="t1")
FLAIR = make_estimates(modality="mr", mr_weighting="flair")
RADIOGRAPH = make_estimates(modality="x-ray", plane="frontal", iv_contrast="no")


def evaluate(question, estimates, min_confidence=None):
    """Return the stated answer, or the reason code."""
    verdict = evaluate_intent(parse_question(question), estimates, min_confidence)
    return verdict.abstention.code if verdict.abstention else verdict.text


@pytest.mark.parametrize(
    ("question", "estimates", "expected"),
    [
        ("What body region is this?", CT, "chest, abdomen"),
        ("Is this a plain CT of the chest?", CT, "yes"),
        ("Is this the chest or the abdomen?", CT, "chest, abdomen"),
        ("Is this axial or sagittal?", CT, "neither"),
        ("Is this neither CT nor MRI?", RADIOGRAPH, "yes"),
        ("Is this T1?", CT, "no"),
        ("Is this T1 or T2?", CT, "neither"),
        ("Is this an MRI of the liver?", CT, "no"),
        ("Does this show the liver?", CT, ReasonCode.NOT_TRAINED),
        ("What is the MR weighting?", CT, ReasonCode.OTHER_MODALITY),
        ("Is this without contrast?", RADIOGRAPH, ReasonCode.OTHER_MODALITY),
        ("Was gadolinium given?", CT, ReasonCode.PREMISE_NOT_CONFIRMED),
        ("What plane is this MRI in?", CT, ReasonCode.PREMISE_NOT_CONFIRMED),
        ("Is this T2?", FLAIR, ReasonCode.AMBIGUOUS),
        ("Is this coronal?", RADIOGRAPH, ReasonCode.AMBIGUOUS),
    ],
)
def test_evaluate_intent_returns_answer_or_reason(question, estimates, expected):
    assert evaluate(question, estimates) == expected


@given(st.sampled_from(["yes", "no"]), st.floats(0.5, 1))
def test_all_wordings_share_prediction_and_threshold(label, confidence):
    estimates = CT | make_estimates(confidence, iv_contrast=label)
    opposite, option = ("no", "contrast") if label == "yes" else ("yes", "noncontrast")
    expected = {
        "Was IV contrast given?": label,
        "Is this a CECT?": label,
        "Is this not unenhanced?": label,
        "Is this a plain CT?": opposite,
        "With or without contrast?": option,
    }
    if confidence < 0.9:
        expected = dict.fromkeys(expected, ReasonCode.BELOW_THRESHOLD)
    assert {question: evaluate(question, estimates) for question in expected} == expected


def test_unsure_attribute_does_not_deny_improbable_label():
    assert evaluate("Is this an ultrasound?", make_estimates(0.6, modality="ct")) is ReasonCode.BELOW_THRESHOLD


def test_unknown_modality_withholds_modality_specific_attribute():
    estimates = CT | make_estimates(0.6, modality="ct")
    assert evaluate("Was contrast given?", estimates, min_confidence=0) is ReasonCode.PREMISE_NOT_CONFIRMED


def test_organ_list_is_withheld_if_omitted_organ_is_probably_shown():
    estimates = make_estimates(organs="lung heart")
    assert evaluate("What organs are shown?", estimates) == "lung, heart"
    incomplete = {"organs": replace(estimates["organs"], labels=("lung",))}
    assert evaluate("What organs are shown?", incomplete) is ReasonCode.NOT_EXCLUDED


def test_min_confidence_replaces_threshold():
    estimates = {"plane": replace(CT["plane"], confidence=0.7)}
    assert evaluate("Is this coronal?", estimates, min_confidence=0.6) == "yes"
    assert evaluate("Is this coronal?", CT, min_confidence=1) is ReasonCode.BELOW_THRESHOLD
