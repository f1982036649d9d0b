"""Reading a claim against one piece of code: which of its words are there, and whether they settle it.

Terms are found from the code's side, by looking for its strings, callees, parameters and values in the claim,
so the grammar of the sentence hardly matters. What the claim says besides decides whether it is about
behaviour. English is used only for that, and a claim in another language counts as being about behaviour.
"""

import re
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache

from attrs import frozen

from ctx_runtime.model.anchor import AnchorTerm
from ctx_runtime.text.stop_words import ENGLISH
from ctx_runtime.text.terms import stem
from ctx_runtime.workspace.anchors.mentions import Mention, find_phrase, mentions_in, plain_number
from ctx_runtime.workspace.anchors.outline import CodeToken, Definition, FileOutline, plain_outline


def _stems(words: str) -> frozenset[str]:
    return frozenset(map(stem, words.split()))


_SIGNATURE_WORDS = _stems("""
    take took taken accept expect receive pass give given supply parameter param argument arg input signature
    require need want""")
_CALL_WORDS = _stems("call invoke run declare define")
# Words for how code is put together, or for looking after it. They add nothing to what the terms say.
_STRUCTURE_WORDS = _SIGNATURE_WORDS | _stems("""
    call caller callee invoke use rely depend dependency delegate hand go goes went work job reach involve
    build built base wrap wrapper forward helper internal internally hood underneath inside direct directly
    implement implementation define definition declare declaration live locate find found come originate
    source function method class constant variable field key setting option property module file code line
    set equal value default hold contain include list configure fix pin hard hardcode assign stand currently
    report raise throw say said print log emit produce show display warn warning complain fail error exception
    message text string wording word literal see seen get got make made order exact exactly name one two three
    change rename edit touch update modify break affect keep together sync step careful care note remember
    mind check look start turn end part thing way still also now today right well among us user""")
# A condition, an order or a denial is a matter of behaviour.
_BEHAVIOUR_WORDS = re.compile(
    r"(?i)\b(?:if|when|whenever|unless|until|while|before|after|only|never|always|not|without|otherwise"
    r"|no|nor|cannot|instead|first|last|once|twice|then|except)\b|n't"
)
_QUOTED = re.compile(r"`+([^`]+)`+|\"([^\"]+)\"|“([^”]+)”|(?<!\w)'([^']+)'(?!\w)")
_NAME_PARTS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_BETWEEN_PARAMETERS = re.compile(r"(?:[:=][^,]*,|[\W\d]|\b(?:and|then|an?|the|optional|plus)\b)*+")
_CONSTANTS = ("true", "false", "none", "null", "nil")
_SHORT_VALUE_TOKENS = 7
_TELLING_STRING_CHARS = 10
_MOST_SPARE_WORDS = 3
_MOST_TERMS = 16


@frozen
class ClaimReading:
    terms: tuple[AnchorTerm, ...]
    # It lists every parameter, so one more would make it false.
    states_signature: bool
    is_about_behaviour: bool
    # The mentions that the terms account for.
    explained: frozenset[Mention]


def read_claim(
    claim: str, outline: FileOutline, subject: Sequence[Definition], tokens: Sequence[CodeToken]
) -> ClaimReading:
    """`tokens` are those of the `subject`, or with no subject, of the cited lines or the file."""
    mentions = mentions_in(claim)
    own_names = {name for d in subject for name in (*d.scope, *d.name.split())}
    terms, spans = _phrases(claim, outline, tokens, {d.name for d in subject})
    for definition in subject:
        if span := _stated_value(claim, outline, definition):
            terms, spans = [], [span]
    free = [m for m in mentions if not any(first <= m.start < last for first, last in spans)]
    if named := next((m for m in free if subject and m.text == subject[0].name), None):
        free.remove(named)
    free = [m for m in free if not (m.is_qualifier and m.text in own_names)]

    listed, is_whole = _listed_parameters(claim, free, subject)
    terms += (AnchorTerm(m.text, "parameter") for m in listed)
    free = [m for m in free if m not in listed]
    found = _words_in_code(free, tokens, own_names)
    terms += found.values()
    terms = _with_values(terms, free, outline, subject, tokens, bool(spans))
    free = [m for m in free if m not in found and all(m.text != term.text for term in terms)]

    spare = word_stems(m.text for m in free if m.text not in own_names) - _STRUCTURE_WORDS
    rest = " ".join(m.text for m in free) + " n't" * ("n't" in claim)
    is_conditional = bool(_BEHAVIOUR_WORDS.search(rest))
    is_about_behaviour = (
        not terms
        or len(spare) > _MOST_SPARE_WORDS
        or (is_conditional and (bool(spare) or len(found) > 1))
        or not spare.isdisjoint(word_stems(t.text for t in tokens if t.kind in ("name", "call")))
        or any(c.isalpha() and not c.isascii() for c in _QUOTED.sub("", claim))
    )
    explained = frozenset(mentions).difference(free)
    return ClaimReading(tuple(dict.fromkeys(terms))[:_MOST_TERMS], is_whole, is_about_behaviour, explained)


