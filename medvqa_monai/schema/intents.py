"""The meaning of a parsed question: a condition to test, a choice between labels, or an attribute to name."""

from collections.abc import Iterator
from dataclasses import dataclass

from medvqa_monai.schema.attributes import ATTRIBUTES, IV_CONTRAST


@dataclass(frozen=True)
class HasLabel:
    attribute_id: str
    label: str

    @property
    def answer_text(self) -> str:
        """The answer that names this label as an option of an either/or question."""
        if self.attribute_id == IV_CONTRAST.id:
            return "contrast" if self.label == "yes" else "noncontrast"
        return self.label


@dataclass(frozen=True)
class Not:
    operand: "Condition"


@dataclass(frozen=True)
class AllOf:
    operands: tuple["Condition", ...]


@dataclass(frozen=True)
class AnyOf:
    operands: tuple["Condition", ...]


Condition = HasLabel | Not | AllOf | AnyOf


@dataclass(frozen=True)
class Choice:
    options: tuple[HasLabel, ...]


@dataclass(frozen=True)
class AttributeValue:
    attribute_id: str


Query = Condition | Choice | AttributeValue


@dataclass(frozen=True)
class QuestionIntent:
    """A parsed question.

    Attributes:
        query: What is asked.
        premises: What the question assumes, as "this CT" does. No answer is stated unless they hold.
    """

    query: Query
    premises: tuple[HasLabel, ...] = ()

    @property
    def attribute_ids(self) -> list[str]:
        """The attributes that the query refers to, in the order of `ATTRIBUTES`."""
        if isinstance(self.query, AttributeValue):
            return [self.query.attribute_id]
        referenced = {label.attribute_id for label in iter_labels(self.query)}
        return [attribute_id for attribute_id in ATTRIBUTES if attribute_id in referenced]

    @property
    def required_attribute_ids(self) -> set[str]:
        """The attributes of the query and of the premises."""
        return {*self.attribute_ids, *(premise.attribute_id for premise in self.premises)}

    @property
    def question_type(self) -> str:
        """The value of `Answer.kind`. A question on several attributes has the type of the last."""
        prefix = ATTRIBUTES[self.attribute_ids[-1]].question_type
        if isinstance(self.query, AttributeValue):
            return prefix
        return f"{prefix}, {'either or' if isinstance(self.query, Choice) else 'yes or no'}"

    def describe(self) -> str:
        """Return the `interpretation` of rows and reports, such as "iv_contrast = no"."""
        text = _describe_query(self.query)
        return f"{text}, assuming {_describe_query(AllOf(self.premises))}" if self.premises else text


def negate(condition: Condition) -> Condition:
    if isinstance(condition, Not):
        return condition.operand
    if isinstance(condition, HasLabel) and condition.label in ("yes", "no"):
        return HasLabel(condition.attribute_id, "no" if condition.label == "yes" else "yes")
    return Not(condition)


def iter_labels(query: Query) -> Iterator[HasLabel]:
    match query:
        case HasLabel():
            yield query
        case Not(operand):
            yield from iter_labels(operand)
        case AllOf(operands) | AnyOf(operands) | Choice(operands):
            for operand in operands:
                yield from iter_labels(operand)


def _describe_query(query: Query, *, is_nested: bool = False) -> str:
    match query:
        case AttributeValue(attribute_id):
            return attribute_id
        case HasLabel(attribute_id, label):
            return f"{attribute_id} {'includes' if ATTRIBUTES[attribute_id].is_multi_label else '='} {label}"
        case Not(HasLabel(attribute_id, label)):
            return f"{attribute_id} {'excludes' if ATTRIBUTES[attribute_id].is_multi_label else '!='} {label}"
        case Not(operand):
            return f"not ({_describe_query(operand)})"
        case Choice(options):
            return f"which of: {', '.join(map(_describe_query, options))}"
        case AllOf(operands) | AnyOf(operands):
            separator = " and " if isinstance(query, AllOf) else " or "
            text = separator.join(_describe_query(operand, is_nested=True) for operand in operands)
            return f"({text})" if is_nested else text
