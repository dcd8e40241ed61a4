import csv
import json
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import Future
from contextlib import closing, suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyarrow import parquet

from medvqa_monai.batch import archive, tasks
from medvqa_monai.batch.inputs import roots_of
from medvqa_monai.batch.ledger import Ledger
from medvqa_monai.batch.progress import Progress
from medvqa_monai.errors import MedVQAError
from medvqa_monai.questions import load_questions
from tests.builders import SAMPLES, command, copy_sample, make_archive, make_image, read_lines, run_isolated, save
from tests.pacs import wait_for

# Loaded by each worker, where it makes the decoder crash on study 1 and hang, holding the interpreter, on study 2.
FAULTY_DECODER = """
import ctypes
from medvqa_monai.dicom import frames, studies

def decode(image, index, real=frames.decode):
    if image.header.StudyInstanceUID == "1.2.1":
        ctypes.string_at(0)
    if image.header.StudyInstanceUID == "1.2.2":
        ctypes.PyDLL(None).sleep(1000)
    return real(image, index)

def read_instance(path, real=studies.read_instance):
    return ctypes.string_at(0) if path.name == "poison" else real(path)

frames.decode, studies.read_instance = decode, read_instance
"""


def batch(source, output, *options, **popen):
    return command("batch", "-i", source, "-o", output, "--device", "cpu", *options, **popen)


def start_batch(source, output, *options):
    call = [Path(sys.executable).with_name("medvqa"), "batch", "-i", source, "-o", output, *options]
    return subprocess.Popen(call, stderr=subprocess.PIPE, text=True, start_new_session=True)


def lines_of(output, name="answers.jsonl"):
    return sorted((output / name).read_text().splitlines())


class InProcess:
    """Workers that record which studies they answer."""

    count, lost = 1, ()

    def __init__(self):
        self.calls = []

    def submit(self, task, *arguments):
        self.calls.append((task.__name__, arguments[-1]))
        (future := Future()).set_result(task(*arguments))
        return future

    def studies(self, name="answer"):
        return sorted(each[0].study_uid for task, each in self.calls if task == name)


@pytest.fixture(scope="module")
def one_pass(model):
    def run(source, output, **changes):
        asked = {"model_version": model.manifest.version, "questions": load_questions(None), "reports": False}
        workers, wanted = InProcess(), tasks.Settings(None, device="cpu", **asked | changes)
        with closing(Ledger(output, write=True)) as ledger, Progress([source], output) as progress:
            archive.ArchivePass(ledger, workers, wanted, progress).run([source])
            workers.records = [record for record, _ in ledger.series()]
        return workers

    return run


@pytest.fixture(scope="module")
def indexed(tmp_path_factory):
    """The samples, with a copy, a stray file, a damaged one, and a patient's name wherever people put one."""
    folder = tmp_path_factory.mktemp("archive")
    shutil.copytree(SAMPLES, source := folder / "in")
    shutil.copy(SAMPLES / "capture/01.dcm", source / "copy.dcm")
    (source / "empty.dcm").touch()
    named = {"PatientName": "Zzyzx^Ann", "SeriesDescription": "Zzyzx", "BodyPartExamined": "KNEE"}
    copy_sample("chest/axial", source / "Zzyzx", StudyInstanceUID="=1+1", **named)
    (folder / "questions.txt").write_text("modality\nplane\nbody_region\niv_contrast\n")
    done = batch(source, folder / "out", "-q", folder / "questions.txt")
    assert done.returncode == 1, done.stderr
    assert "Zzyzx" not in done.stdout + done.stderr
    return folder


def test_batch_writes_what_run_does(indexed, tmp_path):
    command("run", "-i", indexed / "in", "-o", tmp_path, "-q", indexed / "questions.txt", "--device", "cpu")
    for name in ("answers.jsonl", "skipped.jsonl"):
        assert lines_of(indexed / "out", name) == lines_of(tmp_path, name) != []
    assert {each.name for each in tmp_path.glob("*.dcm")} == {each.name for each in indexed.glob("out/*.dcm")}
    assert not (indexed / "out/review.html").exists()


