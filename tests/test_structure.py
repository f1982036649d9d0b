"""Rules of the architecture that import-linter cannot state."""

import ast
import re
from collections import Counter
from functools import cache
from pathlib import Path

from ctx_runtime.api.table import MODULES, all_operations

ROOT = Path(__file__).parent.parent
RUNTIME = "runtime/ctx_runtime/"


@cache
def sources():
    paths = (path for root in ("runtime", "ipc", "actors", "cli") for path in (ROOT / root).rglob("*.py"))
    return {path.relative_to(ROOT).as_posix(): ast.parse(path.read_bytes()) for path in paths}


def users_of(attribute):
    return {
        path.removeprefix(RUNTIME)
        for path, tree in sources().items()
        if any(
            isinstance(node, ast.Attribute) and re.fullmatch(attribute, node.attr) for node in ast.walk(tree)
        )
    }


def test_only_the_store_and_search_touch_the_index_connection():
    assert {path.partition("/")[0] for path in users_of("db")} == {"store", "search"}


def test_only_the_store_and_the_executor_open_a_batch():
    assert {path for path in users_of("batch") if not path.startswith("store/")} == {
        "operations/execution.py"
    }


def test_nothing_that_builds_text_for_a_model_or_answers_a_client_reads_around_the_visibility_rule():
    readers = users_of("unfiltered.*")
    assert "memory/access.py" in readers
    assert not [
        path for path in readers if path.startswith(("compiler/", "api/handlers/", "ipc/", "actors/", "cli/"))
    ]


def test_each_class_name_is_used_once():
    classes = (
        node for tree in sources().values() for node in ast.walk(tree) if isinstance(node, ast.ClassDef)
    )
    names = Counter(node.name.lstrip("_") for node in classes)
    assert [name for name, count in names.items() if count > 1] == []


def test_each_package_says_what_it_is_for():
    packages = {path: tree for path, tree in sources().items() if path.endswith("/__init__.py")}
    assert packages and [path for path, tree in packages.items() if not ast.get_docstring(tree)] == []


def test_every_handler_is_found_by_its_name():
    declared = {
        decorator.args[0].value: path.removeprefix(RUNTIME).removesuffix(".py").replace("/", ".")
        for path, tree in sources().items()
        for node in tree.body
        for decorator in getattr(node, "decorator_list", ())
        if isinstance(decorator, ast.Call) and getattr(decorator.func, "id", None) == "operation"
    }
    assert declared.keys() == all_operations().keys()
    assert [name for name, module in declared.items() if module not in MODULES[name.partition(".")[0]]] == []
