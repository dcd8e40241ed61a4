"""Every question about every frame, in one call of the answerer's graph."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from medvqa_monai.errors import MedVQAError
from medvqa_monai.facts.schema import ALIKE_KINDS, UNSUPPORTED
from medvqa_monai.inference.corrections import apply_correction
from medvqa_monai.inference.graphs import open_graph
from medvqa_monai.model_folder import ADAPTER, ANSWERER, Calibration, Manifest, SiteQuestion
from medvqa_monai.text import Vocabulary, plain_wording, tokenize

_KIND_CERTAINTY = 0.9
_NEVER = Calibration()


@dataclass(frozen=True)
class Scored:
    """One question, scored on each frame."""

    kind: str
    labels: Sequence[str]
    probabilities: np.ndarray
    """[frames, labels]"""
    calibration: Calibration
    doubt: str | None = None
    """Why the model may have misread the question."""
    words: np.ndarray | None = None
    """[frames, length], from a model that generates its answers."""

    def select_labels(self, labels: Sequence[str]) -> np.ndarray:
        """Return the probabilities of `labels`, [frames, len(labels)], with 0 for a label that the network lacks."""
        zeros = np.zeros(len(self.probabilities), np.float32)
        columns = [self.probabilities[:, self.labels.index(name)] if name in self.labels else zeros for name in labels]
        return np.stack(columns, 1)


class Answerer:
    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self.manifest, self.vocabulary = manifest, Vocabulary(manifest.words)
        self.graph = open_graph(folder / ANSWERER, threads=1)
        self.inputs = {each.name for each in self.graph.get_inputs()}
        self.outputs = [each.name for each in self.graph.get_outputs()]
        self.site_weights = load_array(folder / ADAPTER) if manifest.site else np.zeros((1, 0))

    def score(self, features: np.ndarray, questions: Sequence[str]) -> list[Scored]:
        frames, count = len(features), len(questions)
        feed = {
            "features": features,
            "tokens": self.vocabulary.encode(questions),
            "question_index": np.repeat(np.arange(count), frames),
            "image_index": np.tile(np.arange(frames), count),
        }
        # A baseline that ignores the image or the question has no such input.
        values = self.graph.run(None, {name: value for name, value in feed.items() if name in self.inputs})
        outputs = dict(zip(self.outputs, values, strict=True))
        scored = []
        for number, question in enumerate(questions):
            rows = slice(number * frames, (number + 1) * frames)
            kind, doubt = self._read(question, outputs["kinds"][number] if "kinds" in outputs else None)
            calibration = self.manifest.calibration.get(kind, _NEVER)
            words = outputs["words"][rows] if "words" in outputs else None
            base = Scored(kind, self.manifest.labels, outputs["probabilities"][rows], calibration, doubt, words)
            if learned := self.manifest.site.get(plain_wording(question)):
                weights = self.site_weights[:, learned.column : learned.column + len(learned.answers)]
                base = score_fine_tuned_head(learned, weights, features, base)
            scored.append(base)
        return scored

    def _read(self, question: str, kinds: np.ndarray | None) -> tuple[str, str | None]:
        words = tokenize(question)
        unknown = [word for word in words if word not in self.vocabulary.ids]
        if len(unknown) == len(words):
            return UNSUPPORTED, None
        if kinds is None:
            kind = self.manifest.wordings.get(" ".join(words))
            if kind is None and 2 * len(unknown) >= len(words):
                return UNSUPPORTED, None
            return kind or "untrained", None if kind else "the model was not trained on this wording"
        kind = self.manifest.kinds[int(kinds.argmax())]
        if unknown:
            return kind, "the question has a word that the model does not know"
        alike = next((group for group in ALIKE_KINDS if kind in group), (kind,))
        certainty = kinds[np.isin(self.manifest.kinds, alike)].sum()
        return kind, "the model is unsure what the question asks" if certainty < _KIND_CERTAINTY else None


def score_fine_tuned_head(
    head: SiteQuestion, weights: np.ndarray, features: np.ndarray, base: Scored | None = None
) -> Scored:
    """Return a fine-tuned question's scores. `weights` is [feature_dim + 1, answers], with the bias last.

    In a model of format 1, a head may correct `base`. The probability of any other answer then stays withheld.
    """
    if base is None or not head.corrects_base:
        uniform = np.ones((len(features), len(head.answers)))
        return Scored("site", head.answers, apply_correction(uniform, features, weights), head.calibration)
    prior = base.select_labels(head.answers)
    probabilities = apply_correction(prior, features, weights) * prior.sum(1, keepdims=True).clip(max=1)
    return Scored(base.kind, head.answers, probabilities, head.calibration)


def load_array(path: Path) -> np.ndarray:
    try:
        return np.load(path, allow_pickle=False).astype(np.float32)
    except (OSError, ValueError, EOFError) as error:
        raise MedVQAError(f"{path} is missing or damaged: {error}") from error
