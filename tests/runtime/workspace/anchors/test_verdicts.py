"""Anchoring and judging as pure functions, on the real grammars."""

import pytest

from ctx_runtime.model.convert import to_json
from ctx_runtime.workspace.anchors.anchoring import choose_anchors
from ctx_runtime.workspace.anchors.jobs import SourceFile
from ctx_runtime.workspace.anchors.parser import parse
from ctx_runtime.workspace.anchors.verdicts import judge

# In each: a constant, a function that calls `digest` and has a message, and a neighbour that does too.
C_BODY = '{\n  note("bad signature"); /*C*/\n  return digest(body) + 1;\n}\n'
C_OTHER = '{\n  note("bad signature");\n  return digest(5) + 70;\n}\n'
METHODS = f"int verify(String body, String key) {C_BODY}int other() {C_OTHER}"
SOURCES = {
    "a.py": 'MAX_TRIES = 5\ndef verify(body, key):\n    note("bad signature") #C\n'
    "    return digest(body) + 1\n"
    'def other():\n    note("bad signature")\n    return digest(5) + 70\n',
    "a.js": f"const MAX_TRIES = 5;\nexports.verify = function (body, key) {C_BODY}function other() {C_OTHER}",
    "a.ts": f"export const MAX_TRIES: number = 5;\nconst verify = (body: B, key: K): R => {C_BODY}"
    f"function other() {C_OTHER}",
    "a.tsx": f"const MAX_TRIES = 5;\nclass A {{ verify(body: B, key?: K) {C_BODY}other() {C_OTHER}}}",
    "a.go": f"package a\nconst MAX_TRIES = 5\nfunc (s *S) verify(body, key string) int {C_BODY}"
    f"func other() int {C_OTHER}",
    "a.rs": f"const MAX_TRIES: u8 = 5;\nimpl S {{ fn verify(&self, mut body: B, key: K) -> u8 {C_BODY}}}\n"
    f"fn other() -> u8 {C_OTHER}",
    "A.java": f"class A {{ static final int MAX_TRIES = 5;\n{METHODS}}}",
    "a.c": f"#define MAX_TRIES 5\nstatic int *verify(char *body, int key) {C_BODY}int other(void) {C_OTHER}",
    "a.cpp": f"const int MAX_TRIES = 5;\nint S::verify(B &body, K key) {C_BODY}int other() {C_OTHER}",
    "A.cs": f"namespace N {{ class A {{ const int MAX_TRIES = 5;\n{METHODS}}} }}",
    "a.rb": 'MAX_TRIES = 5\nclass A\n  def verify(body, key)\n    note("bad signature") #C\n'
    '    digest(body) + 1\n  end\n  def other\n    note("bad signature")\n    digest(5) + 70\n  end\nend\n',
    "a.php": f"<?php\nconst MAX_TRIES = 5;\nfunction verify($body, $key) {C_BODY}function other() {C_OTHER}",
    "a.kt": f"const val MAX_TRIES = 5\nfun verify(body: B, key: K): Int {C_BODY}fun other(): Int {C_OTHER}",
    "a.sh": 'MAX_TRIES=5\nverify() {\n  note "bad signature" #C\n  digest body + 1\n}\n'
    'other() {\n  note "bad signature"\n  digest 5 + 70\n}\n',
}
CLAIMS = {
    "value": "MAX_TRIES is 5",
    "call": "verify goes through digest",
    "message": 'verify says "bad signature"',
    "signature": "verify takes body, key",
    "behaviour": "verify signs the raw body",
}


def anchors_on(claim, path, text, **cited):
    return choose_anchors(claim, [(SourceFile(path, "", text, path, **cited), parse(path, text))]).anchors


def verdict(claim, path, old, new, **cited):
    """`holds`, `unknown`, `absent`, `contradicted`, or the soft `changed`."""
    [anchor] = anchors_on(claim, path, old, **cited)
    finding = judge(claim, anchor, path, parse(path, new), {d.symbol for d in parse(path, old).definitions})
    return finding.change.kind if finding.change else finding.state


