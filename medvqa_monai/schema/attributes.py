"""One `AttributeSpec` for each attribute of a series: its labels, codes, synonyms, modalities and aggregation."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple


class Code(NamedTuple):
    """A coded concept. pydicom's class imports its code tables, which takes 0.1 s."""

    value: str
    scheme_designator: str
    meaning: str


class Aggregation(StrEnum):
    """How the predictions for the frames of a series are combined."""

    MEAN = "mean"
    """The series has one label, and all frames vote."""
    ANY_PHASE = "any_phase"
    """The labels are yes and no. The frames of each phase vote, and one phase with yes decides."""
    ANY_FRAME = "any_frame"
    """The series has every label that any frame shows."""


@dataclass(frozen=True)
class LabelSpec:
    """One value of an attribute.

    Attributes:
        name: The answer as it is printed and stored.
        code: The answer's code in an SR. None selects a private code.
        synonyms: Comma-separated phrases that mean exactly this label, in addition to `name`.
        overlaps: Labels that users may also apply to a series with this label. They are never denied for it.
    """

    name: str
    code: Code | None = None
    synonyms: str = ""
    overlaps: tuple[str, ...] = ()


@dataclass(frozen=True)
class AttributeSpec:
    """A property of a series that a model predicts and that questions refer to.

    Attributes:
        id: The name in rows, questions files and model directories.
        title: The name in a report's summary.
        question: The text of the built-in question.
        question_type: The prefix of `Answer.kind`.
        labels: The possible values, in the order in which they are printed.
        topics: Comma-separated nouns that ask for the attribute after "what" or "which".
        modalities: The modalities to which the attribute applies. Empty means all.
        aggregation: How frame predictions are combined.
        uses_hounsfield: Whether CT frames are classified from their Hounsfield units, by a second network.
        is_per_acquisition: Whether all reformats of an acquisition have the same value.
        is_exhaustive: Whether an answer must list every label in view, and not only the main ones.
    """

    id: str
    title: str
    question: str
    question_type: str
    labels: tuple[LabelSpec, ...]
    topics: str = ""
    modalities: tuple[str, ...] = ()
    aggregation: Aggregation = Aggregation.MEAN
    uses_hounsfield: bool = False
    is_per_acquisition: bool = False
    is_exhaustive: bool = False

    @cached_property
    def label_names(self) -> tuple[str, ...]:
        return tuple(label.name for label in self.labels)

    @property
    def is_multi_label(self) -> bool:
        return self.aggregation is Aggregation.ANY_FRAME

    def get_label(self, name: str) -> LabelSpec:
        return self.labels[self.label_names.index(name)]


