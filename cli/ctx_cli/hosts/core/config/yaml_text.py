"""Add, replace or remove one value in a YAML text.

ruamel.yaml reads the values, says where each stands, and writes the new entry. Only the splice is by hand,
because no library gives the other bytes back. A round trip through ruamel.yaml re-indents the whole file
and drops `---`. yamltrip and yaml-edit delete comments in or after a removed entry.
"""

import io
import json
from collections.abc import Iterator
from typing import Any

from attrs import Factory, define, frozen
from ruamel import yaml
from ruamel.yaml import events
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from ctx_cli.hosts.core.config.tree import KeyPath, line_start, nest


@define
class _Node:
    start: int
    end: int
    flow: bool = False
    scalar: str | None = None
    members: list["_Member"] = Factory(list)


@frozen
class _Member:
    key: str | int | None
    start: int
    value_gap: int  # Just after the colon or the dash.
    node: _Node


@frozen
class YamlText:
    name: str = "YAML"

    def parse(self, text: str) -> Any:
        reader = yaml.YAML(typ="safe", pure=True)
        reader.allow_duplicate_keys = False
        try:
            data = reader.load(text)
        except MarkedYAMLError as error:
            raise ValueError(f"{error.problem}: line {error.problem_mark.line + 1}") from error
        except YAMLError as error:
            raise ValueError(" ".join(str(error).split())) from error
        return {} if data is None else data

    def put(self, text: str, path: KeyPath, value: Any) -> str:
        node = _root(text)
        if node is None or node.start == node.end:
            return _add_lines(text, len(text), _block(nest(path, value), 0))
        holder, in_flow = None, False
        while path and (member := _member(node, path[0])):
            holder, in_flow, node, path = member, node.flow, member.node, path[1:]
        value = nest(path, value)
        if path and node.members:
            if node.flow:
                at = node.members[-1].node.end
                return f"{text[:at]}, {json.dumps(value)[1:-1]}{text[at:]}"
            column = _column(text, node.members[0].start)
            return _add_lines(text, _line_end(text, node.end), _block(value, column))
        if holder is None or in_flow:
            return text[: node.start] + json.dumps(value) + text[node.end :]
        before, after = text[: holder.value_gap], text[max(node.end, holder.value_gap) :]
        if not value or not isinstance(value, dict | list):
            return f"{before} {_block([value], 0).removeprefix('- ').rstrip()}{after}"
        text = before + after
        return _add_lines(text, _line_end(text, len(before)), _block(value, _column(text, holder.start) + 2))

    def remove(self, text: str, path: KeyPath) -> str:
        parent = node = _root(text)
        member = None
        for step in path:
            member = _member(node, step) if node else None
            parent, node = node, member.node if member else None
        if not (parent and member):
            return text
        if parent.flow:
            index = parent.members.index(member)
            if index:
                return text[: parent.members[index - 1].node.end] + text[member.node.end :]
            return text[: member.start] + text[member.node.end :].lstrip(", ")
        start, end = line_start(text, member.start), _line_end(text, member.node.end)
        comments = [line for line in text[start:end].splitlines(True) if line.lstrip().startswith("#")]
        return text[:start] + "".join(comments) + text[end:]


YAML = YamlText()


def _root(text: str) -> _Node | None:
    stream = iter(yaml.YAML(typ="safe", pure=True).parse(text))
    for event in stream:
        if isinstance(event, events.NodeEvent):
            return _node(text, event, stream)
    return None


def _node(text: str, opening: Any, stream: Iterator[Any]) -> _Node:
    node = _Node(opening.start_mark.index, opening.end_mark.index)
    if not isinstance(opening, events.CollectionStartEvent):
        node.scalar = getattr(opening, "value", None)
        return node
    node.flow = bool(opening.flow_style)
    while not isinstance(event := next(stream), events.CollectionEndEvent):
        first = _node(text, event, stream)
        if isinstance(opening, events.MappingStartEvent):
            value, gap = _node(text, next(stream), stream), text.find(":", first.end) + 1
            if value.start == value.end:
                value.start = value.end = gap
            node.members.append(_Member(first.scalar, first.start, gap, value))
        else:
            start = first.start if node.flow else text.rfind("-", 0, first.start)
            node.members.append(_Member(len(node.members), start, start + 1, first))
    # A block's end event sits after the comments and blank lines that introduce the next key.
    node.end = event.end_mark.index if node.flow else node.members[-1].node.end
    return node


def _member(node: _Node, key: str | int) -> _Member | None:
    return next((member for member in node.members if member.key == key), None)


def _column(text: str, position: int) -> int:
    return position - line_start(text, position)


def _line_end(text: str, position: int) -> int:
    return text.find("\n", position - 1) + 1 or len(text)


def _add_lines(text: str, at: int, lines: str) -> str:
    separator = "\n" if at and text[at - 1] != "\n" else ""
    return text[:at] + separator + lines + text[at:]


def _block(value: Any, column: int) -> str:
    writer = yaml.YAML()
    writer.width = 4096
    writer.dump(value, output := io.StringIO())
    return "".join(" " * column + line for line in output.getvalue().splitlines(keepends=True))