def test_the_tables_have_a_row_for_each_series_and_neither_names_nor_formulas(indexed):
    table = parquet.read_table(indexed / "out/series.parquet").to_pylist()
    planes = [row for row in read_lines(indexed / "out/answers.jsonl") if row["question_id"] == "plane"]
    assert [(row["series_uid"], row["plane.answer"]) for row in table] == [
        (r["series_uid"], r["answer"]) for r in planes
    ]
    with (indexed / "out/series.csv").open(encoding="utf-8-sig", newline="") as stream:
        sheet = list(csv.DictReader(stream))
    assert len(sheet) == len(table) == 7
    assert "'=1+1" in [row["study_uid"] for row in sheet]
    assert "zzyzx" not in repr([table, sheet]).lower()


def test_select_lists_and_links_a_cohort(indexed, tmp_path):
    done = command("select", indexed / "out", "Modality=CT", "plane = coronal, sagittal", "--link", tmp_path / "cohort")
    assert [line.split("\t")[2] for line in done.stdout.splitlines()] == [str(indexed / "in/chest/coronal")]
    assert {each.resolve() for each in tmp_path.glob("cohort/*/*/*")} == set(indexed.glob("in/chest/coronal/*"))
    flagged = json.loads(command("select", indexed / "out", "--audit", "disagreement", "--json").stdout)
    assert flagged["study_uid"] == "=1+1"
    assert "already holds" in command("select", indexed / "out", "--link", tmp_path / "cohort").stderr


def test_select_by_confidence(indexed):
    def count(*arguments):
        return len(command("select", indexed / "out", *arguments).stdout.splitlines())

    assert count("body_region=chest") > count("body_region=chest", "--min-confidence", 1) == 0
    assert count("body_region=unsure", "--min-confidence", 1) == 7


@pytest.mark.parametrize(
    ("condition", "message"), [("plain=axial", "it has plane"), ("plane=axail", "no answer"), ("axial", "QUESTION=")]
)
def test_select_names_a_mistake(indexed, condition, message):
    done = command("select", indexed / "out", condition)
    assert (done.returncode, message in done.stderr) == (2, True)


def test_run_and_batch_keep_out_of_each_others_folders(indexed, tmp_path):
    assert "output of medvqa batch" in command("run", "-i", SAMPLES, "-o", indexed / "out").stderr
    (tmp_path / "answers.jsonl").write_text("{}\n")
    assert "folder of its own" in batch(SAMPLES, tmp_path).stderr
    assert (tmp_path / "answers.jsonl").read_text() == "{}\n"


def test_only_what_has_changed_is_done_again(one_pass, tmp_path):
    source, output, everything = make_archive(tmp_path / "in", 3), tmp_path / "out", ["1.2.0", "1.2.1", "1.2.2"]
    assert one_pass(source, output).studies() == everything
    assert one_pass(source, output).calls == []
    save(make_image(StudyInstanceUID="1.2.1"), source / "late/image.dcm")
    (source / "002/0.dcm").unlink()
    assert one_pass(source, output).studies() == ["1.2.1", "1.2.2"]
    drawn = one_pass(source, output, page=True)
    assert (drawn.studies(), drawn.studies("draw_thumbnails")) == ([], everything)
    assert one_pass(source, output, reports=True).studies() == everything
    next(output.glob("*.dcm")).unlink()
    assert len(one_pass(source, output, reports=True).studies()) == 1
    assert one_pass(source, output, questions=load_questions(None)[:1]).studies() == everything
    with pytest.raises(MedVQAError, match="needs another"):
        one_pass(source, output, questions=load_questions(None)[:1], model_version="another")


def test_a_study_that_is_gone_leaves_the_tables_and_comes_back_unanswered(one_pass, tmp_path):
    source, output = make_archive(tmp_path / "in", 2), tmp_path / "out"
    one_pass(source, output)
    (source / "000").rename(tmp_path / "away")
    assert [each.study_uid for each in one_pass(source, output).records] == ["1.2.1"]
    (tmp_path / "away").rename(source / "000")
    back = one_pass(source, output)
    assert (len(back.records), back.studies()) == (2, [])
    assert len(one_pass(source / "001", output).records) == 2
    source.rename(tmp_path / "moved")
    assert [each.file_count for each in one_pass(tmp_path / "moved", output).records] == [2, 2]


