"""The digest by which the spool recognizes records that were made with the current model and questions."""

import hashlib
from collections.abc import Sequence

from medvqa_monai.questions import Question

# The text that is hashed is part of spool format 1. It must not change with the `Question` class.
_BUILT_IN_FIELDS = {
    "modality": "answers=('ct', 'mr', 'x-ray', 'mammography', 'ultrasound', 'angiography', 'nuclear'), modalities=(), "
    "reading=Reading(kind='modality', concepts=())",
    "plane": "answers=('axial', 'coronal', 'sagittal', 'frontal', 'lateral', 'oblique'), modalities=(), "
    "reading=Reading(kind='plane', concepts=())",
    "body_region": "answers=('head', 'neck', 'chest', 'breast', 'abdomen', 'pelvis', 'spine', 'extremity'), "
    "modalities=(), reading=Reading(kind='region', concepts=())",
    "iv_contrast": "answers=('yes', 'no'), modalities=('ct', 'mr'), "
    "reading=Reading(kind='contrast, yes or no', concepts=('contrast',))",
    "mr_weighting": "answers=('t1', 't2', 'flair', 'diffusion'), modalities=('mr',), "
    "reading=Reading(kind='weighting', concepts=())",
}
_DEFAULT_FIELDS = "answers=(), modalities=(), reading=None"


def compute_settings_digest(model_version: str, questions: Sequence[Question]) -> str:
    text = f"({model_version!r}, [{', '.join(map(_serialize_question, questions))}])"
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _serialize_question(question: Question) -> str:
    fields = _BUILT_IN_FIELDS.get(question.id, _DEFAULT_FIELDS) if question.is_built_in else _DEFAULT_FIELDS
    return (
        f"Question(id={question.id!r}, text={question.text!r}, {fields}, "
        f"when={dict(question.when)!r}, min_confidence={question.min_confidence!r})"
    )
