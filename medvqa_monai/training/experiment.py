"""`medvqa train`: every variant and fold of a config, trained and scored. A finished fold is not trained again."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

import torch
from torch import distributed

from medvqa_monai.config import Config
from medvqa_monai.datasets.splits import Fold
from medvqa_monai.errors import MedVQAError
from medvqa_monai.evaluation.answers import is_right, score_texts
from medvqa_monai.inference.encoders import choose_device
from medvqa_monai.metrics.plots import plot_confusion, plot_curves
from medvqa_monai.training.attributes.run import train_attributes
from medvqa_monai.training.engine import rank
from medvqa_monai.training.folds import make_folds
from medvqa_monai.training.learner import Learner
from medvqa_monai.training.run_folder import (
    METRICS,
    NETWORK,
    Trained,
    initialize_run_directory,
    read_trained,
    write_json,
)


def train(config: Config, root: Path, run: Path, device: str = "auto") -> dict[str, Any]:
    """Returns what it writes to RUN/metrics.json."""
    with _process_group(choose_device(device)) as place:
        if config.attributes:
            if distributed.is_initialized():
                raise MedVQAError("attributes are trained in one process; run medvqa train without torchrun")
            metrics = train_attributes(config, root, run, place)
            write_json(run / METRICS, metrics)
            return metrics
        if not config.sweep:
            return _train_variant(config, root, run, place)
        variants = {name: _train_variant(each, root, run / name, place) for name, each in config.variants()}
        chosen = max(variants, key=lambda name: variants[name]["validation_accuracy"])
        metrics = {"accuracy": variants[chosen]["accuracy"], "chosen": chosen, "variants": variants}
        if rank() == 0:
            write_json(run / METRICS, metrics)
        return metrics


def _train_variant(config: Config, root: Path, run: Path, device: torch.device) -> dict[str, Any]:
    folds = make_folds(config, root)
    learner = Learner(config, root, device)
    pairs = sorted((example.image.name, example.question, example.answer) for fold in folds for example in fold.train)
    initialize_run_directory(run, config, sha256(json.dumps(pairs).encode()).hexdigest())
    results = []
    for number, fold in enumerate(folds, 1):
        folder = run / f"fold-{number}" if len(folds) > 1 else run
        folder.mkdir(exist_ok=True)
        results.append(read_trained(folder) if (folder / NETWORK).exists() else learner.learn(fold, folder))
    return _report(folds, results, run)


def _report(folds: Sequence[Fold], results: Sequence[Trained], run: Path) -> dict[str, Any]:
    examples = [example for fold in folds for example in fold.held_out]
    answers = [answer for result in results for answer in result.predictions]
    by_fold = [fmean(map(is_right, f.held_out, r.predictions)) for f, r in zip(folds, results, strict=True)]
    validation = fmean(max(epoch["validation_accuracy"] for epoch in result.history) for result in results)
    metrics = score_texts(examples, answers) | {"accuracy": fmean(by_fold), "validation_accuracy": validation}
    if len(folds) > 1:
        metrics |= {"folds": by_fold, "spread": stdev(by_fold)}
    if rank() == 0:
        plot_curves([result.history for result in results], run / "curves.png")
        plot_confusion([example.answer for example in examples], answers, run / "confusion.png")
        write_json(run / METRICS, metrics)
    return metrics


@contextmanager
def _process_group(device: str) -> Iterator[torch.device]:
    """Joins the other processes, if torchrun started this one."""
    place = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0))) if device == "cuda" else torch.device("cpu")
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield place
        return
    if device == "cuda":
        torch.cuda.set_device(place)
    distributed.init_process_group("nccl" if device == "cuda" else "gloo")
    try:
        yield place
    finally:
        distributed.destroy_process_group()
