"""`medvqa train` for a config with `attributes`: encode, cross-validate, calibrate, and train on all samples."""

import io
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from hashlib import sha256
from itertools import batched, chain
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import save
from tqdm import tqdm

from medvqa_monai.config import Config
from medvqa_monai.cores import map_on_cores
from medvqa_monai.datasets.example import Example
from medvqa_monai.datasets.scanner import ScannerRecord, read_scanner_records
from medvqa_monai.datasets.splits import Fold
from medvqa_monai.errors import MedVQAError
from medvqa_monai.files import write_atomically
from medvqa_monai.inference.aggregation import aggregate_frames, calibrate_estimate, get_stratum
from medvqa_monai.inference.model import Model
from medvqa_monai.model_folder import AttributeEntry
from medvqa_monai.schema.attributes import ATTRIBUTES, MODALITY, AttributeSpec
from medvqa_monai.schema.estimates import AttributeEstimate
from medvqa_monai.training.attributes.calibration import HeldOutCase, calibrate_strata
from medvqa_monai.training.attributes.cross_validation import SCHEMES, Scheme, predict_held_out
from medvqa_monai.training.attributes.features import EncodedSample, SampleEncoder
from medvqa_monai.training.attributes.published import iter_published_samples
from medvqa_monai.training.attributes.reformats import iter_reformat_samples
from medvqa_monai.training.attributes.run_directory import (
    CENTROIDS_FILENAME,
    AttributeRun,
    get_weights_path,
    list_network_specs,
    load_base_model,
    write_attribute_run,
)
from medvqa_monai.training.attributes.samples import SeriesSample
from medvqa_monai.training.attributes.scanner import build_scanner_sample, render_all_frames
from medvqa_monai.training.attributes.scoring import (
    is_estimate_correct,
    score_estimate,
    score_presence,
    summarize_outcomes,
)
from medvqa_monai.training.attributes.trainer import NetworkSpec, train_network
from medvqa_monai.training.centroids import drop_blank_centroids, fit_centroids
from medvqa_monai.training.folds import make_folds
from medvqa_monai.training.run_folder import initialize_run_directory

_SAMPLES_IN_MEMORY, _CENTROID_COUNT = 32, 384


def train_attributes(config: Config, root: Path, run_directory: Path, device: torch.device) -> dict[str, Any]:
    """Train the attributes of `config`, and return their cross-validated scores. A finished network is not repeated."""
    settings = config.attributes
    assert settings is not None
    model = load_base_model(settings.base_model, device.type)
    if MODALITY.id not in (*settings.ids, *model.estimator.entries):
        raise MedVQAError("attributes.ids must include modality, because the base model lacks it")
    published = make_folds(config, root)[0] if settings.use_published_sets else Fold([], [], [])
    samples = encode_samples(config, root, model, published.train)
    digest = sha256(model.manifest.version.encode())
    for encoded in samples:
        digest.update(
            encoded.features[0, 0].tobytes() + b"".join(map(np.ndarray.tobytes, encoded.sample.targets.values()))
        )
    initialize_run_directory(run_directory, config, digest.hexdigest())
    # The estimates so far give the stratum of the next attribute. Those that are not trained come from the base model.
    is_partial = not set(model.estimator.entries) <= set(settings.ids)
    estimates = {
        scheme: [model.estimator.estimate(encoded.served) if is_partial else {} for encoded in samples]
        for scheme in SCHEMES
    }
    entries = {}
    scores: dict[str, Any] = {}
    network_specs = list_network_specs(model, settings)
    for spec in tqdm([ATTRIBUTES[name] for name in ATTRIBUTES if name in settings.ids], "Training", disable=None):
        entry = AttributeEntry(labels=list(spec.label_names), listing_probability=settings.listing_probability)
        cases: list[HeldOutCase] = []
        for network_spec in (network_spec for network_spec in network_specs if network_spec.attribute is spec):
            if all(network_spec.get_features(encoded) is None for encoded in samples):
                continue
            entry = entry.model_copy(update={"has_hounsfield_network": network_spec.is_hounsfield})
            predictions = _train_and_predict(network_spec, samples, config, run_directory, device)
            for scheme in SCHEMES:
                cases += _build_cases(network_spec, entry, samples, scheme, predictions, estimates[scheme])
        entries[spec.id] = entry.model_copy(update={"calibration": calibrate_strata(spec, cases, settings)})
        scores |= _score_cases(spec, entries[spec.id], cases)
    if columns := model.manifest.familiarity:
        vectors = [
            encoded.features[0, encoded.foreground_fractions > 0, columns.start : columns.stop] for encoded in samples
        ]
        centroids = fit_centroids(np.concatenate(vectors, dtype=np.float32), _CENTROID_COUNT)
        np.save(run_directory / CENTROIDS_FILENAME, drop_blank_centroids(centroids, model))
    base_directory = settings.base_model if settings.base_model == "default" else str(model.folder.resolve())
    write_attribute_run(
        run_directory,
        AttributeRun(config, base_directory, model.manifest.version, entries, scores, published.validation),
    )
    return {"attributes": scores}


