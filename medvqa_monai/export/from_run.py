"""`medvqa export`: a training run becomes a model folder, calibrated on its validation questions."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import torch

from medvqa_monai.datasets.catalog import READERS
from medvqa_monai.datasets.example import Example
from medvqa_monai.errors import MedVQAError
from medvqa_monai.evaluation.answers import encode_images, score_model
from medvqa_monai.export.folder import new_folder
from medvqa_monai.export.graphs import write_answerer, write_encoder
from medvqa_monai.export.question_validation import collect_outcomes, validate_questions
from medvqa_monai.facts.derive import derived_questions
from medvqa_monai.facts.schema import CONCEPTS, KINDS
from medvqa_monai.inference.encoded_series import EncodedSeries, compute_centroid_similarity
from medvqa_monai.inference.model import Model
from medvqa_monai.model_folder import (
    ANSWERER,
    ENCODER,
    FAMILIAR,
    Familiarity,
    Manifest,
    build_fusion_attributes,
    write_manifest,
)
from medvqa_monai.networks import ImageEncoder
from medvqa_monai.networks.fact_head import FactHead
from medvqa_monai.schema.attributes import IV_CONTRAST
from medvqa_monai.training.calibration import calibrate
from medvqa_monai.training.centroids import fit_centroids
from medvqa_monai.training.features import cache_for
from medvqa_monai.training.run_folder import Trained, load_trained

_CLUSTERS, _STRANGE_SHARE, _MOST_ENCODED = 256, 0.01, 4096


def export(run: Path, output: Path) -> Manifest:
    trained, net = load_trained(run)
    if missing := next((each.image for each in trained.validation if not each.image.exists()), None):
        raise MedVQAError(f"export calibrates on the run's validation images, and {missing} is missing")
    config, has_facts = trained.config, isinstance(net.head, FactHead)
    manifest = Manifest(
        name=config.name,
        preprocessing=config.image.preprocessing,
        image=config.image.encoder,
        kinds=list(KINDS) if has_facts else [],
        concepts=list(CONCEPTS) if has_facts else [],
        wordings={} if has_facts else trained.wordings,
        labels=net.head.labels,
        words=trained.words,
    )
    with new_folder(output) as folder:
        write_encoder(net.image_encoder, config.image.size, folder / ENCODER, int8=config.int8)
        write_answerer(net, folder / ANSWERER, half=config.int8)
        write_manifest(folder, manifest)
        model = Model(folder, "cpu")
        encoded = dict(encode_images(model, [example.image for example in trained.validation]))
        examples = trained.validation + (derived_questions(trained.validation) if has_facts else [])
        manifest = _calibrate(model, encoded, examples)
        columns = _learn_familiarity(model, trained, net.image_encoder, list(encoded.values()))
        manifest = write_manifest(folder, manifest.model_copy(update={"familiarity": columns}))
        _, scores = score_model(Model(folder, "cpu"), encoded, trained.validation)
        return write_manifest(folder, manifest.model_copy(update={"scores": {"validation": scores}}))


def _calibrate(model: Model, encoded: Mapping[Path, EncodedSeries], examples: Sequence[Example]) -> Manifest:
    """Return the manifest with a calibration for each kind of question, and for each question that may be stated."""
    by_kind, by_question = collect_outcomes(model, encoded, examples)
    calibrations = {
        kind: calibrate([item[0] for item in outcomes], [item[1] for item in outcomes])
        for kind, outcomes in sorted(by_kind.items())
    }
    changes = {"calibration": calibrations, "validated_questions": validate_questions(by_question)}
    manifest = model.manifest.model_copy(update=changes)
    attributes = build_fusion_attributes(manifest)
    if IV_CONTRAST.id in attributes and any(example.source in READERS for example in examples):
        # The published images have arbitrary windows, and a calibration on them does not hold for scanner series.
        attributes[IV_CONTRAST.id] = attributes[IV_CONTRAST.id].model_copy(update={"calibration": {}})
    return manifest.model_copy(update={"attributes": attributes})


def _learn_familiarity(
    model: Model, trained: Trained, encoder: ImageEncoder, held: Sequence[EncodedSeries]
) -> Familiarity:
    """Clusters of the training images, and a likeness to them that nearly all validation images reach."""
    images = [image for image in trained.train_images if image.exists()]
    if encoder.frozen:
        features = cache_for(encoder, trained.config, torch.device("cpu")).features(images).float().numpy()
    else:
        sample = images[:: 1 + len(images) // _MOST_ENCODED]
        features = np.stack([each.features[0] for _, each in encode_images(model, sample)])
    # Of a transformer, the last class token: the earlier blocks see only texture.
    start = encoder.summary_width - 2 * encoder.region_width if encoder.blocks else 0
    part = Familiarity(start=start, stop=start + encoder.region_width if encoder.blocks else encoder.summary_width)
    centroids = fit_centroids(features[:, part.start : part.stop], _CLUSTERS)
    np.save(model.folder / FAMILIAR, centroids)
    likeness = compute_centroid_similarity(
        np.concatenate([each.features for each in held]), centroids.astype(np.float32), part
    )
    return part.model_copy(update={"threshold": round(float(np.quantile(likeness, _STRANGE_SHARE)), 4)})