MODALITY = AttributeSpec(
    id="modality",
    title="Modality",
    question="What modality is this?",
    question_type="modality",
    topics="modality, imaging method, imaging technique, imaging technology, acquisition method",
    labels=(
        LabelSpec(
            "ct",
            Code("CT", "DCM", "Computed Tomography"),
            "cat scan, computed tomography, computerized tomography, computerised tomography",
            overlaps=("angiography",),
        ),
        LabelSpec("mr", Code("MR", "DCM", "Magnetic Resonance"), "mri, magnetic resonance", overlaps=("angiography",)),
        LabelSpec(
            "x-ray",
            Code("168537006", "SCT", "Plain radiography"),
            "xr, film, radiograph, radiography, radiographic, roentgenogram, plain film, plain x-ray, "
            "plain radiograph, plain radiography, projection radiograph",
        ),
        LabelSpec(
            "mammography",
            Code("MG", "DCM", "Mammography"),
            "mg, mammo, mammogram, mammograph, mammographic",
            overlaps=("x-ray",),
        ),
        LabelSpec(
            "ultrasound",
            Code("US", "DCM", "Ultrasound"),
            "us, sono, sonogram, sonography, sonographic, ultrasonography, ultrasonic",
        ),
        LabelSpec(
            "angiography",
            Code("XA", "DCM", "X-Ray Angiography"),
            "xa, angio, angiogram, angiographic",
            overlaps=("x-ray",),
        ),
        LabelSpec("nuclear", Code("NM", "DCM", "Nuclear Medicine"), "nm, nuclear medicine, nuc med, radionuclide"),
    ),
)
PLANE = AttributeSpec(
    id="plane",
    title="Plane",
    question="What plane is this?",
    question_type="plane",
    topics="plane, orientation, view, projection, plane of section, plane of acquisition",
    labels=(
        LabelSpec("axial", Code("62824007", "SCT", "Transverse"), "ax, tra, transverse, transversal, transaxial"),
        LabelSpec("coronal", Code("81654009", "SCT", "Coronal"), "cor", overlaps=("frontal",)),
        LabelSpec("sagittal", Code("30730003", "SCT", "Sagittal"), "sag, saggital, sagital", overlaps=("lateral",)),
        LabelSpec("frontal", Code("399033003", "SCT", "Frontal"), overlaps=("coronal",)),
        LabelSpec("lateral", Code("49370004", "SCT", "Lateral"), "lat, side view", overlaps=("sagittal",)),
        LabelSpec("oblique", Code("21114003", "SCT", "Oblique"), "obl", overlaps=("axial", "coronal", "sagittal")),
    ),
)
BODY_REGION = AttributeSpec(
    id="body_region",
    title="Body region",
    question="What body region is shown?",
    question_type="region",
    topics="region, area, body region, body part, bodypart, body area, anatomy, part of the body, parts of the body, "
    "area of the body, areas of the body, region of the body, regions of the body, part of the human body, "
    "part of body, part of the anatomy, part of the patient, area of the patient",
    aggregation=Aggregation.ANY_FRAME,
    labels=(
        LabelSpec("head", Code("69536005", "SCT", "Head"), "cranial"),
        LabelSpec("neck", Code("45048000", "SCT", "Neck")),
        LabelSpec("chest", Code("816094009", "SCT", "Chest"), "thorax, thoracic, thoracic cavity"),
        LabelSpec("breast", Code("76752008", "SCT", "Breast")),
        LabelSpec("abdomen", Code("818981001", "SCT", "Abdomen"), "abd, abdo, abdominal, belly, abdominal cavity"),
        LabelSpec("pelvis", Code("816092008", "SCT", "Pelvis"), "pel, pelv, pelvic, pelvic cavity"),
        LabelSpec("spine", Code("421060004", "SCT", "Spine"), "spinal, spinal column, vertebral column, backbone"),
        LabelSpec("extremity", Code("66019005", "SCT", "Extremity"), "extremities, limb, arm or leg, arm or a leg"),
    ),
)
IV_CONTRAST = AttributeSpec(
    id="iv_contrast",
    title="IV contrast",
    question="Was IV contrast given?",
    question_type="contrast",
    modalities=("ct", "mr"),
    aggregation=Aggregation.ANY_PHASE,
    uses_hounsfield=True,
    is_per_acquisition=True,
    labels=(LabelSpec("yes", Code("373066001", "SCT", "Yes")), LabelSpec("no", Code("373067005", "SCT", "No"))),
)
MR_WEIGHTING = AttributeSpec(
    id="mr_weighting",
    title="MR weighting",
    question="What is the MR weighting?",
    question_type="weighting",
    topics="weighting, contrast weighting, sequence weighting, sequence, pulse sequence",
    modalities=("mr",),
    labels=(
        LabelSpec("t1", Code("110804", "DCM", "T1 Weighted MR Signal Intensity")),
        LabelSpec("t2", Code("110805", "DCM", "T2 Weighted MR Signal Intensity")),
        LabelSpec("flair", None, "t2 flair, fluid attenuated inversion recovery", overlaps=("t2",)),
        LabelSpec("diffusion", Code("113043", "DCM", "Diffusion weighted"), "dwi, dw"),
        LabelSpec("other"),
    ),
)
ORGANS = AttributeSpec(
    id="organs",
    title="Organs",
    question="What organs are shown?",
    question_type="organ",
    topics="organ",
    is_exhaustive=True,
    aggregation=Aggregation.ANY_FRAME,
    labels=(
        LabelSpec("brain", Code("12738006", "SCT", "Brain")),
        LabelSpec("lung", Code("39607008", "SCT", "Lung")),
        LabelSpec("heart", Code("80891009", "SCT", "Heart")),
        LabelSpec("liver", Code("10200004", "SCT", "Liver")),
        LabelSpec("spleen", Code("78961009", "SCT", "Spleen")),
        LabelSpec("kidney", Code("64033007", "SCT", "Kidney")),
    ),
)

ATTRIBUTES = {spec.id: spec for spec in (MODALITY, PLANE, BODY_REGION, IV_CONTRAST, MR_WEIGHTING, ORGANS)}

# The classes of each label of a multi-label attribute, in one frame.
ABSENT, NEARBY, SHOWN = range(3)
VISIBILITY_CLASS_COUNT = 3
NEARBY_MARGIN_MM = 45
"""A label is NEARBY in a frame that shows a small part of it, or that lies within this distance of it."""
