"""A training step through MONAI's trainer and our data loading, beside a plain PyTorch loop on the same model.

Usage: python benchmarks/trainer_overhead.py DATA [--config fusion-matrix-cpu]
The plain loop gets the same batches ready-made, so the gap includes all the loading.
"""

import time
from pathlib import Path
from statistics import median

import click

from medvqa_monai import sdk


@click.command()
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.option("--config", "name", default="fusion-matrix-cpu")
@click.option("--rounds", default=15)
def main(data: Path, name: str, rounds: int) -> None:
    sdk.prepare()
    import torch

    from medvqa_monai.config import load_config
    from medvqa_monai.training.engine import make_optimizer, make_trainer
    from medvqa_monai.training.folds import make_folds
    from medvqa_monai.training.learner import Learner

    config, device = load_config(name).changed({"training": {"epochs": 1}}), torch.device("cpu")
    net, pairs = Learner(config, data, device).prepare(make_folds(config, data)[0].train)
    trainer, optimizer = make_trainer(net, pairs, config.training, device), make_optimizer(net, config.training)
    batches = list(trainer.data_loader)

    def plain_epoch() -> None:
        net.train()
        for batch in batches:
            optimizer.zero_grad()
            net.head.loss(net(*batch["inputs"]), batch["targets"]).backward()
            optimizer.step()

    times: dict[str, list[float]] = {"plain loop": [], "trainer": []}
    for _ in range(rounds):
        for way, epoch in zip(times, (plain_epoch, trainer.run), strict=True):
            trainer.state.epoch = trainer.state.iteration = 0
            start = time.perf_counter()
            epoch()
            times[way].append(1000 * (time.perf_counter() - start) / len(batches))
        if trainer.state.iteration != len(batches):
            raise click.ClickException("the trainer did not run a whole epoch")
    plain, ours = map(median, times.values())
    click.echo(f"plain loop {plain:.2f} ms a step, trainer {ours:.2f} ms: {ours / plain - 1:+.1%}")


if __name__ == "__main__":
    main()
