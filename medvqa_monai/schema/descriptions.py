"""The meaning of a description, such as "an axial or coronal CT without contrast", that the grammar has matched."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

from medvqa_monai.schema.attributes import ATTRIBUTES, IV_CONTRAST, ORGANS
from medvqa_monai.schema.intents import AllOf, AnyOf, Choice, Condition, HasLabel, Not, Query, negate
from medvqa_monai.schema.lexicon import Term, TermType

_NEGATING_PREFIXES = {"non", "no", "without", "sans", "before", "prior", "pre", "free"}
_NEGATING_CONNECTIVES = {"not", "rather", "instead"}
_DISJUNCTIONS = {"or", "andor", "nor"}
_CONJUNCTIONS = {"and", "but", "well", "including", "showing", "covering", "containing"}
_LIST_SEPARATORS = {",", "/"}
# These can be listed without a connective, as in "chest abdomen pelvis". Other pairs name one structure, as in
# "thoracic spine" or "pelvic kidney".
_CONSECUTIVE_REGIONS = {"head", "neck", "chest", "abdomen", "pelvis"}
# Before an organ, these describe the organ and not the image, as in "native kidney".
_ANATOMICAL_ADJECTIVES = {"frontal", "lateral", "oblique", *IV_CONTRAST.label_names}


class AmbiguousQuestionError(Exception):
    """Raised for a question that matches a sentence pattern but does not have exactly one meaning."""


@dataclass(frozen=True)
class _Item:
    """A term with the words that separate it from the previous term."""

    term: Term
    preceding_words: frozenset[str]
    is_negated: bool

    @property
    def domain(self) -> str:
        return "anatomy" if self.term.type is TermType.ANATOMY else self.term.labels[0].attribute_id

    @property
    def condition(self) -> Condition:
        condition = combine_all(self.term.labels)
        return negate(condition) if self.is_negated else condition


def interpret_description(
    tokens: Sequence[str], terms: Sequence[Term], *, allow_choice: bool = True
) -> tuple[Query, list[HasLabel]]:
    """Return the query, and the premises of a choice: "axial or coronal CT" assumes a CT.

    Args:
        tokens: The tokens of the description.
        terms: The terms that their placeholders refer to.
        allow_choice: If False, "A or B" is a condition and not a choice.

    Raises:
        AmbiguousQuestionError: If the scope of a connective or a negation is unclear, or the labels conflict.
    """
    items = _collect_items(tokens, terms)
    _check_negations(items)
    _check_compound_nouns(items)
    runs = [list(run) for _, run in groupby(items, lambda item: item.domain)]
    disjunctive_runs = [run for run in runs if any(item.preceding_words & _DISJUNCTIONS for item in run)]
    if not disjunctive_runs:
        _require(not {"either", "neither"} & set(tokens) and ("both" not in tokens or len(items) > 1))
        _check_conjunction(items)
        return combine_all([item.condition for item in items]), []
    run = disjunctive_runs[0]
    others = [item for item in items if item.domain != run[0].domain]
    _require(len(disjunctive_runs) == 1 and len(run) + len(others) == len(items) and "both" not in tokens)
    options = _collect_options(run)
    _require(("neither" in tokens) == ("nor" in tokens))
    if allow_choice and not {"either", "neither", "andor"} & set(tokens):
        _check_conjunction(others)
        premises = [item.condition for item in others]
        _require(all(isinstance(premise, HasLabel) for premise in premises))
        return Choice(options), [premise for premise in premises if isinstance(premise, HasLabel)]
    _require(not others)
    if "nor" in tokens:
        _require("or" not in tokens and "andor" not in tokens)
        return Not(AnyOf(options)), []
    return AnyOf(options), []


def combine_all(conditions: Sequence[Condition]) -> Condition:
    """Return the conjunction of `conditions`, flattened and without duplicates."""
    flattened = (part for item in conditions for part in (item.operands if isinstance(item, AllOf) else (item,)))
    operands = tuple(dict.fromkeys(flattened))
    return operands[0] if len(operands) == 1 else AllOf(operands)


def _require(condition: bool) -> None:
    if not condition:
        raise AmbiguousQuestionError


def _collect_items(tokens: Sequence[str], terms: Sequence[Term]) -> list[_Item]:
    items = []
    words: list[str] = []
    for token in tokens:
        term = terms[int(token[1:])] if token[0].isupper() else None
        if term is None or not term.labels:
            words.append(token)
            continue
        negation_count = sum(word in _NEGATING_PREFIXES | _NEGATING_CONNECTIVES for word in words)
        _require(negation_count <= 1)
        items.append(_Item(term, frozenset(words), is_negated=negation_count == 1))
        words = []
    # A connective after the last term links it to a phrase without a label, as in "a CT or an image".
    _require(bool(items) and not set(words) & (_DISJUNCTIONS | _NEGATING_CONNECTIVES | {"and", "but"}))
    _require(not items[0].preceding_words & (_DISJUNCTIONS | _NEGATING_CONNECTIVES))
    return items


def _check_negations(items: Sequence[_Item]) -> None:
    """The scope of "not", and of "no" before anatomy, is clear only if no further term follows."""
    for item in items[:-1]:
        _require(not item.preceding_words & _NEGATING_CONNECTIVES)
        _require(not (item.is_negated and item.term.type is TermType.ANATOMY))
    _require(not any(item.is_negated and len(item.term.labels) > 1 for item in items))


def _check_compound_nouns(items: Sequence[_Item]) -> None:
    for previous, item in pairwise(items):
        if item.term.type is not TermType.ANATOMY:
            continue
        if item.preceding_words & (_DISJUNCTIONS | _CONJUNCTIONS | _LIST_SEPARATORS | _NEGATING_CONNECTIVES):
            continue
        first, second = previous.term.labels[0], item.term.labels[0]
        if previous.term.type is TermType.ANATOMY:
            _require(not item.preceding_words and {first.label, second.label} <= _CONSECUTIVE_REGIONS)
        elif second.attribute_id == ORGANS.id and not item.preceding_words and item is items[-1]:
            _require(first.label not in _ANATOMICAL_ADJECTIVES)


def _check_conjunction(items: Sequence[_Item]) -> None:
    """Two labels of a single-label attribute, as in "CT angiogram", name something that the lexicon lacks."""
    conditions = combine_all([item.condition for item in items])
    operands = conditions.operands if isinstance(conditions, AllOf) else (conditions,)
    attribute_ids = [operand.attribute_id for operand in operands if isinstance(operand, HasLabel)]
    _require(all(ATTRIBUTES[name].is_multi_label or attribute_ids.count(name) == 1 for name in attribute_ids))


def _collect_options(run: Sequence[_Item]) -> tuple[HasLabel, ...]:
    _require(not run[0].preceding_words & _DISJUNCTIONS and bool(run[-1].preceding_words & _DISJUNCTIONS))
    options = []
    for index, item in enumerate(run):
        _require(index == 0 or bool(item.preceding_words & (_DISJUNCTIONS | {","})))
        _require(not item.preceding_words & ({"and", "but"} | _NEGATING_CONNECTIVES))
        condition = item.condition
        if not isinstance(condition, HasLabel) or condition in options:
            raise AmbiguousQuestionError
        options.append(condition)
    return tuple(options)
