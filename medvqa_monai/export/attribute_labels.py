"""From a table's question and answer to what they say about the attributes of the image."""

from dataclasses import dataclass, field

from medvqa_monai.schema.attributes import ATTRIBUTES
from medvqa_monai.schema.intents import AllOf, AnyOf, AttributeValue, Choice, Condition, HasLabel, Not, QuestionIntent
from medvqa_monai.schema.lexicon import find_label


@dataclass
class LabelConstraints:
    """The labels of one attribute that an image has, and those that it does not have."""

    present: set[str] = field(default_factory=set)
    absent: set[str] = field(default_factory=set)

    def is_satisfied_by(self, labels: tuple[str, ...]) -> bool:
        return self.present <= set(labels) and self.absent.isdisjoint(labels)


def derive_label_facts(intent: QuestionIntent, answer: str) -> dict[HasLabel, bool] | None:
    """Return the truth value of each label that `answer` determines, or None if it is no answer to `intent`.

    Several labels are separated by commas or plus signs. The result is empty for "no" to "Is this an axial CT?".
    """
    query = intent.query
    parts = [part.strip() for part in answer.replace("+", ",").split(",")]
    if isinstance(query, AttributeValue):
        spec = ATTRIBUTES[query.attribute_id]
        labels = {find_label(spec.id, part) for part in parts}
        if None in labels or (len(labels) > 1 and not spec.is_multi_label):
            return None
        return {HasLabel(spec.id, name): name in labels for name in spec.label_names}
    if isinstance(query, Choice):
        chosen = {
            option: any(option.answer_text in (part, find_label(option.attribute_id, part)) for part in parts)
            for option in query.options
        }
        return chosen if answer == "neither" or sum(chosen.values()) == len(parts) else None
    return _propagate(query, answer == "yes") if answer in ("yes", "no") else None


def _propagate(condition: Condition, is_true: bool) -> dict[HasLabel, bool]:
    match condition:
        case HasLabel():
            return {condition: is_true}
        case Not(operand):
            return _propagate(operand, not is_true)
        case AllOf(operands) | AnyOf(operands):
            if is_true != isinstance(condition, AllOf):
                return {}
            return {label: value for operand in operands for label, value in _propagate(operand, is_true).items()}