def word_stems(texts: Iterable[str]) -> frozenset[str]:
    """Of the words in prose or in identifiers, less the stop words."""
    return frozenset().union(*map(_stems_of, set(texts)))


def topic_stems(claim: str) -> frozenset[str]:
    return word_stems([claim]) - _STRUCTURE_WORDS


def parameter_names(definition: Definition) -> list[str]:
    return [name for group in definition.parameters for name in group]


def value_hash(outline: FileOutline, definitions: Iterable[Definition]) -> str:
    """Repeating an assignment changes nothing."""
    values = {outline.hash_of(value): value for d in definitions if (value := outline.value_of(d))}
    return outline.hash_of([token for _, value in sorted(values.items()) for token in value])


def bindings_of(
    name: str, outline: FileOutline, subject: Sequence[Definition], tokens: Sequence[CodeToken]
) -> list[Definition]:
    """Where the name is given a value, in the subject or else on the tokens' lines."""
    named = [d for d in outline.definitions if d.name == name and d.kind == "value"]
    if subject:
        return [d for d in named if any(s.start <= d.start < s.end for s in subject)]
    return [d for d in named if tokens and tokens[0].line <= d.first_line <= tokens[-1].line]


def has_phrase(phrase: str, outline: FileOutline, tokens: Sequence[CodeToken]) -> bool:
    """In a string, or as a run of words where the file has no strings."""
    if any(token.kind == "string" and find_phrase(phrase, token.text) for token in tokens):
        return True
    words = " ".join(token.text for token in plain_outline(phrase, skip_comments=False).tokens)
    return f" {words} " in f" {' '.join(token.text for token in tokens)} "


def spelling(token: CodeToken) -> str:
    return plain_number(token.text.lstrip("-")) if token.kind == "number" else token.text


@lru_cache(maxsize=1 << 14)
def _stems_of(text: str) -> frozenset[str]:
    words = (word.lower() for word in _NAME_PARTS.findall(text))
    return frozenset(stem(word) for word in words if len(word) > 1 and word not in ENGLISH)


def _phrases(
    claim: str, outline: FileOutline, tokens: Sequence[CodeToken], own_names: Collection[str]
) -> tuple[list[AnchorTerm], list[tuple[int, int]]]:
    """The code's strings that the claim repeats, and where in the claim they are."""
    terms, spans = list[AnchorTerm](), list[tuple[int, int]]()
    strings = dict.fromkeys(token.text.strip() for token in tokens if token.kind == "string")
    names = {token.text for token in tokens if token.kind in ("name", "call")}
    for quoted in _QUOTED.finditer(claim):
        phrase = (quoted[quoted.lastindex or 0]).strip()
        if not phrase or phrase in own_names or (phrase in names and quoted[1]):
            continue
        # In a parsed file, code in backticks is read word by word.
        is_code = bool(quoted[1]) and outline.language not in (None, "markdown")
        candidates = [t for t in tokens if t.kind == "string"] if is_code else tokens
        if phrase in strings or has_phrase(phrase, outline, candidates):
            terms.append(AnchorTerm(phrase, "string" if phrase in strings else "text"))
            spans.append(quoted.span())
    for string in sorted(strings, key=len, reverse=True):
        is_telling = (
            len(string) >= _TELLING_STRING_CHARS if " " in string else re.search(r"\w[-/.:]+\w", string)
        )
        found = find_phrase(string, claim) if is_telling and string not in own_names else None
        if found and not any(first <= found.start() < last for first, last in spans):
            terms.append(AnchorTerm(string, "string"))
            spans.append(found.span())
    return terms, spans


def _stated_value(claim: str, outline: FileOutline, definition: Definition) -> tuple[int, int] | None:
    """Where the claim spells out the whole value of a constant, however it is spaced or quoted."""
    value = outline.value_of(definition) if definition.kind == "value" else []
    pieces = [piece for token in value for piece in re.findall(r"\w+|[^\w\s\0\\'\"]", token.text)]
    if not value or len(pieces) > 200 or value[-1].text == "\0end":
        return None
    between = r"(?:[\s,;()\\]|\b[a-zA-Z]{1,2}(?=[\"'])|[\"'`])*"
    pattern = r"(?<!\w)" + between.join(map(re.escape, pieces)) + r"(?!\w)" if pieces else r"\"\"|''"
    found = [m for m in re.finditer(pattern, claim) if m[0] != definition.name]
    return found[-1].span() if found else None


