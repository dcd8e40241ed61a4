import math
import shutil
from pathlib import Path

import nltk
import pytest
from scipy.stats import binomtest

from medvqa_monai.metrics import overlap
from medvqa_monai.metrics.accuracy import calibration_error, wilson_interval

DEBIAN_WORDNET = Path("/usr/share/wordnet")


@pytest.fixture(scope="module")
def corpora(tmp_path_factory):
    """NLTK's layout from Debian's WordNet, so that the tests download nothing."""
    if overlap.has_corpora():
        yield
        return
    if not (DEBIAN_WORDNET / "index.sense").exists():
        pytest.skip("WordNet is not installed (Debian: wordnet-base, wordnet-sense-index)")
    folder = tmp_path_factory.mktemp("nltk") / "corpora"
    shutil.copytree(DEBIAN_WORDNET, folder / "wordnet")
    (folder / "wordnet/lexnames").write_text("".join(f"{number:02}\tlex{number}\t1\n" for number in range(45)))
    (folder / "stopwords").mkdir()
    (folder / "stopwords/english").write_text("the\nof\nno\na\n")
    nltk.data.path.append(str(folder.parent))
    yield
    nltk.data.path.pop()


@pytest.mark.parametrize(("right", "count"), [(0, 10), (340, 500), (10, 10)])
def test_the_interval_is_wilsons(right, count):
    expected = binomtest(right, count).proportion_ci(method="wilson")
    assert wilson_interval(right, count) == pytest.approx(tuple(expected), abs=1e-4)


def test_the_calibration_error_weighs_each_bin_by_its_size():
    assert calibration_error([0.95, 0.95, 0.95, 0.25], [True, True, False, True]) == pytest.approx((0.85 + 0.75) / 4)


@pytest.mark.parametrize(
    ("answer", "reference", "expected"),
    [
        ("axial", "Axial.", 1),
        ("no", "no", 1),
        ("no", "yes", 0),
        ("the fractures", "fracture", 1),
        ("lung", "lung mass", math.exp(-1)),
        ("left lung mass", "lung mass", (2 / 3 * 1 / 2) ** 0.25),
    ],
)
def test_bleu(corpora, answer, reference, expected):
    assert overlap.bleu(answer, reference) == pytest.approx(expected)


@pytest.mark.parametrize(("measure", "partly"), [(overlap.wbss, 2 / 6**0.5), (overlap.cbss, 1 / 2**0.5)])
def test_synonyms_score_as_the_same_answer(corpora, measure, partly):
    assert measure("tumor", "neoplasm") == pytest.approx(1)
    assert measure("tumor", "axial") < 0.2
    assert measure("kidney tumor", "neoplasm") == pytest.approx(partly, abs=0.01)


def test_a_concept_may_be_several_words(corpora):
    assert overlap.cbss("magnetic resonance imaging", "mri") == pytest.approx(1)
