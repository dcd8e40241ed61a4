"""The sentence patterns of questions about attributes, as regular expressions over the tokens of `lexicon`.

A pattern is written with words, groups, `|`, `?`, `*` and `+`. `<name>` includes a rule of `_RULES`, `{name: ...}`
captures, and a capital letter matches a placeholder of that `TermType`. A pattern must match the whole question.
Each token is encoded as one character, which makes the expressions ten times as fast to compile.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import product

_RULES = {
    "be": "is | are | was | were",
    "do": "does | do | did",
    "have": "has | have",
    "article": "a | an | the",
    "this": "this | these | the | that | those | my",
    "whether": "whether | if | that | whether or not",
    "what": "what | which",
    "person": "i | we | you",
    "label": "call | consider | describe | label | tag | classify | class | categorize | file | code | index | flag "
    "| mark | route | hang | catalog | list | record | assign | sort",
    "labelled": "called | considered | described | labeled | labelled | tagged | classified | classed | categorized "
    "| filed | coded | indexed | flagged | marked | routed | cataloged | listed | recorded | sorted",
    "viewing": "looking at | seeing | viewing | dealing with | scrolling through | working with | reviewing",
    "noun": "image | images | picture | pictures | scan | scans | series | study | studies | exam | examination "
    "| slice | slices | frame | frames | acquisition | section | sections | volume | stack | imaging | data "
    "| dataset | file | dicom | cut | cuts | exams | radiology | run",
    "view": "fov | (imaged | scanned | scan | image) (volume | range | field) | scan? coverage",
    "taken": "taken | acquired | performed | done | obtained | scanned | imaged | captured | made | produced "
    "| generated | created | recorded | shot | reconstructed | reformatted | displayed | shown | oriented | sliced "
    "| presented | viewed | run | cut | sectioned | conducted | carried out",
    "shown": "shown | seen | visible | visualized | visualised | depicted | displayed | pictured | imaged | scanned "
    "| included | covered | captured | represented | demonstrated | inview | viewable | examined | featured",
    "show": "show | shows | contain | contains | include | includes | cover | covers | depict | depicts | display "
    "| displays | capture | captures | demonstrate | demonstrates | represent | represents | visualize | span "
    "| spans | (go | goes | pass | passes | cut | cuts | run | runs) through | (extend | extends) (through | into "
    "| to) | reach | reaches | encompass | encompasses | feature | features | take in | catch | catches",
    "showing": "showing | containing | including | covering | depicting | displaying",
    "given": "(given | administered | injected | used | applied | on board) (intravenously | iv)? (to the patient)?",
    "without": "without | with no | sans | before | prior to | pre | free of",
    "with": "with | after | post | following | using",
    # The series itself. Terms in a subject are premises: "this chest CT".
    "source": "<this> (current | present | given | provided | attached | medical | radiology)? (((Q weighted? | A "
    "| C)* M <noun>* | (Q weighted? | A)* <noun>+) (of the A)? | (<noun> | M)? T ((of | in | for) <this> (M "
    "| <noun>)+)?)",
    "subject": "(any of)? <source> | this one? | these | it | they | that",
    "location": "anywhere? here | anywhere | at all | (both | all)? anywhere? (in | on | within | inside | for "
    "| during | with) (any of)? (<subject> | <view>) | in <view> of <source> | in <this> <view> (of <source>)?",
    "frame_of": "<this> <view> (of <source>)? | <source> | frame",
    # One element of a description such as "an axial chest CT with contrast".
    "qualifier": "(non? Q | (non | post)? C | <without> (any | a | an | the use of)? C | no C | C free) (weighted "
    "| reformat | reformats | reformation | reconstruction | recon | mpr | direction | protocol | angle "
    "| oriented)? T?",
    "element": "<article>? (<qualifier> | (regular | standard | ordinary | conventional)? non? M (based | scanner "
    "| machine | unit)? T? | A T? | <noun>) | <taken>? (in | on | at | along | with | using | by | via | from "
    "| as) <article>? <qualifier> | <taken>? (on | with | using | by | via | from | as) <article>? M (scanner "
    "| machine)? T? | <taken>? (<with> | having) (any | <article> | the use of | the administration of)? C <given>? "
    "| <taken> <without> any? C <given>? | <taken> Q | (of | through | from | <showing> | (that "
    "| which) <show>) <article>? A T? | with <article>? A <shown>",
    "connective": ", | / | ,? (and | or | andor | nor | but) not? | ,? not | rather than | instead of",
    "description": "(both | either | neither)? <element> (<connective>? <element>)*",
    "anatomy": "(both | either | neither)? ((any | some | at least one) (part | portion)? of | part of)? (<article> "
    "| any | no)? A (T | tissue)? ((<connective> | as well as)? <article>? A T?)*",
    "agent": "(any? (evidence | sign | signs) of)? (any | a | an | some | no)? C",
    "negation": "not | (something | anything | (in | of)? (a | an | some | any) (T | M? <noun>)) (other than | but "
    "| besides | except) | other than",
    # The rest of a question that starts with "what modality".
    "topic": "((type | kind | sort) of)? (imaging | image | scan | scanning | slice | acquisition | anatomical "
    "| anatomic | radiological | radiology | medical | major | internal | body | series | study | M)* {topic: T+} "
    "(type | label)?",
    "neutral": "<be> | <do> | <have> | been | being | <taken> | <shown> | <show> | <showing> | used | use | uses "
    "| <subject> | here | in | on | of | for | with | from | to <make> | fall | lie | took | belong to | come from "
    "| correspond to | examined | present | appear | appears | can (be seen | you see | i see) | show up | (am i "
    "| are we) <viewing>? | (should | would | do) <person> <label> | (should | would) <subject> be <labelled> "
    "| to <label> | as | under | did (they | you | we) (use | scan | image) | (you | we) see | (in | within "
    "| inside) <this>? <view>",
    "options": "(,? {options: <description>})?",
    "make": "take | acquire | obtain | produce | create | capture | make | generate",
}
# Requests for an answer that do not change the question.
_PREFIX = (
    "((help me decide | hi | hello | hey | so | quick question | question | yes or no | true or false | please | pls "
    "| kindly) ,?)* {request: ((can | could | would | will) you please? | (i | we) (want | need | would like) to "
    "| do you | help me)? (tell me | tell | let me know | know | say | state | confirm | check | verify | determine "
    "| indicate | identify | name | list | specify | report | give me | give | label | classify | find out "
    "| work out | figure out) (for me)? ,? <whether>? | would you mind telling me <whether>? | (do you think "
    "| would you say | does it (look | seem) like) that? | i am not sure <whether>? | (i wonder | i (am "
    "| was) wondering) <whether> | is it (true | correct | right | the case) that | am i (right | correct) "
    "(in thinking that? | that)}?"
)
_SUFFIX = (
    "(,? (or not | yes or no | please | pls | plz | thanks | thank you | for me) | , ((is that)? (right | correct) "
    "| isnt it | (can you | do you) (tell me? | know)))*"
)

# Captures: `subject` holds premises, `labels` a description, `present` what the series shows or was given,
# `negation` negates either, `topic` names an attribute, and `options` lists its candidate labels.
# `view` and `fragment` are descriptions with further restrictions. An attribute's id asks for its value.
_SENTENCES = (
    "<be> {subject: <source>} {negation: <negation>}? {labels: <description>} <location>?",
    "<be> {subject: this one? | these | it | they | that} {negation: <negation>}? {labels: <description>} here?",
    "{subject: <subject>} <be> {negation: <negation>}? {labels: <description>}",
    "(<have> {subject: <subject>} | {subject: <subject>} <have>) {negation: not}? been {labels: <description>}",
    "((am i | are we) <viewing> | are we in | (have | did) (i | we) (opened | loaded | open | load | got)) "
    "{labels: <description>} here?",
    "(would | could) {subject: <subject>} (be | count as | qualify as | fall under) {labels: <description>}",
    "((would | should | can) {subject: <subject>} be | <be> {subject: <subject>}) <labelled> (as | under)? "
    "{labels: <description>}",
    "did (they | you | we) (scan | image) {present: <anatomy>} {subject: <location>}?",
    "<do> {subject: <subject>} (look like? | (appear | seem) (to be)? | come (from | off) | belong (to | under "
    "| with) | fall under | run | count as | qualify as) {labels: <description>} (to you)?",
    "{subject: T} (, | <be>)? {labels: <description>}",
    "(would | should | do | can) <person> <label> {subject: <subject>} (as | under)? {labels: <description>}",
    "which one? (is (it | this) | of these is (it | this))? , {options: <description>}",
    "<be> {labels: <article>? (M | Q) (weighted | <noun> | T)*} {negation: not}? used {subject: <location> "
    "| to <make> <subject>}?",
    "<be> the patient (scanned | imaged) {labels: (<with> | <without>) C} {subject: <location>}?",
    "<do>? {subject: <subject>} {negation: not}? <show> {present: <anatomy> | <agent>}",
    "<do>? {subject: <subject>} {negation: not}? <show> {view: <description>}",
    "<do> {subject: <this> <view>} {negation: not}? <show> {present: <anatomy>}",
    "<do>? {subject: <subject>} {negation: not}? (use | uses | <have> | involve) {present: <agent>}",
    "<do> {subject: <subject>} {negation: not}? (use | <have>) {labels: (<article>? Q weighted? T?)}",
    "<do> {subject: <subject>} <have> {present: <anatomy>} (in it | <shown>)",
    "<do> {subject: <subject>} {negation: exclude | omit | lack} {present: <anatomy> | C}",
    "<be> {subject: <subject>} {negation: not}? <showing> {present: <anatomy>}",
    "<be>? {present: <anatomy>} <be>? {negation: not}? (all | both)? (what is)? being? (<shown> "
    "{subject: <location>}? | present? {subject: <location>})",
    "<be> {present: <article>? A <shown> ,? (but | and) not <article>? A}",
    "<be> {labels: <article>? A (scanned | imaged) ((in | on | by | using | with) <article>? (M | Q T?) | (with "
    "| without | after | before) C)+} here?",
    "<be> {present: <anatomy>} ((a? part of | among the T in) {subject: <frame_of>} | the T <shown> here?)",
    "<be>? {present: <anatomy>} <be>? {negation: outside of? | left? out of | (absent | missing | excluded) from} "
    "{subject: <frame_of>}",
    "(<be> there | there <be>) {present: <anatomy>} (<shown> {subject: <location>}? | present? {subject: <location>})",
    "(can | do | will) (you | i | we | one) (see | find | identify | make out) {present: <anatomy> | <agent>} "
    "{subject: <location>}?",
    "can {present: <anatomy>} be (seen | visualized | visualised) {subject: <location>}?",
    "<do> {present: <anatomy>} {negation: not}? (appear {subject: <location>}? | (exist | show up) "
    "{subject: <location>})",
    "(<be> there | there <be>) {present: <agent>} (<given> | present | visible | on board)? {subject: <location>}?",
    "<be>? {present: <agent>} <be>? {negation: not}? (<given> | present | visible | on board) {subject: <location>}?",
    "(<have> {present: <agent>} | {present: <agent>} <have>) {negation: not}? been <given> {subject: <location>}?",
    "(did the patient {negation: not}? (receive | get) | (has the patient | the patient has?) "
    "{negation: not}? received | (was the patient | the patient was | has the patient been) {negation: not}? (given "
    "| injected with | administered) | did (they | you | we | the (tech | technologist | radiographer)) "
    "{negation: not}? (give | use | inject | administer) (the patient)?) {present: <agent>} {subject: <location>}?",
    "did the patient have {present: <agent>} {subject: (for | during) <source>}",
    "(<have> | <show> | uses | any) {present: <anatomy> | <agent>}",
    "(in | on | from | with | along | to | of | by | using | under)? <what> <topic> {subject: <neutral>*} <options>",
    "(<what> <be> | a list of)? <this>? (visible | imaged | scanned)? <topic> ((that | which)? <be>? being? (<shown> "
    "| used | appear | show up | present))? {subject: <location> | of <subject> | to <make> <subject>}? <options>",
    "{subject: <subject>} (<be> <taken>? (in | of | with)? | <show>) <what> <topic>",
    "{modality: how} <be>? {subject: <subject>} <be>? (taken | acquired | obtained)",
    "{modality: what} <be> {subject: <subject>} (taken | acquired | obtained) with",
    "{plane: how | in <what> direction} <be>? {subject: <subject>} <be>? (oriented | sliced | cut)",
    "{mr_weighting: how} <be>? {subject: <subject>} <be>? weighted",
    "{body_region: where} (in | on) the body (are we | am i | <be> {subject: <subject>} (<taken> | from | located)?)",
    "{body_region: what} <be> being? (scanned | imaged) {subject: <location>}?",
    "<what> (should | do | would) <person> (enter | put | record) (for | as) the <topic> here?",
    "{fragment: <description>}",
)
_FIRST_SYMBOL, _UNKNOWN_SYMBOL = 0x100, "_"


def match_sentences(tokens: Sequence[str]) -> Iterator[dict[str, Sequence[str]]]:
    """Yield the captures of each pattern that matches, in order of precedence. `request` captures the prefix."""
    symbols = _build_symbol_table()
    text = "".join(
        symbols.get(token[0] if token[1:].isdecimal() and token[0].isupper() else token, _UNKNOWN_SYMBOL)
        for token in tokens
    )
    if _UNKNOWN_SYMBOL in text:
        return
    prefix = _compile_pattern(_PREFIX).match(text)
    assert prefix is not None
    suffix_pattern = _compile_pattern(_SUFFIX)
    end = next(index for index in range(len(text) + 1) if suffix_pattern.fullmatch(text, index))
    # A prefix such as "would you classify" may instead start the sentence.
    for start, sentence in product(dict.fromkeys([prefix.end(), 0]), _SENTENCES):
        if match := _compile_pattern(sentence).fullmatch(text, start, end):
            yield {
                name.rpartition("_")[0]: tokens[slice(*part.span(name))]
                for part in ((prefix, match) if start else (match,))
                for name, value in part.groupdict().items()
                if value
            }


@cache
def _build_symbol_table() -> dict[str, str]:
    words = set(re.findall(r"\w+|[,/]", " ".join([*_RULES.values(), *_SENTENCES, _PREFIX, _SUFFIX])))
    return {word: chr(_FIRST_SYMBOL + index) for index, word in enumerate(sorted(words))}


@cache
def _compile_pattern(pattern: str) -> re.Pattern[str]:
    while "<" in pattern:
        pattern = re.sub(r"<(\w+)>", lambda match: f"({_RULES[match[1]]})", pattern)
    parts = []
    for index, token in enumerate(re.findall(r"\{\w+:|\w+|\S", pattern)):
        if token.startswith("{"):
            # `re` allows a group name only once.
            parts.append(f"(?P<{token[1:-1]}_{index}>")
        else:
            parts.append(_build_symbol_table().get(token) or {"(": "(?:", "}": ")"}.get(token, token))
    return re.compile("".join(parts))
