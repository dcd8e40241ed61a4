"""The facts, and the concepts and topics by which questions refer to them."""

from collections.abc import Iterable
from dataclasses import dataclass

from medvqa_monai.schema import attributes

_CT_PLAIN = ("ct noncontrast", "ct with gi contrast")
_CT_ENHANCED = ("ct with iv contrast", "ct with gi and iv contrast")
_CTA, _MRA, _PET, _DOPPLER = (
    "cta - ct angiography",
    "mra - mr angiography/venography",
    "pet - positron emission",
    "us-d - doppler ultrasound",
)
_T1_ENHANCED = ("mr - t1w w/gadolinium", "mr - t1w w/gd (fat suppressed)")
_T1 = ("mr - t1w - noncontrast", *_T1_ENHANCED)
_T2 = ("mr - t2 weighted",)
_FLAIR = ("mr - flair", "mr - flair w/gd")
_DIFFUSION = ("mr - dwi diffusion weighted", "mr - adc map (app diff coeff)")
_OTHER_MR = ("mr - pdw proton density", "mr - stir", "mr t2* gradient,gre,mpgr,swan,swi", "mr - other pulse seq.")
_BARIUM = ("bas - barium swallow", "ugi - upper gi", "be - barium enema", "sbft - small bowel")
_ENHANCED = (*_CT_ENHANCED, _CTA, *_T1_ENHANCED, "mr - flair w/gd", "angiography", "venogram")

_MODALITIES = {
    "ct": (*_CT_PLAIN, *_CT_ENHANCED, _CTA, "ct - myelogram"),
    "mr": (*_T1, *_T2, *_FLAIR, *_DIFFUSION, _MRA, *_OTHER_MR, "mr - fiesta"),
    "x-ray": ("x-ray", *_BARIUM),
    "mammography": ("mammography",),
    "ultrasound": ("ultrasound", _DOPPLER),
    "angiography": ("angiography", "venogram"),
    "nuclear": ("nuclear", _PET),
}
_WEIGHTINGS = {"t1": _T1, "t2": _T2, "flair": _FLAIR, "diffusion": _DIFFUSION}
_PLANES = {
    "axial": ("axial", "transverse", "mammo - cc", "mammo - mag cc"),
    "coronal": ("coronal",),
    "sagittal": ("sagittal", "longitudinal"),
    "frontal": ("frontal", "ap", "pa", "decubitus"),
    "lateral": ("lateral",),
    "oblique": ("oblique", "mammo - mlo"),
}
REGIONS = attributes.BODY_REGION.label_names
ORGANS = attributes.ORGANS.label_names

# An image is in exactly one class of each fact. Techniques and views are named as VQA-Med 2019 names them.
FACTS: dict[str, tuple[str, ...]] = {
    "technique": tuple(name for names in _MODALITIES.values() for name in names),
    "view": (*(name for names in _PLANES.values() for name in names), "3d reconstruction"),
    **dict.fromkeys(REGIONS + ORGANS, ("absent", "present")),
}
CLASSES = [(fact, name) for fact, names in FACTS.items() for name in names]


@dataclass(frozen=True)
class Concept:
    """Something that an image is or is not: some classes of one fact."""

    attribute: str
    fact: str
    classes: tuple[str, ...]

    def covers(self, fact: str, name: str) -> bool:
        return fact == self.fact and name in self.classes


def _each(names: Iterable[str]) -> dict[str, tuple[str, ...]]:
    return {name: (name,) for name in names}


def _concepts(attribute: str, fact: str, groups: dict[str, tuple[str, ...]]) -> dict[str, Concept]:
    return {name: Concept(attribute, fact, classes) for name, classes in groups.items()}


def _topic(fact: str, answers: dict[str, tuple[str, ...]]) -> dict[str, Concept]:
    return _concepts(fact, fact, answers)


def _places(attribute: str, names: Iterable[str]) -> dict[str, Concept]:
    """Each is a fact of its own, because one picture may show several."""
    return {name: Concept(attribute, name, ("present",)) for name in names}


