"""What the wording alone scores on each test split: the commonest training answer to it, or else to any question.

Usage: python benchmarks/question_only.py DATA
"""

import sys
from collections import Counter, defaultdict
from pathlib import Path
from statistics import fmean

from medvqa_monai.datasets.catalog import read_examples
from medvqa_monai.text import plain_wording

for name in ("vqa-med-2019", "slake", "vqa-rad"):
    examples = read_examples(Path(sys.argv[1]), [name])
    seen: dict[str | None, Counter[str]] = defaultdict(Counter)
    for example in (each for each in examples if each.split == "train"):
        for key in (plain_wording(example.question), None):
            seen[key][example.answer] += 1
    guesses = {wording: answers.most_common(1)[0][0] for wording, answers in seen.items()}
    tests = [each for each in examples if each.split == "test"]
    print(name, f"{fmean(guesses.get(plain_wording(e.question), guesses[None]) in e.answers for e in tests):.1%}")
