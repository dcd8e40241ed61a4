"""`medvqa export` for an attribute run: the base model, with the trained attribute networks added or replaced."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from safetensors.torch import load_file

from medvqa_monai.datasets.example import Example
from medvqa_monai.errors import MedVQAError
from medvqa_monai.evaluation.answers import encode_images, get_question
from medvqa_monai.export.folder import copy_weight_files, new_folder
from medvqa_monai.export.graphs import write_attribute_network
from medvqa_monai.export.question_validation import collect_outcomes, validate_questions
from medvqa_monai.inference.model import Model
from medvqa_monai.model_folder import FAMILIAR, Calibration, Manifest, get_attribute_network_path, write_manifest
from medvqa_monai.training.attributes.run_directory import (
    CENTROIDS_FILENAME,
    get_weights_path,
    list_network_specs,
    load_base_model,
    read_attribute_run,
)


def export_attributes(run_directory: Path, output_directory: Path) -> Manifest:
    """Write a model directory, and return its manifest.

    Raises:
        MedVQAError: If the base model has changed since training, or `output_directory` is not empty.
    """
    run = read_attribute_run(run_directory)
    assert run.config.attributes is not None
    base = load_base_model(run.base_model, "cpu")
    if base.manifest.version != run.base_version:
        raise MedVQAError(
            f"base model version mismatch: {run_directory} was trained on {run.base_version}, and {base.folder} is "
            f"{base.manifest.version}; train again"
        )
    with new_folder(output_directory) as directory:
        copy_weight_files(base.folder, directory)
        for spec in list_network_specs(base, run.config.attributes):
            if spec.is_hounsfield in run.entries[spec.attribute.id].network_variants:
                network = spec.create_network(run.config.attributes)
                network.load_state_dict(load_file(get_weights_path(run_directory, spec)))
                write_attribute_network(
                    network, get_attribute_network_path(directory, spec.attribute.id, spec.is_hounsfield)
                )
        if base.manifest.familiarity:
            shutil.copyfile(run_directory / CENTROIDS_FILENAME, directory / FAMILIAR)
        changes = {
            "validated_questions": base.manifest.validated_questions or _validate_open_questions(base, run.validation),
            "name": run.config.name,
            "attributes": base.manifest.attributes | run.entries,
            "scores": {"attributes": base.manifest.scores.get("attributes", {}) | run.scores},
        }
        return write_manifest(directory, base.manifest.model_copy(update=changes))


def _validate_open_questions(model: Model, examples: Sequence[Example]) -> dict[str, Calibration]:
    unparsed = [example for example in examples if get_question(example).intent is None]
    encoded = dict(encode_images(model, [example.image for example in unparsed]))
    return validate_questions(collect_outcomes(model, encoded, unparsed)[1])
