"""The comparison of the header's answer with the pixels' answer."""

from medvqa_monai.results import Audit
from medvqa_monai.schema.estimates import Verdict

# Pairs of labels that can both describe one image.
_COMPATIBLE_LABELS = [
    *({"head", "neck"}, {"neck", "spine"}, {"abdomen", "pelvis"}, {"chest", "breast"}),
    *({"coronal", "frontal"}, {"sagittal", "lateral"}),
    *({"oblique", plane} for plane in ("axial", "coronal", "sagittal")),
]


def audit_header(pixel_verdict: Verdict, header_answer: str | None, *, is_built_in: bool) -> Audit | None:
    """Return the flag of a row. Only an answer that the model would state can raise one."""
    if pixel_verdict.text is None or pixel_verdict.abstention:
        return None
    if header_answer is None:
        return "gap" if is_built_in else None
    pairs = ({first, second} for first in pixel_verdict.text.split(", ") for second in header_answer.split(", "))
    return None if any(len(pair) == 1 or pair in _COMPATIBLE_LABELS for pair in pairs) else "disagreement"
