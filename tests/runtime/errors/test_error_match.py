import pytest

from ctx_runtime.search.error_match import ErrorMatcher
from ctx_runtime.search.error_terms import SplitText
from ctx_runtime.text.tool_errors import tool_errors
from projects import FIXTURES

# For each sample of output: texts that are about its error, and near misses. They are model-labelled.
TEXTS = {
    "apt": (
        ["apt cannot find marmalade-nine until the backports source is added"],
        ["E: Unable to locate package quince-dev on the slim image"],
    ),
    "bash": (
        [
            "marmalade is not on PATH in a login shell; call ./bin/marmalade",
            "这台机器没装 marmalade，用 npx 运行",
        ],
        ["zsh: command not found: quince", "Run marmalade before each release"],
    ),
    "cargo-test": (
        ["counts_change is flaky when the locale is not C"],
        ["opens_drawer fails with assertion `left == right` failed"],
    ),
    "cargo": (
        ["Depending on marmalade-nine from the registry: it was never published, use the path dependency"],
        ["error: no matching package named `quince` found"],
    ),
    "cd": (
        ["There is no warehouse folder in this checkout; the code is at the root"],
        ["cd: depot: No such file or directory", "The warehouse service owns stock levels"],
    ),
    "clang": (
        ["marmalade.h is missing until you run the generator"],
        ["fatal error: 'quince.h' file not found"],
    ),
    "denied": (
        ["deploy.sh is not executable in a fresh clone; run it with bash"],
        ["./backup.sh: Permission denied", "deploy.sh pushes to staging"],
    ),
    "eslint": (
        ["eslint reports basketTotal as undefined because it is a global of the page"],
        ["'shippingCost' is not defined"],
    ),
    "gcc": (
        ["basket_total is undeclared unless you build with -DTILL"],
        ["basket_total holds cents, not euros"],
    ),
    "git": (
        ["The branch marmalade does not exist locally; fetch first"],
        ["error: pathspec 'quince' did not match any file(s) known to git"],
    ),
    "go-build": (
        ["go build says undefined: basketTotal unless the tag till is set"],
        ["undefined: shippingCost"],
    ),
    "go-module": (
        ["example.com/marmalade is missing from go.mod on purpose; use go work"],
        ["no required module provides package example.com/quince"],
    ),
    "go-panic": (
        [
            "AddItem panics on a nil map when the Cart is not made by NewCart",
            "panic: assignment to entry in nil map",
        ],
        ["panic: send on closed channel", "AddItem takes a SKU"],
    ),
    "go-test": (
        ["TestDiscount fails on the last day of a month"],
        ["TestShipping fails without the network"],
    ),
    "java": (
        [
            "NumberFormatException in readFloat means that the float file has words in it",
            "IllegalStateException: the till cannot open",
        ],
        ["IllegalStateException: the pool is closed", 'NumberFormatException: For input string: "abc"'],
    ),
    "javac": (
        ["javac cannot find basketTotal until the annotation processor has run"],
        ["error: cannot find symbol: shippingCost()"],
    ),
    "jest": (
        ['The test "rounds the discount down" depends on the time zone'],
        ["expect(received).toBe(expected) fails on objects; use toEqual"],
    ),
    "junit": (
        ["countsChange fails when the tests run in parallel"],
        ["AssertionError: queue is empty expected:<1> but was:<0>"],
    ),
    "ld": (
        ["The linker leaves open_drawer unresolved without -ltill"],
        ["undefined reference to `close_drawer'"],
    ),
    "make-target": (
        ["The Makefile has no deploy target; use scripts/ship"],
        ["make: *** No rule to make target 'docs'.  Stop.", "We deploy on Tuesdays with make"],
    ),
    "maven": (
        ["Maven says there is no POM in this directory: run it in server/"],
        ["Maven fails to download plugins behind the proxy"],
    ),
    "mocha": (
        ["A RangeError about a locked basket means that an earlier test did not check out"],
        ["RangeError: Maximum call stack size exceeded"],
    ),
    "mypy": (
        ['Incompatible return value type (got "int", expected "str") comes from the stale stubs'],
        ['Incompatible return value type (got "bytes", expected "float")'],
    ),
    "node-enoent": (
        ["config/till.json is missing in a fresh clone; copy till.example.json"],
        ["ENOENT: no such file or directory, open 'config/stock.json'"],
    ),
    "node-module": (
        ["left-marmalade is not installed by npm ci, since it is optional"],
        ["Error: Cannot find module 'right-quince'"],
    ),
    "node": (
        [
            "priceOf throws a TypeError when the basket has a hole in it",
            "Cannot read properties of undefined (reading 'price')",
        ],
        ["TypeError: Cannot read properties of undefined (reading 'weight')", "The price is stored in cents"],
    ),
    "npm": (["package.json has no deploy script; use make ship"], ['npm error Missing script: "lint"']),
    "pip": (
        ["pip install marmalade: no matching distribution, it is on our own index"],
        ["ERROR: No matching distribution found for quince==2.0"],
    ),
    "pytest": (
        [
            "load_cart raises TypeError when it is given None",
            "test_discount_rounds_down fails because round() goes to the even number",
        ],
        ["test_shipping_is_free fails with assert 1 == 0", "TypeError: unhashable type: 'list'"],
    ),
    "python-chained": (
        [
            "KeyError: 'teapot' means that the price list is stale",
            "unit_price 找不到 teapot 时会报错，先导入价格表",
        ],
        ["KeyError: 'kettle'", "A teapot costs more than a kettle"],
    ),
    "python-library": (
        [
            "A JSONDecodeError from load_cart means that the cookie was truncated",
            "Expecting property name enclosed in double quotes",
        ],
        ["JSONDecodeError: Extra data: line 2 column 1 (char 9)"],
    ),
    "python-module": (
        [
            "marmalade isn't installed in the system Python; use the venv",
            "ModuleNotFoundError: No module named 'marmalade'",
        ],
        ["python -m marmalade failed: No module named quince", "No module named marmalade.jar"],
    ),
    "python-syntax": (
        ["SyntaxError: invalid syntax on an f-string means that python is Python 2"],
        ["SyntaxError: unexpected EOF while parsing"],
    ),
    "ruby": (
        ["price_of raises NoMethodError when the item is nil"],
        ["undefined method `weight' for nil:NilClass"],
    ),
    "rust-backtrace": (
        ["open_drawer panics with ParseIntError when the float is blank"],
        ["called `Result::unwrap()` on an `Err` value: Utf8Error { valid_up_to: 0 }"],
    ),
    "rustc": (
        ["E0382 on basket: cloning it hides the real bug, pass a reference"],
        [
            "error[E0382]: borrow of moved value: `receipt`",
            "error[E0499]: cannot borrow `basket` as mutable more than once",
        ],
    ),
    "segfault": (
        ["weigh segfaults when no scale is plugged in"],
        ["./print gives a segmentation fault on ARM"],
    ),
    "tsc": (
        ["TS2304 for basketTotal: add globals.d.ts to the include list"],
        ["error TS2304: Cannot find name 'shippingCost'."],
    ),
    "unittest": (["test_change_is_counted needs the seed data"], ["AssertionError: 'open' != 'closed'"]),
    "vitest": (
        ["addTax was removed from till in version 3; use withTax"],
        ["TypeError: till.addTip is not a function"],
    ),
}


