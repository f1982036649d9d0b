"""Choosing what a claim is about, among the files that it cites, names or might mean."""

import re
from collections.abc import Iterator, Sequence

from attrs import evolve, frozen

from ctx_runtime.model.anchor import CodeAnchor
from ctx_runtime.text.secrets import looks_secret
from ctx_runtime.text.stop_words import ENGLISH
from ctx_runtime.workspace.anchors import verdicts
from ctx_runtime.workspace.anchors.claims import ClaimReading, read_claim, topic_stems, word_stems
from ctx_runtime.workspace.anchors.jobs import Anchored, SourceFile
from ctx_runtime.workspace.anchors.languages import DATA
from ctx_runtime.workspace.anchors.mentions import Mention, find_phrase, mentions_in
from ctx_runtime.workspace.anchors.outline import Definition, FileOutline

_MOST_SYMBOLS = 4
_MOST_NAMESAKES = 40


@frozen(eq=False)
class _Subject:
    """A symbol that the claim may be about."""

    file: SourceFile
    outline: FileOutline
    definitions: list[Definition]
    reading: ClaimReading
    # Where the claim names it.
    mention: Mention | None = None

    @property
    def rank(self) -> tuple[int, bool, bool, bool, int, bool]:
        """The one that accounts for most of the claim is best: of `a` and `b` in "a calls b", that is `a`.

        A value with a function's name is most often that function, exported.
        """
        weight = sum(2 if m.is_code else 1 for m in self.reading.explained if m.text not in ENGLISH)
        is_code = self.outline.language not in DATA
        first, start = self.definitions[0], self.mention.start if self.mention else 0
        was_anchored = first.symbol in self.file.previous
        return weight, was_anchored, is_code, not first.is_local, -start, first.kind != "value"


def choose_anchors(claim: str, files: Sequence[tuple[SourceFile, FileOutline]]) -> Anchored:
    """Every cited or named file gets an anchor. A file that a search found gets one only for a symbol that
    no other could be."""
    for file, _ in files:
        # A path's words are not names of symbols.
        claim = claim.replace(file.named_as, " " * len(file.named_as)) if file.named_as else claim
    given = [(file, outline) for file, outline in files if not file.is_guess]
    if not given:
        chosen, ambiguous = _best([s for file, outline in files for s in _named(claim, file, outline)], 1)
        return Anchored(tuple(_on_symbol(claim, subject) for subject in chosen), ambiguous)
    named = [_best(list(_named(claim, file, outline)), _MOST_SYMBOLS)[0] for file, outline in given]
    anchors = []
    for (file, outline), subjects in zip(given, named, strict=True):
        if subjects := subjects or _inferred(claim, file, outline):
            anchors += [_on_symbol(claim, subject) for subject in subjects]
        else:
            anchors.append(_on_file(claim, file, outline, bool(file.evidence) and not any(named)))
    return Anchored(tuple(anchors))


def _named(claim: str, file: SourceFile, outline: FileOutline) -> Iterator[_Subject]:
    mentions = mentions_in(claim)
    # Of a word that is there twice, the one that is written as code.
    by_text = {m.text: m for m in sorted(mentions, key=lambda m: (m.is_code, -m.start))}
    opening = next((m for m in mentions if m.text.lower() not in ENGLISH), None)
    symbols: dict[str, Mention] = {}
    for d in outline.definitions:
        mention = _mention_of(d, claim, by_text)
        if file.symbol and _is_cited_as(d, file.symbol):
            symbols = {d.symbol: mention or Mention(d.name, 0, 0, True, False)}
            break
        is_cited = not file.lines or (d.first_line <= file.lines[1] and file.lines[0] <= d.last_line)
        is_constant = d.name.isupper() and not file.is_guess
        if mention and is_cited and (not d.is_local or is_constant) and len(symbols) < _MOST_NAMESAKES:
            symbols[d.symbol] = mention
    for symbol, mention in symbols.items():
        subject = _subject(claim, file, outline, symbol, mention)
        kind = subject.definitions[0].kind
        has_code_term = any(m.is_code and m != mention for m in subject.reading.explained)
        if file.is_guess:
            is_marked = outline.language not in DATA or claim[mention.end : mention.end + 1] == "`"
            # `JSON` and `GitHub` are prose as often as not.
            is_plain = not mention.is_code or (mention.text.isupper() and mention.text.isalpha())
            is_meant = (is_marked and not is_plain) or claim[mention.end : mention.end + 1] in ("`", "(")
            is_meant = is_meant or (bool(subject.reading.terms) and (mention.is_code or has_code_term))
        else:
            # Further on in a sentence, `status` is a word that a function happens to have for a name.
            is_meant = mention.is_code or bool(subject.reading.terms) or kind == "heading"
            is_meant = is_meant or (mention == opening and kind == "function")
        if is_meant and not (mention.is_qualifier and kind == "value") and not looks_secret(symbol):
            yield subject


