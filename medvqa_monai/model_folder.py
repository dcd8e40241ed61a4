"""A model is a folder: model.json, ONNX graphs and plain arrays. Opening one runs no code."""

import hashlib
import json
import math
from pathlib import Path
from typing import Any

from pydantic import Field

from medvqa_monai.errors import MedVQAError
from medvqa_monai.facts.schema import WITHHELD_KINDS
from medvqa_monai.files import read_text, write_atomically
from medvqa_monai.preprocessing import Preprocessing
from medvqa_monai.schema.attributes import ATTRIBUTES, IV_CONTRAST, MODALITY, ORGANS
from medvqa_monai.text import plain_wording
from medvqa_monai.yaml_files import Strict, validate

FORMAT_VERSION = 2
DEFAULT_MODEL = Path(__file__).with_name("default_model")
MANIFEST, ENCODER, ANSWERER = "model.json", "encoder.onnx", "answerer.onnx"
FAMILIAR, ADAPTER = "familiar.npy", "site.npy"
_MAX_CONFIDENCE = 0.9999
"""Rows round to four decimals, and no answer is certain."""
ANY_STRATUM = "any"
ATTRIBUTES_DIRECTORY = "attributes"
TRANSPOSED, HALVED = ".T", ".half"
"""These end the name of a weight that a graph holds transposed, or in half precision."""


class Calibration(Strict):
    """For one kind of question: from the network's probability to the chance of being right, and when to speak."""

    slope: float = 1.0
    intercept: float = 0.0
    threshold: float | None = None
    """None: too imprecise to be stated by default."""
    count: int = 0
    accuracy: float | None = None
    coverage: float | None = None
    precision: float | None = None

    def confidence(self, probability: float) -> float:
        return min(_MAX_CONFIDENCE, 0.5 * (1 + math.tanh((self.slope * logit(probability) + self.intercept) / 2)))


class Familiarity(Strict):
    """A frame is familiar if these features are as close as `threshold`, by cosine, to a row of familiar.npy."""

    start: int
    stop: int
    threshold: float = 0.0


class SiteQuestion(Strict):
    """A question learned by fine-tuning. Its answers are consecutive columns of site.npy."""

    question: str
    answers: list[str]
    column: int
    corrects_base: bool
    calibration: Calibration = Calibration()


class AttributeEntry(Strict):
    """How a model predicts one attribute, and on which types of image its answers may be stated.

    Attributes:
        labels: The order of the network's outputs.
        questions: Empty if the attribute has its own network. Otherwise the fusion network is asked one question,
            or one yes/no question for each label.
        has_hounsfield_network: Whether a second network classifies CT frames in HU.
        listing_probability: The lowest probability in some frame at which a multi-label attribute lists a label.
        calibration: By stratum, or by modality for all of its strata. Nothing is stated for any other stratum.
        correction_columns: By stratum, the first column in site.npy of a fine-tuned correction.
    """

    labels: list[str]
    questions: list[str] = []
    has_hounsfield_network: bool = False
    listing_probability: float = Field(0.95, ge=0.5, le=1)
    calibration: dict[str, Calibration] = {}
    correction_columns: dict[str, int] = {}

    @property
    def network_variants(self) -> list[bool]:
        """The values of `is_hounsfield` for which the model directory has a network."""
        return [] if self.questions else [False, True] if self.has_hounsfield_network else [False]

    def get_calibration(self, stratum: str) -> Calibration | None:
        return self.calibration.get(stratum) or self.calibration.get(stratum.partition("/")[0])


class Manifest(Strict):
    format_version: int = FORMAT_VERSION
    name: str = Field(min_length=1, max_length=64)
    version: str = ""
    """A digest of the folder's content."""
    preprocessing: Preprocessing
    image: dict[str, Any]
    """The image encoder's settings, from which it is rebuilt on a GPU."""
    familiarity: Familiarity | None = None
    kinds: list[str] = []
    """The kinds that the answerer tells apart. Without them, `wordings` gives the kind of each trained wording."""
    concepts: list[str] = []
    """The things that it can tell a question names."""
    wordings: dict[str, str] = {}
    calibration: dict[str, Calibration] = {}
    """By kind. It gives the confidence of the fusion network's answers, and does not permit stating them."""
    validated_questions: dict[str, Calibration] = {}
    """By normalized question text, the only questions for which the fusion network's answer may be stated."""
    attributes: dict[str, AttributeEntry] = {}
    site: dict[str, SiteQuestion] = {}
    scores: dict[str, Any] = {}
    labels: list[str]
    words: list[str]


