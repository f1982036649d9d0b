"""Splice one value into or out of a JSON text, in the style of its neighbours."""

import json
import re
from typing import Any

from attrs import frozen

from ctx_cli.hosts.core.config.json_syntax import COMMENT, STRING, Dialect, Member, Node, parse
from ctx_cli.hosts.core.config.tree import KeyPath, line_start, nest

_INDENT = re.compile(r"[ \t]*")
_FIRST_INDENT = re.compile(r"^([ \t]+)[\"'\w]", re.MULTILINE)
_STRING_OR_COMMENT = re.compile(rf"{STRING}|({COMMENT})")


@frozen
class JsonText:
    dialect: Dialect
    name: str = "JSON"

    def parse(self, text: str) -> Any:
        root = parse(text, self.dialect)
        return root.value if root else {}

    def put(self, text: str, path: KeyPath, value: Any) -> str:
        node = parse(text, self.dialect)
        if node is None:
            separator = "\n" if text and not text.endswith("\n") else ""
            return f"{text}{separator}{json.dumps(nest(path, value), indent=2)}\n"
        compact = bool(node.members) and "\n" not in text[node.start : node.end]
        while path and (member := _member(node, path[0])):
            node, path = member.node, path[1:]
        if not path or node.value is None:
            rendered = _render(text, nest(path, value), None if compact else _indent_at(text, node.start))
            return text[: node.start] + rendered + text[node.end :]
        return _insert(text, node, path[0], nest(path[1:], value), compact=compact)

    def remove(self, text: str, path: KeyPath) -> str:
        parent = node = parse(text, self.dialect)
        member = None
        for step in path:
            member = _member(node, step) if node else None
            parent, node = node, member.node if member else None
        return _cut(text, parent, member) if parent and member else text


JSON, JSONC, JSON5 = JsonText("json"), JsonText("jsonc"), JsonText("json5")


def _member(node: Node, key: str | int) -> Member | None:
    # Of two equal keys, hosts read the last.
    return next((member for member in reversed(node.members) if member.key == key), None)


def _indent_at(text: str, position: int) -> str:
    found = _INDENT.match(text, line_start(text, position))
    return found[0] if found else ""


def _indent_unit(text: str) -> str:
    found = _FIRST_INDENT.search(text)
    return found[1] if found else "  "


def _render(text: str, value: Any, indent: str | None) -> str:
    if indent is None:
        return json.dumps(value)
    return json.dumps(value, indent=_indent_unit(text)).replace("\n", f"\n{indent}")


def _insert(text: str, parent: Node, key: str | int, value: Any, *, compact: bool) -> str:
    label = f"{json.dumps(key)}: " if isinstance(key, str) else ""
    last = parent.members[-1] if parent.members else None
    trailing = "," if last and last.comma is not None else ""
    # After any comment that follows the last member, which belongs to that member.
    at = len(text[: parent.end - 1].rstrip())
    if compact or ("\n" not in text[parent.start : parent.end] and last):
        entry = f"{' ' if last else ''}{label}{_render(text, value, None)}{trailing}"
        text = text[:at] + entry + text[at:]
    else:
        outer = _indent_at(text, parent.start)
        alone = last is not None and not text[line_start(text, last.start) : last.start].strip()
        indent = _indent_at(text, last.start) if last and alone else outer + _indent_unit(text)
        closing = "" if last or "\n" in text[at : parent.end] else f"\n{outer}"
        text = f"{text[:at]}\n{indent}{label}{_render(text, value, indent)}{trailing}{closing}{text[at:]}"
    if last and last.comma is None:
        text = f"{text[: last.node.end]},{text[last.node.end :]}"
    return text


def _cut(text: str, parent: Node, member: Member) -> str:
    end = member.node.end if member.comma is None else member.comma + 1
    before, after = text[: member.start], text[end:]
    comments = [found[1] for found in _STRING_OR_COMMENT.finditer(text, member.start, end) if found[1]]
    if comments:
        before += "".join(f"{comment}\n{_indent_at(text, member.start)}" for comment in comments)
    if len(before.rstrip()) == parent.start + 1 and not text[end : parent.end - 1].strip():
        before, after = before.rstrip(), after.lstrip()
    elif after.lstrip(" \t\r").startswith("\n"):
        before = before.rstrip(" \t").removesuffix("\n")
    elif member.comma is not None:
        after = after.lstrip(" \t")
    else:
        before = before.rstrip(" \t")
    if member.comma is None and len(parent.members) > 1 and (comma := parent.members[-2].comma):
        before = before[:comma] + before[comma + 1 :]
    return before + after
