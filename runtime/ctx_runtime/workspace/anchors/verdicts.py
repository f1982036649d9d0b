"""Judging one anchor against one file. Pure functions, whose results are cached by the file's digest."""

from collections.abc import Collection, Sequence

from ctx_runtime.model.anchor import AnchorTerm, CodeAnchor, CodeChange
from ctx_runtime.workspace.anchors.claims import (
    bindings_of,
    has_phrase,
    parameter_names,
    spelling,
    topic_stems,
    value_hash,
    word_stems,
)
from ctx_runtime.workspace.anchors.findings import (
    AnchorFinding,
    by_text,
    contradiction,
    missing_term,
    own_name,
)
from ctx_runtime.workspace.anchors.mentions import is_in_text, plain_number
from ctx_runtime.workspace.anchors.outline import CodeToken, Definition, FileOutline, short_hash

_HOLDS = AnchorFinding("holds")


def judge(
    claim: str, anchor: CodeAnchor, path: str, outline: FileOutline, twins: Collection[str] = ()
) -> AnchorFinding:
    """`twins` are the symbols that this file already had when the Memory was verified."""
    definitions = locate(anchor, path, outline, twins)
    if anchor.symbol and not definitions:
        # A claim that never named the symbol, and that its terms settle, needs only those to stay.
        terms = [term for term in anchor.terms if term.text != own_name(anchor)]
        is_settled = anchor.inferred and path == anchor.path and terms and not anchor.watches
        stays = is_settled and all(_still_has(term, outline, [], outline.tokens) for term in terms)
        finding = _HOLDS if stays else AnchorFinding("absent")
    else:
        finding = _compare(claim, anchor, path, outline, definitions)
    if finding.state != "holds" and _is_unreadable(anchor, outline, definitions):
        return by_text(anchor, path, outline.text)
    return finding


def locate(
    anchor: CodeAnchor, path: str, outline: FileOutline, twins: Collection[str] = ()
) -> list[Definition]:
    """The anchor's symbol: where it was, under another class, or renamed if the claim never named it."""
    if not (symbol := anchor.symbol):
        return []
    if path == anchor.path and (same := outline.defining(symbol)):
        return same
    others = [d for d in outline.definitions if d.symbol not in twins]
    namesakes = [
        d for d in others if f".{symbol}".endswith(f".{d.name}") and (not d.is_local or d.name.isupper())
    ]
    namesakes.sort(key=lambda d: (code_hash(outline, [d]) != anchor.code_hash, d.symbol != symbol))
    if not namesakes and anchor.inferred:
        namesakes = [d for d in others if code_hash(outline, [d]) == anchor.code_hash]
    return outline.defining(namesakes[0].symbol) if namesakes else []


def code_hash(outline: FileOutline, definitions: Sequence[Definition]) -> str:
    """Without the symbol's own name, so that it can be recognised under another."""
    own = definitions[0].name.split()
    return outline.hash_of([token for token in outline.tokens_of(definitions) if token.text not in own])


def signature_hash(definitions: Sequence[Definition]) -> str:
    return short_hash(sorted({" ".join(parameter_names(definition)) for definition in definitions}))


def count_runs(outline: FileOutline, tokens: Sequence[CodeToken], length: int, wanted: str | None) -> int:
    texts = outline.masked(tokens)
    return sum(short_hash(texts[at : at + length]) == wanted for at in range(len(texts) - length + 1))


