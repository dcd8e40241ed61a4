"""Where a batch gets its images, by number: cached features for a frozen encoder, pictures for one that learns."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from medvqa_monai.config import ImageConfig
from medvqa_monai.cores import map_on_cores
from medvqa_monai.transforms import Augment, LoadFrame


class CachedViews:
    """Features, each time of a view chosen at random. The first view is plain."""

    def __init__(self, views: Sequence[Tensor]) -> None:
        self.views = torch.stack(list(views))

    def __call__(self, numbers: Tensor) -> Tensor:
        return self.views[torch.randint(len(self.views), numbers.shape), numbers]

    def plain(self, numbers: Tensor) -> Tensor:
        return self.views[0, numbers]


class Pictures:
    """Decoded once into a nameless temporary file, so that they need not fit in memory, and augmented on the device."""

    def __init__(self, paths: Sequence[Path], image: ImageConfig, augment: Sequence[str], device: torch.device) -> None:
        self.augment, self.device = Augment(augment), device
        with tempfile.TemporaryFile() as file:
            load = LoadFrame(image.size, image.crop)
            rows = map_on_cores(lambda path: (255 * load(path)).round().byte().numpy().tobytes(), paths)
            file.writelines(tqdm(rows, "Loading", len(paths), leave=False, unit="image", disable=None))
            file.flush()
            self.stored = np.memmap(file, np.uint8, "r", shape=(len(paths), 3, image.size, image.size))

    def __call__(self, numbers: Tensor) -> Tensor:
        pictures = self.plain(numbers)
        return self.augment.set_random_state(int(torch.randint(2**31, ())))(pictures)

    def plain(self, numbers: Tensor) -> Tensor:
        return torch.from_numpy(self.stored[numbers.numpy()]).to(self.device) / 255
