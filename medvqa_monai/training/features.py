"""Features of a frozen image encoder, cached on disk so that each image is encoded once across runs."""

import hashlib
import io
import os
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm

from medvqa_monai import augmentation
from medvqa_monai.config import Config, ImageConfig
from medvqa_monai.cores import map_on_cores
from medvqa_monai.files import write_atomically
from medvqa_monai.networks import ImageEncoder
from medvqa_monai.transforms import Augment, LoadFrame

_BATCH = 8


def cache_root() -> Path:
    """MEDVQA_CACHE, or medvqa in the user's cache folder."""
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "medvqa"
    return Path(os.environ.get("MEDVQA_CACHE") or default)


def content_hash(path: Path) -> str:
    """Of a file, or of the files of a series folder."""
    digest = hashlib.sha256()
    for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
        if file.is_file():
            digest.update(file.read_bytes())
    return digest.hexdigest()[:32]


class FeatureCache:
    """`identity` must change whenever `encode` does. View 0 of an image is plain; the others are augmented."""

    def __init__(
        self,
        encode: Callable[[torch.Tensor], torch.Tensor],
        identity: str,
        image: ImageConfig,
        augment: Sequence[str] = (),
        device: torch.device | str = "cpu",
    ) -> None:
        self.device = device
        self.encode, self.identity = encode, f"{identity} {image.model_dump_json(exclude={'weights'})}"
        self.hash_of = cache(content_hash)
        self.load, self.augment = LoadFrame(image.size, image.crop), Augment(sorted(augment))

    def folder(self, view: int) -> Path:
        # A release that changes an augmentation must not be given the views of the last one.
        changes = [*self.augment.names, self.hash_of(Path(augmentation.__file__))] if view else ""
        name = f"{self.identity} {view} {changes}"
        return cache_root() / "features" / hashlib.sha256(name.encode()).hexdigest()[:16]

    def features(self, images: Sequence[Path], view: int = 0) -> torch.Tensor:
        """One half-precision row for each image."""
        folder = self.folder(view)
        cache_root().mkdir(mode=0o700, parents=True, exist_ok=True)  # Features of patients' images are private.
        folder.mkdir(parents=True, exist_ok=True)
        files = [folder / f"{self.hash_of(image)}.npy" for image in images]
        missing = [(image, file) for image, file in zip(images, files, strict=True) if not file.exists()]
        with tqdm(total=len(missing), desc=f"Encoding view {view}", unit="image", disable=not missing or None) as bar:
            for start in range(0, len(missing), _BATCH):
                batch = missing[start : start + _BATCH]
                pictures = map_on_cores(self.load, [image for image, _ in batch])
                pixels = torch.stack(
                    [self._view(next(pictures), view, seed=int(file.stem[:7], 16)) for _, file in batch]
                )
                with torch.inference_mode():
                    rows = self.encode(pixels).half().cpu().numpy()
                for (_, file), row in zip(batch, rows, strict=True):
                    np.save(buffer := io.BytesIO(), row)
                    write_atomically(file, buffer.getvalue())
                bar.update(len(batch))
        return torch.from_numpy(np.stack([np.load(file) for file in files]))

    def _view(self, picture: torch.Tensor, view: int, seed: int) -> torch.Tensor:
        pixels = picture.to(self.device)
        # Seeded by the image, so that a view is the same whichever run makes it, and leaves the run's seed alone.
        return self.augment.set_random_state(seed + view)(pixels) if view else pixels


def cache_for(encoder: ImageEncoder, config: Config, device: torch.device) -> FeatureCache:
    def encode(pixels: torch.Tensor) -> torch.Tensor:
        with fast_autocast(device, config.training.amp):
            return encoder(pixels)

    # Weights that are not pretrained come from the seed.
    origin = "" if config.image.pretrained else str(config.training.seed)
    if config.image.weights:
        state = (value.cpu().numpy().tobytes() for value in encoder.state_dict().values())
        origin = hashlib.sha256(b"".join(state)).hexdigest()
    dtype = fast_dtype(device) if config.training.amp else None
    return FeatureCache(encode, f"{dtype} {origin}", config.image, config.training.augment, device)


def fast_autocast(device: torch.device, wanted: bool) -> torch.autocast:
    dtype = fast_dtype(device) if wanted else None
    return torch.autocast(device.type, dtype, enabled=dtype is not None)


def fast_dtype(device: torch.device) -> torch.dtype | None:
    """The half-width type that this device computes natively, if it has one."""
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    return torch.bfloat16 if torch.cpu.get_capabilities().get("avx512_bf16") else None
