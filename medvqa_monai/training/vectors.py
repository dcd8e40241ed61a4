"""The vocabulary, and the word vectors that its embedding starts from."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from medvqa_monai.config import QuestionConfig
from medvqa_monai.errors import MedVQAError
from medvqa_monai.files import read_text
from medvqa_monai.text import RESERVED_IDS, Vocabulary, tokenize

_MINILM = "Xenova/all-MiniLM-L6-v2"
_EVERYDAY_WORDS = 9000


def make_vocabulary(
    texts: Sequence[str], config: QuestionConfig, root: Path, seed: int
) -> tuple[Vocabulary, np.ndarray | None]:
    """The vectors are [len(vocabulary), embedding], or None if they are to be learned from a random start."""
    words = sorted({word for text in texts for word in tokenize(text)})
    if config.vectors == "learned":
        return Vocabulary(words), None
    if config.vectors == "minilm":
        words, known = _minilm(words, config.embedding)
    else:
        known = _from_gensim(words, texts, config, root, seed)
    found = np.stack(list(known.values()))
    if found.shape[1] != config.embedding:
        raise MedVQAError(f"{config.file} has vectors of {found.shape[1]} numbers; set question.embedding to that")
    vectors = np.random.default_rng(seed).normal(0, found.std(), (len(words) + RESERVED_IDS, config.embedding))
    vectors[:RESERVED_IDS] = 0
    vocabulary = Vocabulary(words)
    vectors[[vocabulary.ids[word] for word in known]] = found
    return vocabulary, vectors.astype(np.float32)


def _from_gensim(
    words: list[str], texts: Sequence[str], config: QuestionConfig, root: Path, seed: int
) -> dict[str, np.ndarray]:
    from gensim.models import KeyedVectors, Word2Vec, fasttext

    path = None
    if config.file:
        path = Path(config.file) if Path(config.file).is_file() else root / config.file
        if not path.is_file():
            raise MedVQAError(f"question.file: {config.file} is in neither the current folder nor {root}")
    if config.vectors == "skip-gram":
        sentences = [tokenize(line) for line in [*texts, *(read_text(path).splitlines() if path else [])]]
        table = Word2Vec(sentences, vector_size=config.embedding, sg=1, min_count=1, seed=seed, workers=1).wv
    elif path is None:
        raise MedVQAError(f"question.vectors is {config.vectors}, which needs question.file")
    else:
        binary = ".bin" in path.suffixes
        try:
            if config.vectors == "fasttext" and binary:
                table = fasttext.load_facebook_vectors(str(path))
            else:
                table = KeyedVectors.load_word2vec_format(path, binary=binary, no_header=config.vectors == "glove")
        except (ValueError, EOFError, NotImplementedError) as error:
            raise MedVQAError(f"{path} is not a {config.vectors} file: {error}") from error
    if not (known := {word: table[word] for word in words if word in table}):
        raise MedVQAError(f"{path} has none of the words of the questions")
    return known


def _minilm(words: list[str], width: int) -> tuple[list[str], dict[str, np.ndarray]]:
    """Each word as the sentence encoder embeds it alone, so that an untrained word lies near its trained synonyms."""
    from huggingface_hub import hf_hub_download
    from sklearn.decomposition import PCA
    from tokenizers import Tokenizer

    from medvqa_monai.inference.graphs import open_graph

    try:
        settings = Tokenizer.from_file(hf_hub_download(_MINILM, "tokenizer.json"))
        graph = open_graph(Path(hf_hub_download(_MINILM, "onnx/model.onnx")))
    except OSError as error:
        raise MedVQAError(f"cannot download {_MINILM} from huggingface.co: {str(error).splitlines()[0]}") from error
    settings.padding = None
    tokenizer = settings.compile()
    # The tokenizer's ids run from common words to rare ones.
    pieces = sorted(tokenizer.get_vocab().items(), key=lambda item: item[1])
    everyday = [piece for piece, _ in pieces if piece.isascii() and piece.isalpha()][:_EVERYDAY_WORDS]
    words = sorted({*words, *everyday})
    encoded = [tokenizer.encode(word).ids for word in words]
    rows: dict[str, np.ndarray] = {}
    for length in set(map(len, encoded)):
        chosen = [number for number, ids in enumerate(encoded) if len(ids) == length]
        ids = np.array([encoded[number] for number in chosen], dtype=np.int64)
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        rows |= zip((words[number] for number in chosen), graph.run(None, feed)[0].mean(1), strict=True)
    full = np.stack([rows[word] for word in words])
    reduced = PCA(width, svd_solver="covariance_eigh").fit_transform(full / np.linalg.norm(full, axis=1, keepdims=True))
    return words, dict(zip(words, reduced / reduced.std(), strict=True))
