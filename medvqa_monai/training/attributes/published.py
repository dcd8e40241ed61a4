"""Samples from the published VQA sets: single images, labelled by their questions and by model labels."""

from collections.abc import Iterator, Sequence

import numpy as np

from medvqa_monai.datasets.example import Example
from medvqa_monai.facts.derive import ImageFacts, derive_facts
from medvqa_monai.facts.published import read_wordings
from medvqa_monai.facts.schema import CONCEPTS
from medvqa_monai.pictures import load_frames
from medvqa_monai.schema.attributes import (
    ATTRIBUTES,
    BODY_REGION,
    IV_CONTRAST,
    MODALITY,
    MR_WEIGHTING,
    PLANE,
    AttributeSpec,
)
from medvqa_monai.training.attributes.samples import SeriesSample
from medvqa_monai.training.attributes.targets import build_label_target, build_visibility_target


def iter_published_samples(examples: Sequence[Example]) -> Iterator[SeriesSample]:
    sources = {example.image: example for example in examples}
    for path, facts in derive_facts(examples, read_wordings(examples)).items():
        frames = load_frames(path, 1)
        targets = {spec.id: _build_target(spec, facts)[np.newaxis] for spec in ATTRIBUTES.values()}
        # The sets have no collections. These groups give rare types of image more weight in training.
        group = " ".join(name for name in (*MODALITY.label_names, *BODY_REGION.label_names) if facts.holds(name))
        yield SeriesSample(str(path), sources[path].split_key, group, "published", frames, [0], targets, {})


def _build_target(spec: AttributeSpec, facts: ImageFacts) -> np.ndarray:
    if spec.is_multi_label:
        return build_visibility_target(
            spec,
            regions=[name for name in BODY_REGION.label_names if facts.holds(name)],
            shown=[name for name in spec.label_names if facts.holds(name)],
            unknown=[name for name in spec.label_names if facts.holds(name) is None],
            is_axial_ct=bool(facts.holds("ct") and facts.holds("axial")),
        )
    if spec.modalities and not any(map(facts.holds, spec.modalities)):
        return build_label_target(spec, ())
    if spec is IV_CONTRAST:
        return build_label_target(spec, {True: ["yes"], False: ["no"], None: []}[facts.holds("contrast")])
    if spec not in (MODALITY, PLANE, MR_WEIGHTING):
        return build_label_target(spec, ())
    named = [name for name in spec.label_names if name in CONCEPTS]
    allowed = [name for name in named if facts.holds(name) is not False]
    if spec is MR_WEIGHTING and facts.possible("technique") - {c for name in named for c in CONCEPTS[name].classes}:
        allowed.append("other")
    return build_label_target(spec, allowed)
