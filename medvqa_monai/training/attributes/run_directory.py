"""What attribute training stores in its run directory."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from medvqa_monai.config import AttributeConfig, Config
from medvqa_monai.datasets.example import Example
from medvqa_monai.errors import MedVQAError
from medvqa_monai.files import read_text, write_atomically
from medvqa_monai.inference.model import Model, load_model
from medvqa_monai.model_folder import AttributeEntry
from medvqa_monai.networks import ImageEncoder
from medvqa_monai.schema.attributes import ATTRIBUTES
from medvqa_monai.training.attributes.trainer import NetworkSpec

RUN_FILENAME, CENTROIDS_FILENAME = "attributes.json", "centroids.npy"


@dataclass(frozen=True)
class AttributeRun:
    """A finished run. `base_model` is "default" or the absolute path of a model directory."""

    config: Config
    base_model: str
    base_version: str
    entries: dict[str, AttributeEntry]
    scores: dict[str, Any]
    validation: list[Example]
    """The published validation questions, on which export validates the fusion network."""
    format_version: int = 1


_RUN_ADAPTER = TypeAdapter(AttributeRun)


def write_attribute_run(run_directory: Path, run: AttributeRun) -> None:
    write_atomically(run_directory / RUN_FILENAME, _RUN_ADAPTER.dump_json(run, indent=1))


def read_attribute_run(run_directory: Path) -> AttributeRun:
    try:
        return _RUN_ADAPTER.validate_json(read_text(run_directory / RUN_FILENAME))
    except ValidationError as error:
        raise MedVQAError(f"{run_directory / RUN_FILENAME} is damaged: {error.errors()[0]['msg']}") from error


def get_weights_path(run_directory: Path, spec: NetworkSpec) -> Path:
    return run_directory / f"{spec.attribute.id}{'-hounsfield' * spec.is_hounsfield}.safetensors"


def load_base_model(source: str, device: str) -> Model:
    """Load the model whose image encoder the attribute networks read."""
    return load_model(None if source == "default" else source, "cuda" if device == "cuda" else "cpu")


def list_network_specs(model: Model, config: AttributeConfig) -> list[NetworkSpec]:
    settings: dict[str, Any] = model.manifest.image | {"pretrained": False}
    encoder = ImageEncoder(**settings)
    return [
        NetworkSpec(spec, is_hounsfield, encoder.summary_width, (encoder.grid**2, encoder.region_width))
        for spec in ATTRIBUTES.values()
        if spec.id in config.ids
        for is_hounsfield in ([False, True] if spec.uses_hounsfield else [False])
    ]
