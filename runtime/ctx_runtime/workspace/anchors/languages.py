"""Which grammar reads which file."""

import posixpath

MARKDOWN = "markdown"
# Files whose symbols are keys or headings.
DATA = ("json", "yaml", "toml", MARKDOWN)

_EXTENSIONS = {
    "python": ".py .pyi",
    "javascript": ".js .jsx .mjs .cjs",
    "typescript": ".ts .mts .cts",
    "tsx": ".tsx",
    "go": ".go",
    "rust": ".rs",
    "java": ".java",
    "c": ".c",
    "cpp": ".h .cc .cpp .cxx .hh .hpp .hxx",
    "c_sharp": ".cs",
    "ruby": ".rb .rake",
    "php": ".php",
    "kotlin": ".kt .kts",
    "bash": ".sh .bash",
    "json": ".json .jsonc",
    "yaml": ".yaml .yml",
    "toml": ".toml",
    MARKDOWN: ".md .markdown",
}
_LANGUAGES = {extension: name for name, listed in _EXTENSIONS.items() for extension in listed.split()}
_FAMILIES = (("javascript", "typescript", "tsx"), ("c", "cpp"), ("java", "kotlin"), ("json", "yaml", "toml"))
_INTERPRETERS = {"python": "python", "node": "javascript", "ruby": "ruby", "bash": "bash", "/sh": "bash"}

SEARCHED_FOR_SYMBOLS = tuple(extension for extension, name in _LANGUAGES.items() if name != MARKDOWN)


def language_of(path: str, text: str = "") -> str | None:
    """By its extension, or else by its `#!` line."""
    if language := _LANGUAGES.get(posixpath.splitext(path)[1].lower()):
        return language
    first_line = text.partition("\n")[0] if text.startswith("#!") else ""
    return next((name for program, name in _INTERPRETERS.items() if program in first_line), None)


def related_extensions(path: str) -> tuple[str, ...]:
    """Of the files to which a definition in this one could move."""
    language = language_of(path)
    family = next((family for family in _FAMILIES if language in family), (language,))
    return tuple(extension for extension, name in _LANGUAGES.items() if name in family)