def test_answering_starts_before_the_walk_ends(one_pass, tmp_path, monkeypatch):
    monkeypatch.setattr(archive, "_FILES_PER_TASK", 2)
    order = [task for task, _ in one_pass(make_archive(tmp_path / "in", 8), tmp_path / "out").calls]
    assert order.count("answer") == 8
    assert "read_headers" in order[order.index("answer") :]


@settings(max_examples=6)
@given(st.permutations(range(12)))
def test_scattered_files_end_in_whole_studies(one_pass, tmp_path_factory, order):
    folder = tmp_path_factory.mktemp("scattered")
    for place, path in zip(order, sorted(make_archive(folder / "in", 4, 3).glob("*/*")), strict=True):
        path.rename(folder / f"in/{place:02}")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(archive, "_FILES_PER_TASK", 1)
        done = one_pass(folder / "in", folder / "out")
    assert [each.file_count for each in done.records] == [3] * 4
    assert len(done.studies()) <= 8


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_batch_carries_on_and_a_second_one_is_kept_out(tmp_path, ending):
    source, output = make_archive(tmp_path / "in", 60), tmp_path / "out"
    first = start_batch(source, output, "--workers", "1")
    try:
        wait_for(lambda: len(list(output.glob("*.dcm"))) >= 30)
        first.send_signal(signal.SIGSTOP)
        assert "is using" in batch(source, output).stderr
        first.send_signal(ending)
        first.send_signal(signal.SIGCONT)
        message = first.communicate(timeout=30)[1]  # Ends only when the workers have, too.
    finally:
        with suppress(ProcessLookupError):
            os.killpg(first.pid, signal.SIGKILL)
    assert ending == signal.SIGKILL or ("carries on" in message and "Traceback" not in message)
    done = batch(source, output)
    assert done.returncode == 0
    assert 0 < int(done.stderr.split()[0]) < 60
    rows = [(row["series_uid"], row["question_id"]) for row in read_lines(output / "answers.jsonl")]
    assert len(rows) == len(set(rows)) == 60 * 5


def test_a_crash_or_a_hang_costs_only_its_own_study(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(FAULTY_DECODER)
    (make_archive(source := tmp_path / "in", 5) / "poison").touch()
    done = batch(source, tmp_path / "out", "--timeout", 5, env=os.environ | {"PYTHONPATH": str(tmp_path)})
    assert done.returncode == 1, done.stderr
    assert {row["study_uid"] for row in read_lines(tmp_path / "out/answers.jsonl")} == {"1.2.0", "1.2.3", "1.2.4"}
    failed = [row for row in read_lines(tmp_path / "out/skipped.jsonl") if "crashed or hung" in row["reason"]]
    assert {Path(row["path"]).relative_to(source).parts[0] for row in failed} == {"001", "002", "poison"}
    assert batch(source, tmp_path / "out").stderr.startswith("2 answered")


def test_a_list_of_studies_with_rules_and_no_reports(tmp_path):
    shutil.copytree(SAMPLES, tmp_path / "my studies")
    (tmp_path / "list.txt").write_text('\ufeff"my studies/chest"\r\n\r\n# too\r\nmy studies/brain \r\ngone\r\n')
    (tmp_path / "rules.json").write_text('{"selections": [{"conditions": {"Modality": "CT"}}]}')
    done = batch(tmp_path / "list.txt", tmp_path / "out", "--no-reports", "--rules", tmp_path / "rules.json")
    assert done.returncode == 1, done.stderr
    assert [row["modality.answer"] for row in parquet.read_table(tmp_path / "out/series.parquet").to_pylist()] == [
        "ct"
    ] * 2
    assert [Path(row["path"]).name for row in read_lines(tmp_path / "out/skipped.jsonl") if row["failed"]] == ["gone"]
    assert not list(tmp_path.glob("out/*.dcm"))


def test_a_list_that_names_nothing_is_refused(tmp_path):
    (tmp_path / "list.txt").write_text("\n1.2.3\n")
    with pytest.raises(MedVQAError, match="line 2"):
        roots_of(tmp_path / "list.txt")


def test_on_a_ray_cluster():
    run_isolated("tests/ray_cases.py")
