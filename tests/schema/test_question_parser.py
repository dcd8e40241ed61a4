import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from medvqa_monai.inference.intent_evaluation import evaluate_intent
from medvqa_monai.questions import BUILT_IN
from medvqa_monai.schema.attributes import ATTRIBUTES
from medvqa_monai.schema.question_parser import MAX_TOKEN_COUNT, parse_question
from tests.builders import make_estimates

INTERPRETATIONS = {
    "What organ is this?": "organs",
    "Could you tell me what type of imaging this is?": "modality",
    "What plane is this MRI in?": "plane, assuming modality = mr",
    "Which MRI sequence is this?": "mr_weighting",
    "Is this a plain CT?": "iv_contrast = no and modality = ct",
    "Is this a chest film?": "body_region includes chest and modality = x-ray",
    "Would you classify this series as angiography?": "modality = angiography",
    "Is this a plain film?": "modality = x-ray",
    "Is this a non-CT image?": "modality != ct",
    "Is this not a CT?": "modality != ct",
    "Is this neither CT nor MRI?": "not (modality = ct or modality = mr)",
    "Is it either CT or MR, yes or no?": "modality = ct or modality = mr",
    "Is this T1 or T2?": "which of: mr_weighting = t1, mr_weighting = t2",
    "With or without contrast?": "which of: iv_contrast = yes, iv_contrast = no",
    "w/o contrast?": "iv_contrast = no",
    "Is this contrast-free?": "iv_contrast = no",
    "Was gadolinium given?": "iv_contrast = yes, assuming modality = mr",
    "Is there no liver in this image?": "organs excludes liver",
    "Is the liver outside the field of view?": "organs excludes liver",
    "Does it show liver and/or kidney?": "organs includes liver or organs includes kidney",
    "Is this an MRI but not diffusion?": "modality = mr and mr_weighting != diffusion",
    "Is this T2 FLAIR?": "mr_weighting = flair",
    "CT abd/pelvis w/ IV contrast?": "modality = ct and body_region includes abdomen and body_region includes pelvis "
    "and iv_contrast = yes",
}
UNPARSED = [
    *("Is this chest x-ray okay?", "Is the heart on the right?", "Is the liver okay?", "Is the liver right?"),
    *("Can the patient have contrast?", "Can the patient have an MRI?", "Did the patient have a CT?"),
    *("Is the previous scan a CT?", "Is this without oral contrast?", "Is this the upper limb?", "Is this T2*?"),
    *("Is the liver enhanced?", "Is the organ enhanced?", "Is there contrast in the liver?", "Is the spleen absent?"),
    *("Is this a native kidney?", "Is this a pelvic kidney?", "Is this the thoracic spine?", "Is this T1 FLAIR?"),
    *("Is this a CT angiogram?", "Is this with and without contrast?", "Are both kidneys visible?", "Check the liver"),
    *("What is the orientation of the heart?", "What is the sequence showing?", "Is there diffusion?"),
    *("Are the kidneys both visible?", "Is the liver all included?", "Is this one kidney?", "Is this the lung volume?"),
    *("What modality should this be?", "What is the correct plane?", "Can contrast be given?"),
    *("Isn't this a CT?", "Is this not CT or MRI?", "Is this CT or chest x-ray?", "Is this a CT? Is it axial?"),
    *("Is this \u2260 CT?", "!CT", "Ist das ein CT?", "Is this the head of the liver?", "", "?", "Is this an image?"),
]
ESTIMATES = make_estimates(
    modality="mr", plane="axial", body_region="abdomen", iv_contrast="yes", mr_weighting="t1", organs="liver"
)
# The answer of each for ESTIMATES.
SINGLE_LABEL_QUESTIONS = {
    **dict.fromkeys(["Is this an MRI", "Is this image axial", "Was IV contrast given", "Is this T1 weighted"], True),
    **dict.fromkeys(["Does this image show the liver", "Is the abdomen included in this scan"], True),
    **dict.fromkeys(["Is this a CT scan", "Are these slices sagittal", "Is this scan unenhanced"], False),
    **dict.fromkeys(["Is the brain visible", "Does the series cover the head", "Is this without contrast"], False),
}
QUALIFIERS = [
    *("left", "upper", "lower", "previous", "prior", "next", "other", "normal", "okay", "abnormal", "enlarged"),
    *("entire", "whole", "partly", "oral", "rectal", "safe", "needed", "allowed", "always", "never", "only"),
    *("barely", "good", "fatty", "functional", "dynamic", "3D", "*", "right"),
]
FOREIGN_WORDS = ["nicht", "kein", "ohne", "pas", "sin", "\u043d\u0435", "\u4e0d", "\u00ac", "\u2260"]


@pytest.mark.parametrize(("question", "expected"), INTERPRETATIONS.items())
def test_parse_question_returns_interpretation(question, expected):
    assert parse_question(question).describe() == expected


@pytest.mark.parametrize("question", UNPARSED)
def test_parse_question_rejects_question_with_other_meaning(question):
    assert parse_question(question) is None


@pytest.mark.parametrize("question", BUILT_IN.values(), ids=BUILT_IN)
def test_parse_question_reads_built_in_text_as_built_in_question(question):
    assert parse_question(question.text) == question.intent


@pytest.mark.parametrize("attribute_id", ["modality", "plane", "body_region", "mr_weighting", "organs"])
def test_parse_question_knows_every_synonym(attribute_id):
    for label in (label for label in ATTRIBUTES[attribute_id].labels if label.name != "other"):
        for phrase in filter(None, [label.name, *label.synonyms.split(", ")]):
            query = parse_question(f"Is this {phrase}?").query
            assert (query.attribute_id, query.label) == (attribute_id, label.name)


def test_parse_question_rejects_question_past_token_limit():
    assert parse_question(f"Is this a CT{' scan' * (MAX_TOKEN_COUNT - 4)}?") is not None
    assert parse_question(f"Is this a CT{' scan' * (MAX_TOKEN_COUNT - 3)}?") is None


def insert_word(question, word, position):
    words = question.split()
    words.insert(position % (len(words) + 1), word)
    return " ".join(words) + "?"


@pytest.mark.parametrize(("question", "expected"), SINGLE_LABEL_QUESTIONS.items())
def test_property_test_questions_are_answered_before_insertion(question, expected):
    verdict = evaluate_intent(parse_question(question), ESTIMATES)
    assert (verdict.text, verdict.abstention) == ("yes" if expected else "no", None)


@settings(max_examples=1000)
@given(
    st.sampled_from([*SINGLE_LABEL_QUESTIONS, *(question.rstrip("?") for question in INTERPRETATIONS)]),
    st.sampled_from(QUALIFIERS + FOREIGN_WORDS) | st.text("\u00e4\u00f1qxz\u0436\u56fe", min_size=2),
    st.integers(0, 12),
)
def test_parse_question_rejects_inserted_qualifier_or_foreign_word(question, word, position):
    assert parse_question(insert_word(question, word, position)) is None


@settings(max_examples=600)
@given(
    st.sampled_from(list(SINGLE_LABEL_QUESTIONS.items())),
    st.sampled_from(["not", "no", "non", "without", "never", "neither", "other than", "except"]),
    st.integers(0, 8),
)
def test_inserted_negation_inverts_answer_or_is_rejected(case, negation, position):
    question, expected = case
    intent = parse_question(insert_word(question, negation, position))
    if intent is not None:
        assert evaluate_intent(intent, ESTIMATES).text == ("no" if expected else "yes")
