"""The folds that a config asks for."""

from dataclasses import replace
from pathlib import Path

from medvqa_monai.config import Config
from medvqa_monai.datasets.catalog import read_examples
from medvqa_monai.datasets.example import Example
from medvqa_monai.datasets.splits import Fold, cross_validation, published_split
from medvqa_monai.errors import MedVQAError


def make_folds(config: Config, root: Path) -> list[Fold]:
    data, seed = config.data, config.training.seed
    examples = read_examples(root.resolve(), data.sets)
    scored, rest = examples, []
    if data.yes_no_only:
        scored = [_in_papers_category(example) for example in examples if example.answer in ("yes", "no")]
        rest = [each for each in examples if each.answer not in ("yes", "no") and each.split != "test"]
        if not scored:
            raise MedVQAError(f"data.yes_no_only is set, and no answer under {root} is yes or no")
    extra = rest if data.also_train_on_rest else []
    if data.folds > 1:
        pooled = [example for example in scored if data.pool_test_split or example.split != "test"]
        return list(cross_validation(pooled, extra, data.folds, data.validation_share, seed))
    fold = published_split(scored + extra, data.validation_share, seed)
    if not fold.train:
        raise MedVQAError(f"{root} leaves no questions to train on")
    wanted = [example for example in fold.held_out if not extra or example.answer in ("yes", "no")]
    return [replace(fold, held_out=wanted)]


def _in_papers_category(example: Example) -> Example:
    """The fusion-matrix paper reports its yes/no questions in three categories."""
    if example.source != "vqa-med-2019":
        return example
    if example.category == "abnormality":
        return replace(example, category="normality")
    return replace(example, category="contrast" if "contrast" in example.question.lower() else "image type")
