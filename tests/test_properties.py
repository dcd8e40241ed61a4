import tempfile
from contextlib import suppress
from pathlib import Path

import pydicom
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydicom import uid

from medvqa_monai import MedVQAError
from medvqa_monai.dicom.frames import render_series
from medvqa_monai.dicom.studies import find_studies, parse_instance, read_instance
from medvqa_monai.questions import load_questions
from medvqa_monai.reporting.codes import private_code
from medvqa_monai.text import tokenize
from tests.builders import AXIAL, SAMPLES, make_image, rows_of, save

SERIES = sorted((SAMPLES / "brain/sagittal").iterdir())
LOSSLESS = [uid.ImplicitVRLittleEndian, uid.ExplicitVRLittleEndian, uid.DeflatedExplicitVRLittleEndian, uid.RLELossless]


@pytest.fixture(scope="module")
def original_rows(model):
    return rows_of(model, SERIES[0].parent)


@settings(max_examples=6)
@given(
    st.permutations(["a", "B.dcm", "sub/c", "sub/é 1.ima", "0"]),
    st.lists(st.sampled_from(LOSSLESS), min_size=5, max_size=5),
)
def test_shuffling_renaming_and_recoding_change_no_row(model, original_rows, names, syntaxes):
    with tempfile.TemporaryDirectory() as folder:
        for path, name, syntax in zip(SERIES, names, syntaxes, strict=True):
            image = pydicom.dcmread(path)
            if syntax.is_compressed:
                image.compress(syntax, generate_instance_uid=False)
            image.file_meta.TransferSyntaxUID = syntax
            save(image, Path(folder, name))
        assert rows_of(model, Path(folder)) == original_rows


def beside_a_good_series(syntax, spoil):
    with tempfile.TemporaryDirectory() as name:
        save(make_image(), Path(name, "good.dcm"))
        image = make_image(SeriesInstanceUID="1.2.3.2", SOPInstanceUID="1.2.3.2.1")
        if syntax.is_compressed:
            image.compress(syntax, generate_instance_uid=False)
        image.file_meta.TransferSyntaxUID = syntax
        path = save(image, Path(name, "spoilt.dcm"))
        path.write_bytes(spoil(path.read_bytes()))
        studies, skipped = find_studies(Path(name))
        rendered = [render_series(series) for study in studies for series in study.series]
    return [each.series.uid for each in rendered if each.frames], skipped + [
        s for each in rendered for s in each.skipped
    ]


@settings(max_examples=300)
@given(st.sampled_from(LOSSLESS), st.integers(0, 3000))
def test_a_file_cut_at_any_byte_is_named_as_damaged_and_loses_no_other_series(syntax, place):
    used, skipped = beside_a_good_series(syntax, lambda content: content[: place % (len(content) - 1)])
    assert used == ["1.2.3.1"]
    assert [each.failed for each in skipped] == [True]


@settings(max_examples=300)
@given(st.sampled_from(LOSSLESS), st.integers(128, 620), st.binary(min_size=1, max_size=4))
def test_a_corrupt_header_is_used_or_listed_and_loses_no_other_series(syntax, place, noise):
    used, skipped = beside_a_good_series(
        syntax, lambda content: content[:place] + noise + content[place + len(noise) :]
    )
    assert "1.2.3.1" in used
    assert len(used) + len(skipped) == 2 or not skipped


def outcome(read, path):
    try:
        return read(path)
    except MedVQAError as error:
        return str(error)


@settings(max_examples=300)
@given(st.sampled_from(LOSSLESS), st.integers(132, 700), st.binary(max_size=2), st.sampled_from([None, None, -1, -99]))
def test_skimming_a_slice_gives_what_parsing_it_does(syntax, place, noise, end):
    with tempfile.TemporaryDirectory() as name:
        for number in (1, 22):
            own = {"SOPInstanceUID": f"1.2.{number}", "InstanceNumber": number, "ImagePositionPatient": [0, 0, number]}
            image = make_image(ImageOrientationPatient=AXIAL, **own)
            if syntax.is_compressed:
                image.compress(syntax, generate_instance_uid=False)
            image.file_meta.TransferSyntaxUID = syntax
            path = save(image, Path(name, str(number)))
        read_instance(Path(name, "1"))
        content = path.read_bytes()
        path.write_bytes((content[:place] + noise + content[place + len(noise) :])[:end])
        assert outcome(read_instance, path) == outcome(parse_instance, path)


@settings(max_examples=200)
@given(
    st.lists(
        st.sampled_from(
            ["questions", "id", "when", "plane", ": ", "- ", "\n", "  ", "{", "}", "[", "]", "? ", "é", "'"]
        )
    )
)
def test_any_questions_file_gives_questions_or_a_message(parts):
    with tempfile.TemporaryDirectory() as folder, suppress(MedVQAError):
        Path(folder, "q.yaml").write_text("".join(parts))
        assert all(question.id and question.text for question in load_questions(Path(folder, "q.yaml")))


@given(st.text(min_size=1))
def test_a_code_meaning_always_fits(text):
    code = private_code(text)
    assert len(code.meaning.encode()) <= 64
    assert "\\" not in code.meaning


@given(st.text("abcxyz12 -/?"))
def test_capitals_and_spaces_do_not_change_a_question(text):
    assert tokenize(f" {text.upper().replace(' ', '  ')}\t") == tokenize(text)
