"""What a series' header says of its modality, plane, region, contrast and weighting."""

import re
from typing import NamedTuple

from pydicom import Dataset, uid

from medvqa_monai.dicom.attributes import of_frame, values

RELIABLE_ATTRIBUTE_IDS = {"modality", "plane"}
"""The attributes that a header can answer without the model."""
_MODALITIES = {
    **{"CT": "ct", "MR": "mr", "MG": "mammography", "XA": "angiography"},
    **dict.fromkeys(["CR", "DX", "RG", "PX", "IO", "RF"], "x-ray"),
    **dict.fromkeys(["US", "IVUS"], "ultrasound"),
    **dict.fromkeys(["NM", "PT"], "nuclear"),
}
_PROJECTIONS = ("x-ray", "mammography", "angiography")
_FILM_OF_SECTION = {"coronal": "frontal", "sagittal": "lateral"}
_VIEWS = {
    "frontal": "AP PA RLD LLD",
    "lateral": "LL RL LAT LATERAL ML LM",
    "oblique": "RLO LLO RAO LAO RPO LPO OBL OBLIQUE MLO LMO",
    "axial": "CC XCCL XCCM",
}
# The defined terms of PS3.16 Annex L, and the words that scanners write instead.
_BODY_PARTS = {
    "head": "HEAD BRAIN SKULL CEREBELLUM ORBIT IAC JAW MAXILLA FACE SELLA TMJ CIRCLEOFWILLIS HEADNECK SINUS",
    "neck": "NECK CAROTID THYROID LARYNX PHARYNX HEADNECK NECKCHEST NECKCHESTABDOMEN NECKCHESTABDPELV",
    "chest": "CHEST THORAX LUNG HEART MEDIASTINUM RIB STERNUM CHESTABDOMEN CHESTABDPELVIS CAP NECKCHEST "
    "NECKCHESTABDOMEN NECKCHESTABDPELV",
    "breast": "BREAST",
    "abdomen": "ABDOMEN ABD LIVER KIDNEY PANCREAS SPLEEN STOMACH GALLBLADDER ADRENAL COLON ABDOMENPELVIS CHESTABDOMEN "
    "CHESTABDPELVIS CAP NECKCHESTABDOMEN NECKCHESTABDPELV",
    "pelvis": "PELVIS HIP PROSTATE BLADDER UTERUS CERVIX OVARY RECTUM COLON ABDOMENPELVIS CHESTABDPELVIS CAP "
    "NECKCHESTABDPELV",
    "spine": "SPINE CSPINE TSPINE LSPINE SSPINE CTSPINE TLSPINE LSSPINE COCCYX",
    "extremity": "EXTREMITY ARM LEG HAND FOOT ANKLE KNEE ELBOW WRIST SHOULDER FINGER THUMB TOE FEMUR HUMERUS FOREARM "
    "THIGH CALF TIBIA HIP",
}
_WEIGHTINGS = {
    **{"T1": "t1", "T2": "t2", "FLUID_ATTENUATED": "flair", "DIFFUSION": "diffusion"},
    **dict.fromkeys(["PERFUSION", "PROTON_DENSITY", "STIR", "T2_STAR", "TOF", "FLOW_ENCODED", "TAGGING"], "other"),
}
_NO_CONTRAST = re.compile(r"(?i)(none|no|n|nil|without|non.?contrast|native|0)( iv)?( contrast)?")
_SAYS_NOTHING = re.compile(r"(?i)unknown|n/?a|\W*")
_NOT_BY_VEIN = re.compile(r"(?i)\b(oral|rectal|po|barium|intrathecal|intra.?articular)\b")
_BY_VEIN = re.compile(r"(?i)\b(iv|i\.v|intravenous)\b")


class HeaderFact(NamedTuple):
    answers: tuple[str, ...]
    reliable: bool = False
    """Written by the scanner rather than typed, so that it outranks the pixels."""


def header_facts(header: Dataset, geometric_plane: str | None) -> dict[str, HeaderFact]:
    """By attribute id. One on which the header is silent is left out."""
    is_scanners = not str(header.get("SOPClassUID", "")).startswith(uid.SecondaryCaptureImageStorage)
    modality = _MODALITIES.get(_text(header, "Modality"))
    plane, is_measured = None if modality in _PROJECTIONS else geometric_plane, True
    if plane and is_ct_localiser(header):
        plane = _FILM_OF_SECTION.get(plane)
    if not plane:
        plane, is_measured = next(iter(_named(_VIEWS, _text(header, "ViewPosition"))), None), False
    weighting = _WEIGHTINGS.get(_text(header, "AcquisitionContrast"))
    facts = {
        "modality": HeaderFact(_one(modality), is_scanners),
        "plane": HeaderFact(_one(plane), is_scanners and is_measured),
        "body_region": HeaderFact(_named(_BODY_PARTS, _text(header, "BodyPartExamined"))),
        "iv_contrast": HeaderFact(_one(_contrast(header))),
        "mr_weighting": HeaderFact(_one(weighting)),
    }
    return {attribute: fact for attribute, fact in facts.items() if fact.answers}


def is_ct_localiser(header: Dataset) -> bool:
    """It is a radiograph, taken by a CT scanner."""
    return header.get("Modality") == "CT" and "LOCALIZER" in values(header, "ImageType")


def _contrast(header: Dataset) -> str | None:
    if header.get("ContrastBolusAgentSequence") and "PerFrameFunctionalGroupsSequence" in header:
        given = of_frame(header, 0, "ContrastBolusUsageSequence").get("ContrastBolusAgentAdministered")
        return {"YES": "yes", "NO": "no"}.get(given)
    agent, route = _text(header, "ContrastBolusAgent"), _text(header, "ContrastBolusRoute")
    if _NO_CONTRAST.fullmatch(agent):
        return "no"
    if _BY_VEIN.search(f"{agent} {route}") and agent:
        return "yes"
    is_named = header.get("ContrastBolusAgentSequence") or not _SAYS_NOTHING.fullmatch(agent)
    return "yes" if is_named and not _NOT_BY_VEIN.search(f"{agent} {route}") else None


def _named(table: dict[str, str], text: str) -> tuple[str, ...]:
    words = {*re.findall("[A-Z]+", text), re.sub("[^A-Z]", "", text)}
    return tuple(answer for answer, terms in table.items() if words & set(terms.split()))


def _text(header: Dataset, keyword: str) -> str:
    return " ".join(map(str, values(header, keyword))).strip().upper()


def _one(answer: str | None) -> tuple[str, ...]:
    return (answer,) if answer else ()
