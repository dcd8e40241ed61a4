"""The conditions under which an answer is not stated."""

from medvqa_monai.results import BELOW_THRESHOLD_PREFIX
from medvqa_monai.schema.estimates import Abstention, AttributeEstimate, ReasonCode

NOT_TRAINED = Abstention(ReasonCode.NOT_TRAINED, "the model was not trained for this question")
OUT_OF_DISTRIBUTION = Abstention(
    ReasonCode.OUT_OF_DISTRIBUTION, "the image is blank, or unlike the radiology that the model learned from"
)
QUESTION_NOT_VALIDATED = Abstention(
    ReasonCode.NOT_VALIDATED, "it is not a question about the model's attributes, and its answers were not validated"
)
IMAGE_TYPE_NOT_VALIDATED = Abstention(
    ReasonCode.NOT_VALIDATED, "the model's answers to this question were not validated on this type of image"
)
NOT_PRECISE = Abstention(ReasonCode.NOT_VALIDATED, "the model's answers were not precise enough in validation")
NOT_EXCLUDED = Abstention(ReasonCode.NOT_EXCLUDED, "the series' coverage neither clearly includes nor excludes it")


def check_threshold(confidence: float, threshold: float | None, min_confidence: float | None) -> Abstention | None:
    """Return why `confidence` is too low, if it is. `min_confidence` replaces the calibrated `threshold`."""
    if min_confidence is not None:
        threshold = min_confidence
    if threshold is None:
        return NOT_PRECISE
    if confidence < threshold:
        return Abstention(ReasonCode.BELOW_THRESHOLD, f"{BELOW_THRESHOLD_PREFIX} {threshold:.2f}")
    return None


def check_estimate(estimate: AttributeEstimate, min_confidence: float | None = None) -> Abstention | None:
    """Return why the labels of `estimate` cannot be stated, if they cannot."""
    if estimate.is_from_header:
        return None
    return estimate.abstention or check_threshold(estimate.confidence, estimate.threshold, min_confidence)
