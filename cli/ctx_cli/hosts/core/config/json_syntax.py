"""Parse JSON with comments, and JSON5, keeping the place of every value in the text."""

import ast
import json
import re
from typing import Any, Literal, NoReturn

from attrs import Factory, define

# All three may have comments. "jsonc" adds trailing commas; "json5" adds bare keys and single quotes.
Dialect = Literal["json", "jsonc", "json5"]

COMMENT = r"//[^\r\n]*|/\*[\s\S]*?\*/"
STRING = r""""(?:[^"\\\r\n]|\\[\s\S])*+"|'(?:[^'\\\r\n]|\\[\s\S])*+'"""
_GAP = re.compile(rf"(?:\s+|{COMMENT})*+")
_SCALAR = re.compile(rf"{STRING}|[\w$.+-]+")
_MAX_DEPTH = 64


@define
class Node:
    start: int
    end: int = 0
    value: Any = None
    members: list["Member"] = Factory(list)


@define
class Member:
    """A key with its value, or an item of a list."""

    key: str | int
    start: int
    node: Node
    comma: int | None = None


def parse(text: str, dialect: Dialect) -> Node | None:
    """Return None for a text that holds no value. Raises `ValueError`, naming line and column."""
    parser = _Parser(text, dialect)
    if not parser.peek():
        return None
    root = parser.value(0)
    if parser.peek():
        parser.fail("the end of the file")
    return root


@define
class _Parser:
    text: str
    dialect: Dialect
    at: int = 0

    def peek(self) -> str:
        gap = _GAP.match(self.text, self.at)
        self.at = gap.end() if gap else self.at
        return self.text[self.at : self.at + 1]

    def fail(self, expected: str) -> NoReturn:
        raise json.JSONDecodeError(f"expected {expected}", self.text, self.at)

    def value(self, depth: int) -> Node:
        opener = self.peek()
        if opener not in ("{", "["):
            return self.scalar(as_key=False)
        if depth == _MAX_DEPTH:
            self.fail(f"nesting at most {_MAX_DEPTH} deep")
        node, closer = Node(self.at), "}" if opener == "{" else "]"
        self.at += 1
        while self.peek() != closer:
            if node.members and node.members[-1].comma is None:
                self.fail(f"',' or '{closer}'")
            start = self.at
            key = self.key() if opener == "{" else len(node.members)
            node.members.append(member := Member(key, start, self.value(depth + 1)))
            if self.peek() == ",":
                member.comma = self.at
                self.at += 1
        if self.dialect == "json" and node.members and node.members[-1].comma is not None:
            self.fail("another entry after the comma")
        node.end = self.at = self.at + 1
        values = {member.key: member.node.value for member in node.members}
        node.value = values if opener == "{" else list(values.values())
        return node

    def key(self) -> str:
        key: str = self.scalar(as_key=True).value
        if self.peek() != ":":
            self.fail("':'")
        self.at += 1
        return key

    def scalar(self, *, as_key: bool) -> Node:
        found = _SCALAR.match(self.text, self.at)
        try:
            value = self.decode(found[0] if found else "", as_key=as_key)
        except (ValueError, SyntaxError):
            self.fail("a key in double quotes" if as_key else "a value")
        start, self.at = self.at, found.end() if found else self.at
        return Node(start, self.at, value)

    def decode(self, token: str, *, as_key: bool) -> Any:
        quoted = token.startswith(("'", '"'))
        if as_key and not quoted:
            if self.dialect == "json5" and token.replace("$", "_").isidentifier():
                return token
            raise ValueError(token)
        try:
            return json.loads(token)
        except ValueError:
            if self.dialect != "json5":
                raise
        if quoted:
            return ast.literal_eval(token)
        return int(token, 16) if "x" in token.lower() else float(token)