@pytest.mark.parametrize("path", SOURCES)
@pytest.mark.parametrize(
    ("old", "new", "flagged"),
    [
        ("C*/", "a comment */\n\n", {}),
        ("#C", "# a comment\n", {}),
        ("+ 70", "+ 71", {}),
        ("+ 1", "+ 2", {"behaviour": "changed"}),
        ("5", "50", {"value": "contradicted"}),
        ("digest", "checksum", {"call": "contradicted", "behaviour": "changed"}),
        ("bad signature", "forged", {"message": "contradicted", "behaviour": "changed"}),
        ("key", "secret", {"signature": "contradicted", "behaviour": "changed"}),
        ("verify", "check", dict.fromkeys(("call", "message", "signature", "behaviour"), "absent")),
    ],
)
def test_each_edit_flags_the_claims_that_it_touches_and_no_other(path, old, new, flagged):
    source = SOURCES[path]
    assert parse(path, source).errors == []
    edited = source.replace(old, new, 1)
    # A shell function declares no parameters.
    claims = {kind: claim for kind, claim in CLAIMS.items() if (path, kind) != ("a.sh", "signature")}
    verdicts = {kind: verdict(claim, path, source, edited) for kind, claim in claims.items()}
    assert verdicts == {kind: flagged.get(kind, "holds") if edited != source else "holds" for kind in claims}


@pytest.mark.parametrize(
    ("path", "text", "claim"),
    [
        ("a.json", '{"db": {"pool_size": 20, "port": 5432}, "workers": 20}', "pool_size is 20"),
        ("a.yaml", "db:\n  pool-size: 20\n  port: 5432\nworkers: 20\n", "The db pool-size is 20"),
        ("a.toml", "[db]\npool_size = 20\nport = 5432\n[web]\nworkers = 20\n", "db.pool_size is 20"),
        ("a.md", "# Pool size\nUse 20.\n\nPorts\n=====\n5432, and 20 more\n", "Pool size recommends 20"),
        ("a.py", "def connect(retries=20, port=5432):\n    wait(20)\n", "connect has 20 retries"),
        ("Makefile", "POOL_SIZE = 20\nPORT = 5432\nWORKERS = 20\n", "POOL_SIZE is 20"),
    ],
)
def test_a_value_is_tied_to_its_own_key_and_not_to_a_neighbour_with_the_same(path, text, claim):
    assert verdict(claim, path, text, "\n" + text.replace("5432", "6000")) == "holds"
    assert verdict(claim, path, text, text.replace("20", "30", 1)) in ("contradicted", "changed")


def test_a_formatter_changes_nothing_but_indentation_and_grouping_do():
    claim, old = (
        "total rounds each line",
        "def total(a, b):\n    if a:\n        f('x', a)\n    return (a + b) * 2\n",
    )
    formatted = 'def total(\n  a,\n  b,\n):\n  """Doc."""\n'
    formatted += '  if (a):\n    f(\n      "x", a,\n    )\n  return ((a+b)*2)\n'
    assert verdict(claim, "a.py", old, formatted) == "holds"
    assert verdict(claim, "a.py", old, old.replace("    return", "        return")) == "changed"
    assert verdict(claim, "a.py", old, old.replace("(a + b)", "a + b")) == "changed"


def test_a_claim_about_order_watches_the_statements_that_it_names():
    claim = "`handle` calls `verify` before `parse_body`"
    old = "def handle(r):\n    log(r)\n    verify(r)\n    parse_body(r)\n"
    assert verdict(claim, "a.py", old, old.replace("log(r)", "trace(r, 1)")) == "holds"
    assert verdict(claim, "a.py", old, "def handle(r):\n    parse_body(r)\n    verify(r)\n") == "changed"
    assert verdict(claim, "a.py", old, old.replace("    verify", "    if r.x:\n        verify")) == "changed"


def test_cited_lines_narrow_a_claim_about_behaviour():
    claim, old = "Rounding is half up", "def total(a):\n    x = 1\n    y = ceil(a)\n    return y\n"
    moved = "import os\n" + old.replace("x = 1", "x = 2").replace("ceil(a)", "ceil( a )  # so")
    assert verdict(claim, "a.py", old, moved, lines=(3, 3)) == "holds"
    assert verdict(claim, "a.py", old, old.replace("total", "amount"), lines=(3, 3)) == "holds"
    assert verdict(claim, "a.py", old, old.replace("ceil(", "even("), lines=(3, 3)) == "changed"


