"""The closed lexicon. It replaces each phrase that names a label or an attribute with a typed placeholder.

A placeholder is a `TermType` letter and an index, such as `M0`. All other words stay in lower case, for the grammar.
"""

import re
import unicodedata
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cache

from medvqa_monai.schema.attributes import ATTRIBUTES, BODY_REGION, IV_CONTRAST, MODALITY, MR_WEIGHTING
from medvqa_monai.schema.intents import HasLabel


class TermType(StrEnum):
    MODALITY = "M"
    ANATOMY = "A"
    """A label of a multi-label attribute."""
    QUALIFIER = "Q"
    """An adjective, such as "axial" or "unenhanced"."""
    AGENT = "C"
    """A noun for IV contrast, which can be given."""
    TOPIC = "T"
    """The name of an attribute."""


@dataclass(frozen=True)
class Term:
    """A phrase of the lexicon. It asserts all of its `labels`; a topic has `attribute_id` instead."""

    type: TermType
    labels: tuple[HasLabel, ...] = ()
    attribute_id: str = ""
    premises: tuple[HasLabel, ...] = ()


_CT, _MR, _X_RAY = (HasLabel(MODALITY.id, name) for name in ("ct", "mr", "x-ray"))
_CHEST, _ABDOMEN, _PELVIS = (HasLabel(BODY_REGION.id, name) for name in ("chest", "abdomen", "pelvis"))
_ENHANCED, _UNENHANCED = HasLabel(IV_CONTRAST.id, "yes"), HasLabel(IV_CONTRAST.id, "no")
_PHRASES = {
    Term(TermType.AGENT, (_ENHANCED,)): "contrast, contrast agent, contrast medium, contrast media, contrast material, "
    "contrast dye, dye, contrast enhancement, contrast injection, contrast administration, contrast bolus",
    Term(TermType.AGENT, (_ENHANCED,), premises=(_MR,)): "gadolinium, gad, gado, gd, gadolinium contrast",
    Term(TermType.AGENT, (_ENHANCED,), premises=(_CT,)): "iodinated contrast, iodine contrast",
    Term(TermType.QUALIFIER, (_ENHANCED,)): "enhanced, contrasted, postcontrast, post con, ce, c +, + c",
    Term(TermType.QUALIFIER, (_UNENHANCED,)): "unenhanced, nonenhanced, noncontrast, noncontrasted, uncontrasted, "
    "noncon, non con, c -, precontrast, pre con, plain, native",
    Term(TermType.MODALITY, (_CT, _ENHANCED)): "cect",
    Term(TermType.MODALITY, (_CT, _UNENHANCED)): "ncct, nect",
    Term(TermType.MODALITY, (_X_RAY, _CHEST)): "cxr",
    Term(TermType.MODALITY, (_X_RAY, _ABDOMEN)): "axr",
    Term(TermType.MODALITY, (_CT, _ABDOMEN, _PELVIS)): "ctap",
    Term(TermType.ANATOMY, (_CHEST, _ABDOMEN, _PELVIS)): "cap",
    Term(TermType.ANATOMY, (_ABDOMEN, _PELVIS)): "abdominopelvic",
    Term(TermType.TOPIC, attribute_id=MR_WEIGHTING.id): "type of mri, kind of mri, type of mr, kind of mr, "
    "type of weighted image",
}
_IMAGE_NOUNS = (
    *("scan", "image", "imaging", "medical image", "medical imaging", "imaging study", "imaging exam"),
    *("study", "exam", "examination", "scanner", "machine"),
)
# Applied in this order, to case-folded text.
_SPELLINGS = (
    (r"[\u2018\u2019]", "'"),
    (r"(?<=\w)[-_\u2010\u2011](?=\w)", " "),
    (r"\b(pre|post)-(?= )", r"\1"),
    (r"\bx ?ray", "xray"),
    (r"\bfields? of view\b", "fov"),
    (r"\b(with)?in view\b", "inview"),
    (r"(?<=the )(imaged|scanned|scan|image) area\b", "fov"),
    (r"\b(axial|coronal|sagittal|oblique|transverse)(ly|s)\b", r"\1"),
    (r"\bt ?([12])(wi?|(?=weighted)|\b)", r"t\1 "),
    (r"\bw/o\b|\bwo\b", " without "),
    (r"\bw/", " with "),
    (r"\bi\.v\b\.?", "iv"),
    (r"\bu/s\b", "us"),
    (r"\band ?/ ?or\b", "andor"),
    (r"\b(yes ?/ ?no|y ?/ ?n)\b", "yes or no"),
    (r"\b(vs\b\.?|versus\b)", " or "),
    (r"&", " and "),
    (r"\(s\)", "s"),
    (r"\b(what|it|this|that|there|one)'s\b|\b(what)s\b", r"\1\2 is"),
    (r"\bi'd\b", "i would"),
    (r"\b(isn't (it|this)|aren't they)\W*$", "isnt it"),
    (r"\bi'm\b", "i am"),
    (r"(?<=\w )(that|which) (is|are)(n't| not)\b", "but not"),
    (r"\b(the |this )?patient's\b", "the"),
    (r"\btell us\b", "tell me"),
    (r"^[\s\"\u201c]+|[\s?.!\"\u201d]+$", ""),
    (r"[:;(]|\s[-\u2013\u2014]+\s|\?", " , "),
    (r"\)\s*$", ""),
)


