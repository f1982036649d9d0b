"""The hook's JSON is the standard library's, without its imports."""

import json
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ctx_ipc import bare_json

texts = st.text(st.characters(exclude_categories=()))
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | texts,
    lambda inner: st.lists(inner) | st.dictionaries(texts, inner),
    max_leaves=10,
)


@given(values, st.booleans())
def test_it_writes_and_reads_what_the_standard_library_does(value, ascii_only):
    text = bare_json.dumps(value, ascii_only=ascii_only)
    assert text == json.dumps(value, ensure_ascii=ascii_only, separators=(",", ":"))
    data = f" {text}\r\n".encode(errors="surrogatepass")
    assert bare_json.loads(data) == json.loads(data)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-32"])
def test_a_hosts_input_may_be_in_any_encoding_and_hold_raw_line_ends(encoding):
    assert bare_json.loads('{"prompt": "é\n"}'.encode(encoding), strict=False) == {"prompt": "é\n"}


@pytest.mark.parametrize("text", ["", "{", '{"a": }', '{"a": "\\x"}', "{} {}", '"\n"'])
def test_bad_json_is_a_value_error_even_before_the_standard_library_is_loaded(text):
    probe = f"from ctx_ipc.bare_json import loads\ntry: loads({text!r})\nexcept ValueError: print('refused')"
    assert subprocess.run([sys.executable, "-c", probe], capture_output=True).stdout.strip() == b"refused"


def test_what_is_no_json_is_refused_as_the_standard_library_refuses_it():
    with pytest.raises(TypeError, match="set is not JSON serializable"):
        bare_json.dumps({"a": {1}})
    with pytest.raises(ValueError, match="Out of range"):
        bare_json.dumps([float("nan")])
