"""A training config: a YAML file, or the name of a shipped one."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, model_validator

from medvqa_monai.errors import MedVQAError
from medvqa_monai.preprocessing import Preprocessing
from medvqa_monai.schema.attributes import ATTRIBUTES, MODALITY
from medvqa_monai.yaml_files import Strict, read_yaml, validate

SHIPPED = Path(__file__).with_name("configs")


class DataConfig(Strict):
    sets: list[str] = Field(["vqa-med-2019"], min_length=1)
    folds: int = Field(0, ge=0, le=50)
    validation_share: float = Field(0.1, gt=0, lt=1)
    yes_no_only: bool = False
    pool_test_split: bool = False
    also_train_on_rest: bool = False


class ImageConfig(Strict):
    name: str = "dinov2-s"
    size: int = Field(224, ge=16, le=2048)
    pretrained: bool = True
    frozen: bool = True
    grid: int = Field(0, ge=0, le=32)
    blocks: list[int] = []
    crop: bool = False
    drop_path: float = Field(0, ge=0, lt=1)
    weights: str | None = None

    @property
    def preprocessing(self) -> Preprocessing:
        return Preprocessing(size=self.size, crop=self.crop)

    @property
    def encoder(self) -> dict[str, Any]:
        return self.model_dump(exclude={"crop", "weights"})


class TeacherConfig(Strict):
    name: str
    weights: str | None = None
    strength: float = Field(1, gt=0)


class QuestionConfig(Strict):
    name: str = "lstm"
    width: int = Field(256, ge=2)
    embedding: int = Field(300, ge=1)
    vectors: Literal["learned", "word2vec", "glove", "fasttext", "skip-gram", "minilm"] = "learned"
    file: str | None = None
    train_vectors: bool = True
    dropout: float = Field(0, ge=0, lt=1)


class FusionConfig(Strict):
    name: str = "matrix"
    width: int = Field(352, ge=4)
    hidden: int = Field(512, ge=1)
    dropout: float = Field(0.2, ge=0, lt=1)


class HeadConfig(Strict):
    name: str = "classifier"
    tree_features: int | None = Field(None, ge=1)


class TrainingConfig(Strict):
    epochs: int = Field(20, ge=1)
    batch_size: int = Field(32, ge=1)
    batch_of: Literal["pairs", "images"] = "pairs"
    learning_rate: float = Field(1e-3, gt=0)
    image_rate: float = Field(1, gt=0)
    encoder_rate: float = Field(1, gt=0)
    layer_decay: float = Field(1, gt=0, le=1)
    schedule: Literal["constant", "cosine"] = "constant"
    weight_decay: float = Field(0, ge=0)
    select_by: Literal["accuracy", "loss", "last"] = "accuracy"
    patience: int | None = Field(None, ge=1)
    augment: list[str] = []
    views: int = Field(2, ge=1, le=64)
    amp: bool = True
    seed: int = Field(0, ge=0, lt=2**31)


class AttributeConfig(Strict):
    """With these settings, `medvqa train` trains attribute networks on the image encoder of `base_model`."""

    base_model: str = "default"
    ids: list[str] = Field(list(ATTRIBUTES), min_length=1)
    scanner_set: str = "scanner"
    use_published_sets: bool = True
    hidden_dim: int = Field(128, ge=1)
    max_augmented_series: int = Field(30, ge=0)
    rows_per_epoch: int = Field(6400, ge=1)
    folds: int = Field(4, ge=2, le=50)
    listing_probability: float = Field(0.6, ge=0.5, le=1)
    scanner_precision: float = Field(0.98, gt=0, le=1)
    collection_precision: float = Field(0.9, gt=0, le=1)
    published_precision: float = Field(0.9, gt=0, le=1)
    unvalidated: dict[str, list[str]] = {}

    @model_validator(mode="after")
    def _check_names(self) -> "AttributeConfig":
        modalities = [name for names in self.unvalidated.values() for name in names]
        for names, known in (([*self.ids, *self.unvalidated], ATTRIBUTES), (modalities, MODALITY.label_names)):
            if unknown := [name for name in names if name not in known]:
                raise ValueError(f"{unknown[0]!r} is not one of {', '.join(known)}")
        return self


class Config(Strict):
    name: str = Field("model", min_length=1, max_length=64)
    plugins: list[str] = []
    data: DataConfig = DataConfig()
    image: ImageConfig = ImageConfig()
    teacher: TeacherConfig | None = None
    question: QuestionConfig = QuestionConfig()
    fusion: FusionConfig = FusionConfig()
    head: HeadConfig = HeadConfig()
    training: TrainingConfig = TrainingConfig()
    attributes: AttributeConfig | None = None
    int8: bool = False
    sweep: list[dict[str, dict[str, Any]]] = []

    @model_validator(mode="after")
    def _teacher_needs_a_pupil(self) -> "Config":
        if self.teacher and self.image.frozen:
            raise ValueError("a teacher trains the image encoder, so image.frozen must be false")
        if self.attributes and self.sweep:
            raise ValueError("sweep cannot be combined with attributes; train each variant in its own directory")
        return self

    def changed(self, changes: dict[str, Any], origin: str = "the config") -> "Config":
        return validate(Config, _merge(self.model_dump(), changes), origin)

    def variants(self) -> Iterator[tuple[str, "Config"]]:
        """One config for each combination of the sweep's axes."""
        for combination in itertools.product(*(axis.items() for axis in self.sweep)):
            config = self.changed({"sweep": []})
            for label, changes in combination:
                config = config.changed(changes, f"sweep entry {label!r}")
            yield "_".join(label for label, _ in combination), config


def shipped_configs() -> list[str]:
    return sorted(path.stem for path in SHIPPED.glob("*.yaml"))


def load_config(name: str | Path, _extended_by: tuple[Path, ...] = ()) -> Config:
    path = Path(name) if Path(name).is_file() else SHIPPED / f"{name}.yaml"
    if not path.is_file():
        raise MedVQAError(f"{name} is neither a file nor a shipped config ({', '.join(shipped_configs())})")
    if path.resolve() in _extended_by:
        raise MedVQAError(f"{path} extends itself")
    document = read_yaml(path)
    if not isinstance(document.value, dict):
        raise MedVQAError(f"{path} must hold settings such as 'fusion: {{name: matrix}}'")
    settings = {"name": path.stem[:64], **document.value}
    base = Config()
    if parent := settings.pop("extends", None):
        beside = path.parent / str(parent)
        base = load_config(beside if beside.is_file() else str(parent), (*_extended_by, path.resolve()))
    config = validate(Config, _merge(base.model_dump(), settings), document)
    list(config.variants())  # A mistake in a sweep is named now, not an hour into it.
    return config


def _merge(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    return base | {
        key: _merge(base[key], value) if isinstance(value, dict) and isinstance(base.get(key), dict) else value
        for key, value in changes.items()
    }
