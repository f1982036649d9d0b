"""What a verified Memory says about the code, in a form that can be checked against later code.

An anchor travels with its record, so it holds no code: only a path, a symbol's name, words of the claim
itself, and short hashes from which anything that looks like a secret was left out.
"""

from typing import Literal

from attrs import field, frozen

from ctx_runtime.model.convert import OPTIONAL, UNKNOWN_KEYS, Json

ANCHOR_VERSION = 1


@frozen
class AnchorTerm:
    """Words of the claim that were found in the anchored code."""

    text: str
    # As what: `call`, `name` (any identifier or number), `string` (a whole one), `text` (part of one),
    # `parameter`, or `value` (a name whose value the claim states).
    role: str
    value_hash: str | None = field(default=None, metadata=OPTIONAL)
    unknown_keys: Json = field(factory=dict, metadata=UNKNOWN_KEYS, hash=False)


@frozen(kw_only=True)
class CodeAnchor:
    path: str
    # With the names around it, as in `Client.send`. None stands for the cited lines, or the whole file.
    symbol: str | None = field(default=None, metadata=OPTIONAL)
    # The claim does not name the symbol: it was chosen by the cited lines or by the claim's words.
    inferred: bool = field(default=False, metadata=OPTIONAL)
    terms: tuple[AnchorTerm, ...] = field(default=(), metadata=OPTIONAL)
    # The entry of the Memory's evidence that led here, if one did.
    evidence: str | None = field(default=None, metadata=OPTIONAL)
    # The file's digest and the commit when the Memory was verified.
    file_hash: str = ""
    commit: str | None = field(default=None, metadata=OPTIONAL)
    # How many syntax errors the file had then. More of them mean an edit in progress.
    syntax_errors: int = field(default=0, metadata=OPTIONAL)
    # Of the symbol or file, without layout and comments.
    code_hash: str | None = field(default=None, metadata=OPTIONAL)
    # Of the parameters' names, where the claim lists them all.
    signature_hash: str | None = field(default=None, metadata=OPTIONAL)
    # Where names cannot settle the claim, the code that may not change: `all` of it, the `statements` that
    # hold the claim's words, or the cited `lines`.
    watches: str | None = field(default=None, metadata=OPTIONAL)
    watched_hash: str | None = field(default=None, metadata=OPTIONAL)
    # Of cited lines: the first and the last, their number of tokens, and how often that run occurred.
    lines: tuple[int, ...] = field(default=(), metadata=OPTIONAL)
    # An anchor of a later version is kept and not checked.
    version: int = ANCHOR_VERSION
    unknown_keys: Json = field(factory=dict, metadata=UNKNOWN_KEYS, hash=False)


@frozen
class CodeChange:
    """Why one anchor does not hold. Derived for one worktree, and never stored with the record."""

    path: str
    # `changed` is the soft one: the code differs, and the claim may hold all the same.
    kind: Literal["gone", "contradicted", "changed"]
    summary: str
    symbol: str | None = field(default=None, metadata=OPTIONAL)
    # A few lines, each after `-` or `+`. Where Git lacks the old text, the present lines after a space.
    diff: tuple[str, ...] = field(default=(), metadata=OPTIONAL)
