"""Detect secrets in text and redact them.

No one test finds them all, and randomness alone would also match hashes and ids. So five kinds of rule run in
turn: private key blocks; known key formats (`key_formats.py`); values in a telling position, such as a URL's
password; values assigned to a name such as `token`; and long random-looking strings. A bare run of hex digits
is never a secret by itself, since commit hashes and UUIDs must survive. The rules are heuristics, and
`<private>` tags cover what they cannot know.

Tool output can be large and arbitrary, so every pattern is anchored at a boundary and uses possessive or
bounded repetition, which keeps the time linear. Most texts hold nothing like a secret, so a rule is compiled
and run only once a word that it needs is seen.
"""

import re
from collections.abc import Callable
from functools import cache, lru_cache
from itertools import groupby, pairwise
from operator import itemgetter

from ctx_runtime.text.key_formats import PREFIXES, SHAPES

REDACTED = "[redacted]"

_PRIVATE_TAG = re.compile(r"<(/?)private\s{0,8}>", re.IGNORECASE)
_KEY_BLOCK = (
    r"-----BEGIN [A-Z0-9 ]{0,40}PRIVATE KEY(?: BLOCK)?-----"
    r"(?:[\s\S]{0,8000}?-----END [A-Z0-9 ]{0,40}-----"
    r"|(?:(?:\s|\\[nr])++[A-Za-z0-9+/=]{16,}+)*+)"
)

_LONG_WORD = re.compile(r"(?<![\w+/=.~:|%-])[\w+/=.~:|%-]{18,}+", re.ASCII)
# Grouped by their first letter, since the engine tries the branches of a choice one by one.
_ANY_PREFIX = "|".join(
    f"{first}(?:{'|'.join(re.escape(prefix[1:]) for prefix in group)})"
    for first, group in groupby(sorted(PREFIXES, key=itemgetter(0)), key=itemgetter(0))
)
# In JSON, a key may follow an escaped line break.
_ISSUED = (
    r"(?:(?<![A-Za-z0-9_-])|(?<=\\[nrt]))(?=[\w+/=.~:|%-]{13})(?:"
    + "|".join(SHAPES)
    + f"|(?:{_ANY_PREFIX})"
    + r"(?P<body>(?:[\w+/=-]|\.(?=[\w-])){10,4096}+))"
)

# No key is shorter, and none holds a space.
_UNSPACED = r"(?<!\S)\S{13,}+"
_LONGEST_REMEMBERED = 200

_WORDS = r"(?:[a-z]++|[A-Z]++)\d{0,4}[a-z]?|[a-z]*+(?:[A-Z][a-z]{2,}+)++\d?|\d{1,8}[a-z]?"

_FLAG_VALUE = r"[\"']?([^\s\"'`-][^\s\"'`]{2,256}+)"
# Secrets that are known by what stands around them, each with a word that it needs. The group is the secret.
_PLACED = (
    ("://", r"://[^\s:/@]{0,128}+:([^\s/]{1,256})@"),
    ("://", r"://[^\s:/@]{1,128}+:(?!\d++/)([\w+=/]{8,256}+)@"),
    ("://", r"://((?=[A-Za-z_-]*+\d)[\w-]{20,256}+)@"),
    ("@tcp(", r":([^\s:]{1,256})@tcp\("),
    ("oracle:", r"oracle:\w{3,4}:\w{1,64}+/([^\s@]{1,256}+)@"),
    ("slack", r"hooks\.slack\.com/(?:services|workflows|triggers)/([\w/]{16,}+)"),
    ("discord", r"discord(?:app)?\.com/api/webhooks/([\w/-]{16,}+)"),
    ("office", r"webhook\.office\.com/webhookb2/([\w@/-]{16,}+)"),
    (
        "authorization",
        r"(?i:authorization)\\?[\"']?\s{0,4}[:=]\s{0,4}\\?[\"']?(?i:basic|bearer|token) ([\w.~+/=-]{8,}+)",
    ),
    ("bearer", r"Bearer ((?=[A-Za-z._-]*+\d)[\w.~+/=-]{16,}+)"),
    ("auth", r"(?:\"auth\\?\": ?\\?\"|\b_auth ?= ?)([A-Za-z0-9+/]{16,}+=*+)"),
    ("=", r"[?&](?:sig|signature|X-Amz-Signature|key)=([\w%+/=-]{16,}+)"),
    ("sess", r"(?i:sess(?:ion)?id|cookie: [\w.=; -]{0,200}?session)=([\w%.:-]{16,}+)"),
    ("_session=", r"_session=(?![0-9a-f]{8}-)([\w%.-]{24,}+)"),
    ("curl ", r"curl [^\n]{0,200}?(?:-u|--user) [\"']?[^\s:]{1,64}+:([^\s\"']{3,}+)"),
    ("mysql", rf"mysql\w{{0,8}} [^\n]{{0,200}}?(?<= )-p{_FLAG_VALUE}"),
    ("redis-cli", rf"redis-cli [^\n]{{0,200}}?(?<= )-a {_FLAG_VALUE}"),
    (" -p ", rf"(?:sshpass|docker login|mongosh) [^\n]{{0,200}}?(?<= )-p {_FLAG_VALUE}"),
    ("identified by", r"(?i:identified by) '([^\s']{3,256}+)'"),
    ("password '", r"PASSWORD '([^\s']{3,256}+)'"),
    ("machine ", r"machine \S{1,256}+\s++login \S{1,256}+\s++password (\S{3,256}+)"),
    ("</", r"<(?i:password|passphrase|secret|api-?key)>([^\s<]{4,256}+)</"),
    # Among a connection string's other parts, even a plain word is the password.
    ("=", r"(?:[;?&]|\b(?:user|host|dbname)=[\w.-]{1,128}+ )(?i:password|pwd)=([^\s;&\"'`]{3,256}+)"),
)

