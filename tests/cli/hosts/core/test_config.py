import codecs
import io
import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from ruamel import yaml

from ctx_cli.hosts.core.config.document import ConfigDocument
from ctx_cli.hosts.core.config.json_text import JSON, JSON5, JSONC
from ctx_cli.hosts.core.config.toml_text import TOML
from ctx_cli.hosts.core.config.yaml_text import YAML
from ctx_runtime.base.errors import InvalidRequest

PATH, VALUE = ("servers", "ours"), {"command": 'a "b" # c', "args": ["x"]}


def document(syntax, saved):
    return ConfigDocument(Path("settings"), syntax, saved if isinstance(saved, bytes) else saved.encode())


def add_then_remove(syntax, saved):
    edited = document(syntax, saved)
    original = edited.data
    edited.put(PATH, VALUE)
    edited = document(syntax, added := edited.encoded())
    assert edited.get(PATH) == VALUE
    edited.remove(PATH, original)
    return added, edited.encoded()


@pytest.mark.parametrize(
    ("syntax", "text"),
    [
        (JSON, "{}"),
        (JSON, '{"a":1,"servers":{"b":[1.50,2e3]}}'),
        (JSON, '{\n\t"servers": {},\n\t"é": "\\u00e9"\n}\n'),
        (JSON, '{\n  "servers": null\n}'),
        (JSON, '{\n  "servers": { "b": 1 }\n}'),
        (JSON, '// head\n{\n  "url": "http://x/*y*/", // why\n  "a": 1 // last\n  /* tail */\n}\n'),
        (JSON, '{\n  "servers": {\n    // none yet\n  }\n}\n'),
        (JSON, '{\r\n  "a": 1,\n  "b": 2\r\n}\r\n'),
        (JSONC, '{\n  "servers": {\n    "b": 1, // mine\n  },\n}\n'),
        (JSON5, "{\n  servers: { b: 'it\\'s', $c: 0x1F, d: .5, e: NaN },\n}\n"),
        (JSON, '{\n  "😀 茶": "\\ud83d \u2028", // é\n  "serv\\u0065rs": {"b": -1e+5}\n}\n'),
        (JSON, '{"servers": {"a": 1}, "servers": {"b": 2}}'),
        (JSON5, "{ größe: +1, /* a */ 'servers' /* b */ : /* c */ { class: [1,], } /* d */ , }"),
        (TOML, ""),
        (TOML, "# mine\nmodel   = 'x' # aligned\n\n[servers.b]\nargs = [\n  'x',\n]\n\n# tail\n"),
        (TOML, "[servers]\n"),
        (TOML, "servers = {b = {x = 1}}\n"),
        (TOML, "servers.b.x = 1\n"),
        (YAML, ""),
        (YAML, "# only a comment\n"),
        (YAML, "---\nservers:\n    b:\n        - 1   # one\n\n# about c\nc: 'x'\n...\n"),
        (YAML, "servers:\n  b: |\n    text\n    more\nc: yes\n"),
        (YAML, "servers: {}  # none\nc: 1\n"),
        (YAML, "servers:\nc: 1\n"),
        (YAML, "servers: {b: 1}\n"),
        (YAML, "base: &base {x: 1}\nservers:\n  b: *base\nwhen: 2026-01-01\nface: 😀\n"),
        (YAML, "a:\n  b:\n\n# note\n"),
    ],
)
def test_adding_then_removing_an_entry_gives_back_every_byte(syntax, text):
    assert add_then_remove(syntax, text)[1].decode() == text


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("mark", "codec"),
    [
        (b"", "utf-8"),
        (b"", "cp1252"),
        (codecs.BOM_UTF8, "utf-8"),
        (codecs.BOM_UTF16_LE, "utf-16-le"),
        (codecs.BOM_UTF16_BE, "utf-16-be"),
    ],
)
@pytest.mark.parametrize(
    ("syntax", "text"), [(JSON, '{\n  "a": "café"\n}\n'), (TOML, 'a = "café"\n'), (YAML, "a: café\n")]
)
def test_encoding_and_line_ends_are_kept(syntax, text, mark, codec, newline):
    saved = mark + text.replace("\n", newline).encode(codec)
    added, removed = add_then_remove(syntax, saved)
    assert added.startswith(mark)
    assert "café" in added.decode(codec)
    assert added.decode(codec).count("\n") == added.decode(codec).count(newline)
    assert removed == saved