def logit(probability: float) -> float:
    clipped = min(max(probability, 1e-5), 1 - 1e-5)
    return math.log(clipped / (1 - clipped))


def find_model(path: Path) -> Path:
    """The folder itself, or its only model: a MAP keeps each model in a folder of its own under the models path."""
    if (path / MANIFEST).is_file():
        return path
    if path.name == MANIFEST and path.is_file():
        return path.parent
    if (path / "metrics.json").is_file():
        raise MedVQAError(f"{path} is a training run; make a model of it with: medvqa export {path} -o MODEL")
    inside = sorted(path.glob(f"*/{MANIFEST}"))
    if len(inside) != 1:
        cause = f"holds {len(inside)} models; name one" if inside else f"is not a model folder: it has no {MANIFEST}"
        raise MedVQAError(f"{path} {cause if path.exists() else 'does not exist'}")
    return inside[0].parent


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    try:
        content = json.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise MedVQAError(f"{path} is damaged: {error}") from error
    version = content.get("format_version") if isinstance(content, dict) else None
    if version not in range(1, FORMAT_VERSION + 1):
        raise MedVQAError(f"{path} has format version {version}, and this release reads 1 to {FORMAT_VERSION}")
    manifest = validate(Manifest, content, str(path))
    return _migrate_version_1(manifest) if version == 1 else manifest


def get_attribute_network_path(model_directory: Path, attribute_id: str, is_hounsfield: bool) -> Path:
    return model_directory / ATTRIBUTES_DIRECTORY / f"{attribute_id}{'-hounsfield' * is_hounsfield}.onnx"


def list_weight_files(model_directory: Path) -> list[Path]:
    """Return the paths of a model's files other than the manifest, relative to `model_directory`."""
    paths = [model_directory / name for name in (ENCODER, ANSWERER, FAMILIAR, ADAPTER)]
    paths += sorted((model_directory / ATTRIBUTES_DIRECTORY).glob("*.onnx"))
    return [path.relative_to(model_directory) for path in paths if path.exists()]


def build_fusion_attributes(manifest: Manifest) -> dict[str, AttributeEntry]:
    """Return the entries of a model whose `facts` head predicts the attributes."""
    entries = {}
    for spec in ATTRIBUTES.values():
        kind = f"{spec.question_type}, yes or no" if spec in (IV_CONTRAST, ORGANS) else spec.question_type
        fine_tuned = manifest.site.get(plain_wording(spec.question))
        calibration = fine_tuned.calibration if fine_tuned else manifest.calibration.get(kind)
        if not manifest.kinds or calibration is None:
            continue
        questions = [f"Does this image show the {name}?" for name in spec.label_names] if spec is ORGANS else []
        # The published sets have almost no echocardiograms, so their calibration does not cover ultrasound anatomy.
        modalities = [name for name in MODALITY.label_names if name != "ultrasound" or not spec.is_multi_label]
        entries[spec.id] = AttributeEntry(
            labels=list(spec.label_names),
            questions=questions or [spec.question],
            calibration=dict.fromkeys(
                [ANY_STRATUM] if spec is MODALITY else spec.modalities or modalities, calibration
            ),
        )
    return entries


def _migrate_version_1(manifest: Manifest) -> Manifest:
    """Version 1 has neither attribute entries nor a calibration for each question."""
    validated_questions = {
        question: manifest.calibration[kind]
        for question, kind in manifest.wordings.items()
        if kind in manifest.calibration and kind not in WITHHELD_KINDS
    }
    changes = {"validated_questions": validated_questions, "attributes": build_fusion_attributes(manifest)}
    return manifest.model_copy(update={"format_version": FORMAT_VERSION, **changes})


def write_manifest(folder: Path, manifest: Manifest) -> Manifest:
    """Call it last: the version covers the folder's other files."""
    digest = hashlib.sha256(manifest.model_dump_json(exclude={"version", "scores"}).encode())
    for path in list_weight_files(folder):
        digest.update((folder / path).read_bytes())
    manifest = manifest.model_copy(update={"version": digest.hexdigest()[:12]})
    lines = (f" {json.dumps(key)}: {json.dumps(value)}" for key, value in manifest.model_dump().items())
    write_atomically(folder / MANIFEST, ("{\n" + ",\n".join(lines) + "\n}\n").encode())
    return manifest