_CONTRAST = {
    "contrast": _ENHANCED,
    "noncontrast": tuple(name for name in FACTS["technique"] if name not in _ENHANCED),
    "gi contrast": ("ct with gi contrast", "ct with gi and iv contrast", *_BARIUM),
}
CONCEPTS: dict[str, Concept] = {
    **_concepts("modality", "technique", _MODALITIES),
    **_concepts("subtype", "technique", {"cta": (_CTA,), "mra": (_MRA,), "pet": (_PET,), "doppler": (_DOPPLER,)}),
    **_concepts("plane", "view", _PLANES),
    **_concepts("projection", "view", _each(["ap", "pa"])),
    **_places("region", REGIONS),
    **_concepts("weighting", "technique", _WEIGHTINGS),
    **_concepts("contrast", "technique", _CONTRAST),
    **_places("organ", ORGANS),
}
# From easiest to hardest: a question on several attributes is calibrated as its hardest.
ATTRIBUTES = ("modality", "plane", "region", "weighting", "organ", "projection", "subtype", "contrast")

_RESPELT = {"ct with iv contrast": "ct w/contrast (iv)", "ct with gi and iv contrast": "ct - gi & iv contrast"}
_ROUTINE = {"ct": _CT_PLAIN + _CT_ENHANCED, "mr": _T1 + _T2}
_SECTIONS = {"coronal": "frontal", "sagittal": "lateral"}
# Questions of what or which, with the meaning of each answer.
# From coarse to fine: a published wording asks for the first topic that holds its answers.
TOPICS: dict[str, dict[str, Concept]] = {
    "modality": _topic("technique", _MODALITIES),
    "modality in detail": _topic(
        "technique",
        _ROUTINE | _each(name for name in FACTS["technique"] if name not in _ROUTINE["ct"] + _ROUTINE["mr"]),
    ),
    "technique": _topic("technique", _each(FACTS["technique"])),
    "technique, abbreviated": _topic("technique", {_RESPELT.get(name, name): (name,) for name in FACTS["technique"]}),
    "weighting": _topic("technique", _WEIGHTINGS),
    "contrast route": _topic(
        "technique",
        {
            "iv": tuple(name for name in _ENHANCED if name != "ct with gi and iv contrast"),
            "gi and iv": ("ct with gi and iv contrast",),
            "gi": ("ct with gi contrast", *_BARIUM),
            "none": tuple(name for name in _CONTRAST["noncontrast"] if name not in _CONTRAST["gi contrast"]),
        },
    ),
    "plane": _topic("view", _PLANES),
    "view": _topic("view", _each(FACTS["view"])),
    # A frontal radiograph lies in the coronal plane, which is what SLAKE answers.
    "scan plane": _topic(
        "view", {"axial": _PLANES["axial"]} | {cut: _PLANES[cut] + _PLANES[film] for cut, film in _SECTIONS.items()}
    ),
    "region": _places("region", REGIONS),
}

YES_NO = {attribute: f"{attribute}, yes or no" for attribute in ATTRIBUTES}
EITHER_OR = {attribute: f"{attribute}, either or" for attribute in ATTRIBUTES if attribute != "organ"}
OPEN_KINDS = ("organ system", "abnormality", "anatomy", "findings")
DIAGNOSIS, UNSUPPORTED = "diagnosis", "unsupported"
KINDS = (*TOPICS, *YES_NO.values(), *EITHER_OR.values(), *OPEN_KINDS, DIAGNOSIS, UNSUPPORTED)

# These differ only in how finely they answer, so a question that lies between two of them is still understood.
ALIKE_KINDS = (
    ("plane", "view", "scan plane"),
    ("modality", "modality in detail", "technique", "technique, abbreviated"),
)
# Their scores come from a few body parts, nearly all diseased, and say nothing of a hospital's archive.
WITHHELD_KINDS = ("abnormality", "normality", "anatomy", "findings", DIAGNOSIS)

FACT_ANSWERS = tuple(
    dict.fromkeys(["yes", "no", *CONCEPTS, *(answer for topic in TOPICS.values() for answer in topic)])
)


@dataclass(frozen=True)
class Reading:
    """What a question asks: its kind and, for yes/no and either/or questions, the concepts that it names."""

    kind: str
    concepts: tuple[str, ...] = ()

    @staticmethod
    def of(concepts: Iterable[str], kinds: dict[str, str]) -> "Reading":
        names = tuple(sorted(set(concepts)))
        return Reading(kinds[max((CONCEPTS[name].attribute for name in names), key=ATTRIBUTES.index)], names)
