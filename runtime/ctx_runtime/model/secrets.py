"""Taking secrets out of captured text.

Every pattern starts at a boundary and never gives back what it has matched, so the time is linear in the
text. A bare run of hex digits is never a secret by itself: commit hashes and UUIDs must survive.
"""

import re
from functools import cache
from itertools import pairwise

REDACTED = "[redacted]"

_PRIVATE_TAG = re.compile(r"<(/?)private\s{0,8}>", re.IGNORECASE)
_KEY_BLOCK = re.compile(
    r"-----BEGIN [A-Z0-9 ]{0,40}PRIVATE KEY(?: BLOCK)?-----"
    r"(?:[\s\S]{0,8000}?-----END [A-Z0-9 ]{0,40}-----"
    r"|(?:(?:\s|\\[nr])++[A-Za-z0-9+/=]{16,}+)*+)"
)

# Tokens that their issuer marks.
_ISSUED = re.compile(
    r"(?:(?<![A-Za-z0-9_-])|(?<=\\[nrt]))(?:"
    + "|".join(
        (
            r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}\b",
            r"(?:gh[pousr]|github_pat|npm|hf|gsk|r8|sbp|dop_v1|do[or]_v1|shp(?:at|ca|pa|ss))_\w{20,}+",
            r"(?:lin_api|ntn|secret|figd|whsec|glsa|glc|sntry[su]|rubygems|pscale_(?:tkn|pw))_(?=[a-z_]*+[A-Z0-9])[\w-]{24,}+",
            r"[sr]k_(?:live|test|prod)_\w{10,}+",
            r"sk-(?:ant|proj|svcacct|admin|or)-[\w-]{16,}+",
            r"(?:sk|xai|pplx|nvapi|tskey|pul|key)-(?=[\w-]{0,60}?[A-Za-z0-9]{20})[\w-]{20,}+",
            r"(?:gl(?:pat|dt|rt|ptt|cbt)|pypi|GOCSPX|PMAK|NRAK|sq0(?:atp|csp))-(?=[a-z-]*+[A-Z0-9])[\w-]{20,}+",
            r"(?:xox[abeoprs]|xapp)-[\w-]{10,}+",
            r"AIza[\w-]{30,}+",
            r"(?:ya29|hv[sbr]|dp\.(?:pt|st|sa))\.[\w.-]{20,}+",
            r"SG\.[\w-]{16,}+\.[\w-]{16,}+",
            r"(?:SK|dapi)[0-9a-f]{32}\b",
            r"[0-9a-f]{32}-us\d\d?\b",
            r"(?:AGE-SECRET-KEY-1|dckr_pat_|ATATT3|LTAI)[\w=-]{16,}+",
            r"eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*+",
            r"[MNO][\w-]{23,27}\.[\w-]{6}\.[\w-]{27,}+",
            r"(?:bot)?\d{8,10}:[\w-]{35}(?![\w-])",
        )
    )
    + ")",
    re.ASCII,
)

# Secrets that are known by what stands before them. The one group is the secret.
_PLACED = tuple(
    re.compile(pattern, re.ASCII)
    for pattern in (
        r"://[^\s:/@]{0,128}+:([^\s/]{1,256})@",
        r"hooks\.slack\.com/(?:services|workflows|triggers)/([\w/]{16,}+)",
        r"discord(?:app)?\.com/api/webhooks/([\w/-]{16,}+)",
        r"(?i:authorization)\\?[\"']?\s{0,4}[:=]\s{0,4}\\?[\"']?(?i:basic|bearer|token) ([\w.~+/=-]{8,}+)",
        r"Bearer ((?=[A-Za-z._-]*+\d)[\w.~+/=-]{16,}+)",
        r"[?&](?:sig|signature|X-Amz-Signature|key)=([\w%+/=-]{16,}+)",
        r"curl [^\n]{0,200}?(?:-u|--user) [\"']?[^\s:]{1,64}+:([^\s\"']{3,}+)",
    )
)
_ASSIGNED = re.compile(
    r"(?P<name>pass(?:word|wd|phrase)|[_-](?:pass|pwd)|secret|token|credentials?|密码|密钥"
    r"|(?:api|access|account|private|secret|auth|signing|encryption|master|license|app)"
    r"[_ -]?key(?:[_-]base)?)"
    r"(?P<sign>\\?[\"']?[ \t]{0,4}(?::=|=>|[:=：])[ \t]{0,4}| is |是| (?![0-9a-f-]++\b)(?=[\w+/-]{20}))"
    r"(?:\\?(?P<quote>[\"'`])(?P<quoted>[^\n\"'`\\]{4,512}+)"
    r"|(?P<bare>[!#-&(-+\--:<-\[\]-_a-~]{4,}+))",
    re.IGNORECASE,
)
# Each name above holds one of these. Most texts hold none, which is far quicker to see.
_IN_EVERY_NAME = ("pass", "pwd", "secret", "token", "credent", "key", "密")
_REFERENCE = re.compile(r"[$<{%*\[(=]|[A-Za-z_][\w.]*+[(\[]|(?:[A-Za-z_]++\.)++[A-Za-z_]++$|[~.]?/[a-z]++/")
_RUN = re.compile(r"[A-Za-z0-9+/_-]{32,}+={0,2}")
_DIGEST = re.compile(r"sha\d+-")
# In random letters and digits, six neighbours in ten differ in kind; in a camelCase name, about three.
_RANDOM_CHANGES = 0.45


