import pytest

from medvqa_monai import MedVQAError
from medvqa_monai.questions import MAX_QUESTIONS, load_questions

CLEAN = "questions:\n  - modality\n  - Is this a CT?\n"


@pytest.fixture
def load(tmp_path):
    def write_and_load(content, name="questions.yaml"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_questions(tmp_path / name)

    return write_and_load


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ("\ufeff" + CLEAN.replace("\n", "\r\n\r\n"), "q.yaml"),
        ("- Modality\n- question: Is this a CT?", "q.yml"),
        (CLEAN, "q.txt"),
        ("\ufeff# Ours\r\n modality \r\n\r\nIs this  a CT?", "q.txt"),
        ("1. modality\n2) Is this a CT?", "q"),
    ],
)
def test_files_as_people_type_them_match_a_clean_one(load, content, name):
    assert load(content, name) == load(CLEAN)


def test_accents_colons_and_unquoted_no_stay_text(load):
    assert load("Röntgen: is it frontal?", "q.txt")[0].text == "Röntgen: is it frontal?"
    (question,) = load("- id: no\n  question: Is this a CT?\n  when: {BurnedInAnnotation: NO}")
    assert (question.id, question.when) == ("no", {"BurnedInAnnotation": ["NO"]})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("questions:\n  - plane\n  - Chest: is it shown?", "line 3.*put quotes"),
        ("questions:\n  - question: Is it CT?\n    min_confidense: 0.9", "line 3.*did you mean 'min_confidence'"),
        ("question:\n  - plane", "line 1.*did you mean 'questions'"),
        ("- modalty", "line 1.*did you mean modality"),
        ("- plane\n- plane", "line 2.*twice"),
        ("- id: plane\n  when: {Modalty: CT}", "line 2.*did you mean Modality"),
        ("- id: plane\n  min_confidence: 90", "line 2.*min_confidence"),
        ("- Is rib #3 shown?", "line 1.*comment"),
        ("- plane\n- caf\xe9".encode("latin-1"), "line 2.*UTF-8"),
        ("", "no questions"),
        ("- " + "long " * 200, "limit of 500 characters"),
        ("".join(f"- Is it {number}?\n" for number in range(MAX_QUESTIONS + 1)), "limit of 500 questions"),
        ("[" * 5000, "nested deeper"),
        ("- &a [x]\n- *a", "aliases"),
    ],
    ids=lambda value: value[:20],
)
def test_a_mistake_is_named_with_its_line(load, content, message):
    with pytest.raises(MedVQAError, match=message):
        load(content)
