"""A trigger names a situation in which a Memory must appear, as `kind:text`."""

import re
from fnmatch import fnmatchcase

from ctx_runtime.base.errors import InvalidRequest

KINDS = ("keyword", "error", "tool", "file")
# Hosts' own tools, whose names would otherwise read as a server and a tool.
_BUILT_IN = re.compile(r"(?:todo|web|read|write|edit|list|apply|run|exec|grep|search|notebook|save)_")


def checked(trigger: str) -> str:
    kind, _, text = (part.strip() for part in trigger.partition(":"))
    if kind.lower() not in KINDS or not text:
        raise InvalidRequest(
            f"{trigger[:80]!r} is not a trigger; write keyword:TEXT, error:TEXT, tool:NAME or file:GLOB"
        )
    return f"{kind.lower()}:{text}"


def parts(trigger: str) -> tuple[str, str]:
    """The kind, and the text in the form in which it is compared."""
    kind, _, text = trigger.partition(":")
    return kind, text.replace("\\", "/").removeprefix("./") if kind == "file" else folded(text)


def folded(text: str) -> str:
    return " ".join(text.casefold().split())


def has_keyword(text: str, keyword: str) -> bool:
    """Both are folded. The keyword must begin a word: `deploy` is in `deploying`, `ci` not in `decide`."""
    at = text.find(keyword)
    while at > 0 and _in_a_word(text[at - 1]) and _in_a_word(keyword[0]):
        at = text.find(keyword, at + 1)
    return at >= 0


def names_tool(pattern: str, tool: str) -> bool:
    """Whether a tool has this name, in whichever way each of the two spells an MCP tool.

    The tool `query` of the server `db` is `mcp__db__query`, `mcp_db_query`, `db_query`, `db-query` or
    `MCP:db:query`, and a plugin puts more in front. The pattern may also be `query`, or `db/query`.
    """
    pattern, tool = folded(pattern), folded(tool)
    wanted, whole = (re.sub("[-_:/.]+", "_", name) for name in (pattern, tool))
    if fnmatchcase(tool, pattern) or fnmatchcase(whole, wanted):
        return True
    # Where the host marks the end of the server's name, the tool's own name is not cut.
    own = re.split("__|[:/]", tool)[-1]
    if own == tool and _BUILT_IN.match(tool):
        return False
    last_start = len(whole) - (len(own) if own != tool else 0)
    starts = [0, *(at + 1 for at, character in enumerate(whole[:last_start]) if character == "_")]
    wanted = re.sub(r"^mcp_(?!\*$)", "", wanted)
    return any(fnmatchcase(whole[start:], wanted) for start in starts)


def _in_a_word(character: str) -> bool:
    # Chinese has no spaces, so any place begins a word there.
    return character.isalnum() and character < "\u2e80"