def scrub(text: str) -> str:
    """The text without what stands in `<private>` tags, and with each secret replaced by a mark."""
    return _without_secrets(without_private(text))


def looks_secret(text: str) -> bool:
    return _without_secrets(text) != text


def without_private(text: str) -> str:
    """Tags nest, and one that is never closed hides all that follows."""
    kept, depth, start = [], 0, 0
    for tag in _PRIVATE_TAG.finditer(text):
        if not depth:
            kept.append(text[start : tag.start()])
        depth, start = max(depth + (-1 if tag[1] else 1), 0), tag.end()
    return "".join(kept) + ("" if depth else text[start:])


def _without_secrets(text: str) -> str:
    text = _ISSUED.sub(REDACTED, _KEY_BLOCK.sub(REDACTED, text))
    for pattern in _PLACED:
        text = pattern.sub(lambda found: found[0] if found[1][0] in "$<{" else _masked(found, 1), text)
    if any(map(text.casefold().__contains__, _IN_EVERY_NAME)):
        text = _ASSIGNED.sub(_assignment, text)
    return _RUN.sub(lambda run: REDACTED if _is_random(run[0]) else run[0], text)


def _masked(found: re.Match[str], group: int | str) -> str:
    text = found.string
    return text[found.start() : found.start(group)] + REDACTED + text[found.end(group) : found.end()]


def _assignment(found: re.Match[str]) -> str:
    """Code and prose name secrets far more often than they hold one, so the value must look the part."""
    group = "quoted" if found["quote"] else "bare"
    value, name, sign = found[group], found["name"], found["sign"]
    is_password = "pass" in name.lower() or name.lower().endswith(("pwd", "密码"))
    if _REFERENCE.match(value) or (" " in value and not is_password):
        return found[0]
    mixed = any(map(str.isdigit, value)) and any(map(str.isalpha, value))
    if is_password:
        literal = bool(found["quote"]) or (sign == "=" and name.isupper())
        secret = literal or mixed or (len(value) >= 6 and not re.fullmatch(r"[A-Za-z_-]+[.:?!)]*", value))
    else:
        secret = (mixed and len(value) >= 8) or (len(value) >= 16 and _changes(value) >= _RANDOM_CHANGES)
    return _masked(found, group) if secret else found[0]


def _is_random(run: str) -> bool:
    if _DIGEST.match(run) or not (re.search("[A-Z]", run) and re.search("[g-z]", run)):
        return False
    # Paths and names are short words between separators; a key has few separators.
    pieces = (piece for piece in re.split("[/_+-]", run[:512]) if len(piece) >= 8)
    mixed = (piece for piece in pieces if piece not in (piece.lower(), piece.upper()))
    return sum(len(piece) for piece in mixed if _changes(piece) >= _RANDOM_CHANGES) >= 24


def _changes(text: str) -> float:
    return sum(a != b for a, b in pairwise(map(_kind, text))) / len(text)


@cache
def _kind(character: str) -> int:
    return character.isupper() + 2 * character.isdigit()
