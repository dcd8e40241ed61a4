"""Training one network on one fold."""

from collections.abc import Sequence
from pathlib import Path

import torch
from monai.utils import set_determinism

from medvqa_monai.config import Config
from medvqa_monai.datasets.example import Example
from medvqa_monai.datasets.splits import Fold
from medvqa_monai.facts.wording import grammar_words
from medvqa_monai.networks import VQANet
from medvqa_monai.networks.fact_head import FactHead
from medvqa_monai.networks.word_tree import WordTree
from medvqa_monai.text import plain_wording
from medvqa_monai.training.batches import Images, Pairs, distinct_images
from medvqa_monai.training.encoders import make_encoder
from medvqa_monai.training.engine import fit, make_evaluator, predict, rank
from medvqa_monai.training.fact_pairs import FactPairs
from medvqa_monai.training.features import cache_for, fast_autocast
from medvqa_monai.training.images import CachedViews, Pictures
from medvqa_monai.training.run_folder import Trained, build_network, save_trained
from medvqa_monai.training.teacher import Pupil
from medvqa_monai.training.vectors import make_vocabulary


class Learner:
    """Holds what the folds of one config share: a frozen encoder and its cache."""

    def __init__(self, config: Config, root: Path, device: torch.device) -> None:
        self.config, self.root, self.device = config, root, device
        set_determinism(config.training.seed)
        self.encoder = make_encoder(config.image).to(device) if config.image.frozen else None
        self.cache = cache_for(self.encoder, config, device) if self.encoder else None

    def prepare(self, examples: Sequence[Example]) -> tuple[VQANet, Pairs]:
        """A fresh network, and the batches to train it on."""
        config = self.config
        set_determinism(config.training.seed)
        texts = [example.question for example in examples]
        if config.head.name == "facts":
            texts += sorted(grammar_words() | {example.answer for example in examples})
        vocabulary, vectors = make_vocabulary(texts, config.question, self.root, config.training.seed)
        encoder = self.encoder or make_encoder(config.image)
        net = build_network(config, vocabulary.words, _answers(examples), encoder).to(self.device)
        if vectors is not None:
            embedding = net.question_encoder.embedding.weight
            embedding.data.copy_(torch.from_numpy(vectors))
            embedding.requires_grad_(config.question.train_vectors)
        images = self._images(examples, augmented=True)
        if isinstance(net.head, FactHead):
            net.head.quotes.spell(net.head.labels, vocabulary)
            pairs: Pairs = FactPairs(examples, images, vocabulary, net.head, config.training.seed)
        else:
            pairs = Pairs(examples, images, vocabulary, net.head)
        if config.image.pretrained or config.image.frozen:
            net.standardize_by(self._features(net, pairs, torch.arange(len(pairs.paths))))
        self._remember(net, pairs, images_too=True)
        return net, pairs

    def learn(self, fold: Fold, folder: Path) -> Trained:
        net, train = self.prepare(fold.train)
        torch.manual_seed(self.config.training.seed + rank())

        def plain(examples: Sequence[Example]) -> Pairs:
            return Pairs(examples, self._images(examples, augmented=False), train.vocabulary, net.head)

        def follow_encoders() -> None:
            self._remember(net, train, images_too=not self.config.image.frozen)

        validation, pupil = plain(fold.validation), self._pupil(net)
        history = fit(net, train, validation, self.config.training, self.device, folder, follow_encoders, pupil)
        if isinstance(net.head, WordTree):
            self._grow_tree(net, net.head, plain(fold.train))
        trained = Trained(
            self.config,
            train.vocabulary.words,
            _answers(fold.train),
            {plain_wording(example.question): example.category for example in fold.train},
            train.paths,
            fold.validation,
            history,
            predict(net, plain(fold.held_out), self.device),
        )
        if rank() == 0:
            save_trained(folder, trained, net)
            (folder / "checkpoint.pt").unlink()
        return trained

    def _pupil(self, net: VQANet) -> Pupil | None:
        if (teacher := self.config.teacher) is None:
            return None
        settings = {"name": teacher.name, "weights": teacher.weights, "frozen": True, "drop_path": 0}
        return Pupil(net, make_encoder(self.config.image.model_copy(update=settings)), teacher.strength).to(self.device)

    def _images(self, examples: Sequence[Example], *, augmented: bool) -> Images:
        paths, augment = distinct_images(examples), self.config.training.augment if augmented else []
        if self.cache is None:
            return Pictures(paths, self.config.image, augment, self.device)
        return CachedViews(
            [self.cache.features(paths, view) for view in range(self.config.training.views if augment else 1)]
        )

    @torch.no_grad()
    def _features(self, net: VQANet, pairs: Pairs, numbers: torch.Tensor) -> torch.Tensor:
        """Of these training images, unaugmented, as the encoder now sees them."""
        if self.config.image.frozen:
            return pairs.images.plain(numbers).to(self.device)
        encoder = net.image_encoder.eval()
        with fast_autocast(self.device, self.config.training.amp):
            return torch.cat([encoder(pairs.images.plain(batch)) for batch in numbers.split(64)])

    def _remember(self, net: VQANet, pairs: Pairs, *, images_too: bool) -> None:
        if isinstance(pairs, FactPairs) and isinstance(net.head, FactHead) and len(pairs.remembered_images):
            pairs.remember_questions(net.question_encoder, net.head.memory)
            if images_too:
                features = self._features(net, pairs, pairs.remembered_images)
                net.head.memory.remember_images(net.encoded_image(features).summary)

    def _grow_tree(self, net: VQANet, head: WordTree, pairs: Pairs) -> None:
        fused: list[torch.Tensor] = []
        make_evaluator(net, pairs, self.device, lambda outputs, _: fused.append(outputs["fused"].cpu())).run()
        answers = [example.answer for example in pairs.examples]
        head.fit_tree(torch.cat(fused), answers, self.config.head.tree_features, self.config.training.seed)
        head.to(self.device)


def _answers(examples: Sequence[Example]) -> list[str]:
    return sorted({example.answer for example in examples})
