"""The names that ctx never records or reads, whatever a rule file says."""

import re

BUILD_OUTPUT = frozenset({"dist", "build", "coverage", "tmp", ".cache"})

_ALWAYS = re.compile(r"\.context|\.git|node_modules|\.env(\..*)?|.*\.(pem|key|p12|pfx)", re.DOTALL)
_SECRET_FOLDER = re.compile(r"[._]?(secret|token|credential)s?")
_SECRET_WORD = re.compile(r"(?i:(secret|(?<!design[-_.])(?<!design)token|credential)s?)(?![a-z])")
_DATA_SUFFIX = re.compile(
    r"json[5cl]?|ya?ml|toml|ini|cfg|conf|config|cnf|env|properties|plist|xml|txt|text|[ct]sv|xlsx?|log"
    r"|db|sqlite3?|dat|bin|pickle|pkl|enc|gpg|asc|age|jwt|kdbx|tfvars|bak|old|orig|backup|local"
    r"|dev|prod|production|staging|(secret|token|credential)s?|\d*"
)


def is_protected(name: str, is_folder: bool) -> bool:
    """Judge one part of a path. Case is folded, since many file systems do so."""
    folded = name.lower()
    if _ALWAYS.fullmatch(folded) or _SECRET_FOLDER.fullmatch(folded):
        return True
    if is_folder or not _SECRET_WORD.search(name):
        return False
    _, dot, suffix = folded.lstrip(".").rpartition(".")
    return not dot or _DATA_SUFFIX.fullmatch(suffix) is not None
