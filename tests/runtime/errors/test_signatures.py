"""The samples are the output of real programs, on small programs that were written to fail."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ctx_runtime.text.signatures import Signature, normalised, signatures
from ctx_runtime.text.tool_errors import tool_errors
from projects import FIXTURES

EXPECTED = {
    "apt": [Signature("", "Unable to locate package marmalade-nine")],
    "bash": [Signature("shell", "marmalade: command not found")],
    "cargo-test": [
        Signature(
            "panic",
            "assertion `left == right` failed: the drawer is short",
            "main.rs",
            "counts_change",
            "counts_change",
        )
    ],
    "cargo": [Signature("", "no matching package named `marmalade-nine` found")],
    "cd": [Signature("shell", "cd: warehouse: No such file or directory")],
    "clang": [Signature("", "'marmalade.h' file not found", "h.c")],
    "curl": [Signature("curl", "(<n>) Couldn't open file /warehouse/stock.json")],
    "denied": [Signature("shell", "./deploy.sh: Permission denied")],
    "eslint": [Signature("no-undef", "'basketTotal' is not defined")],
    "gcc": [Signature("", "‘basket_total’ undeclared (first use in this function)", "till.c")],
    "git": [Signature("", "pathspec 'marmalade' did not match any file(s) known to git")],
    "go-build": [Signature("", "undefined: basketTotal", "b.go")],
    "go-module": [
        Signature("", "no required module provides package example.com/marmalade; to add it:", "b.go")
    ],
    "go-panic": [Signature("panic", "assignment to entry in nil map", "main.go", "AddItem")],
    "go-test-v": [Signature("", "discount was <n>, want <n>", "cart_test.go", "", "TestDiscount")],
    "go-test": [Signature("", "discount was <n>, want <n>", "cart_test.go", "", "TestDiscount")],
    "java": [
        Signature("IllegalStateException", "the till cannot open", "Till.java", "main"),
        Signature("NumberFormatException", 'For input string: "ten"', "Till.java", "readFloat"),
    ],
    "javac": [Signature("", "cannot find symbol: basketTotal()", "Bad.java")],
    "jest": [
        Signature(
            "",
            "expect(received).toBe(expected) // Object.is equality",
            "j.test.js",
            "",
            "rounds the discount down",
        )
    ],
    "junit": [
        Signature(
            "AssertionError",
            "drawer is short expected:<<n>> but was:<<n>>",
            "TillTest.java",
            "countsChange",
            "countsChange",
        )
    ],
    "ld": [Signature("", "undefined reference to `open_drawer'")],
    "make-target": [Signature("make", "No rule to make target 'deploy'.")],
    "make": [Signature("make", "marmalade: No such file or directory")],
    "maven": [
        Signature(
            "",
            (
                "The goal you specified requires a project to execute but there is no POM in this "
                "directory (/home/user/shop). Please verify you invoked Maven from the correct "
                "directory. -> [Help <n>]"
            ),
        )
    ],
    "mocha": [Signature("RangeError", "basket is locked", "m.js", "", "empties the basket")],
    "mypy": [
        Signature("return-value", 'Incompatible return value type (got "int", expected "str")', "typed.py")
    ],
    "node-enoent": [Signature("Error", "ENOENT: no such file or directory, open 'config/till.json'", "c.js")],
    "node-module": [Signature("Error", "Cannot find module 'left-marmalade'", "b.js")],
    "node-test-spec": [
        Signature(
            "AssertionError",
            "Expected values to be strictly equal:",
            "n.test.js",
            "",
            "rounds the discount down",
        )
    ],
    "node-test": [
        Signature("", "Expected values to be strictly equal:", "n.test.js", "", "rounds the discount down")
    ],
    "node": [
        Signature("TypeError", "Cannot read properties of undefined (reading 'price')", "cart.js", "priceOf")
    ],
    "npm": [Signature("npm", 'Missing script: "deploy"')],
    "pip": [
        Signature(
            "",
            ("Could not find a version that satisfies the requirement marmalade==<n> (from versions: none)"),
        ),
        Signature("", "No matching distribution found for marmalade==<n>"),
    ],
    "pytest-tail": [
        Signature("", "assert <n> == <n>", "", "", "test_discount_rounds_down"),
        Signature("TypeError", "the JSON object must...", "", "", "test_unknown_sku"),
    ],
    "pytest": [
        Signature("AssertionError", "assert <n> == <n>", "test_cart.py", "", "test_discount_rounds_down"),
        Signature(
            "TypeError",
            "the JSON object must be str, bytes or bytearray, not NoneType",
            "cart.py",
            "load_cart",
            "test_unknown_sku",
        ),
    ],
    "python-chained": [
        Signature("KeyError", "'teapot'", "cart.py", "unit_price"),
        Signature(
            "LookupError",
            "no price for teapot after <n> tries in <object object at <id>>",
            "cart.py",
            "unit_price",
        ),
    ],
    "python-group": [
        Signature("ExceptionGroup", "checkout failed (<n> sub-exception)", "d.py"),
        Signature("ConnectionResetError", "the till hung up"),
    ],
    "python-library": [
        Signature(
            "JSONDecodeError",
            "Expecting property name enclosed in double quotes: line <n> column <n> (char <n>)",
            "cart.py",
            "load_cart",
        )
    ],
    "python-module": [Signature("python", "No module named marmalade")],
    "python-syntax": [Signature("SyntaxError", "invalid syntax", "c.py")],
    "ruby": [Signature("NoMethodError", "undefined method `price' for nil:NilClass", "cart.rb", "price_of")],
    "ruff": [Signature("F401", "`os` imported but unused", "lint.py")],
    "rust-backtrace": [
        Signature(
            "panic",
            "called `Result::unwrap()` on an `Err` value: ParseIntError { kind: InvalidDigit }",
            "main.rs",
            "open_drawer",
        )
    ],
    "rust-panic": [
        Signature(
            "panic",
            "called `Result::unwrap()` on an `Err` value: ParseIntError { kind: InvalidDigit }",
            "main.rs",
        )
    ],
    "rustc": [Signature("E0382", "borrow of moved value: `basket`", "main.rs")],
    "segfault": [Signature("shell", "<n> Segmentation fault ./weigh")],
    "sh": [Signature("shell", "marmalade: not found")],
    "tsc": [
        Signature("TS2322", "Type 'string' is not assignable to type 'number'.", "cart.ts"),
        Signature("TS2304", "Cannot find name 'basketTotal'.", "cart.ts"),
    ],
    "unittest": [
        Signature(
            "AssertionError",
            "'short' != 'exact'",
            "test_till.py",
            "test_change_is_counted",
            "test_change_is_counted",
        )
    ],
    "uv": [
        Signature("", "No solution found when resolving dependencies"),
        Signature(
            "",
            (
                "Because marmalade was not found in the provided package locations and you require "
                "marmalade, we can conclude that your requirements are unsatisfiable."
            ),
        ),
    ],
    "vitest": [Signature("TypeError", "till.addTax is not a function", "v.test.mjs", "", "adds the tax")],
    "zsh": [Signature("shell", "command not found: marmalade")],
}


def sample(name):
    return (FIXTURES / "errors" / f"{name}.txt").read_text("utf-8")


def after(command, output, failed=False):
    return tool_errors(json.dumps({"command": command}), output, failed)


@pytest.mark.parametrize("name", sorted(path.stem for path in (FIXTURES / "errors").iterdir()))
def test_real_output_gives_its_signatures(name):
    assert signatures(sample(name)) == EXPECTED[name]


@pytest.mark.parametrize("margin", ["web-1  | ", "#12 3.401 ", "2026-03-01T10:00:00.1234567Z ", "\x1b[31m"])
@pytest.mark.parametrize("name", ["python-library", "node", "go-panic", "java", "rustc"])
def test_a_log_prefix_colours_and_windows_line_ends_change_nothing(name, margin):
    assert signatures("".join(f"{margin}{line}\r\n" for line in sample(name).splitlines())) == EXPECTED[name]


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("timed out after 30.5s on 10.0.0.7:5432", "timed out after <n> on <n>"),
        ("<Cart object at 0x7f97698c4580> is closed", "<Cart object at <id>> is closed"),
        ("no job 123e4567-e89b-12d3-a456-426614174000 at 9fceb02d", "no job <id> at <id>"),
        ("cannot read '/tmp/pytest-of-ann/pytest-3/test_a0/till.json'", "cannot read '<tmp>/till.json'"),
        ("cannot lock /private/var/folders/hg/x1/T/tmpk2j_9s.db", "cannot lock <tmp>"),
        (r"cannot lock C:\Users\ann\AppData\Local\Temp\tmpk2j", "cannot lock <tmp>"),
        ("jinja2 lacks EVP_sha256 in src/tmp/a.py", "jinja2 lacks EVP_sha256 in src/tmp/a.py"),
    ],
)
def test_what_varies_between_runs_is_left_out_and_names_are_kept(message, expected):
    assert normalised(message) == expected


def test_an_error_that_python_ignored_is_none():
    ignored = f"Exception ignored in: <function Cart.__del__>\n{sample('python-library')}"
    assert signatures(ignored + sample("python-syntax")) == EXPECTED["python-syntax"]


def test_of_many_errors_the_first_and_the_last_are_kept():
    output = "".join(f"a.go:{line}:1: undefined: name{line}\n" for line in range(20_000))
    names = [error.message.split()[-1] for error in signatures(output)]
    assert (len(names), names[0], names[-1]) == (10, "name0", "name19999")


def test_an_enormous_line_is_cut_and_the_next_is_read():
    *_, cut, last = signatures(f"{'a.' * 2_000_000}\nKeyError: {'x ' * 2_000_000}\n{sample('git')}")
    assert (cut.type, len(cut.message) < 400, [last]) == ("KeyError", True, EXPECTED["git"])


@given(st.data())
def test_any_mixture_of_lines_is_read(data):
    lines = [line for name in EXPECTED for line in sample(name).splitlines()]
    mixed = data.draw(st.lists(st.sampled_from(lines) | st.text(max_size=20), max_size=30))
    assert Signature() not in tool_errors(data.draw(st.text()), "\n".join(mixed), failed=True)


@pytest.mark.parametrize(
    "command",
    [
        "python app.py 2>&1 | tail -n 20",
        "python app.py || true",
        "cd shop && DEBUG=1 timeout 60 python app.py |& head",
        "python app.py > out.log 2>&1; cat out.log",
        "python app.py\necho done",
        "python app.py && echo fine || echo broken",
        "python - <<'END' | tail\nprint(1)\nEND",
        "bash -lc 'python app.py | tail'",
        ["bash", "-lc", "python app.py | tail"],
        "cat input.json | python app.py | head",
    ],
)
def test_a_failure_counts_when_the_shell_hides_its_exit_status(command):
    assert after(command, sample("python-library")) == EXPECTED["python-library"]
    assert after(command, "12 passed, 0 failed\nNo errors were found") == []


@pytest.mark.parametrize(
    "command",
    [
        "cat crash.log",
        "cd logs; tail -n 50 crash.log | grep -v DEBUG || true",
        "grep -rn -A9 'Traceback | python' . | head",
        "git -C shop log -p | head -100",
        "docker compose logs web 2>&1 | tail",
        "gh issue view 12 | cat",
        "for f in *.log; do sed -n 1,40p $f; done",
        "# python app.py | tail\ncat crash.log",
        "cat > notes.md <<'END'\npython app.py | tail\nEND\ncat notes.md",
        "make && cat crash.log | tail",
        "cat crash.log | python pretty.py",
        "python app.py",
    ],
)
def test_a_traceback_that_was_only_shown_is_no_failure(command):
    assert after(command, sample("python-library")) == []


def test_a_tool_that_reads_a_file_meets_no_error_in_it():
    assert tool_errors(json.dumps({"file_path": "a|b;c.log"}), sample("python-library"), failed=False) == []


def test_a_reader_can_fail_itself():
    complaint = "cat: gone.log: No such file or directory"
    own = [Signature("cat", "gone.log: No such file or directory")]
    assert after("cat crash.log gone.log 2>&1 | tail -40", sample("python-library") + complaint) == own
    assert after("cat crash.log gone.log", sample("python-library") + complaint, failed=True) == own


def test_the_shells_complaint_counts_only_if_it_is_about_this_command():
    complaint = "zsh:1: no matches found: logs/*.txt"
    assert after("cat logs/*.txt | tail", complaint) == [Signature("shell", "no matches found: logs/*.txt")]
    assert after("cat yesterday.log | tail", complaint) == []


def test_a_failure_in_no_known_form_is_known_by_its_likeliest_lines_or_its_command():
    output = "Exit code 3\nweighing 4 parcels\nthe scale refused parcel 17\nbye"
    assert after("./weigh", output, failed=True) == [Signature(message="the scale refused parcel <n>")]
    assert after("./weigh --all", "Exit code 3", failed=True) == [Signature(message="./weigh --all")]
