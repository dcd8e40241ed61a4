"""The deterministic parser for questions about attributes. It accounts for every word, or returns None."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache

from medvqa_monai.schema.attributes import ATTRIBUTES, MODALITY, ORGANS
from medvqa_monai.schema.descriptions import AmbiguousQuestionError, interpret_description
from medvqa_monai.schema.grammar import match_sentences
from medvqa_monai.schema.intents import (
    AllOf,
    AttributeValue,
    Choice,
    HasLabel,
    Query,
    QuestionIntent,
    iter_labels,
    negate,
)
from medvqa_monai.schema.lexicon import Term, TermType, tokenize_question

# These bound the backtracking of the sentence patterns.
MAX_TOKEN_COUNT, MAX_TERM_COUNT = 28, 9
_ELLIPSES = (
    (r"\b(before|after) (the )?(C\d+) (was )?(given|injected|administered) $", r"\1 \3 "),
    (r"\b(with|without|pre|post|before|after) or (with|without|pre|post|before|after) (C\d+) ", r"\1 \3 or \2 \3 "),
    (r"\b(with|without) (C\d+) or (with|without) $", r"\1 \2 or \3 \2 "),
    (r"\bor (is (it|this)|are (they|these)) ", "or "),
    (r"\b(C\d+) free (?!of )", r"without \1 "),
)
# "The liver volume" is not an image, and "Are the kidneys both visible?" asks for more than presence.
_MEASUREMENT, _COMPLETENESS = re.compile(r"A\d+ (volume|cut) |\bone A"), re.compile(r"\b(both|(?<!at )all) ")
_CONNECTIVES = {"and", "or", "andor", "nor", "but", "not", ",", "/", "rather", "instead", "well"}
_VIEW_NOUNS = {"image", "scan", "series", "study", "slice", "section", "weighted"}

_DESCRIPTION_CAPTURES = ("labels", "fragment", "view", "present")

Captures = Mapping[str, Sequence[str]]


@lru_cache(maxsize=4096)
def parse_question(text: str) -> QuestionIntent | None:
    """Return the meaning of `text`, or None unless it is exactly and unambiguously a question about attributes."""
    tokens, terms = tokenize_question(text)
    if len(terms) > MAX_TERM_COUNT or tokens.count(" ") > MAX_TOKEN_COUNT:
        return None
    anatomy_count = sum(len(term.labels) for term in terms if term.type is TermType.ANATOMY)
    if _MEASUREMENT.search(tokens) or (anatomy_count == 1 and _COMPLETENESS.search(tokens)):
        return None
    for pattern, replacement in _ELLIPSES:
        tokens = re.sub(pattern, replacement, tokens)
    for captures in match_sentences(tokens.split()):
        with suppress(AmbiguousQuestionError):
            return _build_intent(captures, terms)
    return None


def _build_intent(captures: Captures, terms: Sequence[Term]) -> QuestionIntent:
    # "Check the liver" is a request about findings.
    if "request" in captures and "fragment" in captures:
        raise AmbiguousQuestionError
    query, premises = _build_query(captures, terms)
    described = {token for name in (*_DESCRIPTION_CAPTURES, "options") for token in captures.get(name, ())}
    for index, term in enumerate(terms):
        premises += term.premises + (() if f"{term.type}{index}" in described else term.labels)
    intent = QuestionIntent(query)
    specs = [ATTRIBUTES[attribute_id] for attribute_id in intent.attribute_ids]
    if any(premise.attribute_id == spec.id and not spec.is_multi_label for premise in premises for spec in specs):
        raise AmbiguousQuestionError
    # "Is the organ enhanced?" and "What is the orientation of the organ?" do not ask about the image.
    names_anatomy = any(term.attribute_id and ATTRIBUTES[term.attribute_id].is_multi_label for term in terms)
    if names_anatomy and not any(spec.is_multi_label for spec in specs):
        raise AmbiguousQuestionError
    if isinstance(query, AttributeValue) and len(modalities := specs[0].modalities) == 1:
        premises = [premise for premise in premises if premise != HasLabel(MODALITY.id, modalities[0])]
    return QuestionIntent(query, tuple(dict.fromkeys(premises)))


def _build_query(captures: Captures, terms: Sequence[Term]) -> tuple[Query, list[HasLabel]]:
    topics = {terms[int(token[1:])].attribute_id for token in captures.get("topic", ())}
    topics |= ATTRIBUTES.keys() & captures.keys()
    if len(topics) > 1:
        raise AmbiguousQuestionError
    if "options" in captures:
        query, premises = interpret_description(captures["options"], terms)
        if not isinstance(query, Choice) or not topics <= {option.attribute_id for option in query.options}:
            raise AmbiguousQuestionError
        return query, premises
    if topics:
        return AttributeValue(topics.pop()), []
    (name,) = captures.keys() & _DESCRIPTION_CAPTURES
    tokens = captures[name]
    # "Does it show an axial image?" describes the image, and "Does it show diffusion?" a finding.
    if name == "view" and not any(
        token in _VIEW_NOUNS or token[0] in (TermType.MODALITY, TermType.TOPIC) for token in tokens
    ):
        raise AmbiguousQuestionError
    # "Does it show the liver or the spleen?" asks for any of them, and "the chest or the abdomen" for which.
    names_organ = any(label.attribute_id == ORGANS.id for term in terms for label in term.labels)
    asks_for_any = name == "present" and (names_organ or not {"any", "least"}.isdisjoint(tokens))
    query, premises = interpret_description(tokens, terms, allow_choice=not asks_for_any)
    if "negation" not in captures:
        return query, premises
    is_list = bool(_CONNECTIVES & set(tokens)) or (name == "present" and len(list(iter_labels(query))) > 1)
    if is_list or not isinstance(query, HasLabel | AllOf):
        raise AmbiguousQuestionError
    return negate(query), premises