@pytest.mark.parametrize("path", ["a.py", "a.js", "a.go", "A.java"])
@pytest.mark.parametrize("typed", ["(", "{ [", 'if (x == "'])
def test_a_file_in_the_middle_of_an_edit_raises_no_alarm(path, typed):
    broken = SOURCES[path].replace("note(", typed + " note(", 1)
    assert {verdict(claim, path, SOURCES[path], broken) for claim in CLAIMS.values()} <= {"holds", "unknown"}


def test_a_namesake_in_another_class_does_not_stand_in_for_a_method():
    one, two = (f"class {name}:\n    def send(self):\n        flush()\n" for name in ("Sync", "Async"))
    assert verdict("Sync.send calls flush", "a.py", one + two, two) == "absent"
    assert verdict("Sync.send calls flush", "a.py", one, one.replace("Sync", "Base")) == "holds"


def test_a_claim_that_names_no_symbol_is_tied_to_the_one_that_its_words_fit():
    text = "def refund(order):\n    pay(-order.total)\ndef check_signature(raw_body):\n    hmac(raw_body)\n"
    for claim in ("Signatures are made of the raw body", "签名用 raw_body 计算"):
        assert [anchor.symbol for anchor in anchors_on(claim, "a.py", text)] == ["check_signature"]


def test_an_anchor_is_the_same_whatever_secret_the_code_holds():
    claim, code = "connect retries for ever", 'def connect():\n    password = "{}"\n    login(password)\n'
    one, other = (anchors_on(claim, "a.py", code.format(word)) for word in ("Tr0ub4dor&3x", "c0rrect-H0rse9"))
    assert one == other and "login" not in str(to_json(one))


@pytest.mark.parametrize(
    ("claim", "other"),
    [
        ("`app.handle` ends at once with no routes", "function app(req) { app.handle(req) }"),
        ("`handle` ends at once with no routes", "export const handle = app.handle.bind(app)"),
    ],
)
def test_a_function_is_preferred_to_its_owners_namesake_and_to_its_alias(claim, other):
    texts = {"a.js": other, "b.js": "app.handle = function (req) { done() }"}
    files = [(SourceFile(path, "", text), parse(path, text)) for path, text in texts.items()]
    assert [(a.path, a.symbol) for a in choose_anchors(claim, files).anchors] == [("b.js", "app.handle")]


def test_a_quoted_message_outlives_a_symbol_that_the_claim_never_named():
    claim, old = (
        'It says "no circular references"',
        'function circularCheck() { die("no circular references") }',
    )
    assert [anchor.symbol for anchor in anchors_on(claim, "a.js", old)] == ["circularCheck"]
    assert verdict(claim, "a.js", old, 'const all = ["no circular references"]') == "holds"
    assert verdict(claim, "a.js", old, 'const all = ["no cycles"]') == "absent"


@pytest.mark.parametrize("lines", [(), (1, 1)])
def test_type_hints_change_no_behaviour_but_a_claim_can_name_them(lines):
    bare, hinted = (
        f"def pack{head}:\n    return strip(n)\n" for head in ("(n, m=1)", "(n: Big, m: int = 1) -> X")
    )
    assert verdict("pack drops leading zeros", "a.py", bare, hinted, lines=lines) == "holds"
    plain = hinted.replace("Big", "int")
    assert verdict("pack wants a `Big`", "a.py", hinted, plain, lines=lines) == "contradicted"


def test_a_denial_is_a_claim_about_behaviour():
    claim, old = (
        "derive uses secret_key, with no rotation",
        "def derive(secret_key):\n    return h(secret_key)\n",
    )
    assert verdict(claim, "a.py", old, old.replace("h(secret_key)", "h(secret_key or ring[-1])")) == "changed"


def test_a_claim_that_spells_out_a_whole_value_is_about_the_whole():
    claim, old = 'LIMITS is {"16k": LOW, "64k": HIGH}', 'LIMITS = {"16k": LOW, "64k": HIGH}'
    assert verdict(claim, "a.py", old, old.replace("}", ', "1m": TOP}')) == "contradicted"
