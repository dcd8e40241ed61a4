"""Features of the samples, from the encoder that serves them, cached on disk by pixel content."""

import hashlib
import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from medvqa_monai import augmentation, preprocessing
from medvqa_monai.files import write_atomically
from medvqa_monai.inference.encoded_series import EncodedSeries, measure_foreground
from medvqa_monai.inference.model import Model
from medvqa_monai.io import hounsfield
from medvqa_monai.model_folder import ENCODER
from medvqa_monai.schema.attributes import ATTRIBUTES, MODALITY
from medvqa_monai.training.attributes import views
from medvqa_monai.training.attributes.samples import SeriesSample
from medvqa_monai.training.features import cache_root, content_hash

_BATCH_SIZE = 32


@dataclass(frozen=True)
class EncodedSample:
    """A sample with its features. Its frames keep their geometry and lose their pixels.

    Attributes:
        features: [views, frames, feature_dim].
        hounsfield_features: [views, frames, feature_dim + HISTOGRAM_DIM], for a labelled CT series in HU.
        foreground_fractions: The fraction of each frame that is not black; 0 for a blank frame.
    """

    sample: SeriesSample
    features: np.ndarray
    hounsfield_features: np.ndarray | None
    foreground_fractions: np.ndarray

    @cached_property
    def served_indices(self) -> list[int]:
        """The frames from which serving answers: those that it samples, unless they are blank."""
        return [index for index in self.sample.served_indices if self.foreground_fractions[index] > 0]

    @cached_property
    def served(self) -> EncodedSeries:
        indices = self.served_indices
        frames = [self.sample.frames[index] for index in indices]
        return EncodedSeries(frames, self.foreground_fractions[indices], self.features[0, indices].astype(np.float32))


class SampleEncoder:
    def __init__(self, model: Model, augmentations: Sequence[str]) -> None:
        self.model, self.augmentations = model, sorted(augmentations)
        self.preprocessing = model.manifest.preprocessing
        # A change to the code that renders a view invalidates the cache.
        sources = [Path(str(module.__file__)) for module in (augmentation, preprocessing, hounsfield, views)]
        digests = [content_hash(path) for path in (model.folder / ENCODER, *sources)]
        identity = " ".join([*digests, model.device, self.preprocessing.model_dump_json(), *self.augmentations])
        cache_root().mkdir(mode=0o700, parents=True, exist_ok=True)
        self.directory = cache_root() / "series" / hashlib.sha256(identity.encode()).hexdigest()[:16]
        self.directory.mkdir(parents=True, exist_ok=True)

    def encode(self, sample: SeriesSample, view_count: int) -> EncodedSample:
        frames = sample.frames
        digest = hashlib.sha256()
        for frame in frames:
            digest.update(frame.attribute_image.tobytes())
            digest.update(b"" if frame.hounsfield is None else frame.hounsfield.tobytes())
        modality_target = sample.targets[MODALITY.id][0, 0]
        is_nuclear = modality_target.sum() == 1 and modality_target[MODALITY.label_names.index("nuclear")]
        slices = [frame.hounsfield for frame in frames if frame.hounsfield is not None]

        def encode_display(batch: slice, rng: np.random.RandomState | None) -> np.ndarray:
            arguments = (frames[batch], self.preprocessing, self.augmentations, rng)
            return self.model.encoder(views.render_display_views(*arguments, is_nuclear=is_nuclear))

        def encode_hounsfield(batch: slice, rng: np.random.RandomState | None) -> np.ndarray:
            pixels, histograms = views.render_hounsfield_views(slices[batch], self.preprocessing, rng)
            return np.concatenate([self.model.encoder(pixels), histograms], 1)

        key = digest.hexdigest()[:32]
        features = self._load_views(f"{key}-display", sample, view_count, encode_display)
        is_labelled = any(spec.uses_hounsfield and not sample.targets[spec.id].all() for spec in ATTRIBUTES.values())
        hounsfield_features = None
        if is_labelled and len(slices) == len(frames):
            hounsfield_features = self._load_views(f"{key}-hounsfield", sample, view_count, encode_hounsfield)
        fractions = np.array([measure_foreground(frame.attribute_image) for frame in frames])
        stripped = [frame.drop_pixels() for frame in frames]
        return EncodedSample(replace(sample, frames=stripped), features, hounsfield_features, fractions)

    def _load_views(
        self,
        key: str,
        sample: SeriesSample,
        view_count: int,
        encode: Callable[[slice, np.random.RandomState | None], np.ndarray],
    ) -> np.ndarray:
        arrays = []
        for view in range(view_count):
            path = self.directory / f"{key}-{view}.npy"
            if not path.exists():
                rng = np.random.RandomState(int(key[:7], 16) + view) if view else None
                starts = range(0, len(sample.frames), _BATCH_SIZE)
                features = np.concatenate([encode(slice(start, start + _BATCH_SIZE), rng) for start in starts])
                np.save(buffer := io.BytesIO(), features.astype(np.float16))
                write_atomically(path, buffer.getvalue())
            arrays.append(np.load(path))
        return np.stack(arrays)
