"""The attributes of a series, from a model's attribute networks or from its fusion network."""

from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np

from medvqa_monai.inference.abstention import IMAGE_TYPE_NOT_VALIDATED, NOT_PRECISE, check_threshold
from medvqa_monai.inference.aggregation import aggregate_frames, calibrate_estimate, get_stratum, merge_tiles
from medvqa_monai.inference.answerer import Answerer, load_array
from medvqa_monai.inference.corrections import apply_correction
from medvqa_monai.inference.encoded_series import EncodedSeries
from medvqa_monai.inference.graphs import open_graph
from medvqa_monai.model_folder import ADAPTER, ANY_STRATUM, AttributeEntry, Manifest, get_attribute_network_path
from medvqa_monai.schema.attributes import ATTRIBUTES, MODALITY, AttributeSpec
from medvqa_monai.schema.estimates import Abstention, AttributeEstimate
from medvqa_monai.schema.intents import QuestionIntent


class AttributeEstimator:
    def __init__(self, model_directory: Path, manifest: Manifest, get_answerer: Callable[[], Answerer]) -> None:
        self.entries = {name: manifest.attributes[name] for name in ATTRIBUTES if name in manifest.attributes}
        self._get_answerer = get_answerer
        self._sessions = {
            (name, is_hounsfield): open_graph(
                get_attribute_network_path(model_directory, name, is_hounsfield), threads=1
            )
            for name, entry in self.entries.items()
            for is_hounsfield in entry.network_variants
        }
        has_corrections = any(entry.correction_columns for entry in self.entries.values())
        self.correction_weights = load_array(model_directory / ADAPTER) if has_corrections else np.zeros((1, 0))

    def estimate(self, encoded: EncodedSeries) -> dict[str, AttributeEstimate]:
        """Return the calibrated estimate of each attribute that the model has."""
        estimates: dict[str, AttributeEstimate] = {}
        for attribute_id, entry in self.entries.items():
            spec = ATTRIBUTES[attribute_id]
            probabilities, features, stratum = self.score_frames(spec, encoded, estimates)
            if (column := entry.correction_columns.get(stratum)) is not None:
                weights = self.correction_weights[:, column : column + probabilities[0].size]
                probabilities = apply_correction(probabilities, features, weights)
            estimate = aggregate_frames(spec, entry, probabilities, encoded)
            estimates[attribute_id] = calibrate_estimate(estimate, entry.get_calibration(stratum), encoded)
        return estimates

    def check_intent(self, intent: QuestionIntent, min_confidence: float | None) -> Abstention | None:
        """Return an abstention if an attribute of `intent` has no threshold for any series that meets its premises."""
        modalities = {premise.label for premise in intent.premises if premise.attribute_id == MODALITY.id}
        for attribute_id in intent.attribute_ids:
            thresholds = [
                calibration.threshold
                for stratum, calibration in self.entries[attribute_id].calibration.items()
                if not modalities or stratum.partition("/")[0] in (*modalities, ANY_STRATUM)
            ]
            if not thresholds:
                return IMAGE_TYPE_NOT_VALIDATED
            if all(check_threshold(1, threshold, min_confidence) for threshold in thresholds):
                return NOT_PRECISE
        return None

    def append_correction(self, weights: np.ndarray) -> int:
        """Append the weights of a fine-tuned head to `correction_weights`, and return their first column."""
        column = self.correction_weights.shape[1]
        self.correction_weights = np.concatenate([self.correction_weights, weights], 1) if column else weights
        return column

    def score_frames(
        self, spec: AttributeSpec, encoded: EncodedSeries, estimates: Mapping[str, AttributeEstimate]
    ) -> tuple[np.ndarray, np.ndarray, str]:
        """Score the frames, without any fine-tuned correction.

        Args:
            spec: The attribute.
            encoded: The series.
            estimates: Those of the attributes that precede `spec`, which determine the stratum.

        Returns:
            The probabilities, [frames, groups, classes]; the image features that they come from; and the stratum.
        """
        entry = self.entries[spec.id]
        is_hounsfield = entry.has_hounsfield_network and encoded.hounsfield_features is not None
        features = encoded.hounsfield_features if is_hounsfield else encoded.features
        assert features is not None
        if entry.questions:
            probabilities = self._ask_fusion_network(spec, entry, features)
        else:
            session = self._sessions[spec.id, is_hounsfield]
            (probabilities,) = session.run(None, {"features": features})
            for row, tile_features in encoded.tile_features.items() if spec.is_multi_label else ():
                probabilities[row] = merge_tiles(probabilities[row], session.run(None, {"features": tile_features})[0])
        stratum = get_stratum(spec, estimates, is_hounsfield=is_hounsfield)
        return probabilities, features[:, : encoded.features.shape[1]], stratum

    def _ask_fusion_network(self, spec: AttributeSpec, entry: AttributeEntry, features: np.ndarray) -> np.ndarray:
        scores = self._get_answerer().score(features, entry.questions)
        if len(scores) == 1:
            probabilities = scores[0].select_labels(entry.labels)
        else:
            probabilities = np.concatenate([score.select_labels(["yes"]) for score in scores], 1)
        if not spec.is_multi_label:
            return probabilities[:, np.newaxis]
        return np.stack([1 - probabilities, np.zeros_like(probabilities), probabilities], -1)