def tokenize_question(text: str) -> tuple[str, list[Term]]:
    """Return the tokens, each followed by a space, and the terms that their placeholders refer to.

    Every character that is not white space or known punctuation stays a token, so that "T2*" is not read as "T2".
    """
    words = _split_words(text)
    phrases = _build_phrase_table()
    max_length = max(map(len, phrases))
    tokens: list[str] = []
    terms: list[Term] = []
    start = 0
    while start < len(words):
        candidates = (tuple(words[start : start + length]) for length in range(max_length, 0, -1))
        phrase = next((candidate for candidate in candidates if candidate in phrases), None)
        if phrase is None:
            tokens.append(words[start])
        else:
            tokens.append(f"{phrases[phrase].type}{len(terms)}")
            terms.append(phrases[phrase])
        start += len(phrase) if phrase else 1
    return "".join(f"{token} " for token in tokens), terms


def find_label(attribute_id: str, text: str) -> str | None:
    """Return the label of the attribute that `text` names, by its name or a synonym."""
    if text in ATTRIBUTES[attribute_id].label_names:
        return text
    term = _build_phrase_table().get(tuple(_split_words(text)))
    if term and len(term.labels) == 1 and term.labels[0].attribute_id == attribute_id:
        return term.labels[0].label
    return None


def _split_words(text: str) -> list[str]:
    text = unicodedata.normalize("NFKC", text).casefold()
    for pattern, replacement in _SPELLINGS:
        text = re.sub(pattern, replacement, text)
    return re.findall(r"\w+|\S", text)


@cache
def _build_phrase_table() -> dict[tuple[str, ...], Term]:
    entries = [(phrase, term) for term, phrases in _PHRASES.items() for phrase in phrases.split(", ")]
    routes = ("iv", "intravenous")
    entries += [
        (f"{route} {phrase}", term) for phrase, term in entries if term.type is TermType.AGENT for route in routes
    ]
    agents = [(phrase, term) for phrase, term in entries if term.type is TermType.AGENT]
    entries += [(f"{phrase} enhanced", replace(term, type=TermType.QUALIFIER)) for phrase, term in agents]
    modality_topic = Term(TermType.TOPIC, attribute_id=MODALITY.id)
    for noun in _IMAGE_NOUNS:
        entries += [(f"{word} of {noun}", modality_topic) for word in ("type", "kind", "sort")]
        entries.append((f"{noun} type", modality_topic))
    for spec in ATTRIBUTES.values():
        topic = Term(TermType.TOPIC, attribute_id=spec.id)
        entries += [(phrase, topic) for phrase in spec.topics.split(", ") if phrase]
        if spec is IV_CONTRAST:
            continue
        term_type = TermType.MODALITY if spec is MODALITY else TermType.QUALIFIER
        term_type = TermType.ANATOMY if spec.is_multi_label else term_type
        for label in spec.labels:
            term = Term(term_type, (HasLabel(spec.id, label.name),))
            phrases = [label.name, *label.synonyms.split(", ")] if label.name != "other" else []
            entries += [(phrase, term) for phrase in phrases if phrase]
    table = {tuple(_split_words(phrase)): term for phrase, term in entries}
    is_noun = (TermType.MODALITY, TermType.ANATOMY, TermType.TOPIC)
    # Short abbreviations get no plural: "mrs" is spectroscopy, and "cts" is carpal tunnel syndrome.
    plurals = {(*words[:-1], f"{words[-1]}s"): term for words, term in table.items() if term.type in is_noun}
    return {words: term for words, term in plurals.items() if len(words[-1]) > 3} | table
