"""Attribute training, export and evaluation, on synthetic CT series and a small untrained encoder."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from medvqa_monai import MedVQAError, load_model
from medvqa_monai.config import Config
from medvqa_monai.datasets.scanner import read_scanner_records
from medvqa_monai.export.attributes import export_attributes
from medvqa_monai.pictures import load_frames
from medvqa_monai.schema.attributes import ABSENT, BODY_REGION, IV_CONTRAST, NEARBY, SHOWN
from medvqa_monai.training.attributes.reformats import iter_reformat_samples
from medvqa_monai.training.attributes.run_directory import get_weights_path, list_network_specs
from medvqa_monai.training.attributes.scanner import build_scanner_sample, render_all_frames
from medvqa_monai.training.experiment import train
from tests.builders import ROOT, command, write_ct_series

PATIENT_COUNT = 60


@pytest.fixture(scope="module")
def data_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("data")
    lines = ["series,patient,collection,modality,plane,body_region,iv_contrast"]
    for index in range(PATIENT_COUNT):
        write_ct_series(directory / "scanner/series" / str(index), 220 if index % 2 else 45)
        lines.append(f"{index},{index},site {index % 3},CT,axial,chest,{'yes' if index % 2 else 'no'}")
    (directory / "scanner/series.csv").write_text("\n".join(lines))
    base_directory = shutil.copytree(ROOT / "tests/stored/1/model", directory / "base")
    manifest = json.loads((base_directory / "model.json").read_text())
    (base_directory / "model.json").write_text(json.dumps(manifest | {"familiarity": None}))
    return directory


def make_config(base_directory, ids):
    attributes = {"base_model": str(base_directory), "ids": ids, "use_published_sets": False, "folds": 2}
    training = {"epochs": 2, "learning_rate": 0.01, "augment": ["shift"]}
    return Config().changed({"attributes": attributes | {"rows_per_epoch": 640}, "training": training})


@pytest.fixture(scope="module")
def trained_model(data_directory):
    config = make_config(data_directory / "base", ["modality", "body_region", "iv_contrast"])
    train(config, data_directory, data_directory / "run", "cpu")
    export_attributes(data_directory / "run", data_directory / "model")
    return load_model(data_directory / "model", "cpu")


def test_trained_model_states_contrast_of_test_patients(trained_model, data_directory):
    result = command(
        "evaluate",
        "--data",
        data_directory,
        "--set",
        "scanner",
        "--split",
        "test",
        "-m",
        trained_model.folder,
        "--json",
    )
    scores = json.loads(result.stdout)["attributes"]["iv_contrast (ct)"]
    assert (scores["count"], scores["coverage"], scores["precision"]) == (PATIENT_COUNT // 5, 1, 1)


def test_exported_network_matches_torch_network(trained_model, data_directory):
    config = make_config(data_directory / "base", ["iv_contrast"]).attributes
    spec = list_network_specs(trained_model, config)[1]
    network = spec.create_network(config).eval()
    network.load_state_dict(load_file(get_weights_path(data_directory / "run", spec)))
    encoded = trained_model.encode(load_frames(data_directory / "scanner/series/1"))
    expected = network(torch.from_numpy(encoded.hounsfield_features)).log_softmax(-1).detach().numpy()
    probabilities, _, _ = trained_model.estimator.score_frames(IV_CONTRAST, encoded, {})
    assert np.log(probabilities) == pytest.approx(expected, abs=0.1)


def test_trained_model_keeps_questions_of_base_model(trained_model, shapes):
    assert trained_model.ask(shapes.parent / "1.png", "How light is it?")[0].text == "light"


def test_training_one_attribute_keeps_other_attributes(trained_model, data_directory, tmp_path):
    train(make_config(trained_model.folder, ["plane"]), data_directory, tmp_path / "run", "cpu")
    manifest = export_attributes(tmp_path / "run", tmp_path / "model")
    assert manifest.attributes == trained_model.manifest.attributes | {"plane": manifest.attributes["plane"]}
    for path in (trained_model.folder / "attributes").iterdir():
        assert (tmp_path / "model/attributes" / path.name).read_bytes() == path.read_bytes()


def test_attribute_without_labels_is_named(trained_model, data_directory, tmp_path):
    with pytest.raises(MedVQAError, match="mr_weighting is labelled in fewer than two patients"):
        train(make_config(trained_model.folder, ["mr_weighting"]), data_directory, tmp_path, "cpu")


@pytest.mark.parametrize(
    ("row", "message"), [("0,a,b,CAT", "line 2: modality is 'cat'"), ("x,a,b,ct", "line 2: the series directory")]
)
def test_read_scanner_records_names_invalid_row(tmp_path, row, message):
    (tmp_path / "series/0").mkdir(parents=True)
    (tmp_path / "series.csv").write_text(f"series,patient,collection,modality\n{row}")
    with pytest.raises(MedVQAError, match=message):
        read_scanner_records(tmp_path)


def test_read_scanner_records_accepts_spreadsheet_table(tmp_path):
    (tmp_path / "series/0").mkdir(parents=True)
    (tmp_path / "series.csv").write_text(
        "My labels\nSeries;Patient;Collection;Body Region\n0;a;b;Chest + Abdomen\n;;;\n"
    )
    assert [record.labels for record in read_scanner_records(tmp_path)] == [{"body_region": ("chest", "abdomen")}]


@pytest.fixture
def volume(tmp_path):
    """A chest and abdomen CT of 30 slices, 10 mm apart."""
    write_ct_series(tmp_path / "series/0", 220, slice_count=30)
    (tmp_path / "series.csv").write_text("series,patient,collection,modality,plane,body_region\n0,a,b,ct,axial,chest")
    (record,) = read_scanner_records(tmp_path)
    record = replace(record, slice_ranges={"abdomen": range(10), "chest": range(10, 30)})
    rendered = render_all_frames(record)
    return build_scanner_sample(record, rendered), rendered


def test_slice_ranges_give_shown_nearby_and_absent_targets(volume):
    targets = volume[0].targets["body_region"][:, BODY_REGION.label_names.index("abdomen")]
    assert (targets.sum(1) == 1).all()
    assert targets.argmax(1).tolist() == [SHOWN] * 10 + [NEARBY] * 4 + [ABSENT] * 16


def test_reformats_have_true_height_and_regions_of_volume(volume):
    coronal, sagittal = iter_reformat_samples(*volume)
    assert coronal.frames[0].hounsfield.shape == (round(290 / 1.5), 48)
    assert sagittal.main_labels["body_region"] == ("chest", "abdomen")
