import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from medvqa_monai.deploy import MedVQAApp
from medvqa_monai.dicom.studies import FolderSource
from medvqa_monai.inference.encoders import choose_device
from medvqa_monai.questions import load_questions
from medvqa_monai.reporting import output
from tests.builders import CAPTURE, ROOT, SAMPLES, command, copy_sample, read_lines


@pytest.fixture(scope="module")
def sample_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reports")
    return command("run", "-i", SAMPLES, "-o", folder), folder


def answers(folder, question):
    return [row["answer"] for row in read_lines(folder / "answers.jsonl") if row["question_id"] == question]


def test_the_samples_get_a_report_each_and_a_row_for_each_question(sample_run):
    done, folder = sample_run
    assert (done.returncode, done.stderr) == (0, "")
    assert len(list(folder.glob("*.dcm"))) == 3
    assert len(read_lines(folder / "answers.jsonl")) == 6 * 5
    assert read_lines(folder / "skipped.jsonl") == []
    assert sorted(answers(folder, "modality")) == ["ct"] * 3 + ["mr"] * 3
    assert sorted(answers(folder, "plane")) == ["axial"] * 3 + ["coronal"] * 2 + ["sagittal"]


def test_the_table_shows_answers_but_no_patient(sample_run):
    assert "sagittal" in sample_run[0].stdout
    assert "sample" not in sample_run[0].stdout.lower()


@pytest.mark.parametrize("start", [("monai-deploy", "exec", "app_package"), ("python", "app_package")])
def test_the_app_package_gives_the_same_rows(sample_run, tmp_path, start):
    done = command(*start[1:], "-i", "sample_dicoms", "-o", tmp_path, program=start[0], cwd=ROOT)
    assert done.returncode == 0
    assert read_lines(tmp_path / "answers.jsonl") == read_lines(sample_run[1] / "answers.jsonl")


@pytest.mark.parametrize(
    "names", [("HOLOSCAN_INPUT_PATH", "HOLOSCAN_OUTPUT_PATH"), ("MONAI_INPUTPATH", "MONAI_OUTPUTPATH")]
)
def test_paths_come_from_the_environment_and_an_empty_models_folder_means_the_default(tmp_path, names):
    (tmp_path / "models").mkdir()
    paths = {names[0]: str(CAPTURE), names[1]: str(tmp_path / "out"), "HOLOSCAN_MODEL_PATH": str(tmp_path / "models")}
    assert command(ROOT / "app_package", program="python", env=os.environ | paths).returncode == 0
    assert answers(tmp_path / "out", "modality") == ["ct"]


def test_the_workflow_managers_paths_win_over_those_built_into_an_image(tmp_path):
    paths = {"MONAI_INPUTPATH": str(CAPTURE), "MONAI_OUTPUTPATH": str(tmp_path)}
    built_in = dict.fromkeys(["HOLOSCAN_INPUT_PATH", "HOLOSCAN_OUTPUT_PATH"], str(tmp_path / "unused"))
    assert command("run", env=os.environ | paths | built_in).returncode == 0
    assert answers(tmp_path, "modality") == ["ct"]


def test_exec_runs_someone_elses_app_and_passes_on_its_status(tmp_path):
    (tmp_path / "helper.py").write_text("STATUS = 7")
    (tmp_path / "app.py").write_text(
        "import sys, helper\n"
        "from monai.deploy.conditions import CountCondition\n"
        "from monai.deploy.core import Application, Operator\n"
        "class Say(Operator):\n"
        "    def compute(self, *_): print('paths', context.input_path, context.output_path)\n"
        "class App(Application):\n"
        "    def compose(self): self.add_operator(Say(self, CountCondition(self, 1)))\n"
        "context = Application.init_app_context(sys.argv)\n"
        "App().run()\n"
        "sys.exit(helper.STATUS)\n"
    )
    done = command("exec", tmp_path / "app.py", "-i", SAMPLES, "-o", tmp_path, program="monai-deploy")
    assert (done.returncode, f"paths {SAMPLES} {tmp_path}" in done.stdout) == (7, True)


def test_serving_on_a_cpu_imports_neither_torch_nor_monai_core(tmp_path):
    environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    done = command("run", "-i", CAPTURE, "-o", tmp_path, "--device", "cpu", env=environment)
    imported = {line.rsplit("|", 1)[-1].strip() for line in done.stderr.splitlines()}
    assert "onnxruntime" in imported
    assert not imported & {"torch.nn", "monai.networks", "sklearn", "scipy"}


def test_a_damaged_file_costs_only_itself(tmp_path):
    source = copy_sample("capture", tmp_path / "Doe_Jane")
    (source / "half.dcm").write_bytes((SAMPLES / "chest/axial/01.dcm").read_bytes()[:5000])
    (source / "notes.txt").write_text("hello")
    done = command("run", "-i", source, "-o", tmp_path / "out")
    assert done.returncode == 1
    assert "truncated" in done.stderr
    assert "Doe" not in done.stderr + done.stdout
    assert [Path(row["path"]).name for row in read_lines(tmp_path / "out/skipped.jsonl")] == ["half.dcm", "notes.txt"]
    assert answers(tmp_path / "out", "modality") == ["ct"]


