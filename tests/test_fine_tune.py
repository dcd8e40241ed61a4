import pytest
from PIL import ImageOps

from medvqa_monai import MedVQAError, load_model
from medvqa_monai.datasets.table import read_table
from medvqa_monai.export.fine_tune import fine_tune
from medvqa_monai.pictures import middle_picture
from medvqa_monai.questions import BUILT_IN
from tests.builders import CAPTURE, SAMPLES, command, read_lines

QUESTION = "Is the picture upside down?"


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    folder, lines = tmp_path_factory.mktemp("site"), ["image,question,answer,patient"]
    for number, path in enumerate(sorted(SAMPLES.glob("*/*/*.dcm"))):
        ImageOps.flip(middle_picture(path)).save(folder / f"{number}.png")
        lines += [f"{path},{QUESTION},No,{number}", f"{number}.png,{QUESTION},Yes,{number}"]
    (folder / "table.csv").write_text("\n".join(lines))
    return folder / "table.csv"


def test_a_sites_question_is_learned_and_the_built_in_ones_are_untouched(model, table, tmp_path):
    done = command("fine-tune", table, "-o", tmp_path / "site")
    assert (done.returncode, "Held-out accuracy" in done.stdout) == (0, True)
    tuned = load_model(tmp_path / "site", "cpu")
    assert tuned.manifest.scores["cross-validation"]["accuracy"] > 0.85
    assert tuned.ask(CAPTURE, list(BUILT_IN)) == model.ask(CAPTURE, list(BUILT_IN))
    assert model.ask(CAPTURE, QUESTION)[0].status != "answered"
    (tmp_path / "q.txt").write_text(QUESTION.upper())
    command("run", "-i", CAPTURE, "-o", tmp_path, "-q", tmp_path / "q.txt", "-m", tuned.folder)
    assert [row["answer"] for row in read_lines(tmp_path / "answers.jsonl")] == ["no"]


@pytest.mark.parametrize(("rows", "cause"), [(slice(6), "needs 10"), (slice(0, None, 2), "always has the answer 'no'")])
def test_a_table_that_cannot_teach_is_refused(model, table, tmp_path, rows, cause):
    with pytest.raises(MedVQAError, match=cause):
        fine_tune(model, list(read_table(table))[rows], tmp_path / "site", "site")
    assert not list(tmp_path.iterdir())


def write_labels(directory, rows):
    lines = [f'{image},{question},"{answer}",{index}' for index, (image, question, answer) in enumerate(rows)]
    (directory / "labels.csv").write_text("\n".join(["image,question,answer,patient", *lines]))
    return list(read_table(directory / "labels.csv"))


def get_stated_answers(model, images, question):
    answers = [model.ask(image, question)[0] for image in images]
    return [answer.text if answer.status == "answered" else None for answer in answers]


@pytest.mark.parametrize("contradicting_count", [0, 1])
def test_fine_tune_on_few_labels_keeps_every_stated_answer(model, tmp_path, contradicting_count):
    images = sorted(SAMPLES.glob("chest/axial/*.dcm"))
    before = get_stated_answers(model, images, "iv_contrast")
    assert before.count("yes") >= 8
    contradicted = images[before.index("yes") :][:contradicting_count]
    rows = [(image, "iv_contrast", "no" if image in contradicted else "yes") for image in images]
    fine_tune(model, write_labels(tmp_path, rows), tmp_path / "site", "site")
    after = get_stated_answers(load_model(tmp_path / "site", "cpu"), images, "iv_contrast")
    assert all(new == "yes" for old, new in zip(before, after, strict=True) if old == "yes")


def test_fine_tune_accepts_several_regions_and_corrects_every_wording(model, tmp_path):
    images = sorted(SAMPLES.glob("brain/*/*.dcm"))
    rows = [(image, "body_region", "Head, neck" if "sagittal" in image.parts else "head") for image in images] * 3
    manifest = fine_tune(model, write_labels(tmp_path, rows), tmp_path / "site", "site")
    assert manifest.site == {}
    questions = ["body_region", "Does this image show the neck?"]
    assert [answer.text for answer in model.ask(SAMPLES / "brain/sagittal", questions)] == ["head", "no"]
    answers = load_model(tmp_path / "site", "cpu").ask(SAMPLES / "brain/sagittal", questions)
    assert [answer.text for answer in answers] == ["head, neck", "yes"]


def test_fine_tune_rejects_invalid_label_of_built_in_question(model, tmp_path):
    with pytest.raises(MedVQAError, match="'axial, coronal' is no answer to plane"):
        fine_tune(model, write_labels(tmp_path, [(CAPTURE, "plane", "axial, coronal")]), tmp_path / "site", "site")
