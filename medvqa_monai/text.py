"""From questions to token ids, and the one form in which answers are compared."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np

PADDING, UNKNOWN = 0, 1
RESERVED_IDS = 2
MAX_QUESTION_CHARACTERS = 500

# Spellings that mean one thing, joined before the question is cut into words.
_SPELLINGS = [
    (re.compile(pattern), joined)
    for pattern, joined in [
        (r"\bx[- ]?rays?\b", "xray"),
        (r"\bnon[- ]?(contrast|enhanced)(ed)?\b", r"non\1"),
        (r"\bt[- ]?([12])(wi?|weighted)?\b", r"t\1"),
        (r"\bw/o\b", "without"),
        (r"\bw/", "with "),
        (r"\bi\.v\b", "iv"),
        (r"\bu/s\b", "us"),
        (r"n't\b", " not"),
        (r"'s\b", ""),
    ]
]


def tokenize(text: str) -> list[str]:
    """Lower-case words, without punctuation."""
    text = unicodedata.normalize("NFKC", text).casefold().replace("\u2019", "'")
    text = re.sub(r"[\s\u2010-\u2015]+", " ", text)
    for pattern, joined in _SPELLINGS:
        text = pattern.sub(joined, text)
    return re.findall(r"[^\W_]+", text)


def plain_wording(question: str) -> str:
    """Questions that differ only in case, spacing or punctuation have one plain wording."""
    return " ".join(tokenize(question))


def normalize_answer(answer: str) -> str:
    """Answers that differ only in case or white space are the same answer."""
    return " ".join(answer.casefold().split())


class Vocabulary:
    """The words that a question encoder knows. Ids start after the padding and unknown-word ids."""

    def __init__(self, words: Sequence[str]) -> None:
        self.words = list(words)
        self.ids = {word: index for index, word in enumerate(self.words, RESERVED_IDS)}

    def __len__(self) -> int:
        return len(self.words) + RESERVED_IDS

    def encode(self, questions: Sequence[str], length: int | None = None) -> np.ndarray:
        """Token ids, [questions, length]; by default as long as the longest question."""
        rows = [[self.ids.get(word, UNKNOWN) for word in tokenize(text)][:length] or [UNKNOWN] for text in questions]
        tokens = np.full((len(rows), length or max(map(len, rows))), PADDING, dtype=np.int64)
        for padded, row in zip(tokens, rows, strict=True):
            padded[: len(row)] = row
        return tokens
