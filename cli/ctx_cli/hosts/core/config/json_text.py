"""Add, replace or remove one value in a JSON text that may have comments, in the style of its neighbours.

The values are read by `json` and `json5`. Tree-sitter says where each one stands, with its grammar for
JavaScript, because the one for JSON knows neither trailing commas nor JSON5. Only the splice is by hand:
json-five, the library that can write comments back, leaves an entry's indentation to its caller too, and
takes 2 s to parse a megabyte, which Claude Code's `.claude.json` can reach.
"""

import json
import re
from contextlib import suppress
from typing import Any, Literal

import tree_sitter_javascript
from attrs import frozen
from tree_sitter import Language, Node, Parser, Query, QueryCursor

from ctx_cli.hosts.core.config.tree import KeyPath, line_start, nest

_JAVASCRIPT = Language(tree_sitter_javascript.language())
# Braces alone are a block in JavaScript, so the text is parsed and edited inside parentheses.
_FRAME = "(\n{}\n)"
_FIRST_INDENT = re.compile(r"^([ \t]+)[\"'\w]", re.MULTILINE)


@frozen
class JsonText:
    # All three may have comments. "jsonc" adds trailing commas; "json5" adds bare keys, and more.
    dialect: Literal["json", "jsonc", "json5"]
    name: str = "JSON"

    def parse(self, text: str) -> Any:
        # Most files are plain JSON, whatever their host allows.
        with suppress(ValueError):
            return json.loads(text)
        plain = self._without_comments(text)
        if not plain.strip():
            return {}
        if self.dialect != "json5":
            return json.loads(plain)
        import json5

        # `json5` leaves an escaped surrogate pair as two characters, which `json` joins.
        return json.loads(json.dumps(json5.loads(text)))

    def put(self, text: str, path: KeyPath, value: Any) -> str:
        framed = _FRAME.format(text)
        if (node := _root(framed)) is None:
            separator = "\n" if text and not text.endswith("\n") else ""
            return f"{text}{separator}{json.dumps(nest(path, value), indent=2)}\n"
        compact = bool(_members(node)) and "\n" not in framed[node.start_byte : node.end_byte]
        while path and (member := _member(framed, node, path[0])):
            node, path = member.child_by_field_name("value") or member, path[1:]
        if path and node.type != "null":
            return _insert(framed, node, path[0], nest(path[1:], value), compact=compact)[2:-2]
        indent = None if compact else _indent_at(framed, node.start_byte)
        return (
            framed[2 : node.start_byte]
            + _render(text, nest(path, value), indent)
            + framed[node.end_byte : -2]
        )

    def remove(self, text: str, path: KeyPath) -> str:
        parent = node = _root(framed := _FRAME.format(text))
        member = None
        for step in path:
            member = node and _member(framed, node, step)
            parent, node = node, member and (member.child_by_field_name("value") or member)
        return _cut(framed, parent, member)[2:-2] if parent and member else text

    def _without_comments(self, text: str) -> str:
        """Comments and allowed trailing commas become spaces, so that an error names the right line."""
        characters = list(framed := _FRAME.format(text))
        tree = _tree(framed)
        blanked = _find(tree, "(comment)")
        if self.dialect != "json":
            containers = filter(_members, _find(tree, "[(object) (array)]"))
            blanked += filter(None, (_comma_after(_members(each)[-1]) for each in containers))
        for node in blanked:
            span = slice(node.start_byte, node.end_byte)
            characters[span] = re.sub(".", " ", framed[span])
        return "".join(characters[2:-2])


JSON, JSONC, JSON5 = JsonText("json"), JsonText("jsonc"), JsonText("json5")


def _tree(framed: str) -> Node:
    # One byte for each character, so that a node's byte offsets are also indexes into the text.
    narrowed = re.sub(r"[^\0-\x7f]", lambda wide: " " if wide[0].isspace() else "_", framed)
    return Parser(_JAVASCRIPT).parse(narrowed.encode()).root_node