_ASSIGNED = (
    r"(?i)(?P<name>pass(?:word|wd|phrase)|[_-](?:pass|pwd)|secret|token|credentials?|密码|密钥"
    r"|(?:api|access|account|private|secret|auth|signing|encryption|master|license|app|admin|subscription)"
    r"[_ -]?key(?:[_-]base)?|(?-i:(?<!PUBLIC)(?<!CACHE)(?<!IDEMPOTENCY)_KEY(?=\W{1,5}[\w+/-]{16})))"
    r"(?P<sign>\\?[\"']?[ \t]{0,4}(?::=|=>|[:=：])[ \t]{0,4}| is |是| (?![0-9a-f-]++\b)(?=[\w+/-]{20})"
    r"|(?<=--password) | (?:for|of) (?:[\w.@-]{1,40}+ ){1,3}?is )"
    r"(?:\\?(?P<quote>[\"'`])(?P<quoted>[^\n\"'`\\]{4,512}+)"
    r"|(?P<bare>[!#-&(-+\--:<-\[\]-_a-~]{4,}+))"
)
# Each name above holds one of these.
_IN_EVERY_NAME = ("pass", "pwd", "secret", "token", "credent", "key", "密")
# The end of such a name and its sign, in lower case. Far quicker to look for than the whole rule.
_NAME_AND_SIGN = (
    r"(?:pass(?:word|wd|phrase)?|pwd|secret|token|credentials?|key(?:[_-]base)?|密[码钥])"
    r"(?:\\?[\"']?[ \t]{0,4}[:=：]|是| (?:is |for |of |[\w+/-]{20})|(?<=--password) )"
)
_REFERENCE = r"[$<{%*\[(=]|[A-Za-z_][\w.]*+[(\[]|(?:[A-Za-z_]++\.)++[A-Za-z_]++$|[~.]?/[a-z]++/"
# What prose says of a secret: "the token is base64-encoded", "the password is 12 characters".
_DESCRIPTION = (
    r"(?i)(?:(?:base|sha-?|utf-?|aes-?|[hre]s|argon|pbkdf|oauth|md|ed)\d{1,5}(?:id|url)?(?:-[a-z]++)*+"
    r"|\d{1,4}-(?:bit|byte|char|digit)[a-z]*+)[.:?!)]*+$"
)
_RUN = r"(?<![A-Za-z0-9+/_-])[A-Za-z0-9+/_-]{32,}+={0,2}"
# In random letters and digits, six neighbours in ten differ in kind; in a camelCase name, about three.
_RANDOM_CHANGES = 0.45
# Where all letters are of one case it is four in ten, and in a name hardly any.
_ONE_CASE_CHANGES = 0.2


def scrub(text: str) -> str:
    """The text without what stands in `<private>` tags, and with each secret replaced by `[redacted]`."""
    return _without_secrets(without_private(text))


def looks_secret(text: str) -> bool:
    return _without_secrets(text) != text


def may_span_lines(text: str) -> bool:
    """Whether the text may hold a secret that is known by an earlier line, as in a key file or `.netrc`."""
    return "PRIVATE KEY" in text or ("machine " in text and "password " in text)


