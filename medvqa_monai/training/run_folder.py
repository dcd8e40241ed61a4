"""What training leaves for one trained network, and how it is built again."""

import json
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError
from safetensors.torch import load_file, save

from medvqa_monai.config import Config
from medvqa_monai.datasets.example import Example
from medvqa_monai.errors import MedVQAError
from medvqa_monai.files import read_text, write_atomically
from medvqa_monai.networks import ImageEncoder, VQANet
from medvqa_monai.text import Vocabulary
from medvqa_monai.training.encoders import WEIGHTS, bare_encoder
from medvqa_monai.training.engine import History, Weights

NETWORK, METRICS = "network.json", "metrics.json"


@dataclass(frozen=True)
class Trained:
    config: Config
    words: list[str]
    answers: list[str]
    wordings: dict[str, str]
    """The category of each plain wording that was trained on."""
    train_images: list[Path]
    validation: list[Example]
    history: History
    predictions: list[str]
    """For the held-out examples, in their order."""


_TRAINED = TypeAdapter(Trained)


def write_json(path: Path, content: Any) -> None:
    write_atomically(path, json.dumps(content, indent=1).encode())


def initialize_run_directory(run_directory: Path, config: Config, data_digest: str) -> None:
    """Create the directory, or check that it was begun with the same settings and data."""
    record: dict[str, Any] = {"config": config.model_dump(), "data": data_digest}
    path = run_directory / "config.json"
    stored = json.loads(read_text(path)) if path.exists() else record
    if stored["data"] != data_digest or Config().changed(stored["config"], str(path)) != config:
        raise MedVQAError(
            f"{run_directory} holds a run with other settings or data; choose another directory, or delete it"
        )
    run_directory.mkdir(parents=True, exist_ok=True)
    write_json(path, record)


def build_network(config: Config, words: list[str], answers: list[str], encoder: ImageEncoder) -> VQANet:
    for module in config.plugins:
        try:
            import_module(module)
        except ModuleNotFoundError as error:
            raise MedVQAError(f"cannot import the plugin {module!r}: {error}; is it on PYTHONPATH?") from error
    return VQANet(
        vocabulary_size=len(Vocabulary(words)),
        answers=answers,
        image=encoder,
        question=config.question.model_dump(include={"name", "width", "embedding", "dropout"}),
        fusion=config.fusion.model_dump(),
        head=config.head.name,
    )


def save_trained(folder: Path, trained: Trained, net: VQANet) -> None:
    state = {name: value.cpu().contiguous() for name, value in Weights(net).state_dict().items()}
    write_atomically(folder / WEIGHTS, save(state))
    write_atomically(folder / NETWORK, _TRAINED.dump_json(trained))


def read_trained(folder: Path) -> Trained:
    try:
        return _TRAINED.validate_json(read_text(folder / NETWORK))
    except ValidationError as error:
        raise MedVQAError(f"{folder / NETWORK} is damaged: {error.errors()[0]['msg']}") from error


def load_trained(run: Path) -> tuple[Trained, VQANet]:
    """Of a sweep, the variant that did best on validation data; of several folds, the first."""
    if (run / METRICS).is_file():
        run /= json.loads(read_text(run / METRICS)).get("chosen", "")
    folder = next((each for each in (run, run / "fold-1") if (each / NETWORK).is_file()), None)
    if folder is None:
        raise MedVQAError(f"{run} holds no finished training run; give the -o folder of medvqa train")
    trained = read_trained(folder)
    net = build_network(trained.config, trained.words, trained.answers, bare_encoder(trained.config.image))
    try:
        Weights(net).load_state_dict(load_file(folder / WEIGHTS))
    except RuntimeError as error:
        raise MedVQAError(
            f"{folder / WEIGHTS} does not fit the network that this release builds; train again"
        ) from error
    return trained, net.eval()
