"""BLEU and WBSS as the ImageCLEF VQA-Med evaluator defines them, and CBSS over WordNet's concepts."""

import math
import string
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
from nltk.corpus import stopwords, wordnet
from nltk.stem.snowball import SnowballStemmer
from nltk.translate.bleu_score import brevity_penalty, modified_precision

_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_SYNONYM_BAR, _LONGEST_CONCEPT = 0.925, 4
NEEDS_CORPORA = "BLEU, WBSS and CBSS need NLTK's corpora: python -m nltk.downloader stopwords wordnet omw-1.4"


def has_corpora() -> bool:
    try:
        return bool(_stop_words() and wordnet.synsets("lung"))
    except LookupError:
        return False


def bleu(answer: str, reference: str) -> float:
    """Without stop words, stemmed. "no" is a stop word, so two answers that both come out empty score 1.

    The challenge ran on an NLTK that left out the n-gram orders with no match, so that a right one-word answer scores
    1. Today's NLTK would give it 0, which is why `sentence_bleu` is not called here.
    """
    stem = SnowballStemmer("english").stem
    said, wanted = ([stem(word) for word in _content_words(text)] for text in (answer, reference))
    precisions = [float(modified_precision([wanted], said, order)) for order in (1, 2, 3, 4)]
    if not precisions[0]:
        return float(not said and not wanted)
    return float(brevity_penalty(len(wanted), len(said))) * math.prod(each**0.25 for each in precisions if each)


def wbss(answer: str, reference: str) -> float:
    """The cosine of two answers' word vectors, in which a word counts by its Wu-Palmer likeness to each other word."""
    return 1.0 if answer == reference else _soft_cosine(answer.split(), reference.split(), _likeness)


def cbss(answer: str, reference: str) -> float:
    """The cosine of two answers' sets of concepts. The official score takes them from MetaMap, so it differs."""
    return 1.0 if answer == reference else _soft_cosine(_concepts(answer), _concepts(reference), str.__eq__)


def _soft_cosine(first: Sequence[str], second: Sequence[str], likeness: Callable[[str, str], float]) -> float:
    if not first or not second:
        return 0.0
    terms = {*first, *second}
    a, b = (np.array([max(likeness(term, own) for own in side) for term in terms], float) for side in (first, second))
    return float(a @ b / (np.linalg.norm(a) * np.linalg.norm(b)))


@cache
def _likeness(first: str, second: str) -> float:
    if first == second:
        return 1.0
    pairs = ((a, b) for a in wordnet.synsets(first, "n") for b in wordnet.synsets(second, "n"))
    best = max((a.wup_similarity(b) or 0.0 for a, b in pairs), default=0.0)
    return best if best >= _SYNONYM_BAR else best / 10


def _concepts(text: str) -> list[str]:
    """The longest phrases that WordNet knows as nouns, each by its first sense. Other words stand for themselves."""
    words, concepts = _content_words(text), []
    while words:
        for length in range(min(_LONGEST_CONCEPT, len(words)), 0, -1):
            if senses := wordnet.synsets("_".join(words[:length]), "n"):
                break
        concepts.append(senses[0].name() if senses else words[0])
        words = words[length:]
    return concepts


def _content_words(text: str) -> list[str]:
    return [word for word in text.lower().translate(_NO_PUNCTUATION).split() if word not in _stop_words()]


@cache
def _stop_words() -> frozenset[str]:
    return frozenset(stopwords.words("english"))