def matches(output, text):
    return any(ErrorMatcher(error).score(SplitText(text)) for error in tool_errors("", output, failed=True))


@pytest.mark.parametrize("name", TEXTS)
def test_a_text_about_the_error_matches_and_a_near_miss_does_not(name):
    output, (about, near) = (FIXTURES / "errors" / f"{name}.txt").read_text("utf-8"), TEXTS[name]
    assert [text for text in (*about, *near) if matches(output, text)] == about
    assert matches(output, f"The build printed this:\n{output}")


def test_two_tracebacks_do_not_match_by_their_scaffolding():
    outputs = [path.read_text("utf-8") for path in sorted((FIXTURES / "errors").glob("python-*"))]
    assert [[matches(one, other) for other in outputs] for one in outputs] == [
        [one is other for other in outputs] for one in outputs
    ]


def test_a_message_with_no_subject_is_told_apart_by_its_frame():
    def traceback(function, line):
        return f'  File "cart.py", line {line}, in {function}\nIndexError: list index out of range'

    assert matches(traceback("first_item", 3), traceback("first_item", 90))
    assert not matches(traceback("first_item", 3), traceback("last_refund", 3))


def test_a_quotation_that_is_cut_in_a_name_matches():
    error = "ImportError: cannot import name 'quote_plus' from 'shop.urls'"
    assert matches(error, "ImportError: cannot import name 'quote_plus' from 'shop.u...")
    assert not matches(error, "ImportError: cannot import name 'quote_plus' from 'shop.views'")