def test_a_new_json_entry_takes_the_indentation_of_the_file():
    edited = document(JSON, '{\n\t"a": 1 // one\n}\n')
    edited.append(("b",), 2)
    assert edited.text == '{\n\t"a": 1, // one\n\t"b": [\n\t\t2\n\t]\n}\n'


@pytest.mark.parametrize(
    ("syntax", "text"),
    [
        (JSON, '{"servers": {\n// mine\n"ours": 1\n}, "b": 2}'),
        (JSON, '{"servers": {"ours": 1, // mine\n"c": 1}, "b": 2}'),
        (JSON, '{"servers": {"ours": {\n"x": 1 // mine\n}}, "b": 2}'),
        (TOML, "b = 2\n[servers.ours]\n# mine\nx = 1\n"),
        (YAML, "servers:\n  ours:\n    # mine\n    x: 1\nb: 2\n"),
        (TOML, "b = 2\n[servers.ours]\nx = 1\n\n# mine\n[next]\ny = 1\n"),
        (YAML, "servers:\n  # mine\n  ours: 1\nb: 2\n"),
    ],
)
def test_a_comment_put_beside_our_entry_outlives_it(syntax, text):
    edited = document(syntax, text)
    edited.remove(PATH, {})
    assert "mine" in edited.text
    assert "ours" not in edited.text
    assert edited.data["b"] == 2


@pytest.mark.parametrize(
    ("syntax", "text", "cause"),
    [
        (JSON, '{\n"a": 1,\n}', "line [23] column"),
        (JSON, '{"a": 1} {', "Extra data"),
        (JSON, '{"a": "open', "Unterminated string"),
        (JSON, "{a: 1}", "double quotes"),
        (JSON, '{"a": 1 /* open', "Expecting ','"),
        (JSON, '// one\n{\n  /* two\n  three */ "a": oops\n}', "line 4 column 17"),
        (JSONC, '{"a": [,]}', "Expecting value"),
        (JSONC, '{"a": 1,,}', "line 1 column"),
        (JSONC, '{"a": 1}) + ({"b": 2}', "Extra data"),
        (JSON5, "{\n  a: run(),\n}", ":2 Unexpected"),
        (JSON, '{"a":' * 5000 + "1" + "}" * 5000 + " // deep", "nesting"),
        (JSON, "[]", "top level"),
        (JSON, "[" * 5000, "nesting"),
        (JSON, '{"servers": []}', "servers is not"),
        (TOML, "a = \n", "line 1"),
        (YAML, "a: [1\nb: 2\n", "not valid YAML"),
        (YAML, "a: 1\na: 2\n", "duplicate"),
        (YAML, "base: &base {x: 1}\nservers: *base\n", "aliases"),
    ],
)
def test_a_file_that_cannot_be_edited_safely_is_refused_with_its_name_and_the_cause(syntax, text, cause):
    with pytest.raises(InvalidRequest, match=cause) as refusal:
        document(syntax, text).put(PATH, VALUE)
    assert "settings" in str(refusal.value)


words = st.text("ab:#-/*\"'{},é ", max_size=5)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | words,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words, inner, max_size=3),
    max_leaves=6,
)
tables = st.dictionaries(words, values, max_size=3)
configs = st.builds(
    lambda a, b, c: {**a, **b, **c}, tables, st.just({}) | st.builds(dict, servers=tables), tables
)


@settings(max_examples=80, derandomize=True, deadline=None)
@given(configs, st.sampled_from([None, 2, 4, "\t"]))
def test_any_json_comes_back_as_it_was(config, indent):
    text = json.dumps(config, indent=indent)
    added, removed = add_then_remove(JSON, text)
    assert json.loads(added) == {**config, "servers": {**config.get("servers", {}), "ours": VALUE}}
    assert removed.decode() == text


@settings(max_examples=50, derandomize=True, deadline=None)
@given(configs, st.sampled_from([2, 4]))
def test_any_yaml_comes_back_as_it_was(config, indent):
    writer = yaml.YAML()
    writer.indent(mapping=indent, sequence=indent, offset=indent - 2)
    writer.dump(config, text := io.StringIO())
    assert add_then_remove(YAML, text.getvalue())[1].decode() == text.getvalue()