def _mention_of(definition: Definition, claim: str, by_text: dict[str, Mention]) -> Mention | None:
    name = definition.name
    if definition.kind == "heading":
        found = find_phrase(name.lower(), claim.lower())
    elif name.isidentifier() and name.isascii():
        mention = by_text.get(name)
        # A sentence begins with a capital, whatever the function does.
        first = by_text.get(name.capitalize())
        return mention or (first if first and first.start == 0 else None)
    else:
        found = find_phrase(name, claim) if any(map(str.isalpha, name)) else None
    return Mention(name, *found.span(), definition.kind != "heading", False) if found else None


def _is_cited_as(definition: Definition, cited: str) -> bool:
    """As in `a.py::Test::test_b`, or `a.md#getting-started`."""
    wanted, parts = (re.findall(r"[^\W_]+", name.lower()) for name in (cited, definition.symbol))
    own = re.findall(r"[^\W_]+", definition.name)
    return not definition.is_local and len(wanted) >= len(own) > 0 and parts[-len(wanted) :] == wanted


def _subject(
    claim: str, file: SourceFile, outline: FileOutline, symbol: str, mention: Mention | None = None
) -> _Subject:
    definitions = outline.defining(symbol)
    reading = read_claim(claim, outline, definitions, outline.tokens_of(definitions))
    return _Subject(file, outline, definitions, reading, mention)


def _best(subjects: list[_Subject], most_namesakes: int) -> tuple[list[_Subject], tuple[str, ...]]:
    """The subjects to anchor on, and the names that fit too many. Each must add something to those before."""
    # "LIMITS is {a: 1, b: 2}" is about the whole, and one more key makes it false.
    wholes = [s for s in subjects if any(t.role == "value" for t in s.reading.terms)]
    wholes = [s for s in wholes if s.definitions[0].name == s.reading.terms[0].text]
    subjects = [s for s in subjects if not any(_is_inside(s, whole) for whole in wholes)]
    # A class holds all the words that its method does, and the method is what is meant.
    subjects = [s for s in subjects if not any(_is_inside(o, s) or _qualifies(s, o) for o in subjects)]
    subjects.sort(key=lambda subject: subject.rank, reverse=True)
    chosen, ambiguous, explained = list[_Subject](), list[str](), set[str]()
    for subject in subjects:
        name = subject.definitions[0].name
        is_code = bool(subject.mention and subject.mention.is_code and not subject.mention.is_qualifier)
        if name in explained or (explained and not is_code) or len(chosen) >= _MOST_SYMBOLS:
            continue
        tied = [s for s in subjects if s.definitions[0].name == name and s.rank == subject.rank]
        if len(tied) <= most_namesakes:
            chosen += tied
        else:
            ambiguous.append(name)
        explained |= {name, *(m.text for m in subject.reading.explained)}
    return chosen, tuple(ambiguous)


def _is_inside(inner: _Subject, outer: _Subject) -> bool:
    member, container = inner.definitions[0], outer.definitions[0]
    if inner.file is not outer.file or not member.symbol.startswith(container.symbol + "."):
        return False
    is_meant = bool(inner.mention and inner.mention.is_code) or bool(inner.reading.terms)
    return is_meant and container.kind != "function" and not member.is_local


def _qualifies(owner: _Subject, member: _Subject) -> bool:
    """`app.handle` means `handle`, even if something named `app` is defined elsewhere and calls it."""
    before, after = owner.mention, member.mention
    return bool(
        before
        and after
        and before.is_qualifier
        and 0 < after.start - before.end <= len("::")
        and member.definitions[0].scope[-1:] == (before.text,)
    )


