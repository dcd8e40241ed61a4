"""Frames a second through the GPU encoder, beside eager PyTorch at the same precision and batch size, and the CPU.

Usage: python benchmarks/gpu.py
Every way takes pixels from main memory and brings features back to it.
"""

import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import click
import numpy as np
import torch

from medvqa_monai import load_model
from medvqa_monai.inference.torch_encoder import BATCH
from medvqa_monai.networks import ImageEncoder
from medvqa_monai.pictures import load_frames
from medvqa_monai.preprocessing import preprocess

SERIES = Path(__file__).parents[1] / "sample_dicoms/chest/axial"


def frames_a_second(encode: Callable[[np.ndarray], np.ndarray], pixels: np.ndarray, repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        encode(pixels)
        times.append(time.perf_counter() - start)
    return len(pixels) / median(times)


@click.command()
def main() -> None:
    on_gpu, on_cpu = load_model(device="cuda"), load_model(device="cpu")
    network = ImageEncoder(**on_gpu.manifest.image | {"pretrained": False}).cuda().eval()

    def eager(pixels: np.ndarray) -> np.ndarray:
        with torch.inference_mode(), torch.autocast("cuda", torch.float16):
            rows = [network(batch.cuda()) for batch in torch.from_numpy(pixels).split(BATCH)]
        return torch.cat(rows).float().cpu().numpy()

    frames = np.stack([preprocess(frame.picture, on_gpu.manifest.preprocessing) for frame in load_frames(SERIES)])
    click.echo(f"{torch.cuda.get_device_name()}, torch {torch.__version__}\n")
    click.echo("| frames a call | ours | eager PyTorch | ratio | int8 on the CPU |\n|---|---|---|---|---|")
    for count in (1, 16, 256):
        pixels = np.resize(frames, (count, *frames.shape[1:]))
        ours, theirs = (frames_a_second(encode, pixels, 31) for encode in (on_gpu.encoder, eager))
        cpu = frames_a_second(on_cpu.encoder, pixels, 3)
        click.echo(f"| {count} | {ours:,.0f} | {theirs:,.0f} | {ours / theirs:.1f} | {cpu:,.0f} |")


if __name__ == "__main__":
    main()
