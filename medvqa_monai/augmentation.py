"""Random changes to a batch of pictures, [batch, 3, size, size] from 0 to 1, on whichever device holds it.

MONAI's own random transforms take one image a call, which is too slow to keep a GPU fed.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from medvqa_monai.errors import MedVQAError

# The chance that each change is made to a picture, in the order in which they are made.
CHANCES = {
    "unlabel": 0.6,
    "strip": 0.15,
    "shift": 0.9,
    "rotation": 0.9,
    "zoom": 0.8,
    "close-up": 0.2,
    "distortion": 0.3,
    "contrast": 0.7,
    "window": 0.6,
    "level": 0.4,
    "blur": 0.25,
    "coarse": 0.15,
    "noise": 0.25,
    "cover": 0.3,
}


def check_names(names: Sequence[str]) -> None:
    if unknown := [name for name in names if name not in CHANCES]:
        raise MedVQAError(f"unknown augmentation {unknown[0]!r}: choose from {', '.join(CHANCES)}")


def augment(pictures: Tensor, names: Sequence[str], random: np.random.RandomState) -> Tensor:
    """Nothing mirrors: answers tell left from right."""
    count = len(pictures)

    def amount(name: str, low: float, high: float, each: int = 1) -> Tensor:
        """[batch, each, 1, 1]; zero for the pictures that this change passes over."""
        chosen = random.rand(count, 1) < CHANCES[name] * (name in names)
        return pictures.new_tensor(chosen * random.uniform(low, high, (count, each)))[..., None, None]

    if "unlabel" in names:
        pictures = pictures.lerp(_without_lettering(pictures), amount("unlabel", 1, 1))
    if "strip" in names:
        pictures = _strip_outer_layer(pictures, amount("strip", 0.04, 0.09))
    if {"shift", "rotation", "zoom", "close-up", "distortion"} & set(names):
        scale = (1 + amount("zoom", -0.15, 0.2)) * (1 + (nearer := amount("close-up", 0.2, 0.7)))
        shift = amount("shift", -0.12, 0.12, 2) + nearer * pictures.new_tensor(
            random.uniform(-0.4, 0.4, (count, 2, 1, 1))
        )
        bends = amount("distortion", -0.05, 0.05, 2 * 5 * 5).view(count, 2, 5, 5)
        pictures = _warp(pictures, amount("rotation", -0.15, 0.15), scale, shift, bends)
    pictures = (pictures ** amount("contrast", -0.4, 0.4).exp() * (1 + amount("window", -0.3, 0.3))).clamp(0, 1)
    if "level" in names:
        # Either the darkest tissue turns black or, in a wide window, all of it pales. The surround stays black.
        black = amount("level", -0.25, 0.25)
        pictures = ((pictures - black * (8 * pictures).clamp(max=1)) / (1 - black)).clamp(0, 1)
    if "blur" in names:
        pictures = _blur(pictures, amount("blur", 0.3, 1.2))
    if "coarse" in names:
        small = functional.interpolate(pictures, scale_factor=random.uniform(0.3, 0.55), mode="area")
        coarse = functional.interpolate(small, pictures.shape[2:], mode="bicubic")
        pictures = pictures.lerp(coarse, amount("coarse", 1, 1))
    if "noise" in names:
        generator = torch.Generator(pictures.device).manual_seed(random.randint(2**31))
        noise = torch.empty_like(pictures[:, :1]).normal_(generator=generator)
        # The same in every channel, and none in the black surround, as on a scanner.
        pictures = pictures + amount("noise", 0.01, 0.04) * noise * (pictures > 0.02)
    if "cover" in names:
        pictures = _cover(pictures, pictures.new_tensor(random.rand(count, 2, 1, 1)), amount("cover", 0.05, 0.2, 2))
    return pictures.clamp(0, 1)


def _warp(pictures: Tensor, angle: Tensor, scale: Tensor, shift: Tensor, bends: Tensor) -> Tensor:
    cos, sin = angle.cos() / scale, angle.sin() / scale
    affine = torch.cat([cos, -sin, shift[:, :1], sin, cos, shift[:, 1:]], 1).view(-1, 2, 3)
    grid = functional.affine_grid(affine, list(pictures.shape), align_corners=False)
    grid += functional.interpolate(bends, pictures.shape[2:], mode="bilinear", align_corners=True).permute(0, 2, 3, 1)
    return functional.grid_sample(pictures, grid, align_corners=False)


def _blur(pictures: Tensor, sigma: Tensor) -> Tensor:
    places = torch.arange(pictures.shape[-1]).to(pictures)
    gaussian = (-0.5 * ((places[:, None] - places) / (sigma + 1e-3)) ** 2).softmax(3)
    return gaussian @ pictures @ gaussian.mT


def _without_lettering(pictures: Tensor) -> Tensor:
    """Erases thin strokes outside the body. A watermark tells which set a picture is from, and a scanner adds none."""

    def grow(values: Tensor, width: int) -> Tensor:
        rows = functional.max_pool2d(values, (1, width), 1, (0, width // 2))
        return functional.max_pool2d(rows, (width, 1), 1, (width // 2, 0))

    broad = grow(-grow(-pictures.mean(1, keepdim=True), 5), 5)
    body = grow(-grow(-(broad > 0.12).float(), 9), 15)
    # What lies between two parts of the body stays too, such as the lungs' vessels.
    body = body.cummax(3)[0] * body.flip(3).cummax(3)[0].flip(3)
    return pictures.lerp(pictures.minimum(broad), 1 - body)


def _cover(pictures: Tensor, centre: Tensor, reach: Tensor) -> Tensor:
    """Blacks out a rectangle, so that no answer can rest on a watermark or on one spot."""
    inside = (torch.linspace(0, 1, pictures.shape[-1]).to(pictures) - centre).abs() < reach
    return pictures * ~(inside[:, :1].mT & inside[:, 1:])


def _strip_outer_layer(pictures: Tensor, depth: Tensor) -> Tensor:
    """As skull stripping does. The only stripped brains of the published sets are axial, which a model would learn."""
    smooth = functional.avg_pool2d(pictures.mean(1, keepdim=True), 5, 1, 2)
    lit = (smooth > 0.08).float()
    # How far each pixel lies behind the first lit one, seen from the nearest of the four sides.
    behind = [lit.cummax(axis)[0].cumsum(axis) for axis in (2, 3)]
    behind += [lit.flip(axis).cummax(axis)[0].cumsum(axis).flip(axis) for axis in (2, 3)]
    inside = torch.stack(behind).amin(0) > depth * pictures.shape[-1]
    # With the bright scalp gone, a window is set anew by what is left.
    white = (smooth * inside).flatten(1).quantile(0.98, 1).clamp(min=0.3)[:, None, None, None] / 0.9
    stripped = (depth > 0) & (inside.float().mean((2, 3), keepdim=True) >= 0.15)
    return torch.where(stripped, (pictures * inside / white).clamp(max=1), pictures)