def _listed_parameters(
    claim: str, free: Sequence[Mention], subject: Sequence[Definition]
) -> tuple[list[Mention], bool]:
    """The parameters that the claim speaks of as such, and whether they are all that there are."""
    best: tuple[list[Mention], bool] = ([], False)
    for definition in subject:
        names, run = parameter_names(definition), list[Mention]()
        runs = [run]
        for mention in (m for m in free if m.text in names):
            if run and (
                mention.text in (m.text for m in run)
                or not _BETWEEN_PARAMETERS.fullmatch(claim, run[-1].end, mention.start)
            ):
                runs.append(run := [])
            run.append(mention)
        run = max(reversed(runs), key=len)
        is_whole = bool(run) and len(run) >= len(definition.parameters)
        says_so = any(stem(m.text.lower()) in _SIGNATURE_WORDS for m in free if m not in run)
        is_written_out = bool(run) and claim[: run[0].start].rstrip("`* ").endswith("(")
        # One word may well be prose, unless the claim has little else to say.
        is_all = len(topic_stems(" ".join(m.text for m in free if m not in run))) < 2
        is_telling = is_written_out or (len(run) > 1 and (is_all or says_so or len(run) > 2))
        is_prose = len(run) == 1 and not run[0].is_code and not (is_whole and is_all)
        is_bare = is_whole and word_stems(m.text for m in free if m not in run) <= _CALL_WORDS
        if run and (is_telling or is_bare or (says_so and not is_prose)) and len(run) > len(best[0]):
            best = (run, is_whole)
    return best


def _words_in_code(
    free: Sequence[Mention], tokens: Sequence[CodeToken], own_names: Collection[str]
) -> dict[Mention, AnchorTerm]:
    called = {token.text for token in tokens if token.kind == "call"}
    spelled = {spelling(token) for token in tokens if token.kind != "other"}
    strings = "\n".join(token.text for token in tokens if token.kind == "string")
    found = {}
    for mention in free:
        text = mention.text
        if mention.is_number:
            if plain_number(text) in spelled:
                found[mention] = AnchorTerm(text, "name")
            elif find_phrase(text, strings):
                found[mention] = AnchorTerm(text, "text")
        elif text in called and (mention.is_code or text not in ENGLISH):
            found[mention] = AnchorTerm(text, "call")
        elif text in spelled and text not in own_names and (mention.is_code or text.lower() in _CONSTANTS):
            found[mention] = AnchorTerm(text, "name")
        elif mention.is_code and text not in own_names and find_phrase(text, strings):
            found[mention] = AnchorTerm(text, "text")
    # `set` in "is set to" is no call of `set`, if the claim names anything else.
    telling = {m: t for m, t in found.items() if m.is_code or stem(m.text.lower()) not in _STRUCTURE_WORDS}
    return telling or found


def _with_values(
    terms: list[AnchorTerm],
    free: Sequence[Mention],
    outline: FileOutline,
    subject: Sequence[Definition],
    tokens: Sequence[CodeToken],
    quotes_something: bool,
) -> list[AnchorTerm]:
    """Adds a term for each name whose value the claim gives. `5` may still be there when `retries` is 6."""
    said = {plain_number(t.text) if t.text[0].isdigit() else t.text for t in terms if t.role != "parameter"}
    values = []
    for name in dict.fromkeys([*(m.text for m in free), *(t.text for t in terms if t.role == "parameter")]):
        for binding in bindings_of(name, outline, subject, tokens):
            value = outline.value_of(binding)
            if binding not in subject and len(value) == 1 and spelling(value[0]) in said:
                values.append(AnchorTerm(name, "value", value_hash(outline, [binding])))
    if subject and subject[0].kind == "value":
        value = [token for d in subject for token in outline.value_of(d)]
        is_collection = any(t.kind == "other" and t.text in ("[", "{", "(", "\0end") for t in value)
        is_short = len(value) <= _SHORT_VALUE_TOKENS and not is_collection
        if (quotes_something and not terms) or (terms and is_short and not values):
            values.append(AnchorTerm(subject[0].name, "value", value_hash(outline, subject)))
    return [*values, *terms]