def test_a_second_run_skips_its_own_reports_and_keeps_other_studies_rows(tmp_path):
    out = tmp_path / "out"
    assert command("run", "-i", SAMPLES / "chest/coronal", "-o", out, "--summary-image").returncode == 0
    copy_sample("capture", out)
    for _ in range(2):
        assert command("run", "-i", out, "-o", out).returncode == 0
    assert answers(out, "plane") == ["coronal", "axial"]
    assert sum("own reports" in row["reason"] for row in read_lines(out / "skipped.jsonl")) == 3


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["-i", "empty"], "holds no files"),
        (["-i", "missing"], "does not exist"),
        (["-i", "notes.txt"], "not a DICOM file"),
        (["-i", CAPTURE, "-m", "empty"], "not a model folder"),
        (["-i", CAPTURE, "-q", "bad.yaml"], "line 2"),
        (["-i", CAPTURE, "--rules", "notes.txt"], "not JSON"),
        (["-i", CAPTURE, "-o", "notes.txt"], "cannot write"),
    ],
)
def test_a_wrong_call_exits_with_2_and_names_the_cause(tmp_path, arguments, cause):
    (tmp_path / "empty").mkdir()
    (tmp_path / "notes.txt").write_text("hello")
    (tmp_path / "bad.yaml").write_text("questions:\n  - {questoin: Is this a CT}")
    done = command("run", "-o", "out", *arguments, cwd=tmp_path)
    assert (done.returncode, cause in done.stderr, "Traceback" in done.stderr) == (2, True, False)


@pytest.mark.skipif(choose_device("auto") == "cuda", reason="there is a GPU")
def test_asking_for_a_missing_gpu_is_an_error(tmp_path):
    done = command("run", "-i", CAPTURE, "-o", tmp_path, "--device", "cuda")
    assert (done.returncode, "--device cuda" in done.stderr) == (2, True)


def test_the_stock_selectors_rules_choose_series(tmp_path):
    rules = {"selections": [{"name": "MR", "conditions": {"Modality": "(?i)mr", "ImageOrientationPatient": "Coronal"}}]}
    (tmp_path / "rules.json").write_text(json.dumps(rules))
    done = command("run", "-i", SAMPLES, "-o", tmp_path, "--rules", tmp_path / "rules.json")
    assert (done.returncode, answers(tmp_path, "modality"), answers(tmp_path, "plane")) == (0, ["mr"], ["coronal"])


def test_a_failure_in_one_study_spares_the_others(model, tmp_path, monkeypatch):
    def fail_on_ct(findings, make_report=output.make_report):
        if findings.header.Modality == "CT":
            raise ValueError("Sample^Chest")
        return make_report(findings)

    monkeypatch.setattr(output, "make_report", fail_on_ct)
    folder = output.OutputFolder(tmp_path, SAMPLES)
    MedVQAApp(FolderSource(SAMPLES), folder, model, load_questions(None)).run()
    folder.close()
    assert len(folder.reports) == 2
    assert {(each.reason, each.failed) for each in folder.skipped} == {
        ("its study failed in reporting: ValueError", True)
    }


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_is_no_success_and_keeps_the_finished_studies(tmp_path, number):
    for study in range(60):
        copy_sample("capture", tmp_path / "in" / str(study), StudyInstanceUID=f"1.2.{study}")
    arguments = [Path(sys.executable).with_name("medvqa"), "run", "-i", tmp_path / "in", "-o", tmp_path / "out"]
    with subprocess.Popen(arguments, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None and not list(tmp_path.glob("out/*.dcm")):
            time.sleep(0.01)
        process.send_signal(number)
    assert process.returncode == 1
    assert 0 < len(answers(tmp_path / "out", "modality")) == len(list(tmp_path.glob("out/*.dcm"))) < 60


def test_ask_prints_json_and_draws_where_the_model_looked(tmp_path):
    from PIL import Image

    done = command("ask", CAPTURE, "Is this a CT?", "asdf", "--json", "--explain", tmp_path / "why.png")
    assert [(each["text"], each["status"]) for each in json.loads(done.stdout)] == [
        ("yes", "answered"),
        (None, "unsupported"),
    ]
    tinted = Image.open(tmp_path / "why.png").crop((12, 12, 396, 396)).convert("HSV").getchannel("S")
    assert tinted.getextrema()[1] > 100


def test_a_terminal_that_lacks_a_letter_is_no_failure(tmp_path):
    (tmp_path / "q.txt").write_text("Is this a scanner médical?", encoding="utf-8")
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    done = command("run", "-i", CAPTURE, "-o", tmp_path, "-q", tmp_path / "q.txt", env=environment)
    assert (done.returncode, "m?dical" in done.stdout) == (0, True)


def test_a_question_is_not_taken_for_markup():
    assert "[/bold] plane?" in command("ask", CAPTURE, "[/bold] plane?").stdout


def test_questions_lists_what_the_model_states():
    kinds = {each["kind"]: each for each in json.loads(command("questions", "--json").stdout)}
    assert kinds["modality"]["precision"] >= 0.95
    assert kinds["diagnosis"]["threshold"] is None
