"""From pairs and model labels to an image's facts, and from published wordings to what they ask."""

from pathlib import Path

import pytest
import torch

from medvqa_monai.datasets.example import Example
from medvqa_monai.facts import model_labels
from medvqa_monai.facts.derive import derive_facts, derived_questions
from medvqa_monai.facts.published import read_wordings
from medvqa_monai.facts.schema import CLASSES, CONCEPTS, EITHER_OR, FACTS, ORGANS, REGIONS, Reading
from medvqa_monai.facts.wording import Wordings
from medvqa_monai.networks.fact_classifier import FactClassifier
from medvqa_monai.networks.heads import HeadWidths
from medvqa_monai.networks.memory import ExemplarMemory
from medvqa_monai.networks.quotes import Quotes
from medvqa_monai.text import Vocabulary, plain_wording

ROW = {"modality": "mr", "subtype": "t2", "contrast": "", "plane": "coronal", "regions": "chest abdomen", "organs": ""}


@pytest.fixture
def labelled(monkeypatch):
    monkeypatch.setattr(model_labels, "_rows", lambda: {("vqa-med-2019", "a"): ROW})


def pair(question, answer, source="vqa-med-2019", category="plane"):
    return Example(Path("a.jpg"), question, (answer,), category, source)


def facts_of(*pairs):
    return derive_facts(pairs, read_wordings(pairs))[Path("a.jpg")]


def test_a_model_label_fills_gaps_and_yields_to_the_publisher(labelled):
    facts = facts_of(pair("What plane is this?", "axial"))
    assert [facts.holds(name) for name in ("axial", "coronal", "t2", "liver")] == [True, False, True, None]


def test_a_picture_may_show_several_regions(labelled):
    asked = {each.category: each.answers for each in derived_questions([pair("What plane is this?", "axial")])}
    assert asked["region"] == ("chest", "abdomen")


def test_a_users_image_takes_no_label_from_a_published_one_of_its_name(labelled):
    facts = facts_of(pair("What body region is shown?", "head", source="mine.csv"))
    assert [name for name in REGIONS if facts.holds(name) is not False] == ["head"]
    assert facts.holds("t2") is None


def test_only_the_answers_that_a_question_names_are_favoured():
    vocabulary, quotes = Vocabulary(["cystic", "left", "lung", "or", "solid"]), Quotes(1)
    quotes.spell(["cystic", "left", "left lung", "solid", "solid or cystic left lung", "unheard of"], vocabulary)
    torch.nn.init.ones_(quotes.offer.bias)
    tokens = torch.from_numpy(vocabulary.encode(["Solid or cystic mass?", "Left?"]))
    logits = quotes(tokens, torch.zeros(2, 4, 1))
    assert (logits / logits.max()).tolist() == [[1, 0, 0, 1, 0, 0], [0, 1, 0.5, 0, 0, 0]]


@pytest.mark.parametrize("count", [0, 4])
def test_the_layout_bears_on_the_view_and_not_on_the_technique(count):
    torch.manual_seed(0)
    facts = FactClassifier(HeadWidths(1, 8, 1, 6, count)).eval()
    regions = torch.randn(1, count, 6) if count else torch.zeros(1, 1, 0)
    upright, upturned = (facts(torch.ones(1, 8), each)[0][0] for each in (regions, regions.flip(1)))
    changed = {fact for (fact, _), a, b in zip(CLASSES, upright, upturned, strict=True) if a != b}
    assert changed == (set(FACTS) - {"technique"} if count else set())


def test_the_memory_answers_as_the_likest_image_did_to_the_likest_question():
    memory, images, wordings = ExemplarMemory(2, 4, 6), torch.eye(2), torch.eye(4)
    memory.remember_images(images)
    # Wordings 2 and 3 both ask for the diagnosis, and each was put to one image alone.
    for_diagnosis = torch.tensor([[0.0], [0], [1], [1]])
    pairs = torch.tensor([(0, 0, 0), (0, 1, 1), (0, 2, 2), (1, 0, 3), (1, 1, 4), (1, 3, 5)]).T
    memory.remember_questions(wordings, for_diagnosis, pairs)
    image_index, question_index = torch.cartesian_prod(torch.arange(2), torch.arange(4)).T
    shares, answers = memory(images + 0.1, wordings, for_diagnosis, image_index, question_index).max(1)
    assert answers.tolist() == [0, 1, 2, 2, 3, 4, 5, 5]
    assert shares.min() > 0.99


def test_no_generated_wording_keeps_a_mark_of_the_grammar():
    maker = Wordings(["strange"], seed=0)
    assert [text for text, _ in (maker.sample() for _ in range(5000)) if set(text) & set("{|}<>")] == []


def test_every_model_label_names_a_concept_of_its_column():
    attributes = {"subtype": {"subtype", "weighting"}, "regions": {"region"}, "organs": {"organ"}}
    named = {(column, name) for row in model_labels._rows().values() for column in ROW for name in row[column].split()}
    assert {name for _, name in named} >= {*REGIONS, *ORGANS}
    for column, name in named - {("organs", "none")}:
        assert CONCEPTS[name].attribute in attributes.get(column, {column})


@pytest.mark.parametrize(
    ("question", "answer", "reading"),
    [
        ("What type of MRI is this?", "t2 weighted", Reading("weighting")),
        ("What image modality is this?", "chest x-ray", Reading("modality")),
        (
            "Was this taken with or without contrast?",
            "with contrast",
            Reading.of(["contrast", "noncontrast"], EITHER_OR),
        ),
        ("What is the best MRI weighting for ring enhancing lesions?", "t2", Reading("findings")),
    ],
)
def test_a_clinicians_own_words_do_not_hide_a_question_on_facts(question, answer, reading):
    assert read_wordings([pair(question, answer, "vqa-rad", "open")])[plain_wording(question)] == reading