def without_private(text: str) -> str:
    """Tags nest, and one that is never closed hides all that follows."""
    if "<" not in text:
        return text
    kept, depth, start = [], 0, 0
    for tag in _PRIVATE_TAG.finditer(text):
        if not depth:
            kept.append(text[start : tag.start()])
        depth, start = max(depth + (-1 if tag[1] else 1), 0), tag.end()
    return "".join(kept) + ("" if depth else text[start:])


def _without_secrets(text: str) -> str:
    folded = text.casefold()
    if "private key" in folded:
        text = _replaced(_KEY_BLOCK, lambda _: REDACTED, text)
    if has_long_word := _LONG_WORD.search(text):
        text = _replaced(_UNSPACED, _without_issued_keys, text)
    for word, pattern in _PLACED:
        if word in folded:
            text = _replaced(
                pattern, lambda found: found[0] if found[1][0] in "$<{" else _masked(found, 1), text
            )
    if any(map(folded.__contains__, _IN_EVERY_NAME)) and _compiled(_NAME_AND_SIGN).search(folded):
        text = _replaced(_ASSIGNED, _assignment, text)
    if has_long_word:
        text = _replaced(_RUN, lambda run: REDACTED if _is_random(run[0]) else run[0], text)
    return text


def _replaced(pattern: str, replacement: Callable[[re.Match[str]], str], text: str) -> str:
    return _compiled(pattern).sub(replacement, text)


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.ASCII)


def _without_issued_keys(word: re.Match[str]) -> str:
    """Most long words are paths and names, which recur."""
    is_clean = len(word[0]) <= _LONGEST_REMEMBERED and _holds_no_issued_key(word[0])
    return word[0] if is_clean else _replaced(_ISSUED, _issued, word[0])


@lru_cache(maxsize=2048)
def _holds_no_issued_key(word: str) -> bool:
    return not _compiled(_ISSUED).search(word)


def _issued(found: re.Match[str]) -> str:
    """Redact a match of a key format, unless it goes on in words, as `hf_hub_download` does."""
    pieces = re.findall("[A-Za-z0-9]+", found["body"] or "")
    in_words = pieces and all(len(piece) < 20 and _compiled(_WORDS).fullmatch(piece) for piece in pieces)
    return found[0] if in_words else REDACTED


def _masked(found: re.Match[str], group: int | str) -> str:
    text = found.string
    return text[found.start() : found.start(group)] + REDACTED + text[found.end(group) : found.end()]


def _assignment(found: re.Match[str]) -> str:
    """Redact a value only if it looks secret: code names secrets far more often than it holds one."""
    group = "quoted" if found["quote"] else "bare"
    value, name, sign = found[group], found["name"], found["sign"]
    is_password = "pass" in name.lower() or name.lower().endswith(("pwd", "密码"))
    if _compiled(_REFERENCE).match(value) or ("is " in sign and _compiled(_DESCRIPTION).match(value)):
        return found[0]
    if " " in value and not is_password:
        return found[0]
    mixed = any(map(str.isdigit, value)) and any(map(str.isalpha, value))
    if is_password:
        literal = bool(found["quote"]) or (sign == "=" and name.isupper())
        secret = literal or mixed or (len(value) >= 6 and not re.fullmatch(r"[A-Za-z_-]+[.:?!)]*", value))
    else:
        secret = (mixed and len(value) >= 8) or (len(value) >= 16 and _changes(value) >= _RANDOM_CHANGES)
    return _masked(found, group) if secret else found[0]


def _is_random(run: str) -> bool:
    # Digests as npm and Nix write them.
    if re.match(r"sha\d+-|/nix/store/", run) or not re.search("[g-zG-Z]", run):
        return False
    # Paths and names are short words between separators; a key has few separators.
    pieces = [piece for piece in re.split("[/_+-]", run[:512]) if len(piece) >= 8]
    if any(map(_is_random_in_one_case, pieces)):
        return True
    if not re.search("[g-z]", run):
        return False
    mixed = (piece for piece in pieces if piece not in (piece.lower(), piece.upper()))
    return sum(len(piece) for piece in mixed if _changes(piece) >= _RANDOM_CHANGES) >= 24


def _is_random_in_one_case(piece: str) -> bool:
    """Long enough to spare ULIDs, and with too many other letters for a hash that a name is joined to."""
    if len(piece) < 32 or piece not in (piece.lower(), piece.upper()) or re.search("(?i)[0-9a-f]{20}", piece):
        return False
    return _changes(piece) >= _ONE_CASE_CHANGES


def _changes(text: str) -> float:
    """The share of neighbouring characters that differ in class: lower case, upper case or digit."""
    return sum(a != b for a, b in pairwise(map(_kind, text))) / len(text)


@cache
def _kind(character: str) -> int:
    return character.isupper() + 2 * character.isdigit()