def statements_about(
    claim: str, anchor: CodeAnchor, outline: FileOutline, tokens: Sequence[CodeToken]
) -> list[CodeToken]:
    """The statements that hold a word of the claim, with those inside them and the conditions around them."""
    if not tokens:
        return []
    name = own_name(anchor)
    stems = topic_stems(claim.replace(name, " ") if name else claim)
    terms = {plain_number(t.text) if t.text[0].isdigit() else t.text for t in anchor.terms}
    # Everything is inside the symbol's first line, and that line is around everything.
    head = tokens[0].statement if anchor.symbol and tokens[0].statement != tokens[-1].statement else 0
    wanted = {
        t.statement
        for t in tokens
        if spelling(t) in terms or (t.kind != "other" and not stems.isdisjoint(word_stems([t.text])))
    }
    around = {outer for statement in wanted for outer in _ancestry(outline, statement) if outer > head}
    inside = {
        statement
        for statement in {t.statement for t in tokens}
        if any(outer > head and outer in wanted for outer in _ancestry(outline, statement))
    }
    kept = (around | inside) or wanted
    return [token for token in tokens if token.statement in kept]


def _ancestry(outline: FileOutline, statement: int) -> list[int]:
    chain = []
    while statement:
        chain.append(statement)
        statement = outline.enclosing[statement]
    return chain


def _is_unreadable(anchor: CodeAnchor, outline: FileOutline, definitions: Sequence[Definition]) -> bool:
    """A syntax error, as in the middle of an edit, can cut a definition short or swallow it."""
    if anchor.symbol and outline.language is None:
        return True
    if len(outline.errors) <= anchor.syntax_errors:
        return False
    if not definitions:
        return is_in_text(own_name(anchor), outline.text) if anchor.symbol else bool(anchor.terms)
    return any(
        first <= d.last_line + 1 and d.first_line <= last
        for first, last in outline.errors
        for d in definitions
    )


def _compare(
    claim: str, anchor: CodeAnchor, path: str, outline: FileOutline, definitions: Sequence[Definition]
) -> AnchorFinding:
    tokens = outline.tokens_of(definitions) if definitions else outline.tokens
    is_same = (
        code_hash(outline, definitions) if definitions else outline.hash_of(tokens)
    ) == anchor.code_hash
    # No hash covers type hints, and a term may be in one.
    if is_same and all(_still_has(t, outline, definitions, tokens) for t in anchor.terms if t.role == "name"):
        return _HOLDS
    listed = [term.text for term in anchor.terms if term.role == "parameter"]
    if (anchor.signature_hash and signature_hash(definitions) != anchor.signature_hash) or (
        listed and not any(set(listed) <= set(parameter_names(d)) for d in definitions)
    ):
        now = ", ".join(parameter_names(definitions[-1])) if definitions else ""
        return AnchorFinding("changed", contradiction(anchor, path, f"now takes ({now})"))
    for term in anchor.terms:
        if not _still_has(term, outline, definitions, tokens):
            return AnchorFinding("changed", missing_term(anchor, path, term))
    if anchor.watches == "lines" and len(anchor.lines) == 4:
        holds = count_runs(outline, tokens, anchor.lines[2], anchor.watched_hash) >= anchor.lines[3]
    elif anchor.watches == "statements":
        holds = outline.hash_of(statements_about(claim, anchor, outline, tokens)) == anchor.watched_hash
    else:
        holds = anchor.watches is None
    summary = f"{anchor.symbol} in {path} changed" if anchor.symbol else f"{path} changed"
    return _HOLDS if holds else AnchorFinding("changed", CodeChange(path, "changed", summary, anchor.symbol))


def _still_has(
    term: AnchorTerm, outline: FileOutline, definitions: Sequence[Definition], tokens: Sequence[CodeToken]
) -> bool:
    if term.role == "value":
        own = [d for d in definitions if d.name == term.text and d.kind == "value"]
        bindings = [own] if own else [[d] for d in bindings_of(term.text, outline, definitions, tokens)]
        return any(value_hash(outline, binding) == term.value_hash for binding in bindings)
    if term.role == "call":
        return any(token.kind == "call" and token.text == term.text for token in tokens)
    if term.role == "string":
        return any(token.text.strip() == term.text for token in tokens)
    if term.role == "name":
        wanted = plain_number(term.text) if term.text[:1].isdigit() else term.text
        return any(spelling(token) == wanted for token in tokens)
    return term.role != "text" or has_phrase(term.text, outline, tokens)