def encode_samples(config: Config, root: Path, model: Model, examples: Sequence[Example]) -> list[EncodedSample]:
    """Encode the scanner series outside the test split, their reformats, and the published training images."""
    assert config.attributes is not None
    settings = config.attributes
    encoder = SampleEncoder(model, config.training.augment)
    records = [record for record in read_scanner_records(root / settings.scanner_set) if not record.is_test]

    def iter_with_view_counts() -> Iterator[tuple[SeriesSample, int]]:
        series_counts: Counter[tuple[str, str]] = Counter()
        for sample in chain(_iter_scanner_samples(records), iter_published_samples(examples)):
            series_counts[sample.origin, sample.collection] += 1
            is_augmented = series_counts[sample.origin, sample.collection] <= settings.max_augmented_series
            yield sample, config.training.views if is_augmented else 1

    batches = batched(iter_with_view_counts(), _SAMPLES_IN_MEMORY)
    encoded = (item for batch in batches for item in map_on_cores(lambda pair: encoder.encode(*pair), batch))
    return [item for item in tqdm(encoded, "Encoding", unit="series", disable=None) if item.served_indices]


def _iter_scanner_samples(records: Sequence[ScannerRecord]) -> Iterator[SeriesSample]:
    for record in records:
        rendered = render_all_frames(record)
        sample = build_scanner_sample(record, rendered)
        yield sample
        yield from iter_reformat_samples(sample, rendered)


def _train_and_predict(
    spec: NetworkSpec, samples: Sequence[EncodedSample], config: Config, run_directory: Path, device: torch.device
) -> dict[str, np.ndarray]:
    """Store the network that is trained on all samples. Return held-out probabilities by "scheme-index"."""
    assert config.attributes is not None
    weights_path = get_weights_path(run_directory, spec)
    predictions_path = weights_path.with_suffix(".npz")
    if not predictions_path.exists():
        train = partial(train_network, spec, config=config.attributes, training=config.training, device=device)
        predictions: dict[str, Any] = {
            f"{scheme}-{index}": probabilities
            for scheme in SCHEMES
            for index, probabilities in predict_held_out(spec, samples, scheme, config.attributes.folds, train).items()
        }
        write_atomically(weights_path, save(train(samples).state_dict()))
        np.savez(buffer := io.BytesIO(), **predictions)
        write_atomically(predictions_path, buffer.getvalue())
    with np.load(predictions_path) as stored:
        return dict(stored)


def _build_cases(
    network_spec: NetworkSpec,
    entry: AttributeEntry,
    samples: Sequence[EncodedSample],
    scheme: Scheme,
    predictions: dict[str, np.ndarray],
    estimates: Sequence[dict[str, AttributeEstimate]],
) -> Iterator[HeldOutCase]:
    """Aggregate the held-out probabilities as serving does, and record each estimate in `estimates`."""
    spec = network_spec.attribute
    for index, encoded in enumerate(samples):
        if (probabilities := predictions.get(f"{scheme}-{index}")) is None:
            continue
        estimate = aggregate_frames(spec, entry, probabilities, encoded.served)
        estimates[index][spec.id] = estimate
        is_correct = is_estimate_correct(spec, encoded.sample, estimate)
        # Both schemes split the published images alike, so each image counts once.
        if is_correct is not None and (scheme == "patient" or encoded.sample.origin != "published"):
            stratum = get_stratum(spec, estimates[index], is_hounsfield=network_spec.is_hounsfield)
            is_served = network_spec.is_hounsfield or not spec.uses_hounsfield or encoded.hounsfield_features is None
            yield HeldOutCase(encoded.sample, encoded.served, estimate, stratum, is_correct, scheme, is_served)


def _score_cases(spec: AttributeSpec, entry: AttributeEntry, cases: Sequence[HeldOutCase]) -> dict[str, Any]:
    """Return the scores on the scanner series, for each scheme."""
    outcomes = defaultdict(list)
    for case in cases:
        if case.sample.origin != "scanner" or not case.is_served:
            continue
        estimate = calibrate_estimate(case.estimate, entry.get_calibration(case.stratum), case.encoded)
        modality = f" ({case.stratum.partition('/')[0]})" if len(spec.modalities) > 1 else ""
        outcomes[f"{spec.id}{modality}, by {case.scheme}"].append(score_estimate(spec, case.sample, estimate))
        if spec.is_multi_label:
            outcomes[f"{spec.id}, yes or no, by {case.scheme}"] += score_presence(spec, case.sample, estimate)
    return {
        name: summarize_outcomes([outcome for outcome in group if outcome]) for name, group in sorted(outcomes.items())
    }
