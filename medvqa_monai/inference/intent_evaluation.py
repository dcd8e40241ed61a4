"""Evaluation of a parsed question on the attribute estimates of a series, in three-valued logic.

Every wording is evaluated on the same estimates and thresholds, so no wording can change or unlock an answer.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from medvqa_monai.inference.abstention import NOT_EXCLUDED, NOT_TRAINED, check_estimate, check_threshold
from medvqa_monai.schema.attributes import ATTRIBUTES, MODALITY, AttributeSpec
from medvqa_monai.schema.estimates import Abstention, AttributeEstimate, ReasonCode, Verdict
from medvqa_monai.schema.intents import (
    AllOf,
    AnyOf,
    AttributeValue,
    Choice,
    Condition,
    HasLabel,
    Not,
    QuestionIntent,
)

_YES, _NO, _NEITHER = "yes", "no", "neither"
_NO_LABEL = Abstention(ReasonCode.NOT_EXCLUDED, "the series clearly shows none of the labels that the model knows")
_INCOMPLETE_LIST = Abstention(ReasonCode.NOT_EXCLUDED, "the series probably shows more than the labels listed")
_UNKNOWN_MODALITY = Abstention(ReasonCode.PREMISE_NOT_CONFIRMED, "the modality is not known")


def evaluate_intent(
    intent: QuestionIntent, estimates: Mapping[str, AttributeEstimate], min_confidence: float | None = None
) -> Verdict:
    """Return the best answer, with an abstention unless the stated values of `estimates` determine it."""
    evaluator = _Evaluator(estimates, min_confidence)
    if isinstance(intent.query, AttributeValue):
        verdict = evaluator.get_value(ATTRIBUTES[intent.query.attribute_id])
    elif isinstance(intent.query, Choice):
        verdict = evaluator.choose(intent.query.options)
    else:
        verdict = evaluator.test(intent.query)
    if not intent.premises or verdict.text is None or _is_not_applicable(verdict):
        return verdict
    premises = _Evaluator(estimates, None).test(AllOf(intent.premises))
    if premises.text == _YES and not premises.abstention:
        return replace(verdict, is_from_header=verdict.is_from_header and premises.is_from_header)
    assumed = QuestionIntent(AllOf(intent.premises)).describe()
    message = f"the question assumes {assumed}, which is not confirmed for this series"
    return replace(verdict, abstention=Abstention(ReasonCode.PREMISE_NOT_CONFIRMED, message))


@dataclass(frozen=True)
class _Evaluator:
    estimates: Mapping[str, AttributeEstimate]
    min_confidence: float | None

    def get_value(self, spec: AttributeSpec) -> Verdict:
        inapplicability = self._check_modality(spec)
        estimate = self.estimates.get(spec.id)
        if estimate is None:
            verdict = Verdict(None, abstention=inapplicability)
            return verdict if _is_not_applicable(verdict) else Verdict(None, abstention=NOT_TRAINED)
        if not estimate.labels:
            return Verdict("none", estimate.confidence, estimate.abstention or _NO_LABEL)
        abstention = inapplicability or check_estimate(estimate, self.min_confidence)
        probable = {name for name, label in estimate.label_estimates.items() if label.is_present}
        if spec.is_exhaustive and not probable <= set(estimate.labels):
            abstention = inapplicability or estimate.abstention or _INCOMPLETE_LIST
        text = ", ".join(estimate.labels)
        return Verdict(text, estimate.confidence, abstention, estimate.frames, estimate.is_from_header)

    def test(self, condition: Condition) -> Verdict:
        match condition:
            case HasLabel():
                return self._test_label(condition)
            case Not(operand):
                verdict = self.test(operand)
                return replace(verdict, text={_YES: _NO, _NO: _YES}.get(verdict.text or ""))
            case AllOf(operands):
                return _combine([self.test(operand) for operand in operands], decisive_text=_NO)
            case AnyOf(operands):
                return _combine([self.test(operand) for operand in operands], decisive_text=_YES)

    def choose(self, options: Sequence[HasLabel]) -> Verdict:
        verdicts = {option: self._test_label(option) for option in options}
        chosen = [option for option in options if verdicts[option].text == _YES]
        if chosen:
            combined = _merge([verdicts[option] for option in chosen])
            return replace(combined, text=", ".join(option.answer_text for option in chosen))
        combined = _merge(list(verdicts.values()))
        if combined.text is None or not combined.abstention:
            return replace(combined, text=combined.text and _NEITHER)
        probability, best = max(
            ((self.estimates[option.attribute_id].probabilities.get(option.label, 0.0), option) for option in options),
            key=lambda pair: pair[0],
        )
        return replace(combined, text=best.answer_text, confidence=min(probability, combined.confidence))

    def _test_label(self, condition: HasLabel) -> Verdict:
        spec = ATTRIBUTES[condition.attribute_id]
        value = self.get_value(spec)
        if _is_not_applicable(value) and _YES not in spec.label_names:
            # A CT is not T1-weighted. In contrast, a radiograph is neither enhanced nor unenhanced.
            return replace(_Evaluator(self.estimates, None).get_value(MODALITY), text=_NO)
        if value.text is None:
            return value
        estimate = self.estimates[spec.id]
        if spec.is_multi_label:
            return self._test_presence(estimate, condition.label)
        if condition.label in estimate.labels:
            return replace(value, text=_YES)
        if condition.label in spec.get_label(estimate.labels[0]).overlaps:
            message = f"the terms {estimate.labels[0]} and {condition.label} overlap"
            return replace(value, text=_NO, abstention=Abstention(ReasonCode.AMBIGUOUS, message))
        return replace(value, text=_NO)

    def _test_presence(self, estimate: AttributeEstimate, label: str) -> Verdict:
        if estimate.is_from_header:
            # A header that names one region does not deny another.
            is_named = label in estimate.labels
            return Verdict(_YES, 1.0, is_from_header=True) if is_named else Verdict(None, abstention=NOT_EXCLUDED)
        presence = estimate.label_estimates.get(label)
        if presence is None:
            return Verdict(None, abstention=NOT_TRAINED)
        abstention = (
            estimate.abstention
            or presence.abstention
            or check_threshold(presence.confidence, estimate.threshold, self.min_confidence)
        )
        return Verdict(_YES if presence.is_present else _NO, presence.confidence, abstention, presence.frames)

    def _check_modality(self, spec: AttributeSpec) -> Abstention | None:
        if not spec.modalities:
            return None
        modality = self.estimates.get(MODALITY.id)
        if modality is None or check_estimate(modality):
            own = self.estimates.get(spec.id)
            return None if own and own.is_from_header else (own and own.abstention) or _UNKNOWN_MODALITY
        if modality.labels[0] in spec.modalities:
            return None
        return Abstention(ReasonCode.OTHER_MODALITY, f"it is asked of {' and '.join(spec.modalities).upper()} only")


def _is_not_applicable(verdict: Verdict) -> bool:
    return verdict.abstention is not None and verdict.abstention.code is ReasonCode.OTHER_MODALITY


def _combine(verdicts: Sequence[Verdict], decisive_text: str) -> Verdict:
    """One operand with `decisive_text` determines the result. Otherwise all operands are needed."""
    decisive = [verdict for verdict in verdicts if verdict.text == decisive_text]
    if not decisive:
        return _merge(verdicts)
    return max(decisive, key=lambda verdict: (not verdict.abstention, verdict.is_from_header, verdict.confidence))


def _merge(verdicts: Sequence[Verdict]) -> Verdict:
    """Return the verdict that rests on all of `verdicts`, which agree wherever they have a text."""
    if missing := [verdict for verdict in verdicts if verdict.text is None]:
        return missing[0]
    abstentions = [verdict.abstention for verdict in verdicts if verdict.abstention]
    # `select --min-confidence` may override BELOW_THRESHOLD, so any other reason takes precedence.
    abstention = min(abstentions, key=lambda reason: reason.code is ReasonCode.BELOW_THRESHOLD, default=None)
    return Verdict(
        verdicts[0].text,
        min(verdict.confidence for verdict in verdicts),
        abstention,
        tuple(dict.fromkeys(frame for verdict in verdicts for frame in verdict.frames)),
        all(verdict.is_from_header for verdict in verdicts),
    )