def _inferred(claim: str, file: SourceFile, outline: FileOutline) -> list[_Subject]:
    """For a claim that names no symbol: the one around the cited lines, or the one that its words fit."""
    definitions = [d for d in outline.definitions if not d.is_local and not looks_secret(d.symbol)]
    if file.lines:
        cited = [t.line for t in outline.tokens if file.lines[0] <= t.line <= file.lines[1]]
        around = [d for d in definitions if cited and d.first_line <= cited[0] and cited[-1] <= d.last_line]
        return [_subject(claim, file, outline, around[-1].symbol)] if around else []
    if kept := [symbol for symbol in file.previous if outline.defining(symbol)]:
        return [_subject(claim, file, outline, symbol) for symbol in kept]
    if not file.evidence:
        return []
    # Each word counts for less, the more symbols have it, and for more in a symbol's name.
    wanted = topic_stems(claim)
    outer = {d.symbol for d in definitions if d.kind == "function"}
    containers = {".".join(d.scope) for d in definitions if d.kind == "function" or outline.language in DATA}
    leaves = [d for d in definitions if d.symbol in outer or d.symbol not in containers]
    leaves = [d for d in leaves if ".".join(d.scope) not in outer]
    found = [wanted & word_stems(t.text for t in outline.tokens_of([d]) if t.kind != "other") for d in leaves]
    counts = {word: sum(word in words for words in found) for word in wanted}
    scores: dict[str, float] = {}
    for d, words in zip(leaves, found, strict=True):
        name = word_stems([d.name])
        score = sum(1 / counts[word] for word in words) + len(name & wanted) ** 2 / max(len(name), 1)
        scores[d.symbol] = max(score, scores.get(d.symbol, 0))
    best = max(scores.values(), default=0)
    close = [symbol for symbol, score in scores.items() if score > best * 0.6]
    is_clear = best > 1 and len(close) < _MOST_SYMBOLS
    return [_subject(claim, file, outline, symbol) for symbol in close] if is_clear else []


def _on_symbol(claim: str, subject: _Subject) -> CodeAnchor:
    reading, outline, definitions = subject.reading, subject.outline, subject.definitions
    anchor = evolve(
        _bare(subject.file, outline),
        symbol=definitions[0].symbol,
        inferred=subject.mention is None,
        terms=reading.terms,
        code_hash=verdicts.code_hash(outline, definitions),
        signature_hash=verdicts.signature_hash(definitions) if reading.states_signature else None,
    )
    return (
        _watching(claim, anchor, subject.file, outline, definitions) if reading.is_about_behaviour else anchor
    )


def _on_file(claim: str, file: SourceFile, outline: FileOutline, is_sole_support: bool) -> CodeAnchor:
    """A file that is only named, or cited beside the claim's real subject, need not stay as it is."""
    first, last = file.lines or (0, outline.text.count("\n") + 1)
    reading = read_claim(claim, outline, [], [t for t in outline.tokens if first <= t.line <= last])
    anchor = evolve(_bare(file, outline), terms=reading.terms)
    if reading.is_about_behaviour and (is_sole_support or file.lines or reading.terms):
        return _watching(claim, anchor, file, outline, [])
    # Only the lines can tell whether a number still belongs to its name.
    has_loose_number = any(t.text[0].isdigit() for t in reading.terms) and reading.terms[0].role != "value"
    return _watching(claim, anchor, file, outline, []) if has_loose_number else anchor


def _bare(file: SourceFile, outline: FileOutline) -> CodeAnchor:
    return CodeAnchor(
        path=file.path, evidence=file.evidence, file_hash=file.digest, syntax_errors=len(outline.errors)
    )


def _watching(
    claim: str, anchor: CodeAnchor, file: SourceFile, outline: FileOutline, definitions: list[Definition]
) -> CodeAnchor:
    """Adds the narrowest code whose change could make the claim false."""
    tokens = outline.tokens_of(definitions) if definitions else outline.tokens
    cited = [t for t in tokens if file.lines and file.lines[0] <= t.line <= file.lines[1]]
    if file.lines and cited and len(cited) < len(tokens):
        run_hash, length = outline.hash_of(cited), len(outline.masked(cited))
        copies = verdicts.count_runs(outline, tokens, length, run_hash)
        return evolve(anchor, watches="lines", watched_hash=run_hash, lines=(*file.lines, length, copies))
    if anchor.terms:
        statements = verdicts.statements_about(claim, anchor, outline, tokens)
        return evolve(anchor, watches="statements", watched_hash=outline.hash_of(statements))
    return evolve(anchor, watches="all", code_hash=anchor.code_hash or outline.hash_of(tokens))