def _find(node: Node, pattern: str) -> list[Node]:
    found = QueryCursor(Query(_JAVASCRIPT, f"{pattern} @found")).captures(node).get("found", [])
    return sorted(found, key=lambda each: each.start_byte)


def _root(framed: str) -> Node | None:
    """The outermost object, or None for a text that has only comments."""
    return next(iter(_find(_tree(framed), "(object)")), None)


def _members(container: Node) -> list[Node]:
    """The pairs of an object, or the items of an array."""
    return [child for child in container.named_children if child.type != "comment"]


def _member(text: str, container: Node, key: str | int) -> Node | None:
    members = _members(container)
    if isinstance(key, int):
        return members[key] if key < len(members) else None
    # Of two equal keys, hosts read the last.
    for pair in reversed(members):
        if key in JSON5.parse(f"{{{text[pair.start_byte : pair.children[0].end_byte]}: 0}}"):
            return pair
    return None


def _comma_after(member: Node) -> Node | None:
    after = member.next_sibling
    while after and after.type == "comment":
        after = after.next_sibling
    return after if after and after.type == "," else None


def _indent_at(text: str, position: int) -> str:
    head = text[line_start(text, position) : position]
    return head.removesuffix(head.lstrip(" \t"))


def _indent_unit(text: str) -> str:
    found = _FIRST_INDENT.search(text)
    return found[1] if found else "  "


def _render(text: str, value: Any, indent: str | None) -> str:
    if indent is None:
        return json.dumps(value)
    return json.dumps(value, indent=_indent_unit(text)).replace("\n", f"\n{indent}")


def _insert(text: str, parent: Node, key: str | int, value: Any, *, compact: bool) -> str:
    """Add a last member. It gets a trailing comma if the one before it had one."""
    label = f"{json.dumps(key)}: " if isinstance(key, str) else ""
    last = next(reversed(_members(parent)), None)
    trailing = "," if last and _comma_after(last) else ""
    # After any comment that follows the last member, which belongs to that member.
    at = len(text[: parent.end_byte - 1].rstrip())
    if compact or ("\n" not in text[parent.start_byte : parent.end_byte] and last):
        entry = f"{' ' if last else ''}{label}{_render(text, value, None)}{trailing}"
    else:
        outer = _indent_at(text, parent.start_byte)
        alone = last and not text[line_start(text, last.start_byte) : last.start_byte].strip()
        indent = _indent_at(text, last.start_byte) if last and alone else outer + _indent_unit(text)
        closing = "" if last or "\n" in text[at : parent.end_byte] else f"\n{outer}"
        entry = f"\n{indent}{label}{_render(text, value, indent)}{trailing}{closing}"
    text = text[:at] + entry + text[at:]
    return f"{text[: last.end_byte]},{text[last.end_byte :]}" if last and not trailing else text


def _cut(text: str, parent: Node, member: Node) -> str:
    """Remove a member with its comma and its line, exactly undoing `_insert`. Comments in it stay."""
    comma = _comma_after(member)
    start, end = member.start_byte, (comma or member).end_byte
    before, after = text[:start], text[end:]
    for comment in _find(parent, "(comment)"):
        if start <= comment.start_byte < end:
            before += f"{text[comment.start_byte : comment.end_byte]}\n{_indent_at(text, start)}"
    if len(before.rstrip()) == parent.start_byte + 1 and not text[end : parent.end_byte - 1].strip():
        before, after = before.rstrip(), after.lstrip()
    elif after.lstrip(" \t\r").startswith("\n"):
        before = before.rstrip(" \t").removesuffix("\n")
    elif comma:
        after = after.lstrip(" \t")
    else:
        before = before.rstrip(" \t")
    if not comma and len(members := _members(parent)) > 1 and (earlier := _comma_after(members[-2])):
        before = before[: earlier.start_byte] + before[earlier.end_byte :]
    return before + after
