"""A trigger names a situation in which a Memory must appear, as `kind:text`."""

from fnmatch import fnmatchcase

from ctx_runtime.base.errors import InvalidRequest

KINDS = ("keyword", "error", "tool", "file")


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
    """Hosts put the server's name before that of an MCP tool."""
    return fnmatchcase(tool, pattern) or tool.endswith(f"__{pattern}")


def _in_a_word(character: str) -> bool:
    # Chinese has no spaces, so any place begins a word there.
    return character.isalnum() and character < "\u2e80"
